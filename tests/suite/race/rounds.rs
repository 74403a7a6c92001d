//! Scores, the stop rule, the trim, and agents that give no result.

use super::{Bench, RECORD, one_round, race, race_with};

#[test]
fn the_smallest_correct_attempt_wins_and_losers_stay_until_it_is_accepted() {
    let bench = race(
        "race.r1a1) put code 5 ;; race.r1a2) put code 3; put Cargo.lock 50; printf '\\n \\n' >> code ;;
         race.r2*) put code 3 ;; V-*) put code 1; put from-scorer ;;",
    );
    bench.sh("echo edited > a/old");
    bench.launch(&["race.r1a2 won with 3 lines", "its trim was not kept, as it is no smaller"]);
    assert_eq!(bench.sh("git status --porcelain --branch"), "## main\n M a/old");
    assert_eq!(bench.changed("result"), "Cargo.lock code");
    assert!(bench.result("code").starts_with("race.r1a2"));
    bench.has(RECORD, "Round 2: no gain");
    bench.has(RECORD, &bench.sh(&format!("git rev-parse {}", bench.branch("race.r1a1"))));
    assert!(
        bench.prompt("race.r1a1").contains("most obvious")
            && bench.prompt("race.r1a2").contains("least new code")
    );
    assert_eq!(bench.sh("echo $(ls ../run/worktrees)"), "race.r1a1 race.r2a1 race.r2a2");
    assert!(!bench.started().contains("r3") && bench.started().matches("V-").count() == 4);

    let (started, branches) = (bench.started(), bench.branches());
    bench.answer("accept", "b");
    bench.launch(&["stay until"]);
    assert_eq!(bench.branches(), branches);
    bench.write("worktrees/race.r2a1/mine", "the owner's");
    bench.answer("accept", "a");
    bench.launch(&["It is accepted", "race.r2a1 stays"]);
    bench.launch(&["It is accepted"]);
    assert_eq!((&*bench.branches(), bench.started()), ("base race.r2a1 result", started));
    bench.ok(&["ledger", "--strict"]);
}

#[test]
fn a_smaller_attempt_that_is_not_correct_loses() {
    for (smaller, scorer, why) in [
        ("put code; put broken", "", "the build exited 1"),
        ("put other", "", "the test exited 1"),
        ("put code; echo code >> .gitignore", "", "the test exited 1"),
        ("put code", r#"blocking='"it is wrong"'"#, "it is wrong"),
        ("put code", "verdict=REFUTED", "its scorer refuted it"),
        ("put code; rm a/old", "", "it changes a/old, which it may not"),
    ] {
        let cases = format!("race.r1a1) {smaller} ;; V-race.r1a1-1) {scorer} ;; race.r1a2) put code 9 ;;");
        let bench = race_with(&["--rounds", "1", "--protect", "a"], "", &cases);
        bench.launch(&["race.r1a2 won"]);
        bench.has(RECORD, &format!("| race.r1a1 | {why} |"));
    }
}

#[test]
fn doing_nothing_does_not_win_when_the_tests_pass_already() {
    let bench = one_round("race.r1a2) put code 4 ;;");
    bench.sh("touch code");
    bench.launch(&["race.r1a2 won"]);
}

#[test]
fn gains_in_lines_or_items_go_on_to_the_round_cap() {
    let cases = "race.r?a2) put code 20 ;; race.r1a1) put code 5 ;; race.r2a1) put code 8 ;; race.r3a1) put code 7 ;; V-race.r[23]*) met=1,2 ;;";
    let bench = race_with(&["--accept", "one", "--accept", "two", "--accept", "three"], "", cases);
    bench.launch(&["race.r3a1 won with 7 lines, 2/3 items", "NOT MET: three"]);
    assert!(!bench.started().contains("r4") && bench.prompt("race.r2a1").contains("diffs/race.r1a1.diff"));
}

#[test]
fn the_one_trim_is_kept_only_if_smaller_and_green() {
    for (trim, words, lines) in [
        ("put code 2", "trimmed to 2 lines", 2),
        ("rm code", "not kept, as the test exited 1", 4),
        ("put code 2; rm a/old", "not kept, as it changes a/old", 4),
        ("put code 2; exit 80", "its trim gave no result", 4),
    ] {
        let bench = one_round(&format!("race.r1a1) put code 4; touch empty ;; X-*) {trim} ;;"));
        bench.launch(&[words]);
        bench.launch(&[words]);
        assert_eq!((bench.result("code").lines().count(), bench.started().matches("X-").count()), (lines, 1));
    }
}

#[test]
fn a_stop_holds_the_whole_objective() {
    let bench =
        race("race.r1a1) put code ;; race.r1a2) wait_for $UNITBOARD_RUN_DIR/V-race.r1a1-1.txt; exit 80 ;;");
    for _ in 0..2 {
        bench.launch(&["NOT DONE: race.r1a2 is stopped"]);
    }
    assert_eq!((&*bench.started(), &*bench.changed("result")), ("V-race.r1a1-1 race.r1a1 race.r1a2", ""));
}

fn with_a_no_result() -> Bench {
    let bench = race(
        "race.r1a1) wait_for $UNITBOARD_RUN_DIR/race.r1a2.txt; first_time && exit 1; put code ;; race.*) put code 2 ;;",
    );
    bench.launch(&["race.r1a1 had no result, and round 1 waits"]);
    assert_eq!((&*bench.started(), &*bench.changed("result")), ("V-race.r1a2-1 race.r1a1 race.r1a2", ""));
    bench
}

#[test]
fn a_round_waits_for_a_no_result_that_the_owner_releases() {
    let bench = with_a_no_result();
    bench.answer("race.r1a1", "a");
    bench.ok(&["release", "race.r1a1", "--by", "owner"]);
    bench.launch(&["race.r1a1 won"]);
}

#[test]
fn a_no_result_that_is_not_released_ends_the_rounds() {
    let bench = with_a_no_result();
    bench.answer("race.r1a1", "b");
    bench.launch(&["race.r1a2 won"]);
    assert_eq!(bench.started(), "V-race.r1a2-1 race.r1a1 race.r1a2");
}

#[test]
fn an_attempt_whose_scorer_is_stopped_cannot_win_and_nothing_more_starts() {
    let bench = race("race.r1a1) put code ;; race.r1a2) put code 2 ;; V-race.r1a1-1) exit 80 ;;");
    bench.launch(&["race.r1a2 won"]);
    assert_eq!(bench.started(), "V-race.r1a1-1 V-race.r1a2-1 race.r1a1 race.r1a2");
}

#[test]
fn a_launch_killed_between_build_and_test_runs_both_again() {
    let test = "if mkdir $HOME/testing; then exec sleep 600; fi; test -f out/built";
    let arguments =
        ["--objective", "o", "--rounds", "1", "--build", "mkdir out && touch out/built", "--test", test];
    let cases = "race.r1a1) put code ;; race.r1a2) put code 2 ;;";
    let bench = Bench::new(cases).set_up("race", &arguments, "");
    let mut launcher = bench.launch_until(&[], "testing");
    crate::support::wait_until("both have ended", || {
        bench.read("runs/R1/journal.jsonl").matches("\"ended\"").count() == 2
    });
    launcher.kill().unwrap();
    launcher.wait().unwrap();
    bench.ok(&["clean"]);
    bench.launch(&["race.r1a1 won with 1 line"]);
    assert_eq!(bench.read(RECORD).matches("| correct |").count(), 2);
    assert_eq!(bench.started(), "V-race.r1a1-1 V-race.r1a2-1 X-trim-race race.r1a1 race.r1a2");
}

#[test]
fn attempts_that_die_with_the_launch_still_count_as_spent() {
    let bench = race_with(&[], "dollars_per_agent = 1", "race.*) touch $HOME/$id; wait_for $HOME/never ;;");
    let mut launcher = bench.launch_until(&[], "race.r1a1");
    crate::support::wait_until("both have started", || bench.home.join("race.r1a2").exists());
    launcher.kill().unwrap();
    launcher.wait().unwrap();
    bench.launch(&["NOT DONE"]);
    assert_eq!(bench.status()["launches"][0]["spent"]["dollars"], 2.0);
}

#[test]
fn an_interrupt_during_a_test_fails_no_attempt() {
    let test = "touch $HOME/testing; until [ -e $HOME/go ]; do sleep 0.05; done";
    let arguments = ["--objective", "o", "--rounds", "1", "--test", test];
    let bench = Bench::new("race.r1a1) put code ;; race.r1a2) put code 2 ;;").set_up("race", &arguments, "");
    let mut launcher = bench.launch_until(&[], "testing");
    bench.sh(&format!("kill -INT {}", launcher.id()));
    bench.put("go", "");
    launcher.wait().unwrap();
    bench.launch(&["race.r1a1 won with 1 line"]);
    assert_eq!(bench.read(RECORD).matches("| correct |").count(), 2);
}
