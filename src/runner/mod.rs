//! Starts agents, classes how they end, and keeps the journal and the budget.

pub mod agent;
pub mod control;
mod engine;
pub mod git;
mod job;
pub mod workspace;

pub use engine::{Claim, Ending, Engine, Observer, Patience};
pub use job::{Ended, Job, Role, Workplace};
