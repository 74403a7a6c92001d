//! What the next launch of a review is: a resumed one, or a cluster with the checkers that have been released.

use super::super::{Target, cost_line};
use super::{faithfulness, gaps};
use crate::actions;
use crate::board::{self, Depth};
use crate::rules::drafts::listing;
use crate::rules::launch::{self, Bars, Reported};
use crate::rules::questions::{Question, Questions};
use crate::rules::release::{self, Vouched};
use crate::rules::{budget, pilot, states, steps};
use crate::rundir::journal::Journal;
use crate::rundir::log::Kind;
use crate::rundir::specs::Cluster;
use crate::rundir::{Class, Error, Id, Lock, Result, Run, RunDir, Tag, layout, text};
use crate::runner::Claim;

pub struct Launch {
    tag: Tag,
    is_resumed: bool,
    cluster: Option<String>,
    units: Vec<Id>,
    checkers: Vec<Id>,
    /// The earlier runs whose gaps need marking or a second read.
    gap_sets: Vec<Tag>,
    barred: Vec<(Id, Error)>,
    skipped: Vec<Id>,
    /// How many units each other cluster has that could run.
    later: Vec<usize>,
}

fn is_unfinished(journal: &Journal) -> bool {
    journal.launched.is_some() && journal.finished.is_none()
}

/// An unfinished launch keeps its ids, whether or not its launcher is alive.
fn is_taken(run: &Run, id: &Id) -> bool {
    let has = |journal: &Journal| journal.is_queued(id) || journal.agents.attempts.contains_key(id);
    run.journals.naming(id).any(|(_, journal)| is_unfinished(journal) && has(journal))
}

/// The unused tag that a `RERUN` line reserves for `id`, if the owner's answer bears it out.
fn rerun_tag(run: &Run, questions: &Questions, id: &Id) -> Option<Tag> {
    let mut tags = run
        .log
        .of(id)
        .filter_map(|event| if let Kind::Rerun(_, tag) = &event.kind { Some(tag) } else { None });
    tags.find(|tag| !launch::is_used(run, tag) && launch::may_rerun(run, questions, id, tag, Vouched::No))
        .cloned()
}

/// The checkers that had no result, are released, and can be given a prompt.
///
/// A verifier whose unit is among `units` is left to that unit, which has yet to make its claims.
fn released_checkers(dir: &RunDir, run: &Run, questions: &Questions, units: &[Id]) -> Vec<Id> {
    let has_prompt = |id: &Id| match run.attempt(id) {
        Some((tag, attempt)) => attempt.summary().is_none() && dir.join(layout::prompt(tag, id)).exists(),
        None => states::claim(run, id).is_some(),
    };
    let is_due = |id: &&Id| {
        let unit = id.verifies().map(|(unit, _)| Id::new(unit));
        (unit.is_some() || id.critic_tag().is_some() || faithfulness::is_checker(id))
            && has_prompt(id)
            && !is_taken(run, id)
            && unit.is_none_or(|unit| !units.contains(&unit) && !is_taken(run, &unit))
            && release::rerun_check(run, questions, id).is_ok()
    };
    let mut ids: Vec<Id> = run.log.ids().filter(is_due).cloned().collect();
    ids.sort();
    ids
}

impl Launch {
    /// The launch that `target` asks for, or why there can be none.
    pub fn plan(dir: &RunDir, run: &Run, target: &Target) -> Result<Self> {
        let launch = Self::choose(dir, run, target)?;
        if launch.is_empty() {
            let why = launch.barred.first().map_or_default(|(_, why)| format!(": {}", why.problem));
            return Err(Error::refused(format!("nothing is left to launch{why}"), when_idle(run)));
        }
        launch.ready(dir, run).map(|()| launch)
    }

    fn ready(&self, dir: &RunDir, run: &Run) -> Result<()> {
        super::ready(dir, run, self.cluster.as_deref().filter(|_| !self.is_resumed), &self.units)
    }

    fn is_empty(&self) -> bool {
        !self.is_resumed && self.units.is_empty() && self.checkers.is_empty() && self.gap_sets.is_empty()
    }

    fn choose(dir: &RunDir, run: &Run, target: &Target) -> Result<Self> {
        let named = target.cluster.as_ref().map(|name| run.work.cluster(name)).transpose()?;
        let is_meant = |(tag, journal): &(&Tag, &Journal)| match (named, &target.tag) {
            (_, Some(wanted)) => wanted == *tag,
            (Some(cluster), _) => journal.clusters.iter().any(|name| name == cluster.name()),
            _ => !journal.is_live,
        };
        let mut unfinished = run.journals.iter().filter(|(_, journal)| is_unfinished(journal));
        if let Some((tag, journal)) = unfinished.find(is_meant) {
            return Self::resumed(run, tag, journal);
        } else if let Some(tag) = target.tag.as_ref().filter(|tag| launch::is_used(run, tag)) {
            return Err(Error::refused(
                format!("the tag {tag} has been used"),
                format!("Take {}", launch::fresh_tag(run)),
            ));
        }
        let questions = Questions::of(run);
        let bars = Bars::of(run, &questions, Vouched::No)?;
        let can_run = |id: &Id| {
            (run.report(id).is_none() || rerun_tag(run, &questions, id).is_some())
                && bars.on(id).is_none()
                && !is_taken(run, id)
        };
        let has_work =
            |cluster: &&std::sync::Arc<Cluster>| cluster.specs.iter().any(|spec| can_run(&spec.id));
        let pilot = pilot::cluster(run, None).and_then(|pilot| run.work.cluster(&pilot.file)).ok();
        let cluster = named.or_else(|| pilot.into_iter().chain(&run.work.clusters).find(has_work));
        let reserved = || cluster?.specs.iter().find_map(|spec| rerun_tag(run, &questions, &spec.id));
        let tag = target.tag.clone().or_else(reserved).unwrap_or_else(|| launch::fresh_tag(run));
        let plan = cluster
            .map(|cluster| launch::plan(run, &questions, cluster, &tag, target.reported, Vouched::No))
            .transpose()?;
        let plan = plan.unwrap_or_default();
        if target.reported == Reported::RunAgain && !plan.skipped.is_empty() {
            let problem = "the job has had a stop or a no-result, so work that has reported runs again only if the owner names it";
            return Err(Error::refused(problem, "Put a re-run to the owner").in_file(layout::LOG));
        }
        let units: Vec<Id> =
            plan.runs.iter().map(|spec| spec.id.clone()).filter(|id| !is_taken(run, id)).collect();
        let others =
            run.work.clusters.iter().filter(|other| cluster.is_none_or(|cluster| cluster.file != other.file));
        let later = others.map(|other| other.specs.iter().filter(|spec| can_run(&spec.id)).count());
        Ok(Self {
            later: later.filter(|&units| units > 0).collect(),
            is_resumed: false,
            cluster: cluster.filter(|_| !units.is_empty()).map(|cluster| cluster.name().to_owned()),
            checkers: released_checkers(dir, run, &questions, &units),
            units,
            gap_sets: gaps::awaiting(run, &questions, &bars, &tag),
            barred: plan.barred.into_iter().map(|(id, why)| (id.clone(), why)).collect(),
            skipped: plan.skipped.into_iter().cloned().collect(),
            tag,
        })
    }

    fn resumed(run: &Run, tag: &Tag, journal: &Journal) -> Result<Self> {
        if journal.is_live {
            return Err(Error::refused(format!("launch {tag} is running"), "Watch it in the dashboard")
                .in_file(layout::journal(tag)));
        }
        let bars = Bars::of(run, &Questions::of(run), Vouched::No)?;
        let waiting = journal.queued.iter().filter(|id| !journal.agents.attempts.contains_key(*id));
        let (units, checkers) = waiting
            .clone()
            .filter(|id| bars.on(id).is_none())
            .cloned()
            .partition(|id| id.class() == Class::Unit);
        Ok(Self {
            tag: tag.clone(),
            is_resumed: true,
            cluster: journal.clusters.first().cloned(),
            units,
            checkers,
            gap_sets: Vec::new(),
            barred: waiting.filter_map(|id| Some((id.clone(), bars.on(id)?.clone()))).collect(),
            skipped: Vec::new(),
            later: Vec::new(),
        })
    }

    pub fn preview(&self, run: &Run) -> Vec<String> {
        let (units, limits) = (self.units.len(), &run.config.limits);
        let critics_for = |units: usize| units.div_ceil(limits.critic_group) + usize::from(units > 0);
        let summaries = run
            .journals
            .values()
            .flat_map(|journal| &journal.agents.attempts)
            .filter(|(id, attempt)| id.class() == Class::Unit && attempt.summary().is_some());
        let (ended, claims) = summaries
            .fold((0, 0), |(ended, claims), (_, attempt)| (ended + 1, claims + attempt.claims().count()));
        // Before any unit has ended, one claim for every two units is the guess.
        let verifiers_for =
            |units: usize| if ended == 0 { units.div_ceil(2) } else { (units * claims).div_ceil(ended) };
        let (verifiers, critics) = (verifiers_for(units), critics_for(units));
        let agents = match units {
            0 => "no new units".to_owned(),
            _ => format!(
                "{}, about {}, {}",
                text::count(units, "unit"),
                text::count(verifiers, "verifier"),
                text::count(critics, "critic")
            ),
        };
        let mut lines = vec![format!(
            "{} {}{}: {agents}, {} at once.",
            if self.is_resumed { "Resume" } else { "Launch" },
            self.tag,
            self.cluster.as_ref().map_or_default(|name| format!(", cluster {name}")),
            limits.agents,
        )];
        let lists = [
            ("Released, to run again", listing(&self.checkers)),
            ("Gaps to mark or read again, from", listing(&self.gap_sets)),
            ("Skipped, reported already", listing(&self.skipped)),
            ("Held", listing(self.barred.iter().map(|(_, why)| &why.problem))),
        ];
        lines.extend(
            lists
                .into_iter()
                .filter(|(_, list)| !list.is_empty())
                .map(|(label, list)| format!("{label}: {list}.")),
        );
        lines.push(cost_line(
            run,
            &[("unit", units), ("verifier", verifiers + self.checkers.len()), ("critic", critics)],
        ));
        if !self.later.is_empty() {
            let (units, critics) =
                (self.later.iter().sum(), self.later.iter().map(|&units| critics_for(units)).sum());
            let roles = [("unit", units), ("verifier", verifiers_for(units)), ("critic", critics)];
            lines.push(format!(
                "Left for later launches: {} in {}, estimated at {}.",
                text::count(units, "unit"),
                text::count(self.later.len(), "cluster"),
                budget::estimate_roles(run, &roles)
            ));
        }
        lines
    }

    pub fn claim(self, lock: &Lock, run: &Run) -> Result<Claim> {
        run.config.repo.as_ref().map(|repo| actions::repo::record_before(lock, repo)).transpose()?;
        Claim::take(lock, run, &self.tag, Vec::from_iter(self.cluster), [self.units, self.checkers].concat())
    }
}

/// The next launch that has something to do, whether or not the pilot has passed.
pub fn next_target(dir: &RunDir) -> Result<Option<Target>> {
    let target = Target::default();
    Ok((!Launch::choose(dir, &board::read(dir)?, &target)?.is_empty()).then_some(target))
}

/// What to do when nothing can be launched.
fn when_idle(run: &Run) -> String {
    let questions = Questions::of(run);
    let has_step = |question: &&Question| {
        steps::next(run, &questions, question).is_some_and(|step| step != steps::Step::Confirm)
    };
    let bars = Bars::of(run, &questions, Vouched::No).unwrap_or_default();
    let is_unaccounted = |id: &&Id| run.report(id).is_none() && run.log.of(id).next().is_none();
    let mut unaccounted = run.work.specs().map(|spec| &spec.id).filter(is_unaccounted);
    let barred = unaccounted.find_map(|id| Some((id, bars.on(id)?)));
    match text::join(questions.all.iter().filter(has_step).map(|question| &question.id), " ") {
        ids if !ids.is_empty() => format!("Act on the owner's answers with `unitboard next {ids}`"),
        _ if questions.all.iter().any(Question::needs_owner) => {
            "Have the owner answer the open questions, which `unitboard status` lists".to_owned()
        }
        _ => barred.map_or("Run `unitboard check`, then `unitboard coverage`".to_owned(), |(id, why)| {
            format!(
                "{id} may not run, since {}. {}. To leave it out, run `unitboard hold {id}`",
                why.problem, why.remedy
            )
        }),
    }
}

/// Where a job stands once a launch has finished.
pub enum Afterwards {
    /// Another launch may start.
    Ready,
    /// There is more to launch, once this is put right.
    Waits(Error),
    /// Nothing is left to launch, and this is what to do.
    Idle(String),
}

pub fn afterwards(dir: &RunDir) -> Result<Afterwards> {
    let run = &super::read(dir, Depth::Outline)?;
    let launch = Launch::choose(dir, run, &Target::default())?;
    if launch.is_empty() {
        return Ok(Afterwards::Idle(when_idle(run)));
    }
    let first = pilot::cluster(run, None)?;
    if launch.cluster.is_some() && pilot::is_spent(run, first) {
        let remedy = "Find out why, then run `unitboard launch` to pilot again";
        return Ok(Afterwards::Waits(
            Error::refused("the pilot left no whole report", remedy).in_file(&first.file),
        ));
    }
    Ok(launch.ready(dir, run).map_or_else(Afterwards::Waits, |()| Afterwards::Ready))
}
