//! The tests that drive the built program, in one binary so that they link once.
#![allow(clippy::unwrap_used)]

mod agents;
mod screen;
