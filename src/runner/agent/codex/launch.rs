//! Codex's command line, and the settings that confine its thread.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::Dialogue;
use super::dialogue::OURS;
use crate::rundir::agent::{AGENT_VARIABLE, AgentKind};
use crate::rundir::config::parse_toml;
use crate::rundir::{AtPath, Result};
use crate::runner::agent::launch::{Launch, config_dir, real, rule_text, users_file, variable};
use crate::runner::agent::{Access, Request};

/// Each acts outside the sandbox, starts more turns or threads, or lets the repository install something.
const FEATURES_OFF: [&str; 10] = [
    "apps",
    "browser_use",
    "computer_use",
    "goals",
    "image_generation",
    "memories",
    "multi_agent",
    "plugins",
    "skill_mcp_dependency_install",
    "unbounded_connection_retries",
];
const SETTINGS: [&str; 4] = [
    "analytics.enabled=false",
    "project_doc_max_bytes=0",
    "skills.include_instructions=false",
    "web_search=\"disabled\"",
];

/// An empty folder in the scratch folder. While anything is unreadable, Codex keeps inside the sandbox even
/// a command that the user's rules allow.
const UNREADABLE: &str = "unreadable";

pub fn launch(request: &Request) -> Result<Launch> {
    let mut launch = Launch::new(request)?;
    let temporary = request.scratch.join("tmp");
    let mut config = json!({
        format!("permissions.{OURS}.filesystem"): file_system(request)?,
        format!("shell_environment_policy.set.{AGENT_VARIABLE}"): request.id,
        "shell_environment_policy.set.TMPDIR": text(&temporary)?,
    });
    if let Some(home) = config_dir(&request.agent, "CODEX_HOME", ".codex") {
        config["mcp_servers"] = servers_off(&home)?.into();
    }
    // A report left by an earlier try must not pass for this one's.
    let _ = fs::remove_file(AgentKind::Codex.report_target(&request.report, &request.scratch));
    for folder in [temporary, request.scratch.join(UNREADABLE)] {
        fs::create_dir_all(&folder).at_path(&folder)?;
    }

    let command = launch.command.arg("app-server").env("NO_COLOR", "1");
    let features = FEATURES_OFF.map(|name| format!("features.{name}=false"));
    for setting in SETTINGS.map(String::from).into_iter().chain(features).chain([distrust(request)?]) {
        command.args(["-c", &setting]);
    }
    let thread = json!({
        "cwd": text(&request.cwd)?,
        "model": request.agent.model,
        "allowProviderModelFallback": false,
        "approvalPolicy": "never",
        "permissions": OURS,
        "config": config,
    });
    let turn =
        json!({"input": [{"type": "text", "text": request.prompt}], "outputSchema": request.schema.json()});
    launch.input = Dialogue::greeting();
    launch.dialogue = Some(Dialogue::new(thread, turn, variable(&request.agent, "CODEX_API_KEY").is_some()));
    Ok(launch)
}

fn text(path: &Path) -> Result<&str> {
    rule_text(path, "*?[]", "Codex")
}

/// The most specific entry wins.
fn file_system(request: &Request) -> Result<Value> {
    let mut entries = json!({":root": "read"});
    let mut set = |path: &Path, access: &str| text(&real(path)).map(|path| entries[path] = access.into());
    set(&request.scratch.join(UNREADABLE), "none")?;
    match request.access {
        Access::Report => {}
        Access::Worktree => {
            set(&request.cwd, "write")?;
            set(&request.cwd.join(".git"), "read")?;
        }
        Access::Artifacts => hidden(request)?.iter().try_for_each(|path| set(path, "none"))?,
    }
    set(&request.scratch, "write")?;
    Ok(entries)
}

/// What to hide from an agent that may read only artifacts. Codex cannot show a folder inside a hidden one,
/// so a repository that holds them is hidden piece by piece, and a run directory that holds them is not hidden.
fn hidden(request: &Request) -> Result<Vec<PathBuf>> {
    let (artifacts, run_dir) = (real(&request.cwd), real(&request.run_dir));
    let mut paths: Vec<_> = request.repo.iter().map(|repo| real(repo)).collect();
    if !artifacts.starts_with(&run_dir) && !paths.iter().any(|repo| run_dir.starts_with(repo)) {
        paths.push(run_dir.clone());
    }
    while let Some(at) = paths.iter().position(|path| artifacts.starts_with(path)) {
        let folder = paths.swap_remove(at);
        if folder != artifacts && folder != run_dir {
            let entries = fs::read_dir(&folder).at_path(&folder)?.flatten();
            paths.extend(entries.map(|entry| entry.path()).filter(|path| !path.is_symlink()));
        }
    }
    Ok(paths)
}

/// Codex loads `.codex/` from any folder, up to the project's top, that the user's config trusts.
fn distrust(request: &Request) -> Result<String> {
    let untrusted = toml::Value::from(toml::Table::from_iter([("trust_level".into(), "untrusted".into())]));
    let mut projects = toml::Table::new();
    for cwd in [&request.cwd, &real(&request.cwd)] {
        for folder in cwd.ancestors() {
            projects.insert(text(folder)?.into(), untrusted.clone());
        }
    }
    Ok(format!("projects={}", toml::Value::from(projects)))
}

/// The user's MCP servers, each turned off: their tools would act outside the sandbox.
fn servers_off(home: &Path) -> Result<Map<String, Value>> {
    let path = home.join("config.toml");
    let config: toml::Table = parse_toml(&path.display().to_string(), &users_file(&path)?)?;
    let servers =
        config.get("mcp_servers").and_then(toml::Value::as_table).into_iter().flat_map(toml::Table::keys);
    Ok(servers.map(|name| (name.clone(), json!({"enabled": false}))).collect())
}
