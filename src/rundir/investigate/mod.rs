//! The formats of an investigation: its plan, a child's result, and the evidence and reach inside that.

pub mod evidence;
pub mod plan;
pub mod result;

use super::layout::{MECHANICAL, RUNS};
use super::{Id, Tag};

pub const ANSWER: &str = "ANSWER.md";

/// Where the artifacts of the plan's `n`th slice are frozen.
pub fn artifacts(n: usize) -> String {
    format!("{MECHANICAL}/artifacts-{n}")
}

/// A child's result, as it gave it.
pub fn result_file(tag: &Tag, id: &Id) -> String {
    format!("{RUNS}/{tag}/results/{id}.json")
}

/// All that a checker is given.
pub fn input_file(tag: &Tag, id: &Id) -> String {
    format!("{RUNS}/{tag}/inputs/{id}.json")
}
