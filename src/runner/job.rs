//! What a method asks of the engine, and what it gets back.

use std::path::PathBuf;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::agent::Schema;
use super::git::{ObjectId, Worktree};
use crate::rundir::summary::Summary;
use crate::rundir::{Error, Id, Result};

/// A kind of agent: its name under `[roles]` in the settings, and the shape of its summary.
#[derive(Clone)]
pub struct Role {
    pub name: &'static str,
    pub schema: Arc<Schema>,
}

impl Role {
    /// `fields` maps each field of the summary to its JSON schema. The `stop` field is added.
    pub fn new(name: &'static str, mut fields: Value) -> Result<Self> {
        fields["stop"] = Self::one_of(&["none", "safety-classifier", "policy-hook", "reviewer"]);
        Ok(Self { name, schema: Arc::new(Schema::new(Self::object(fields))?) })
    }

    /// An object with exactly these fields, which is what the CLIs' strict modes accept.
    pub fn object(fields: Value) -> Value {
        let names: Vec<&String> = fields.as_object().into_iter().flat_map(|fields| fields.keys()).collect();
        json!({"type": "object", "additionalProperties": false, "required": names, "properties": fields})
    }

    pub fn text(most_chars: usize) -> Value {
        json!({"type": "string", "maxLength": most_chars})
    }

    pub fn list(items: Value) -> Value {
        json!({"type": "array", "items": items})
    }

    pub fn one_of(words: &[&str]) -> Value {
        json!({"type": "string", "enum": words})
    }
}

/// Where an agent works, and so what it may touch besides its report.
#[derive(Clone, Default)]
pub enum Workplace {
    /// It reads the repository and the run directory.
    #[default]
    Repository,
    /// It reads this folder, such as a worktree under review, and the run directory.
    Reads(PathBuf),
    /// It edits this worktree. A second attempt starts again from the commit, with nothing carried over.
    Edits(Worktree, ObjectId),
    /// It reads this folder and nothing else.
    Artifacts(PathBuf),
}

/// One agent's work.
#[derive(Clone)]
pub struct Job {
    /// A recorded spec's id, or a checker's: `V-<unit>-<n>` or `X-...`.
    pub id: Id,
    pub role: Role,
    /// It names the report by [`Engine::report_path`](super::Engine::report_path).
    pub prompt: String,
    pub workplace: Workplace,
    /// A verifier's claim.
    pub claim: Option<String>,
    /// The units whose reports it reads. It does not start once any of them is stopped.
    pub reads: Vec<Id>,
    /// The ids that it is told of without reading their reports.
    pub about: Vec<Id>,
}

impl Job {
    pub fn new(id: Id, role: &Role, prompt: String) -> Self {
        let role = role.clone();
        Self {
            id,
            role,
            prompt,
            workplace: Workplace::default(),
            claim: None,
            reads: Vec::new(),
            about: Vec::new(),
        }
    }
}

/// How a job came out. Anything but `Done` is already in the log, or bars the id, and so is with the owner.
#[derive(Clone, Debug, PartialEq)]
pub enum Ended {
    /// With its summary, which fits the role's schema.
    Done(Summary),
    Stopped,
    NoResult,
    /// It did not start, for this reason.
    Held(Error),
}

impl Ended {
    /// The summary, if the job is done.
    pub fn summary<T: DeserializeOwned>(&self) -> Option<T> {
        match self {
            Self::Done(summary) => summary.read(),
            _ => None,
        }
    }

    pub fn word(&self) -> &'static str {
        match self {
            Self::Done(_) => "done",
            Self::Stopped => "stopped",
            Self::NoResult => "no-result",
            Self::Held(_) => "held",
        }
    }
}
