//! What the log does not yet say, and a release must not pass over.

use unitboard::actions::release::release_with;
use unitboard::rules::release::Vouched;
use unitboard::rundir::log::Release;

use crate::support::Scratch;

#[test]
fn a_partial_that_says_stopped_is_no_no_result_and_earns_no_rerun() {
    let run = Scratch::with_units(&["U1", "U2"]);
    for name in ["U1.txt", "partials/U2.txt"] {
        run.write(name, "VERDICT: half\nSTOPPED: reviewer\n");
    }
    run.refused(&["no-result", "U1"], 1, "U1.txt:2: it says STOPPED");
    run.log(&["NORESULT unit=U2"]);
    run.write("t.jsonl", "{}\n");
    run.refused(&["release", "U2", "--by", "transient:t.jsonl", "--unverified"], 1, "partials/U2.txt:2");
}

#[test]
fn a_hold_that_a_shell_logs_during_a_release_is_not_lifted() {
    let run = Scratch::with_units(&["U1"]);
    run.log(&["NORESULT unit=U1"]);
    run.answer_by_hand("NORESULT, unit U1", "go");
    let dir = run.dir();
    let (lock, mut read) = (dir.lock().unwrap(), unitboard::board::read(&dir).unwrap());
    run.log(&["HELD unit=U1 reason=owner"]);
    let released = release_with(&lock, &mut read, &"U1".parse().unwrap(), Release::Owner, Vouched::ByLead);
    assert!(released.unwrap_err().problem.contains("stays held"));
    assert_eq!(run.row("U1")["state"], "held");
}

#[test]
fn an_answer_that_runs_over_two_lines_is_named_and_releases_nothing() {
    let run = Scratch::with_units(&["U1"]);
    run.log(&["NORESULT unit=U1"]);
    run.answer_by_hand("NORESULT, unit U1", "go\nor perhaps not");
    run.warns("OWNER-QUESTIONS.md:4:");
    run.warns("OWNER-QUESTIONS.md:5:");
    run.refused(&["release", "U1", "--by", "owner", "--unverified"], 1, "no answer releases U1");
}
