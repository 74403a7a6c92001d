//! Answering one question: choose, pick ids, type, then see the exact line and confirm it.

mod view;

use std::collections::BTreeSet;

use crossterm::event::{KeyCode, KeyModifiers};
use ratatui::layout::Position;

use self::view::Picture;
use super::editor::Editor;
use super::keymap::Key;
use super::keys::Action;
use super::list::{Cursor, Scroll};
use super::orders::Submission;
use crate::board::Board;
use crate::rules::compose::{self, Composed, Reply};
use crate::rules::effects;
use crate::rules::questions::{Question, implied_id};
use crate::rundir::personal::{Draft, Drafts};
use crate::rundir::receipts::{Effect, Origin};
use crate::rundir::{Error, Id, Place, Result, today};

/// The key for answering in words alone.
const OWN_WORDS: char = 'o';

pub enum Request {
    Close,
    Evidence(Place),
    Write(Box<Submission>),
}

#[derive(Clone, PartialEq)]
enum Stage {
    Choosing,
    Picking,
    Typing,
    /// What is on screen is held still, so that the yes is to exactly that.
    Confirming(Composed),
    Writing(Composed),
}

/// A row of the first stage.
struct Choice {
    letter: Option<char>,
    option: Option<String>,
    text: String,
    effect: Effect,
}

pub struct Form {
    /// As the owner last saw it.
    question: Question,
    origin: Origin,
    stage: Stage,
    choices: Vec<Choice>,
    /// Nothing is chosen until the owner moves.
    chosen: Option<usize>,
    effect: Effect,
    choosable: Vec<Id>,
    picked: BTreeSet<String>,
    words: Editor,
    /// Set from when the question changes until the owner chooses again.
    has_changed: bool,
    is_gone: bool,
    /// The key before this one was rushed, so this one came with it.
    was_rushed: bool,
    cursor: Cursor,
    scroll: Scroll,
    picture: Picture,
}

fn choices(question: &Question, origin: &Origin) -> Vec<Choice> {
    let letters = || ('a'..OWN_WORDS).map(Some).chain(std::iter::repeat(None));
    if *origin == Origin::Confirmed {
        let choice = |(&effect, letter): (&Effect, _)| Choice {
            letter,
            option: None,
            text: effect.label().into(),
            effect,
        };
        return effects::possible(&question.subject).iter().zip(letters()).map(choice).collect();
    }
    let options = question.options.iter().zip(letters()).map(|(option, letter)| {
        let is_own_key = letter.is_some_and(|letter| option.key.chars().eq([letter]));
        let text = if is_own_key { option.text.clone() } else { format!("({}) {}", option.key, option.text) };
        Choice { letter, option: Some(option.key.clone()), text, effect: option.effect }
    });
    let own = Choice {
        letter: Some(OWN_WORDS),
        option: None,
        text: "only my own words".into(),
        effect: Effect::None,
    };
    options.chain([own]).collect()
}

impl Form {
    /// With [`Origin::Confirmed`], the owner says what a line found in the file does.
    pub fn new(question: &Question, origin: Origin, drafts: &Drafts) -> Self {
        let draft = drafts.get(&implied_id(&question.subject)).cloned().unwrap_or_default();
        let choices = choices(question, &origin);
        let has_no_options = question.options.is_empty() && origin == Origin::Typed;
        Self {
            question: question.clone(),
            stage: if has_no_options { Stage::Typing } else { Stage::Choosing },
            origin,
            choices,
            chosen: None,
            effect: Effect::None,
            choosable: Vec::new(),
            picked: draft.ids,
            words: Editor::new(&draft.words),
            has_changed: false,
            is_gone: false,
            was_rushed: false,
            cursor: Cursor::default(),
            scroll: Scroll::default(),
            picture: Picture::default(),
        }
    }

    pub fn keep_draft(&self, drafts: &mut Drafts) -> Result<()> {
        let draft = Draft { words: self.words.text().to_owned(), ids: self.picked.clone() };
        drafts.keep(&implied_id(&self.question.subject), draft)
    }

    /// Confirming a found line does not use the words of a draft, so they stay.
    pub fn drop_draft(&self, drafts: &mut Drafts) -> Result<()> {
        if self.origin == Origin::Confirmed {
            return Ok(());
        }
        drafts.keep(&implied_id(&self.question.subject), Draft::default())
    }

    pub fn is_typing(&self) -> bool {
        self.stage == Stage::Typing
    }

    /// Follows the question through a change of the run. It is held by subject, since its number may change.
    pub fn follow(&mut self, board: &Board) {
        let (questions, old) = (&board.questions, &self.question);
        if matches!(self.stage, Stage::Writing(_)) {
            return;
        }
        let now = questions
            .get(&old.id)
            .filter(|new| new.subject == old.subject)
            .or_else(|| questions.about(&old.subject));
        self.is_gone = now.is_none();
        let Some(new) = now else { return };
        let answer = |question: &Question| question.answer.as_ref().map(|answer| answer.line().to_owned());
        let differs = (new.sha256(), new.round, answer(new)) != (old.sha256(), old.round, answer(old));
        self.question = new.clone();
        if differs {
            self.start_over();
        }
    }

    /// Typing goes on undisturbed, or the next letters would be taken for choices.
    fn start_over(&mut self) {
        (self.choices, self.chosen, self.effect) =
            (choices(&self.question, &self.origin), None, Effect::None);
        self.has_changed = true;
        if !self.is_typing() {
            self.stage = Stage::Choosing;
        }
    }

    /// The write did not happen, because the run had changed or because it failed.
    pub fn not_written(&mut self, board: &Board, has_changed: bool) {
        if let Stage::Writing(composed) = &self.stage {
            self.stage = Stage::Confirming(composed.clone());
        }
        self.follow(board);
        if has_changed {
            self.start_over();
        }
    }

    fn reply(&self) -> Reply {
        let picked = self.choosable.iter().filter(|id| self.picked.contains(id.as_str()));
        Reply {
            option: self.chosen.and_then(|chosen| self.choices[chosen].option.clone()),
            words: self.words.text().to_owned(),
            effect: Some(self.effect),
            ids: picked.cloned().collect(),
            origin: self.origin.clone(),
        }
    }

    fn compose(&self, board: &Board) -> Result<Composed> {
        if let Some(error) = &board.unlisted {
            return Err(error.clone());
        }
        if self.is_gone {
            return Err(Error::refused("this question is no longer asked", "Your words are kept as a draft"));
        }
        compose::compose(&board.run, &self.question, &self.reply(), today())
    }

    fn set_effect(&mut self, effect: Effect, board: &Board) -> Result<()> {
        self.effect = effect;
        self.choosable = compose::choosable_ids(&board.run, &self.question, effect);
        self.cursor = Cursor::default();
        match self.stage {
            _ if effect.needs_ids() => self.stage = Stage::Picking,
            Stage::Confirming(_) => {
                self.stage = self.stage_before_confirming();
                self.stage = Stage::Confirming(self.compose(board)?);
            }
            _ => self.after_picking(board)?,
        }
        Ok(())
    }

    fn stage_before_confirming(&self) -> Stage {
        if self.origin == Origin::Confirmed { Stage::Choosing } else { Stage::Typing }
    }

    fn after_picking(&mut self, board: &Board) -> Result<()> {
        self.stage = if self.origin == Origin::Confirmed {
            Stage::Confirming(self.compose(board)?)
        } else {
            Stage::Typing
        };
        Ok(())
    }

    fn choose(&mut self, choice: usize, board: &Board) -> Result<()> {
        (self.chosen, self.has_changed) = (Some(choice), false);
        self.set_effect(self.choices[choice].effect, board)
    }

    pub fn paste(&mut self, text: &str) -> Result<()> {
        if !self.is_typing() {
            return Err(Error::refused(
                "nothing was pasted",
                "Choose an option first, then paste your words",
            ));
        }
        self.words.paste(text);
        Ok(())
    }

    pub fn press(
        &mut self,
        key: Key,
        rushed: bool,
        action: Option<Action>,
        board: &Board,
    ) -> Result<Option<Request>> {
        let is_pasted = std::mem::replace(&mut self.was_rushed, rushed) || rushed;
        if let KeyCode::Char(digit @ '1'..='9') = key.code
            && (!self.is_typing() || key.modifiers == KeyModifiers::ALT)
            && !matches!(self.stage, Stage::Writing(_))
        {
            return Ok(self
                .question
                .evidence
                .get(digit as usize - '1' as usize)
                .cloned()
                .map(Request::Evidence));
        }
        let action = match (self.is_typing(), key.code) {
            (false, _) => action,
            (_, KeyCode::Enter) if !rushed => Some(Action::Open),
            (_, KeyCode::Tab) if !rushed => Some(Action::Next),
            (_, KeyCode::Esc) => Some(Action::Back),
            (_, KeyCode::PageDown | KeyCode::PageUp) => action,
            _ => {
                self.words.press(key);
                return Ok(None);
            }
        };
        match (action, &self.stage) {
            (_, Stage::Writing(_)) => {}
            (Some(Action::Confirm), Stage::Confirming(_)) if is_pasted => {}
            (Some(action), _) => return self.act(action, board),
            (None, Stage::Choosing) => {
                let choice = self
                    .choices
                    .iter()
                    .position(|choice| choice.letter.is_some() && choice.letter == key.typed());
                choice.map_or(Ok(()), |choice| self.choose(choice, board))?;
            }
            _ => {}
        }
        Ok(None)
    }

    fn act(&mut self, action: Action, board: &Board) -> Result<Option<Request>> {
        use Action::*;
        match (action, self.stage.clone()) {
            (Close, _) | (Back, Stage::Choosing) => return Ok(Some(Request::Close)),
            (Back, Stage::Typing) if self.question.options.is_empty() => return Ok(Some(Request::Close)),
            (Back, Stage::Confirming(_)) => self.stage = self.stage_before_confirming(),
            (Back, _) => self.stage = Stage::Choosing,
            (Open, Stage::Choosing) => self.chosen.map_or(Ok(()), |choice| self.choose(choice, board))?,
            (Open, Stage::Picking) if self.reply().ids.is_empty() => self.compose(board).map(drop)?,
            (Open, Stage::Picking) => self.after_picking(board)?,
            (Open, Stage::Typing) if self.has_changed => self.stage = Stage::Choosing,
            (Open, Stage::Typing) => self.stage = Stage::Confirming(self.compose(board)?),
            (Confirm, Stage::Confirming(composed)) => {
                self.stage = Stage::Writing(composed.clone());
                return Ok(Some(Request::Write(Submission::new(&self.question, self.reply(), composed))));
            }
            (Toggle, Stage::Picking) => self.toggle(),
            (Next | Previous, Stage::Picking | Stage::Typing | Stage::Confirming(_)) if !self.has_changed => {
                let possible = effects::possible(&self.question.subject);
                let at = possible.iter().position(|&effect| effect == self.effect).unwrap_or(0);
                let step = if action == Next { 1 } else { possible.len() - 1 };
                self.set_effect(possible[(at + step) % possible.len()], board)?;
            }
            (Down | Up, Stage::Choosing) => {
                let (last, step) = (self.choices.len() - 1, if action == Down { 1 } else { -1 });
                let first = if action == Down { 0 } else { last };
                self.chosen = Some(self.chosen.map_or(first, |at| at.saturating_add_signed(step).min(last)));
            }
            (Down | Up | HalfDown | HalfUp | Top | Bottom, Stage::Picking) => {
                self.cursor.step(action.rows(self.cursor.page()).unwrap_or(0));
            }
            _ => self.scroll_by(action.rows(self.picture.page()).unwrap_or(0)),
        }
        Ok(None)
    }

    fn toggle(&mut self) {
        if let Some(id) = self.choosable.get(self.cursor.index)
            && !self.picked.remove(id.as_str())
        {
            self.picked.insert(id.to_string());
        }
    }

    pub fn scroll_by(&mut self, rows: isize) {
        self.scroll.step(rows);
    }

    pub fn click(&mut self, at: Position, board: &Board) -> Result<()> {
        match (self.cursor.row_at(at), &self.stage) {
            (Some(row), Stage::Choosing) => self.choose(row, board)?,
            (Some(row), Stage::Picking) => {
                self.cursor.index = row;
                self.toggle();
            }
            _ => {}
        }
        Ok(())
    }
}
