//! How each kind of job uses the runner.

pub mod demo;
pub mod investigate;
pub mod partition;
pub mod race;
pub mod review;
pub mod task;

use crate::board::Depth;
use crate::rules::budget;
use crate::rules::launch::Reported;
use crate::rundir::config::{Config, Method};
use crate::rundir::layout::CONFIG;
use crate::rundir::{Error, Result, Run, RunDir, Tag, sums};
use crate::runner::{Claim, Ending, Engine, Observer, Patience};

/// The one launch of every method but `review`. Launching again resumes it.
pub const ONLY_TAG: &str = "R1";

/// What to launch. Only `review` has clusters and tags to choose from.
#[derive(Clone, Debug, Default)]
pub struct Target {
    pub cluster: Option<String>,
    pub tag: Option<Tag>,
    pub reported: Reported,
}

/// What a launch that ran to its end has to say.
pub struct Closing {
    pub lines: Vec<String>,
    /// False if the job was to make a change, and some of it is not made.
    pub is_success: bool,
}

impl From<Vec<String>> for Closing {
    fn from(lines: Vec<String>) -> Self {
        Self { lines, is_success: true }
    }
}

/// Refuses an agent that cannot start, and a `[roles.NAME]` that no agent has, whose work would go to another.
fn check_agents(dir: &RunDir, config: &Config) -> Result<()> {
    let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
    let names: Vec<String> = match config.method {
        Method::Review => owned(&review::ROLES),
        Method::Investigate => owned(&investigate::ROLES),
        Method::Partition => partition::role_names(dir)?,
        Method::Race => owned(&race::ROLES),
        Method::Task => owned(&[task::ROLE]),
    };
    if let Some(name) = config.roles.keys().find(|name| !names.contains(name)) {
        let remedy = format!("Use one of: {}", names.join(", "));
        return Err(Error::refused(format!("this job has no role {name:?}"), remedy).in_file(CONFIG));
    }
    names.iter().try_for_each(|name| config.agent_for(name).program().map(drop))
}

/// The run, if nothing that every launch relies on is damaged or changed.
fn launchable(dir: &RunDir) -> Result<Run> {
    let (run, verified) = rayon::join(|| review::read(dir, Depth::Whole), || sums::verify_both(dir));
    let run = run?;
    check_agents(dir, run.sound_config()?)?;
    run.log.sound()?;
    verified?;
    run.work.sound()?;
    // A damaged journal may hide a unit that has run, or money that has been spent.
    let damage = run.journals.values().find_map(|journal| journal.agents.errors.first()).cloned();
    damage.map_or(Ok(run), Err)
}

/// The estimate for so many agents of each role, against what is left.
pub fn cost_line(run: &Run, roles: &[(&str, usize)]) -> String {
    let (estimate, spent, cap) = (budget::estimate_roles(run, roles), budget::spent(run), budget::cap(run));
    let tokens = match (estimate + spent).unpriced_tokens {
        0 => String::new(),
        _ => format!(" and {} tokens", cap.unpriced_tokens),
    };
    format!("Estimated cost {estimate}; spent so far {spent}; cap ${:.2}{tokens}.", cap.dollars)
}

fn preview_of(dir: &RunDir, run: &Run, target: &Target) -> Result<Vec<String>> {
    match run.config.method {
        Method::Review => Ok(review::Launch::plan(dir, run, target)?.preview(run)),
        _ if target.cluster.is_some() || target.tag.is_some() || target.reported == Reported::RunAgain => {
            Err(Error::refused(
                "this method runs as one launch, which resumes",
                "Run `unitboard launch` alone",
            ))
        }
        Method::Investigate => investigate::preview(dir, run),
        Method::Partition => partition::preview(dir, run),
        Method::Race => race::preview(dir, run),
        Method::Task => task::preview(dir, run),
    }
}

/// What a launch would start, leave out and cost, or why it would be refused. It writes nothing.
pub fn preview(dir: &RunDir, target: &Target) -> Result<Vec<String>> {
    preview_of(dir, &launchable(dir)?, target)
}

/// Runs a launch until nothing more can run without the owner.
pub fn launch(
    dir: &RunDir,
    target: &Target,
    patience: Patience,
    observer: &dyn Observer,
) -> Result<Ending<Closing>> {
    let lock = dir.lock()?;
    let run = launchable(dir)?;
    let method = run.config.method;
    let (preview, claim) = if method == Method::Review {
        let launch = review::Launch::plan(dir, &run, target)?;
        (launch.preview(&run), launch.claim(&lock, &run)?)
    } else {
        (
            preview_of(dir, &run, target)?,
            Claim::take(&lock, &run, &Tag::new(ONLY_TAG), Vec::new(), Vec::new())?,
        )
    };
    drop((lock, run));
    preview.iter().for_each(|line| observer.said(line));
    Engine::launch(claim, patience, observer, async |engine| match method {
        Method::Review => review::run(engine).await.map(Closing::from),
        Method::Investigate => investigate::run(engine).await.map(Closing::from),
        Method::Partition => partition::run(engine).await,
        Method::Race => race::run(engine).await,
        Method::Task => task::run(engine).await.map(Closing::from),
    })
}
