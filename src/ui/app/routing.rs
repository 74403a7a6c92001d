//! Hands each key, paste and click to whatever is in front.

use crossterm::event::KeyCode;
use ratatui::layout::Position;

use super::{App, Effect, Event, Layer};
use crate::board::search::{Pattern, search_reports};
use crate::rundir::{Result, RunDir};
use crate::ui::editor::Editor;
use crate::ui::input::Input;
use crate::ui::keymap::Key;
use crate::ui::keys::{Action, Scope};
use crate::ui::menu::{Target, Topic};
use crate::ui::{help, listings};

const MOST_HITS: usize = 20_000;
/// The dashboard's keys that work from a list as well.
const FROM_MENUS: [Action; 5] =
    [Action::Warnings, Action::Activity, Action::Findings, Action::SearchReports, Action::Restore];

impl App {
    pub(super) fn input(&mut self, input: Input) -> Result<()> {
        if matches!(input, Input::Key { .. } | Input::Click(_) | Input::Paste(_)) {
            self.notice = None;
        }
        match input {
            Input::Key { key, rushed } => self.press(key, rushed)?,
            Input::Paste(text) => self.paste(&text)?,
            Input::Click(at) => self.click(at)?,
            Input::Wheel { at, rows } => self.wheel(at, rows),
            Input::Resized => {}
            Input::Resumed => self.effects.push(Effect::Retake),
            Input::Ended => self.effects.push(Effect::Quit),
        }
        Ok(())
    }

    pub(super) fn is_typing(&self) -> bool {
        self.prompt.is_some() || matches!(self.layers.last(), Some(Layer::Answer(form)) if form.is_typing())
    }

    fn press(&mut self, key: Key, rushed: bool) -> Result<()> {
        let scope = if self.popup.is_some() { Scope::Answer } else { self.scope() };
        let action = self.settings.keymap.action(scope, key);
        let is_text = self.popup.is_none() && self.is_typing() && key.typed().is_some();
        match action.filter(|_| !is_text) {
            Some(Action::Quit) => self.effects.push(Effect::Quit),
            Some(Action::Suspend) => self.effects.push(Effect::Suspend),
            Some(Action::Repaint) => self.effects.push(Effect::Repaint),
            _ if self.popup.is_some() => self.press_in_popup(action, rushed)?,
            Some(Action::Help) => {
                let is_menu = matches!(self.layers.last(), Some(Layer::Menu(_)));
                let applies = |action: Action| {
                    !is_menu
                        || action.binding().scope != scope
                        || action == Action::Filter
                        || FROM_MENUS.contains(&action)
                };
                self.popup = Some((help::popup(scope, applies, self.area.width, &self.settings), None))
            }
            _ if self.prompt.is_some() => self.press_in_prompt(key)?,
            _ => match (self.layers.last(), action) {
                (Some(Layer::Pager(_)), _) => self.with_pager(|pager| pager.press(key, action))?,
                (Some(Layer::Answer(_)), _) => {
                    self.with_form(|form, board| form.press(key, rushed, action, board))?
                }
                (Some(Layer::Menu(_)), Some(action)) => self.act_in_menu(action)?,
                (None, Some(action)) => self.act(action, rushed)?,
                (_, None) => {}
            },
        }
        Ok(())
    }

    fn press_in_popup(&mut self, action: Option<Action>, rushed: bool) -> Result<()> {
        let (Some((popup, order)), Some(action)) = (&mut self.popup, action) else { return Ok(()) };
        match action {
            Action::Confirm if !rushed && order.is_some() => {
                return self
                    .popup
                    .take()
                    .and_then(|(_, order)| order)
                    .map_or(Ok(()), |order| self.obey(order));
            }
            Action::Back | Action::Close | Action::Help => self.popup = None,
            _ => popup.scroll.step(action.rows(popup.area.height.saturating_sub(2).into()).unwrap_or(0)),
        }
        Ok(())
    }

    fn press_in_prompt(&mut self, key: Key) -> Result<()> {
        let Some((asked, mut editor)) = self.prompt.take() else { return Ok(()) };
        match key.code {
            _ if Editor::breaks_line(key) => return self.submit(asked, editor.text()),
            KeyCode::Esc => editor = Editor::new(""),
            KeyCode::Backspace if editor.text().is_empty() => {}
            _ => {
                editor.press(key);
                self.prompt = Some((asked, editor));
                self.filter_as_typed();
                return Ok(());
            }
        }
        if asked == Action::Filter {
            self.set_filter(editor.text());
        }
        Ok(())
    }

    fn filter_as_typed(&mut self) {
        if let Some((Action::Filter, editor)) = &self.prompt {
            let filter = editor.text().to_owned();
            self.set_filter(&filter);
        }
    }

    fn set_filter(&mut self, filter: &str) {
        match (self.layers.last_mut(), &mut self.dashboard) {
            (Some(Layer::Menu(menu)), dashboard) => {
                menu.set_filter(filter, listings::finisher(dashboard.as_ref()))
            }
            (None, Some(dashboard)) => dashboard.set_filter(filter),
            _ => {}
        }
    }

    fn submit(&mut self, asked: Action, typed: &str) -> Result<()> {
        match (asked, &self.dashboard) {
            (Action::Filter, _) => {}
            (Action::SearchReports, Some(dashboard)) if !typed.is_empty() => {
                let (dir, pattern) = (dashboard.board.dir.clone(), Pattern::new(typed)?);
                self.work(move || {
                    let found = search_reports(dir.root(), &pattern, MOST_HITS);
                    Event::Searched(pattern, found)
                });
            }
            _ => self.with_pager(|pager| pager.submit(asked, typed))?,
        }
        Ok(())
    }

    fn act_in_menu(&mut self, action: Action) -> Result<()> {
        let Some(Layer::Menu(menu)) = self.layers.last_mut() else { return Ok(()) };
        match action {
            Action::Back if !menu.filter().is_empty() => self.set_filter(""),
            Action::Back | Action::Close => self.close(),
            Action::Filter => self.prompt = Some((action, Editor::new(menu.filter()))),
            Action::Open => {
                let pattern =
                    if let Topic::Hits(pattern) = &menu.topic { Some(pattern.clone()) } else { None };
                match menu.chosen().and_then(|item| item.target.clone()) {
                    Some(Target::Place(place)) => self.read_place(&place, pattern)?,
                    Some(Target::Run(path)) => self.open_run(RunDir::open(path)?),
                    None => {}
                }
            }
            _ if FROM_MENUS.contains(&action) => self.act(action, false)?,
            _ => menu.cursor.step(action.rows(menu.cursor.page()).unwrap_or(0)),
        }
        Ok(())
    }

    fn paste(&mut self, text: &str) -> Result<()> {
        if let Some((_, editor)) = &mut self.prompt {
            editor.paste(text);
            self.filter_as_typed();
        }
        self.with_form(|form, _| form.paste(text).map(|()| None))
    }

    fn click(&mut self, at: Position) -> Result<()> {
        if let Some((popup, _)) = &self.popup {
            self.popup = popup.area.contains(at).then(|| self.popup.take()).flatten();
            return Ok(());
        }
        self.prompt = None;
        match (self.layers.last_mut(), &mut self.dashboard) {
            (Some(Layer::Pager(_)), _) => self.with_pager(|pager| pager.click(at)),
            (Some(Layer::Answer(_)), _) => self.with_form(|form, board| form.click(at, board).map(|()| None)),
            (Some(Layer::Menu(menu)), _) => {
                if menu.click(at) {
                    self.act_in_menu(Action::Open)
                } else {
                    Ok(())
                }
            }
            (None, Some(dashboard)) => {
                if dashboard.click(at) {
                    self.act(Action::Open, false)
                } else {
                    Ok(())
                }
            }
            (None, None) => Ok(()),
        }
    }

    fn wheel(&mut self, at: Position, rows: isize) {
        match (&mut self.popup, self.layers.last_mut(), &mut self.dashboard) {
            (Some((popup, _)), ..) => popup.scroll.step(rows),
            (_, Some(Layer::Pager(pager)), _) => pager.scroll(rows),
            (_, Some(Layer::Answer(form)), _) => form.scroll_by(rows),
            (_, Some(Layer::Menu(menu)), _) => menu.cursor.step(rows.signum()),
            (_, None, Some(dashboard)) => dashboard.wheel(at, rows),
            _ => {}
        }
    }
}
