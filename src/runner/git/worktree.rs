//! The worktrees in which agents change code.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::{Branch, Git, Hunk, ObjectId, Repo, call};
use crate::rundir::{AtPath, Error, Result};
use crate::runner::agent::real;

const REFRESHED: &str = "unitboard-refreshed";

#[derive(Clone)]
pub struct Worktree {
    repo: Repo,
    path: PathBuf,
    /// Its folder inside the repository's `.git`. The `.git` file in the worktree is never followed,
    /// because an agent could point it at the user's checkout.
    admin: PathBuf,
    branch: Branch,
}

impl Repo {
    /// A worktree at `path` on `branch`, which starts at `base` if it does not exist. One that is already
    /// there is returned as it stands, edits and all; [`Worktree::reset`] clears it.
    pub async fn add_worktree(&self, path: &Path, branch: &Branch, base: &ObjectId) -> Result<Worktree> {
        let path = real(&std::path::absolute(path).at_path(path)?);
        self.ensure_branch(branch, base).await?;
        let _turn = self.turn.lock().await;
        self.follow_move(&path, branch)?;
        let admin = match self.admin_of(&path) {
            // git writes the index last, so without one the checkout was interrupted.
            Some(admin) if admin.join("index").exists() && path.is_dir() => admin,
            stale => {
                stale.map(|admin| remove(&path, &admin)).transpose()?;
                self.git(["worktree", "add", "--quiet", "--"])
                    .args([path.as_os_str(), branch.as_str().as_ref()])
                    .done()
                    .await?;
                self.admin_of(&path).ok_or_else(|| Error::io(&path, &ErrorKind::NotFound.into()))?
            }
        };
        Ok(Worktree { repo: self.clone(), path, admin, branch: branch.clone() })
    }

    /// Removes every worktree at or under `folder`, uncommitted edits included, and says how many.
    /// Their branches stay.
    pub async fn remove_worktrees(&self, folder: &Path) -> Result<usize> {
        let folder = real(&std::path::absolute(folder).at_path(folder)?);
        let _turn = self.turn.lock().await;
        let ours = |path: &Path| path.starts_with(&folder) && !self.top.starts_with(path);
        let doomed: Vec<_> = self.worktrees().filter(|(path, _)| ours(path)).collect();
        let removing =
            move || doomed.iter().try_for_each(|(path, admin)| remove(path, admin)).map(|()| doomed.len());
        tokio::task::spawn_blocking(removing).await.at_path(&folder)?
    }

    /// Tells git where the worktree on `branch` is now, if the folder that held it has been moved or renamed.
    fn follow_move(&self, path: &Path, branch: &Branch) -> Result<()> {
        let (head, link) = (format!("ref: {}\n", branch.reference()), path.join(".git"));
        let was_here = |(old, admin): &(PathBuf, PathBuf)| {
            old.file_name() == path.file_name()
                && !old.exists()
                && fs::read_to_string(admin.join("HEAD")).is_ok_and(|found| found == head)
        };
        match self.worktrees().find(was_here).filter(|_| link.is_file() || !path.exists()) {
            Some((_, admin)) => {
                fs::write(admin.join("gitdir"), [link.as_os_str().as_encoded_bytes(), b"\n"].concat())
                    .at_path(&admin)
            }
            None => Ok(()),
        }
    }

    fn admin_of(&self, path: &Path) -> Option<PathBuf> {
        self.worktrees().find(|(found, _)| found == path && *found != self.top).map(|(_, admin)| admin)
    }

    /// Each linked worktree and its folder inside `.git`, as gitrepository-layout(5) gives them.
    fn worktrees(&self) -> impl Iterator<Item = (PathBuf, PathBuf)> {
        fs::read_dir(self.common.join("worktrees")).into_iter().flatten().flatten().filter_map(|entry| {
            let link = fs::read(entry.path().join("gitdir")).ok()?;
            Some((call::path(&link).parent()?.to_owned(), entry.path()))
        })
    }
}

impl Worktree {
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn branch(&self) -> &Branch {
        &self.branch
    }

    pub async fn tip(&self) -> Result<ObjectId> {
        self.repo.git(["rev-parse", "--verify", &self.branch.reference()]).id().await
    }

    /// The files as a tree, untracked ones included and ignored ones not. Equal contents give equal hashes,
    /// and the tree can be compared with a commit like another commit.
    pub async fn state(&self) -> Result<ObjectId> {
        self.refresh_once().await;
        state(|| self.git([]), &self.admin.join("index"), &[]).await
    }

    /// git reads every file that was checked out in the same second as the index was written, on every look,
    /// until the index is written again. If that fails, looking is slower and no less right.
    async fn refresh_once(&self) {
        let age = || fs::metadata(self.admin.join("index")).ok()?.modified().ok()?.elapsed().ok();
        if age().is_some_and(|age| age.as_secs() > 0) && File::create_new(self.admin.join(REFRESHED)).is_ok()
        {
            let _ = self.git(["update-index", "-q", "--refresh", "--force-write-index"]).done().await;
        }
    }

    /// Commits everything that is not ignored, and gives the branch's tip. With no change it adds no commit.
    pub async fn commit_all(&self, message: &str) -> Result<ObjectId> {
        let commit = self.repo.commit(&self.state().await?, &self.tip().await?, message).await?;
        self.move_to(&commit, "--mixed").await?;
        Ok(commit)
    }

    /// Commits the files to `shelf`, another branch, and leaves its own where it is.
    pub async fn shelve(&self, shelf: &Branch) -> Result<()> {
        let parent = self.repo.ensure_branch(shelf, &self.tip().await?).await?;
        let commit = self.repo.commit(&self.state().await?, &parent, "Save uncommitted work").await?;
        self.repo.set_branch(shelf, &commit).await
    }

    /// Makes the files those of `shelf`, as uncommitted work, and deletes that branch, if there is one.
    pub async fn unshelve(&self, shelf: &Branch) -> Result<()> {
        let Some(saved) = self.repo.tip(shelf).await? else { return Ok(()) };
        self.git(["read-tree", "--reset", "-u", saved.as_str()]).done().await?;
        self.repo.delete_branch(shelf).await
    }

    /// Moves the branch and the files to `commit`, and deletes every other file, ignored ones too.
    pub async fn reset(&self, commit: &ObjectId) -> Result<()> {
        self.move_to(commit, "--hard").await?;
        self.git(["clean", "-ffdxq"]).done().await
    }

    /// Takes hunks of the present change back out of the files: all of them or, on an error, none.
    pub async fn revert(&self, hunks: &[Hunk]) -> Result<()> {
        if hunks.is_empty() {
            return Ok(());
        }
        let patch: Vec<u8> = hunks.iter().flat_map(|hunk| &hunk.patch).copied().collect();
        self.git(["apply", "--reverse", "--whitespace=nowarn"]).input(patch).done().await
    }

    async fn move_to(&self, commit: &ObjectId, mode: &str) -> Result<()> {
        // An agent with a shell may have switched to another branch, or been killed holding the index.
        ignore_missing(fs::remove_file(self.admin.join("index.lock"))).at_path(&self.admin)?;
        self.git(["symbolic-ref", "HEAD", &self.branch.reference()]).done().await?;
        self.git(["reset", "--quiet", mode, commit.as_str(), "--"]).done().await
    }

    fn git<const N: usize>(&self, arguments: [&str; N]) -> Git {
        Git::new(&self.path, arguments).env("GIT_DIR", &self.admin).env("GIT_WORK_TREE", &self.path)
    }
}

/// Stages everything but `leave_out` in a copy of `index`, and gives the tree.
pub(super) async fn state(git: impl Fn() -> Git, index: &Path, leave_out: &[PathBuf]) -> Result<ObjectId> {
    let folder = tempfile::tempdir().at_path(std::env::temp_dir())?;
    let copy = folder.path().join("index");
    // git trusts an entry's size and time only if the entry is older than the index, so the copy keeps its time.
    let copied = fs::metadata(index).and_then(|found| {
        fs::copy(index, &copy)?;
        File::open(&copy)?.set_modified(found.modified()?)
    });
    ignore_missing(copied).at_path(index)?;
    let git = || git().env("GIT_INDEX_FILE", &copy);
    let exclude =
        leave_out.iter().map(|path| OsString::from_iter([":(exclude,literal)".as_ref(), path.as_os_str()]));
    git().args(["add", "--all", "--", "."]).args(exclude).done().await?;
    git().args(["write-tree"]).id().await
}

/// `git worktree remove` refuses a damaged worktree, and `prune` would also forget the user's own.
fn remove(path: &Path, admin: &Path) -> Result<()> {
    [path, admin]
        .into_iter()
        .try_for_each(|folder| ignore_missing(fs::remove_dir_all(folder)).at_path(folder))
}

fn ignore_missing(done: io::Result<()>) -> io::Result<()> {
    done.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
