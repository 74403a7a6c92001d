//! The hook before an edit.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use super::bench::{Bench, PLAN, has, is_denial};
use crate::support::Ran;

fn index_file(bench: &Bench) -> PathBuf {
    let files = bench.run.join("../../gate").read_dir().unwrap().map(|entry| entry.unwrap().path());
    files.into_iter().find(|path| path.extension().unwrap() == "json").unwrap()
}

#[test]
fn it_blocks_by_where_a_path_really_leads() {
    let bench = Bench::without_task();
    std::os::unix::fs::symlink(&bench.repo, bench.home.join("link")).unwrap();
    bench.git("worktree add -q ../other");
    for path in ["a.md", "new/deep/file", "plans/../a.md", "../link/a.md", "../other/a.md", "plans.md"] {
        assert!(bench.blocks(path), "{path}");
    }
    assert!(!bench.blocks("plans/new.md") && !bench.blocks("../outside.md"));
    assert!(bench.hook(&["--exempt", "*.md"], bench.write_call("a.md")).is_null());
    assert!(is_denial(&bench.hook(&["--exempt", "*.md"], bench.write_call("a.rs"))));
    assert!(bench.hook(&[], json!({"tool_name": "Read", "tool_input": {"file_path": "a.md"}})).is_null());
    let patch = "*** Begin Patch\n*** Update File: plans/a.md\n*** Move to: a.md\n*** End Patch";
    assert!(is_denial(
        &bench.hook(&[], json!({"tool_name": "apply_patch", "tool_input": {"command": patch}}))
    ));
}

#[test]
fn a_task_opens_its_own_repository_and_no_other_tasks_worktree() {
    let (bench, other) = (Bench::at_implement("R0", PLAN), Bench::without_task());
    bench.git("worktree add -q ../other");
    assert!(!bench.blocks("a.md") && !bench.blocks("../other/a.md") && bench.blocks(other.repo.join("a.md")));
    let second = bench.start("u", "quick-fix", "R0", &[]);
    bench.task(&["done", "-t", "u", "plan", "-m", PLAN]);
    super::bench::type_answer(&second, "B1", "a", "");
    bench.task(&["drop", "-t", "t", "replaced"]);
    assert!(!bench.blocks("a.md") && bench.blocks(bench.run.join("worktrees/task/a.md")));
}

#[test]
fn every_fault_of_its_own_lets_the_edit_through_and_is_counted() {
    let bench = Bench::new("quick-fix", "R0");
    let (call, mut faults) = (bench.write_call("a.md").to_string(), 0);
    let mut fails_open = |flags: &[&str], input: &str| {
        let reply = bench.hook(flags, input);
        assert!(!is_denial(&reply), "{reply}");
        has(&reply["systemMessage"], "had a fault");
        faults += 1;
        assert_eq!(bench.json(&["faults"])["faults"], faults);
    };
    fails_open(&["--no-such-flag"], &call);
    fails_open(&["--exempt", "["], &call);
    fails_open(&[], "not json");
    fails_open(&[], r#"{"tool_name":"Edit"}"#);
    let store = ["BRIEF.md", "runs/R1/journal.jsonl"].map(|name| bench.run.join(name));
    for file in store.into_iter().chain([index_file(&bench)]) {
        let whole = fs::read(&file).unwrap();
        for damage in ["", "\0garbage\n"] {
            fs::write(&file, damage).unwrap();
            fails_open(&[], &call);
        }
        fs::write(&file, whole).unwrap();
        assert!(bench.blocks("a.md"));
    }
    assert_eq!(bench.hook(&["--harness", "cursor", "--budget", "x"], &call)["permission"], "allow");
}

#[test]
fn the_index_grants_nothing_and_is_made_again() {
    let bench = Bench::new("quick-fix", "R0");
    let index = index_file(&bench);
    fs::write(&index, fs::read_to_string(&index).unwrap().replace("false", "true")).unwrap();
    assert!(bench.blocks("a.md"));
    bench.task(&["done", "plan", "-m", PLAN]);
    bench.owner("a", "");
    fs::remove_file(index).unwrap();
    bench.start("u", "bug", "R0", &[]);
    assert!(!bench.blocks("a.md"));
    fs::remove_dir_all(&bench.run).unwrap();
    assert!(bench.blocks("a.md"));
}

#[test]
fn warn_mode_lets_the_edit_through_and_counts_apart() {
    let bench = Bench::without_task();
    let reply = bench.hook(&["--warn"], bench.write_call("a.md"));
    assert!(reply["hookSpecificOutput"]["permissionDecision"].is_null());
    has(&reply["hookSpecificOutput"]["additionalContext"], "a.md may not be edited");
    assert_eq!(bench.task(&["faults"]), "0 faults, 1 warning\n");
}

#[test]
fn past_the_context_budget_it_asks_for_a_handoff() {
    let bench = Bench::at_implement("R0", PLAN);
    let mut call = bench.write_call("a.md");
    call["transcript_path"] = json!(bench.run.join("transcript"));
    let claude =
        |tokens: u32| json!({"message": {"usage": {"input_tokens": 1, "cache_read_input_tokens": tokens}}});
    let codex = json!({"payload": {"info": {"last_token_usage": {"total_tokens": 101}}}});
    let (long, compacted) = (
        json!({"toolUseResult": {"usage": {"input_tokens": 1}, "text": "x".repeat(90_000)}}),
        json!({"subtype": "compact_boundary"}),
    );
    assert!(bench.hook(&["--budget", "100"], &call).is_null());
    for (lines, is_over) in [
        (vec![claude(500), claude(99)], false),
        (vec![claude(1), claude(100), long], true),
        (vec![claude(500), compacted], false),
        (vec![codex], true),
    ] {
        bench.write(
            "transcript",
            lines.iter().map(|line| format!("{line}\n")).collect::<String>() + "{\"cut sh",
        );
        let reply = bench.hook(&["--budget", "100"], &call);
        assert_eq!((is_denial(&reply), reply.to_string().contains("task handoff")), (is_over, is_over));
    }
    assert!(bench.hook(&["--budget", "0"], &call).is_null());
}

#[test]
fn without_a_hook_before_edits_it_reads_gits_state() {
    let bench = Bench::new("quick-fix", "R0");
    let stop = |loops: u32| {
        bench.hook(
            &["--harness", "cursor"],
            json!({"hook_event_name": "stop", "workspace_roots": [bench.repo], "loop_count": loops}),
        )
    };
    let code = || Ran::from(&mut bench.in_repo(&["gate", "--dirty"])).code;
    assert_eq!((stop(0), code()), (json!({}), 0));
    fs::write(bench.repo.join("new.md"), "by a shell\n").unwrap();
    has(&stop(0)["followup_message"], "1 file (new.md)");
    assert_eq!((stop(1), code()), (json!({}), 1));
    bench.task(&["done", "plan", "-m", PLAN]);
    bench.owner("a", "");
    assert_eq!((stop(0), code()), (json!({}), 0));
}

#[test]
fn a_session_starts_with_the_router_and_the_active_tasks() {
    let bench = Bench::new("bug", "R0");
    let reply = bench.hook(&[], json!({"hook_event_name": "SessionStart", "cwd": bench.repo}));
    let told = reply["hookSpecificOutput"]["additionalContext"].as_str().unwrap();
    assert!(told.starts_with(&bench.task(&["router"])) && told.ends_with("understand Greet"), "{told}");
}
