//! Asking the owner whether reported work may run again.

use crate::board;
use crate::rules::questions::{Question, Questions};
use crate::rules::{drafts, effects, launch};
use crate::rundir::batch::Draft;
use crate::rundir::layout::{self, LOG};
use crate::rundir::log::Kind;
use crate::rundir::receipts::Subject;
use crate::rundir::{Error, Place, Result, Run, RunDir, Tag};

/// Brings the batch up to date and adds the entry. The run is as it was before.
pub fn ask(dir: &RunDir, tag: &Tag, why: &str) -> Result<(Run, super::batch::Written)> {
    let lock = dir.lock()?;
    let run = board::read(&lock)?;
    if !launch::is_used(&run, tag) {
        return Err(Error::refused(format!("no launch has the tag {tag}"), "Check the tag"));
    }
    let subject = Subject::Rerun { tag: tag.clone() };
    let (questions, title) = (Questions::of(&run), format!("Re-run of run {tag}"));
    let asks_it =
        |question: &&Question| question.has_entry && (question.subject == subject || question.title == title);
    if let Some(asked) = questions.all.iter().rfind(asks_it) {
        let error =
            Error::refused(format!("{} asks this already", asked.id), "The owner can answer it again");
        return Err(error.at(asked.place.clone()));
    }
    let journal = run.journals.get(tag);
    let failed = run.log.sound()?.events.iter().filter(|event| {
        matches!(event.kind, Kind::Stop(_) | Kind::NoResult)
            && journal.is_none_or(|journal| journal.is_queued(&event.id))
    });
    let failed = drafts::listing(failed.map(|event| &event.id));
    let failed = (!failed.is_empty())
        .then(|| format!("Stopped or without a result, and not asked about here: {failed}."));
    let options = effects::standard_options(&subject);
    let draft = Draft {
        title,
        context: [why.to_owned()].into_iter().chain(failed).collect(),
        evidence: vec![Place::file(journal.map_or(LOG.to_owned(), |_| layout::journal(tag)))],
        options: options.iter().map(|&option| option.to_owned()).collect(),
        recommendation: Some("(c) hold".to_owned()),
        depends_on: Vec::new(),
    };
    let written = super::batch::update_and_add(&lock, &run, Some((&subject, draft)))?;
    Ok((run, written))
}
