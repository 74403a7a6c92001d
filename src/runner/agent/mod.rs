//! One agent process, from its command line to its outcome.
//!
//! An agent's standard output is its saved stream, so nothing it printed depends on the launcher staying
//! alive. The supervisor follows that file to end the agent at its first stop, and the outcome is always
//! read from the file afterwards.

mod classify;
mod claude;
mod codex;
mod command;
mod evidence;
mod launch;
mod lines;
mod mirror;
mod opencode;
mod process;
mod reaper;
mod schema;
mod shorten;
mod supervisor;
mod watch;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use classify::{Saved, classify_saved, classify_stream};
pub(crate) use launch::real;
pub use launch::version;
pub use reaper::{parse_mark, reap};
pub use schema::Schema;
pub use supervisor::{Check, Exit, Supervisor};

use crate::rundir::agent::{Agent, Outcome, Usage};

/// What an agent may touch besides its own report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Reads the repository and the run directory.
    Report,
    /// Also edits `cwd`, a git worktree.
    Worktree,
    /// Reads `cwd`, a folder of artifacts, and neither the repository nor the run directory.
    Artifacts,
}

/// One agent to run. Every path is absolute.
#[derive(Clone)]
pub struct Request {
    pub id: String,
    pub role: String,
    pub agent: Arc<Agent>,
    /// Names the report by [`AgentKind::report_target`](crate::rundir::agent::AgentKind::report_target).
    pub prompt: String,
    pub schema: Arc<Schema>,
    pub access: Access,
    pub cwd: PathBuf,
    pub run_dir: PathBuf,
    pub repo: Option<PathBuf>,
    pub report: PathBuf,
    /// A folder for this agent alone, made only if its CLI needs one.
    pub scratch: PathBuf,
    /// Where standard output is saved. Standard error, if there is any, goes to this name plus `.err`.
    pub stream: PathBuf,
    pub time_limit: Duration,
}

#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Finished {
    pub outcome: Outcome,
    pub usage: Usage,
}
