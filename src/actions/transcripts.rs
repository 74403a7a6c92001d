//! Reading the transcripts of agents that unitboard did not launch, and logging the stops in them.

use std::path::Path;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::log::{self, Stopped};
use crate::board;
use crate::rules::holds;
use crate::rundir::log::Kind;
use crate::rundir::transcript::{self, Ended, Reading, Started};
use crate::rundir::{AtPath, Error, Id, Lock, Place, Result, Run, RunDir, ids};

/// Whose transcripts have been read, so that `check` can tell.
const READ: &str = "runs/transcripts-read.jsonl";

#[derive(Serialize, Deserialize)]
struct ReadRecord {
    version: u32,
    at: jiff::Timestamp,
    ids: Vec<Id>,
}

pub struct Agent {
    pub started: Started,
    pub reading: Result<Reading>,
}

impl Agent {
    pub fn is_stop(&self) -> bool {
        self.reading.as_ref().is_ok_and(|reading| reading.class == Ended::Stop)
    }

    pub fn place(&self) -> Place {
        let line = self.reading.as_ref().ok().and_then(|reading| reading.line);
        Place { file: self.started.transcript.display().to_string(), line }
    }
}

/// Every agent of a workflow's folder, or the one of a single transcript, which is `id` or the one its journal names.
pub fn read(path: &Path, id: Option<Id>) -> Result<Vec<Agent>> {
    let agents = if path.metadata().at_path(path)?.is_dir() {
        transcript::started(path)?
    } else {
        let unnamed =
            || Error::could_not_look("nothing says whose transcript this is", "Name its agent with --id");
        let id = id
            .or_else(|| transcript::owner(path))
            .ok_or_else(|| unnamed().in_file(path.to_string_lossy()))?;
        vec![Started { id, transcript: path.to_owned(), has_returned: true }]
    };
    Ok(agents.into_par_iter().map(|started| Agent { reading: started.read(), started }).collect())
}

pub(super) fn is_of_job(run: &Run, id: &Id) -> bool {
    ids::is_safe(id) && holds::is_known(run, id)
}

/// Logs each stop that the log lacks. Returns those, and the agents that are not of this job.
pub fn log_stops(dir: &RunDir, agents: &[Agent]) -> Result<(Vec<Stopped>, Vec<Id>)> {
    let lock = dir.lock()?;
    log_stops_with(&lock, &mut board::read_for(&lock, []), agents)
}

pub(super) fn log_stops_with(
    lock: &Lock,
    run: &mut Run,
    agents: &[Agent],
) -> Result<(Vec<Stopped>, Vec<Id>)> {
    run.log.sound()?;
    run.work.sound()?;
    let (ours, others): (Vec<_>, Vec<_>) = agents.iter().partition(|agent| is_of_job(run, &agent.started.id));
    if let ([], [other, ..]) = (&ours[..], &others[..]) {
        let problem = format!("no agent here is of this job, {} among them", other.started.id);
        return Err(Error::refused(problem, "Check the path and the run").at(other.place()));
    }
    let mut stops = Vec::new();
    for id in ours.iter().filter(|agent| agent.is_stop()).map(|agent| &agent.started.id) {
        if run.log.stop_of(id).is_none() {
            stops.push(log::stop_with(lock, run, id, Some("after-run"))?);
        }
    }
    // One that ended in doubt is not settled until the log says what became of it.
    let is_settled = |agent: &&&Agent| {
        let has_line =
            run.log.of(&agent.started.id).any(|event| matches!(event.kind, Kind::Stop(_) | Kind::NoResult));
        agent.reading.as_ref().is_ok_and(|reading| reading.class >= Ended::Transient || has_line)
    };
    let ids = ours.iter().filter(is_settled).map(|agent| agent.started.id.clone()).collect();
    let record = ReadRecord { version: 1, at: jiff::Timestamp::now(), ids };
    lock.append(READ, &serde_json::to_string(&record).at_path(READ)?)?;
    Ok((stops, others.iter().map(|agent| agent.started.id.clone()).collect()))
}

/// The agents whose transcripts are on record as read.
pub fn already_read(dir: &RunDir) -> Result<foldhash::HashSet<Id>> {
    let text = dir.read_text(READ)?.unwrap_or_default();
    Ok(text
        .lines()
        .filter_map(|line| serde_json::from_str::<ReadRecord>(line).ok())
        .flat_map(|record| record.ids)
        .collect())
}
