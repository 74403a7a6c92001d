//! A stop of the lead's own drafting.

use std::fs;
use std::path::Path;

use super::{batch, log};
use crate::board;
use crate::rules::drafts::Drafter;
use crate::rules::{holds, release};
use crate::rundir::layout::PARTIALS;
use crate::rundir::log::{NewEvent, Written};
use crate::rundir::receipts::Subject;
use crate::rundir::{AtPath, Error, Id, Place, Reason, Result, RunDir, StopNo, ids, text};

/// Logs the stop, moves its partial into the run unedited, holds the specs over it, and asks the owner.
pub fn stop(dir: &RunDir, partial: Option<&Path>, over: &[Id]) -> Result<Vec<String>> {
    let lock = dir.lock()?;
    let mut run = board::read_for(&lock, over);
    run.log.sound()?;
    run.batch.sound()?;
    over.iter().try_for_each(|id| release::known(&run, id))?;
    let (n, lead) = (StopNo::after(run.log.stops().map(|(n, _)| n)), Id::new(holds::LEAD));
    let moved = partial.map(|path| copy_in(&lock, path, n)).transpose()?;
    let written = if moved.is_some() { Written::Partial } else { Written::Nothing };
    let mut over: Vec<&Id> = over.iter().filter(|id| run.log.stop_of(id).is_none()).collect();
    over.sort();
    over.dedup();
    let (reported, waiting): (Vec<&Id>, Vec<&Id>) = over.iter().partition(|id| run.report(id).is_some());
    let holds = waiting.iter().map(|&id| NewEvent::Held { id: id.clone(), reason: Reason::owner() });
    let stop = NewEvent::Stop { n, id: lead.clone(), stage: "drafting".to_owned(), written };
    let events: Vec<_> = [stop].into_iter().chain(holds).collect();
    let mut said = log::append(&lock, &mut run, &events)
        .inspect_err(|_| moved.iter().for_each(|name| drop(fs::remove_file(lock.join(name)))))?;
    let after_logging =
        |then: &'static str| move |error: Error| Error { remedy: format!("{n} is logged. {then}"), ..error };
    partial
        .map_or(Ok(()), |path| fs::remove_file(path).at_path(path))
        .map_err(after_logging("Its partial is copied: delete this one, and run `unitboard batch`"))?;
    let mut draft = Drafter::new(&run).draft(&Subject::Stop { n, unit: lead }, &[]);
    for (label, ids) in [("Held over it", waiting), ("Over it, and reported already", reported)] {
        draft.context.extend((!ids.is_empty()).then(|| format!("{label}: {}.", text::join(ids, ", "))));
    }
    said.extend(draft.context.iter().skip(1).cloned());
    said.extend(moved.iter().map(|name| format!("The partial is now {name}.")));
    draft.evidence.extend(moved.map(Place::file));
    said.push(format!(
        "Asked the owner in {}.",
        batch::add(&lock, &draft).map_err(after_logging("Put that right, and run `unitboard batch`"))?
    ));
    Ok(said)
}

/// Returns its name in the run.
fn copy_in(dir: &RunDir, path: &Path, n: StopNo) -> Result<String> {
    let refuse = |problem, remedy| Err(Error::refused(problem, remedy).in_file(path.to_string_lossy()));
    let real = path.canonicalize().at_path(path)?;
    let is_own = |part: &str| real.starts_with(dir.join(part));
    let kept = [
        "mechanical",
        "specs",
        "gaps",
        "owner",
        "runs",
        "UNIT-LOG.txt",
        "MECH-SHA256SUMS",
        "WORK-SHA256SUMS",
    ];
    if !fs::symlink_metadata(path).at_path(path)?.is_file() {
        return refuse("this is not a regular file", "Name the file that was being drafted");
    } else if kept.into_iter().chain([crate::rundir::layout::BATCH]).any(is_own) {
        return refuse("this is one of the run's own records", "Leave it where it is, and name no partial");
    }
    let file = ids::made_safe(text::cut(&path.file_name().unwrap_or_default().to_string_lossy(), 120));
    let name = format!("{PARTIALS}/{}-{n}-{file}", holds::LEAD);
    let to = dir.join(&name);
    if to.exists() {
        return refuse("a partial of this name is in the run already", "Move that one aside");
    }
    fs::create_dir_all(dir.join(PARTIALS)).at_path(PARTIALS)?;
    fs::copy(path, &to).inspect_err(|_| drop(fs::remove_file(&to))).at_path(&name)?;
    fs::File::open(&to).and_then(|file| file.sync_all()).at_path(&name)?;
    Ok(name)
}
