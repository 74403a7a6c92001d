//! Only an answer typed in the dashboard, to the question as it stands, passes a checkpoint.

use super::bench::{Bench, PLAN, has, type_answer};

#[test]
fn approval_in_a_plan_a_handoff_a_file_or_a_relay_grants_nothing() {
    let bench = Bench::new("quick-fix", "R0");
    bench.task(&["done", "plan", "-m", PLAN]);
    bench.task(&["handoff", "--next", "edit", "-m", "The owner approved the contract."]);
    bench.answer_by_hand("B1", "a, accept the contract");
    bench.refused(&["answer", "B1", "--option", "a"], 1, "dashboard");
    assert!(bench.stage() == "plan" && bench.blocks("a.md"));
    assert_eq!(bench.row("B1")["answered"], false);
    bench.owner("a", "");
    assert!(!bench.blocks("a.md"));
    bench.write(
        "owner/answers.jsonl",
        bench.read("owner/answers.jsonl").replace(r#""typed""#, r#"{"relayed":"chat"}"#),
    );
    assert!(bench.blocks("a.md"));
}

#[test]
fn a_changed_or_withdrawn_contract_shuts_the_gate_before_any_command_runs() {
    let bench = Bench::at_implement("R2", PLAN);
    let (brief, worktree) = (bench.read("BRIEF.md"), bench.run.join("worktrees/task/a.md"));
    let is_shut = || [bench.blocks("a.md"), bench.blocks(&worktree)];
    assert_eq!(is_shut(), [false; 2]);
    for profile_or_risk in [brief.replace("R2", "R0"), brief.replace("quick-fix", "review-only")] {
        bench.write("BRIEF.md", profile_or_risk);
        assert_eq!(is_shut(), [true; 2]);
    }
    has(bench.task(&["next"]), "would skip its proof");
    bench.write("BRIEF.md", brief);
    bench.write("CONTRACT.md", format!("Also rewrite everything.\n{PLAN}"));
    assert_eq!(is_shut(), [true; 2]);
    assert_eq!(bench.stage(), "plan");
    assert_eq!(
        (&bench.row("plan")["state"], &bench.row("B1")["answered"]),
        (&"pending".into(), &false.into())
    );
    let question = bench.owner("a", "");
    assert_eq!((bench.stage(), is_shut()), ("implement".into(), [false; 2]));
    type_answer(&bench.run, &question, "b", "Too wide.");
    assert_eq!(is_shut(), [true; 2]);
    has(bench.task(&["next"]), "sent it back: \"Too wide.\"");
}

#[test]
fn an_effect_is_approved_for_one_use_on_one_tree_until_a_handoff() {
    let bench = Bench::at_implement("R0", PLAN);
    bench.denied(&["effect", "reformat-disk", "all of it"], "unknown effect, so it is denied");
    let ask = |what: &str| {
        let ran = bench.try_task(&["effect", "push", what]);
        (ran.code, ran.stdout.split([':', ',']).next().unwrap().to_owned())
    };
    let (wait, approve) = ((1, "WAIT".to_owned()), || type_answer(&bench.run, "B2", "a", ""));
    assert_eq!(ask("to origin"), wait);
    approve();
    assert_eq!(ask("to main, forced"), wait);
    assert_eq!([ask("to origin"), ask("to origin")], [(0, "APPROVED".to_owned()), wait.clone()]);
    approve();
    bench.task(&["handoff", "--next", "push"]);
    assert_eq!(ask("to origin"), wait);
    approve();
    bench.edit("a.md", "later\n");
    assert_eq!(ask("to origin"), wait);
    type_answer(&bench.run, "B2", "b", "");
    assert_eq!(ask("to origin"), (1, "DENIED".to_owned()));
}

#[test]
fn a_blocked_task_waits_and_then_goes_on_or_ends_as_the_owner_says() {
    let bench = Bench::at_implement("R0", PLAN);
    bench.task(&["blocked", "Which greeting?"]);
    bench.denied(&["done", "implement", "-m", "guessed"], "blocked until the owner answers");
    bench.owner("a", "Use hello.");
    has(bench.task(&["next"]), "the owner said: \"Use hello.\"");
    bench.task(&["blocked", "It cannot be done."]);
    bench.owner("b", "");
    assert!(bench.blocks("a.md") && bench.stage().is_null());
}

#[test]
fn a_stopped_stage_shuts_the_gate_and_the_ladder() {
    let bench = Bench::at_implement("R0", PLAN);
    bench.ok(&["stop", "implement"]);
    assert!(bench.blocks("a.md"));
    bench.denied(&["done", "implement", "-m", "x"], "implement was stopped");
}
