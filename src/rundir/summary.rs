//! The summary that an agent returns.

use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::report::Verdict;

/// Kept as JSON text, with what every row needs read out. As a tree it would take five times the room.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Box<RawValue>")]
pub struct Summary {
    json: Box<RawValue>,
    claims: Box<[Box<str>]>,
    verdict: Option<Verdict>,
}

/// Any type will do in either field, so that an odd value in one does not hide the other.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Gist {
    non_benign: Value,
    verdict: Value,
}

impl Summary {
    /// As one of a method's own types, if it fits.
    pub fn read<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(self.json.get()).ok()
    }

    /// The `non_benign` lines of a unit's summary. Claim `n` belongs to verifier `V-<unit>-<n>`.
    pub fn claims(&self) -> &[Box<str>] {
        &self.claims
    }

    pub fn verdict(&self) -> Option<Verdict> {
        self.verdict
    }

    /// The strings of one of its lists.
    pub fn list(&self, field: &str) -> Vec<String> {
        let fields: foldhash::HashMap<compact_str::CompactString, &RawValue> =
            serde_json::from_str(self.json.get()).unwrap_or_default();
        let list = fields.get(field).and_then(|list| serde_json::from_str(list.get()).ok());
        list.into_iter().flat_map(strings).collect()
    }
}

fn strings(list: Value) -> impl Iterator<Item = String> {
    let items = if let Value::Array(items) = list { items } else { Vec::new() };
    items.into_iter().filter_map(|item| if let Value::String(text) = item { Some(text) } else { None })
}

impl From<Box<RawValue>> for Summary {
    fn from(json: Box<RawValue>) -> Self {
        let Gist { non_benign, verdict } = serde_json::from_str(json.get()).unwrap_or_default();
        let verdict = verdict.is_string().then(|| Verdict::deserialize(verdict).ok()).flatten();
        Self { json, claims: strings(non_benign).map(Into::into).collect(), verdict }
    }
}

impl From<Value> for Summary {
    fn from(value: Value) -> Self {
        serde_json::value::to_raw_value(&value).expect("a value has only string keys").into()
    }
}

impl Serialize for Summary {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.json.serialize(serializer)
    }
}

impl PartialEq for Summary {
    fn eq(&self, other: &Self) -> bool {
        self.json.get() == other.json.get()
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.json.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_odd_field_hides_no_other() {
        let summary = Summary::from(json!({"non_benign": ["a \"b\"", 7], "verdict": 1, "open": ["c", null]}));
        assert_eq!((summary.claims(), summary.verdict()), (&["a \"b\"".into()][..], None));
        assert_eq!((summary.list("open"), summary.list("verdict")), (vec!["c".to_owned()], vec![]));
        let summary = Summary::from(json!({"non_benign": "a", "verdict": "PARTLY"}));
        assert_eq!((summary.claims().len(), summary.verdict()), (0, Some(Verdict::Partly)));
    }
}
