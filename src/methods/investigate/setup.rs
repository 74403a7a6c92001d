//! Making an investigation's run directory from its plan.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::lookup::Lookup;
use super::{Ask, briefs};
use crate::actions::prompt::template_file;
use crate::actions::setup::{self, Input, NewRun};
use crate::board;
use crate::methods::demo::Stage;
use crate::rules::investigate::children::{self, artifact_name};
use crate::rundir::config::{self, Config, Method};
use crate::rundir::investigate::artifacts;
use crate::rundir::investigate::plan::{self, Axis, Plan, Site};
use crate::rundir::layout::{BRIEF, MECHANICAL};
use crate::rundir::{AtPath, Error, Lock, Result, RunDir, files, text};
use crate::runner::git::Repo;
use crate::runner::workspace::blocking;

/// Indexes that are read without being named.
const USUAL_INDEXES: [&str; 5] = ["tags", "atlas.json", "atlas.md", "docs/atlas.json", "docs/atlas.md"];
const FROM_TOP: &str = "Give a path in the repository, from its top";
const SOURCE_ENDINGS: &str = "c cc cjs clj cpp cs dart erl ex go h hpp hs java js jsx kt lua mjs ml php pl py rb rs \
                              scala sh svelte swift ts tsx vue zig";

fn new_run(plan: &Plan, repo: Option<&Path>, settings: &str) -> Result<NewRun> {
    #[derive(Serialize)]
    struct Settings<'a> {
        job: &'a Plan,
    }
    let job = toml::to_string(&Settings { job: plan })
        .map_err(|error| Error::refused(error.to_string(), "Correct the plan"))?;
    let brief = format!(
        "An investigation of one question:\n\n{}\n\nNo agent is given this file. Each child's whole brief is under runs/.\n",
        plan.question
    );
    let templates = briefs::TEMPLATES.iter().map(|&(name, text)| (template_file(name), text.to_owned()));
    Ok(NewRun {
        method: Method::Investigate,
        repo: repo.map(Path::to_owned),
        settings: format!("{}\n\n{job}", settings.trim_end()),
        files: templates.chain([(BRIEF.to_owned(), brief)]).collect(),
    })
}

/// Makes the run, and returns what a launch would do. A relative artifact is looked for in `base`, then in `repo`.
pub fn set_up(
    path: &Path,
    mut plan: Plan,
    repo: &Path,
    base: &Path,
    settings: &str,
) -> Result<(RunDir, Vec<String>)> {
    let repo = RunDir::open(repo)?;
    children::of(&plan)?;
    for over in
        plan.slices.iter_mut().filter(|slice| slice.axis == Axis::Runtime).flat_map(|slice| &mut slice.over)
    {
        let found =
            base.join(&*over).canonicalize().or_else(|_| repo.join(&*over).canonicalize()).at_path(&*over)?;
        *over = found.to_string_lossy().into_owned();
    }
    // Two spellings of one place are one slice.
    for over in
        plan.slices.iter_mut().filter(|slice| slice.axis == Axis::Surface).flat_map(|slice| &mut slice.over)
    {
        let real = repo.join(&*over).canonicalize().ok();
        if let Some(inside) = real.as_ref().and_then(|real| real.strip_prefix(repo.root()).ok()?.to_str()) {
            *over = if inside.is_empty() { "." } else { inside }.to_owned();
        }
    }
    if plan.indexes.is_empty() {
        plan.indexes.extend(
            USUAL_INDEXES.iter().filter(|name| repo.join(name).is_file()).map(|&name| name.to_owned()),
        );
    }
    children::of(&plan)?;
    setup::create(path, &new_run(&plan, Some(repo.root()), settings)?, finish)
}

pub fn demo(stage: &Stage) -> Result<()> {
    let plan: Plan = config::parse_toml("plan.toml", stage.text("plan.toml")?)?;
    let new = new_run(&plan, None, &format!("repo = \"project\"\n\n{}", stage.settings))?;
    let made = setup::create(&stage.dir, &new, |lock| {
        stage.repository()?;
        stage.unpack("logs", &lock.join("demo"))?;
        finish(lock)
    });
    made.map(drop)
}

fn finish(lock: &Lock) -> Result<Vec<String>> {
    let ask = Ask::of(&Config::read(lock)?)?;
    blocking(check_history(&ask))?;
    let mut inputs = Vec::new();
    for (slice, n) in ask.plan.slices.iter().zip(1..).filter(|(slice, _)| slice.axis == Axis::Runtime) {
        let folder = artifacts(n);
        let folder = Path::new(&folder).strip_prefix(MECHANICAL).unwrap_or(Path::new(&folder));
        for over in &slice.over {
            inputs.extend(artifact_files(&lock.join(over), &folder.join(artifact_name(over)), &ask.repo)?);
        }
    }
    setup::freeze(lock, &inputs, &|_, _| ())?;
    setup::record(lock)?;
    super::preview(lock, &board::read(lock)?)
}

/// The files of one artifact, which is a file or a folder, to be frozen under the name `to`.
fn artifact_files(from: &Path, to: &Path, repo: &Path) -> Result<Vec<Input>> {
    let refuse = |path: &Path, problem: &str| {
        let remedy = "Give the runtime child only logs, traces, dumps or listings";
        Err(Error::refused(problem, remedy).in_file(path.display().to_string()))
    };
    if repo.starts_with(from) {
        return refuse(from, "this holds the repository, which the runtime child may not read");
    }
    let mut inputs = Vec::new();
    for entry in walkdir::WalkDir::new(from).follow_links(true) {
        let entry = entry.at_path(from)?;
        let path = entry.path();
        if entry.file_type().is_dir() {
            continue;
        } else if path
            .extension()
            .is_some_and(|ending| SOURCE_ENDINGS.split(' ').any(|source| ending == source))
        {
            return refuse(
                path,
                "this is source, and a runtime child that reads source is only a second code reading",
            );
        }
        let name: PathBuf = to.iter().chain(path.trim_prefix(from)).collect();
        inputs.push(Input::Copy { name, from: path.to_owned() });
    }
    if inputs.is_empty() { refuse(from, "this folder has no files") } else { Ok(inputs) }
}

async fn check_history(ask: &Ask) -> Result<()> {
    for range in
        ask.plan.slices.iter().filter(|slice| slice.axis == Axis::History).flat_map(|slice| &slice.over)
    {
        let git = Repo::open(&ask.repo).await?;
        for revision in plan::revisions(range) {
            if git.resolve(revision).await?.is_none() {
                let remedy = "Give a history slice as a range, such as `v1.2..HEAD` or `HEAD -- src/cart`";
                return Err(Error::refused(format!("the repository has no commit {revision}"), remedy));
            }
        }
    }
    Ok(())
}

/// Refuses a slice over something that is not there, which a child would report as absent.
pub(super) fn check_places(dir: &RunDir, ask: &Ask) -> Result<()> {
    let lookup = Lookup::in_repository(&ask.repo);
    let find = |name: &str| {
        lookup
            .path(name)
            .map(|(path, _)| path)
            .map_err(|why| Error::refused(format!("{name} {why}"), FROM_TOP))
    };
    for (slice, n) in ask.plan.slices.iter().zip(1..) {
        for over in &slice.over {
            match (slice.axis, Site::parse(over)) {
                (Axis::Surface, _) if over.contains(['*', '?', '{']) && find(over).is_err() => {
                    check_glob(over, &ask.repo)?;
                }
                (Axis::Surface, _) => drop(find(over)?),
                (Axis::Symbol, Some(site)) => check_site(site, &find(site.path)?)?,
                (Axis::Runtime, _) if !dir.join(artifacts(n)).join(artifact_name(over)).exists() => {
                    return Err(Error::refused(
                        format!("{over} was not frozen with this run"),
                        "Set up a new run for other artifacts",
                    ));
                }
                _ => {}
            }
        }
    }
    Ok(())
}

fn check_glob(glob: &str, repo: &Path) -> Result<()> {
    let matcher = globset::Glob::new(glob.trim_start_matches("./").trim_end_matches('/'))
        .map_err(|error| Error::refused(error.to_string(), "Correct the surface"))?
        .compile_matcher();
    let entries = walkdir::WalkDir::new(repo).min_depth(1).into_iter();
    let mut entries = entries.filter_entry(|entry| entry.file_name() != ".git").flatten();
    if entries.any(|entry| entry.path().strip_prefix(repo).is_ok_and(|path| matcher.is_match(path))) {
        return Ok(());
    }
    Err(Error::refused(format!("{glob} matches nothing"), FROM_TOP))
}

fn check_site(site: Site, path: &Path) -> Result<()> {
    let bytes = files::read(path).at_path(site.path)?;
    let source = text::decode(site.path, &bytes)?;
    let place = crate::rundir::Place { file: site.path.to_owned(), line: site.line };
    let text = site.line.map_or(Some(&*source), |line| source.lines().nth(line.checked_sub(1)?));
    // A definition spells only the last part of a name such as `Cart::total`.
    let name = site.name.and_then(|name| name.rsplit([':', '.', '#']).next()).unwrap_or_default();
    let problem = match text {
        Some(text) if text.contains(name) => return Ok(()),
        Some(_) => format!("{name} is not here"),
        None => "the file has no such line".to_owned(),
    };
    Err(Error::refused(problem, "Name the file and line where it is defined").at(place))
}
