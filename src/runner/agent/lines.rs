//! Reads a stream file line by line while it grows. Between reads it holds two offsets and no bytes.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;

use serde_json::Value;

use super::shorten::shorten;
use crate::rundir::text;

/// The longest line that is parsed whole.
pub const LONGEST_LINE: usize = 256 << 10;
const BLOCK: usize = 16 << 10;

pub enum Line {
    Object {
        object: Value,
        indented: bool,
    },
    /// Opens with a brace but is not JSON: a cut event, or the start of an object over several lines.
    Opening {
        at: u64,
    },
    /// Has a brace further on, so it may be an event behind other output.
    Garbled,
    TooLong,
}

#[derive(Default)]
pub struct Cursor {
    line_start: u64,
    scanned: u64,
    first_brace: Option<u64>,
}

impl Cursor {
    pub fn scanned(&self) -> u64 {
        self.scanned
    }

    /// Hands over the lines that end in the next block of `file`. False when the file has no more for now.
    pub fn advance(&mut self, file: &File, each: &mut impl FnMut(Line)) -> io::Result<bool> {
        let mut block = [0; BLOCK];
        let (base, length) = (self.scanned, file.read_at(&mut block, self.scanned)?);
        let block = &block[..length];
        for piece in block.split_inclusive(|&byte| byte == b'\n') {
            if self.first_brace.is_none() {
                self.first_brace = memchr::memchr(b'{', piece).map(|at| self.scanned + at as u64);
            }
            self.scanned += piece.len() as u64;
            if piece.ends_with(b"\n") {
                let whole = (self.line_start >= base).then_some(piece);
                self.end_line(file, whole, each)?;
            }
        }
        Ok(length == BLOCK)
    }

    /// Hands over a last line that has no line feed.
    pub fn finish(&mut self, file: &File, each: &mut impl FnMut(Line)) -> io::Result<()> {
        self.end_line(file, None, each)
    }

    fn end_line(&mut self, file: &File, whole: Option<&[u8]>, each: &mut impl FnMut(Line)) -> io::Result<()> {
        let at = std::mem::replace(&mut self.line_start, self.scanned);
        let Some(brace) = self.first_brace.take() else { return Ok(()) };
        let parse =
            |bytes: &[u8]| match serde_json::from_str(&String::from_utf8_lossy(text::without_bom(bytes))) {
                Ok(object @ Value::Object(_)) => {
                    Line::Object { object, indented: bytes.first().is_some_and(u8::is_ascii_whitespace) }
                }
                _ if brace == at => Line::Opening { at },
                _ => Line::Garbled,
            };
        each(match whole {
            Some(bytes) => parse(bytes),
            None if self.scanned - at <= LONGEST_LINE as u64 => parse(&read(file, at..self.scanned)?),
            None => {
                let line = BufReader::new(Part { file, range: at..self.scanned });
                match shorten(line, LONGEST_LINE)? {
                    Some(bytes) => parse(&bytes),
                    None if brace == at => Line::TooLong,
                    None => Line::Garbled,
                }
            }
        });
        Ok(())
    }
}

/// The JSON value that starts at `at`, over however many lines.
pub fn value_at(file: &File, at: u64) -> Option<Value> {
    let part = BufReader::new(Part { file, range: at..at + LONGEST_LINE as u64 });
    serde_json::Deserializer::from_reader(part).into_iter().next()?.ok()
}

fn read(file: &File, range: Range<u64>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity((range.end - range.start) as usize);
    Part { file, range }.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads a range without moving the file's own offset, which the agent shares.
struct Part<'a> {
    file: &'a File,
    range: Range<u64>,
}

impl Read for Part<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = (self.range.end - self.range.start).min(buffer.len() as u64) as usize;
        let length = self.file.read_at(&mut buffer[..wanted], self.range.start)?;
        self.range.start += length as u64;
        Ok(length)
    }
}
