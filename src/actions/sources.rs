//! Finding what there is to freeze: files, folders, a tree by pattern, and GitHub issues.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::{Deserialize, Serialize};

use super::freeze::Input;
use crate::rules::derive::ITEMS;
use crate::rules::drafts;
use crate::rundir::{AtPath, Error, Result, changelog, files, ids, text};

/// The most files that one freeze takes.
const MOST_FILES: usize = 1_000_000;
/// The label that stands for every open issue.
const ANY_LABEL: &str = "*";

#[derive(Default)]
pub struct Gathered {
    pub inputs: Vec<Input>,
    /// What was left out.
    pub notes: Vec<String>,
}

/// Matches paths under `root` as a `.gitignore` would, so `!` takes a match back.
fn matcher(root: &Path, patterns: &[String]) -> Result<Gitignore> {
    let bad = |error: ignore::Error| Error::refused(error.to_string(), "Write it as in a .gitignore file");
    let mut builder = GitignoreBuilder::new("");
    for pattern in patterns {
        // A shell may have turned the pattern into paths already.
        let path = Path::new(pattern)
            .canonicalize()
            .ok()
            .filter(|_| pattern.starts_with(['/', '.']) || root.join(pattern).symlink_metadata().is_err());
        let anchored = path.as_ref().and_then(|path| path.strip_prefix(root).ok()?.to_str());
        let line = match (anchored, pattern.strip_prefix("./")) {
            (Some(""), _) => "*".to_owned(),
            (Some(rest), _) => format!("/{}", globset::escape(rest)),
            (_, Some(rest)) => format!("/{rest}"),
            _ if pattern.contains('/') && root.join(pattern).is_file() => globset::escape(pattern),
            _ => pattern.clone(),
        };
        builder.add_line(None, &line).map_err(bad)?;
    }
    builder.build().map_err(bad)
}

/// Those of `names` that `patterns` pick. A pattern that picks nothing is taken for a mistake.
pub fn picked(root: &Path, patterns: &[String], mut names: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    let all = matcher(root, patterns)?;
    let picks =
        |matcher: &Gitignore, name: &PathBuf| matcher.matched_path_or_any_parents(name, false).is_ignore();
    for pattern in patterns.iter().filter(|pattern| !pattern.starts_with('!')) {
        let one = matcher(root, std::slice::from_ref(pattern))?;
        if names.binary_search(&PathBuf::from(pattern)).is_err()
            && !names.iter().any(|name| picks(&one, name))
        {
            let problem = format!("{pattern:?} matches no file here that is not ignored");
            return Err(Error::refused(problem, "Check the pattern").in_file(root.to_string_lossy()));
        }
    }
    names.retain(|name| picks(&all, name));
    Ok(names)
}

/// The files and the links under `root`, sorted, less `.git` and whatever git would ignore.
fn walk(root: &Path) -> Result<[Vec<PathBuf>; 2]> {
    let mut walker = ignore::WalkBuilder::new(root);
    let is_in_git = super::setup::repository_around(root).is_some();
    walker.hidden(false).ignore(false).require_git(false).parents(is_in_git);
    let [mut files, mut others] = [Vec::new(), Vec::new()];
    for entry in walker.filter_entry(|entry| entry.file_name() != ".git").build() {
        let unread = |error: ignore::Error| Error::could_not_look(error.to_string(), "Check its permissions");
        let entry = entry.map_err(unread)?;
        let name = entry.path().trim_prefix(root).to_owned();
        match entry.file_type() {
            Some(kind) if kind.is_dir() => {}
            Some(kind) if kind.is_file() => files.push(name),
            _ => others.push(name),
        }
        if files.len() > MOST_FILES {
            let error =
                Error::refused(format!("there are over {MOST_FILES} files here"), "Name a smaller folder");
            return Err(error.in_file(root.to_string_lossy()));
        }
    }
    if is_in_git {
        // Git ignores no file that it tracks, whatever the patterns say.
        let tracked = super::repo::tracked_though_ignored(root)?.into_iter();
        files.extend(
            tracked.filter(|name| root.join(name).symlink_metadata().is_ok_and(|found| found.is_file())),
        );
    }
    files.sort_unstable();
    files.dedup();
    others.sort_unstable();
    Ok([files, others])
}

fn file_name(path: &Path) -> Result<PathBuf> {
    let real = path.canonicalize().at_path(path)?;
    Ok(path.file_name().or(real.file_name()).map_or_else(|| "root".into(), PathBuf::from))
}

impl Gathered {
    fn copies(&mut self, root: &Path, under: &Path, [names, links]: [Vec<PathBuf>; 2]) {
        self.inputs
            .extend(names.iter().map(|name| Input::Copy { name: under.join(name), from: root.join(name) }));
        let links = drafts::listing(links.iter().map(|link| link.display()));
        self.notes
            .extend((!links.is_empty()).then(|| format!("Not frozen, being no regular files: {links}.")));
    }

    /// A file or a folder, under its own name, which is returned.
    pub fn path(&mut self, path: &Path) -> Result<PathBuf> {
        let name = file_name(path)?;
        if path.is_dir() {
            let root = path.canonicalize().at_path(path)?;
            let found = walk(&root)?;
            if found[0].is_empty() {
                let error = Error::refused(
                    "this folder has no file that is not ignored",
                    "Name its files one by one",
                );
                return Err(error.in_file(path.to_string_lossy()));
            }
            self.copies(&root, &name, found);
        } else {
            self.inputs.push(Input::Copy { name: name.clone(), from: path.to_owned() });
        }
        Ok(name)
    }

    /// The files of a tree that `patterns` pick, under `items/`.
    pub fn tree(&mut self, root: &Path, patterns: &[String]) -> Result<()> {
        let root = root.canonicalize().at_path(root)?;
        let [names, mut links] = walk(&root)?;
        let all = matcher(&root, patterns)?;
        links.retain(|link| all.matched_path_or_any_parents(link, false).is_ignore());
        self.copies(&root, Path::new(ITEMS), [picked(&root, patterns, names)?, links]);
        Ok(())
    }

    /// The head of a changelog, down to where the release `since` begins. Lines keep their numbers.
    pub fn changelog_since(&mut self, path: &Path, since: &str) -> Result<PathBuf> {
        let (given, bytes) = (path.to_string_lossy(), files::read(path).at_path(path)?);
        let releases = changelog::parse(&text::decode(&given, &bytes)?).releases;
        let refuse = |problem: String, remedy: String| Err(Error::refused(problem, remedy).in_file(&*given));
        let since = since.trim_start_matches('v');
        let Some(at) = releases.iter().position(|(release, _)| release == since) else {
            let known = drafts::listing(releases.iter().map(|(release, _)| release));
            return refuse(format!("there is no release {since}"), format!("Name one of: {known}"));
        };
        let plain = |release: &str| release.split(['-', '+']).next().unwrap_or_default().to_owned();
        let is_newer = |release: &str| {
            release.starts_with(|c: char| c.is_ascii_digit())
                && release.contains('.') == since.contains('.')
                && ids::natural(&plain(release), &plain(since)).is_gt()
        };
        if let Some((newer, _)) = releases[at..].iter().find(|(release, _)| is_newer(release)) {
            return refuse(
                format!("{newer} is listed below {since}"),
                "Leave out --since, or cut a copy yourself".into(),
            );
        }
        let kept = releases[at].1 as usize - 1;
        let head = bytes.split_inclusive(|&byte| byte == b'\n').take(kept).flatten().copied().collect();
        let name = file_name(path)?;
        self.inputs.push(Input::Bytes { name: name.clone(), bytes: head });
        self.notes.push(format!("Not frozen: {given} from line {}, where {since} begins.", kept + 1));
        Ok(name)
    }

    /// Every open issue with this label in the GitHub repository that `gh` finds from `folder`.
    pub fn issues(&mut self, folder: &Path, label: &str) -> Result<()> {
        let failed = |why: &str| {
            let problem = format!("gh failed, so nothing is frozen: {}", text::one_line(text::cut(why, 400)));
            Error::could_not_look(problem, "Check that gh is installed and logged in, and try again")
        };
        // `gh issue list --label` goes through the search API, which ends at 1,000 results.
        let mut gh = Command::new("gh");
        gh.args(["api", "--paginate", "--method", "GET", "repos/{owner}/{repo}/issues"]);
        gh.args(["--raw-field", "state=open", "--raw-field", "per_page=100"]);
        if label != ANY_LABEL {
            gh.args(["--raw-field", &format!("labels={label}")]);
        }
        let output = gh
            .current_dir(folder)
            .stdin(Stdio::null())
            .output()
            .map_err(|error| failed(&error.to_string()))?;
        if !output.status.success() {
            return Err(failed(&String::from_utf8_lossy(&output.stderr)));
        }
        let mut issues = std::collections::BTreeMap::new();
        for page in serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Vec<Issue>>() {
            let page = page.map_err(|error| failed(&format!("its output is no list of issues: {error}")))?;
            issues.extend(
                page.into_iter()
                    .filter(|issue| issue.pull_request.is_none())
                    .map(|issue| (issue.number, issue)),
            );
        }
        if issues.is_empty() {
            return Err(Error::refused(format!("no open issue has the label {label:?}"), "Check the label"));
        }
        let list = issues.keys().map(|n| format!("{n}\n")).collect::<String>();
        self.inputs.push(Input::Bytes { name: "issues.txt".into(), bytes: list.into_bytes() });
        for (n, issue) in issues {
            let name = format!("issue-{n}.json");
            let bytes = (serde_json::to_string_pretty(&issue).at_path(&name)? + "\n").into_bytes();
            self.inputs.push(Input::Bytes { name: name.into(), bytes });
        }
        Ok(())
    }
}

#[derive(Serialize, Deserialize)]
struct Issue {
    number: u64,
    title: String,
    body: Option<String>,
    #[serde(default)]
    labels: Vec<Label>,
    /// GitHub lists pull requests among the issues.
    #[serde(skip_serializing)]
    pull_request: Option<serde::de::IgnoredAny>,
}

#[derive(Serialize, Deserialize)]
struct Label {
    name: String,
}
