//! What a task asks the owner: problem, contract, effect, blocked, and each lesson.

use crate::rules::decisions::{Decided, Decision};
use crate::rundir::receipts::{Origin, Receipts};
use crate::rundir::task::contract::Criterion;
use crate::rundir::task::lessons::Lesson;
use crate::rundir::task::{Document, Event, Stage, Task, word};
use crate::rundir::{Error, Place, Result, sums, text};

/// The effects that the owner can be asked for. Any other is denied.
pub const EFFECTS: [&str; 9] =
    ["push", "pull-request", "merge", "deploy", "publish", "migrate", "delete", "send", "spend"];

/// The first option of every question.
pub const YES: usize = 0;
pub const ABANDON: usize = 1;
pub const OVERRULE: usize = 2;

/// The owner's answer to exactly this question, if it was typed in the dashboard.
pub fn typed<'a>(decision: &Decision, receipts: &'a Receipts) -> Option<Decided<'a>> {
    decision.decided(receipts).filter(|decided| decided.receipt.origin == Origin::Typed)
}

/// These decide which stages and reviews run, so a change to them needs a new answer too.
fn terms(task: &Task) -> String {
    let brief = &task.brief;
    format!(
        "Profile {}, risk {}. The brief quotes you: \"{}\"",
        word(&brief.profile),
        word(&brief.risk),
        brief.authority
    )
}

fn hash_line(stage: Stage, document: &Document) -> String {
    format!("SHA-256 of {}: {}", stage.artifact(), document.sha256)
}

pub fn problem(task: &Task, problem: &Document) -> Decision {
    let opening = text::one_line(&problem.text);
    let shown = text::cut(&opening, 600);
    let more = if shown.len() < opening.len() { " [more in the file]" } else { "" };
    let context = vec![format!("{shown}{more}"), terms(task), hash_line(Stage::Frame, problem)];
    let evidence = vec![Place::file(Stage::Frame.artifact())];
    Decision::new(
        "checkpoint-problem",
        "Is this the problem?",
        context,
        evidence,
        &["confirm the problem", "send it back"],
    )
}

pub fn contract(task: &Task, contract: &Document, criteria: &[Criterion]) -> Decision {
    let mut context = vec!["Accepting lets the agent edit the repository.".to_owned()];
    context.extend(criteria.iter().map(|criterion| {
        let Criterion { id, text, class, scenario, .. } = criterion;
        let recorded = if criterion.is_visible { ", recorded" } else { "" };
        let command = criterion.command.as_ref().map_or_default(|command| format!(", by `{command}`"));
        format!("{id}. {text} [{}{recorded}: {scenario}{command}]", word(class))
    }));
    context.push(terms(task));
    context.extend(task.problem.iter().map(|problem| hash_line(Stage::Frame, problem)));
    context.push(hash_line(Stage::Plan, contract));
    let evidence = vec![Place::file(Stage::Plan.artifact())];
    Decision::new(
        "checkpoint-contract",
        "Accept the contract?",
        context,
        evidence,
        &["accept the contract", "send it back"],
    )
}

/// An approval covers one use, on one state of the code, until the next handoff.
pub fn effect(task: &Task, kind: &str, what: &str) -> Result<Decision> {
    if !EFFECTS.contains(&kind) {
        let remedy = format!("Do not do it. The owner can be asked for: {}", EFFECTS.join(", "));
        return Err(Error::refused(format!("{kind:?} is an unknown effect, so it is denied"), remedy));
    }
    let key = format!("checkpoint-effect-{}", &sums::hex_hash(format!("{kind} {what}"))[..8]);
    let count =
        |is_counted: &dyn Fn(&Event) -> bool| task.history.iter().filter(|event| is_counted(event)).count();
    let uses = count(&|event| matches!(event, Event::EffectUsed { key: used } if *used == key));
    let handoffs = count(&|event| matches!(event, Event::HandedOff { .. }));
    let tree = task.tree().map_or_default(|tree| format!(", on the tree {tree}"));
    let scope = format!("For one use: use {}, after {}{tree}.", uses + 1, text::count(handoffs, "handoff"));
    let title = format!("Allow this effect: {kind}?");
    Ok(Decision::new(key, title, vec![what.to_owned(), scope], Vec::new(), &["approve it, once", "deny it"]))
}

/// Each time that the agent said it was blocked, oldest first, with any tree whose review it disputed.
pub fn blocks(task: &Task) -> Vec<(Decision, Option<&str>)> {
    let blocks = task.history.iter().filter_map(|event| match event {
        Event::Blocked { why, disputed } => Some((why, disputed.as_deref())),
        _ => None,
    });
    let options =
        ["go on, as my words say", "abandon the task", "overrule the review's findings on this code"];
    let ask = |((why, disputed), n): ((&String, Option<&str>), usize)| {
        let options = &options[..if disputed.is_some() { 3 } else { 2 }];
        Decision::new(
            format!("checkpoint-blocked-{n}"),
            "The agent is blocked",
            vec![why.clone()],
            Vec::new(),
            options,
        )
    };
    blocks.zip(1..).map(|block| (ask(block), block.0.1)).collect()
}

/// `source` is where the lesson stands, as the run that asks would name it.
pub fn lesson(lesson: &Lesson, source: Place) -> Decision {
    Decision::new(
        lesson.key(),
        &lesson.says,
        vec![lesson.detail.clone()],
        vec![source],
        &["accept", "reject"],
    )
}
