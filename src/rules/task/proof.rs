//! What counts as proof of a criterion, and when it lapses.

use jiff::Timestamp;

use crate::rundir::task::contract::{self, Criterion, ProofClass};
use crate::rundir::task::history::Proof;
use crate::rundir::task::{Task, word};
use crate::rundir::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Unproven,
    /// The code or the criterion changed after it.
    Stale,
    /// A file that it rests on changed.
    Damaged,
    Failed,
    Unrecorded,
    Proven,
}

impl State {
    pub fn word(self) -> &'static str {
        match self {
            Self::Unproven => "unproven",
            Self::Stale => "stale",
            Self::Damaged => "evidence changed",
            Self::Failed => "failed",
            Self::Unrecorded => "needs a recording",
            Self::Proven => "proven",
        }
    }
}

/// A criterion's latest proof, and what it is worth now.
#[derive(Clone, Copy, Debug)]
pub struct Found<'a> {
    pub state: State,
    pub proof: Option<&'a Proof>,
}

impl Found<'_> {
    pub fn is_proven(&self) -> bool {
        self.state == State::Proven
    }
}

pub fn standing<'a>(task: &'a Task, criterion: &Criterion) -> Found<'a> {
    let proof = task.proofs().rfind(|proof| proof.criterion == criterion.id);
    let is_damaged = |file: &String| task.seen().is_some_and(|seen| seen.damaged.contains(file));
    let state = match proof {
        None => State::Unproven,
        Some(proof) if Some(&*proof.tree) != task.tree() || proof.criterion_sha256 != criterion.sha256() => {
            State::Stale
        }
        Some(proof) if proof.kept().any(|kept| is_damaged(&kept.file)) => State::Damaged,
        Some(proof) if proof.failure.is_some() => State::Failed,
        Some(proof) if criterion.is_visible && proof.recording.is_none() => State::Unrecorded,
        Some(_) => State::Proven,
    };
    Found { state, proof }
}

/// In the contract's order. Empty while there is no readable contract.
pub fn standings(task: &Task) -> Vec<(Criterion, Found<'_>)> {
    let criteria = task.contract.iter().flat_map(|plan| contract::parse(&plan.text)).flatten();
    criteria.map(|criterion| (criterion.clone(), standing(task, &criterion))).collect()
}

/// What is offered as proof.
#[derive(Clone, Copy, Debug)]
pub enum Offer<'a> {
    Command(&'a [String]),
    Artifact { sha256: &'a str },
}

/// Passes an offer that is of the criterion's own class.
pub fn admit(task: &Task, criterion: &Criterion, class: ProofClass, offer: Offer<'_>) -> Result<()> {
    let (id, wanted) = (&criterion.id, word(&criterion.class));
    let is_same = |proof: &Proof| match offer {
        Offer::Command(argv) => proof.command.as_deref() == Some(argv),
        Offer::Artifact { sha256 } => proof.evidence.sha256 == sha256,
    };
    let others = standings(task);
    let mut in_use = others
        .iter()
        .filter(|(other, found)| other.id != *id && matches!(found.state, State::Proven | State::Unrecorded));
    let borrowed = in_use.find(|(other, found)| other.class != class && found.proof.is_some_and(is_same));
    let can_be_run = matches!(class, ProofClass::SourceStatic | ProofClass::Test | ProofClass::Database);
    let problem = match (offer, borrowed) {
        _ if class != criterion.class => {
            format!("{id} needs {wanted} proof, and {} does not stand in for it", word(&class))
        }
        (Offer::Artifact { .. }, _) if can_be_run => {
            format!("{wanted} proof is a command that unitboard runs, not a file")
        }
        // The owner accepted the contract's own commands for their classes.
        (_, Some((other, _))) if criterion.command.is_none() => {
            format!("this is already the {} proof of {}", word(&other.class), other.id)
        }
        _ => return Ok(()),
    };
    Err(Error::refused(problem, format!("Give {wanted} proof of: {}", criterion.scenario)))
}

/// Refuses a file that was kept for other code and has not been written since.
pub fn admit_file(task: &Task, sha256: &str, modified: Timestamp) -> Result<()> {
    let is_older = |proof: &Proof| Some(&*proof.tree) != task.tree() && modified <= proof.at;
    if task.proofs().any(|proof| is_older(proof) && proof.kept().any(|kept| kept.sha256 == sha256)) {
        return Err(Error::refused("this file was made before the last edit", "Make it again"));
    }
    Ok(())
}

/// Whether a file that opens with these bytes is an MP4 or QuickTime video, WebM, Ogg, a GIF or an asciicast.
pub fn is_recording(head: &[u8]) -> bool {
    let first_line = head.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let is_cast = |header: serde_json::Value| {
        header["version"].is_u64() && (header["width"].is_u64() || header["term"].is_object())
    };
    head.get(4..8) == Some(b"ftyp")
        || [&b"\x1a\x45\xdf\xa3"[..], b"OggS", b"GIF89a"].iter().any(|magic| head.starts_with(magic))
        || serde_json::from_slice(first_line).is_ok_and(is_cast)
}
