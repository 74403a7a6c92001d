//! A file read by position, so that its size costs nothing and it may shrink while open.

use std::fs::{File, Metadata};
use std::io;
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use memchr::{memchr, memchr_iter, memrchr};

use crate::rundir::personal::Edition;
use crate::rundir::{AtPath, Error, Result, files, text};

/// A line that fills one such block of the file is broken at the block's end, so no step reads more than two.
const BLOCK: u64 = 8 << 10;
/// A line's number is left unknown when it is farther than this from the last one known.
const COUNTING_REACH: u64 = 8 << 20;

#[derive(Clone)]
pub enum Source {
    File(Arc<File>),
    Memory(Arc<[u8]>),
}

impl Source {
    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        match self {
            Self::File(file) => file.read_at(buffer, offset),
            Self::Memory(bytes) => {
                io::Read::read(&mut bytes.get(offset as usize..).unwrap_or_default(), buffer)
            }
        }
    }
}

/// A line, or a part of a very long one.
pub struct Segment {
    pub bytes: Range<u64>,
    /// Without the line ending.
    pub text: String,
    pub ends_line: bool,
}

pub struct Document {
    pub source: Source,
    pub len: u64,
    /// Absent for text that is not a file.
    pub file: Option<(PathBuf, Metadata)>,
    /// An offset and the number of its line.
    pub known_line: (u64, usize),
    window: (u64, Vec<u8>),
}

impl Document {
    fn new(source: Source, len: u64, file: Option<(PathBuf, Metadata)>) -> Self {
        Self { source, len, file, known_line: (0, 1), window: (0, Vec::new()) }
    }

    pub fn of_text(text: &str) -> Self {
        Self::new(Source::Memory(text.as_bytes().into()), text.len() as u64, None)
    }

    /// `path` must be canonical.
    pub fn open(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let (file, metadata) = files::open(path).at_path(path)?;
        let mut document =
            Self::new(Source::File(file.into()), metadata.len(), Some((path.to_owned(), metadata)));
        text::decode(&name, document.bytes(0..2))?;
        document.hold_back_cut_character();
        Ok(document)
    }

    /// A writer may be part of the way through a character.
    fn hold_back_cut_character(&mut self) {
        let mut tail = [0; 3];
        let read = self.source.read_at(&mut tail[..self.len.min(3) as usize], self.len.saturating_sub(3));
        let last = tail[..read.unwrap_or(0)].utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
        if str::from_utf8(last).is_err_and(|error| error.error_len().is_none()) {
            self.len -= last.len() as u64;
        }
    }

    pub fn edition(&self) -> Option<Edition> {
        self.file.as_ref().map(|(_, metadata)| metadata.into())
    }

    /// Opens the file again by name if it has changed, and says whether it had.
    pub fn refresh(&mut self) -> Result<bool> {
        let Some((path, before)) = &self.file else { return Ok(false) };
        let now = path.metadata().at_path(path)?;
        if now.ino() == before.ino() && Edition::from(&now) == before.into() {
            return Ok(false);
        }
        if path.canonicalize().at_path(path)? != *path {
            return Err(Error::refused("a link has taken this file's place", "Open it again"));
        }
        let grew = now.ino() == before.ino() && now.len() > before.len();
        let known_line = if grew && self.known_line.0 > COUNTING_REACH { self.known_line } else { (0, 1) };
        *self = Self { known_line, ..Self::open(path)? };
        Ok(true)
    }

    /// As much of `range` as exists. A read that fails counts as the end of the file.
    fn bytes(&mut self, range: Range<u64>) -> &[u8] {
        let range = range.start.min(self.len)..range.end.min(self.len);
        let (origin, held) = &mut self.window;
        if range.start < *origin || range.end > *origin + held.len() as u64 {
            *origin = range.start.saturating_sub(2 * BLOCK);
            held.resize(((range.end + 2 * BLOCK).min(self.len) - *origin) as usize, 0);
            let read = self.source.read_at(held, *origin).unwrap_or(0);
            held.truncate(read);
        }
        let inside = |offset: u64| ((offset - *origin) as usize).min(held.len());
        &held[inside(range.start)..inside(range.end)]
    }

    /// Where a line is broken at `edge`, a multiple of [`BLOCK`], if one is.
    fn forced_break(&mut self, edge: u64) -> Option<u64> {
        let block = self.bytes(edge.checked_sub(BLOCK)?..edge + 4);
        if memchr(b'\n', block).is_some() {
            return None;
        }
        let continuing = block.get(BLOCK as usize..)?.iter().take(3).take_while(|&&byte| byte & 0xc0 == 0x80);
        Some(edge + continuing.count() as u64)
    }

    /// Where the segment that holds `offset` starts.
    pub fn segment_start(&mut self, offset: u64) -> u64 {
        let edge = offset / BLOCK * BLOCK;
        let floor = edge.saturating_sub(2 * BLOCK);
        let after_feed = memrchr(b'\n', self.bytes(floor..offset)).map_or(floor, |at| floor + at as u64 + 1);
        let edges = [edge, edge.saturating_sub(BLOCK)].into_iter().filter(|&edge| edge > after_feed);
        edges.filter_map(|edge| self.forced_break(edge)).find(|&at| at <= offset).unwrap_or(after_feed)
    }

    pub fn segment(&mut self, start: u64) -> Option<Segment> {
        let edge = (start / BLOCK + 1) * BLOCK;
        let limit = edge + BLOCK + 4;
        let feed = memchr(b'\n', self.bytes(start..limit)).map(|at| start + at as u64 + 1);
        let edges = [edge, edge + BLOCK].into_iter().filter(|&edge| feed.is_none_or(|feed| edge < feed));
        let end = edges.filter_map(|edge| self.forced_break(edge)).next().or(feed).unwrap_or(limit);
        let bytes = self.bytes(start..end);
        let line = bytes.strip_suffix(b"\n").map(|line| line.trim_suffix(b"\r"));
        let text = String::from_utf8_lossy(line.unwrap_or(bytes)).into_owned();
        (!bytes.is_empty()).then(|| Segment {
            bytes: start..start + bytes.len() as u64,
            text,
            ends_line: line.is_some(),
        })
    }

    /// Where `offset` falls in the text of the segment at `start`. The two differ after bytes that are not UTF-8.
    pub fn place_in_text(&mut self, start: u64, offset: u64) -> usize {
        String::from_utf8_lossy(self.bytes(start..offset)).len()
    }

    pub fn starts_line(&mut self, offset: u64) -> bool {
        offset == 0 || self.bytes(offset - 1..offset) == b"\n"
    }

    pub fn line_at(&mut self, offset: u64) -> Option<usize> {
        let (known, line) = if offset < self.known_line.0 / 2 { (0, 1) } else { self.known_line };
        if known.abs_diff(offset) > COUNTING_REACH {
            return None;
        }
        let (from, to) = (known.min(offset), known.max(offset));
        let count = |start: u64| memchr_iter(b'\n', self.bytes(start..to.min(start + (64 << 10)))).count();
        let between: usize = (from..to).step_by(64 << 10).map(count).sum();
        self.known_line =
            (offset, if offset < known { line.saturating_sub(between) } else { line + between });
        Some(self.known_line.1)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, ..crate::rundir::seeded() })]
        #[test]
        fn segments_are_the_same_from_either_direction(
            lines in prop::collection::vec((prop_oneof![0usize..9, 8188usize..8196, 0usize..30_000], any::<bool>()), 1..6),
        ) {
            let line = |&(bytes, wide): &(usize, bool)| if wide { "設".repeat(bytes / 3) } else { "a".repeat(bytes) };
            let text = lines.iter().map(line).collect::<Vec<_>>().join("\n");
            let mut document = Document::of_text(&text);
            let (mut start, mut joined) = (0, String::new());
            while let Some(segment) = document.segment(start) {
                for inside in [start, (start + segment.bytes.end) / 2, segment.bytes.end - 1] {
                    prop_assert_eq!(document.segment_start(inside), start);
                }
                joined += &segment.text;
                joined += if segment.ends_line { "\n" } else { "" };
                start = segment.bytes.end;
            }
            prop_assert!(joined == text);
        }
    }

    #[test]
    fn half_a_character_waits_for_its_other_half() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, &"a設".as_bytes()[..3]).unwrap();
        let mut document = Document::open(&file.path().canonicalize().unwrap()).unwrap();
        assert_eq!(document.segment(0).unwrap().text, "a");
        std::fs::write(&file, "a設").unwrap();
        assert!(document.refresh().unwrap());
        assert_eq!(document.segment(0).unwrap().text, "a設");
    }
}
