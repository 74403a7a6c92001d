//! Lessons: candidates from dated updates, which only the owner promotes.

use jiff::Timestamp;
use serde::Serialize;

use super::desk::Desk;
use super::route;
use crate::actions::setup::{self, NewRun};
use crate::actions::{self};
use crate::rules::decisions::Decision;
use crate::rules::task::checkpoints::{self, YES};
use crate::rundir::batch::{self, Batch, replace};
use crate::rundir::config::Config;
use crate::rundir::layout::RECEIPTS;
use crate::rundir::receipts::Receipts;
use crate::rundir::task::lessons::{self, Lesson};
use crate::rundir::task::{Event, Task, UPDATES, shared};
use crate::rundir::{Error, Place, Result, RunDir};

/// The most accepted lessons that a new task is told.
const TOLD: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Candidate,
    Accepted,
    Rejected,
}

#[derive(Serialize)]
pub struct Row {
    pub task: String,
    pub state: State,
    /// When the owner accepted or rejected it.
    pub decided: Option<Timestamp>,
    pub says: String,
    pub detail: String,
}

/// A task's lessons, oldest first, and an error for each update or block that was skipped.
fn of(dir: &RunDir) -> (Vec<Lesson>, Vec<Error>) {
    let entries = dir.join(UPDATES).read_dir().into_iter().flatten().flatten();
    let mut names: Vec<_> =
        entries.map(|entry| format!("{UPDATES}/{}", entry.file_name().display())).collect();
    names.sort();
    let (mut found, mut skipped) = (Vec::<Lesson>::new(), Vec::new());
    let mut keys = foldhash::HashSet::default();
    for name in names.iter().filter(|name| name.ends_with(".md")) {
        let blocks = dir
            .read_text(name)
            .map_or_else(|error| vec![Err(error)], |text| lessons::parse(name, &text.unwrap_or_default()));
        for block in blocks {
            match block {
                Ok(lesson) => found.extend(keys.insert(lesson.key()).then_some(lesson)),
                Err(error) => skipped.push(error),
            }
        }
    }
    (found, skipped)
}

/// Puts each new lesson to the owner, once. Returns what was skipped.
pub(super) fn ask(desk: &mut Desk) -> Result<Vec<Error>> {
    let (found, skipped) = of(&desk.task.dir);
    for lesson in found {
        let asked = Event::LessonAsked { key: lesson.key() };
        if !desk.task.history.contains(&asked) {
            actions::batch::ask(&desk.lock, &checkpoints::lesson(&lesson, lesson.place.clone()))?;
            desk.record(asked);
        }
    }
    Ok(skipped)
}

/// The question as the digest asks it, the same for every task that has the lesson.
fn in_digest(lesson: &Lesson) -> Decision {
    let mut decision = checkpoints::lesson(lesson, Place::file(""));
    decision.draft.evidence.clear();
    decision
}

fn digest_receipts() -> Receipts {
    let digest = shared::digest_folder().and_then(RunDir::open);
    Receipts::parse(&digest.and_then(|dir| dir.read(RECEIPTS)).ok().flatten().unwrap_or_default())
}

/// The later of the answers in the task and in the digest stands.
fn state(task: &Task, digest: &Receipts, lesson: &Lesson) -> (State, Option<Timestamp>) {
    let own = checkpoints::typed(&checkpoints::lesson(lesson, lesson.place.clone()), &task.receipts);
    match own
        .into_iter()
        .chain(checkpoints::typed(&in_digest(lesson), digest))
        .max_by_key(|decided| decided.receipt.at)
    {
        None => (State::Candidate, None),
        Some(decided) if decided.option == YES => (State::Accepted, Some(decided.receipt.at)),
        Some(decided) => (State::Rejected, Some(decided.receipt.at)),
    }
}

/// Every lesson of these tasks, and what was skipped.
pub fn list(dirs: &[RunDir]) -> (Vec<Row>, Vec<Error>) {
    let ((tasks, mut errors), digest) = (route::read(dirs), digest_receipts());
    let mut rows = Vec::new();
    for task in &tasks {
        let (found, skipped) = of(&task.dir);
        errors.extend(skipped.into_iter().map(|error| route::placed_in(&task.dir, error)));
        let row = |lesson: Lesson| {
            let (state, decided) = state(task, &digest, &lesson);
            Row { task: task.id(), state, decided, says: lesson.says, detail: lesson.detail }
        };
        rows.extend(found.into_iter().map(row));
    }
    (rows, errors)
}

/// Lines that tell a task what the owner accepted in its repository, latest first.
pub(super) fn accepted_for(task: &Task) -> Vec<String> {
    let checkout = Config::read(&task.dir).ok().and_then(|config| route::checkout(&config.repo?).ok()?);
    let mut rows = checkout.map_or_default(|checkout| list(&route::folders(Some(&checkout))).0);
    rows.sort_by_key(|row| row.decided);
    let (accepted, mut seen) =
        (rows.iter().rev().filter(|row| row.state == State::Accepted), foldhash::HashSet::default());
    let lines = accepted.map(|row| format!("- {} ({})", row.says, row.detail));
    let lines: Vec<_> = lines.filter(|line| seen.insert(line.clone())).collect();
    let heading = (!lines.is_empty()).then(|| "The owner accepted these:".to_owned());
    let more = (lines.len() > TOLD).then(|| "More: unitboard task lessons".to_owned());
    heading.into_iter().chain(lines.into_iter().take(TOLD)).chain(more).collect()
}

/// Moves every task's candidates into one run, for one pass. Returns it, how many wait there, and what was skipped.
pub fn gather() -> Result<(RunDir, usize, Vec<Error>)> {
    let path = shared::digest_folder()?;
    if !RunDir::open(&path).is_ok_and(|dir| dir.is_run()) {
        setup::create(&path, &NewRun::default(), |lock| {
            setup::freeze(lock, &[], &|_, _| ()).and_then(|_| setup::record(lock))
        })?;
    }
    let digest = RunDir::open(&path)?;
    let (lock, receipts) = (digest.lock()?, digest_receipts());
    let (tasks, mut errors) = route::read(&route::folders(None));
    let mut waiting = foldhash::HashSet::default();
    for task in &tasks {
        let (found, skipped) = of(&task.dir);
        errors.extend(skipped.into_iter().map(|error| route::placed_in(&task.dir, error)));
        for lesson in found.iter().filter(|lesson| state(task, &receipts, lesson).0 == State::Candidate) {
            actions::batch::ask(&lock, &in_digest(lesson))?;
            waiting.insert(lesson.key());
            let opening = crate::rules::decisions::opening(&lesson.key());
            let moved = replace::edit(&task.dir.lock()?, |bytes| {
                let old =
                    Batch::parse(bytes).entries.into_iter().find(|entry| entry.title.starts_with(&opening));
                Ok(old.map_or_else(|| bytes.to_vec(), |old| batch::with_entry_replaced(bytes, &old, "")))
            });
            errors.extend(moved.err().map(|error| route::placed_in(&task.dir, error)));
        }
    }
    Ok((digest.clone(), waiting.len(), errors))
}
