//! Whether the pilot lets the other clusters start.

use super::checked::Checked;
use super::states::{self, UnitState};
use super::{drafts, findings};
use crate::rundir::specs::Cluster;
use crate::rundir::{Error, Id, Place, Result, Run};

/// How many of its reports someone has to read to the end.
const TO_READ: usize = 2;

/// Whether every unit of `cluster` is stopped or kept from reporting, so that it has nothing to read.
pub fn is_spent(run: &Run, cluster: &Cluster) -> bool {
    let is_lost = |id: &Id| {
        run.log.stop_of(id).is_some() || (run.report(id).is_none() && run.log.of(id).next().is_some())
    };
    cluster.specs.iter().all(|spec| is_lost(&spec.id))
}

/// The first cluster that a journal shows launched, else the one named, else the first with a report.
///
/// A launch that left nothing to read has piloted nothing, so the next one takes its place.
pub fn cluster<'a>(run: &'a Run, named: Option<&str>) -> Result<&'a Cluster> {
    let launches =
        run.journals.values().filter_map(|journal| Some((journal.launched?, journal.clusters.first()?)));
    let mut launches: Vec<_> = launches.collect();
    launches.sort();
    let mut launched = launches.iter().map(|(_, name)| name.as_str());
    let is_telling = |name: &&str| !run.work.cluster(name).is_ok_and(|cluster| is_spent(run, cluster));
    if let Some(name) = launched.clone().find(is_telling).or(launched.next()).or(named) {
        return Ok(run.work.cluster(name)?);
    }
    let clusters = &run.work.clusters;
    let has_run =
        clusters.iter().find(|cluster| cluster.specs.iter().any(|spec| run.report(&spec.id).is_some()));
    let none = || Error::refused("the work list is empty", "Derive and record the specs");
    Ok(has_run.or(clusters.first()).ok_or_else(none)?)
}

/// Needs the bodies of the cluster's reports and of their verifiers'.
pub fn check(run: &Run, cluster: &Cluster, is_read: impl Fn(&Id) -> bool) -> Checked {
    let mut checked = Checked::default();
    let (mut whole, mut pending) = (Vec::new(), Vec::new());
    for id in cluster.specs.iter().map(|spec| &spec.id) {
        let about = |problem: &str, remedy: &str| Error::refused(problem, remedy).in_file(id.report_name());
        let digest = run.report(id).and_then(|report| report.digest());
        match (states::unit(run, id), digest.and_then(|digest| digest.stopped_line)) {
            (UnitState::Stopped | UnitState::Held | UnitState::NoResult, _) => {}
            (_, Some(line)) => checked.faults.push(
                about(
                    "it says STOPPED, and the log has no stop for it",
                    &format!("Run `unitboard stop {id}`"),
                )
                .at(Place::line(id.report_name(), line.get())),
            ),
            // One that has been released is accounted for, whether or not it runs.
            (UnitState::Pending, _) => pending.extend(run.log.of(id).next().is_none().then_some(id)),
            (UnitState::Writing | UnitState::Unknown, _) => checked.faults.push(about(
                "it has no OPEN: section",
                &format!("Wait for it, or run `unitboard no-result {id}`"),
            )),
            (UnitState::Reported, _) => {
                whole.push(id);
                if digest.is_some_and(|digest| digest.verdict_line.and(digest.evidence_line).is_none()) {
                    // After a stop a pilot cannot simply run again, so having read the report has to be enough.
                    let list = if is_read(id) { &mut checked.notes } else { &mut checked.faults };
                    list.push(about(
                        "it lacks VERDICT: or EVIDENCE:",
                        "Read it, and correct the brief or the template",
                    ));
                }
            }
        }
    }
    let of_cluster = |problem: String, remedy: String| Error::refused(problem, remedy).in_file(&cluster.file);
    if !pending.is_empty() {
        let problem = format!("the pilot has not run {}", drafts::listing(pending));
        checked.faults.insert(0, of_cluster(problem, format!("Launch {} alone first", cluster.name())));
    }
    let reported: foldhash::HashSet<&str> = whole.iter().map(|id| id.as_str()).collect();
    let is_ours = |id: &Id| {
        id.verifies().is_some_and(|(unit, _)| reported.contains(unit)) && states::is_checker(run, id)
    };
    let verifiers = Vec::from_iter(states::named_checkers(run, whole.iter().copied()).filter(is_ours));
    let awaited = findings::of(run, &verifiers).into_iter().filter(|finding| finding.is_awaited(run));
    let awaited = drafts::listing(awaited.map(|finding| finding.verifier));
    if !awaited.is_empty() {
        let problem = format!("these verifiers have not finished: {awaited}");
        checked.faults.push(of_cluster(problem, "Let them, or log their no-results".to_owned()));
    }
    let (read, unread): (Vec<&Id>, Vec<&Id>) = whole.iter().partition(|id| is_read(id));
    // A stop that is found later does not undo a reading.
    let stopped = cluster.specs.iter().filter(|spec| run.log.stop_of(&spec.id).is_some());
    let read_and_stopped = stopped.filter(|spec| is_read(&spec.id)).count();
    let (read, needed) = (read.len() + read_and_stopped, TO_READ.min(whole.len() + read_and_stopped));
    if read < needed {
        let ids = crate::rundir::text::join(unread.iter().take(needed - read), " ");
        checked.faults.push(of_cluster(
            format!("the pilot needs {} read, and has {read}", crate::rundir::text::count(needed, "report")),
            format!("Read them to the end, in the dashboard or with `unitboard view`, or say that you have: `unitboard pilot --read {ids}`"),
        ));
    } else if whole.is_empty() && checked.faults.is_empty() {
        let remedy = "Find out why; the next cluster launched is the pilot".to_owned();
        checked.notes.push(of_cluster("the pilot left no whole report".to_owned(), remedy));
    }
    checked
}
