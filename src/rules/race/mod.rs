//! The `race` method's decisions: the score, the winner and when to stop.

pub mod questions;
pub mod record;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::partition::pattern::{self, Pattern};
use super::questions::Questions;
use super::release;
use crate::rundir::race::{Phase, Scoring};
use crate::rundir::receipts::Subject;
use crate::rundir::report::Verdict;
use crate::rundir::{Id, Run, text};

/// The facts about one attempt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Score {
    pub id: Id,
    /// The build or test command that did not exit 0, and how it ended.
    pub failure: Option<String>,
    pub lines: usize,
    pub blockers: Vec<String>,
    /// Acceptance items, counted from 1.
    pub met: BTreeSet<usize>,
    pub assumptions: usize,
    /// Attempts with the same tree are the same change.
    pub tree: String,
}

/// What git and the commands say of an attempt.
pub struct Measured {
    pub failure: Option<String>,
    pub lines: usize,
    pub tree: String,
    pub changed: Vec<String>,
}

impl Score {
    pub fn of(id: Id, phase: &Phase, measured: Measured, scoring: Scoring, protected: &[Pattern]) -> Self {
        let Measured { failure, lines, tree, changed } = measured;
        let met: BTreeSet<usize> =
            (1..=phase.accept.len()).filter(|&n| scoring.met.contains(&(n as f64))).collect();
        let mut blockers = scoring.blockers;
        if blockers.is_empty() && scoring.verdict == Verdict::Refuted {
            blockers.push("its scorer refuted it".to_owned());
        }
        let is_barred = |path: &&String| {
            pattern::covers(protected, path)
                || phase.document.as_ref().is_some_and(|document| document != *path)
        };
        blockers.extend(
            changed.iter().find(is_barred).map(|path| format!("it changes {path}, which it may not")),
        );
        // Otherwise doing nothing would be the smallest attempt.
        if changed.is_empty() {
            blockers.push("it changes nothing".to_owned());
        } else if met.is_empty() && !phase.accept.is_empty() && blockers.is_empty() {
            blockers.push("it meets no acceptance item".to_owned());
        }
        Self { id, failure, lines, blockers, met, assumptions: scoring.assumptions.len(), tree }
    }

    pub fn is_correct(&self) -> bool {
        self.failure.is_none() && self.blockers.is_empty()
    }

    /// Lower is better. Correct attempts tie on the rest of (build, test, lines, blockers).
    fn rank(&self, phase: &Phase) -> (usize, usize) {
        if phase.is_text() {
            (phase.accept.len() - self.met.len(), self.assumptions)
        } else {
            (self.lines, 0)
        }
    }

    /// Whether a round that this won gained on the best so far: it ranks better, or meets an item that was not met.
    pub fn gains_on(&self, best: &Self, phase: &Phase) -> bool {
        self.rank(phase) < best.rank(phase) || !self.met.is_subset(&best.met)
    }

    /// Whether it takes the place of the best so far. Fewer lines do not make up for an item that is lost.
    pub fn replaces(&self, best: &Self, phase: &Phase) -> bool {
        if phase.is_text() {
            return self.rank(phase) < best.rank(phase);
        }
        (self.met.len(), best.lines) > (best.met.len(), self.lines)
    }

    /// `4 lines`, or `3/4 items, 1 assumption`.
    pub fn size(&self, phase: &Phase) -> String {
        let items = format!("{}/{} items", self.met.len(), phase.accept.len());
        match (phase.is_text(), self.met.len() < phase.accept.len()) {
            (true, _) => format!("{items}, {}", text::count(self.assumptions, "assumption")),
            (false, true) => format!("{}, {items}", text::count(self.lines, "line")),
            (false, false) => text::count(self.lines, "line"),
        }
    }

    /// What keeps it from being correct.
    pub fn faults(&self) -> impl Iterator<Item = &String> {
        self.failure.iter().chain(&self.blockers)
    }
}

/// The correct attempts that rank best, each change once: none, the winner, or a tie.
pub fn leaders<'a>(scores: impl IntoIterator<Item = &'a Score>, phase: &Phase) -> Vec<&'a Score> {
    let mut leaders: Vec<_> = scores.into_iter().filter(|score| score.is_correct()).collect();
    let (best, mut trees) = (leaders.iter().map(|score| score.rank(phase)).min(), BTreeSet::new());
    leaders.retain(|score| Some(score.rank(phase)) == best && trees.insert(&score.tree));
    leaders
}

/// Whether `id` will never give a result: it is stopped, or the owner has declined to release it.
pub fn is_given_up(run: &Run, id: &Id) -> bool {
    let is_declined = |subject: &Subject| matches!(subject, Subject::NoResult { unit } | Subject::Held { unit, .. } if unit == id);
    let questions = Questions::of(run);
    let mut standing =
        questions.all.iter().filter(|question| questions.about(&question.subject) == Some(question));
    run.log.stop_of(id).is_some()
        || standing.any(|question| is_declined(&question.subject) && release::recorded_no(question).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn phase(more: &str) -> Phase {
        toml::from_str(&format!("name = 'p'\nobjective = 'o'\naccept = ['a', 'b', 'c']\n{more}")).unwrap()
    }

    fn score(id: &str, lines: usize, met: &[usize], assumptions: usize) -> Score {
        let met = met.iter().copied().collect();
        Score {
            id: Id::new(id),
            failure: None,
            lines,
            blockers: Vec::new(),
            met,
            assumptions,
            tree: id.to_owned(),
        }
    }

    fn ids(scores: &[Score], phase: &Phase) -> String {
        text::join(leaders(scores, phase).iter().map(|score| &score.id), " ")
    }

    #[test]
    fn the_smallest_correct_attempt_leads_and_equal_changes_do_not_tie() {
        let failing = Score { failure: Some("test exited 1".into()), ..score("a", 1, &[1], 0) };
        let blocked = Score { blockers: vec!["wrong".into()], ..score("b", 1, &[1], 0) };
        let twin = Score { tree: "d".into(), ..score("e", 4, &[1], 0) };
        let scores =
            [failing, blocked, score("c", 5, &[1], 0), score("d", 4, &[1], 0), twin, score("f", 4, &[1], 0)];
        assert_eq!([2, 3, 5, 6].map(|n| ids(&scores[..n], &phase(""))), ["", "c", "d", "d f"]);
    }

    #[test]
    fn a_text_is_ranked_by_items_and_then_by_assumptions() {
        let scores = [score("a", 1, &[1], 0), score("b", 9, &[1, 2], 3), score("c", 50, &[2, 3], 2)];
        assert_eq!([2, 3].map(|n| ids(&scores[..n], &phase("document = 'd.md'"))), ["b", "c"]);
    }

    #[test]
    fn a_gain_is_fewer_lines_or_a_new_item() {
        let (best, phase) = (score("a", 5, &[1, 2], 0), phase(""));
        for (lines, met, expected) in [
            (4, &[1, 2][..], (true, true)),
            (9, &[1, 2, 3], (true, true)),
            (5, &[1, 2], (false, false)),
            (4, &[1], (true, false)),
        ] {
            let next = score("b", lines, met, 0);
            assert_eq!(
                (next.gains_on(&best, &phase), next.replaces(&best, &phase)),
                expected,
                "{lines} {met:?}"
            );
        }
    }
}
