//! Every claim that the units made, and what became of it.

use foldhash::HashSet;
use rayon::prelude::*;
use serde::Serialize;

use super::holds;
use super::states::{self, CheckerState};
use crate::rundir::{Id, Place, Run};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub unit: Id,
    /// The verifier that it has, or would have.
    pub verifier: Id,
    /// The summary's line. Without a saved summary, only the verifier's file shows that there was a claim.
    pub claim: Option<String>,
    pub severity: Option<String>,
    /// `CONFIRMED`, `PARTLY`, `REFUTED`, `unclear` or `unverified`.
    pub verdict: &'static str,
    /// The verifier's state, and the line that gives it.
    pub state: CheckerState,
    pub place: Option<Place>,
    /// False where the unit's report is not to be used.
    pub is_used: bool,
}

impl Finding {
    /// Whether its verifier is still owed: it has not finished, and the log does not say why.
    pub fn is_awaited(&self, run: &Run) -> bool {
        self.is_used
            && matches!(self.state, CheckerState::Pending | CheckerState::Writing)
            && run.log.of(&self.verifier).next().is_none()
    }
}

/// The severity in `id | claim | class | severity | source pointer`. The claim may hold bars of its own.
pub fn severity(claim: &str) -> Option<&str> {
    let cells: Vec<&str> = claim.split('|').map(str::trim).collect();
    let [_, _, .., _, severity, _] = cells[..] else { return None };
    (1..=20).contains(&severity.len()).then_some(severity)
}

/// The units that reported over a stopped unit's pointers, unless the owner has ruled that overlap out.
pub fn not_used(run: &Run) -> Vec<holds::Overlap> {
    let mut overlaps = holds::overlaps(run);
    overlaps.retain(|holds::Overlap { unit, stop, .. }| {
        run.report(unit).is_some()
            && run.log.stop_of(unit).is_none()
            && !holds::was_held_under(run, unit, *stop)
    });
    overlaps
}

/// In work list order. Needs the bodies of the reports.
pub fn all(run: &Run) -> Vec<Finding> {
    of(run, |_| true)
}

/// Those of the units that `is_wanted` accepts.
pub fn of(run: &Run, is_wanted: impl Fn(&str) -> bool) -> Vec<Finding> {
    let saved = |unit: &str| {
        run.attempt(unit).map(|(_, attempt)| attempt).filter(|attempt| attempt.summary().is_some())
    };
    let journalled = run.journals.values().flat_map(|journal| journal.attempts.keys());
    let mut claims: Vec<(usize, usize)> = Vec::new();
    for unit in journalled.clone().filter(|unit| is_wanted(unit)) {
        let Some((number, attempt)) = run.work.number(unit).zip(saved(unit)) else { continue };
        claims.extend((1..=attempt.claims().count()).map(|n| (number, n)));
    }
    let filed = run.reports.iter().filter(|(_, report)| report.counts).map(|(id, _)| id);
    let verified = filed.chain(run.log.ids()).chain(journalled).filter_map(Id::verifies);
    claims.extend(
        verified
            .filter(|(unit, _)| is_wanted(unit) && saved(unit).is_none())
            .filter_map(|(unit, n)| Some((run.work.number(unit)?, n))),
    );
    claims.sort_unstable();
    claims.dedup();
    let unused: HashSet<Id> = not_used(run).into_iter().map(|overlap| overlap.unit).collect();
    let finding = |(number, n): (usize, usize)| {
        let unit = &run.work.spec(number).id;
        let verifier = Id::verifier(unit, n);
        let (state, place) = states::checker(run, &verifier);
        let claim = states::claim(run, &verifier);
        Finding {
            unit: unit.clone(),
            claim: claim.map(str::to_owned),
            severity: claim.and_then(severity).map(str::to_owned),
            verdict: state.claim_word(),
            is_used: states::is_usable(run, unit, states::unit(run, unit)) && !unused.contains(unit),
            verifier,
            state,
            place,
        }
    };
    claims.into_par_iter().with_min_len(512).map(finding).collect()
}
