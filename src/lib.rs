//! A terminal dashboard for jobs split across many AI agents, and the tools behind it.
//!
//! Each module imports only from those to its left:
//! `rundir < rules < board < actions < runner < methods < ui < cli`.

pub mod actions;
pub mod board;
pub mod cli;
pub mod methods;
pub mod rules;
pub mod rundir;
pub mod runner;
pub mod ui;
