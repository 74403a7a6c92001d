//! What every adapter's command line starts from.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{Request, claude, codex, command, opencode};
use crate::rundir::agent::{AGENT_VARIABLE, Agent, AgentKind};
use crate::rundir::{AtPath, Error, Result, files, text};

pub struct Launch {
    pub command: Command,
    /// What is written first to standard input.
    pub input: String,
    /// For a CLI that is told more as it replies.
    pub dialogue: Option<codex::Dialogue>,
    /// A file that the agent needs until it ends.
    pub settings: Option<tempfile::TempPath>,
}

impl Launch {
    pub fn of(request: &Request) -> Result<Self> {
        match request.agent.kind {
            AgentKind::Claude => claude::launch(request),
            AgentKind::Codex => codex::launch(request),
            AgentKind::Opencode => opencode::launch(request),
            AgentKind::Command => command::launch(request),
        }
    }

    /// The agent's program in its working directory, with the prompt as its input.
    pub fn new(request: &Request) -> Result<Self> {
        let mut command = program(&request.agent, &request.run_dir)?;
        command.current_dir(&request.cwd).env("PWD", &request.cwd).env(AGENT_VARIABLE, &request.id);
        Ok(Self { command, input: request.prompt.clone(), dialogue: None, settings: None })
    }
}

/// A relative path is taken from `base`, never from the repository under review.
fn program(agent: &Agent, base: &Path) -> Result<Command> {
    let name = agent.program()?;
    let mut command = Command::new(if name.contains('/') { base.join(name) } else { name.into() });
    command.args(agent.command.iter().skip(1)).envs(&agent.env);
    Ok(command)
}

pub fn not_started(command: &Command, error: &std::io::Error) -> Error {
    let program = command.get_program().display();
    match command.get_current_dir().filter(|dir| !dir.is_dir()) {
        Some(dir) => Error::could_not_look(
            format!("`{program}` cannot start in a missing folder"),
            "Restore the folder",
        )
        .in_file(dir.display().to_string()),
        None => Error::could_not_look(
            format!("`{program}` could not be started: {error}"),
            "Install it, or correct its name in unitboard.toml",
        ),
    }
}

/// What the agent's CLI says its version is. A `command` agent is not asked: it may take any run as work.
pub fn version(agent: &Agent, run_dir: &Path) -> Result<Option<String>> {
    let mut command = program(agent, run_dir)?;
    if agent.kind == AgentKind::Command {
        return Ok(None);
    }
    let output = command.arg("--version").stdin(Stdio::null()).output();
    let output = output.map_err(|error| not_started(&command, &error))?;
    let said = String::from_utf8_lossy(&output.stdout);
    let line = said.lines().find(|line| !line.trim().is_empty()).filter(|_| output.status.success());
    Ok(line.map(|line| text::one_line(text::cut(line, 80))))
}

/// A variable as the agent will see it.
pub fn variable(agent: &Agent, name: &str) -> Option<OsString> {
    agent
        .env
        .get(name)
        .map(OsString::from)
        .or_else(|| std::env::var_os(name))
        .filter(|value| !value.is_empty())
}

/// A CLI's own folder: the value of `name`, else `usual` in the home directory.
pub fn config_dir(agent: &Agent, name: &str, usual: &str) -> Option<PathBuf> {
    variable(agent, name)
        .map(PathBuf::from)
        .or_else(|| Some(Path::new(&variable(agent, "HOME")?).join(usual)))
}

/// The text of one of the user's settings files, which is empty if there is no such file.
pub fn users_file(path: &Path) -> Result<String> {
    match files::read(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(String::new()),
        read => Ok(text::decode(&path.display().to_string(), &read.at_path(path)?)?.into_owned()),
    }
}

/// `path` as text for a permission rule that cannot hold the characters in `special` literally.
pub fn rule_text<'a>(path: &'a Path, special: &str, cli: &str) -> Result<&'a str> {
    let refuse = |what: String| {
        Error::refused(
            format!("{cli}'s permission rules cannot name a path with {what}"),
            "Rename the folder",
        )
        .in_file(path.display().to_string())
    };
    let text = path.to_str().ok_or_else(|| refuse("bytes that are not UTF-8".into()))?;
    match text.chars().find(|&c| c.is_control() || special.contains(c)) {
        Some(c) => Err(refuse(format!("{c:?}"))),
        None => Ok(text),
    }
}

/// `path` with its symbolic links resolved, as the CLIs see it. Its last parts need not exist.
pub fn real(path: &Path) -> PathBuf {
    match (path.canonicalize(), path.parent().zip(path.file_name())) {
        (Ok(found), _) => found,
        (Err(_), Some((parent, name))) => real(parent).join(name),
        (Err(_), None) => path.to_owned(),
    }
}
