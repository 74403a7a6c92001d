//! Setting up a race.

use std::path::PathBuf;
use std::process::ExitCode;

use super::Context;
use super::partition::job;
use crate::methods::race;
use crate::rundir::Result;
use crate::rundir::race::{ROUND_CAP, Settings};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Set up a job in which several attempts compete, and the smallest correct one wins
    #[command(after_help = "Examples:
  unitboard race ../run --objective 'Parse ISO dates' --test 'cargo test' --protect tests/
  unitboard race ../run --plan plan.toml --build make --test 'make check'")]
    Race {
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
        #[arg(long, default_value_t = ROUND_CAP)]
        rounds: usize,
    },
}

impl Command {
    pub fn run(self, _: &Context) -> Result<ExitCode> {
        let Self::Race { job, objective, accept, hint, plan, build, test, protect, rounds } = self;
        let (name, plan) = match plan {
            Some(path) => job::read(&path)?,
            None => {
                let objective = toml::Value::from(objective.unwrap_or_default());
                let [accept, hints] = [accept, hint].map(toml::Value::from);
                let plan = format!(
                    "[[phase]]\nname = \"race\"\nobjective = {objective}\naccept = {accept}\nhints = {hints}\n"
                );
                ("the command line".to_owned(), plan)
            }
        };
        let dir = race::set_up(
            &job.dir,
            job.new_run()?,
            &Settings { build, test, protect, rounds },
            (&name, &plan),
        )?;
        job::say_made(&dir).map(|()| ExitCode::SUCCESS)
    }
}
