//! What it is worth that several claims say the same thing.

use super::contract::{Claim, claims_unreachable};
use crate::rundir::Id;
use crate::rundir::report::Verdict;

/// A claim that a conclusion rests on.
#[derive(Clone, Copy, Debug)]
pub struct Support<'a> {
    pub child: &'a str,
    pub claim: &'a Claim,
    pub verdict: Option<Verdict>,
    /// The children whose output its own child is known to have met.
    pub has_seen: &'a [Id],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Corroborated,
    /// Several children, on the same file.
    OneReading,
    /// Several children, and no two of them on separate classes of evidence.
    SameClass,
    /// Separate classes, but one child met the other's output.
    NotIndependent,
    OneChild,
    Inferred,
    /// It says that something cannot be reached, and nothing under it walked that far.
    Overreaches,
    /// A claim under it was refuted in whole or in part, and another stands.
    Contested,
    Refuted,
    Unsupported,
}

impl Standing {
    pub fn words(self) -> &'static str {
        match self {
            Self::Corroborated => "corroborated across evidence classes",
            Self::OneReading => "one reading, counted more than once",
            Self::SameClass => "agreed within one evidence class, which is not corroboration",
            Self::NotIndependent => "agreed, but one child met the other's output",
            Self::OneChild => "observed by one child",
            Self::Inferred => "inferred",
            Self::Overreaches => "says more than its evidence reaches",
            Self::Contested => "contested by a refuter",
            Self::Refuted => "refuted",
            Self::Unsupported => "rests on no admitted claim",
        }
    }

    /// Whether the reader has to be warned before believing it.
    pub fn is_doubtful(self) -> bool {
        matches!(self, Self::Overreaches | Self::Contested | Self::Refuted | Self::Unsupported)
    }
}

pub fn standing(statement: &str, supports: &[Support]) -> Standing {
    let admitted: Vec<_> = supports.iter().filter(|support| support.claim.basis.is_admitted()).collect();
    let is_refuted = |support: &&Support| support.verdict == Some(Verdict::Refuted);
    if admitted.is_empty() {
        return Standing::Unsupported;
    } else if admitted.iter().all(is_refuted) {
        return Standing::Refuted;
    } else if admitted.iter().any(|support| is_refuted(support) || support.verdict == Some(Verdict::Partly)) {
        return Standing::Contested;
    } else if claims_unreachable(statement) && !admitted.iter().any(|support| support.claim.is_transitive()) {
        return Standing::Overreaches;
    }
    let observed: Vec<_> = admitted.into_iter().filter(|support| support.claim.basis.is_observed()).collect();
    let pairs = || {
        let all = observed.iter().flat_map(|one| observed.iter().map(move |other| (*one, *other)));
        all.filter(|(one, other)| one.child != other.child)
    };
    let across = || pairs().filter(|(one, other)| one.claim.classes.is_disjoint(&other.claim.classes));
    let has_met = |one: &Support, other: &Support| one.has_seen.iter().any(|id| id.as_str() == other.child);
    if across().any(|(one, other)| !has_met(one, other) && !has_met(other, one)) {
        Standing::Corroborated
    } else if across().next().is_some() {
        Standing::NotIndependent
    } else if pairs().any(|(one, other)| one.claim.sources.is_disjoint(&other.claim.sources)) {
        Standing::SameClass
    } else if pairs().next().is_some() {
        Standing::OneReading
    } else if observed.is_empty() {
        Standing::Inferred
    } else {
        Standing::OneChild
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::investigate::contract::Basis;
    use crate::rundir::investigate::evidence::EvidenceClass::{self, Code, Runtime};

    fn claim(basis: Basis, classes: &[EvidenceClass], file: &str) -> Claim {
        let bare = Claim::new(String::new(), basis, String::new());
        Claim { classes: classes.iter().copied().collect(), sources: [file.to_owned()].into(), ..bare }
    }

    #[test]
    fn only_separate_children_on_separate_classes_corroborate() {
        let (a, b) = (Id::new("a"), Id::new("b"));
        let by = |child, claim| Support { child, claim, verdict: None, has_seen: &[] };
        let (code, other) =
            (claim(Basis::Measured, &[Code], "x.rs"), claim(Basis::Measured, &[Code], "y.rs"));
        let (log, guess) =
            (claim(Basis::Measured, &[Runtime], "log"), claim(Basis::Inferred, &[Runtime], "log"));
        let (both, doubt) =
            (claim(Basis::Measured, &[Code, Runtime], "z"), claim(Basis::Inconclusive, &[Runtime], ""));
        let judged = |verdict| Support { verdict: Some(verdict), ..by(&b, &log) };
        for (supports, expected) in [
            (vec![by(&a, &code), by(&b, &log)], Standing::Corroborated),
            (
                vec![by(&a, &code), Support { has_seen: std::slice::from_ref(&a), ..by(&b, &log) }],
                Standing::NotIndependent,
            ),
            (vec![by(&a, &code), by(&b, &code)], Standing::OneReading),
            (vec![by(&a, &code), by(&b, &other)], Standing::SameClass),
            (vec![by(&a, &both), by(&b, &log)], Standing::SameClass),
            (vec![by(&a, &code), by(&a, &log)], Standing::OneChild),
            (vec![by(&a, &code), by(&b, &guess)], Standing::OneChild),
            (vec![by(&b, &guess)], Standing::Inferred),
            (vec![by(&a, &code), judged(Verdict::Partly)], Standing::Contested),
            (vec![judged(Verdict::Refuted)], Standing::Refuted),
            (vec![by(&a, &doubt)], Standing::Unsupported),
        ] {
            assert_eq!(standing("it rounds down", &supports), expected, "{supports:#?}");
        }
        assert_eq!(standing("it is dead code", &[by(&a, &code), by(&b, &log)]), Standing::Overreaches);
    }
}
