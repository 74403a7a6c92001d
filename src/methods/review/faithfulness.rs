//! The read-only check of the batch against the files that it cites.

use super::Review;
use super::roles::Faithfulness;
use crate::actions;
use crate::rules::questions::Questions;
use crate::rundir::batch::Draft;
use crate::rundir::layout::BATCH;
use crate::rundir::receipts::Subject;
use crate::rundir::{Id, Place, Result, text};
use crate::runner::Job;

/// Questions for each checker.
const GROUP: usize = 20;

pub(super) fn is_checker(id: &Id) -> bool {
    id.starts_with("X-faithfulness-")
}

impl Review<'_, '_> {
    /// Brings the batch up to date, and has each open entry checked that no launch has had checked.
    pub(super) async fn faithfulness(&self) -> Result<()> {
        let (engine, role) = (self.engine, &self.roles.faithfulness);
        engine.change(|lock, run| actions::batch::update_with(lock, run))?;
        let (unchecked, stopped) = {
            let run = engine.run();
            let earlier = run
                .journals
                .iter()
                .filter(|(tag, _)| *tag != engine.tag())
                .flat_map(|(_, journal)| journal.agents.attempts.values());
            let checked: foldhash::HashSet<&Id> = earlier
                .filter_map(|attempt| attempt.start.as_ref())
                .filter(|start| start.role == role.name)
                .flat_map(|start| &start.about)
                .collect();
            let questions = Questions::of(&run)
                .all
                .into_iter()
                .filter(|question| question.has_entry && question.needs_owner());
            // An entry about such a checker would call for another, without end.
            let is_checkable = |subject: &Subject| {
                !matches!(subject, Subject::Decision { .. } | Subject::Other { .. })
                    && !subject.unit().is_some_and(is_checker)
            };
            let ids = questions
                .filter(|question| is_checkable(&question.subject))
                .map(|question| Id::new(&*question.id));
            (
                ids.filter(|id| !checked.contains(id)).collect::<Vec<_>>(),
                text::join(run.log.stops().map(|(_, event)| &event.id), ", "),
            )
        };
        let check = async |(id, about): (Id, Vec<Id>)| {
            let (entries, batch) =
                (text::join(about.iter().map(|id| format!("QUESTION {id}")), "\n"), engine.dir().join(BATCH));
            let stopped = if stopped.is_empty() { "(none)" } else { &stopped };
            let job = self.checker(
                id,
                role,
                role.name,
                &[("entries", &entries), ("stopped", stopped), ("batch", &batch.to_string_lossy())],
            )?;
            self.check_entries(Job { about, ..job }).await
        };
        engine
            .all(None, self.groups(role.name, |start| &start.about, &unchecked, GROUP).into_iter().map(check))
            .await;
        Ok(())
    }

    /// Runs one checker, and puts what it finds beside the entries that it was about.
    pub(super) async fn check_entries(&self, job: Job) -> Result<()> {
        let (engine, id, about) = (self.engine, job.id.clone(), job.about.clone());
        let Some(found) = engine.agent(job).await.summary::<Faithfulness>() else { return Ok(()) };
        engine.change(|lock, _| {
            for correction in
                found.corrections.iter().filter(|correction| about.iter().any(|id| **id == correction.id))
            {
                actions::batch::annotate(
                    lock,
                    &correction.id,
                    &format!("Checker correction, from {id}: {}", correction.correction),
                )?;
            }
            if !found.missing.is_empty() {
                let title = format!("Open items that {id} found in no question");
                let context = [String::new()].into_iter().chain(found.missing).collect();
                actions::batch::add(
                    lock,
                    &Draft {
                        title,
                        context,
                        evidence: vec![Place::file(id.report_name())],
                        ..Draft::default()
                    },
                )?;
            }
            Ok(())
        })
    }
}
