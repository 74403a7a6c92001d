//! Where a task stands, and what may happen next.

pub mod checkpoints;
pub mod ladder;
pub mod leases;
pub mod proof;
pub mod review;
