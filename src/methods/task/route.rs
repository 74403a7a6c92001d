//! Finding the task that a word means, and keeping each repository's index of active tasks.

use std::collections::BTreeSet;
use std::fs::DirEntry;
use std::path::{Path, PathBuf};

use rayon::iter::Either;
use rayon::prelude::*;
use serde::Serialize;

use crate::actions::setup::repository_around;
use crate::methods::demo::SCRIPT;
use crate::rules::task::ladder;
use crate::rundir::config::{Config, Method};
use crate::rundir::layout::CONFIG;
use crate::rundir::task::checkout::Checkout;
use crate::rundir::task::shared::{self, Indexed};
use crate::rundir::task::{Profile, Risk, Stage, Task, WORKTREE};
use crate::rundir::{Error, Result, RunDir, personal, text};
use crate::runner::agent::real;
use crate::runner::workspace::WORKTREES;

pub const CONTINUE: &str = "continue";

#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    pub id: String,
    pub title: String,
    /// Absent once the task has ended.
    pub stage: Option<Stage>,
    pub profile: Profile,
    pub risk: Risk,
    pub aliases: Vec<String>,
    pub dir: PathBuf,
}

impl Summary {
    pub fn of(task: &Task) -> Self {
        let crate::rundir::task::Brief { title, profile, risk, aliases, .. } = task.brief.clone();
        let (stage, dir) = (ladder::standing(task).stage(), task.dir.root().to_owned());
        Self { id: task.id(), title, stage, profile, risk, aliases, dir }
    }
}

impl std::fmt::Display for Summary {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let stage = self.stage.map_or("ended".to_owned(), |stage| stage.to_string());
        write!(f, "{:20} {stage:10} {}", self.id, self.title)?;
        if self.aliases.is_empty() { Ok(()) } else { write!(f, " [{}]", self.aliases.join(", ")) }
    }
}

/// The title and stage of a task that has not ended. It reads a few small files and starts no process.
pub fn active(dir: &RunDir) -> Option<(String, Stage)> {
    let task = Task::read(dir).ok()?;
    Some((task.brief.title.clone(), ladder::standing(&task).stage()?))
}

/// The checkout that `path` is in. It need not exist.
pub fn checkout(path: &Path) -> Result<Option<Checkout>> {
    repository_around(&real(path)).map(Checkout::at).transpose()
}

/// The task whose worktree this is.
pub fn owner_of(checkout: &Checkout) -> Option<RunDir> {
    let run =
        checkout.top.ancestors().nth(2).filter(|run| run.join(WORKTREES).join(WORKTREE) == checkout.top)?;
    run.join(CONFIG).exists().then(|| RunDir::open(run).ok())?
}

/// This user's tasks, demos apart, or those of one repository. A folder among the user's own whose settings cannot
/// be read is kept, so that it is named.
pub fn folders(of: Option<&Checkout>) -> Vec<RunDir> {
    folders_where(of, |_| true)
}

/// The same, looking only into the folders whose paths `is_likely` accepts.
fn folders_where(of: Option<&Checkout>, is_likely: impl Fn(&Path) -> bool + Sync) -> Vec<RunDir> {
    let listed = shared::tasks_folder().ok().and_then(|folder| real(&folder).read_dir().ok());
    let followed = |entry: DirEntry| match entry.file_type() {
        Ok(kind) if kind.is_dir() => entry.path(),
        _ => real(&entry.path()),
    };
    let own: BTreeSet<PathBuf> = listed.into_iter().flatten().flatten().map(followed).collect();
    let paths: BTreeSet<PathBuf> =
        personal::known_runs().into_iter().map(|run| run.dir).chain(own.clone()).collect();
    let is_wanted = |dir: &RunDir| match Config::read(dir) {
        Ok(config) => {
            let common = || Some(checkout(config.repo.as_ref()?).ok()??.common);
            config.method == Method::Task
                && of.map_or_else(|| !dir.join(SCRIPT).exists(), |of| common().as_ref() == Some(&of.common))
        }
        Err(_) => of.is_none() && own.contains(dir.root()),
    };
    paths
        .par_iter()
        .filter(|path| is_likely(path))
        .filter_map(|path| RunDir::open(path).ok())
        .filter(is_wanted)
        .collect()
}

/// The tasks that can be read, and an error for each that cannot.
pub fn read(dirs: &[RunDir]) -> (Vec<Task>, Vec<Error>) {
    let read = |dir| Task::read(dir).map_or_else(|error| Either::Right(placed_in(dir, error)), Either::Left);
    dirs.par_iter().partition_map(read)
}

/// `error`, with its file named in full.
pub fn placed_in(dir: &RunDir, mut error: Error) -> Error {
    error.place.iter_mut().for_each(|place| place.file = dir.join(&place.file).display().to_string());
    error
}

fn is_task(dir: &RunDir) -> bool {
    Config::read(dir).is_ok_and(|config| config.method == Method::Task)
}

/// The tasks that `word` names outright: by their id, else by their folder.
fn named(word: &str, here: &Path) -> Vec<RunDir> {
    let by_path = word.contains('/').then(|| RunDir::open(here.join(word)).ok()).flatten().filter(is_task);
    let has_name = |path: &Path| path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(word));
    folders_where(None, has_name).into_iter().chain(by_path).collect()
}

/// The one task that `word` means from the folder `here`: an id or a folder, else an exact alias, or "continue".
pub fn resolve(word: &str, here: &Path) -> Result<RunDir> {
    let is_continue = word.eq_ignore_ascii_case(CONTINUE);
    if let Some(dir) = RunDir::around(here).filter(|dir| is_continue && is_task(dir)) {
        return Ok(dir);
    }
    let mut found = if is_continue { Vec::new() } else { named(word, here) };
    if found.is_empty() {
        let dirs = folders(if is_continue { checkout(here)? } else { None }.as_ref());
        let (tasks, errors) = read(&dirs);
        let has_alias =
            |task: &&Task| task.brief.aliases.iter().any(|alias| alias.to_lowercase() == word.to_lowercase());
        let active = tasks.iter().filter(|task| ladder::standing(task).stage().is_some());
        found.extend(active.filter(|task| is_continue || has_alias(task)).map(|task| task.dir.clone()));
        // A task that cannot be read may be the one that was meant.
        if let Some(error) = errors.into_iter().next().filter(|_| is_continue || found.is_empty()) {
            return Err(Error { remedy: format!("{}, or name a task by its id", error.remedy), ..error });
        }
    }
    match found.as_slice() {
        [only] => Ok(only.clone()),
        [] => Err(Error::refused(
            format!("{word:?} matches no active task"),
            "See `unitboard task list`, or start one with `unitboard task new`",
        )),
        several => {
            let name = |dir: &RunDir| {
                let is_shared = several.iter().any(|other| other != dir && other.name() == dir.name());
                if is_shared { dir.root().display().to_string() } else { dir.name() }
            };
            let problem = format!(
                "{word:?} matches {} tasks: {}",
                several.len(),
                text::join(several.iter().take(20).map(name), ", ")
            );
            Err(Error::refused(problem, "Ask the owner which, and name it"))
        }
    }
}

fn entry(task: &Task) -> Option<Indexed> {
    ladder::standing(task).stage()?;
    Some(Indexed { dir: task.dir.root().to_owned(), allowed_edits: ladder::allows_edits(task) })
}

/// Puts `task` first in its repository's index. One that is missing or damaged is made again from the tasks.
pub fn index(repo: &Path, task: &Task) -> Result<()> {
    let Some(checkout) = checkout(repo)? else { return Ok(()) };
    let file = shared::index_file(&checkout)?;
    let _held = shared::lock_beside(&file)?;
    let old: Option<Vec<Indexed>> = shared::load(&file).ok().flatten();
    let others =
        old.clone().unwrap_or_else(|| read(&folders(Some(&checkout))).0.iter().filter_map(entry).collect());
    let others = others.into_iter().filter(|other| other.dir != task.dir.root() && other.dir.exists());
    let new: Vec<Indexed> = entry(task).into_iter().chain(others).collect();
    if old.as_ref() == Some(&new) { Ok(()) } else { shared::store(&file, &new) }
}
