//! The two checksum records, in `sha256sum`'s format, and comparing them with the disk.

use std::ffi::OsStr;
use std::fmt;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use rayon::prelude::*;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::layout::{GAPS, MECH_SUMS, MECHANICAL, SPECS, WORK_SUMS};
use super::{AtPath, Error, Place, Result, RunDir, files, text};

pub type Hash = [u8; 32];

pub fn hash(bytes: impl AsRef<[u8]>) -> Hash {
    Sha256::digest(bytes).into()
}

pub fn hex_hash(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(hash(bytes))
}

/// Hashes a file through `buffer`, which the caller keeps from one file to the next.
pub fn hash_file(path: &Path, buffer: &mut Vec<u8>) -> io::Result<Hash> {
    let (mut file, metadata) = files::open(path)?;
    buffer.resize(buffer.len().max((metadata.len() as usize + 1).min(128 << 10)), 0);
    let (mut hasher, mut total) = (Sha256::new(), 0);
    loop {
        let n = file.read(buffer)?;
        hasher.update(&buffer[..n]);
        total += n as u64;
        // A short read that ends at the file's size saves asking again.
        if n == 0 || (n < buffer.len() && total == metadata.len()) {
            return Ok(hasher.finalize().into());
        }
    }
}

/// One line of a record. As in `sha256sum`, a leading backslash says that the name has escapes.
pub fn line(hash: &Hash, name: &Path) -> Vec<u8> {
    let mut escaped = Vec::new();
    for &byte in name.as_os_str().as_bytes() {
        match byte {
            b'\\' => escaped.extend(b"\\\\"),
            b'\n' => escaped.extend(b"\\n"),
            b'\r' => escaped.extend(b"\\r"),
            _ => escaped.push(byte),
        }
    }
    let mark = if escaped.len() > name.as_os_str().len() { "\\" } else { "" };
    [mark.as_bytes(), hex::encode(hash).as_bytes(), b"  ", &escaped, b"\n"].concat()
}

fn read_line(line: &[u8]) -> Option<(PathBuf, Hash)> {
    let (has_escapes, line) = line.strip_prefix(b"\\").map_or((false, line), |rest| (true, rest));
    let mut hash = Hash::default();
    hex::decode_to_slice(line.get(..64)?, &mut hash).ok()?;
    let mut bytes = line[64..].strip_prefix(b"  ").or_else(|| line[64..].strip_prefix(b" *"))?.iter();
    let mut name = Vec::new();
    while let Some(&byte) = bytes.next() {
        name.push(match byte {
            b'\\' if has_escapes => match bytes.next()? {
                b'n' => b'\n',
                b'r' => b'\r',
                &other => other,
            },
            _ => byte,
        });
    }
    Some((OsStr::from_bytes(name.trim_prefix(b"./")).into(), hash))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Record {
    /// Everything under `mechanical/`.
    Inputs,
    /// The `.json` files under `specs/` and `gaps/`.
    Work,
}

/// A parsed record. Paths are relative to the run directory, whichever record it is.
#[derive(Clone, Debug, Default)]
pub struct Sums {
    pub hashes: HashMap<PathBuf, Hash>,
    pub notes: Vec<Error>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Added,
    Removed,
    Changed,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// How a record compares with the disk.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Verdict {
    #[default]
    NotChecked,
    Matches,
    NotRecorded,
    Differs(Vec<(String, Change)>),
    Unreadable(Error),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Comparison {
    pub verdict: Verdict,
    pub notes: Vec<Error>,
}

impl Record {
    pub fn file(self) -> &'static str {
        match self {
            Self::Inputs => MECH_SUMS,
            Self::Work => WORK_SUMS,
        }
    }

    pub fn read(self, dir: &RunDir) -> Result<Option<Sums>> {
        let Some(bytes) = dir.read(self.file())? else { return Ok(None) };
        let notes = text::line_ending_notes(self.file(), &text::decode_lines(self.file(), &bytes)?);
        let base = Path::new(if self == Self::Inputs { MECHANICAL } else { "" });
        let mut hashes = HashMap::default();
        for (line, number) in text::without_bom(&bytes).split(|&byte| byte == b'\n').zip(1..) {
            let line = line.trim_suffix(b"\r");
            if line.trim_ascii().is_empty() {
                continue;
            }
            let fault =
                |problem, remedy| Error::refused(problem, remedy).at(Place::line(self.file(), number));
            let (name, hash) = read_line(line)
                .ok_or_else(|| fault("this is not a SHA-256, two spaces and a path", "Restore the line"))?;
            if hashes.insert(base.join(name), hash).is_some() {
                return Err(fault("this file is recorded twice", "Keep the first line and tell the owner"));
            }
        }
        Ok(Some(Sums { hashes, notes }))
    }

    /// The files that this record should list, and the links that it leaves out, relative to the run.
    pub fn files(self, dir: &RunDir) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
        let folders: &[&str] = if self == Self::Inputs { &[MECHANICAL] } else { &[SPECS, GAPS] };
        let (mut files, mut links) = (Vec::new(), Vec::new());
        for folder in folders.iter().map(|folder| dir.join(folder)).filter(|folder| folder.exists()) {
            for entry in WalkDir::new(&folder).min_depth(1) {
                let entry = entry.at_path(&folder)?;
                let name = entry.path().trim_prefix(dir.root()).to_owned();
                match self {
                    Self::Inputs if entry.file_type().is_symlink() => links.push(name),
                    Self::Inputs if entry.file_type().is_file() => files.push(name),
                    Self::Work
                        if !entry.file_type().is_dir() && name.as_os_str().as_bytes().ends_with(b".json") =>
                    {
                        files.push(name);
                    }
                    _ => {}
                }
            }
        }
        Ok((files, links))
    }

    /// Hashes every file afresh. Entries are compared as a set, so the order of the record does not matter.
    pub fn compare(self, dir: &RunDir) -> Comparison {
        let mut notes = Vec::new();
        let verdict = self.differences(dir, &mut notes).unwrap_or_else(Verdict::Unreadable);
        Comparison { verdict, notes }
    }

    fn differences(self, dir: &RunDir, notes: &mut Vec<Error>) -> Result<Verdict> {
        let (sums, listed) = rayon::join(|| self.read(dir), || self.files(dir));
        let Some(mut sums) = sums? else { return Ok(Verdict::NotRecorded) };
        let (files, links) = listed?;
        notes.append(&mut sums.notes);
        notes.extend(links.iter().map(|link| {
            Error::refused("a link is not hashed, so its target can change unseen", "Freeze a copy instead")
                .in_file(link.to_string_lossy())
        }));
        let check = |buffer: &mut Vec<u8>, name: &PathBuf| match sums.hashes.get(name) {
            None => Ok(Some(Change::Added)),
            Some(hash) => {
                Ok((hash_file(&dir.join(name), buffer).at_path(name)? != *hash).then_some(Change::Changed))
            }
        };
        let found: Vec<Option<Change>> = files.par_iter().map_init(Vec::new, check).collect::<Result<_>>()?;
        let present = found.iter().filter(|change| **change != Some(Change::Added)).count();
        let mut changes: Vec<_> =
            files.iter().zip(found).filter_map(|(name, change)| Some((name, change?))).collect();
        if present < sums.hashes.len() {
            let present: foldhash::HashSet<_> = files.iter().collect();
            changes.extend(
                sums.hashes.keys().filter(|name| !present.contains(name)).map(|name| (name, Change::Removed)),
            );
        }
        changes.sort_by_key(|&(name, _)| name);
        let named = changes.into_iter().map(|(name, change)| (name.to_string_lossy().into_owned(), change));
        Ok(Some(named.collect::<Vec<_>>())
            .filter(|changes| !changes.is_empty())
            .map_or(Verdict::Matches, Verdict::Differs))
    }

    /// One error for each thing that keeps `verdict` from being a match.
    pub fn errors(self, verdict: &Verdict) -> Vec<Error> {
        let (since, absent, record_it) = match self {
            Self::Inputs => {
                ("the freeze", "the inputs are not frozen", "Freeze them with `unitboard freeze`")
            }
            Self::Work => {
                ("the work list was recorded", "the work list is not recorded", "Run `unitboard record`")
            }
        };
        match verdict {
            Verdict::NotChecked | Verdict::Matches => Vec::new(),
            Verdict::NotRecorded => vec![Error::refused(absent, record_it).in_file(self.file())],
            Verdict::Unreadable(error) => vec![error.clone()],
            Verdict::Differs(changes) => {
                let remedy = "Put it back as it was, and use no report over it until the owner decides";
                let error = |(name, change): &(String, Change)| {
                    Error::refused(format!("{change} since {since}"), remedy).in_file(name)
                };
                changes.iter().map(error).collect()
            }
        }
    }

    /// Refuses unless the disk matches the record. Returns the notes.
    pub fn verify(self, dir: &RunDir) -> Result<Vec<Error>> {
        let comparison = self.compare(dir);
        let mut errors = self.errors(&comparison.verdict).into_iter();
        let Some(mut first) = errors.next() else { return Ok(comparison.notes) };
        if let Verdict::Differs(changes) = &comparison.verdict
            && changes.len() > 1
        {
            let others = changes[1..].iter().take(20).map(|(name, change)| format!("{name} {change}"));
            first.problem += &format!(", with {} more: {}", changes.len() - 1, text::join(others, ", "));
        }
        Err(first)
    }
}

/// Refuses unless the disk matches both records. Returns the notes.
pub fn verify_both(dir: &RunDir) -> Result<Vec<Error>> {
    let (inputs, work) = rayon::join(|| Record::Inputs.verify(dir), || Record::Work.verify(dir));
    Ok([inputs?, work?].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn awkward_names_read_back() {
        for name in ["a b", "a\\b", "a\nb", " lead", "é\r"] {
            let written = line(&hash("x"), &Path::new(".").join(name));
            assert_eq!(written[0] == b'\\', name.contains(['\\', '\n', '\r']));
            assert_eq!(read_line(&written[..written.len() - 1]), Some((name.into(), hash("x"))));
        }
    }
}
