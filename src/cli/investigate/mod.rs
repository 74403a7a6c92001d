//! Setting up an investigation, and checking a result on its own.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::json;

use super::lead::AgentChoice;
use super::partition::job;
use super::{Context, output};
use crate::actions::setup::repository_around;
use crate::methods::investigate;
use crate::rundir::investigate::plan::{Axis, Band, Plan, Slice};
use crate::rundir::{AtPath, Result, config};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Set up one question, split along axes on which agents can disagree
    #[command(after_help = "Examples:
  unitboard investigate ../why -q 'Where are refunds rounded?' --surface api --surface worker
  unitboard investigate ../why -q 'Why is the total short?' --data-flow total --runtime app.log --band deep
  unitboard investigate ../why --plan plan.toml

Then `unitboard -C ../why launch` runs it and writes ANSWER.md.")]
    Investigate(Box<SetUp>),
    /// Check results against the investigation contract; no run directory is needed
    CheckResult(CheckResult),
}

#[derive(clap::Args)]
pub struct SetUp {
    /// A new folder, outside the repository
    dir: PathBuf,
    /// The one question to answer
    #[arg(long, short, value_name = "TEXT")]
    question: Option<String>,
    /// A TOML plan. Flags override its settings and add to its slices
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// How wide and how long [default: normal]
    #[arg(long)]
    band: Option<Band>,
    /// The repository that the question is about [default: the one that the current directory is in]
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,
    #[command(flatten)]
    agent: AgentChoice,
    /// A generated registry or index, to be read and confirmed first
    #[arg(long, value_name = "PATH")]
    index: Vec<String>,
    /// How many search hits a child may read [default: 200]
    #[arg(long, value_name = "N")]
    hit_budget: Option<u32>,
    /// A child for this folder, file or glob of the repository
    #[arg(long, value_name = "PATH", help_heading = SLICES)]
    surface: Vec<String>,
    /// A child for this definition. A bare name lowers its findings to inferred
    #[arg(long, value_name = "PATH:LINE:NAME", help_heading = SLICES)]
    symbol: Vec<String>,
    /// Three children: this value's writers, readers and derivers
    #[arg(long, value_name = "VALUE", help_heading = SLICES)]
    data_flow: Vec<String>,
    /// A child for these commits, such as 'v1..HEAD -- src'
    #[arg(long, value_name = "RANGE", help_heading = SLICES)]
    history: Vec<String>,
    /// A child that gets this log, dump or folder of them, and no source
    #[arg(long, value_name = "PATH", help_heading = SLICES)]
    runtime: Vec<String>,
    /// The call site, run or row that is meant; every brief carries it verbatim
    #[arg(long, value_name = "TEXT", help_heading = INSTANCE)]
    instance: Option<String>,
    /// Words that may fit several things, such as 'the failing job'
    #[arg(long, value_name = "TEXT", help_heading = INSTANCE)]
    description: Option<String>,
    /// A shell command, run in the repository, that prints a line for each match
    #[arg(long, value_name = "COMMAND", help_heading = INSTANCE)]
    candidates: Option<String>,
    /// A variant of it that is sure to print. Without one, no match is inconclusive
    #[arg(long, value_name = "COMMAND", help_heading = INSTANCE)]
    control: Option<String>,
    /// Cover every match instead of asking the owner which was meant
    #[arg(long, help_heading = INSTANCE)]
    unattended: bool,
}

const SLICES: &str = "Slices (two to four children in all)";
const INSTANCE: &str = "Which instance";

#[derive(clap::Args)]
pub struct CheckResult {
    /// JSON results, each with question, findings, searched, not_found and blockers
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Where the cited paths and commits are
    #[arg(long, value_name = "DIR", default_value = ".")]
    repo: PathBuf,
    /// A folder of cited logs and dumps
    #[arg(long, value_name = "DIR")]
    artifacts: Vec<PathBuf>,
    /// The agent was briefed with a bare name, so its findings are inferred
    #[arg(long)]
    bare_name: bool,
    /// Print a JSON object for each file, one a line
    #[arg(long)]
    json: bool,
}

impl SetUp {
    fn run(self) -> Result<ExitCode> {
        let mut plan = Plan::default();
        if let Some(file) = &self.plan {
            let (name, text) = job::read(file)?;
            plan = config::parse_toml(&name, &text)?;
        }
        plan.question = self.question.unwrap_or(plan.question);
        plan.band = self.band.unwrap_or(plan.band);
        plan.instance = self.instance.or(plan.instance);
        plan.description = self.description.or(plan.description);
        plan.candidates = self.candidates.or(plan.candidates);
        plan.control = self.control.or(plan.control);
        plan.unattended |= self.unattended;
        plan.hit_budget = self.hit_budget.or(plan.hit_budget);
        plan.indexes.extend(self.index);
        // A flag's artifact is relative to here, and a plan's to the plan.
        let from_here = |path: String| {
            Path::new(&path).canonicalize().map_or(path, |real| real.to_string_lossy().into_owned())
        };
        let flags = [
            (Axis::Surface, self.surface),
            (Axis::Symbol, self.symbol),
            (Axis::DataFlow, self.data_flow),
            (Axis::History, self.history),
            (Axis::Runtime, self.runtime.into_iter().map(from_here).collect()),
        ];
        for (axis, each) in flags {
            plan.slices.extend(each.into_iter().map(|over| Slice { axis, over: vec![over], question: None }));
        }
        let base = self.plan.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
        let here = std::env::current_dir().at_path("the current directory")?;
        let repo = self.repo.as_deref().or(repository_around(&here)).unwrap_or(&here);
        let (dir, lines) = investigate::set_up(&self.dir, plan, repo, base, &self.agent.settings())?;
        lines.iter().try_for_each(output::say)?;
        job::say_next(&dir).map(|()| ExitCode::SUCCESS)
    }
}

impl CheckResult {
    fn run(self) -> Result<ExitCode> {
        let mut worst = 0;
        for file in &self.files {
            let checked = match investigate::check_file(file, &self.repo, &self.artifacts, self.bare_name) {
                Ok(checked) => checked,
                Err(error) => {
                    let _ = output::refuse(&error);
                    worst = worst.max(error.failure as u8);
                    continue;
                }
            };
            let passes = checked.faults.is_empty();
            worst = worst.max(u8::from(!passes));
            if self.json {
                let mut object = json!(checked);
                (object["file"], object["passes"]) = (json!(file.to_string_lossy()), json!(passes));
                output::json(&object)?;
            } else {
                let word = if passes { "keeps" } else { "breaks" };
                output::say(format_args!(
                    "{} {word} the contract: {}",
                    file.display(),
                    investigate::describe(&checked).join("\n")
                ))?;
            }
        }
        Ok(ExitCode::from(worst))
    }
}

impl Command {
    pub fn run(self, _: &Context) -> Result<ExitCode> {
        match self {
            Self::Investigate(set_up) => set_up.run(),
            Self::CheckResult(check) => check.run(),
        }
    }
}
