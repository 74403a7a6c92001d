//! The ledger, from the files, with every input hashed afresh.

use foldhash::HashMapExt;

use crate::board::{self, Area};
use crate::rules::ledger::{self, Ledger};
use crate::rundir::report::Reports;
use crate::rundir::{Class, Error, Result, RunDir, report, sums};

pub struct Reconciled {
    pub ledger: Ledger,
    /// Whether coverage can be claimed on it.
    pub verdict: Result<()>,
    pub notes: Vec<Error>,
}

pub fn reconcile(dir: &RunDir) -> Result<Reconciled> {
    let is_counted = |id: &crate::rundir::Id| id.class() == Class::Unit;
    let ((reports, run), verified) = rayon::join(
        || {
            rayon::join(
                || report::list(dir, is_counted, Reports::with_capacity),
                || board::read_areas(dir, &[Area::Log, Area::Specs]),
            )
        },
        || sums::verify_both(dir),
    );
    let mut run = run?;
    run.log.sound()?;
    let mut notes = [verified?, run.log.notes.clone()].concat();
    run.work.sound()?;
    run.reports = reports?;
    // A spec with a checker's name has that checker's file for its report.
    let reserved = run.work.specs().map(|spec| &spec.id).filter(|id| !is_counted(id));
    run.reports.extend(reserved.filter_map(|id| Some((id.clone(), report::Report::read(dir, id)?))));
    let ledger = Ledger::of(&run.work, &run.log, &run.reports);
    let verdict = ledger.clean(ledger::awaited(&run.work, &run.log, &run.reports));
    notes.extend(verdict.clone().err().filter(|_| ledger.specs == 0));
    board::discard(run);
    Ok(Reconciled { ledger, verdict, notes })
}
