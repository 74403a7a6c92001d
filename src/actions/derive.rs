//! Deriving specs from the frozen inputs, and proving what they cover.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use super::{record, sources};
use crate::board;
use crate::rules::derive::{ITEMS, Survey, ranges};
use crate::rules::drafts;
use crate::rules::release::Vouched;
use crate::rundir::layout::{CONFIG, MECHANICAL, SPECS, WORK_SUMS};
use crate::rundir::specs::{Cluster, Pointers, Spec};
use crate::rundir::sums::Record;
use crate::rundir::{Error, Lock, Result, Run, RunDir, changelog, files, ids, table, text};

/// The units in a kind's first cluster, which is meant to be the pilot.
const PILOT: usize = 4;

/// Names are under `mechanical/`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// The run's source, if none is named.
    Changelog(Option<String>),
    Rows {
        file: String,
        group_by: Option<String>,
    },
    /// Those under `items/`, if there is no pattern.
    Files(Vec<String>),
    Issues,
}

#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    /// Entries or rows for each unit.
    pub chunk: usize,
    /// Units for each cluster.
    pub cluster: usize,
}

/// Hands over the text of a frozen file whose lines are pointed at.
fn with_lines<T>(dir: &RunDir, name: &str, parse: impl FnOnce(&str) -> T) -> Result<T> {
    let missing = || files::missing(name, "Name a frozen file by its path under mechanical/");
    let bytes = dir.read(name)?.ok_or_else(missing)?;
    let text = text::decode_lines(name, &bytes)?;
    if memchr::memchr(0, &bytes).is_some() {
        let error = Error::refused("this is not a text file", "Export it as UTF-8 text, a table as CSV");
        return Err(error.in_file(name));
    }
    Ok(parse(&text))
}

/// The frozen files, by their paths under `mechanical/`.
fn frozen(dir: &RunDir) -> Result<Vec<PathBuf>> {
    let names = Record::Inputs.read(dir)?.unwrap_or_default().hashes.into_keys();
    let mut names: Vec<_> =
        names.filter_map(|name| Some(name.strip_prefix(MECHANICAL).ok()?.to_owned())).collect();
    names.sort_unstable();
    Ok(names)
}

fn about_lines(what: &str, lines: &[u32]) -> Option<String> {
    (!lines.is_empty())
        .then(|| format!("{what}: {} {}", if lines.len() == 1 { "line" } else { "lines" }, ranges(lines)))
}

fn of_changelog(dir: &RunDir, source: String) -> Result<Survey> {
    let log = with_lines(dir, &source, changelog::parse)?;
    let mut survey = Survey { name: "cl", noun: "entries", source, ..Survey::default() };
    for (release, entries) in log.by_release() {
        let lines = entries.iter().map(|entry| entry.line).collect();
        survey.items.push(Pointers::Cl { release: release.into(), lines });
    }
    survey.prose.extend(log.entries.iter().filter(|entry| !entry.is_bullet).map(|entry| entry.line));
    let (bullets, prose) = (log.entries.len() - survey.prose.len(), survey.prose.len());
    let counts = [(bullets, "bullet"), (prose, "paragraph"), (log.releases.len(), "release")];
    survey.notes.push(text::join(counts.map(|(n, noun)| text::count(n, noun)), ", "));
    survey.notes.extend(about_lines("left out, as the introduction", &log.introduction));
    survey.notes.extend(about_lines("bullets in code blocks, read with the entry around them", &log.in_code));
    survey.notes.extend(about_lines("left out, as headings", &log.headings));
    survey.notes.extend(about_lines("left out, as links, rules and comments", &log.markup));
    Ok(survey)
}

fn of_rows(dir: &RunDir, file: &str, group_by: Option<&str>) -> Result<Survey> {
    let source = format!("{MECHANICAL}/{file}");
    let table = with_lines(dir, &source, |text| table::parse(&source, text))??;
    let column = match group_by {
        Some("none") => None,
        Some(wanted) => Some(table.column(&source, wanted)?),
        None => (table.header.cells.len() > 1).then_some(1),
    };
    let mut survey = Survey { name: "rows", noun: "rows", source, ..Survey::default() };
    let mut groups: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    for row in &table.rows {
        let group = column.map_or("all", |column| row.cells.get(column).map_or("", String::as_str));
        groups.entry(text::cut(group, 200)).or_default().push(row.lines.clone());
    }
    let grouping =
        column.map_or("no column".to_owned(), |column| format!("{:?}", table.header.cells[column]));
    survey.notes.push(format!("{} by {grouping}", text::count(groups.len(), "group")));
    survey.notes.extend(odd_groups(&groups));
    for (group, lines) in
        groups.into_iter().flat_map(|(group, rows)| rows.into_iter().map(move |row| (group, row)))
    {
        survey.items.push(Pointers::Rows { file: file.into(), group: group.into(), rows: lines.collect() });
    }
    let long = table.rows.iter().filter(|row| row.lines.start() != row.lines.end());
    let headings = text::one_line(text::cut(&table.header.cells.join(", "), 120));
    let header = about_lines("left out, as the header", &Vec::from_iter(table.header.lines.clone()));
    survey.notes.extend(header.map(|note| format!("{note} ({headings})")));
    survey.notes.extend(about_lines("left out, as standing above the header", &table.above));
    survey.notes.extend(about_lines(
        "a quoted cell runs on from",
        &Vec::from_iter(long.map(|row| *row.lines.start())),
    ));
    Ok(survey)
}

/// Groups that are probably slips: rows with no value, such as a total, and near spellings of one name.
fn odd_groups(groups: &BTreeMap<&str, Vec<RangeInclusive<u32>>>) -> Vec<String> {
    let blank: Vec<u32> = groups.get("").into_iter().flatten().map(|lines| *lines.start()).collect();
    let mut spellings: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for name in groups.keys().filter(|name| !name.is_empty()) {
        let letters = name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        spellings.entry(letters).or_default().push(name);
    }
    let alike =
        drafts::listing(spellings.values().filter(|names| names.len() > 1).map(|names| format!("{names:?}")));
    let alike = (!alike.is_empty()).then(|| format!("kept apart, though spelled alike: {alike}"));
    about_lines("in a group with no name", &blank).into_iter().chain(alike).collect()
}

fn of_files(dir: &RunDir, patterns: &[String]) -> Result<Survey> {
    let (mut names, mut source) = (frozen(dir)?, MECHANICAL.to_owned());
    if patterns.is_empty() {
        names.retain(|name| name.starts_with(ITEMS));
        source = format!("{MECHANICAL}/{ITEMS}");
    } else {
        names = sources::picked(&dir.join(MECHANICAL), patterns, names)?;
    }
    let mut survey = Survey { name: "files", noun: "files", source, ..Survey::default() };
    for name in names {
        let unnamed = || {
            Error::refused("this name is not UTF-8", "Rename it, or leave it out")
                .in_file(name.to_string_lossy())
        };
        survey.items.push(Pointers::File { path: name.to_str().ok_or_else(unnamed)?.into() });
    }
    Ok(survey)
}

fn of_issues(dir: &RunDir) -> Result<Survey> {
    let number = |name: &PathBuf| ids::number(name.to_str()?.strip_circumfix("issue-", ".json")?);
    let numbers: BTreeSet<u64> = frozen(dir)?.iter().filter_map(number).collect();
    let mut survey =
        Survey { name: "issues", noun: "issues", source: MECHANICAL.to_owned(), ..Survey::default() };
    let list = format!("{MECHANICAL}/issues.txt");
    let listed = dir.read_text(&list)?.unwrap_or_default();
    let lost = drafts::listing(
        listed.split_whitespace().filter_map(ids::number).filter(|n: &u64| !numbers.contains(n)),
    );
    if !lost.is_empty() {
        return Err(Error::refused(
            format!("these issues are listed and not frozen: {lost}"),
            "Start a new run",
        )
        .in_file(list));
    }
    numbers.into_iter().for_each(|n| survey.items.push(Pointers::Issue { n }));
    Ok(survey)
}

/// `name` less the way to `mechanical/`, which a shell's completion puts ahead of it.
fn under_mechanical(dir: &RunDir, name: &str) -> String {
    let real = Path::new(name).canonicalize().unwrap_or_default();
    let inside =
        real.strip_prefix(dir.join(MECHANICAL)).or_else(|_| Path::new(name).strip_prefix(MECHANICAL));
    inside.map_or(name.trim_start_matches("./").to_owned(), |inside| inside.to_string_lossy().into_owned())
}

fn survey(dir: &RunDir, run: &Run, source: &Source) -> Result<Survey> {
    match source {
        Source::Changelog(named) => {
            let current = run.config.source(dir);
            let has_specs = run.work.specs().any(|spec| spec.kind() == "cl");
            let named = named.as_ref().map(|name| format!("{MECHANICAL}/{}", under_mechanical(dir, name)));
            match (named, current) {
                (Some(named), Some(current))
                    if named != current && (has_specs || run.config.source.is_some()) =>
                {
                    let problem = format!("this run's changelog is {current}, and a run has only one");
                    Err(Error::refused(problem, "Review the other in a run of its own").in_file(named))
                }
                (Some(source), _) | (_, Some(source)) => of_changelog(dir, source),
                _ => Err(Error::refused("the files do not say which input is the changelog", "Name it")
                    .in_file(MECHANICAL)),
            }
        }
        Source::Rows { file, group_by } => of_rows(dir, &under_mechanical(dir, file), group_by.as_deref()),
        Source::Files(patterns) => of_files(dir, patterns),
        Source::Issues => of_issues(dir),
    }
}

/// Derives and records specs for whatever in `source` no spec covers yet. Returns the proof, and what was done.
pub fn derive(dir: &RunDir, source: &Source, sizes: Sizes, is_trial: bool) -> Result<Vec<String>> {
    let lock = dir.lock()?;
    Record::Inputs.verify(&lock)?;
    derive_with(&lock, std::slice::from_ref(source), sizes, is_trial)
}

/// The same for inputs that are known to match their record. A trial writes nothing.
pub fn derive_with(lock: &Lock, sources: &[Source], sizes: Sizes, is_trial: bool) -> Result<Vec<String>> {
    let mut run = board::read_for(lock, []);
    run.sound_config()?;
    run.work.sound()?;
    let (recorded, mut said, mut names_source) = (run.work.clone(), Vec::new(), None);
    for source in sources {
        let survey = survey(lock, &run, source)?;
        let specs = survey.specs(&run.work, sizes.chunk);
        if specs.is_empty() {
            let problem =
                if survey.items.is_empty() { "there are no" } else { "specs already cover all of its" };
            let error = Error::refused(format!("{problem} {}", survey.noun), "There is nothing to derive");
            return Err(error.in_file(survey.source));
        }
        let proof = survey.prove(run.work.specs().chain(&specs));
        said.push(survey.sum_up(&proof));
        said.extend(survey.notes.iter().map(|note| format!("  {note}")));
        if matches!(source, Source::Changelog(_)) && run.config.source.is_none() {
            run.config.source = survey.source.strip_prefix(MECHANICAL).map(|name| name[1..].to_owned());
            names_source = run.config.source.clone();
        }
        // An addition goes on record as one file, so that it is there whole or not at all.
        let most = if lock.join(WORK_SUMS).exists() { usize::MAX } else { sizes.cluster };
        let new = split(&run, survey.name, &specs, most);
        let names = drafts::listing(
            new.iter().map(|cluster| format!("{} ({})", cluster.name(), cluster.specs.len())),
        );
        said.push(format!("  {} in {names}", text::count(specs.len(), "unit")));
        let all = run.work.clusters.iter().cloned().chain(new.into_iter().map(Into::into));
        run.work = crate::rundir::specs::WorkList::new(all.collect());
    }
    if is_trial {
        return Ok(said);
    }
    let derived = std::mem::replace(&mut run.work, recorded).clusters.split_off(run.work.clusters.len());
    let derived = derived.into_iter().map(std::sync::Arc::unwrap_or_clone).collect();
    // The source is named first, since specs that are on record cannot be taken back.
    let settings = lock.read_text(CONFIG)?;
    if let Some(name) = &names_source {
        // A top-level key is valid ahead of anything else, so the rest of the file stays as it is.
        let rest = settings.as_deref().unwrap_or_default();
        lock.write(CONFIG, format!("source = {}\n{rest}", toml::Value::from(name.as_str())))?;
    }
    let unname = |_: &Error| match settings.as_ref().filter(|_| names_source.is_some()) {
        Some(settings) => drop(lock.write(CONFIG, settings)),
        None if names_source.is_some() => drop(std::fs::remove_file(lock.join(CONFIG))),
        None => {}
    };
    said.extend(record::clusters(lock, &mut run, derived, Vouched::No).inspect_err(unname)?);
    Ok(said)
}

/// One cluster, or for a larger job a small one to pilot and then the rest.
fn split(run: &Run, name: &str, specs: &[Spec], most: usize) -> Vec<Cluster> {
    let cluster = |name: &str, specs: &[Spec]| Cluster {
        extra: Vec::new(),
        file: format!("{SPECS}/{name}.json"),
        specs: specs.to_vec(),
        errors: Vec::new(),
    };
    let pilot = PILOT.min(most);
    if most == usize::MAX || specs.len() <= (2 * PILOT).min(most) {
        return vec![cluster(&record::free_name(run, name), specs)];
    }
    let taken: BTreeSet<_> =
        run.work.clusters.iter().map(|cluster| cluster.name().to_ascii_lowercase()).collect();
    let names = (1..).map(|n| format!("{name}-{n}")).filter(|name| !taken.contains(name));
    let parts = [&specs[..pilot]].into_iter().chain(specs[pilot..].chunks(most));
    names.zip(parts).map(|(name, specs)| cluster(&name, specs)).collect()
}

/// A survey of each source that the work list points into.
pub fn surveys(dir: &RunDir, run: &Run) -> Vec<Result<Survey>> {
    let mut sources = Vec::new();
    for spec in run.work.specs() {
        let source = match &spec.pointers {
            Pointers::Cl { .. } => Source::Changelog(None),
            Pointers::Rows { file, .. } => Source::Rows { file: file.to_string(), group_by: None },
            Pointers::File { .. } => Source::Files(Vec::new()),
            Pointers::Issue { .. } => Source::Issues,
            _ => continue,
        };
        sources.extend((!sources.contains(&source)).then_some(source));
    }
    sources.iter().map(|source| survey(dir, run, source)).collect()
}
