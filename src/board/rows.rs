//! The order of the verifiers, and what each unit's and verifier's row says.
//!
//! A filter or the list of findings visits every row. Looking each one up by its id would take most of a frame.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::Board;
use crate::rules::findings::{self, Finding};
use crate::rules::states::{self, CheckerState};
use crate::rundir::report::Report;
use crate::rundir::{Class, Id, Run};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verifier {
    pub headline: Box<str>,
    pub state: CheckerState,
    /// Absent if it stands for no claim.
    pub finding: Option<Arc<Finding>>,
}

/// The numbers of a verifier's unit and claim.
type Rank = (usize, usize);
/// The verifiers of no known unit come last.
const STRAY: Rank = (usize::MAX, 0);

/// What a row says is worked out when first needed, and forgotten when a file that bears on it changes.
#[derive(Default)]
pub(super) struct Rows {
    /// The headline, by unit number.
    units: Vec<OnceLock<Box<str>>>,
    /// In the order of the board's verifiers.
    verifiers: Vec<(Rank, OnceLock<Verifier>)>,
}

fn rank(run: &Run, verifier: &Id) -> Rank {
    states::claim_number(run, verifier).unwrap_or(STRAY)
}

/// A method's note, else a verifier's claim, else how the report opens.
pub fn headline<'a>(run: &'a Run, id: &Id) -> &'a str {
    let note = run.note(id).map(|note| &*note.headline).filter(|headline| !headline.is_empty());
    let claim = || (id.class() == Class::Verifier).then(|| states::claim(run, id).map(findings::gist))?;
    let opening = || {
        let digest = run.report(id).and_then(Report::digest)?;
        let verdict =
            digest.verdict.filter(|_| id.class() == Class::Verifier).map_or("", |verdict| verdict.word());
        let split = digest.headline.split_at_checked(verdict.len());
        let rest = split
            .filter(|(first, _)| first.eq_ignore_ascii_case(verdict))
            .map_or(&*digest.headline, |(_, rest)| rest);
        Some(rest.trim_start_matches(['.', ',', ':', ' ', '-', '—', '–']))
    };
    note.or_else(claim).or_else(opening).unwrap_or_default()
}

impl Board {
    pub fn unit_headline(&self, number: usize) -> &str {
        self.rows.units[number].get_or_init(|| headline(&self.run, &self.run.work.spec(number).id).into())
    }

    /// The verifier at this index of `verifiers`.
    pub fn verifier(&self, at: usize) -> &Verifier {
        let (run, id, (rank, row)) = (&self.run, &self.verifiers[at], &self.rows.verifiers[at]);
        row.get_or_init(|| Verifier {
            headline: headline(run, id).into(),
            state: states::checker(run, id).0,
            finding: (*rank != STRAY).then(|| findings::one(run, *rank)).flatten().map(Arc::new),
        })
    }

    /// What [`findings::of`] gives for all of the verifiers.
    pub fn findings(&self) -> Vec<Arc<Finding>> {
        let mut all =
            Vec::from_iter((0..self.verifiers.len()).filter_map(|at| self.verifier(at).finding.clone()));
        all.dedup_by(|a, b| a.verifier == b.verifier);
        let unused = findings::unused_units(&self.run);
        let of_unused = all.iter_mut().filter(|finding| unused.contains(&finding.unit));
        of_unused.for_each(|finding| Arc::make_mut(finding).is_used = false);
        all
    }

    /// The verifiers of the units with these numbers.
    pub fn verifiers_of(&self, units: Range<usize>) -> &[Id] {
        &self.verifiers[self.verifier_range(units)]
    }

    /// Their indexes in `verifiers`.
    pub fn verifier_range(&self, units: Range<usize>) -> Range<usize> {
        self.first_verifier((units.start, 0))..self.first_verifier((units.end, 0))
    }

    /// The indexes of the verifiers of `unit`, which may have no spec.
    pub(super) fn checking(&self, unit: &str) -> Vec<usize> {
        let is_its = |&at: &usize| self.verifiers[at].verifies().is_some_and(|(of, _)| of == unit);
        match self.run.work.number(unit) {
            Some(number) => self.verifier_range(number..number + 1).collect(),
            None => {
                // These are in the order of their ids.
                let (strays, prefix) = (self.first_verifier(STRAY), format!("V-{unit}-"));
                let first = strays + self.verifiers[strays..].partition_point(|id| **id < *prefix);
                let named =
                    (first..self.verifiers.len()).take_while(|&at| self.verifiers[at].starts_with(&prefix));
                named.filter(is_its).collect()
            }
        }
    }

    fn first_verifier(&self, from: Rank) -> usize {
        self.rows.verifiers.partition_point(|(rank, _)| *rank < from)
    }

    /// Starts afresh, with these verifiers in any order and with repeats.
    pub(super) fn set_rows(&mut self, verifiers: Vec<Id>) {
        let ranked = verifiers.into_par_iter().with_min_len(1024).map(|id| (rank(&self.run, &id), id));
        let mut ranked: Vec<_> = ranked.collect();
        ranked.par_sort_unstable();
        ranked.dedup();
        (self.verifiers, self.rows.verifiers) =
            ranked.into_iter().map(|(rank, id)| (id, (rank, OnceLock::new()))).unzip();
        self.rows.units = vec![OnceLock::new(); self.units.len()];
    }

    /// Lists a verifier if the run has it now, and otherwise takes it off.
    pub(super) fn place_verifier(&mut self, id: &Id) {
        let rank = rank(&self.run, id);
        let equals = self.first_verifier(rank)..self.rows.verifiers.partition_point(|row| row.0 <= rank);
        match (self.verifiers[equals.clone()].binary_search(id), states::is_checker(&self.run, id)) {
            (Err(at), true) => {
                self.verifiers.insert(equals.start + at, id.clone());
                self.rows.verifiers.insert(equals.start + at, (rank, OnceLock::new()));
            }
            (Ok(at), true) => drop(self.rows.verifiers[equals.start + at].1.take()),
            (Ok(at), false) => {
                self.verifiers.remove(equals.start + at);
                self.rows.verifiers.remove(equals.start + at);
            }
            (Err(_), false) => {}
        }
    }

    /// Forgets the rows that `id` bears on: those of its unit, and of that unit's verifiers.
    pub(super) fn forget_rows(&mut self, id: &Id) {
        for unit in [id.as_str()].into_iter().chain(id.verifies().map(|(unit, _)| unit)) {
            self.run.work.number(unit).into_iter().for_each(|number| _ = self.rows.units[number].take());
            self.checking(unit).into_iter().for_each(|at| _ = self.rows.verifiers[at].1.take());
        }
    }

    /// Works out every row now, so that no key waits for it.
    pub(super) fn fill_rows(&self) {
        let rows = |count| (0..count).into_par_iter().with_min_len(512);
        rayon::join(
            || rows(self.units.len()).for_each(|number| _ = self.unit_headline(number)),
            || rows(self.verifiers.len()).for_each(|at| _ = self.verifier(at)),
        );
    }
}
