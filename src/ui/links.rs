//! Citations in text, and the files that they may open.

use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::rundir::{Error, Result};

/// A path or an id, then perhaps `:12`, `:12-15`, ` line 12` or ` lines 12–15`.
static CITATION: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"([^\x00-,:-@\[-^`{-\x7f–—‘’“”·]*[0-9A-Za-z])(?:(?::| lines? )([0-9]+)(?:[-–]([0-9]+))?)?")
        .ok()
});

/// A file to show, and the lines to mark in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    pub path: PathBuf,
    pub lines: Option<RangeInclusive<usize>>,
}

impl Link {
    pub fn new(path: PathBuf, line: Option<usize>) -> Self {
        Self { path, lines: line.map(|line| line..=line) }
    }
}

/// The folders that a citation may lead into. Reports are untrusted, so it leads nowhere else.
#[derive(Clone, Default)]
pub struct Reach {
    run_dir: Option<PathBuf>,
    repository: Option<PathBuf>,
}

impl Reach {
    pub fn new(run_dir: &Path, repository: Option<&Path>) -> Self {
        let repository = repository.and_then(|path| run_dir.join(path).canonicalize().ok());
        Self { run_dir: run_dir.canonicalize().ok(), repository }
    }

    fn roots(&self) -> impl Iterator<Item = &PathBuf> {
        self.run_dir.iter().chain(&self.repository)
    }

    /// `path` with its links followed, if that is a file within reach.
    fn admit(&self, path: &Path) -> Option<PathBuf> {
        let real = path.is_file().then(|| path.canonicalize().ok())??;
        self.roots().any(|root| real.starts_with(root)).then_some(real)
    }

    /// `path` as it is named from the run directory or the repository, else its last part.
    pub fn name(&self, path: &Path) -> String {
        let inside = self.roots().find_map(|root| path.strip_prefix(root).ok());
        inside.or(path.file_name().map(Path::new)).unwrap_or(path).display().to_string()
    }

    fn resolve(&self, cited: &str) -> Option<PathBuf> {
        let run_dir = self.run_dir.as_ref()?;
        let in_run = [cited.to_owned(), format!("{cited}.txt"), format!("mechanical/{cited}")];
        let in_repository = self.repository.iter().map(|repository| repository.join(cited));
        in_run.iter().map(|name| run_dir.join(name)).chain(in_repository).find_map(|path| self.admit(&path))
    }

    /// The file that `cited` names, or why it cannot be opened.
    pub fn need(&self, cited: &str) -> Result<PathBuf> {
        self.resolve(cited).ok_or_else(|| {
            let problem = match self.roots().find_map(|root| root.join(cited).metadata().ok()) {
                Some(found) if found.is_file() => {
                    "this leads out of the run directory and the reviewed repository"
                }
                Some(_) => "this is not a regular file",
                None => "no such file is in the run directory or the reviewed repository",
            };
            Error::refused(problem, "Look at it outside unitboard").in_file(cited)
        })
    }

    /// `path` as it is named from the run directory, if it is inside it.
    pub fn name_in_run<'a>(&self, path: &'a Path) -> Option<&'a str> {
        path.strip_prefix(self.run_dir.as_ref()?).ok()?.to_str()
    }

    /// The citations in `text` that lead somewhere.
    pub fn links(&self, text: &str) -> Vec<(Range<usize>, Link)> {
        let may_name_a_file = |word: &str| word.contains(|c: char| matches!(c, '.' | '/' | '-' | '0'..='9'));
        // Most text cites nothing, and is spared compiling the pattern.
        if self.run_dir.is_none() || !may_name_a_file(text) {
            return Vec::new();
        }
        let citations = CITATION.iter().flat_map(|pattern| pattern.captures_iter(text));
        let links = citations.filter_map(|found| {
            let cited = found.get(1)?.as_str();
            let path = (may_name_a_file(cited) && cited.contains(char::is_alphabetic))
                .then(|| self.resolve(cited))??;
            let number = |group| found.get(group)?.as_str().parse::<usize>().ok();
            let lines = number(2).map(|first| first..=number(3).unwrap_or(first).max(first));
            Some((found.get(0)?.range(), Link { path, lines }))
        });
        links.collect()
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn citations_lead_into_the_run_and_the_repository_only() {
        let top = tempfile::tempdir().unwrap();
        for file in ["run/mechanical/größe.md", "run/U-1.txt", "repo/src/a.rs", "outside.txt"] {
            let path = top.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "").unwrap();
        }
        let outside = top.path().join("outside.txt");
        std::os::unix::fs::symlink(&outside, top.path().join("run/link.txt")).unwrap();
        let reach = Reach::new(&top.path().join("run"), Some(Path::new("../repo")));
        let text = format!(
            "(größe.md:3-5), U-1. `src/a.rs` line 2; src/a.rs line 7 ../outside.txt link.txt {outside:?}"
        );
        let links: Vec<_> =
            reach.links(&text).into_iter().map(|(_, link)| (reach.name(&link.path), link.lines)).collect();
        let expected = [
            ("mechanical/größe.md", Some(3..=5)),
            ("U-1.txt", None),
            ("src/a.rs", None),
            ("src/a.rs", Some(7..=7)),
        ];
        assert_eq!(links, expected.map(|(name, lines)| (name.to_owned(), lines)));
    }
}
