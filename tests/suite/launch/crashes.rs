//! A launcher that dies repeats nothing and loses nothing.

use std::collections::BTreeSet;

use rustix::process::{Pid, Signal, kill_process, test_kill_process};

use super::{in_background, job, open_gate, sorted, started, units};
use crate::support::wait_until;

#[test]
fn fifty_kills_repeat_nothing_and_lose_nothing() {
    let run = job(
        units(150),
        "agents = 3",
        "U*0) claims='\"one\"' ;;\nU*7) echo '{\"stop\":\"reviewer\"}'; touch \"$HOME/said-$id\"; exit ;;",
    );
    let mut seed = 1u64;
    for _ in 0..50 {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        let (mut launcher, target) =
            (in_background(&run, &["launch"]), started(&run, "").len() + (seed >> 33) as usize % 4);
        wait_until("the moment comes", || {
            started(&run, "").len() >= target || launcher.try_wait().unwrap().is_some()
        });
        // Not a wait for anything: it moves the kill about within an agent's life.
        std::thread::sleep(std::time::Duration::from_micros((seed >> 40) % 9000));
        launcher.kill().unwrap();
        launcher.wait().unwrap();
    }
    wait_until("the launch is finished", || {
        run.run(&["launch"]).stderr.contains("nothing is left to launch")
    });
    let all = started(&run, "");
    assert_eq!(all.len(), all.iter().collect::<BTreeSet<_>>().len(), "{}", sorted(all.clone()));
    for unit in run.status()["units"].as_array().unwrap() {
        let (id, state) = (unit["id"].as_str().unwrap(), unit["state"].as_str().unwrap());
        let allowed: &[&str] = if run.home.join(format!("said-{id}")).exists() {
            &["stopped"]
        } else {
            &["reported", "stopped", "no-result"]
        };
        assert!(allowed.contains(&state), "{id} is {state}");
    }
    run.ok(&["ledger", "--strict"]);
    assert_eq!(run.warnings(), "");
}

#[test]
fn work_in_flight_is_classed_from_its_stream_and_no_agent_outlives_its_launcher() {
    let summary = r#"{"unit":"U1","report_path":"","items":1,"non_benign":["one"],"open":[],"stop":"none"}"#;
    let arms = format!(
        "U1) echo 'OPEN: none' > \"$UNITBOARD_REPORT\"; echo '{summary}'; echo $$ > \"$HOME/pid-U1\"; wait_for never ;;\n\
         U2) echo $$ > \"$HOME/pid-U2\"; wait_for never ;;"
    );
    let run = job(units(3), "agents = 2", &arms);
    let mut launcher = in_background(&run, &["launch"]);
    let pid = |id| {
        Pid::from_raw(std::fs::read_to_string(run.home.join(format!("pid-{id}"))).ok()?.trim().parse().ok()?)
    };
    wait_until("both are in flight", || pid("U1").and(pid("U2")).is_some());
    launcher.kill().unwrap();
    launcher.wait().unwrap();
    let is_gone = |pid: Pid| {
        test_kill_process(pid).is_err()
            || std::fs::read_to_string(format!("/proc/{}/stat", pid.as_raw_pid()))
                .is_ok_and(|stat| stat.contains(") Z "))
    };
    wait_until("both are gone", || ["U1", "U2"].into_iter().filter_map(pid).all(is_gone));
    run.warns("launch R1 did not finish");
    assert!(run.ok(&["launch"]).starts_with("Resume R1"));
    assert_eq!(
        ["U1", "U2", "U3"].map(|id| run.row(id)["state"].clone()),
        ["reported", "no-result", "reported"]
    );
    assert_eq!((sorted(started(&run, "U")), started(&run, "V").len()), ("U1 U2 U3".to_owned(), 1));
}

#[test]
fn an_interrupt_lets_the_running_agent_finish() {
    let run = job(units(2), "agents = 1", "U1) wait_for gate ;;");
    let mut launcher = in_background(&run, &["launch"]);
    wait_until("U1 starts", || !started(&run, "U").is_empty());
    kill_process(Pid::from_child(&launcher), Signal::INT).unwrap();
    open_gate(&run, "gate");
    assert_eq!(launcher.wait().unwrap().code(), Some(1));
    assert_eq!(["U1", "U2"].map(|id| run.row(id)["state"].clone()), ["reported", "pending"]);
}

#[test]
fn racing_launches_take_each_unit_once() {
    let run = job(units(20), "", "");
    let launchers: Vec<_> = (0..6).map(|_| in_background(&run, &["launch", "a"])).collect();
    let landed = launchers
        .into_iter()
        .filter_map(|mut launcher| launcher.wait().ok())
        .filter(|status| status.success())
        .count();
    assert_eq!((landed, started(&run, "U").len()), (1, 20));
}
