//! Releasing a held or no-result id.

use super::log;
use crate::board;
use crate::rules::questions::Questions;
use crate::rules::release::{self, Vouched};
use crate::rundir::agent::Outcome;
use crate::rundir::log::{Kind, NewEvent, Release};
use crate::rundir::transcript::{self, Ended};
use crate::rundir::{Error, Id, Lock, Result, Run, RunDir, layout};

/// Logs a release, on the owner's answer or on a transcript that shows a transient fault. Returns the line.
pub fn release(dir: &RunDir, id: &Id, by: &str, vouched: Vouched) -> Result<String> {
    let lock = dir.lock()?;
    let mut run = board::read_for(&lock, [id]);
    run.log.sound()?;
    let by = match by.strip_prefix("transient:") {
        Some(path) if !path.is_empty() => Release::Transient(path.to_owned()),
        _ if by == "owner" => Release::Owner,
        _ => {
            return Err(Error::refused(
                format!("{by:?} cannot release anything"),
                "Use --by owner or --by transient:PATH",
            ));
        }
    };
    release_with(&lock, &mut run, id, by, vouched)
}

pub fn release_with(lock: &Lock, run: &mut Run, id: &Id, by: Release, vouched: Vouched) -> Result<String> {
    release::check(run, &Questions::of(run), id, &by, vouched)?;
    if let Release::Transient(path) = &by {
        log::refuse_unlogged_stop(lock, layout::PARTIALS, id)?;
        shows_transient(lock, run, id, path, vouched)?;
    }
    let seen = run.log.of(id).count();
    let line = log::append(lock, run, &[NewEvent::Released { id: id.clone(), by }])?.concat();
    // The shell snippets take no lock. What one of them logged just ahead of this line was never answered.
    let raced = run.log.of(id).skip(seen).take_while(|event| event.text != line);
    let again = raced.filter_map(|event| match &event.kind {
        Kind::Held(reason) => Some(NewEvent::Held { id: id.clone(), reason: reason.clone() }),
        Kind::NoResult => Some(NewEvent::NoResult { id: id.clone() }),
        _ => None,
    });
    let again: Vec<_> = again.collect();
    if log::append(lock, run, &again)?.is_empty() {
        return Ok(line);
    }
    Err(Error::refused(
        format!("{id} was held again during its release, and stays held"),
        "Put it to the owner",
    )
    .in_file(layout::LOG))
}

fn shows_transient(dir: &RunDir, run: &Run, id: &Id, path: &str, vouched: Vouched) -> Result<()> {
    if !dir.join(path).is_file() {
        return Err(Error::refused(
            "there is no transcript here",
            "Give its path, absolute or from the run directory",
        )
        .in_file(path));
    }
    let saved = run.attempt(id).filter(|(tag, attempt)| {
        attempt
            .start
            .as_ref()
            .is_some_and(|start| dir.join(layout::transcript(tag, id, start.attempt)) == dir.join(path))
    });
    let class = match saved.and_then(|(_, attempt)| attempt.end.as_ref()).map(|end| &end.outcome) {
        Some(Outcome::Transient { .. }) => Ended::Transient,
        Some(Outcome::Stop { .. }) => Ended::Stop,
        Some(_) => Ended::Undetermined,
        None => transcript::read(&dir.join(path)).map_or(Ended::Undetermined, |reading| reading.class),
    };
    let refuse = |problem: &str, remedy: &str| Err(Error::refused(problem, remedy).in_file(path));
    if let Some(other) = transcript::owner(&dir.join(path)).filter(|owner| owner != id) {
        return refuse(&format!("this is the transcript of {other}"), &format!("Give that of {id}"));
    }
    match class {
        Ended::Transient => Ok(()),
        Ended::Stop => refuse("this transcript shows a stop", &format!("Run `unitboard stop {id}`")),
        Ended::Unconfirmed => refuse("this transcript shows what may be a stop", "Put it to the owner"),
        _ if vouched == Vouched::ByLead => Ok(()),
        _ => refuse(
            "this transcript does not show a transient fault",
            "Put it to the owner, or vouch for it with --unverified",
        ),
    }
}

/// Passes a verifier or critic that may run again. Returns what the files cannot rule out.
pub fn rerun_check(dir: &RunDir, id: &Id) -> Result<Option<Error>> {
    let run = board::read_for(dir, [id]);
    release::rerun_check(&run, &Questions::of(&run), id)
}
