//! Each change to a run: lock, re-read, ask the rules, write. A refusal writes nothing.
//!
//! A function that takes a [`RunDir`](crate::rundir::RunDir) takes the lock itself. One that takes a
//! [`Lock`](crate::rundir::Lock) is a part from which larger actions are built.

pub mod answer;
pub mod batch;
pub mod ledger;
pub mod log;
pub mod release;
pub mod work;
