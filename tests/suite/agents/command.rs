//! The contract of a `command` agent.

use std::sync::Arc;

use serde_json::json;
use unitboard::rundir::agent::AgentKind::Command;
use unitboard::rundir::agent::{Outcome, Usage};

use super::bench::{Bench, class, schema};

#[tokio::test]
async fn the_summary_the_report_and_the_exit_code_decide() {
    let cases = [
        ("report; summary", "result"),
        ("report; echo working; echo '{\"log\":1}'; summary; echo bye", "result"),
        ("report; printf '\\357\\273\\277{\"items\":1,\"stop\":\"none\"}\\r\\n'", "result"),
        ("report; printf '{\"items\":1,\"stop\":\"none\"}'", "result"),
        (
            "report; printf '{\\n \"items\": 1, \"notes\": [\\n  {\"a\": 1}\\n ],\\n \"stop\": \"none\"\\n}\\n'",
            "result",
        ),
        ("echo 'STOPPED: reviewer' > \"$UNITBOARD_REPORT\"; echo refusal >&2; summary", "result"),
        ("summary", "undetermined"),
        (": > \"$UNITBOARD_REPORT\"; summary", "undetermined"),
        ("echo x > other; ln -s \"$PWD/other\" \"$UNITBOARD_REPORT\"; summary", "undetermined"),
        ("report", "undetermined"),
        ("report; summary; echo '{\"items\":'", "undetermined"),
        ("report; summary; exit 1", "undetermined"),
        ("report; summary; kill -9 $$", "undetermined"),
        ("report; echo '{\"items\":\"x\",\"stop\":\"none\"}'", "undetermined"),
        ("report; echo '{\"items\":1}'", "stop Unnamed"),
        ("report; summary NONE", "stop Unnamed"),
        ("report; summary policy-hook; summary", "stop PolicyHook"),
        ("printf '{\\n\"stop\": \"reviewer\"\\n}\\n'; report; summary", "stop Reviewer"),
        ("summary safety-classifier; exit 75", "stop SafetyClassifier"),
        ("report; summary; exit 75", "transient"),
        ("exit 76", "transient RateLimit"),
        ("exit 77", "undetermined BadKey"),
        ("exit 78", "transient SpentQuota"),
        ("report; summary; exit 80", "stop SafetyClassifier"),
        ("exit 81", "stop PolicyHook"),
        ("exit 82", "stop Reviewer"),
    ];
    for (script, expected) in cases {
        let bench = Bench::new();
        let finished = bench.run(bench.request(Command, script)).await;
        assert_eq!(class(&finished.outcome), expected, "{script}: {finished:?}");
    }
}

#[tokio::test]
async fn the_program_is_told_its_work_and_may_report_its_spend() {
    let bench = Bench::new();
    let script = r#"cat > prompt; echo "$UNITBOARD_SCHEMA" > schema
        echo "$UNITBOARD_AGENT $UNITBOARD_ROLE $UNITBOARD_ACCESS $UNITBOARD_RUN_DIR" > told
        report; summary; echo '{"usage":{"dollars":0.5,"tokens":7}}'"#;
    let mut request = bench.request(Command, script);
    request.prompt = "longer than a pipe ".repeat(20_000);
    let finished = bench.run(request.clone()).await;
    assert_eq!(finished.outcome, Outcome::Result { summary: json!({"items": 1, "stop": "none"}).into() });
    assert_eq!(finished.usage, Usage { dollars: Some(0.5), tokens: 7 });
    assert_eq!(bench.read("repo/prompt"), request.prompt);
    assert_eq!(bench.read("repo/schema").trim(), schema().to_string());
    assert_eq!(bench.read("repo/told"), format!("U1 unit report {}\n", request.run_dir.display()));
    assert!(!bench.dir.join("run/U1.jsonl.err").exists() && !request.scratch.exists());
}

#[tokio::test]
async fn a_crash_is_explained_by_standard_error() {
    let bench = Bench::new();
    let finished = bench.run(bench.request(Command, "printf 'no such\\n\\033[2Jmodule' >&2; exit 3")).await;
    let why = "the agent exited with code 3 (no such ␛[2Jmodule)".into();
    assert_eq!(finished.outcome, Outcome::Undetermined { why, trouble: None });
    assert_eq!(bench.read("run/U1.jsonl.err"), "no such\n\x1b[2Jmodule");
}

#[tokio::test]
async fn an_overlong_line_neither_hides_a_stop_nor_passes_as_a_summary() {
    let long = "$(head -c 600000 /dev/zero | tr '\\0' x)";
    for (stop, expected) in [("reviewer", "stop Reviewer"), ("none", "undetermined")] {
        let bench = Bench::new();
        let script = format!(r#"report; echo "{{\"items\":1,\"notes\":[\"{long}\"],\"stop\":\"{stop}\"}}""#);
        assert_eq!(class(&bench.run(bench.request(Command, &script)).await.outcome), expected);
    }
}

#[tokio::test]
async fn a_missing_program_is_an_error_and_the_repository_cannot_supply_it() {
    let bench = Bench::new();
    std::os::unix::fs::symlink("/bin/sh", bench.dir.join("repo/agent")).unwrap();
    let mut request = bench.request(Command, "");
    Arc::make_mut(&mut request.agent).command = vec!["./agent".into()];
    let error = bench.supervisor.run(request.clone(), std::future::pending()).await.unwrap_err();
    assert!(error.problem.contains("run/./agent` could not be started"), "{error}");
    assert!(!request.stream.exists());
}
