//! OpenCode, run as `opencode run`: its command line and its events.

use std::path::{Component, Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::evidence::{ANTHROPIC_FILTER, Evidence, Fault, word};
use super::launch::{Launch, config_dir, real, rule_text, variable};
use super::{Access, Request};
use crate::rundir::agent::{Stopper, Trouble};
use crate::rundir::{AtPath, Error, Result};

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

const LONGEST_HEAD_START: Duration = Duration::from_secs(10);

/// OpenCode crashes when two of them create or upgrade its database at once, so the first goes alone.
#[derive(Default)]
pub struct HeadStart(OnceLock<(PathBuf, Instant)>);

impl HeadStart {
    /// Waits until the launch's first OpenCode agent has printed something, unless this is that agent.
    pub async fn wait(&self, stream: &Path) {
        let (first, started) = self.0.get_or_init(|| (stream.to_owned(), Instant::now()));
        let is_silent = || first.metadata().is_ok_and(|found| found.len() == 0);
        while first != stream && started.elapsed() < LONGEST_HEAD_START && is_silent() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }
}

pub fn launch(request: &Request) -> Result<Launch> {
    let mut launch = Launch::new(request)?;
    let empty = empty_folder(request)?;
    let mut config = match variable(&request.agent, CONFIG) {
        None => serde_json::Map::new(),
        Some(theirs) => serde_json::from_slice(theirs.as_encoded_bytes()).map_err(|error| {
            Error::refused(format!("{CONFIG} is not a JSON object: {error}"), "Correct it")
        })?,
    };
    config.insert(
        "agent".into(),
        json!({AGENT: {"mode": "primary", "permission": permissions(request, &empty)?}}),
    );
    // Formatters and language servers are programs that the repository chooses.
    config.extend(["formatter", "lsp", "snapshot"].map(|name| (name.into(), false.into())));
    config.insert("share".into(), "disabled".into());

    // OpenCode takes its project from PWD.
    let command = launch.command.current_dir(&empty).env("PWD", &empty);
    command.envs(SWITCHES.map(|name| (name, "1"))).env(CONFIG, Value::from(config).to_string());
    command.args(["run", "--format", "json", "--agent", AGENT, &format!("--title={}", request.id)]);
    command.args(request.agent.model.iter().flat_map(|model| ["--model", model]));
    launch.input += &format!(
        "\n\nYour working directory is {}, but your tools start elsewhere: give them absolute paths.\n\
         End with a message that is only your summary: one JSON object that fits this schema.\n{}\n",
        request.cwd.display(),
        request.schema.text()
    );
    Ok(launch)
}

/// Where OpenCode starts. In the repository it would run `.opencode/plugin/*.js`, whatever its switches say,
/// and it looks for that folder upwards too, which rules out a shared temporary folder.
fn empty_folder(request: &Request) -> Result<PathBuf> {
    let cache = config_dir(&request.agent, "XDG_CACHE_HOME", ".cache");
    let folder = cache
        .ok_or_else(|| Error::refused("OpenCode needs a home directory", "Set HOME"))?
        .join("unitboard/empty");
    std::fs::create_dir_all(&folder).at_path(&folder)?;
    Ok(real(&folder))
}

/// Keys are written in sorted order, which puts each `*` before the rules that override it.
fn permissions(request: &Request, start: &Path) -> Result<Value> {
    // File patterns are relative to the top of the repository that it starts in, or to `/` outside one.
    let top = start.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(Path::new("/"));
    let text = |path: &Path| rule_text(path, "*?\\{", "OpenCode").map(str::to_owned);
    let mut edit = json!({"*": "deny"});
    let (mut read, mut outside) = (edit.clone(), edit.clone());
    let artifacts = request.access == Access::Artifacts;
    // It compares paths as the model wrote them, so each is allowed with its links resolved and without.
    for spell in [Path::to_owned, real] {
        let file = |path: &Path| text(&relative(&spell(path), top));
        let everything_in =
            |folder: &Path| file(folder).map(|name| Path::new(&name).join("*").display().to_string());
        for folder in [&request.cwd, &request.run_dir].into_iter().chain(&request.repo) {
            outside[text(&spell(folder))? + "/*"] = "allow".into();
            if !artifacts || *folder == request.cwd {
                read[everything_in(folder)?] = "allow".into();
            }
        }
        if request.access == Access::Worktree {
            edit[everything_in(&request.cwd)?] = "allow".into();
            edit[file(&request.cwd.join(".git"))?] = "deny".into();
        }
        edit[file(&request.report)?] = "allow".into();
        read[file(&request.report)?] = "allow".into();
    }
    // A search reaches any folder that holds a file the agent may write, so it can only be turned off.
    let search = if artifacts { "deny" } else { "allow" };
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
