//! The cap on spend, which only the owner raises.

use super::{in_background, job, pauses, settle, started, units};
use crate::support::wait_until;

const COSTS_A_DOLLAR: &str = "*) echo '{\"usage\":{\"dollars\":1}}' ;;";

#[test]
fn the_cap_pauses_the_run_until_the_owner_raises_it() {
    let run = job(units(4), "dollars = 3\ndollars_per_agent = 1", COSTS_A_DOLLAR);
    assert!(run.ok(&["launch", "--dry-run"]).contains("Estimated cost $8.00; spent so far $0.00; cap $3.00"));
    pauses(&run, "cap of $3.00 is reached");
    settle(&run, "dollars = 100");
    run.answer_by_hand("B1", "raise the cap");
    pauses(&run, "cap of $3.00 is reached");
    run.ok(&["answer", "B1", "-o", "c"]);
    pauses(&run, "cap of $3.00 is reached");
    assert_eq!(started(&run, "").len(), 3);
    run.ok(&["answer", "B1", "-o", "a"]);
    run.ok(&["launch"]);
    assert_eq!(run.status()["launches"][0]["spent"]["dollars"], 6.0);
}

#[test]
fn an_edited_option_cannot_turn_a_no_into_a_raise() {
    let run = job(units(2), "dollars = 1\ndollars_per_agent = 1", COSTS_A_DOLLAR);
    pauses(&run, "is reached");
    run.write(
        "OWNER-QUESTIONS.md",
        run.read("OWNER-QUESTIONS.md").replace("(a) raise the cap to $2.00", "(a) spend no more"),
    );
    run.ok(&["answer", "B1", "-o", "a"]);
    pauses(&run, "is reached");
    assert_eq!(run.row("B1")["needs_owner"], true);
}

#[test]
fn tokens_are_counted_where_there_is_no_price_and_a_waiting_launch_goes_on() {
    let run = job(units(2), "agents = 1\ntokens = 150", "*) echo '{\"usage\":{\"tokens\":100}}' ;;");
    let mut launcher = in_background(&run, &["launch", "--wait"]);
    wait_until("it asks", || run.read("OWNER-QUESTIONS.md").contains("cap of 150 tokens"));
    run.ok(&["answer", "B1", "-o", "b"]);
    assert!(launcher.wait().unwrap().success());
    assert!(run.ok(&["status"]).contains("400 tokens (no price given)"));
}
