//! A finding's `evidence` field, and what looking it up can show.

use std::sync::LazyLock;

use foldhash::HashMap;
use regex::Regex;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Citation<'a> {
    /// First and last lines, as written.
    Lines { path: &'a str, ranges: Vec<(u64, u64)> },
    /// A file, folder or commit, and the query that gave the result. The query may have been left out.
    Artifact { name: &'a str, query: &'a str },
}

/// Agreement corroborates only across these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EvidenceClass {
    /// Source, and whatever is generated from it.
    Code,
    History,
    Runtime,
}

/// What a cited name turned out to be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// The same for two names of one file or commit.
    pub identity: String,
    pub class: EvidenceClass,
    /// `None` for a folder or a commit.
    pub lines: Option<u64>,
}

/// Each cited name, or why it cannot be evidence.
pub type Sources = HashMap<String, Result<Source, String>>;

impl EvidenceClass {
    pub fn word(self) -> &'static str {
        match self {
            Self::Code => "code reading",
            Self::History => "history",
            Self::Runtime => "runtime",
        }
    }
}

impl<'a> Citation<'a> {
    pub fn name(&self) -> &'a str {
        match self {
            Self::Lines { path: name, .. } | Self::Artifact { name, .. } => name,
        }
    }
}

static LINES: LazyLock<Regex> = LazyLock::new(|| {
    let range = r"[0-9]+(?: ?[-–] ?L?[0-9]+)?";
    Regex::new(&format!(r"(?::L?|#L)({range}(?:, ?{range}\b)*)(?::[0-9]+)?")).expect("the pattern is valid")
});

fn unquoted(name: &str) -> &str {
    name.trim().trim_matches(['`', '"', '\''])
}

/// `a.rs:3-9`, `boot.log via grep ready`, or several of those with `;` between them and any query last.
pub fn citations(evidence: &str) -> Vec<Citation<'_>> {
    let (names, query) = evidence.split_once(" via ").unwrap_or((evidence, ""));
    let parts = names.split(';').map(str::trim).filter(|part| !part.is_empty());
    parts.flat_map(|part| part_citations(part, query.trim())).collect()
}

fn part_citations<'a>(part: &'a str, query: &'a str) -> Vec<Citation<'a>> {
    let (mut cited, mut from) = (Vec::new(), 0);
    for found in LINES.captures_iter(part) {
        let before = &part[from..found.get_match().start()];
        // Only the first path can have spaces in it. A later one follows words of some kind.
        let path = if from == 0 {
            before
        } else {
            before.rsplit([' ', ',']).next().unwrap_or(before).trim_start_matches('(')
        };
        if from == 0 && [": ", ", ", " (", " — "].iter().any(|mark| path.contains(mark)) {
            break;
        }
        let line = |digits: &str| digits.trim_matches([' ', 'L']).parse().unwrap_or(u64::MAX);
        let range = |range: &str| {
            range.split_once(['-', '–']).map_or((line(range), line(range)), |(a, b)| (line(a), line(b)))
        };
        cited
            .push(Citation::Lines { path: unquoted(path), ranges: found[1].split(',').map(range).collect() });
        from = found.get_match().end();
    }
    if cited.is_empty() {
        let part = part.trim_prefix("commit ");
        let (name, query) =
            if query.is_empty() { part.split_once(' ').unwrap_or((part, "")) } else { (part, query) };
        cited.push(Citation::Artifact {
            name: unquoted(name.trim_end_matches([':', ','])),
            query: query.trim(),
        });
    }
    cited
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_place_in_the_field_is_a_citation() {
        let lines = |path, ranges: &[(u64, u64)]| Citation::Lines { path, ranges: ranges.to_vec() };
        assert_eq!(citations("`my dir/a.ts:120–133`"), [lines("my dir/a.ts", &[(120, 133)])]);
        assert_eq!(
            citations("a.rs#L3-L4, 9 (calls b.rs:7:2)"),
            [lines("a.rs", &[(3, 4), (9, 9)]), lines("b.rs", &[(7, 7)])]
        );
        assert_eq!(
            citations("a.rs:1; boot log via grep 12:30; wc"),
            [lines("a.rs", &[(1, 1)]), Citation::Artifact { name: "boot log", query: "grep 12:30; wc" }]
        );
        assert_eq!(
            citations("boot.log: grep 12:30"),
            [Citation::Artifact { name: "boot.log", query: "grep 12:30" }]
        );
        assert_eq!(citations("a.rs"), [Citation::Artifact { name: "a.rs", query: "" }]);
        assert_eq!(citations(" ; "), []);
    }
}
