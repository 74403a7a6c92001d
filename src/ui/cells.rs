//! Text measured in terminal cells. Everything drawn passes through [`put`], which makes it inert.

use std::borrow::Cow;
use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::rundir::text::stand_in;

const TAB: &str = "        ";

/// What is drawn for one grapheme that starts at `column`.
fn glyph(grapheme: &str, column: usize) -> Cow<'_, str> {
    match grapheme.chars().find_map(stand_in) {
        None => grapheme.into(),
        Some(_) if grapheme == "\t" => TAB[column % TAB.len()..].into(),
        Some(visible) => visible.to_string().into(),
    }
}

fn advance(column: usize, text: &str) -> usize {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return column + text.len();
    }
    text.graphemes(true).fold(column, |column, grapheme| column + glyph(grapheme, column).width())
}

pub fn width(text: &str) -> usize {
    advance(0, text)
}

pub fn line_width(line: &Line) -> usize {
    line.spans.iter().fold(0, |column, span| advance(column, &span.content))
}

/// `text`, then spaces up to `cells`.
pub fn pad(text: &str, cells: usize) -> String {
    format!("{text}{}", " ".repeat(cells.saturating_sub(width(text))))
}

/// `text` in exactly `cells`. It loses its start if it must, since ids differ at their ends.
pub fn fit_end(text: &str, cells: usize) -> String {
    if width(text) <= cells {
        return pad(text, cells);
    }
    let end = text.grapheme_indices(true).map(|(at, _)| &text[at..]).find(|end| width(end) < cells);
    pad(&format!("…{}", end.unwrap_or_default()), cells)
}

/// Draws `line` in the first row of `area`, ending in an ellipsis if it does not fit.
pub fn put(buffer: &mut Buffer, area: Rect, line: &Line) {
    put_shifted(buffer, area, line, 0);
}

/// Draws `line` against the right edge of `area` and returns what is left of the row.
pub fn put_right(buffer: &mut Buffer, area: Rect, line: &Line) -> Rect {
    let taken = line_width(line).min(area.width.into()) as u16;
    put(buffer, Rect { x: area.right() - taken, width: taken, ..area }, line);
    Rect { width: area.width - taken, ..area }
}

/// Draws as many of `lines` as fit, one a row.
pub fn put_all<'a>(buffer: &mut Buffer, area: Rect, lines: impl IntoIterator<Item = &'a Line<'a>>) {
    for (row, line) in area.rows().zip(lines) {
        put(buffer, row, line);
    }
}

/// Like [`put`], less the first `shift` columns.
pub fn put_shifted(buffer: &mut Buffer, area: Rect, line: &Line, shift: usize) {
    let area = area.intersection(buffer.area);
    if area.is_empty() {
        return;
    }
    let mut column = 0;
    let mut last_drawn = (area.x, 0);
    for span in &line.spans {
        let style = line.style.patch(span.style);
        for grapheme in span.content.graphemes(true) {
            let glyph = glyph(grapheme, column);
            let (start, cells) = (column, glyph.width());
            column += cells;
            if start < shift || cells == 0 {
                continue;
            }
            if column - shift > area.width.into() {
                let (x, cells) = last_drawn;
                let x = if x + cells < area.right() { x + cells } else { x };
                buffer.set_stringn(x, area.y, "…", 1, style);
                return;
            }
            last_drawn = (area.x + (start - shift) as u16, cells as u16);
            buffer.set_stringn(last_drawn.0, area.y, &glyph, cells, style);
        }
    }
}

/// One screen row of a wrapped line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    pub bytes: Range<usize>,
    /// Later rows hang under the first row's text.
    pub indent: usize,
}

/// The bytes of a line's indent, with any line number or bullet after it.
fn lead(text: &str) -> usize {
    let indented = text.trim_start_matches([' ', '\t']);
    let after_number = indented.trim_start_matches(|c: char| c.is_ascii_digit()).trim_start_matches('.');
    let rest = after_number.strip_prefix(' ').filter(|_| indented.len() < text.len()).unwrap_or(indented);
    text.len() - rest.trim_prefix("- ").len()
}

/// Breaks one line at spaces where it can, and anywhere where it must. The rows hold every byte, in order.
pub fn rows(text: &str, cells: usize) -> Vec<Row> {
    // No byte is drawn wider than a tab, so such a line fits unmeasured.
    if text.len() <= cells / TAB.len() {
        return vec![Row { bytes: 0..text.len(), indent: 0 }];
    }
    let lead = lead(text);
    let hanging = width(&text[..lead]).min(cells / 2);
    let mut rows = Vec::new();
    let (mut start, mut indent, mut column) = (0, 0, 0);
    let mut after_space = 0;
    for (at, grapheme) in text.grapheme_indices(true) {
        while at > start && advance(column, grapheme) > cells {
            let end = if after_space > start.max(lead) { after_space } else { at };
            rows.push(Row { bytes: start..end, indent });
            (start, indent) = (end, hanging);
            column = advance(indent, &text[start..at]);
        }
        column = advance(column, grapheme);
        if grapheme == " " {
            after_space = at + 1;
        }
    }
    rows.push(Row { bytes: start..text.len(), indent });
    rows
}

/// Styles over byte ranges of a line. Later ones are laid over earlier ones.
pub type Marks = Vec<(Range<usize>, Style)>;

pub fn styled_row(text: &str, row: &Row, marks: &Marks) -> Line<'static> {
    let Range { start, end } = row.bytes;
    let marks: Vec<_> = marks.iter().filter(|(range, _)| range.start < end && range.end > start).collect();
    let inner_edges = marks.iter().flat_map(|(range, _)| [range.start.max(start), range.end.min(end)]);
    let mut edges: Vec<_> = inner_edges.chain([start, end]).filter(|&at| text.is_char_boundary(at)).collect();
    edges.sort_unstable();
    edges.dedup();
    let pieces = edges.array_windows().map(|&[from, to]| {
        let over = marks.iter().filter(|(range, _)| range.contains(&from));
        Span::styled(text[from..to].to_owned(), over.fold(Style::new(), |all, mark| all.patch(mark.1)))
    });
    std::iter::once(Span::raw(" ".repeat(row.indent))).chain(pieces).collect()
}

pub fn wrap(line: &Line, cells: usize) -> Vec<Line<'static>> {
    let (mut text, mut marks) = (String::new(), Marks::new());
    for span in &line.spans {
        marks.push((text.len()..text.len() + span.content.len(), line.style.patch(span.style)));
        text.push_str(&span.content);
    }
    rows(&text, cells).iter().map(|row| styled_row(&text, row, &marks)).collect()
}

pub fn wrap_all(lines: &[Line], cells: u16) -> Vec<Line<'static>> {
    lines.iter().flat_map(|line| wrap(line, cells.into())).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn drawn(text: &str, cells: u16) -> Buffer {
        let mut buffer = Buffer::empty(Rect::new(0, 0, cells, 1));
        put(&mut buffer, Rect::new(0, 0, 99, 9), &Span::raw(text).into());
        buffer
    }

    #[test]
    fn a_cut_never_splits_a_wide_character() {
        assert_eq!(drawn("設定ab", 4), Buffer::with_lines(["設… "]));
        assert_eq!(drawn("a設定", 4), Buffer::with_lines(["a設…"]));
        assert_eq!(drawn("設定", 4), Buffer::with_lines(["設定"]));
    }

    #[test]
    fn a_long_id_keeps_its_end() {
        assert_eq!([fit_end("IT-a", 5), fit_end("IT-src_a.rs", 5)], ["IT-a ", "…a.rs"]);
    }

    #[test]
    fn tabs_reach_their_stops_and_controls_are_shown() {
        assert_eq!(drawn("ab\tc\x1b[2J", 13), Buffer::with_lines(["ab      c␛[2J"]));
    }

    #[test]
    fn wrapped_rows_hang_under_an_indented_line() {
        let wrapped = wrap(&Line::raw("  one two three"), 10);
        assert_eq!(wrapped.iter().map(Line::to_string).collect::<Vec<_>>(), ["  one two ", "  three"]);
    }

    proptest! {
        #![proptest_config(crate::rundir::seeded())]
        #[test]
        fn wrapping_keeps_every_byte_and_fits(text in "[a-c \t設é\u{301}\x1b]{0,80}", cells in 16usize..40) {
            let rows = rows(&text, cells);
            prop_assert_eq!(rows.iter().map(|row| &text[row.bytes.clone()]).collect::<String>(), text.as_str());
            for row in &rows {
                prop_assert!(line_width(&styled_row(&text, row, &Marks::new())) <= cells);
            }
        }
    }
}
