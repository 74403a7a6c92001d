//! `runs/<tag>/journal.jsonl`: what a launch set out to do and how each agent ended.

mod agents;
mod launches;
mod record;

use std::fs::{File, TryLockError};
use std::sync::LazyLock;

pub use agents::{Agents, Attempt};
use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use jiff::Timestamp;
pub use launches::Journals;
pub use record::{CapReached, End, Note, Record, Spend, Start, Tone, parse_lines};
use serde_json::Value;

use super::agent::AgentKind;
use super::{Id, RunDir, Tag, layout};

pub const VERSION: u32 = 1;

/// A journal, folded: the outline of its launch, and its agents.
#[derive(Debug)]
pub struct Journal {
    pub launched: Option<Timestamp>,
    pub clusters: Vec<String>,
    /// In the order in which they were queued.
    pub queued: IndexSet<Id, RandomState>,
    pub notes: HashMap<Id, Note>,
    pub versions: Vec<(AgentKind, String)>,
    pub paused: Option<String>,
    pub finished: Option<Timestamp>,
    /// Whether a launcher holds the journal now.
    pub is_live: bool,
    pub cap_reached: Option<CapReached>,
    pub facts: HashMap<String, Value>,
    /// After [`Journal::skim`], their lines are parsed on first use.
    pub agents: LazyLock<Agents, Box<dyn FnOnce() -> Agents + Send>>,
    /// The ids of those lines, less any that were queued before them.
    skimmed: Vec<Id>,
    lines: usize,
}

/// Whether some launcher holds the lock on this journal.
pub fn is_live(dir: &RunDir, tag: &Tag) -> bool {
    let held = |(file, _): (File, _)| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
    super::files::open(&dir.join(layout::journal(tag))).is_ok_and(held)
}

impl Default for Journal {
    fn default() -> Self {
        Self {
            launched: None,
            clusters: Vec::new(),
            queued: IndexSet::default(),
            notes: HashMap::default(),
            versions: Vec::new(),
            paused: None,
            finished: None,
            is_live: false,
            cap_reached: None,
            facts: HashMap::default(),
            agents: Agents::default().into(),
            skimmed: Vec::new(),
            lines: 0,
        }
    }
}

impl Journal {
    /// The journal of the launch `tag`, from its first line.
    pub fn of(tag: &Tag, records: Vec<Result<Record, String>>) -> Self {
        let mut journal = Self { agents: Agents::for_lines(records.len()).into(), ..Self::default() };
        records.into_iter().for_each(|record| journal.apply(tag, record));
        journal
    }

    /// The same, with the agents' lines put off. Most commands ask about few launches of many, or about none.
    pub fn skim(tag: &Tag, bytes: Vec<u8>) -> Self {
        let (mut journal, mut put_off) = (Self::default(), Vec::new());
        for line in record::lines(&bytes) {
            journal.lines += 1;
            let id = match record::agent_of(&bytes[line.clone()]) {
                Some(id) => Some(id),
                None => match journal.outline(record::parse_line(&bytes[line.clone()])) {
                    Some(left) => left.ok().and_then(|record| record.ids().first().cloned()),
                    None => continue,
                },
            };
            journal.skimmed.extend(id.filter(|id| !journal.queued.contains(id)));
            put_off.push((journal.lines, line));
        }
        let tag = tag.clone();
        // On one thread: a rayon worker that waited in here could be given a job that waits for this.
        let fold = move || {
            let mut agents = Agents::for_lines(put_off.len());
            for (number, line) in put_off {
                agents.apply(&tag, number, record::parse_line(&bytes[line]));
            }
            agents
        };
        Self { agents: LazyLock::new(Box::new(fold)), ..journal }
    }

    pub fn is_queued(&self, id: &str) -> bool {
        self.queued.contains(id)
    }

    /// Every id that it may speak of, with repeats.
    fn ids(&self) -> impl Iterator<Item = &Id> {
        let attempted = LazyLock::get(&self.agents).into_iter().flat_map(|agents| agents.attempts.keys());
        let others = attempted.chain(self.notes.keys()).filter(|id| !self.is_queued(id));
        self.queued.iter().chain(&self.skimmed).chain(others)
    }

    /// Takes in the journal's next line.
    fn apply(&mut self, tag: &Tag, record: Result<Record, String>) {
        self.lines += 1;
        if let Some(left) = self.outline(record) {
            self.agents.apply(tag, self.lines, left);
        }
    }

    /// Takes in a line about the launch, and gives back any other.
    fn outline(&mut self, record: Result<Record, String>) -> Option<Result<Record, String>> {
        match record {
            Err(_) | Ok(Record::Started(_) | Record::NotStarted { .. } | Record::Ended(_)) => {
                return Some(record);
            }
            Ok(Record::Launched { version, .. }) if version > VERSION => return Some(record),
            Ok(Record::Launched { at, clusters, .. }) => {
                (self.launched, self.clusters) = (Some(at), clusters)
            }
            Ok(Record::Queued { ids }) => {
                self.finished = None;
                self.queued.extend(ids);
            }
            Ok(Record::Version { agent, version }) => self.versions.push((agent, version)),
            Ok(Record::Fact { key, value }) => drop(self.facts.insert(key, value)),
            Ok(Record::CapReached(reached)) => self.cap_reached = Some(reached),
            Ok(Record::Note { id, note }) => drop(self.notes.insert(id, note)),
            Ok(Record::Paused { why, .. }) => self.paused = Some(why),
            Ok(Record::Resumed { .. }) => (self.paused, self.finished) = (None, None),
            Ok(Record::Finished { at }) => (self.paused, self.finished) = (None, Some(at)),
        }
        None
    }
}
