//! unitboard's own branches, and bringing a change onto one without a checkout.

use std::fmt;

use super::{ObjectId, Repo, call};
use crate::rundir::{Error, Result};

/// A branch under `unitboard/`, so never one of the user's.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Branch(String);

impl Branch {
    /// `unitboard/<run>/<name>`. Different texts give different branches, whatever their characters.
    pub fn new(run: &str, name: &str) -> Self {
        Self(format!("unitboard/{}/{}", escape(run), escape(name)))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(super) fn reference(&self) -> String {
        format!("refs/heads/{self}")
    }
}

impl fmt::Display for Branch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

fn escape(part: &str) -> String {
    let bytes = part.as_bytes();
    // git refuses a dot at either end, two in a row, and `.lock`.
    let harmless_dot = |at: usize| at > 0 && !matches!(&bytes[at + 1..], [] | [b'.', ..] | b"lock");
    let escaped = bytes.iter().enumerate().map(|(at, &byte)| match byte {
        b'.' if harmless_dot(at) => ".".into(),
        b'-' | b'_' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    });
    if part.is_empty() { "%".into() } else { escaped.collect() }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Picked {
    /// The branch has the change, and this is its tip.
    Done(ObjectId),
    /// These files conflict. The branch is as it was.
    Conflict(Vec<String>),
}

impl Repo {
    pub async fn tip(&self, branch: &Branch) -> Result<Option<ObjectId>> {
        self.resolve(&branch.reference()).await
    }

    /// The tip of `branch`, which is made at `start` if it does not exist.
    pub async fn ensure_branch(&self, branch: &Branch, start: &ObjectId) -> Result<ObjectId> {
        let _turn = self.turn.lock().await;
        if let Some(tip) = self.tip(branch).await? {
            return Ok(tip);
        }
        self.git(["update-ref", &branch.reference(), start.as_str(), ""]).done().await?;
        Ok(start.clone())
    }

    /// Makes or moves `branch`. Refused while it is checked out anywhere.
    pub async fn set_branch(&self, branch: &Branch, commit: &ObjectId) -> Result<()> {
        let _turn = self.turn.lock().await;
        self.refuse_if_checked_out(branch).await?;
        self.git(["update-ref", &branch.reference(), commit.as_str()]).done().await
    }

    /// Deletes `branch` if it exists. Refused while it is checked out anywhere.
    pub async fn delete_branch(&self, branch: &Branch) -> Result<()> {
        let _turn = self.turn.lock().await;
        self.refuse_if_checked_out(branch).await?;
        self.git(["update-ref", "-d", &branch.reference()]).done().await
    }

    /// Every branch made with `Branch::new(run, _)`, and its tip.
    pub async fn branches(&self, run: &str) -> Result<Vec<(Branch, ObjectId)>> {
        let prefix = format!("refs/heads/unitboard/{}/", escape(run));
        let listing =
            self.git(["for-each-ref", "--format=%(refname:strip=2) %(objectname)", &prefix]).bytes().await?;
        let listing = String::from_utf8_lossy(&listing);
        let rows = listing.lines().filter_map(|line| line.split_once(' '));
        rows.map(|(name, tip)| Ok((Branch(name.into()), call::id(tip.as_bytes())?))).collect()
    }

    /// Adds the change from `base` to `change` to `onto` as one commit. `onto` starts at `base` if it does
    /// not exist. Picking the same change again, as a resumed job does, adds nothing.
    pub async fn pick(
        &self,
        base: &ObjectId,
        change: &ObjectId,
        onto: &Branch,
        message: &str,
    ) -> Result<Picked> {
        self.ensure_branch(onto, base).await?;
        let _turn = self.turn.lock().await;
        let tip = self.git(["rev-parse", "--verify", &onto.reference()]).id().await?;
        let trailer = format!("Picked-from: {change}");
        let earlier =
            self.git(["rev-list", "-1", &format!("--grep=^{trailer}$"), &format!("{base}..{tip}"), "--"]);
        if !earlier.bytes().await?.is_empty() {
            return Ok(Picked::Done(tip));
        }
        // Both sides are put straight on `base`, because only git 2.40 and later can be told the merge base.
        let ours = self.commit(&self.tree(&tip).await?, base, "Ours").await?;
        let theirs = self.commit(&self.tree(change).await?, base, "Theirs").await?;
        let merge = self.git([
            "merge-tree",
            "--write-tree",
            "-z",
            "--name-only",
            "--no-messages",
            ours.as_str(),
            theirs.as_str(),
        ]);
        let (clean, output) = merge.test().await?;
        let mut fields = call::fields(&output);
        let tree = fields.next().unwrap_or_default().try_into()?;
        if !clean {
            return Ok(Picked::Conflict(fields.collect()));
        }
        let picked = self.commit(&tree, &tip, &format!("{}\n\n{trailer}", message.trim_end())).await?;
        if picked != tip {
            self.refuse_if_checked_out(onto).await?;
            self.git(["update-ref", &onto.reference(), picked.as_str(), tip.as_str()]).done().await?;
        }
        Ok(Picked::Done(picked))
    }

    async fn refuse_if_checked_out(&self, branch: &Branch) -> Result<()> {
        let place =
            self.git(["for-each-ref", "--format=%(worktreepath)", &branch.reference()]).path().await?;
        if place.as_os_str().is_empty() {
            return Ok(());
        }
        let error = Error::refused(
            format!("the branch {branch} is checked out here"),
            "Switch that checkout to another branch",
        );
        Err(error.in_file(place.display().to_string()))
    }
}
