//! The owner's questions: the batch's entries, joined by subject with what the log and the gaps imply.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use serde::Serialize;

use super::drafts::Drafter;
use super::standing::{self, Answer, Answers};
use super::{effects, gaps, subjects};
use crate::rundir::batch::{Entry, entry};
use crate::rundir::layout::BATCH;
use crate::rundir::log::{Event, Kind};
use crate::rundir::receipts::{Effect, Subject};
use crate::rundir::{Error, Id, Place, QuestionId, Result, Run, sums, text};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Opt {
    pub key: String,
    pub text: String,
    pub effect: Effect,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    pub id: QuestionId,
    pub subject: Subject,
    /// Which of the subject's no-results or holds it asks about, from 1.
    pub round: usize,
    pub title: String,
    /// The entry, whole: as the lead wrote it, or as unitboard would.
    pub text: String,
    /// What the files add to the lead's text, such as each gap's mark. Show these with it.
    pub facts: Vec<String>,
    /// Its entry, else the log line or gaps file that implies it.
    pub place: Place,
    pub has_entry: bool,
    /// An overlap hold with no entry of its own is shown and answered under its stop's question.
    pub under: Option<QuestionId>,
    pub options: Vec<Opt>,
    pub recommendation: Option<String>,
    /// As cited. A file may be missing, or may be under `mechanical/` or in the repository.
    pub evidence: Vec<Place>,
    pub depends_on: Vec<QuestionId>,
    /// The log line that it asks about.
    pub event: Option<Event>,
    pub gaps: Vec<Id>,
    pub answer: Option<Answer>,
    /// The log has overtaken it: its id has been released or stopped since.
    pub is_moot: bool,
}

impl Question {
    /// Its title, less the key by which a decision is filed.
    pub fn topic(&self) -> &str {
        let Subject::Decision { key } = &self.subject else { return &self.title };
        self.title.trim_prefix(&super::decisions::opening(key))
    }

    pub fn needs_owner(&self) -> bool {
        self.answer.is_none() && !self.is_moot && self.under.is_none()
    }

    /// The hash of the question as it is shown.
    pub fn sha256(&self) -> String {
        sums::hex_hash(text::join([&self.text].into_iter().chain(&self.facts), "\n"))
    }

    /// The same, with the line of any receipt that stands. It changes when another answer is recorded meanwhile.
    pub fn sha256_with_answer(&self) -> String {
        match self.answer.as_ref().and_then(Answer::receipt) {
            Some(receipt) => sums::hex_hash(self.sha256() + &receipt.line),
            None => self.sha256(),
        }
    }

    pub fn option(&self, key: &str) -> Option<&Opt> {
        let key = key.trim_matches(['(', ')', '[', ']', '.']);
        self.options.iter().find(|option| option.key.eq_ignore_ascii_case(key))
    }

    /// The option that the recommendation opens with, by its mark or its text. Never preselect it.
    pub fn recommended(&self) -> Option<&Opt> {
        let lower = self.recommendation.as_ref()?.to_lowercase();
        let lower = lower.trim_start_matches('*').trim_start_matches("option ");
        let first = lower.split([' ', ',', ';', ':', '*']).next()?;
        let is_article = first == "a" && lower.len() > 2 && lower.starts_with("a ");
        let by_text = || self.options.iter().find(|option| lower.starts_with(&option.text.to_lowercase()));
        self.option(first).filter(|_| !is_article).or_else(by_text)
    }

    /// The receipt that stands, if it is intact and has this effect.
    pub fn granting(&self, effect: Effect) -> Option<&crate::rundir::receipts::Receipt> {
        self.answer.as_ref()?.granting(effect)
    }
}

/// Every question of a run: the entries in file order, then those that nobody has written up.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Questions {
    pub all: Vec<Question>,
    by_id: HashMap<QuestionId, usize>,
    by_subject: HashMap<Subject, usize>,
}

/// The id of a question that has no entry.
pub fn implied_id(subject: &Subject) -> QuestionId {
    QuestionId::new(match subject {
        Subject::Stop { n, .. } => n.to_string(),
        Subject::NoResult { unit } => format!("NORESULT:{unit}"),
        Subject::Held { unit, reason } => format!("HELD:{unit}:{}", crate::rundir::ids::made_safe(reason)),
        Subject::Rerun { tag } => format!("RERUN:{tag}"),
        Subject::GapTopic { tag, topic } => {
            format!("GAPS:{tag}:{}", topic.replace(|c: char| !c.is_alphanumeric() && !"-_/".contains(c), "_"))
        }
        Subject::GapsApart { tag } => format!("GAPS:{tag}"),
        Subject::Decision { key } => key.clone(),
        Subject::Other { id } => return id.clone(),
    })
}

/// The subjects that the log raises, in its order, each once.
fn logged_subjects(run: &Run) -> Vec<Subject> {
    let subject = |event: &Event| match (&event.kind, event.id.clone()) {
        (Kind::Stop(n), unit) => Some(Subject::Stop { n: *n, unit }),
        (Kind::NoResult, unit) => Some(Subject::NoResult { unit }),
        (Kind::Held(reason), unit) => Some(Subject::Held { unit, reason: reason.clone() }),
        _ => None,
    };
    let mut seen = HashSet::default();
    run.log.events.iter().filter_map(subject).filter(|subject| seen.insert(subject.clone())).collect()
}

struct Join<'a> {
    run: &'a Run,
    answers: Answers<'a>,
    drafter: Drafter<'a>,
    /// The runs whose marked and flagged gaps have an entry of their own.
    apart: HashSet<crate::rundir::Tag>,
    questions: Questions,
}

impl Questions {
    pub fn of(run: &Run) -> Self {
        let subjects: Vec<_> =
            run.batch.entries.par_iter().with_min_len(256).map(|entry| subjects::of(entry, run)).collect();
        let apart = subjects.iter().flatten().filter(|subject| matches!(subject, Subject::GapsApart { .. }));
        let apart = apart.filter_map(Subject::gaps_tag).cloned().collect();
        let mut later: HashMap<&Subject, usize> = HashMap::default();
        subjects.iter().flatten().for_each(|subject| *later.entry(subject).or_default() += 1);
        let mut join = Join {
            run,
            answers: Answers::new(run),
            drafter: Drafter::new(run),
            apart,
            questions: Self::default(),
        };
        let (mut taken, mut named) = (HashSet::default(), Vec::new());
        for (entry, subject) in run.batch.entries.iter().zip(&subjects) {
            let unnumbered = || QuestionId::new(format!("Q-{}", &sums::hex_hash(&entry.title)[..6]));
            let id = entry.id.clone().or_else(|| subject.as_ref().map(implied_id)).unwrap_or_else(unnumbered);
            let id = unused(id, |id| taken.insert(id.clone()));
            let later = subject.as_ref().and_then(|subject| later.get_mut(subject)).map_or(0, |count| {
                *count -= 1;
                *count
            });
            let subject = subject.clone().unwrap_or_else(|| Subject::Other { id: id.clone() });
            named.push((id, subject, entry.as_ref(), later));
        }
        let ask = |(id, subject, entry, later)| join.question(id, subject, entry, true, later);
        let written: Vec<_> = named.into_par_iter().with_min_len(256).map(ask).collect();
        written.into_iter().for_each(|question| join.questions.push(question));
        let topics = run.gaps.values().flat_map(|set| {
            set.topics()
                .into_iter()
                .map(|topic| Subject::GapTopic { tag: set.tag.clone(), topic: topic.to_owned() })
        });
        logged_subjects(run).into_iter().chain(topics).for_each(|subject| join.imply(subject));
        let mut questions = join.questions;
        questions.resolve_dependencies();
        questions
    }

    /// Keeps, of the words after `Depends on:`, those that name another question.
    fn resolve_dependencies(&mut self) {
        let mut named = HashMap::default();
        if self.all.iter().any(|question| !question.depends_on.is_empty()) {
            for name_of in [
                |question: &Question| implied_id(&question.subject),
                |question: &Question| question.id.clone(),
            ] {
                named.extend(
                    self.all.iter().map(|question| (name_of(question).to_lowercase(), question.id.clone())),
                );
            }
        }
        for Question { id, depends_on, .. } in &mut self.all {
            let known = depends_on.iter().filter_map(|word| named.get(&word.to_lowercase()));
            *depends_on = known.filter(|other| *other != id).cloned().collect();
        }
    }

    fn push(&mut self, question: Question) {
        self.by_id.insert(question.id.clone(), self.all.len());
        self.by_subject.insert(question.subject.clone(), self.all.len());
        self.all.push(question);
    }

    pub fn get(&self, id: &str) -> Option<&Question> {
        self.by_id.get(id).map(|&at| &self.all[at])
    }

    /// The question on the latest round of a subject.
    pub fn about(&self, subject: &Subject) -> Option<&Question> {
        self.by_subject.get(subject).map(|&at| &self.all[at])
    }

    /// By its id in either case, or by the id that it had before it was written up.
    pub fn named(&self, name: &str) -> Option<&Question> {
        let loosely = |question: &&Question| {
            question.id.eq_ignore_ascii_case(name) || implied_id(&question.subject).eq_ignore_ascii_case(name)
        };
        self.get(name).or_else(|| self.all.iter().rfind(loosely))
    }

    pub fn need(&self, name: &str) -> Result<&Question> {
        self.named(name).ok_or_else(|| {
            Error::refused(format!("there is no question {name}"), "List them with `unitboard status`")
                .in_file(BATCH)
        })
    }

    /// The questions about a unit, verifier or critic.
    pub fn of_id<'a>(&'a self, id: &'a str) -> impl Iterator<Item = &'a Question> {
        self.all
            .iter()
            .filter(move |question| question.subject.unit().is_some_and(|unit| unit.as_str() == id))
    }

    /// The questions that `question` depends on and that are still open.
    pub fn waits_on<'a>(&'a self, question: &'a Question) -> impl Iterator<Item = &'a Question> {
        question.depends_on.iter().filter_map(|id| self.get(id)).filter(|other| other.needs_owner())
    }

    /// Indexes into `all`, in the order to show: what needs the owner first, blockers on top, and each overlap
    /// hold straight after its stop.
    pub fn in_order(&self) -> Vec<usize> {
        let open = self.all.iter().filter(|question| question.needs_owner());
        let blockers: HashSet<_> = open.flat_map(|question| &question.depends_on).collect();
        let rank = |at: usize| {
            let top = self.all[at].under.as_ref().and_then(|id| self.by_id.get(id)).map_or(at, |&top| top);
            let question = &self.all[top];
            let blocks =
                blockers.contains(&question.id) || matches!(question.subject, Subject::Decision { .. });
            let is_open = question.needs_owner();
            (
                !is_open,
                is_open && self.waits_on(question).next().is_some(),
                !(is_open && blocks),
                top,
                at != top,
            )
        };
        let mut order: Vec<usize> = (0..self.all.len()).collect();
        order.sort_by_cached_key(|&at| rank(at));
        order
    }
}

/// `id`, or `id#2` and so on where it is taken.
fn unused(id: QuestionId, is_free: impl FnMut(&QuestionId) -> bool) -> QuestionId {
    let numbered = (2..).map(|n| QuestionId::new(format!("{id}#{n}")));
    [id.clone()].into_iter().chain(numbered).find(is_free).unwrap_or(id)
}

impl Join<'_> {
    fn imply(&mut self, subject: Subject) {
        if self.questions.about(&subject).is_some() {
            return;
        }
        let id = unused(implied_id(&subject), |id| self.questions.get(id).is_none());
        let gaps = gaps::asked_about(self.run, &subject, &self.apart, "");
        let entry = self.drafter.draft(&subject, &gaps).entry(&id);
        let mut question = self.question(id, subject, &entry, false, 0);
        if let Subject::Held { reason, .. } = &question.subject
            && let Some((n, stop)) = self.run.log.stops().find(|(n, _)| Some(*n) == reason.stop())
        {
            question.under =
                self.questions.about(&Subject::Stop { n, unit: stop.id.clone() }).map(|stop| stop.id.clone());
        }
        let is_empty_topic = question.subject.gaps_tag().is_some() && gaps.is_empty();
        if question.answer.is_some() || !(question.is_moot || is_empty_topic) {
            self.questions.push(question);
        }
    }

    /// `later` is how many further entries have the same subject. They take its later rounds.
    fn question(
        &self,
        id: QuestionId,
        subject: Subject,
        entry: &Entry,
        has_entry: bool,
        later: usize,
    ) -> Question {
        let run = self.run;
        let rounds = standing::rounds(&run.log, &subject);
        let round = rounds.len().saturating_sub(later).max(1);
        let event = rounds.get(round - 1).copied();
        let is_lifted = |event: &Event| !run.log.unreleased(&event.id).any(|open| open.line == event.line);
        let is_moot = event.is_some_and(|event| {
            event.stop().is_none()
                && (round < rounds.len() || is_lifted(event) || run.log.stop_of(&event.id).is_some())
        });
        let gaps = gaps::asked_about(run, &subject, &self.apart, if has_entry { &entry.text } else { "" });
        let choices = match (&entry.options[..], &subject) {
            ([], Subject::GapsApart { .. }) => entry::lettered(["hold"]),
            ([], _) => entry::lettered(effects::standard_options(&subject)),
            (options, _) => options.to_vec(),
        };
        let option =
            |entry::Choice { key, text }| Opt { effect: effects::of_option(&subject, &text), key, text };
        let implied_at = || {
            event.map_or_else(|| entry.evidence.first().cloned().unwrap_or(Place::file(BATCH)), Event::place)
        };
        let mut evidence = entry.evidence.clone();
        evidence.extend(event.map(Event::place).filter(|place| !entry.evidence.contains(place)));
        let mut question = Question {
            title: entry.title.clone(),
            text: entry.text.clone(),
            facts: if has_entry { self.drafter.facts(&subject, &gaps, &entry.text) } else { Vec::new() },
            place: if has_entry { Place::line(BATCH, entry.line) } else { implied_at() },
            under: None,
            options: choices.into_iter().map(option).collect(),
            recommendation: entry.recommendation.clone(),
            depends_on: entry.depends_on.clone(),
            event: event.cloned(),
            answer: None,
            id,
            subject,
            round,
            has_entry,
            evidence,
            gaps,
            is_moot,
        };
        question.answer = self.answer(&question, round >= rounds.len());
        question
    }

    fn answer(&self, question: &Question, is_latest_round: bool) -> Option<Answer> {
        let Question { id, subject, round, gaps, .. } = question;
        if let Subject::Decision { .. } = subject {
            // A decision is answered only as it was asked, and only with a receipt.
            return self
                .answers
                .receipt(subject, *round, |receipt| receipt.question_sha256 == question.sha256());
        }
        let found =
            || self.answers.found(id, subject, gaps, is_latest_round).pop().cloned().map(Answer::Found);
        self.answers.receipt(subject, *round, |_| true).or_else(found)
    }
}
