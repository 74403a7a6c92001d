//! The arguments that `partition` and `race` share.

use std::path::{Path, PathBuf};

use crate::actions::setup::NewRun;
use crate::cli::output;
use crate::rundir::agent::AgentKind;
use crate::rundir::{AtPath, Result, RunDir, files, text};
use crate::runner::git::Repo;
use crate::runner::workspace;

#[derive(clap::Args)]
pub struct Job {
    /// The run directory to make, outside the repository
    pub dir: PathBuf,
    /// The git repository to change
    #[arg(long, default_value = ".")]
    pub repo: PathBuf,
    /// The agent CLI [default: claude]
    #[arg(long)]
    agent: Option<AgentKind>,
    #[arg(long)]
    model: Option<String>,
}

impl Job {
    pub fn new_run(&self) -> Result<NewRun> {
        let top = workspace::blocking(async {
            let repo = Repo::open(&self.repo).await?;
            repo.head().await.map(|_| repo.top().to_owned())
        })?;
        let kind = self.agent.map(|kind| ("kind", format!("{kind:?}").to_lowercase()));
        let keys = kind.into_iter().chain(self.model.clone().map(|model| ("model", model)));
        let keys: String =
            keys.map(|(key, value)| format!("{key} = {}\n", toml::Value::from(value))).collect();
        let settings = if keys.is_empty() { keys } else { format!("[agent]\n{keys}") };
        Ok(NewRun { repo: Some(top), settings, ..NewRun::default() })
    }
}

/// A file's name as messages give it, and its text.
pub fn read(path: &Path) -> Result<(String, String)> {
    let name = path.display().to_string();
    let text = text::decode(&name, &files::read(path).at_path(path)?)?.into_owned();
    Ok((name, text))
}

pub fn say_made(dir: &RunDir) -> Result<()> {
    let root = dir.root().to_string_lossy();
    output::say(format_args!(
        "Made {root}. Next: unitboard -C {} launch",
        shlex::try_quote(&root).unwrap_or_default()
    ))
}
