//! One document and the reader's place in it, held as a byte offset so that it survives a resize.

use std::ops::{Range, RangeInclusive};

use ratatui::layout::Size;

use super::document::{Document, Segment};
use super::paint::Syntax;
use crate::ui::cells::{self, Row};
use crate::ui::links::{Link, Reach};

/// A segment's start in the file, and an offset in its text.
pub type Anchor = (u64, usize);

/// A segment with at least one row on screen.
pub struct Shown {
    pub segment: Segment,
    pub rows: Vec<Row>,
    pub line: Option<usize>,
    pub starts_line: bool,
    pub links: Vec<(Range<usize>, Link)>,
}

/// How text is fitted to the screen.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Shape {
    pub size: Size,
    pub wrap: bool,
}

pub struct Page {
    pub document: Document,
    pub name: String,
    pub syntax: Syntax,
    /// Columns scrolled out to the left.
    pub shift: usize,
    pub numbers: bool,
    pub cited: Option<RangeInclusive<usize>>,
    /// The last match or section jumped to: its offset, and its place in the text.
    pub spot: Option<(u64, Anchor)>,
    pub chosen_link: Option<Anchor>,
    pub following: bool,
    pub shown: Vec<Shown>,
    pub at_end: bool,
    top: Anchor,
    shape: Shape,
    /// What `shown` was built for.
    laid_out: Option<(Anchor, Shape)>,
}

impl Page {
    pub fn new(document: Document, name: String, syntax: Syntax) -> Self {
        Self {
            document,
            name,
            syntax,
            shift: 0,
            numbers: false,
            cited: None,
            spot: None,
            chosen_link: None,
            following: false,
            shown: Vec::new(),
            at_end: false,
            top: (0, 0),
            shape: Shape::default(),
            laid_out: None,
        }
    }

    pub fn height(&self) -> usize {
        self.shape.size.height.into()
    }

    pub fn at_start(&self) -> bool {
        self.top == (0, 0)
    }

    fn rows_at(&mut self, start: u64) -> Option<(Segment, Vec<Row>)> {
        let segment = self.document.segment(start)?;
        let cells = if self.shape.wrap { usize::from(self.shape.size.width).max(1) } else { usize::MAX };
        let rows = cells::rows(&segment.text, cells);
        Some((segment, rows))
    }

    /// The anchor `distance` rows from `from`, stopping at the first or last row.
    fn walk(&mut self, from: Anchor, distance: isize) -> Anchor {
        let Some((mut segment, mut rows)) = self.rows_at(from.0) else { return (0, 0) };
        let mut index = row_holding(&rows, from.1) as isize + distance;
        while index < 0 && segment.bytes.start > 0 {
            let start = self.document.segment_start(segment.bytes.start - 1);
            let Some(earlier) = self.rows_at(start) else { break };
            (segment, rows) = earlier;
            index += rows.len() as isize;
        }
        while index >= rows.len() as isize {
            let Some(later) = self.rows_at(segment.bytes.end) else { break };
            index -= rows.len() as isize;
            (segment, rows) = later;
        }
        (segment.bytes.start, rows[index.clamp(0, rows.len() as isize - 1) as usize].bytes.start)
    }

    /// The top row when the last row is at the bottom.
    fn last_top(&mut self) -> Anchor {
        let last = self.document.segment_start(self.document.len.saturating_sub(1));
        self.walk((last, usize::MAX), 1 - self.height().max(1) as isize)
    }

    /// `isize::MIN` and `isize::MAX` mean the start and the end.
    pub fn scroll(&mut self, rows: isize) {
        self.following = rows == isize::MAX || (self.following && rows > 0);
        self.top = match rows {
            isize::MIN => (0, 0),
            isize::MAX => self.top,
            _ => self.walk(self.top, rows),
        };
    }

    /// Brings `offset` on screen, a little below the top.
    pub fn reveal(&mut self, offset: u64) {
        let start = self.document.segment_start(offset);
        let anchor = (start, self.document.place_in_text(start, offset));
        self.following = false;
        self.spot = Some((offset, anchor));
        self.top = self.walk(anchor, -((self.height() / 4).min(3) as isize));
        if let Some(segment) = self.document.segment(start).filter(|_| !self.shape.wrap) {
            let column = cells::width(segment.text.get(..anchor.1).unwrap_or_default());
            let half = usize::from(self.shape.size.width) / 2;
            self.shift = if column < half * 3 / 2 { 0 } else { column - half };
        }
    }

    /// Where a search starts: at the last jump while that is on screen, else at the top.
    pub fn search_origin(&self, forward: bool) -> u64 {
        let on_screen = |&(_, (start, at)): &(u64, Anchor)| {
            let mut segments = self.shown.iter().filter(|shown| shown.segment.bytes.start == start);
            segments.any(|shown| shown.rows.iter().any(|row| (row.bytes.start..=row.bytes.end).contains(&at)))
        };
        let top = self.top.0 + self.top.1 as u64;
        self.spot.filter(on_screen).map_or(top, |(offset, _)| offset + u64::from(forward))
    }

    /// To be called when the file has changed.
    pub fn forget_layout(&mut self) {
        let start = self.document.segment_start(self.top.0.min(self.document.len.saturating_sub(1)));
        self.top = if start == self.top.0 { self.top } else { (start, 0) };
        self.laid_out = None;
    }

    pub fn resize(&mut self, shape: Shape) {
        self.shape = shape;
    }

    pub fn lay_out(&mut self, reach: &Reach) {
        if self.following {
            self.top = self.last_top();
        }
        if self.laid_out == Some((self.top, self.shape)) {
            return;
        }
        if self.fill() > 0 && !self.at_start() {
            self.top = self.last_top();
            self.fill();
        }
        self.laid_out = Some((self.top, self.shape));
        let visible_bytes = 4 * (self.shift + usize::from(self.shape.size.width));
        for shown in &mut self.shown {
            let from = shown.rows.first().map_or(0, |row| row.bytes.start);
            let to = shown.rows.last().map_or(0, |row| row.bytes.end.min(row.bytes.start + visible_bytes));
            let links = reach.links(shown.segment.text.get(from..to).unwrap_or_default());
            shown.links =
                links.into_iter().map(|(at, link)| (from + at.start..from + at.end, link)).collect();
        }
    }

    /// Returns the number of rows left empty.
    fn fill(&mut self) -> usize {
        let (mut next, mut room) = (self.top.0, self.height());
        let (mut line, mut starts_line) = (self.document.line_at(next), self.document.starts_line(next));
        self.shown.clear();
        self.at_end = room > 0;
        while let Some((segment, mut rows)) = self.rows_at(next) {
            if self.shown.is_empty() {
                rows.drain(..row_holding(&rows, self.top.1));
            }
            self.at_end = rows.len() <= room;
            if room == 0 {
                break;
            }
            rows.truncate(room);
            room -= rows.len();
            next = segment.bytes.end;
            let ends_line = segment.ends_line;
            self.shown.push(Shown { segment, rows, line, starts_line, links: Vec::new() });
            (line, starts_line) = (line.map(|line| line + usize::from(ends_line)), ends_line);
        }
        room
    }

    /// The links on screen, in reading order.
    pub fn links(&self) -> impl DoubleEndedIterator<Item = (Anchor, &Link)> {
        self.shown.iter().flat_map(|shown| {
            shown.links.iter().map(|(range, link)| ((shown.segment.bytes.start, range.start), link))
        })
    }
}

fn row_holding(rows: &[Row], offset: usize) -> usize {
    rows.iter().rposition(|row| row.bytes.start <= offset).unwrap_or(0)
}
