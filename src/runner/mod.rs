//! Starts agents, classes how they end, and keeps the journal and the budget.

pub mod agent;
pub mod git;
pub mod workspace;
