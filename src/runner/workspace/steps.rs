//! The steps of a launch that changes code: edit, check, read, ask and land. Each is replayed from the journal.
//!
//! A change is the commit made when its agent ends. Every later step starts from that commit with every other
//! file deleted, so nothing that a build or a reviewer leaves can join the change or pass a check for it.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Template, Workspace};
use crate::actions::prompt::Prompter;
use crate::rules::decisions::Decision;
use crate::rules::partition::questions;
use crate::rundir::{Class, Error, Id, Result, Run, text};
use crate::runner::agent::Exit;
use crate::runner::git::{Branch, ObjectId, Picked, Worktree};
use crate::runner::{Ended, Engine, Job, Role, Workplace};

const NAMED: usize = 8;

/// Why a step gave nothing.
#[derive(Debug)]
pub enum Hitch {
    Fault(Error),
    /// It is with the owner, for this reason. Work that does not depend on it goes on.
    Owner(String),
}

pub type Step<T> = Result<T, Hitch>;

impl From<Error> for Hitch {
    fn from(error: Error) -> Self {
        Self::Fault(error)
    }
}

/// A fault as the outer error, and what is with the owner as the inner.
pub fn split<T>(step: Step<T>) -> Result<Result<T, String>> {
    match step {
        Ok(value) => Ok(Ok(value)),
        Err(Hitch::Owner(why)) => Ok(Err(why)),
        Err(Hitch::Fault(error)) => Err(error),
    }
}

/// One agent's change.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edited {
    pub id: Id,
    /// The name of its worktree and branch.
    pub place: String,
    /// What it is measured from.
    pub base: ObjectId,
    pub tip: ObjectId,
    /// The saved diff, relative to the run.
    pub diff: String,
    pub changed: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Checked {
    /// How the first command that did not exit 0 ended.
    pub failure: Option<String>,
    /// The output of each command that ran, relative to the run.
    pub logs: Vec<String>,
}

/// An answer that lets work go on.
#[derive(Clone, Debug)]
pub struct Choice {
    pub option: usize,
    pub words: String,
    decision: Decision,
}

impl Choice {
    fn stands(&self, run: &Run) -> bool {
        self.decision.decided(&run.receipts).is_some_and(|decided| decided.option == self.option)
    }
}

pub struct Steps<'e, 'a> {
    pub engine: &'e Engine<'a>,
    pub space: Workspace,
    /// The user's checkout as it stood at the first launch.
    pub base: ObjectId,
    prompter: Prompter,
    /// Two test suites at once could fail each other over a port or a database.
    checking: tokio::sync::Mutex<()>,
}

impl<'e, 'a> Steps<'e, 'a> {
    pub async fn open(engine: &'e Engine<'a>) -> Result<Self> {
        let space = Workspace::open(engine.dir()).await?;
        let freeze = async {
            let base = space.freeze().await?;
            let pending = if base == space.repo.head().await? { "" } else { ", with your uncommitted work" };
            engine.say(format!("The base is frozen at {}{pending}.", base.short()));
            let withheld = space.repo.withheld().await?;
            if !withheld.is_empty() {
                let names = text::join(withheld.iter().take(NAMED).map(|path| path.display()), ", ");
                let more = if withheld.len() > NAMED { " and more" } else { "" };
                engine.say(text::one_line(&format!(
                    "It leaves out untracked credential files and repositories: {names}{more}"
                )));
            }
            Ok(base)
        };
        let base = engine.remember("base", freeze).await?;
        let prompter = Prompter::load(engine.dir(), &engine.run().config)?;
        Ok(Self { engine, space, base, prompter, checking: Default::default() })
    }

    /// A branch for results, which starts at the base. The journal says what has landed, so it is made only once.
    pub async fn result(&self, name: &str) -> Result<Branch> {
        let (repo, branch) = (&self.space.repo, self.space.branch(name));
        self.engine.remember(&format!("made {name}"), repo.ensure_branch(&branch, &self.base)).await?;
        let gone = || {
            Error::refused(
                format!("the branch {branch} has been deleted"),
                "Put it back to go on with this job",
            )
        };
        repo.tip(&branch).await?.map(|_| branch.clone()).ok_or_else(gone)
    }

    /// The git command that brings `result` into the user's checkout, if it holds anything. A merge would also
    /// commit the work that was pending in the base, and git refuses one while that work is still pending.
    pub async fn how_to_take(&self, result: &Branch) -> Result<Option<String>> {
        let repo = &self.space.repo;
        if repo.tip(result).await?.is_none_or(|tip| tip == self.base) {
            return Ok(None);
        }
        Ok(Some(if repo.has_merged(&self.base).await? {
            format!("To take it: git merge {result}")
        } else {
            format!(
                "To take it, commit any pending work, then: git cherry-pick {}..{result}",
                self.base.short()
            )
        }))
    }

    /// A file of the run, as a prompt names it.
    pub fn path(&self, name: &str) -> String {
        self.engine.dir().join(name).display().to_string()
    }

    /// What a prompt says of a check.
    pub fn told(&self, checked: &Checked) -> String {
        let logs = text::join(checked.logs.iter().map(|log| self.path(log)), ", ");
        match &checked.failure {
            _ if logs.is_empty() => "There is no build or test command.".to_owned(),
            Some(failure) => format!("On this change {failure}. Output: {logs}"),
            None => format!("On this change every command exited 0. Output: {logs}"),
        }
    }

    /// The job of an agent that works in the worktree `place`, which its template knows as `worktree`.
    pub fn job(
        &self,
        id: Id,
        role: &Role,
        (name, text): Template,
        place: &str,
        values: &[(&str, &str)],
    ) -> Result<Job> {
        let worktree = self.path(&format!("{}/{place}", super::WORKTREES));
        let scope = self.prompter.render(name, text, &[values, &[("worktree", &worktree)]].concat())?;
        let prompt =
            self.prompter.around(&name.to_uppercase(), &id, &self.engine.report_path(role, &id), &scope);
        Ok(Job::new(id, role, prompt))
    }

    /// Passes an agent whose result may still be built on.
    pub fn sound(&self, id: &Id) -> Step<()> {
        let is_set_aside = id.class() == Class::Unit && !self.engine.dir().report(id).exists();
        let why = if self.engine.run().log.stop_of(id).is_some() {
            "is stopped"
        } else if is_set_aside || !self.engine.is_usable(id) {
            "may not be used, as it or other work at its objective is stopped or set aside"
        } else {
            return Ok(());
        };
        Err(Hitch::Owner(format!("{id} {why}")))
    }

    async fn fresh(&self, place: &str, commit: &ObjectId) -> Result<Worktree> {
        let worktree = self.space.worktree(place, commit).await?;
        worktree.reset(commit).await.map(|()| worktree)
    }

    /// Runs an agent, making its workplace only if it has to start, and only while each of `gates` stands.
    async fn run<T: DeserializeOwned>(
        &self,
        mut job: Job,
        gates: &[Choice],
        workplace: impl Future<Output = Result<Workplace>>,
    ) -> Step<T> {
        let (engine, id) = (self.engine, job.id.clone());
        let has_history = engine.run().attempt(&id).is_some() || engine.run().log.of(&id).next().is_some();
        let mut ended = if has_history { engine.agent_if(&job, |_| false).await } else { None };
        let is_allowed = |run: &Run| gates.iter().all(|gate| gate.stands(run));
        if ended.is_none() && is_allowed(&engine.run()) {
            job.workplace = workplace.await?;
            ended = engine.agent_if(&job, is_allowed).await;
        }
        Err(Hitch::Owner(match ended {
            None => format!("the owner withdrew the answer that let {id} start"),
            Some(Ended::Stopped) => format!("{id} is stopped"),
            Some(Ended::NoResult) => format!("{id} had no result"),
            Some(Ended::Held(why)) => why.problem,
            Some(done) => match done.summary() {
                Some(summary) => return Ok(summary),
                None => format!("the summary of {id} is not of its role's shape"),
            },
        }))
    }

    /// Has an agent edit the worktree `place` from `start`, and commits what it leaves.
    pub async fn edit<T: DeserializeOwned>(
        &self,
        job: Job,
        place: &str,
        (base, start): (&ObjectId, &ObjectId),
        gates: &[Choice],
    ) -> Step<(T, Edited)> {
        let (id, key) = (job.id.clone(), format!("edited {}", job.id));
        if self.engine.recall::<Edited>(&key).is_some() {
            self.sound(&id)?;
        }
        let workplace = async { Ok(Workplace::Edits(self.fresh(place, start).await?, start.clone())) };
        let summary = self.run(job, gates, workplace).await?;
        self.sound(&id)?;
        let commit = async {
            let tip = self.space.worktree(place, start).await?.commit_all(&format!("Work of {id}")).await?;
            let diff = self.space.save_diff(&id, base, &tip).await?;
            let changed =
                self.space.repo.changes(base, &tip).await?.into_iter().map(|change| change.path).collect();
            Ok(Edited { id: id.clone(), place: place.to_owned(), base: base.clone(), tip, diff, changed })
        };
        // Such as a repository that it made inside its worktree, which is no reason to halt the other agents.
        let uncommitted = |error| Hitch::Owner(format!("the work of {id} could not be committed: {error}"));
        Ok((summary, self.engine.remember(&key, commit).await.map_err(uncommitted)?))
    }

    /// Has a checker read a change in its worktree.
    pub async fn read<T: DeserializeOwned>(&self, job: Job, edited: &Edited) -> Step<T> {
        self.sound(&edited.id)?;
        let used = std::cell::OnceCell::new();
        let workplace = async {
            let worktree = self.fresh(&edited.place, &edited.tip).await?;
            Ok(Workplace::Reads(used.get_or_init(|| worktree).path().to_owned()))
        };
        let summary = self.run(job, &[], workplace).await;
        if let Some(worktree) = used.get() {
            worktree.reset(&edited.tip).await?;
        }
        summary
    }

    /// Runs named shell commands on `tip`, in order, until one fails.
    pub async fn check(
        &self,
        key: &str,
        place: &str,
        tip: &ObjectId,
        commands: &[(&str, &str)],
    ) -> Result<Checked> {
        let (engine, mut checked) = (self.engine, Checked::default());
        if commands.is_empty() {
            return Ok(checked);
        }
        let check = async {
            let _turn = self.checking.lock().await;
            // A test needs what the build left, so after an interruption both run again, under new names.
            let begun = |n: &usize| format!("checking {key} {n}");
            let n = (1..).take_while(|n| engine.recall::<bool>(&begun(n)).is_some()).count() + 1;
            engine.remember(&begun(&n), async { Ok(true) }).await?;
            let worktree = self.fresh(place, tip).await?;
            for &(name, command) in commands {
                let log = if n == 1 { format!("{key}.{name}") } else { format!("{key}.{name}.{n}") };
                let (exit, log) =
                    engine.check(&log, &["sh", "-c", command].map(String::from), worktree.path()).await?;
                checked.logs.push(log);
                checked.failure = Some(match exit {
                    Exit::Code(0) => continue,
                    Exit::Code(code) => format!("the {name} exited {code}"),
                    Exit::TimedOut | Exit::Cancelled => format!("the {name} ran out of time"),
                });
                break;
            }
            Ok(checked)
        };
        engine.remember(&format!("checked {key}"), check).await
    }

    /// Asks the owner. The last option does nothing and can be changed; any other is journalled, as work follows.
    pub async fn choose(&self, decision: Decision) -> Step<Choice> {
        let (engine, Decision { key, draft }) = (self.engine, &decision);
        let key = format!("chose {key}");
        let ask = async {
            let is_answered = engine.decide(&decision).await?.is_some();
            let run = engine.run();
            match decision.decided(&run.receipts).filter(|_| is_answered) {
                Some(chosen) if chosen.option + 1 < draft.options.len() => {
                    Ok((chosen.option, chosen.receipt.words()))
                }
                Some(chosen) => Err(Hitch::Owner(format!(
                    "{}; the owner chose to {}",
                    draft.title, draft.options[chosen.option]
                ))),
                None => Err(Hitch::Owner(format!("{}; the owner is asked", draft.title))),
            }
        };
        let chosen: (usize, String) = match engine.recall(&key) {
            Some(chosen) => chosen,
            None => ask.await?,
        };
        let (option, words) = engine.remember(&key, async { Ok(chosen) }).await?;
        Ok(Choice { option, words, decision: decision.clone() })
    }

    /// Cherry-picks a change onto a branch as one commit, and gives the branch's tip. A conflict goes to the owner.
    pub async fn land(&self, name: &str, edited: &Edited, onto: &Branch, message: &str) -> Step<ObjectId> {
        let mut n = 0;
        loop {
            n += 1;
            self.sound(&edited.id)?;
            let pick = async {
                Ok(match self.space.repo.pick(&edited.base, &edited.tip, onto, message).await? {
                    Picked::Done(tip) => Ok(tip),
                    Picked::Conflict(files) => Err(files),
                })
            };
            match self
                .engine
                .remember::<Result<_, Vec<String>>>(&format!("pick {name} {onto} {n}"), pick)
                .await?
            {
                Ok(tip) => return Ok(tip),
                Err(files) => {
                    self.choose(questions::conflict(name, n, onto.as_str(), &files, &edited.diff)).await?
                }
            };
        }
    }
}
