//! The lead's commands, from making a run to stating its coverage.

mod asking;
mod closing;
mod launching;
mod setup;

use std::process::ExitCode;

use super::{Context, output};
use crate::rules::checked::Checked;
use crate::rundir::agent::AgentKind;
use crate::rundir::{Error, Result};

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(flatten)]
    Setup(setup::Command),
    #[command(flatten)]
    Launching(launching::Command),
    #[command(flatten)]
    Asking(asking::Command),
    #[command(flatten)]
    Closing(closing::Command),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        match self {
            Self::Setup(command) => command.run(context),
            Self::Launching(command) => command.run(context),
            Self::Asking(command) => command.run(context),
            Self::Closing(command) => command.run(context),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(clap::Args)]
pub struct AgentChoice {
    /// The agent CLI that `launch` starts; for `command`, set its command in unitboard.toml [default: claude]
    #[arg(long, value_name = "KIND")]
    agent: Option<AgentKind>,
    /// Its model [default: the CLI's own]
    #[arg(long)]
    model: Option<String>,
}

impl AgentChoice {
    /// The `[agent]` table of `unitboard.toml`, or nothing.
    pub fn settings(&self) -> String {
        let kind = self.agent.map(|kind| ("kind", format!("{kind:?}").to_lowercase()));
        let keys = kind.into_iter().chain(self.model.clone().map(|model| ("model", model)));
        let lines: String =
            keys.map(|(key, value)| format!("{key} = {}\n", toml::Value::from(value))).collect();
        if lines.is_empty() { lines } else { format!("[agent]\n{lines}") }
    }
}

fn say_all(lines: impl IntoIterator<Item = impl std::fmt::Display>) -> Result<()> {
    let lines: Vec<String> = lines.into_iter().map(|line| line.to_string()).collect();
    if lines.is_empty() { Ok(()) } else { output::say(lines.join("\n")) }
}

fn as_json(errors: &[Error]) -> Vec<serde_json::Value> {
    let one = |error: &Error| {
        let (file, line) =
            (error.place.as_ref().map(|at| &at.file), error.place.as_ref().and_then(|at| at.line));
        serde_json::json!({"file": file, "line": line, "problem": error.problem, "remedy": error.remedy})
    };
    errors.iter().map(one).collect()
}

/// Prints all that a check found, and refuses if it failed.
fn conclude(checked: Checked, passed: &str, json: bool) -> Result<()> {
    let has_passed = checked.faults.is_empty();
    if json {
        let (faults, notes) = (as_json(&checked.faults), as_json(&checked.notes));
        output::json(&serde_json::json!({"passed": has_passed, "faults": faults, "notes": notes}))?;
    } else {
        checked.notes.iter().for_each(output::warn);
        say_all(checked.faults.iter().filter(|_| checked.faults.len() > 1))?;
        say_all(has_passed.then_some(passed))?;
    }
    checked.passed().map(drop)
}
