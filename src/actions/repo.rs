//! The state of the repository under review, before the first launch and after each.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::rundir::{Error, Lock, Result, RunDir, Tag, sums, text};

pub const FOLDER: &str = "repo";

/// Each part of the state, with what a difference in it means. `status` alone sees neither a commit nor a
/// further edit to a file that was changed already.
const PARTS: [(&str, &str); 3] = [
    ("head", "the repository's HEAD has moved"),
    ("status", "the repository's status has changed"),
    ("edits", "the repository's uncommitted edits have changed"),
];

type State = [String; 3];

fn before_file(part: &str) -> String {
    format!("{FOLDER}/{part}-before.txt")
}

fn after_file(part: &str, tag: &str) -> String {
    format!("{FOLDER}/{part}-after-{tag}.txt")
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
    let [head, status] = [head, status].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Ok(Some([head, status, sums::hex_hash(edits) + "\n"]))
}

pub fn is_recorded(dir: &RunDir) -> bool {
    dir.join(before_file("head")).exists()
}

/// Records the state unless it is on record already. Returns whether there is a record: a plain folder has none.
pub fn record_before(lock: &Lock, repo: &Path) -> Result<bool> {
    if !is_recorded(lock)
        && let Some(state) = state(repo)?
    {
        // The head goes last, since it is what marks the record as made.
        PARTS
            .iter()
            .zip(state)
            .rev()
            .try_for_each(|((part, _), text)| lock.write(&before_file(part), text))?;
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
    let now = state(repo)?.unwrap_or_default();
    PARTS.iter().zip(&now).try_for_each(|((part, _), text)| lock.write(&after_file(part, tag), text))?;
    differences(lock, now.map(Some), |part| after_file(part, tag))
}

/// How the state on record after `tag` differs from the state before. `None` if there is no such record.
pub fn recorded_after(dir: &RunDir, tag: &str) -> Result<Option<Vec<Error>>> {
    let [head, status, edits] = PARTS.map(|(part, _)| dir.read_text(&after_file(part, tag)));
    let Some(head) = head? else { return Ok(None) };
    differences(dir, [Some(head), status?, edits?], |part| after_file(part, tag)).map(Some)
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
            let remedy = "Find what changed it, and put it back before anything else runs";
            found.push(Error::refused(problem, remedy).in_file(file(part)));
        }
    }
    Ok(found)
}
