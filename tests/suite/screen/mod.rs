//! The dashboard and the pager, driven on a pseudo-terminal.

mod answer;
mod harm;
mod launches;
mod modes;
mod orchard;
mod pictures;
mod read;
pub mod terminal;
mod watch;
