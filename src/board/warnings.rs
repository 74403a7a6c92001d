//! What a lead would miss. A warning never changes the ledger.

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use crate::rules::questions::Questions;
use crate::rules::standing::{Answer, Answers};
use crate::rules::{holds, ledger, steps};
use crate::rundir::layout::{BATCH, SPECS};
use crate::rundir::log::Kind as Event;
use crate::rundir::receipts::Subject;
use crate::rundir::report::{Body, Report};
use crate::rundir::specs::Pointers;
use crate::rundir::{Class, Error, Id, Place, Run, StopNo};

/// In order of weight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// A file that commands refuse until it is repaired.
    Damaged,
    /// An answer has a receipt and is gone from the batch, or text is stranded. Restoring mends both.
    LostText,
    ChangedInput,
    UnloggedStop,
    HeldUnitRan,
    ExtraReport,
    /// The log says something that cannot be right.
    DoubtfulLog,
    DoubtfulSpec,
    DoubtfulReport,
    DoubtfulAnswer,
    Interrupted,
    StopWithoutEntry,
    NotActedOn,
    /// Harmless here, but the shell snippets would misread it.
    Format,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Warning {
    pub kind: Kind,
    #[serde(flatten)]
    pub place: Option<Place>,
    pub problem: String,
    pub remedy: String,
}

impl Warning {
    pub fn new(kind: Kind, error: Error) -> Self {
        Self { kind, place: error.place, problem: error.problem, remedy: error.remedy }
    }
}

impl std::fmt::Display for Warning {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        Error { place: self.place.clone(), ..Error::refused(&self.problem, &self.remedy) }.fmt(f)
    }
}

#[derive(Default)]
struct List(Vec<Warning>);

impl List {
    fn add(&mut self, kind: Kind, place: Place, problem: impl Into<String>, remedy: impl Into<String>) {
        self.0.push(Warning::new(kind, Error::refused(problem, remedy).at(place)));
    }

    fn extend<'a>(&mut self, kind: Kind, errors: impl IntoIterator<Item = &'a Error>) {
        self.0.extend(errors.into_iter().map(|error| Warning::new(kind, error.clone())));
    }
}

/// The warnings about one top-level `.txt` entry.
pub fn of_report(run: &Run, id: &Id, report: &Report) -> Vec<Warning> {
    let mut list = List::default();
    let file = || Place::file(id.report_name());
    let is_stopped = run.log.stop_of(id).is_some();
    if ledger::is_extra(id, &run.work) {
        list.add(
            Kind::ExtraReport,
            file(),
            "this report belongs to no spec",
            "Find what launched it before using it",
        );
    } else if id.class() != Class::Unit && !holds::is_known(run, id) {
        list.add(
            Kind::DoubtfulReport,
            file(),
            "this is no verifier or critic of the job",
            "Move it out of the top level",
        );
    } else if let Some(hold) = run.log.hold_of(id).filter(|_| !is_stopped) {
        list.add(
            Kind::HeldUnitRan,
            hold.place(),
            format!("{id} is held and has a report"),
            "Do not use it; tell the owner",
        );
    }
    match &report.body {
        Body::Unreadable(why) => list.add(
            Kind::DoubtfulReport,
            file(),
            format!("counted as reported, but {why}"),
            "Repair or remove it",
        ),
        Body::Read(digest) if !digest.has_text => {
            list.add(
                Kind::DoubtfulReport,
                file(),
                "counted as reported, but it is only white space",
                "Log a no-result",
            );
        }
        _ => {}
    }
    if let Some(line) = report.stopped_line().filter(|_| !is_stopped) {
        let remedy = format!("Run `unitboard stop {id}`");
        list.add(
            Kind::UnloggedStop,
            Place::line(id.report_name(), line),
            "it says STOPPED, and the log has no stop for it",
            remedy,
        );
    }
    list.0
}

/// The warning for a report with no `OPEN:` section. It is apart from the others because time alone raises it.
pub fn half_written(id: &Id) -> Warning {
    let remedy = format!("If its agent is gone, run `unitboard no-result {id}`");
    Warning::new(
        Kind::DoubtfulReport,
        Error::refused("counted as reported, but it has no OPEN: section", remedy).in_file(id.report_name()),
    )
}

/// The warnings about everything but the reports, the journals, the checksums and the questions.
pub fn of_run(run: &Run) -> Vec<Warning> {
    let mut list = List::default();
    let unreadable = run.config_error.iter().chain(&run.log.errors).chain(run.work.errors());
    list.extend(Kind::Damaged, unreadable.chain(&run.batch.error).chain(&run.receipts.error));
    list.extend(Kind::Damaged, run.gaps.values().flat_map(|set| &set.errors));
    list.extend(Kind::Format, &run.log.notes);
    list.extend(Kind::DoubtfulAnswer, run.batch.notes.iter().chain(&run.receipts.notes));
    log(run, &mut list);
    specs(run, &mut list);
    list.0
}

pub fn of_journals(run: &Run) -> Vec<Warning> {
    let mut list = List::default();
    for (tag, journal) in run.journals.iter() {
        list.extend(Kind::Damaged, &journal.agents.errors);
        if journal.launched.is_some() && journal.finished.is_none() && !journal.is_live {
            let place = Place::file(crate::rundir::layout::journal(tag));
            list.add(
                Kind::Interrupted,
                place,
                journal.paused.as_ref().map_or_else(
                    || format!("launch {tag} did not finish"),
                    |why| format!("launch {tag} did not finish: {why}"),
                ),
                "Resume it with `unitboard launch`",
            );
        }
    }
    list.0
}

fn log(run: &Run, list: &mut List) {
    let mut stops: HashMap<StopNo, &Id> = HashMap::default();
    for (n, event) in run.log.stops() {
        let first = *stops.entry(n).or_insert(&event.id);
        if *first != event.id {
            list.add(
                Kind::DoubtfulLog,
                event.place(),
                format!("{n} is already the stop of {first}"),
                "Give it its own number",
            );
        }
    }
    for event in &run.log.events {
        let (place, id) = (event.place(), &event.id);
        match &event.kind {
            Event::Unknown(word) => {
                let remedy = "Use STOP-<n>, HELD, NORESULT, RELEASED, or RERUN-<n> with as=";
                list.add(
                    Kind::DoubtfulLog,
                    place,
                    format!("{word} is no kind of event, so {id} will not be launched"),
                    remedy,
                );
            }
            _ if !holds::is_known(run, id) => {
                list.add(Kind::DoubtfulLog, place, format!("{id} is in no spec"), "Correct the id")
            }
            Event::Held(reason) if reason.stop().is_some_and(|n| !stops.contains_key(&n)) => {
                list.add(
                    Kind::DoubtfulLog,
                    place,
                    format!("{reason} cites no logged stop"),
                    "Correct the number, or log the stop",
                );
            }
            _ => {}
        }
    }
    for overlap in holds::unlogged_overlaps(run) {
        let place = run.log.stop_of(&overlap.stopped).map_or(Place::file(SPECS), |event| event.place());
        let problem = format!("{} shares pointers with {} and is not held", overlap.unit, overlap.stopped);
        list.add(Kind::DoubtfulLog, place, problem, "Run `unitboard hold --overlaps`");
    }
}

fn specs(run: &Run, list: &mut List) {
    if run.work.is_empty() && !run.work.clusters.is_empty() && run.work.errors().next().is_none() {
        list.add(
            Kind::DoubtfulSpec,
            Place::file(SPECS),
            "the work list is empty, so nothing is covered",
            "Derive the specs again",
        );
    }
    for cluster in &run.work.clusters {
        let mut add = |problem: String, remedy| {
            list.add(Kind::DoubtfulSpec, Place::file(&cluster.file), problem, remedy)
        };
        let mut odd_kinds = HashSet::default();
        for spec in &cluster.specs {
            let id = &spec.id;
            match &spec.pointers {
                _ if id.is_reserved() => add(
                    format!("{id} is a checker's or the log's name, so it is held"),
                    "Add its items under another id",
                ),
                Pointers::Owner { unit, answer, .. }
                    if !run
                        .log
                        .of(unit)
                        .any(|event| event.stop().is_some() && event.stop() == StopNo::read(answer)) =>
                {
                    add(
                        format!("{id} cites {answer}, which is not a logged stop of {unit}"),
                        "Do not launch it",
                    );
                }
                Pointers::Other { kind, .. }
                    if run.config.method == Default::default() && odd_kinds.insert(kind) =>
                {
                    add(
                        format!(
                            "{id} is of the kind {kind:?} or lacks a pointer field, so its pointers are unknown"
                        ),
                        "Check its deriver",
                    );
                }
                _ => {}
            }
        }
    }
}

pub fn of_questions(run: &Run, questions: &Questions) -> Vec<Warning> {
    let mut list = List::default();
    let answers = Answers::new(run);
    for receipt in answers.missing() {
        let problem = format!(
            "the answer to {} was removed from {BATCH} or edited: {}",
            receipt.question, receipt.line
        );
        list.add(Kind::LostText, receipt.place(), problem, "Run `unitboard restore`");
    }
    let mut seen = HashSet::default();
    for line in run.batch.answers.iter().filter(|line| !answers.has_receipt(line) && !seen.insert(&line.text))
    {
        list.add(
            Kind::DoubtfulAnswer,
            Place::line(BATCH, line.line),
            "this answer is a copy, and counts once",
            "Delete it",
        );
    }
    for question in &questions.all {
        let (id, place) = (&question.id, || question.place.clone());
        if question.has_entry && id.contains('#') {
            list.add(
                Kind::DoubtfulAnswer,
                place(),
                format!("an earlier entry has this number, so this one is {id}"),
                "Renumber it",
            );
        }
        // A launch writes its own stops up when it ends.
        let is_launching = |unit: &Id| {
            run.journals
                .naming(unit)
                .any(|(_, journal)| journal.is_live && journal.agents.attempts.contains_key(unit))
        };
        if !question.has_entry
            && matches!(&question.subject, Subject::Stop { unit, .. } if !is_launching(unit))
        {
            list.add(
                Kind::StopWithoutEntry,
                place(),
                format!("{id} has no entry in {BATCH}"),
                "Run `unitboard batch`",
            );
        }
        let Some(answer) = &question.answer else { continue };
        if let Answer::Receipt(_, Some(line)) = answer
            && let Some(later) = answers
                .found(id, &question.subject, &question.gaps, true)
                .pop()
                .filter(|found| found.line > *line)
        {
            let problem =
                format!("this later answer to {id} has no receipt, so the one on line {line} stands");
            list.add(
                Kind::DoubtfulAnswer,
                Place::line(BATCH, later.line),
                problem,
                "If it is the owner's, answer again in unitboard",
            );
        }
        if let Some(step) = steps::next(run, questions, question) {
            list.add(
                Kind::NotActedOn,
                answer.place(),
                format!("{id} is answered and not yet acted on"),
                format!("Next: {}", step.label()),
            );
        }
    }
    list.0
}
