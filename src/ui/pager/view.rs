//! Draws the pager: a title, perhaps a banner, then the text with a margin on its left.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};

use super::page::Shown;
use super::{Pager, Request};
use crate::rundir::Result;
use crate::ui::cells::{self, Marks, Row};
use crate::ui::chrome::{Hint, hint, rule, split_top};
use crate::ui::keys::Action;
use crate::ui::theme::{BOLD, Theme, UNDERLINED};

const NUMBER_WIDTH: u16 = 7;

impl Pager {
    fn banner_rows(&self, area: Rect) -> Vec<Line<'static>> {
        cells::wrap_all(self.banner.as_slice(), area.width.saturating_sub(2))
    }

    /// Where the text goes.
    pub(super) fn body_within(&self, area: Rect) -> Rect {
        let (_, below) = split_top(area, 1 + self.banner_rows(area).len());
        let margin = (1 + if self.page.numbers { NUMBER_WIDTH } else { 0 }).min(below.width);
        Rect { x: below.x + margin, width: (below.width - margin).saturating_sub(1), ..below }
    }

    fn rows(&self) -> impl Iterator<Item = (Rect, (&Shown, &Row))> {
        let rows = self.page.shown.iter().flat_map(|shown| shown.rows.iter().map(move |row| (shown, row)));
        self.body.rows().zip(rows)
    }

    pub fn click(&mut self, at: Position) -> Result<Option<Request>> {
        let under = self.rows().find(|(area, _)| area.contains(at)).and_then(|(area, (shown, row))| {
            let column = usize::from(at.x - area.x) + self.page.shift;
            let column_of = |offset: usize| {
                let before =
                    &shown.segment.text[row.bytes.start..offset.clamp(row.bytes.start, row.bytes.end)];
                row.indent + cells::width(before)
            };
            shown
                .links
                .iter()
                .find(|(range, _)| (column_of(range.start)..column_of(range.end)).contains(&column))
        });
        under.map(|(_, link)| link.clone()).map_or(Ok(None), |link| self.follow_link(&link))
    }

    pub fn draw(&self, buffer: &mut Buffer, area: Rect, theme: &Theme) {
        let (title, below) = split_top(area, 1);
        let trail = self.trail.last().map(|page| Span::styled(format!("{} › ", page.name), theme.faint));
        let name =
            trail.into_iter().chain([Span::styled(self.page.name.as_str(), theme.heading())]).collect();
        rule(buffer, title, name, self.position(theme), theme);
        for (row, line) in below.rows().zip(self.banner_rows(area)) {
            buffer.set_style(row, self.banner.as_ref().map_or_default(|banner| banner.style));
            cells::put(buffer, row.inner(ratatui::layout::Margin::new(1, 0)), &line);
        }
        if self.page.document.len == 0 {
            cells::put(buffer, self.body, &Line::styled("The file is empty.", theme.faint));
        }
        let mut marks = (None, Marks::new());
        for (row_area, (shown, row)) in self.rows() {
            if marks.0 != Some(shown.segment.bytes.start) {
                marks = (Some(shown.segment.bytes.start), self.marks(shown, theme));
            }
            let margin = Rect { x: area.x, width: row_area.x - area.x, ..row_area };
            cells::put_right(buffer, margin, &self.margin(shown, row, theme));
            cells::put_shifted(
                buffer,
                row_area,
                &cells::styled_row(&shown.segment.text, row, &marks.1),
                self.page.shift,
            );
        }
    }

    fn marks(&self, shown: &Shown, theme: &Theme) -> Marks {
        let (text, start) = (&shown.segment.text, shown.segment.bytes.start);
        let mut marks = if shown.starts_line { self.page.syntax.marks(text, theme) } else { Marks::new() };
        marks.extend(shown.links.iter().map(|(range, _)| {
            let chosen = self.page.chosen_link == Some((start, range.start));
            (range.clone(), if chosen { theme.selected() } else { theme.accent.patch(UNDERLINED) })
        }));
        marks.extend(self.pattern.iter().flat_map(|pattern| pattern.all_in(text)).map(|range| {
            let current = self.page.spot.is_some_and(|(_, anchor)| anchor == (start, range.start));
            (range, if current { theme.found().patch(BOLD).patch(UNDERLINED) } else { theme.found() })
        }));
        marks
    }

    fn margin(&self, shown: &Shown, row: &Row, theme: &Theme) -> Line<'static> {
        let cited =
            self.page.cited.as_ref().zip(shown.line).is_some_and(|(lines, line)| lines.contains(&line));
        let holds = |(start, at)| {
            start == shown.segment.bytes.start && (at == row.bytes.start || row.bytes.contains(&at))
        };
        let marked = cited || self.page.spot.is_some_and(|(_, anchor)| holds(anchor));
        let number = shown.line.filter(|_| self.page.numbers && shown.starts_line && row.bytes.start == 0);
        Line::from(vec![
            Span::styled(number.map_or_default(|line| format!("{line} ")), theme.faint),
            Span::styled(if marked { "▎" } else { " " }, theme.attention),
        ])
    }

    fn position(&self, theme: &Theme) -> Line<'static> {
        let page = &self.page;
        let lines =
            page.shown.first().and_then(|first| first.line).zip(page.shown.last().and_then(|last| last.line));
        let lines = lines.map_or_default(|(first, last)| {
            if first == last { format!("line {first} · ") } else { format!("lines {first}-{last} · ") }
        });
        let shown_to = page.shown.last().map_or(0, |last| last.segment.bytes.end);
        let share = match (page.at_start(), page.at_end) {
            (true, true) => "all".to_owned(),
            (_, true) => "end".to_owned(),
            _ => format!("{}%", (shown_to * 100 / page.document.len.max(1)).min(99)),
        };
        let state = match (self.is_unreadable, &self.seeking) {
            (true, _) => Span::styled("as last seen · ", theme.bad),
            (_, Some(_)) => Span::styled("searching · ", theme.attention),
            _ if page.following => Span::styled("following · ", theme.good),
            _ => Span::raw(""),
        };
        Line::from(vec![state, Span::styled(lines + &share, theme.faint)])
    }

    pub fn hints(&self, next_report: Option<&str>) -> Vec<Hint> {
        use Action::*;
        let page = &self.page;
        let chosen = page.links().any(|(at, _)| Some(at) == page.chosen_link);
        let next_report = next_report.filter(|_| page.at_end && self.trail.is_empty());
        let hints = [
            chosen.then(|| hint(Open, "open")),
            (!self.trail.is_empty()).then(|| hint(Back, "back")),
            next_report.map(|name| hint(Forward, format!("on to {name}"))),
            Some(hint(Search, "search")),
            self.pattern.is_some().then(|| hint(NextMatch, "next match")),
            page.links().next().map(|_| hint(Next, "links")),
            Some(hint(NextSection, "section")),
            page.document.file.as_ref().map(|_| hint(Follow, "follow")),
            Some(hint(Wrap, if self.wrap { "unwrap" } else { "wrap" })),
        ];
        hints.into_iter().flatten().collect()
    }
}
