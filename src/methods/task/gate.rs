//! The hook that a harness calls before an edit. Its usual path starts no process and lists no folder.

use std::path::{Component, Path, PathBuf};

use globset::{Glob, GlobSet};
use jiff::Timestamp;

use super::guide::ROUTER;
use super::route::{self, Summary};
use crate::rules::task::ladder;
use crate::rundir::agent::AGENT_VARIABLE;
use crate::rundir::task::Task;
use crate::rundir::task::checkout::Checkout;
use crate::rundir::task::hook::{Call, Moment, Reply};
use crate::rundir::task::shared::{self, Indexed, Passed};
use crate::rundir::{AtPath, Error, Result, RunDir, text};
use crate::runner::agent::real;
use crate::runner::git::Repo;
use crate::runner::workspace::blocking;

/// Where plans are drafted before there is a contract.
const EXEMPT: [&str; 4] = ["plans", "docs/plans", ".claude/plans", ".cursor/plans"];
/// How many of a repository's tasks are read: of those that last allowed edits, and of the others. Any command on
/// a task puts it first in the index, so one that is passed over is a `task next` away.
const READ: [(bool, usize); 2] = [(true, 4), (false, 2)];
const LISTED: usize = 12;

#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub warns: bool,
    pub exempt: Vec<String>,
    /// Tokens of context past which edits stop, or 0.
    pub budget: u64,
}

impl Policy {
    pub fn globs(&self) -> Result<GlobSet> {
        let globs: Result<Vec<_>, _> = self.exempt.iter().map(|glob| Glob::new(glob)).collect();
        globs.and_then(GlobSet::new).map_err(|error| Error::refused(error.to_string(), "Correct --exempt"))
    }

    /// Those of `paths`, each relative to the top of its checkout, that are not exempt.
    fn gated(&self, mut paths: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        let globs = self.globs()?;
        paths.retain(|path| !EXEMPT.iter().any(|folder| path.starts_with(folder)) && !globs.is_match(path));
        Ok(paths)
    }

    fn stop(&self, why: String) -> Reply {
        if !self.warns {
            return Reply::Block(format!("unitboard: {why}"));
        }
        count(false, &why);
        Reply::Warn(format!("unitboard, as a warning only: {why}"))
    }
}

fn count(is_fault: bool, why: &str) {
    // With nowhere to count it, the edit still has to go through.
    let _ = Passed { at: Timestamp::now(), is_fault, why: text::cut(why, 400).to_owned() }.count();
}

/// Counts a fault of the gate's own, and lets the edit through.
pub fn fail_open(fault: &str) -> Reply {
    let fault = text::one_line(fault);
    count(true, &fault);
    Reply::Warn(format!("unitboard's gate had a fault and checked nothing: {fault}"))
}

fn indexed(checkout: &Checkout) -> Result<Vec<Indexed>> {
    Ok(shared::load(&shared::index_file(checkout)?)?.unwrap_or_default())
}

/// Why the checkout may not be edited. In a task's worktree only that task counts.
fn refusal(checkout: &Checkout) -> Result<Option<String>> {
    let own = route::owner_of(checkout);
    let index = if own.is_some() { Vec::new() } else { indexed(checkout)? };
    let latest = READ.iter().flat_map(|&(allowed_edits, most)| {
        let like = index.iter().filter(move |entry| entry.allowed_edits == allowed_edits);
        like.filter_map(|entry| RunDir::open(&entry.dir).ok()).take(most)
    });
    let (mut shut, mut fault) = (None, None);
    for dir in own.into_iter().chain(latest) {
        match Task::read(&dir) {
            Ok(task) if ladder::allows_edits(&task) => return Ok(None),
            Ok(task) => shut = shut.or(Some(task)),
            Err(error) => fault = Some(route::placed_in(&dir, error)),
        }
    }
    let next = match shut.map(|task| (task.id(), ladder::standing(&task).stage())) {
        Some((id, Some(stage))) => format!("Task {id} is at {stage}. Run `unitboard task next {id}`."),
        _ => "Run `unitboard task router` and follow it.".to_owned(),
    };
    fault.map_or(
        Ok(Some(format!("no task here is at implement under a contract that the owner accepted. {next}"))),
        Err,
    )
}

/// Where a write to `path` lands, even by way of folders that do not exist yet.
fn landing(path: &Path) -> PathBuf {
    let step = |so_far: PathBuf, part| match part {
        Component::ParentDir => real(&so_far).parent().map_or(so_far, Path::to_owned),
        _ => so_far.join(part),
    };
    real(&path.components().fold(PathBuf::new(), step))
}

fn before_edit(policy: &Policy, call: &Call) -> Result<Reply> {
    let targets = call.targets();
    if targets.is_empty() {
        return Err(Error::could_not_look("the hook's input names no file", "Upgrade unitboard"));
    }
    let mut edits: Vec<(Checkout, Vec<PathBuf>)> = Vec::new();
    for target in targets {
        let target = landing(&std::path::absolute(&target).at_path(&target)?);
        let Some(checkout) = route::checkout(&target)? else { continue };
        let path = target.trim_prefix(&checkout.top).to_owned();
        match edits.iter_mut().find(|(known, _)| *known == checkout) {
            Some((_, paths)) => paths.push(path),
            None => edits.push((checkout, vec![path])),
        }
    }
    for (checkout, paths) in edits {
        let why = refusal(&checkout)?.map_or_else(|| over_budget(policy, call), |why| Ok(Some(why)))?;
        // Globs are compiled only here, off the path that most edits take.
        if let Some(why) = why
            && let Some(path) = policy.gated(paths)?.first()
        {
            return Ok(
                policy.stop(format!("{} may not be edited: {why}", text::one_line(&path.to_string_lossy())))
            );
        }
    }
    Ok(Reply::Allow)
}

fn over_budget(policy: &Policy, call: &Call) -> Result<Option<String>> {
    let tokens = if policy.budget == 0 { None } else { call.context_tokens().at_path("the transcript")? };
    Ok(tokens.filter(|&tokens| tokens > policy.budget).map(|tokens| {
        format!(
            "this session's context is {tokens} tokens, over its budget of {}. Run `unitboard task handoff --next \
             ACTION`, then have the owner say \"continue\" in a new session.",
            policy.budget
        )
    }))
}

/// For a harness with no hook before an edit, and for edits made through a shell: what git says has changed.
pub fn dirty(policy: &Policy, folder: &Path) -> Result<Reply> {
    let Some(checkout) = route::checkout(folder)? else { return Ok(Reply::Allow) };
    let Some(why) = refusal(&checkout)? else { return Ok(Reply::Allow) };
    let changes = blocking(async {
        let repo = Repo::open(&checkout.top).await?;
        repo.changes(&repo.head().await?, &repo.state(&shared::tasks_folder()?).await?).await
    })?;
    let paths = policy.gated(changes.into_iter().map(|change| change.path.into()).collect())?;
    let named = text::one_line(&text::join(paths.iter().take(LISTED).map(|path| path.display()), ", "));
    let problem = format!("git shows changes to {} ({named}), and {why}", text::count(paths.len(), "file"));
    Ok(if paths.is_empty() {
        Reply::Allow
    } else {
        policy.stop(format!("{problem} Revert nothing that you did not write."))
    })
}

/// The router, and the active tasks of the repository.
fn opening(folder: &Path) -> Result<Reply> {
    let Some(checkout) = route::checkout(folder)? else { return Ok(Reply::Allow) };
    let index = indexed(&checkout)?;
    let dirs: Vec<_> = index.iter().filter_map(|entry| RunDir::open(&entry.dir).ok()).take(LISTED).collect();
    let tasks = route::read(&dirs).0;
    let lines: Vec<_> = tasks
        .iter()
        .map(Summary::of)
        .filter(|task| task.stage.is_some())
        .map(|task| task.to_string())
        .collect();
    let more = if index.len() > LISTED { "\nMore: `unitboard task list`" } else { "" };
    let list = if lines.is_empty() { "none".to_owned() } else { lines.join("\n") };
    Ok(Reply::Tell(format!("{ROUTER}\nActive tasks in this repository:\n{list}{more}")))
}

pub fn answer(policy: &Policy, call: &Call) -> Result<Reply> {
    match call.moment() {
        // An agent that unitboard launched is confined by its launch, where a block would count as a stop.
        _ if std::env::var_os(AGENT_VARIABLE).is_some() => Ok(Reply::Allow),
        Moment::BeforeEdit => before_edit(policy, call),
        Moment::SessionStart => opening(call.folder()),
        Moment::Stop if call.loop_count == 0 => dirty(policy, call.folder()),
        Moment::Stop | Moment::Other => Ok(Reply::Allow),
    }
}
