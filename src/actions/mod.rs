//! Each change to a run: lock, re-read, ask the rules, write. A refusal writes nothing.
//!
//! A function that takes a [`RunDir`](crate::rundir::RunDir) takes the lock itself. One that takes a
//! [`Lock`](crate::rundir::Lock) is a part from which larger actions are built.

pub mod answer;
pub mod batch;
pub mod check;
pub mod coverage;
pub mod freeze;
pub mod gaps;
pub mod ledger;
pub mod log;
pub mod pilot;
pub mod prompt;
pub mod record;
pub mod release;
pub mod repo;
pub mod setup;
pub mod steps;
pub mod work;
