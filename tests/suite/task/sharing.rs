//! What passes between tasks: claims and lessons.

use std::process::Stdio;

use super::bench::{Bench, has, type_answer};

#[test]
fn of_tasks_that_claim_at_once_one_holds_and_the_next_gets_a_higher_fence() {
    let bench = Bench::without_task();
    let ids = ["a", "b", "c", "d"];
    for id in ids {
        bench.start(id, "bug", "R0", &[]);
    }
    let racing = ids.map(|id| {
        bench
            .in_repo(&["task", "-t", id, "claim", "stack"])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    });
    let results = ids.into_iter().zip(racing).map(|(id, mut child)| (id, child.wait().unwrap().success()));
    let (winners, losers): (Vec<_>, Vec<_>) = results.partition(|&(_, has_won)| has_won);
    let ([(winner, _)], loser) = (&winners[..], losers[0].0) else { panic!("{winners:?}") };
    has(bench.try_task(&["-t", loser, "claim", "STACK"]).stderr, "is held by");
    has(bench.try_task(&["-t", loser, "unclaim", "stack"]).stderr, "does not hold");
    bench.task(&["-t", winner, "claim", "stack", "--check", "1"]);
    bench.task(&["-t", winner, "drop", "done with it"]);
    has(bench.task(&["-t", loser, "claim", "stack"]), "Fence 2");
    assert_eq!(bench.try_task(&["-t", winner, "claim", "stack", "--check", "1"]).code, 1);
    assert_eq!(bench.json(&["claims"])["stack"]["fence"], 2);
}

#[test]
fn lessons_wait_for_the_owner_and_a_malformed_one_is_skipped_and_named() {
    let bench = Bench::new("bug", "R0");
    let ran = bench.try_task(&[
        "update",
        "-m",
        "Lesson: no trigger\n\nLesson: seed first\nWhen: testing\n- **Fact:** it is Rust\n- Source: a.md",
    ]);
    assert!(ran.code == 0 && ran.stderr.contains("-001.md:1: skipped: its `When:` is missing"), "{ran:?}");
    let states = || {
        bench
            .json(&["lessons"])
            .as_array()
            .unwrap()
            .iter()
            .map(|row| row["state"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(states(), ["candidate"; 2]);
    type_answer(&bench.run, "B1", "a", "");
    bench.start("u", "bug", "R0", &[]);
    let told = bench.task(&["next", "u"]);
    assert!(told.contains("seed first") && !told.contains("it is Rust"), "{told}");

    bench.task(&["-t", "u", "update", "-m", "Lesson: ask early\nWhen: in doubt"]);
    let gathered = bench.task(&["digest"]);
    has(&gathered, "2 candidates");
    bench.task(&["next", "t"]);
    assert_eq!(bench.status()["questions"].as_array().unwrap().len(), 1);
    let digest = gathered.rsplit("unitboard ").next().unwrap().trim().trim_matches('\'');
    type_answer(digest.as_ref(), "B1", "b", "");
    type_answer(digest.as_ref(), "B2", "a", "");
    assert_eq!(states(), ["accepted", "rejected", "accepted"]);
}

#[test]
fn a_new_task_is_told_the_twenty_lessons_accepted_last() {
    let bench = Bench::new("bug", "R0");
    let update: String = (10..=30).map(|n| format!("Lesson: number {n}\nWhen: always\n")).collect();
    bench.task(&["update", "-m", &update]);
    (1..=21).for_each(|n| type_answer(&bench.run, &format!("B{n}"), "a", ""));
    bench.start("u", "bug", "R0", &[]);
    let told = bench.task(&["next", "u"]);
    assert!(
        told.contains("number 30") && told.contains("number 11") && !told.contains("number 10"),
        "{told}"
    );
}
