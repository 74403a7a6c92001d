//! The `partition` method's decisions: what a scope covers, which scopes overlap, their order and their standing.

pub mod map;
pub mod overlap;
pub mod pattern;
pub mod questions;
pub mod standing;
