//! From what the owner chose to the exact line and its effect.

use jiff::civil::Date;

use super::gaps::{self, Approval};
use super::questions::{Question, Questions};
use super::standing::{self, Answer, Answers};
use super::{decisions, effects, states};
use crate::rundir::batch::Head;
use crate::rundir::log::Kind;
use crate::rundir::receipts::{Effect, Origin, Subject};
use crate::rundir::specs::Pointers;
use crate::rundir::{Error, Id, RerunNo, Result, Run, text};

/// The longest answer, in bytes.
pub const MAX_WORDS: usize = 64 << 10;

/// What the owner chose. For [`Origin::Confirmed`], only the effect and the ids count.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reply {
    pub option: Option<String>,
    pub words: String,
    /// Overrides the option's own effect.
    pub effect: Option<Effect>,
    pub ids: Vec<Id>,
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Composed {
    /// The Answered line, exactly.
    pub line: String,
    pub option: Option<String>,
    pub effect: Effect,
    pub ids: Vec<Id>,
    /// The effect in a sentence, then anything else that the owner should know before confirming.
    pub says: Vec<String>,
}

/// The ids from which an answer with this effect picks.
pub fn choosable_ids(run: &Run, question: &Question, effect: Effect) -> Vec<Id> {
    match (effect, &question.subject) {
        (Effect::Rerun, Subject::Rerun { tag }) => {
            let launch = run.journals.get(tag);
            let ids = run
                .work
                .specs()
                .map(|spec| &spec.id)
                .filter(|id| launch.is_none_or(|journal| journal.is_queued(id)));
            let can_run = |id: &&Id| {
                use states::UnitState::{Reported, Unknown, Writing};
                matches!(states::unit(run, id), Reported | Writing | Unknown)
            };
            ids.filter(can_run).cloned().collect()
        }
        (Effect::ApproveIds, subject) => {
            let set = subject.gaps_tag().and_then(|tag| run.gaps.get(tag));
            question.gaps.iter().filter(|id| set.is_some_and(|set| !set.is_marked(id))).cloned().collect()
        }
        _ => Vec::new(),
    }
}

/// The overlap hold that a release of one id under a stop's question means, if it is one.
pub fn redirected<'a>(
    questions: &'a Questions,
    question: &'a Question,
    reply: &Reply,
) -> Option<&'a Question> {
    let ([id], Some(Effect::Release)) = (&reply.ids[..], reply.effect) else { return None };
    questions
        .all
        .iter()
        .find(|held| held.under.as_ref() == Some(&question.id) && held.subject.unit() == Some(id))
}

pub fn compose(run: &Run, question: &Question, reply: &Reply, date: Date) -> Result<Composed> {
    let refuse = |problem: String, remedy: &str| Error::refused(problem, remedy).at(question.place.clone());
    let id = &question.id;
    let option = reply.option.as_ref().map(|key| {
        let keys = text::join(
            question.options.iter().map(|option| format!("({}) {}", option.key, option.text)),
            ", ",
        );
        let remedy =
            if keys.is_empty() { "Answer in words".to_owned() } else { format!("Choose from {keys}") };
        question.option(key).ok_or_else(|| refuse(format!("{id} has no option {key}"), &remedy))
    });
    let option = option.transpose()?;
    if decisions::is_typed_only(&question.subject) && reply.origin != Origin::Typed {
        return Err(refuse(
            format!("{id} takes no relayed answer"),
            "Have the owner answer it in the dashboard",
        ));
    }
    let effect = reply.effect.or(option.map(|option| option.effect)).unwrap_or(Effect::None);
    if !effects::possible(&question.subject).contains(&effect)
        || (effect == Effect::Choose && option.is_none())
    {
        let possible =
            text::join(effects::possible(&question.subject).iter().map(|effect| effect.label()), ", ");
        return Err(refuse(
            format!("an answer to {id} cannot {}", effect.label()),
            &format!("Choose an option, or from: {possible}"),
        ));
    }
    if matches!(question.subject, Subject::Decision { .. })
        && option.is_none()
        && !question.options.is_empty()
    {
        return Err(refuse(format!("{id} is decided by an option, never by words alone"), "Choose one"));
    }
    let ids = checked_ids(run, question, effect, &reply.ids).map_err(|error| match error.place {
        Some(_) => error,
        None => error.at(question.place.clone()),
    })?;
    let answers = Answers::new(run);
    let line = match (&reply.origin, &question.answer) {
        (Origin::Confirmed, Some(found @ Answer::Found(_))) => found.line().to_owned(),
        (Origin::Confirmed, _) => {
            return Err(refuse(format!("{id} has no unconfirmed line"), "Answer it instead"));
        }
        (origin, _) => {
            let is_typed = !reply.words.trim().is_empty();
            let words = match option {
                _ if is_typed => checked_words(&reply.words)?,
                _ if effect == Effect::Rescope => {
                    return Err(refuse("a re-scope needs your words".into(), "Type the new scope"));
                }
                Some(option) => &option.text,
                None => {
                    return Err(refuse("the answer is empty".into(), "Choose an option or type some words"));
                }
            };
            let from = match origin {
                Origin::Relayed(source) => format!("relayed from {}", checked_source(source)?),
                _ => format!("{} in unitboard", if is_typed { "typed" } else { "chosen" }),
            };
            let choice = option.map_or_default(|option| format!(" option {}", option.key));
            head(run, &answers, question, effect, &ids).line(words, &format!("{from}, {id}{choice}"), date)
        }
    };
    let mut says = vec![
        rescoped_already(run, question, effect)
            .unwrap_or_else(|| sentence(question, effect, &ids, option.map(|option| &*option.text))),
    ];
    says.extend(gap_fates(run, question, effect, &ids));
    if effect != Effect::Release
        && !question.is_moot
        && is_released_on_paper(run, &answers, &question.subject)
    {
        says.push(
            "The shell snippet does not read words: it would still honour the releasing line in the file."
                .to_owned(),
        );
    }
    Ok(Composed { line, option: option.map(|option| option.key.clone()), effect, ids, says })
}

fn checked_words(words: &str) -> Result<&str> {
    if words.contains(['\n', '\r', '\0']) {
        return Err(Error::refused("the words hold a line break", "An answer is one line: join them"));
    } else if words.len() > MAX_WORDS {
        return Err(Error::refused(
            format!("the words are over the limit of {} KiB", MAX_WORDS >> 10),
            "Shorten them",
        ));
    }
    Ok(words)
}

fn checked_source(source: &str) -> Result<&str> {
    if source.trim().is_empty() || source.contains(|c: char| c.is_control() || c == '"') {
        return Err(Error::refused(
            "the source is empty or holds a quote or a line break",
            "Name it plainly, such as chat",
        ));
    }
    Ok(source)
}

fn checked_ids(run: &Run, question: &Question, effect: Effect, ids: &[Id]) -> Result<Vec<Id>> {
    let set = question.subject.gaps_tag().and_then(|tag| run.gaps.get(tag));
    if let Some(set) = set.filter(|_| effect != Effect::None) {
        gaps::can_be_approved(set)?;
        let is_all_marked = question.gaps.iter().all(|id| set.is_marked(id));
        if let Some(id) =
            ids.iter().find(|id| set.is_marked(id)).or(question.gaps.first().filter(|_| is_all_marked))
        {
            return Err(Error::refused(
                format!("{id} is marked and cannot be approved"),
                "Decide it under its stop's question",
            ));
        }
    }
    if let (Effect::ApproveTopic, Subject::GapTopic { topic, .. }) = (effect, &question.subject)
        && (topic.trim().is_empty() || topic.contains(char::is_control))
    {
        return Err(Error::refused("this topic cannot be written on one line", "Approve its gaps by id"));
    }
    if !effect.needs_ids() {
        let unused = Error::refused(
            format!("ids mean nothing with this effect ({})", effect.label()),
            "Leave them out, or set the effect",
        );
        return if ids.is_empty() { Ok(Vec::new()) } else { Err(unused) };
    }
    let choosable = choosable_ids(run, question, effect);
    let remedy = format!("Pick ids from: {}", super::drafts::listing(&choosable));
    match ids.iter().find(|id| !choosable.contains(id)) {
        Some(id) => Err(Error::refused(format!("{id} is not one of this question's ids"), remedy)),
        None if ids.is_empty() => Err(Error::refused("no id is picked", remedy)),
        None => Ok(choosable.into_iter().filter(|id| ids.contains(id)).collect()),
    }
}

/// Whether the file has, or has lost, as many releasing lines as the subject needs.
fn is_released_on_paper(run: &Run, answers: &Answers<'_>, subject: &Subject) -> bool {
    let lost = answers
        .missing()
        .filter(|receipt| receipt.subject == *subject)
        .filter_map(|receipt| receipt.answer());
    let lines = answers.releasing_lines(subject).count()
        + lost.filter(|line| standing::is_releasing(&line.head)).count();
    matches!(subject, Subject::NoResult { .. } | Subject::Held { .. })
        && lines >= standing::lines_needed(&run.log, subject).max(1)
}

fn head(run: &Run, answers: &Answers<'_>, question: &Question, effect: Effect, ids: &[Id]) -> Head {
    let released = effect == Effect::Release;
    // The snippet counts releasing lines, so one more than is needed would release the next no-result too.
    let is_repeat = released && (question.is_moot || is_released_on_paper(run, answers, &question.subject));
    match question.subject.clone() {
        Subject::Stop { n, unit } => Head::Stop { n, unit },
        Subject::NoResult { unit } if !is_repeat => Head::NoResult { unit, released },
        Subject::Held { unit, reason } if !is_repeat => Head::Held { unit, reason, released },
        Subject::Rerun { tag } => {
            let logged = run
                .log
                .events
                .iter()
                .filter_map(|event| if let Kind::Rerun(n, _) = event.kind { Some(n) } else { None });
            let lost = answers.missing().filter_map(|receipt| receipt.answer()).map(|line| line.head);
            let heads = run.batch.answers.iter().map(|line| line.head.clone()).chain(lost);
            let answered =
                heads.filter_map(|head| if let Head::Rerun { n, .. } = head { Some(n) } else { None });
            Head::Rerun { n: RerunNo::after(logged.chain(answered)), tag }
        }
        Subject::GapTopic { tag, .. } | Subject::GapsApart { tag } if effect == Effect::ApproveIds => {
            Head::GapIds { tag, ids: ids.to_vec() }
        }
        Subject::GapTopic { tag, topic } => Head::GapTopic { tag, topic },
        _ => Head::Entry(question.id.clone()),
    }
}

/// What a re-scope does when its stop has had its one owner spec.
fn rescoped_already(run: &Run, question: &Question, effect: Effect) -> Option<String> {
    let (Effect::Rescope, Subject::Stop { n, .. }) = (effect, &question.subject) else { return None };
    let id = run.work.rescope_of(*n)?;
    let Pointers::Owner { scope, .. } = &run.work.get(id)?.pointers else { return None };
    Some(format!(
        "No new unit is made: {n} has had its one, {id}, which runs only while your answer is \"{scope}\"."
    ))
}

fn sentence(question: &Question, effect: Effect, ids: &[Id], option: Option<&str>) -> String {
    let unit = question.subject.unit().map_or("", |unit| unit);
    match (effect, &question.subject) {
        (Effect::Release, _) => format!("{unit} may be released, to run unchanged."),
        (Effect::Rescope, _) => {
            format!("Your words become the scope of one new unit in place of {unit}, which stays stopped.")
        }
        (Effect::CountAsStop, _) => format!("{unit} is to be logged as a stop, and never run again."),
        (Effect::Rerun, _) => {
            format!("{} may run again, once, with new verifiers and critics.", text::join(ids, ", "))
        }
        (Effect::ApproveTopic, _) => "The topic is approved.".to_owned(),
        (Effect::ApproveIds, _) => "The gaps you picked are approved.".to_owned(),
        (Effect::Choose, _) => {
            format!("unitboard takes this as your decision: {}.", option.unwrap_or_default())
        }
        (_, Subject::Stop { .. }) => format!("{unit} stays stopped. Nothing runs."),
        (_, Subject::NoResult { .. } | Subject::Held { .. }) => {
            format!("{unit} is not released. Nothing runs.")
        }
        (_, Subject::Rerun { .. }) => "Nothing runs again.".to_owned(),
        (_, Subject::GapTopic { .. } | Subject::GapsApart { .. }) => {
            "None of these gaps is approved.".to_owned()
        }
        _ => "Your words are recorded. They authorise nothing in unitboard.".to_owned(),
    }
}

/// Which gaps the answer will and will not derive, and why.
fn gap_fates(run: &Run, question: &Question, effect: Effect, ids: &[Id]) -> Vec<String> {
    let Some(set) = question.subject.gaps_tag().and_then(|tag| run.gaps.get(tag)) else { return Vec::new() };
    let before = Approval::in_files(set);
    let mut after = before.clone();
    after.answer(&question.subject, &question.gaps, effect, ids);
    let is_of_topic =
        |topic: &str| matches!(&question.subject, Subject::GapTopic { topic: asked, .. } if asked == topic);
    let fate = |gap: &crate::rundir::gaps::Gap| match (before.derives(set, gap), after.derives(set, gap)) {
        (_, true) => Some(format!("{} will be derived.", gap.id)),
        (true, false) => {
            Some(format!("{} is no longer approved, and will not be derived or launched.", gap.id))
        }
        _ if effect == Effect::None => None,
        _ => Some(format!(
            "{} will not be derived: it is {}.",
            gap.id,
            gaps::apart_because(set, gap).unwrap_or("not picked".into())
        )),
    };
    let concerned = set.gaps.iter().filter(|gap| question.gaps.contains(&gap.id) || is_of_topic(&gap.topic));
    let waits = gaps::can_be_derived(run, set).err().filter(|_| effect != Effect::None);
    concerned
        .filter_map(fate)
        .chain(waits.map(|error| format!("Deriving waits: {}.", error.problem)))
        .collect()
}
