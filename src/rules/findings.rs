//! Every claim that the units made, and what became of it.

use compact_str::CompactString;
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
    pub severity: Option<CompactString>,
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
    let mut bars = memchr::memrchr_iter(b'|', claim.as_bytes());
    let (end, start) = (bars.next()?, bars.next()?);
    let severity = claim[start + 1..end].trim();
    (bars.nth(1).is_some() && (1..=20).contains(&severity.len())).then_some(severity)
}

/// A claim less the number that a summary puts before it, and the class, severity and pointer after it.
pub fn gist(claim: &str) -> &str {
    let after_number = claim.split_once('|').filter(|_| severity(claim).is_some());
    after_number.and_then(|(_, rest)| rest.rsplitn(4, '|').last()).map_or(claim, str::trim)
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

pub fn unused_units(run: &Run) -> HashSet<Id> {
    not_used(run).into_iter().map(|overlap| overlap.unit).collect()
}

/// Claim `n` of the unit of this number, before [`unused_units`] is heeded.
///
/// Where the unit's summary is saved, only the claims in it count.
pub fn one(run: &Run, (number, n): (usize, usize)) -> Option<Finding> {
    let unit = &run.work.spec(number).id;
    let saved = run.attempt(unit).and_then(|(_, attempt)| attempt.summary());
    saved.is_none_or(|summary| (1..=summary.claims().len()).contains(&n)).then(|| {
        let verifier = Id::verifier(unit, n);
        let ((state, place), claim) = (states::checker(run, &verifier), states::claim(run, &verifier));
        Finding {
            unit: unit.clone(),
            verifier,
            claim: claim.map(str::to_owned),
            severity: claim.and_then(severity).map(CompactString::from),
            verdict: state.claim_word(),
            state,
            place,
            is_used: states::is_usable(run, unit, states::unit(run, unit)),
        }
    })
}

/// One for each of `verifiers` that stands for a claim, in work list order. Needs the bodies of the reports.
pub fn of(run: &Run, verifiers: &[Id]) -> Vec<Finding> {
    let numbered = || {
        let numbered = verifiers.par_iter().with_min_len(1024).filter_map(|id| states::claim_number(run, id));
        let mut numbered: Vec<_> = numbered.collect();
        numbered.sort_unstable();
        numbered.dedup();
        numbered
    };
    let (numbered, unused) = rayon::join(numbered, || unused_units(run));
    let finding = |claim| {
        one(run, claim)
            .map(|found| Finding { is_used: found.is_used && !unused.contains(&found.unit), ..found })
    };
    numbered.into_par_iter().with_min_len(256).filter_map(finding).collect()
}
