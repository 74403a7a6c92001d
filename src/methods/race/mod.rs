//! The `race` method.

use super::demo::Stage;
use crate::rundir::{Error, Result, Run, RunDir};
use crate::runner::Engine;

fn unavailable<T>() -> Result<T> {
    Err(Error::refused("the race method is not available", "Use review"))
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
