//! Steering a launch from another process. The two meet only through files.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use crate::rundir::{AtPath, Error, Lock, Result, RunDir, Tag, files, journal, layout};

/// Where a launch that has no terminal prints.
pub const OUTPUT: &str = "runs/launch.log";

/// Starts `unitboard launch` in a process that outlives this one and its terminal, and waits for the owner's
/// answers where it needs them. With no cluster, it resumes or takes the next.
pub fn launch_detached(dir: &RunDir, cluster: Option<&str>) -> Result<()> {
    layout::refuse_agents()?;
    let output = files::open_to_append(&dir.join(OUTPUT)).at_path(OUTPUT)?;
    let mut command = Command::new(std::env::current_exe().at_path("the unitboard program")?);
    command.arg("-C").arg(dir.root()).args(["launch", "--wait", "--"]).args(cluster);
    command.stdin(Stdio::null()).stdout(output.try_clone().at_path(OUTPUT)?).stderr(output);
    // A hang-up goes to the terminal's foreground group, so a group of its own is out of its way.
    let mut child = command.process_group(0).spawn().at_path("the unitboard program")?;
    std::thread::spawn(move || child.wait());
    Ok(())
}

pub(super) fn lift_pause(lock: &Lock, tag: &Tag) -> Result<()> {
    match std::fs::remove_file(lock.join(layout::pause(tag))) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
        removed => removed.at_path(layout::pause(tag)),
    }
}

/// Keeps a running launch from starting agents, or lets it again. Those under way run to their end.
///
/// Resuming a launch that has no launcher starts one, detached.
pub fn set_paused(dir: &RunDir, tag: &Tag, is_paused: bool) -> Result<()> {
    let lock = dir.lock()?;
    match (is_paused, journal::is_live(dir, tag)) {
        (true, true) => lock.write(&layout::pause(tag), ""),
        (true, false) => {
            Err(Error::refused(format!("launch {tag} is not running"), "There is nothing to pause"))
        }
        (false, true) => lift_pause(&lock, tag),
        (false, false) => {
            let run = crate::board::read_areas(dir, &[crate::board::Area::Journals])?;
            launch_detached(
                dir,
                run.journals.get(tag).and_then(|journal| journal.clusters.first()).map(String::as_str),
            )
        }
    }
}
