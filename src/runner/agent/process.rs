//! A child and everything it starts, ended as one.

use std::fs::File;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr};

use super::evidence::{LONGEST_REASON, reason};
use super::launch::not_started;
use super::reaper::{GRACE, MARK_VARIABLE, Reaper, kill_marked};
use crate::rundir::Result;

const MOST_ERROR_BYTES: usize = 1 << 20;

/// Dropping it kills whatever is left of it.
pub struct Group<'a> {
    pub leader: Child,
    id: Option<Pid>,
    mark: String,
    reaper: &'a Reaper,
    /// Whether to look for processes that left the group. That reads the process table, so a quick
    /// agent that ends by itself leaves them to the end of the launch.
    pub thorough: bool,
}

impl<'a> Group<'a> {
    pub fn spawn(mut command: Command, reaper: &'a Reaper, serial: u64) -> Result<Self> {
        let mark = format!("{}{serial}.", reaper.mark());
        command.env(MARK_VARIABLE, &mark).process_group(0);
        let mut command = tokio::process::Command::from(command);
        let leader = command.spawn().map_err(|error| not_started(command.as_std(), &error))?;
        let id = leader.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        id.into_iter().for_each(|id| reaper.watch(id));
        Ok(Self { leader, id, mark, reaper, thorough: true })
    }

    /// Asks the group to end, and kills it if its leader has not within the grace period.
    pub async fn end(&mut self) {
        self.signal(Signal::TERM);
        if tokio::time::timeout(GRACE, self.leader.wait()).await.is_err() {
            self.signal(Signal::KILL);
            let _ = self.leader.wait().await;
        }
    }

    fn signal(&self, signal: Signal) {
        // The only failure is a group that has already gone.
        let _ = self.id.map(|id| kill_process_group(id, signal));
    }
}

impl Drop for Group<'_> {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
        if self.thorough {
            kill_marked(&self.mark);
        }
        self.id.into_iter().for_each(|id| self.reaper.forget(id));
    }
}

/// The exit code as a shell would give it.
pub fn code(status: ExitStatus) -> i32 {
    use std::os::unix::process::ExitStatusExt;
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0))
}

/// Saves the start of an agent's standard error, in a file that exists only if there is any.
pub struct Errors {
    pipe: Option<ChildStderr>,
    path: PathBuf,
    file: Option<File>,
    saved: usize,
    pub last_words: Option<String>,
}

impl Errors {
    pub fn new(pipe: Option<ChildStderr>, stream: &Path) -> Self {
        let mut path = stream.as_os_str().to_owned();
        path.push(".err");
        Self { pipe, path: path.into(), file: None, saved: 0, last_words: None }
    }

    /// Reads until the pipe closes.
    pub async fn drain(&mut self) {
        let mut block = [0; 4096];
        while let Some(pipe) = &mut self.pipe {
            match pipe.read(&mut block).await {
                Ok(length @ 1..) => self.save(&block[..length]),
                _ => self.pipe = None,
            }
        }
    }

    /// Takes what an agent that has ended left in the pipe, without waiting for any stray holder of it.
    pub fn drain_now(&mut self) {
        let mut block = [0; 4096];
        while let Some(Ok(length @ 1..)) = self.pipe.as_ref().map(|pipe| rustix::io::read(pipe, &mut block))
            && self.saved < MOST_ERROR_BYTES
        {
            self.save(&block[..length]);
        }
    }

    fn save(&mut self, bytes: &[u8]) {
        if self.saved == 0 {
            self.file = File::create(&self.path).ok();
        }
        let said = String::from_utf8_lossy(bytes);
        let tail = said.trim_end().char_indices().nth_back(LONGEST_REASON - 1).map_or(0, |(at, _)| at);
        if !said.trim().is_empty() {
            self.last_words = Some(reason(&said[tail..]));
        }
        self.saved = self.saved.saturating_add(bytes.len());
        // This is only an aid to the reader: no outcome rests on it.
        let _ =
            self.file.as_mut().filter(|_| self.saved <= MOST_ERROR_BYTES).map(|file| file.write_all(bytes));
    }
}
