//! Adding a file to the recorded work list.

use std::path::Path;
use std::sync::Arc;

use crate::rundir::gaps::{Gap, GapFile};
use crate::rundir::layout::{SPECS, WORK_SUMS};
use crate::rundir::specs::{self, Cluster, Spec, WorkList};
use crate::rundir::sums::{self, Change, Record, Verdict};
use crate::rundir::{AtPath, Error, Lock, Result, Run, Tag};

/// Writes `name` and appends its hash to the record, which must be whole.
///
/// A crash between the two leaves the file unrecorded. Adding the same bytes again then finishes the job.
fn add(lock: &Lock, name: &str, bytes: &[u8]) -> Result<()> {
    let is_placed = lock.read(name)?.is_some_and(|old| old == bytes);
    let mut verdict = Record::Work.compare(lock).verdict;
    let mut is_unrecorded = false;
    if let Verdict::Differs(changes) = &mut verdict {
        is_unrecorded = is_placed && changes.contains(&(name.to_owned(), Change::Added));
        changes.retain(|(changed, _)| !(is_unrecorded && changed == name));
    }
    if let Some(error) = Record::Work.errors(&verdict).into_iter().next() {
        return Err(error);
    } else if lock.join(name).exists() && !is_unrecorded {
        return Err(Error::could_not_look(
            "this file is already recorded",
            "A later addition takes a new name",
        )
        .in_file(name));
    }
    if !is_placed {
        // Staged elsewhere, so that nothing unrecorded is ever seen beside it.
        lock.write_via(".", name, bytes)?;
    }
    let line = sums::line(&sums::hash(bytes), Path::new(name));
    lock.append(WORK_SUMS, &String::from_utf8_lossy(&line)).inspect_err(|_| {
        // Left unrecorded, it would make every ledger refuse.
        if !is_placed {
            let _ = std::fs::remove_file(lock.join(name));
        }
    })
}

/// Records `specs/<cluster>.json` and adds it to `run`. Its ids must be safe and new. Pointers are not compared.
pub fn add_specs(lock: &Lock, run: &mut Run, cluster: &str, specs: &[Spec]) -> Result<()> {
    let name = format!("{SPECS}/{}.json", cluster.parse::<Tag>()?);
    let bytes = specs::print(specs);
    if let Some(spec) = specs.iter().find(|spec| spec.id.is_reserved()) {
        return Err(Error::refused(
            format!("{} is a checker's or the log's name", spec.id),
            "Give the spec another id",
        )
        .in_file(name));
    }
    let others = run.work.sound()?.clusters.iter().filter(|cluster| cluster.file != name).cloned();
    let work = WorkList::new(others.chain([Arc::new(Cluster::parse(&name, &bytes))]).collect());
    work.sound()?;
    add(lock, &name, &bytes)?;
    run.work = work;
    Ok(())
}

/// Records `gaps/<tag>.json`.
pub fn add_gaps(lock: &Lock, tag: &Tag, gaps: &[Gap]) -> Result<()> {
    let name = GapFile::Gaps.name(tag);
    let text = serde_json::to_string(gaps).at_path(&name)? + "\n";
    crate::rundir::gaps::parse_gaps(&name, &text)?;
    add(lock, &name, text.as_bytes())
}

/// Whether the record lists `name`.
pub fn is_recorded(dir: &crate::rundir::RunDir, name: &str) -> Result<bool> {
    Ok(Record::Work.read(dir)?.is_some_and(|sums| sums.hashes.contains_key(Path::new(name))))
}
