//! Parses arguments, calls, prints.

mod agent;
mod investigate;
mod launch;
mod lead;
mod manual;
mod output;
mod owner;
mod partition;
mod race;
mod screen;
mod status;
mod stops;
mod task;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::rundir::{Error, Result, RunDir};

/// A terminal dashboard for jobs split across many AI agents
#[derive(Parser)]
#[command(version, override_usage = "unitboard [OPTIONS] [DIR]\n       unitboard [-C DIR] <COMMAND>")]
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
    Owner(owner::Command),
    #[command(flatten)]
    Lead(lead::Command),
    #[command(flatten)]
    Launch(launch::Command),
    #[command(flatten)]
    Stops(stops::Command),
    #[command(flatten)]
    Investigate(investigate::Command),
    #[command(flatten)]
    Partition(partition::Command),
    #[command(flatten)]
    Race(race::Command),
    #[command(flatten)]
    Task(task::Command),
    #[command(flatten)]
    Agent(agent::Command),
    #[command(flatten)]
    Manual(manual::Command),
}

/// What every command is told.
struct Context {
    /// From `-C`, else `$RUN_DIR`.
    named_dir: Option<PathBuf>,
}

impl Context {
    /// The run that was named, else the one that the current directory is in.
    fn dir(&self) -> Result<RunDir> {
        let Some(named) = &self.named_dir else {
            let remedy = "Name one with -C DIR or $RUN_DIR, or make one with `unitboard init`";
            return RunDir::around(".")
                .ok_or_else(|| Error::could_not_look("this is not a run directory", remedy));
        };
        let dir = RunDir::open(named)?;
        if !dir.is_run() {
            let error = Error::could_not_look(
                "this is not a run directory: it has no UNIT-LOG.txt",
                "Check the path",
            );
            return Err(error.in_file(named.display().to_string()));
        }
        Ok(dir)
    }
}

/// The `unitboard-hook` program, whose only command is `gate`.
pub fn hook() -> ExitCode {
    task::gate::first().unwrap_or_else(|| {
        output::note("A harness runs this program before each edit. See `unitboard task adapter --help`.");
        ExitCode::FAILURE
    })
}

pub fn main() -> ExitCode {
    if let Some(code) = task::gate::first() {
        return code;
    }
    let arguments: Vec<_> = std::env::args_os().collect();
    let wants_help = arguments.iter().any(|word| word == "-h" || word == "--help" || word == "help");
    let command = if wants_help { manual::grouped(Cli::command()) } else { Cli::command() };
    let cli = Cli::from_arg_matches_mut(&mut command.get_matches_from(&arguments))
        .unwrap_or_else(|error| error.exit());
    let from_environment = || std::env::var_os("RUN_DIR").filter(|dir| !dir.is_empty()).map(PathBuf::from);
    let context = Context { named_dir: cli.run_dir.or_else(from_environment) };
    let done: Result<ExitCode> = match cli.command {
        None => cli.dashboard.run(&context).map_err(|error| {
            arguments.last().and_then(|word| manual::mistyped(word.to_str()?)).unwrap_or(error)
        }),
        Some(Command::Screen(command)) => command.run(&context),
        Some(Command::Owner(command)) => command.run(&context),
        Some(Command::Lead(command)) => command.run(&context),
        Some(Command::Stops(command)) => command.run(&context),
        Some(Command::Investigate(command)) => command.run(&context),
        Some(Command::Partition(command)) => command.run(&context),
        Some(Command::Race(command)) => command.run(&context),
        Some(Command::Task(command)) => command.run(&context),
        Some(Command::Launch(command)) => command.run(&context),
        Some(Command::Manual(command)) => command.run(&context),
        Some(Command::Agent(command)) => command.run(&context),
    };
    done.unwrap_or_else(|error| output::refuse(&error))
}
