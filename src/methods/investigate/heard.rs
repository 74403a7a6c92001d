//! What came of one child, and how that reads in the panes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::rules::investigate::children::Child;
use crate::rules::investigate::contract::{Basis, Checked, Claim};
use crate::rundir::journal::{Note, Tone};
use crate::rundir::report::Verdict;
use crate::rundir::{Id, Tag, investigate, text};

/// The name that the claims from generated indexes go under.
pub const INDEX: &str = "index";

/// A result as it was checked when it came in.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Taken {
    pub checked: Checked,
    /// The children whose output its transcript names.
    pub has_seen: Vec<Id>,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct Refutation {
    pub verdict: Verdict,
    pub reasoning: String,
}

pub(super) struct Heard {
    pub child: Child,
    pub round: usize,
    /// Or the reason why nothing of it is used.
    pub taken: Result<Taken, String>,
    /// By the claim's number, or else why its refuter gave none.
    pub refutations: BTreeMap<usize, Result<Refutation, String>>,
}

/// How a checker or the answer refers to a child's `n`th claim.
pub(super) fn label(child: &str, n: usize) -> String {
    format!("{child}#{n}")
}

impl Heard {
    /// Each claim with its number.
    pub fn claims(&self) -> impl Iterator<Item = (usize, &Claim)> {
        (1..).zip(self.taken.iter().flat_map(|taken| &taken.checked.claims))
    }

    pub fn verdict(&self, n: usize) -> Option<Verdict> {
        Some(self.refutations.get(&n)?.as_ref().ok()?.verdict)
    }

    /// What a refuter made of claim `n`, if one was called for.
    pub fn refuter_words(&self, n: usize) -> Option<String> {
        Some(match self.refutations.get(&n)? {
            Ok(Refutation { verdict: Verdict::Confirmed, .. }) => "refuter: CONFIRMED".to_owned(),
            Ok(Refutation { verdict, reasoning }) => format!("refuter: {}. {reasoning}", verdict.word()),
            Err(why) => format!("unverified: {why}"),
        })
    }

    pub fn note(&self, tag: &Tag) -> Note {
        let checked = match &self.taken {
            Ok(taken) => &taken.checked,
            Err(why) => {
                return Note { headline: format!("not used: {why}"), tone: Tone::Bad, ..Note::default() };
            }
        };
        let refuted = self.claims().filter(|&(n, _)| self.verdict(n) == Some(Verdict::Refuted)).count();
        let refuted = if refuted == 0 { String::new() } else { format!("{refuted} refuted · ") };
        let mut lines = lines_with(checked, |n| self.refuter_words(n));
        let headline = format!("{refuted}{}", lines.remove(0));
        let files = vec![investigate::ANSWER.to_owned(), investigate::result_file(tag, &self.child.id)];
        Note { headline, lines, files, ..Note::default() }
    }
}

fn tally(checked: &Checked) -> String {
    let bases = [Basis::Measured, Basis::Inferred, Basis::Absent, Basis::Inconclusive, Basis::Rejected];
    let counts =
        bases.map(|basis| (checked.claims.iter().filter(|claim| claim.basis == basis).count(), basis.word()));
    let claims = counts.iter().filter(|(n, _)| *n > 0).map(|(n, word)| format!("{n} {word}"));
    let others = [(checked.blockers.len(), "blocker"), (checked.faults.len(), "fault")];
    let parts = text::join(
        claims.chain(others.iter().filter(|(n, _)| *n > 0).map(|&(n, noun)| text::count(n, noun))),
        ", ",
    );
    if parts.is_empty() { "no claims".to_owned() } else { parts }
}

/// What stands behind a claim, a phrase at a time.
pub(super) fn grounds(claim: &Claim) -> impl Iterator<Item = String> {
    let name = if claim.reach.is_some() { "control" } else { "evidence" };
    let evidence = Some(&claim.evidence).filter(|evidence| !evidence.is_empty());
    let parts =
        [(name, evidence), ("confidence", claim.confidence.as_ref()), ("lowered", claim.lowered.as_ref())];
    parts.into_iter().filter_map(|(name, words)| Some(format!("{name}: {}", words?)))
}

/// A checked result for a terminal: a tally, then its claims, negatives, blockers and faults.
pub fn lines(checked: &Checked) -> Vec<String> {
    lines_with(checked, |_| None)
}

fn lines_with(checked: &Checked, refuter: impl Fn(usize) -> Option<String>) -> Vec<String> {
    let claims = |are_negative: bool| {
        let numbered = (1..).zip(&checked.claims).filter(|(_, claim)| claim.reach.is_some() == are_negative);
        let described = numbered.flat_map(|(n, claim): (usize, &Claim)| {
            let below =
                grounds(claim).chain(refuter(n)).map(|words| format!("   {}", text::one_line(&words)));
            [format!("#{n} {}: {}", claim.basis.word(), text::one_line(&claim.statement))]
                .into_iter()
                .chain(below)
        });
        described.collect()
    };
    let bullet = |words: &str| format!("- {}", text::one_line(words));
    let sections: [(&str, Vec<String>); 4] = [
        ("Claims", claims(false)),
        ("Negatives", claims(true)),
        ("Blockers", checked.blockers.iter().map(|blocker| bullet(blocker)).collect()),
        ("Against the contract", checked.faults.iter().map(|fault| bullet(&fault.to_string())).collect()),
    ];
    let sections = sections.into_iter().filter(|(_, lines)| !lines.is_empty());
    let titled =
        sections.flat_map(|(title, lines)| [String::new(), title.to_owned()].into_iter().chain(lines));
    [tally(checked)].into_iter().chain(titled.skip(1)).collect()
}
