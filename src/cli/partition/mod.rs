//! Setting up a partition, and clearing any run's worktrees.

pub mod job;

use std::path::PathBuf;
use std::process::ExitCode;

use super::{Context, output};
use crate::methods::partition::{self, Survey};
use crate::rundir::partition::{Plan, Settings};
use crate::rundir::{Result, RunDir, text};
use crate::runner::workspace;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Set up a job that changes scopes of files side by side
    #[command(after_help = "Examples:
  unitboard partition --scopes scopes.toml --dry-run
  unitboard partition ../run --scopes scopes.toml

A scopes file:
  [[scope]]
  name = \"parser\"
  goal = \"Report errors with line numbers.\"
  files = [\"src/parser/\", \"tests/parser_*.rs\"]
  done = \"Every parse error names its line.\"
  after = [\"lexer\"]               # optional
  check = \"cargo test parser\"     # optional")]
    Partition {
        /// A new folder, outside the repository
        #[arg(required_unless_present = "dry_run")]
        dir: Option<PathBuf>,
        #[command(flatten)]
        job: job::Job,
        /// The scopes, as TOML
        #[arg(long, value_name = "FILE")]
        scopes: PathBuf,
        /// The most fixers for a scope
        #[arg(long, value_name = "N", default_value_t = Settings::default().fixes)]
        fixes: usize,
        /// Print the waves and any overlap, and make nothing. Exits 1 if scopes overlap
        #[arg(long)]
        dry_run: bool,
    },
    /// Remove the run's worktrees; branches stay, and uncommitted work is first put on one
    Clean,
}

fn clean(dir: &RunDir) -> Result<()> {
    let cleaned = workspace::blocking(workspace::clean(&dir.lock()?))?;
    for (name, branch) in &cleaned.saved {
        output::say(format_args!("The worktree {name} held uncommitted work, which is now on {branch}."))?;
    }
    output::say(format_args!("Removed {}.", text::count(cleaned.removed, "worktree")))?;
    cleaned.branches.iter().try_for_each(|branch| output::say(format_args!("Kept {branch}")))
}

impl Command {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        match self {
            Self::Clean => clean(&context.dir()?)?,
            Self::Partition { dir, job, scopes, fixes, dry_run } => {
                let (name, scopes) = job::read(&scopes)?;
                let survey = Survey::of_checkout(Plan::parse(&name, &scopes)?, &job.repo)?;
                let make = |dir: PathBuf| {
                    partition::set_up(&dir, job.new_run()?, &Settings { fixes }, &survey, &scopes)
                };
                let made = dir.filter(|_| !dry_run).map(make).transpose()?;
                output::say(survey.lines().join("\n"))?;
                match made {
                    Some(dir) => job::say_next(&dir)?,
                    None if survey.overlaps.is_empty() => {}
                    None => return Ok(ExitCode::FAILURE),
                }
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
