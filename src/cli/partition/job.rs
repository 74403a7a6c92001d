//! What the commands that set up a job share.

use std::path::{Path, PathBuf};

use crate::actions::setup::NewRun;
use crate::cli::lead::AgentChoice;
use crate::cli::output;
use crate::methods::task::guide::folder_word;
use crate::rundir::{AtPath, Result, RunDir, files, text};
use crate::runner::git::Repo;
use crate::runner::workspace;

#[derive(clap::Args)]
pub struct Job {
    /// The git repository to change [default: the one that the current directory is in]
    #[arg(long, value_name = "DIR", default_value = ".", hide_default_value = true)]
    pub repo: PathBuf,
    #[command(flatten)]
    agent: AgentChoice,
}

impl Job {
    pub fn new_run(&self) -> Result<NewRun> {
        let top = workspace::blocking(async {
            let repo = Repo::open(&self.repo).await?;
            repo.head().await.map(|_| repo.top().to_owned())
        })?;
        Ok(NewRun { repo: Some(top), settings: self.agent.settings(), ..NewRun::default() })
    }
}

/// A file's name as messages give it, and its text.
pub fn read(path: &Path) -> Result<(String, String)> {
    let name = path.display().to_string();
    let text = text::decode(&name, &files::read(path).at_path(path)?)?.into_owned();
    Ok((name, text))
}

pub fn say_next(dir: &RunDir) -> Result<()> {
    output::say(format_args!("Next: unitboard -C {} launch", folder_word(dir)))
}
