//! The agents of a review, and the summaries that they return.

use serde::Deserialize;
use serde_json::json;

use crate::rules::gaps::Proposed;
use crate::rundir::gaps::Reading;
use crate::rundir::{Id, Result};
use crate::runner::Role;

const UNIT: &str = "unit";
const VERIFIER: &str = "verifier";
const CRITIC: &str = "critic";
const OVERLAP: &str = "overlap";
const MARKER: &str = "marker";
const SECOND_READ: &str = "second-read";
const FAITHFULNESS: &str = "faithfulness";
pub const ROLES: [&str; 7] = [UNIT, VERIFIER, CRITIC, OVERLAP, MARKER, SECOND_READ, FAITHFULNESS];

pub struct Roles {
    pub unit: Role,
    pub verifier: Role,
    pub critic: Role,
    pub overlap: Role,
    pub marker: Role,
    pub second_read: Role,
    pub faithfulness: Role,
}

impl Roles {
    pub fn new() -> Result<Self> {
        let (text, list) = (Role::text, Role::list);
        let (string, reading) = (json!({"type": "string"}), Role::one_of(&["COVERS", "BORDERLINE", "CLEAR"]));
        let gap = Role::object(json!({
            "title": text(120), "topic": text(60), "question": text(1200),
            "priority": {"type": "integer", "enum": [1, 2, 3]}, "covers_held": {"type": "boolean"},
        }));
        let unit = json!({
            "unit": string, "report_path": string, "items": {"type": "integer"},
            "non_benign": list(text(600)), "open": list(text(300)),
        });
        let verifier = json!({
            "unit": string, "item": text(600), "verdict": Role::one_of(&["CONFIRMED", "PARTLY", "REFUTED"]),
            "reasoning": text(1200), "report_path": string,
        });
        let rows = |fields| list(Role::object(fields));
        Ok(Self {
            unit: Role::new(UNIT, unit)?,
            verifier: Role::new(VERIFIER, verifier)?,
            critic: Role::new(
                CRITIC,
                json!({"report_path": string, "corrections": list(text(600)), "gaps": list(gap)}),
            )?,
            overlap: Role::new(
                OVERLAP,
                json!({"readings": rows(json!({"id": string, "reading": reading, "over": string}))}),
            )?,
            marker: Role::new(MARKER, json!({"marked": list(string.clone())}))?,
            second_read: Role::new(
                SECOND_READ,
                json!({"readings": rows(json!({"id": string, "reading": reading}))}),
            )?,
            faithfulness: Role::new(
                FAITHFULNESS,
                json!({"corrections": rows(json!({"id": string, "correction": text(600)})), "missing": list(text(600))}),
            )?,
        })
    }
}

#[derive(Deserialize)]
pub struct UnitSummary {
    pub non_benign: Vec<String>,
}

#[derive(Deserialize)]
pub struct CriticSummary {
    pub gaps: Vec<Proposed>,
}

#[derive(Deserialize)]
pub struct Marks {
    pub marked: Vec<Id>,
}

#[derive(Default, Deserialize)]
pub struct Readings {
    readings: Vec<Read>,
}

#[derive(Deserialize)]
struct Read {
    id: Id,
    reading: Reading,
    #[serde(default)]
    over: String,
}

impl Readings {
    /// The gravest reading of `id`, and the stop that it names. An id that was left out is not clear.
    pub fn of(&self, id: &Id) -> (Reading, &str) {
        let rows = self.readings.iter().filter(|row| row.id == *id);
        rows.min_by_key(|row| row.reading as u8)
            .map_or((Reading::Borderline, ""), |row| (row.reading, &row.over))
    }
}

#[derive(Deserialize)]
pub struct Faithfulness {
    pub corrections: Vec<Correction>,
    pub missing: Vec<String>,
}

#[derive(Deserialize)]
pub struct Correction {
    pub id: String,
    pub correction: String,
}
