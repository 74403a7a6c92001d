//! Setting up a race.

use std::path::PathBuf;
use std::process::ExitCode;

use super::Context;
use super::partition::job;
use crate::methods::race;
use crate::rundir::race::{PLAN, Plan, ROUND_CAP, Settings};
use crate::rundir::{Error, Result};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Set up a job in which several attempts compete, and the smallest correct one wins
    #[command(after_help = "Examples:
  unitboard race ../run --objective 'Parse ISO dates' --test 'cargo test' --protect tests/
  unitboard race ../run --plan plan.toml --build make --test 'make check'")]
    Race {
        /// A new folder, outside the repository
        dir: PathBuf,
        #[command(flatten)]
        job: job::Job,
        /// What every attempt is to achieve
        #[arg(long, value_name = "TEXT", required_unless_present = "plan")]
        objective: Option<String>,
        /// An acceptance item; repeat it for each
        #[arg(long, value_name = "TEXT")]
        accept: Vec<String>,
        /// A strategy for one attempt; repeat it for up to 3
        #[arg(long, value_name = "TEXT")]
        hint: Vec<String>,
        /// Phases to run in order, as TOML
        #[arg(long, value_name = "FILE", conflicts_with_all = ["objective", "accept", "hint"])]
        plan: Option<PathBuf>,
        /// A shell command that has to exit 0
        #[arg(long, value_name = "COMMAND")]
        build: Option<String>,
        /// A shell command that has to exit 0 after the build
        #[arg(long, value_name = "COMMAND")]
        test: Option<String>,
        /// A file, folder or glob that no attempt may change; repeat it for each
        #[arg(long, value_name = "GLOB")]
        protect: Vec<String>,
        /// The most rounds in a phase, from 1 to 3
        #[arg(long, value_name = "N", default_value_t = ROUND_CAP)]
        rounds: usize,
    },
}

impl Command {
    pub fn run(self, _: &Context) -> Result<ExitCode> {
        let Self::Race { dir, job, objective, accept, hint, plan, build, test, protect, rounds } = self;
        let settings = Settings { build, test, protect, rounds };
        let (name, plan) = match plan {
            Some(path) => job::read(&path)?,
            None => {
                let objective = toml::Value::from(objective.unwrap_or_default());
                let [accept, hints] = [accept, hint].map(toml::Value::from);
                let plan = format!(
                    "[[phase]]\nname = \"race\"\nobjective = {objective}\naccept = {accept}\nhints = {hints}\n"
                );
                // The user wrote flags, so a fault has no file or line.
                Plan::parse(PLAN, &plan, &settings).map_err(|error| Error { place: None, ..error })?;
                (PLAN.to_owned(), plan)
            }
        };
        let dir = race::set_up(&dir, job.new_run()?, &settings, (&name, &plan))?;
        job::say_next(&dir).map(|()| ExitCode::SUCCESS)
    }
}
