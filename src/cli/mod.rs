//! Parses arguments, calls, prints.

mod agent;
mod output;
mod screen;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::rundir::Result;

/// A terminal dashboard for jobs split across many AI agents
#[derive(Parser)]
#[command(version)]
struct Cli {
    /// The run directory [default: $RUN_DIR, else the current directory]
    #[arg(short = 'C', global = true, value_name = "DIR")]
    run_dir: Option<PathBuf>,
    #[command(flatten)]
    dashboard: screen::Dashboard,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Screen(screen::Command),
    #[command(flatten)]
    Agent(agent::Command),
}

/// What every command is told.
struct Context {
    /// From `-C`, else `$RUN_DIR`.
    named_dir: Option<PathBuf>,
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let from_environment = || std::env::var_os("RUN_DIR").filter(|dir| !dir.is_empty()).map(PathBuf::from);
    let context = Context { named_dir: cli.run_dir.or_else(from_environment) };
    let done: Result<ExitCode> = match cli.command {
        None => cli.dashboard.run(&context),
        Some(Command::Screen(command)) => command.run(&context),
        Some(Command::Agent(command)) => command.run(&context),
    };
    done.unwrap_or_else(|error| output::refuse(&error))
}
