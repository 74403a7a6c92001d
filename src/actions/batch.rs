//! Writing entries into the owner's batch. A lead's own text is never touched.

use foldhash::HashSet;

use crate::board::{self, Area};
use crate::rules::decisions::{self, Decision};
use crate::rules::drafts::Drafter;
use crate::rules::gaps;
use crate::rules::questions::{Question, Questions, implied_id};
use crate::rundir::batch::{self, Batch, Draft, replace};
use crate::rundir::layout::PARTIALS;
use crate::rundir::receipts::Subject;
use crate::rundir::{Id, Lock, Place, QuestionId, Result, Run, RunDir};

/// The most questions that an entry is said to depend on.
const DEPENDENCIES: usize = 8;

/// The number and title of each entry that is new.
pub type Written = Vec<(QuestionId, String)>;

/// Writes an entry for each pending decision that has none, dependencies first. The run is as it was before.
pub fn update(dir: &RunDir) -> Result<(Run, Written)> {
    let lock = dir.lock()?;
    let run = board::read(&lock)?;
    update_with(&lock, &run).map(|written| (run, written))
}

pub fn update_with(lock: &Lock, run: &Run) -> Result<Written> {
    update_and_add(lock, run, None)
}

/// The same, and in the same write an entry of the caller's own drafting, on `own`'s subject.
pub(super) fn update_and_add(lock: &Lock, run: &Run, own: Option<(&Subject, Draft)>) -> Result<Written> {
    run.log.sound()?;
    run.batch.sound()?;
    let questions = Questions::of(run);
    let mut pending = pending(lock, run, &questions);
    pending.extend(own.map(|(subject, draft)| (implied_id(subject), draft)));
    let mut written = Vec::new();
    replace::edit(lock, |bytes| {
        let numbers = (Batch::parse(bytes).next_number()..).map(|n| QuestionId::new(format!("B{n}")));
        let ids: Vec<QuestionId> = numbers.take(pending.len()).collect();
        // An entry cites its dependencies by the numbers that they are getting now.
        let renamed: foldhash::HashMap<_, _> =
            pending.iter().map(|(old, _)| old.clone()).zip(ids.clone()).collect();
        let mut entries = Vec::new();
        for ((_, draft), id) in pending.iter_mut().zip(&ids) {
            let depends_on =
                draft.depends_on.iter().map(|old| renamed.get(old).unwrap_or(old).clone()).collect();
            entries.push(Draft { depends_on, ..draft.clone() }.print(id));
        }
        written = ids.into_iter().zip(pending.iter().map(|(_, draft)| draft.title.clone())).collect();
        if entries.is_empty() { Ok(bytes.to_vec()) } else { batch::with_entries(bytes, &entries) }
    })?;
    Ok(written)
}

/// The drafts to write, each with the id that its question has until then.
fn pending(dir: &RunDir, run: &Run, questions: &Questions) -> Vec<(QuestionId, Draft)> {
    let drafter = Drafter::new(run);
    let is_pending = |question: &&Question| {
        !question.has_entry
            && question.under.is_none()
            && (question.needs_owner() || matches!(question.subject, Subject::Stop { .. }))
    };
    let (of_gaps, of_log): (Vec<_>, Vec<_>) =
        questions.all.iter().filter(is_pending).partition(|question| question.subject.gaps_tag().is_some());
    let mut drafts = Vec::new();
    for question in of_log {
        let mut draft = drafter.draft(&question.subject, &[]);
        let partial = question.subject.unit().map(|id| format!("{PARTIALS}/{id}.txt"));
        draft.evidence.extend(partial.filter(|name| dir.join(name).exists()).map(Place::file));
        draft.evidence.retain(|place| dir.join(&place.file).exists());
        drafts.push((question.id.clone(), draft));
    }
    for set in run.gaps.values() {
        let launch = run.journals.get(&set.tag);
        let bears_on_run = |question: &&Question| matches!(&question.subject, Subject::Stop { unit, .. } | Subject::NoResult { unit } if launch.is_none_or(|journal| journal.is_queued(unit)));
        let open = questions.all.iter().filter(|question| question.needs_owner()).filter(bears_on_run);
        let depends_on: Vec<_> = open.take(DEPENDENCIES).map(|question| question.id.clone()).collect();
        let is_apart = |id: &Id| set.get(id).is_some_and(|gap| gaps::apart_because(set, gap).is_some());
        let apart_subject = Subject::GapsApart { tag: set.tag.clone() };
        let mut apart = HashSet::default();
        let mut add = |id: QuestionId, subject: &Subject, ids: &[Id]| {
            let draft = Draft { depends_on: depends_on.clone(), ..drafter.draft(subject, ids) };
            drafts.extend((!ids.is_empty()).then_some((id, draft)));
        };
        for question in of_gaps.iter().filter(|question| question.subject.gaps_tag() == Some(&set.tag)) {
            let (of_topic_apart, plain): (Vec<_>, Vec<_>) = question.gaps.iter().cloned().partition(is_apart);
            apart.extend(of_topic_apart);
            add(question.id.clone(), &question.subject, &plain);
        }
        let apart: Vec<Id> =
            set.gaps.iter().map(|gap| gap.id.clone()).filter(|id| apart.contains(id)).collect();
        add(implied_id(&apart_subject), &apart_subject, &apart);
    }
    drafts
}

/// Puts a decision to the owner, or brings its entry up to date. Returns the entry's number.
pub fn ask(lock: &Lock, decision: &Decision) -> Result<QuestionId> {
    let opening = decisions::opening(&decision.key);
    let mut asked = QuestionId::new("");
    replace::edit(lock, |bytes| {
        let batch = Batch::parse(bytes);
        let old = batch.sound()?.entries.iter().rfind(|entry| entry.title.starts_with(&opening));
        asked = old
            .and_then(|old| old.id.clone())
            .unwrap_or_else(|| QuestionId::new(format!("B{}", batch.next_number())));
        let text = decision.print(&asked);
        match old {
            Some(old) if old.text == text => Ok(bytes.to_vec()),
            Some(old) => Ok(batch::with_entry_replaced(bytes, old, &text)),
            None => batch::with_entries(bytes, &[text]),
        }
    })?;
    Ok(asked)
}

/// Adds an entry of the caller's own drafting, unless one with its title is there. Returns its number.
pub fn add(lock: &Lock, draft: &Draft) -> Result<QuestionId> {
    let batch = board::read_areas(lock, &[Area::Answers])?.batch;
    let title = crate::rundir::text::one_line(&draft.title);
    if let Some(id) =
        batch.sound()?.entries.iter().find(|entry| entry.title == title).and_then(|entry| entry.id.clone())
    {
        return Ok(id);
    }
    let id = QuestionId::new(format!("B{}", batch.next_number()));
    replace::edit(lock, |bytes| batch::with_entries(bytes, &[draft.print(&id)]))?;
    Ok(id)
}

/// Adds a line to an entry, ahead of its evidence and options, unless it is there already.
pub fn annotate(lock: &Lock, entry: &str, note: &str) -> Result<()> {
    replace::edit(lock, |bytes| {
        let batch = Batch::parse(bytes);
        let old = batch.sound()?.entries.iter().find(|old| old.id.as_deref() == Some(entry));
        Ok(old.map_or_else(
            || bytes.to_vec(),
            |old| batch::with_entry_replaced(bytes, old, &old.with_note(note)),
        ))
    })
}
