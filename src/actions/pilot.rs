//! The pilot check, and the record of which of its reports were read.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::rules::checked::Checked;
use crate::rules::pilot;
use crate::rundir::personal::ReadMarks;
use crate::rundir::{AtPath, Error, Id, Lock, Result, Run, RunDir, files, sums};

const FILE: &str = "owner/pilot-read.json";
const VERSION: u32 = 1;

/// The reports that the lead has said were read, each with its hash then.
#[derive(Default, Serialize, Deserialize)]
struct Declared {
    version: u32,
    reports: BTreeMap<Id, String>,
}

impl Declared {
    fn read(dir: &RunDir) -> Result<Self> {
        let Some(text) = dir.read_text(FILE)? else { return Ok(Self::default()) };
        let declared: Self = serde_json::from_str(&text).map_err(|error| {
            files::json_error(FILE, &error, "Delete it, and run `unitboard pilot --read` again")
        })?;
        if declared.version > VERSION {
            return Err(
                Error::could_not_look("a newer unitboard wrote this", "Upgrade unitboard").in_file(FILE)
            );
        }
        Ok(declared)
    }
}

fn hash_of(dir: &RunDir, id: &Id) -> Result<String> {
    sums::hash_file(&dir.report(id), &mut Vec::new()).map(hex::encode).at_path(id.report_name())
}

/// The run, with the bodies that the check needs and no others.
pub fn read(dir: &RunDir, named: Option<&str>) -> Result<Run> {
    let mut run = crate::board::read(dir)?;
    read_bodies(dir, &mut run, named)?;
    Ok(run)
}

/// Reads the reports of the pilot's units and of their verifiers.
pub fn read_bodies(dir: &RunDir, run: &mut Run, named: Option<&str>) -> Result<()> {
    let units: foldhash::HashSet<Id> =
        pilot::cluster(run, named)?.specs.iter().map(|spec| spec.id.clone()).collect();
    let is_of_pilot = |id: &Id| units.contains(id.verifies().map_or(id.as_str(), |(unit, _)| unit));
    crate::rundir::report::read_bodies(dir, run.reports.iter_mut().filter(|(id, _)| is_of_pilot(id)));
    Ok(())
}

/// The pilot's name, and what stands in the way of the other clusters. `run` needs its reports' bodies.
pub fn check(dir: &RunDir, run: &Run, named: Option<&str>) -> Result<(String, Checked)> {
    run.log.sound()?;
    run.work.sound()?;
    let cluster = pilot::cluster(run, named)?;
    let (declared, marks) = (Declared::read(dir)?, ReadMarks::load(dir.root()));
    let is_read = |id: &Id| {
        marks.is_read(&id.report_name())
            || declared.reports.get(id).is_some_and(|then| hash_of(dir, id).is_ok_and(|now| now == *then))
    };
    Ok((cluster.name().to_owned(), pilot::check(run, cluster, is_read)))
}

/// Records that these pilot reports were read, as they are now.
pub fn declare_read(lock: &Lock, run: &Run, named: Option<&str>, ids: &[Id]) -> Result<()> {
    let cluster = pilot::cluster(run, named)?;
    let mut declared = Declared { version: VERSION, ..Declared::read(lock)? };
    for id in ids {
        if !cluster.specs.iter().any(|spec| spec.id == *id) {
            let problem = format!("{id} is not a unit of the pilot");
            return Err(Error::refused(problem, "Name units of this cluster").in_file(&cluster.file));
        } else if !run.report(id).is_some_and(|report| report.is_whole()) {
            let error = Error::refused(format!("{id} has no whole report"), "Read one that has finished");
            return Err(error.in_file(id.report_name()));
        }
        declared.reports.insert(id.clone(), hash_of(lock, id)?);
    }
    lock.write(FILE, serde_json::to_string(&declared).at_path(FILE)? + "\n")
}
