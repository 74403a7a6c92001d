//! Each stage's exit gate. Nothing stores the current stage: it is the first whose gate is shut, so a changed
//! contract or a later edit sends a task back by itself.

use super::checkpoints::{self, ABANDON, YES};
use super::{proof, review};
use crate::rules::decisions::Decision;
use crate::rundir::task::history::Submission;
use crate::rundir::task::{Event, Stage, Task, contract};
use crate::rundir::{Error, Id};

/// What keeps a stage's gate shut.
#[derive(Clone, Debug, PartialEq)]
pub enum Need {
    Artifact,
    Owner(Decision),
    /// With the owner's words.
    SentBack(String),
    Repair(Error),
    /// A stop, hold or no-result in the log, which only the owner lifts.
    Barred(Error),
    Reviewers,
    Findings(Vec<(Id, String)>),
    Proofs,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Standing {
    At(Stage, Need),
    /// With the next action.
    HandedOff(String),
    /// With the reason.
    Abandoned(String),
}

impl Standing {
    pub fn stage(&self) -> Option<Stage> {
        if let Self::At(stage, _) = self { Some(*stage) } else { None }
    }
}

/// The artifacts handed in for `stage`, oldest first. From implement on, only those under the present contract.
pub fn submissions(task: &Task, stage: Stage) -> impl DoubleEndedIterator<Item = &Submission> {
    task.history.iter().filter_map(move |event| match event {
        Event::Submitted(given) if given.stage == stage => {
            (stage <= Stage::Plan || given.contract == task.contract_sha256()).then_some(given)
        }
        _ => None,
    })
}

/// The log line that keeps `id` with the owner.
pub fn bar(task: &Task, id: &str) -> Option<Error> {
    let log = &task.log;
    let stopped = log.stop_of(id).map(|event| (event, "was stopped"));
    let (event, state) = stopped
        .or_else(|| log.hold_of(id).map(|event| (event, "is held")))
        .or_else(|| log.no_result_of(id).map(|event| (event, "had no result")))?;
    Some(
        Error::refused(format!("{id} {state}"), "Do not work around it; leave it to the owner")
            .at(event.place()),
    )
}

fn checkpoint(task: &Task, decision: Decision) -> Option<Need> {
    match checkpoints::typed(&decision, &task.receipts) {
        Some(decided) if decided.option == YES => None,
        Some(decided) => Some(Need::SentBack(decided.receipt.words())),
        None => Some(Need::Owner(decision)),
    }
}

/// `None` if the gate is open.
fn need(task: &Task, stage: Stage) -> Option<Need> {
    let is_submitted = |stage| submissions(task, stage).next().is_some();
    if let Some(bar) = bar(task, &stage.id()) {
        return Some(Need::Barred(bar));
    }
    match (stage, &task.problem, &task.contract) {
        (Stage::Intake, ..) if is_submitted(Stage::Plan) && !task.brief.profile.changes_code() => {
            let problem = "the task has a plan, and this profile would skip its proof";
            Some(Need::Repair(
                Error::refused(problem, "Put back a profile that changes code").in_file(stage.artifact()),
            ))
        }
        (Stage::Intake, ..) => None,
        (Stage::Verify, ..) => {
            proof::standings(task).iter().any(|(_, found)| !found.is_proven()).then_some(Need::Proofs)
        }
        _ if !is_submitted(stage) => Some(Need::Artifact),
        (Stage::Frame, Some(problem), _) => checkpoint(task, checkpoints::problem(task, problem)),
        (Stage::Plan, _, Some(plan)) => match contract::parse(&plan.text) {
            Ok(criteria) => checkpoint(task, checkpoints::contract(task, plan, &criteria)),
            Err(error) => Some(Need::Repair(error)),
        },
        (Stage::Frame | Stage::Plan | Stage::Handoff, ..) => Some(Need::Artifact),
        (Stage::Review, ..) => review::need(task),
        _ => None,
    }
}

fn first_shut(task: &Task, last: Stage) -> Option<(Stage, Need)> {
    let mut stages = Stage::all().filter(|&stage| stage <= last && task.brief.profile.runs(stage));
    stages.find_map(|stage| Some((stage, need(task, stage)?)))
}

fn ending(task: &Task) -> Option<Standing> {
    let recorded = task.history.iter().find_map(|event| match event {
        Event::HandedOff { next, is_final: true, .. } => Some(Standing::HandedOff(next.clone())),
        Event::Dropped { why } => Some(Standing::Abandoned(why.clone())),
        _ => None,
    });
    recorded.or_else(|| {
        checkpoints::blocks(task).iter().find_map(|(decision, _)| {
            let decided =
                checkpoints::typed(decision, &task.receipts).filter(|decided| decided.option == ABANDON)?;
            Some(Standing::Abandoned(format!("the owner said \"{}\"", decided.receipt.words())))
        })
    })
}

/// The question that the agent is blocked on, while it has no answer.
pub fn open_block(task: &Task) -> Option<Decision> {
    let (decision, _) = checkpoints::blocks(task).pop()?;
    checkpoints::typed(&decision, &task.receipts).is_none().then_some(decision)
}

pub fn standing(task: &Task) -> Standing {
    ending(task).unwrap_or_else(|| {
        let (stage, need) = first_shut(task, Stage::Handoff).unwrap_or((Stage::Handoff, Need::Artifact));
        Standing::At(stage, open_block(task).map_or(need, Need::Owner))
    })
}

/// Whether the gate of `stage`, and of every stage before it, is open.
pub fn has_passed(task: &Task, stage: Stage) -> bool {
    match stage {
        Stage::Handoff => matches!(ending(task), Some(Standing::HandedOff(_))),
        _ => first_shut(task, stage).is_none(),
    }
}

/// Whether the task is at implement or later, under criteria that the owner accepted as they stand now.
pub fn allows_edits(task: &Task) -> bool {
    let is_barred = Stage::all().any(|stage| bar(task, &stage.id()).is_some());
    task.brief.profile.changes_code() && !is_barred && has_passed(task, Stage::Plan) && ending(task).is_none()
}
