//! The `partition` method: scopes of files, changed side by side, each reviewed and fixed until nothing blocks.

mod roles;
mod scope;

use std::cell::RefCell;
use std::path::Path;

use roles::Roles;

use super::Closing;
use scope::Finished;
use tokio::sync::{Notify, Semaphore, SetOnce};

use super::demo::Stage;
use crate::actions::prompt::Prompter;
use crate::actions::setup::NewRun;
use crate::rules::partition::map::Map;
use crate::rules::partition::pattern::Pattern;
use crate::rules::partition::standing::{self, Entry, Status};
use crate::rules::partition::{overlap, questions};
use crate::rundir::config::Method;
use crate::rundir::layout::{BRIEF, CONFIG};
use crate::rundir::partition::{self, OVERLAPS, Plan, SCOPES, Settings, WORK_MAP};
use crate::rundir::{AtPath, Result, Run, RunDir, files, markdown, text};
use crate::runner::Engine;
use crate::runner::git::{Branch, Repo};
use crate::runner::workspace::{self, Choice, Step, Steps, split};

const WAVES_LISTED: usize = 20;

/// A plan, held against the files of a repository.
pub struct Survey {
    pub plan: Plan,
    pub map: Map,
    pub overlaps: Vec<String>,
    patterns: Vec<Vec<Pattern>>,
}

impl Survey {
    pub fn of(plan: Plan, tracked: &[String]) -> Result<Self> {
        let (map, patterns) = (Map::of(&plan)?, overlap::patterns(&plan, tracked)?);
        Ok(Self { overlaps: overlap::overlaps(&plan, &patterns, tracked)?, plan, map, patterns })
    }

    /// Against the checkout as it stands.
    pub fn of_checkout(plan: Plan, repo: &Path) -> Result<Self> {
        Self::of(plan, &workspace::blocking(async { Repo::open(repo).await?.files().await })?)
    }

    pub fn lines(&self) -> Vec<String> {
        let (scopes, waves) = (text::count(self.plan.scopes.len(), "scope"), &self.map.waves);
        let overlap = match self.overlaps.len() {
            0 => "no overlap".to_owned(),
            n => format!("{} in overlap, so none starts unless the owner approves", text::count(n, "pair")),
        };
        let wave = |(wave, n): (&Vec<usize>, usize)| {
            let names = text::join(wave.iter().take(8).map(|&scope| self.plan.scopes[scope].name()), ", ");
            format!(
                "  wave {n}: {names}{}",
                if wave.len() > 8 { format!(" and {} more", wave.len() - 8) } else { String::new() }
            )
        };
        let opening = format!("{scopes} in {}; {overlap}.", text::count(waves.len(), "wave"));
        let overlaps = self.overlaps.iter().map(|line| format!("  overlap: {line}"));
        [opening]
            .into_iter()
            .chain(waves.iter().zip(1..).take(WAVES_LISTED).map(wave))
            .chain(overlaps)
            .collect()
    }
}

/// Makes the run for a surveyed plan. `scopes` is the text of its file.
pub fn set_up(
    path: &Path,
    mut new: NewRun,
    settings: &Settings,
    survey: &Survey,
    scopes: &str,
) -> Result<RunDir> {
    new.method = Method::Partition;
    let brief = include_str!("../../../assets/partition/BRIEF.md");
    new.files
        .extend([(SCOPES, scopes), (BRIEF, brief)].map(|(name, text)| (name.to_owned(), text.to_owned())));
    workspace::set_up(path, new, settings, &roles::TEMPLATES, &survey.map.clusters(&survey.plan))
}

pub fn demo(stage: &Stage) -> Result<()> {
    let scopes = stage.text("scopes.toml")?;
    let new = NewRun { settings: format!("repo = \"project\"\n\n{}", stage.settings), ..NewRun::default() };
    set_up(&stage.dir, new, &Settings::default(), &Survey::of(Plan::parse(SCOPES, scopes)?, &[])?, scopes)?;
    stage.repository().map(drop)
}

/// The usual roles, and those that the plan names.
pub fn role_names(dir: &RunDir) -> Result<Vec<String>> {
    let named = Plan::read(dir)?.scopes.into_iter().filter_map(|scope| scope.role);
    let named: std::collections::BTreeSet<String> = named.collect();
    Ok(roles::TEMPLATES.iter().map(|(name, _)| (*name).to_owned()).chain(named).collect())
}

pub fn preview(dir: &RunDir, run: &Run) -> Result<Vec<String>> {
    let (plan, settings) = (Plan::read(dir)?, run.config.job::<Settings>()?);
    Prompter::load(dir, &run.config)?;
    let is_unknown = |role: &String| !run.config.roles.contains_key(role);
    if let Some(n) = plan.scopes.iter().position(|scope| scope.role.as_ref().is_some_and(is_unknown)) {
        return Err(plan.fault(
            n,
            "names a role that has no agent",
            format!("Add its [roles.NAME] table to {CONFIG}"),
        ));
    }
    let survey = Survey::of_checkout(plan, workspace::repository(&run.config)?)?;
    let unbegun = survey.plan.scopes.iter().filter(|scope| run.attempt(&scope.id()).is_none());
    let roles = unbegun.flat_map(|scope| {
        [(scope.role.as_deref().unwrap_or(roles::IMPLEMENTER.0), 1), (roles::REVIEWER.0, 1)]
    });
    let cost = super::cost_line(run, &roles.collect::<Vec<_>>());
    let fixes = format!(
        "Each scope gets an implementer, a reviewer and at most {}.",
        text::count(settings.fixes, "fixer")
    );
    Ok([survey.lines(), vec![fixes, cost]].concat())
}

struct Partition<'s, 'e, 'a> {
    steps: &'s Steps<'e, 'a>,
    survey: &'s Survey,
    settings: &'s Settings,
    roles: Roles,
    /// The owner's approval of the overlap, if there is any.
    approval: Option<Choice>,
    result_name: String,
    result: Branch,
    entries: RefCell<Vec<Entry>>,
    recorded: Notify,
    /// Set when a scope ends, to its work if it is done.
    ends: Vec<SetOnce<Option<Finished>>>,
    /// Keeps scopes that only wait for an agent from each holding a worktree.
    room: Semaphore,
}

pub async fn run(engine: &Engine<'_>) -> Result<Closing> {
    let steps = Steps::open(engine).await?;
    let survey = Survey::of(Plan::read(engine.dir())?, &steps.space.repo.files_at(&steps.base).await?)?;
    let mut approval = None;
    if !survey.overlaps.is_empty() {
        write(
            engine,
            OVERLAPS,
            &format!(
                "# Overlaps\n\n{}",
                standing::bullets(survey.overlaps.iter().map(|line| markdown::plain(line)))
            ),
        )?;
        match split(steps.choose(questions::overlap(&survey.overlaps)).await)? {
            Ok(approved) => approval = Some(approved),
            Err(why) => {
                return Ok(Closing {
                    lines: vec![format!("Nothing has started: {why}.")],
                    is_success: false,
                });
            }
        }
    }
    survey.map.clusters(&survey.plan).iter().try_for_each(|(name, specs)| engine.add_specs(name, specs))?;
    std::fs::create_dir_all(engine.dir().join("briefs")).at_path("briefs")?;
    for scope in &survey.plan.scopes {
        let name = partition::brief(scope.name());
        std::fs::write(engine.dir().join(&name), standing::brief(&survey.plan, scope)).at_path(&name)?;
    }
    // Journalled, because another bound would send a resumed scope down another path.
    let settings: Settings = engine.remember("settings", async { engine.run().config.job() }).await?;
    let withdrawn =
        || survey.plan.scopes.iter().filter(|scope| Finished::is_withdrawn(&steps, scope)).count();
    loop {
        // Work that is stopped after it has landed cannot be taken off a branch, so the rest gets a new one.
        let before = withdrawn();
        let result_name = if before == 0 { "result".to_owned() } else { format!("result-{}", before + 1) };
        let count = survey.plan.scopes.len();
        let partition = Partition {
            steps: &steps,
            survey: &survey,
            settings: &settings,
            roles: Roles::new(&survey.plan)?,
            approval: approval.clone(),
            result: steps.result(&result_name).await?,
            result_name,
            entries: RefCell::new(vec![Entry::default(); count]),
            recorded: Notify::new(),
            ends: (0..count).map(|_| SetOnce::new()).collect(),
            room: Semaphore::new(2 * engine.run().config.limits.agents),
        };
        let closing = partition.converge().await?;
        if withdrawn() == before {
            return Ok(closing);
        }
    }
}

fn write(engine: &Engine, name: &str, text: &str) -> Result<()> {
    files::replace(&engine.dir().join(name), text.as_bytes()).at_path(name)
}

impl Partition<'_, '_, '_> {
    async fn converge(&self) -> Result<Closing> {
        let (engine, plan) = (self.steps.engine, &self.survey.plan);
        let mut result = vec![format!("The scopes that are done are on the branch {}.", self.result)];
        let write_map = |result: &[String]| {
            write(engine, WORK_MAP, &standing::work_map(plan, &self.entries.borrow(), result))
        };
        // One writer, so that scopes which end together cost one write.
        let keep_map = async {
            while write_map(&result).is_ok() {
                self.recorded.notified().await;
            }
            std::future::pending().await
        };
        tokio::select! {
            biased;
            _ = engine.all(None, (0..plan.scopes.len()).map(|n| self.scope(n))) => {},
            () = keep_map => {},
        }
        write_map(&result)?;
        let entries = self.entries.borrow().clone();
        let (is_all_done, mut fails) = (entries.iter().all(|entry| entry.status == Status::Done), false);
        if let Some(check) = &plan.check {
            result.push(if is_all_done {
                let checked = split(self.check(check).await)?;
                fails = checked.is_err();
                checked.unwrap_or_else(|why| format!("NOT A SUCCESS: {why}."))
            } else {
                "The job's check has not run, as not every scope is done.".to_owned()
            });
            write_map(&result)?;
        }
        let remarks = plan.scopes.iter().zip(&entries).filter(|(_, entry)| !entry.why.is_empty());
        let remarks = remarks
            .map(|(scope, entry)| format!("  {} {}: {}", entry.status.word(), scope.name(), entry.why));
        result.extend(self.steps.how_to_take(&self.result).await?.filter(|_| !fails));
        let opening = format!("{}. See {WORK_MAP}.", standing::tally(&entries));
        let lines = [opening].into_iter().chain(remarks).chain(result).collect();
        Ok(Closing { lines, is_success: is_all_done && !fails })
    }

    /// Runs the job's check on the finished scopes together.
    async fn check(&self, command: &str) -> Step<String> {
        let (Steps { engine, space, base, .. }, mut n) = (self.steps, 0);
        loop {
            n += 1;
            let key = format!("job.{n}");
            let tip =
                engine.remember(&format!("tip {key}"), space.repo.ensure_branch(&self.result, base)).await?;
            let checked = self.steps.check(&key, "check", &tip, &[("check", command)]).await?;
            let Some(failure) = &checked.failure else {
                space.remove_worktree("check").await?;
                space.repo.delete_branch(&space.branch("check")).await?;
                return Ok(format!("The job's check passed on {}.", tip.short()));
            };
            self.steps.choose(questions::failed_check(n, tip.short(), failure, &checked.logs)).await?;
        }
    }
}
