//! Making a task, and replacing its brief.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::json;

use super::desk::{self, Desk, Settings, Settled};
use super::{review, route};
use crate::actions::setup::NewRun;
use crate::rundir::config::Method;
use crate::rundir::journal::{self, Record};
use crate::rundir::layout::{self, BRIEF};
use crate::rundir::specs::Spec;
use crate::rundir::task::{Brief, Stage, history, shared};
use crate::rundir::{Error, Id, Result, RunDir, sums, text};
use crate::runner::git::Repo;
use crate::runner::workspace::{blocking, set_up};

pub struct Intake {
    pub id: Id,
    /// The folder that the task's own goes in.
    pub folder: Option<PathBuf>,
    pub repo: PathBuf,
    pub base: Option<String>,
    /// The text of `BRIEF.md`.
    pub brief: String,
    /// Tables for `unitboard.toml`.
    pub settings: String,
}

pub fn new(intake: Intake) -> Result<Settled> {
    if intake.id.eq_ignore_ascii_case(route::CONTINUE) {
        return Err(Error::refused("that word is for routing", "Give the task another id"));
    }
    let settings = Settings { base: intake.base };
    let repo = blocking(async {
        let repo = Repo::open(&intake.repo).await?;
        desk::base_of(&repo, &settings).await.map(|_| repo)
    })?;
    let path = intake.folder.map_or_else(shared::tasks_folder, Ok)?.join(&*intake.id);
    if path.join(layout::CONFIG).exists() {
        let remedy =
            format!("Give this one another id, or see that one with `unitboard task next {}`", intake.id);
        return Err(Error::refused(format!("there is a task {} already", intake.id), remedy)
            .in_file(path.to_string_lossy()));
    }
    let new = NewRun { repo: Some(repo.top().to_owned()), settings: intake.settings, ..NewRun::default() };
    Desk::with(&lay_out(&path, new, &settings, intake.brief)?, async |_| Ok(Vec::new()))
}

/// Makes the run directory, with its ten specs recorded.
pub(super) fn lay_out(path: &Path, mut new: NewRun, settings: &Settings, brief: String) -> Result<RunDir> {
    Brief::check(&brief)?;
    let (at, method) = (Timestamp::now(), Method::Task);
    let opening = [
        Record::Launched { version: journal::VERSION, at, method, clusters: Vec::new() },
        Record::Finished { at },
    ];
    let opening = text::join(opening.iter().map(|record| record.line() + "\n"), "");
    new.files.extend([(BRIEF.to_owned(), brief), (layout::journal(&history::tag()), opening)]);
    let specs =
        Stage::all().map(|stage| Spec::other(stage.id(), "stage", json!({"artifact": stage.artifact()})));
    set_up(
        path,
        NewRun { method, ..new },
        settings,
        &review::TEMPLATES,
        &[("task".to_owned(), specs.collect())],
    )
}

/// The brief, and the hash by which it can be replaced.
pub fn brief(dir: &RunDir) -> Result<(String, String)> {
    let text = dir.read_text(BRIEF)?.unwrap_or_default();
    Ok((sums::hex_hash(&text)[..16].to_owned(), text))
}

/// Replaces the brief if it is still the one that the caller read. The old one need not be readable as a brief.
pub fn replace_brief(dir: &RunDir, hash: &str, text: &str) -> Result<Settled> {
    Brief::check(text)?;
    let lock = dir.lock()?;
    if brief(dir)?.0 != hash {
        let remedy = "Read it again with `unitboard task brief`, and merge your change into it";
        return Err(
            Error::refused(format!("its hash is not {hash}, so it has changed"), remedy).in_file(BRIEF)
        );
    }
    lock.write(BRIEF, text)?;
    drop(lock);
    Desk::with(dir, async |_| Ok(vec!["The brief is replaced.".to_owned()]))
}
