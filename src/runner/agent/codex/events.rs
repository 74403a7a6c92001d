//! Reads Codex's events: those of `app-server`, those of `exec`, and an `exec` run's rollout records.

use std::path::PathBuf;

use serde_json::Value;

use super::dialogue::TURN;
use crate::rundir::agent::{Stopper, Trouble};
use crate::runner::agent::evidence::{Evidence, Fault, word};

/// These two errors have no kind of their own, so the whole message that Codex writes is compared.
const FILTERED: &str =
    "stream disconnected before completion: Incomplete response returned, reason: content_filter";
const IDLE: &str = "stream disconnected before completion: idle timeout waiting for SSE";

pub fn read(event: &Value, evidence: &mut Evidence) {
    match (event["method"].as_str(), event["type"].as_str()) {
        (Some(method), _) => notification(method, &event["params"], evidence),
        (None, Some(kind)) => exec_event(kind, event, evidence),
        (None, None) if event["id"] == TURN && event["error"].is_object() => {
            failure(&event["error"], evidence)
        }
        (None, None) => {}
    }
}

/// Where Codex keeps the thread's transcript, if this message says.
pub fn rollout(event: &Value) -> Option<PathBuf> {
    event["result"]["thread"]["path"].as_str().map(PathBuf::from)
}

fn notification(method: &str, about: &Value, evidence: &mut Evidence) {
    match method {
        "item/completed" if about["item"]["type"] == "agentMessage" => {
            evidence.offer_text(&about["item"]["text"])
        }
        "hook/completed" => hook(&about["run"], evidence),
        "model/rerouted" => {
            evidence.stop(Stopper::SafetyClassifier, "the service sent the request to another model")
        }
        "error" if about["willRetry"] == true => stop_in(&about["error"], evidence),
        "error" => failure(&about["error"], evidence),
        "thread/tokenUsage/updated" => {
            evidence.usage.tokens = 0;
            evidence.add_tokens(&about["tokenUsage"], &["/total/totalTokens"]);
        }
        "turn/completed" => {
            evidence.complete = about["turn"]["status"] == "completed";
            if about["turn"]["error"].is_object() {
                failure(&about["turn"]["error"], evidence);
            }
        }
        _ => {}
    }
}

fn exec_event(kind: &str, event: &Value, evidence: &mut Evidence) {
    match kind {
        "item.completed" if event["item"]["type"] == "agent_message" => {
            evidence.offer_text(&event["item"]["text"])
        }
        "error" => stop_in(event, evidence),
        "turn.failed" => failure(&event["error"], evidence),
        "turn.completed" => {
            evidence.complete = true;
            evidence.add_tokens(&event["usage"], &["/input_tokens", "/output_tokens"]);
        }
        "event_msg"
            if event["payload"]["type"] == "task_complete" && event["payload"]["error"].is_object() =>
        {
            failure(&event["payload"]["error"], evidence);
        }
        _ => {}
    }
}

fn hook(run: &Value, evidence: &mut Evidence) {
    let event = word(&run["eventName"]);
    // To block the end of a turn is to ask for more work.
    let blocked = run["status"] == "blocked" && !matches!(event, "stop" | "subagentStop");
    if blocked || run["status"] == "stopped" {
        evidence.stop(Stopper::PolicyHook, &format!("a {event} hook blocked the agent"));
    }
}

/// The error's kind with case and underscores removed, since the two interfaces spell it differently, and
/// the fields that go with it.
fn kind_of(error: &Value) -> (String, &Value) {
    let info = error.get("codexErrorInfo").unwrap_or(&error["codex_error_info"]);
    let with_fields = info.as_object().and_then(|object| object.iter().next());
    let (name, fields) = with_fields.map_or((word(info), &Value::Null), |(name, fields)| (name, fields));
    (name.replace('_', "").to_lowercase(), fields)
}

/// Takes a stop from an error, even from one that Codex went on to retry.
fn stop_in(error: &Value, evidence: &mut Evidence) {
    let message = word(&error["message"]);
    let retried =
        message.strip_prefix("Reconnecting... ").and_then(|rest| rest.split_once(" (")?.1.strip_suffix(')'));
    if [message, retried.unwrap_or_default(), word(&error["additionalDetails"])].contains(&FILTERED) {
        evidence.stop(Stopper::SafetyClassifier, "a content filter blocked the output");
    }
    match kind_of(error).0.as_str() {
        "invalidprompt" | "cyberpolicy" | "biopolicy" | "misalignmentpolicyviolation" => {
            evidence
                .stop(Stopper::SafetyClassifier, &format!("a usage policy refused the request: {message}"));
        }
        "inferencehookdenied" => {
            evidence.stop(Stopper::PolicyHook, "the workspace's hook denied the request")
        }
        "toomanydenials" => evidence.stop(Stopper::Reviewer, "Codex's reviewer denied too many actions"),
        _ => {}
    }
}

fn failure(error: &Value, evidence: &mut Evidence) {
    stop_in(error, evidence);
    let (why, (kind, fields)) = (word(&error["message"]), kind_of(error));
    let status = fields.get("httpStatusCode").unwrap_or(&fields["http_status_code"]).as_u64();
    evidence.fault = Some(match kind.as_str() {
        "usagelimitexceeded"
        | "apikeyspendlimitexceeded"
        | "projectspendlimitexceeded"
        | "organizationspendlimitexceeded" => Fault::transient(why, Some(Trouble::SpentQuota)),
        "ratelimitexceeded" => Fault::transient(why, Some(Trouble::RateLimit)),
        "serveroverloaded" | "internalservererror" | "flexunavailable" => Fault::transient(why, None),
        "unauthorized" => Fault::undetermined(why, Some(Trouble::BadKey)),
        "httpconnectionfailed" | "responsestreamconnectionfailed" => Fault::http(status, why),
        "responsetoomanyfailedattempts" if status.is_some() => Fault::http(status, why),
        _ if why == IDLE => Fault::transient(why, None),
        _ => Fault::undetermined(why, None),
    });
}
