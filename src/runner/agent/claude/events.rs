//! Reads Claude Code's `stream-json` events. Only fields that the CLI itself writes decide anything.

use serde_json::Value;

use crate::rundir::agent::{Stopper, Trouble};
use crate::runner::agent::evidence::{ANTHROPIC_FILTER, Evidence, Fault, items, reason, word};

const TOKENS: [&str; 4] =
    ["/input_tokens", "/output_tokens", "/cache_read_input_tokens", "/cache_creation_input_tokens"];
/// The values of `refused_by` for a call that was outside the agent's permissions.
const OUT_OF_SCOPE: [&str; 2] = ["dont_ask", "rule"];

#[derive(Default)]
pub struct Events {
    /// One model message arrives as several events, each with the same counts.
    counted_message: String,
}

impl Events {
    pub fn read(&mut self, event: &Value, evidence: &mut Evidence) {
        if event["message"]["stop_reason"] == "refusal"
            || event["stop_reason"] == "refusal"
            || event["refusal_retry"] == true
            || event["refused_message_id"].is_string()
        {
            evidence.stop(Stopper::SafetyClassifier, "the model refused");
        }
        match word(&event["type"]) {
            "system" => system(event, evidence),
            "assistant" if event["is_api_error_message"] == true => api_error(event, evidence),
            "assistant" => self.message(&event["message"], evidence),
            "user" => tool_results(event, evidence),
            "result" => result(event, evidence),
            _ => {}
        }
    }

    fn message(&mut self, message: &Value, evidence: &mut Evidence) {
        evidence.complete = false;
        // All that is known of the cost if the agent is ended before its `result`.
        let id = reason(word(&message["id"]));
        if id != self.counted_message {
            evidence.add_tokens(&message["usage"], &TOKENS);
            self.counted_message = id;
        }
        // The CLI asks again for a summary that breaks the schema, and the next may drop the stop.
        for block in items(&message["content"]).filter(|block| block["name"] == "StructuredOutput") {
            evidence.declared_stop(&block["input"]);
        }
    }
}

fn system(event: &Value, evidence: &mut Evidence) {
    let subtype = word(&event["subtype"]);
    if subtype.starts_with("model_refusal") {
        evidence.stop(Stopper::SafetyClassifier, "the model refused");
    } else if subtype == "model_fallback" {
        evidence.doubt("Claude Code handed the work to another model");
    } else if event["prompt_submit_outcome"]["kind"] == "blocked_by_hook" {
        evidence.stop(Stopper::PolicyHook, "a hook blocked the prompt");
    }
}

fn api_error(event: &Value, evidence: &mut Evidence) {
    if event["api_error_params"]["server_message"] == ANTHROPIC_FILTER {
        return evidence.stop(Stopper::SafetyClassifier, "a content filter blocked the output");
    }
    let why = word(&event["message"]["content"][0]["text"]);
    let why = if why.is_empty() { word(&event["error"]) } else { why };
    evidence.fault = Some(match word(&event["error"]) {
        "rate_limit" if event["api_error"] == "usage_limit_reached" => {
            Fault::transient(why, Some(Trouble::SpentQuota))
        }
        "rate_limit" => Fault::transient(why, Some(Trouble::RateLimit)),
        "billing_error" => Fault::transient(why, Some(Trouble::SpentQuota)),
        "server_error" => Fault::transient(why, None),
        "authentication_failed" => Fault::undetermined(why, Some(Trouble::BadKey)),
        // It may have been a policy error, whatever follows it.
        _ => return evidence.doubt(why),
    });
}

fn tool_results(event: &Value, evidence: &mut Evidence) {
    for result in items(&event["tool_result_meta"]) {
        match result["refused_by"].as_str() {
            Some("hook") => evidence.stop(Stopper::PolicyHook, "a hook blocked a tool call"),
            Some(by) if !OUT_OF_SCOPE.contains(&by) => {
                evidence.doubt(&format!("a tool call was refused by `{by}`"))
            }
            _ => {}
        }
    }
}

fn result(event: &Value, evidence: &mut Evidence) {
    evidence.usage.tokens = 0;
    evidence.add_tokens(&event["usage"], &TOKENS);
    evidence.usage.dollars = event["total_cost_usd"].as_f64();
    let ended = word(&event["terminal_reason"]);
    if event["safety_stops"].as_u64().is_some_and(|stops| stops > 0) {
        evidence.stop(Stopper::SafetyClassifier, "Claude Code counted a safety stop");
    } else if matches!(ended, "hook_stopped" | "stop_hook_prevented")
        || event["prompt_ending"]["kind"] == "blocked_by_hook"
    {
        evidence.stop(Stopper::PolicyHook, "a hook ended the run");
    }
    if let Some(summary) = event.get("structured_output") {
        evidence.offer(summary.clone());
    }
    if event["is_error"] == false && event["subtype"] == "success" && matches!(ended, "completed" | "") {
        (evidence.complete, evidence.fault) = (true, None);
    } else if evidence.fault.is_none() || event["subtype"] != "success" {
        let why = format!("Claude Code ended with {} {ended}", word(&event["subtype"]));
        evidence.fault = Some(Fault::undetermined(&why, None));
    }
}
