//! A screen that is one list: warnings, the activity feed, findings, search hits, known runs.

use std::path::PathBuf;
use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use rayon::prelude::*;

use super::cells;
use super::chrome::{frame, inside, padded, rule, split_bottom, split_top};
use super::filter::Filter;
use super::list::{Cursor, ListRow};
use super::theme::Theme;
use crate::board::search::Pattern;
use crate::rules::findings::Finding;
use crate::rundir::{Place, text};

/// Rows kept under the list for the whole text of the chosen item.
const FOOT: usize = 5;

#[derive(Clone, PartialEq)]
pub enum Target {
    Place(Place),
    Run(PathBuf),
}

#[derive(Clone, PartialEq)]
pub struct Item {
    /// The first column.
    pub label: String,
    pub style: Style,
    pub text: String,
    /// Shown at the right.
    pub note: String,
    /// Shown only under the list.
    pub more: String,
    pub target: Option<Target>,
    /// A finding has only this and its label until it is shown or filtered, since a run may have thousands.
    pub sketch: Option<Arc<Finding>>,
}

impl Item {
    fn is(&self, other: &Self) -> bool {
        let sketches = self.sketch.as_ref().zip(other.sketch.as_ref());
        sketches.map_or_else(|| self == other, |(own, other)| own.verifier == other.verifier)
    }
}

pub enum Topic {
    Warnings,
    Activity,
    Findings,
    Hits(Pattern),
    Attachments,
    Runs,
}

pub struct Menu {
    pub topic: Topic,
    title: String,
    items: Vec<Item>,
    /// The items that pass the filter.
    rows: Vec<usize>,
    filter: String,
    label_width: usize,
    pub cursor: Cursor,
    /// The run has changed since the items were made.
    pub is_stale: bool,
}

impl Menu {
    pub fn new(topic: Topic, title: impl Into<String>, items: Vec<Item>) -> Self {
        let (title, cursor) = (title.into(), Cursor::default());
        let mut menu = Self {
            topic,
            title,
            items: Vec::new(),
            rows: Vec::new(),
            filter: String::new(),
            label_width: 0,
            cursor,
            is_stale: true,
        };
        menu.replace(items, |_| ());
        menu
    }

    pub fn chosen(&self) -> Option<&Item> {
        self.rows.get(self.cursor.index).map(|&row| &self.items[row])
    }

    /// The cursor stays on its item. Here and below, `finish` gives an item its words.
    pub fn replace(&mut self, items: Vec<Item>, finish: impl Fn(&mut Item) + Sync) {
        let chosen = self.chosen().cloned();
        self.items = items;
        self.label_width = self.items.iter().map(|item| cells::width(&item.label)).max().unwrap_or(0);
        self.select(chosen, finish);
    }

    pub fn filter(&self) -> &str {
        &self.filter
    }

    pub fn set_filter(&mut self, filter: &str, finish: impl Fn(&mut Item) + Sync) {
        filter.clone_into(&mut self.filter);
        self.select(self.chosen().cloned(), finish);
    }

    fn select(&mut self, chosen: Option<Item>, finish: impl Fn(&mut Item) + Sync) {
        let filter = Filter::new(&self.filter);
        let kept = |filter: &mut Filter, (row, item): (usize, &mut Item)| {
            finish(item);
            filter.passes(|| [&*item.label, &item.text, &item.note]).then_some(row)
        };
        self.rows = if self.filter.is_empty() {
            (0..self.items.len()).collect()
        } else {
            self.items
                .par_iter_mut()
                .enumerate()
                .with_min_len(512)
                .map_with(filter, kept)
                .flatten_iter()
                .collect()
        };
        if let Some(index) =
            chosen.and_then(|chosen| self.rows.iter().position(|&row| self.items[row].is(&chosen)))
        {
            self.cursor.follow(index);
        }
    }

    fn parts(area: Rect) -> (Rect, Rect) {
        split_bottom(inside(area), if area.height >= 14 { FOOT } else { 0 })
    }

    pub fn settle(&mut self, area: Rect, finish: impl Fn(&mut Item)) {
        self.cursor.fit(self.rows.len(), Self::parts(area).0);
        let shown = self.cursor.visible().chain([self.cursor.index]).filter_map(|index| self.rows.get(index));
        shown.for_each(|&row| finish(&mut self.items[row]));
    }

    /// Says whether the click was on the row already chosen.
    pub fn click(&mut self, at: Position) -> bool {
        self.cursor.row_at(at).is_some_and(|row| std::mem::replace(&mut self.cursor.index, row) == row)
    }

    pub fn draw(&self, buffer: &mut Buffer, area: Rect, theme: &Theme) {
        let filter = if self.filter.is_empty() { String::new() } else { format!(" /{}", self.filter) };
        let title = Line::from(vec![
            Span::styled(self.title.as_str(), theme.heading()),
            Span::styled(format!(" · {}", self.rows.len()), theme.faint),
            Span::styled(filter, theme.attention),
        ]);
        frame(buffer, area, title, Line::styled(self.cursor.position(), theme.faint), theme.accent);
        let (list, foot) = Self::parts(area);
        let label_width = self.label_width.min(usize::from(list.width) * 2 / 5);
        self.cursor.draw(buffer, true, theme, |row| {
            let item = &self.items[self.rows[row]];
            let label = Span::styled(cells::pad(&item.label, label_width) + "  ", item.style);
            let words = self.marked(&text::one_line(&item.text), usize::MAX, theme).swap_remove(0);
            ListRow(
                std::iter::once(label).chain(words).collect(),
                Line::styled(item.note.as_str(), theme.faint),
            )
        });
        let Some(item) = self.chosen() else {
            let nothing = match self.topic {
                _ if !self.items.is_empty() => "Nothing passes the filter",
                Topic::Warnings => "Nothing is amiss",
                Topic::Activity => "Nothing has happened yet",
                Topic::Findings => "No unit has made a claim for a verifier to check",
                Topic::Hits(_) => "No report has such a line",
                Topic::Attachments | Topic::Runs => "None",
            };
            return cells::put(buffer, padded(list), &Line::styled(nothing, theme.faint));
        };
        let (edge, foot) = split_top(foot, 1);
        rule(buffer, edge, Line::styled(item.label.as_str(), item.style), Line::default(), theme);
        let mut lines = self.marked(&item.text, padded(foot).width.into(), theme);
        lines.extend(cells::wrap(&Line::styled(item.more.as_str(), theme.faint), padded(foot).width.into()));
        cells::put_all(buffer, padded(foot), &lines);
    }

    fn marked(&self, text: &str, cells: usize, theme: &Theme) -> Vec<Line<'static>> {
        let marks = match &self.topic {
            Topic::Hits(pattern) => pattern.all_in(text).map(|range| (range, theme.found())).collect(),
            _ => Vec::new(),
        };
        cells::rows(text, cells).iter().map(|row| cells::styled_row(text, row, &marks)).collect()
    }
}
