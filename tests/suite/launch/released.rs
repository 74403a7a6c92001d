//! What runs again on the owner's word.

use serde_json::json;

use super::{job, started, units};

#[test]
fn a_verifier_released_after_its_unit_ran_again_tests_the_new_claim() {
    let arms = "U1) claims='\"new\"'; [ $tries = 2 ] || claims='\"old\",\"gone\"' ;;\nV-*) [ $tries = 2 ] || exit 3 ;;";
    let run = job(units(1), "", arms);
    run.ok(&["launch"]);
    run.ok(&["batch", "--rerun", "R1", "--why", "A new brief."]);
    run.ok(&["answer", "B3", "-o", "a", "--ids", "U1"]);
    run.refused(&["launch"], 1, "`unitboard next B3`");
    run.ok(&["next", "B3"]);
    run.ok(&["launch"]);
    for question in ["B1", "B2"] {
        run.ok(&["answer", question, "-o", "a"]);
        run.ok(&["next", question]);
    }
    run.ok(&["launch"]);
    assert!(run.read("runs/R3/prompts/V-U1-1.md").contains("\nnew\n"));
    assert_eq!((&run.row("V-U1-1")["state"], started(&run, "V-U1-2").len()), (&json!("REFUTED"), 1));
    assert!(run.ok(&["coverage"]).contains("Its unit's report has no claim of this number."));
}

#[test]
fn a_released_check_of_the_batch_adds_its_corrections() {
    let arms = r#"U1) exit 80 ;;
X-faithfulness-*) [ $tries = 2 ] || exit 3; corrections='{"id":"B1","correction":"Not so."}' ;;"#;
    let run = job(units(1), "", arms);
    run.ok(&["launch"]);
    assert!(run.read("OWNER-QUESTIONS.md").contains("The questions that it was to read stay unchecked."));
    run.ok(&["answer", "B2", "-o", "a"]);
    run.ok(&["next", "B2"]);
    run.ok(&["launch"]);
    assert_eq!(started(&run, "X-faithfulness"), ["X-faithfulness-R1-1"; 2]);
    assert!(run.read("OWNER-QUESTIONS.md").contains("from X-faithfulness-R1-1: Not so."));
}

#[test]
fn a_change_of_mind_bars_what_has_not_run_and_faults_nothing_that_was_allowed() {
    let run = job(units(2), "", "U2) exit 80 ;;");
    let failures = || run.run(&["check"]).stdout.lines().filter(|line| line.starts_with("FAIL")).count();
    run.ok(&["launch"]);
    // The units of these tests point at issues that are not frozen.
    let usual = failures();
    run.ok(&["batch", "--rerun", "R1", "--why", "A new brief."]);
    run.refused(&["batch", "--rerun", "R1", "--why", "Again."], 1, "B2 asks this already");
    run.ok(&["answer", "B2", "-o", "a", "--ids", "U1"]);
    run.ok(&["next", "B2"]);
    run.ok(&["launch"]);
    run.ok(&["answer", "B2", "-o", "c"]);
    run.ok(&["answer", "B1", "-o", "a", "-w", "first"]);
    run.ok(&["next", "B1"]);
    assert!(run.ok(&["answer", "B1", "-o", "a", "-w", "second"]).contains("No new unit is made"));
    run.refused(&["launch"], 1, "`unitboard hold OW-1`");
    run.ok(&["hold", "OW-1"]);
    run.ok(&["batch"]);
    assert!(failures() == usual && !run.run(&["check"]).stdout.contains("owner's words"));
    assert!(run.ok(&["coverage"]).contains("as: OW-1, \"first\". Answer to B1"));
}
