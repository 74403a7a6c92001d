//! The dashboard and the pager.
//!
//! [`session`] owns the terminal, the clock and the threads. It feeds events to [`app`], which changes its state
//! and asks for effects. Each screen is then settled, which lays it out, and drawn, which changes nothing.

mod answer;
mod app;
mod cells;
mod chrome;
mod dashboard;
mod editor;
mod filter;
mod help;
mod input;
mod keymap;
mod keys;
mod links;
mod list;
mod listings;
mod look;
mod menu;
mod orders;
mod pager;
mod popup;
mod question;
mod session;
mod settings;
mod terminal;
mod theme;

use std::path::PathBuf;

pub use session::open;
pub use settings::Settings;

use crate::rundir::RunDir;

pub enum Start {
    Run(RunDir),
    /// The pager alone, on this file.
    File(PathBuf),
    /// A list of the runs that this user knows.
    Picker,
}

#[derive(Clone, Copy, Default)]
pub struct Options {
    pub read_only: bool,
    pub poll: bool,
}
