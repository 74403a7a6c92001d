//! Which repository a path is in, read as gitrepository-layout(5) gives it. Starting git would take too long.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::rundir::{AtPath, Result, files};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkout {
    pub top: PathBuf,
    /// The `.git` folder that all the repository's worktrees share.
    pub common: PathBuf,
}

/// The path that a one-line file holds after `prefix`, which may be relative to the file's folder.
fn pointed_at(file: &Path, prefix: &[u8]) -> Result<PathBuf> {
    let bytes = files::read(file).at_path(file)?;
    let target = bytes.trim_prefix(prefix).trim_ascii_end();
    file.with_file_name("").join(OsStr::from_bytes(target)).canonicalize().at_path(file)
}

impl Checkout {
    /// The checkout whose top is `top`, a path with its links resolved.
    pub fn at(top: &Path) -> Result<Self> {
        let link = top.join(".git");
        let own =
            if link.is_dir() { link.canonicalize().at_path(&link)? } else { pointed_at(&link, b"gitdir: ")? };
        let shared = own.join("commondir");
        let common = if shared.exists() { pointed_at(&shared, b"")? } else { own };
        Ok(Self { top: top.to_owned(), common })
    }
}
