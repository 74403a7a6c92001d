//! A task opened for a change: locked, re-read, and held against the code as it is now.

use serde::{Deserialize, Serialize};

use super::{claims, lessons, panes, route};
use crate::actions;
use crate::rules::task::ladder::{self, Need, Standing};
use crate::rundir::config::Config;
use crate::rundir::journal::Record;
use crate::rundir::task::history::{self, Seen};
use crate::rundir::task::{Event, Stage, Task, WORKTREE};
use crate::rundir::{Error, Lock, QuestionId, Result, RunDir, layout, sums, text};
use crate::runner::git::{Hunk, ObjectId, Repo, Worktree};
use crate::runner::workspace::Workspace;
use crate::runner::workspace::blocking;

/// The `[job]` table.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The revision that the change is measured from. Unset, it is HEAD when the work on code begins.
    pub base: Option<String>,
}

pub struct Code {
    pub workspace: Workspace,
    /// Absent for a task that only reviews the owner's checkout.
    pub worktree: Option<Worktree>,
    pub base: ObjectId,
    pub tree: ObjectId,
}

impl Code {
    pub fn folder(&self) -> &std::path::Path {
        self.worktree.as_ref().map_or(self.workspace.repo.top(), Worktree::path)
    }

    pub async fn hunks(&self) -> Result<Vec<Hunk>> {
        self.workspace.repo.hunks(&self.base, &self.tree).await
    }
}

pub struct Desk {
    pub task: Task,
    pub(super) lock: Lock,
    pub(super) config: Config,
    /// From the first stage that is about code.
    pub(super) code: Option<Code>,
    /// Written by `settle`, so that a refusal before it leaves nothing.
    unwritten: Vec<Record>,
}

/// A task after a command.
pub struct Settled {
    pub task: Task,
    pub standing: Standing,
    /// The question that it waits on.
    pub asked: Option<QuestionId>,
    /// Where the work on code is done.
    pub folder: Option<std::path::PathBuf>,
    /// What the command has to say before the instructions.
    pub lines: Vec<String>,
    pub warnings: Vec<Error>,
}

pub async fn base_of(repo: &Repo, settings: &Settings) -> Result<ObjectId> {
    let Some(revision) = &settings.base else { return repo.head().await };
    let unknown = || {
        Error::refused(format!("{revision} is not a commit of the repository"), "Name a branch, tag or hash")
    };
    repo.resolve(revision).await?.ok_or_else(unknown)
}

impl Desk {
    /// Runs `step` on the task, then brings the run up to date. The step returns lines to print.
    pub fn with(dir: &RunDir, step: impl AsyncFnOnce(&mut Self) -> Result<Vec<String>>) -> Result<Settled> {
        blocking(async {
            let mut desk = Self::open(dir).await?;
            let lines = step(&mut desk).await?;
            Ok(Settled { lines, ..desk.settle().await? })
        })
    }

    pub async fn open(dir: &RunDir) -> Result<Self> {
        let lock = dir.lock()?;
        let (task, config) = (Task::read(dir)?, Config::read(dir)?);
        let mut desk = Self { task, lock, config, code: None, unwritten: Vec::new() };
        desk.look().await?;
        Ok(desk)
    }

    /// Takes in the code and the kept evidence as they are now. The first look makes the worktree.
    pub(super) async fn look(&mut self) -> Result<()> {
        let (task, profile) = (&self.task, self.task.brief.profile);
        let first = [Stage::Implement, Stage::Review].into_iter().find(|&stage| profile.runs(stage));
        let standing = ladder::standing(task);
        let has_begun = task.base().is_some() || first.is_some_and(|first| standing.stage() >= Some(first));
        if !has_begun || matches!(standing, Standing::Abandoned(_)) {
            return Ok(());
        }
        let workspace = Workspace::open(&task.dir).await?;
        let base = match task.base() {
            Some(base) => base.to_owned().try_into()?,
            None => {
                let base = base_of(&workspace.repo, &self.config.job()?).await?;
                // At once, because the branch that starts there outlives a refusal.
                self.record(Event::Began { base: base.to_string() });
                self.flush()?;
                base
            }
        };
        let is_cleaned = !self.lock.join(crate::runner::workspace::WORKTREES).join(WORKTREE).exists();
        if is_cleaned && standing.stage().is_none() {
            return Ok(());
        }
        let (worktree, tree) = if profile.changes_code() {
            let worktree = workspace.worktree(WORKTREE, &base).await?;
            if is_cleaned {
                worktree.unshelve(&workspace.shelf(WORKTREE)).await?;
            }
            (Some(worktree.clone()), worktree.state().await?)
        } else {
            (None, workspace.repo.state(self.lock.root()).await?)
        };
        let current = self.task.proofs().filter(|proof| proof.tree == tree.as_str());
        let is_damaged = |kept: &&history::Kept| {
            !sums::hash_file(&self.lock.join(&kept.file), &mut Vec::new())
                .is_ok_and(|hash| hex::encode(hash) == kept.sha256)
        };
        let damaged = current.flat_map(history::Proof::kept).filter(is_damaged).map(|kept| kept.file.clone());
        let seen = Seen { tree: tree.to_string(), damaged: damaged.collect() };
        if self.task.seen() != Some(&seen) {
            self.record(Event::Seen(seen));
        }
        self.code = Some(Code { workspace, worktree, base, tree });
        Ok(())
    }

    pub(super) fn record(&mut self, event: Event) {
        self.unwritten.push(event.record());
        self.task.history.push(event);
    }

    pub(super) fn journal(&mut self, record: Record) {
        self.unwritten.push(record);
    }

    fn flush(&mut self) -> Result<()> {
        let lines = text::join(std::mem::take(&mut self.unwritten).iter().map(Record::line), "\n");
        if lines.is_empty() { Ok(()) } else { self.lock.append(&layout::journal(&history::tag()), &lines) }
    }

    /// The stage and its need, for a task that has not ended.
    pub(super) fn at(&self) -> Result<(Stage, Need)> {
        match ladder::standing(&self.task) {
            Standing::At(stage, need) => Ok((stage, need)),
            _ => Err(Error::refused(
                format!("task {} has ended", self.task.id()),
                "Start another with `unitboard task new`",
            )),
        }
    }

    /// The code, for a task that is at implement or later.
    pub(super) fn code(&self) -> Result<&Code> {
        let (stage, _) = self.at()?;
        let early = || {
            Error::refused(
                format!("the task is at {stage}, which is not about code"),
                "Run `unitboard task next`",
            )
        };
        self.code.as_ref().filter(|_| stage >= Stage::Implement).ok_or_else(early)
    }

    /// Writes what happened, asks the owner what is due, and makes the panes and the gate's index agree.
    pub(super) async fn settle(mut self) -> Result<Settled> {
        self.flush()?;
        if self.code.is_none() {
            self.look().await?;
        }
        let standing = ladder::standing(&self.task);
        let asked = match &standing {
            Standing::At(_, Need::Owner(decision)) => Some(actions::batch::ask(&self.lock, decision)?),
            _ => None,
        };
        let mut warnings = lessons::ask(&mut self)?;
        let diff = match &self.code {
            Some(code) => Some(code.workspace.save_diff(WORKTREE, &code.base, &code.tree).await?),
            None => None,
        };
        panes::update(&mut self, &standing, asked.as_ref(), diff)?;
        self.flush()?;
        warnings.extend(self.config.repo.as_ref().and_then(|repo| route::index(repo, &self.task).err()));
        if standing.stage().is_none() {
            warnings.extend(claims::give_back(&self.task.dir, None).err());
        }
        let folder = self.code.as_ref().map(|code| code.folder().to_owned());
        Ok(Settled { task: self.task, standing, asked, folder, lines: Vec::new(), warnings })
    }
}
