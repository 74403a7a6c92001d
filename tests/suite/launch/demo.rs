//! The example review, whose answers really take effect.

use crate::support::Scratch;

#[test]
fn answering_the_demo_releases_rescopes_and_launches() {
    let run = Scratch::empty();
    let play = || run.ok(&["demo", "run", "--headless"]);
    assert!(play().contains("For the owner (5)"));
    run.ok(&["answer", "STOP-1", "-o", "a", "-w", "Only say whether we run peers at all."]);
    for question in ["NORESULT:CL3.1.0-03", "HELD:CL3.0.0-04:owner", "GAPS:R1:operations"] {
        run.ok(&["answer", question, "-o", "a"]);
    }
    play();
    play();
    for id in ["OW-1", "CL3.1.0-03", "CL3.0.0-04", "G-R1-1", "G-R1-3"] {
        assert_eq!(run.row(id)["state"], "reported", "{id}");
    }
    assert_eq!((&run.row("CL3.0.0-02")["state"], &*run.warnings()), (&"stopped".into(), ""));
    run.ok(&["ledger", "--strict"]);
}

#[test]
fn a_folder_that_holds_anything_else_is_left_alone() {
    let run = Scratch::with_units(&["U1"]);
    run.refused(&["demo", "run", "--headless"], 1, "not empty");
}
