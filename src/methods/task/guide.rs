//! What the agent is told: the router at first, and each stage's rules when it gets there.

use super::desk::Settled;
use super::{lessons, panes};
use crate::rules::task::checkpoints;
use crate::rules::task::ladder::{Need, Standing};
use crate::rules::task::proof;
use crate::rundir::task::{Event, Stage, Task, word};
use crate::rundir::{Result, RunDir, template, text};

pub const ROUTER: &str = include_str!("../../../assets/task/router.md");

// Every session loads it, so a rule that only one stage needs goes in that stage's file.
const _: () = assert!(ROUTER.len() <= 1536, "the router text is over its budget");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// For a session that knows nothing yet: the brief and the last handoff too.
    Resume,
    /// With the stage's rules.
    Full,
    /// Only where the task stands.
    Brief,
}

fn rules(stage: Stage) -> &'static str {
    match stage {
        Stage::Intake => "",
        Stage::Understand => include_str!("../../../assets/task/stages/understand.md"),
        Stage::Discover => include_str!("../../../assets/task/stages/discover.md"),
        Stage::Frame => include_str!("../../../assets/task/stages/frame.md"),
        Stage::Plan => include_str!("../../../assets/task/stages/plan.md"),
        Stage::Implement => include_str!("../../../assets/task/stages/implement.md"),
        Stage::Style => include_str!("../../../assets/task/stages/style.md"),
        Stage::Review => include_str!("../../../assets/task/stages/review.md"),
        Stage::Verify => include_str!("../../../assets/task/stages/verify.md"),
        Stage::Handoff => include_str!("../../../assets/task/stages/handoff.md"),
    }
}

/// A run's folder, as a word for a shell.
pub fn folder_word(dir: &RunDir) -> String {
    let path = dir.root().to_string_lossy();
    shlex::try_quote(&path).map_or_else(|_| path.to_string(), |word| word.into_owned())
}

pub fn wait_line(dir: &RunDir, question: &str) -> String {
    format!("WAIT: ask the owner to answer {question} in the dashboard: unitboard {}", folder_word(dir))
}

fn recap(task: &Task) -> Vec<String> {
    let mut lines = vec![format!("Read the brief: {}", task.dir.join(Stage::Intake.artifact()).display())];
    lines.extend(
        task.contract
            .iter()
            .map(|_| format!("Contract: {}", task.dir.join(Stage::Plan.artifact()).display())),
    );
    lines.extend(task.history.iter().rev().find_map(|event| match event {
        Event::HandedOff { update, .. } => {
            Some(format!("Last handoff, which grants nothing: {}", task.dir.join(update).display()))
        }
        _ => None,
    }));
    let blocks = checkpoints::blocks(task);
    lines.extend(blocks.last().and_then(|(decision, _)| {
        let words = checkpoints::typed(decision, &task.receipts)?.receipt.words();
        Some(format!("When you were last blocked, the owner said: \"{words}\""))
    }));
    lines
}

pub fn instructions(settled: &Settled, depth: Depth) -> Result<Vec<String>> {
    let Settled { task, standing, asked, folder, .. } = settled;
    let (id, mut lines) = (task.id(), settled.lines.clone());
    let (stage, need) = match standing {
        Standing::At(stage, need) => (*stage, need),
        Standing::HandedOff(next) => {
            lines.push(format!("Task {id} is handed off. Next: {next}"));
            // An ended task is no longer what "continue" means.
            lines.push(format!(
                "Before a merge, a push or any other effect: unitboard task -t {id} effect KIND \"what\""
            ));
            return Ok(lines);
        }
        Standing::Abandoned(why) => {
            return Ok([lines, vec![format!("Task {id} is abandoned: {why}")]].concat());
        }
    };
    lines.push(format!(
        "Task {id} ({}, {}) is at {stage}.",
        word(&task.brief.profile),
        word(&task.brief.risk)
    ));
    if depth == Depth::Brief {
        return Ok(lines);
    } else if depth == Depth::Resume {
        lines.extend(recap(task));
    }
    let is_first_work = Stage::all().skip(1).find(|&first| task.brief.profile.runs(first)) == Some(stage);
    if is_first_work && *need == Need::Artifact {
        lines.extend(lessons::accepted_for(task));
    }
    let again = format!("Then run: unitboard task next {id}");
    match need {
        Need::Owner(_) => {
            return Ok([
                lines,
                asked.iter().map(|question| wait_line(&task.dir, question)).collect(),
                vec![again],
            ]
            .concat());
        }
        Need::Barred(error) => return Ok([lines, vec![format!("STOP: {error}")]].concat()),
        Need::Reviewers => {
            lines.push(format!("Run the reviewers: unitboard -C {} launch", folder_word(&task.dir)));
            lines.push(
                "That takes minutes: run it in the background, and edit nothing until it ends.".to_owned(),
            );
            return Ok(lines);
        }
        Need::Repair(error) => lines.push(format!("Repair this first: {error}")),
        Need::SentBack(words) => {
            lines.push(format!("The owner sent it back: \"{words}\". Change it, and hand it in again."))
        }
        Need::Findings(found) => {
            lines.push("Fix these findings, or dispute them with `unitboard task blocked`:".to_owned());
            lines.extend(panes::quoted(&text::join(
                found.iter().map(|(id, finding)| format!("{id}: {}", text::one_line(finding))),
                "\n",
            )));
        }
        Need::Proofs => {
            let open = proof::standings(task).into_iter().filter(|(_, found)| !found.is_proven());
            lines.extend(open.map(|(criterion, found)| {
                let recorded = if criterion.is_visible { " Needs a recording." } else { "" };
                format!(
                    "- {}. Scenario: {}.{recorded}",
                    panes::proof_line(&criterion, &found),
                    criterion.scenario.trim_end_matches('.')
                )
            }));
        }
        Need::Artifact => {}
    }
    lines.extend(folder.iter().map(|folder| format!("Code: {}", folder.display())));
    let rules =
        template::fill("the stage's rules", rules(stage), &[("task", format!("unitboard task -t {id}"))])?;
    lines.extend(rules.lines().map(str::to_owned));
    Ok(lines)
}
