//! An investigation's plan: a plan file, or the `[job]` table that is made from it.

use serde::{Deserialize, Deserializer, Serialize};

use crate::rundir::ids::number;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Band {
    /// One pass, with no children
    Light,
    /// Two to four children and a reconciler, for at most two rounds
    #[default]
    Normal,
    /// Also refuters and a coverage auditor, for at most three rounds
    Deep,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Plan {
    pub question: String,
    pub band: Band,
    /// The very thing that the question is about. Every brief carries it unchanged.
    pub instance: Option<String>,
    /// Words that may fit several things, or none.
    pub description: Option<String>,
    /// A shell command that prints a line for each thing that fits the description.
    pub candidates: Option<String>,
    /// A variant of that command that is sure to print something.
    pub control: Option<String>,
    /// Cover every candidate instead of asking which was meant.
    pub unattended: bool,
    /// Generated registries and indexes, relative to the repository.
    #[serde(deserialize_with = "one_or_more")]
    pub indexes: Vec<String>,
    /// How many search hits a child may read before it stops.
    pub hit_budget: Option<u32>,
    #[serde(rename = "slice", skip_serializing_if = "Vec::is_empty")]
    pub slices: Vec<Slice>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Axis {
    #[serde(alias = "by-surface")]
    Surface,
    #[serde(alias = "by-symbol")]
    Symbol,
    #[serde(alias = "by-data-flow", alias = "data_flow", alias = "dataflow")]
    DataFlow,
    #[serde(alias = "by-history")]
    History,
    #[serde(alias = "by-runtime-evidence")]
    Runtime,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Slice {
    pub axis: Axis,
    /// Paths, a definition site, a value, a range of commits, or artifacts.
    #[serde(deserialize_with = "one_or_more")]
    pub over: Vec<String>,
    /// The question as this slice puts it.
    #[serde(default)]
    pub question: Option<String>,
}

fn one_or_more<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a string or a list of strings")]
    enum Given {
        One(String),
        More(Vec<String>),
    }
    Ok(match Given::deserialize(from)? {
        Given::One(one) => vec![one],
        Given::More(more) => more,
    })
}

impl Band {
    pub fn word(self) -> &'static str {
        match self {
            Self::Light => "light",
            Self::Normal => "normal",
            Self::Deep => "deep",
        }
    }

    pub fn rounds(self) -> usize {
        match self {
            Self::Light => 1,
            Self::Normal => 2,
            Self::Deep => 3,
        }
    }
}

impl Axis {
    pub fn word(self) -> &'static str {
        match self {
            Self::Surface => "surface",
            Self::Symbol => "symbol",
            Self::DataFlow => "data-flow",
            Self::History => "history",
            Self::Runtime => "runtime",
        }
    }
}

/// Where a symbol is defined: `path:line:name`, `path:line` or `path:name`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site<'a> {
    pub path: &'a str,
    pub line: Option<usize>,
    pub name: Option<&'a str>,
}

impl<'a> Site<'a> {
    /// `None` for a bare name, such as `POST` or `Cart::total`.
    pub fn parse(symbol: &'a str) -> Option<Self> {
        let (path, rest) = symbol.trim().split_once(':')?;
        if path.is_empty() || rest.is_empty() || rest.starts_with(':') {
            return None;
        }
        let (first, after) = rest.split_once(':').unwrap_or((rest, ""));
        let line = number(first);
        let name = if line.is_some() { after } else { rest };
        Some(Self { path, line, name: Some(name).filter(|name| !name.is_empty()) })
    }
}

/// The revisions that a history slice names, as in `v1..HEAD -- src`.
pub fn revisions(range: &str) -> impl Iterator<Item = &str> {
    let words =
        range.split_whitespace().take_while(|&word| word != "--").filter(|word| !word.starts_with('-'));
    let ends = words.flat_map(|word| word.split("..")).map(|end| end.trim_start_matches(['.', '^']));
    ends.filter(|end| !end.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_site_needs_a_file() {
        let parts = |symbol| Site::parse(symbol).map(|site| (site.path, site.line, site.name));
        assert_eq!(parts("a/b.ts:12:POST"), Some(("a/b.ts", Some(12), Some("POST"))));
        assert_eq!(parts("a.rs:Cart::total"), Some(("a.rs", None, Some("Cart::total"))));
        assert_eq!(parts("a.rs:7"), Some(("a.rs", Some(7), None)));
        assert_eq!(["POST", "Cart::total", ":key", "a.rs:"].map(parts), [None; 4]);
    }

    #[test]
    fn a_range_names_its_ends() {
        assert_eq!(Vec::from_iter(revisions("v1.2...HEAD --first-parent -- src")), ["v1.2", "HEAD"]);
    }
}
