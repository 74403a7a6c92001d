//! What goes to the owner: the budget, a tie, no winner, a credential file and a conflict.

use super::{one_round, race, race_with};

#[test]
fn the_budget_blocks_a_fan_out_and_a_raise_unlocks_a_third_attempt() {
    let cases = "race.r1a3) put code ;; race.*) put code 2 ;;";
    let bench = race_with(&["--rounds", "1"], "dollars = 3\ndollars_per_agent = 1", cases);
    let paused = bench.run(&["launch"]);
    assert!(paused.code == 1 && paused.stderr.contains("cap of $3.00"), "{paused:?}");
    assert_eq!(bench.started(), "");
    bench.answer("budget", "a");
    bench.launch(&["3 attempts side by side. Estimated cost $6.00", "race.r1a3 won"]);
}

#[test]
fn a_tie_is_the_owners_to_break_unless_the_changes_are_the_same() {
    let bench = one_round("race.*) put code 2 ;;");
    bench.launch(&["NOT DONE: Round 1 of race is a tie"]);
    assert_eq!(bench.changed("result"), "");
    bench.answer("tie", "b");
    bench.launch(&["race.r1a2 won"]);
    one_round("race.*) echo same > code ;;").launch(&["race.r1a1 won"]);
}

#[test]
fn no_correct_attempt_is_never_a_success() {
    let bench = race_with(&["--rounds", "2"], "", "race.*) put broken ;;");
    bench.launch(&["NOT DONE: Round 1 of race has no correct attempt"]);
    bench.has("OWNER-QUESTIONS.md", "race.r1a2: the build exited 1");
    bench.has("OWNER-QUESTIONS.md", "runs/R1/checks/race.r1a2.build");
    assert!(!bench.started().contains("r2"));
    bench.answer("no-winner", "a");
    bench.launch(&["NOT DONE: Round 2 of race has no correct attempt"]);
    assert!(bench.prompt("race.r2a1").contains("my own words"));
    bench.answer("no-winner", "a");
    bench.launch(&["the owner chose to stop here"]);
    assert_eq!(bench.changed("result"), "");
}

#[test]
fn a_credential_file_is_neither_picked_nor_shown() {
    let bench = one_round("race.r1a1) put code; echo made-up-secret > b/.env ;; race.r1a2) put code 5 ;;");
    bench.launch(&["NOT DONE: race.r1a1 would win, but holds a credential file"]);
    assert_eq!(bench.changed("result"), "");
    assert_eq!(bench.sh("grep -rl made-up-secret ../run"), "../run/worktrees/race.r1a1/b/.env");
    bench.answer("credential", "a");
    bench.launch(&["race.r1a2 won"]);
    assert_eq!(bench.changed("result"), "code");
}

#[test]
fn a_conflict_is_a_question_and_leaves_the_branch_as_it_was() {
    let bench = one_round("race.*) put code 2 ;;");
    bench.launch(&["tie"]);
    bench.commit_on_result("echo mine > code");
    bench.answer("tie", "a");
    bench.launch(&["NOT DONE: race.r1a1 conflicts"]);
    assert_eq!(bench.result("code"), "mine");
    bench.commit_on_result("rm code");
    bench.answer("conflict", "a");
    bench.launch(&["race.r1a1 won"]);
}

#[test]
fn a_folder_in_a_worktrees_place_stops_the_launch_before_any_agent() {
    let bench = race("");
    bench.write("worktrees/race.r1a2/mine", "kept");
    let ran = bench.run(&["launch"]);
    assert!(ran.code == 2 && ran.stderr.contains("already exists"), "{ran:?}");
    assert_eq!((&*bench.started(), &*bench.read("worktrees/race.r1a2/mine")), ("", "kept"));
}
