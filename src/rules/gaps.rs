//! Which gaps an approval turns into specs. Three independent signals keep a gap from re-running stopped work:
//! the lead's mark, the critic's flag and the second read.

use foldhash::HashSet;

use super::holds;
use super::questions::Questions;
use crate::rundir::gaps::{Gap, GapFile, GapSet, Reading};
use crate::rundir::receipts::{Effect, Subject};
use crate::rundir::{Error, Id, Result, Run, Tag, text};

/// Why approving its topic would not derive this gap.
pub fn apart_because(set: &GapSet, gap: &Gap) -> Option<String> {
    match set.reading(&gap.id) {
        _ if set.is_marked(&gap.id) => {
            Some("marked as over stopped or held scope, so it cannot be approved".to_owned())
        }
        _ if gap.covers_held => {
            Some("flagged by its critic and not marked, so it is approved only by its id".to_owned())
        }
        None | Some(Reading::Clear) => None,
        Some(reading) => {
            Some(format!("{} on the second read, so it is approved only by its id", reading.word()))
        }
    }
}

/// A gap in full, on one line.
pub fn describe(set: &GapSet, gap: &Gap) -> String {
    let apart = apart_because(set, gap).map_or_default(|why| format!("; {why}"));
    format!("{} (priority {}{apart}): {}", gap.id, gap.priority, text::one_line(&gap.question))
}

/// The gaps that a question decides. Where the run has an entry for the gaps set apart, a topic keeps only those
/// of them that its own entry names.
pub fn asked_about(run: &Run, subject: &Subject, has_apart_entry: &HashSet<Tag>, entry: &str) -> Vec<Id> {
    let Some(set) = subject.gaps_tag().and_then(|tag| run.gaps.get(tag)) else { return Vec::new() };
    let words: HashSet<&str> = entry
        .split(|c| !crate::rundir::ids::is_safe_char(c))
        .map(|word| word.trim_end_matches('.'))
        .collect();
    let is_named = |gap: &Gap| words.contains(gap.id.as_str());
    let names_any = set.gaps.iter().any(is_named);
    let is_asked = |gap: &&Gap| match (subject, apart_because(set, gap).is_some()) {
        (Subject::GapTopic { topic, .. }, is_apart) => {
            gap.topic == *topic && (!is_apart || is_named(gap) || !has_apart_entry.contains(&set.tag))
        }
        (_, is_apart) => is_named(gap) || (is_apart && !names_any),
    };
    set.gaps.iter().filter(is_asked).map(|gap| gap.id.clone()).collect()
}

/// Passes once the gaps are marked and read a second time. Holding a gap never waits for this.
pub fn can_be_approved(set: &GapSet) -> Result<()> {
    let waits = |file: GapFile, problem: &str, remedy: &str| {
        Err(Error::refused(problem, remedy).in_file(file.name(&set.tag)))
    };
    match set {
        GapSet { errors, .. } if !errors.is_empty() => Err(errors[0].clone()),
        GapSet { marked: None, .. } => waits(
            GapFile::Marked,
            "approval waits for the gaps to be marked",
            "Have the lead run `unitboard gaps mark`",
        ),
        GapSet { second_read: None, .. } => waits(
            GapFile::SecondRead,
            "approval waits for the second read",
            "Have the lead run `unitboard gaps second-read`",
        ),
        _ => Ok(()),
    }
}

/// Passes unless the record shows that an id was held after the second read, which therefore never saw it.
pub fn second_read_is_current(set: &GapSet, held_list: &[Id]) -> Result<()> {
    let Some(seen) = &set.held_at_second_read else { return Ok(()) };
    let seen: HashSet<&Id> = seen.iter().collect();
    let since = super::drafts::listing(held_list.iter().filter(|id| !seen.contains(id)));
    if since.is_empty() {
        return Ok(());
    }
    let problem = format!("the held list has grown since this second read: {since}");
    let remedy = "Have them read again, by `unitboard launch` or `unitboard gaps second-read`";
    Err(Error::refused(problem, remedy).in_file(GapFile::SecondRead.name(&set.tag)))
}

/// Topics and ids that are approved.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Approval {
    pub topics: Vec<String>,
    pub ids: Vec<Id>,
}

impl Approval {
    /// What the two `approved` files list.
    pub fn in_files(set: &GapSet) -> Self {
        Self {
            topics: set.approved_topics.clone().unwrap_or_default(),
            ids: set.approved_gaps.clone().unwrap_or_default(),
        }
    }

    /// Replaces whatever was approved under one question with what its new answer approves.
    pub fn answer(&mut self, subject: &Subject, asked: &[Id], effect: Effect, ids: &[Id]) {
        if let Subject::GapTopic { topic, .. } = subject {
            self.topics.retain(|approved| approved != topic);
            self.topics.extend((effect == Effect::ApproveTopic).then(|| topic.clone()));
        }
        self.ids.retain(|id| !asked.contains(id) && !ids.contains(id));
        self.ids.extend(ids.iter().filter(|_| effect == Effect::ApproveIds).cloned());
    }

    /// `self` with every receipt that stands laid over it, oldest first.
    #[must_use]
    pub fn with_receipts(mut self, questions: &Questions, tag: &Tag) -> Self {
        let of_run = questions.all.iter().filter(|question| question.subject.gaps_tag() == Some(tag));
        let mut answered: Vec<_> =
            of_run.filter_map(|question| Some((question, question.answer.as_ref()?.receipt()?))).collect();
        answered.sort_by_key(|(_, receipt)| receipt.number);
        for (question, receipt) in answered {
            let effect = if receipt.is_suspect { Effect::None } else { receipt.effect };
            self.answer(&question.subject, &question.gaps, effect, &receipt.ids);
        }
        self
    }

    /// What the owner is on record as approving, with no help from the files.
    pub fn in_receipts(questions: &Questions, tag: &Tag) -> Self {
        Self::default().with_receipts(questions, tag)
    }

    pub fn derives(&self, set: &GapSet, gap: &Gap) -> bool {
        let by_topic = self.topics.contains(&gap.topic)
            && !gap.covers_held
            && set.reading(&gap.id) == Some(Reading::Clear);
        !set.is_marked(&gap.id) && (by_topic || self.ids.contains(&gap.id))
    }

    /// The gaps that it derives and that are not specs yet.
    pub fn underived<'a>(&'a self, run: &'a Run, set: &'a GapSet) -> impl Iterator<Item = &'a Gap> {
        set.gaps.iter().filter(move |gap| self.derives(set, gap) && run.work.get(&gap.id).is_none())
    }
}

/// Passes when a run's approved gaps may be derived or launched now.
pub fn can_be_derived(run: &Run, set: &GapSet) -> Result<()> {
    can_be_approved(set)?;
    second_read_is_current(set, &holds::held_list(run))
}

/// A gap as a critic returns it.
#[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize)]
pub struct Proposed {
    pub title: String,
    pub topic: String,
    pub question: String,
    pub priority: i64,
    pub covers_held: bool,
}

/// Numbers a run's gaps by priority. Copies of one title are merged into the most urgent, which takes their flags.
pub fn merge(tag: &Tag, mut proposed: Vec<Proposed>) -> Vec<Gap> {
    proposed.sort_by_key(|gap| gap.priority);
    let (mut gaps, mut by_title) = (Vec::<Gap>::new(), foldhash::HashMap::default());
    for Proposed { title, topic, question, priority, covers_held } in proposed {
        let at = *by_title.entry(title.to_lowercase()).or_insert(gaps.len());
        if let Some(kept) = gaps.get_mut(at) {
            kept.covers_held |= covers_held;
            kept.dropped.push(crate::rundir::gaps::Dropped { question, covers_held });
        } else {
            let id = Id::new(format!("G-{tag}-{}", at + 1));
            gaps.push(Gap {
                id,
                title,
                // An empty topic could not be approved.
                topic: text::one_line(if topic.trim().is_empty() { "other" } else { &topic }),
                question,
                priority,
                covers_held,
                dropped: Vec::new(),
            });
        }
    }
    gaps
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_with_no_topic_gets_one() {
        let [title, topic, question] = ["Logs", " ", "Why?"].map(str::to_owned);
        let gaps = merge(
            &Tag::new("R1"),
            vec![Proposed { title, topic, question, priority: 1, covers_held: false }],
        );
        assert_eq!(gaps[0].topic, "other");
    }
}
