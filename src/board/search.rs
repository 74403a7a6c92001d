//! Regex search, a line at a time, in one file or in every report of a run. Files are read in pieces.

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use memchr::{memchr, memchr_iter, memrchr};
use rayon::prelude::*;
use regex::bytes::{Regex, RegexBuilder};
use serde::Serialize;

use crate::rundir::{AtPath, Error, Result, files, report};

/// Small enough to stay in the processor's cache between being read and being searched.
pub const PIECE: u64 = 256 << 10;
/// Read on either side of a piece. A match longer than this is missed if it straddles two pieces.
const MARGIN: u64 = 8 << 10;
/// How much of its line a hit keeps, before and after the start of the match.
const EXCERPT: (usize, usize) = (120, 280);

#[derive(Clone, Debug)]
pub struct Pattern(Regex);

impl Pattern {
    /// Ignores case unless `source` has a capital letter.
    pub fn new(source: &str) -> Result<Self> {
        let mut after_backslash = false;
        let capital = source.chars().any(|c| {
            let escaped = after_backslash;
            after_backslash = c == '\\' && !escaped;
            c.is_uppercase() && !escaped
        });
        let built = RegexBuilder::new(source).case_insensitive(!capital).multi_line(true).crlf(true).build();
        built.map(Self).map_err(|error| {
            let error = error.to_string();
            let fault = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Error::could_not_look(format!("not a regex: {fault}"), "Put \\ before a sign to search for it")
        })
    }

    pub fn source(&self) -> &str {
        self.0.as_str()
    }

    pub fn all_in<'a>(&'a self, line: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        self.0.find_iter(line.as_bytes()).map(|found| found.range())
    }

    /// The first match at or after `from` that stays within one line.
    fn find_at(&self, bytes: &[u8], mut from: usize) -> Option<Range<usize>> {
        while from < bytes.len() {
            let found = self.0.find_at(bytes, from)?;
            let Some(line_end) = memchr(b'\n', found.as_bytes()) else { return Some(found.range()) };
            // Each line that it crossed is tried alone, so that no byte is searched more than twice.
            let mut end = Some(found.start() + line_end);
            from = found.start();
            while let Some(line_end) = end.filter(|&end| end < found.end()) {
                if let Some(within) = self.0.find_at(&bytes[..line_end], from) {
                    return Some(within.range());
                }
                from = line_end + 1;
                end = memchr(b'\n', &bytes[from..]).map(|n| from + n);
            }
        }
        None
    }
}

/// A stretch of a file with a margin on each side, so that a match across its edge is seen whole.
pub struct Piece {
    buffer: Vec<u8>,
    filled: usize,
    /// Where `buffer` starts in the file.
    origin: u64,
    own: Range<usize>,
}

impl Default for Piece {
    fn default() -> Self {
        Self { buffer: vec![0; (PIECE + 2 * MARGIN) as usize], filled: 0, origin: 0, own: 0..0 }
    }
}

impl Piece {
    /// Loads `range`, which is at most [`PIECE`] long, or as much of it as exists.
    pub fn load(
        &mut self,
        range: Range<u64>,
        read_at: impl FnOnce(&mut [u8], u64) -> io::Result<usize>,
    ) -> io::Result<()> {
        self.origin = range.start.saturating_sub(MARGIN);
        self.filled = read_at(&mut self.buffer[..(range.end + MARGIN - self.origin) as usize], self.origin)?;
        let inside = |offset: u64| ((offset - self.origin) as usize).min(self.filled);
        self.own = inside(range.start)..inside(range.end);
        Ok(())
    }

    /// Where in the file each match starts, for those that start in this piece.
    pub fn matches<'a>(&'a self, pattern: &'a Pattern) -> impl Iterator<Item = u64> + 'a {
        let next = |from| self.find(pattern, from);
        let found =
            std::iter::successors(next(self.own.start), move |last| next(last.end.max(last.start + 1)));
        found.map(|found| self.origin + found.start as u64)
    }

    fn find(&self, pattern: &Pattern, from: usize) -> Option<Range<usize>> {
        pattern.find_at(&self.buffer[..self.filled], from).filter(|found| found.start < self.own.end)
    }

    /// Where in the file each of its line feeds is.
    pub fn line_feeds(&self) -> impl Iterator<Item = u64> {
        memchr_iter(b'\n', &self.buffer[self.own.clone()])
            .map(|at| self.origin + (self.own.start + at) as u64)
    }

    pub fn count_line_feeds(&self) -> usize {
        self.line_feeds_in(self.own.clone())
    }

    fn line_feeds_in(&self, range: Range<usize>) -> usize {
        memchr_iter(b'\n', &self.buffer[range]).count()
    }

    fn excerpt(&self, at: usize) -> String {
        let before = &self.buffer[at.saturating_sub(EXCERPT.0)..at];
        let after = &self.buffer[at..self.filled.min(at + EXCERPT.1)];
        let start = at - before.len() + memrchr(b'\n', before).map_or(0, |n| n + 1);
        let end = at + memchr(b'\n', after).unwrap_or(after.len());
        String::from_utf8_lossy(&self.buffer[start..end])
            .trim_matches(['\r', '\u{fffd}', '\u{feff}'])
            .to_owned()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Hit {
    pub file: String,
    pub line: usize,
    pub text: String,
}

#[derive(Debug, Default, Serialize)]
pub struct Found {
    /// One for each matching line, by file name and then line.
    pub hits: Vec<Hit>,
    /// Whether the limit left some out.
    pub more: bool,
    /// Why each report that could not be searched could not.
    pub unreadable: Vec<String>,
}

pub fn search_reports(run_dir: &Path, pattern: &Pattern, limit: usize) -> Result<Found> {
    let folder = File::open(run_dir).at_path(run_dir)?;
    let mut names: Vec<String> = (fs::read_dir(run_dir).at_path(run_dir)?.flatten())
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()))
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| report::id_of(name).is_some())
        .collect();
    names.sort_unstable();
    let mut found = Found::default();
    // In batches, so that a pattern that matches everything stops early and always at the same place.
    for batch in names.chunks(2048) {
        let searched: Vec<_> = (batch.par_iter().with_min_len(256))
            .map_init(
                || (Piece::default(), pattern.clone()),
                |(piece, pattern), name| search_file(&folder, name, pattern, piece, limit).at_path(name),
            )
            .collect();
        for outcome in searched {
            match outcome {
                Ok(hits) => found.hits.extend(hits),
                Err(error) => found.unreadable.push(error.to_string()),
            }
        }
        if found.hits.len() > limit {
            found.hits.truncate(limit);
            found.more = true;
            break;
        }
    }
    Ok(found)
}

fn search_file(
    folder: &File,
    name: &str,
    pattern: &Pattern,
    piece: &mut Piece,
    limit: usize,
) -> io::Result<Vec<Hit>> {
    let file = files::open_in(folder, name.as_ref())?;
    let (mut hits, mut line) = (Vec::<Hit>::new(), 1);
    for start in (0..).step_by(PIECE as usize) {
        piece.load(start..start + PIECE, |buffer, at| file.read_at(buffer, at))?;
        let (mut counted, mut from) = (piece.own.start, piece.own.start);
        while let Some(found) = piece.find(pattern, from).filter(|_| hits.len() <= limit) {
            line += piece.line_feeds_in(counted..found.start);
            counted = found.start;
            if hits.last().is_none_or(|last| last.line != line) {
                hits.push(Hit { file: name.to_owned(), line, text: piece.excerpt(found.start) });
            }
            let rest = &piece.buffer[found.end..piece.filled];
            from = memchr(b'\n', rest).map_or(piece.filled, |n| found.end + n + 1);
        }
        if piece.own.end == piece.filled || hits.len() > limit {
            break;
        }
        line += piece.line_feeds_in(counted..piece.own.end);
    }
    Ok(hits)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines_matching(source: &str, text: &str) -> Vec<usize> {
        let dir = tempfile::tempdir().unwrap();
        fs::write(dir.path().join("U.txt"), text).unwrap();
        let found = search_reports(dir.path(), &Pattern::new(source).unwrap(), 100).unwrap();
        found.hits.iter().map(|hit| hit.line).collect()
    }

    #[test]
    fn a_match_stays_within_a_line() {
        assert_eq!(lines_matching(r"a\s+b", "a\nb\na b\n"), [3]);
        assert_eq!(lines_matching(r"a[^x]*", "ab\nc\nca\nx"), [1, 3]);
        assert_eq!(lines_matching("b$", "ab\r\nba\r\n"), [1]);
    }

    #[test]
    fn case_matters_only_with_a_capital() {
        assert_eq!(lines_matching(r"open\S", "OPEN:\nopen:"), [1, 2]);
        assert_eq!(lines_matching("OPEN", "OPEN:\nopen:"), [1]);
    }

    #[test]
    fn a_match_across_two_pieces_is_found_once_at_its_line() {
        let before = PIECE as usize - 3;
        let text = format!("{}needle needle\n{}needle", "\n".repeat(before), "\n".repeat(before));
        assert_eq!(lines_matching("needle", &text), [before + 1, 2 * before + 2]);
    }
}
