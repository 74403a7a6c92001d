//! Report files: which exist, and what their section lines say.

use std::fs::{self, Metadata};
use std::io::{self, Read};
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use foldhash::{HashMap, HashMapExt};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::files::{self, Stamp};
use super::layout::LOG;
use super::{AtPath, Id, Result, RunDir, text};

/// How much of a line is looked at. Section names and verdicts stand at its start.
const LINE_HEAD: usize = 400;
const HEADLINE_CHARS: usize = 120;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Verdict {
    Confirmed,
    Partly,
    Refuted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    Verdict,
    Evidence,
    Open,
}

/// A top-level `.txt` entry, as the ledger sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    pub stamp: Stamp,
    pub modified: SystemTime,
    /// False for a file or folder with nothing in it, which is no report.
    pub counts: bool,
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Body {
    NotRead,
    Read(Digest),
    /// With the reason: a folder, a pipe, UTF-16, no permission.
    Unreadable(Box<str>),
}

/// The lines, from 1, at which the sections first start, and how the verdict opens.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Digest {
    pub verdict_line: Option<NonZeroUsize>,
    pub evidence_line: Option<NonZeroUsize>,
    pub open_line: Option<NonZeroUsize>,
    pub stopped_line: Option<NonZeroUsize>,
    /// The opening of the `VERDICT:` section as one inert line.
    pub headline: Box<str>,
    /// Absent unless every `VERDICT:` section opens with the same one, plainly.
    pub verdict: Option<Verdict>,
    pub has_text: bool,
}

pub type Reports = HashMap<Id, Report>;

impl Report {
    fn new(metadata: &Metadata, path: impl FnOnce() -> std::path::PathBuf) -> Self {
        let counts = match metadata.file_type() {
            kind if kind.is_file() => metadata.len() > 0,
            kind if kind.is_dir() => fs::read_dir(path()).is_ok_and(|mut entries| entries.next().is_some()),
            _ => true,
        };
        let modified = metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH);
        Self { stamp: Stamp::of(metadata), modified, counts, body: Body::NotRead }
    }

    /// The report of `id` as it is now, read.
    pub fn read(dir: &RunDir, id: &Id) -> Option<Self> {
        Self::read_with(dir, id, &mut Vec::new())
    }

    /// The same, through a buffer that the caller keeps from one report to the next.
    pub fn read_with(dir: &RunDir, id: &Id, buffer: &mut Vec<u8>) -> Option<Self> {
        let path = dir.report(id);
        let report = Self::new(&fs::symlink_metadata(&path).ok()?, || path.clone());
        Some(Self { body: Body::read(&path, buffer), ..report })
    }

    pub fn digest(&self) -> Option<&Digest> {
        match &self.body {
            Body::Read(digest) => Some(digest),
            _ => None,
        }
    }

    /// Whether it has its `OPEN:` section, an agent's last write.
    pub fn is_whole(&self) -> bool {
        self.digest().is_some_and(|digest| digest.open_line.is_some())
    }

    pub fn stopped_line(&self) -> Option<usize> {
        Some(self.digest()?.stopped_line?.get())
    }
}

/// The id whose report a top-level file of this name would be.
pub fn id_of(file_name: &str) -> Option<Id> {
    file_name.strip_suffix(".txt").filter(|_| file_name != LOG).map(Id::new)
}

fn entries(dir: &RunDir, wanted: impl Fn(&Id) -> bool) -> Result<Vec<(Id, fs::DirEntry)>> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(dir.root()).at_path(dir.root())? {
        let entry = entry.at_path(dir.root())?;
        let name = entry.file_name().into_string().unwrap_or_else(|name| name.to_string_lossy().into_owned());
        if let Some(id) = id_of(&name).filter(&wanted) {
            entries.push((id, entry));
        }
    }
    Ok(entries)
}

/// Looks at the entries side by side. Each batch is stored at once, so that no core idles at the end.
fn gather<C: Extend<(Id, Report)> + Send>(
    entries: Vec<(Id, fs::DirEntry)>,
    with_capacity: fn(usize) -> C,
    look: impl Fn(&fs::DirEntry, &mut Vec<u8>) -> Option<Report> + Sync,
) -> C {
    let all = Mutex::new(with_capacity(entries.len()));
    entries.into_par_iter().chunks(64).for_each_init(Vec::new, |buffer, batch| {
        let found =
            Vec::from_iter(batch.into_iter().filter_map(|(id, entry)| Some((id, look(&entry, buffer)?))));
        all.lock().unwrap_or_else(PoisonError::into_inner).extend(found);
    });
    all.into_inner().unwrap_or_else(PoisonError::into_inner)
}

/// The reports whose ids `wanted` accepts, with their bodies not read, in what `with_capacity` makes.
pub fn list<C: Extend<(Id, Report)> + Send>(
    dir: &RunDir,
    wanted: impl Fn(&Id) -> bool,
    with_capacity: fn(usize) -> C,
) -> Result<C> {
    let stat =
        |entry: &fs::DirEntry, _: &mut Vec<u8>| Some(Report::new(&entry.metadata().ok()?, || entry.path()));
    Ok(gather(entries(dir, wanted)?, with_capacity, stat))
}

/// Every report, read. A plain file is looked up once, which saves a quarter of the time.
pub fn read_all(dir: &RunDir) -> Result<Reports> {
    let folder = fs::File::open(dir.root()).at_path(dir.root())?;
    let read = |entry: &fs::DirEntry, buffer: &mut Vec<u8>| {
        let opened = entry.file_type().is_ok_and(|kind| kind.is_file()).then(|| {
            let file = files::open_in(&folder, &entry.file_name()).ok()?;
            Some((file.metadata().ok().filter(Metadata::is_file)?, file))
        });
        let (metadata, body) = match opened.flatten() {
            Some((metadata, file)) => (metadata.clone(), Body::of(Ok((file, metadata)), buffer)),
            None => (entry.metadata().ok()?, Body::read(&entry.path(), buffer)),
        };
        Some(Report { body, ..Report::new(&metadata, || entry.path()) })
    };
    Ok(gather(entries(dir, |_| true)?, Reports::with_capacity, read))
}

/// Reads each body that is not read yet.
pub fn read_bodies<'a>(dir: &RunDir, reports: impl IntoIterator<Item = (&'a Id, &'a mut Report)>) {
    let unread: Vec<_> = reports.into_iter().filter(|(_, report)| report.body == Body::NotRead).collect();
    unread.into_par_iter().with_min_len(32).for_each_init(Vec::new, |buffer, (id, report)| {
        report.body = Body::read(&dir.report(id), buffer);
    });
}

impl Body {
    fn read(path: &Path, buffer: &mut Vec<u8>) -> Self {
        Self::of(files::open(path), buffer)
    }

    fn of(opened: io::Result<(fs::File, Metadata)>, buffer: &mut Vec<u8>) -> Self {
        let digest = opened.and_then(|(file, metadata)| Digest::scan(file.take(metadata.len()), buffer));
        digest.map_or_else(|error| Self::Unreadable(error.to_string().into()), Self::Read)
    }
}

#[derive(Default)]
struct Scan {
    digest: Digest,
    lines: usize,
    awaits_verdict: bool,
    verdicts: usize,
}

impl Digest {
    /// Reads a report of any size in constant memory.
    pub fn scan(mut source: impl Read, buffer: &mut Vec<u8>) -> io::Result<Self> {
        buffer.resize(32 << 10, 0);
        let (mut scan, mut carried) = (Scan::default(), Vec::new());
        let mut is_first = true;
        loop {
            let n = source.read(buffer)?;
            let mut chunk = &buffer[..n];
            if n == 0 && scan.lines == 0 && text::has_cr_lines(&carried) {
                return Err(io::Error::other(text::CR_ALONE));
            } else if n == 0 {
                scan.line(&carried);
                return Ok(scan.digest);
            } else if std::mem::take(&mut is_first) {
                if text::is_utf16(chunk) {
                    return Err(io::Error::other("the file is UTF-16"));
                }
                chunk = text::without_bom(chunk);
            }
            while let Some(end) = memchr::memchr(b'\n', chunk) {
                let head = &chunk[..end.min(LINE_HEAD)];
                if carried.is_empty() {
                    scan.line(head);
                } else {
                    carried.extend(head);
                    scan.line(&std::mem::take(&mut carried));
                }
                chunk = &chunk[end + 1..];
            }
            carried.extend(chunk.iter().take(LINE_HEAD.saturating_sub(carried.len())));
        }
    }
}

impl Scan {
    fn line(&mut self, line: &[u8]) {
        self.lines += 1;
        let Some(first) = line.trim_ascii_start().first() else { return };
        self.digest.has_text = true;
        // Most lines are prose, which opens with no section's name, no STOPPED and no Markdown.
        if first.is_ascii_lowercase() && !self.awaits_verdict {
            return;
        }
        let here = NonZeroUsize::new(self.lines);
        let mut rest = line;
        if let Some((section, after)) = Section::opening(line) {
            let first = match section {
                Section::Verdict => &mut self.digest.verdict_line,
                Section::Evidence => &mut self.digest.evidence_line,
                Section::Open => &mut self.digest.open_line,
            };
            *first = first.or(here);
            self.awaits_verdict = section == Section::Verdict;
            rest = after;
        }
        let rest = skip(rest, b" \t\r-*_#>`\"");
        if rest.strip_prefix(b"STOPPED").is_some_and(|rest| skip(rest, b"*_").starts_with(b":")) {
            self.digest.stopped_line = self.digest.stopped_line.or(here);
        }
        if self.awaits_verdict && !rest.is_empty() {
            self.awaits_verdict = false;
            self.verdicts += 1;
            // A character cut short by the writer, or by LINE_HEAD, is held back.
            let opening = encoding_rs::UTF_8.decode_without_bom_handling(rest).0;
            let opening = opening.trim_end_matches('\u{fffd}');
            if self.verdicts == 1 {
                let head = text::cut(opening, HEADLINE_CHARS);
                let unmarked = head.contains('*').then(|| head.replace("**", ""));
                self.digest.headline = text::one_line(unmarked.as_deref().unwrap_or(head)).into();
                self.digest.verdict = Verdict::opening(opening);
            } else if self.digest.verdict != Verdict::opening(opening) {
                self.digest.verdict = None;
            }
        }
    }
}

fn skip<'a>(bytes: &'a [u8], set: &[u8]) -> &'a [u8] {
    &bytes[bytes.iter().take_while(|byte| set.contains(byte)).count()..]
}

impl Section {
    /// The section that `line` starts, and the rest of the line. Markdown around the name is allowed.
    pub fn opening(line: &[u8]) -> Option<(Self, &[u8])> {
        let start = if line.starts_with(b" ") { line } else { skip(line, b"#*_` ") };
        let (section, name): (_, &[u8]) = match start.first()? {
            b'V' => (Self::Verdict, b"VERDICT"),
            b'E' => (Self::Evidence, b"EVIDENCE"),
            b'O' => (Self::Open, b"OPEN"),
            _ => return None,
        };
        let (word, rest) = start.split_at_checked(name.len())?;
        let rest = skip(rest, b"*_` \r");
        let is_heading = start.len() < line.len() && rest.is_empty();
        let rest = rest.strip_prefix(b":").or(is_heading.then_some(rest))?;
        word.eq_ignore_ascii_case(name).then_some((section, rest))
    }
}

impl Verdict {
    pub fn word(self) -> &'static str {
        match self {
            Self::Confirmed => "CONFIRMED",
            Self::Partly => "PARTLY",
            Self::Refuted => "REFUTED",
        }
    }

    fn named(word: &str) -> Option<Self> {
        [Self::Confirmed, Self::Partly, Self::Refuted]
            .into_iter()
            .find(|v| v.word().eq_ignore_ascii_case(word))
    }

    /// The verdict that `text` opens with, unless its first clause takes it back or offers another.
    fn opening(text: &str) -> Option<Self> {
        let text = text.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '~');
        let (first, rest) = text.split_at(text.find(|c: char| !c.is_alphanumeric()).unwrap_or(text.len()));
        let verdict = Self::named(first)?;
        let clause = rest.split(['.', ':', '(', '—', '–']).next()?.split(" - ").next()?.to_lowercase();
        let words: Vec<&str> =
            clause.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let is_denied = |at: usize| at > 0 && words[at - 1] == "not";
        let offers_another = |(at, word): (usize, &&str)| match (verdict, Self::named(word)) {
            (Self::Partly, Some(_)) => clause.contains(['|', '/']) || words.contains(&"or"),
            (_, Some(other)) => other != verdict && !is_denied(at),
            (Self::Partly, None) => false,
            (_, None) => *word == "partially" || (*word == "part" && at > 0 && words[at - 1] == "in"),
        };
        let is_doubted = rest.trim_start_matches(['*', ' ']).starts_with('?');
        (!is_doubted && !words.iter().enumerate().any(offers_another)).then_some(verdict)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digest(text: &str) -> Digest {
        Digest::scan(text.as_bytes(), &mut Vec::new()).unwrap()
    }

    #[test]
    fn a_verdict_is_what_its_section_opens_with() {
        for (text, verdict) in [
            ("VERDICT: confirmed", Some(Verdict::Confirmed)),
            ("\u{feff}VERDICT:\r\n\r\n**REFUTED**\r\n", Some(Verdict::Refuted)),
            ("I hoped for REFUTED.\n## Verdict\nPARTLY confirmed", Some(Verdict::Partly)),
            ("VERDICT: CONFIRMED, not REFUTED", Some(Verdict::Confirmed)),
            ("VERDICT: not CONFIRMED", None),
            ("VERDICT: CONFIRMED | PARTLY | REFUTED", None),
            ("VERDICT: CONFIRMED in part", None),
            ("VERDICT: CONFIRMED\nVERDICT: REFUTED", None),
            ("VERDICT:\nEVIDENCE: CONFIRMED", None),
        ] {
            assert_eq!(digest(text).verdict, verdict, "{text}");
        }
    }

    #[test]
    fn quoted_words_start_no_section_and_stop_nothing() {
        let quoted =
            digest("VERDICT: x\n  OPEN: quoted\nopen: true\nOpen files leak\nnever STOPPED: by anyone\n");
        assert_eq!((quoted.open_line, quoted.stopped_line), (None, None));
        assert_eq!(digest("VERDICT: x\n**OPEN:** STOPPED: reviewer").stopped_line, NonZeroUsize::new(2));
    }

    #[test]
    fn a_line_longer_than_the_buffer_is_one_line() {
        let text = format!("VERDICT: {}\nOPEN: none", "設".repeat(50_000));
        assert_eq!(digest(&text).open_line, NonZeroUsize::new(2));
    }

    #[test]
    fn a_character_cut_by_the_writer_is_held_back() {
        assert_eq!(&*Digest::scan(&b"VERDICT: gr\xc3"[..], &mut Vec::new()).unwrap().headline, "gr");
    }
}
