//! The five panes over one run: what each lists, what is selected, and how they follow one another.

mod detail;
mod header;
mod layout;
mod rows;
mod view;

use std::time::{Duration, SystemTime};

use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

pub use self::detail::Detail;
use self::layout::Layout;
use super::chrome::{inside, padded, split_top};
use super::keys::Action;
use super::links::Reach;
use super::list::{Cursor, Scroll};
use super::menu::passes;
use super::settings::Settings;
use super::theme::Theme;
use super::{Options, cells};
use crate::board::warnings::Warning;
use crate::board::{Applied, Board, STALL, Update};
use crate::rules::questions::Question;
use crate::rules::standing::Answer;
use crate::rules::steps;
use crate::rundir::personal::{Drafts, ReadMarks};
use crate::rundir::{Class, Id};

/// How stale the warnings may get while only reports are changing.
const WARNINGS_AGE: Duration = Duration::from_millis(900);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pane {
    Clusters,
    Units,
    Verifiers,
    Critics,
    Batch,
}

impl Pane {
    pub const ALL: [Self; 5] = [Self::Clusters, Self::Units, Self::Verifiers, Self::Critics, Self::Batch];
    const KEYS: [Action; 5] =
        [Action::Clusters, Action::Units, Action::Verifiers, Action::Critics, Action::Batch];
}

#[derive(Default)]
struct List {
    /// Indexes into the board's own list. In the clusters pane, 0 is the whole job and cluster `n` is `n + 1`.
    rows: Vec<usize>,
    cursor: Cursor,
    /// The name of the selected item, which outlasts any change of rows.
    selected: Option<String>,
    filter: String,
    state: Option<&'static str>,
}

pub struct Dashboard {
    pub board: Board,
    pub reach: Reach,
    pub marks: ReadMarks,
    pub drafts: Drafts,
    pub warnings: Vec<Warning>,
    pub focus: Pane,
    options: Options,
    lists: [List; 5],
    zoomed: bool,
    layout: Layout,
    header: Vec<header::Row>,
    /// Wrapped to its pane, or absent when it has to be built again.
    detail: Option<(Line<'static>, Vec<Line<'static>>)>,
    detail_scroll: Scroll,
    now: SystemTime,
    warned: Option<SystemTime>,
}

impl Dashboard {
    pub fn new(board: Board, options: Options, now: SystemTime) -> Self {
        let root = board.dir.root();
        let mut dashboard = Self {
            reach: Reach::new(root, board.run.config.repo.as_deref()),
            marks: ReadMarks::load(root),
            drafts: Drafts::load(root),
            warnings: Vec::new(),
            focus: if board.questions.all.iter().any(Question::needs_owner) {
                Pane::Batch
            } else {
                Pane::Units
            },
            board,
            options,
            lists: Default::default(),
            zoomed: false,
            layout: Layout::default(),
            header: Vec::new(),
            detail: None,
            detail_scroll: Scroll::default(),
            now,
            warned: None,
        };
        Pane::ALL.into_iter().for_each(|pane| dashboard.relist(pane));
        dashboard.set_time(now);
        dashboard
    }

    fn list(&self, pane: Pane) -> &List {
        &self.lists[pane as usize]
    }

    fn item(&self, pane: Pane) -> Option<usize> {
        self.list(pane).rows.get(self.list(pane).cursor.index).copied()
    }

    /// The selected cluster, unless the whole job is selected.
    pub fn cluster(&self) -> Option<usize> {
        self.item(Pane::Clusters)?.checked_sub(1)
    }

    /// The cluster that the focus is in.
    pub fn cluster_in_focus(&self) -> Option<usize> {
        let of_unit = self.item(Pane::Units).map(|unit| self.board.run.work.cluster_of(unit));
        self.cluster().or(of_unit.filter(|_| self.focus == Pane::Units))
    }

    /// The unit, verifier or critic that the focus is on.
    pub fn id(&self) -> Option<&Id> {
        self.id_at(self.focus, self.item(self.focus)?)
    }

    /// The selected question, or the latest about the selected id.
    pub fn question(&self) -> Option<&Question> {
        match self.focus {
            Pane::Batch => self.board.questions.all.get(self.item(Pane::Batch)?),
            _ => self.board.questions.of_id(self.id()?).max_by_key(|question| question.needs_owner()),
        }
    }

    pub fn open_questions(&self) -> usize {
        self.board.questions.all.iter().filter(|question| question.needs_owner()).count()
    }

    pub fn apply(&mut self, updates: Vec<Update>, now: SystemTime) -> Applied {
        let shown = self.id().cloned();
        let applied = self.board.apply(updates, now);
        let concerns = |id: &Id| shown.as_ref().is_none_or(|shown| id.contains(shown.as_str()));
        if applied.is_broad {
            self.reach = Reach::new(self.board.dir.root(), self.board.run.config.repo.as_deref());
            self.warned = None;
        }
        if applied.is_broad || applied.ids.is_empty() || applied.ids.iter().any(concerns) {
            self.detail = None;
        }
        Pane::ALL
            .into_iter()
            .filter(|&pane| applied.is_broad || pane != Pane::Batch)
            .for_each(|pane| self.relist(pane));
        applied
    }

    /// Asks the questions afresh, with what the reports say now.
    pub fn rederive_questions(&mut self) {
        self.board.derive_questions();
        self.relist(Pane::Batch);
    }

    /// Everything that a pane lists when it has no filter.
    fn candidates(&self, pane: Pane) -> Vec<usize> {
        let (board, work) = (&self.board, &self.board.run.work);
        match (pane, self.cluster()) {
            (Pane::Clusters, _) => (usize::from(work.clusters.len() < 2)..=work.clusters.len()).collect(),
            (Pane::Units, Some(cluster)) => work.range(cluster).collect(),
            (Pane::Units, None) => (0..work.len()).collect(),
            (Pane::Verifiers, Some(cluster)) if work.clusters.len() > 1 => {
                let first = board.verifiers_of(0..work.range(cluster).start).len();
                (first..first + board.verifiers_of(work.range(cluster)).len()).collect()
            }
            (Pane::Verifiers, _) => (0..board.verifiers.len()).collect(),
            (Pane::Critics, _) => (0..board.critics.len()).collect(),
            (Pane::Batch, _) => board.questions.in_order(),
        }
    }

    fn relist(&mut self, pane: Pane) {
        let (mut rows, list) = (self.candidates(pane), self.list(pane));
        rows.retain(|&item| {
            list.state.is_none_or(|state| self.has_state(pane, item, state))
                && (list.filter.is_empty() || passes(&list.filter, &self.searchable(pane, item)))
        });
        // A question is renamed when the lead writes it up.
        let renamed = list
            .selected
            .as_ref()
            .filter(|_| pane == Pane::Batch)
            .and_then(|id| self.board.questions.named(id));
        let selected = renamed.map(|question| question.id.as_str()).or(list.selected.as_deref());
        let is_selected = |&item: &usize| Some(self.name(pane, item)) == selected;
        let has_stayed = rows.get(list.cursor.index).is_some_and(is_selected);
        let index = if has_stayed { Some(list.cursor.index) } else { rows.iter().position(is_selected) };
        let list = &mut self.lists[pane as usize];
        list.cursor.follow(index.unwrap_or(list.cursor.index));
        list.cursor.fit(rows.len(), list.cursor.area);
        list.rows = rows;
        self.note_selection(pane);
    }

    fn note_selection(&mut self, pane: Pane) {
        let selected = self.item(pane).map(|item| self.name(pane, item).to_owned());
        if selected != self.list(pane).selected && pane == self.focus {
            self.forget_detail();
        }
        self.lists[pane as usize].selected = selected;
    }

    fn forget_detail(&mut self) {
        (self.detail, self.detail_scroll) = (None, Scroll::default());
    }

    /// Moves a pane's cursor to the first row that `fits`, and says whether one does.
    fn point(&mut self, pane: Pane, fits: impl Fn(&Self, usize) -> bool) -> bool {
        let Some(index) = self.list(pane).rows.iter().position(|&item| fits(self, item)) else {
            return false;
        };
        self.lists[pane as usize].cursor.index = index;
        self.note_selection(pane);
        true
    }

    /// Selects a row of the focused pane, and points the other panes at what goes with it.
    fn select(&mut self, index: usize) {
        let focus = self.focus;
        self.lists[focus as usize].cursor.index = index;
        self.note_selection(focus);
        if focus == Pane::Clusters {
            for pane in [Pane::Units, Pane::Verifiers] {
                self.lists[pane as usize].cursor.index = 0;
                self.relist(pane);
            }
        }
        let Some(id) = self.id().cloned() else { return };
        let unit = id.verifies().map_or(id.as_str(), |(unit, _)| unit);
        for pane in Pane::ALL.into_iter().filter(|&pane| pane != focus) {
            self.point(pane, |dashboard, item| {
                dashboard.id_at(pane, item).is_some_and(|other| match (pane, id.class()) {
                    (Pane::Units, _) => other.as_str() == unit,
                    (Pane::Verifiers, Class::Unit) => other.verifies().is_some_and(|(of, _)| of == unit),
                    _ => *other == id,
                })
            });
        }
    }

    fn set_focus(&mut self, pane: Pane) {
        self.focus = pane;
        self.forget_detail();
    }

    /// Focuses the row of `id`, if a pane lists it.
    pub fn show_id(&mut self, id: &Id) {
        for pane in [Pane::Units, Pane::Verifiers, Pane::Critics] {
            if self.point(pane, |dashboard, item| dashboard.id_at(pane, item) == Some(id)) {
                self.set_focus(pane);
            }
        }
    }

    /// The nearest row in this direction that has a report.
    pub fn neighbour(&self, direction: isize) -> Option<&Id> {
        let list = self.list(self.focus);
        let indexes =
            (1..).map_while(|steps| list.rows.get(list.cursor.index.checked_add_signed(steps * direction)?));
        indexes
            .filter_map(|&item| self.id_at(self.focus, item))
            .find(|id| self.board.run.report(id).is_some())
    }

    /// Goes to the next question that waits for the owner: for an answer first, else for its next step.
    pub fn next_question(&mut self) -> bool {
        self.clear_filters(Pane::Batch);
        let (list, board) = (self.list(Pane::Batch), &self.board);
        let start = if self.focus == Pane::Batch { list.cursor.index + 1 } else { 0 };
        let waits = |&index: &usize| {
            let question = &board.questions.all[list.rows[index]];
            let is_lost = matches!(question.answer, Some(Answer::Receipt(_, None)));
            question.needs_owner() || is_lost || steps::next(&board.run, &board.questions, question).is_some()
        };
        let Some(index) = (start..list.rows.len()).chain(0..start.min(list.rows.len())).find(waits) else {
            return false;
        };
        self.set_focus(Pane::Batch);
        self.select(index);
        true
    }

    pub fn filter(&self) -> &str {
        &self.list(self.focus).filter
    }

    pub fn set_filter(&mut self, filter: &str) {
        filter.clone_into(&mut self.lists[self.focus as usize].filter);
        self.refilter(self.focus);
    }

    fn refilter(&mut self, pane: Pane) {
        self.relist(pane);
        if pane == Pane::Clusters {
            [Pane::Units, Pane::Verifiers].into_iter().for_each(|pane| self.relist(pane));
        }
    }

    /// Says whether the pane had any.
    fn clear_filters(&mut self, pane: Pane) -> bool {
        let list = &mut self.lists[pane as usize];
        let had_any = list.state.take().is_some() | !std::mem::take(&mut list.filter).is_empty();
        self.refilter(pane);
        had_any
    }

    /// Goes through the states that the pane's rows are in, and then back to all of them.
    fn next_state_filter(&mut self) {
        let mut states: Vec<_> =
            self.candidates(self.focus).into_iter().flat_map(|item| self.states(self.focus, item)).collect();
        states.sort_unstable();
        let list = &mut self.lists[self.focus as usize];
        list.state = states.into_iter().find(|&state| Some(state) > list.state);
        self.refilter(self.focus);
    }

    fn step(&mut self, rows: isize) {
        let mut cursor = self.list(self.focus).cursor;
        cursor.step(rows);
        self.select(cursor.index);
    }

    /// The actions that only move about the dashboard.
    pub fn act(&mut self, action: Action) {
        let turned = |by: usize| Pane::ALL[(self.focus as usize + by) % Pane::ALL.len()];
        let half_detail = (self.layout.detail.height / 2).max(1) as isize;
        match action {
            Action::Next | Action::Right => self.set_focus(turned(1)),
            Action::Previous | Action::Left => self.set_focus(turned(Pane::ALL.len() - 1)),
            Action::Zoom => self.zoomed ^= true,
            Action::DetailDown => self.detail_scroll.step(half_detail),
            Action::DetailUp => self.detail_scroll.step(-half_detail),
            Action::FilterState => self.next_state_filter(),
            Action::Back => self.zoomed &= self.clear_filters(self.focus),
            _ => match Pane::KEYS.iter().position(|&key| key == action) {
                Some(pane) => self.set_focus(Pane::ALL[pane]),
                None => action
                    .rows(self.list(self.focus).cursor.page())
                    .into_iter()
                    .for_each(|rows| self.step(rows)),
            },
        }
    }

    fn pane_at(&self, at: Position) -> Option<Pane> {
        Pane::ALL.into_iter().rfind(|&pane| self.layout.panes[pane as usize].contains(at))
    }

    /// Says whether the click was on the row that already had the focus.
    pub fn click(&mut self, at: Position) -> bool {
        let Some(pane) = self.pane_at(at) else { return false };
        let row = self.list(pane).cursor.row_at(at);
        let is_again = pane == self.focus && row == Some(self.list(pane).cursor.index);
        self.set_focus(pane);
        row.into_iter().for_each(|row| self.select(row));
        is_again
    }

    pub fn wheel(&mut self, at: Position, rows: isize) {
        let Some(pane) = self.pane_at(at) else { return self.detail_scroll.step(rows) };
        self.set_focus(pane);
        self.step(rows.signum());
    }

    /// Brings what depends on the time up to date, and says whether the warnings were looked at again.
    pub fn set_time(&mut self, now: SystemTime) -> bool {
        self.now = now;
        let is_stale =
            self.warned.is_none_or(|then| now.duration_since(then).map_or(true, |age| age >= WARNINGS_AGE));
        if is_stale {
            (self.warnings, self.warned) = (self.board.warnings(now, STALL), Some(now));
        }
        is_stale
    }

    pub fn settle_header(&mut self, width: u16, theme: &Theme) {
        self.header = self.header_rows(width, theme);
    }

    pub fn below_header(&self, area: Rect) -> Rect {
        split_top(area, self.header.len()).1
    }

    pub fn settle(&mut self, area: Rect, settings: &Settings) {
        let board = &self.board;
        let clusters = board.clusters.len() + usize::from(board.clusters.len() > 1);
        let wants = [
            clusters,
            board.units.len(),
            board.verifiers.len(),
            board.critics.len(),
            board.questions.all.len(),
        ];
        let before = std::mem::replace(&mut self.layout, Layout::new(area, self.focus, self.zoomed, wants));
        for (list, area) in self.lists.iter_mut().zip(self.layout.panes) {
            list.cursor.fit(list.rows.len(), inside(area));
        }
        let text_area = padded(inside(self.layout.detail));
        if (self.detail.is_none() && !text_area.is_empty()) || before.detail != self.layout.detail {
            let Detail { title, lines } = self.describe(settings);
            self.detail = Some((title, cells::wrap_all(&lines, text_area.width)));
        }
        self.detail_scroll.fit(self.detail.as_ref().map_or(0, |(_, lines)| lines.len()), text_area);
    }
}
