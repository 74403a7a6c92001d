//! The engine that every method runs on.
//!
//! A method is an ordinary async function that asks for agents, checks and decisions. Each answer is journalled,
//! so resuming a launch is running the function again: what has been done is replayed, and the rest is done.
//! A method therefore has to ask for the same thing under the same id or key each time.
//!
//! When a launch has to halt, for the budget, a bad key or an error, the engine's calls stop returning. The
//! agents under way are allowed to end, and the method is then dropped. It never sees a halt.

mod admission;
mod attempt;
mod state;

use std::cell::{Ref, RefCell};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use state::Claim;
use state::State;
use tokio::sync::{Mutex, Notify};

use super::Role;
use super::agent::{Check, Exit, Supervisor};
use crate::actions;
use crate::board::Area;
use crate::rules::decisions::Decision;
use crate::rundir::journal::{Note, Record};
use crate::rundir::specs::Spec;
use crate::rundir::{AtPath, Error, Id, Lock, Result, Run, RunDir, Tag, layout};

/// How often the files are looked at for a stop, a pause or an answer.
const TICK: Duration = Duration::from_millis(50);

/// What a launch does when only the owner's answer can move it on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Patience {
    Exit,
    Wait,
}

/// Told of a launch as it goes.
pub trait Observer {
    /// Something that the lead would want to read, such as a new log line.
    fn said(&self, _line: &str) {}

    fn progressed(&self, _run: &Run, _tag: &Tag) {}

    /// Whether to start no more agents, and halt when those under way have ended.
    fn wants_halt(&self) -> bool {
        false
    }
}

impl Observer for () {}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending<T> {
    Finished(T),
    /// With the reason. Launching again resumes it.
    Paused(String),
}

pub struct Engine<'a> {
    dir: RunDir,
    tag: Tag,
    patience: Patience,
    observer: &'a dyn Observer,
    supervisor: Supervisor,
    state: RefCell<State>,
    /// Jobs pass through one at a time, in the order in which they came.
    turnstile: Mutex<()>,
    /// Rung when an agent ends, and on each tick.
    changed: Notify,
}

impl<'a> Engine<'a> {
    /// Runs `method` as the claimed launch, on a runtime of its own.
    pub fn launch<T>(
        claim: Claim,
        patience: Patience,
        observer: &'a dyn Observer,
        method: impl AsyncFnOnce(&Self) -> Result<T>,
    ) -> Result<Ending<T>> {
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().at_path("the runtime")?;
        runtime.block_on(async {
            let (dir, tag) = (claim.dir.clone(), claim.tag.clone());
            // This waits until the agents of a launcher that died are gone, so that their streams are final.
            let supervisor = Supervisor::start(&dir.join(layout::RUNS).join(&*tag).join("agents.lock"))?;
            let state = RefCell::new(State::new(claim)?);
            let engine = Self {
                dir,
                tag,
                patience,
                observer,
                supervisor,
                state,
                turnstile: Mutex::new(()),
                changed: Notify::new(),
            };
            engine.drive(method).await
        })
    }

    async fn drive<T>(&self, method: impl AsyncFnOnce(&Self) -> Result<T>) -> Result<Ending<T>> {
        self.recover()?;
        let watch = async {
            loop {
                tokio::time::sleep(TICK).await;
                self.tick().unwrap_or_else(|error| self.halt(Err(error)));
                if let Some(halt) = self.state.borrow().halted() {
                    return halt;
                }
                self.changed.notify_waiters();
            }
        };
        let ending = tokio::select! {
            biased;
            done = method(self) => done.map(Ending::Finished),
            halt = watch => halt.map(Ending::Paused),
        };
        let at = Timestamp::now();
        let closed = self.journal(match &ending {
            Ok(Ending::Finished(_)) => Record::Finished { at },
            Ok(Ending::Paused(why)) => Record::Paused { at, why: why.clone() },
            Err(error) => Record::Paused { at, why: error.to_string() },
        });
        let written_up = self.change(|lock, run| actions::batch::update_with(lock, run));
        ending.and_then(|ending| closed.and(written_up).map(|_| ending))
    }

    fn tick(&self) -> Result<()> {
        self.state.borrow_mut().refresh(&[Area::Log, Area::Answers, Area::Journals]);
        self.observer.progressed(&self.run(), &self.tag);
        self.heed_interrupt();
        let is_paused = self.dir.join(layout::pause(&self.tag)).exists();
        if std::mem::replace(&mut self.state.borrow_mut().is_paused, is_paused) == is_paused {
            return Ok(());
        }
        let at = Timestamp::now();
        self.journal(if is_paused {
            Record::Paused { at, why: "paused by request".to_owned() }
        } else {
            Record::Resumed { at }
        })
    }

    fn heed_interrupt(&self) {
        if self.observer.wants_halt() {
            self.halt(Ok("interrupted".to_owned()));
        }
    }

    /// Starts no more agents. The first reason stands.
    fn halt(&self, why: Result<String>) {
        self.state.borrow_mut().halt.get_or_insert(why);
    }

    /// The value, or else a halt from which this never returns.
    async fn or_halt<T>(&self, result: Result<T>) -> T {
        match result {
            Ok(value) => value,
            Err(error) => self.halted(Err(error)).await,
        }
    }

    async fn halted<T>(&self, why: Result<String>) -> T {
        self.halt(why);
        std::future::pending().await
    }

    fn journal(&self, record: Record) -> Result<()> {
        self.state.borrow_mut().journal(record)
    }

    pub fn dir(&self) -> &RunDir {
        &self.dir
    }

    pub fn tag(&self) -> &Tag {
        &self.tag
    }

    /// The run, at most a tick old. Of the reports, only those that this launch wrote are read. Do not hold it
    /// across an `await` or another call on the engine.
    pub fn run(&self) -> Ref<'_, Run> {
        Ref::map(self.state.borrow(), |state| &state.run)
    }

    pub fn say(&self, line: impl AsRef<str>) {
        self.observer.said(line.as_ref());
    }

    /// Where a prompt tells this agent to write its report.
    pub fn report_path(&self, role: &Role, id: &Id) -> PathBuf {
        let scratch = self.dir.join(layout::scratch(&self.tag, id));
        self.run().config.agent_for(role.name).kind.report_target(&self.dir.report(id), &scratch)
    }

    /// Runs an action under the lock, on the run as it is now.
    pub fn change<T>(&self, action: impl FnOnce(&Lock, &mut Run) -> Result<T>) -> Result<T> {
        const AREAS: [Area; 5] = [Area::Log, Area::Specs, Area::Answers, Area::Gaps, Area::Journals];
        let lock = self.dir.lock()?;
        let mut state = self.state.borrow_mut();
        state.refresh(&AREAS);
        let done = action(&lock, &mut state.run);
        state.refresh(&AREAS);
        done
    }

    /// Runs futures side by side, at most `limit` at once, and gives their results in order.
    ///
    /// Use this, not `try_join`: an error halts the launch without killing the agents that are under way.
    pub async fn all<T>(
        &self,
        limit: Option<usize>,
        work: impl IntoIterator<Item = impl Future<Output = Result<T>>>,
    ) -> Vec<T> {
        use futures_util::StreamExt;
        let numbered =
            work.into_iter().enumerate().map(async |(n, work)| (n, self.or_halt(work.await).await));
        let mut done: Vec<_> = futures_util::stream::iter(numbered)
            .buffer_unordered(limit.unwrap_or(usize::MAX))
            .collect()
            .await;
        done.sort_by_key(|&(n, _)| n);
        done.into_iter().map(|(_, value)| value).collect()
    }

    /// Records `specs/<cluster>.json` unless its specs are already in the work list, queues them, and holds any
    /// that share an objective with stopped work. Every agent that is not a checker needs its spec first.
    pub fn add_specs(&self, cluster: &str, specs: &[Spec]) -> Result<()> {
        let lines = self.change(|lock, run| {
            let name = format!("{}/{cluster}.json", layout::SPECS);
            if specs.iter().any(|spec| run.work.get(&spec.id).is_none())
                || (lock.join(&name).exists() && !actions::work::is_recorded(lock, &name)?)
            {
                actions::work::add_specs(lock, run, cluster, specs)?;
            }
            actions::log::hold_overlaps_with(lock, run)
        })?;
        lines.iter().for_each(|line| self.say(line));
        let is_new = |id: &&Id| !self.state.borrow().own().is_queued(id);
        let ids: Vec<Id> = specs.iter().map(|spec| &spec.id).filter(is_new).cloned().collect();
        if ids.is_empty() { Ok(()) } else { self.journal(Record::Queued { ids }) }
    }

    /// Sets what the panes show beside an id.
    pub fn note(&self, id: &Id, note: Note) -> Result<()> {
        let is_same = self.state.borrow().own().notes.get(id) == Some(&note);
        if is_same { Ok(()) } else { self.journal(Record::Note { id: id.clone(), note }) }
    }

    /// What this launch has journalled under `key`.
    pub fn recall<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        T::deserialize(self.state.borrow().own().facts.get(key)?).ok()
    }

    /// Works a value out once for the launch. A resumed launch gets the journalled one.
    pub async fn remember<T: Serialize + DeserializeOwned>(
        &self,
        key: &str,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        if let Some(value) = self.recall(key) {
            return Ok(value);
        }
        let value = work.await?;
        self.journal(Record::Fact {
            key: key.to_owned(),
            value: serde_json::to_value(&value).at_path(key)?,
        })?;
        Ok(value)
    }

    /// Runs a build or test command once for the launch. Returns how it ended and where its output is, relative
    /// to the run. `key` is a safe name.
    pub async fn check(&self, key: &str, argv: &[String], cwd: &Path) -> Result<(Exit, String)> {
        let output = format!("{}/{}/checks/{}.log", layout::RUNS, self.tag, key.parse::<Id>()?);
        let check = async {
            let _slot = self.slot(async || ()).await;
            let path = self.dir.join(&output);
            std::fs::create_dir_all(path.with_file_name("")).at_path(&output)?;
            let check = Check {
                argv: argv.to_vec(),
                cwd: cwd.to_owned(),
                output: path,
                time_limit: self.time_limit(),
            };
            self.supervisor.run_check(check, std::future::pending()).await
        };
        let exit = self.remember(&format!("check {key}"), check).await?;
        Ok((exit, output))
    }

    fn time_limit(&self) -> Duration {
        Duration::from_secs_f64(self.run().config.limits.minutes * 60.0)
    }

    /// Puts a decision to the owner, and gives the index of the option chosen. `None` means that it is still
    /// open: finish whatever does not depend on it, and the next launch will ask again.
    pub async fn decide(&self, decision: &Decision) -> Result<Option<usize>> {
        let decided = || decision.decided(&self.run().receipts).map(|decided| decided.option);
        let asked = self.change(|lock, run| match decision.decided(run.receipts.sound()?) {
            Some(_) => Ok(None),
            None => actions::batch::ask(lock, decision).map(Some),
        })?;
        asked.iter().for_each(|id| self.say(format!("{id} asks the owner: {}", decision.draft.title)));
        while self.patience == Patience::Wait && decided().is_none() {
            self.changed.notified().await;
        }
        Ok(decided())
    }

    /// Whether what a unit wrote may be built on: it is not stopped, and shares no pointers with a stop.
    pub fn is_usable(&self, id: &Id) -> bool {
        self.state.borrow_mut().is_usable(id)
    }
}

/// The refusal for a job that would read the report of a stopped unit.
fn reads_stopped(run: &Run, reader: &Id, units: &[Id]) -> Option<Error> {
    let verified = reader.verifies().map(|(unit, _)| unit);
    let stop = units.iter().map(Id::as_str).chain(verified).find_map(|unit| run.log.stop_of(unit))?;
    Some(
        Error::refused(format!("{reader} would read {}, which is stopped", stop.id), "Leave it to the owner")
            .at(stop.place()),
    )
}
