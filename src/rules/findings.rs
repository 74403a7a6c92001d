//! Every claim that the units made, and what became of it.

use foldhash::HashSet;
use rayon::prelude::*;
use serde::Serialize;

use super::holds;
use super::states::{self, CheckerState};
use crate::rundir::{Id, Place, Run};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding<'a> {
    pub unit: &'a Id,
    /// The verifier that it has, or would have.
    pub verifier: Id,
    /// The summary's line. Without a saved summary, only the verifier's file shows that there was a claim.
    pub claim: Option<&'a str>,
    pub severity: Option<&'a str>,
    /// `CONFIRMED`, `PARTLY`, `REFUTED`, `unclear` or `unverified`.
    pub verdict: &'static str,
    /// The verifier's state, and the line that gives it.
    pub state: CheckerState,
    pub place: Option<Place>,
    /// False where the unit's report is not to be used.
    pub is_used: bool,
}

impl Finding<'_> {
    /// Whether its verifier is still owed: it has not finished, and the log does not say why.
    pub fn is_awaited(&self, run: &Run) -> bool {
        self.is_used
            && matches!(self.state, CheckerState::Pending | CheckerState::Writing)
            && run.log.of(&self.verifier).next().is_none()
    }
}

/// The severity in `id | claim | class | severity | source pointer`. The claim may hold bars of its own.
pub fn severity(claim: &str) -> Option<&str> {
    let mut bars = memchr::memrchr_iter(b'|', claim.as_bytes());
    let (end, start) = (bars.next()?, bars.next()?);
    let severity = claim[start + 1..end].trim();
    (bars.nth(1).is_some() && (1..=20).contains(&severity.len())).then_some(severity)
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
pub fn all(run: &Run) -> Vec<Finding<'_>> {
    of(run, |_| true)
}

/// Those of the units that `is_wanted` accepts.
pub fn of(run: &Run, is_wanted: impl Fn(&str) -> bool + Sync) -> Vec<Finding<'_>> {
    let (filed, overlaps) = rayon::join(|| filed(run, &is_wanted), || not_used(run));
    let unused: HashSet<&Id> = overlaps.iter().map(|overlap| &overlap.unit).collect();
    let of_unit = |number: usize| {
        let unit = &run.work.spec(number).id;
        let (saved, filed) = match run.attempt(unit).and_then(|(_, attempt)| attempt.summary()) {
            Some(summary) => (summary.claims().len(), &[][..]),
            None => (0, &filed[filed.partition_point(|&(other, _)| other < number)..]),
        };
        let filed = filed.iter().take_while(move |&&(other, _)| other == number).map(|&(_, n)| n);
        let unused = &unused;
        (1..=saved).chain(filed).map(move |n| {
            let verifier = Id::verifier(unit, n);
            let ((state, place), claim) = (states::checker(run, &verifier), states::claim(run, &verifier));
            let is_used = states::is_usable(run, unit, states::unit(run, unit)) && !unused.contains(unit);
            let (severity, verdict) = (claim.and_then(severity), state.claim_word());
            Finding { unit, verifier, claim, severity, verdict, state, place, is_used }
        })
    };
    let numbers = (0..run.work.len()).into_par_iter().with_min_len(512);
    numbers.filter(|&number| is_wanted(&run.work.spec(number).id)).flat_map_iter(of_unit).collect()
}

/// The unit's number and the claim's of each wanted verifier that has left a trace, in order.
fn filed(run: &Run, is_wanted: impl Fn(&str) -> bool) -> Vec<(usize, usize)> {
    let reported = run.reports.iter().filter(|(_, report)| report.counts).map(|(id, _)| id);
    let verifiers = reported.chain(run.log.ids()).chain(run.journals.attempted()).filter_map(Id::verifies);
    let numbered =
        Vec::from_iter(verifiers.filter(|(unit, _)| is_wanted(unit))).into_par_iter().with_min_len(1024);
    let mut filed: Vec<_> = numbered.filter_map(|(unit, n)| Some((run.work.number(unit)?, n))).collect();
    filed.sort_unstable();
    filed.dedup();
    filed
}
