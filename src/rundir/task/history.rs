//! What has happened in a task, kept as facts in the run's journal.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Stage;
use super::contract::ProofClass;
use crate::rundir::journal::{self, Record};
use crate::rundir::{Error, Id, Place, Result, RunDir, Tag, files, layout};

const KEY: &str = "task";

/// A task has one journal, which it shares with the launch that runs its reviewers.
pub fn tag() -> Tag {
    Tag::new("R1")
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "did", rename_all = "kebab-case")]
pub enum Event {
    Submitted(Submission),
    Began {
        base: String,
    },
    Seen(Seen),
    Classed {
        contract: String,
        class: HunkClass,
        hunks: Vec<String>,
    },
    Reviewed {
        id: Id,
        findings: Vec<String>,
    },
    Proved(Proof),
    /// With the tree whose review findings the owner may overrule, if there are any.
    Blocked {
        why: String,
        disputed: Option<String>,
    },
    EffectUsed {
        key: String,
    },
    HandedOff {
        update: String,
        next: String,
        is_final: bool,
    },
    Dropped {
        why: String,
    },
    LessonAsked {
        key: String,
    },
}

/// A stage's artifact was handed in, against this contract and this code.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Submission {
    pub stage: Stage,
    pub contract: String,
    pub tree: Option<String>,
    pub hunks: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    pub tree: String,
    /// The kept files of proofs that no longer have their hashes.
    pub damaged: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum HunkClass {
    Required,
    Optional,
    Unrelated,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proof {
    pub at: Timestamp,
    pub criterion: Id,
    pub criterion_sha256: String,
    pub class: ProofClass,
    pub tree: String,
    /// Absent when the proof is an artifact.
    pub command: Option<Vec<String>>,
    /// The command's output, or the artifact.
    pub evidence: Kept,
    pub recording: Option<Kept>,
    pub failure: Option<String>,
}

/// A file in the run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kept {
    pub file: String,
    pub sha256: String,
}

impl Proof {
    pub fn kept(&self) -> impl Iterator<Item = &Kept> {
        [&self.evidence].into_iter().chain(&self.recording)
    }
}

impl Event {
    pub fn record(&self) -> Record {
        Record::Fact { key: KEY.to_owned(), value: serde_json::json!(self) }
    }
}

pub fn read(dir: &RunDir) -> Result<Vec<Event>> {
    let name = layout::journal(&tag());
    let bytes = dir.read(&name)?.ok_or_else(|| files::missing(&name, "Restore it"))?;
    let fault = |problem: String, line| {
        Error::could_not_look(problem, "Restore the line").at(Place::line(&name, line))
    };
    let (mut events, mut is_opened, mut start) = (Vec::new(), false, 0);
    for (end, number) in memchr::memchr_iter(b'\n', &bytes).zip(1..) {
        let line = &bytes[std::mem::replace(&mut start, end + 1)..end];
        // Notes and agents' records are most of a journal, and the gate has no time to parse them.
        let kind = line.strip_prefix(br#"{"event":""#);
        if kind.is_some_and(|kind| !kind.starts_with(b"fact") && !kind.starts_with(b"launched")) {
            continue;
        }
        match serde_json::from_slice(line).map_err(|error| fault(error.to_string(), number))? {
            Record::Launched { version, .. } if version > journal::VERSION => {
                return Err(
                    Error::could_not_look("a newer unitboard wrote this", "Upgrade unitboard").in_file(name)
                );
            }
            Record::Launched { .. } => is_opened = true,
            Record::Fact { key, value } if key == KEY => {
                events.push(Event::deserialize(value).map_err(|error| fault(error.to_string(), number))?);
            }
            _ => {}
        }
    }
    if is_opened { Ok(events) } else { Err(fault("the journal's opening is gone".to_owned(), 1)) }
}
