//! The built program on a pseudo-terminal, with the screen that a person would see.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use memchr::memmem;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, LocalModes, Winsize};

pub const ENTER: &str = "\r";
pub const TAB: &str = "\t";
/// Escape as the kitty protocol spells it, so that it cannot run into the next key as Alt.
pub const ESC: &str = "\x1b[27u";

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);
const GLANCE: Timespec = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };

/// `program` with nothing of the developer's environment but the path.
pub fn isolated(program: &str, home: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap_or_default()).current_dir(home);
    command.env("HOME", home).env("TERM", "xterm-256color").env("TZ", "UTC");
    command
}

pub fn unitboard(home: &Path) -> Command {
    isolated(crate::support::BIN, home)
}

/// What a terminal shows around its cells.
#[derive(Default)]
pub struct Window {
    pub title: String,
    pub bells: usize,
}

impl vt100::Callbacks for Window {
    fn audible_bell(&mut self, _: &mut vt100::Screen) {
        self.bells += 1;
    }

    fn set_window_title(&mut self, _: &mut vt100::Screen, title: &[u8]) {
        self.title = String::from_utf8_lossy(title).into_owned();
    }

    /// A title with a semicolon in it comes here, in pieces.
    fn unhandled_osc(&mut self, screen: &mut vt100::Screen, pieces: &[&[u8]]) {
        if let [b"0", title @ ..] = pieces {
            self.set_window_title(screen, &title.join(&b';'));
        }
    }
}

pub struct Terminal {
    master: Option<File>,
    /// Held open, so that the modes can be read after the program has ended.
    slave: File,
    child: Child,
    parser: vt100::Parser<Window>,
    /// Everything that the program has written.
    pub output: Vec<u8>,
    parsed: usize,
}

fn winsize(columns: u16, rows: u16) -> Winsize {
    Winsize { ws_col: columns, ws_row: rows, ws_xpixel: 0, ws_ypixel: 0 }
}

impl Terminal {
    #[allow(unsafe_code)]
    pub fn start(command: &mut Command, columns: u16, rows: u16) -> Self {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY;
        #[cfg(target_os = "linux")]
        let flags = flags | OpenptFlags::CLOEXEC;
        let master = pty::openpt(flags).unwrap();
        rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC).unwrap();
        pty::grantpt(&master).unwrap();
        pty::unlockpt(&master).unwrap();
        let name = pty::ptsname(&master, Vec::new()).unwrap();
        let flags = rustix::fs::OFlags::RDWR | rustix::fs::OFlags::NOCTTY | rustix::fs::OFlags::CLOEXEC;
        let slave = File::from(rustix::fs::open(name, flags, rustix::fs::Mode::empty()).unwrap());
        termios::tcsetwinsize(&slave, winsize(columns, rows)).unwrap();
        let end = || slave.try_clone().unwrap();
        command.stdin(end()).stdout(end()).stderr(end());
        // SAFETY: both are plain system calls, which are allowed between fork and exec.
        unsafe {
            command.pre_exec(|| {
                rustix::process::setsid()?;
                Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
            });
        }
        let (rows, columns) = (rows.try_into().unwrap(), columns.try_into().unwrap());
        let parser = vt100::Parser::new_with_callbacks(rows, columns, 0, Window::default());
        let child = command.spawn().unwrap();
        Self { master: Some(master.into()), slave, child, parser, output: Vec::new(), parsed: 0 }
    }

    /// Takes in what has been written, short of any frame that is only half there.
    fn glance(&mut self) -> bool {
        let Some(mut master) = self.master.as_ref() else { return poll(&mut [], Some(&GLANCE)).is_err() };
        let mut buffer = [0; 1 << 16];
        let ready = poll(&mut [PollFd::new(&master, PollFlags::IN)], Some(&GLANCE)).unwrap_or(0) > 0;
        let read = if ready { master.read(&mut buffer).unwrap_or(0) } else { 0 };
        self.output.extend(&buffer[..read]);
        let fresh = &self.output[self.parsed..];
        let unfinished = memmem::rfind(fresh, b"\x1b[?2026h")
            .filter(|&at| memmem::find(&fresh[at..], b"\x1b[?2026l").is_none());
        let whole = unfinished.unwrap_or(fresh.len());
        self.parser.process(&fresh[..whole]);
        self.parsed += whole;
        read > 0
    }

    pub fn screen(&self) -> &vt100::Screen {
        self.parser.screen()
    }

    pub fn window(&self) -> &Window {
        self.parser.callbacks()
    }

    pub fn text(&self) -> String {
        let rows = self.screen().rows(0, self.screen().size().1.get());
        rows.map(|row| row.trim_end().to_owned()).collect::<Vec<_>>().join("\n")
    }

    #[track_caller]
    pub fn until(&mut self, what: &str, mut holds: impl FnMut(&mut Self) -> bool) -> &mut Self {
        let deadline = Instant::now() + PATIENCE;
        while !holds(self) {
            assert!(Instant::now() < deadline, "waited in vain for {what}:\n{}", self.text());
            self.glance();
        }
        self
    }

    #[track_caller]
    pub fn sees(&mut self, text: &str) -> &mut Self {
        self.until(&format!("{text:?}"), |terminal| terminal.text().contains(text))
    }

    #[track_caller]
    pub fn loses(&mut self, text: &str) -> &mut Self {
        self.until(&format!("{text:?} to go"), |terminal| !terminal.text().contains(text))
    }

    /// Keys sent together arrive as a paste does, so wait on the screen between the steps of an answer.
    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.master.as_ref().unwrap().write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn paste(&mut self, text: &str) -> &mut Self {
        self.press(&format!("\x1b[200~{text}\x1b[201~"))
    }

    /// Clicks on the first place where `text` is shown.
    #[track_caller]
    pub fn click(&mut self, text: &str) -> &mut Self {
        let screen = self.sees(text).text();
        let place =
            |(row, line): (usize, &str)| Some((line[..line.find(text)?].chars().count() + 1, row + 1));
        let (column, row) = screen.lines().enumerate().find_map(place).unwrap();
        self.press(&format!("\x1b[<0;{column};{row}M\x1b[<0;{column};{row}m"))
    }

    pub fn resize(&mut self, columns: u16, rows: u16) -> &mut Self {
        self.parser.set_size(rows.try_into().unwrap(), columns.try_into().unwrap());
        termios::tcsetwinsize(&self.slave, winsize(columns, rows)).unwrap();
        self
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&mut self, signal: Signal) -> &mut Self {
        rustix::process::kill_process(Pid::from_raw(self.pid() as i32).unwrap(), signal).unwrap();
        self
    }

    /// Closes the terminal, as closing its window does.
    pub fn hang_up(&mut self) -> &mut Self {
        self.master = None;
        self
    }

    #[track_caller]
    pub fn exit(&mut self) -> ExitStatus {
        self.until("the program to end", |terminal| terminal.child.try_wait().unwrap().is_some());
        while self.glance() {}
        self.child.wait().unwrap()
    }

    /// Whether every mode is as a shell expects it.
    pub fn is_restored(&self) -> bool {
        let screen = self.screen();
        let modes = termios::tcgetattr(self.master.as_ref().unwrap()).unwrap().local_modes;
        modes.contains(LocalModes::ICANON | LocalModes::ECHO)
            && !(screen.alternate_screen() || screen.hide_cursor() || screen.bracketed_paste())
            && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
