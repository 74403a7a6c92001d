//! The `race` method: several attempts at each objective of a plan, and the smallest correct one wins.

mod phase;
mod round;

use std::cell::RefCell;
use std::path::Path;

use serde_json::json;

use super::demo::Stage;
use crate::actions::prompt::Prompter;
use crate::actions::setup::NewRun;
use crate::rules::partition::pattern::Pattern;
use crate::rules::race::questions;
use crate::rundir::config::Method;
use crate::rundir::layout::BRIEF;
use crate::rundir::race::{PLAN, Phase, Plan, RECORD, Settings};
use crate::rundir::{AtPath, Error, Result, Run, RunDir, files, markdown, text};
use crate::runner::git::{Branch, Repo};
use crate::runner::workspace::{self, Edited, Step, Steps, Template, split};
use crate::runner::{Engine, Role};

const BUILDER: Template = ("builder", include_str!("../../../assets/race/builder.md"));
const SCORER: Template = ("scorer", include_str!("../../../assets/race/scorer.md"));
const TRIMMER: Template = ("trimmer", include_str!("../../../assets/race/trimmer.md"));
pub const ROLES: [&str; 3] = [BUILDER.0, SCORER.0, TRIMMER.0];
/// Attempts in a round, and in one whose phase has had the cap raised.
const FANOUT: usize = 2;
const RAISED_FANOUT: usize = 3;

/// Makes the run. `plan` is the text of the file called `name`.
pub fn set_up(
    path: &Path,
    mut new: NewRun,
    settings: &Settings,
    (name, plan): (&str, &str),
) -> Result<RunDir> {
    Plan::parse(name, plan, settings)?;
    protected(settings, &[])?;
    new.repo.iter().try_for_each(|repo| check_protected(settings, repo))?;
    new.method = Method::Race;
    let brief = include_str!("../../../assets/race/BRIEF.md");
    new.files.extend([(PLAN, plan), (BRIEF, brief)].map(|(name, text)| (name.to_owned(), text.to_owned())));
    workspace::set_up(path, new, settings, &[BUILDER, SCORER, TRIMMER], &[])
}

pub fn demo(stage: &Stage) -> Result<()> {
    let new = NewRun { settings: format!("repo = \"project\"\n\n{}", stage.settings), ..NewRun::default() };
    let (build, test) = (Some("sh -n slug.sh".to_owned()), Some("sh test.sh".to_owned()));
    let settings = Settings { build, test, protect: vec!["test.sh".to_owned()], ..Settings::default() };
    set_up(&stage.dir, new, &settings, (PLAN, stage.text("plan.toml")?))?;
    stage.repository().map(drop)
}

fn protected(settings: &Settings, tracked: &[String]) -> Result<Vec<Pattern>> {
    let patterns = settings.protect.iter().map(|entry| {
        Pattern::of_entry(entry, tracked)
            .map_err(|why| Error::refused(format!("the protected {entry:?} {why}"), "Correct the entry"))
    });
    Ok(patterns.collect::<Result<Vec<_>>>()?.concat())
}

/// Refuses an entry whose file, or whose folder before any wildcard, is not there: it would protect nothing.
fn check_protected(settings: &Settings, repo: &Path) -> Result<()> {
    let is_absent = |entry: &&String| {
        let folder = |wildcard| entry[..wildcard].rsplit_once('/').map_or("", |(folder, _)| folder);
        let fixed = entry.find(['*', '?', '[', '{', '\\']).map_or(entry.as_str(), folder);
        repo.join(fixed).symlink_metadata().is_err()
    };
    settings.protect.iter().find(is_absent).map_or(Ok(()), |entry| {
        let remedy = "Give its path from the repository's top, or **/NAME for a file that may not be added";
        Err(Error::refused(format!("the protected {entry:?} is not in the repository"), remedy))
    })
}

fn roles(attempts: usize) -> [(&'static str, usize); 2] {
    [(BUILDER.0, attempts), (SCORER.0, attempts)]
}

pub fn preview(dir: &RunDir, run: &Run) -> Result<Vec<String>> {
    let settings: Settings = run.config.job()?;
    let plan = Plan::read(dir, &settings)?;
    protected(&settings, &[])?;
    Prompter::load(dir, &run.config)?;
    workspace::blocking(async { Repo::open(workspace::repository(&run.config)?).await?.head().await })?;
    let (phases, rounds) = (text::count(plan.phases.len(), "phase"), text::count(settings.rounds, "round"));
    let phase = |phase: &Phase| {
        let commands =
            phase.commands(&settings).into_iter().map(|(name, command)| format!("{name}: {command}"));
        let judges = phase.document.iter().map(|document| format!("writes {document}")).chain(commands);
        text::one_line(&format!(
            "{}: {} ({})",
            phase.name,
            text::cut(&phase.objective, 100),
            text::join(judges, "; ")
        ))
    };
    let most = plan.phases.len() * settings.rounds * FANOUT;
    let trims = (TRIMMER.0, plan.phases.iter().filter(|phase| !phase.is_text()).count());
    let cost = super::cost_line(run, &[&roles(most)[..], &[trims]].concat());
    let opening = format!("{phases}, each of up to {rounds} of {FANOUT} attempts.");
    let phases = plan.phases.iter().map(|each| format!("  {}", phase(each)));
    Ok([opening]
        .into_iter()
        .chain(phases)
        .chain([format!("The whole plan, if every round runs: {cost}")])
        .collect())
}

struct Race<'e, 'a> {
    steps: Steps<'e, 'a>,
    settings: Settings,
    builder: Role,
    scorer: Role,
    result: Branch,
    /// The text of the record so far.
    record: RefCell<String>,
    /// Every change that an agent has made.
    changes: RefCell<Vec<Edited>>,
}

pub async fn run(engine: &Engine<'_>) -> Result<super::Closing> {
    let (steps, settings): (_, Settings) = (Steps::open(engine).await?, engine.run().config.job()?);
    let (plan, line) = (Plan::read(engine.dir(), &settings)?, Role::text(400));
    let scoring = json!({
        "verdict": Role::one_of(&["CONFIRMED", "PARTLY", "REFUTED"]),
        "blockers": Role::list(line.clone()),
        "met": Role::list(json!({"type": "integer"})),
        "assumptions": Role::list(line.clone()),
    });
    let race = Race {
        builder: Role::new(BUILDER.0, json!({"summary": line}))?,
        scorer: Role::new(SCORER.0, scoring)?,
        result: steps.result("result").await?,
        record: RefCell::new(format!("# Race record\n\nThe base is {}.\n", steps.base)),
        changes: RefCell::default(),
        steps,
        settings,
    };
    let (mut lines, mut wins) = (Vec::new(), Vec::new());
    for (phase, n) in plan.phases.iter().zip(1..) {
        race.write(&format!("\n## {}\n", phase.name));
        let cluster = format!("{n:0digits$}-{}", phase.name, digits = plan.phases.len().to_string().len());
        let won = split(race.phase(phase, &cluster).await)?;
        let line = match &won {
            Ok(win) => format!("{}: {}.", phase.name, win.line.trim_end_matches('.')),
            Err(why) => format!("{} is NOT DONE: {why}.", phase.name),
        };
        race.write(&format!("\n{}\n", markdown::plain(&line)));
        race.save()?;
        lines.push(line);
        let Ok(win) = won else {
            lines.extend((n > 1).then(|| format!("The phases before it are on the branch {}.", race.result)));
            return Ok(super::Closing { lines, is_success: false });
        };
        wins.push(win);
    }
    let diffs: Vec<_> = wins.iter().map(|win| win.diff.clone()).collect();
    let accepted = race.steps.choose(questions::accept(race.result.as_str(), &lines, &diffs)).await;
    lines.push(format!("The result is on the branch {}. See {RECORD}.", race.result));
    match split(accepted)? {
        Ok(_) => lines.extend(engine.remember("collected", race.collect()).await?),
        Err(_) => lines.push("The other attempts' branches stay until the owner accepts it.".to_owned()),
    }
    lines.extend(race.steps.how_to_take(&race.result).await?);
    Ok(lines.into())
}

impl Race<'_, '_> {
    fn write(&self, text: &str) {
        self.record.borrow_mut().push_str(text);
    }

    fn save(&self) -> Result<()> {
        files::replace(&self.steps.engine.dir().join(RECORD), self.record.borrow().as_bytes()).at_path(RECORD)
    }

    /// Asks the owner, who can then read the record up to here.
    async fn ask(&self, question: crate::rules::decisions::Decision) -> Step<workspace::Choice> {
        self.save()?;
        self.steps.choose(question).await
    }

    /// Deletes the attempts' worktrees and branches, but for any that someone has worked on since.
    async fn collect(&self) -> Result<Vec<String>> {
        let (space, mut lines) =
            (&self.steps.space, vec!["It is accepted, and the attempts' branches are deleted.".to_owned()]);
        for Edited { place, tip, .. } in self.changes.take() {
            space.retire(&place).await?;
            let branch = space.branch(&place);
            match space.repo.tip(&branch).await? {
                Some(now) if now != tip => {
                    lines.push(format!("{branch} stays, as it has changed since it was scored."))
                }
                _ => space.repo.delete_branch(&branch).await?,
            }
        }
        Ok(lines)
    }
}
