//! What the methods that change code share: a run's worktrees, branches, base commit and saved diffs.

mod setup;
mod steps;

use serde::{Deserialize, Serialize};
pub use setup::{Template, blocking, set_up};
pub use steps::{Checked, Choice, Edited, Hitch, Step, Steps, split};

use super::git::{Branch, ObjectId, Repo, Worktree};
use crate::board::{self, Area};
use crate::rundir::config::{Config, Method};
use crate::rundir::layout::{CONFIG, RUNS};
use crate::rundir::{AtPath, Error, Id, Lock, Result, RunDir, files, ids, sums, text};

pub const WORKTREES: &str = "worktrees";
const RECORD: &str = "runs/workspace.json";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Record {
    version: u32,
    /// The run's branches are `unitboard/<branches>/...`.
    branches: String,
}

#[derive(Clone)]
pub struct Workspace {
    pub repo: Repo,
    dir: RunDir,
    branches: String,
}

/// What [`clean`] did.
#[derive(Debug, Default)]
pub struct Cleaned {
    pub removed: usize,
    /// Each worktree that held uncommitted work, and the branch that now has it.
    pub saved: Vec<(String, Branch)>,
    pub branches: Vec<Branch>,
}

impl Workspace {
    /// The run's workspace in the repository that its settings name. The first call chooses the branches' name.
    pub async fn open(dir: &RunDir) -> Result<Self> {
        let repo = Repo::open(repository(&Config::read(dir)?)?).await?;
        Ok(Self { repo, dir: dir.clone(), branches: branches_name(dir)? })
    }

    pub fn branch(&self, name: &str) -> Branch {
        Branch::new(&self.branches, name)
    }

    /// `worktrees/<name>` on the branch of that name, which starts at `base`. One that exists is left as it stands.
    pub async fn worktree(&self, name: &str, base: &ObjectId) -> Result<Worktree> {
        let path = self.dir.join(WORKTREES).join(&*name.parse::<Id>()?);
        self.repo.add_worktree(&path, &self.branch(name), base).await
    }

    /// Removes `worktrees/<name>`, uncommitted edits included. Its branch stays.
    pub async fn remove_worktree(&self, name: &str) -> Result<()> {
        self.repo.remove_worktrees(&self.dir.join(WORKTREES).join(&*name.parse::<Id>()?)).await.map(drop)
    }

    /// The same for a worktree in which the owner may have worked. That work is first put on its branch.
    pub async fn retire(&self, name: &str) -> Result<()> {
        self.save_uncommitted(name).await?;
        self.remove_worktree(name).await
    }

    /// The user's checkout as it stands, as a commit. A branch holds it, so that git never collects it.
    pub async fn freeze(&self) -> Result<ObjectId> {
        let base = self.repo.freeze(self.dir.root()).await?;
        self.repo.ensure_branch(&self.branch("base"), &base).await
    }

    /// Saves a change for the pager, and gives the file's name in the run.
    pub async fn save_diff(&self, name: &str, base: &ObjectId, new: &ObjectId) -> Result<String> {
        let name = format!("{RUNS}/diffs/{}.diff", name.parse::<Id>()?);
        let diff = self.repo.diff(base, new).await?;
        files::replace(&self.dir.join(&name), diff.as_bytes()).at_path(&name)?;
        Ok(name)
    }

    /// Commits whatever is uncommitted in `worktrees/<name>`, and gives the branch that then has it.
    ///
    /// A launch that resumes looks for an agent's work on the worktree's own branch. A task's branch takes a
    /// commit only at its handoff, so its work goes on another.
    async fn save_uncommitted(&self, name: &str) -> Result<Option<Branch>> {
        if !self.dir.join(WORKTREES).join(name).is_dir() {
            return Ok(None);
        }
        let Some(tip) = self.repo.tip(&self.branch(name)).await? else {
            let problem = format!("this is not a worktree on the branch {}", self.branch(name));
            let error = Error::refused(problem, "Move it out of the way, or delete it yourself");
            return Err(error.in_file(format!("{WORKTREES}/{name}")));
        };
        let worktree = self.worktree(name, &tip).await?;
        if worktree.state().await? == self.repo.tree(&tip).await? {
            return Ok(None);
        } else if Config::read(&self.dir)?.method != Method::Task {
            worktree.commit_all("Save uncommitted work").await?;
            return Ok(Some(self.branch(name)));
        }
        worktree.shelve(&self.shelf(name)).await.map(|()| Some(self.shelf(name)))
    }

    /// Where [`clean`] puts the uncommitted work of a task's worktree.
    pub fn shelf(&self, name: &str) -> Branch {
        self.branch(&format!("uncommitted-{name}"))
    }
}

pub fn repository(config: &Config) -> Result<&std::path::Path> {
    config
        .repo
        .as_deref()
        .ok_or_else(|| Error::refused("the run names no repository", "Set `repo`").in_file(CONFIG))
}

/// The run's name and a random ending. It is recorded, so a run that is moved keeps its branches and a new run
/// in an old one's place does not take them over.
fn branches_name(dir: &RunDir) -> Result<String> {
    let path = dir.join(RECORD);
    if !path.exists() {
        let unique = sums::hex_hash(format!("{dir:?} {} {}", jiff::Timestamp::now(), std::process::id()));
        let branches = format!("{}-{}", text::cut(&ids::made_safe(&dir.name()), 40), &unique[..8]);
        let bytes = serde_json::to_vec(&Record { version: VERSION, branches }).at_path(RECORD)?;
        std::fs::create_dir_all(dir.join(RUNS)).at_path(RUNS)?;
        match files::staged(&dir.join(RUNS), &path, &bytes).at_path(RECORD)?.persist_noclobber(&path) {
            // Of two processes that come here at once, the first names the branches.
            Err(lost) if !path.exists() => return Err(Error::io(RECORD, &lost.error)),
            _ => {}
        }
    }
    let record: Record = serde_json::from_str(&dir.need_text(RECORD, "Restore it")?)
        .map_err(|error| files::json_error(RECORD, &error, "Restore the file"))?;
    if record.version > VERSION {
        return Err(
            Error::could_not_look("a newer unitboard wrote this", "Upgrade unitboard").in_file(RECORD)
        );
    }
    Ok(record.branches)
}

/// Removes the run's worktrees. Uncommitted work is first put on a branch, and every branch stays.
pub async fn clean(lock: &Lock) -> Result<Cleaned> {
    let run = board::read_areas(lock, &[Area::Journals])?;
    if let Some((tag, _)) = run.journals.iter().find(|(_, journal)| journal.is_live) {
        return Err(Error::refused(format!("launch {tag} is running"), "Let it end, or end it with Ctrl-C"));
    }
    let mut cleaned = Cleaned::default();
    if !lock.join(RECORD).exists() {
        return Ok(cleaned);
    }
    let (workspace, folder) = (Workspace::open(lock).await?, lock.join(WORKTREES));
    let entries = std::fs::read_dir(&folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.sort();
    for name in names {
        cleaned.saved.extend(workspace.save_uncommitted(&name).await?.map(|branch| (name, branch)));
    }
    cleaned.removed = workspace.repo.remove_worktrees(&folder).await?;
    let branches = workspace.repo.branches(&workspace.branches).await?;
    cleaned.branches = branches.into_iter().map(|(branch, _)| branch).collect();
    Ok(cleaned)
}
