//! Everything that the terminal and the shell can tell us, as one stream.

use std::io;
use std::time::Duration;

use crossterm::event::{self, Event, KeyEventKind, MouseButton, MouseEventKind};
use ratatui::layout::Position;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::Signal;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::keymap::Key;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    /// `rushed` is set when more input came with it, as in a paste that the terminal did not bracket.
    Key {
        key: Key,
        rushed: bool,
    },
    Paste(String),
    Click(Position),
    Wheel {
        at: Position,
        rows: isize,
    },
    Resized,
    Resumed,
    /// A signal asked us to end, or the terminal is gone.
    Ended,
}

/// Must be called inside the runtime. The threads are never joined, since a read of a dead terminal may not return.
pub fn listen() -> io::Result<UnboundedReceiver<Input>> {
    let (sender, receiver) = unbounded_channel();
    let endings = [Signal::TERM, Signal::HUP, Signal::INT, Signal::QUIT].map(|signal| (signal, Input::Ended));
    for (number, input) in endings.into_iter().chain([(Signal::CONT, Input::Resumed)]) {
        let (mut arrivals, sender) = (signal(SignalKind::from_raw(number.as_raw()))?, sender.clone());
        tokio::spawn(async move {
            while arrivals.recv().await.is_some() && sender.send(input.clone()).is_ok() {}
        });
    }
    for task in [read_terminal, await_hang_up] {
        let sender = sender.clone();
        std::thread::Builder::new().spawn(move || task(&sender))?;
    }
    Ok(receiver)
}

fn read_terminal(sender: &UnboundedSender<Input>) {
    while let Ok(event) = event::read() {
        if translate(event, more_is_waiting()).is_some_and(|input| sender.send(input).is_err()) {
            return;
        }
    }
    let _ = sender.send(Input::Ended);
}

/// crossterm does not look once its time is up, as it is at once with none, or if this thread lost the processor.
fn more_is_waiting() -> bool {
    let look = || event::poll(Duration::from_micros(50)).unwrap_or(false);
    look() || look()
}

/// After a hang-up crossterm spins inside `read`, and SIGHUP reaches only some processes.
fn await_hang_up(sender: &UnboundedSender<Input>) {
    let out = io::stdout();
    let mut watched = [PollFd::new(&out, PollFlags::empty())];
    while poll(&mut watched, None) == Err(rustix::io::Errno::INTR) {}
    if watched[0].revents().intersects(PollFlags::HUP | PollFlags::ERR) {
        let _ = sender.send(Input::Ended);
    }
}

fn translate(event: Event, rushed: bool) -> Option<Input> {
    match event {
        Event::Key(key) if key.kind != KeyEventKind::Release => Some(Input::Key { key: key.into(), rushed }),
        Event::Paste(text) => Some(Input::Paste(text)),
        Event::Resize(..) => Some(Input::Resized),
        Event::Mouse(mouse) => {
            let at = Position::new(mouse.column, mouse.row);
            match mouse.kind {
                MouseEventKind::Down(MouseButton::Left) => Some(Input::Click(at)),
                MouseEventKind::ScrollDown => Some(Input::Wheel { at, rows: 3 }),
                MouseEventKind::ScrollUp => Some(Input::Wheel { at, rows: -3 }),
                _ => None,
            }
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

    use super::*;

    #[test]
    fn a_release_is_dropped_and_a_repeat_is_kept() {
        let key = |kind| Event::Key(KeyEvent::new_with_kind(KeyCode::Down, KeyModifiers::NONE, kind));
        assert_eq!(translate(key(KeyEventKind::Release), false), None);
        assert!(translate(key(KeyEventKind::Repeat), false).is_some());
    }
}
