//! One job, from the last check before it starts to its line in the log.

use std::sync::Arc;

use jiff::Timestamp;

use super::{Engine, reads_stopped};
use crate::actions;
use crate::board::Area;
use crate::rules::budget;
use crate::rules::questions::Questions;
use crate::rules::release::{self, Vouched};
use crate::rundir::agent::{Agent, Outcome, Stopper, Usage};
use crate::rundir::journal::{End, Record, Start};
use crate::rundir::log::{Kind, Release};
use crate::rundir::report::Report;
use crate::rundir::{AtPath, Class, Error, Id, Result, Run, layout};
use crate::runner::agent::{self, Access, Finished, Request, Saved};
use crate::runner::{Ended, Job, Role, Workplace};

/// What a job needs next.
enum Next {
    Return(Ended),
    /// Wait, then release it on the strength of this transcript.
    Retry(String),
    Start,
}

fn no_results(run: &Run, id: &Id) -> u32 {
    run.log.of(id).filter(|event| event.kind == Kind::NoResult).count() as u32
}

impl Engine<'_> {
    /// Runs a job, or replays how it ended. Stops and no-results are logged, and a transient one runs once more.
    pub async fn agent(&self, job: Job) -> Ended {
        loop {
            if let Some(ended) = self.agent_if(&job, |_| true).await {
                return ended;
            }
        }
    }

    /// The same, unless `is_ready` says no at the moment when the agent would start.
    pub async fn agent_if(&self, job: &Job, is_ready: impl Fn(&Run) -> bool) -> Option<Ended> {
        loop {
            match self.or_halt(self.next(job)).await {
                Next::Return(ended) => return Some(ended),
                Next::Retry(transcript) => {
                    let backoff = self.state.borrow().pace.backoff;
                    tokio::time::sleep(backoff).await;
                    let by = Release::Transient(transcript);
                    match self.change(|lock, run| {
                        actions::release::release_with(lock, run, &job.id, by, Vouched::No)
                    }) {
                        Ok(line) => self.say(line),
                        // The owner or a stop may have come first, and then the next look says so.
                        Err(error) if matches!(self.next(job), Ok(Next::Retry(_))) => {
                            self.halted(Err(error)).await
                        }
                        Err(_) => {}
                    }
                }
                Next::Start => {
                    if !self.or_halt(Box::pin(self.attempt(job, &is_ready)).await).await {
                        return None;
                    }
                }
            }
        }
    }

    fn next(&self, job: &Job) -> Result<Next> {
        let id = &job.id;
        self.log_outcome(id)?;
        let mut state = self.state.borrow_mut();
        let (run, attempt) = (&state.run, state.own().agents.attempts.get(id));
        let outcome =
            attempt.and_then(|attempt| Some((attempt.start.as_ref()?, &attempt.end.as_ref()?.outcome)));
        if run.log.stop_of(id).is_some() {
            return Ok(Next::Return(Ended::Stopped));
        } else if run.log.no_result_of(id).is_some() {
            let Some((start, Outcome::Transient { .. })) = outcome else {
                return Ok(Next::Return(Ended::NoResult));
            };
            let transcript = layout::transcript(&self.tag, id, start.attempt);
            let by = Release::Transient(transcript.clone());
            let is_allowed = release::check(run, &Questions::of(run), id, &by, Vouched::No).is_ok()
                && reads_stopped(run, id, &job.reads).is_none();
            return Ok(if is_allowed { Next::Retry(transcript) } else { Next::Return(Ended::NoResult) });
        } else if let Some((start, Outcome::Result { summary })) = outcome
            && no_results(run, id) < start.attempt
        {
            return Ok(Next::Return(Ended::Done(summary.clone())));
        } else if id.class() == Class::Unit && run.work.get(id).is_none() {
            return Err(Error::refused(
                format!("{id} has no recorded spec"),
                "Record its spec before it runs",
            ));
        }
        let stopped = reads_stopped(run, id, &job.reads);
        Ok(state.bar(id)?.or(stopped).map_or(Next::Start, |why| Next::Return(Ended::Held(why))))
    }

    /// Starts the agent and sees it to its end. False if it was not ready.
    async fn attempt(&self, job: &Job, is_ready: &impl Fn(&Run) -> bool) -> Result<bool> {
        let agent = self.settings(&job.role)?;
        let number = no_results(&self.run(), &job.id) + 1;
        if let Workplace::Edits(worktree, commit) = &job.workplace
            && number > 1
        {
            worktree.reset(commit).await?;
        }
        let _slot = self.slot(async || self.afford(&[(job.role.name, 1)]).await).await;
        // Under the lock, so that a hold or a "no" either comes first or finds the agent started.
        let lock = self.dir.lock()?;
        let areas: &[Area] = if job.id.starts_with("G-") {
            &[Area::Log, Area::Answers, Area::Gaps]
        } else {
            &[Area::Log, Area::Answers]
        };
        self.state.borrow_mut().refresh(areas);
        let is_barred = {
            let mut state = self.state.borrow_mut();
            state.bar(&job.id)?.is_some() || reads_stopped(&state.run, &job.id, &job.reads).is_some()
        };
        if is_barred || !is_ready(&self.run()) {
            return Ok(is_barred);
        }
        actions::log::set_aside(&lock, &job.id, &layout::superseded(&self.tag))?;
        let prompt = layout::prompt(&self.tag, &job.id);
        std::fs::write(self.dir.join(&prompt), &job.prompt).at_path(&prompt)?;
        let start = Start {
            id: job.id.clone(),
            at: Timestamp::now(),
            role: job.role.name.into(),
            agent: agent.kind,
            attempt: number,
            estimate: budget::estimate(&self.run(), agent.kind),
            claim: job.claim.clone(),
            reads: job.reads.clone(),
            about: job.about.clone(),
        };
        self.save_schema(&job.role)?;
        self.journal(Record::Started(start.clone()))?;
        drop(lock);
        let cancel = async {
            let is_stopped =
                |run: &Run| run.log.stop_of(&job.id).is_some() || reads_stopped(run, &job.id, &[]).is_some();
            while !is_stopped(&self.run()) {
                tokio::time::sleep(super::TICK).await;
            }
        };
        match self.supervisor.run(self.request(job, agent, number), cancel).await {
            Ok(finished) => self.conclude(&start, finished).map(|()| true),
            Err(error) => self.journal(Record::NotStarted { id: start.id }).and(Err(error)),
        }
    }

    /// The agent for a role. Its version is journalled before its first use.
    fn settings(&self, role: &Role) -> Result<Arc<Agent>> {
        if let Some(agent) = self.state.borrow().agents.get(role.name) {
            return Ok(agent.clone());
        }
        let agent = Arc::new(self.run().config.agent_for(role.name).clone());
        let is_known = self
            .state
            .borrow()
            .agents
            .values()
            .any(|known| (known.kind, &known.command) == (agent.kind, &agent.command));
        if !is_known && let Some(version) = agent::version(&agent, self.dir.root())? {
            self.journal(Record::Version { agent: agent.kind, version })?;
        }
        self.state.borrow_mut().agents.insert(role.name, agent.clone());
        Ok(agent)
    }

    /// Journals a role's schema, by which a later launcher classes the streams that this one leaves.
    fn save_schema(&self, role: &Role) -> Result<()> {
        let key = format!("schema {}", role.name);
        let is_saved = self.state.borrow().own().facts.contains_key(&key);
        if is_saved { Ok(()) } else { self.journal(Record::Fact { key, value: role.schema.json().clone() }) }
    }

    fn request(&self, job: &Job, agent: Arc<Agent>, attempt: u32) -> Request {
        let (dir, id, repo) = (&self.dir, &job.id, self.run().config.repo.clone());
        let (access, cwd) = match &job.workplace {
            Workplace::Repository => (Access::Report, repo.clone().unwrap_or_else(|| dir.root().to_owned())),
            Workplace::Reads(folder) => (Access::Report, folder.clone()),
            Workplace::Edits(worktree, _) => (Access::Worktree, worktree.path().to_owned()),
            Workplace::Artifacts(folder) => (Access::Artifacts, folder.clone()),
        };
        Request {
            id: id.to_string(),
            role: job.role.name.to_owned(),
            agent,
            prompt: job.prompt.clone(),
            schema: job.role.schema.clone(),
            access,
            cwd,
            run_dir: dir.root().to_owned(),
            repo,
            report: dir.report(id),
            scratch: dir.join(layout::scratch(&self.tag, id)),
            stream: dir.join(layout::transcript(&self.tag, id, attempt)),
            time_limit: self.time_limit(),
        }
    }

    /// Journals how an agent ended, once its report has been held against its summary, and logs what follows.
    fn conclude(&self, start: &Start, Finished { mut outcome, mut usage }: Finished) -> Result<()> {
        let id = &start.id;
        let report = Report::read(&self.dir, id);
        match (&outcome, &report) {
            (Outcome::Stop { .. }, _) | (_, None) => {}
            // However it ended: a fault that follows a stop must not earn a re-run.
            (_, Some(report)) if report.stopped_line().is_some() => {
                outcome = Outcome::Stop { by: Stopper::Unnamed, why: "its report says STOPPED".to_owned() };
            }
            (Outcome::Result { .. }, Some(report)) if id.class() == Class::Unit && !report.is_whole() => {
                let why = "its report has no OPEN: section".to_owned();
                outcome = Outcome::Undetermined { why, trouble: None };
            }
            _ => {}
        }
        // An agent that was cut off never said what it cost.
        if usage == Usage::default()
            && matches!(outcome, Outcome::Stop { .. } | Outcome::Undetermined { trouble: None, .. })
        {
            usage = start.estimate;
        }
        let pause = {
            let mut state = self.state.borrow_mut();
            state.run.reports.extend(report.map(|report| (id.clone(), report)));
            state.pace.learn(&outcome)
        };
        pause.into_iter().for_each(|why| self.halt(Ok(why)));
        self.journal(Record::Ended(End { id: id.clone(), at: Timestamp::now(), outcome, usage }))?;
        self.log_outcome(id)
    }

    /// Logs the stop or no-result that the journal has for `id`, unless the log has it already.
    fn log_outcome(&self, id: &Id) -> Result<()> {
        let unlogged = |run: &Run| {
            let attempt = run
                .journals
                .get(&self.tag)?
                .agents
                .attempts
                .get(id)
                .filter(|_| run.log.stop_of(id).is_none())?;
            match &attempt.end.as_ref()?.outcome {
                Outcome::Result { .. } => None,
                stop @ Outcome::Stop { .. } => Some(stop.clone()),
                other => (no_results(run, id) < attempt.start.as_ref()?.attempt).then(|| other.clone()),
            }
        };
        if unlogged(&self.run()).is_none() {
            return Ok(());
        }
        let because = |why: &str| format!("  {}", crate::rundir::text::one_line(why));
        let lines = self.change(|lock, run| match unlogged(run) {
            Some(Outcome::Stop { why, .. }) => {
                let role = run
                    .attempt(id)
                    .and_then(|(_, attempt)| attempt.start.as_ref())
                    .map(|start| start.role.clone());
                let mut lines = actions::log::stop_with(lock, run, id, role.as_deref())?.lines;
                lines.insert(1, because(&why));
                Ok(lines)
            }
            Some(Outcome::Transient { why, .. } | Outcome::Undetermined { why, .. }) => {
                Ok(vec![actions::log::no_result_with(lock, run, id)?.0, because(&why)])
            }
            _ => Ok(Vec::new()),
        })?;
        lines.iter().for_each(|line| self.say(line));
        Ok(())
    }

    /// Accounts for whatever a launcher that died left in flight or unlogged.
    pub(super) fn recover(&self) -> Result<()> {
        let in_flight: Vec<Start> = self.state.borrow().own().agents.in_flight().cloned().collect();
        for start in in_flight {
            let stream = self.dir.join(layout::transcript(&self.tag, &start.id, start.attempt));
            // The stream is made before the process, so without one nothing was sent.
            if !stream.exists() {
                self.journal(Record::NotStarted { id: start.id })?;
                continue;
            }
            let schema = agent::Schema::new(
                self.recall(&format!("schema {}", start.role)).unwrap_or(serde_json::Value::Bool(false)),
            )?;
            let (report, scratch) =
                (self.dir.report(&start.id), self.dir.join(layout::scratch(&self.tag, &start.id)));
            let saved = Saved {
                kind: start.agent,
                stream: &stream,
                schema: &schema,
                report: &report,
                scratch: &scratch,
            };
            self.conclude(&start, agent::classify_saved(&saved))?;
        }
        let mut ids: Vec<Id> = self.state.borrow().own().agents.attempts.keys().cloned().collect();
        ids.sort();
        ids.iter().try_for_each(|id| self.log_outcome(id))?;
        self.change(actions::log::hold_overlaps_with)?.iter().for_each(|line| self.say(line));
        // What the dead launcher met says nothing about now.
        let mut state = self.state.borrow_mut();
        (state.pace, state.halt) = (super::admission::Pace::new(&state.run.config.limits), None);
        Ok(())
    }
}
