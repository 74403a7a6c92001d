//! Where each thing lives in a run directory.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::{AtPath, Error, Id, Result, Tag, agent};

pub const LOG: &str = "UNIT-LOG.txt";
pub const BATCH: &str = "OWNER-QUESTIONS.md";
pub const BRIEF: &str = "BRIEF.md";
pub const CONFIG: &str = "unitboard.toml";
pub const MECH_SUMS: &str = "MECH-SHA256SUMS";
pub const WORK_SUMS: &str = "WORK-SHA256SUMS";
pub const RECEIPTS: &str = "owner/answers.jsonl";
pub const REPLACED: &str = "owner/replaced";
pub const MECHANICAL: &str = "mechanical";
pub const SPECS: &str = "specs";
pub const GAPS: &str = "gaps";
pub const OWNER: &str = "owner";
pub const PARTIALS: &str = "partials";
pub const RUNS: &str = "runs";

pub fn journal(tag: &Tag) -> String {
    [RUNS, tag, "journal.jsonl"].join("/")
}

/// While this file exists, the launch starts no agent.
pub fn pause(tag: &Tag) -> String {
    format!("{RUNS}/{tag}/pause")
}

pub fn prompt(tag: &Tag, id: &Id) -> String {
    format!("{RUNS}/{tag}/prompts/{id}.md")
}

pub fn transcripts(tag: &Tag) -> String {
    [RUNS, tag, "transcripts"].join("/")
}

pub fn transcript(tag: &Tag, id: &Id, attempt: u32) -> String {
    format!("{}/{id}.{attempt}.jsonl", transcripts(tag))
}

/// Where reports go that a re-run in this launch replaces.
pub fn superseded(tag: &Tag) -> String {
    format!("{RUNS}/{tag}/superseded")
}

/// A folder of the agent's own, for the CLIs that need one.
pub fn scratch(tag: &Tag, id: &Id) -> String {
    format!("{RUNS}/{tag}/scratch/{id}")
}

/// A run directory, by its absolute path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunDir(PathBuf);

/// The right to change a run. It ends when dropped, or with the process.
///
/// A second lock waits for the first, in the same process too: pass the lock down, never take another.
pub struct Lock {
    dir: RunDir,
    _held: File,
}

impl RunDir {
    /// Any existing folder. See [`RunDir::is_run`].
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let root = path.as_ref().canonicalize().at_path(&path)?;
        if !root.is_dir() {
            let error = Error::could_not_look("this is not a folder", "Name the run directory");
            return Err(error.in_file(path.as_ref().display().to_string()));
        }
        Ok(Self(root))
    }

    /// The run that `path` is, or lies inside.
    pub fn around(path: impl AsRef<Path>) -> Option<Self> {
        let path = path.as_ref().canonicalize().ok()?;
        path.ancestors().map(|folder| Self(folder.to_owned())).find(Self::is_run)
    }

    pub fn is_run(&self) -> bool {
        [LOG, MECH_SUMS, WORK_SUMS, CONFIG].iter().any(|name| self.join(name).exists())
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    pub fn name(&self) -> String {
        self.0.file_name().unwrap_or(self.0.as_os_str()).to_string_lossy().into_owned()
    }

    pub fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.join(name)
    }

    pub fn report(&self, id: &Id) -> PathBuf {
        self.join(id.report_name())
    }

    /// `path` as a message names it: relative, if it is inside the run.
    pub fn relative(&self, path: &Path) -> String {
        path.trim_prefix(&self.0).to_string_lossy().into_owned()
    }

    /// Waits for the lock, which is on the folder itself so that taking it writes nothing.
    pub fn lock(&self) -> Result<Lock> {
        refuse_agents()?;
        let folder = File::open(&self.0).at_path(&self.0)?;
        folder.lock().at_path(&self.0)?;
        Ok(Lock { dir: self.clone(), _held: folder })
    }
}

impl std::ops::Deref for Lock {
    type Target = RunDir;

    fn deref(&self) -> &RunDir {
        &self.dir
    }
}

/// Refuses when this process was started by an agent that unitboard launched.
pub fn refuse_agents() -> Result<()> {
    match std::env::var_os(agent::AGENT_VARIABLE) {
        None => Ok(()),
        Some(id) => Err(Error::refused(
            format!("{} is an agent that unitboard launched, and may not change a run", id.display()),
            "Say what you need in your report",
        )),
    }
}
