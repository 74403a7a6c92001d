//! Takes the terminal, and gives it back however the program ends.

use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use crossterm::style::Print;
use crossterm::terminal::{
    self, BeginSynchronizedUpdate, EndSynchronizedUpdate, EnterAlternateScreen, LeaveAlternateScreen,
    SetTitle,
};
use crossterm::{cursor, execute, queue};
use ratatui::backend::CrosstermBackend;
use ratatui::buffer::Buffer;
use rustix::process::{Signal, kill_current_process_group};

use crate::rundir::{Error, Result, text};

const SAVE_TITLE: &str = "\x1b[22;0t";
const RESTORE_TITLE: &str = "\x1b[23;0t";
/// Clicks and the wheel only. crossterm's own command also asks for every movement of the pointer.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1000l";

/// Shared with the panic hook, which cannot reach the guard.
static TAKEN: AtomicBool = AtomicBool::new(false);

fn give_back() {
    if TAKEN.swap(false, Ordering::SeqCst) {
        // After a hang-up these fail, and there is no terminal left to mend.
        let modes = (Print(MOUSE_OFF), Print(RESTORE_TITLE));
        let _ = execute!(io::stdout(), EndSynchronizedUpdate, modes.0, modes.1, DisableBracketedPaste);
        let _ = execute!(io::stdout(), LeaveAlternateScreen, cursor::Show);
        let _ = terminal::disable_raw_mode();
    }
}

fn install_panic_hook() {
    let (hook, _) = color_eyre::config::HookBuilder::default().display_env_section(false).into_hooks();
    std::panic::set_hook(Box::new(move |panic| {
        give_back();
        let _ = writeln!(io::stderr(), "{}", hook.panic_report(panic));
        // If only a worker died, the screen would go on showing what is no longer kept up to date.
        std::process::exit(101);
    }));
}

pub fn require() -> Result<()> {
    if io::stdout().is_terminal() {
        return Ok(());
    }
    Err(Error::could_not_look("standard output is not a terminal", "In a script, use `unitboard status`"))
}

pub struct Terminal {
    /// Never dropped: ratatui would print to a terminal that may be gone, and panic when that fails.
    inner: std::mem::ManuallyDrop<ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>>,
    mouse: bool,
    /// What is on the screen.
    shown: Buffer,
    title: String,
}

impl Terminal {
    pub fn take(mouse: bool) -> io::Result<Self> {
        install_panic_hook();
        let backend = CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stdout()));
        let inner = std::mem::ManuallyDrop::new(ratatui::Terminal::new(backend)?);
        let mut terminal = Self { inner, mouse, shown: Buffer::default(), title: String::new() };
        terminal.retake()?;
        Ok(terminal)
    }

    /// Sets every mode afresh, and makes the next frame a whole one.
    pub fn retake(&mut self) -> io::Result<()> {
        give_back();
        TAKEN.store(true, Ordering::SeqCst);
        terminal::enable_raw_mode()?;
        let mouse = if self.mouse { MOUSE_ON } else { "" };
        queue!(
            self.inner.backend_mut(),
            EnterAlternateScreen,
            EnableBracketedPaste,
            Print(SAVE_TITLE),
            Print(mouse)
        )?;
        self.title.clear();
        self.repaint()
    }

    pub fn repaint(&mut self) -> io::Result<()> {
        self.shown = Buffer::default();
        // `clear` would first ask the terminal where its cursor is, and wait for the answer.
        let size = self.inner.size()?;
        self.inner.resize(size.into())
    }

    /// Returns when the shell has resumed us.
    pub fn suspend(&mut self) -> io::Result<()> {
        give_back();
        kill_current_process_group(Signal::TSTP)?;
        self.retake()
    }

    /// Writes nothing at all if the picture is the one already shown.
    pub fn draw(&mut self, view: impl FnOnce(&mut Buffer)) -> io::Result<()> {
        self.inner.autoresize()?;
        let picture = self.inner.current_buffer_mut();
        picture.reset();
        view(picture);
        if *picture == self.shown {
            return Ok(());
        }
        self.shown.clone_from(picture);
        queue!(self.inner.backend_mut(), BeginSynchronizedUpdate, cursor::Hide)?;
        self.inner.flush()?;
        self.inner.swap_buffers();
        execute!(self.inner.backend_mut(), EndSynchronizedUpdate)
    }

    pub fn set_title(&mut self, title: String) -> io::Result<()> {
        if title != self.title {
            execute!(self.inner.backend_mut(), SetTitle(text::one_line(&title)))?;
            self.title = title;
        }
        Ok(())
    }

    pub fn ring(&mut self) -> io::Result<()> {
        execute!(self.inner.backend_mut(), Print('\x07'))
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        give_back();
    }
}
