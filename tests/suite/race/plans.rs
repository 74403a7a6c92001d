//! Plans of phases, and the demo.

use super::{Bench, COMMANDS, RECORD};
use crate::support::Scratch;

const PLAN: &str =
    "[[phase]]\nname = 'design'\nobjective = 'Design it.'\ndocument = 'design.md'\naccept = ['x', 'y']\n
    [[phase]]\nname = 'build'\nobjective = 'Build it.'\nhints = ['Use a table.']\n";

#[test]
fn phases_run_in_order_and_resume_and_a_text_wins_by_items_then_assumptions() {
    let bench = Bench::new(
        r#"design.r2a2) put design.md; put code ;; design.*) put design.md 3 ;;
           V-design.r1a1-1) met=1,1,7 ;; V-design.r1a2-1) met=1,2 assumptions='"a","b"' ;;
           V-design.r2a2-1) met=1,2 ;; V-design.*) met=1,2 assumptions='"a"' ;;
           build.*) cp design.md code ;;"#,
    );
    bench.put("plan.toml", PLAN);
    let bench = bench.set_up("race", &[&["--plan", "plan.toml"], &COMMANDS[..]].concat(), "");
    bench.write("templates/trimmer.md", "{{mistyped}}");
    assert!(bench.run(&["launch"]).stderr.contains("templates/trimmer.md"));
    std::fs::remove_file(bench.run.join("templates/trimmer.md")).unwrap();
    let started = bench.started();
    bench.launch(&["design: design.r2a1 won with 2/2 items, 1 assumption", "build: build.r1a1 won"]);
    assert_eq!(bench.started().replace(" X-trim-build", ""), started);
    bench.has(RECORD, "Round 1: chose design.r1a2");
    assert!(
        bench.result("code").starts_with("design.r2a1")
            && bench.prompt("build.r1a1").contains("Use a table.")
    );
}

#[test]
fn a_faulty_plan_is_refused() {
    let bench = Bench::new("");
    let refused =
        |more: &[&str], words| bench.refused(&[&["race", "run", "--repo", "repo"], more].concat(), 1, words);
    refused(&["--objective", "o"], "REFUSED: the phase race has no test command");
    refused(&["--objective", "o", "--test", " "], "has an empty");
    refused(&["--objective", "o", "--test", "true", "--rounds", "4"], "Give 1 to 3");
    refused(
        &["--objective", "o", "--test", "true", "--hint", "Be brief.", "--hint", "be  brief"],
        "a hint twice",
    );
    refused(&["--objective", "o", "--test", "true", "--protect", "/etc"], "not a path inside");
    for mistyped in ["a/odl", "c/", "c/*.rs"] {
        refused(&["--objective", "o", "--test", "true", "--protect", mistyped], "is not in the repository");
    }
    for (old, new, words) in [
        ("'build'", "'Design'", "plan.toml:7: the phase Design has the name of an earlier phase"),
        (
            "design.md",
            "../design.md",
            "plan.toml:1: the phase design has a document that is not a file inside",
        ),
        ("accept = ['x', 'y']", "", "Give it `accept`"),
    ] {
        bench.put("plan.toml", &PLAN.replace(old, new));
        refused(&["--plan", "plan.toml", "--test", "true"], words);
    }
}

#[test]
fn the_demo_plays_to_a_result_that_waits_to_be_accepted() {
    let scratch = Scratch::empty();
    scratch.ok(&["demo", "run", "--method", "race", "--headless"]);
    let record = scratch.read(RECORD);
    for words in ["design.r1a2 won", "the test exited 1", "build.r2a1 won with 8 lines; trimmed to 7 lines"] {
        assert!(record.contains(words), "{record}");
    }
    assert_eq!(scratch.row("B1")["answered"], false);
    scratch.ok(&["ledger", "--strict"]);
}
