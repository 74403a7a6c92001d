//! `runs/<tag>/journal.jsonl`: what a launch set out to do and how each agent ended.

mod launches;
mod record;

use std::fs::{File, TryLockError};

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use jiff::Timestamp;
pub use launches::Journals;
pub use record::{CapReached, End, Note, Record, Spend, Start, Tone, parse_lines};
use serde_json::Value;

use super::agent::{AgentKind, Outcome};
use super::report::Verdict;
use super::summary::Summary;
use super::{Error, Id, Place, RunDir, Tag, layout};

pub const VERSION: u32 = 1;

/// The latest attempt of one id.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attempt {
    /// Absent for results imported from a run that unitboard did not launch.
    pub start: Option<Start>,
    pub end: Option<End>,
    /// The journal line of its latest record.
    pub line: usize,
}

/// A journal, folded.
#[derive(Clone, Debug, Default)]
pub struct Journal {
    pub launched: Option<Timestamp>,
    pub clusters: Vec<String>,
    /// In the order in which they were queued.
    pub queued: IndexSet<Id, RandomState>,
    pub attempts: IndexMap<Id, Attempt, RandomState>,
    pub notes: HashMap<Id, Note>,
    pub versions: Vec<(AgentKind, String)>,
    pub paused: Option<String>,
    pub finished: Option<Timestamp>,
    /// Whether a launcher holds the journal now.
    pub is_live: bool,
    /// What the agents that ended have cost, and how many they are.
    pub spent: Spend,
    pub ended: usize,
    /// How many of them cost dollars, and how many cost unpriced tokens.
    pub costed: (usize, usize),
    pub cap_reached: Option<CapReached>,
    pub facts: HashMap<String, Value>,
    pub errors: Vec<Error>,
    running: foldhash::HashSet<Id>,
    lines: usize,
}

impl Attempt {
    /// When it started, or failing that when it ended.
    pub fn at(&self) -> Option<Timestamp> {
        self.start.as_ref().map(|start| start.at).or(self.end.as_ref().map(|end| end.at))
    }

    pub fn summary(&self) -> Option<&Summary> {
        match &self.end.as_ref()?.outcome {
            Outcome::Result { summary } => Some(summary),
            _ => None,
        }
    }

    pub fn claims(&self) -> impl Iterator<Item = &str> {
        self.summary().map_or(&[][..], Summary::claims).iter().map(AsRef::as_ref)
    }

    pub fn verdict(&self) -> Option<Verdict> {
        self.summary()?.verdict()
    }
}

/// Whether some launcher holds the lock on this journal.
pub fn is_live(dir: &RunDir, tag: &Tag) -> bool {
    let held = |(file, _): (File, _)| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
    super::files::open(&dir.join(layout::journal(tag))).is_ok_and(held)
}

impl Journal {
    /// The journal of the launch `tag`, from its first line.
    pub fn of(tag: &Tag, records: Vec<Result<Record, String>>) -> Self {
        let mut journal = Self::default();
        journal.attempts.reserve_exact(records.len() / 2);
        records.into_iter().for_each(|record| journal.apply(tag, record));
        journal
    }

    pub fn is_queued(&self, id: &str) -> bool {
        self.queued.contains(id)
    }

    /// The agents that started and have not ended.
    pub fn in_flight(&self) -> impl Iterator<Item = &Start> {
        self.running.iter().filter_map(|id| self.attempts.get(id)?.start.as_ref())
    }

    /// Takes in the journal's next line.
    fn apply(&mut self, tag: &Tag, record: Result<Record, String>) {
        self.lines += 1;
        let line = self.lines;
        let fault = |problem, remedy| {
            Error::could_not_look(problem, remedy).at(Place::line(layout::journal(tag), line))
        };
        match record {
            Err(why) => self.errors.push(fault(why, "Restore the journal, or this line of it")),
            Ok(Record::Launched { version, .. }) if version > VERSION => {
                self.errors
                    .push(fault("a newer unitboard wrote this journal".to_owned(), "Upgrade unitboard"));
            }
            Ok(Record::Launched { at, clusters, .. }) => {
                (self.launched, self.clusters) = (Some(at), clusters)
            }
            Ok(Record::Queued { ids }) => {
                self.finished = None;
                self.queued.extend(ids);
            }
            Ok(Record::Version { agent, version }) => self.versions.push((agent, version)),
            Ok(Record::Started(start)) => {
                self.running.insert(start.id.clone());
                self.attempts.insert(start.id.clone(), Attempt { start: Some(start), end: None, line });
            }
            Ok(Record::NotStarted { id }) => {
                self.running.remove(&id);
                self.attempts.swap_remove(&id);
            }
            Ok(Record::Fact { key, value }) => drop(self.facts.insert(key, value)),
            Ok(Record::CapReached(reached)) => self.cap_reached = Some(reached),
            Ok(Record::Ended(end)) => {
                let cost = Spend::from(end.usage);
                (self.spent, self.ended) = (self.spent + cost, self.ended + 1);
                self.costed.0 += usize::from(cost.dollars > 0.0);
                self.costed.1 += usize::from(cost.unpriced_tokens > 0);
                self.running.remove(&end.id);
                let attempt = self.attempts.entry(end.id.clone()).or_default();
                (attempt.end, attempt.line) = (Some(end), line);
            }
            Ok(Record::Note { id, note }) => drop(self.notes.insert(id, note)),
            Ok(Record::Paused { why, .. }) => self.paused = Some(why),
            Ok(Record::Resumed { .. }) => (self.paused, self.finished) = (None, None),
            Ok(Record::Finished { at }) => (self.paused, self.finished) = (None, Some(at)),
        }
    }
}
