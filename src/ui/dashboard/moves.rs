//! Moving about the panes, by key and by mouse, and filtering them.

use ratatui::layout::Position;

use super::{Dashboard, Pane};
use crate::rundir::{Class, Id};
use crate::ui::keys::Action;
use crate::ui::look::Standing;

impl Dashboard {
    /// Moves a pane's cursor to the first row that `fits`, and says whether one does.
    fn point(&mut self, pane: Pane, fits: impl Fn(&Self, usize) -> bool) -> bool {
        let Some(index) = self.list(pane).rows.iter().position(|&item| fits(self, item)) else {
            return false;
        };
        self.place(pane, index);
        true
    }

    fn place(&mut self, pane: Pane, index: usize) {
        let list = &mut self.lists[pane as usize];
        (list.cursor.index, list.is_placed) = (index, true);
        self.note_selection(pane);
    }

    /// Selects a row of the focused pane, and points the other panes at what goes with it.
    pub(super) fn select(&mut self, index: usize) {
        let focus = self.focus;
        self.place(focus, index);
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
        self.lists[pane as usize].is_placed = true;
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
        let waits =
            |&index: &usize| Standing::of(board, &board.questions.all[list.rows[index]]).waits_for_owner();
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
        let pane = self.focus;
        filter.clone_into(&mut self.lists[pane as usize].filter);
        self.refilter(pane);
        // Other rows may mention the name that was typed, but its own row is the one meant.
        let is_named = |&item: &usize| self.name(pane, item).eq_ignore_ascii_case(filter.trim());
        self.list(pane).rows.iter().position(is_named).into_iter().for_each(|index| self.select(index));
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
        let states = self.candidates(self.focus).into_iter().flat_map(|item| self.states(self.focus, item));
        let now = self.list(self.focus).state;
        self.lists[self.focus as usize].state = states.filter(|&state| Some(state) > now).min();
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
}
