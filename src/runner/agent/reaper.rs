//! Sees that no agent outlives its launcher, even after `kill -9`.
//!
//! One small process per launch reads a pipe from the launcher and ends what is left when the pipe closes.
//! It is told each process group. It also looks for the launch's mark in the environment of every process,
//! which finds an agent started an instant before the launcher died and a tool that left its group.

use std::collections::HashSet;
use std::fs::{File, TryLockError};
use std::io::{BufRead, Read, Write};
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::launch::not_started;
use crate::rundir::{AtPath, Error, Result};

/// Holds the launch's mark, a dot, the process's number in the launch and another dot.
pub const MARK_VARIABLE: &str = "UNITBOARD_PROCESS";
/// How long a process has between SIGTERM and SIGKILL.
pub const GRACE: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(20);
const LONGEST_WAIT: Duration = Duration::from_secs(15);
/// The launcher's last line when it ends in good order.
const FAREWELL: &str = "done";

pub struct Reaper {
    process: Child,
    mark: String,
}

impl Reaper {
    /// Starts `program reap` holding `lock`, once the last launch that held it has no process left.
    pub fn start(program: &Path, lock: &Path) -> Result<Self> {
        let mut file =
            File::options().read(true).write(true).create(true).truncate(false).open(lock).at_path(lock)?;
        wait_for(&file, lock)?;
        // A mark is still here when the last reaper was killed along with its launcher.
        let mut left = String::new();
        if file.read_to_string(&mut left).is_ok() && parse_mark(&left).is_ok() {
            end_all(&left, HashSet::new());
        }
        let mark = format!("{}-{}.", std::process::id(), jiff::Timestamp::now().as_nanosecond());
        file.set_len(0).and_then(|()| file.write_all_at(mark.as_bytes(), 0)).at_path(lock)?;
        let mut command = Command::new(program);
        command.args(["reap", "--mark", &mark]).current_dir("/").process_group(0);
        command.stdin(Stdio::piped()).stdout(file).stderr(Stdio::null());
        let process = command.spawn().map_err(|error| not_started(&command, &error))?;
        Ok(Self { process, mark })
    }

    pub fn mark(&self) -> &str {
        &self.mark
    }

    pub fn watch(&self, group: Pid) {
        self.tell(&group.as_raw_nonzero().to_string());
    }

    pub fn forget(&self, group: Pid) {
        self.tell(&(-group.as_raw_nonzero()).to_string());
    }

    fn tell(&self, line: &str) {
        if let Some(mut pipe) = self.process.stdin.as_ref() {
            // If the reaper was killed, the mark in the lock file still serves the next launch.
            let _ = pipe.write_all(format!("{line}\n").as_bytes());
        }
    }
}

impl Drop for Reaper {
    fn drop(&mut self) {
        self.tell(FAREWELL);
        let _ = self.process.wait();
    }
}

/// Only a whole mark is accepted, because part of one would match the agents of other launches.
pub fn parse_mark(text: &str) -> Result<String, &'static str> {
    let numbers = text.strip_suffix('.').and_then(|mark| mark.split_once('-'));
    let whole =
        numbers.is_some_and(|(process, time)| process.parse::<u32>().is_ok() && time.parse::<u128>().is_ok());
    whole.then(|| text.to_owned()).ok_or("not the mark of a launch")
}

fn wait_for(file: &File, lock: &Path) -> Result<()> {
    let started = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(()),
            Err(TryLockError::Error(error)) => return Err(Error::io(lock, &error)),
            Err(TryLockError::WouldBlock) if started.elapsed() < LONGEST_WAIT => sleep(PAUSE),
            Err(TryLockError::WouldBlock) => {
                let error =
                    Error::refused("the agents of another launch are still running", "Wait for it to end");
                return Err(error.in_file(lock.display().to_string()));
            }
        }
    }
}

/// The reaper's whole life. Its standard output is the lock file, which it holds until it returns.
pub fn reap(mark: &str) {
    let mut groups = HashSet::new();
    let mut orderly = false;
    for line in std::io::stdin().lock().lines().map_while(std::io::Result::ok) {
        orderly = line == FAREWELL;
        let number: i32 = line.parse().unwrap_or(0);
        match Pid::from_raw(number.saturating_abs()) {
            Some(group) if number > 0 => groups.insert(group),
            Some(group) => groups.remove(&group),
            None => false,
        };
    }
    if !orderly {
        // A child holds the pipe until it execs, and its environment shows a moment after that.
        end_all(mark, std::mem::take(&mut groups));
        sleep(PAUSE);
    }
    end_all(mark, groups);
    let _ = rustix::fs::ftruncate(std::io::stdout(), 0);
}

/// Ends the groups and the marked processes, gently at first, and waits until they are gone.
fn end_all(mark: &str, mut groups: HashSet<Pid>) {
    let started = Instant::now();
    let mut warned = HashSet::new();
    groups.retain(|&group| kill_process_group(group, Signal::TERM).is_ok());
    loop {
        let late = started.elapsed() > GRACE;
        if late {
            groups.drain().for_each(|group| _ = kill_process_group(group, Signal::KILL));
        }
        let left = survivors(mark, &groups);
        if left.is_empty() || started.elapsed() > 3 * GRACE {
            return;
        }
        for process in left.into_iter().filter(|&process| late || warned.insert(process)) {
            let _ = kill_process(process, if late { Signal::KILL } else { Signal::TERM });
        }
        sleep(PAUSE);
    }
}

/// Kills the processes whose mark starts with `mark`.
pub fn kill_marked(mark: &str) {
    for process in survivors(mark, &HashSet::new()) {
        let _ = kill_process(process, Signal::KILL);
    }
}

/// The live processes that bear the mark or belong to one of the groups.
fn survivors(mark: &str, groups: &HashSet<Pid>) -> Vec<Pid> {
    let entry = format!("{MARK_VARIABLE}={mark}");
    let finder = memchr::memmem::Finder::new(&entry);
    let in_group = |process| {
        !groups.is_empty()
            && rustix::process::getpgid(Some(process)).is_ok_and(|group| groups.contains(&group))
    };
    let mut found = Vec::new();
    each_process(|process, environment| {
        if finder.find(environment).is_some() || in_group(process) {
            found.push(process);
        }
    });
    found
}

/// Visits each live process whose environment we may read.
#[cfg(target_os = "linux")]
fn each_process(mut visit: impl FnMut(Pid, &[u8])) {
    for entry in std::fs::read_dir("/proc").into_iter().flatten().flatten() {
        let process = entry.file_name().to_str().and_then(|name| Pid::from_raw(name.parse().ok()?));
        let read = |name| std::fs::read(entry.path().join(name));
        // A zombie has no command line, and in a container nothing may ever collect it.
        let alive = || read("cmdline").is_ok_and(|line| !line.is_empty());
        if let Some(process) = process
            && let Ok(environment) = read("environ")
            && (!environment.is_empty() || alive())
        {
            visit(process, &environment);
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn each_process(mut visit: impl FnMut(Pid, &[u8])) {
    let Ok(listing) = Command::new("/bin/ps").args(["-xwwE", "-o", "pid=,command="]).output() else { return };
    for line in String::from_utf8_lossy(&listing.stdout).lines() {
        if let Some((number, rest)) = line.trim_start().split_once(' ')
            && let Some(process) = number.parse().ok().and_then(Pid::from_raw)
        {
            visit(process, rest.as_bytes());
        }
    }
}
