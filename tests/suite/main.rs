//! The tests that drive the built program, in one binary so that they link once.
#![allow(clippy::unwrap_used)]

mod agents;
mod docs;
mod fuzz;
mod harm;
mod investigate;
mod launch;
mod lead;
mod partition;
mod race;
mod rules;
mod screen;
pub mod support;
mod task;
