//! The accuracy critics, the completeness critic, and checkers of earlier launches that run again.

use std::fmt::Write;

use super::Review;
use super::roles::CriticSummary;
use crate::rules::gaps::Proposed;
use crate::rules::states;
use crate::rundir::{Class, Id, Result, layout, text};
use crate::runner::Job;

const CLAIM_CHARS: usize = 200;

impl Review<'_, '_> {
    /// Runs the critics over the units that have finished, and returns the gaps that they propose.
    pub(super) async fn critics(&self) -> Result<Vec<Proposed>> {
        // A unit that is stopped while its critic waits keeps that critic from starting, so the rest are regrouped.
        let stopped =
            || self.specs.iter().filter(|spec| self.engine.run().log.stop_of(&spec.id).is_some()).count();
        loop {
            let known = stopped();
            let proposed = self.criticise().await?;
            if stopped() == known {
                return Ok(proposed);
            }
        }
    }

    async fn criticise(&self) -> Result<Vec<Proposed>> {
        let engine = self.engine;
        let has_summary = |id: &Id| {
            engine.run().journals[engine.tag()]
                .agents
                .attempts
                .get(id)
                .is_some_and(|attempt| attempt.summary().is_some())
        };
        let done: Vec<Id> = self
            .specs
            .iter()
            .map(|spec| spec.id.clone())
            .filter(|id| has_summary(id) && engine.is_usable(id))
            .collect();
        let (held, size) = (self.held().1, engine.run().config.limits.critic_group);
        let critic = async |id: Id, template, units: Vec<Id>| {
            let specs = match template {
                "completeness" => {
                    text::join(self.specs.iter().map(|spec| format!("{} ({})", spec.id, spec.kind())), "\n")
                }
                _ => String::new(),
            };
            let job = self.checker(
                id,
                &self.roles.critic,
                template,
                &[("digest", &self.digest(&units)), ("held", &held), ("specs", &specs)],
            )?;
            Ok(engine.agent(Job { reads: units, ..job }).await.summary::<CriticSummary>())
        };
        let groups = self
            .groups("accuracy", |start| &start.reads, &done, size)
            .into_iter()
            .map(|(id, units)| (id, "accuracy", units));
        let completeness = (!self.specs.is_empty())
            .then(|| (Id::critic("completeness", engine.tag(), None), "completeness", done.clone()));
        let critics = groups.chain(completeness).map(|(id, template, units)| critic(id, template, units));
        Ok(engine
            .all(Some(self.width()), critics)
            .await
            .into_iter()
            .flatten()
            .flat_map(|summary| summary.gaps)
            .collect())
    }

    /// Each unit's report, its claims, and the verdicts that count.
    fn digest(&self, units: &[Id]) -> String {
        let (run, mut digest) = (self.engine.run(), String::new());
        for unit in units {
            let _ = writeln!(digest, "UNIT {unit}: {}", self.engine.dir().report(unit).display());
            for (claim, n) in run.attempt(unit).into_iter().flat_map(|(_, attempt)| attempt.claims()).zip(1..)
            {
                let verdict = states::checker(&run, &Id::verifier(unit, n)).0;
                let verdict = run
                    .attempt(&Id::verifier(unit, n))
                    .and_then(|(_, attempt)| attempt.verdict())
                    .filter(|_| verdict != states::CheckerState::Stopped);
                let word = verdict.map_or("unverified", |verdict| verdict.word());
                let _ = writeln!(digest, "  {n}. [{word}] {}", text::one_line(text::cut(claim, CLAIM_CHARS)));
            }
        }
        if digest.is_empty() { "(no unit finished)".to_owned() } else { digest.trim_end().to_owned() }
    }

    /// Runs a released checker with the prompt that it had. Returns any gaps that it proposes.
    pub(super) async fn again(&self, id: &Id) -> Result<Vec<Proposed>> {
        let (engine, dir) = (self.engine, self.engine.dir());
        let (earlier, claim) = {
            let run = engine.run();
            let starts = run.journals.attempts(id).filter(|(tag, _)| *tag != engine.tag());
            let starts = starts.filter_map(|(tag, attempt)| Some((tag.clone(), attempt.start.clone()?)));
            let claim = id.verifies().and_then(|(unit, n)| {
                let claim = run.attempt(unit)?.1.claims().nth(n.checked_sub(1)?)?;
                Some((run.work.get(unit)?.clone(), claim.to_owned(), n))
            });
            (starts.max_by_key(|(_, start)| start.at), claim)
        };
        // Its unit has run again since, or it never started: the claim that now has its number gets a first test.
        if let Some((spec, claim, n)) = claim
            && earlier.as_ref().is_none_or(|(_, start)| start.claim.as_ref() != Some(&claim))
        {
            return self.verifier(&spec, &claim, n).await.map(|_| Vec::new());
        }
        let Some((tag, start)) = earlier else { return Ok(Vec::new()) };
        let prompt = dir.need_text(
            &layout::prompt(&tag, id),
            "Restore the prompt; a checker runs again only unchanged",
        )?;
        let prompt = prompt.replace(&layout::scratch(&tag, id), &layout::scratch(engine.tag(), id));
        if super::faithfulness::is_checker(id) {
            let job = Job { about: start.about, ..Job::new(id.clone(), &self.roles.faithfulness, prompt) };
            return self.check_entries(job).await.map(|()| Vec::new());
        }
        let role = if id.class() == Class::Verifier { &self.roles.verifier } else { &self.roles.critic };
        // A critic whose group holds a stopped unit is here only because the owner released it by name.
        let (about, reads) =
            start.reads.into_iter().partition(|unit| engine.run().log.stop_of(unit).is_some());
        let job = Job { claim: start.claim, reads, about, ..Job::new(id.clone(), role, prompt) };
        Ok(engine.agent(job).await.summary::<CriticSummary>().map_or_default(|summary| summary.gaps))
    }
}
