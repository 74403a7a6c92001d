//! The `task` method.

use super::demo::Stage;
use crate::rundir::{Error, Result, Run, RunDir};
use crate::runner::Engine;

fn unavailable<T>() -> Result<T> {
    Err(Error::refused("the task method is not available", "Use review"))
}

pub fn preview(_: &RunDir, _: &Run) -> Result<Vec<String>> {
    unavailable()
}

pub async fn run(_: &Engine<'_>) -> Result<Vec<String>> {
    unavailable()
}

pub fn demo(_: &Stage) -> Result<()> {
    unavailable()
}

/// The scripted agent's turn in the demo: all that it can do before it needs the owner.
pub fn demo_turn(_: &RunDir) -> Result<()> {
    unavailable()
}
