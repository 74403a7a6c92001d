//! The `investigate` method: one question, split along axes on which children can disagree.

mod answer;
mod briefs;
mod checkers;
mod heard;
mod indexes;
mod inquiry;
mod instance;
mod lookup;
mod setup;

pub use heard::lines as describe;
pub use lookup::check_file;
pub use setup::{demo, set_up};

use self::briefs::Briefs;
pub use self::briefs::ROLES;
use self::inquiry::Inquirer;
use self::instance::Found;
use super::{ONLY_TAG, cost_line};
use crate::rules::investigate::children::{self, Child};
use crate::rules::investigate::contract::Claim;
use crate::rundir::config::Config;
use crate::rundir::investigate::ANSWER;
use crate::rundir::investigate::plan::{Band, Plan};
use crate::rundir::layout::CONFIG;
use crate::rundir::{Error, Result, Run, RunDir, text};
use crate::runner::Engine;
use crate::runner::git::Repo;

/// The journal's copy of the plan, made when the first child is about to start.
const PLAN: &str = "plan";
/// How many claims a child is taken to make, for the estimate.
const CLAIMS_EACH: usize = 3;

/// A sound plan, and what follows from it.
struct Ask {
    plan: Plan,
    repo: std::path::PathBuf,
    children: Vec<Child>,
}

impl Ask {
    fn of(config: &Config) -> Result<Self> {
        let plan: Plan = config.job()?;
        let repo = config
            .repo
            .as_ref()
            .ok_or_else(|| Error::refused("no repository is set", "Set repo").in_file(CONFIG))?;
        let children = children::of(&plan).map_err(|error| error.in_file(CONFIG))?;
        Ok(Self { plan, repo: RunDir::open(repo)?.root().to_owned(), children })
    }
}

pub fn preview(dir: &RunDir, run: &Run) -> Result<Vec<String>> {
    let ask = Ask::of(&run.config)?;
    let (plan, width) = (&ask.plan, ask.children.len());
    Briefs::load(dir, &run.config, plan)?.check(&ask.children)?;
    let mut lines = vec![format!("Question: {}", text::one_line(&plan.question))];
    match run.journals.get(ONLY_TAG).and_then(|journal| journal.facts.get(PLAN)) {
        Some(begun) if serde_json::from_value::<Plan>(begun.clone()).ok().as_ref() != Some(plan) => {
            let remedy = "Restore it, or set up a new run for the new plan";
            return Err(
                Error::refused("[job] has changed since its children started", remedy).in_file(CONFIG)
            );
        }
        // The checkout may have moved on since, and that does not bar a resume.
        Some(_) => {}
        None => {
            setup::check_places(dir, &ask)?;
            lines.extend(indexes::read(&ask)?.iter().map(|claim| format!("Index: {}", claim.statement)));
        }
    }
    lines.extend(plan.instance.iter().map(|instance| format!("Instance: {}", text::one_line(instance))));
    lines
        .extend(plan.candidates.iter().map(|command| format!("Candidates are counted first, by: {command}")));
    let mut roles = vec![(briefs::CHILD, width)];
    let (band, rounds) = (plan.band.word(), plan.band.rounds());
    lines.push(match plan.band {
        Band::Light => "Band light: one pass, with no children and no checkers.".to_owned(),
        Band::Normal => format!("Band {band}: {width} children and a reconciler, for at most {rounds} rounds."),
        Band::Deep => {
            roles.extend([(briefs::REFUTER, width * CLAIMS_EACH), (briefs::AUDITOR, 1)]);
            format!("Band {band}: {width} children, a reconciler, refuters and a coverage auditor, for at most {rounds} rounds.")
        }
    });
    roles.extend((plan.band != Band::Light).then_some((briefs::RECONCILER, 1)));
    for child in &ask.children {
        let lowered = if child.is_bare_name { ". Its findings will count as inferred" } else { "" };
        lines.push(format!("  {:<10} {}{lowered}", child.id, child.slice));
    }
    lines.push(format!("First round: {}", cost_line(run, &roles)));
    Ok(lines)
}

pub async fn run(engine: &Engine<'_>) -> Result<Vec<String>> {
    let ask = Ask::of(&engine.run().config)?;
    let briefs = Briefs::load(engine.dir(), &engine.run().config, &ask.plan)?;
    let found = instance::find(engine, &ask).await?;
    let git = Repo::find(&ask.repo).await?;
    let read_indexes = async { indexes::read(&ask) };
    let (mut inquiries, mut revision) = (Vec::new(), None);
    let indexed: Vec<Claim> = if let Found::Instances { instances, .. } = &found {
        let indexed: Vec<Claim> = engine.remember("indexes", read_indexes).await?;
        engine.remember(PLAN, async { Ok(ask.plan.clone()) }).await?;
        if let Some(git) = &git {
            revision = engine.remember("revision", git.resolve("HEAD")).await?;
        }
        let inquirer = Inquirer { engine, ask: &ask, briefs: &briefs, git, indexed: &indexed };
        // A stop can reach work that is done already. Replaying is cheap, and leaves that work out.
        while inquiries.is_empty() || !inquiries.iter().all(|inquiry| inquirer.is_current(inquiry)) {
            inquiries.clear();
            for instance in instances {
                inquiries.push(inquirer.inquire(instance).await?);
            }
        }
        indexed
    } else {
        read_indexes.await?
    };
    let record =
        answer::Record { ask: &ask, found: &found, inquiries: &inquiries, indexed: &indexed, revision };
    let (page, mut lines) = record.write(&engine.run());
    engine.change(|lock, _| lock.write(ANSWER, page))?;
    lines.push(format!("The answer is in {}", engine.dir().join(ANSWER).display()));
    Ok(lines)
}
