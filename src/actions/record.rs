//! Putting a review's specs on record, under the checks that keep each pointer in one unit.

use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;

use super::{check, log, setup, work};
use crate::board;
use crate::rules::admission::{self, Admission};
use crate::rules::checked::Checked;
use crate::rules::questions::Questions;
use crate::rules::release::Vouched;
use crate::rundir::gaps::{GapFile, parse_gaps};
use crate::rundir::layout::{MECHANICAL, SPECS, WORK_SUMS};
use crate::rundir::specs::{self, Cluster, Key, WorkList};
use crate::rundir::sums::{self, Change, Record, Verdict};
use crate::rundir::{AtPath, Error, Lock, Result, Run, RunDir, Tag, files, text};

/// `name`, or `name-2` and so on where a cluster has it.
pub fn free_name(run: &Run, name: &str) -> String {
    let is_free =
        |name: &String| !run.work.clusters.iter().any(|cluster| cluster.name().eq_ignore_ascii_case(name));
    [name.to_owned()]
        .into_iter()
        .chain((2..).map(|n| format!("{name}-{n}")))
        .find(is_free)
        .unwrap_or_default()
}

/// Tells whether a frozen input has what a key points at.
pub(super) fn frozen_keys<'a>(dir: &'a RunDir, run: &Run) -> Result<impl FnMut(Key) -> bool + use<'a>> {
    let frozen = Record::Inputs.read(dir)?.unwrap_or_default().hashes;
    let source = run.config.source(dir).unwrap_or_default();
    // Keys are compared as text, so a file may have only one spelling.
    let is_frozen = move |name: &str| {
        name.split('/').all(|part| !matches!(part, "" | ".")) && frozen.contains_key(Path::new(name))
    };
    let mut lengths: HashMap<Option<String>, usize> = HashMap::default();
    Ok(move |key: Key| {
        let (file, line) = match key {
            Key::Cl(line) => (None, line),
            Key::Row(file, line) => (Some(format!("{MECHANICAL}/{file}")), line),
            Key::File(path) => return is_frozen(&format!("{MECHANICAL}/{path}")),
            Key::Issue(n) => return is_frozen(&format!("{MECHANICAL}/issue-{n}.json")),
            Key::Objective(_) => return false,
        };
        let count = |file: &Option<String>| {
            let name = file.as_ref().unwrap_or(&source);
            if is_frozen(name) { check::count_lines(&dir.join(name)).unwrap_or(0) } else { 0 }
        };
        (1..=*lengths.entry(file).or_insert_with_key(count)).contains(&(line as usize))
    })
}

/// Refuses `new` unless each of its specs may join `recorded`.
fn admit(
    dir: &RunDir,
    run: &Run,
    recorded: &[Arc<Cluster>],
    new: &[Arc<Cluster>],
    vouched: Vouched,
) -> Result<()> {
    if let Some(error) = recorded.iter().chain(new).flat_map(|cluster| &cluster.errors).next() {
        return Err(error.clone());
    }
    let questions = Questions::of(run);
    let mut admission = Admission::new(&questions, vouched, frozen_keys(dir, run)?);
    recorded.iter().flat_map(|cluster| &cluster.specs).for_each(|spec| drop(admission.take(spec)));
    let mut checked = Checked::default();
    for cluster in new {
        let placed = |error: Error| if error.place.is_some() { error } else { error.in_file(&cluster.file) };
        checked.faults.extend(cluster.specs.iter().filter_map(|spec| admission.admit(spec)).map(placed));
    }
    if new.iter().all(|cluster| cluster.specs.is_empty()) {
        let error = Error::refused("there is no spec to record", "Derive some with `unitboard derive`");
        checked.faults.push(error.in_file(new.first().map_or(SPECS, |cluster| &cluster.file)));
    }
    checked.passed().map(drop)
}

fn only_pointers(cluster: &Cluster) -> Result<()> {
    Checked { faults: admission::extra_fields(cluster).collect(), notes: Vec::new() }.passed().map(drop)
}

/// Checks `new`, writes it under `specs/` and records it. The first recording also takes what is there already.
///
/// Returns the `HELD` lines of those that overlap a stop.
pub(super) fn clusters(
    lock: &Lock,
    run: &mut Run,
    new: Vec<Cluster>,
    vouched: Vouched,
) -> Result<Vec<String>> {
    run.log.sound()?;
    let new: Vec<_> = new.into_iter().map(Arc::new).collect();
    let present = run.work.clusters.clone();
    if lock.join(WORK_SUMS).exists() {
        admit(lock, run, &present, &new, vouched)?;
        new.iter().try_for_each(|cluster| work::add_specs(lock, run, cluster.name(), &cluster.specs))?;
    } else {
        present.iter().try_for_each(|cluster| only_pointers(cluster))?;
        let all = [present, new.clone()].concat();
        admit(lock, run, &[], &all, vouched)?;
        let mut written = Vec::new();
        let write = |cluster: &Arc<Cluster>| {
            lock.write_via(".", &cluster.file, &specs::print(&cluster.specs))
                .map(|()| written.push(lock.join(&cluster.file)))
        };
        new.iter().try_for_each(write).and_then(|()| setup::record(lock)).inspect_err(|_| {
            written.iter().for_each(|path| drop(std::fs::remove_file(path)));
        })?;
        run.work = WorkList::new(all);
    }
    log::hold_overlaps_with(lock, run)
}

/// Records the spec files that a lead's script has put under `specs/`. Returns the run.
pub fn first(dir: &RunDir) -> Result<Run> {
    let lock = dir.lock()?;
    setup::refuse_recorded(&lock)?;
    Record::Inputs.verify(&lock)?;
    let mut run = board::read_for(&lock, []);
    clusters(&lock, &mut run, Vec::new(), Vouched::No)?;
    Ok(run)
}

/// A file named on the command line, and its text.
pub fn read_given(path: &Path) -> Result<(String, String)> {
    let name = path.display().to_string();
    let text = text::decode(&name, &files::read(path).at_path(path)?)?.into_owned();
    Ok((name, text))
}

/// The name in the run of a file that already lies under its `folder`.
fn placed_under(dir: &RunDir, folder: &str, path: &Path) -> Option<String> {
    let path = path.canonicalize().ok().filter(|path| path.starts_with(dir.join(folder)))?;
    Some(dir.relative(&path)).filter(|name| name.ends_with(".json"))
}

/// Records a file where it lies, if nothing else differs from the record.
fn adopt(lock: &Lock, name: &str) -> Result<()> {
    let mut verdict = Record::Work.compare(lock).verdict;
    if let Verdict::Differs(changes) = &mut verdict {
        changes.retain(|change| *change != (name.to_owned(), Change::Added));
    }
    Record::Work.errors(&verdict).into_iter().next().map_or(Ok(()), Err)?;
    let hash = sums::hash(lock.read(name)?.unwrap_or_default());
    lock.append(WORK_SUMS, &String::from_utf8_lossy(&sums::line(&hash, Path::new(name))))
}

fn refuse_recorded(dir: &RunDir, name: &str) -> Result<()> {
    let error = Error::could_not_look("this file is already recorded", "A later addition takes a new name");
    if work::is_recorded(dir, name)? { Err(error.in_file(name)) } else { Ok(()) }
}

/// Checks a lead's own spec file and adds it to the work list. Returns the run and what was done.
pub fn add(dir: &RunDir, path: &Path, vouched: Vouched) -> Result<(Run, Vec<String>)> {
    let lock = dir.lock()?;
    let (given, text) = read_given(path)?;
    let (verified, mut run) = rayon::join(|| Record::Inputs.verify(&lock), || board::read_for(&lock, []));
    verified?;
    run.log.sound()?;
    let parsed = Arc::new(Cluster::parse(&given, text.as_bytes()));
    only_pointers(&parsed)?;
    let placed = placed_under(&lock, SPECS, path);
    placed.iter().try_for_each(|name| refuse_recorded(&lock, name))?;
    let others: Vec<_> =
        run.work.clusters.iter().filter(|cluster| Some(&cluster.file) != placed.as_ref()).cloned().collect();
    admit(&lock, &run, &others, std::slice::from_ref(&parsed), vouched)?;
    let stem = crate::rundir::ids::made_safe(text::cut(
        &path.file_stem().unwrap_or_default().to_string_lossy(),
        100,
    ));
    let file = placed.clone().unwrap_or_else(|| format!("{SPECS}/{}.json", free_name(&run, &stem)));
    let done = format!("Recorded {} in {file}.", text::count(parsed.specs.len(), "spec"));
    let held = match placed {
        Some(name) if lock.join(WORK_SUMS).exists() => {
            adopt(&lock, &name)?;
            log::hold_overlaps_with(&lock, &mut run)?
        }
        Some(_) => clusters(&lock, &mut run, Vec::new(), vouched)?,
        None => clusters(&lock, &mut run, vec![Cluster { file, ..(*parsed).clone() }], vouched)?,
    };
    Ok((run, [vec![done], held].concat()))
}

/// Records the gaps of the launch `tag`, from `path` or from where they already lie. Returns how many they are.
pub fn gaps(dir: &RunDir, tag: &Tag, path: Option<&Path>) -> Result<usize> {
    let lock = dir.lock()?;
    let name = GapFile::Gaps.name(tag);
    refuse_recorded(&lock, &name)?;
    let path = path.map_or_else(|| lock.join(&name), Path::to_owned);
    let (given, text) = read_given(&path)?;
    let gaps = parse_gaps(&given, &text)?;
    if placed_under(&lock, crate::rundir::layout::GAPS, &path).as_ref() == Some(&name) {
        adopt(&lock, &name)?;
    } else {
        work::add_gaps(&lock, tag, &gaps)?;
    }
    Ok(gaps.len())
}
