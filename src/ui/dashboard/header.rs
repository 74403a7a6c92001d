//! The header: progress, the ledger, both checksum records, and any launch under way.

use jiff::Timestamp;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::Dashboard;
use crate::board::Tally;
use crate::board::watch::Mode;
use crate::rules::budget::{self, Progress};
use crate::rules::states::UnitState;
use crate::rundir::journal::{Journal, Spend};
use crate::rundir::sums::Verdict;
use crate::rundir::{Tag, text};
use crate::ui::cells;
use crate::ui::chrome::{bar, brief, padded};
use crate::ui::look::Look;
use crate::ui::theme::{BOLD, PLAIN, Theme};

const SHARED_ROW_WIDTH: u16 = 120;

/// What stands at the left of a row, and at its right.
pub type Row = (Line<'static>, Line<'static>);

pub fn progress(tally: &Tally, cells: usize, theme: &Theme) -> Vec<Span<'static>> {
    use UnitState::*;
    let part = |state, glyph| (tally.count(state), glyph, Look::of_unit(state, theme).style);
    let done = [part(Reported, "━"), part(Unknown, "━"), part(Writing, "╍"), part(Stopped, "╍")];
    let left = [part(Held, "╍"), part(NoResult, "╍"), (tally.count(Pending), "─", theme.border)];
    bar(&[&done[..], &left].concat(), cells)
}

fn dotted(parts: impl IntoIterator<Item = Span<'static>>, theme: &Theme) -> Line<'static> {
    parts.into_iter().flat_map(|part| [Span::styled(" · ", theme.border), part]).skip(1).collect()
}

impl Dashboard {
    pub(super) fn header_rows(&self, width: u16, theme: &Theme) -> Vec<Row> {
        let mut rows =
            vec![self.progress_row(width.into(), theme), (self.ledger(theme), self.records(theme))];
        let (ledger, records) = &rows[1];
        if cells::line_width(ledger) + cells::line_width(records) + 4 > width.into() {
            let records = std::mem::take(&mut rows[1].1);
            rows.push((records, Line::default()));
        }
        let launches = self.board.run.journals.iter().filter(|(_, journal)| journal.launched.is_some());
        let unfinished =
            launches.filter(|(_, journal)| journal.finished.is_none() || journal.paused.is_some());
        for (n, (tag, journal)) in unfinished.take(3).enumerate() {
            let launch = self.launch(tag, journal, theme);
            // Where it can share the first row, the panes do not jump when a launch starts.
            if n == 0 && width >= SHARED_ROW_WIDTH && journal.is_live && journal.paused.is_none() {
                rows[0].0.spans.extend([Span::raw("   ")].into_iter().chain(launch));
            } else {
                rows.push((launch, Line::default()));
            }
        }
        rows
    }

    fn progress_row(&self, width: usize, theme: &Theme) -> Row {
        let (board, ledger) = (&self.board, self.board.total.ledger);
        let usable = if board.has_bodies { board.total.usable.to_string() } else { "?".to_owned() };
        let counts = [
            Span::styled(format!("{}/{} reported", ledger.reported, ledger.specs), BOLD),
            Span::raw(format!("{usable} usable")),
        ];
        let counts = dotted(counts, theme);
        let warnings = match self.warnings.len() {
            0 => Line::default(),
            n if width < 100 => Line::styled(format!(" ! {n}"), theme.attention.patch(BOLD)),
            n => Line::styled(format!(" ! {}", text::count(n, "warning")), theme.attention.patch(BOLD)),
        };
        // The count is never what gives way.
        let room = width.saturating_sub(cells::line_width(&counts) + cells::line_width(&warnings) + 2);
        let name = cells::wrap(&Span::raw(board.dir.name()).into(), room.saturating_sub(2).clamp(1, 32))
            .swap_remove(0)
            .to_string();
        let bar_cells = room.saturating_sub(cells::width(&name) + 5).min(width / 5);
        let mut spans = Vec::from_iter((room > 8).then(|| Span::styled(name + "  ", theme.heading())));
        if bar_cells >= 6 && ledger.specs > 0 {
            spans.extend(progress(&board.total, bar_cells, theme).into_iter().chain([Span::raw("  ")]));
        }
        (spans.into_iter().chain(counts).collect(), warnings)
    }

    fn ledger(&self, theme: &Theme) -> Line<'static> {
        let (run, ledger) = (&self.board.run, self.board.total.ledger);
        let number = |n: usize, word: &str, style: Style| {
            Span::styled(format!("{n} {word}"), if n == 0 { theme.faint } else { style })
        };
        let always = [
            (ledger.stopped, "stopped", theme.bad),
            (ledger.held, "held", theme.held),
            (ledger.unaccounted, "unaccounted", PLAIN),
        ];
        let faults = [(ledger.extra, "extra", theme.bad), (ledger.held_ran, "held but ran", theme.bad)];
        let numbers = always.into_iter().chain(faults.into_iter().filter(|fault| fault.0 > 0));
        let damage = match &self.board.unlisted {
            Some(_) => Some("the directory is missing"),
            None if !run.log.errors.is_empty() => Some("log damaged, counts unsure"),
            None => run.work.errors().next().map(|_| "specs damaged, counts unsure"),
        };
        let damage = damage.map(|damage| Span::styled(damage, theme.bad.patch(BOLD)));
        dotted(damage.into_iter().chain(numbers.map(|(n, word, style)| number(n, word, style))), theme)
    }

    fn records(&self, theme: &Theme) -> Line<'static> {
        let board = &self.board;
        let record = |name: &str, verdict: &Verdict| {
            let (state, style) = match verdict {
                Verdict::NotChecked => ("..", theme.faint),
                Verdict::Matches => ("ok", theme.faint),
                Verdict::NotRecorded => ("unrecorded", theme.attention),
                Verdict::Differs(_) => ("CHANGED", theme.bad.patch(BOLD)),
                Verdict::Unreadable(_) => ("UNREADABLE", theme.bad.patch(BOLD)),
            };
            Some(Span::styled(format!("{name} {state}"), style))
        };
        let spent = budget::spent(&board.run);
        let cap = if spent.unpriced_tokens == 0 {
            format!(" of ${:.2}", budget::cap(&board.run).dollars)
        } else {
            String::new()
        };
        let parts = [
            self.is_demo.then(|| Span::styled("scripted demo", theme.held)),
            self.options.read_only.then(|| Span::styled("read-only", theme.held)),
            (board.mode == Some(Mode::Polling)).then(|| Span::styled("polling", theme.faint)),
            (spent != Spend::default()).then(|| Span::raw(format!("{spent}{cap}"))),
            record("inputs", &board.inputs.verdict),
            record("specs", &board.work_record.verdict),
        ];
        dotted(parts.into_iter().flatten(), theme)
    }

    fn launch(&self, tag: &Tag, journal: &Journal, theme: &Theme) -> Line<'static> {
        let mut parts = vec![match &journal.paused {
            Some(why) => Span::styled(format!("‖ {tag} paused: {why}"), theme.attention),
            None if journal.is_live => Span::styled(format!("▸ {tag}"), theme.heading()),
            None => Span::styled(format!("! {tag} was cut off; launch it again to resume"), theme.attention),
        }];
        let now = Timestamp::try_from(self.now).ok().filter(|_| journal.is_live);
        if let Some(Progress { running, queued, elapsed, left, .. }) =
            now.and_then(|now| budget::progress(&self.board.run, tag, now))
            && running + queued > 0
        {
            parts.extend(
                [
                    format!("{running} running"),
                    format!("{queued} queued"),
                    format!("{} so far", brief(elapsed)),
                ]
                .map(Span::raw),
            );
            parts.extend(left.map(|left| Span::styled(format!("about {} left", brief(left)), theme.faint)));
        }
        dotted(parts, theme)
    }

    pub fn draw_header(&self, buffer: &mut Buffer, area: Rect) {
        for (row, (left, right)) in padded(area).rows().zip(&self.header) {
            let room = cells::put_right(buffer, row, right);
            cells::put(buffer, room, left);
        }
    }
}
