//! A unit, the overlap check that may come before it, and the verifiers that come after it.

use super::Review;
use super::roles::{Readings, UnitSummary};
use crate::actions;
use crate::rules::holds;
use crate::rundir::gaps::Reading;
use crate::rundir::log::NewEvent;
use crate::rundir::specs::Spec;
use crate::rundir::{Id, Reason, Result, Run, StopNo, layout, text};
use crate::runner::{Ended, Job};

/// The most specs that one overlap check reads.
const OVERLAP_GROUP: usize = 40;

fn stops(run: &Run) -> usize {
    run.log.stops().count()
}

impl Review<'_, '_> {
    /// Runs the unit at this place in the launch, then a verifier for each of its claims.
    pub(super) async fn unit(&self, at: usize) -> Result<()> {
        let (engine, spec) = (self.engine, &self.specs[at]);
        let prompt = self.prompter.prompt(spec, &engine.report_path(&self.roles.unit, &spec.id))?;
        let job = Job::new(spec.id.clone(), &self.roles.unit, prompt);
        if !self.has_started(&spec.id) {
            self.supersede_verifiers(&spec.id)?;
        }
        let ended = loop {
            let known = stops(&engine.run());
            let is_comparable = |run: &Run| holds::incomparable_stops(run, spec).next().is_none();
            if !is_comparable(&engine.run()) && self.is_waiting(&spec.id) {
                Box::pin(self.check_overlap(at)).await?;
            }
            // A stop that comes while the unit waits for its slot calls for a new check.
            if let Some(ended) = engine.agent_if(&job, |run| stops(run) == known || is_comparable(run)).await
            {
                break ended;
            }
        };
        let Some(summary) = ended.summary::<UnitSummary>().filter(|_| engine.is_usable(&spec.id)) else {
            return Ok(());
        };
        engine
            .all(None, summary.non_benign.iter().zip(1..).map(|(claim, n)| self.verifier(spec, claim, n)))
            .await;
        Ok(())
    }

    fn has_started(&self, id: &Id) -> bool {
        self.engine.run().journals[self.engine.tag()].agents.attempts.contains_key(id)
    }

    /// Whether `id` has yet to run, or to run again, and nothing in the log holds it.
    fn is_waiting(&self, id: &Id) -> bool {
        let run = self.engine.run();
        let attempt = run.journals[self.engine.tag()].agents.attempts.get(id);
        attempt.is_none_or(|attempt| attempt.end.is_some() && attempt.summary().is_none())
            && run.log.stop_of(id).or(run.log.hold_of(id)).is_none()
    }

    /// The verdicts on a unit's earlier report say nothing of the one that is about to replace it.
    fn supersede_verifiers(&self, unit: &Id) -> Result<()> {
        if self.engine.run().report(unit).is_none() {
            return Ok(());
        }
        self.engine.change(|lock, run| {
            let is_its = |id: &&Id| {
                id.verifies().is_some_and(|(of, _)| of == unit.as_str()) && run.log.stop_of(id).is_none()
            };
            let folder = layout::superseded(self.engine.tag());
            run.reports
                .keys()
                .filter(is_its)
                .try_for_each(|id| actions::log::set_aside(lock, id, &folder).map(drop))
        })
    }

    pub(super) async fn verifier(&self, spec: &Spec, claim: &str, n: usize) -> Result<Ended> {
        let (scope, report) = (self.prompter.scope(spec)?, self.engine.dir().report(&spec.id));
        let values = [
            ("unit", &*spec.id),
            ("claim", &text::one_line(claim)),
            ("scope", &scope),
            ("unit_report", &report.to_string_lossy()),
        ];
        let job = self.checker(Id::verifier(&spec.id, n), &self.roles.verifier, "verifier", &values)?;
        Ok(self
            .engine
            .agent(Job { claim: Some(claim.to_owned()), reads: vec![spec.id.clone()], ..job })
            .await)
    }

    /// Has the waiting specs near this one read against the stops, and holds all but the clear ones.
    async fn check_overlap(&self, at: usize) -> Result<()> {
        let (engine, _turn) = (self.engine, self.overlap_turn.lock().await);
        let group = at / OVERLAP_GROUP;
        let (id, waiting, stopped) = {
            let run = engine.run();
            let specs = self
                .specs
                .iter()
                .skip(group * OVERLAP_GROUP)
                .take(OVERLAP_GROUP)
                .filter(|spec| self.is_waiting(&spec.id));
            let against =
                |spec| (spec, holds::incomparable_stops(&run, spec).map(|(n, _)| n).collect::<Vec<_>>());
            let waiting: Vec<_> = specs.map(against).filter(|(_, stops)| !stops.is_empty()).collect();
            let is_read = |n: &StopNo| waiting.iter().any(|(_, stops)| stops.contains(n));
            let stopped = run
                .log
                .stops()
                .filter(|(n, _)| is_read(n))
                .filter_map(|(n, event)| Some((n, run.work.get(&event.id)?.clone())));
            let stopped: Vec<_> = stopped.collect();
            // The name changes only with a new stop, so a check is replayed and never repeated.
            let Some(last) = stopped.last().map(|(n, _)| n.0) else { return Ok(()) };
            (Id::new(format!("X-overlap-{}-{last}-{}", engine.tag(), group + 1)), waiting, stopped)
        };
        let line = |label: String, spec: &Spec| Ok(format!("{label}: {}", self.pointers(spec)?));
        let stopped = stopped
            .iter()
            .map(|(n, spec)| line(format!("{n}, unit {}", spec.id), spec))
            .collect::<Result<Vec<_>>>()?;
        let listed = waiting
            .iter()
            .map(|(spec, _)| line(format!("SPEC {}", spec.id), spec))
            .collect::<Result<Vec<_>>>()?;
        let job = self.checker(
            id,
            &self.roles.overlap,
            "overlap",
            &[("stopped", &stopped.join("\n")), ("waiting", &listed.join("\n"))],
        )?;
        let about = waiting.iter().map(|(spec, _)| spec.id.clone()).collect();
        let readings: Readings = engine.agent(Job { about, ..job }).await.summary().unwrap_or_default();
        let hold = |(spec, stops): &(&Spec, Vec<StopNo>)| {
            let (reading, over) = readings.of(&spec.id);
            let stop = over.parse().ok().filter(|named| stops.contains(named)).or(stops.last().copied())?;
            (reading != Reading::Clear && self.is_waiting(&spec.id))
                .then(|| NewEvent::Held { id: spec.id.clone(), reason: Reason::overlap(stop) })
        };
        let holds: Vec<_> = waiting.iter().filter_map(hold).collect();
        if !holds.is_empty() {
            engine
                .change(|lock, run| actions::log::append(lock, run, &holds))?
                .iter()
                .for_each(|line| engine.say(line));
        }
        Ok(())
    }
}
