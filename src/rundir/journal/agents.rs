//! What a launch's agents did and cost, which is nearly all of its journal.

use foldhash::HashSet;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use jiff::Timestamp;

use super::{End, Record, Spend, Start};
use crate::rundir::agent::Outcome;
use crate::rundir::report::Verdict;
use crate::rundir::summary::Summary;
use crate::rundir::{Error, Id, Place, Tag, layout};

/// The latest attempt of one id.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attempt {
    /// Absent for results imported from a run that unitboard did not launch.
    pub start: Option<Start>,
    pub end: Option<End>,
    /// The journal line of its latest record.
    pub line: usize,
}

impl Attempt {
    /// When it started, or failing that when it ended.
    pub fn at(&self) -> Option<Timestamp> {
        self.start.as_ref().map(|start| start.at).or(self.end.as_ref().map(|end| end.at))
    }

    pub fn summary(&self) -> Option<&Summary> {
        match &self.end.as_ref()?.outcome {
            Outcome::Result { summary } => Some(summary),
            _ => None,
        }
    }

    pub fn claims(&self) -> impl Iterator<Item = &str> {
        self.summary().map_or(&[][..], Summary::claims).iter().map(AsRef::as_ref)
    }

    pub fn verdict(&self) -> Option<Verdict> {
        self.summary()?.verdict()
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Agents {
    pub attempts: IndexMap<Id, Attempt, RandomState>,
    /// What those that ended have cost, and how many they are.
    pub spent: Spend,
    pub ended: usize,
    /// How many of them cost dollars, and how many cost unpriced tokens.
    pub costed: (usize, usize),
    /// The lines that cannot be read. Any of them may have been an agent's.
    pub errors: Vec<Error>,
    running: HashSet<Id>,
}

impl Agents {
    /// With room for the agents of a journal of so many lines.
    pub(super) fn for_lines(lines: usize) -> Self {
        let attempts = IndexMap::with_capacity_and_hasher(lines / 2, RandomState::default());
        Self { attempts, ..Self::default() }
    }

    /// Those that started and have not ended.
    pub fn in_flight(&self) -> impl Iterator<Item = &Start> {
        self.running.iter().filter_map(|id| self.attempts.get(id)?.start.as_ref())
    }

    /// Takes in a line that the journal's outline has left.
    pub(super) fn apply(&mut self, tag: &Tag, line: usize, record: Result<Record, String>) {
        let fault = |problem, remedy| {
            Error::could_not_look(problem, remedy).at(Place::line(layout::journal(tag), line))
        };
        match record {
            Err(why) => self.errors.push(fault(why, "Restore the journal, or this line of it")),
            Ok(Record::Started(start)) => {
                self.running.insert(start.id.clone());
                self.attempts.insert(start.id.clone(), Attempt { start: Some(start), end: None, line });
            }
            Ok(Record::NotStarted { id }) => {
                self.running.remove(&id);
                self.attempts.swap_remove(&id);
            }
            Ok(Record::Ended(end)) => {
                let cost = Spend::from(end.usage);
                (self.spent, self.ended) = (self.spent + cost, self.ended + 1);
                self.costed.0 += usize::from(cost.dollars > 0.0);
                self.costed.1 += usize::from(cost.unpriced_tokens > 0);
                self.running.remove(&end.id);
                let attempt = self.attempts.entry(end.id.clone()).or_default();
                (attempt.end, attempt.line) = (Some(end), line);
            }
            // The outline takes every other record that this version knows.
            Ok(_) => {
                self.errors
                    .push(fault("a newer unitboard wrote this journal".to_owned(), "Upgrade unitboard"));
            }
        }
    }
}
