//! One scope, from its implementer to the result branch.

use serde::{Deserialize, Serialize};
use tokio::sync::SemaphorePermit;

use super::Partition;
use super::roles::{CONTROLLER, FIXER, IMPLEMENTER, REVIEWER};
use crate::rules::decisions::Decision;
use crate::rules::partition::standing::{self, Entry, Status};
use crate::rules::partition::{map, pattern, questions};
use crate::rundir::journal::{Note, Tone};
use crate::rundir::partition::{self, Progress, Resolution, Review, Ruling, SCOPES, Scope, WORK_MAP, Work};
use crate::rundir::{Class, Id, Result, text};
use crate::runner::Job;
use crate::runner::git::ObjectId;
use crate::runner::workspace::{Choice, Edited, Hitch, Step, Steps, split};

/// A scope whose last review found nothing that blocks.
#[derive(Clone, Serialize, Deserialize)]
pub struct Finished {
    edited: Edited,
    entry: Entry,
}

impl Finished {
    fn key(scope: &Scope) -> String {
        format!("finished {}", scope.name())
    }

    fn sound(&self, steps: &Steps) -> Step<()> {
        self.entry.agents.iter().try_for_each(|id| steps.sound(id))
    }

    /// Whether a scope finished, and one of its agents has been stopped since.
    pub fn is_withdrawn(steps: &Steps, scope: &Scope) -> bool {
        steps.engine.recall::<Self>(&Self::key(scope)).is_some_and(|finished| finished.sound(steps).is_err())
    }
}

/// How one dispatch of a scope came out.
enum Dispatch {
    Passed(Edited),
    Blocked(String),
    Failed(String),
}

struct ScopeRun<'p, 's, 'e, 'a> {
    job: &'p Partition<'s, 'e, 'a>,
    steps: &'s Steps<'e, 'a>,
    n: usize,
    scope: &'s Scope,
    brief: String,
    entry: Entry,
    diff: Option<String>,
    /// The owner's answers on which its next agent starts.
    gates: Vec<Choice>,
    room: Option<SemaphorePermit<'p>>,
}

impl Partition<'_, '_, '_> {
    pub(super) async fn scope(&self, n: usize) -> Result<()> {
        let scope = &self.survey.plan.scopes[n];
        let mut run = ScopeRun {
            job: self,
            steps: self.steps,
            n,
            scope,
            brief: self.steps.path(&partition::brief(scope.name())),
            entry: Entry::default(),
            diff: None,
            gates: self.approval.iter().cloned().collect(),
            room: None,
        };
        let end = split(run.whole().await)?;
        match &end {
            Ok(done) if done.edited.changed.is_empty() => run.record(Status::Done, "it changed nothing"),
            Ok(_) => run.record(Status::Done, ""),
            Err(why) if run.entry.status == Status::Failed => run.record(Status::Failed, why),
            Err(why) => run.record(Status::Blocked, why),
        }?;
        // Each scope runs once, so nothing is set yet.
        let _ = self.ends[n].set(end.ok());
        Ok(())
    }
}

impl ScopeRun<'_, '_, '_, '_> {
    async fn whole(&mut self) -> Step<Finished> {
        let (job, Steps { engine, space, .. }, name) = (self.job, self.steps, self.scope.name());
        for &earlier in &job.survey.map.after[self.n] {
            let why = format!("it builds on {}, which is not done", job.survey.plan.scopes[earlier].name());
            self.show(Status::Pending, &why);
            job.ends[earlier].wait().await.as_ref().ok_or(Hitch::Owner(why))?;
        }
        let key = Finished::key(self.scope);
        let finished = match engine.recall::<Finished>(&key) {
            Some(finished) => finished,
            None => {
                let edited = self.work().await?;
                space.remove_worktree(&edited.place).await?;
                engine.remember(&key, async { Ok(Finished { edited, entry: self.entry.clone() }) }).await?
            }
        };
        (self.entry, self.diff, self.room) =
            (finished.entry.clone(), Some(finished.edited.diff.clone()), None);
        finished.sound(self.steps)?;
        self.show(Status::Pending, "it has passed its review and is not yet on the result branch");
        let message = format!("{name}: {}", text::one_line(&self.scope.goal));
        self.steps
            .land(&format!("{name}.{}", job.result_name), &finished.edited, &job.result, &message)
            .await?;
        Ok(finished)
    }

    /// The frozen base, with the work of the scopes that this one builds on and of no other.
    async fn start(&self) -> Step<ObjectId> {
        let (map, Steps { space, base, .. }) = (&self.job.survey.map, self.steps);
        let done = |n: usize| self.job.ends[n].get().and_then(Option::as_ref);
        let ancestors = map.ancestors(self.n);
        let Some((latest, finished)) = ancestors.last().and_then(|&n| Some((n, done(n)?))) else {
            return Ok(base.clone());
        };
        let (included, name) = (map.ancestors(latest), format!("start-{}", self.scope.name()));
        let (mut start, branch) = (finished.edited.tip.clone(), space.branch(&name));
        for other in
            ancestors.iter().filter(|n| **n != latest && !included.contains(n)).filter_map(|&n| done(n))
        {
            space.repo.ensure_branch(&branch, &start).await?;
            let id = &other.edited.id;
            start = self
                .steps
                .land(&format!("{id}.{name}"), &other.edited, &branch, &format!("Work of {id}"))
                .await?;
        }
        Ok(start)
    }

    /// Dispatches the scope, and once more if it is blocked and the owner says so.
    async fn work(&mut self) -> Step<Edited> {
        let start = self.start().await?;
        let mut outcome = self.dispatch(self.scope.id(), &start, String::new()).await?;
        if let (Dispatch::Blocked(why), Some(last)) = (&outcome, self.entry.agents.last()) {
            let words = self.ask(questions::blocked(self.scope, why, last), why).await?.words;
            let id = Id::new(format!("{}.again", self.scope.name()));
            self.add_spec(&id, "scope")?;
            outcome = self.dispatch(id, &start, format!("The job's owner adds: {words}")).await?;
        }
        Err(Hitch::Owner(match outcome {
            Dispatch::Passed(edited) => return Ok(edited),
            Dispatch::Blocked(why) => format!("its one re-dispatch is used up, and {why}"),
            Dispatch::Failed(why) => {
                self.entry.status = Status::Failed;
                why
            }
        }))
    }

    async fn dispatch(&mut self, first: Id, start: &ObjectId, from_owner: String) -> Step<Dispatch> {
        let (steps, roles, place) = (self.steps, &self.job.roles, format!("scope-{first}"));
        let values = [("scope_brief", &*self.brief), ("owner", &from_owner)];
        let mut job =
            steps.job(first.clone(), &roles.worker(self.scope, IMPLEMENTER), IMPLEMENTER, &place, &values)?;
        let (mut from, mut fixes) = (start.clone(), 0);
        loop {
            if self.room.is_none() {
                self.room = self.job.room.acquire().await.ok();
            }
            self.ancestors_are_sound()?;
            self.show(Status::Pending, &format!("{} has not ended", job.id));
            let (work, edited): (Work, _) = steps.edit(job, &place, (start, &from), &self.gates).await?;
            self.take(&work, &edited, fixes)?;
            let patterns = &self.job.survey.patterns[self.n];
            let outside: Vec<_> =
                edited.changed.iter().filter(|path| !pattern::covers(patterns, path)).collect();
            if !outside.is_empty() {
                let (count, shown) =
                    (text::count(outside.len(), "file"), text::join(outside.iter().take(5), ", "));
                return Ok(Dispatch::Failed(format!(
                    "{} changed {count} outside the scope: {shown}",
                    edited.id
                )));
            } else if work.status == Progress::Blocked {
                return Ok(Dispatch::Blocked(format!("{} reports BLOCKED: {}", edited.id, work.summary)));
            }
            let (findings, checks) = self.review(&edited, &from_owner).await?;
            let Some(finding) = findings.first() else { return Ok(Dispatch::Passed(edited)) };
            fixes += 1;
            let id = Id::new(format!("{first}.fix{fixes}"));
            if fixes > self.job.settings.fixes {
                let fixers = text::count(fixes - 1, "fixer");
                return Ok(Dispatch::Blocked(format!("after {fixers} this still blocks: {finding}")));
            }
            self.add_spec(&id, "fix")?;
            let review = steps.path(&Id::verifier(&edited.id, 1).report_name());
            let values = [
                ("scope_brief", &*self.brief),
                ("owner", &from_owner),
                ("review", &review),
                ("checks", &checks),
                ("findings", &standing::bullets(&findings)),
            ];
            job = self.reading(steps.job(id, &roles.worker(self.scope, FIXER), FIXER, &place, &values)?);
            from = edited.tip;
        }
    }

    /// A spec file is never rewritten, so each later agent has its own, named to sort beside its wave.
    fn add_spec(&self, id: &Id, kind: &str) -> Result<()> {
        let cluster = format!("{}_{id}", self.job.survey.map.cluster(self.n));
        self.steps.engine.add_specs(&cluster, &[map::spec(self.scope, id.clone(), kind)])
    }

    fn ancestors_are_sound(&self) -> Step<()> {
        let ancestors = self.job.survey.map.ancestors(self.n);
        ancestors
            .iter()
            .filter_map(|&n| self.job.ends[n].get()?.as_ref())
            .try_for_each(|done| done.sound(self.steps))
    }

    /// Takes in what an implementer or a fixer did.
    fn take(&mut self, work: &Work, edited: &Edited, fixes: usize) -> Result<()> {
        self.entry.agents.push(edited.id.clone());
        (self.diff, self.entry.verdict) = (Some(edited.diff.clone()), None);
        match fixes {
            0 => self.entry.implementer = Some(work.status),
            _ => self.entry.fixes += 1,
        }
        if edited.id == self.scope.id() {
            return Ok(());
        }
        let note = Note {
            headline: work.summary.clone(),
            lines: Vec::new(),
            files: vec![edited.diff.clone()],
            ..Note::default()
        };
        self.steps.engine.note(&edited.id, note)
    }

    /// `job`, as one that does not start once any of this scope's work is stopped.
    fn reading(&self, job: Job) -> Job {
        Job {
            reads: self.entry.agents.iter().filter(|id| id.class() == Class::Unit).cloned().collect(),
            ..job
        }
    }

    /// Has a fresh reviewer read a change. Gives what blocks it, and what a prompt says of its check.
    async fn review(&mut self, edited: &Edited, from_owner: &str) -> Step<(Vec<String>, String)> {
        let (steps, id) = (self.steps, Id::verifier(&edited.id, 1));
        let commands = Vec::from_iter(self.scope.check.as_deref().map(|command| ("check", command)));
        let checked = steps.check(&edited.id, &edited.place, &edited.tip, &commands).await?;
        let (checks, diff, report) =
            (steps.told(&checked), steps.path(&edited.diff), steps.path(&edited.id.report_name()));
        let values = [
            ("scope_brief", &*self.brief),
            ("owner", from_owner),
            ("diff", &diff),
            ("work_report", &report),
            ("checks", &checks),
        ];
        let job = self.reading(steps.job(
            id.clone(),
            &self.job.roles.reviewer,
            REVIEWER,
            &edited.place,
            &values,
        )?);
        let review: Review =
            steps.read(Job { claim: Some(text::one_line(&self.scope.done)), ..job }, edited).await?;
        self.entry.agents.push(id.clone());
        self.entry.verdict = Some(review.verdict);
        let mut findings: Vec<_> =
            checked.failure.into_iter().chain(standing::blocking(&review, &id)).collect();
        let headline = match (findings.len(), review.cross_scope.len()) {
            (0, 0) => "nothing blocks".to_owned(),
            (blocking, 0) => format!("{blocking} blocking"),
            (blocking, across) => format!("{blocking} blocking, {across} cross-scope"),
        };
        let blocks = findings.iter().map(|finding| format!("Blocks: {finding}"));
        let lines = blocks
            .chain(review.cross_scope.iter().map(|finding| format!("Cross-scope: {finding}")))
            .collect();
        steps.engine.note(
            &id,
            Note {
                headline,
                lines,
                files: [vec![edited.diff.clone()], checked.logs].concat(),
                ..Note::default()
            },
        )?;
        if !review.cross_scope.is_empty() {
            findings.extend(self.escalate(edited, &id, &review.cross_scope).await?);
        }
        Ok((findings, checks))
    }

    /// Puts cross-scope findings to the controller, and to the owner if it cannot settle them. Gives any fix.
    async fn escalate(
        &mut self,
        edited: &Edited,
        reviewer: &Id,
        findings: &[String],
    ) -> Step<Option<String>> {
        let (steps, id) = (self.steps, Id::new(format!("X-escalation-{}", edited.id)));
        let raised = format!("{reviewer} raised: {}", findings.join(" "));
        self.entry.escalations.push(format!("{raised} Not resolved."));
        let [plan, map, review, diff] =
            [SCOPES, WORK_MAP, &reviewer.report_name(), &edited.diff].map(|name| steps.path(name));
        let values = [
            ("scope_brief", &*self.brief),
            ("plan", &plan),
            ("map", &map),
            ("review", &review),
            ("diff", &diff),
            ("findings", &standing::bullets(findings)),
        ];
        let job = self.reading(steps.job(
            id.clone(),
            &self.job.roles.controller,
            CONTROLLER,
            &edited.place,
            &values,
        )?);
        let Ruling { resolution, reason } = steps.read(job, edited).await?;
        self.entry.agents.push(id.clone());
        let (headline, is_fixed) = match resolution {
            Resolution::NoChange => ("no change needed", Some(false)),
            Resolution::FixInScope => ("fix inside the scope", Some(true)),
            Resolution::AskOwner => ("for the owner", None),
        };
        let lines = vec![raised.clone(), reason.clone()];
        steps.engine.note(
            &id,
            Note {
                headline: headline.to_owned(),
                lines,
                files: vec![edited.diff.clone()],
                ..Note::default()
            },
        )?;
        let (by, is_fixed, words) = match is_fixed {
            Some(is_fixed) => ("controller", is_fixed, reason),
            None => {
                let question = questions::escalation(&edited.id, findings, &reason, [reviewer, &id]);
                let choice = self.ask(question, "its review reaches beyond its scope").await?;
                ("owner", choice.option != questions::DISMISS, choice.words)
            }
        };
        let ruling = format!(
            "The {by} ruled {}: {words}",
            if is_fixed { "a fix inside the scope" } else { "no change" }
        );
        self.entry.escalations.pop();
        self.entry.escalations.push(format!("{raised} {ruling}"));
        Ok(is_fixed.then(|| format!("{} {ruling}", findings.join(" "))))
    }

    /// Asks the owner, and meanwhile leaves its room to other scopes.
    async fn ask(&mut self, question: Decision, why: &str) -> Step<Choice> {
        self.room = None;
        self.record(Status::Blocked, why)?;
        match split(self.steps.choose(question).await)? {
            Ok(choice) => {
                self.gates = self.job.approval.iter().chain([&choice]).cloned().collect();
                self.record(Status::Pending, "the owner has answered")?;
                Ok(choice)
            }
            Err(_) => Err(Hitch::Owner(why.to_owned())),
        }
    }

    /// Sets the scope's entry in the work map.
    fn show(&mut self, status: Status, why: &str) {
        (self.entry.status, self.entry.why) = (status, text::one_line(why));
        self.job.entries.borrow_mut()[self.n] = self.entry.clone();
        self.job.recorded.notify_one();
    }

    /// The same, and its row in the panes.
    fn record(&mut self, status: Status, why: &str) -> Result<()> {
        self.show(status, why);
        let (entry, scope) = (&self.entry, self.scope);
        let headline = match (status, entry.fixes) {
            (Status::Done, 0) if why.is_empty() => "done".to_owned(),
            (Status::Done, fixes) if why.is_empty() => format!("done after {}", text::count(fixes, "fixer")),
            (Status::Pending, _) => String::new(),
            _ => format!("{}: {}", status.word(), entry.why),
        };
        let about = [format!("Goal: {}", scope.goal), format!("Files: {}", scope.files.join(", "))];
        let lines = about.into_iter().chain(entry.escalations.iter().cloned()).collect();
        let files =
            self.diff.iter().cloned().chain([partition::brief(scope.name()), WORK_MAP.to_owned()]).collect();
        let tone = match status {
            Status::Pending | Status::Done => Tone::Plain,
            Status::Blocked => Tone::Attention,
            Status::Failed => Tone::Bad,
        };
        self.steps.engine.note(&scope.id(), Note { headline, tone, lines, files })
    }
}
