//! The parts that every screen is made of: frames, rules, bars and the hint line.

use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Widget};

use super::cells;
use super::keys::Action;
use super::settings::Settings;
use super::theme::Theme;

pub fn split_top(area: Rect, rows: usize) -> (Rect, Rect) {
    let height = rows.min(area.height.into()) as u16;
    (Rect { height, ..area }, Rect { y: area.y + height, height: area.height - height, ..area })
}

pub fn split_bottom(area: Rect, rows: usize) -> (Rect, Rect) {
    split_top(area, usize::from(area.height).saturating_sub(rows))
}

pub fn split_left(area: Rect, columns: u16) -> (Rect, Rect) {
    let width = columns.min(area.width);
    (Rect { width, ..area }, Rect { x: area.x + width, width: area.width - width, ..area })
}

/// `area` less a column on each side.
pub fn padded(area: Rect) -> Rect {
    area.inner(Margin::new(1, 0))
}

/// What a frame around `area` leaves.
pub fn inside(area: Rect) -> Rect {
    area.inner(Margin::new(1, 1))
}

fn spaced(mut line: Line) -> Line {
    if cells::line_width(&line) > 0 {
        line.spans.insert(0, Span::raw(" "));
        line.spans.push(Span::raw(" "));
    }
    line.style = Style::reset().patch(line.style);
    line
}

/// Writes over a rule or the edge of a frame. The note is left out if both do not fit.
pub fn label(buffer: &mut Buffer, row: Rect, title: Line, note: Line) {
    let (mut room, title, note) = (padded(padded(row)), spaced(title), spaced(note));
    if cells::line_width(&title) + cells::line_width(&note) <= room.width.into() {
        room = cells::put_right(buffer, room, &note);
    }
    cells::put(buffer, room, &title);
}

pub fn rule(buffer: &mut Buffer, row: Rect, title: Line, note: Line, theme: &Theme) {
    cells::put(buffer, row, &Line::styled("─".repeat(row.width.into()), theme.border));
    label(buffer, row, title, note);
}

/// A rounded frame with a title at its top left and a note at its bottom right.
pub fn frame(buffer: &mut Buffer, area: Rect, title: Line, note: Line, border: Style) {
    Block::bordered().border_type(BorderType::Rounded).border_style(border).render(area, buffer);
    label(buffer, split_bottom(area, 1).1, Line::default(), note);
    label(buffer, split_top(area, 1).0, title, Line::default());
}

/// A bar of `cells` in which each part that is not empty gets at least one, and only a full bar looks full.
pub fn bar(parts: &[(usize, &'static str, Style)], cells: usize) -> Vec<Span<'static>> {
    let total = parts.iter().map(|part| part.0).sum::<usize>().max(1);
    let mut widths: Vec<_> = parts.iter().map(|part| (part.0 * cells / total).max(part.0.min(1))).collect();
    let used: usize = widths.iter().sum();
    if let Some(widest) = widths.iter_mut().max() {
        *widest = (*widest + cells).saturating_sub(used);
    }
    parts
        .iter()
        .zip(widths)
        .map(|(&(_, glyph, style), width)| Span::styled(glyph.repeat(width), style))
        .collect()
}

pub enum HintKey {
    Of(Action),
    /// A key that is not the user's to change, such as an option's letter.
    Fixed(String),
}

pub struct Hint(pub HintKey, pub String);

pub fn hint(action: Action, does: impl Into<String>) -> Hint {
    Hint(HintKey::Of(action), does.into())
}

pub fn fixed_hint(key: impl Into<String>, does: &str) -> Hint {
    Hint(HintKey::Fixed(key.into()), does.into())
}

/// As many of `hints` as fit, with `always` kept at the right.
pub fn hint_bar(buffer: &mut Buffer, row: Rect, hints: &[Hint], always: &[Hint], settings: &Settings) {
    let spans = |Hint(key, does): &Hint| {
        let key = match key {
            HintKey::Of(action) => settings.keymap.first(*action),
            HintKey::Fixed(key) => key.clone(),
        };
        [Span::styled(format!(" {key}"), settings.theme.heading()), Span::raw(format!(" {does} "))]
    };
    let mut room = cells::put_right(buffer, row, &always.iter().flat_map(spans).collect());
    for hint in hints {
        let line = Line::from(spans(hint).to_vec());
        let width = cells::line_width(&line);
        if width > room.width.into() {
            break;
        }
        cells::put(buffer, room, &line);
        room = split_left(room, width as u16).1;
    }
}

/// The note on a frame whose text goes on, with the key that scrolls it unless the hints give that.
pub fn more_below(rows: usize, key: Option<String>, theme: &Theme) -> Line<'static> {
    let key = key.map(|key| Span::styled(format!("{key} "), theme.heading()));
    let note = key.into_iter().chain([Span::styled(format!("↓ {rows} more"), theme.attention)]);
    note.filter(|_| rows > 0).collect()
}

/// A message in a small frame of its own, across the top of `area` or in its bottom right corner.
pub fn toast(buffer: &mut Buffer, area: Rect, text: &str, style: Style, is_at_top: bool) {
    let is_wide = is_at_top || text.len() > 200;
    let width = if is_wide { area.width } else { (area.width - area.width / 5 * 3).max(40).min(area.width) };
    let lines = cells::wrap(&Line::raw(text), width.saturating_sub(4).into());
    let column = split_left(area, area.width - width).1;
    let rows = lines.len().min(10) + 2;
    let area = if is_at_top { split_top(column, rows).0 } else { split_bottom(column, rows).1 };
    Clear.render(area, buffer);
    frame(buffer, area, Line::default(), Line::default(), style);
    cells::put_all(buffer, padded(inside(area)), &lines);
}

/// A length of time in its largest unit.
pub fn brief(time: Duration) -> String {
    match time.as_secs() {
        seconds @ 0..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m", seconds / 60),
        seconds @ 3600..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

pub fn since(then: Timestamp, now: SystemTime) -> Duration {
    SystemTime::try_from(then).ok().and_then(|then| now.duration_since(then).ok()).unwrap_or_default()
}
