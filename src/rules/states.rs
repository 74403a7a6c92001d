//! The state of each unit, verifier and critic, and the line that gives it.

use serde::{Serialize, Serializer};

use crate::rundir::journal::Start;
use crate::rundir::log::Event;
use crate::rundir::report::{Body, Report, Verdict};
use crate::rundir::{Class, Id, Place, Run, Tag, layout};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnitState {
    Stopped,
    Held,
    NoResult,
    Reported,
    Writing,
    Pending,
    /// It has a report that has not been read yet, or cannot be.
    Unknown,
}

/// The state of a verifier or a critic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CheckerState {
    /// A verifier's verdict.
    Verdict(Verdict),
    /// A verifier has finished, and its verdict is ambiguous.
    Unclear,
    /// A critic has finished.
    Done,
    Writing,
    /// It was stopped, or it verifies a stopped unit.
    Stopped,
    Held,
    NoResult,
    /// It is called for, or released, and has written nothing.
    Pending,
    Unknown,
}

/// What a journal adds to a state.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Activity<'a> {
    Queued(&'a Tag),
    Running(&'a Tag, &'a Start),
    /// It was running when its launcher died. Resuming the launch accounts for it.
    Interrupted(&'a Tag),
}

impl UnitState {
    pub const ALL: [Self; 7] = [
        Self::Stopped,
        Self::Held,
        Self::NoResult,
        Self::Reported,
        Self::Writing,
        Self::Pending,
        Self::Unknown,
    ];

    pub fn word(self) -> &'static str {
        match self {
            Self::Stopped => "stopped",
            Self::Held => "held",
            Self::NoResult => "no-result",
            Self::Reported => "reported",
            Self::Writing => "writing",
            Self::Pending => "pending",
            Self::Unknown => "unknown",
        }
    }
}

impl CheckerState {
    pub fn word(self) -> &'static str {
        match self {
            Self::Verdict(verdict) => verdict.word(),
            Self::Unclear => "unclear",
            Self::Done => "done",
            Self::Writing => "writing",
            Self::Stopped => "stopped",
            Self::Held => "held",
            Self::NoResult => "no-result",
            Self::Pending => "pending",
            Self::Unknown => "unknown",
        }
    }

    /// What a verifier in this state makes of its claim.
    pub fn claim_word(self) -> &'static str {
        match self {
            Self::Verdict(_) | Self::Unclear => self.word(),
            _ => "unverified",
        }
    }
}

impl Serialize for UnitState {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.word())
    }
}

impl Serialize for CheckerState {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.word())
    }
}

/// The log line that keeps `id` from running, and the state it gives.
fn logged<'a>(run: &'a Run, id: &str) -> Option<(UnitState, &'a Event)> {
    let stop = run.log.stop_of(id).map(|event| (UnitState::Stopped, event));
    stop.or_else(|| run.log.hold_of(id).map(|event| (UnitState::Held, event)))
        .or_else(|| run.log.no_result_of(id).map(|event| (UnitState::NoResult, event)))
}

pub fn unit(run: &Run, id: &Id) -> UnitState {
    match (logged(run, id), run.report(id)) {
        (Some((state, _)), _) => state,
        _ if id.is_reserved() => UnitState::Held,
        (_, None) => UnitState::Pending,
        (_, Some(report)) if report.is_whole() => UnitState::Reported,
        (_, Some(Report { body: Body::Read(_), .. })) => UnitState::Writing,
        _ => UnitState::Unknown,
    }
}

/// The file and line that give a unit its state. A pending unit has only its spec.
pub fn unit_cause(run: &Run, id: &Id) -> Place {
    match (logged(run, id), run.report(id).filter(|_| !id.is_reserved())) {
        (Some((_, event)), _) => event.place(),
        (_, Some(report)) => Place {
            file: id.report_name(),
            line: report.digest().and_then(|digest| digest.open_line).map(usize::from),
        },
        _ => Place::file(
            run.work.number(id).map_or(layout::SPECS, |n| &run.work.clusters[run.work.cluster_of(n)].file),
        ),
    }
}

/// Whether a unit's report is whole and nothing says that it was stopped or held.
pub fn is_usable(run: &Run, id: &Id, state: UnitState) -> bool {
    state == UnitState::Reported && run.report(id).is_some_and(|report| report.stopped_line().is_none())
}

/// The state of a verifier or critic, and the file and line that give it.
pub fn checker(run: &Run, id: &Id) -> (CheckerState, Option<Place>) {
    let unit_stop = id.verifies().and_then(|(unit, _)| run.log.stop_of(unit));
    match (run.log.stop_of(id).or(unit_stop), logged(run, id)) {
        (Some(stop), _) => return (CheckerState::Stopped, Some(stop.place())),
        (_, Some((UnitState::Held, event))) => return (CheckerState::Held, Some(event.place())),
        (_, Some((_, event))) => return (CheckerState::NoResult, Some(event.place())),
        _ => {}
    }
    let Some(report) = run.report(id) else { return (CheckerState::Pending, None) };
    let at = |line: Option<std::num::NonZeroUsize>| {
        Some(Place { file: id.report_name(), line: line.map(usize::from) })
    };
    let Some(digest) = report.digest() else { return (CheckerState::Unknown, at(None)) };
    let is_verifier = id.class() == Class::Verifier;
    let saved = run.attempt(id).filter(|(_, attempt)| attempt.summary().is_some());
    let in_journal = saved.map(|(tag, attempt)| Place::line(layout::journal(tag), attempt.line));
    match (saved.and_then(|(_, attempt)| attempt.verdict()), digest.verdict) {
        _ if digest.stopped_line.is_some() => (CheckerState::Stopped, at(digest.stopped_line)),
        (Some(verdict), _) if is_verifier => (CheckerState::Verdict(verdict), in_journal),
        (_, Some(verdict)) if is_verifier => (CheckerState::Verdict(verdict), at(digest.verdict_line)),
        _ if is_verifier && (report.is_whole() || !digest.headline.is_empty()) => {
            (CheckerState::Unclear, at(digest.verdict_line))
        }
        _ if report.is_whole() => (CheckerState::Done, at(digest.open_line)),
        _ if saved.is_some() => {
            (if is_verifier { CheckerState::Unclear } else { CheckerState::Done }, in_journal)
        }
        _ => (CheckerState::Writing, at(None)),
    }
}

/// Whether a launch has `id` waiting or running.
pub fn activity<'a>(run: &'a Run, id: &str) -> Option<Activity<'a>> {
    run.journals.naming(id).filter(|(_, journal)| journal.finished.is_none()).find_map(|(tag, journal)| {
        match journal.agents.attempts.get(id) {
            None => (journal.is_live && journal.is_queued(id) && logged(run, id).is_none())
                .then_some(Activity::Queued(tag)),
            Some(attempt) if attempt.end.is_some() => None,
            Some(attempt) if journal.is_live => Some(Activity::Running(tag, attempt.start.as_ref()?)),
            Some(_) => Some(Activity::Interrupted(tag)),
        }
    })
}

/// The claim that a verifier tests, where a journal has it.
pub fn claim<'a>(run: &'a Run, verifier: &Id) -> Option<&'a str> {
    let own = run.attempt(verifier).and_then(|(_, attempt)| attempt.start.as_ref()?.claim.as_deref());
    own.or_else(|| {
        let (unit, n) = verifier.verifies()?;
        run.attempt(unit)?.1.claims().nth(n.checked_sub(1)?)
    })
}

/// The number of a verifier's unit, and of its claim.
pub fn claim_number(run: &Run, verifier: &Id) -> Option<(usize, usize)> {
    verifier.verifies().and_then(|(unit, n)| Some((run.work.number(unit)?, n)))
}

/// Every id that may pass [`is_checker`], in no order and with repeats. Only the claims of `claimants` are looked up.
pub fn named_checkers<'a>(run: &'a Run, claimants: impl Iterator<Item = &'a Id>) -> impl Iterator<Item = Id> {
    let claimed = claimants.flat_map(|id| {
        let claims = run.journals.attempts(id).map(|(_, attempt)| attempt.claims().count()).max();
        (1..=claims.unwrap_or(0)).map(move |n| Id::verifier(id, n))
    });
    let named = run.reports.keys().chain(run.log.ids()).chain(run.journals.ids());
    named.filter(|id| id.class() != Class::Unit).cloned().chain(claimed)
}

/// Whether the run has this verifier or critic: by a file, a log line, an attempt or a saved claim.
pub fn is_checker(run: &Run, id: &Id) -> bool {
    let is_there = run.report(id).is_some() || run.log.of(id).next().is_some() || run.attempt(id).is_some();
    (is_there && run.work.get(id).is_none()) || claim(run, id).is_some()
}

/// The units whose reports a checker reads, where a journal has them.
pub fn reads<'a>(run: &'a Run, checker: &str) -> Option<&'a [Id]> {
    Some(&run.attempt(checker)?.1.start.as_ref()?.reads)
}
