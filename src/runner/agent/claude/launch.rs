//! Claude Code's command line and settings.
//!
//! No settings file is loaded by the CLI. The user's own is passed on as a copy without its grants, so
//! their hooks, deny rules and login stay in force while only our rules allow anything.

use std::io::Write;
use std::path::Path;

use serde_json::{Map, Value, json};

use crate::rundir::{AtPath, Result, files};
use crate::runner::agent::launch::{Launch, config_dir, real, rule_text, users_file, variable};
use crate::runner::agent::{Access, Request};

/// With any of these unset, a refused request is sent again or to another model.
const NO_SECOND_TRY: [&str; 3] = [
    "CLAUDE_CODE_DISABLE_REFUSAL_RETRY",
    "CLAUDE_CODE_DISABLE_REFUSAL_FALLBACK",
    "CLAUDE_CODE_NO_MODEL_FALLBACK",
];
const RETRIES: &str = "CLAUDE_CODE_MAX_RETRIES";

pub fn launch(request: &Request) -> Result<Launch> {
    let mut launch = Launch::new(request)?;
    let config = config_dir(&request.agent, "CLAUDE_CONFIG_DIR", ".claude");
    let settings = settings(request, config.as_deref())?;
    // A private file, because the user's settings may hold keys and a command line is public.
    let mut file = tempfile::Builder::new()
        .prefix("unitboard-")
        .suffix(".json")
        .tempfile()
        .at_path(std::env::temp_dir())?;
    file.write_all(settings.to_string().as_bytes()).at_path(file.path())?;

    let command = &mut launch.command;
    command.envs(NO_SECOND_TRY.map(|name| (name, "1"))).env("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1");
    if variable(&request.agent, RETRIES).is_none() {
        // Its own ten would keep a bad key or a rate limit from the run for minutes.
        command.env(RETRIES, "2");
    }
    command.args([
        "-p",
        "--output-format",
        "stream-json",
        "--verbose",
        "--json-schema",
        request.schema.text(),
    ]);
    command.args(["--setting-sources", "", "--strict-mcp-config", "--disable-slash-commands"]);
    command.args(["--permission-mode", "dontAsk", "--settings"]).arg(file.path());
    command.args(request.agent.model.iter().flat_map(|model| ["--model", model]));
    match request.access {
        Access::Artifacts => command.args(["--tools", "Read,Grep,Glob,Write,Edit"]),
        _ => command
            .args(["--tools", "Read,Grep,Glob,Bash,Write,Edit", "--add-dir"])
            .arg(&request.run_dir)
            .args(&request.repo),
    };
    launch.settings = Some(file.into_temp_path());
    Ok(launch)
}

fn settings(request: &Request, config: Option<&Path>) -> Result<Value> {
    let mut settings = config.map(users_settings).transpose()?.unwrap_or_default();
    let theirs = settings.remove("permissions").unwrap_or_default();
    let kept = |list: &str| -> Result<Vec<String>> {
        let rules = theirs[list].as_array().into_iter().flatten().filter_map(Value::as_str);
        rules
            .map(|rule| config.map_or_else(|| Ok(rule.to_owned()), |config| anchored(rule, config)))
            .collect()
    };
    let (report, cwd) = (real(&request.report), real(&request.cwd));
    let mut allow = vec![rule("Edit", &request.report, "")?, rule("Edit", &report, "")?];
    allow.dedup();
    let mut deny = kept("deny")?;
    if request.access == Access::Worktree {
        allow.extend([rule("Edit", &request.cwd, "/**")?, rule("Edit", &cwd, "/**")?]);
        deny.push(rule("Edit", &cwd.join(".git"), "")?);
    }
    // A deny rule beats every grant, a hook's included, so it can only cover a folder that holds nothing granted.
    let repo = request.repo.as_deref().map(real);
    for folder in repo.iter().cloned().chain(config.map(real)).filter(|folder| !report.starts_with(folder)) {
        if request.access != Access::Worktree || !cwd.starts_with(&folder) {
            deny.push(rule("Edit", &folder, "/**")?);
        }
    }
    if let Some(repo) = repo.filter(|repo| !report.starts_with(repo) && !cwd.starts_with(repo))
        && request.access == Access::Artifacts
    {
        deny.push(rule("Read", &repo, "/**")?);
    }
    settings.insert("permissions".into(), json!({"allow": allow, "deny": deny, "ask": kept("ask")?}));
    settings.insert("switchModelsOnFlag".into(), false.into());
    settings.remove("fallbackModel");
    if let Some(Value::Object(sandbox)) = settings.get_mut("sandbox") {
        sandbox.insert("autoAllowBashIfSandboxed".into(), false.into());
    }
    if let Some(Value::Object(variables)) = settings.get_mut("env") {
        variables.retain(|name, _| {
            !NO_SECOND_TRY.contains(&name.as_str()) && !request.agent.env.contains_key(name)
        });
    }
    Ok(settings.into())
}

/// Unreadable settings refuse the launch, because running without them would drop the user's policy.
fn users_settings(config: &Path) -> Result<Map<String, Value>> {
    let path = config.join("settings.json");
    match users_file(&path)?.trim_end() {
        "" => Ok(Map::new()),
        json => serde_json::from_str(json).map_err(|error| {
            files::json_error(&path.display().to_string(), &error, "Correct Claude Code's settings")
        }),
    }
}

/// In a path rule one leading slash means the folder of the settings file, which the copy does not share.
fn anchored(rule: &str, config: &Path) -> Result<String> {
    Ok(match rule.split_once("(/") {
        Some((tool @ ("Read" | "Edit"), rest)) if !rest.starts_with('/') => {
            format!("{tool}(/{}/{rest}", literal(config)?)
        }
        _ => rule.to_owned(),
    })
}

fn rule(tool: &str, path: &Path, suffix: &str) -> Result<String> {
    Ok(format!("{tool}(/{}{suffix})", literal(path)?))
}

/// `path` as a gitignore pattern that matches nothing else.
fn literal(path: &Path) -> Result<String> {
    Ok(rule_text(path, "\\*?", "Claude Code")?.replace('[', "\\[").replace(']', "\\]"))
}
