//! Which answer stands for a question: the latest receipt, else the latest line that covers it.

use foldhash::{HashMap, HashSet};

use crate::rundir::batch::line::topic_in_head;
use crate::rundir::batch::{AnswerLine, Head};
use crate::rundir::layout::BATCH;
use crate::rundir::log::{Event, Kind, Log, Release};
use crate::rundir::receipts::{Effect, Receipt, Subject};
use crate::rundir::{Id, Place, QuestionId, Run};

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    /// With the Answered line's number, unless that line has been removed or edited.
    Receipt(Box<Receipt>, Option<usize>),
    /// A line with no receipt. It may say no, so nothing is done on its strength until the owner confirms it.
    Found(AnswerLine),
}

impl Answer {
    /// The whole Answered line.
    pub fn line(&self) -> &str {
        match self {
            Self::Receipt(receipt, _) => &receipt.line,
            Self::Found(line) => &line.text,
        }
    }

    pub fn words(&self) -> String {
        match self {
            Self::Receipt(receipt, _) => receipt.words(),
            Self::Found(line) => line.words.clone(),
        }
    }

    pub fn place(&self) -> Place {
        match self {
            Self::Receipt(receipt, None) => receipt.place(),
            Self::Receipt(_, Some(line)) | Self::Found(AnswerLine { line, .. }) => Place::line(BATCH, *line),
        }
    }

    /// `typed`, `relayed` or `found in file`.
    pub fn origin(&self) -> String {
        self.receipt().map_or_else(|| "found in file".to_owned(), |receipt| receipt.origin.to_string())
    }

    pub fn receipt(&self) -> Option<&Receipt> {
        match self {
            Self::Receipt(receipt, _) => Some(receipt),
            Self::Found(_) => None,
        }
    }

    /// The receipt, if it is intact and has this effect.
    pub fn granting(&self, effect: Effect) -> Option<&Receipt> {
        self.receipt().filter(|receipt| receipt.effect == effect && !receipt.is_suspect)
    }

    /// Whether it is on record as keeping a held or no-result id from running.
    pub fn refuses_release(&self) -> bool {
        match self {
            Self::Receipt(receipt, _) => receipt.effect != Effect::Release,
            Self::Found(line) => matches!(
                line.head,
                Head::NoResult { released: false, .. } | Head::Held { released: false, .. }
            ),
        }
    }
}

/// The log line that opens each round of a subject. An id can be held again after a release, and each round
/// needs its own answer.
pub fn rounds<'a>(log: &'a Log, subject: &Subject) -> Vec<&'a Event> {
    let events = log.of(subject.unit().map_or("", |unit| unit));
    match subject {
        Subject::Stop { n, .. } => events.filter(|event| event.stop() == Some(*n)).take(1).collect(),
        Subject::NoResult { .. } => events.filter(|event| event.kind == Kind::NoResult).collect(),
        Subject::Held { reason, .. } => {
            let mut is_held = false;
            let opens = |event: &&Event| match &event.kind {
                Kind::Held(held) if held == reason => !std::mem::replace(&mut is_held, true),
                kind => {
                    is_held &= !matches!(kind, Kind::Released(_));
                    false
                }
            };
            events.filter(opens).collect()
        }
        _ => Vec::new(),
    }
}

/// How many releasing lines the subject needs by now. A transient release used none.
pub fn lines_needed(log: &Log, subject: &Subject) -> usize {
    let unanswered = match subject {
        Subject::NoResult { unit } => {
            log.of(unit).filter(|event| matches!(event.kind, Kind::Released(Release::Transient(_)))).count()
        }
        _ => 0,
    };
    rounds(log, subject).len().saturating_sub(unanswered)
}

pub fn is_releasing(head: &Head) -> bool {
    matches!(head, Head::NoResult { released: true, .. } | Head::Held { released: true, .. })
}

/// The answers of a run, indexed by what they are about.
pub struct Answers<'a> {
    run: &'a Run,
    receipts: HashMap<&'a Subject, Vec<&'a Receipt>>,
    lines: HashMap<Subject, Vec<&'a AnswerLine>>,
    /// The Answered line of each receipt, by the receipt's own line number.
    placed: HashMap<usize, usize>,
    receipted: HashSet<&'a str>,
}

impl<'a> Answers<'a> {
    pub fn new(run: &'a Run) -> Self {
        let mut lines: HashMap<_, Vec<_>> = HashMap::default();
        let mut by_text: HashMap<&str, Vec<usize>> = HashMap::default();
        for line in &run.batch.answers {
            lines.entry(subject_of(&line.head)).or_default().push(line);
        }
        for line in run.batch.answers.iter().rev() {
            by_text.entry(line.text.trim_end()).or_default().push(line.line);
        }
        let (mut receipts, mut placed) = (HashMap::<_, Vec<_>>::default(), HashMap::default());
        let mut last_placed = HashMap::default();
        for receipt in &run.receipts.all {
            receipts.entry(&receipt.subject).or_default().push(receipt);
            // A confirmation adds no line: it shares the one that it confirms.
            let shares = receipt.origin == crate::rundir::receipts::Origin::Confirmed;
            let text = receipt.line.trim_end();
            let shared = last_placed.get(text).copied().filter(|_| shares);
            if let Some(line) = shared.or_else(|| by_text.get_mut(text)?.pop()) {
                placed.insert(receipt.number, line);
                last_placed.insert(text, line);
            }
        }
        let receipted = run.receipts.all.iter().map(|receipt| receipt.line.trim_end()).collect();
        Self { run, receipts, lines, placed, receipted }
    }

    /// The receipts whose lines are no longer in the batch.
    pub fn missing(&self) -> impl Iterator<Item = &'a Receipt> {
        self.run.receipts.all.iter().filter(|receipt| !self.placed.contains_key(&receipt.number))
    }

    pub fn has_receipt(&self, line: &AnswerLine) -> bool {
        self.receipted.contains(line.text.trim_end())
    }

    /// The lines that the release snippet would match for this subject, copies included.
    pub fn releasing_lines(&self, subject: &Subject) -> impl Iterator<Item = &'a AnswerLine> {
        self.lines.get(subject).into_iter().flatten().copied().filter(|line| is_releasing(&line.head))
    }

    /// The lines with no receipt that cover the question, by its subject or its number, oldest first.
    pub fn found(
        &self,
        id: &QuestionId,
        subject: &Subject,
        gaps: &[Id],
        is_latest_round: bool,
    ) -> Vec<&'a AnswerLine> {
        let of = |subject: &Subject| self.lines.get(subject).into_iter().flatten().copied();
        let by_number = Subject::Other { id: id.clone() };
        let mut lines: Vec<_> = of(&by_number).collect();
        match subject {
            Subject::Other { .. } | Subject::GapsApart { .. } => {}
            Subject::GapTopic { tag, topic } => {
                lines.extend(of(&Subject::GapTopic { tag: tag.clone(), topic: topic_in_head(topic) }));
            }
            _ => lines.extend(of(subject)),
        }
        if let Some(tag) = subject.gaps_tag() {
            let names_one = |line: &&AnswerLine| matches!(&line.head, Head::GapIds { ids, .. } if ids.iter().any(|id| gaps.contains(id)));
            lines.extend(of(&Subject::GapsApart { tag: tag.clone() }).filter(names_one));
        }
        lines.sort_by_key(|line| line.line);
        let mut seen = HashSet::default();
        lines.retain(|line| seen.insert(line.text.trim_end()));
        // Each earlier round used up one releasing line, and with it everything said before that line.
        let mut used =
            if is_latest_round { lines_needed(&self.run.log, subject).saturating_sub(1) } else { 0 };
        lines.retain(|line| {
            let is_old = used > 0;
            used -= usize::from(is_old && is_releasing(&line.head));
            !is_old && !self.has_receipt(line)
        });
        lines
    }

    /// The latest receipt for this round of the subject that `fits`.
    pub fn receipt(
        &self,
        subject: &Subject,
        round: usize,
        fits: impl Fn(&Receipt) -> bool,
    ) -> Option<Answer> {
        let receipt = self
            .receipts
            .get(subject)?
            .iter()
            .rfind(|receipt| receipt.round == round)
            .filter(|receipt| fits(receipt))?;
        Some(Answer::Receipt(Box::new((*receipt).clone()), self.placed.get(&receipt.number).copied()))
    }
}

/// Lines that approve ids are filed under their run, since any of its gap questions may hold those ids.
fn subject_of(head: &Head) -> Subject {
    match head.clone() {
        Head::Stop { n, unit } => Subject::Stop { n, unit },
        Head::NoResult { unit, .. } => Subject::NoResult { unit },
        Head::Held { unit, reason, .. } => Subject::Held { unit, reason },
        Head::Rerun { tag, .. } => Subject::Rerun { tag },
        Head::GapTopic { tag, topic } => Subject::GapTopic { tag, topic },
        Head::GapIds { tag, .. } => Subject::GapsApart { tag },
        Head::Entry(id) => Subject::Other { id },
    }
}
