//! The classes of hunks, and which reviews a change needs.

use foldhash::HashMap;

use super::checkpoints::{self, OVERRULE};
use super::ladder::{self, Need};
use crate::rundir::task::history::{HunkClass, Submission};
use crate::rundir::task::{Event, Risk, Stage, Task};
use crate::rundir::{Error, Id, sums};

/// The reviewers who follow the agent's own audit, each with the tier from which it runs.
const RUNGS: [(&str, Risk); 4] =
    [("tests", Risk::R2), ("reuse", Risk::R2), ("independent", Risk::R3), ("security", Risk::R4)];

/// Names a hunk by its file and lines, so that it keeps its class when an edit above it moves it.
pub fn hunk_id(path: &str, hunk: &str) -> String {
    let lines =
        hunk.strip_prefix("@@").and_then(|rest| rest.split_once('\n')).map_or(hunk, |(_, lines)| lines);
    sums::hex_hash(format!("{path}\0{lines}"))[..10].to_owned()
}

/// The latest class of each hunk under the present contract.
pub fn classes(task: &Task) -> HashMap<&str, HunkClass> {
    let mut classes = HashMap::default();
    for event in &task.history {
        if let Event::Classed { contract, class, hunks } = event
            && contract == task.contract_sha256()
        {
            classes.extend(hunks.iter().map(|hunk| (hunk.as_str(), *class)));
        }
    }
    classes
}

pub fn rungs(task: &Task) -> impl Iterator<Item = &'static str> {
    RUNGS.into_iter().filter(|&(_, from)| task.brief.risk >= from).map(|(name, _)| name)
}

pub fn reviewer(rung: &str, round: usize) -> Id {
    Id::new(format!("X-{rung}-{round}"))
}

/// The first self-audit of each pair of contract and tree. Handing one in again buys no second opinion.
pub fn rounds(task: &Task) -> Vec<&Submission> {
    let mut rounds: Vec<&Submission> = Vec::new();
    for event in &task.history {
        if let Event::Submitted(audit @ Submission { stage: Stage::Review, .. }) = event
            && !rounds.iter().any(|round| (&round.contract, &round.tree) == (&audit.contract, &audit.tree))
        {
            rounds.push(audit);
        }
    }
    rounds
}

/// The round, from 1, that is about the code as it is now, if all its hunks are still classed required.
pub fn round(task: &Task) -> Option<usize> {
    let (rounds, classes) = (rounds(task), classes(task));
    let is_required = |hunk: &String| classes.get(hunk.as_str()) == Some(&HunkClass::Required);
    let is_current = |audit: &&Submission| {
        audit.contract == task.contract_sha256()
            && audit.tree.as_deref() == task.tree()
            && audit.hunks.iter().all(is_required)
    };
    rounds.iter().position(is_current).map(|at| at + 1)
}

pub fn findings<'a>(task: &'a Task, reviewer: &Id) -> Option<&'a [String]> {
    task.history.iter().rev().find_map(|event| match event {
        Event::Reviewed { id, findings } if id == reviewer => Some(findings.as_slice()),
        _ => None,
    })
}

/// A stop or no-result of a needed reviewer. One from an earlier round counts, or an edit would send the same
/// work out again under a new id.
fn bar(task: &Task) -> Option<Error> {
    let is_needed = |id: &&Id| rungs(task).any(|rung| id.starts_with(&format!("X-{rung}-")));
    task.log.events.iter().map(|event| &event.id).filter(is_needed).find_map(|id| ladder::bar(task, id))
}

pub fn is_overruled(task: &Task) -> bool {
    checkpoints::blocks(task).iter().any(|(decision, disputed)| {
        *disputed == task.tree()
            && checkpoints::typed(decision, &task.receipts).is_some_and(|decided| decided.option == OVERRULE)
    })
}

/// What the reviewers found in the code as it is now, once they have all read it.
pub fn standing_findings(task: &Task) -> Option<Vec<(Id, String)>> {
    let (round, mut found) = (round(task)?, Vec::new());
    for id in rungs(task).map(|rung| reviewer(rung, round)) {
        found.extend(findings(task, &id)?.iter().map(|finding| (id.clone(), finding.clone())));
    }
    Some(found)
}

pub fn need(task: &Task) -> Option<Need> {
    match (bar(task), round(task), standing_findings(task)) {
        (Some(bar), ..) => Some(Need::Barred(bar)),
        (_, None, _) => Some(Need::Artifact),
        (_, _, None) => Some(Need::Reviewers),
        // A task that only reviews hands its findings on.
        (_, _, Some(found))
            if found.is_empty() || !task.brief.profile.changes_code() || is_overruled(task) =>
        {
            None
        }
        (_, _, Some(found)) => Some(Need::Findings(found)),
    }
}
