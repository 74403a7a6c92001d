//! The seven numbers on which any claim of coverage rests.

use std::fmt;

use serde::Serialize;

use crate::rundir::log::Log;
use crate::rundir::report::Reports;
use crate::rundir::specs::WorkList;
use crate::rundir::{Class, Error, Id, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Ledger {
    pub specs: usize,
    pub reported: usize,
    pub stopped: usize,
    pub held: usize,
    pub unaccounted: usize,
    pub extra: usize,
    pub held_ran: usize,
}

/// How one spec counts. Any report that is not empty counts, a stopped unit's partial included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counted {
    pub reported: bool,
    pub stopped: bool,
    pub held: bool,
}

impl Counted {
    pub fn of(id: &Id, log: &Log, reports: &Reports) -> Self {
        let stopped = log.stop_of(id).is_some();
        let is_the_log = id.as_str() == "UNIT-LOG" && !log.events.is_empty();
        let reported = is_the_log || reports.get(id).is_some_and(|report| report.counts);
        Self { reported, stopped, held: !stopped && log.hold_of(id).is_some() }
    }

    pub fn is_unaccounted(self) -> bool {
        self == Self::default()
    }
}

/// Whether a report under this id belongs to no spec.
pub fn is_extra(id: &Id, work: &WorkList) -> bool {
    id.class() == Class::Unit && work.number(id).is_none()
}

impl Ledger {
    pub fn of(work: &WorkList, log: &Log, reports: &Reports) -> Self {
        let mut ledger = Self::default();
        work.specs().for_each(|spec| ledger.add(Counted::of(&spec.id, log, reports)));
        ledger.extra = reports.iter().filter(|(id, report)| report.counts && is_extra(id, work)).count();
        ledger
    }

    pub fn add(&mut self, unit: Counted) {
        self.specs += 1;
        self.reported += usize::from(unit.reported);
        self.stopped += usize::from(unit.stopped);
        self.held += usize::from(unit.held);
        self.unaccounted += usize::from(unit.is_unaccounted());
        self.held_ran += usize::from(unit.held && unit.reported);
    }

    /// Passes a ledger on which coverage can be claimed. `awaited` is how many of the unaccounted ids are
    /// no-results that wait for the owner or for their re-run.
    pub fn clean(&self, awaited: usize) -> Result<()> {
        let fault = |problem: &str, remedy| {
            Err(Error::refused(format!("the ledger is not clean: {problem}"), remedy))
        };
        match *self {
            Self { specs: 0, .. } => fault("the work list is empty", "Derive and record the specs"),
            Self { extra: 1.., .. } => {
                fault("a report belongs to no spec", "Find what launched it; see `unitboard status`")
            }
            Self { held_ran: 1.., .. } => {
                fault("a held unit ran", "Do not use its report; see `unitboard status`")
            }
            Self { unaccounted, .. } if unaccounted > awaited => {
                fault("a unit has no report and no logged cause", "Launch it, or log its no-result")
            }
            _ => Ok(()),
        }
    }
}

/// How many unaccounted units have a logged no-result.
pub fn awaited(work: &WorkList, log: &Log, reports: &Reports) -> usize {
    let had_no_result = |id: &Id| log.of(id).any(|event| event.kind == crate::rundir::log::Kind::NoResult);
    let is_unaccounted =
        |id: &Id| work.number(id).is_some() && Counted::of(id, log, reports).is_unaccounted();
    log.ids().filter(|id| had_no_result(id) && is_unaccounted(id)).count()
}

impl fmt::Display for Ledger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { specs, reported, stopped, held, unaccounted, extra, held_ran } = self;
        write!(f, "specs={specs} reported={reported} stopped={stopped} held={held} ")?;
        write!(f, "unaccounted={unaccounted} extra={extra} held_ran={held_ran}")
    }
}
