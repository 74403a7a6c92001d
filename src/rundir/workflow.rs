//! The value that a finished review workflow returns.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::files::json_error;
use super::gaps::Gap;
use super::report::Verdict;
use super::{Error, Id, Result, Tag};

/// The six lists are required: were one renamed, its stops would go unlogged.
#[derive(Clone, Debug, Deserialize)]
pub struct Returned {
    pub tag: Tag,
    pub stopped: Vec<Id>,
    pub no_result: Vec<Id>,
    pub verifier_stopped: Vec<Id>,
    pub verifier_no_result: Vec<Id>,
    pub critic_stopped: Vec<Id>,
    pub critic_no_result: Vec<Id>,
    pub gaps_for_owner: Vec<Gap>,
    #[serde(default)]
    pub rerun_prompts: BTreeMap<Id, String>,
    #[serde(default)]
    pub units: Vec<Unit>,
    #[serde(default)]
    pub critics: Vec<Critic>,
    /// The one checker that was run again, and its verdict if it is a verifier.
    pub rerun: Option<Id>,
    #[serde(default)]
    pub verdicts: Vec<Verified>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Unit {
    pub unit: Id,
    pub non_benign: Vec<String>,
    #[serde(default)]
    pub open: Vec<String>,
    /// In the order of the claims, less those whose verifier was stopped or returned nothing.
    #[serde(default)]
    pub verdicts: Vec<Verified>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Verified {
    pub verdict: Verdict,
    #[serde(default)]
    pub item: String,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Critic {
    pub report: String,
    #[serde(default)]
    pub corrections: Vec<String>,
}

impl Returned {
    /// Reads the value itself, or a file that holds it as `result`.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        let remedy =
            "Give the workflow's whole returned value. For one that returned nothing, use `unitboard halted`";
        let mut value: Value =
            serde_json::from_str(text).map_err(|error| json_error(name, &error, remedy))?;
        let parsed = match value.get_mut("result").map(Value::take) {
            Some(Value::String(inner)) => serde_json::from_str(&inner),
            inner => serde_json::from_value::<Self>(inner.unwrap_or(value)),
        };
        let returned = parsed.map_err(|error| Error::refused(error.to_string(), remedy).in_file(name))?;
        let ids = returned
            .stops()
            .chain(returned.no_results())
            .chain(returned.rerun_prompts.keys())
            .chain(&returned.rerun);
        for name_in_file in ids.map(Id::as_str).chain([returned.tag.as_str()]) {
            name_in_file.parse::<Id>().map_err(|error| error.in_file(name))?;
        }
        Ok(returned)
    }

    pub fn stops(&self) -> impl Iterator<Item = &Id> {
        self.stopped.iter().chain(&self.verifier_stopped).chain(&self.critic_stopped)
    }

    pub fn no_results(&self) -> impl Iterator<Item = &Id> {
        self.no_result.iter().chain(&self.verifier_no_result).chain(&self.critic_no_result)
    }
}
