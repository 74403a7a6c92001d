//! Looking up what a result cites, within the folders that its child was given.

use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use crate::rules::investigate::contract::{self, Briefed, Checked};
use crate::rundir::investigate::evidence::{EvidenceClass, Source, Sources};
use crate::rundir::investigate::result::ChildResult;
use crate::rundir::{AtPath, Result, RunDir, files};
use crate::runner::git::Repo;
use crate::runner::workspace::blocking;

pub(super) struct Lookup {
    /// Real paths, searched in order.
    folders: Vec<(PathBuf, EvidenceClass)>,
    /// Logs and dumps that lie in the repository. They are runtime evidence whoever reads them.
    pub runtime: Vec<PathBuf>,
    pub git: Option<Repo>,
}

/// How many lines a file has, in constant memory.
fn count_lines(path: &Path) -> io::Result<u64> {
    let (mut reader, mut lines) = (BufReader::new(files::open(path)?.0), 0);
    while reader.skip_until(b'\n')? > 0 {
        lines += 1;
    }
    Ok(lines)
}

impl Lookup {
    pub fn in_repository(repo: &Path) -> Self {
        Self { folders: vec![(repo.to_owned(), EvidenceClass::Code)], runtime: Vec::new(), git: None }
    }

    pub fn in_artifacts(folder: &Path) -> Self {
        Self { folders: vec![(folder.to_owned(), EvidenceClass::Runtime)], runtime: Vec::new(), git: None }
    }

    /// The real path of `name` and its class, or the rest of a sentence on why it has none.
    pub fn path(&self, name: &str) -> Result<(PathBuf, EvidenceClass), &'static str> {
        let mut why = "does not exist";
        // Results are written on Windows too.
        let spellings = [name.to_owned(), name.replace('\\', "/")];
        for (folder, class) in &self.folders {
            match spellings
                .iter()
                .find_map(|name| folder.join(name).canonicalize().ok())
                .filter(|_| !name.is_empty())
            {
                Some(path) if self.runtime.iter().any(|artifact| path.starts_with(artifact)) => {
                    return Ok((path, EvidenceClass::Runtime));
                }
                Some(path) if path.starts_with(folder) => return Ok((path, *class)),
                Some(_) => why = "is outside what may be read",
                None if *class == EvidenceClass::Runtime && self.folders.len() == 1 => {
                    why = "is not among the artifacts"
                }
                None => {}
            }
        }
        Err(why)
    }

    async fn source(&self, name: &str) -> Result<Result<Source, String>> {
        let is_hash = name.len() >= 7 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        Ok(match (self.path(name), &self.git) {
            (Ok((path, class)), _) => match (!path.is_dir()).then(|| count_lines(&path)).transpose() {
                Ok(lines) => Ok(Source { identity: path.display().to_string(), class, lines }),
                Err(error) => Err(format!("cannot be read: {error}")),
            },
            (Err(_), Some(git)) if is_hash => match git.resolve(name).await? {
                Some(commit) => {
                    Ok(Source { identity: commit.to_string(), class: EvidenceClass::History, lines: None })
                }
                None => Err("is not a commit of the repository".to_owned()),
            },
            (Err(why), _) => Err(why.to_owned()),
        })
    }

    pub async fn check(&self, result: &ChildResult, briefed: Briefed) -> Result<Checked> {
        let mut sources = Sources::default();
        for name in contract::cited(result) {
            sources.insert(name.to_owned(), self.source(name).await?);
        }
        Ok(contract::check(result, &sources, briefed))
    }
}

/// Holds any result file to the contract, with no run directory.
pub fn check_file(file: &Path, repo: &Path, artifacts: &[PathBuf], is_bare_name: bool) -> Result<Checked> {
    let result = ChildResult::parse(&file.to_string_lossy(), &files::read(file).at_path(file)?)?;
    let repo = RunDir::open(repo)?;
    let mut lookup = Lookup::in_repository(repo.root());
    for folder in artifacts {
        let folder = RunDir::open(folder)?.root().to_owned();
        lookup.runtime.push(folder.clone());
        lookup.folders.push((folder, EvidenceClass::Runtime));
    }
    blocking(async {
        lookup.git = Repo::find(repo.root()).await?;
        lookup.check(&result, Briefed { class: EvidenceClass::Code, is_bare_name }).await
    })
}
