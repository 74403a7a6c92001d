//! `runs/<tag>/journal.jsonl`: what a launch set out to do and how each agent ended.

use std::fs::{File, TryLockError};

use foldhash::HashMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::agent::{AgentKind, Outcome, Usage};
use super::config::Method;
use super::report::Verdict;
use super::{Error, Id, Place, RunDir, Tag, layout};

pub const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Record {
    /// The first record.
    Launched {
        version: u32,
        at: Timestamp,
        method: Method,
        clusters: Vec<String>,
    },
    /// These ids are this launch's to run.
    Queued {
        ids: Vec<Id>,
    },
    Version {
        agent: AgentKind,
        version: String,
    },
    /// Written before the agent is spawned, so that a crash cannot hide it or its cost.
    Started(Start),
    /// The program could not be started, so the last `Started` of this id did not happen.
    NotStarted {
        id: Id,
    },
    Ended {
        id: Id,
        at: Timestamp,
        outcome: Outcome,
        usage: Usage,
    },
    /// What a method has to say about an id. A later note replaces an earlier one.
    Note {
        id: Id,
        note: Note,
    },
    /// Something that a method worked out once and must not work out again, such as its base commit.
    Fact {
        key: String,
        value: Value,
    },
    /// From here on, only the owner's answer raises the cap.
    CapReached(CapReached),
    Paused {
        at: Timestamp,
        why: String,
    },
    Resumed {
        at: Timestamp,
    },
    /// Nothing more can run without the owner or the lead.
    Finished {
        at: Timestamp,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Start {
    pub id: Id,
    pub at: Timestamp,
    pub role: String,
    pub agent: AgentKind,
    /// One more than the no-results logged for the id before it. It numbers the transcript.
    pub attempt: u32,
    pub estimate: Usage,
    /// A verifier's claim.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claim: Option<String>,
    /// The units whose reports a checker reads.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reads: Vec<Id>,
    /// The ids that a checker is told of without reading their reports: the held list, or entries of the batch.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub about: Vec<Id>,
}

/// What kind of news a note is. A whole report may tell of work that failed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    #[default]
    Plain,
    Good,
    Attention,
    Bad,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Note {
    /// A few words for the id's row, such as a score.
    pub headline: String,
    pub tone: Tone,
    /// For the detail pane.
    pub lines: Vec<String>,
    /// Files to open from there, such as a diff, relative to the run directory.
    pub files: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CapReached {
    /// Counts through the whole job, from 1.
    pub n: usize,
    pub cap: Spend,
    /// What the job would have cost after its next step.
    pub needed: Spend,
}

/// The latest attempt of one id.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attempt {
    /// Absent for results imported from a run that unitboard did not launch.
    pub start: Option<Start>,
    pub end: Option<End>,
    /// The journal line of its latest record.
    pub line: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct End {
    pub at: Timestamp,
    pub outcome: Outcome,
    pub usage: Usage,
}

/// Money, and the tokens of the CLIs that give no price.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    pub dollars: f64,
    pub unpriced_tokens: u64,
}

impl From<Usage> for Spend {
    fn from(usage: Usage) -> Self {
        let unpriced_tokens = if usage.dollars.is_some() { 0 } else { usage.tokens };
        Self { dollars: usage.dollars.unwrap_or(0.0), unpriced_tokens }
    }
}

impl std::ops::Add for Spend {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let unpriced_tokens = self.unpriced_tokens.saturating_add(other.unpriced_tokens);
        Self { dollars: self.dollars + other.dollars, unpriced_tokens }
    }
}

impl std::iter::Sum for Spend {
    fn sum<I: Iterator<Item = Self>>(spends: I) -> Self {
        spends.fold(Self::default(), |sum, spend| sum + spend)
    }
}

impl std::fmt::Display for Spend {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self.dollars, self.unpriced_tokens) {
            (dollars, 0) => write!(f, "${dollars:.2}"),
            (0.0, tokens) => write!(f, "{tokens} tokens (no price given)"),
            (dollars, tokens) => write!(f, "${dollars:.2} and {tokens} tokens (no price given)"),
        }
    }
}

/// A journal, folded.
#[derive(Clone, Debug, Default)]
pub struct Journal {
    pub launched: Option<Timestamp>,
    pub clusters: Vec<String>,
    /// In the order in which they were queued.
    pub queued: Vec<Id>,
    pub attempts: HashMap<Id, Attempt>,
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
    queued_set: foldhash::HashSet<Id>,
    running: foldhash::HashSet<Id>,
    lines: usize,
}

impl Attempt {
    /// When it started, or failing that when it ended.
    pub fn at(&self) -> Option<Timestamp> {
        self.start.as_ref().map(|start| start.at).or(self.end.as_ref().map(|end| end.at))
    }

    pub fn summary(&self) -> Option<&Value> {
        match &self.end.as_ref()?.outcome {
            Outcome::Result { summary } => Some(summary),
            _ => None,
        }
    }

    /// The `non_benign` lines of a unit's summary. Claim `n` belongs to verifier `V-<unit>-<n>`.
    pub fn claims(&self) -> impl Iterator<Item = &str> {
        let claims = self.summary().and_then(|summary| summary["non_benign"].as_array());
        claims.into_iter().flatten().filter_map(Value::as_str)
    }

    pub fn verdict(&self) -> Option<Verdict> {
        Verdict::deserialize(&self.summary()?["verdict"]).ok()
    }
}

/// Parses whole journal lines. A line that does not parse is kept, as its reason, so that numbering holds.
pub fn parse_lines(bytes: &[u8]) -> Vec<Result<Record, String>> {
    let parse = |line| serde_json::from_slice(line).map_err(|error| error.to_string());
    bytes.split_inclusive(|&byte| byte == b'\n').map(parse).collect()
}

/// Whether some launcher holds the lock on this journal.
pub fn is_live(dir: &RunDir, tag: &Tag) -> bool {
    let held = |(file, _): (File, _)| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
    super::files::open(&dir.join(layout::journal(tag))).is_ok_and(held)
}

impl Record {
    pub fn line(&self) -> String {
        serde_json::to_string(self).expect("a record has only string keys")
    }
}

impl Journal {
    pub fn is_queued(&self, id: &str) -> bool {
        self.queued_set.contains(id)
    }

    /// The agents that started and have not ended.
    pub fn in_flight(&self) -> impl Iterator<Item = &Start> {
        self.running.iter().filter_map(|id| self.attempts.get(id)?.start.as_ref())
    }

    /// Takes in the journal's next line.
    pub fn apply(&mut self, tag: &Tag, record: Result<Record, String>) {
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
                self.queued.extend(ids.into_iter().filter(|id| self.queued_set.insert(id.clone())));
            }
            Ok(Record::Version { agent, version }) => self.versions.push((agent, version)),
            Ok(Record::Started(start)) => {
                self.running.insert(start.id.clone());
                self.attempts.insert(start.id.clone(), Attempt { start: Some(start), end: None, line });
            }
            Ok(Record::NotStarted { id }) => {
                self.running.remove(&id);
                self.attempts.remove(&id);
            }
            Ok(Record::Fact { key, value }) => drop(self.facts.insert(key, value)),
            Ok(Record::CapReached(reached)) => self.cap_reached = Some(reached),
            Ok(Record::Ended { id, at, outcome, usage }) => {
                let cost = Spend::from(usage);
                (self.spent, self.ended) = (self.spent + cost, self.ended + 1);
                self.costed.0 += usize::from(cost.dollars > 0.0);
                self.costed.1 += usize::from(cost.unpriced_tokens > 0);
                self.running.remove(&id);
                let attempt = self.attempts.entry(id).or_default();
                (attempt.end, attempt.line) = (Some(End { at, outcome, usage }), line);
            }
            Ok(Record::Note { id, note }) => drop(self.notes.insert(id, note)),
            Ok(Record::Paused { why, .. }) => self.paused = Some(why),
            Ok(Record::Resumed { .. }) => (self.paused, self.finished) = (None, None),
            Ok(Record::Finished { at }) => (self.paused, self.finished) = (None, Some(at)),
        }
    }
}
