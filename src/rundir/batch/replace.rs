//! Replacing the batch without losing what a lead, who takes no lock, appends meanwhile.
//!
//! A shell that opened the file for `>>` goes on writing to it after a rename has put another in its place. So
//! the old file stays linked under `owner/replaced/`, with a name that says how much of it the batch already
//! holds, and whatever arrives past that point is appended to the batch.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::rundir::files::{self, Stamp};
use crate::rundir::layout::{BATCH, REPLACED};
use crate::rundir::{AtPath, Error, Lock, Result, RunDir, sums, today};

/// Copies kept even when nobody can still be writing to them.
const KEPT: usize = 8;
/// How long an append that is under way is waited for.
const SETTLE: Duration = Duration::from_millis(40);
const TRIES: usize = 20;

/// A replaced batch, named `<serial>.<bytes merged>.<their hash>[.<size of the batch as a merge began>].md`.
struct Replaced {
    path: PathBuf,
    serial: u64,
    merged: usize,
    hash: String,
    merging_at: Option<usize>,
}

fn short_hash(bytes: &[u8]) -> String {
    hex::encode(&sums::hash(bytes)[..6])
}

fn copy_path(dir: &RunDir, serial: u64, merged: &[u8], merging_at: Option<usize>) -> PathBuf {
    let merging = merging_at.map_or_default(|at| format!(".{at}"));
    dir.join(format!("{REPLACED}/{serial:06}.{}.{}{merging}.md", merged.len(), short_hash(merged)))
}

impl Replaced {
    fn all(dir: &RunDir) -> Vec<Self> {
        let entries = fs::read_dir(dir.join(REPLACED)).into_iter().flatten().flatten();
        let mut copies: Vec<Self> = entries.filter_map(|entry| Self::named(entry.path())).collect();
        copies.sort_by_key(|copy| copy.serial);
        copies
    }

    fn named(path: PathBuf) -> Option<Self> {
        let mut parts = path.file_name()?.to_str()?.strip_suffix(".md")?.split('.');
        let (serial, merged) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        let (hash, merging_at) = (parts.next()?.to_owned(), parts.next().and_then(|at| at.parse().ok()));
        Some(Self { path, serial, merged, hash, merging_at })
    }

    /// A crash between linking and renaming leaves a "copy" that is still the batch.
    fn is_the_batch(&self, dir: &RunDir) -> bool {
        let inode = |path: &Path| Stamp::at(path).map(|stamp| stamp.inode);
        inode(&self.path) == inode(&dir.join(BATCH))
    }

    fn has_changed(&self) -> bool {
        Stamp::at(&self.path).is_some_and(|stamp| stamp.size != self.merged as u64)
    }

    fn was_only_appended_to(&self, bytes: &[u8]) -> bool {
        bytes.get(..self.merged).is_some_and(|merged| short_hash(merged) == self.hash)
    }

    fn merge(&self, dir: &RunDir) -> io::Result<()> {
        let is_open = has_writer(&self.path) == Some(true);
        let bytes = files::read(&self.path)?;
        if !self.was_only_appended_to(&bytes) {
            return Ok(());
        }
        // A writer that is still there may be in the middle of a line.
        let end = if is_open { memchr::memrchr(b'\n', &bytes).map_or(0, |at| at + 1) } else { bytes.len() };
        let Some(mut tail) = bytes.get(self.merged..end).filter(|tail| !tail.is_empty()) else {
            return Ok(());
        };
        let batch = files::read(&dir.join(BATCH))?;
        if let Some(since) = self.merging_at.and_then(|at| batch.get(at..)) {
            // A merge was cut short, before or after its one write. What it wrote is not written again.
            let is_there = |line: &&[u8]| memchr::memmem::find(since, line).is_some();
            tail = &tail
                [tail.split_inclusive(|&byte| byte == b'\n').take_while(is_there).map(<[u8]>::len).sum()..];
        }
        let merging = copy_path(dir, self.serial, &bytes[..end - tail.len()], Some(batch.len()));
        fs::rename(&self.path, &merging)?;
        let mut file = files::open_to_append(&dir.join(BATCH))?;
        file.write_all(tail)?;
        file.sync_data()?;
        fs::rename(merging, copy_path(dir, self.serial, &bytes[..end], None))
    }

    fn can_go(&self) -> bool {
        let is_old = || {
            let age =
                fs::metadata(&self.path).ok().and_then(|metadata| metadata.modified().ok()?.elapsed().ok());
            age.is_some_and(|age| age > Duration::from_hours(24))
        };
        has_writer(&self.path).map_or_else(is_old, |has_writer| !has_writer) && !self.has_changed()
    }
}

/// Whether any process has `path` open for writing, where the system can tell: Linux grants a read lease only if not.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn has_writer(path: &Path) -> Option<bool> {
    use std::os::fd::AsRawFd;
    const F_SETSIG: libc::c_int = 10;
    let (file, _) = files::open(path).ok()?;
    // SAFETY: both calls take an open descriptor and an integer. The lease ends when `file` closes, and a
    // break before then raises SIGURG, which is ignored by default, in place of the fatal SIGIO.
    let is_granted = unsafe {
        libc::fcntl(file.as_raw_fd(), F_SETSIG, libc::SIGURG) == 0
            && libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, libc::F_RDLCK) == 0
    };
    if is_granted {
        return Some(false);
    }
    (io::Error::last_os_error().kind() == io::ErrorKind::WouldBlock).then_some(true)
}

#[cfg(not(target_os = "linux"))]
fn has_writer(_: &Path) -> Option<bool> {
    None
}

/// One warning for each replaced copy that holds text which the batch lacks.
pub fn stranded(dir: &RunDir) -> Vec<Error> {
    let copies = Replaced::all(dir).into_iter().filter(|copy| copy.has_changed() && !copy.is_the_batch(dir));
    let warning = |copy: Replaced| {
        let error = if files::read(&copy.path).is_ok_and(|bytes| !copy.was_only_appended_to(&bytes)) {
            Error::refused(
                "this replaced copy of the batch was rewritten",
                "Carry its changes over, then delete it",
            )
        } else {
            Error::refused("text was appended to this replaced copy of the batch", "Run `unitboard restore`")
        };
        error.in_file(dir.relative(&copy.path))
    };
    copies.map(warning).collect()
}

/// Appends to the batch whatever has arrived in its replaced copies, and drops the copies that are done with.
pub fn merge(lock: &Lock) -> Result<()> {
    // Under the lock, a staged file can only be one that a crash left.
    let entries = fs::read_dir(lock.join(REPLACED)).into_iter().flatten().flatten();
    for staged in entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b".tmp")) {
        fs::remove_file(staged.path()).at_path(REPLACED)?;
    }
    let copies = Replaced::all(lock);
    for (copy, left) in copies.iter().zip((0..copies.len()).rev()) {
        if copy.is_the_batch(lock) || (left >= KEPT && copy.can_go()) {
            fs::remove_file(&copy.path).at_path(&copy.path)?;
        } else if copy.has_changed() && lock.join(BATCH).exists() {
            copy.merge(lock).at_path(BATCH)?;
        }
    }
    Ok(())
}

/// Replaces the batch, made if absent, with what `change` makes of its bytes as they are now.
pub fn edit(lock: &Lock, mut change: impl FnMut(&[u8]) -> Result<Vec<u8>>) -> Result<()> {
    merge(lock)?;
    let folder = lock.join(REPLACED);
    for _ in 0..TRIES {
        let old = lock.read(BATCH)?;
        let new = match &old {
            Some(old) => change(old)?,
            None => change(super::empty(&lock.name(), today()).as_bytes())?,
        };
        if old.as_ref() == Some(&new) {
            return Ok(());
        }
        let swap = || -> io::Result<bool> {
            fs::create_dir_all(&folder)?;
            let path = lock.join(BATCH).canonicalize().unwrap_or_else(|_| lock.join(BATCH));
            let staged = files::staged(&folder, &path, &new)?;
            let Some(old) = &old else {
                return match staged.persist_noclobber(&path) {
                    Err(raced) if raced.error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
                    placed => placed
                        .map_err(io::Error::from)
                        .and_then(|_| files::sync_folder(lock.root()))
                        .map(|()| true),
                };
            };
            let copy =
                copy_path(lock, Replaced::all(lock).last().map_or(1, |last| last.serial + 1), old, None);
            fs::hard_link(&path, &copy)?;
            files::sync_folder(&folder)?;
            // An editor may have saved since the file was read. Then its text is the one to add to.
            let inode = |path: &Path| Stamp::at(path).map(|stamp| stamp.inode);
            if !files::read(&copy)?.starts_with(old) || inode(&copy) != inode(&path) {
                return fs::remove_file(&copy).map(|()| false);
            }
            staged.persist(&path)?;
            files::sync_folder(lock.root())?;
            let deadline = Instant::now() + SETTLE;
            while has_writer(&copy) != Some(false) && Instant::now() < deadline {
                std::thread::sleep(Duration::from_millis(1));
            }
            Ok(true)
        };
        if swap().at_path(BATCH)? {
            return merge(lock);
        }
    }
    Err(Error::refused("another program keeps rewriting the file", "Try again when it has finished")
        .in_file(BATCH))
}
