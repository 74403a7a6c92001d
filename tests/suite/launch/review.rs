//! A cluster from its units to the owner's batch.

use serde_json::{Value, json};

use super::{gap, in_background, job, open_gate, sorted, started, units};
use crate::support::wait_until;

#[test]
fn a_cluster_runs_end_to_end_and_no_gap_runs_in_it() {
    let arms = format!(
        "U2) claims='\"one\",\"two\"' ;;\nX-accuracy-R1-1) gaps='{}' ;;\nX-completeness-R1) gaps='{},{}' ;;\n\
         X-faithfulness-*) corrections='{{\"id\":\"B1\",\"correction\":\"Options: (a) approve all\"}}' ;;",
        gap("Logs", 3, true),
        gap("Retries", 2, false),
        gap("logs", 1, false)
    );
    let run = job(units(3), "critic_group = 2", &arms);
    let before = run.files();
    assert!(run.ok(&["launch", "--dry-run"]).starts_with("Launch R1, cluster a: 3 units"));
    assert!(before == run.files());
    run.ok(&["launch"]);
    let expected =
        "U1 U2 U3 V-U2-1 V-U2-2 X-accuracy-R1-1 X-accuracy-R1-2 X-completeness-R1 X-faithfulness-R1-1";
    assert_eq!(sorted(started(&run, "")), expected);
    assert_eq!(
        (&run.row("V-U2-2")["state"], &run.row("V-U2-2")["claim"]),
        (&json!("REFUTED"), &json!("two"))
    );
    let gaps: Value = serde_json::from_str(&run.read("gaps/R1.json")).unwrap();
    assert_eq!(
        json!([gaps[0]["title"], gaps[0]["covers_held"], gaps[0]["dropped"][0]["question"]]),
        json!(["logs", true, "Logs?"])
    );
    assert_eq!((&run.row("B1")["gaps"], &run.row("B2")["gaps"]), (&json!(["G-R1-2"]), &json!(["G-R1-1"])));
    assert!(
        run.read("OWNER-QUESTIONS.md").contains("Checker correction")
            && run.row("B1")["options"][2]["text"] == "hold"
    );
    assert_eq!(run.read("runs/R1/prompts/U1.md").trim(), run.ok(&["prompt", "U1"]).trim());
    assert_eq!(run.warnings(), "");
    run.ok(&["ledger", "--strict"]);
    run.refused(&["launch"], 1, "nothing is left to launch");
}

#[test]
fn an_approved_gap_waits_for_a_new_second_read_and_obeys_a_withdrawal() {
    let run = job(units(2), "", &format!("X-completeness-R1) gaps='{}' ;;", gap("Logs", 1, false)));
    run.ok(&["launch"]);
    run.ok(&["pilot", "--read", "U1", "U2"]);
    run.ok(&["answer", "B1", "-o", "a"]);
    run.ok(&["gaps", "derive", "R1"]);
    run.ok(&["stop", "U1"]);
    assert!(run.ok(&["launch", "gaps-R1"]).contains("the held list has grown"));
    assert_eq!((started(&run, "X-second-read").len(), started(&run, "G-").len()), (1, 0));
    run.ok(&["answer", "B1", "-o", "c"]);
    run.refused(&["launch", "gaps-R1"], 1, "no answer of the owner's approves G-R1-1");
    run.ok(&["answer", "B1", "-o", "a"]);
    run.ok(&["launch"]);
    assert_eq!(started(&run, "G-"), ["G-R1-1"]);
}

#[test]
fn reported_work_runs_again_only_on_the_owners_answer() {
    let run = job(units(3), "", "U1) [ $tries = 2 ] || claims='\"old\"' ;;\nU3) exit 81 ;;");
    run.ok(&["launch"]);
    run.refused(&["launch", "a", "--again"], 1, "only if the owner names it");
    run.log(&["RERUN-7 unit=U2 as=R9"]);
    run.refused(&["launch", "a", "--tag", "R9"], 1, "nothing is left to launch");
    run.refused(&["launch", "a", "--tag", "R1"], 1, "the tag R1 has been used");
    run.append("OWNER-QUESTIONS.md", "\n- **B9. Re-run of run R1.**\n");
    run.ok(&["answer", "B9", "-o", "a", "--ids", "U1"]);
    run.ok(&["rerun", "B9"]);
    run.ok(&["launch"]);
    assert_eq!(sorted(started(&run, "U")), "U1 U1 U2 U3");
    assert!(run.read("U1.txt").contains("try 2") && run.read("runs/R10/superseded/U1.txt").contains("try 1"));
    assert_eq!(run.status()["verifiers"], json!([]));
    run.refused(&["launch"], 1, "nothing is left to launch");
}

#[test]
fn a_changed_input_or_repository_stops_the_job() {
    let run = job(units(1), "", "U1) touch left-behind ;;");
    let repo = run.home.join("repo");
    assert!(
        std::process::Command::new("git")
            .env("HOME", &run.home)
            .args(["init", "-q"])
            .arg(&repo)
            .status()
            .unwrap()
            .success()
    );
    run.write("unitboard.toml", format!("repo = {}\n{}", json!(repo), run.read("unitboard.toml")));
    run.write("mechanical/new", "");
    run.refused(&["launch"], 1, "mechanical/new: added since the freeze");
    run.record();
    let ran = run.run(&["launch"]);
    assert!(ran.code == 1 && ran.stderr.contains("status has changed: ?? left-behind"), "{ran:?}");
    run.refused(&["launch"], 1, "status has changed");
}

#[test]
fn a_program_that_cannot_start_burns_no_unit() {
    let run = job(units(3), "", "");
    let settings = run.read("unitboard.toml");
    run.write("unitboard.toml", settings.replace("\"sh\"", "\"no-such-program\""));
    assert!(run.run(&["launch"]).stderr.contains("no-such-program") && run.events().is_empty());
    run.write("unitboard.toml", settings);
    run.ok(&["launch"]);
    assert_eq!(sorted(started(&run, "U")), "U1 U2 U3");
}

#[test]
fn an_input_that_an_agent_changes_is_named_by_its_own_launch() {
    let run = job(units(1), "", "U1) echo more >> \"$UNITBOARD_RUN_DIR/mechanical/changelog.md\" ;;");
    let ran = run.run(&["launch"]);
    assert!(ran.code == 1 && ran.stderr.contains("changed since the freeze"), "{ran:?}");
}

#[test]
fn a_role_adjusts_the_jobs_agent_and_a_mistyped_one_is_refused() {
    let run = job(units(1), "[roles.unti]\nenv = { stop = \"reviewer\" }", "");
    run.refused(&["launch"], 1, "this job has no role \"unti\"");
    run.write("unitboard.toml", run.read("unitboard.toml").replace("unti", "unit"));
    // Checked ahead of the launch, which would otherwise start the default agent.
    let config = unitboard::rundir::config::Config::read(&run.dir()).unwrap();
    assert_eq!(config.agent_for("unit").kind, config.agent.kind);
    run.ok(&["launch"]);
    assert_eq!(run.row("U1")["state"], "stopped");
}

#[test]
fn a_unit_stopped_while_its_critic_waits_leaves_the_rest_of_the_group_read() {
    let run = job(units(4), "agents = 1\ncritic_group = 2", "X-accuracy-R1-1) wait_for go ;;");
    let mut launcher = in_background(&run, &["launch"]);
    wait_until("a critic starts", || !started(&run, "X-").is_empty());
    run.refused(&["no-result", "X-accuracy-R1-1"], 1, "is running");
    run.ok(&["stop", "U3"]);
    open_gate(&run, "go");
    assert!(launcher.wait().unwrap().success());
    let prompt = run.read("runs/R1/prompts/X-accuracy-R1-2.md");
    assert!(prompt.contains("UNIT U4") && !prompt.contains("UNIT U3"), "{prompt}");
    assert_eq!(started(&run, "X-completeness").len(), 1);
}
