//! Reads the launches' journals, and afterwards only the lines that they have gained.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::fs::FileExt;

use rayon::prelude::*;

use super::Update;
use crate::rundir::files::{self, Stamp};
use crate::rundir::journal::{self, Journal};
use crate::rundir::layout::{self, RUNS};
use crate::rundir::{RunDir, Tag, ids};

/// How far a journal is parsed when it is first read. Either gives the same answers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    Whole,
    /// Its agents wait until they are asked about.
    Outline,
}

struct JournalRead {
    inode: u64,
    offset: u64,
    is_live: bool,
}

impl JournalRead {
    /// Reads the whole lines that follow, in a journal that is now `size` bytes long.
    fn advance(&mut self, dir: &RunDir, tag: &Tag, size: u64) -> io::Result<Vec<u8>> {
        self.is_live = journal::is_live(dir, tag);
        let read = || -> io::Result<Vec<u8>> {
            let (file, metadata) = files::open(&dir.join(layout::journal(tag)))?;
            let mut bytes =
                vec![0; files::within_limit(metadata.len())?.saturating_sub(self.offset as usize)];
            file.read_exact_at(&mut bytes, self.offset)?;
            bytes.truncate(memchr::memrchr(b'\n', &bytes).map_or(0, |at| at + 1));
            Ok(bytes)
        };
        let bytes = read();
        self.offset = bytes.as_ref().map_or(size, |bytes| self.offset + bytes.len() as u64);
        bytes
    }
}

fn records(bytes: io::Result<Vec<u8>>) -> Vec<Result<journal::Record, String>> {
    bytes.map_or_else(|error| vec![Err(error.to_string())], |bytes| journal::parse_lines(&bytes))
}

pub(super) struct Follower {
    known: BTreeMap<Tag, JournalRead>,
    depth: Depth,
}

impl Follower {
    pub fn new(depth: Depth) -> Self {
        Self { known: BTreeMap::new(), depth }
    }

    pub fn refresh(&mut self, dir: &RunDir) -> Vec<Update> {
        let (known, depth) = (&mut self.known, self.depth);
        let stamped = |tag: Tag| Stamp::at(&dir.join(layout::journal(&tag))).map(|stamp| (tag, stamp));
        let now: BTreeMap<Tag, Stamp> =
            files::names_in(&dir.join(RUNS)).map(Tag::new).filter_map(stamped).collect();
        let mut updates: Vec<_> =
            known.keys().filter(|tag| !now.contains_key(*tag)).cloned().map(Update::JournalGone).collect();
        known.retain(|tag, _| now.contains_key(tag));
        let mut new = Vec::new();
        for (tag, stamp) in now {
            match known.get_mut(&tag).filter(|old| old.inode == stamp.inode && old.offset <= stamp.size) {
                None => new.push((tag, stamp)),
                Some(old) if old.offset == stamp.size && !old.is_live => {}
                Some(old) => {
                    let (was_live, records) = (old.is_live, records(old.advance(dir, &tag, stamp.size)));
                    let is_news = !records.is_empty() || old.is_live != was_live;
                    updates.extend(is_news.then_some(Update::Journal { tag, is_live: old.is_live, records }));
                }
            }
        }
        new.sort_by(|(a, _), (b, _)| ids::natural(a, b));
        let whole = |(tag, stamp): (Tag, Stamp)| {
            let mut read = JournalRead { inode: stamp.inode, offset: 0, is_live: false };
            let mut journal = match read.advance(dir, &tag, stamp.size) {
                Ok(bytes) if depth == Depth::Outline => Journal::skim(&tag, bytes),
                bytes => Journal::of(&tag, records(bytes)),
            };
            journal.is_live = read.is_live;
            ((tag.clone(), read), (tag, journal))
        };
        let (reads, new): (Vec<_>, Vec<_>) = new.into_par_iter().map(whole).unzip();
        known.extend(reads);
        updates.extend((!new.is_empty()).then_some(Update::Journals(new)));
        updates
    }
}
