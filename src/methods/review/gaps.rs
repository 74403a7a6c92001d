//! Recording a launch's gaps, marking them, and their second read. No gap runs in the launch that found it.

use super::Review;
use super::roles::{Marks, Readings};
use crate::actions;
use crate::rules::gaps::{self, Approval, Proposed};
use crate::rules::holds;
use crate::rules::launch::Bars;
use crate::rules::questions::Questions;
use crate::rundir::gaps::{GapFile, GapSet, Reading};
use crate::rundir::{Id, Result, Run, Tag, text};
use crate::runner::Job;

fn marker_id(gaps: &Tag) -> Id {
    Id::critic("marking", gaps, None)
}

/// A new number is taken only when the last second read gave a result, so a stopped one is never asked again.
fn second_reader_id(run: &Run, gaps: &Tag, launch: &Tag) -> Id {
    let is_spent =
        |id: &Id| run.attempt(id).is_some_and(|(tag, attempt)| tag != launch && attempt.summary().is_some());
    let mut ids = (1..).map(|n| Id::critic("second-read", gaps, Some(n)));
    ids.find(|id| !is_spent(id)).unwrap_or_else(|| marker_id(gaps))
}

/// Whether the set has had no second read, or one too old for the approved gaps that are still to run.
fn needs_second_read(run: &Run, questions: &Questions, set: &GapSet) -> bool {
    let is_awaited = || {
        let approval = Approval::in_receipts(questions, &set.tag);
        set.gaps.iter().any(|gap| {
            approval.derives(set, gap)
                && run.report(&gap.id).is_none()
                && run.log.of(&gap.id).next().is_none()
        })
    };
    set.second_read.is_none()
        || (is_awaited() && gaps::second_read_is_current(set, &holds::held_list(run)).is_err())
}

/// The runs whose gaps the launch `tag` can mark or read.
pub(super) fn awaiting(run: &Run, questions: &Questions, bars: &Bars, tag: &Tag) -> Vec<Tag> {
    let is_due = |set: &&GapSet| {
        let is_anothers =
            set.tag != *tag && run.journals.get(&set.tag).is_some_and(|journal| journal.finished.is_none());
        let marks = set.marked.is_none() && bars.on(&marker_id(&set.tag)).is_none();
        let reads = needs_second_read(run, questions, set)
            && bars.on(&second_reader_id(run, &set.tag, tag)).is_none();
        set.errors.is_empty() && !is_anothers && (marks || reads)
    };
    run.gaps.values().filter(is_due).map(|set| set.tag.clone()).collect()
}

impl Review<'_, '_> {
    pub(super) async fn gaps(&self, proposed: Vec<Proposed>) -> Result<()> {
        let (engine, tag) = (self.engine, self.engine.tag());
        let has_critics = !self.specs.is_empty() || !proposed.is_empty();
        let due = engine.change(|lock, run| {
            if has_critics && !actions::work::is_recorded(lock, &GapFile::Gaps.name(tag))? {
                actions::work::add_gaps(lock, tag, &gaps::merge(tag, proposed))?;
                run.gaps.insert(tag.clone(), GapSet::read(lock, tag));
            }
            let questions = Questions::of(run);
            let due = awaiting(
                run,
                &questions,
                &Bars::of(run, &questions, crate::rules::release::Vouched::No)?,
                tag,
            );
            let work =
                |tag: Tag| (run.gaps[&tag].clone(), needs_second_read(run, &questions, &run.gaps[&tag]));
            Ok(due.into_iter().map(work).collect::<Vec<_>>())
        })?;
        let work = due.iter().flat_map(|(set, needs_reading)| {
            [(set, true, set.marked.is_none()), (set, false, *needs_reading)]
        });
        let work = work.filter(|&(.., is_due)| is_due).map(async |(set, is_marking, _)| match is_marking {
            true => self.mark(set).await,
            false => self.second_read(set).await,
        });
        engine.all(None, work).await;
        Ok(())
    }

    /// The job that reads a set against the held list, unless either is empty and there is nothing to compare.
    fn reader(&self, id: Id, role: &crate::runner::Role, set: &GapSet) -> Result<Option<Job>> {
        let (about, held) = self.held();
        let gaps = text::join(
            set.gaps.iter().map(|gap| format!("GAP {}: {}", gap.id, text::one_line(&gap.question))),
            "\n",
        );
        let job = self.checker(id, role, role.name, &[("held", &held), ("gaps", &gaps)])?;
        Ok((!about.is_empty() && !set.gaps.is_empty()).then_some(Job { about, ..job }))
    }

    async fn mark(&self, set: &GapSet) -> Result<()> {
        let named = match self.reader(marker_id(&set.tag), &self.roles.marker, set)? {
            None => Some(Vec::new()),
            Some(job) => self.engine.agent(job).await.summary::<Marks>().map(|marks| marks.marked),
        };
        let Some(mut marked) = named else { return Ok(()) };
        marked.retain(|id| set.get(id).is_some());
        self.engine.change(|lock, run| actions::gaps::mark(lock, run, &set.tag, &marked).map(drop))
    }

    async fn second_read(&self, set: &GapSet) -> Result<()> {
        let engine = self.engine;
        let id = second_reader_id(&engine.run(), &set.tag, engine.tag());
        let (readings, held) = match self.reader(id.clone(), &self.roles.second_read, set)? {
            None => (None, holds::held_list(&engine.run())),
            Some(job) => {
                let Some(readings) = engine.agent(job).await.summary::<Readings>() else { return Ok(()) };
                // After a resume, the held list that it saw is the journalled one.
                let run = engine.run();
                (
                    Some(readings),
                    run.attempt(&id)
                        .and_then(|(_, attempt)| Some(attempt.start.as_ref()?.about.clone()))
                        .unwrap_or_default(),
                )
            }
        };
        let reading = |id: &Id| readings.as_ref().map_or(Reading::Clear, |readings| readings.of(id).0);
        let rows =
            text::join(set.gaps.iter().map(|gap| format!("{}\t{}", gap.id, reading(&gap.id).word())), "\n");
        engine.change(|lock, run| {
            actions::gaps::second_read(lock, run, &set.tag, (&id.report_name(), &rows), &held).map(drop)
        })
    }
}
