//! From a run's gaps to specs: the marks, the second read and the deriving.

use std::collections::BTreeMap;

use super::work;
use crate::rules::gaps::{self, Approval};
use crate::rules::holds;
use crate::rules::questions::Questions;
use crate::rules::release::Vouched;
use crate::rundir::gaps::{Check, Gap, GapFile, GapSet, Reading};
use crate::rundir::specs::{Pointers, Spec};
use crate::rundir::{Error, Id, Lock, Place, Result, Run, Tag, text};

/// The gaps of the launch `tag`, which are on record and can be read.
fn recorded<'a>(lock: &Lock, run: &'a Run, tag: &Tag) -> Result<&'a GapSet> {
    let name = GapFile::Gaps.name(tag);
    let remedy = "Record it with `unitboard import` or `unitboard gaps record`";
    let set = run.gaps.get(tag).ok_or_else(|| crate::rundir::files::missing(&name, remedy))?;
    match set.errors.iter().find(|error| error.place.as_ref().is_some_and(|place| place.file == name)) {
        Some(error) => Err(error.clone()),
        None if work::is_recorded(lock, &name)? => Ok(set),
        None => Err(Error::refused("this file is not recorded", remedy).in_file(name)),
    }
}

fn one_a_line<T: std::fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| format!("{item}\n")).collect()
}

fn reread(lock: &Lock, run: &mut Run, tag: &Tag) {
    run.gaps.insert(tag.clone(), GapSet::read(lock, tag));
}

fn cites_stop(run: &Run, gap: &Gap) -> bool {
    holds::names_stop(run, &gap.question) || holds::names_stop(run, &gap.title)
}

/// Marks `ids`, which may be none, and every gap that names a stopped unit. Earlier marks stay. Returns them all.
pub fn mark(lock: &Lock, run: &mut Run, tag: &Tag, ids: &[Id]) -> Result<Vec<Id>> {
    run.log.sound()?;
    reread(lock, run, tag);
    let set = recorded(lock, run, tag)?;
    let name = GapFile::Marked.name(tag);
    let mut check = Check { tag, gaps: &set.gaps, errors: Vec::new() };
    let earlier = check.ids(GapFile::Marked, &lock.read_text(&name)?.unwrap_or_default());
    let faults_on_disk = check.errors.len();
    let named = check.ids(GapFile::Marked, &one_a_line(ids));
    if let Some(error) = check.errors.into_iter().next() {
        return Err(if faults_on_disk > 0 { error } else { error.in_file(GapFile::Gaps.name(tag)) });
    }
    let is_marked = |gap: &&Gap| earlier.contains(&gap.id) || named.contains(&gap.id) || cites_stop(run, gap);
    let marked: Vec<Id> = set.gaps.iter().filter(is_marked).map(|gap| gap.id.clone()).collect();
    lock.write(&name, one_a_line(&marked))?;
    reread(lock, run, tag);
    Ok(marked)
}

/// Marks the gaps that name a unit stopped since their set was marked. Returns them.
pub fn mark_late(lock: &Lock, run: &mut Run) -> Result<Vec<Id>> {
    let (mut tags, mut late) = (Vec::new(), Vec::new());
    for set in run.gaps.values().filter(|set| set.marked.is_some() && set.errors.is_empty()) {
        let missed = set.gaps.iter().filter(|gap| !set.is_marked(&gap.id) && cites_stop(run, gap));
        let known = late.len();
        late.extend(missed.map(|gap| gap.id.clone()));
        tags.extend((late.len() > known).then(|| set.tag.clone()));
    }
    tags.iter().try_for_each(|tag| mark(lock, run, tag, &[]).map(drop))?;
    Ok(late)
}

/// Records a second read, given as the text of the file `name`. `held` is the held list that its reader saw.
pub fn second_read(
    lock: &Lock,
    run: &mut Run,
    tag: &Tag,
    (name, text): (&str, &str),
    held: &[Id],
) -> Result<BTreeMap<Id, Reading>> {
    run.log.sound()?;
    reread(lock, run, tag);
    let mut check = Check { tag, gaps: &recorded(lock, run, tag)?.gaps, errors: Vec::new() };
    let readings = check.second_read(text);
    let in_given_file = |error: Error| {
        let line = error.place.as_ref().and_then(|place| place.line);
        error.at(Place { file: name.to_owned(), line })
    };
    let faults = check.errors.into_iter().map(in_given_file).collect();
    crate::rules::checked::Checked { faults, notes: Vec::new() }.passed()?;
    // A stop that a shell snippet logged has marked nothing.
    mark_late(lock, run)?;
    // Cut short anywhere, this leaves a read that has seen too little rather than too much.
    lock.write(&GapFile::HeldAtSecondRead.name(tag), "")?;
    let rows = readings.iter().map(|(id, reading)| format!("{id}\t{}", reading.word()));
    lock.write(&GapFile::SecondRead.name(tag), one_a_line(rows))?;
    lock.write(&GapFile::HeldAtSecondRead.name(tag), one_a_line(held))?;
    reread(lock, run, tag);
    Ok(readings)
}

/// Makes a spec of each approved gap that has none yet. Returns what was done, and what was left out and why.
pub fn derive(lock: &Lock, run: &mut Run, tag: &Tag, vouched: Vouched) -> Result<Vec<String>> {
    run.log.sound()?;
    run.batch.sound()?;
    run.receipts.sound()?;
    let set = recorded(lock, run, tag)?;
    gaps::can_be_derived(run, set)?;
    let questions = Questions::of(run);
    let on_paper = Approval::in_files(set).with_receipts(&questions, tag);
    let confirmed = Approval::in_receipts(&questions, tag);
    let approval = if vouched == Vouched::ByLead { &on_paper } else { &confirmed };
    if let Some(id) = approval.ids.iter().find(|id| set.is_marked(id) && !confirmed.ids.contains(id)) {
        let error = Error::refused(format!("{id} is marked and cannot be approved"), "Take it out");
        return Err(error.in_file(GapFile::ApprovedGaps.name(tag)));
    }
    let from = GapFile::Gaps.name(tag);
    let spec = |id: &Id| Spec {
        id: id.clone(),
        pointers: Pointers::Gap { g: id.clone(), from: from.as_str().into() },
    };
    let specs: Vec<Spec> = approval.underived(run, set).map(|gap| spec(&gap.id)).collect();
    let mut left = Vec::new();
    for gap in set.gaps.iter().filter(|gap| !approval.derives(set, gap) && run.work.get(&gap.id).is_none()) {
        if on_paper.derives(set, gap) {
            left.push(format!(
                "{} is approved with no receipt: have the owner confirm it, or vouch for it with --unverified",
                gap.id
            ));
        } else if approval.topics.contains(&gap.topic) || approval.ids.contains(&gap.id) {
            left.extend(gaps::apart_because(set, gap).map(|why| format!("{} is {why}", gap.id)));
        }
    }
    if specs.is_empty() {
        let remedy = if left.is_empty() { "Have the owner approve some".to_owned() } else { left.join(". ") };
        return Err(Error::refused("no approved gap is left to derive", remedy).in_file(from));
    }
    let cluster = super::record::free_name(run, &format!("gaps-{tag}"));
    work::add_specs(lock, run, &cluster, &specs)?;
    let ids = text::join(specs.iter().map(|spec| &spec.id), ", ");
    let done = format!("Derived {} into the cluster {cluster}: {ids}.", text::count(specs.len(), "gap"));
    Ok([done].into_iter().chain(left.into_iter().map(|why| why + ".")).collect())
}
