//! What lets the other clusters start, and what a launch says comes next.

use super::{job, started, units};
use crate::support::Scratch;

/// The pilot `U1` to `U3`, then `W1` and `Y1` in a cluster each.
fn three_clusters(arms: &str) -> Scratch {
    let run = job(units(3), "", arms);
    run.write("specs/b.json", r#"[{"kind":"issue","id":"W1","n":8}]"#);
    run.write("specs/c.json", r#"[{"kind":"issue","id":"Y1","n":9}]"#);
    run.record();
    run
}

#[track_caller]
fn all_pauses(run: &Scratch, why: &str) {
    let ran = run.run(&["launch", "--all"]);
    assert!(ran.code == 1 && ran.stderr.starts_with("PAUSED: ") && ran.stderr.contains(why), "{ran:#?}");
}

#[test]
fn the_other_clusters_wait_until_the_pilot_is_read() {
    let run = three_clusters("");
    assert!(run.ok(&["launch", "--dry-run"]).contains("Left for later launches: 2 units in 2 clusters"));
    all_pauses(&run, "unitboard pilot --read U1 U2");
    run.refused(&["launch"], 1, "the pilot needs 2 reports read, and has 0");
    run.ok(&["pilot", "--read", "U1", "U3"]);
    run.ok(&["stop", "U3"]);
    assert!(run.ok(&["launch"]).contains("Next: Run the rest with `unitboard launch --all`"));
    assert!(run.ok(&["launch", "--all"]).contains("Next: Have the owner answer"));
    assert_eq!([started(&run, "W"), started(&run, "Y")], [["W1"], ["Y1"]]);
}

#[test]
fn a_pilot_that_left_nothing_to_read_opens_the_way_for_one_more_cluster_only() {
    let run = three_clusters("U1) exit 80 ;;\nU*) exit 3 ;;");
    all_pauses(&run, "the pilot left no whole report");
    assert!(started(&run, "W").is_empty());
    all_pauses(&run, "unitboard pilot --read W1");
    assert!(started(&run, "Y").is_empty());
    run.ok(&["pilot", "--read", "W1"]);
    run.ok(&["launch"]);
    assert_eq!(started(&run, "Y"), ["Y1"]);
}

#[test]
fn what_is_released_in_the_pilot_never_shuts_the_job() {
    let run = three_clusters("U1) claims='\"one\"' ;;\nU3) exit 3 ;;\nV-U1-1) [ $tries = 2 ] || exit 3 ;;");
    assert!(
        run.ok(&["launch"]).contains("NORESULT unit=U3 cause=undetermined\n  the agent exited with code 3")
    );
    run.ok(&["pilot", "--read", "U1", "U2"]);
    for question in ["NORESULT:U3", "NORESULT:V-U1-1"] {
        run.ok(&["answer", question, "-o", "a"]);
        run.ok(&["next", question]);
    }
    run.ok(&["answer", "NORESULT:U3", "-o", "c", "-w", "No, after all."]);
    run.ok(&["launch", "--all"]);
    assert_eq!([started(&run, "V-").len(), started(&run, "U3").len(), started(&run, "Y").len()], [2, 1, 1]);
    assert!(
        run.ok(&["coverage"]).contains("U3: not run, since the owner did not release U3: \"No, after all.\"")
    );
}
