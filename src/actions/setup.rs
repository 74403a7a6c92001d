//! Making a run directory, for any method: create it, freeze its inputs, record its work list.

use std::fs;
use std::path::{Path, PathBuf};

pub use super::freeze::{Frozen, Input, freeze};
use crate::rundir::config::{self, Config, Method};
use crate::rundir::layout::{self, CONFIG, GAPS, LOG, MECHANICAL, OWNER, SPECS, WORK_SUMS};
use crate::rundir::sums::{self, Record};
use crate::rundir::{AtPath, Error, Lock, Result, RunDir, personal};

#[derive(Clone, Debug, Default)]
pub struct NewRun {
    pub method: Method,
    /// The repository that the job is about.
    pub repo: Option<PathBuf>,
    /// Further text for `unitboard.toml`: top-level keys, then tables.
    pub settings: String,
    /// Further files, by their names in the run.
    pub files: Vec<(String, String)>,
}

/// Makes a run in a new or empty folder, then calls `then` under its lock. If either fails, nothing is left.
pub fn create<T>(path: &Path, new: &NewRun, then: impl FnOnce(&Lock) -> Result<T>) -> Result<(RunDir, T)> {
    layout::refuse_agents()?;
    let repo = new.repo.as_ref().map(RunDir::open).transpose()?.map(|repo| repo.root().to_owned());
    let (path, missing) = resolved(path)?;
    if let Some(top) = repo.as_deref().map(|repo| repository_around(repo).unwrap_or(repo))
        && path.starts_with(top)
    {
        let problem = format!("this is inside {}, the repository under review", top.display());
        let beside = top.with_file_name(path.file_name().unwrap_or_default());
        let remedy = format!("Put the run outside it, such as in {}-run", beside.display());
        return Err(Error::refused(problem, remedy).in_file(path.display().to_string()));
    }
    fs::create_dir_all(&path).at_path(&path)?;
    let dir = RunDir::open(&path)?;
    let lock = dir.lock()?;
    if fs::read_dir(&path).at_path(&path)?.next().is_some() {
        let problem = if dir.is_run() { "this is a run already" } else { "this folder is not empty" };
        return Err(Error::refused(problem, "Name a new folder").in_file(path.display().to_string()));
    }
    let made = lay_out(&lock, new, repo.as_deref()).and_then(|()| then(&lock));
    if made.is_err() {
        // The first failure is the one to report, whatever becomes of the clearing up.
        for entry in fs::read_dir(&path).into_iter().flatten().flatten() {
            let _ = fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()));
        }
        path.ancestors().take(missing).for_each(|folder| drop(fs::remove_dir(folder)));
    } else {
        // The list of known runs is a convenience, and a user with no home folder has none.
        let _ = personal::remember_run(&path);
    }
    Ok((dir, made?))
}

/// The top of the git repository that `path` is in. A home folder kept in git is not a project.
pub fn repository_around(path: &Path) -> Option<&Path> {
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    path.ancestors().find(|folder| folder.join(".git").exists()).filter(|top| Some(*top) != home.as_deref())
}

/// `path` with its links resolved, and how many of its last folders do not exist yet.
fn resolved(path: &Path) -> Result<(PathBuf, usize)> {
    let mut real = PathBuf::new();
    for part in std::path::absolute(path).at_path(path)?.components() {
        if part == std::path::Component::ParentDir {
            real.pop();
        } else {
            real.push(part);
            real = real.canonicalize().unwrap_or(real);
        }
    }
    let missing = real.ancestors().take_while(|folder| !folder.exists()).count();
    Ok((real, missing))
}

fn lay_out(lock: &Lock, new: &NewRun, repo: Option<&Path>) -> Result<()> {
    for folder in [MECHANICAL, SPECS, GAPS, OWNER, super::repo::FOLDER] {
        fs::create_dir(lock.join(folder)).at_path(folder)?;
    }
    let method = toml::Value::from(format!("{:?}", new.method).to_lowercase());
    let mut settings = format!("version = {}\nmethod = {method}\n", config::VERSION);
    if let Some(repo) = repo {
        let unnamed =
            || Error::refused("this path is not UTF-8", "Rename it").in_file(repo.to_string_lossy());
        settings += &format!("repo = {}\n", toml::Value::from(repo.to_str().ok_or_else(unnamed)?));
    }
    let help = include_str!("../../assets/review/unitboard.toml");
    let parts = [settings.trim_end(), new.settings.trim(), help];
    lock.write(CONFIG, crate::rundir::text::join(parts.iter().filter(|part| !part.is_empty()), "\n\n"))?;
    Config::read(lock)?;
    lock.write(LOG, "")?;
    new.files.iter().try_for_each(|(name, text)| lock.write(name, text))
}

/// Writes the work record, once, over whatever is under `specs/` and `gaps/`, even nothing. It checks no spec.
pub fn record(lock: &Lock) -> Result<()> {
    refuse_recorded(lock)?;
    let mut names = Record::Work.files(lock)?.0;
    names.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    let (mut lines, mut buffer) = (Vec::new(), Vec::new());
    for name in names {
        lines.extend(sums::line(&sums::hash_file(&lock.join(&name), &mut buffer).at_path(&name)?, &name));
    }
    // The shell snippets look in both folders.
    [SPECS, GAPS].iter().try_for_each(|folder| fs::create_dir_all(lock.join(folder)).at_path(folder))?;
    lock.write(WORK_SUMS, lines)
}

pub(super) fn refuse_recorded(dir: &RunDir) -> Result<()> {
    if !dir.join(WORK_SUMS).exists() {
        return Ok(());
    }
    let remedy = "Add specs with `unitboard derive` or `unitboard add`";
    Err(Error::could_not_look("the work list is already recorded", remedy).in_file(WORK_SUMS))
}
