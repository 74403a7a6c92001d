//! Draws the panes, and offers the keys that mean something on the selected row.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::rows::Columns;
use super::{Dashboard, Pane};
use crate::board::warnings::Kind;
use crate::rules::states::{self, UnitState};
use crate::rules::steps;
use crate::rundir::config::Method;
use crate::ui::chrome::{Hint, frame, hint, inside, label, more_below, padded, split_top};
use crate::ui::keys::Action;
use crate::ui::settings::Settings;
use crate::ui::theme::{BOLD, PLAIN, Theme};
use crate::ui::{cells, listings, orders};

impl Dashboard {
    pub fn draw(&self, buffer: &mut Buffer, settings: &Settings) {
        let (theme, layout) = (&settings.theme, &self.layout);
        let panes = Pane::ALL
            .map(|pane| (pane, layout.panes[pane as usize]))
            .into_iter()
            .filter(|(_, area)| !area.is_empty());
        // Stacked panes share edges, so the focused frame goes over the others, and the titles over all.
        for (pane, area) in panes
            .clone()
            .filter(|(pane, _)| *pane != self.focus)
            .chain([(self.focus, layout.panes[self.focus as usize])])
        {
            frame(
                buffer,
                area,
                Line::default(),
                Line::default(),
                if pane == self.focus { theme.accent } else { theme.border },
            );
        }
        for (pane, area) in panes {
            if layout.is_stacked && pane != Pane::Clusters {
                for (x, joint) in [(area.x, "├"), (area.right() - 1, "┤")] {
                    buffer[(x, area.y)].set_symbol(joint);
                }
            }
            let position = Line::styled(self.list(pane).cursor.position(), theme.faint);
            label(buffer, split_top(area, 1).0, self.title(pane, settings), position);
            self.draw_rows(buffer, pane, theme);
        }
        if let Some((title, lines)) = &self.detail {
            let below = self.detail_scroll.draw(buffer, padded(inside(layout.detail)), lines);
            let note = more_below(below, Some(settings.keymap.first(Action::DetailDown)), theme);
            frame(buffer, layout.detail, title.clone(), note, theme.border);
        }
        self.draw_feed(buffer, layout.feed, theme);
    }

    fn title(&self, pane: Pane, settings: &Settings) -> Line<'static> {
        let (theme, list) = (&settings.theme, self.list(pane));
        let name = ["Clusters", "Units", "Verifiers", "Critics", "Owner batch"][pane as usize];
        let cluster = self
            .cluster()
            .filter(|_| self.board.clusters.len() > 1)
            .map(|n| self.board.run.work.clusters[n].name());
        let about = match (pane, self.open_questions()) {
            (Pane::Units | Pane::Verifiers, _) => {
                cluster.map(|name| Span::styled(format!(" · {name}"), theme.faint))
            }
            (Pane::Batch, open @ 1..) => Some(Span::styled(
                format!(" · {open} need{} you", if open == 1 { "s" } else { "" }),
                theme.attention.patch(BOLD),
            )),
            _ => None,
        };
        let spans = [
            Some(Span::styled(settings.keymap.first(Pane::KEYS[pane as usize]) + " ", theme.faint)),
            Some(Span::styled(name, if pane == self.focus { theme.heading() } else { PLAIN })),
            list.state.map(|state| Span::styled(format!(" only {state}"), theme.attention)),
            (!list.filter.is_empty()).then(|| Span::styled(format!(" /{}", list.filter), theme.attention)),
            about,
        ];
        spans.into_iter().flatten().collect()
    }

    fn draw_rows(&self, buffer: &mut Buffer, pane: Pane, theme: &Theme) {
        let list = self.list(pane);
        let area = padded(list.cursor.area);
        if list.rows.is_empty() {
            let nothing = match pane {
                _ if list.state.is_some() || !list.filter.is_empty() => "Nothing passes the filter",
                _ if self.board.unlisted.is_some() => "Unknown",
                Pane::Clusters | Pane::Units => "No specs yet",
                Pane::Verifiers | Pane::Critics => "None yet",
                Pane::Batch => "Nothing needs you",
            };
            return cells::put(buffer, area, &Line::styled(nothing, theme.faint));
        }
        let is_aligned = |&&item: &&usize| pane != Pane::Batch || self.board.questions.all[item].has_entry;
        let names = list.rows[list.cursor.visible()]
            .iter()
            .filter(is_aligned)
            .map(|&item| cells::width(self.name(pane, item)));
        let width = usize::from(area.width);
        let columns = Columns { width, name: names.max().unwrap_or(0).min(width.saturating_sub(12)) };
        list.cursor
            .draw(buffer, pane == self.focus, theme, |row| self.row(pane, list.rows[row], columns, theme));
    }

    fn draw_feed(&self, buffer: &mut Buffer, area: Rect, theme: &Theme) {
        frame(buffer, area, Line::raw("Activity"), Line::default(), theme.border);
        for (row, item) in padded(inside(area)).rows().zip(listings::activity(self, theme)) {
            cells::put(
                buffer,
                row,
                &vec![Span::styled(format!("{:>8}  ", item.label), item.style), Span::raw(item.text)].into(),
            );
        }
    }

    pub fn restore_hint(&self) -> Option<Hint> {
        let is_lost = self.warnings.iter().any(|warning| warning.kind == Kind::LostText);
        (is_lost && !self.is_read_only()).then(|| hint(Action::Restore, "restore lost answers"))
    }

    pub fn hints(&self) -> Vec<Hint> {
        use Action::*;
        let (board, run, id, question) = (&self.board, &self.board.run, self.id(), self.question());
        let list = self.list(self.focus);
        let is_lesson = question.is_some_and(|question| orders::lesson_option(question, Accept).is_some());
        let is_pending = |id: &&crate::rundir::Id| {
            run.work.number(id).is_some_and(|n| board.units[n].state == UnitState::Pending)
        };
        let is_running =
            id.is_some_and(|id| matches!(states::activity(run, id), Some(states::Activity::Running(..))));
        let can_launch = board.total.count(UnitState::Pending) > 0 && run.config.method != Method::Task;
        let live = run.journals.values().find(|journal| journal.is_live);
        let changes = [
            self.restore_hint(),
            question
                .and_then(|question| steps::next(run, &board.questions, question))
                .map(|step| hint(NextStep, step.label())),
            is_lesson.then(|| hint(Accept, "accept")),
            is_lesson.then(|| hint(Reject, "reject")),
            question.map(|question| {
                hint(Answer, if question.answer.is_some() { "answer again" } else { "answer" })
            }),
        ];
        let controls = [
            (can_launch && live.is_none()).then(|| hint(Launch, "launch")),
            live.map(|journal| hint(Pause, if journal.paused.is_some() { "resume" } else { "pause" })),
            is_running.then(|| hint(StopUnit, "stop")),
            id.filter(is_pending).filter(|_| !is_running).map(|_| hint(Hold, "hold")),
        ];
        let has_files = id.and_then(|id| run.note(id)).is_some_and(|note| !note.files.is_empty());
        let looks = [
            (self.zoomed || list.state.is_some() || !list.filter.is_empty()).then(|| hint(Back, "show all")),
            (self.focus == Pane::Clusters).then(|| hint(Open, "its units")),
            id.and_then(|id| run.report(id))
                .filter(|_| self.focus != Pane::Batch)
                .map(|_| hint(Open, "read")),
            (self.open_questions() > 0).then(|| hint(NextQuestion, "next question")),
            self.result().map(|_| hint(Outcome, "result")),
            has_files.then(|| hint(Attachments, "attached")),
        ];
        let views = [
            (!self.warnings.is_empty()).then(|| hint(Warnings, "warnings")),
            Some(hint(Filter, "filter")),
            Some(hint(Next, "pane")),
            Some(hint(Zoom, "zoom")),
            Some(hint(SearchReports, "search")),
            id.and_then(|id| run.attempt(id)).map(|_| hint(Transcript, "transcript")),
            matches!(run.config.method, Method::Review | Method::Investigate)
                .then(|| hint(Findings, "findings")),
            Some(hint(Coverage, "coverage")),
            Some(hint(Activity, "activity")),
        ];
        let is_read_only = self.is_read_only();
        let allowed = |_: &Option<Hint>| !is_read_only;
        let first = changes.into_iter().filter(allowed).chain(looks);
        first.chain(controls.into_iter().filter(allowed)).chain(views).flatten().collect()
    }
}
