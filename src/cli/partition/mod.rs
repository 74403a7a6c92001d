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
