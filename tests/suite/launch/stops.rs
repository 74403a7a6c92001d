//! Stops are final, no-results run again only when transient, and holds never launch.

use serde_json::json;

use super::{in_background, job, open_gate, pauses, sorted, started, units};
use crate::support::wait_until;

#[test]
fn each_way_of_ending_reaches_the_log() {
    let arms = "U1) stop=maybe ;;\nU2) [ $tries = 2 ] || { echo half > \"$UNITBOARD_REPORT\"; exit 75; } ;;\nU3) exit 75 ;;\n\
        U4) exit 3 ;;\nU5) echo 'STOPPED: reviewer' > \"$UNITBOARD_REPORT\" ;;";
    let run = job(units(6), "agents = 1", arms);
    run.log(&["HELD unit=U6 reason=owner"]);
    run.ok(&["launch"]);
    assert_eq!(sorted(started(&run, "U")), "U1 U2 U2 U3 U3 U4 U5");
    let states: Vec<_> = (1..=6).map(|n| run.row(&format!("U{n}"))["state"].clone()).collect();
    assert_eq!(states, ["stopped", "reported", "no-result", "no-result", "stopped", "held"]);
    assert_eq!(run.read("partials/U2.txt"), "half\n");
    assert!(
        run.read("runs/R1/prompts/X-accuracy-R1-1.md").contains("UNIT U2")
            && started(&run, "X-accuracy").len() == 1
    );
    assert_eq!((run.status()["questions"].as_array().unwrap().len(), &*run.warnings()), (5, ""));
    run.refused(&["launch"], 1, "nothing is left to launch");
}

#[test]
fn a_stop_holds_queued_specs_over_its_pointers_and_has_other_kinds_checked() {
    let cl = |id, line| json!({"kind": "cl", "id": id, "release": "1.0", "lines": [line]});
    let issue = |id, n| json!({"kind": "issue", "id": id, "n": n});
    let readings =
        r#"{"id":"I1","reading":"CLEAR","over":""},{"id":"I2","reading":"BORDERLINE","over":"STOP-1"}"#;
    let specs =
        json!([cl("C1", 2), cl("C2", 2), cl("C3", 3), issue("I1", 1), issue("I2", 2), issue("I3", 3)]);
    let run = job(specs, "agents = 1", &format!("C1) exit 80 ;;\nX-overlap-*) readings='{readings}' ;;"));
    run.ok(&["launch"]);
    assert_eq!(
        [started(&run, "C"), started(&run, "I"), started(&run, "X-overlap")].map(sorted),
        ["C1 C3", "I1", "X-overlap-R1-1-1"]
    );
    assert_eq!(
        run.events()[1..],
        ["C2", "I2", "I3"].map(|id| format!("HELD unit={id} reason=overlaps-STOP-1"))
    );
}

#[test]
fn an_overlap_check_with_no_result_clears_nothing() {
    let run = job(
        json!([{"kind": "cl", "id": "C1", "lines": [2]}, {"kind": "issue", "id": "I1", "n": 1}]),
        "",
        "X-overlap-*) exit 1 ;;",
    );
    run.ok(&["stop", "C1"]);
    run.ok(&["launch"]);
    assert!(started(&run, "I").is_empty() && run.row("I1")["state"] == "held");
}

#[test]
fn a_rescope_runs_in_the_owners_words_and_only_while_they_stand() {
    let run = job(units(1), "", "U1) exit 81 ;;");
    run.ok(&["launch"]);
    run.ok(&["answer", "B1", "-o", "a", "-w", "only the {{brief}} \\ docs"]);
    run.ok(&["rescope", "B1"]);
    run.ok(&["answer", "B1", "-o", "c"]);
    run.refused(&["launch"], 1, "nothing is left to launch");
    run.ok(&["answer", "B1", "-o", "a", "-w", "only the {{brief}} \\ docs"]);
    run.ok(&["launch"]);
    assert!(run.read("runs/R2/prompts/OW-1.md").contains("only the {{brief}} \\ docs\n"));
    assert_eq!([started(&run, "U"), started(&run, "OW")], [["U1"], ["OW-1"]]);
}

#[test]
fn a_released_verifier_runs_again_with_the_same_prompt() {
    let run = job(units(1), "", "U1) claims='\"one\"' ;;\nV-U1-1) [ $tries = 2 ] || exit 1 ;;");
    run.ok(&["launch"]);
    run.ok(&["answer", "B1", "-o", "a"]);
    run.ok(&["release", "V-U1-1", "--by", "owner"]);
    run.ok(&["launch"]);
    assert_eq!(run.read("runs/R2/prompts/V-U1-1.md"), run.read("runs/R1/prompts/V-U1-1.md"));
    assert_eq!((&run.row("V-U1-1")["state"], started(&run, "U").len()), (&json!("REFUTED"), 1));
}

#[test]
fn the_owner_can_stop_hold_withdraw_and_pause_while_it_runs() {
    let run = job(units(4), "agents = 1", "U1) wait_for never ;;");
    run.log(&["HELD unit=U2 reason=owner"]);
    run.ok(&["answer", "HELD:U2:owner", "-o", "a"]);
    run.ok(&["release", "U2", "--by", "owner"]);
    let mut launcher = in_background(&run, &["launch"]);
    wait_until("U1 starts", || started(&run, "U") == ["U1"]);
    assert_eq!(
        (&run.row("U1")["activity"], &run.row("U4")["activity"]),
        (&json!("running"), &json!("queued"))
    );
    run.refused(&["launch", "a"], 1, "launch R1 is running");
    run.refused(&["hold", "U1"], 1, "has started");
    run.ok(&["answer", "HELD:U2:owner", "-o", "b"]);
    run.ok(&["hold", "U3"]);
    run.ok(&["pause"]);
    wait_until("it pauses", || run.status()["launches"][0]["state"] == "paused");
    run.ok(&["stop", "U1"]);
    wait_until("U1 is ended", || run.status()["launches"][0]["ended"] == 1);
    assert_eq!(started(&run, ""), ["U1"]);
    run.ok(&["resume"]);
    assert!(launcher.wait().unwrap().success());
    assert_eq!(
        (started(&run, "U"), run.read("UNIT-LOG.txt").matches("STOP-").count()),
        (vec!["U1".into(), "U4".into()], 1)
    );
}

#[test]
fn a_bad_key_a_spent_quota_or_a_lasting_fault_pauses_the_run() {
    for (code, why, most) in [
        (77, "key was not accepted", 2),
        (78, "quota is spent", 2),
        (76, "rate limit", 7),
        (9, "in a row", 11),
    ] {
        let run = job(units(40), "agents = 2", &format!("U*) [ -e \"$HOME/mended\" ] || exit {code} ;;"));
        pauses(&run, why);
        assert!(started(&run, "").len() <= most, "{code}: {:?}", started(&run, ""));
        open_gate(&run, "mended");
        run.ok(&["launch"]);
        assert!(run.status()["usable"].as_u64().unwrap() >= 40 - most as u64);
    }
}

#[test]
fn an_agent_past_its_time_limit_has_no_result() {
    let run = job(units(1), "minutes = 0.002", "U1) wait_for never ;;");
    run.ok(&["launch"]);
    assert!(run.row("U1")["state"] == "no-result" && run.read("OWNER-QUESTIONS.md").contains("time limit"));
}

#[test]
fn a_report_that_says_stopped_is_a_stop_however_its_agent_ends() {
    let arms = "U*) echo 'STOPPED: policy hook' > \"$UNITBOARD_REPORT\"; [ $id = U1 ] && exit 75; exit 3 ;;";
    let run = job(units(2), "", arms);
    run.ok(&["launch"]);
    assert_eq!(
        (sorted(started(&run, "U")), &run.status()["ledger"]["stopped"]),
        ("U1 U2".to_owned(), &json!(2))
    );
}

#[test]
fn nothing_runs_again_over_a_report_whose_stop_is_not_logged() {
    for name in ["U1.txt", "V-U1-1.txt"] {
        let run = job(units(1), "", "");
        run.write("U1.txt", crate::support::WHOLE);
        run.write(name, "OPEN:\nSTOPPED: reviewer\n");
        run.refused(&["launch", "a", "--again"], 1, &format!("{name}:2: it says STOPPED"));
        run.refused(&["list", "a"], 1, &format!("{name}:2: it says STOPPED"));
    }
}
