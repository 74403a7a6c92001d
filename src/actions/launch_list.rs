//! What a lead who starts the agents may start.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::board;
use crate::rules::launch::{self, Reported};
use crate::rules::questions::Questions;
use crate::rules::release::Vouched;
use crate::rules::{drafts, holds, pilot, states};
use crate::rundir::specs::{Pointers, Spec};
use crate::rundir::{Error, Id, Result, Run, RunDir, Tag, sums};

#[derive(Debug, Serialize)]
pub struct List {
    pub tag: Tag,
    /// Every unit of the job that is stopped, held or without a result, and those here that are barred otherwise.
    pub held: Vec<Id>,
    /// Reported already.
    pub skipped: Vec<Id>,
    pub specs: Vec<Spec>,
    #[serde(skip)]
    pub notes: Vec<Error>,
}

/// The specs of a cluster that the launch `tag` may take. It writes nothing.
pub fn list(dir: &RunDir, cluster: &str, tag: Option<Tag>, vouched: Vouched) -> Result<(Run, List)> {
    let (run, verified) = rayon::join(|| board::read(dir), || sums::verify_both(dir));
    let mut run = run?;
    run.log.sound()?;
    let mut notes = verified?;
    let cluster = run.work.sound()?.cluster(cluster)?.clone();
    let tag = tag.unwrap_or_else(|| launch::fresh_tag(&run));
    if launch::is_used(&run, &tag) {
        return Err(Error::refused(
            format!("the tag {tag} has been used"),
            format!("Take {}", launch::fresh_tag(&run)),
        ));
    }
    let plan = launch::plan(&run, &Questions::of(&run), &cluster, &tag, Reported::RunAgain, vouched)?;
    super::log::refuse_stopped_reports(dir, &run, plan.runs.iter().map(|spec| &spec.id))?;
    for spec in &plan.runs {
        let refuse = |problem, remedy| Err(Error::refused(problem, remedy).in_file(&cluster.file));
        if let Pointers::Other { kind, .. } = &spec.pointers {
            return refuse(
                format!("{} is of the kind {kind:?}, or lacks a field", spec.id),
                "Only a review's kinds are listed",
            );
        } else if states::activity(&run, &spec.id).is_some() {
            return refuse(format!("another launch has {}", spec.id), "Let that launch finish, or resume it");
        }
    }
    let mut held = holds::held_list(&run);
    let unlogged: Vec<_> =
        plan.barred.into_iter().filter(|(id, _)| held.binary_search(id).is_err()).collect();
    for (id, why) in unlogged {
        held.push(id.clone());
        notes.push(Error { problem: format!("{id} is left out: {}", why.problem), ..why });
    }
    held.sort();
    let again = drafts::listing(plan.runs.iter().map(|spec| &spec.id).filter(|id| run.report(id).is_some()));
    if !again.is_empty() {
        let problem = format!("these have reported, and are listed to run again: {again}");
        notes.push(Error::refused(problem, "Their reports will be overwritten").in_file(&cluster.file));
    }
    let stops: BTreeSet<_> = plan
        .runs
        .iter()
        .flat_map(|spec| holds::incomparable_stops(&run, spec))
        .map(|(n, stopped)| (n, &stopped.id))
        .collect();
    if !stops.is_empty() {
        let stops = drafts::listing(stops.iter().map(|(n, id)| format!("{n} ({id})")));
        let problem = format!("no program can compare some of these specs with {stops}");
        let remedy =
            "Read them against it, and keep back any that covers it with `unitboard hold ID --under STOP`";
        notes.push(Error::refused(problem, remedy).in_file(&cluster.file));
    }
    let mut skipped: Vec<Id> = plan.skipped.into_iter().cloned().collect();
    skipped.sort();
    let specs = plan.runs.into_iter().cloned().collect();
    if let Ok(pilot) = pilot::cluster(&run, None)
        && pilot.file != cluster.file
        && (!run.journals.is_empty() || pilot.specs.iter().any(|spec| run.report(&spec.id).is_some()))
    {
        super::pilot::read_bodies(dir, &mut run, None)?;
        notes.extend(super::pilot::check(dir, &run, None)?.1.passed().err());
    }
    Ok((run, List { tag, held, skipped, specs, notes }))
}
