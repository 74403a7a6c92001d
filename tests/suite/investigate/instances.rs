//! A description, and the one, several or no things that match it.

use super::*;

fn described(command: &str, more: &[&str]) -> Case {
    let case = Case::new();
    case.set_up(&[&TWO_SURFACES, &["--description", "a PR", "--candidates", command][..], more].concat());
    case
}

const TWO: &str = r"printf '#12 Round down\r\n\n#15 Halve it\n#15 Halve it\n'";

#[test]
fn one_match_is_the_instance_and_a_warning_is_not_a_match() {
    let case = described("echo 'slow network' >&2; echo '#12 Round down'", &[]);
    has(&case.launch(), &["Exactly one thing matches", "**Instance:** #12 Round down"]);
    has(&case.prompt("surface-2"), &["Instance: #12 Round down\n"]);
}

#[test]
fn several_matches_wait_for_the_owner() {
    let case = described(TWO, &[]);
    has(&case.launch(), &["**No answer:** 2 things match"]);
    case.launch();
    assert!(case.calls().is_empty());
    assert_eq!(case.status()["questions"].as_array().unwrap().len(), 1);
    case.choose("halve", "That one.");
    let answer = case.launch();
    assert!(answer.find("the owner chose this one").unwrap() < answer.find("**Answer:**").unwrap());
    assert_eq!(case.calls(), ["X-reconciler-R1-1", "surface-1-c2", "surface-2-c2"]);
    has(&case.prompt("surface-1-c2"), &["Instance: #15 Halve it\n"]);
}

#[test]
fn the_owner_may_mean_none_of_them() {
    let case = described(TWO, &[]);
    case.launch();
    case.choose("none", "Neither.");
    has(&case.launch(), &["meant none of them"]);
    assert!(case.calls().is_empty());
}

#[test]
fn unattended_covers_each_and_says_so_first() {
    let case = described(TWO, &["--unattended"]);
    let answer = case.launch();
    assert!(answer.find("each is covered").unwrap() < answer.find("**Answer:**").unwrap());
    has(&answer, &["**Instance:** #12 Round down", "**Instance:** #15 Halve it"]);
    assert_eq!(case.calls().len(), 6);
    lacks(&case.read("runs/R1/inputs/X-reconciler-R1-2.json"), &["-c1"]);
}

#[test]
fn no_match_is_a_finding_that_is_absent_only_with_a_fired_control() {
    for (control, basis) in [
        (&["--control", "git grep -l total"][..], "absent"),
        (&["--control", "true"], "inconclusive"),
        (&[], "inconclusive"),
    ] {
        let case = described("git grep -l refund", control);
        has(&case.launch(), &[&format!("**Finding, {basis}:** Nothing matches \"a PR\"")]);
        assert!(case.calls().is_empty());
    }
}

#[test]
fn a_command_that_fails_counts_nothing_and_runs_again() {
    let case = described("cat ../prs", &[]);
    let ran = case.run(&["launch"]);
    assert_eq!((ran.code, case.read("ANSWER.md").as_str()), (2, ""));
    has(&ran.stderr, &["exited with code 1, so nothing was counted"]);
    case.put("prs", "#7\n");
    has(&case.launch(), &["**Instance:** #7"]);
}

#[test]
fn too_many_matches_are_refused() {
    let case = described("i=0; while [ $i -lt 25 ]; do i=$((i+1)); echo $i; done", &["--unattended"]);
    has(&case.run(&["launch"]).stderr, &["more than 24 things match"]);
    assert!(case.calls().is_empty());
}
