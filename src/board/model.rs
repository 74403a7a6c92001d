//! The run with everything that is derived from it, so that showing it computes nothing large.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use foldhash::HashSet;
use rayon::prelude::*;

use super::feed::{Feed, Item};
use super::journals::Depth;
use super::reader::{Area, Reader, Update};
use super::rows::Rows;
use super::warnings::{self, Kind, Warning};
use super::watch::Mode;
use crate::rules::holds;
use crate::rules::ledger::{self, Counted, Ledger};
use crate::rules::questions::Questions;
use crate::rules::states::{self, UnitState};
use crate::rundir::agent::Outcome;
use crate::rundir::journal::{End, Record as Journalled};
use crate::rundir::report::{self, Body, Report};
use crate::rundir::sums::{Comparison, Record, Verdict};
use crate::rundir::{Class, Error, Id, Place, QuestionId, Result, Run, RunDir, ids};

/// How long an unfinished report may go without a write before it is taken for stalled.
pub const STALL: Duration = Duration::from_mins(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unit {
    pub state: UnitState,
    pub counted: Counted,
    pub is_usable: bool,
}

/// The units of a cluster or of the whole job, counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub ledger: Ledger,
    pub usable: usize,
    states: [usize; UnitState::ALL.len()],
}

impl Tally {
    fn of(units: &[Unit]) -> Self {
        let mut tally = Self::default();
        for unit in units {
            tally.ledger.add(unit.counted);
            tally.usable += usize::from(unit.is_usable);
            tally.states[unit.state as usize] += 1;
        }
        tally
    }

    pub fn count(&self, state: UnitState) -> usize {
        self.states[state as usize]
    }
}

/// What a batch of updates did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Applied {
    /// Questions that need the owner and did not before.
    pub new_questions: Vec<QuestionId>,
    /// The ids whose report or journal record changed.
    pub ids: Vec<Id>,
    /// Something other than reports and journals changed, so anything cached from the board is stale.
    pub is_broad: bool,
}

pub struct Board {
    pub dir: RunDir,
    pub run: Run,
    pub questions: Questions,
    /// By unit number.
    pub units: Vec<Unit>,
    /// By index into the work list's clusters.
    pub clusters: Vec<Tally>,
    pub total: Tally,
    /// Every verifier that has a file, a log line or a saved claim, by unit number and then by claim.
    pub verifiers: Vec<Id>,
    pub critics: Vec<Id>,
    pub inputs: Comparison,
    pub work_record: Comparison,
    pub feed: Feed,
    /// Absent until the watcher has started.
    pub mode: Option<Mode>,
    /// False until the journals and the reports' bodies are read. Until then, `usable` is not known.
    pub has_bodies: bool,
    /// Set while the directory is gone.
    pub unlisted: Option<Error>,
    pub(super) rows: Rows,
    stranded: Vec<Error>,
    extra: BTreeSet<Id>,
    /// The units that share pointers with a stop. What is said of one depends on whether it has begun.
    overlapping: OnceLock<HashSet<Id>>,
    run_warnings: Vec<Warning>,
    report_warnings: BTreeMap<Id, Vec<Warning>>,
}

/// The warnings that are not about one report or journal, and the questions.
fn questions_of(run: &Run) -> (Vec<Warning>, Questions) {
    let (questions, mut found) = rayon::join(|| Questions::of(run), || warnings::of_run(run));
    found.extend(warnings::of_questions(run, &questions));
    (found, questions)
}

impl Board {
    /// The run from its listing, which is enough for the ledger. Give the reader to [`super::watch::watch`].
    pub fn open(dir: &RunDir) -> (Self, Reader) {
        let mut reader = Reader::new(dir, Depth::Whole);
        let mut board = Self::empty(dir);
        let (reports, updates) = reader.glance();
        board.run.reports = reports;
        updates.into_iter().for_each(|update| board.take(update));
        board.derive_all();
        for event in &board.run.log.events {
            board.feed.push(Item {
                at: None,
                id: Some(event.id.clone()),
                text: event.text.clone(),
                place: event.place(),
            });
        }
        (board, reader)
    }

    /// The whole run as it is now, with every report read and both records compared.
    pub fn load(dir: &RunDir) -> Result<Self> {
        Ok(Self::load_beside(dir, |_| ())?.0)
    }

    /// The same, and `work` done on the run less its reports while those are being read.
    pub fn load_beside<T: Send>(dir: &RunDir, work: impl FnOnce(&Run) -> T + Send) -> Result<(Self, T)> {
        let compare = || rayon::join(|| Record::Inputs.compare(dir), || Record::Work.compare(dir));
        let others = || {
            let mut board = Self::empty(dir);
            let updates = Reader::new(dir, Depth::Whole).refresh(&Area::ALL[..Area::Reports as usize]);
            updates.into_iter().for_each(|update| board.take(update));
            (work(&board.run), board)
        };
        let (reports, ((done, mut board), compared)) =
            rayon::join(|| report::read_all(dir), || rayon::join(others, compare));
        (board.run.reports, (board.inputs, board.work_record), board.has_bodies) = (reports?, compared, true);
        board.derive_all();
        Ok((board, done))
    }

    fn empty(dir: &RunDir) -> Self {
        Self {
            dir: dir.clone(),
            run: Run::default(),
            questions: Questions::default(),
            units: Vec::new(),
            clusters: Vec::new(),
            total: Tally::default(),
            verifiers: Vec::new(),
            critics: Vec::new(),
            inputs: Comparison::default(),
            work_record: Comparison::default(),
            feed: Feed::default(),
            mode: None,
            has_bodies: false,
            unlisted: None,
            rows: Rows::default(),
            stranded: Vec::new(),
            extra: BTreeSet::new(),
            overlapping: OnceLock::new(),
            run_warnings: Vec::new(),
            report_warnings: BTreeMap::new(),
        }
    }

    fn take(&mut self, update: Update) {
        match update {
            Update::Checked(Record::Inputs, comparison) => self.inputs = comparison,
            Update::Checked(Record::Work, comparison) => self.work_record = comparison,
            Update::Watching(mode) => self.mode = Some(mode),
            Update::Unlisted(error) => self.unlisted = error,
            Update::Stranded(errors) => self.stranded = errors,
            update => update.apply(&mut self.run),
        }
    }

    /// Takes in what the watcher found. Work is in proportion to what changed.
    pub fn apply(&mut self, updates: Vec<Update>, now: SystemTime) -> Applied {
        let mut applied = Applied::default();
        let is_first = !std::mem::replace(&mut self.has_bodies, true);
        let (mut asks_anew, mut has_new_work) = (false, is_first);
        // The ids that have news in the log or in a journal.
        let mut recorded = Vec::new();
        for update in updates {
            match &update {
                Update::Reports(reports) => {
                    applied.ids.extend(reports.iter().map(|(id, _)| id.clone()));
                    asks_anew |= reports.iter().any(|(id, new)| {
                        self.run.report(id).is_some() != new.as_ref().is_some_and(|new| new.counts)
                            && self.overlaps_a_stop(id)
                    });
                    self.tell_of_reports(reports, is_first);
                }
                Update::Journal { records, .. } => recorded.extend(records.iter().flatten().flat_map(ids_of)),
                Update::Log(log) => {
                    let old = &self.run.log;
                    recorded
                        .extend(log.ids().chain(old.ids()).filter(|id| !log.of(id).eq(old.of(id))).cloned());
                    for event in log.events.iter().skip(self.run.log.events.len()) {
                        let text = event.text.split_once(' ').map_or("", |(_, rest)| rest).to_owned();
                        self.feed.push(Item {
                            at: Some(now),
                            id: Some(event.id.clone()),
                            text,
                            place: event.place(),
                        });
                    }
                    asks_anew = true;
                }
                Update::Work(_) | Update::Journals(_) | Update::JournalGone(_) => has_new_work = true,
                Update::Batch(_) | Update::Receipts(_) | Update::Gaps(..) | Update::Config(_) => {
                    asks_anew = true
                }
                Update::Checked(..) | Update::Watching(_) | Update::Unlisted(_) | Update::Stranded(_) => {
                    applied.is_broad = true
                }
            }
            self.take(update);
        }
        // A journal can explain, or cease to explain, a log line about an id that has no spec.
        let Run { log, work, .. } = &self.run;
        let is_stray = |id: &Id| log.of(id).next().is_some() && work.number(id).is_none();
        asks_anew = asks_anew || recorded.iter().any(|id| is_stray(id) || self.overlaps_a_stop(id));
        let before = (asks_anew || has_new_work).then(|| std::mem::take(&mut self.questions));
        applied.ids.extend_from_slice(&recorded);
        if has_new_work {
            self.derive_all();
        } else {
            // A unit that runs again takes back the claims that it made before, and a stop reaches them too.
            let verifiers = recorded.iter().flat_map(|id| self.checking(id));
            applied.ids.extend(verifiers.map(|at| self.verifiers[at].clone()));
            self.derive_ids(&applied.ids);
            if asks_anew {
                self.derive_questions();
            }
        }
        self.fill_rows();
        applied.is_broad |= before.is_some();
        if let Some(before) = before {
            self.overlapping.take();
            applied.new_questions = self.tell_of_questions(&before, now);
            // Freeing thousands of questions would hold up the next key.
            rayon::spawn(move || drop(before));
        }
        applied
    }

    fn overlaps_a_stop(&self, id: &Id) -> bool {
        let overlapping = || holds::overlaps(&self.run).into_iter().map(|overlap| overlap.unit).collect();
        self.overlapping.get_or_init(overlapping).contains(id)
    }

    fn tell_of_reports(&mut self, reports: &[(Id, Option<Report>)], is_first: bool) {
        let stage = |report: Option<&Report>| report.filter(|report| report.counts).map(Report::is_whole);
        let mut news: Vec<_> = reports
            .iter()
            .filter(|(id, new)| is_first || stage(new.as_ref()) != stage(self.run.reports.get(id)))
            .collect();
        news.sort_unstable_by_key(|(id, report)| (report.as_ref().map(|report| report.modified), id));
        for (id, report) in &news[news.len().saturating_sub(200)..] {
            let headline = report.as_ref().and_then(Report::digest).map_or("", |digest| &digest.headline);
            let unit = id.verifies().map_or(id.as_str(), |(unit, _)| unit);
            let is_stopped = report.as_ref().and_then(Report::stopped_line).is_some()
                || [id, unit].iter().any(|id| self.run.log.stop_of(id).is_some());
            let text = match stage(report.as_ref()) {
                Some(_) if is_stopped => format!("{id} wrote a report that a stop puts out of use"),
                Some(true) => format!("{id} reported: {headline}"),
                Some(false) => format!("{id} is writing"),
                None => format!("{id} has no report"),
            };
            let at = report.as_ref().map(|report| report.modified);
            self.feed.push(Item { at, id: Some(id.clone()), text, place: Place::file(id.report_name()) });
        }
    }

    fn tell_of_questions(&mut self, before: &Questions, now: SystemTime) -> Vec<QuestionId> {
        let mut new = Vec::new();
        for question in &self.questions.all {
            let old = before.about(&question.subject);
            let (text, place) = match &question.answer {
                None if question.needs_owner() && !old.is_some_and(|old| old.needs_owner()) => {
                    new.push(question.id.clone());
                    (format!("{} asks: {}", question.id, question.topic()), question.place.clone())
                }
                Some(answer)
                    if old.and_then(|old| old.answer.as_ref()).map(|old| old.line())
                        != Some(answer.line()) =>
                {
                    (format!("{} answered: {}", question.id, answer.words()), answer.place())
                }
                _ => continue,
            };
            self.feed.push(Item { at: Some(now), id: question.subject.unit().cloned(), text, place });
        }
        new
    }

    fn unit(&self, id: &Id) -> Unit {
        let state = states::unit(&self.run, id);
        Unit {
            state,
            counted: Counted::of(id, &self.run.log, &self.run.reports),
            is_usable: states::is_usable(&self.run, id, state),
        }
    }

    /// Joins the questions afresh. What one says of reports is otherwise only as new as the log and the batch.
    pub fn derive_questions(&mut self) {
        (self.run_warnings, self.questions) = questions_of(&self.run);
    }

    fn derive_all(&mut self) {
        let run = &self.run;
        let of_ids = || {
            let numbers = (0..run.work.len()).into_par_iter().with_min_len(1024);
            let units: Vec<Unit> = numbers.map(|number| self.unit(&run.work.spec(number).id)).collect();
            let reports = run.reports.iter().filter(|(_, report)| report.counts);
            let reports = Vec::from_iter(reports).into_par_iter().with_min_len(1024);
            let odd = reports.map(|(id, report)| (id, warnings::of_report(run, id, report)));
            let odd = odd.filter(|(_, found)| !found.is_empty());
            let odd: BTreeMap<_, _> = odd.map(|(id, found)| (id.clone(), found)).collect();
            let claimants = run.journals.values().flat_map(|journal| journal.agents.attempts.keys());
            (units, odd, Vec::from_iter(states::named_checkers(run, claimants)))
        };
        let ((warnings, questions), (units, odd, checkers)) = rayon::join(|| questions_of(run), of_ids);
        let checkers = checkers.into_par_iter().with_min_len(1024).filter(|id| states::is_checker(run, id));
        let (verifiers, mut critics): (Vec<_>, Vec<_>) =
            checkers.partition(|id| id.class() == Class::Verifier);
        critics.sort_by(|a, b| ids::natural(a, b));
        critics.dedup();
        self.extra = odd.keys().filter(|id| ledger::is_extra(id, &run.work)).cloned().collect();
        (self.run_warnings, self.questions, self.units, self.report_warnings) =
            (warnings, questions, units, odd);
        self.critics = critics;
        self.set_rows(verifiers);
        self.tally();
    }

    fn derive_ids(&mut self, ids: &[Id]) {
        for id in ids {
            if let Some(number) = self.run.work.number(id) {
                self.units[number] = self.unit(id);
            }
            match self.run.report(id).map(|report| warnings::of_report(&self.run, id, report)) {
                Some(found) if !found.is_empty() => self.report_warnings.insert(id.clone(), found),
                _ => self.report_warnings.remove(id),
            };
            if self.run.report(id).is_some() && ledger::is_extra(id, &self.run.work) {
                self.extra.insert(id.clone());
            } else {
                self.extra.remove(id);
            }
            self.forget_rows(id);
            match id.class() {
                Class::Unit => {}
                Class::Verifier => self.place_verifier(id),
                Class::Critic => {
                    let found = self.critics.binary_search_by(|other| ids::natural(other, id));
                    match (found, states::is_checker(&self.run, id)) {
                        (Err(at), true) => self.critics.insert(at, id.clone()),
                        (Ok(at), false) => drop(self.critics.remove(at)),
                        _ => {}
                    }
                }
            }
        }
        self.tally();
    }

    fn tally(&mut self) {
        let work = &self.run.work;
        self.clusters =
            (0..work.clusters.len()).map(|cluster| Tally::of(&self.units[work.range(cluster)])).collect();
        self.total = Tally::of(&self.units);
        self.total.ledger.extra = self.extra.len();
    }

    /// Every warning, weightiest first. An unfinished report raises one once it has been quiet for `quiet`.
    pub fn warnings(&self, now: SystemTime, quiet: Duration) -> Vec<Warning> {
        let mut all: Vec<Warning> =
            self.run_warnings.iter().chain(self.report_warnings.values().flatten()).cloned().collect();
        all.extend(warnings::of_journals(&self.run));
        let mut add =
            |kind, errors: Vec<Error>| all.extend(errors.into_iter().map(|error| Warning::new(kind, error)));
        add(Kind::Damaged, Vec::from_iter(self.unlisted.clone()));
        add(Kind::LostText, self.stranded.clone());
        for (record, comparison) in [(Record::Inputs, &self.inputs), (Record::Work, &self.work_record)] {
            // A run that has no specs yet is early, not faulty.
            if comparison.verdict != Verdict::NotRecorded || !self.units.is_empty() {
                add(Kind::ChangedInput, record.errors(&comparison.verdict));
            }
            add(Kind::Format, comparison.notes.clone());
        }
        let writing = self.units.iter().enumerate().filter(|(_, unit)| unit.state == UnitState::Writing);
        for id in writing.map(|(number, _)| &self.run.work.spec(number).id) {
            let is_quiet = |report: &Report| {
                matches!(&report.body, Body::Read(digest) if digest.has_text)
                    && now.duration_since(report.modified).unwrap_or_default() >= quiet
            };
            all.extend(self.run.report(id).is_some_and(is_quiet).then(|| warnings::half_written(id)));
        }
        // A journal may yet explain the lighter ones.
        all.retain(|warning| self.has_bodies || warning.kind <= Kind::ChangedInput);
        all.sort_by_key(|warning| warning.kind);
        all
    }
}

/// The ids whose state a journal record can change.
fn ids_of(record: &Journalled) -> Vec<Id> {
    match record {
        Journalled::Ended(End { id, outcome, .. }) => {
            let claims = if let Outcome::Result { summary } = outcome { summary.claims().len() } else { 0 };
            (1..=claims).map(|n| Id::verifier(id, n)).chain([id.clone()]).collect()
        }
        Journalled::Started(start) => vec![start.id.clone()],
        Journalled::NotStarted { id } | Journalled::Note { id, .. } => vec![id.clone()],
        _ => Vec::new(),
    }
}
