//! OpenCode, run as `opencode run`: its command line and its events.

use std::path::{Component, Path, PathBuf};

use serde_json::{Value, json};

use super::evidence::{ANTHROPIC_FILTER, Evidence, Fault, word};
use super::launch::{Launch, real, rule_text, variable};
use super::{Access, Request};
use crate::rundir::agent::{Stopper, Trouble};
use crate::rundir::{Error, Result};

const CONFIG: &str = "OPENCODE_CONFIG_CONTENT";
const SWITCHES: [&str; 6] = [
    "OPENCODE_DISABLE_PROJECT_CONFIG",
    "OPENCODE_DISABLE_CLAUDE_CODE",
    "OPENCODE_DISABLE_EXTERNAL_SKILLS",
    "OPENCODE_DISABLE_MODELS_FETCH",
    "OPENCODE_DISABLE_AUTOUPDATE",
    "OPENCODE_DISABLE_LSP_DOWNLOAD",
];
/// Our own OpenCode agent. Its rules are applied after the user's, and the last rule that matches wins.
const AGENT: &str = "unitboard";

pub fn launch(request: &Request) -> Result<Launch> {
    let mut launch = Launch::new(request)?;
    let mut config = match variable(&request.agent, CONFIG) {
        None => serde_json::Map::new(),
        Some(theirs) => serde_json::from_slice(theirs.as_encoded_bytes()).map_err(|error| {
            Error::refused(format!("{CONFIG} is not a JSON object: {error}"), "Correct it")
        })?,
    };
    config.insert("agent".into(), json!({AGENT: {"mode": "primary", "permission": permissions(request)?}}));
    // Formatters and language servers are programs that the repository chooses.
    config.extend(["formatter", "lsp", "snapshot"].map(|name| (name.into(), false.into())));
    config.insert("share".into(), "disabled".into());

    let command = &mut launch.command;
    command.envs(SWITCHES.map(|name| (name, "1"))).env(CONFIG, Value::from(config).to_string());
    command.args(["run", "--format", "json", "--pure", "--agent", AGENT, &format!("--title={}", request.id)]);
    command.args(request.agent.model.iter().flat_map(|model| ["--model", model]));
    launch.input +=
        "\n\nEnd with a message that is only your summary: one JSON object that fits this schema.\n";
    launch.input += request.schema.text();
    Ok(launch)
}

/// Keys are written in sorted order, which puts each `*` before the rules that override it.
fn permissions(request: &Request) -> Result<Value> {
    let (cwd, report, run_dir) = (real(&request.cwd), real(&request.report), real(&request.run_dir));
    // File patterns are relative to the top of the repository, or to `/` outside one.
    let top = cwd.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(Path::new("/"));
    let pattern = |path: &Path| rule_text(path, "*?\\{", "OpenCode").map(str::to_owned);
    let within =
        |folder: &Path| pattern(folder).map(|text| if text.is_empty() { "*".into() } else { text + "/*" });
    let own_report = pattern(&relative(&report, top))?;

    let mut edit = json!({"*": "deny"});
    let (mut read, mut outside) = (json!("allow"), json!({"*": "deny"}));
    outside[within(&run_dir)?] = "allow".into();
    match request.access {
        Access::Report => {}
        Access::Worktree => edit = json!({"*": "allow", "../*": "deny", ".git": "deny"}),
        Access::Artifacts => {
            read = json!({"*": "deny", within(&relative(&cwd, top))?: "allow"});
            if cwd == top {
                read["../*"] = "deny".into();
            }
            read[&own_report] = "allow".into();
        }
    }
    edit[&own_report] = "allow".into();
    // A search cannot be confined to a folder of the project, only turned off.
    let search = if request.access == Access::Artifacts { "deny" } else { "allow" };
    if let Some(repo) = request.repo.as_deref().filter(|_| request.access != Access::Artifacts) {
        outside[within(&real(repo))?] = "allow".into();
    }
    Ok(
        json!({"*": "deny", "read": read, "grep": search, "glob": search, "edit": edit, "external_directory": outside}),
    )
}

fn relative(path: &Path, from: &Path) -> PathBuf {
    let shared = path.components().zip(from.components()).take_while(|(a, b)| a == b).count();
    from.components()
        .skip(shared)
        .map(|_| Component::ParentDir)
        .chain(path.components().skip(shared))
        .collect()
}

pub fn read(event: &Value, evidence: &mut Evidence) {
    let part = &event["part"];
    match word(&event["type"]) {
        "step_start" => {
            evidence.complete = false;
            evidence.summary = Err("there is no summary".into());
        }
        "text" => evidence.offer_text(&part["text"]),
        "step_finish" => {
            evidence.add_tokens(
                &part["tokens"],
                &["/input", "/output", "/reasoning", "/cache/read", "/cache/write"],
            );
            // A model that OpenCode has no price for costs 0 there.
            if let Some(cost) = part["cost"].as_f64().filter(|&cost| cost > 0.0) {
                *evidence.usage.dollars.get_or_insert(0.0) += cost;
            }
            evidence.complete = part["reason"] == "stop";
            if part["reason"] == "content-filter" {
                evidence.stop(Stopper::SafetyClassifier, "the model refused");
            }
        }
        "error" => error(&event["error"], evidence),
        _ => {}
    }
}

fn error(error: &Value, evidence: &mut Evidence) {
    let (name, data) = (word(&error["name"]), &error["data"]);
    if name == "ContentFilterError" || data["message"] == ANTHROPIC_FILTER {
        return evidence.stop(Stopper::SafetyClassifier, "a content filter blocked the output");
    }
    let why = format!("{name}: {}", word(&data["message"]));
    let status = data["statusCode"].as_u64();
    evidence.fault = Some(match name {
        "APIError" if data["isRetryable"] == true || matches!(status, Some(401 | 402)) => {
            Fault::http(status, &why)
        }
        "ProviderAuthError" => Fault::undetermined(&why, Some(Trouble::BadKey)),
        _ => return evidence.doubt(&why),
    });
}
