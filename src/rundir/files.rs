//! Reading files without being trapped by them, and writing them so that a crash loses nothing.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use rustix::fs::{Mode, OFlags};

use super::{AtPath, Error, Lock, Result, RunDir, text};

/// The largest file that is parsed whole: a log, batch, spec, gaps or checksum file. Reports have no limit.
pub const MAX_PARSED: u64 = 256 << 20;

/// What tells one version of a file from the next without reading it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub size: u64,
    pub inode: u64,
    changed: i64,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        let changed = metadata.ctime().wrapping_mul(1_000_000_000).wrapping_add(metadata.ctime_nsec());
        Self { size: metadata.len(), inode: metadata.ino(), changed }
    }

    /// Of what `path` leads to, or of the link itself if that is broken.
    pub fn at(path: &Path) -> Option<Self> {
        fs::metadata(path).or_else(|_| fs::symlink_metadata(path)).ok().as_ref().map(Self::of)
    }
}

/// Opens a regular file. A pipe or device in its place is an error, not a wait.
pub fn open_with(options: &mut OpenOptions, path: &Path) -> io::Result<(File, Metadata)> {
    let file = options.custom_flags(libc::O_NONBLOCK).open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("this is not a regular file"));
    }
    Ok((file, metadata))
}

pub fn open(path: &Path) -> io::Result<(File, Metadata)> {
    open_with(File::options().read(true), path)
}

/// Opens an entry of `folder` for reading, without walking the folder's path, following a link or waiting on a pipe.
pub fn open_in(folder: &File, name: &OsStr) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(rustix::fs::openat(folder, name, flags, Mode::empty())?.into())
}

/// The names in a folder, or none if it cannot be listed.
pub fn names_in(folder: &Path) -> impl Iterator<Item = String> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok())
}

/// `size`, if a file of that size may be parsed.
pub fn within_limit(size: u64) -> io::Result<usize> {
    if size > MAX_PARSED {
        return Err(io::Error::other(format!("the file is over the limit of {} MiB", MAX_PARSED >> 20)));
    }
    Ok(size as usize)
}

/// A whole regular file of at most [`MAX_PARSED`] bytes.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let (file, metadata) = open(path)?;
    let mut bytes = Vec::with_capacity(within_limit(metadata.len())? + 1);
    file.take(MAX_PARSED).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Replaces `path` in one step, keeping its permissions, and makes its folder if need be.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    replace_via(parent(path), path, bytes)
}

fn replace_via(folder: &Path, path: &Path, bytes: &[u8]) -> io::Result<()> {
    fs::create_dir_all(parent(path))?;
    staged(folder, path, bytes)?.persist(path)?;
    sync_folder(parent(path))
}

/// A synced temporary file in `folder`, ready to be renamed over `target`.
pub fn staged(folder: &Path, target: &Path, bytes: &[u8]) -> io::Result<tempfile::NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    let made = builder.permissions(fs::Permissions::from_mode(0o666)).tempfile_in(folder);
    // The whole error would name the temporary file, which the user has never heard of.
    let mut file = made.map_err(|error| io::Error::from(error.kind()))?;
    if let Ok(old) = fs::metadata(target) {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.as_file_mut().write_all(bytes)?;
    file.as_file().sync_all()?;
    Ok(file)
}

pub fn sync_folder(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Appends whole lines in one write, first ending any line that was left open.
///
/// A write that fails part way is taken back, unless someone else has appended since.
pub fn append_lines(mut file: &File, lines: &str) -> io::Result<()> {
    let size = file.metadata()?.len();
    let mut last = *b"\n";
    if size > 0 {
        file.read_exact_at(&mut last, size - 1)?;
    }
    let opening = if last == *b"\n" { "" } else { "\n" };
    let bytes = format!("{opening}{}\n", lines.trim_suffix('\n')).into_bytes();
    let written = file.write(&bytes)?;
    file.write_all(&bytes[written..]).or_else(|error| {
        if file.metadata()?.len() == size + written as u64 {
            file.set_len(size)?;
        }
        Err(error)
    })
}

pub fn open_to_append(path: &Path) -> io::Result<File> {
    fs::create_dir_all(parent(path))?;
    Ok(open_with(File::options().read(true).append(true).create(true), path)?.0)
}

impl RunDir {
    /// The bytes of `name`, or `None` if there is no such file.
    pub fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        match read(&self.join(name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            bytes => bytes.map(Some).at_path(name),
        }
    }

    /// The text of `name`, or `None` if there is no such file.
    pub fn read_text(&self, name: &str) -> Result<Option<String>> {
        self.read(name)?.map(|bytes| Ok(text::decode(name, &bytes)?.into_owned())).transpose()
    }

    /// The text of a file that has to exist.
    pub fn need_text(&self, name: &str, remedy: &str) -> Result<String> {
        self.read_text(name)?.ok_or_else(|| missing(name, remedy))
    }
}

pub fn missing(name: &str, remedy: &str) -> Error {
    Error::could_not_look("there is no such file", remedy).in_file(name)
}

impl Lock {
    /// Replaces `name` atomically and syncs it.
    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> Result<()> {
        replace(&self.join(name), bytes.as_ref()).at_path(name)
    }

    /// The same, with the temporary file in `folder`.
    pub fn write_via(&self, folder: &str, name: &str, bytes: &[u8]) -> Result<()> {
        replace_via(&self.join(folder), &self.join(name), bytes).at_path(name)
    }

    /// Appends whole lines to `name` and syncs it.
    pub fn append(&self, name: &str, lines: &str) -> Result<()> {
        let path = self.join(name);
        let append = || {
            let is_new = !path.exists();
            let file = open_to_append(&path)?;
            append_lines(&file, lines)?;
            file.sync_data()?;
            if is_new { sync_folder(parent(&path)) } else { Ok(()) }
        };
        append().at_path(name)
    }
}

/// A JSON error in `name`, placed at its line.
pub fn json_error(name: &str, error: &serde_json::Error, remedy: &str) -> Error {
    Error::refused(error.to_string(), remedy).at(super::Place::line(name, error.line().max(1)))
}
