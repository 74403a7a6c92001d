//! A cursor in a list of any length. Only the rows on screen are ever built.

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

use super::cells;
use super::chrome::padded;
use super::theme::Theme;

/// A row's text, and a note that is kept against its right edge.
#[derive(Default)]
pub struct ListRow<'a>(pub Line<'a>, pub Line<'a>);

#[derive(Clone, Copy, Default)]
pub struct Cursor {
    pub index: usize,
    first: usize,
    len: usize,
    pub area: Rect,
}

impl Cursor {
    /// Keeps the cursor inside a list of `len` rows and on screen in `area`.
    pub fn fit(&mut self, len: usize, area: Rect) {
        let height = usize::from(area.height).max(1);
        (self.len, self.area) = (len, area);
        self.index = self.index.min(len.saturating_sub(1));
        let lead = usize::from(height > 4);
        self.first = self
            .first
            .max((self.index + 1 + lead).saturating_sub(height))
            .min(self.index.saturating_sub(lead));
        self.first = self.first.min(len.saturating_sub(height));
    }

    /// Follows its item to `index`, staying on the same screen row where it can.
    pub fn follow(&mut self, index: usize) {
        self.first = (self.first + index).saturating_sub(self.index);
        self.index = index;
    }

    pub fn step(&mut self, rows: isize) {
        self.index = self.index.saturating_add_signed(rows).min(self.len.saturating_sub(1));
    }

    pub fn page(&self) -> usize {
        self.area.height.into()
    }

    pub fn row_at(&self, at: Position) -> Option<usize> {
        self.area
            .contains(at)
            .then(|| self.first + usize::from(at.y - self.area.y))
            .filter(|&row| row < self.len)
    }

    /// `3 of 40`, or nothing if every row is on screen.
    pub fn position(&self) -> String {
        if self.len > self.page() { format!("{} of {}", self.index + 1, self.len) } else { String::new() }
    }

    pub fn visible(&self) -> Range<usize> {
        self.first..self.len.min(self.first + self.page())
    }

    pub fn draw<'a>(
        &self,
        buffer: &mut Buffer,
        focused: bool,
        theme: &Theme,
        row: impl Fn(usize) -> ListRow<'a>,
    ) {
        self.draw_unselected(buffer, row);
        let Some((area, _)) = self.area.rows().zip(self.visible()).find(|(_, index)| *index == self.index)
        else {
            return;
        };
        if focused {
            buffer.set_style(area, theme.selected());
        } else {
            cells::put(buffer, area, &Line::styled("▎", theme.accent));
        }
    }

    pub fn draw_unselected<'a>(&self, buffer: &mut Buffer, row: impl Fn(usize) -> ListRow<'a>) {
        for (area, index) in self.area.rows().zip(self.first..self.len) {
            let ListRow(text, note) = row(index);
            let mut room = padded(area);
            let note_width = cells::line_width(&note);
            if note_width > 0 && note_width * 2 <= room.width.into() {
                room = cells::put_right(buffer, room, &note);
                room.width = room.width.saturating_sub(1);
            }
            cells::put(buffer, room, &text);
        }
    }
}

/// The rows that a wrapped text is scrolled by.
#[derive(Clone, Copy, Default)]
pub struct Scroll(usize);

impl Scroll {
    pub fn step(&mut self, rows: isize) {
        self.0 = self.0.saturating_add_signed(rows);
    }

    pub fn fit(&mut self, len: usize, area: Rect) {
        self.0 = self.0.min(len.saturating_sub(area.height.into()));
    }

    /// Draws `lines`, and returns how many are left below.
    pub fn draw(self, buffer: &mut Buffer, area: Rect, lines: &[Line]) -> usize {
        cells::put_all(buffer, area, lines.iter().skip(self.0));
        lines.len().saturating_sub(self.0 + usize::from(area.height))
    }
}
