//! What a child returns. It is read loosely, so that the contract's rules can name each thing that is wrong.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::rundir::files::json_error;
use crate::rundir::ids::number;
use crate::rundir::{Result, text};

/// A list is `None` when its field is missing, which is not the same as saying that it is empty.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, expecting = "one JSON object with question, findings, searched, not_found and blockers")]
pub struct ChildResult {
    #[serde(deserialize_with = "words")]
    pub question: String,
    pub findings: Option<Vec<Finding>>,
    pub searched: Option<Vec<Search>>,
    pub not_found: Option<Vec<Negative>>,
    pub blockers: Option<Vec<String>>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, expecting = "an object with claim, evidence, basis and confidence")]
pub struct Finding {
    #[serde(deserialize_with = "words")]
    pub claim: String,
    #[serde(deserialize_with = "words")]
    pub evidence: String,
    #[serde(deserialize_with = "words")]
    pub basis: String,
    #[serde(deserialize_with = "words")]
    pub confidence: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, expecting = "an object with query, tool and hits")]
pub struct Search {
    pub query: String,
    pub tool: String,
    #[serde(deserialize_with = "count")]
    pub hits: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, expecting = "an object with target, control, control_fired and reach")]
pub struct Negative {
    #[serde(deserialize_with = "words")]
    pub target: String,
    #[serde(deserialize_with = "words")]
    pub control: String,
    pub control_fired: Option<bool>,
    #[serde(deserialize_with = "words")]
    pub reach: String,
    #[serde(deserialize_with = "words")]
    pub hops_walked: String,
    #[serde(deserialize_with = "words")]
    pub boundary: String,
}

/// Any value as trimmed text: nothing for null, and a list joined by semicolons.
fn words<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    fn flat(value: &Value) -> String {
        match value {
            Value::Null => String::new(),
            Value::String(words) => words.trim().to_owned(),
            Value::Array(items) => text::join(items.iter().map(flat).filter(|item| !item.is_empty()), "; "),
            other => other.to_string(),
        }
    }
    Ok(flat(&Value::deserialize(from)?))
}

/// A whole number, also as `"41"` or `41.0`. Anything else is no count.
fn count<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u64>, D::Error> {
    words(from).map(|digits| number(digits.trim_suffix(".0")))
}

impl ChildResult {
    /// The file called `name`: one JSON object, alone or in the one fenced block of a Markdown reply.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        let text = text::decode(name, bytes)?;
        let is_fence = |line: &str| line.trim_start().starts_with("```");
        let is_fenced = text.lines().filter(|line| is_fence(line)).count() == 2;
        let mut is_inside = !is_fenced;
        // Lines outside the fence are blanked, so that an error still names the right line.
        let kept = text.lines().map(|line| {
            is_inside ^= is_fenced && is_fence(line);
            if is_inside && !is_fence(line) { line } else { "" }
        });
        let json = text::join(kept, "\n");
        let remedy = "Make the file one JSON object in the shape of the result contract";
        // Serde would take a list for a struct, field by field.
        if json.trim_start().starts_with('[') {
            return Err(crate::rundir::Error::refused("this is a list, not one result", remedy).in_file(name));
        }
        serde_json::from_str(&json).map_err(|error| json_error(name, &error, remedy))
    }
}

/// How far a negative was followed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reach {
    /// The search itself and nothing beyond it: the narrowest that a negative can be.
    Direct,
    Depth(u32),
    Closure(String),
    Resolver(String),
}

impl Reach {
    pub fn parse(words: &str) -> Option<Self> {
        let after = |opening: &str| {
            let rest =
                words.get(opening.len()..).filter(|_| words[..opening.len()].eq_ignore_ascii_case(opening));
            rest.map(|rest| rest.trim().trim_end_matches('.')).filter(|rest| !rest.is_empty())
        };
        let depth =
            after("no reference to depth").and_then(|rest| number(rest.split([' ', ',', ';', ':']).next()?));
        let depth = depth.map(|depth| if depth == 0 { Self::Direct } else { Self::Depth(depth) });
        depth
            .or_else(|| after("closure over ").map(|boundary| Self::Closure(boundary.to_owned())))
            .or_else(|| after("resolver:").map(|name| Self::Resolver(name.to_owned())))
    }

    /// Whether it can bear a claim that something cannot be reached.
    pub fn is_transitive(&self) -> bool {
        matches!(self, Self::Closure(_) | Self::Resolver(_))
    }
}

impl std::fmt::Display for Reach {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Direct => f.write_str("no direct reference"),
            Self::Depth(depth) => write!(f, "no reference to depth {depth}"),
            Self::Closure(boundary) => write!(f, "closure over {boundary}"),
            Self::Resolver(name) => write!(f, "resolver: {name}"),
        }
    }
}
