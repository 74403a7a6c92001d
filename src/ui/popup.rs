//! A box of text over the screen: the help, or a preview that waits for a yes.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use ratatui::widgets::{Clear, Widget};

use super::cells;
use super::chrome::{frame, inside, more_below, padded};
use super::list::Scroll;
use super::theme::Theme;

/// Of a popup that is prose.
pub const WIDTH: u16 = 72;

pub struct Popup {
    title: String,
    width: u16,
    lines: Vec<Line<'static>>,
    wrapped: Vec<Line<'static>>,
    pub scroll: Scroll,
    pub area: Rect,
}

impl Popup {
    pub fn new(title: impl Into<String>, width: u16, lines: Vec<Line<'static>>) -> Self {
        Self {
            title: title.into(),
            width,
            lines,
            wrapped: Vec::new(),
            scroll: Scroll::default(),
            area: Rect::ZERO,
        }
    }

    pub fn settle(&mut self, screen: Rect) {
        let width = self.width.min(screen.width);
        self.wrapped = cells::wrap_all(&self.lines, width.saturating_sub(4));
        let height = (self.wrapped.len() + 2).min(screen.height.into()) as u16;
        self.area = Rect::new(
            screen.x + (screen.width - width) / 2,
            screen.y + (screen.height - height) / 2,
            width,
            height,
        );
        self.scroll.fit(self.wrapped.len(), inside(self.area));
    }

    pub fn draw(&self, buffer: &mut Buffer, theme: &Theme) {
        // What lies behind recedes, so that its selection is not taken for the popup's.
        buffer.set_style(buffer.area, ratatui::style::Style::reset().patch(theme.border));
        Clear.render(self.area, buffer);
        let below = self.scroll.draw(buffer, padded(inside(self.area)), &self.wrapped);
        frame(
            buffer,
            self.area,
            Line::styled(self.title.as_str(), theme.heading()),
            more_below(below, None, theme),
            theme.accent,
        );
    }
}
