//! Proving a criterion: running its command or keeping its artifact, tied to the state of the code.

use std::collections::BTreeSet;
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;

use super::desk::{Code, Desk, Settled};
use super::panes;
use crate::rules::task::proof::{self, Offer};
use crate::rundir::task::Event;
use crate::rundir::task::contract::{Criterion, ProofClass};
use crate::rundir::task::history::{self, Kept, Proof};
use crate::rundir::{AtPath, Error, Result, RunDir, files, ids, layout, sums, text};
use crate::runner::agent::{Check, Exit, Supervisor};
use crate::runner::git::ObjectId;
use crate::runner::workspace::blocking;

const MAX_FILE: u64 = 1 << 30;
/// How much of a failed command's output is printed.
const TAIL: u64 = 2000;

#[derive(Default)]
pub struct Request {
    pub criterion: String,
    /// May be left out where the contract fixes the command.
    pub class: Option<ProofClass>,
    pub command: Vec<String>,
    pub artifact: Option<PathBuf>,
    pub recording: Option<PathBuf>,
}

fn folder() -> String {
    format!("{}/{}/proofs", layout::RUNS, history::tag())
}

fn hash(path: &Path) -> Result<String> {
    sums::hash_file(path, &mut Vec::new()).map(hex::encode).at_path(path)
}

/// The hash of a file that may be kept as evidence.
fn admit(desk: &Desk, path: &Path, is_recording: bool) -> Result<String> {
    let check = || {
        let (file, metadata) = files::open(path).at_path(path)?;
        let mut head = Vec::new();
        file.take(4096).read_to_end(&mut head).at_path(path)?;
        if !(1..=MAX_FILE).contains(&metadata.len()) {
            return Err(Error::refused("this file is empty or over 1 GiB", "Attach another"));
        } else if is_recording && !proof::is_recording(&head) {
            return Err(Error::refused(
                "this is not a recording",
                "Attach an MP4, MOV, WebM, Ogg, GIF or asciicast file",
            ));
        }
        let modified =
            metadata.modified().ok().and_then(|time| Timestamp::try_from(time).ok()).unwrap_or_default();
        let sha256 = hash(path)?;
        proof::admit_file(&desk.task, &sha256, modified).map(|()| sha256)
    };
    check().map_err(|error| error.in_file(path.to_string_lossy()))
}

fn keep(dir: &RunDir, path: &Path, sha256: String) -> Result<Kept> {
    let name = ids::made_safe(&path.file_name().unwrap_or_default().to_string_lossy());
    let file = format!("{}/{}-{}", folder(), &sha256[..12], &name[name.len().saturating_sub(80)..]);
    let copy = || {
        std::fs::create_dir_all(dir.join(folder()))?;
        // Through a temporary file, because `path` may be the kept copy itself.
        let mut staged = tempfile::NamedTempFile::new_in(dir.join(folder()))?;
        std::io::copy(&mut files::open(path)?.0, &mut staged)?;
        staged.persist(dir.join(&file)).map_err(|lost| lost.error)
    };
    copy().at_path(path)?;
    Ok(Kept { file, sha256 })
}

/// The command to run, if the proof is one.
fn command_for(criterion: &Criterion, request: &Request) -> Result<Option<Vec<String>>> {
    let id = &criterion.id;
    let (problem, remedy) = match (&criterion.command, request.command.is_empty(), &request.artifact) {
        (Some(fixed), true, None) => return Ok(Some(["sh", "-c", fixed].map(str::to_owned).to_vec())),
        (Some(_), ..) => (format!("the contract fixes the command for {id}"), "Give no command or artifact"),
        (None, true, None) => {
            (format!("a statement is not proof of {id}"), "Give a command after --, or an --artifact")
        }
        _ if request.class.is_none() => {
            (format!("this proof of {id} has no class"), "Say what it is with --class")
        }
        (None, false, None) => return Ok(Some(request.command.clone())),
        (None, true, Some(_)) => return Ok(None),
        (None, false, Some(_)) => (format!("{id} is given a command and an artifact"), "Give one"),
    };
    Err(Error::refused(problem, remedy))
}

/// Runs `argv` with the task unlocked, so that the owner can answer meanwhile. Returns any failure.
async fn run(desk: Desk, argv: &[String], output: &str) -> Result<Option<String>> {
    let (dir, cwd) = (desk.task.dir.clone(), desk.code()?.folder().to_owned());
    let time_limit = Duration::from_secs_f64(desk.config.limits.minutes * 60.0);
    drop(desk);
    std::fs::create_dir_all(dir.join(folder())).at_path(folder())?;
    let supervisor = Supervisor::start(&dir.join(folder()).join("commands.lock"))?;
    let check = Check { argv: argv.to_vec(), cwd, output: dir.join(output), time_limit };
    Ok(match supervisor.run_check(check, std::future::pending()).await? {
        Exit::Code(0) => None,
        Exit::Code(code) => Some(format!("it exited with code {code}")),
        Exit::TimedOut | Exit::Cancelled => Some("it was ended at the time limit".to_owned()),
    })
}

fn tail(path: &Path) -> std::io::Result<String> {
    let (file, metadata) = files::open(path)?;
    let mut bytes = vec![0; metadata.len().min(TAIL) as usize];
    file.read_exact_at(&mut bytes, metadata.len().saturating_sub(TAIL))?;
    Ok(String::from_utf8_lossy_owned(bytes))
}

/// Why a proof fails when the code is no longer `before`, with the files and folders at the top that differ.
async fn changed_meanwhile(code: &Code, before: &ObjectId) -> Result<String> {
    let changes = code.workspace.repo.changes(before, &code.tree).await?;
    let tops: BTreeSet<_> =
        changes.iter().filter_map(|change| change.path.split_inclusive('/').next()).collect();
    let named = text::one_line(&text::join(tops.iter().take(8), ", "));
    Ok(format!("the code changed while it ran, in {named}; have git ignore what it writes"))
}

/// Records a proof, good or bad, and says whether the criterion is now proven.
pub fn prove(dir: &RunDir, request: &Request) -> Result<(Settled, bool)> {
    blocking(async {
        let mut desk = Desk::open(dir).await?;
        let before = desk.code()?.tree.clone();
        let tree = before.to_string();
        let criteria: Vec<_> =
            proof::standings(&desk.task).into_iter().map(|(criterion, _)| criterion).collect();
        let criterion = criteria
            .iter()
            .find(|found| found.id.eq_ignore_ascii_case(&request.criterion))
            .ok_or_else(|| {
                let ids = text::join(criteria.iter().map(|criterion| &criterion.id), ", ");
                Error::refused(
                    format!("{} is not a criterion of the contract", request.criterion),
                    format!("Name one of: {ids}"),
                )
            })?;
        let (class, command) = (request.class.unwrap_or(criterion.class), command_for(criterion, request)?);
        let artifact = request
            .artifact
            .as_ref()
            .map(|path| Ok::<_, Error>((path, admit(&desk, path, false)?)))
            .transpose()?;
        let argv = command.as_deref().unwrap_or_default();
        let offer = artifact.as_ref().map_or(Offer::Command(argv), |(_, sha256)| Offer::Artifact { sha256 });
        proof::admit(&desk.task, criterion, class, offer)?;
        let output = format!("{}/{}-{}.log", folder(), criterion.id, Timestamp::now().as_microsecond());
        let mut failure = None;
        if artifact.is_none() {
            failure = run(desk, argv, &output).await?;
            desk = Desk::open(dir).await?;
        }
        if desk.task.tree() != Some(&tree) {
            failure = Some(changed_meanwhile(desk.code()?, &before).await?);
        }
        // Looked at only now, because the command may be what makes it.
        let recording = request.recording.as_ref().filter(|_| failure.is_none());
        let recording = recording.map(|path| keep(dir, path, admit(&desk, path, true)?)).transpose()?;
        let evidence = match artifact {
            Some((path, sha256)) => keep(dir, path, sha256)?,
            None => Kept { sha256: hash(&dir.join(&output))?, file: output.clone() },
        };
        let shown = failure.as_ref().map(|_| tail(&dir.join(&output)).at_path(&output)).transpose()?;
        let (at, criterion_sha256) = (Timestamp::now(), criterion.sha256());
        let id = criterion.id.clone();
        desk.record(Event::Proved(Proof {
            at,
            criterion: id,
            criterion_sha256,
            class,
            tree,
            command,
            evidence,
            recording,
            failure,
        }));
        desk.look().await?;
        let found = proof::standing(&desk.task, criterion);
        let mut lines: Vec<String> = shown.iter().flat_map(|tail| panes::quoted(tail)).collect();
        lines.push(panes::proof_line(criterion, &found));
        let is_proven = found.is_proven();
        Ok((Settled { lines, ..desk.settle().await? }, is_proven))
    })
}
