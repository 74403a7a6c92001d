//! One line of a journal.

use std::ops::Range;

use compact_str::CompactString;
use jiff::Timestamp;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::rundir::Id;
use crate::rundir::agent::{AgentKind, Outcome, Usage};
use crate::rundir::config::Method;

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
    Ended(End),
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
    pub role: CompactString,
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct End {
    pub id: Id,
    pub at: Timestamp,
    pub outcome: Outcome,
    pub usage: Usage,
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

impl Record {
    pub fn line(&self) -> String {
        serde_json::to_string(self).expect("a record has only string keys")
    }

    /// The ids that it speaks of.
    pub fn ids(&self) -> &[Id] {
        match self {
            Self::Queued { ids } => ids,
            Self::Started(Start { id, .. })
            | Self::Ended(End { id, .. })
            | Self::NotStarted { id }
            | Self::Note { id, .. } => std::slice::from_ref(id),
            _ => &[],
        }
    }

    /// The two records that every agent has are read straight, not through the buffer of a tagged enum.
    fn parse(line: &str) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Kind {
            event: CompactString,
        }
        let first = line.strip_prefix(r#"{"event":""#).and_then(|rest| rest.split_once('"'));
        let event = match first {
            Some((event, _)) => event.into(),
            None => serde_json::from_str::<Kind>(line)?.event,
        };
        match event.as_str() {
            "started" => serde_json::from_str(line).map(Self::Started),
            "ended" => serde_json::from_str(line).map(Self::Ended),
            _ => serde_json::from_str(line),
        }
    }
}

/// Where each whole line is.
pub(super) fn lines(bytes: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', bytes).map(move |end| std::mem::replace(&mut start, end + 1)..end)
}

pub(super) fn parse_line(line: &[u8]) -> Result<Record, String> {
    let line = std::str::from_utf8(line).map_err(|error| error.to_string())?;
    Record::parse(line).map_err(|error| error.to_string())
}

/// Parses whole journal lines. A line that does not parse is kept, as its reason, so that numbering holds.
pub fn parse_lines(bytes: &[u8]) -> Vec<Result<Record, String>> {
    Vec::from_iter(lines(bytes))
        .into_par_iter()
        .with_min_len(1024)
        .map(|line| parse_line(&bytes[line]))
        .collect()
}

/// Whose start or end a line is, if it opens as [`Record::line`] opens one.
pub(super) fn agent_of(line: &[u8]) -> Option<Id> {
    let rest = (line.strip_prefix(br#"{"event":"started","id":""#))
        .or_else(|| line.strip_prefix(br#"{"event":"ended","id":""#))?;
    let end = memchr::memchr2(b'"', b'\\', rest).filter(|&end| rest[end] == b'"')?;
    std::str::from_utf8(&rest[..end]).ok().map(Id::new)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_reads_the_same_in_any_order_of_its_fields() {
        let outcomes = [
            r#"{"class":"result","summary":{"non_benign":["a"],"stop":"none"}}"#,
            r#"{"class":"stop","by":"reviewer","why":"no"}"#,
            r#"{"class":"transient","why":"busy","trouble":"rate-limit"}"#,
            r#"{"class":"undetermined","why":"cut","trouble":null}"#,
        ];
        for outcome in outcomes {
            let line = format!(
                r#"{{"event":"ended","id":"U1","at":"2026-01-01T00:00:00Z","outcome":{outcome},"usage":{{"dollars":null,"tokens":1}}}}"#
            );
            let sorted = serde_json::from_str::<Value>(&line).unwrap().to_string();
            let cut = line.replace("\"why\"", "\"a\"").replace("\"summary\"", "\"a\"");
            let records = parse_lines(format!("{line}\n{sorted}\r\n{cut}\n").as_bytes());
            assert_eq!((records[0].as_ref().unwrap().line(), &records[0]), (line, &records[1]));
            assert!(records[2].as_ref().unwrap_err().contains("lacks a field"));
        }
    }
}
