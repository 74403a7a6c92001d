//! A run's files, parsed. This is what the rules decide on.

use std::collections::BTreeMap;

use super::batch::Batch;
use super::config::Config;
use super::gaps::GapSet;
use super::journal::{Attempt, Journals, Note};
use super::log::Log;
use super::receipts::Receipts;
use super::report::{Report, Reports};
use super::specs::WorkList;
use super::{Error, Result, Tag};

#[derive(Debug, Default)]
pub struct Run {
    /// The defaults while `config_error` is set.
    pub config: Config,
    pub config_error: Option<Error>,
    pub work: WorkList,
    pub log: Log,
    pub reports: Reports,
    pub batch: Batch,
    pub receipts: Receipts,
    pub gaps: BTreeMap<Tag, GapSet>,
    pub journals: Journals,
}

impl Run {
    pub fn sound_config(&self) -> Result<&Config> {
        self.config_error.clone().map_or(Ok(&self.config), Err)
    }

    /// The report of `id`, if it is not empty.
    pub fn report(&self, id: &str) -> Option<&Report> {
        self.reports.get(id).filter(|report| report.counts)
    }

    /// The latest attempt of `id` in any launch. A verifier's lapses when its unit runs again.
    pub fn attempt(&self, id: &str) -> Option<(&Tag, &Attempt)> {
        let (tag, attempt) = self.journals.attempts(id).max_by_key(|(_, attempt)| attempt.at())?;
        let unit = id.strip_prefix("V-").and_then(|rest| self.attempt(rest.rsplit_once('-')?.0));
        unit.is_none_or(|(later, unit)| later == tag || unit.at() <= attempt.at()).then_some((tag, attempt))
    }

    /// The note on `id` from the latest launch that has one.
    pub fn note(&self, id: &str) -> Option<&Note> {
        let found = self
            .journals
            .naming(id)
            .filter_map(|(_, journal)| Some((journal.launched, journal.notes.get(id)?)));
        found.max_by_key(|&(launched, _)| launched).map(|(_, note)| note)
    }
}
