//! `unitboard task` and `unitboard gate`. The owner's agent calls these, so what they print is its instructions.

pub(super) mod gate;
mod shared;
mod steps;

use std::process::ExitCode;

use super::Context;
use crate::rundir::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Take your own agent's work through stages, an accepted contract and proof
    #[command(after_help = "Examples:
  unitboard task adapter claude --install
  unitboard task new export --title 'Export as CSV' --profile feature --risk R2 --authority 'Add a CSV export.'
  unitboard task next          where it stands, and what to do")]
    Task {
        /// A task's id, alias or folder [default: continue, the one active task here]
        #[arg(short, long, global = true)]
        task: Option<String>,
        #[command(subcommand)]
        command: Subcommand,
    },
    /// Block an agent's edit until a task's contract is accepted; a harness runs this as a hook
    #[command(after_help = "Examples:
  unitboard task adapter claude    print the hook that calls this
  unitboard gate --dirty           check git's state in place of an edit

On any fault of its own it lets the edit through. `unitboard task faults` counts those.")]
    Gate(gate::Gate),
}

#[derive(clap::Subcommand)]
pub enum Subcommand {
    /// Start a task with its brief
    New(Box<steps::New>),
    #[command(flatten)]
    Step(steps::Command),
    #[command(flatten)]
    Shared(shared::Command),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        match self {
            Self::Gate(gate) => Ok(gate.run()),
            Self::Task { command: Subcommand::New(new), .. } => new.run(),
            Self::Task { command: Subcommand::Step(step), task } => step.run(context, task),
            Self::Task { command: Subcommand::Shared(command), .. } => command.run(),
        }
    }
}
