//! Runs agents and checks to their end, within a time limit, leaving no process behind.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::OptionFuture;
use rustix::fs::OFlags;
use rustix::process::{Resource, getrlimit, setrlimit};
use tokio::sync::Mutex;
use tokio::time::sleep;

use super::classify::{Saved, conclude, read_whole};
use super::evidence::Ending;
use super::launch::Launch;
use super::mirror::Mirror;
use super::process::{Errors, Group, code};
use super::reaper::Reaper;
use super::watch::{Watched, watch};
use super::{Finished, Request, opencode};
use crate::rundir::agent::{AGENT_VARIABLE, AgentKind, Outcome};
use crate::rundir::{AtPath, Error, Result};

/// A stream longer than this is classed on another thread, so that other agents are not kept waiting.
const SHORT_STREAM: u64 = 256 << 10;
/// Each agent holds four descriptors. macOS allows no higher limit than this.
const OPEN_FILES: u64 = 10_240;

/// One per launch.
pub struct Supervisor {
    reaper: Reaper,
    started: AtomicU64,
    /// Long streams are classed one at a time, which bounds the memory they take.
    long_read: Mutex<()>,
    first_opencode: opencode::HeadStart,
}

/// A build or test command.
pub struct Check {
    pub argv: Vec<String>,
    pub cwd: PathBuf,
    /// Where standard output and standard error are saved.
    pub output: PathBuf,
    pub time_limit: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Exit {
    /// As a shell gives it: 128 and up for a signal.
    Code(i32),
    TimedOut,
    Cancelled,
}

impl Supervisor {
    /// Waits until no process is left of the last launch that used the file `lock`.
    pub fn start(lock: &Path) -> Result<Self> {
        Self::with_program(&std::env::current_exe().at_path("the unitboard program")?, lock)
    }

    /// As [`Self::start`], from a program other than `unitboard` itself.
    pub fn with_program(unitboard: &Path, lock: &Path) -> Result<Self> {
        let mut limit = getrlimit(Resource::Nofile);
        if limit.current.is_some_and(|current| current < OPEN_FILES) {
            limit.current = Some(limit.maximum.map_or(OPEN_FILES, |most| most.min(OPEN_FILES)));
            // With the old limit, the agents that do not fit fail to start and say why.
            let _ = setrlimit(Resource::Nofile, limit);
        }
        Ok(Self {
            reaper: Reaper::start(unitboard, lock)?,
            started: AtomicU64::new(0),
            long_read: Mutex::new(()),
            first_opencode: opencode::HeadStart::default(),
        })
    }

    /// Runs one agent. `cancel` is a reviewer's stop. An error means that the agent was sent nothing, and
    /// leaves no stream that could be taken for work in flight.
    pub async fn run(&self, request: Request, cancel: impl Future<Output = ()>) -> Result<Finished> {
        let stream = request.stream.clone();
        self.attend(request, cancel).await.inspect_err(|_| _ = std::fs::remove_file(stream))
    }

    async fn attend(&self, request: Request, cancel: impl Future<Output = ()>) -> Result<Finished> {
        let mut cancel = pin!(cancel);
        if request.agent.kind == AgentKind::Opencode {
            self.first_opencode.wait(&request.stream).await;
        }
        let Launch { mut command, input, mut dialogue, settings: _settings } = Launch::of(&request)?;
        let stream = create(&request.stream)?;
        if cancel.as_mut().now_or_never().is_some() {
            record(&stream, &Ending::Cancelled);
            return Ok(self.classify(request, stream, Some(Ending::Cancelled)).await);
        }
        command
            .stdin(Stdio::piped())
            .stdout(stream.try_clone().at_path(&request.stream)?)
            .stderr(Stdio::piped());
        let mut group = self.spawn(command)?;
        let mut errors = Errors::new(group.leader.stderr.take(), &request.stream);
        let watching = watch(&request, &stream, group.leader.stdin.take(), input, dialogue.as_mut());
        let mirror = Mirror::of(request.agent.kind, &request.report, &request.scratch);
        let copying = async {
            tokio::join!(errors.drain(), OptionFuture::from(mirror.map(Mirror::follow)));
            std::future::pending().await
        };

        let watched = tokio::select! {
            biased;
            () = cancel => Watched::Ended(Ending::Cancelled),
            status = group.leader.wait() => Watched::Ended(match status {
                Ok(status) => Ending::Exited { code: code(status) },
                Err(error) => Ending::Ended { why: format!("the agent's process was lost: {error}") },
            }),
            () = sleep(request.time_limit) => {
                let seconds = request.time_limit.as_secs_f64();
                Watched::Ended(Ending::Ended { why: format!("the agent was ended at its time limit of {seconds} s") })
            }
            watched = watching => watched,
            never = copying => never,
        };
        let (ending, stop) = match watched {
            Watched::Ended(ending) => (Some(ending), None),
            Watched::Stopped(stop) => (None, Some(stop)),
            Watched::Unfit(error) => return Err(error),
        };
        // Written before the agent is ended, so that a crash in between cannot turn a stop into a result.
        ending
            .iter()
            .filter(|&ending| *ending != Ending::Exited { code: 0 })
            .for_each(|ending| record(&stream, ending));
        match ending {
            Some(Ending::Exited { .. }) => group.thorough = request.agent.kind != AgentKind::Command,
            _ => group.end().await,
        }
        drop(group);
        errors.drain_now();
        if matches!(ending, Some(Ending::Exited { .. }))
            && dialogue.is_some_and(|dialogue| !dialogue.sent_prompt())
        {
            let said = errors.last_words.unwrap_or_else(|| "it gave no reason".into());
            return Err(Error::could_not_look(
                format!("Codex ended before it took the prompt: {said}"),
                "Put that right and launch again",
            ));
        }

        let failed = matches!(ending, Some(Ending::Exited { code: 1.. }));
        let mut finished = self.classify(request, stream, ending).await;
        match (&mut finished.outcome, stop, errors.last_words) {
            (outcome, Some(stop), _) => *outcome = stop,
            (Outcome::Undetermined { why, trouble: None }, None, Some(words)) if failed => {
                *why += &format!(" ({words})")
            }
            _ => {}
        }
        Ok(finished)
    }

    /// Runs a build or test command with no input.
    pub async fn run_check(&self, check: Check, cancel: impl Future<Output = ()>) -> Result<Exit> {
        let Some((program, arguments)) = check.argv.split_first() else {
            return Err(Error::refused("a build or test command is empty", "Name a program"));
        };
        let output = create(&check.output)?;
        let mut command = Command::new(program);
        // It runs code that an agent wrote, so it gets no more say in the run than an agent has.
        command.args(arguments).current_dir(&check.cwd).env("PWD", &check.cwd).env(AGENT_VARIABLE, "check");
        command.stdin(Stdio::null()).stdout(output.try_clone().at_path(&check.output)?).stderr(output);
        let mut group = self.spawn(command)?;
        let exit = tokio::select! {
            biased;
            () = cancel => Exit::Cancelled,
            status = group.leader.wait() => return Ok(Exit::Code(code(status.at_path(program)?))),
            () = sleep(check.time_limit) => Exit::TimedOut,
        };
        group.end().await;
        Ok(exit)
    }

    fn spawn(&self, command: Command) -> Result<Group<'_>> {
        Group::spawn(command, &self.reaper, self.started.fetch_add(1, Ordering::Relaxed))
    }

    async fn classify(&self, request: Request, stream: File, ending: Option<Ending>) -> Finished {
        let short = stream.metadata().is_ok_and(|found| found.len() <= SHORT_STREAM);
        let classify = move || {
            let Request { agent, stream: path, schema, report, scratch, .. } = &request;
            let saved = Saved { kind: agent.kind, stream: path, schema, report, scratch };
            conclude(&saved, read_whole(agent.kind, schema, &stream), ending)
        };
        if short {
            return classify();
        }
        let _turn = self.long_read.lock().await;
        let done = tokio::task::spawn_blocking(classify).await;
        done.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
    }
}

/// An empty file that we and the child can both append to.
fn create(path: &Path) -> Result<File> {
    let flags = OFlags::RDWR | OFlags::CREATE | OFlags::TRUNC | OFlags::APPEND | OFlags::CLOEXEC;
    rustix::fs::open(path, flags, rustix::fs::Mode::from_raw_mode(0o666)).map(File::from).at_path(path)
}

fn record(mut stream: &File, ending: &Ending) {
    // The live outcome does not rest on this line, and a full disk will fail the journal too.
    let _ = stream.write_all(format!("\n{}\n", serde_json::json!(ending)).as_bytes());
}
