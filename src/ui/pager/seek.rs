//! Finding a match or a line, which in a large file is done away from the keys.

use std::io;
use std::sync::{Arc, Weak};

use rayon::prelude::*;

use super::document::{Document, Source};
use crate::board::search::{PIECE, Pattern, Piece};

/// A file up to this size is searched between two frames.
const QUICK: u64 = 512 << 10;

pub enum Goal {
    /// The first match at or after an offset.
    After(Pattern, u64),
    Before(Pattern, u64),
    Line(usize),
}

pub struct Seek {
    source: Source,
    len: u64,
    pub goal: Goal,
    /// The search gives up when the pager drops the other end.
    wanted: Weak<()>,
}

pub struct Sought {
    pub seek: Seek,
    pub offset: io::Result<Option<u64>>,
}

impl Seek {
    pub fn new(document: &Document, goal: Goal, wanted: &Arc<()>) -> Self {
        Self { source: document.source.clone(), len: document.len, goal, wanted: Arc::downgrade(wanted) }
    }

    pub fn is_quick(&self) -> bool {
        self.len <= QUICK
    }

    pub fn is_wanted(&self) -> bool {
        self.wanted.strong_count() > 0
    }

    pub fn run(self) -> Sought {
        let offset = match &self.goal {
            Goal::After(pattern, from) => {
                let pieces = self.len.saturating_sub(*from).div_ceil(PIECE);
                let range = |n| from + n * PIECE..self.len.min(from + (n + 1) * PIECE);
                self.first(pieces, range, |piece| piece.matches(pattern).next())
            }
            Goal::Before(pattern, to) => {
                let range = |n| to.saturating_sub((n + 1) * PIECE)..to - n * PIECE;
                self.first(to.div_ceil(PIECE), range, |piece| piece.matches(pattern).last())
            }
            Goal::Line(line) => self.line(*line),
        };
        Sought { seek: self, offset }
    }

    /// The answer of the first piece that has one.
    fn first(
        &self,
        pieces: u64,
        range: impl Fn(u64) -> std::ops::Range<u64> + Sync,
        look: impl Fn(&Piece) -> Option<u64> + Sync,
    ) -> io::Result<Option<u64>> {
        let try_piece = |piece: &mut Piece, n: u64| {
            if !self.is_wanted() {
                return Some(Err(io::ErrorKind::Interrupted.into()));
            }
            let loaded = piece.load(range(n), |buffer, at| self.source.read_at(buffer, at));
            loaded.map(|()| look(piece)).transpose()
        };
        // Most matches are near, and are found before any other thread is woken.
        let (near, mut piece) = (QUICK / PIECE, Piece::default());
        let far = || {
            let pieces = (near as usize..pieces as usize).into_par_iter().with_min_len(8);
            pieces
                .map_init(Piece::default, |piece, n| try_piece(piece, n as u64))
                .find_map_first(|found| found)
        };
        let found = (0..pieces.min(near)).find_map(|n| try_piece(&mut piece, n));
        found.or_else(|| (pieces > near).then(far)?).transpose()
    }

    fn line(&self, line: usize) -> io::Result<Option<u64>> {
        let Some(mut feeds_to_pass) = line.checked_sub(2) else { return Ok(Some(0)) };
        let mut piece = Piece::default();
        for start in (0..self.len).step_by(PIECE as usize).take_while(|_| self.is_wanted()) {
            piece.load(start..start + PIECE, |buffer, at| self.source.read_at(buffer, at))?;
            match feeds_to_pass.checked_sub(piece.count_line_feeds()) {
                Some(left) => feeds_to_pass = left,
                None => {
                    return Ok(piece
                        .line_feeds()
                        .nth(feeds_to_pass)
                        .map(|at| at + 1)
                        .filter(|&at| at < self.len));
                }
            }
        }
        Ok(None)
    }
}
