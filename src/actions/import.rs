//! Accounting for a launch that unitboard did not make: one that returned its value, or one that was halted.

use std::path::Path;

use foldhash::{HashMap, HashSet};
use serde_json::{Value, json};

use super::transcripts::{self, Agent};
use super::{log, record, work};
use crate::board;
use crate::rules::{holds, release, states};
use crate::rundir::agent::{AgentKind, Outcome, Stopper, Usage};
use crate::rundir::gaps::GapFile;
use crate::rundir::journal::{self, End, Record, Start};
use crate::rundir::report::Report;
use crate::rundir::workflow::{Returned, Verified};
use crate::rundir::{Class, Error, Id, Lock, Result, Run, RunDir, Tag, layout, sums, text};

/// One agent of the launch. With no outcome, its report is whole and its summary is lost.
struct Ran {
    id: Id,
    outcome: Option<Outcome>,
    reads: Vec<Id>,
}

fn stopped(why: &str) -> Option<Outcome> {
    Some(Outcome::Stop { by: Stopper::Unnamed, why: why.to_owned() })
}

fn undetermined(why: &str) -> Option<Outcome> {
    Some(Outcome::Undetermined { why: why.to_owned(), trouble: None })
}

fn result(summary: Value) -> Option<Outcome> {
    Some(Outcome::Result { summary: summary.into() })
}

fn open(lock: &Lock, tag: &Tag) -> Result<Run> {
    let run = board::read_for(lock, []);
    run.log.sound()?;
    run.work.sound()?;
    run.sound_config()?;
    if run.journals.contains_key(tag) {
        let error =
            Error::refused(format!("the launch {tag} is accounted for already"), "A tag is used once");
        return Err(error.in_file(layout::journal(tag)));
    }
    Ok(run)
}

/// Logs a finished workflow's stops and no-results, and saves its summaries, gaps and prompts. Returns what was done.
pub fn returned(dir: &RunDir, path: &Path) -> Result<Vec<String>> {
    let lock = dir.lock()?;
    let (name, text) = record::read_given(path)?;
    let value = Returned::parse(&name, &text)?;
    let (tag, gaps) = (&value.tag, &value.gaps_for_owner);
    let mut run = open(&lock, tag)?;
    let agents = agents_of(&run, &value).map_err(|error| error.in_file(&name))?;
    match run.gaps.get(tag) {
        Some(set) if set.gaps != *gaps => {
            let error = Error::refused(format!("{tag} has other gaps on record"), "A tag is used once");
            return Err(error.in_file(GapFile::Gaps.name(tag)));
        }
        Some(_) => drop(sums::Record::Work.verify(&lock)?),
        None => work::add_gaps(&lock, tag, gaps)?,
    }
    for (id, prompt) in &value.rerun_prompts {
        lock.write(&layout::prompt(tag, id), prompt)?;
    }
    let mut said = account(&lock, &mut run, tag, agents)?;
    said.push(format!("Recorded {} in {}.", text::count(gaps.len(), "gap"), GapFile::Gaps.name(tag)));
    Ok(said)
}

fn agents_of(run: &Run, value: &Returned) -> Result<Vec<Ran>> {
    let mut outcomes: HashMap<Id, Option<Outcome>> = HashMap::default();
    let failed: HashSet<&Id> = value.stops().chain(value.no_results()).collect();
    let verdict = |verified: &Verified| {
        result(json!({"verdict": verified.verdict, "item": verified.item, "stop": "none"}))
    };
    for unit in &value.units {
        let (id, claims) = (&unit.unit, &unit.non_benign);
        let summary = json!({"unit": id, "non_benign": claims, "open": unit.open, "stop": "none"});
        let verifiers: Vec<Id> =
            (1..=claims.len()).map(|n| Id::verifier(id, n)).filter(|id| !failed.contains(id)).collect();
        if verifiers.len() != unit.verdicts.len() {
            let problem = format!(
                "{id} has {} verdicts for {} claims that were verified",
                unit.verdicts.len(),
                verifiers.len()
            );
            return Err(Error::refused(problem, "Give the returned value unchanged"));
        }
        outcomes.insert(id.clone(), result(summary));
        outcomes.extend(verifiers.into_iter().zip(unit.verdicts.iter().map(verdict)));
    }
    for critic in &value.critics {
        // The path is the critic's own word, so it counts only if it names a critic of this launch.
        let named = Path::new(&critic.report).file_stem().and_then(|stem| stem.to_str()?.parse::<Id>().ok());
        let id = value.rerun.clone().or(named.filter(|id| id.critic_tag() == Some(&value.tag)));
        outcomes
            .extend(id.map(|id| (id, result(json!({"corrections": critic.corrections, "stop": "none"})))));
    }
    outcomes.extend(value.rerun.clone().zip(value.verdicts.first().map(verdict)));
    outcomes.extend(value.no_results().map(|id| (id.clone(), undetermined("the workflow got nothing back"))));
    outcomes.extend(value.stops().map(|id| (id.clone(), stopped("the workflow lists it as stopped"))));
    let mut ids: Vec<Id> = outcomes.keys().cloned().collect();
    ids.sort_by_cached_key(|id| (run.work.number(id).unwrap_or(usize::MAX), id.clone()));
    ids.iter().try_for_each(|id| release::known(run, id))?;

    let done: Vec<Id> = value.units.iter().map(|unit| unit.unit.clone()).collect();
    let groups: Vec<&[Id]> = done.chunks(run.config.limits.critic_group).collect();
    let accuracy = |n| Id::critic("accuracy", &value.tag, Some(n));
    let critics = ids.iter().filter(|id| id.starts_with("X-accuracy-")).count();
    // Where the workflow grouped otherwise, each critic is taken to have read them all.
    let group_of: HashMap<Id, &[Id]> =
        (1..).map(accuracy).zip(groups.iter().copied()).filter(|_| critics == groups.len()).collect();
    let ran = |id: Id| {
        let reads = match id.verifies() {
            Some((unit, _)) => vec![Id::new(unit)],
            None if id.class() == Class::Unit => Vec::new(),
            None if value.rerun.is_some() => states::reads(run, &id).unwrap_or_default().to_vec(),
            None => group_of.get(&id).copied().unwrap_or(&done).to_vec(),
        };
        Ran { outcome: outcomes.remove(&id).flatten(), id, reads }
    };
    Ok(ids.into_iter().map(ran).collect())
}

/// Logs what a halted launch of these clusters left undone. `transcripts` are its agents', if they are at hand.
pub fn halted(dir: &RunDir, tag: &Tag, clusters: &[String], transcripts: &[Agent]) -> Result<Vec<String>> {
    let lock = dir.lock()?;
    let mut run = open(&lock, tag)?;
    let held: HashSet<Id> = holds::held_list(&run).into_iter().collect();
    let mut units = Vec::new();
    for name in clusters {
        units.extend(run.work.cluster(name)?.specs.iter().map(|spec| spec.id.clone()));
    }
    board::read_reports(&lock, &mut run, &units);
    let is_whole = |id: &Id| run.report(id).is_some_and(Report::is_whole);
    let was_done = |id: &Id| run.attempt(id).is_some() && is_whole(id);
    units.retain(|id| !held.contains(id) && !was_done(id));
    let whole: Vec<Id> = units.iter().filter(|id| is_whole(id)).cloned().collect();
    let groups = whole.chunks(run.config.limits.critic_group).zip(1..);
    let critics = groups.map(|(group, n)| (Id::critic("accuracy", tag, Some(n)), group.to_vec()));
    let critics = critics.chain([(Id::critic("completeness", tag, None), whole.clone())]);
    let started =
        transcripts.iter().map(|agent| &agent.started.id).filter(|id| transcripts::is_of_job(&run, id));
    let verifiers = started.filter_map(|id| Some((id.clone(), vec![Id::new(id.verifies()?.0)])));
    let ran = |(id, reads): (Id, Vec<Id>)| {
        let is_there = || Report::read(&lock, &id).is_some_and(|report| report.counts);
        let has_finished = if id.class() == Class::Unit { is_whole(&id) } else { is_there() };
        Ran { outcome: undetermined("its launch was halted").filter(|_| !has_finished), id, reads }
    };
    let mut seen = HashSet::default();
    let all = units.into_iter().map(|id| (id, Vec::new())).chain(verifiers).chain(critics);
    let agents: Vec<Ran> = all.filter(|(id, _)| seen.insert(id.clone())).map(ran).collect();
    let mut said = Vec::new();
    if !transcripts.is_empty() {
        let (stops, _) = transcripts::log_stops_with(&lock, &mut run, transcripts)?;
        said.extend(stops.into_iter().flat_map(|stop| stop.lines));
    }
    said.extend(account(&lock, &mut run, tag, agents)?);
    Ok(said)
}

/// Logs each stop and no-result that the log lacks, then writes the journal. Cut short, it can be repeated.
fn account(lock: &Lock, run: &mut Run, tag: &Tag, mut agents: Vec<Ran>) -> Result<Vec<String>> {
    board::read_reports(lock, run, agents.iter().map(|agent| &agent.id));
    for agent in &mut agents {
        match (&agent.outcome, run.report(&agent.id)) {
            (Some(Outcome::Stop { .. }), _) => {}
            (_, Some(report)) if report.stopped_line().is_some() => {
                agent.outcome = stopped("its report says STOPPED")
            }
            (Some(Outcome::Result { .. }), None) => {
                agent.outcome = undetermined("it gave a summary and wrote no report")
            }
            _ => {}
        }
    }
    let mut said = Vec::new();
    for Ran { id, .. } in agents.iter().filter(|agent| matches!(agent.outcome, Some(Outcome::Stop { .. }))) {
        if run.log.stop_of(id).is_none() {
            said.extend(log::stop_with(lock, run, id, None)?.lines);
        }
    }
    let is_unlogged = |agent: &&Ran| {
        matches!(agent.outcome, Some(Outcome::Undetermined { .. }))
            && run.log.stop_of(&agent.id).or(run.log.no_result_of(&agent.id)).is_none()
    };
    let no_results: Vec<Id> = agents.iter().filter(is_unlogged).map(|agent| agent.id.clone()).collect();
    said.extend(log::no_results(lock, run, &no_results)?);
    let at = jiff::Timestamp::now();
    let numbers = agents.iter().filter_map(|agent| run.work.number(&agent.id));
    let mut clusters: Vec<String> =
        numbers.map(|n| run.work.clusters[run.work.cluster_of(n)].name().to_owned()).collect();
    clusters.dedup();
    let mut records = vec![
        Record::Launched { version: journal::VERSION, at, method: run.config.method, clusters },
        Record::Queued { ids: agents.iter().map(|agent| agent.id.clone()).collect() },
    ];
    said.push(format!("Accounted for {} of the launch {tag}.", text::count(agents.len(), "agent")));
    let claims: HashMap<Id, Vec<Box<str>>> = agents
        .iter()
        .filter_map(|agent| match &agent.outcome {
            Some(Outcome::Result { summary }) => Some((agent.id.clone(), summary.claims().to_vec())),
            _ => None,
        })
        .collect();
    for Ran { id, outcome, reads } in agents {
        let Some(outcome) = outcome else { continue };
        let own = id.verifies().and_then(|(unit, n)| claims.get(unit)?.get(n.checked_sub(1)?));
        let claim = own.map(AsRef::as_ref).or_else(|| states::claim(run, &id)).map(str::to_owned);
        let role = format!("{:?}", id.class()).to_lowercase().into();
        let (agent, usage) = (AgentKind::Claude, Usage::default());
        records.push(Record::Started(Start {
            id: id.clone(),
            at,
            role,
            agent,
            attempt: 1,
            estimate: usage,
            claim,
            reads,
            about: Vec::new(),
        }));
        records.push(Record::Ended(End { id, at, outcome, usage }));
    }
    records.push(Record::Finished { at });
    lock.write(&layout::journal(tag), text::join(records.iter().map(Record::line), "\n") + "\n")?;
    Ok(said)
}
