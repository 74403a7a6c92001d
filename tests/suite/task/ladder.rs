//! From intake to handoff: the stages, the brief and the routing.

use std::fs;

use serde_json::Value;

use super::bench::{Bench, PLAN, has, type_answer};
use crate::support::{Ran, Scratch};

const CLEAN: &str = "specs=10 reported=10 stopped=0 held=0 unaccounted=0 extra=0 held_ran=0\n";

#[test]
fn a_feature_goes_from_intake_to_handoff_and_leaves_the_checkout_alone() {
    let bench = Bench::new("feature", "R4");
    fs::write(bench.repo.join("b.md"), "the owner's own edit\n").unwrap();
    let before = (bench.git("status --porcelain"), bench.git("rev-parse HEAD"));
    bench.denied(&["done", "plan", "-m", PLAN], "comes before plan");
    bench.denied(&["done", "understand", "-m", " "], "empty");
    let told = bench.task(&["done", "understand", "-m", "OPEN: x\nSTOPPED: not really"]);
    assert!(told.contains("done discover") && !told.contains("done plan"), "{told}");
    bench.task(&["done", "discover", "-m", "nothing"]);
    has(bench.task(&["done", "frame", "-m", "It does not greet."]), "WAIT: ask the owner to answer B1");
    bench.owner("a", "");
    bench.denied(&["done", "plan", "-m", "No table."], "has no acceptance table");
    bench.task(&["done", "plan", "-m", PLAN]);
    bench.owner("a", "");
    assert_eq!(bench.stage(), "implement");
    bench.denied(&["done", "implement", "-m", "x"], "nothing has changed");
    bench.edit("a.md", "hello\n");
    bench.edit("b.md", "tidied\n");
    bench.denied(&["done", "implement", "-m", "x"], "2 hunks with no class");
    let hunks = bench.json(&["hunks"]);
    bench.task(&["class", "required", hunks[0]["id"].as_str().unwrap()]);
    bench.task(&["class", "unrelated", "b.md"]);
    bench.task(&["done", "implement", "-m", "greets"]);
    bench.task(&["done", "style", "-m", "no formatter"]);
    bench.denied(&["done", "review", "-m", "fine"], "1 hunk not required");
    let trimmed = bench.task(&["trim"]);
    assert_eq!(bench.read("worktrees/task/b.md"), "two\n");
    has(
        fs::read_to_string(trimmed.split("shown in ").nth(1).unwrap().split(".\n").next().unwrap()).unwrap(),
        "+tidied",
    );
    has(bench.task(&["done", "review", "-m", "fine"]), "launch");
    bench.ok(&["launch"]);
    assert_eq!(bench.read("script/started").lines().count(), 4);
    bench.denied(&["done", "verify", "-m", "It works."], "not proof");
    has(bench.task(&["prove", "C1"]), "is at handoff");
    bench.denied(&["handoff", "--next", "merge", "-m", "Next: deploy"], "exactly one next action");
    has(bench.task(&["handoff", "--next", "merge it"]), "handed off. Next: merge it");

    has(bench.read("handoff.txt"), "C1 proven, test: It greets (`grep hello a.md`");
    let branch = bench.git("branch --list unitboard/* --format=%(refname)");
    assert_eq!(bench.git(&format!("diff --name-only HEAD {}", branch.trim())), "a.md\n");
    assert_eq!((bench.git("status --porcelain"), bench.git("rev-parse HEAD")), before);
    assert_eq!(bench.ok(&["ledger", "--strict"]), CLEAN);
    assert_eq!(bench.warnings(), "");
    assert_eq!(bench.row("V-verify-1")["state"], "CONFIRMED");
    assert_eq!(bench.status()["critics"].as_array().unwrap().len(), 5);
    assert!(bench.blocks("a.md"));
    bench.denied(&["done", "style", "-m", "more"], "has ended");
}

#[test]
fn skipped_stages_are_recorded_and_an_investigation_never_opens_the_gate() {
    let bench = Bench::new("investigation", "R0");
    has(bench.read("plan.txt"), "VERDICT: skipped");
    bench.denied(&["done", "plan", "-m", PLAN], "skips plan");
    for stage in ["understand", "discover", "frame"] {
        bench.task(&["done", stage, "-m", "found"]);
    }
    bench.owner("a", "");
    assert!(bench.stage() == "handoff" && bench.blocks("a.md"));
    bench.task(&["handoff", "--next", "open a bug"]);
    assert_eq!(bench.ok(&["ledger", "--strict"]), CLEAN);
}

#[test]
fn an_early_handoff_leaves_the_task_open_and_says_what_is_unproven() {
    let bench = Bench::at_implement("R0", PLAN);
    has(bench.task(&["handoff", "--next", "write it"]), "C1 unproven");
    let resumed = bench.task(&["next", "continue"]);
    has(&resumed, "is at implement");
    has(resumed, "Last handoff, which grants nothing");
}

#[test]
fn a_brief_is_replaced_only_by_one_who_read_it_and_only_within_its_size() {
    let bench = Bench::new("bug", "R1");
    let read = bench.json(&["brief"]);
    let (hash, text) = (read["hash"].as_str().unwrap(), read["text"].as_str().unwrap());
    bench.denied(
        &["brief", "--replace", hash, "-m", &format!("{text}{}", "x".repeat(4096))],
        "over the limit",
    );
    bench.denied(&["brief", "--replace", hash, "-m", &text.replace("bug", "in-review")], "BRIEF.md:3");
    bench.task(&["brief", "--replace", hash, "-m", &text.replace("bug", "feature")]);
    bench.denied(&["brief", "--replace", hash, "-m", text], "it has changed");
    assert_eq!(bench.row("discover")["state"], "pending");
}

#[test]
fn routing_takes_one_exact_match_and_asks_when_there_are_more() {
    let bench = Bench::without_task();
    let id = |word: &str| bench.json(&["next", word])["id"].clone();
    let refused =
        |word: &str| Some(bench.try_task(&["next", word])).filter(|ran| ran.code != 0).unwrap().stderr;
    bench.start("ABC-1", "bug", "R1", &["--alias", "csv export,shared"]);
    assert_eq!([id("continue"), id("abc-1"), id("CSV export")], ["ABC-1"; 3]);
    has(refused("csv"), "matches no active task");
    let second = bench.start("ABC-2", "bug", "R1", &["--alias", "shared,ABC-1"]);
    has(refused("shared"), "matches 2 tasks: ABC-1, ABC-2. Ask the owner");
    has(refused("continue"), "matches 2 tasks");
    assert_eq!([id("ABC-1"), id(second.to_str().unwrap())], ["ABC-1", "ABC-2"]);
    let history = fs::read(second.join("runs/R1/journal.jsonl")).unwrap();
    fs::write(second.join("runs/R1/journal.jsonl"), "damaged\n").unwrap();
    has(refused("continue"), "journal.jsonl:1");
    assert_eq!(bench.json(&["list"]).as_array().unwrap().len(), 1);
    fs::write(second.join("runs/R1/journal.jsonl"), history).unwrap();
    bench.task(&["drop", "-t", "ABC-1", "not needed"]);
    assert_eq!([id("continue"), id("shared")], ["ABC-2"; 2]);
}

#[test]
fn the_demo_reaches_handoff_on_two_answers() {
    let scratch = Scratch::empty();
    let play = || {
        let ran = Ran::from(scratch.command(&["demo", "--method", "task", "--headless"]).arg(&scratch.run));
        assert_eq!(ran.code, 0, "{ran:#?}");
    };
    for (question, option) in [("B1", "b"), ("B1", "a"), ("B2", "a")] {
        play();
        assert_eq!(scratch.row(question)["answered"], false);
        type_answer(&scratch.run, question, option, "");
    }
    play();
    assert_eq!(scratch.ok(&["ledger", "--strict"]), CLEAN);
    assert_eq!(scratch.warnings(), "");
    assert_eq!(scratch.ok(&["task", "lessons"]), "No lessons.\n");
    let status = scratch.status();
    let count = |list: &str, field: &str, value: Value| {
        status[list].as_array().unwrap().iter().filter(|row| row[field] == value).count()
    };
    assert_eq!(count("verifiers", "state", "CONFIRMED".into()), 3);
    assert_eq!(count("critics", "state", "done".into()), 8);
    assert_eq!(count("questions", "answered", false.into()), 3);
}

#[test]
fn uncommitted_work_comes_back_after_clean() {
    let bench = Bench::at_implement("R0", PLAN);
    bench.edit("a.md", "hello\n");
    bench.edit("new file", "new\n");
    std::fs::remove_file(bench.run.join("worktrees/task/b.md")).unwrap();
    let hunks = bench.json(&["hunks"]);
    for _ in 0..2 {
        has(bench.ok(&["clean"]), "/uncommitted-task");
        assert!(!bench.run.join("worktrees/task").exists());
        assert_eq!(bench.json(&["hunks"]), hunks);
    }
    assert_eq!(bench.git("rev-list --all --count"), "1\n");
}

#[test]
fn a_file_is_classed_by_any_of_its_paths_and_a_long_hunk_says_what_is_left() {
    let bench = Bench::at_implement("R0", PLAN);
    bench.edit("a.md", &"line\n".repeat(20));
    has(bench.task(&["hunks"]), "... 10 more lines");
    for path in ["./a.md", bench.run.join("worktrees/task/a.md").to_str().unwrap()] {
        has(bench.task(&["class", "required", path]), "Classed 1 hunk");
    }
    bench.denied(&["class", "required", bench.repo.join("a.md").to_str().unwrap()], "is no hunk or file");
}

#[test]
fn an_id_that_is_taken_is_refused_by_name() {
    let bench = Bench::new("bug", "R1");
    let again =
        bench.try_task(&["new", "t", "--title", "x", "--profile", "bug", "--risk", "R1", "--authority", "x"]);
    has(again.stderr, "there is a task t already");
}
