//! What belongs to one user rather than to the run: settings, drafts, read marks and known runs.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use directories::ProjectDirs;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{AtPath, Error, Result};

const VERSION: u32 = 1;

fn folders() -> Result<ProjectDirs> {
    ProjectDirs::from("", "", "unitboard")
        .ok_or_else(|| Error::could_not_look("this user has no home folder", "Set HOME"))
}

pub fn settings_file() -> Result<PathBuf> {
    Ok(folders()?.config_dir().join("settings.toml"))
}

pub fn data_folder() -> Result<PathBuf> {
    Ok(folders()?.data_local_dir().to_owned())
}

fn all_runs() -> Result<PathBuf> {
    Ok(data_folder()?.join("runs"))
}

fn file_name_for(key: &[u8]) -> String {
    hex::encode(&Sha256::digest(key)[..12])
}

/// This user's folder for one run, the same by whichever path the run is reached.
fn folder_for(run_dir: &Path) -> Result<PathBuf> {
    // A draft still has to be saved while the directory is gone.
    let run_dir = run_dir.canonicalize().unwrap_or_else(|_| run_dir.to_owned());
    Ok(all_runs()?.join(file_name_for(run_dir.as_os_str().as_encoded_bytes())))
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    value: T,
}

fn encode(value: impl Serialize) -> io::Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec(&Versioned { version: VERSION, value })?;
    bytes.push(b'\n');
    Ok(bytes)
}

/// Nothing here is a record of the job, so what another version wrote is passed over.
fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let stored: Versioned<T> = serde_json::from_slice(bytes).ok()?;
    (stored.version == VERSION).then_some(stored.value)
}

/// Not synced, since a draft is saved at every key.
fn store(folder: &Path, name: &str, value: impl Serialize) -> Result<()> {
    let replace = || -> io::Result<()> {
        fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&encode(value)?)?;
        file.persist(folder.join(name))?;
        Ok(())
    };
    replace().at_path(folder)
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Tells one state of a file from the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edition {
    size: u64,
    modified: (i64, i64),
}

impl From<&Metadata> for Edition {
    fn from(metadata: &Metadata) -> Self {
        Self { size: metadata.len(), modified: (metadata.mtime(), metadata.mtime_nsec()) }
    }
}

/// The reports that this user has read to the end. A mark lapses when its report changes.
#[derive(Default)]
pub struct ReadMarks {
    run_dir: PathBuf,
    marks: BTreeMap<String, Edition>,
}

impl ReadMarks {
    const FILE: &str = "read.jsonl";

    pub fn load(run_dir: &Path) -> Self {
        let stored = folder_for(run_dir).ok().and_then(|folder| fs::read(folder.join(Self::FILE)).ok());
        let marks = stored.unwrap_or_default().split(|&byte| byte == b'\n').filter_map(decode).collect();
        Self { run_dir: run_dir.to_owned(), marks }
    }

    /// `name` is a file name in the run directory, such as `CL1.0-01.txt`.
    pub fn is_read(&self, name: &str) -> bool {
        let unchanged =
            |read| fs::metadata(self.run_dir.join(name)).is_ok_and(|now| read == Edition::from(&now));
        self.marks.get(name).copied().is_some_and(unchanged)
    }

    /// Appends, so that two dashboards keep each other's marks.
    pub fn mark(&mut self, name: &str, shown: Edition) -> Result<()> {
        if self.marks.insert(name.to_owned(), shown) == Some(shown) {
            return Ok(());
        }
        let folder = folder_for(&self.run_dir)?;
        let append = || {
            fs::create_dir_all(&folder)?;
            let mut file = File::options().append(true).create(true).open(folder.join(Self::FILE))?;
            file.write_all(&encode((name, shown))?)
        };
        append().at_path(&folder)
    }
}

/// An answer that the owner has begun.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Draft {
    pub words: String,
    pub ids: BTreeSet<String>,
}

/// Unsent answers, by what each question is about.
#[derive(Default)]
pub struct Drafts {
    run_dir: PathBuf,
    drafts: BTreeMap<String, Draft>,
}

impl Drafts {
    const FOLDER: &str = "drafts";

    pub fn load(run_dir: &Path) -> Self {
        let files = folder_for(run_dir).into_iter().flat_map(|folder| entries(&folder.join(Self::FOLDER)));
        let drafts = files.filter_map(|file| decode(&fs::read(file).ok()?)).collect();
        Self { run_dir: run_dir.to_owned(), drafts }
    }

    pub fn get(&self, question: &str) -> Option<&Draft> {
        self.drafts.get(question)
    }

    /// Keeps `draft`, or forgets the question's draft if this one is empty.
    pub fn keep(&mut self, question: &str, draft: Draft) -> Result<()> {
        if draft == self.get(question).cloned().unwrap_or_default() {
            return Ok(());
        }
        let name = file_name_for(question.as_bytes());
        if draft == Draft::default() {
            self.drafts.remove(question);
            let file = folder_for(&self.run_dir)?.join(Self::FOLDER).join(name);
            return if file.exists() { fs::remove_file(&file).at_path(&file) } else { Ok(()) };
        }
        self.drafts.insert(question.to_owned(), draft.clone());
        store(&folder_for(&self.run_dir)?.join(Self::FOLDER), &name, (question, draft))
    }
}

/// A run that this user has made or opened.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KnownRun {
    pub dir: PathBuf,
    pub opened: jiff::Timestamp,
}

const KNOWN_RUN: &str = "run.json";

pub fn remember_run(run_dir: &Path) -> Result<()> {
    let run = KnownRun { dir: run_dir.canonicalize().at_path(run_dir)?, opened: jiff::Timestamp::now() };
    store(&folder_for(run_dir)?, KNOWN_RUN, run)
}

/// Those that still exist, the latest first.
pub fn known_runs() -> Vec<KnownRun> {
    let folders = all_runs().into_iter().flat_map(|all| entries(&all));
    let mut runs: Vec<KnownRun> =
        folders.filter_map(|folder| decode(&fs::read(folder.join(KNOWN_RUN)).ok()?)).collect();
    runs.retain(|run| run.dir.is_dir());
    runs.sort_by_key(|run| std::cmp::Reverse(run.opened));
    runs
}
