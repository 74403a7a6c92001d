//! The `review` method: units over pointers, a verifier for each claim, critics, and gaps for the owner.

mod critics;
pub mod demo;
mod faithfulness;
mod gaps;
mod plan;
mod roles;
mod units;

pub use plan::{Afterwards, Launch, afterwards, next_target};
pub use roles::ROLES;
use roles::Roles;

use crate::actions::prompt::Prompter;
use crate::actions::{self, repo};
use crate::board::{self, Depth};
use crate::rules::checked::Checked;
use crate::rules::ledger::Ledger;
use crate::rules::questions::Questions;
use crate::rules::{holds, pilot};
use crate::rundir::config::Method;
use crate::rundir::journal::Start;
use crate::rundir::specs::Spec;
use crate::rundir::{Class, Id, Result, Run, RunDir, sums, text};
use crate::runner::{Engine, Job, Role};

/// The checkers' templates, for a run that has no file of that name under `templates/`.
const TEMPLATES: [(&str, &str); 7] = [
    ("verifier", include_str!("../../../assets/checkers/verifier.md")),
    ("accuracy", include_str!("../../../assets/checkers/accuracy.md")),
    ("completeness", include_str!("../../../assets/checkers/completeness.md")),
    ("overlap", include_str!("../../../assets/checkers/overlap.md")),
    ("marker", include_str!("../../../assets/checkers/marker.md")),
    ("second-read", include_str!("../../../assets/checkers/second-read.md")),
    ("faithfulness", include_str!("../../../assets/checkers/faithfulness.md")),
];

struct Review<'e, 'a> {
    engine: &'e Engine<'a>,
    roles: Roles,
    prompter: Prompter,
    /// This launch's units, in spec order.
    specs: Vec<Spec>,
    overlap_turn: tokio::sync::Mutex<()>,
}

/// The run as a launch is planned on it. A review with several clusters has its pilot's reports read.
pub fn read(dir: &RunDir, depth: Depth) -> Result<Run> {
    let mut run = board::read_to(dir, depth)?;
    if run.config.method == Method::Review
        && run.work.clusters.len() > 1
        && pilot::cluster(&run, None).is_ok()
    {
        actions::pilot::read_bodies(dir, &mut run, None)?;
    }
    Ok(run)
}

/// Refuses a launch that the brief, a template, the repository or the pilot stands in the way of.
fn ready(dir: &RunDir, run: &Run, new_cluster: Option<&str>, units: &[Id]) -> Result<()> {
    actions::check::brief(dir, run)?.passed()?;
    actions::log::refuse_stopped_reports(dir, run, units)?;
    Prompter::load(dir, &run.config)?.check(units.iter().filter_map(|id| run.work.get(id)))?;
    if let Some(path) = run.config.repo.as_ref().filter(|_| repo::is_recorded(dir)) {
        Checked { faults: repo::compare(dir, path)?, notes: Vec::new() }.passed()?;
    }
    let has_begun = !run.journals.is_empty() || run.work.specs().any(|spec| run.report(&spec.id).is_some());
    let Some(cluster) = new_cluster.filter(|_| has_begun) else { return Ok(()) };
    let first = pilot::cluster(run, None)?;
    if first.name() != cluster {
        actions::pilot::check(dir, run, Some(first.name()))?.1.passed()?;
    }
    Ok(())
}

pub async fn run(engine: &Engine<'_>) -> Result<Vec<String>> {
    let (review, checkers) = {
        let run = engine.run();
        let queued = &run.journals[engine.tag()].queued;
        let specs = queued.iter().filter_map(|id| run.work.get(id)).cloned().collect();
        let prompter = Prompter::load(engine.dir(), &run.config)?;
        let review =
            Review { engine, roles: Roles::new()?, prompter, specs, overlap_turn: Default::default() };
        (review, queued.iter().filter(|id| id.class() != Class::Unit).cloned().collect::<Vec<_>>())
    };
    let units = engine.all(Some(review.width()), (0..review.specs.len()).map(|at| review.unit(at)));
    let (_, proposed_again) =
        tokio::join!(units, engine.all(None, checkers.iter().map(|id| review.again(id))));
    let proposed = [review.critics().await?, proposed_again.concat()].concat();
    review.gaps(proposed).await?;
    review.faithfulness().await?;
    engine.change(|lock, run| {
        actions::batch::update_with(lock, run)?;
        sums::verify_both(lock)?;
        let changed =
            run.config.repo.as_ref().map(|path| repo::compare_after(lock, path, engine.tag())).transpose()?;
        Checked { faults: changed.unwrap_or_default(), notes: Vec::new() }.passed()
    })?;
    let run = engine.run();
    let journal = &run.journals[engine.tag()];
    let open = Questions::of(&run).all.iter().filter(|question| question.needs_owner()).count();
    Ok(vec![
        format!(
            "{} finished: {}, {}.",
            engine.tag(),
            text::count(journal.agents.ended, "agent"),
            journal.agents.spent
        ),
        Ledger::of(&run.work, &run.log, &run.reports).to_string(),
        format!("{} for the owner.", text::count(open, "question")),
    ])
}

impl Review<'_, '_> {
    /// How many jobs to keep in hand: enough to fill every slot, and few enough that verifiers get their turn.
    fn width(&self) -> usize {
        2 * self.engine.run().config.limits.agents + 2
    }

    fn checker(&self, id: Id, role: &Role, template: &str, values: &[(&str, &str)]) -> Result<Job> {
        let built_in = TEMPLATES.iter().find(|(name, _)| *name == template).map_or("", |(_, text)| text);
        let scope = self.prompter.render(template, built_in, values)?;
        let prompt = self.prompter.around("CHECK", &id, &self.engine.report_path(role, &id), &scope);
        Ok(Job::new(id, role, prompt))
    }

    /// What a spec points at, on one line.
    fn pointers(&self, spec: &Spec) -> Result<String> {
        Ok(text::one_line(&self.prompter.scope(spec)?))
    }

    /// The held list, and a line on each id of it.
    fn held(&self) -> (Vec<Id>, String) {
        let run = self.engine.run();
        let ids = holds::held_list(&run);
        let line = |id: &Id| {
            let pointers = run.work.get(id).and_then(|spec| self.pointers(spec).ok());
            format!("HELD {id}: {}", pointers.as_deref().unwrap_or("no pointers are on record"))
        };
        let lines = if ids.is_empty() { "(none)".to_owned() } else { text::join(ids.iter().map(line), "\n") };
        (ids, lines)
    }

    /// Shares `ids` out among checkers named `X-<sort>-<tag>-<n>`. A checker that has started keeps its group, so
    /// that a resumed launch leaves nothing unread and reads nothing twice.
    fn groups(
        &self,
        sort: &str,
        group_of: fn(&Start) -> &Vec<Id>,
        ids: &[Id],
        size: usize,
    ) -> Vec<(Id, Vec<Id>)> {
        let (run, tag) = (self.engine.run(), self.engine.tag());
        let prefix = format!("{}-", Id::critic(sort, tag, None));
        let starts = run.journals[tag].agents.attempts.values().filter_map(|attempt| attempt.start.as_ref());
        let mut groups: Vec<_> = starts
            .filter(|start| start.id.starts_with(&prefix))
            .map(|start| (start.id.clone(), group_of(start).clone()))
            .collect();
        let taken: foldhash::HashSet<Id> =
            groups.iter().flat_map(|(id, group)| group.iter().chain([id])).cloned().collect();
        let rest: Vec<Id> = ids.iter().filter(|id| !taken.contains(*id)).cloned().collect();
        let names = (1..).map(|n| Id::critic(sort, tag, Some(n))).filter(|id| !taken.contains(id));
        groups.extend(names.zip(rest.chunks(size).map(<[Id]>::to_vec)));
        groups.sort_by(|a, b| crate::rundir::ids::natural(&a.0, &b.0));
        groups
    }
}
