//! The loop: wait for something to happen, take in all that has, then draw once.

use std::io;
use std::time::{Duration, SystemTime};

use tokio::sync::mpsc::{Receiver, UnboundedSender, unbounded_channel};
use tokio::time::{Instant, sleep_until, timeout};

use super::app::{App, Effect, Event};
use super::input::{self, Input};
use super::settings::Settings;
use super::terminal::{self, Terminal};
use super::{Options, Start};
use crate::board::Update;
use crate::board::watch::{Mode, watch};
use crate::rundir::{AtPath, Result};

/// The least time, on average, between two frames that the run, and not the user, has caused.
const FRAME: Duration = Duration::from_millis(16);
/// How far such frames may run ahead. A file is made and then written, and the write should not wait a frame.
const BURST: Duration = Duration::from_millis(32);
/// How long a write under way may delay the exit. One that is cut off loses nothing but itself.
const LAST_WRITE: Duration = Duration::from_secs(3);

/// Takes over the terminal until the user leaves.
pub fn open(start: Start, options: Options) -> Result<()> {
    terminal::require()?;
    let settings = Settings::load()?;
    let mouse = settings.mouse;
    let app = App::new(start, options, settings, SystemTime::now())?;
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().at_path("the terminal")?;
    match runtime.block_on(run(app, mouse, if options.poll { Mode::Polling } else { Mode::Events })) {
        // The terminal was closed under us.
        Err(error) if error.raw_os_error() == Some(libc::EIO) => Ok(()),
        ended => ended.at_path("the terminal"),
    }
}

struct Session {
    app: App,
    terminal: Terminal,
    mode: Mode,
    updates: Option<Receiver<Vec<Update>>>,
    results: UnboundedSender<Event>,
    has_ended: bool,
}

async fn run(app: App, mouse: bool, mode: Mode) -> io::Result<()> {
    // Signals are caught before the terminal is taken, so that none can leave it raw.
    let mut inputs = input::listen()?;
    let (results, mut finished) = unbounded_channel();
    let mut session =
        Session { app, terminal: Terminal::take(mouse)?, mode, updates: None, results, has_ended: false };
    let mut ticked = Instant::now();
    let mut next_update = ticked;
    session.draw()?;
    // Nothing competes with the first frame.
    session.handle(Event::Tick)?;
    while !session.has_ended {
        let updates = async {
            if Instant::now() + BURST < next_update {
                sleep_until(next_update - BURST).await;
            }
            let receiver = session.updates.as_mut()?;
            let mut updates = receiver.recv().await?;
            updates.extend(std::iter::from_fn(|| receiver.try_recv().ok()).take(8).flatten());
            Some(updates)
        };
        let event = tokio::select! {
            biased;
            input = inputs.recv() => Event::Input(input.unwrap_or(Input::Ended)),
            Some(event) = finished.recv() => event,
            () = sleep_until(ticked + session.app.tick()) => Event::Tick,
            Some(updates) = updates => Event::Changed(updates),
        };
        match event {
            Event::Tick => ticked = Instant::now(),
            Event::Changed(_) => next_update = next_update.max(Instant::now()) + FRAME,
            _ => {}
        }
        session.handle(event)?;
        while let Some(input) = (!session.has_ended).then(|| inputs.try_recv().ok()).flatten() {
            session.handle(Event::Input(input))?;
        }
        if !session.has_ended && session.app.take_staleness() {
            session.draw()?;
        }
    }
    let Session { mut app, terminal, .. } = session;
    drop(terminal);
    while app.is_writing()
        && let Ok(Some(event)) = timeout(LAST_WRITE, finished.recv()).await
    {
        drop(app.update(event, SystemTime::now()));
    }
    Ok(())
}

impl Session {
    fn draw(&mut self) -> io::Result<()> {
        self.terminal.draw(|buffer| {
            self.app.settle(buffer.area);
            self.app.view(buffer);
        })?;
        self.terminal.set_title(self.app.title())
    }

    fn handle(&mut self, event: Event) -> io::Result<()> {
        for effect in self.app.update(event, SystemTime::now()) {
            match effect {
                Effect::Quit => self.has_ended = true,
                Effect::Suspend => self.terminal.suspend()?,
                Effect::Retake => self.terminal.retake()?,
                Effect::Repaint => self.terminal.repaint()?,
                Effect::Ring => self.terminal.ring()?,
                Effect::Watch(reader) => self.updates = Some(watch(*reader, self.mode)),
                Effect::Work(work) => {
                    let results = self.results.clone();
                    std::thread::Builder::new().spawn(move || drop(results.send(work())))?;
                }
            }
        }
        Ok(())
    }
}
