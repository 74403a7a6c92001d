//! The lead's commands over the unit log: stops, no-results, holds, releases, re-runs and the ledger.

use std::process::ExitCode;

use super::{Context, output};
use crate::actions::{ledger, log, release};
use crate::rules::release::Vouched;
use crate::rundir::{Id, Result, StopNo, Tag, text};

#[derive(clap::Args)]
pub struct Unverified {
    /// Vouch for an answer with no receipt, or a transcript of unknown format. Never overrides a stop or a no
    #[arg(long)]
    unverified: bool,
}

impl Unverified {
    pub fn vouched(&self) -> Vouched {
        if self.unverified { Vouched::ByLead } else { Vouched::No }
    }
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Log a stop, and hold every spec over the same pointers
    Stop {
        /// A unit, verifier or critic
        id: Id,
        /// Where the work was stopped [default: from what is on disk]
        #[arg(long)]
        stage: Option<String>,
    },
    /// Log that an agent returned nothing, and set its partial aside
    NoResult {
        /// A unit, verifier or critic
        id: Id,
    },
    /// Keep units from running until the owner releases them
    Hold {
        /// Units that have not started
        #[arg(required_unless_present = "overlaps")]
        ids: Vec<Id>,
        /// Hold them as overlapping this stop, such as STOP-1 [default: for the owner]
        #[arg(long, value_name = "STOP")]
        under: Option<StopNo>,
        /// Hold every spec that shares pointers with a stopped unit
        #[arg(long, conflicts_with_all = ["ids", "under"])]
        overlaps: bool,
    },
    /// Let a held or no-result id run
    Release {
        /// A unit, verifier or critic
        id: Id,
        /// `owner`, or `transient:PATH` with the transcript that shows the fault
        #[arg(long)]
        by: String,
        #[command(flatten)]
        unverified: Unverified,
    },
    /// Log the re-run of reported units that an answer allows
    Rerun {
        /// The answered question, such as B16
        question: String,
        /// The launch that will run them [default: the next free tag]
        #[arg(long)]
        tag: Option<Tag>,
    },
    /// Check that a released verifier or critic may run again
    RerunCheck {
        /// A verifier or critic
        id: Id,
    },
    /// Print the seven numbers, after hashing every input and spec
    Ledger {
        /// Also fail if coverage cannot be claimed on them
        #[arg(long)]
        strict: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let dir = context.dir()?;
        match self {
            Self::Stop { id, stage } => print_stop(&log::stop(&dir, &id, stage.as_deref())?)?,
            Self::NoResult { id } => {
                let (line, partial) = log::no_result(&dir, &id)?;
                output::say(line)?;
                partial
                    .iter()
                    .try_for_each(|name| output::say(format_args!("Its partial is now {name}.")))?;
            }
            Self::Hold { overlaps: true, .. } => {
                log::hold_overlaps(&dir)?.iter().try_for_each(output::say)?
            }
            Self::Hold { ids, under, .. } => {
                log::hold(&dir, &ids, under)?.iter().try_for_each(output::say)?
            }
            Self::Release { id, by, unverified } => {
                output::say(release::release(&dir, &id, &by, unverified.vouched())?)?
            }
            Self::Rerun { question, tag } => {
                log::rerun(&dir, &question, tag)?.1.iter().try_for_each(output::say)?
            }
            Self::RerunCheck { id } => {
                release::rerun_check(&dir, &id)?.iter().for_each(output::warn);
                output::say(format_args!(
                    "{id} may run again: it is released, not stopped, and has no result."
                ))?;
            }
            Self::Ledger { strict, json } => {
                let found = ledger::reconcile(&dir)?;
                found.notes.iter().for_each(output::warn);
                if json {
                    output::json(&found.ledger)?
                } else {
                    output::say(found.ledger)?
                }
                if strict {
                    found.verdict?;
                }
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

pub fn print_stop(stopped: &log::Stopped) -> Result<()> {
    stopped.lines.iter().try_for_each(output::say)?;
    let lists = [
        ("Reported over the same pointers, and not to be used", &stopped.not_used),
        ("Read it as clean", &stopped.readers),
        ("Gaps that name it, now marked", &stopped.marked),
    ];
    let mut filled = lists.into_iter().filter(|(_, ids)| !ids.is_empty());
    filled.try_for_each(|(label, ids)| output::say(format_args!("{label}: {}", text::join(ids, ", "))))
}
