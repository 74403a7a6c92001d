//! One round: the budget gate, the attempts and their scores.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::phase::PhaseRun;
use super::{BUILDER, FANOUT, RAISED_FANOUT, SCORER, roles};
use crate::rules::budget;
use crate::rules::race::{Measured, Score, is_given_up, record};
use crate::rundir::journal::{Note, Tone};
use crate::rundir::specs::Spec;
use crate::rundir::{Id, Result, text};
use crate::runner::Job;
use crate::runner::git::{ChangeKind, is_credential};
use crate::runner::workspace::{Choice, Edited, Hitch, Step, Steps, split};

/// An attempt that has been scored.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entrant {
    pub edited: Edited,
    pub score: Score,
    pub hint: String,
    /// A credential file that it adds or changes.
    pub credential: Option<String>,
    logs: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Round {
    pub entrants: Vec<Entrant>,
    /// An agent of it was stopped or not released, which holds every further attempt.
    pub is_cut_short: bool,
}

impl Entrant {
    pub fn failed_log(&self) -> Option<String> {
        self.score.failure.as_ref().and(self.logs.last()).cloned()
    }

    pub fn scorer(&self) -> Id {
        Id::verifier(&self.score.id, 1)
    }
}

impl PhaseRun<'_, '_, '_> {
    /// `answer` is the owner's leave for a round after one with no winner.
    pub(super) async fn round(&self, round: usize, answer: Option<Choice>) -> Step<Round> {
        let (engine, phase) = (self.race.steps.engine, self.phase);
        let key = format!("round {} {round}", phase.name);
        if let Some(scored) = engine.recall(&key) {
            return Ok(scored);
        }
        let fanout = engine.remember(&format!("fanout {} {round}", phase.name), self.gate(round)).await?;
        let attempts: Vec<(Id, &str)> =
            (1..=fanout).map(|n| phase.attempt(round, n)).zip(phase.hints()).collect();
        let spec = |(id, hint): &(Id, &str)| {
            Spec::other(id.clone(), "attempt", json!({"objective": phase.name, "hint": hint}))
        };
        engine.add_specs(
            &format!("{}.r{round}", self.cluster),
            &attempts.iter().map(spec).collect::<Vec<_>>(),
        )?;
        let (earlier, gates) = (self.earlier(answer.as_ref()), Vec::from_iter(answer));
        let each =
            attempts.iter().map(async |(id, hint)| split(self.attempt(id, hint, &earlier, &gates).await));
        let results = engine.all(None, each).await;

        let is_declined = attempts.iter().any(|(id, _)| is_given_up(&engine.run(), id));
        let mut scored = Round { entrants: Vec::new(), is_cut_short: false };
        if let Some((id, _)) = attempts.iter().find(|(id, _)| engine.run().log.stop_of(id).is_some()) {
            return Err(Hitch::Owner(format!(
                "{id} is stopped, so no attempt at this objective is used or started"
            )));
        }
        for ((id, _), result) in attempts.iter().zip(results) {
            let run = engine.run();
            let is_out = || {
                (is_declined && run.attempt(id).is_none())
                    || [id, &Id::verifier(id, 1)].iter().any(|id| is_given_up(&run, id))
            };
            match result {
                Ok(entrant) => scored.entrants.push(entrant),
                Err(_) if is_out() => scored.is_cut_short = true,
                // It might yet win, so the round waits for it.
                Err(why) => {
                    return Err(Hitch::Owner(format!("{why}, and round {round} waits for the owner")));
                }
            }
        }
        Ok(engine.remember(&key, async { Ok(scored) }).await?)
    }

    /// Passes the budget, settles how many attempts there are, and makes their worktrees one at a time.
    async fn gate(&self, round: usize) -> Result<usize> {
        let Steps { engine, space, .. } = &self.race.steps;
        engine.afford(&roles(FANOUT)).await;
        let fanout = {
            let run = engine.run();
            let needed = budget::committed(&run) + budget::estimate_roles(&run, &roles(RAISED_FANOUT));
            let is_raised = budget::raises(&run) > self.raises && budget::fits(needed, budget::cap(&run));
            if is_raised { RAISED_FANOUT } else { FANOUT }
        };
        let is_free = budget::estimate_roles(&engine.run(), &roles(fanout)) == Default::default();
        let cost = if is_free && self.phase.is_text() {
            String::new()
        } else {
            crate::methods::cost_line(&engine.run(), &roles(fanout))
        };
        engine.say(
            format!("{}, round {round}: {fanout} attempts side by side. {cost}", self.phase.name).trim_end(),
        );
        for n in 1..=fanout {
            space.worktree(&self.phase.attempt(round, n), &self.base).await?;
        }
        Ok(fanout)
    }

    /// What a builder is told of the rounds before its own.
    fn earlier(&self, answer: Option<&Choice>) -> String {
        let path = |name: &str| self.race.steps.path(name);
        let line = |entrant: &Entrant| {
            let Entrant { score, edited, .. } = entrant;
            let (result, size) =
                (if score.is_correct() { "correct" } else { "not correct" }, score.size(self.phase));
            let scoring = entrant.scorer().report_name();
            let files = [&edited.diff, &scoring].into_iter().chain(&entrant.logs);
            format!("- {}, {result}, {size}: {}", score.id, text::join(files.map(|name| path(name)), ", "))
        };
        let opening =
            (!self.entrants.is_empty()).then(|| "Do better than these earlier attempts:".to_owned());
        let words = answer.map(|answer| format!("The job's owner adds: {}", answer.words));
        text::join(opening.into_iter().chain(self.entrants.iter().map(line)).chain(words), "\n")
    }

    async fn attempt(&self, id: &Id, hint: &str, earlier: &str, gates: &[Choice]) -> Step<Entrant> {
        let (race, steps, phase) = (self.race, &self.race.steps, self.phase);
        let values = [("objective", &*self.objective), ("hint", hint), ("earlier", earlier)];
        let reads = self.entrants.iter().map(|entrant| entrant.score.id.clone()).collect();
        let job = Job { reads, ..steps.job(id.clone(), &race.builder, BUILDER, id, &values)? };
        let (IgnoredAny, edited) = steps.edit(job, id, (&self.base, &self.base), gates).await?;
        let checked = steps.check(id, id, &edited.tip, &phase.commands(&race.settings)).await?;

        let (diff, report) = (steps.path(&edited.diff), steps.path(&id.report_name()));
        let values = [
            ("objective", &*self.objective),
            ("diff", &diff),
            ("work_report", &report),
            ("checks", &steps.told(&checked)),
        ];
        let job = steps.job(Id::verifier(id, 1), &race.scorer, SCORER, id, &values)?;
        let job = Job { claim: Some(text::one_line(&phase.objective)), reads: vec![id.clone()], ..job };
        let scoring = steps.read(job, &edited).await?;

        let repo = &steps.space.repo;
        let measured = Measured {
            failure: checked.failure,
            lines: repo.added_lines(&self.base, &edited.tip).await?,
            tree: repo.tree(&edited.tip).await?.to_string(),
            changed: edited.changed.clone(),
        };
        let tracked =
            if race.settings.protect.is_empty() { Vec::new() } else { repo.files_at(&self.base).await? };
        let score =
            Score::of(id.clone(), phase, measured, scoring, &super::protected(&race.settings, &tracked)?);
        let changes = repo
            .changes(&self.base, &edited.tip)
            .await?
            .into_iter()
            .filter(|change| change.kind != ChangeKind::Deleted);
        let credential = changes.map(|change| change.path).find(|path| is_credential(path));
        let entrant = Entrant { edited, score, hint: hint.to_owned(), credential, logs: checked.logs };
        self.note(&entrant, None)?;
        Ok(entrant)
    }

    /// Shows an attempt's score in its row and its scorer's. `standing` takes the place of `correct`.
    pub(super) fn note(&self, entrant: &Entrant, standing: Option<&str>) -> Result<()> {
        let (Entrant { edited, score, hint, logs, .. }, Steps { engine, space, .. }) =
            (entrant, &self.race.steps);
        let lines = [
            format!("Hint: {hint}"),
            format!("Tip: {} on {}", edited.tip.short(), space.branch(&edited.place)),
        ];
        let faults = score.faults().map(|fault| format!("Not correct: {fault}"));
        let (result, tone) = match standing {
            Some(standing) => (standing, Tone::Good),
            None if score.is_correct() => ("correct", Tone::Plain),
            None => ("not correct", Tone::Bad),
        };
        let note = Note {
            headline: format!("{result} · {}", score.size(self.phase)),
            tone,
            lines: faults.chain(record::unmet(self.phase, score)).chain(lines).collect(),
            files: [&edited.diff].into_iter().chain(logs).cloned().collect(),
        };
        let commands = score.failure.as_deref().or((!logs.is_empty()).then_some("green"));
        let blockers = text::count(score.blockers.len(), "blocker");
        engine.note(
            &entrant.scorer(),
            Note {
                headline: text::join(commands.into_iter().chain([&*blockers]), " · "),
                tone: Tone::Plain,
                ..note.clone()
            },
        )?;
        engine.note(&score.id, note)
    }
}
