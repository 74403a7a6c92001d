//! Worktrees, commits and diffs, through the `git` program.
//!
//! Only branches under `unitboard/` and worktrees made here are ever changed. The user's checkout, index
//! and branches are only read, no hook runs, and nothing is fetched or pushed.

mod branch;
mod call;
mod credentials;
mod diff;
mod worktree;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use branch::{Branch, Picked};
use call::Git;
pub use credentials::is_credential;
pub use diff::{Change, ChangeKind, Hunk};
use serde::{Deserialize, Serialize};
pub use worktree::Worktree;

use crate::rundir::{Error, Result};

/// The full hash of a commit or a tree.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ObjectId(String);

impl ObjectId {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn short(&self) -> &str {
        &self.0[..10]
    }
}

impl TryFrom<String> for ObjectId {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        if matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(Self(text));
        }
        Err(Error::could_not_look(
            format!("{text:?} is not a full git hash"),
            "Restore the file that holds it",
        ))
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A checkout. Open it once and clone it: clones take turns to change branches and worktrees.
#[derive(Clone)]
pub struct Repo {
    top: PathBuf,
    /// The `.git` folder that all its worktrees share.
    common: PathBuf,
    turn: Arc<tokio::sync::Mutex<()>>,
}

impl Repo {
    /// The checkout that holds `dir`, or `None` if `dir` is in no repository.
    pub async fn find(dir: &Path) -> Result<Option<Self>> {
        let top = match Git::new(dir, ["rev-parse", "--show-toplevel"]).path().await {
            Err(error) if error.problem.contains("not a git repository") => return Ok(None),
            top => top?,
        };
        let common =
            Git::new(dir, ["rev-parse", "--path-format=absolute", "--git-common-dir"]).path().await?;
        Ok(Some(Self { top, common, turn: Arc::default() }))
    }

    /// As [`Self::find`], for work that needs a repository.
    pub async fn open(dir: &Path) -> Result<Self> {
        let missing = || Error::refused("this is not in a git repository", "Name a folder of a git checkout");
        Self::find(dir).await?.ok_or_else(|| missing().in_file(dir.display().to_string()))
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    pub async fn head(&self) -> Result<ObjectId> {
        let unborn = || Error::refused("the repository has no commit", "Make a first commit");
        self.resolve("HEAD").await?.ok_or_else(|| unborn().in_file(self.top.display().to_string()))
    }

    /// The commit that a branch, tag or hash names, if there is one.
    pub async fn resolve(&self, revision: &str) -> Result<Option<ObjectId>> {
        let commit = format!("{revision}^{{commit}}");
        let (found, id) =
            self.git(["rev-parse", "--verify", "--quiet", "--end-of-options", &commit]).test().await?;
        found.then(|| call::id(&id)).transpose()
    }

    /// The tracked files of the checkout, relative to its top, in byte order.
    pub async fn files(&self) -> Result<Vec<String>> {
        let mut files: Vec<_> = call::fields(&self.git(["ls-files", "-z"]).bytes().await?).collect();
        // A file in conflict is listed once for each side.
        files.dedup();
        Ok(files)
    }

    /// The files of a commit or tree.
    pub async fn files_at(&self, id: &ObjectId) -> Result<Vec<String>> {
        Ok(call::fields(&self.git(["ls-tree", "-rz", "--name-only", id.as_str()]).bytes().await?).collect())
    }

    /// The checkout as a tree: its edits and untracked files included, ignored files and the folder
    /// `leave_out` not. Equal contents give equal hashes.
    pub async fn state(&self, leave_out: &Path) -> Result<ObjectId> {
        self.state_without(leave_out, Vec::new()).await
    }

    async fn state_without(&self, folder: &Path, mut paths: Vec<PathBuf>) -> Result<ObjectId> {
        let index = self.git(["rev-parse", "--path-format=absolute", "--git-path", "index"]).path().await?;
        let folder = super::agent::real(folder);
        // git refuses to be told to leave out a folder that it already ignores.
        if let Ok(inside) = folder.strip_prefix(&self.top)
            && !inside.as_os_str().is_empty()
        {
            let ignored =
                self.git(["check-ignore", "-q", "--no-index", "--"]).args([Path::new(".").join(inside)]);
            paths.extend((!ignored.test().await?.0).then(|| inside.to_owned()));
        }
        worktree::state(|| self.git([]), &index, &paths).await
    }

    /// What [`Self::freeze`] leaves out although git does not ignore it: untracked credential files, and
    /// untracked repositories inside this one.
    pub async fn withheld(&self) -> Result<Vec<PathBuf>> {
        let listing = self.git(["ls-files", "-z", "--others", "--exclude-standard"]).bytes().await?;
        let is_withheld =
            |name: &&[u8]| name.ends_with(b"/") || is_credential(&String::from_utf8_lossy(name));
        Ok(listing.split(|&byte| byte == 0).filter(is_withheld).map(|name| call::path(name).into()).collect())
    }

    /// A commit that holds the checkout as it stands: HEAD if nothing is pending, else a new commit on top
    /// of it that no branch of the user's points to.
    pub async fn freeze(&self, leave_out: &Path) -> Result<ObjectId> {
        let state = self.state_without(leave_out, self.withheld().await?).await?;
        self.commit(&state, &self.head().await?, "Record uncommitted work").await
    }

    /// Whether HEAD has `commit` in its history.
    pub async fn has_merged(&self, commit: &ObjectId) -> Result<bool> {
        Ok(self.git(["merge-base", "--is-ancestor", commit.as_str(), "HEAD"]).test().await?.0)
    }

    /// A commit of `tree` on top of `parent`, or `parent` itself if it already has that tree.
    async fn commit(&self, tree: &ObjectId, parent: &ObjectId, message: &str) -> Result<ObjectId> {
        if self.tree(parent).await? == *tree {
            return Ok(parent.clone());
        }
        let message = format!("{}\n", crate::rundir::text::inert(message.trim_end()));
        self.git(["commit-tree", "--no-gpg-sign", "-p", parent.as_str(), tree.as_str()])
            .input(message)
            .id()
            .await
    }

    pub async fn tree(&self, commit: &ObjectId) -> Result<ObjectId> {
        self.git(["rev-parse", "--verify", &format!("{commit}^{{tree}}")]).id().await
    }

    fn git<const N: usize>(&self, arguments: [&str; N]) -> Git {
        Git::new(&self.top, arguments)
    }
}
