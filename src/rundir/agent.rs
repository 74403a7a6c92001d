//! How an agent is named in `unitboard.toml`, and how its end is recorded.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::layout::CONFIG;
use super::summary::Summary;
use super::{Error, Result};

/// Set, to the agent's id, for every agent that unitboard launches. Writing commands refuse under it.
pub const AGENT_VARIABLE: &str = "UNITBOARD_AGENT";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum AgentKind {
    #[default]
    Claude,
    Codex,
    Opencode,
    Command,
}

impl AgentKind {
    /// Where this CLI is told to write `report`. Codex can be confined to a folder but not to a file.
    pub fn report_target(self, report: &Path, scratch: &Path) -> PathBuf {
        match (self, report.file_name()) {
            (Self::Codex, Some(name)) => scratch.join(name),
            _ => report.to_owned(),
        }
    }
}

/// An `[agent]` or `[roles.NAME]` table.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Agent {
    pub kind: AgentKind,
    pub model: Option<String>,
    /// The program and its arguments. For the three CLIs, what to run in place of their usual name.
    pub command: Vec<String>,
    pub env: BTreeMap<String, String>,
}

impl Agent {
    pub fn program(&self) -> Result<&str> {
        Ok(match (self.command.first(), self.kind) {
            (Some(name), _) => name,
            (None, AgentKind::Claude) => "claude",
            (None, AgentKind::Codex) => "codex",
            (None, AgentKind::Opencode) => "opencode",
            (None, AgentKind::Command) => {
                let remedy = "Give it `command = [\"program\", \"argument\"]`";
                return Err(Error::refused("a `command` agent names no program", remedy).in_file(CONFIG));
            }
        })
    }
}

/// Who stopped the work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stopper {
    SafetyClassifier,
    PolicyHook,
    Reviewer,
    /// The summary's `stop` field was missing or had an unknown value.
    Unnamed,
}

/// A fault that bears on every agent of the run, not only the one that met it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Trouble {
    RateLimit,
    BadKey,
    SpentQuota,
}

/// How an agent ended, decided by the structure of its whole stream.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "class", rename_all = "kebab-case", try_from = "FlatOutcome")]
pub enum Outcome {
    Result { summary: Summary },
    Stop { by: Stopper, why: String },
    Transient { why: String, trouble: Option<Trouble> },
    Undetermined { why: String, trouble: Option<Trouble> },
}

/// A tagged enum is buffered before it is read, which a summary's text does not survive.
#[derive(Deserialize)]
struct FlatOutcome {
    class: compact_str::CompactString,
    summary: Option<Summary>,
    by: Option<Stopper>,
    why: Option<String>,
    trouble: Option<Trouble>,
}

impl TryFrom<FlatOutcome> for Outcome {
    type Error = String;

    fn try_from(FlatOutcome { class, summary, by, why, trouble }: FlatOutcome) -> Result<Self, String> {
        Ok(match (class.as_str(), summary, by, why) {
            ("result", Some(summary), ..) => Self::Result { summary },
            ("stop", _, Some(by), Some(why)) => Self::Stop { by, why },
            ("transient", .., Some(why)) => Self::Transient { why, trouble },
            ("undetermined", .., Some(why)) => Self::Undetermined { why, trouble },
            _ => return Err(format!("the outcome {class:?} is unknown, or lacks a field")),
        })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// Absent where the CLI gives no price.
    pub dollars: Option<f64>,
    pub tokens: u64,
}
