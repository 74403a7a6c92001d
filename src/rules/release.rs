//! When a held or no-result id may be released, and when a released checker may run again.

use foldhash::HashSet;

use super::questions::{Question, Questions};
use super::standing::{self, Answer, Answers};
use super::{holds, states};
use crate::rundir::layout::{BATCH, LOG};
use crate::rundir::log::{Event, Kind, Release};
use crate::rundir::receipts::{Effect, Subject};
use crate::rundir::{Class, Error, Id, Result, Run, files};

/// Whether the lead vouches for what the files cannot show. It never outweighs a stop or a recorded no.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vouched {
    No,
    ByLead,
}

/// Refuses an id that the job does not have.
pub fn known(run: &Run, id: &Id) -> Result<()> {
    if holds::is_known(run, id) {
        return Ok(());
    }
    run.work.sound()?;
    let remedy = "Give a spec's id, V-<unit>-<n>, X-accuracy-<tag>-<n> or X-completeness-<tag>";
    Err(Error::refused(format!("{id} is in no spec, and checks none"), remedy)
        .in_file(crate::rundir::layout::SPECS))
}

pub fn stopped(event: &Event) -> Error {
    let remedy = "A stop is final; only an owner spec in the owner's words re-scopes it";
    Error::refused(format!("{} is stopped", event.id), remedy).at(event.place())
}

pub fn doubted(id: &Id, event: &Event) -> Error {
    Error::refused(format!("this line may be a mistyped stop or hold of {id}"), "Correct the line")
        .at(event.place())
}

/// The refusal for a question whose standing answer keeps its id from running.
pub fn recorded_no(question: &Question) -> Option<Error> {
    let (Subject::NoResult { unit } | Subject::Held { unit, .. }) = &question.subject else { return None };
    let answer = question.answer.as_ref().filter(|answer| answer.refuses_release())?;
    let problem = format!("the owner did not release {unit}: \"{}\"", answer.words());
    Some(
        Error::refused(problem, format!("Only a new answer to {} changes that", question.id))
            .at(answer.place()),
    )
}

/// What bars both a release and a re-run.
fn unbarred(run: &Run, questions: &Questions, id: &Id) -> Result<()> {
    if run.report(id).is_some() {
        let remedy = "A release comes before the run; `unitboard no-result` sets a partial aside";
        return Err(Error::refused(format!("{id} has a report"), remedy).in_file(id.report_name()));
    }
    if let Some(event) = run.log.stop_of(id) {
        return Err(stopped(event));
    }
    if let Some((_, event)) = holds::doubts(run).find(|(doubted, _)| *doubted == id) {
        return Err(doubted(id, event));
    }
    run.receipts.sound()?;
    let latest = questions.of_id(id).filter(|question| questions.about(&question.subject) == Some(question));
    latest.filter_map(recorded_no).next().map_or(Ok(()), Err)
}

/// The stop of a unit whose report a critic read, where a journal says which it read.
fn stop_in_group<'a>(run: &'a Run, critic: &Id) -> Option<&'a Event> {
    let launch = || critic.strip_prefix("X-completeness-").and_then(|tag| run.journals.get(tag));
    let digest = || {
        launch().map(|journal| {
            journal
                .queued
                .iter()
                .filter(|id| journal.agents.attempts.get(*id).is_some_and(|a| a.summary().is_some()))
        })
    };
    match states::reads(run, critic).filter(|_| critic.class() == Class::Critic) {
        Some(units) => units.iter().find_map(|unit| run.log.stop_of(unit)),
        None => digest()?.find_map(|unit| run.log.stop_of(unit)),
    }
}

fn read_stopped_unit(critic: &Id, stop: &Event) -> Error {
    let problem = format!("{critic} reads {}, which is stopped", stop.id);
    Error::refused(problem, "It runs again only on the owner's release").at(stop.place())
}

/// Passes a release. Whether a transcript is transient is for the caller to establish.
pub fn check(run: &Run, questions: &Questions, id: &Id, by: &Release, vouched: Vouched) -> Result<()> {
    run.log.sound()?;
    unbarred(run, questions, id)?;
    run.batch.sound()?;
    match by {
        Release::Transient(_) => transient(run, id)?,
        Release::Owner => by_owner(run, questions, id, vouched)?,
    }
    known(run, id)
}

fn transient(run: &Run, id: &Id) -> Result<()> {
    let no_results = run.log.of(id).filter(|event| event.kind == Kind::NoResult).count();
    if no_results != 1 || run.log.no_result_of(id).is_none() || run.log.hold_of(id).is_some() {
        let problem =
            format!("a transient release is for the first no-result of {id}, with no release or hold since");
        let place = run.log.of(id).next_back().map_or(crate::rundir::Place::file(LOG), Event::place);
        return Err(Error::refused(problem, "Put it to the owner").at(place));
    }
    stop_in_group(run, id).map_or(Ok(()), |stop| Err(read_stopped_unit(id, stop)))
}

fn by_owner(run: &Run, questions: &Questions, id: &Id, vouched: Vouched) -> Result<()> {
    if !run.batch.exists {
        return Err(files::missing(BATCH, "Have the owner answer first, or run `unitboard restore`"));
    }
    let subject = |event: &Event| match &event.kind {
        Kind::NoResult => Some((Subject::NoResult { unit: id.clone() }, event.place())),
        Kind::Held(reason) => {
            Some((Subject::Held { unit: id.clone(), reason: reason.clone() }, event.place()))
        }
        _ => None,
    };
    let open: Vec<_> = run.log.unreleased(id).filter_map(subject).collect();
    if open.is_empty() {
        return Err(Error::refused(
            format!("{id} has no no-result or hold to release"),
            "There is nothing to do",
        )
        .in_file(LOG));
    }
    let answers = Answers::new(run);
    for (subject, place) in open {
        let question = questions.about(&subject);
        let answer = question.and_then(|question| question.answer.as_ref());
        let lines: HashSet<&str> =
            answers.releasing_lines(&subject).map(|line| line.text.trim_end()).collect();
        let is_on_paper = lines.len() >= standing::lines_needed(&run.log, &subject);
        let name = question.map_or("its question", |question| &question.id);
        match answer {
            Some(answer) if answer.granting(Effect::Release).is_some() => {}
            _ if is_on_paper && vouched == Vouched::ByLead => {}
            Some(found @ Answer::Found(_)) => {
                let problem = format!("this line has no receipt, and may say no: \"{}\"", found.words());
                let vouch = if is_on_paper { ", or vouch for it with --unverified" } else { "" };
                return Err(Error::refused(
                    problem,
                    format!("Have the owner confirm {name} in the dashboard{vouch}"),
                )
                .at(found.place()));
            }
            _ => {
                let near_miss = run.batch.notes.first().map_or_default(|note| format!(", or see {note}"));
                let problem = format!("no answer releases {id} from this line");
                return Err(
                    Error::refused(problem, format!("Have the owner answer {name}{near_miss}")).at(place)
                );
            }
        }
    }
    Ok(())
}

/// Passes a verifier or critic that may run again. Returns what the files cannot rule out.
pub fn rerun_check(run: &Run, questions: &Questions, id: &Id) -> Result<Option<Error>> {
    run.log.sound()?;
    unbarred(run, questions, id)?;
    known(run, id)?;
    if let Some(stop) = id.verifies().and_then(|(unit, _)| run.log.stop_of(unit)) {
        let problem = format!("{id} verifies {}, which is stopped", stop.id);
        return Err(Error::refused(problem, "Its claim stays unverified").at(stop.place()));
    }
    let last = run.log.of(id).rfind(|event| !matches!(event.kind, Kind::Rerun(..)));
    let Some(Kind::Released(by)) = last.map(|event| &event.kind) else {
        let error = Error::refused(
            format!("{id} has no release since its last no-result or hold"),
            "Release it first",
        );
        return Err(error.at(last.map_or(crate::rundir::Place::file(LOG), Event::place)));
    };
    if id.class() != Class::Critic || *by == Release::Owner {
        return Ok(None);
    }
    if let Some(stop) = stop_in_group(run, id) {
        return Err(read_stopped_unit(id, stop));
    }
    let late =
        run.log.stops().map(|(_, event)| event).find(|event| event.field("stage") == Some("after-run"));
    Ok(late.filter(|_| states::reads(run, id).is_none()).map(|stop| {
        let problem =
            format!("{} was stopped after its run, and the files do not say whether {id} reads it", stop.id);
        Error::refused(problem, "If it does, leave the re-run to the owner").at(stop.place())
    }))
}
