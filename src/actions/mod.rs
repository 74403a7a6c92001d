//! Each change to a run: lock, re-read, ask the rules, write. A refusal writes nothing.
//!
//! A function that takes a [`RunDir`](crate::rundir::RunDir) takes the lock itself. One that takes a
//! [`Lock`](crate::rundir::Lock) is a part from which larger actions are built.

pub mod answer;
pub mod ask_rerun;
pub mod batch;
pub mod check;
pub mod coverage;
pub mod derive;
pub mod freeze;
pub mod gaps;
pub mod import;
pub mod launch_list;
pub mod ledger;
pub mod log;
pub mod own_stop;
pub mod pilot;
pub mod prompt;
pub mod record;
pub mod release;
pub mod repo;
pub mod review_setup;
pub mod setup;
pub mod sources;
pub mod steps;
pub mod transcripts;
pub mod validation;
pub mod work;
