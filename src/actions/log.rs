//! Logging stops, no-results, holds and re-runs.

use std::fs;

use crate::board;
use crate::rules::holds::{self, Overlap};
use crate::rules::questions::Questions;
use crate::rules::steps::{self, Step};
use crate::rules::{launch, release, states};
use crate::rundir::layout::{LOG, PARTIALS};
use crate::rundir::log::{Kind, Log, NewEvent, Written};
use crate::rundir::report::Report;
use crate::rundir::{AtPath, Error, Id, Lock, Place, Reason, Result, Run, RunDir, StopNo, Tag, today};

/// Appends events in one write, and brings `run`'s log up to date. Returns the lines.
pub fn append(lock: &Lock, run: &mut Run, events: &[NewEvent]) -> Result<Vec<String>> {
    run.log.sound()?;
    let date = today();
    let lines = events.iter().map(|event| event.line(date)).collect::<Result<Vec<_>>>()?;
    if !lines.is_empty() {
        lock.append(LOG, &lines.join("\n"))?;
        run.log = Log::parse(&lock.read(LOG)?.unwrap_or_default());
    }
    Ok(lines)
}

fn is_running(run: &Run, id: &Id) -> bool {
    matches!(states::activity(run, id), Some(states::Activity::Running(..)))
}

fn look_at(dir: &RunDir, run: &mut Run, id: &Id) {
    match Report::read(dir, id) {
        Some(report) => run.reports.insert(id.clone(), report),
        None => run.reports.remove(id),
    };
}

/// A stop and all that it reached.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stopped {
    pub n: StopNo,
    pub lines: Vec<String>,
    /// Specs over the same pointers that have reported. Their reports are not to be used.
    pub not_used: Vec<Id>,
    /// The verifiers and critics that read the unit as clean.
    pub readers: Vec<Id>,
    /// The gaps that name it, which can no longer be approved.
    pub marked: Vec<Id>,
}

/// Logs a stop under the next number, and holds every spec over its pointers.
///
/// Without a `stage`, it follows from what is on disk.
pub fn stop(dir: &RunDir, id: &Id, stage: Option<&str>) -> Result<Stopped> {
    let lock = dir.lock()?;
    let mut run = board::read_for(&lock, []);
    release::known(&run, id)?;
    stop_with(&lock, &mut run, id, stage)
}

pub fn stop_with(lock: &Lock, run: &mut Run, id: &Id, stage: Option<&str>) -> Result<Stopped> {
    // The lead's drafting is many pieces of work under one id, so it alone can be stopped twice.
    if let Some(event) = run.log.sound()?.stop_of(id).filter(|_| id.as_str() != holds::LEAD) {
        return Err(
            Error::refused(format!("{id} is already stopped"), "There is nothing to do").at(event.place())
        );
    }
    look_at(lock, run, id);
    let (written, usual_stage) = match run.report(id) {
        Some(report) if report.is_whole() && report.stopped_line().is_none() => (Written::Whole, "after-run"),
        Some(_) => (Written::Partial, "report-write"),
        None if lock.join(PARTIALS).join(id.report_name()).exists() => (Written::Partial, "report-write"),
        None => (Written::Nothing, "before-report"),
    };
    let n = StopNo::after(run.log.stops().map(|(n, _)| n));
    let event = NewEvent::Stop { n, id: id.clone(), stage: stage.unwrap_or(usual_stage).to_owned(), written };
    let mut lines = append(lock, run, &[event])?;
    lines.extend(hold_overlaps_with(lock, run)?);
    let overlapping =
        holds::overlaps(run).into_iter().filter(|overlap| overlap.stop == n).map(|overlap| overlap.unit);
    let not_used =
        overlapping.filter(|unit| run.report(unit).is_some() && run.log.stop_of(unit).is_none()).collect();
    for verifier in (1..).map(|n| Id::verifier(id, n)) {
        look_at(lock, run, &verifier);
        if run.report(&verifier).is_none() && run.log.of(&verifier).next().is_none() {
            break;
        }
    }
    let marked = super::gaps::mark_late(lock, run)?;
    Ok(Stopped { n, lines, not_used, marked, readers: holds::readers_of(run, id) })
}

/// Holds every spec that shares pointers with a stopped unit, has not reported, and is not held under that stop.
pub fn hold_overlaps(dir: &RunDir) -> Result<Vec<String>> {
    let lock = dir.lock()?;
    hold_overlaps_with(&lock, &mut board::read_for(&lock, []))
}

pub fn hold_overlaps_with(lock: &Lock, run: &mut Run) -> Result<Vec<String>> {
    holds::overlaps(run).iter().for_each(|overlap| look_at(lock, run, &overlap.unit));
    let hold = |Overlap { unit, stop, .. }| NewEvent::Held { id: unit, reason: Reason::overlap(stop) };
    let events: Vec<_> = holds::unlogged_overlaps(run).into_iter().map(hold).collect();
    append(lock, run, &events)
}

/// Holds ids that have not run: for the owner, or under a stop whose work they may cover.
pub fn hold(dir: &RunDir, ids: &[Id], under: Option<StopNo>) -> Result<Vec<String>> {
    let lock = dir.lock()?;
    let mut run = board::read_for(&lock, ids);
    let log = run.log.sound()?;
    if let Some(n) = under.filter(|n| !log.stops().any(|(logged, _)| logged == *n)) {
        return Err(Error::refused(format!("{n} is not a logged stop"), "Log the stop first").in_file(LOG));
    }
    let reason = under.map_or_else(Reason::owner, Reason::overlap);
    let mut events = Vec::new();
    for id in ids {
        release::known(&run, id)?;
        if let Some(stop) = log.stop_of(id) {
            return Err(release::stopped(stop));
        } else if run.report(id).is_some() || is_running(&run, id) {
            let error = Error::refused(
                format!("{id} has started, and a hold comes before the run"),
                "Stop it instead, if it must not be used",
            );
            return Err(error.in_file(id.report_name()));
        } else if let Some(held) = log.unreleased(id).find(|event| event.kind == Kind::Held(reason.clone())) {
            return Err(Error::refused(
                format!("{id} is already held for that reason"),
                "There is nothing to do",
            )
            .at(held.place()));
        }
        events.push(NewEvent::Held { id: id.clone(), reason: reason.clone() });
    }
    events.dedup();
    append(&lock, &mut run, &events)
}

/// Moves the report of `id` into `folder`, numbering any file already there as `mv --backup=numbered` does.
pub fn set_aside(lock: &Lock, id: &Id, folder: &str) -> Result<Option<String>> {
    let (from, name) = (lock.report(id), format!("{folder}/{}", id.report_name()));
    if fs::symlink_metadata(&from).is_err() {
        return Ok(None);
    }
    fs::create_dir_all(lock.join(folder)).at_path(folder)?;
    if lock.join(&name).exists()
        && let Some(backup) =
            (1..).map(|n| lock.join(format!("{name}.~{n}~"))).find(|backup| !backup.exists())
    {
        fs::rename(lock.join(&name), backup).at_path(&name)?;
    }
    fs::rename(from, lock.join(&name)).at_path(&name)?;
    Ok(Some(name))
}

/// Logs a no-result and moves any partial to `partials/`. Returns the line and where the partial went.
pub fn no_result(dir: &RunDir, id: &Id) -> Result<(String, Option<String>)> {
    let lock = dir.lock()?;
    let mut run = board::read_for(&lock, []);
    run.log.sound()?;
    release::known(&run, id)?;
    if is_running(&run, id) {
        let remedy = format!("Its launch logs how it ends; `unitboard stop {id}` ends it now");
        return Err(Error::refused(format!("{id} is running"), remedy));
    } else if run.log.stop_of(id).is_none() {
        refuse_unlogged_stop(&lock, "", id)?;
    }
    no_result_with(&lock, &mut run, id)
}

/// Refuses if what `id` wrote, now in `folder`, says that it was stopped.
pub(super) fn refuse_unlogged_stop(dir: &RunDir, folder: &str, id: &Id) -> Result<()> {
    let report = RunDir::open(dir.join(folder)).ok().and_then(|folder| Report::read(&folder, id));
    report.and_then(|report| report.stopped_line()).map_or(Ok(()), |line| {
        let name = std::path::Path::new(folder).join(id.report_name());
        let error = Error::refused(
            "it says STOPPED, and the log has no stop for it",
            format!("Run `unitboard stop {id}`"),
        );
        Err(error.at(Place::line(name.to_string_lossy(), line)))
    })
}

/// Refuses to run `units` again over a report, theirs or a verifier's, that says it was stopped.
pub fn refuse_stopped_reports<'a>(
    dir: &RunDir,
    run: &Run,
    units: impl IntoIterator<Item = &'a Id>,
) -> Result<()> {
    let again: foldhash::HashSet<&str> =
        units.into_iter().filter(|id| run.report(id).is_some()).map(Id::as_str).collect();
    let is_replaced = |id: &&Id| again.contains(id.verifies().map_or(id.as_str(), |(unit, _)| unit));
    let mut replaced = run.reports.keys().filter(is_replaced).filter(|id| run.log.stop_of(id).is_none());
    replaced.try_for_each(|id| refuse_unlogged_stop(dir, "", id))
}

pub fn no_result_with(lock: &Lock, run: &mut Run, id: &Id) -> Result<(String, Option<String>)> {
    if let Some(stop) = run.log.sound()?.stop_of(id) {
        return Err(release::stopped(stop));
    } else if let Some(event) = run.log.no_result_of(id) {
        return Err(Error::refused(
            format!("the no-result of {id} is already logged"),
            "There is nothing to do",
        )
        .at(event.place()));
    }
    let partial =
        lock.report(id).symlink_metadata().is_ok().then(|| format!("{PARTIALS}/{}", id.report_name()));
    Ok((no_results(lock, run, std::slice::from_ref(id))?.concat(), partial))
}

/// Sets each partial aside and logs the no-results in one write.
///
/// On a failure the partials go back, since a unit with no report and no line would simply be launched again.
pub(super) fn no_results(lock: &Lock, run: &mut Run, ids: &[Id]) -> Result<Vec<String>> {
    let mut moved = Vec::new();
    let events: Vec<_> = ids.iter().map(|id| NewEvent::NoResult { id: id.clone() }).collect();
    let logged = ids
        .iter()
        .try_for_each(|id| {
            set_aside(lock, id, PARTIALS).map(|name| moved.extend(name.map(|name| (id, name))))
        })
        .and_then(|()| append(lock, run, &events));
    for (id, name) in moved {
        match logged {
            Ok(_) => drop(run.reports.remove(id)),
            Err(_) => drop(fs::rename(lock.join(name), lock.report(id))),
        }
    }
    logged
}

/// Logs the re-run that the owner's answer to `question` allows, for the launch `tag` or for a fresh one.
pub fn rerun(dir: &RunDir, question: &str, tag: Option<Tag>) -> Result<(Tag, Vec<String>)> {
    let lock = dir.lock()?;
    let mut run = board::read(&lock)?;
    run.log.sound()?;
    run.receipts.sound()?;
    let questions = Questions::of(&run);
    let question = questions.need(question)?;
    let Some(Step::LogRerun(n, ids)) = steps::next(&run, &questions, question) else {
        let problem = format!("{} has no confirmed answer that allows a re-run not yet logged", question.id);
        return Err(Error::refused(problem, "Have the owner answer or confirm it").at(question.place.clone()));
    };
    let tag = tag.unwrap_or_else(|| launch::fresh_tag(&run));
    if launch::is_used(&run, &tag) {
        return Err(Error::refused(
            format!("the tag {tag} has been used"),
            format!("Take {}", launch::fresh_tag(&run)),
        ));
    }
    let events: Vec<_> = ids.into_iter().map(|id| NewEvent::Rerun { n, id, tag: tag.clone() }).collect();
    Ok((tag, append(&lock, &mut run, &events)?))
}
