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
        if self.board.unlisted.is_some() {
            let name = Span::styled(self.board.dir.name() + "  ", theme.heading());
            let missing =
                Span::styled("the directory is missing; watching for its return", theme.bad.patch(BOLD));
            return vec![(vec![name, missing].into(), Line::default()), Row::default()];
        }
        let (ledger, spent) = (self.ledger(theme), self.spent());
        let fits =
            |records: &Line| cells::line_width(&ledger) + cells::line_width(records) + 4 <= width.into();
        // A row of the header is a row less for the panes, so the spend moves up before a third is opened.
        let (records, moved_up) = match self.records(spent.clone(), theme) {
            records if fits(&records) || width < 72 => (records, None),
            _ => (self.records(None, theme), spent),
        };
        let mut rows = vec![self.progress_row(width.into(), moved_up, theme)];
        if fits(&records) {
            rows.push((ledger, records));
        } else {
            rows.extend([(ledger, Line::default()), (records, Line::default())]);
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
                // Why a launch is paused says what to do about it, so it is wrapped and not cut.
                let most = if journal.paused.is_some() { 3 } else { 1 };
                let wrapped = cells::wrap(&launch, width.saturating_sub(2).into());
                rows.extend(wrapped.into_iter().take(most).map(|line| (line, Line::default())));
            }
        }
        rows
    }

    fn progress_row(&self, width: usize, spent: Option<Span<'static>>, theme: &Theme) -> Row {
        let (board, ledger) = (&self.board, self.board.total.ledger);
        let usable = if board.has_bodies { board.total.usable.to_string() } else { "?".to_owned() };
        let counts = [
            Span::styled(format!("{}/{} reported", ledger.reported, ledger.specs), BOLD),
            Span::raw(format!("{usable} usable")),
        ];
        let counts = dotted(counts, theme);
        let warnings = match self.warnings.len() {
            0 => None,
            n if width < 100 => Some(format!("! {n}")),
            n => Some(format!("! {}", text::count(n, "warning"))),
        };
        let warnings = warnings.map(|count| Span::styled(count, theme.attention.patch(BOLD)));
        let right: Line =
            spent.into_iter().chain(warnings).flat_map(|part| [Span::raw("  "), part]).collect();
        // The count is never what gives way.
        let room = width.saturating_sub(cells::line_width(&counts) + cells::line_width(&right) + 2);
        let name = cells::wrap(&Span::raw(board.dir.name()).into(), room.saturating_sub(2).clamp(1, 32))
            .swap_remove(0)
            .to_string();
        let bar_cells = room.saturating_sub(cells::width(&name) + 5).min(width / 5);
        let mut spans = Vec::from_iter((room > 8).then(|| Span::styled(name + "  ", theme.heading())));
        if bar_cells >= 6 && ledger.specs > 0 {
            spans.extend(progress(&board.total, bar_cells, theme).into_iter().chain([Span::raw("  ")]));
        }
        (spans.into_iter().chain(counts).collect(), right)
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
        let damage = match run.log.errors.is_empty() {
            false => Some("log damaged, counts unsure"),
            true => run.work.errors().next().map(|_| "specs damaged, counts unsure"),
        };
        let damage = damage.map(|damage| Span::styled(damage, theme.bad.patch(BOLD)));
        dotted(damage.into_iter().chain(numbers.map(|(n, word, style)| number(n, word, style))), theme)
    }

    fn spent(&self) -> Option<Span<'static>> {
        let spent = budget::spent(&self.board.run);
        let cap = match spent.unpriced_tokens {
            0 => format!(" of ${:.2}", budget::cap(&self.board.run).dollars),
            _ => String::new(),
        };
        (spent != Spend::default()).then(|| Span::raw(format!("{spent}{cap}")))
    }

    fn records(&self, spent: Option<Span<'static>>, theme: &Theme) -> Line<'static> {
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
        let parts = [
            self.is_demo.then(|| Span::styled("scripted demo", theme.held)),
            self.is_read_only().then(|| Span::styled("read-only", theme.held)),
            (board.mode == Some(Mode::Polling)).then(|| Span::styled("polling", theme.faint)),
            spent,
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
