use std::process::ExitCode;

use super::Context;
use crate::rundir::Result;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, _: &Context) -> Result<ExitCode> {
        match self {}
    }
}

#[derive(clap::Args)]
pub struct Dashboard {}

impl Dashboard {
    pub fn run(self, _: &Context) -> Result<ExitCode> {
        Err(crate::rundir::Error::refused("no command was given", "See `unitboard --help`"))
    }
}
