//! The state of the whole screen, and how each event changes it. Slow work and writes to a run are effects.

mod commands;
mod reading;
mod routing;
mod view;

use std::time::{Duration, SystemTime};

use ratatui::layout::Rect;

use super::answer::Form;
use super::dashboard::Dashboard;
use super::editor::Editor;
use super::input::Input;
use super::keys::{Action, Scope};
use super::links::{Link, Reach};
use super::menu::{Menu, Topic};
use super::orders::{Order, Proposal};
use super::pager::{Pager, Sought, paint};
use super::popup::Popup;
use super::settings::Settings;
use super::{Options, Start, listings};
use crate::actions::answer::Answered;
use crate::board::search::{Found, Pattern};
use crate::board::warnings::Kind;
use crate::board::{Board, Reader, Update};
use crate::rundir::{AtPath, Error, Result, RunDir, personal};

pub enum Event {
    Input(Input),
    Tick,
    Changed(Vec<Update>),
    Opened(Box<(Board, Reader)>),
    Sought(Sought),
    Searched(Pattern, Result<Found>),
    /// The coverage statement, in Markdown.
    Covered(Result<String>),
    Proposed(Result<Proposal>),
    Answered(Result<Answered>),
    /// An order has been carried out, with these things to say.
    Obeyed(Result<Vec<String>>),
}

pub enum Effect {
    Quit,
    Suspend,
    /// Set the terminal's modes again, after the shell has had it.
    Retake,
    Repaint,
    Ring,
    Watch(Box<Reader>),
    /// To be run on a thread of its own.
    Work(Box<dyn FnOnce() -> Event + Send>),
}

/// A screen over the dashboard.
enum Layer {
    Pager(Box<Pager>),
    Answer(Box<Form>),
    Menu(Menu),
}

/// How long a message stays, unless it tells of a fault.
const NOTICE_TIME: Duration = Duration::from_secs(10);

/// A message over the screen, shown until the next key at most.
struct Notice {
    text: String,
    is_fault: bool,
    since: SystemTime,
}

pub struct App {
    settings: Settings,
    options: Options,
    dashboard: Option<Dashboard>,
    /// The dashboard only gives the pager its context, and is never shown.
    is_pager_only: bool,
    layers: Vec<Layer>,
    /// With the order that a yes gives, unless it is the help.
    popup: Option<(Popup, Option<Order>)>,
    prompt: Option<(Action, Editor)>,
    notice: Option<Notice>,
    effects: Vec<Effect>,
    writes: usize,
    /// Whether an answer of ours has replaced the batch, so that text stranded since is ours to merge.
    has_answered: bool,
    is_stale: bool,
    area: Rect,
    now: SystemTime,
}

impl App {
    pub fn new(start: Start, options: Options, settings: Settings, now: SystemTime) -> Result<Self> {
        let mut app = Self {
            settings,
            options,
            dashboard: None,
            is_pager_only: matches!(start, Start::File(_)),
            layers: Vec::new(),
            popup: None,
            prompt: None,
            notice: None,
            effects: Vec::new(),
            writes: 0,
            has_answered: false,
            is_stale: false,
            area: Rect::ZERO,
            now,
        };
        match start {
            Start::Run(dir) => app.adopt(Board::open(&dir)),
            Start::Picker => app.layers.push(Layer::Menu(listings::runs(now, &app.settings.theme)?)),
            Start::File(path) => {
                let path = path.canonicalize().at_path(&path)?;
                app.layers.push(Layer::Pager(
                    Pager::open(&Link::new(path.clone(), None), Reach::default())?.into(),
                ));
                RunDir::around(path).into_iter().for_each(|dir| app.open_run(dir));
            }
        }
        Ok(app)
    }

    fn work(&mut self, work: impl FnOnce() -> Event + Send + 'static) {
        self.effects.push(Effect::Work(Box::new(work)));
    }

    fn open_run(&mut self, dir: RunDir) {
        self.work(move || Event::Opened(Board::open(&dir).into()));
    }

    fn adopt(&mut self, (board, reader): (Board, Reader)) {
        self.effects.push(Effect::Watch(reader.into()));
        let dir = board.dir.clone();
        self.dashboard = Some(Dashboard::new(board, self.options, self.now));
        if self.is_pager_only {
            return self.give_pager_its_run();
        }
        self.layers.clear();
        self.work(move || {
            // The picker is a convenience, and a home that cannot be written to is no reason to complain here.
            let _ = dir.is_run().then(|| personal::remember_run(dir.root()));
            Event::Tick
        });
    }

    #[must_use]
    pub fn update(&mut self, event: Event, now: SystemTime) -> Vec<Effect> {
        self.now = now;
        self.is_stale |= !matches!(event, Event::Tick);
        if let Err(error) = self.take(event) {
            self.complain(&error);
        }
        if self.is_stale && !self.area.is_empty() {
            // The next key may come before the next frame, and acts on what would be on screen.
            self.settle(self.area);
        }
        std::mem::take(&mut self.effects)
    }

    fn take(&mut self, event: Event) -> Result<()> {
        match event {
            Event::Input(input) => self.input(input)?,
            Event::Tick => self.pass_time(),
            Event::Changed(updates) => self.follow_run(updates),
            Event::Opened(opened) => self.adopt(*opened),
            Event::Sought(sought) => self.with_pager(|pager| pager.arrive(sought))?,
            Event::Searched(pattern, found) => self.show_hits(pattern, &found?),
            Event::Covered(statement) => self.read_text("Coverage", &paint::without_markup(&statement?)),
            Event::Proposed(proposal) => self.propose(proposal?),
            Event::Answered(answered) => {
                self.writes -= 1;
                self.after_answer(answered)?;
            }
            Event::Obeyed(said) => {
                self.writes -= 1;
                self.say(said?.join(" · "));
            }
        }
        Ok(())
    }

    /// How soon the next [`Event::Tick`] is due.
    pub fn tick(&self) -> Duration {
        Duration::from_millis(if matches!(self.layers.last(), Some(Layer::Pager(_))) { 200 } else { 1000 })
    }

    fn pass_time(&mut self) {
        let is_old = |notice: &mut Notice| !notice.is_fault && notice.since + NOTICE_TIME <= self.now;
        self.is_stale |= self.notice.take_if(is_old).is_some();
        let has_aged = self.dashboard.as_mut().is_some_and(|dashboard| dashboard.set_time(self.now));
        if has_aged {
            self.refresh_menus();
        }
        self.is_stale |= self.refresh_pager() | (has_aged && !self.is_pager_only);
    }

    fn follow_run(&mut self, updates: Vec<Update>) {
        let Some(dashboard) = &mut self.dashboard else { return };
        let has_stranded =
            updates.iter().any(|update| matches!(update, Update::Stranded(errors) if !errors.is_empty()));
        let applied = dashboard.apply(updates, self.now);
        let has_aged = dashboard.set_time(self.now);
        for layer in &mut self.layers {
            match layer {
                Layer::Answer(form) => {
                    form.follow(&dashboard.board);
                    form.forget_evidence();
                }
                Layer::Menu(menu) => menu.is_stale = true,
                _ => {}
            }
        }
        let is_lost = dashboard.warnings.iter().any(|warning| warning.kind == Kind::LostText);
        if has_stranded && is_lost && self.has_answered {
            // A failure shows as the warning, which stays.
            let _ = self.obey(Order::MergeStranded);
        }
        if !applied.new_questions.is_empty() && self.settings.bell && !self.is_pager_only {
            self.effects.push(Effect::Ring);
        }
        if has_aged {
            self.refresh_menus();
        }
        self.refresh_pager();
    }

    fn refresh_menus(&mut self) {
        let Some(dashboard) = &self.dashboard else { return };
        for layer in &mut self.layers {
            if let Layer::Menu(menu) = layer
                // Time alone changes no finding, and that list is the one that grows with the job.
                && (std::mem::take(&mut menu.is_stale) || !matches!(menu.topic, Topic::Findings))
                && let Some(items) = listings::live(&menu.topic, dashboard, &self.settings.theme)
            {
                menu.replace(items, listings::finisher(Some(dashboard)));
            }
        }
    }

    fn open_menu(&mut self, topic: Topic, title: &str) {
        if matches!(self.layers.last(), Some(Layer::Menu(_))) {
            self.layers.pop();
        }
        self.layers.push(Layer::Menu(Menu::new(topic, title, Vec::new())));
        self.refresh_menus();
    }

    fn close(&mut self) {
        let was_last = self.layers.pop().is_none();
        if was_last || (self.layers.is_empty() && (self.is_pager_only || self.dashboard.is_none())) {
            self.effects.push(Effect::Quit);
        }
    }

    fn scope(&self) -> Scope {
        match self.layers.last() {
            Some(Layer::Pager(_)) => Scope::Pager,
            Some(Layer::Answer(_)) => Scope::Answer,
            Some(Layer::Menu(_)) | None => Scope::Dashboard,
        }
    }

    fn say(&mut self, text: impl Into<String>) {
        let text = text.into();
        if !text.is_empty() {
            self.notice = Some(Notice { text, is_fault: false, since: self.now });
        }
    }

    fn complain(&mut self, error: &Error) {
        (self.notice, self.is_stale) =
            (Some(Notice { text: error.to_string(), is_fault: true, since: self.now }), true);
    }

    pub fn is_writing(&self) -> bool {
        self.writes > 0
    }

    /// Whether anything may look different since this was last asked.
    pub fn take_staleness(&mut self) -> bool {
        std::mem::take(&mut self.is_stale)
    }
}

#[cfg(test)]
mod tests {
    use ratatui::buffer::Buffer;

    use super::*;

    #[test]
    fn every_screen_is_drawn_at_every_small_size() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("specs")).unwrap();
        for (name, text) in [
            ("specs/a.json", r#"[{"kind": "issue", "id": "U1", "n": 1}]"#),
            ("UNIT-LOG.txt", "2031-03-04 STOP-1 unit=U1\n"),
            ("U1.txt", "VERDICT: 設定\tU1.txt:1\n"),
        ] {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        let (start, now) = (Start::Run(RunDir::open(folder.path()).unwrap()), SystemTime::UNIX_EPOCH);
        let mut app = App::new(start, Options::default(), Settings::defaults().unwrap(), now).unwrap();
        // Nothing here types words or reads a report to its end, so nothing is saved in the user's folders.
        for (key, expected) in [
            ("z", "Owner batch"),
            ("z", "Clusters"),
            ("?", "Keys"),
            ("esc", "Units"),
            ("/", "filter"),
            ("esc", "Units"),
            ("w", "Warnings"),
            ("q", "Units"),
            ("H", "Hold U1"),
            ("esc", "Units"),
            ("a", "Choose"),
            ("1", "line 1"),
            ("q", "Choose"),
            ("c", "Your words"),
            ("enter", "Record this"),
        ] {
            drop(app.update(Event::Input(Input::Key { key: key.parse().unwrap(), rushed: false }), now));
            let mut shown = String::new();
            for width in [0, 1, 2, 3, 5, 9, 20, 64, 124] {
                for height in [0, 1, 2, 3, 4, 5, 7, 14, 15, 21, 36] {
                    let mut buffer = Buffer::empty(Rect::new(0, 0, width, height));
                    app.settle(buffer.area);
                    app.view(&mut buffer);
                    shown = buffer.content.iter().map(|cell| cell.symbol()).collect();
                }
            }
            assert!(shown.contains(expected), "{key}: {shown}");
        }
    }

    #[test]
    fn a_message_goes_in_time_and_a_fault_stays() {
        let folder = tempfile::tempdir().unwrap();
        let (start, now) = (Start::Run(RunDir::open(folder.path()).unwrap()), SystemTime::UNIX_EPOCH);
        let mut app = App::new(start, Options::default(), Settings::defaults().unwrap(), now).unwrap();
        for (key, stays) in [("n", false), ("P", true)] {
            drop(app.update(Event::Input(Input::Key { key: key.parse().unwrap(), rushed: false }), now));
            assert!(app.notice.is_some());
            drop(app.update(Event::Tick, now + NOTICE_TIME));
            assert_eq!(app.notice.is_some(), stays, "{key}");
        }
    }
}
