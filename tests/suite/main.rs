//! The tests that drive the built program, in one binary so that they link once.
#![allow(clippy::unwrap_used)]

mod agents;
mod lead;
mod rules;
mod screen;
pub mod support;
