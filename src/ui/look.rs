//! How each state is shown. Every state has a sign and a word, so that colour is never the only cue.

use ratatui::style::Style;
use ratatui::text::Span;

use super::theme::{PLAIN, Theme};
use crate::board::Board;
use crate::rules::questions::Question;
use crate::rules::standing::Answer;
use crate::rules::states::{self, Activity, CheckerState, UnitState};
use crate::rules::steps;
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

    /// Of a unit, verifier or critic.
    pub fn of_id(board: &Board, id: &Id, theme: &Theme) -> Self {
        let look = match board.run.work.number(id) {
            Some(number) => Self::of_unit(board.units[number].state, theme),
            None if id.class() == Class::Unit => Self { sign: "?", word: "extra", style: theme.attention },
            None => Self::of_checker(states::checker(&board.run, id).0, theme),
        };
        look.in_launch(board, id, theme)
    }

    /// A launch tells more about an id that has written nothing.
    pub fn in_launch(self, board: &Board, id: &Id, theme: &Theme) -> Self {
        let is_unfinished =
            [UnitState::Pending, UnitState::Writing].map(UnitState::word).contains(&self.word);
        match is_unfinished.then(|| states::activity(&board.run, id)).flatten() {
            Some(Activity::Queued(_)) => Self { word: "queued", ..self },
            Some(Activity::Running(..)) if board.run.report(id).is_none() => {
                Self { word: "running", ..Self::of_unit(UnitState::Writing, theme) }
            }
            Some(Activity::Interrupted(_)) => Self { sign: "!", word: "cut off", style: theme.attention },
            _ => self,
        }
    }

    pub fn of_question(board: &Board, question: &Question, theme: &Theme) -> Self {
        Self::of_standing(Standing::of(board, question), theme)
    }

    fn of_standing(standing: Standing, theme: &Theme) -> Self {
        let (sign, word, style) = match standing {
            Standing::Overtaken => ("·", "overtaken", theme.faint),
            Standing::UnderAStop => ("↳", "held", theme.held),
            Standing::Waiting => ("◇", "waiting", theme.attention),
            Standing::Open => ("◆", "open", theme.attention),
            Standing::LineLost => ("!", "line lost", theme.bad),
            Standing::ToActOn => ("▸", "to act on", theme.accent),
            Standing::Answered => ("✓", "answered", theme.good),
        };
        Self { sign, word, style }
    }
}

/// How far a question has got.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Overtaken,
    UnderAStop,
    Waiting,
    Open,
    LineLost,
    ToActOn,
    Answered,
}

impl Standing {
    pub fn of(board: &Board, question: &Question) -> Self {
        match &question.answer {
            None if question.is_moot => Self::Overtaken,
            None if question.under.is_some() => Self::UnderAStop,
            None if board.questions.waits_on(question).next().is_some() => Self::Waiting,
            None => Self::Open,
            Some(Answer::Receipt(_, None)) => Self::LineLost,
            Some(_) if steps::next(&board.run, &board.questions, question).is_some() => Self::ToActOn,
            Some(_) => Self::Answered,
        }
    }

    pub fn waits_for_owner(self) -> bool {
        matches!(self, Self::Waiting | Self::Open | Self::LineLost | Self::ToActOn)
    }
}

/// The signs whose word does not say it all, each with its meaning.
pub fn legend(theme: &Theme) -> [(Look, &'static str); 10] {
    let (unit, question) = (|state| Look::of_unit(state, theme), |state| Look::of_standing(state, theme));
    let verdict = |verdict| Look::of_checker(CheckerState::Verdict(verdict), theme);
    [
        (unit(UnitState::Writing), "No OPEN: section yet"),
        (unit(UnitState::Stopped), "Final; never run again"),
        (unit(UnitState::Held), "Waits for your release"),
        (unit(UnitState::NoResult), "Its agent gave nothing"),
        (verdict(Verdict::Confirmed), "The claim stands"),
        (verdict(Verdict::Refuted), "The claim is wrong"),
        (question(Standing::Open), "Needs your answer"),
        (question(Standing::Waiting), "Depends on an open one"),
        (question(Standing::UnderAStop), "Under the stop above"),
        (question(Standing::ToActOn), "Its next step is due"),
    ]
}
