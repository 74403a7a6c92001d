//! What counts as proof, and when it lapses.

use std::fs;

use super::bench::{Bench, PLAN, has};

const MIXED: &str = "| Criterion | Class | Scenario | Visible |\n|-|-|-|-|\n| parses | source-static | lint | no |\n\
    | greets | test | run it | no |\n| renders | browser | open it | yes |\n";

#[test]
fn a_later_edit_makes_the_review_and_the_proof_stale() {
    let bench = Bench::audited("R0", PLAN);
    bench.denied(&["prove", "C1", "--class", "test", "--", "true"], "fixes the command");
    bench.task(&["prove", "c1"]);
    bench.edit("a.md", "goodbye\n");
    assert_eq!(bench.stage(), "review");
    assert_eq!([&bench.row("V-verify-1")["state"], &bench.row("verify")["state"]], ["unclear", "pending"]);
    has(bench.task(&["handoff", "--next", "merge"]), "C1 stale");
    bench.task(&["class", "required", "a.md"]);
    bench.task(&["done", "review", "-m", "again"]);
    let failed = bench.try_task(&["prove", "C1"]);
    assert!(failed.code == 1 && failed.stdout.contains("exited with code 1"), "{failed:?}");
    assert_eq!((bench.stage(), &bench.row("V-verify-1")["state"]), ("verify".into(), &"REFUTED".into()));
}

#[test]
fn no_class_statement_or_changed_tree_stands_in_for_proof() {
    let bench = Bench::audited("R0", MIXED);
    let note = bench.home.join("note");
    fs::write(&note, "It works.").unwrap();
    bench.denied(&["prove", "C2"], "a statement is not proof");
    bench.denied(&["prove", "C9"], "C1, C2, C3");
    bench.denied(&["prove", "C2", "--class", "test", "--artifact", note.to_str().unwrap()], "not a file");
    bench.denied(&["prove", "C2", "--class", "source-static", "--", "true"], "does not stand in");
    bench.task(&["prove", "C1", "--class", "source-static", "--", "cat", "a.md"]);
    bench.denied(
        &["prove", "C2", "--class", "test", "--", "cat", "a.md"],
        "already the source-static proof of C1",
    );
    let ran = bench.try_task(&["prove", "C2", "--class", "test", "--", "touch", "made.md"]);
    assert!(ran.code == 1 && ran.stdout.contains("changed while it ran, in "), "{ran:?}");
}

#[test]
fn a_visible_criterion_needs_a_fresh_recording_that_stays_as_it_was_kept() {
    let bench = Bench::audited("R0", MIXED);
    let [shot, film] = [("shot.png", "pixels"), ("film.gif", "GIF89a frames")].map(|(name, bytes)| {
        fs::write(bench.home.join(name), bytes).unwrap();
        bench.home.join(name).to_str().unwrap().to_owned()
    });
    let prove = ["prove", "C3", "--class", "browser", "--artifact", &shot];
    has(bench.try_task(&prove).stdout, "C3 needs a recording");
    assert_eq!(bench.row("V-verify-3")["state"], "PARTLY");
    bench.denied(&[&prove[..], &["--recording", &shot]].concat(), "not a recording");
    let filmed = [&prove[..], &["--recording", &film]].concat();
    let told = bench.task(&filmed);
    bench.write(told.split("recorded in ").nth(1).unwrap().split(' ').next().unwrap(), "GIF89a other frames");
    has(bench.task(&["next"]), "C3 evidence changed");
    bench.edit("a.md", "hello again\n");
    bench.denied(&filmed, "made before the last edit");
}
