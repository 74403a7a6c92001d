//! The result contract: what is left of a child's result once each claim is held to its evidence.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use foldhash::HashSet;
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::rundir::investigate::evidence::{Citation, EvidenceClass, Source, Sources, citations};
use crate::rundir::investigate::result::{ChildResult, Finding, Negative, Reach, Search};
use crate::rundir::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    Measured,
    Inferred,
    /// Given as a finding, and not admitted as one.
    Rejected,
    /// A negative whose control fired.
    Absent,
    Inconclusive,
}

/// A finding or a negative, at the strength that it has earned.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    pub statement: String,
    pub basis: Basis,
    /// For a negative, its control.
    pub evidence: String,
    pub confidence: Option<String>,
    /// Only a negative has one.
    pub reach: Option<Reach>,
    pub classes: BTreeSet<EvidenceClass>,
    /// The files and commits that it cites.
    pub sources: BTreeSet<String>,
    /// Why it stands lower than it was given.
    pub lowered: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    /// Such as `findings[0].evidence`.
    pub field: String,
    pub problem: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checked {
    /// The findings, then the negatives, each in the order given.
    pub claims: Vec<Claim>,
    pub searched: Vec<Search>,
    pub blockers: Vec<String>,
    pub faults: Vec<Fault>,
}

/// What is known of the child, apart from what it says.
#[derive(Clone, Copy, Debug)]
pub struct Briefed {
    /// What its searches were run over.
    pub class: EvidenceClass,
    pub is_bare_name: bool,
}

impl Basis {
    pub fn word(self) -> &'static str {
        match self {
            Self::Measured => "measured",
            Self::Inferred => "inferred",
            Self::Rejected => "rejected",
            Self::Absent => "absent",
            Self::Inconclusive => "inconclusive",
        }
    }

    /// Whether an answer may rest on it.
    pub fn is_admitted(self) -> bool {
        self.is_observed() || self == Self::Inferred
    }

    pub fn is_observed(self) -> bool {
        matches!(self, Self::Measured | Self::Absent)
    }
}

impl Claim {
    pub fn new(statement: String, basis: Basis, evidence: String) -> Self {
        let (classes, sources) = Default::default();
        Self { statement, basis, evidence, confidence: None, reach: None, classes, sources, lowered: None }
    }

    fn lower(&mut self, basis: Basis, why: &str) {
        (self.basis, self.lowered) = (basis, Some(why.to_owned()));
    }

    /// Whether it can bear a claim that something cannot be reached.
    pub fn is_transitive(&self) -> bool {
        self.basis == Basis::Absent && self.reach.as_ref().is_some_and(Reach::is_transitive)
    }
}

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", self.field, self.problem)
    }
}

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?i){source}")).expect("the pattern is valid")
}

static FIGURE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"[%％]|\bper ?cent|^\P{L}*$|(^|[\s(=~])(0?[.,][0-9]|1\.0+\b)|[0-9] ?(/|out of) ?100?\b")
});
static ACTIVITY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^((i|we) )?(looked|searched|examined|reviewed|inspected|checked|read) (at|into|for|through|the)\b",
    )
});
static UNREACHABLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"\b(unreachable|not reachable|dead code|safe to (delete|remove)|no ((import|call|code|execution) )?path (to|from|reaches|leads)",
        r"|no (import|call|code|execution) path|(cannot|can't|can never) be reached|nothing (can )?reach(es)?|never (reached|flows))\b"
    ))
});
static A_PATH: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b((import|call|code|execution|any|a) path (to|from)|reachab\w+|any way to reach|flow (to|into|from))\b",
    )
});

static OVER_COMMITS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\bgit\b.* (log|rev-list|blame|show|diff) "));

/// Whether these words say that something cannot be reached, which no search of bounded depth shows.
pub fn claims_unreachable(words: &str) -> bool {
    UNREACHABLE.is_match(words)
}

/// Every name that has to be looked up before [`check`].
pub fn cited(result: &ChildResult) -> BTreeSet<&str> {
    let all = result.findings.iter().flatten().flat_map(|finding| citations(&finding.evidence));
    all.map(|citation| citation.name()).collect()
}

/// The faults of one entry of a result.
struct Entry<'a> {
    at: String,
    faults: &'a mut Vec<Fault>,
}

impl Entry<'_> {
    fn fault(&mut self, field: &str, problem: &str) {
        self.faults.push(Fault { field: format!("{}{field}", self.at), problem: problem.to_owned() });
    }
}

pub fn check(result: &ChildResult, sources: &Sources, briefed: Briefed) -> Checked {
    let mut faults = Vec::new();
    let missing = [
        ("question", result.question.is_empty()),
        ("findings", result.findings.is_none()),
        ("searched", result.searched.is_none()),
        ("not_found", result.not_found.is_none()),
        ("blockers", result.blockers.is_none()),
    ];
    for (field, _) in missing.iter().filter(|(_, is_missing)| *is_missing) {
        Entry { at: String::new(), faults: &mut faults }.fault(field, "it is missing");
    }
    let searched = result.searched.clone().unwrap_or_default();
    let empty = || searched.iter().filter(|search| search.hits == Some(0)).map(|search| search.query.trim());
    let no_hits: HashSet<&str> = empty().collect();

    let mut negatives = Vec::new();
    for (n, given) in result.not_found.iter().flatten().enumerate() {
        negatives.push(negative(
            given,
            &no_hits,
            briefed,
            Entry { at: format!("not_found[{n}]."), faults: &mut faults },
        ));
    }
    if negatives.is_empty() && !no_hits.is_empty() {
        Entry { at: String::new(), faults: &mut faults }
            .fault("not_found", "a search had no hits, and no control is recorded");
        let unproven = |query| Negative { target: format!("a hit for {query}"), ..Negative::default() };
        let quiet =
            |given| negative(&given, &no_hits, briefed, Entry { at: String::new(), faults: &mut Vec::new() });
        negatives.extend(empty().map(unproven).map(quiet));
    }
    let has_walked = negatives.iter().any(Claim::is_transitive);
    let mut claims = Vec::new();
    for (n, given) in result.findings.iter().flatten().enumerate() {
        claims.push(finding(
            given,
            sources,
            briefed,
            has_walked,
            Entry { at: format!("findings[{n}]."), faults: &mut faults },
        ));
    }
    claims.extend(negatives);
    for (n, search) in searched.iter().enumerate() {
        let mut entry = Entry { at: format!("searched[{n}]."), faults: &mut faults };
        if search.query.trim().is_empty() {
            entry.fault("query", "it is missing, so the search cannot be run again");
        }
        if search.hits.is_none() {
            entry.fault("hits", "it is not a count");
        }
    }
    let blockers =
        result.blockers.iter().flatten().filter(|blocker| !blocker.trim().is_empty()).cloned().collect();
    Checked { claims, searched, blockers, faults }
}

fn exists<'a>(citation: &Citation, sources: &'a Sources) -> Result<&'a Source, String> {
    let name = citation.name();
    let source =
        sources.get(name).ok_or("it was not looked up")?.as_ref().map_err(|why| format!("{name} {why}"))?;
    match (citation, source.lines) {
        (Citation::Artifact { query: "", .. }, _) => {
            Err(format!("{name} comes with neither lines nor a query"))
        }
        (Citation::Artifact { .. }, _) => Ok(source),
        (Citation::Lines { .. }, None) => Err(format!("{name} is not a file, and has no lines")),
        (Citation::Lines { ranges, .. }, Some(lines)) => {
            match ranges.iter().find(|&&(first, last)| first == 0 || first > last || last > lines) {
                None => Ok(source),
                Some((first, last)) => {
                    let range =
                        if first == last { format!("line {first}") } else { format!("lines {first}-{last}") };
                    Err(format!("{name} has {}, and no {range}", text::count(lines as usize, "line")))
                }
            }
        }
    }
}

fn finding(
    given: &Finding,
    sources: &Sources,
    briefed: Briefed,
    has_walked: bool,
    mut entry: Entry,
) -> Claim {
    let mut claim = Claim::new(given.claim.clone(), Basis::Inferred, given.evidence.clone());
    match given.basis.to_lowercase().trim_end_matches('.') {
        "inferred" => {}
        "measured" if briefed.is_bare_name => {
            claim.lower(Basis::Inferred, "it comes from a search for a bare name")
        }
        "measured" => claim.basis = Basis::Measured,
        _ => entry.fault("basis", "it is neither measured nor inferred"),
    }
    if given.confidence.is_empty() || FIGURE.is_match(&given.confidence) {
        entry.fault("confidence", "it has to be words on basis and coverage, never a figure");
    } else {
        claim.confidence = Some(given.confidence.clone());
    }
    if claim.basis == Basis::Measured && !has_walked && claims_unreachable(&given.claim) {
        let why = "it says that something cannot be reached, with no closure or resolver behind it";
        entry.fault("claim", why);
        claim.lower(Basis::Inferred, why);
    }
    let mut reject = |field, why: &str| {
        entry.fault(field, why);
        claim.lower(Basis::Rejected, why);
    };
    if given.claim.is_empty() || ACTIVITY.is_match(&given.claim) {
        reject("claim", "it is not a statement that could be false");
    }
    let cited: Result<Vec<_>, _> =
        citations(&given.evidence).iter().map(|citation| exists(citation, sources)).collect();
    match cited {
        Err(why) => reject("evidence", &why),
        Ok(cited) if cited.is_empty() => reject("evidence", "it has no evidence, so it belongs in prose"),
        Ok(cited) => {
            claim.classes = cited.iter().map(|source| source.class).collect();
            claim.sources = cited.iter().map(|source| source.identity.clone()).collect();
        }
    }
    claim
}

/// The reach that the record bears out, and what is wrong if that is less than was written.
fn reach_of(given: &Negative) -> (Reach, Option<&'static str>) {
    let has_hops = !given.hops_walked.is_empty();
    match Reach::parse(&given.reach) {
        None if given.reach.is_empty() => (Reach::Direct, Some("it is missing")),
        None => (
            Reach::Direct,
            Some("it is none of `no reference to depth N`, `closure over X` and `resolver: X`"),
        ),
        Some(Reach::Depth(2..)) if !has_hops => {
            (Reach::Depth(1), Some("hops_walked does not bear that depth out"))
        }
        Some(Reach::Closure(_)) if !has_hops => (Reach::Direct, Some("a closure needs hops_walked")),
        Some(Reach::Resolver(_)) if given.boundary.is_empty() => {
            (Reach::Direct, Some("a resolver needs a boundary that says what it cannot see"))
        }
        Some(reach) => (reach, None),
    }
}

fn negative(given: &Negative, no_hits: &HashSet<&str>, briefed: Briefed, mut entry: Entry) -> Claim {
    let (reach, shortfall) = reach_of(given);
    let mut claim = Claim::new(format!("Not found: {}", given.target), Basis::Absent, given.control.clone());
    // A history child that searches today's files has made one more code reading.
    let reads_code = briefed.class == EvidenceClass::History && !OVER_COMMITS.is_match(&given.control);
    claim.classes.insert(if reads_code { EvidenceClass::Code } else { briefed.class });
    let mut doubt = |field, why| {
        entry.fault(field, why);
        claim.lower(Basis::Inconclusive, why);
    };
    match given.control_fired {
        _ if given.target.is_empty() => doubt("target", "it does not say what was looked for"),
        _ if given.control.is_empty() => doubt("control", "no control is recorded"),
        None => doubt("control_fired", "it does not say whether the control fired"),
        Some(true) if no_hits.contains(given.control.as_str()) => {
            doubt("control_fired", "searched gives the control no hits")
        }
        Some(false) => claim.lower(Basis::Inconclusive, "its control did not fire"),
        Some(true) => {}
    }
    if claim.basis == Basis::Absent {
        if let Some(why) = shortfall {
            entry.fault("reach", why);
            claim.lowered = Some(format!("its reach is cut back: {why}"));
        }
        let mut limits = reach.to_string();
        if !reach.is_transitive() && (A_PATH.is_match(&given.target) || claims_unreachable(&given.target)) {
            entry.fault("target", "it is about reachability, which takes a closure or a resolver");
            limits += ", so a path may still exist";
        }
        if !given.boundary.is_empty() {
            limits += &format!("; boundary: {}", given.boundary);
        }
        claim.statement += &format!(" ({limits})");
        if briefed.is_bare_name {
            claim.lower(Basis::Inferred, "it comes from a search for a bare name");
        }
    }
    claim.reach = Some(reach);
    claim
}

/// The negative for a description that nothing fits.
pub fn nothing_matches(description: &str, command: &str, control: Option<(&str, bool)>) -> Claim {
    let statement = format!("Nothing matches \"{description}\" among what this lists: {command}");
    let mut claim =
        Claim::new(statement, Basis::Absent, control.map_or("", |(control, _)| control).to_owned());
    claim.reach = Some(Reach::Direct);
    match control {
        None => {
            claim.lower(Basis::Inconclusive, "no control was given, so the command may never have worked")
        }
        Some((_, false)) => claim.lower(Basis::Inconclusive, "its control did not fire"),
        Some((_, true)) => {}
    }
    claim
}
