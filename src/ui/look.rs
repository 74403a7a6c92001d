//! How each state is shown. Every state has a sign and a word, so that colour is never the only cue.

use ratatui::style::Style;
use ratatui::text::Span;

use super::theme::{PLAIN, Theme};
use crate::board::Board;
use crate::rules::questions::Question;
use crate::rules::standing::Answer;
use crate::rules::states::{self, Activity, CheckerState, UnitState};
use crate::rules::{findings, steps};
use crate::rundir::report::Verdict;
use crate::rundir::{Class, Id};

#[derive(Clone, Copy)]
pub struct Look {
    pub sign: &'static str,
    pub word: &'static str,
    pub style: Style,
}

impl Look {
    pub fn badge(self) -> Span<'static> {
        Span::styled(format!("{} {}", self.sign, self.word), self.style)
    }

    pub fn of_unit(state: UnitState, theme: &Theme) -> Self {
        let (sign, style) = match state {
            UnitState::Stopped => ("■", theme.bad),
            UnitState::Held => ("‖", theme.held),
            UnitState::NoResult => ("○", theme.attention),
            UnitState::Reported => ("✓", theme.good),
            UnitState::Writing => ("▸", theme.accent),
            UnitState::Pending => ("·", theme.faint),
            UnitState::Unknown => ("?", theme.faint),
        };
        Self { sign, word: state.word(), style }
    }

    pub fn of_checker(state: CheckerState, theme: &Theme) -> Self {
        let like = |state| Self::of_unit(state, theme);
        let own = |sign, style| Self { sign, word: "", style };
        let look = match state {
            CheckerState::Verdict(Verdict::Confirmed) => own("●", theme.good),
            CheckerState::Verdict(Verdict::Partly) => own("◐", theme.attention),
            CheckerState::Verdict(Verdict::Refuted) => own("✗", PLAIN),
            CheckerState::Unclear => own("?", theme.attention),
            CheckerState::Done => like(UnitState::Reported),
            CheckerState::Writing => like(UnitState::Writing),
            CheckerState::Stopped => like(UnitState::Stopped),
            CheckerState::Held => like(UnitState::Held),
            CheckerState::NoResult => like(UnitState::NoResult),
            CheckerState::Pending => like(UnitState::Pending),
            CheckerState::Unknown => like(UnitState::Unknown),
        };
        Self { word: state.word(), ..look }
    }

    /// Of a unit, verifier or critic. A launch tells more about one that has written nothing.
    pub fn of_id(board: &Board, id: &Id, theme: &Theme) -> Self {
        let look = match board.run.work.number(id) {
            Some(number) => Self::of_unit(board.units[number].state, theme),
            None if id.class() == Class::Unit => Self { sign: "?", word: "extra", style: theme.attention },
            None => Self::of_checker(states::checker(&board.run, id).0, theme),
        };
        let is_unfinished =
            [UnitState::Pending, UnitState::Writing].map(UnitState::word).contains(&look.word);
        match is_unfinished.then(|| states::activity(&board.run, id)).flatten() {
            Some(Activity::Queued(_)) => Self { word: "queued", ..look },
            Some(Activity::Running(..)) if board.run.report(id).is_none() => {
                Self { word: "running", ..Self::of_unit(UnitState::Writing, theme) }
            }
            Some(Activity::Interrupted(_)) => Self { sign: "!", word: "cut off", style: theme.attention },
            _ => look,
        }
    }

    pub fn of_question(board: &Board, question: &Question, theme: &Theme) -> Self {
        let (sign, word, style) = match &question.answer {
            None if question.is_moot => ("·", "overtaken", theme.faint),
            None if question.under.is_some() => ("↳", "held", theme.held),
            None if board.questions.waits_on(question).next().is_some() => ("◇", "waiting", theme.attention),
            None => ("◆", "open", theme.attention),
            Some(Answer::Receipt(_, None)) => ("!", "line lost", theme.bad),
            Some(_) if steps::next(&board.run, &board.questions, question).is_some() => {
                ("▸", "to act on", theme.accent)
            }
            Some(_) => ("✓", "answered", theme.good),
        };
        Self { sign, word, style }
    }
}

/// A claim less the number that a summary puts before it.
pub fn gist(claim: &str) -> &str {
    claim
        .split_once('|')
        .filter(|_| findings::severity(claim).is_some())
        .map_or(claim, |(_, rest)| rest.trim_start())
}
