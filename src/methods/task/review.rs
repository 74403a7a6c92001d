//! A task's launch: the reviewers that its risk tier calls for, each an agent of its own.

use serde::Deserialize;
use serde_json::json;

use super::desk::Desk;
use super::guide;
use crate::actions::prompt::Prompter;
use crate::methods::cost_line;
use crate::rules::task::ladder::{self, Need, Standing};
use crate::rules::task::review;
use crate::rundir::task::{Event, Stage, Task};
use crate::rundir::{Id, Result, Run, RunDir, text};
use crate::runner::workspace::Template;
use crate::runner::{Engine, Job, Role, Workplace};

pub const ROLE: &str = "reviewer";

/// The two parts that every reviewer gets, then one for each rung.
pub const TEMPLATES: [Template; 6] = [
    ("head", include_str!("../../../assets/task/templates/head.md")),
    (ROLE, include_str!("../../../assets/task/templates/reviewer.md")),
    ("tests", include_str!("../../../assets/task/templates/tests.md")),
    ("reuse", include_str!("../../../assets/task/templates/reuse.md")),
    ("independent", include_str!("../../../assets/task/templates/independent.md")),
    ("security", include_str!("../../../assets/task/templates/security.md")),
];

#[derive(Deserialize)]
struct Summary {
    findings: Vec<String>,
}

/// The rungs that have yet to review the code as it is now.
fn due(task: &Task) -> Vec<(&'static str, Id)> {
    let round = review::round(task)
        .filter(|_| ladder::standing(task) == Standing::At(Stage::Review, Need::Reviewers));
    let all = round
        .into_iter()
        .flat_map(|round| review::rungs(task).map(move |rung| (rung, review::reviewer(rung, round))));
    all.filter(|(_, id)| review::findings(task, id).is_none()).collect()
}

pub fn preview(dir: &RunDir, run: &Run) -> Result<Vec<String>> {
    let due = due(&Task::read(dir)?);
    if due.is_empty() {
        return Ok(vec!["No reviewer is due. The rest of a task is its agent's work.".to_owned()]);
    }
    let ids = text::join(due.iter().map(|(_, id)| id), ", ");
    Ok(vec![format!("Reviewers: {ids}."), cost_line(run, &[(ROLE, due.len())])])
}

async fn jobs(engine: &Engine<'_>) -> Result<Vec<Job>> {
    let desk = Desk::open(engine.dir()).await?;
    let (role, mut jobs) = (Role::new(ROLE, json!({"findings": Role::list(Role::text(400))}))?, Vec::new());
    let prompter = Prompter::load(engine.dir(), &desk.config)?;
    let render = |name: &str, values: &[(&str, &str)]| {
        let fallback = TEMPLATES.iter().find(|(found, _)| *found == name).map_or("", |(_, text)| text);
        prompter.render(name, fallback, values)
    };
    for (rung, id) in due(&desk.task) {
        let code = desk.code()?;
        let diff = code
            .workspace
            .save_diff(&format!("review-{}", code.tree.short()), &code.base, &code.tree)
            .await?;
        let intent = if desk.task.contract.is_some() { Stage::Plan } else { Stage::Intake };
        let [diff, intent] =
            [diff, intent.artifact()].map(|name| engine.dir().join(name).display().to_string());
        let (focus, folder) = (render(rung, &[])?, code.folder().to_string_lossy());
        let scope =
            render(ROLE, &[("diff", &diff), ("intent", &intent), ("folder", &folder), ("focus", &focus)])?;
        let prompt = prompter.around("REVIEW", &id, &engine.report_path(&role, &id), &scope);
        jobs.push(Job {
            workplace: Workplace::Reads(code.folder().to_owned()),
            ..Job::new(id, &role, prompt)
        });
    }
    Ok(jobs)
}

pub async fn run(engine: &Engine<'_>) -> Result<Vec<String>> {
    let jobs = jobs(engine).await?;
    let before = Desk::open(engine.dir()).await?.task.tree().map(str::to_owned);
    let review = async |job: Job| Ok((job.id.clone(), engine.agent(job).await.summary::<Summary>()));
    let ended = engine.all(None, jobs.into_iter().map(review)).await;
    let mut desk = Desk::open(engine.dir()).await?;
    let mut lines = Vec::new();
    if desk.task.tree() != before.as_deref() {
        lines.push("The code changed during the review, which therefore does not count for it.".to_owned());
    }
    for (id, summary) in ended {
        summary
            .into_iter()
            .for_each(|Summary { findings }| desk.record(Event::Reviewed { id: id.clone(), findings }));
    }
    lines.extend(guide::instructions(&desk.settle().await?, guide::Depth::Full)?);
    Ok(lines)
}
