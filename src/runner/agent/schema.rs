//! The shape that an agent's summary must have.

use serde_json::Value;

use crate::rundir::{Error, Result};

pub struct Schema {
    json: Value,
    text: String,
    validator: jsonschema::Validator,
}

impl Schema {
    /// Compiles a JSON Schema for an object with a `stop` property.
    pub fn new(mut json: Value) -> Result<Self> {
        let unusable =
            |why: String| Error::refused(format!("the summary schema {why}"), "Correct the schema");
        if json["properties"].get("stop").is_none() {
            return Err(unusable("has no `stop` property".into()));
        }
        let validator =
            jsonschema::validator_for(&json).map_err(|error| unusable(format!("is not valid: {error}")))?;
        // Claude Code will not start when the schema names a draft that it does not know.
        if let Some(root) = json.as_object_mut() {
            root.remove("$schema");
        }
        Ok(Self { text: json.to_string(), json, validator })
    }

    pub fn json(&self) -> &Value {
        &self.json
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }

    /// The first way in which `summary` breaks the schema.
    pub(super) fn fault(&self, summary: &Value) -> Option<String> {
        let error = self.validator.validate(summary).err()?;
        Some(match error.instance_path().as_str() {
            "" => error.masked().to_string(),
            path => format!("{path}: {}", error.masked()),
        })
    }
}
