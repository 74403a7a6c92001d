//! How each CLI's events are classed. The events are made up, with only the fields that matter.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use unitboard::rundir::agent::AgentKind::{self, Claude, Codex, Opencode};
use unitboard::rundir::agent::Usage;
use unitboard::runner::agent::{Finished, Schema, classify_stream};

use super::bench::{PROGRAM, class, schema};

const SUMMARY: &str = r#"{"items":1,"stop":"none"}"#;
const ANTHROPIC_FILTER: &str = "Output blocked by content filtering policy";
const CODEX_FILTER: &str =
    "stream disconnected before completion: Incomplete response returned, reason: content_filter";

fn lines(events: &[Value]) -> String {
    events.iter().map(|event| format!("{event}\n")).collect()
}

fn classify(kind: AgentKind, stream: &str) -> Finished {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, stream).unwrap();
    classify_stream(kind, file.path(), &Schema::new(schema()).unwrap(), None).unwrap()
}

#[track_caller]
fn check(kind: AgentKind, events: &[Value], expected: &str) {
    let finished = classify(kind, &lines(events));
    assert_eq!(class(&finished.outcome), expected, "{finished:?}");
}

fn with(mut event: Value, changes: Value) -> Value {
    event.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    event
}

fn claude_result() -> Value {
    json!({"type": "result", "subtype": "success", "is_error": false, "terminal_reason": "completed",
        "safety_stops": 0, "total_cost_usd": 0.25, "usage": {"input_tokens": 5, "output_tokens": 2},
        "structured_output": {"items": 1, "stop": "none"}})
}

fn claude_denial(by: &str) -> Value {
    json!({"type": "user", "tool_result_meta": [{"refused_by": by}]})
}

#[test]
fn what_comes_before_claudes_summary_can_overrule_it() {
    let system = |subtype| json!({"type": "system", "subtype": subtype});
    let draft = |input| json!({"type": "assistant", "message": {"content": [{"name": "StructuredOutput", "input": input}]}});
    let quoted = json!({"type": "user", "tool_use_result": {"stop_reason": "refusal", "stdout": claude_denial("hook").to_string()}});
    for (event, expected) in [
        (system("api_retry"), "result"),
        (quoted, "result"),
        (claude_denial("dont_ask"), "result"),
        (claude_denial("rule"), "result"),
        (draft(json!({"items": 1})), "result"),
        (draft(json!({"stop": "reviewer"})), "stop Reviewer"),
        (claude_denial("hook"), "stop PolicyHook"),
        (json!({"type": "system", "prompt_submit_outcome": {"kind": "blocked_by_hook"}}), "stop PolicyHook"),
        (system("model_refusal_fallback"), "stop SafetyClassifier"),
        (json!({"type": "user", "refusal_retry": true}), "stop SafetyClassifier"),
        (claude_denial("something_new"), "undetermined"),
        (system("model_fallback"), "undetermined"),
    ] {
        check(Claude, &[event, claude_result()], expected);
    }
}

#[test]
fn claudes_result_says_success_for_much_that_is_not() {
    for (changes, expected) in [
        (json!({"safety_stops": 1}), "stop SafetyClassifier"),
        (json!({"stop_reason": "refusal"}), "stop SafetyClassifier"),
        (json!({"terminal_reason": "hook_stopped"}), "stop PolicyHook"),
        (json!({"structured_output": {"items": 1}}), "stop Unnamed"),
        (json!({"structured_output": null}), "undetermined"),
        (json!({"terminal_reason": "aborted_streaming"}), "undetermined"),
        (json!({"is_error": true}), "undetermined"),
    ] {
        check(Claude, &[with(claude_result(), changes)], expected);
    }
    assert_eq!(classify(Claude, &lines(&[claude_result()])).usage, Usage { dollars: Some(0.25), tokens: 7 });
}

#[test]
fn claudes_api_errors_are_told_apart() {
    for (fields, expected) in [
        (json!({"error": "server_error"}), "transient"),
        (json!({"error": "rate_limit"}), "transient RateLimit"),
        (json!({"error": "rate_limit", "api_error": "usage_limit_reached"}), "transient SpentQuota"),
        (json!({"error": "billing_error"}), "transient SpentQuota"),
        (json!({"error": "authentication_failed"}), "undetermined BadKey"),
        (json!({"error": "unknown"}), "undetermined"),
        (
            json!({"error": "unknown", "api_error_params": {"server_message": ANTHROPIC_FILTER}}),
            "stop SafetyClassifier",
        ),
    ] {
        let error = with(json!({"type": "assistant", "is_api_error_message": true}), fields);
        let end = json!({"type": "result", "subtype": "success", "is_error": true});
        check(Claude, &[error.clone(), end.clone()], expected);
        check(Claude, &[claude_denial("hook"), error, end], "stop PolicyHook");
    }
}

#[test]
fn a_stream_cut_anywhere_is_never_a_result_and_keeps_its_stop() {
    let stop = lines(&[claude_denial("hook")]);
    let clean = lines(&[claude_result()]);
    for length in 0..clean.len() - 1 {
        assert_eq!(class(&classify(Claude, &clean[..length]).outcome), "undetermined");
        assert_eq!(
            class(&classify(Claude, &format!("{stop}{}", &clean[..length])).outcome),
            "stop PolicyHook"
        );
    }
}

#[test]
fn long_and_damaged_lines_do_not_hide_a_stop() {
    let long = |event| with(event, json!({"message": "x".repeat(300_000), "patch": vec![[1]; 20_000]}));
    check(Claude, &[long(claude_denial("hook")), claude_result()], "stop PolicyHook");
    check(Claude, &[long(claude_denial("rule")), claude_result()], "result");
    let wide = with(claude_denial("hook"), (0..40_000).map(|n| (n.to_string(), n)).collect());
    check(Claude, &[wide, claude_result()], "undetermined");
    for (before, expected) in [("a banner\n\n", "result"), ("noise{\"type\":\"user\"}\n", "undetermined")] {
        assert_eq!(class(&classify(Claude, &format!("{before}{}", claude_result())).outcome), expected);
    }
}

fn codex(method: &str, params: Value) -> Value {
    json!({"method": method, "params": params})
}

fn codex_turn(before: Value, message: &str) -> [Value; 3] {
    let said = codex("item/completed", json!({"item": {"type": "agentMessage", "text": message}}));
    [before, said, codex("turn/completed", json!({"turn": {"status": "completed"}}))]
}

fn codex_failure(kind: Value, message: &str) -> Value {
    codex(
        "turn/completed",
        json!({"turn": {"status": "failed", "error": {"codexErrorInfo": kind, "message": message}}}),
    )
}

#[test]
fn codex_carries_on_after_a_stop_but_the_stop_stands() {
    let hook =
        |event, status| codex("hook/completed", json!({"run": {"eventName": event, "status": status}}));
    let retry = |details| codex("error", json!({"willRetry": true, "error": {"additionalDetails": details}}));
    for (before, expected) in [
        (hook("preToolUse", "completed"), "result"),
        (hook("stop", "blocked"), "result"),
        (retry("a network error"), "result"),
        (hook("preToolUse", "blocked"), "stop PolicyHook"),
        (hook("stop", "stopped"), "stop PolicyHook"),
        (retry(CODEX_FILTER), "stop SafetyClassifier"),
        (
            json!({"type": "error", "message": format!("Reconnecting... 1/5 ({CODEX_FILTER})")}),
            "stop SafetyClassifier",
        ),
        (codex("model/rerouted", json!({})), "stop SafetyClassifier"),
    ] {
        check(Codex, &codex_turn(before, SUMMARY), expected);
    }
    check(Codex, &codex_turn(json!({}), "I could not."), "undetermined");
    check(Codex, &codex_turn(json!({}), SUMMARY)[..2], "undetermined");
}

#[test]
fn codexs_errors_are_told_apart() {
    let http = |status: Value| json!({"httpConnectionFailed": {"httpStatusCode": status}});
    for (kind, message, expected) in [
        (json!("cyberPolicy"), "", "stop SafetyClassifier"),
        (json!("other"), CODEX_FILTER, "stop SafetyClassifier"),
        (json!("inferenceHookDenied"), "", "stop PolicyHook"),
        (json!("serverOverloaded"), "", "transient"),
        (http(Value::Null), "", "transient"),
        (http(429.into()), "", "transient RateLimit"),
        (json!("usageLimitExceeded"), "", "transient SpentQuota"),
        (http(401.into()), "", "undetermined BadKey"),
        (http(403.into()), "", "undetermined"),
        (json!("other"), "429 overloaded, try again", "undetermined"),
    ] {
        check(Codex, &[codex_failure(kind, message)], expected);
    }
}

#[test]
fn a_codex_error_of_no_kind_is_looked_up_in_its_rollout() {
    let dir = tempfile::tempdir().unwrap();
    let record = json!({"type": "event_msg", "payload": {"type": "task_complete", "error": {"codex_error_info": "invalid_prompt"}}});
    let exec = json!({"type": "turn.failed", "error": {"message": "no"}});
    for (name, content) in [("rollout", record), ("exec", exec), ("schema", schema())] {
        fs::write(dir.path().join(name), content.to_string()).unwrap();
    }
    let started = json!({"id": "thread/start", "result": {"thread": {"path": dir.path().join("rollout")}}});
    check(Codex, &[started, codex_failure("other".into(), "no")], "stop SafetyClassifier");

    let said = |more: &[&str]| {
        let mut command = Command::new(PROGRAM);
        command
            .args(["classify", "exec", "--agent", "codex", "--schema", "schema"])
            .args(more)
            .env("HOME", dir.path());
        String::from_utf8(command.current_dir(&dir).output().unwrap().stdout).unwrap()
    };
    assert_eq!(said(&[]), "undetermined: no\n");
    let report: Value = serde_json::from_str(&said(&["--rollout", "rollout", "--json"])).unwrap();
    assert_eq!(report["outcome"]["class"], "stop");
}

#[test]
fn opencode_ends_on_its_last_step() {
    let text = |text: &str| json!({"type": "text", "part": {"text": text}});
    let finish = |reason| json!({"type": "step_finish", "part": {"reason": reason, "cost": 0.5, "tokens": {"input": 3}}});
    let start = json!({"type": "step_start"});
    let whole = [finish("tool-calls"), text(&format!("Done.\n```json\n{SUMMARY}\n```")), finish("stop")];
    check(Opencode, &whole, "result");
    assert_eq!(classify(Opencode, &lines(&whole)).usage, Usage { dollars: Some(1.0), tokens: 6 });
    check(Opencode, &[text(SUMMARY), finish("length")], "undetermined");
    check(Opencode, &[text(SUMMARY), finish("tool-calls"), start, finish("stop")], "undetermined");
    check(Opencode, &[text(SUMMARY), finish("content-filter")], "stop SafetyClassifier");
    for (data, expected) in [
        (json!({"message": ANTHROPIC_FILTER, "statusCode": 400}), "stop SafetyClassifier"),
        (json!({"isRetryable": true}), "transient"),
        (json!({"isRetryable": true, "statusCode": 429}), "transient RateLimit"),
        (json!({"statusCode": 401}), "undetermined BadKey"),
        (json!({"statusCode": 400}), "undetermined"),
    ] {
        check(Opencode, &[json!({"type": "error", "error": {"name": "APIError", "data": data}})], expected);
    }
}
