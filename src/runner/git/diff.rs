//! What changed between two commits or trees. A rename is a deletion and an addition.

use super::{Git, ObjectId, Repo, call, is_credential};
use crate::rundir::Result;

/// Lockfiles whose names do not end in `.lock`.
const LOCKFILES: [&str; 10] = [
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-lock.yaml",
    "packages.lock.json",
    "go.sum",
    "go.work.sum",
    "gradle.lockfile",
    "Package.resolved",
    "bun.lockb",
    ".terraform.lock.hcl",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    Added,
    Modified,
    Deleted,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// Relative to the top of the repository.
    pub path: String,
    pub kind: ChangeKind,
}

/// One hunk, or the whole change to a file that has none: a binary or empty file, or a new mode.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    pub path: String,
    /// The file's header and this hunk: a patch by itself.
    pub(super) patch: Vec<u8>,
    header_length: usize,
}

impl Hunk {
    /// The hunk from its `@@` line on, or the file's header if it has no lines.
    pub fn text(&self) -> String {
        let shown = if self.body().starts_with(b"@@") { self.body() } else { self.header() };
        String::from_utf8_lossy(shown).into_owned()
    }

    /// The lines that it adds, blank ones left out.
    pub fn added_lines(&self) -> usize {
        let added = self.body().split(|&byte| byte == b'\n').filter_map(|line| line.strip_prefix(b"+"));
        added.filter(|line| !line.trim_ascii().is_empty()).count()
    }

    fn header(&self) -> &[u8] {
        &self.patch[..self.header_length]
    }

    fn body(&self) -> &[u8] {
        &self.patch[self.header_length..]
    }
}

impl Repo {
    pub async fn changes(&self, base: &ObjectId, new: &ObjectId) -> Result<Vec<Change>> {
        let listing = self.diff_tree(base, new, &["-z", "--name-status"]).bytes().await?;
        let mut fields = call::fields(&listing);
        let change = || {
            let kind = match fields.next()?.as_str() {
                "A" => ChangeKind::Added,
                "D" => ChangeKind::Deleted,
                _ => ChangeKind::Modified,
            };
            Some(Change { path: fields.next()?, kind })
        };
        Ok(std::iter::from_fn(change).collect())
    }

    /// The unified diff, for reading. A credential file is named, and its lines are left out.
    pub async fn diff(&self, base: &ObjectId, new: &ObjectId) -> Result<String> {
        let patch = self.diff_tree(base, new, &["-p"]).bytes().await?;
        let (hunks, mut shown) = (split(&patch, self.changes(base, new).await?), Vec::<u8>::new());
        for file in hunks.chunk_by(|a, b| a.header() == b.header()) {
            shown.extend(file[0].header());
            if is_credential(&file[0].path) {
                shown.extend(b"Not shown, as the file may hold a secret.\n");
            } else {
                shown.extend(file.iter().flat_map(Hunk::body));
            }
        }
        Ok(String::from_utf8_lossy_owned(shown))
    }

    pub async fn hunks(&self, base: &ObjectId, new: &ObjectId) -> Result<Vec<Hunk>> {
        let patch = self.diff_tree(base, new, &["-p", "--binary"]).bytes().await?;
        Ok(split(&patch, self.changes(base, new).await?))
    }

    /// The lines added since `base`, with blank lines and lockfiles left out.
    pub async fn added_lines(&self, base: &ObjectId, new: &ObjectId) -> Result<usize> {
        let hunks = self.hunks(base, new).await?;
        Ok(hunks.iter().filter(|hunk| !is_lockfile(&hunk.path)).map(Hunk::added_lines).sum())
    }

    fn diff_tree(&self, base: &ObjectId, new: &ObjectId, form: &[&str]) -> Git {
        let plain = self.git([
            "diff-tree",
            "-r",
            "--no-renames",
            "--no-ext-diff",
            "--no-textconv",
            "--ignore-submodules=none",
        ]);
        plain.args(form).args([base.as_str(), new.as_str(), "--"])
    }
}

fn is_lockfile(path: &str) -> bool {
    path.ends_with(".lock") || path.rsplit('/').next().is_some_and(|name| LOCKFILES.contains(&name))
}

/// Names come from `changes`, which is in the patch's order, because a patch's own headers are ambiguous.
fn split(patch: &[u8], changes: Vec<Change>) -> Vec<Hunk> {
    let mut paths = changes.into_iter().map(|change| change.path);
    let (mut hunks, mut last_title) = (Vec::<Hunk>::new(), &b""[..]);
    for line in patch.split_inclusive(|&byte| byte == b'\n') {
        if line.starts_with(b"diff --git ") {
            // A file that became a link appears twice under one title.
            let again = hunks.last().filter(|_| line == last_title).map(|hunk| hunk.path.clone());
            hunks.push(Hunk {
                path: again.or_else(|| paths.next()).unwrap_or_default(),
                patch: Vec::new(),
                header_length: 0,
            });
            last_title = line;
        }
        let Some(hunk) = hunks.last_mut() else { continue };
        let opens_body = line.starts_with(b"@@ ") || line == b"GIT binary patch\n";
        if opens_body && !hunk.body().is_empty() {
            let patch = [hunk.header(), line].concat();
            let next = Hunk { path: hunk.path.clone(), patch, header_length: hunk.header_length };
            hunks.push(next);
        } else {
            if !opens_body && hunk.body().is_empty() {
                hunk.header_length += line.len();
            }
            hunk.patch.extend(line);
        }
    }
    hunks
}
