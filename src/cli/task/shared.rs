//! The task commands that are about no one task: lists, lessons, adapters and skills.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::ValueEnum;
use serde_json::json;

use super::gate::PolicyFlags;
use crate::cli::output;
use crate::methods::task::adapters::Adapter;
use crate::methods::task::route::{self, Summary};
use crate::methods::task::skills::Skills;
use crate::methods::task::{claims, guide, lessons};
use crate::rundir::task::hook::Harness;
use crate::rundir::task::shared::Passed;
use crate::rundir::{Result, text};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the short text that an agent starts from
    Router,
    /// List the active tasks
    List {
        /// Those that have ended too
        #[arg(long)]
        all: bool,
        #[arg(long)]
        json: bool,
    },
    /// List every task's lessons: candidates, accepted and rejected
    Lessons {
        #[arg(long)]
        json: bool,
    },
    /// Gather every task's candidate lessons into one run, to accept or reject in one pass
    Digest,
    /// List the live claims
    Claims {
        #[arg(long)]
        json: bool,
    },
    /// Print what ties a harness to the gate, or install it
    Adapter {
        harness: Harness,
        /// Add it to the harness's settings, keeping all else there
        #[arg(long)]
        install: bool,
        /// Use this project's settings in place of the user's
        #[arg(long, value_name = "DIR")]
        project: Option<PathBuf>,
        #[command(flatten)]
        policy: PolicyFlags,
    },
    /// Count the edits that the gate let through on a fault of its own or with a warning
    Faults {
        #[arg(long)]
        json: bool,
    },
    /// Lock, link or check the skills kept in one folder
    Skills {
        action: SkillAction,
        /// [default: skills/ in unitboard's settings folder]
        #[arg(long, value_name = "DIR")]
        from: Option<PathBuf>,
        /// [default: all four]
        #[arg(long, value_delimiter = ',')]
        harness: Vec<Harness>,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum SkillAction {
    /// Record each skill's hash
    Lock,
    /// Link each into the harnesses
    Link,
    /// Compare the skills with the lock, and look at the links
    Check,
}

fn rows<T: serde::Serialize>(
    rows: &[T],
    as_json: bool,
    none: &str,
    line: impl Fn(&T) -> String,
) -> Result<()> {
    match rows {
        _ if as_json => output::json(&rows),
        [] => output::say(none),
        _ => output::say(text::join(rows.iter().map(line), "\n")),
    }
}

fn faults(as_json: bool) -> Result<()> {
    let (faults, warnings): (Vec<_>, Vec<_>) = Passed::all()?.into_iter().partition(|passed| passed.is_fault);
    if as_json {
        return output::json(
            &json!({"faults": faults.len(), "warnings": warnings.len(), "last_fault": faults.last()}),
        );
    }
    output::say(format_args!(
        "{}, {}",
        text::count(faults.len(), "fault"),
        text::count(warnings.len(), "warning")
    ))?;
    faults
        .last()
        .map_or(Ok(()), |last| output::say(format_args!("The last fault, at {:.0}: {}", last.at, last.why)))
}

fn skills(action: SkillAction, skills: &Skills, harnesses: &[Harness]) -> Result<ExitCode> {
    let count = text::count(skills.count(), "skill");
    let done = match action {
        SkillAction::Lock => skills.lock().map(|()| format!("Locked {count}."))?,
        SkillAction::Link => format!("Made {} for {count}.", text::count(skills.link(harnesses)?, "link")),
        SkillAction::Check => {
            let faults = skills.check(harnesses)?;
            if let Some(code) = faults.iter().fold(None, |_, fault| Some(output::refuse(fault))) {
                return Ok(code);
            }
            format!("{count}: locked and linked.")
        }
    };
    output::say(done).map(|()| ExitCode::SUCCESS)
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Router => output::say(guide::ROUTER.trim_end())?,
            Self::List { all, json } => {
                let (tasks, errors) = route::read(&route::folders(None));
                errors.iter().for_each(output::warn);
                let tasks: Vec<_> =
                    tasks.iter().map(Summary::of).filter(|task| all || task.stage.is_some()).collect();
                rows(&tasks, json, "No task is active.", Summary::to_string)?;
            }
            Self::Lessons { json } => {
                let (found, skipped) = lessons::list(&route::folders(None));
                skipped.iter().for_each(output::warn);
                let state = |row: &lessons::Row| format!("{:?}", row.state).to_lowercase();
                rows(&found, json, "No lessons.", |row| {
                    format!("{:9} {}: {} ({})", state(row), row.task, row.says, row.detail)
                })?;
            }
            Self::Digest => {
                let (dir, waiting, skipped) = lessons::gather()?;
                skipped.iter().for_each(output::warn);
                let (count, dir) = (text::count(waiting, "candidate"), guide::folder_word(&dir));
                output::say(format_args!(
                    "{count}. In the dashboard, + accepts and - rejects: unitboard {dir}"
                ))?;
            }
            Self::Claims { json } => {
                let live: Vec<_> = claims::live()?.into_iter().collect();
                if json {
                    output::json(&live.into_iter().collect::<std::collections::BTreeMap<_, _>>())?;
                } else {
                    rows(&live, false, "Nothing is claimed.", |(resource, lease)| {
                        let until = lease.until.unwrap_or_default();
                        format!(
                            "{resource}: fence {}, until {until:.0}, {}",
                            lease.fence,
                            lease.holder.display()
                        )
                    })?;
                }
            }
            Self::Adapter { harness, install, project, policy } => {
                let adapter = Adapter::new(harness, &policy.into(), project.as_deref())?;
                let file = adapter.file.display();
                if install {
                    output::say(format_args!(
                        "{} {file}.",
                        if adapter.install()? { "Installed in" } else { "Already in" }
                    ))?;
                } else {
                    output::say(adapter.merged("")?.trim_end())?;
                    output::note(format_args!("This goes in {file}. --install adds it there."));
                }
                if harness == Harness::Codex {
                    output::note("Codex skips a hook until you trust it: type /hooks there.");
                }
            }
            Self::Faults { json } => faults(json)?,
            Self::Skills { action, from, harness } => {
                let harnesses = if harness.is_empty() { Harness::value_variants() } else { &harness };
                return skills(action, &Skills::read(from)?, harnesses);
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
