//! The whole job's check: everything that files can decide, and a word on each thing that they cannot.

use std::time::{Duration, SystemTime};

use foldhash::HashSet;
use rayon::prelude::*;

use super::prompt::Prompter;
use super::{check, coverage, derive, pilot, record, repo, transcripts};
use crate::board::Board;
use crate::board::warnings::{Kind as Warned, Warning};
use crate::rules::admission::{self, Admission};
use crate::rules::checked::Checked;
use crate::rules::release::Vouched;
use crate::rules::{drafts, findings, gaps, holds, launch, standing};
use crate::rundir::agent::Outcome;
use crate::rundir::batch::Head;
use crate::rundir::config::Method;
use crate::rundir::journal::Journal;
use crate::rundir::log::{Kind, Release};
use crate::rundir::receipts::Effect;
use crate::rundir::specs::Pointers;
use crate::rundir::sums::Record;
use crate::rundir::transcript::{self, Ended};
use crate::rundir::{Class, Error, Id, Place, Result, Run, RunDir, Tag, files, layout};

/// One item of the check.
#[derive(Debug, Default)]
pub struct Item {
    pub name: &'static str,
    pub checked: Checked,
    /// What the files show, such as a coverage proof.
    pub shown: Vec<String>,
    /// What no files can tell.
    pub beyond_files: Option<&'static str>,
    /// What these files cannot tell, and fuller ones could. The item then neither passes nor fails.
    pub undecided: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    Passed,
    Failed,
    Undecided,
}

impl Item {
    pub fn standing(&self) -> Standing {
        match (&self.checked.faults[..], &self.undecided[..]) {
            ([], []) => Standing::Passed,
            ([], _) => Standing::Undecided,
            _ => Standing::Failed,
        }
    }

    fn fault(&mut self, place: Place, problem: String, remedy: &str) {
        self.checked.faults.push(Error::refused(problem, remedy).at(place));
    }

    fn take(&mut self, checked: Checked) {
        self.checked.faults.extend(checked.faults);
        self.checked.notes.extend(checked.notes);
    }

    fn cannot_tell(&mut self, what: impl Into<String>) {
        self.undecided.push(what.into());
    }
}

type Part = fn(&Board, &mut Item) -> Result<()>;

/// Each item but the second, [`sources`]: whether it is for reviews alone, and the warnings that fail it.
const ITEMS: [(&str, Part, bool, &[Warned]); 9] = [
    ("specs are recorded, and hold only pointers", specs, false, &[Warned::DoubtfulSpec]),
    ("the brief is whole, and every prompt can be made", prompts, true, &[]),
    (
        "each claim has a verifier, and each launch its critics",
        checkers,
        true,
        &[Warned::ExtraReport, Warned::Interrupted],
    ),
    ("the pilot was read, and nothing ran again unasked", launches, true, &[]),
    ("the repository is unchanged", repository, true, &[]),
    (
        "every stop is logged and respected",
        stops,
        false,
        &[Warned::UnloggedStop, Warned::HeldUnitRan, Warned::DoubtfulLog],
    ),
    ("transcripts were read, and releases were earned", releases, false, &[]),
    ("the owner's batch is complete", batch, false, &[Warned::LostText]),
    ("the ledger is clean", ledger, false, &[Warned::Damaged, Warned::DoubtfulReport]),
];

pub fn check(dir: &RunDir) -> Result<Vec<Item>> {
    let is_review = |run: &Run| run.config.method == Method::Review;
    let (board, sources) = Board::load_beside(dir, |run| is_review(run).then(|| sources(dir, run)))?;
    let warnings = board.warnings(SystemTime::now(), Duration::ZERO);
    let item = |&(name, part, _, kinds): &(&'static str, Part, bool, &[Warned])| {
        let mut item = Item { name, ..Item::default() };
        let unread = part(&board, &mut item).err();
        let error = |warning: &Warning| Error {
            place: warning.place.clone(),
            ..Error::refused(&warning.problem, &warning.remedy)
        };
        let warned = warnings.iter().filter(|warning| kinds.contains(&warning.kind)).map(error);
        item.checked.faults.extend(unread.into_iter().chain(warned));
        let mut seen = HashSet::default();
        item.checked.faults.retain(|fault| seen.insert(fault.to_string()));
        item
    };
    let due = ITEMS
        .par_iter()
        .with_max_len(1)
        .filter(|(_, _, is_for_reviews, _)| is_review(&board.run) || !is_for_reviews);
    let mut items: Vec<_> = due.map(item).collect();
    items.splice(1..1, sources);
    crate::board::discard(board);
    Ok(items)
}

fn specs(board: &Board, item: &mut Item) -> Result<()> {
    let run = &board.run;
    item.checked.faults.extend(Record::Work.errors(&board.work_record.verdict));
    item.checked.faults.extend(run.work.errors().cloned());
    if run.config.method != Method::Review {
        return Ok(());
    }
    let mut admission =
        Admission::new(&board.questions, Vouched::ByLead, record::frozen_keys(&board.dir, run)?);
    for cluster in &run.work.clusters {
        item.checked.faults.extend(admission::extra_fields(cluster));
        for spec in &cluster.specs {
            // The owner may take a yes back. That is no fault once the spec is held.
            let is_kept_back = run.log.hold_of(&spec.id).is_some() && run.report(&spec.id).is_none();
            let fault = match &spec.pointers {
                Pointers::Owner { .. } if is_kept_back => admission.take(spec),
                Pointers::Gap { g, from } => {
                    let mut sets =
                        run.gaps.values().filter(|set| from.ends_with(&format!("/{}.json", set.tag)));
                    let approved = sets.next().is_some_and(|set| {
                        let approval =
                            gaps::Approval::in_files(set).with_receipts(&board.questions, &set.tag);
                        set.get(g).is_some_and(|gap| approval.derives(set, gap))
                    });
                    let error = Error::refused(
                        format!("no approval stands for the gap {g}"),
                        "Hold it, or if it has run, do not use its report",
                    );
                    (!approved && !is_kept_back).then_some(error)
                }
                _ => admission.admit(spec),
            };
            item.checked.faults.extend(
                fault.map(|fault| if fault.place.is_some() { fault } else { fault.in_file(&cluster.file) }),
            );
        }
    }
    item.beyond_files = Some("that a script, and not a hand, chose the pointers");
    Ok(())
}

/// The slowest item, and one that needs no report.
fn sources(dir: &RunDir, run: &Run) -> Item {
    let mut item = Item { name: "each source item is in exactly one spec", ..Item::default() };
    for survey in derive::surveys(dir, run) {
        match survey {
            Ok(survey) if survey.items.is_empty() => {
                item.cannot_tell(format!(
                    "which {} were meant, since {} has none",
                    survey.noun, survey.source
                ));
            }
            Ok(survey) => {
                let proof = survey.prove(run.work.specs());
                item.shown.push(survey.sum_up(&proof));
                item.take(survey.checked(&proof));
            }
            Err(error) => item.checked.faults.push(error),
        }
    }
    item
}

fn prompts(board: &Board, item: &mut Item) -> Result<()> {
    item.beyond_files = Some("that agents started outside unitboard were given those prompts");
    item.take(check::brief(&board.dir, &board.run)?);
    Prompter::load(&board.dir, board.run.sound_config()?)?.check_kinds(&board.run.work)
}

fn checkers(board: &Board, item: &mut Item) -> Result<()> {
    let run = &board.run;
    let is_accounted = |id: &Id| run.report(id).is_some() || run.log.of(id).next().is_some();
    for finding in findings::of(run, &board.verifiers).iter().filter(|finding| finding.is_awaited(run)) {
        let id = &finding.verifier;
        item.fault(
            Place::file(id.report_name()),
            format!("{id} gave no verdict"),
            "Run it, or log its no-result",
        );
    }
    let starts = run
        .journals
        .values()
        .flat_map(|journal| journal.agents.attempts.values())
        .filter_map(|attempt| attempt.start.as_ref());
    let criticised: HashSet<&Id> =
        starts.filter(|start| start.id.starts_with("X-accuracy-")).flat_map(|start| &start.reads).collect();
    for (tag, journal) in run.journals.iter() {
        let has_summary =
            |id: &&Id| journal.agents.attempts.get(*id).is_some_and(|attempt| attempt.summary().is_some());
        let done: Vec<&Id> =
            journal.queued.iter().filter(|id| id.class() == Class::Unit).filter(has_summary).collect();
        let unread = drafts::listing(
            done.iter().filter(|id| !criticised.contains(**id) && run.log.stop_of(id).is_none()),
        );
        let place = || Place::file(layout::journal(tag));
        if !unread.is_empty() {
            item.fault(place(), format!("no accuracy critic was given {unread}"), "Finish the launch");
        }
        if !done.is_empty() && !is_accounted(&Id::critic("completeness", tag, None)) {
            item.fault(
                place(),
                format!("{tag} has no completeness critic"),
                "Finish the launch, or log its no-result",
            );
        }
    }
    let unsaved = coverage::without_summary(board);
    if !unsaved.is_empty() {
        item.cannot_tell(format!("which checkers these needed, since they have no saved summary: {unsaved}"));
    }
    Ok(())
}

fn launches(board: &Board, item: &mut Item) -> Result<()> {
    let run = &board.run;
    for event in &run.log.events {
        if let Kind::Rerun(n, tag) = &event.kind
            && !launch::may_rerun(run, &board.questions, &event.id, tag, Vouched::ByLead)
            && !launch::was_rerun_allowed(run, &event.id, *n)
        {
            item.fault(
                event.place(),
                format!("no answer {n} allows this re-run of {}", event.id),
                "Tell the owner",
            );
        }
    }
    let has_stop = run.log.events.iter().any(|event| matches!(event.kind, Kind::Stop(_) | Kind::NoResult));
    let units = run.work.specs().map(|spec| &spec.id).take_while(|_| has_stop && run.journals.len() > 1);
    let runs = |id: &Id| run.journals.attempts(id).count();
    let allowed = |id: &Id| {
        1 + run.log.of(id).filter(|event| matches!(event.kind, Kind::Released(_) | Kind::Rerun(..))).count()
    };
    let again = drafts::listing(units.filter(|id| runs(id) > allowed(id)));
    if !again.is_empty() {
        item.cannot_tell(format!("that these ran again before the job's first stop or no-result: {again}"));
    }
    item.beyond_files = Some("that nothing ran again outside unitboard, which leaves no trace");
    if board.clusters.iter().filter(|tally| tally.ledger.reported > 0).count() > 1 {
        let mechanical = crate::rules::pilot::check(run, crate::rules::pilot::cluster(run, None)?, |_| true);
        if mechanical.faults.is_empty() && pilot::check(&board.dir, run, None)?.1.passed().is_err() {
            item.cannot_tell("that the pilot's reports were read: say so with `unitboard pilot --read`");
        }
        item.take(mechanical);
    }
    Ok(())
}

fn repository(board: &Board, item: &mut Item) -> Result<()> {
    if !repo::is_recorded(&board.dir) {
        item.cannot_tell("that it is, since its state was not recorded before the first launch");
        return Ok(());
    }
    item.shown.extend(repo::accepted(&board.dir));
    let tags: std::collections::BTreeSet<_> =
        board.run.journals.keys().chain(board.run.gaps.keys()).collect();
    for tag in tags {
        match repo::recorded_after(&board.dir, tag)? {
            Some(differences) => item.checked.faults.extend(differences),
            None => item.cannot_tell(format!("how {tag} left it: run `unitboard repo --after {tag}`")),
        }
    }
    Ok(())
}

/// Where the stream of the latest attempt of `id` is, if unitboard ran it, and so saved and classed that stream.
fn stream_of(run: &Run, id: &Id) -> Option<String> {
    let (tag, attempt) = run.journals.attempts(id).max_by_key(|(_, attempt)| attempt.at())?;
    Some(layout::transcript(tag, id, attempt.start.as_ref()?.attempt))
}

/// The agents whose latest stream is there. Listing a folder takes a fraction of looking each file up.
fn with_streams<'a>(dir: &RunDir, run: &'a Run) -> HashSet<&'a Id> {
    let of_launch = |(tag, journal): (&Tag, &'a Journal)| {
        let folder = layout::transcripts(tag);
        let names = files::names_in(&dir.join(&folder));
        let saved: HashSet<String> = names.map(|name| [&folder, "/", &name].concat()).collect();
        journal
            .agents
            .attempts
            .keys()
            .filter(move |id| stream_of(run, id).is_some_and(|name| saved.contains(&name)))
    };
    Vec::from_iter(run.journals.iter()).into_par_iter().flat_map_iter(of_launch).collect()
}

fn stops(board: &Board, item: &mut Item) -> Result<()> {
    let run = &board.run;
    for (tag, journal) in run.journals.iter() {
        for (id, attempt) in &journal.agents.attempts {
            let Some(end) = attempt.end.as_ref().filter(|end| matches!(end.outcome, Outcome::Stop { .. }))
            else {
                continue;
            };
            let place = Place::line(layout::journal(tag), attempt.line);
            let latest = run.attempt(id).and_then(|(_, attempt)| attempt.start.as_ref());
            if run.log.stop_of(id).is_none() {
                item.fault(
                    place,
                    format!("{id} was stopped, and the log does not say so"),
                    &format!("Run `unitboard stop {id}`"),
                );
            } else if latest.is_some_and(|start| start.at > end.at) {
                item.fault(
                    place,
                    format!("{id} ran again after this stop"),
                    "Do not use its output; tell the owner",
                );
            }
        }
    }
    for (_, stop) in run.log.stops().filter(|(_, stop)| stop.field("written") == Some("nothing")) {
        // An agent of unitboard's own starts only ahead of its stop, and may finish in the moment that it is ended.
        let id = &stop.id;
        let is_whole =
            run.report(id).is_some_and(|report| report.is_whole() && report.stopped_line().is_none());
        if is_whole && !stream_of(run, id).is_some_and(|name| board.dir.join(name).exists()) {
            let problem = format!("{id} had written nothing at this stop, and has a whole report now");
            item.fault(stop.place(), problem, "Do not use its output; tell the owner");
        }
    }
    item.checked.faults.sort_by(|a, b| a.place.cmp(&b.place));
    item.beyond_files = Some("that no stopped work was reworded or reproduced elsewhere");
    Ok(())
}

fn releases(board: &Board, item: &mut Item) -> Result<()> {
    let (dir, run) = (&board.dir, &board.run);
    let receipts = run.receipts.all.iter().filter(|receipt| receipt.effect == Effect::Release);
    let lines =
        run.batch.answers.iter().filter(|line| standing::is_releasing(&line.head)).filter_map(|line| {
            match &line.head {
                Head::NoResult { unit, .. } | Head::Held { unit, .. } => Some(unit),
                _ => None,
            }
        });
    let answered: HashSet<&Id> = receipts.filter_map(|receipt| receipt.subject.unit()).chain(lines).collect();
    for event in &run.log.events {
        let (Kind::Released(by), id) = (&event.kind, &event.id) else { continue };
        let problem = match by {
            _ if run.log.stop_of(id).is_some_and(|stop| stop.line < event.line) => "after its stop",
            Release::Owner if !answered.contains(id) => "with no answer",
            Release::Transient(path)
                if transcript::read(&dir.join(path)).is_ok_and(|read| read.class == Ended::Stop) =>
            {
                "on a transcript that shows a stop"
            }
            _ => continue,
        };
        item.fault(
            event.place(),
            format!("{id} was released {problem}"),
            "Do not use its output; tell the owner",
        );
    }
    let (read, classed) = (transcripts::already_read(dir)?, with_streams(dir, run));
    let units = run.work.specs().zip(&board.units).map(|(spec, unit)| (&spec.id, unit.counted.reported));
    let checkers = board.verifiers.iter().chain(&board.critics).map(|id| (id, run.report(id).is_some()));
    let had_no_result = |id: &Id| run.log.of(id).any(|event| event.kind == Kind::NoResult);
    let ran =
        units.chain(checkers).filter(|&(id, has_report)| has_report || had_no_result(id)).map(|(id, _)| id);
    let unread = drafts::listing(ran.filter(|id| !read.contains(*id) && !classed.contains(id)));
    if !unread.is_empty() {
        item.cannot_tell(format!(
            "that these had their transcripts read, as `unitboard transcripts --log` does: {unread}"
        ));
    }
    Ok(())
}

fn batch(board: &Board, item: &mut Item) -> Result<()> {
    let run = &board.run;
    item.take(check::batch(&board.dir, run, &board.questions));
    let held = holds::held_list(run);
    for set in run.gaps.values().filter(|set| !set.gaps.is_empty()) {
        match gaps::can_be_approved(set) {
            Ok(()) => item.checked.notes.extend(gaps::second_read_is_current(set, &held).err()),
            Err(error) => item.checked.faults.push(error),
        }
    }
    if !run.batch.entries.is_empty() {
        item.beyond_files = Some("that each entry's sentences are faithful to the files that it cites");
    }
    Ok(())
}

fn ledger(board: &Board, item: &mut Item) -> Result<()> {
    item.shown.push(board.total.ledger.to_string());
    coverage::claimable(board)
}
