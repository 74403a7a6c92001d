//! What ties each harness to the gate, and where it goes.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::gate::Policy;
use crate::rundir::task::hook::Harness;
use crate::rundir::task::settings::{self, Hook};
use crate::rundir::task::word;
use crate::rundir::{AtPath, Error, Result, files, layout, template, text};
use crate::runner::agent::real;

const PLUGIN: &str = include_str!("../../../assets/task/opencode-plugin.js");
/// It is installed beside `unitboard`, unless that was copied alone.
const SMALL_PROGRAM: &str = "unitboard-hook";

pub struct Adapter {
    harness: Harness,
    argv: Vec<String>,
    pub file: PathBuf,
}

/// The harness's own folder: the user's, or the one in `project`.
pub(super) fn folder(harness: Harness, project: Option<&Path>) -> Result<PathBuf> {
    let own = format!(".{}", word(&harness));
    let set = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let home = || {
        std::env::home_dir().ok_or_else(|| Error::could_not_look("this user has no home folder", "Set HOME"))
    };
    let in_home = |name: &str| home().map(|home| home.join(name));
    match (project, harness) {
        (Some(project), _) => Ok(project.join(own)),
        (_, Harness::Claude) => set("CLAUDE_CONFIG_DIR").map_or_else(|| in_home(&own), Ok),
        (_, Harness::Codex) => set("CODEX_HOME").map_or_else(|| in_home(&own), Ok),
        (_, Harness::Opencode) => {
            Ok(set("XDG_CONFIG_HOME").map_or_else(|| in_home(".config"), Ok)?.join("opencode"))
        }
        (_, Harness::Cursor) => in_home(&own),
    }
}

impl Adapter {
    pub fn new(harness: Harness, policy: &Policy, project: Option<&Path>) -> Result<Self> {
        policy.globs()?;
        let whole = std::env::current_exe().at_path("the unitboard program")?;
        let program =
            Some(whole.with_file_name(SMALL_PROGRAM)).filter(|small| small.is_file()).unwrap_or(whole);
        let mut argv =
            vec![program.display().to_string(), "gate".to_owned(), "--harness".to_owned(), word(&harness)];
        argv.extend(["--budget".to_owned(), policy.budget.to_string()]);
        argv.extend(policy.warns.then(|| "--warn".to_owned()));
        argv.extend(policy.exempt.iter().map(|glob| format!("--exempt={glob}")));
        let name = match harness {
            Harness::Claude => "settings.json",
            Harness::Codex | Harness::Cursor => "hooks.json",
            Harness::Opencode => "plugins/unitboard.js",
        };
        Ok(Self { harness, argv, file: folder(harness, project)?.join(name) })
    }

    /// The file's text with the adapter in it, given its text now.
    pub fn merged(&self, old: &str) -> Result<String> {
        let name = self.file.display().to_string();
        let command = shlex::try_join(self.argv.iter().map(String::as_str))
            .map_err(|error| Error::refused(error.to_string(), "Correct --exempt"))?;
        let handlers = json!([{"type": "command", "command": command, "timeout": 10}]);
        let grouped = |matcher: &str| {
            vec![
                Hook { event: "PreToolUse", entry: json!({"matcher": matcher, "hooks": handlers}) },
                Hook { event: "SessionStart", entry: json!({"hooks": handlers}) },
            ]
        };
        let (defaults, hooks) = match self.harness {
            Harness::Claude => (None, grouped("Edit|Write|MultiEdit|NotebookEdit")),
            Harness::Codex => (None, grouped("apply_patch")),
            Harness::Cursor => {
                let plain = |event| Hook { event, entry: json!({"command": command}) };
                let edits = Hook {
                    event: "preToolUse",
                    entry: json!({"command": command, "matcher": "Write|Delete"}),
                };
                (Some(("version", json!(1))), vec![edits, plain("sessionStart"), plain("stop")])
            }
            Harness::Opencode if old.is_empty() || old.lines().next() == PLUGIN.lines().next() => {
                return template::fill(&name, PLUGIN, &[("gate", json!(self.argv).to_string())]);
            }
            Harness::Opencode => {
                return Err(Error::refused("unitboard did not write this file", "Rename it").in_file(name));
            }
        };
        settings::with_hooks(&name, old, defaults.as_slice(), &hooks, &command)
    }

    /// Says whether the file changed. A link to it, as dotfile managers make, stays a link.
    pub fn install(&self) -> Result<bool> {
        layout::refuse_agents()?;
        let path = real(&std::path::absolute(&self.file).at_path(&self.file)?);
        let old =
            if path.is_symlink() || path.exists() { files::read(&path).at_path(&path)? } else { Vec::new() };
        let (mark, body) = old.split_at(old.len() - text::without_bom(&old).len());
        // Not the lossy reading used elsewhere: these bytes are written back.
        let unreadable =
            |_| Error::refused("this file is not UTF-8", "Save it as UTF-8").in_file(path.to_string_lossy());
        let new = [mark, self.merged(str::from_utf8(body).map_err(unreadable)?)?.as_bytes()].concat();
        if new == old { Ok(false) } else { files::replace(&path, &new).at_path(&path).map(|()| true) }
    }
}
