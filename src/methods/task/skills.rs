//! Skills kept in one folder, linked into each harness and held against a lock of their hashes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::adapters;
use crate::rundir::task::hook::Harness;
use crate::rundir::task::shared;
use crate::rundir::{AtPath, Error, Result, layout, personal, sums};

const LOCK: &str = "skills.lock";

pub struct Skills {
    folder: PathBuf,
    /// Of each folder that has a `SKILL.md`.
    hashes: BTreeMap<String, String>,
}

/// Covers every file's name and bytes, through any links.
fn hash(skill: &Path) -> Result<String> {
    let (mut lines, mut buffer) = (Vec::new(), Vec::new());
    let walk = walkdir::WalkDir::new(skill).follow_links(true).sort_by_file_name().into_iter();
    for entry in walk.filter_entry(|entry| entry.file_name() != ".git") {
        let entry = entry.at_path(skill)?;
        if !entry.file_type().is_dir() {
            let (path, name) = (entry.path(), entry.path().trim_prefix(skill));
            lines.extend(sums::line(&sums::hash_file(path, &mut buffer).at_path(path)?, name));
        }
    }
    Ok(sums::hex_hash(lines))
}

fn links_folder(harness: Harness) -> Result<PathBuf> {
    match (harness, std::env::home_dir()) {
        (Harness::Codex, Some(home)) => Ok(home.join(".agents/skills")),
        _ => Ok(adapters::folder(harness, None)?.join("skills")),
    }
}

impl Skills {
    pub fn read(folder: Option<PathBuf>) -> Result<Self> {
        let folder =
            folder.map_or_else(|| personal::settings_file().map(|file| file.with_file_name("skills")), Ok)?;
        let folder = folder.canonicalize().at_path(&folder)?;
        let mut hashes = BTreeMap::new();
        for entry in folder.read_dir().at_path(&folder)? {
            let path = entry.at_path(&folder)?.path();
            if path.join("SKILL.md").is_file() {
                hashes.insert(
                    path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
                    hash(&path)?,
                );
            }
        }
        Ok(Self { folder, hashes })
    }

    pub fn count(&self) -> usize {
        self.hashes.len()
    }

    pub fn lock(&self) -> Result<()> {
        layout::refuse_agents()?;
        shared::store(&self.folder.join(LOCK), &self.hashes)
    }

    /// Each skill that is not as the lock has it.
    fn drift(&self) -> Result<Vec<Error>> {
        let locked: BTreeMap<String, String> = shared::load(&self.folder.join(LOCK))?.unwrap_or_default();
        let gone = locked
            .keys()
            .filter(|name| !self.hashes.contains_key(*name))
            .map(|name| (name, "is locked, and gone"));
        let changed = self.hashes.iter().filter_map(|(name, hash)| match locked.get(name) {
            None => Some((name, "is not in the lock")),
            Some(was) => (was != hash).then_some((name, "has changed since it was locked")),
        });
        let error = |(name, fault): (&String, &str)| {
            let error = Error::refused(
                format!("this skill {fault}"),
                "Read it, then run `unitboard task skills lock`",
            );
            error.in_file(self.folder.join(name).to_string_lossy())
        };
        Ok(changed.chain(gone).map(error).collect())
    }

    /// Each link that is missing or leads elsewhere, and the skill that it should lead to.
    fn unlinked(&self, harnesses: &[Harness]) -> Result<Vec<(PathBuf, PathBuf)>> {
        let mut pairs = Vec::new();
        for &harness in harnesses {
            let links = links_folder(harness)?;
            pairs.extend(self.hashes.keys().map(|name| (links.join(name), self.folder.join(name))));
        }
        pairs.sort();
        pairs.dedup();
        pairs.retain(|(link, skill)| link.canonicalize().ok() != skill.canonicalize().ok());
        Ok(pairs)
    }

    pub fn check(&self, harnesses: &[Harness]) -> Result<Vec<Error>> {
        let error = |(link, skill): (PathBuf, PathBuf)| {
            let problem = format!("this is not a link to {}", skill.display());
            Error::refused(problem, "Run `unitboard task skills link`").in_file(link.to_string_lossy())
        };
        Ok(self.drift()?.into_iter().chain(self.unlinked(harnesses)?.into_iter().map(error)).collect())
    }

    /// Makes the missing links, and says how many. It replaces nothing, and links nothing while the lock disagrees.
    pub fn link(&self, harnesses: &[Harness]) -> Result<usize> {
        layout::refuse_agents()?;
        let missing = self.unlinked(harnesses)?;
        let taken = missing.iter().find(|(link, _)| link.symlink_metadata().is_ok());
        let taken = taken.map(|(link, _)| {
            Error::refused("something else is here", "Move it away").in_file(link.to_string_lossy())
        });
        if let Some(error) = self.drift()?.into_iter().chain(taken).next() {
            return Err(error);
        }
        for (link, skill) in &missing {
            std::fs::create_dir_all(link.with_file_name(""))
                .and_then(|()| std::os::unix::fs::symlink(skill, link))
                .at_path(link)?;
        }
        Ok(missing.len())
    }
}
