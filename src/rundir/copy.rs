//! Copying a file while hashing it.

use std::fs::{File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use sha2::{Digest, Sha256};

use super::files;
use super::sums::{self, Hash};

const CHUNK: usize = 1 << 20;

/// Copies a file and returns the hash of the copy. The source is read once, so the two cannot disagree.
pub fn copy(
    from: &Path,
    to: &Path,
    buffers: &mut [Vec<u8>; 2],
    advance: &(dyn Fn(u64) + Sync),
) -> io::Result<Hash> {
    let (source, metadata) = files::open(from)?;
    let is_large = metadata.len() > CHUNK as u64;
    let [chunk, next] = buffers;
    if is_large && cloned(&source, to).is_ok() {
        let hash = sums::hash_file(to, chunk);
        advance(metadata.len());
        return hash;
    }
    let target = create(to, &metadata)?;
    let read = |buffer: &mut Vec<u8>| {
        buffer.clear();
        buffer.reserve(CHUNK.min(metadata.len() as usize + 1));
        (&source).take(CHUNK as u64).read_to_end(buffer)
    };
    let mut room = is_large.then(|| Room::new(&target, metadata.len())).flatten();
    let (mut hasher, mut length) = (Sha256::new(), 0);
    read(chunk)?;
    while !chunk.is_empty() {
        length += chunk.len() as u64;
        let is_written = AtomicBool::new(false);
        let mut move_on = || {
            let moved = (&target).write_all(chunk).and_then(|()| read(next));
            is_written.store(true, Ordering::Relaxed);
            moved
        };
        let mut hash = || {
            hasher.update(&*chunk);
            room.iter_mut().for_each(|room| room.make(length, &is_written));
        };
        if is_large { rayon::join(move_on, hash).0 } else { (move_on(), hash()).0 }?;
        advance(chunk.len() as u64);
        std::mem::swap(chunk, next);
    }
    if is_large {
        // The source may have shrunk since room was taken for it.
        target.set_len(length)?;
    }
    Ok(hasher.finalize().into())
}

/// A private file stays private.
fn create(path: &Path, like: &Metadata) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(like.permissions().mode() & 0o666 | 0o600).open(path)
}

/// The kernel's cache for the part of a file that is yet to be written.
///
/// On a virtual machine, finding that memory takes longer than hashing, so the thread that hashes helps with it.
struct Room<'a> {
    #[cfg_attr(target_os = "macos", expect(dead_code))]
    file: &'a File,
    made: u64,
    length: u64,
}

impl<'a> Room<'a> {
    const STEP: u64 = 128 << 10;
    const MOST_AHEAD: u64 = 32 << 20;

    fn new(file: &'a File, length: u64) -> Option<Self> {
        rustix::fs::fallocate(file, rustix::fs::FallocateFlags::empty(), 0, length).ok()?;
        Some(Self { file, made: 0, length })
    }

    /// Makes more of it past `written`, until the writer is done with its chunk.
    fn make(&mut self, written: u64, is_done: &AtomicBool) {
        self.made = self.made.max(written);
        while self.made < self.length.min(written + Self::MOST_AHEAD) && !is_done.load(Ordering::Relaxed) {
            // This is only advice, which macOS does not take.
            #[cfg(not(target_os = "macos"))]
            let _ = rustix::fs::fadvise(
                self.file,
                self.made,
                std::num::NonZero::new(Self::STEP),
                rustix::fs::Advice::WillNeed,
            );
            self.made += Self::STEP;
        }
    }
}

/// Makes `to` share the blocks of `source`, where the file system can.
#[cfg(target_os = "macos")]
fn cloned(source: &File, to: &Path) -> io::Result<()> {
    Ok(rustix::fs::fclonefileat(source, rustix::fs::CWD, to, rustix::fs::CloneFlags::empty())?)
}

#[cfg(not(target_os = "macos"))]
fn cloned(source: &File, to: &Path) -> io::Result<()> {
    rustix::fs::ioctl_ficlone(create(to, &source.metadata()?)?, source)
        .or_else(|error| std::fs::remove_file(to).and(Err(error.into())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_and_its_hash_agree_though_the_source_changes_size() {
        for length in [3 * CHUNK + 5, 7 * CHUNK + 5] {
            let folder = tempfile::tempdir().unwrap();
            let [from, to] = ["from", "to"].map(|name| folder.path().join(name));
            std::fs::write(&from, vec![7; 5 * CHUNK]).unwrap();
            let resize = |_| File::options().write(true).open(&from).unwrap().set_len(length as u64).unwrap();
            let hash = copy(&from, &to, &mut Default::default(), &resize).unwrap();
            assert_eq!(hash, sums::hash(std::fs::read(&to).unwrap()));
        }
    }
}
