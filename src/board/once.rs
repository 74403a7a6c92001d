//! A run as it is now, for a command that looks once.

use foldhash::HashMapExt;
use rayon::prelude::*;

use super::{Area, Depth, Reader, Update};
use crate::rundir::report::{self, Report, Reports};
use crate::rundir::{Id, Result, Run, RunDir};

/// These areas of a run. The bodies of its reports are not read.
pub fn read_areas(dir: &RunDir, areas: &[Area]) -> Result<Run> {
    let mut run = Run::default();
    read_into(dir, &mut run, areas).map(|()| run)
}

/// The same, into a run that has other areas already.
pub fn read_into(dir: &RunDir, run: &mut Run, areas: &[Area]) -> Result<()> {
    for update in Reader::new(dir, Depth::Outline).refresh(areas) {
        if let Update::Unlisted(Some(error)) = update {
            return Err(error);
        }
        update.apply(run);
    }
    Ok(())
}

/// The whole run, less the bodies of its reports.
pub fn read(dir: &RunDir) -> Result<Run> {
    read_to(dir, Depth::Outline)
}

pub fn read_to(dir: &RunDir, depth: Depth) -> Result<Run> {
    with_reports(dir, depth, || report::list(dir, |_| true, Reports::with_capacity))
}

/// The whole run, with every report read.
pub fn read_with_bodies(dir: &RunDir) -> Result<Run> {
    with_reports(dir, Depth::Whole, || report::read_all(dir))
}

/// The run as it bears on a few ids: no report but theirs is looked at, and those are read.
pub fn read_for<'a>(dir: &RunDir, ids: impl IntoIterator<Item = &'a Id>) -> Run {
    let mut run = less_reports(dir, Depth::Outline);
    read_reports(dir, &mut run, ids);
    run
}

/// Reads the reports of those of `ids` that `run` has none for.
pub fn read_reports<'a>(dir: &RunDir, run: &mut Run, ids: impl IntoIterator<Item = &'a Id>) {
    let lacking = Vec::from_iter(ids.into_iter().filter(|id| !run.reports.contains_key(*id)));
    let read = |buffer: &mut Vec<u8>, id: &Id| Some((id.clone(), Report::read_with(dir, id, buffer)?));
    run.reports.par_extend(lacking.into_par_iter().with_min_len(16).map_init(Vec::new, read).flatten_iter());
}

fn with_reports(dir: &RunDir, depth: Depth, reports: impl FnOnce() -> Result<Reports> + Send) -> Result<Run> {
    let (reports, run) = rayon::join(reports, || less_reports(dir, depth));
    Ok(Run { reports: reports?, ..run })
}

fn less_reports(dir: &RunDir, depth: Depth) -> Run {
    let mut run = Run::default();
    let updates = Reader::new(dir, depth).refresh(&Area::ALL[..Area::Reports as usize]);
    updates.into_iter().for_each(|update| update.apply(&mut run));
    run
}
