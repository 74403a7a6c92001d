//! Classing each changed hunk, and taking out those that the contract does not require.

use serde::Serialize;

use super::desk::Desk;
use crate::rules::task::review;
use crate::rundir::task::history::HunkClass;
use crate::rundir::task::{Event, Stage};
use crate::rundir::{Error, Result, text};
use crate::runner::agent::real;
use crate::runner::git::Hunk;

#[derive(Serialize)]
pub struct Row {
    pub id: String,
    pub class: Option<HunkClass>,
    pub path: String,
    pub text: String,
    #[serde(skip)]
    hunk: Hunk,
}

pub async fn list(desk: &Desk) -> Result<Vec<Row>> {
    let classes = review::classes(&desk.task);
    let row = |hunk: Hunk| {
        let (text, path) = (hunk.text(), hunk.path.clone());
        let id = review::hunk_id(&path, &text);
        Row { class: classes.get(id.as_str()).copied(), id, path, text, hunk }
    };
    Ok(desk.code()?.hunks().await?.into_iter().map(row).collect())
}

/// Passes a change whose hunks are all classed and, for review, all required. Returns their ids.
pub(super) async fn exit_gate(desk: &Desk, stage: Stage) -> Result<Vec<String>> {
    let rows = list(desk).await?;
    let none_of = |fault: &str, remedy: &str, has_fault: &dyn Fn(&Row) -> bool| {
        let faulty: Vec<_> = rows.iter().filter(|row| has_fault(row)).collect();
        let named = text::join(faulty.iter().take(8).map(|row| format!("{} in {}", row.id, row.path)), ", ");
        let problem = format!("{stage} waits on {} {fault}: {named}", text::count(faulty.len(), "hunk"));
        if faulty.is_empty() { Ok(()) } else { Err(Error::refused(problem, remedy)) }
    };
    if rows.is_empty() {
        let problem = format!("nothing has changed in {}", desk.code()?.folder().display());
        return Err(Error::refused(problem, "Make the change there"));
    } else if !desk.task.brief.profile.changes_code() {
        return Ok(Vec::new());
    }
    none_of("with no class", "Run `unitboard task hunks`, then `unitboard task class`", &|row| {
        row.class.is_none()
    })?;
    if stage == Stage::Review {
        none_of("not required", "Run `unitboard task trim`", &|row| row.class != Some(HunkClass::Required))?;
    }
    Ok(rows.into_iter().map(|row| row.id).collect())
}

/// `ids` may also name files, for all their hunks: from the top of the worktree, or as the shell would find them.
pub async fn class(desk: &mut Desk, class: HunkClass, ids: &[String]) -> Result<Vec<String>> {
    let rows = list(desk).await?;
    let top = real(desk.code()?.folder());
    let from_top = |id: &String| {
        let from_here = std::path::absolute(id).ok().map(|path| real(&path));
        let inside = from_here.as_ref().and_then(|path| path.strip_prefix(&top).ok());
        inside.map_or_else(
            || id.trim_start_matches("./").to_owned(),
            |path| path.to_string_lossy().into_owned(),
        )
    };
    let names = |row: &Row, id: &String| row.id == *id || row.path == *id;
    let is_listed = |id: &String| rows.iter().any(|row| names(row, id));
    let ids: Vec<_> = ids.iter().map(|id| if is_listed(id) { id.clone() } else { from_top(id) }).collect();
    if let Some(unknown) = ids.iter().find(|id| !is_listed(id)) {
        return Err(Error::refused(
            format!("{unknown} is no hunk or file of the change"),
            "Run `unitboard task hunks`",
        ));
    }
    let (named, others): (Vec<_>, Vec<_>) =
        rows.into_iter().partition(|row| ids.iter().any(|id| names(row, id)));
    let left = others.iter().filter(|row| row.class.is_none()).count();
    let line = format!("Classed {}; {left} with no class.", text::count(named.len(), "hunk"));
    let (contract, hunks) =
        (desk.task.contract_sha256().to_owned(), named.into_iter().map(|row| row.id).collect());
    desk.record(Event::Classed { contract, class, hunks });
    Ok(vec![line])
}

/// Reverts the optional and unrelated hunks, after saving them.
pub async fn trim(desk: &mut Desk) -> Result<Vec<String>> {
    let rows = list(desk).await?.into_iter();
    let spare: Vec<Hunk> = rows
        .filter(|row| row.class.is_some_and(|class| class != HunkClass::Required))
        .map(|row| row.hunk)
        .collect();
    let code = desk.code()?;
    let Some(worktree) = code.worktree.as_ref().filter(|_| !spare.is_empty()) else {
        return Err(Error::refused(
            "no hunk in a worktree of this task is optional or unrelated",
            "Run `unitboard task hunks`",
        ));
    };
    let before = code.tree.clone();
    let saved =
        code.workspace.save_diff(&format!("before-trim-{}", before.short()), &code.base, &before).await?;
    worktree.revert(&spare).await?;
    desk.look().await?;
    let (count, saved) = (text::count(spare.len(), "hunk"), desk.lock.join(saved));
    Ok(vec![format!(
        "Took out {count}. The change as it was is git tree {}, shown in {}.",
        before.short(),
        saved.display()
    )])
}
