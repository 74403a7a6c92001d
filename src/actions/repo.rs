//! The state of the repository under review, before the first launch and after each.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::rundir::{AtPath, Error, Lock, Result, RunDir, Tag, sums, text};

pub const FOLDER: &str = "repo";

/// Each part of the state, with what a difference in it means. `status` alone sees neither a commit nor a
/// further edit to a file that was changed already.
const PARTS: [(&str, &str); 3] = [
    ("head", "the repository's HEAD has moved"),
    ("status", "the repository's status has changed"),
    ("edits", "the repository's uncommitted edits have changed"),
];

type State = [String; 3];

/// One line for each time that a new state was accepted.
const ACCEPTED: &str = "repo/accepted.txt";

fn before_file(part: &str) -> String {
    format!("{FOLDER}/{part}-before.txt")
}

fn after_file(folder: &str, part: &str, tag: &str) -> String {
    format!("{folder}/{part}-after-{tag}.txt")
}

/// Where the records made before the `n`th accepted state are kept.
fn earlier_folder(n: usize) -> String {
    format!("{FOLDER}/earlier-{n}")
}

/// Runs git so that it writes nothing and starts no hook. Exit code 1 is an empty answer.
fn git(repo: &Path, arguments: &[&str]) -> Result<Vec<u8>> {
    let mut command = Command::new("git");
    // Inherited from a hook or an alias, these would point git at another repository.
    let inherited = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    for name in inherited.filter(|name| name.starts_with("GIT_") && !name.starts_with("GIT_CONFIG")) {
        command.env_remove(name);
    }
    command.args([
        "--no-optional-locks",
        "-c",
        "core.hooksPath=/dev/null",
        "-c",
        "core.fsmonitor=false",
        "-C",
    ]);
    let failed = |why: &str| {
        Error::could_not_look(format!("git failed: {}", text::one_line(why)), "Put that right and try again")
            .in_file(repo.to_string_lossy())
    };
    let ran = command.arg(repo).args(arguments).stdin(Stdio::null()).output();
    let output = ran.map_err(|error| failed(&error.to_string()))?;
    match output.status.code() {
        Some(0) => Ok(output.stdout),
        Some(1) if output.stderr.is_empty() => Ok(Vec::new()),
        _ => Err(failed(text::cut(&String::from_utf8_lossy(&output.stderr), 400))),
    }
}

/// The files under `folder` that git tracks although an ignore pattern matches them.
pub(super) fn tracked_though_ignored(folder: &Path) -> Result<Vec<PathBuf>> {
    let names = git(folder, &["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"])?;
    let names = names.split(|&byte| byte == 0).filter(|name| !name.is_empty());
    Ok(names.map(|name| OsStr::from_bytes(name).into()).collect())
}

/// `None` for a folder that is in no git repository.
fn state(repo: &Path) -> Result<Option<State>> {
    let repo = RunDir::open(repo)?;
    let repo = repo.root();
    if !repo.join(".git").exists() && super::setup::repository_around(repo).is_none() {
        return Ok(None);
    }
    let head = git(repo, &["rev-parse", "--quiet", "--verify", "HEAD"])?;
    let status = git(repo, &["status", "--porcelain"])?;
    let is_clean = head.is_empty() || status.is_empty();
    let edits =
        if is_clean { Vec::new() } else { git(repo, &["diff-index", "--patch", "--full-index", "HEAD"])? };
    let [head, status] = [head, status].map(String::from_utf8_lossy_owned);
    Ok(Some([head, status, sums::hex_hash(edits) + "\n"]))
}

pub fn is_recorded(dir: &RunDir) -> bool {
    dir.join(before_file("head")).exists()
}

fn write_before(lock: &Lock, state: State) -> Result<()> {
    // The head goes last, since it is what marks the record as made.
    PARTS.iter().zip(state).rev().try_for_each(|((part, _), text)| lock.write(&before_file(part), text))
}

/// Records the state unless it is on record already. Returns whether there is a record: a plain folder has none.
pub fn record_before(lock: &Lock, repo: &Path) -> Result<bool> {
    if !is_recorded(lock) {
        state(repo)?.into_iter().try_for_each(|state| write_before(lock, state))?;
    }
    Ok(is_recorded(lock))
}

/// How the repository now differs from the record.
pub fn compare(dir: &RunDir, repo: &Path) -> Result<Vec<Error>> {
    differences(dir, state(repo)?.unwrap_or_default().map(Some), before_file)
}

/// Records the state after the launch `tag`, and returns how it differs from the state before the first.
pub fn compare_after(lock: &Lock, repo: &Path, tag: &Tag) -> Result<Vec<Error>> {
    if !is_recorded(lock) {
        return Ok(Vec::new());
    }
    let (now, file) = (state(repo)?.unwrap_or_default(), |part: &str| after_file(FOLDER, part, tag));
    PARTS.iter().zip(&now).try_for_each(|((part, _), text)| lock.write(&file(part), text))?;
    differences(lock, now.map(Some), file)
}

/// Makes the present state the one to compare with, and keeps the old records. Returns the line that says so.
pub fn accept(lock: &Lock, repo: &Path, why: &str) -> Result<String> {
    let now = state(repo)?.unwrap_or_default();
    let changes = differences(lock, now.clone().map(Some), before_file)?;
    if changes.is_empty() || why.trim().is_empty() {
        let problem = if changes.is_empty() {
            "the repository does not differ from a record"
        } else {
            "no reason is given"
        };
        return Err(Error::refused(problem, "Accept only a change that you can account for").in_file(FOLDER));
    }
    let earlier = earlier_folder(accepted(lock).len() + 1);
    let entries = std::fs::read_dir(lock.join(FOLDER)).at_path(FOLDER)?.flatten();
    let names: Vec<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    for name in names.iter().filter(|name| name.contains("-before.") || name.contains("-after-")) {
        lock.write(
            &format!("{earlier}/{name}"),
            lock.read(&format!("{FOLDER}/{name}"))?.unwrap_or_default(),
        )?;
    }
    let what = text::join(changes.iter().map(|change| &change.problem), "; ");
    let line = text::one_line(&format!(
        "{}: {what}. Accepted by the lead: \"{why}\" ({earlier})",
        crate::rundir::today()
    ));
    lock.append(ACCEPTED, &line)?;
    for name in names.iter().filter(|name| name.contains("-after-")) {
        std::fs::remove_file(lock.join(FOLDER).join(name)).at_path(FOLDER)?;
    }
    write_before(lock, now)?;
    Ok(line)
}

pub fn accepted(dir: &RunDir) -> Vec<String> {
    match dir.read_text(ACCEPTED) {
        Ok(text) => text.unwrap_or_default().lines().map(str::to_owned).collect(),
        Err(error) => vec![error.to_string()],
    }
}

/// How the state on record after `tag` differs from the state before. `None` if there is no such record.
///
/// A difference that has been accepted since is no longer one.
pub fn recorded_after(dir: &RunDir, tag: &str) -> Result<Option<Vec<Error>>> {
    let file = |part: &str| after_file(FOLDER, part, tag);
    let [head, status, edits] = PARTS.map(|(part, _)| dir.read_text(&file(part)));
    let Some(head) = head? else {
        let mut earlier = (1..=accepted(dir).len()).map(earlier_folder);
        return Ok(earlier.any(|folder| dir.join(after_file(&folder, "head", tag)).exists()).then(Vec::new));
    };
    differences(dir, [Some(head), status?, edits?], file).map(Some)
}

fn differences(dir: &RunDir, now: [Option<String>; 3], file: impl Fn(&str) -> String) -> Result<Vec<Error>> {
    let mut found = Vec::new();
    for ((part, problem), now) in PARTS.iter().zip(now) {
        let Some((before, now)) = dir.read_text(&before_file(part))?.zip(now) else { continue };
        let [before, now] = [&before, &now]
            .map(|text| text.lines().map(str::trim_end).collect::<std::collections::BTreeSet<_>>());
        if before != now && (*part != "edits" || found.is_empty()) {
            let lines =
                crate::rules::drafts::listing(before.symmetric_difference(&now).map(|line| line.trim()));
            let problem =
                if *part == "status" { format!("{problem}: {lines}") } else { (*problem).to_owned() };
            let remedy = "Put it back, or if no agent did it, run `unitboard repo --accept REASON`";
            found.push(Error::refused(problem, remedy).in_file(file(part)));
        }
    }
    Ok(found)
}
