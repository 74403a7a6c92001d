//! The journals of all of a job's launches, and which of them speak of each id.

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use smallvec::SmallVec;

use super::{Attempt, Journal, Record};
use crate::rundir::{Id, Tag};

/// A job has a launch for each cluster, so asking each journal about each id would take quadratic time.
#[derive(Debug, Default)]
pub struct Journals {
    all: IndexMap<Tag, Journal, RandomState>,
    /// Positions in `all`. It may name a journal that has since been rewritten without the id.
    naming: HashMap<Id, SmallVec<u32, 4>>,
}

impl std::ops::Deref for Journals {
    type Target = IndexMap<Tag, Journal, RandomState>;

    fn deref(&self) -> &Self::Target {
        &self.all
    }
}

fn index<'a>(naming: &mut HashMap<Id, SmallVec<u32, 4>>, at: usize, ids: impl IntoIterator<Item = &'a Id>) {
    for id in ids {
        let found = naming.entry(id.clone()).or_default();
        found.extend((!found.contains(&(at as u32))).then_some(at as u32));
    }
}

impl Journals {
    /// The journals that queue, run or note `id`.
    pub fn naming(&self, id: &str) -> impl Iterator<Item = (&Tag, &Journal)> + use<'_> {
        self.naming.get(id).into_iter().flatten().filter_map(|&at| self.all.get_index(at as usize))
    }

    /// Every id that a journal may speak of.
    pub fn ids(&self) -> impl Iterator<Item = &Id> {
        self.naming.keys()
    }

    /// Each launch's latest attempt of `id`.
    pub fn attempts<'a>(&'a self, id: &str) -> impl Iterator<Item = (&'a Tag, &'a Attempt)> {
        self.naming(id).filter_map(move |(tag, journal)| Some((tag, journal.agents.attempts.get(id)?)))
    }

    /// Takes these in place of any that have their tags.
    pub fn extend(&mut self, journals: Vec<(Tag, Journal)>) {
        self.naming.reserve(
            journals.iter().map(|(_, journal)| journal.queued.len() + journal.skimmed.len() / 2).sum(),
        );
        for (tag, journal) in journals {
            let at = self.all.insert_full(tag, journal).0;
            index(&mut self.naming, at, self.all[at].ids());
        }
    }

    pub fn remove(&mut self, tag: &Tag) {
        let others = std::mem::take(self).all.into_iter().filter(|(other, _)| other != tag);
        self.extend(others.collect());
    }

    /// Takes in the next lines of a journal, and whether a launcher holds it.
    pub fn apply(
        &mut self,
        tag: &Tag,
        is_live: bool,
        records: impl IntoIterator<Item = Result<Record, String>>,
    ) {
        let entry = self.all.entry(tag.clone());
        let (at, journal) = (entry.index(), entry.or_default());
        journal.is_live = is_live;
        for record in records {
            index(&mut self.naming, at, record.iter().flat_map(Record::ids));
            journal.apply(tag, record);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_found_in_each_journal_that_names_it_as_journals_come_and_go() {
        let queued = |id: &str| Ok(Record::Queued { ids: vec![Id::new(id)] });
        let noted = |id: &str| Ok(Record::Note { id: Id::new(id), note: Default::default() });
        let [a, b, c] = ["a", "b", "c"].map(Tag::new);
        let mut journals = Journals::default();
        journals.extend(vec![
            (a.clone(), Journal::of(&a, vec![queued("U1")])),
            (b.clone(), Journal::of(&b, vec![noted("U2")])),
        ]);
        journals.apply(&c, true, [queued("U1"), noted("U1"), noted("U2")]);
        let tags = |journals: &Journals, id| journals.naming(id).map(|(tag, _)| &**tag).collect::<String>();
        assert_eq!(["U1", "U2", "U3"].map(|id| tags(&journals, id)), ["ac", "bc", ""]);
        journals.remove(&a);
        assert_eq!(["U1", "U2"].map(|id| tags(&journals, id)), ["c", "bc"]);
    }
}
