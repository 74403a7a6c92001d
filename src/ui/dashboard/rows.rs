//! What each row of each pane is, and says.

use std::iter::{once, once_with};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use ratatui::text::{Line, Span};

use super::header::progress;
use super::{Dashboard, Pane};
use crate::board::{STALL, Tally, headline};
use crate::rules::findings::gist;
use crate::rules::questions::{Question, implied_id};
use crate::rules::states::{self, Activity, CheckerState, UnitState};
use crate::rundir::{Class, Id, text};
use crate::ui::cells::{self, pad};
use crate::ui::chrome::{brief, since};
use crate::ui::list::ListRow;
use crate::ui::look::{Look, Standing};
use crate::ui::theme::{BOLD, PLAIN, Palette, Theme};

/// For where only the word of a look is wanted.
static UNCOLOURED: LazyLock<Theme> = LazyLock::new(|| Theme::new(Palette::None));
const WHOLE_JOB: &str = "all";
/// The longest state word, `no-result`.
const STATE_WIDTH: usize = 9;

/// The room that a row has, and the width of its first column.
#[derive(Clone, Copy)]
pub struct Columns {
    pub width: usize,
    pub name: usize,
}

fn is_blocked(state: CheckerState) -> bool {
    matches!(state, CheckerState::Stopped | CheckerState::Held | CheckerState::NoResult)
}

/// The words of `text` that fit in `cells`, with an ellipsis if there are more.
fn opening(text: &str, cells: usize) -> String {
    let end = cells::rows(text::cut(text, 1000), cells).swap_remove(0).bytes.end;
    if end < text.len() { format!("{}…", text[..end].trim_end()) } else { text.to_owned() }
}

impl Dashboard {
    pub(super) fn tally(&self, item: usize) -> &Tally {
        item.checked_sub(1).map_or(&self.board.total, |cluster| &self.board.clusters[cluster])
    }

    pub(super) fn id_at(&self, pane: Pane, item: usize) -> Option<&Id> {
        match pane {
            Pane::Clusters => None,
            Pane::Units => Some(&self.board.run.work.spec(item).id),
            Pane::Verifiers => self.board.verifiers.get(item),
            Pane::Critics => self.board.critics.get(item),
            Pane::Batch => self.board.questions.all[item].subject.unit(),
        }
    }

    pub(super) fn name(&self, pane: Pane, item: usize) -> &str {
        match pane {
            Pane::Clusters => {
                item.checked_sub(1).map_or(WHOLE_JOB, |n| self.board.run.work.clusters[n].name())
            }
            Pane::Batch => &self.board.questions.all[item].id,
            _ => self.id_at(pane, item).map_or("", |id| id),
        }
    }

    /// The words by which the state filter finds a row. A cluster has those of its units.
    pub(super) fn states(&self, pane: Pane, item: usize) -> impl Iterator<Item = &'static str> {
        let (board, theme) = (&self.board, &*UNCOLOURED);
        let own = match (pane, self.id_at(pane, item)) {
            (Pane::Batch, _) => Some(Look::of_question(board, &board.questions.all[item], theme)),
            (_, None) => None,
            (Pane::Units, Some(id)) => {
                Some(Look::of_unit(board.units[item].state, theme).in_launch(board, id, theme))
            }
            (Pane::Verifiers, Some(id)) => {
                Some(Look::of_checker(board.verifier(item).state, theme).in_launch(board, id, theme))
            }
            (_, Some(id)) => Some(Look::of_id(board, id, theme)),
        };
        let is_in_cluster = move |state: &UnitState| own.is_none() && self.tally(item).count(*state) > 0;
        UnitState::ALL.into_iter().filter(is_in_cluster).map(UnitState::word).chain(own.map(|look| look.word))
    }

    /// The text in which the filter looks.
    pub(super) fn searchable(&self, pane: Pane, item: usize) -> impl Iterator<Item = &str> {
        let about = once_with(move || match pane {
            Pane::Batch => &self.board.questions.all[item].text,
            Pane::Units => self.board.unit_headline(item),
            Pane::Verifiers => &self.board.verifier(item).headline,
            _ => self.id_at(pane, item).map_or("", |id| headline(&self.board.run, id)),
        });
        let states = once_with(move || self.states(pane, item).map(|word| -> &str { word }));
        once(self.name(pane, item)).chain(about).chain(states.flatten())
    }

    pub(super) fn row(&self, pane: Pane, item: usize, columns: Columns, theme: &Theme) -> ListRow<'static> {
        match (pane, self.id_at(pane, item)) {
            (Pane::Batch, _) => self.question_row(&self.board.questions.all[item], columns, theme),
            (_, Some(id)) => self.agent_row(id, columns, theme),
            _ => self.cluster_row(item, columns, theme),
        }
    }

    fn cluster_row(&self, item: usize, columns: Columns, theme: &Theme) -> ListRow<'static> {
        let (tally, digits) = (self.tally(item), self.board.units.len().to_string().len());
        let count =
            format!("{:>1$}", format!("{}/{}", tally.ledger.reported, tally.ledger.specs), 2 * digits + 1);
        let (name, cells) =
            (self.name(Pane::Clusters, item), columns.width.saturating_sub(columns.name + count.len() + 2));
        let (name, bar) = match cells {
            0..4 => (name.to_owned(), Vec::new()),
            _ => (pad(name, columns.name + 1), progress(tally, cells, theme)),
        };
        let name = Span::styled(name, if item == 0 { BOLD } else { PLAIN });
        ListRow([name].into_iter().chain(bar).collect(), Line::styled(count, theme.faint))
    }

    fn agent_row(&self, id: &Id, columns: Columns, theme: &Theme) -> ListRow<'static> {
        let look = Look::of_id(&self.board, id, theme);
        let mut spans = vec![
            Span::styled(format!("{} ", look.sign), look.style),
            Span::styled(
                cells::fit_end(id, columns.name) + " ",
                if look.style == theme.faint { theme.faint } else { PLAIN },
            ),
            Span::styled(look.word, look.style),
        ];
        let room = columns.width.saturating_sub(columns.name + STATE_WIDTH + 4);
        let note = self.agent_note(id, look, room >= 12, theme);
        // A few letters and an ellipsis say nothing.
        if room >= 11 + note.width() {
            let gap = " ".repeat(STATE_WIDTH.saturating_sub(look.word.len()) + 1);
            let state = states::checker(&self.board.run, id).0;
            let tone = self.board.run.note(id).filter(|_| !is_blocked(state)).map(|note| note.tone);
            let style = tone.and_then(|tone| theme.of_tone(tone)).unwrap_or(theme.faint);
            spans.push(Span::styled(gap + &text::one_line(&self.about(id, state)), style));
        }
        let leaves_the_state = columns.name + look.word.len() + note.width() + 4 <= columns.width;
        ListRow(spans.into(), if leaves_the_state { note } else { Line::default() })
    }

    /// A report that is not used is not quoted, or it would be taken for a result.
    fn about(&self, id: &Id, state: CheckerState) -> String {
        let (run, headline, is_blocked) = (&self.board.run, headline(&self.board.run, id), is_blocked(state));
        let hold = run.log.hold_of(id).and_then(|event| event.field("reason"));
        let group = states::reads(run, id)
            .filter(|group| !group.is_empty())
            .map(|group| text::count(group.len(), "report"));
        let parts = match id.class() {
            Class::Verifier if is_blocked => [Some(state.claim_word()), states::claim(run, id).map(gist)],
            _ if is_blocked => [hold, run.report(id).map(|_| "report not used")],
            Class::Critic => [group.as_deref(), Some(headline)],
            _ => [None, Some(headline)],
        };
        text::join(parts.into_iter().flatten().filter(|part| !part.is_empty()), " · ")
    }

    fn age(&self, since: SystemTime) -> Duration {
        self.now.duration_since(since).unwrap_or_default()
    }

    /// How long an unfinished agent has been quiet, or that a report has been read.
    fn agent_note(&self, id: &Id, look: Look, is_roomy: bool, theme: &Theme) -> Line<'static> {
        let run = &self.board.run;
        let unfinished = run.report(id).filter(|_| look.word == UnitState::Writing.word());
        let running = match states::activity(run, id) {
            Some(Activity::Running(tag, start)) => Some((tag, since(start.at, self.now))),
            _ => None,
        };
        let tag = running.filter(|_| is_roomy).map_or_default(|(tag, _)| format!("{tag} "));
        match (unfinished.map(|report| self.age(report.modified)), running.map(|(_, elapsed)| elapsed)) {
            (Some(quiet), _) | (None, Some(quiet)) if quiet >= STALL => {
                Line::styled(format!("quiet {}", brief(quiet)), theme.attention)
            }
            (Some(quiet), _) => Line::styled(format!("{tag}{:>3} ago", brief(quiet)), theme.faint),
            (None, Some(elapsed)) => Line::styled(format!("{tag}{}", brief(elapsed)), theme.faint),
            _ if self.marks.is_read(&id.report_name()) => Line::styled("read", theme.faint),
            _ => Line::default(),
        }
    }

    fn question_row(&self, question: &Question, columns: Columns, theme: &Theme) -> ListRow<'static> {
        let look = Look::of_question(&self.board, question, theme);
        let is_settled =
            matches!(Standing::of(&self.board, question), Standing::Answered | Standing::Overtaken);
        let number = pad(
            if question.has_entry { &question.id } else { "" },
            columns.name + usize::from(columns.name > 0),
        );
        let line = Line::from(vec![
            Span::styled(format!("{} ", look.sign), look.style),
            Span::styled(number, if is_settled { theme.faint } else { BOLD }),
            Span::styled(question.topic().to_owned(), if is_settled { theme.faint } else { PLAIN }),
        ]);
        let waits_on = text::join(self.board.questions.waits_on(question).map(|other| &other.id), " ");
        let note = match (&question.answer, question.recommended()) {
            _ if self.drafts.get(&implied_id(&question.subject)).is_some() => {
                Line::styled("draft", theme.accent)
            }
            _ if columns.width < 56 => Line::default(),
            (Some(answer), _) if is_settled => {
                let words = opening(&answer.words(), (columns.width / 2).saturating_sub(22));
                Line::styled(format!("\"{words}\" · {}", answer.origin()), theme.faint)
            }
            _ if !question.needs_owner() => Line::styled(look.word, look.style),
            _ if !waits_on.is_empty() => Line::styled(format!("waits on {waits_on}"), theme.faint),
            (_, Some(option)) => {
                let option = opening(&option.text, (columns.width / 2).saturating_sub(16));
                Line::styled(format!("recommended: {option}"), theme.faint)
            }
            _ => Line::default(),
        };
        ListRow(line, note)
    }
}
