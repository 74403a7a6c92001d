//! Agents are ended when they should be, and leave no process behind.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use unitboard::rundir::agent::AgentKind::Command;
use unitboard::rundir::agent::Outcome;
use unitboard::runner::agent::{Check, Exit, Supervisor};

use super::bench::{Bench, PROGRAM, class, is_gone, until};

const TOOL: &str = "sleep 600 & echo $! > pid;";

#[tokio::test]
async fn the_first_stop_ends_the_agent_and_its_tools() {
    let bench = Bench::new();
    let request = bench.request(Command, &format!("trap '' TERM; {TOOL} summary policy-hook; wait; report"));
    assert_eq!(class(&bench.run(request).await.outcome), "stop PolicyHook");
    let pid = bench.pid().await;
    until(|| is_gone(&pid)).await;
    assert_eq!(bench.read("run/U1.txt"), "");
}

#[tokio::test]
async fn a_cancelled_agent_is_stopped_even_if_it_then_finishes() {
    let bench = Bench::new();
    let request = bench.request(Command, &format!("trap 'report; summary; exit 0' TERM; {TOOL} wait"));
    let finished = bench.run_until(request, async { _ = bench.pid().await }).await;
    assert_eq!(class(&finished.outcome), "stop Reviewer");
}

#[tokio::test]
async fn an_agent_cancelled_beforehand_never_starts() {
    let bench = Bench::new();
    let finished = bench.run_until(bench.request(Command, "report"), async {}).await;
    assert_eq!((class(&finished.outcome).as_str(), bench.read("run/U1.txt").as_str()), ("stop Reviewer", ""));
}

#[tokio::test]
async fn the_time_limit_is_not_a_transient_fault() {
    let bench = Bench::new();
    let mut request = bench.request(Command, "trap 'exit 75' TERM; sleep 600 & wait");
    request.time_limit = Duration::from_millis(50);
    let outcome = bench.run(request).await.outcome;
    assert!(
        matches!(&outcome, Outcome::Undetermined { why, .. } if why.contains("time limit")),
        "{outcome:?}"
    );
}

#[tokio::test]
async fn a_background_tool_does_not_hold_up_or_outlive_a_finished_agent() {
    let bench = Bench::new();
    assert_eq!(
        class(&bench.run(bench.request(Command, &format!("{TOOL} report; summary"))).await.outcome),
        "result"
    );
    let pid = bench.pid().await;
    until(|| is_gone(&pid)).await;
}

#[tokio::test]
async fn dropping_the_future_kills_even_a_tool_in_a_session_of_its_own() {
    let bench = Bench::new();
    let apart = if cfg!(target_os = "linux") { "setsid" } else { "set -m;" };
    let request =
        bench.request(Command, &format!("{apart} sh -c 'echo $$ > pid; while :; do sleep 1; done' & wait"));
    let pid = tokio::select! {
        finished = bench.supervisor.run(request, std::future::pending()) => panic!("{finished:?}"),
        pid = bench.pid() => pid,
    };
    until(|| is_gone(&pid)).await;
}

fn sleeper(mark: Option<&str>) -> std::process::Child {
    let mut command = std::process::Command::new("sh");
    command.args(["-c", "echo ready; read -r line"]).envs(mark.map(|mark| ("UNITBOARD_PROCESS", mark)));
    let mut child = command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    std::io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut [0; 6]).unwrap();
    child
}

#[tokio::test]
async fn the_reaper_ends_its_own_launch_only_when_the_pipe_closes() {
    let mark = format!("{}-1.", std::process::id());
    let mut doomed = [sleeper(None), sleeper(Some(&format!("{mark}7.")))];
    let mut spared = [sleeper(None), sleeper(Some(&format!("{}-11.7.", std::process::id())))];
    let mut command = std::process::Command::new(PROGRAM);
    let mut reaper =
        command.args(["reap", "--mark", &mark]).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let (watched, forgotten) = (doomed[0].id(), spared[0].id());
    write!(reaper.stdin.as_ref().unwrap(), "{watched}\n{forgotten}\n-{forgotten}\n").unwrap();
    reaper.wait().unwrap();
    for child in &mut doomed {
        until(|| is_gone(&child.id().to_string()) || cfg!(not(target_os = "linux"))).await;
        assert_eq!(child.wait().unwrap().code(), None);
    }
    for child in &mut spared {
        assert!(child.wait().unwrap().code().is_some());
    }
}

#[test]
fn a_new_launch_ends_the_agents_of_one_that_died_with_its_reaper() {
    let dir = tempfile::tempdir().unwrap();
    let (lock, mark) = (dir.path().join("lock"), format!("{}-2.", std::process::id()));
    std::fs::write(&lock, &mark).unwrap();
    let mut left = sleeper(Some(&format!("{mark}0.")));
    let _supervisor = Supervisor::with_program(Path::new(PROGRAM), &lock).unwrap();
    assert_eq!(left.wait().unwrap().code(), None);
}

#[tokio::test]
async fn a_check_gives_its_exit_code_and_saves_both_outputs() {
    let bench = Bench::new();
    let check = |script: &str, time_limit| Check {
        argv: ["sh", "-c", script].map(String::from).into(),
        cwd: bench.dir.join("repo"),
        output: bench.dir.join("output"),
        time_limit,
    };
    let run = |check| bench.supervisor.run_check(check, std::future::pending());
    assert_eq!(run(check("echo out; echo err >&2; exit 3", Duration::MAX)).await.unwrap(), Exit::Code(3));
    assert_eq!(bench.read("output"), "out\nerr\n");
    assert_eq!(run(check("sleep 600", Duration::from_millis(20))).await.unwrap(), Exit::TimedOut);
}
