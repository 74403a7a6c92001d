//! From nothing to a recorded review: its folder, brief and templates, its frozen inputs and its specs.

use std::path::{Path, PathBuf};

use super::derive::{self, Sizes, Source};
use super::freeze::{self, Frozen};
use super::prompt::{self, BUILT_IN};
use super::setup::{self, NewRun};
use super::sources::Gathered;
use crate::rules::brief::BLANK;
use crate::rules::derive::ITEMS;
use crate::rundir::config::Config;
use crate::rundir::layout::BRIEF;
use crate::rundir::{Lock, Result, RunDir, text};

/// What to freeze. All but `evidence` also get units.
#[derive(Clone, Debug, Default)]
pub struct Wanted {
    pub changelog: Option<PathBuf>,
    pub since: Option<String>,
    pub rows: Vec<PathBuf>,
    pub group_by: Option<String>,
    pub files: Vec<String>,
    pub issues: Option<String>,
    pub evidence: Vec<PathBuf>,
}

pub type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);

fn evidence_blank() -> String {
    format!("{BLANK}: one line on each file: what it holds, and how it may mislead>>")
}

/// Makes a review's run directory. With nothing wanted, it is left to be frozen later. Returns what was done.
pub fn init(
    path: &Path,
    new: NewRun,
    question: Option<&str>,
    (wanted, sizes): (&Wanted, Sizes),
    progress: Progress,
) -> Result<(RunDir, Vec<String>)> {
    let templates = BUILT_IN.iter().map(|(name, text)| (prompt::template_file(name), (*text).to_owned()));
    let new = NewRun { files: templates.collect(), ..new };
    setup::create(path, &new, |lock| {
        let repo = Config::read(lock)?.repo;
        let blank = format!("{BLANK}: why the job is run, and its one question>>");
        let values = [
            ("run", text::one_line(&lock.name())),
            (
                "subject",
                repo.as_ref().map_or("the work under review".to_owned(), |repo| {
                    format!("the repository at {}", repo.display())
                }),
            ),
            ("question", question.filter(|words| !words.trim().is_empty()).map_or(blank, str::to_owned)),
            ("evidence", evidence_blank()),
        ];
        lock.write(BRIEF, prompt::fill(BRIEF, include_str!("../../assets/review/BRIEF.md"), &values)?)?;
        let (gathered, sources) = gather(wanted, repo.as_deref())?;
        if gathered.inputs.is_empty() {
            return Ok(Vec::new());
        }
        let mut said = freeze_with(lock, gathered, &sources, progress)?;
        if !sources.is_empty() {
            said.extend(derive::derive_with(lock, &sources, sizes, false)?);
        }
        Ok(said)
    })
}

/// Freezes what is wanted, with whatever is under `mechanical/` already. Returns what was done.
pub fn freeze(dir: &RunDir, wanted: &Wanted, progress: Progress) -> Result<Vec<String>> {
    let lock = dir.lock()?;
    freeze::refuse_frozen(&lock)?;
    let (gathered, sources) = gather(wanted, Config::read(&lock)?.repo.as_deref())?;
    if gathered.inputs.is_empty() && crate::rundir::sums::Record::Inputs.files(&lock)?.0.is_empty() {
        let remedy = "Name some files, or put them under mechanical/";
        return Err(crate::rundir::Error::refused("there is nothing to freeze", remedy));
    }
    freeze_with(&lock, gathered, &sources, progress)
}

fn gather(wanted: &Wanted, repo: Option<&Path>) -> Result<(Gathered, Vec<Source>)> {
    let root = repo.unwrap_or(Path::new("."));
    // A relative path is from the current directory, else from the repository.
    let found = |path: &PathBuf| {
        Some(root.join(path)).filter(|there| !path.exists() && there.exists()).unwrap_or(path.clone())
    };
    let (mut gathered, mut sources) = (Gathered::default(), Vec::new());
    if let Some(path) = wanted.changelog.as_ref().map(found) {
        let name = match &wanted.since {
            Some(since) => gathered.changelog_since(&path, since),
            None => gathered.path(&path),
        };
        sources.push(Source::Changelog(Some(name?.to_string_lossy().into_owned())));
    }
    for path in wanted.rows.iter().map(found) {
        let file = gathered.path(&path)?.to_string_lossy().into_owned();
        sources.push(Source::Rows { file, group_by: wanted.group_by.clone() });
    }
    if !wanted.files.is_empty() {
        gathered.tree(root, &wanted.files)?;
        sources.push(Source::Files(Vec::new()));
    }
    if let Some(label) = &wanted.issues {
        gathered.issues(root, label)?;
        sources.push(Source::Issues);
    }
    wanted.evidence.iter().map(found).try_for_each(|path| gathered.path(&path).map(drop))?;
    Ok((gathered, sources))
}

fn freeze_with(
    lock: &Lock,
    gathered: Gathered,
    sources: &[Source],
    progress: Progress,
) -> Result<Vec<String>> {
    let brief = lock.read_text(BRIEF)?.filter(|brief| brief.contains(&evidence_blank()));
    let frozen = freeze::freeze(lock, &gathered.inputs, progress)?;
    let fill = |brief: String| {
        lock.write(BRIEF, brief.replace(&evidence_blank(), &evidence(&frozen, sources))).err()
    };
    // The freeze stands, and `unitboard brief` will not pass the blank.
    let unfilled = brief
        .and_then(fill)
        .map(|error| format!("The EVIDENCE of {BRIEF} is left blank: {}.", error.problem));
    let size = indicatif::HumanBytes(frozen.bytes);
    Ok([
        vec![format!("Froze {} ({size}).", text::count(frozen.names.len(), "file"))],
        gathered.notes,
        Vec::from_iter(unfilled),
    ]
    .concat())
}

/// A line of the brief for each thing directly under `mechanical/`.
fn evidence(frozen: &Frozen, sources: &[Source]) -> String {
    let mut lines: Vec<String> = Vec::new();
    for name in &frozen.names {
        let top = name.iter().next().unwrap_or_default().to_string_lossy();
        let is_table = |source: &Source| matches!(source, Source::Rows { file, .. } if *file == top);
        let line = match &*top {
            ITEMS => format!("{top}/: copies of the files under review, at their own paths."),
            _ if name.iter().nth(1).is_some() => format!("{top}/: a folder of further evidence."),
            "issues.txt" => format!("{top}: the numbers of the issues under review."),
            _ if top.starts_with("issue-") && top.ends_with(".json") => {
                "issue-<n>.json: each issue's title, opening text and labels, without its comments."
                    .to_owned()
            }
            _ if sources.contains(&Source::Changelog(Some(top.to_string()))) => {
                format!("{top}: the changelog. It is its authors' own account, and may leave changes out.")
            }
            _ if sources.iter().any(is_table) => {
                format!("{top}: a table. Cite a row by its line in the file.")
            }
            _ => format!("{top}: further evidence."),
        };
        let line = text::one_line(&line);
        lines.extend((lines.last() != Some(&line)).then_some(line));
    }
    lines.join("\n")
}
