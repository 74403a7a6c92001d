//! One phase: rounds until the stop rule, then the pick and the trim.

use serde::de::IgnoredAny;

use super::round::Entrant;
use super::{Race, TRIMMER};
use crate::rules::budget;
use crate::rules::race::{self, questions, record};
use crate::rundir::journal::Note;
use crate::rundir::race::Phase;
use crate::rundir::{Id, text};
use crate::runner::git::{ObjectId, is_credential};
use crate::runner::workspace::{Edited, Hitch, Step, Steps, split};
use crate::runner::{Job, Role};

/// A phase that is on the result branch.
pub struct Win {
    pub line: String,
    pub diff: String,
}

pub struct PhaseRun<'r, 'e, 'a> {
    pub race: &'r Race<'e, 'a>,
    pub phase: &'r Phase,
    /// What its rounds' clusters are named after.
    pub cluster: &'r str,
    /// The result branch as the phase began. Every attempt starts here.
    pub base: ObjectId,
    /// How often the cap had been raised by then.
    pub raises: usize,
    pub objective: String,
    /// Those of the rounds so far.
    pub entrants: Vec<Entrant>,
    /// One of them was cut short, which holds the trim as it does any further attempt.
    is_held: bool,
}

impl Race<'_, '_> {
    pub(super) async fn phase(&self, phase: &Phase, cluster: &str) -> Step<Win> {
        let Steps { engine, space, base, .. } = &self.steps;
        let begin = async {
            let base = space.repo.ensure_branch(&self.result, base).await?;
            Ok((base, budget::raises(&engine.run()), self.settings.rounds))
        };
        let (base, raises, rounds) = engine.remember(&format!("phase {}", phase.name), begin).await?;
        let objective = record::objective(phase, &self.settings.protect);
        let mut run = PhaseRun {
            race: self,
            phase,
            cluster,
            base,
            raises,
            objective,
            entrants: Vec::new(),
            is_held: false,
        };
        let landed = format!("landed {}", phase.name);
        let whole = async {
            let best = run.rounds(rounds).await?;
            let message = format!("{}: {}", phase.name, text::one_line(&phase.objective));
            self.steps.land(&best.edited.id, &best.edited, &self.result, &message).await?;
            engine.remember(&landed, space.retire(&best.edited.place)).await?;
            run.note(&best, Some("winner"))?;
            run.trim(&best).await
        };
        split(whole.await)?.map_err(|why| match engine.recall::<()>(&landed) {
            Some(()) => Hitch::Owner(format!("{why}. Its winner is already on {}", self.result)),
            None => Hitch::Owner(why),
        })
    }
}

impl PhaseRun<'_, '_, '_> {
    /// The best attempt of all the rounds.
    async fn rounds(&mut self, most: usize) -> Step<Entrant> {
        let (race, phase) = (self.race, self.phase);
        let (mut best, mut answer) = (None::<Entrant>, None);
        for n in 1..=most {
            let round = self.round(n, answer.take()).await?;
            race.write(&format!("\n### Round {n}\n\n{}", record::TABLE));
            for Entrant { edited, score, hint, .. } in &round.entrants {
                race.write(&record::row(phase, score, edited.tip.as_str(), hint));
                race.changes.borrow_mut().push(edited.clone());
                race.steps.sound(&score.id)?;
            }
            let mut entrants = round.entrants;
            let winner = self.winner(n, &mut entrants, best.as_ref()).await?;
            let scores = (winner.as_ref().map(|winner| &winner.score), best.as_ref().map(|best| &best.score));
            let choice = scores
                .0
                .map_or("no correct attempt".to_owned(), |winner| record::choice(phase, winner, scores.1));
            race.write(&format!("\nRound {n}: {choice}.\n"));
            let goes_on = match scores {
                (None, None) => {
                    let (scores, is_last) =
                        (entrants.iter().map(|entrant| &entrant.score), n == most || round.is_cut_short);
                    let logs = entrants.iter().filter_map(Entrant::failed_log).collect();
                    answer = Some(race.ask(questions::no_winner(phase, n, scores, logs, is_last)).await?);
                    true
                }
                (Some(winner), Some(best)) => winner.gains_on(best, phase),
                (winner, _) => winner.is_some(),
            };
            best = winner
                .filter(|winner| best.as_ref().is_none_or(|best| winner.score.replaces(&best.score, phase)))
                .or(best);
            self.entrants.extend(entrants);
            self.is_held = round.is_cut_short;
            if !goes_on || self.is_held {
                break;
            }
        }
        let best = best.ok_or_else(|| Hitch::Owner("no attempt is correct".to_owned()))?;
        race.steps.sound(&best.scorer()).map(|()| best)
    }

    /// The one best correct attempt of a round. A tie or a credential file goes to the owner, if it could matter.
    async fn winner(
        &self,
        round: usize,
        entrants: &mut [Entrant],
        best: Option<&Entrant>,
    ) -> Step<Option<Entrant>> {
        let (race, phase) = (self.race, self.phase);
        loop {
            let leaders = race::leaders(entrants.iter().map(|entrant| &entrant.score), phase);
            let mut tied: Vec<usize> =
                (0..entrants.len()).filter(|&n| leaders.contains(&&entrants[n].score)).collect();
            let first = tied.first().map(|&n| entrants[n].clone());
            tied.retain(|&n| best.is_none_or(|best| entrants[n].score.replaces(&best.score, phase)));
            if let Some((n, path)) = tied.iter().find_map(|&n| Some((n, entrants[n].credential.clone()?))) {
                entrants[n].score.blockers.push(format!("it holds the credential file {path}"));
                self.note(&entrants[n], None)?;
                let Edited { id, place, .. } = &entrants[n].edited;
                race.ask(questions::credential(id, &path, race.steps.space.branch(place).as_str())).await?;
                continue;
            }
            let shown: Vec<_> =
                tied.iter().map(|&n| (&entrants[n].score, &*entrants[n].edited.diff)).collect();
            let chosen =
                if tied.len() > 1 { race.ask(questions::tie(phase, round, &shown)).await?.option } else { 0 };
            return Ok(tied.get(chosen).map(|&n| entrants[n].clone()).or(first));
        }
    }

    /// Has the winner trimmed once, and keeps that only if it is smaller and still green.
    async fn trim(&self, best: &Entrant) -> Step<Win> {
        let (race, steps, phase) = (self.race, &self.race.steps, self.phase);
        let (Entrant { edited: won, score, .. }, Steps { engine, space, .. }) = (best, steps);
        let win = |trim: Option<String>, diff: &String| {
            let parts = [format!("{} won with {}", score.id, score.size(phase))].into_iter().chain(trim);
            Win { line: text::join(parts.chain(record::unmet(phase, score)), "; "), diff: diff.clone() }
        };
        if phase.is_text() || self.is_held {
            return Ok(win(None, &won.diff));
        }
        let (id, place) = (Id::new(format!("X-trim-{}", phase.name)), format!("{}.trim", phase.name));
        // Journalled, so that a trim released late cannot slip in under the phases that follow.
        let forgone = format!("no trim {}", phase.name);
        let values = [("objective", &*self.objective), ("diff", &steps.path(&won.diff))];
        let role = Role { name: TRIMMER.0, ..race.builder.clone() };
        let job =
            Job { reads: vec![score.id.clone()], ..steps.job(id.clone(), &role, TRIMMER, &place, &values)? };
        let trimmed = match engine.recall::<()>(&forgone) {
            Some(()) => Err(String::new()),
            None => split(steps.edit::<IgnoredAny>(job, &place, (&self.base, &won.tip), &[]).await)?,
        };
        let trimmed = match trimmed {
            Ok((_, trimmed)) => trimmed,
            Err(why) => {
                let has_edited = engine.recall::<bool>(&format!("trimmed {}", phase.name)) == Some(true);
                if has_edited || !(why.is_empty() || race::is_given_up(&engine.run(), &id)) {
                    return Err(Hitch::Owner(why));
                }
                engine.remember(&forgone, space.remove_worktree(&place)).await?;
                return Ok(win(Some("its trim gave no result".to_owned()), &won.diff));
            }
        };
        race.changes.borrow_mut().push(trimmed.clone());
        let lines =
            engine.remember(&format!("lines {id}"), space.repo.added_lines(&self.base, &trimmed.tip)).await?;
        let mut files = vec![trimmed.diff.clone()];
        let fault = if lines >= score.lines {
            Some("it is no smaller".to_owned())
        } else if trimmed.changed.is_empty() {
            Some("it undoes the whole change".to_owned())
        } else if let Some(path) =
            trimmed.changed.iter().find(|path| !won.changed.contains(path) || is_credential(path))
        {
            Some(format!("it changes {path}, which it may not"))
        } else {
            let checked = steps.check(&id, &place, &trimmed.tip, &phase.commands(&race.settings)).await?;
            files.extend(checked.logs);
            checked.failure
        };
        let size = text::count(lines, "line");
        let headline =
            fault.as_ref().map_or(format!("kept · {size}"), |fault| format!("not kept · {size} · {fault}"));
        engine.note(&id, Note { headline, lines: Vec::new(), files, ..Note::default() })?;
        let close = async {
            space.remove_worktree(&place).await?;
            space.repo.set_branch(&space.branch(&place), &trimmed.tip).await.map(|()| fault.is_none())
        };
        engine.remember(&format!("trimmed {}", phase.name), close).await?;
        if let Some(fault) = fault {
            return Ok(win(Some(format!("its trim was not kept, as {fault}")), &won.diff));
        }
        let cut = Edited { base: won.tip.clone(), ..trimmed };
        steps.land(&id, &cut, &race.result, &format!("{}: trim", phase.name)).await?;
        Ok(win(Some(format!("trimmed to {size}")), &cut.diff))
    }
}
