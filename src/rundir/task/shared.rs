//! What tasks share, in the user's data folder: each repository's index, the claims and the gate's counts.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::checkout::Checkout;
use crate::rundir::{AtPath, Error, Result, files, personal, sums};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    version: u32,
    value: T,
}

/// Where tasks go unless another folder is named.
pub fn tasks_folder() -> Result<PathBuf> {
    Ok(personal::data_folder()?.join("tasks"))
}

/// The run in which lessons from every task are gathered.
pub fn digest_folder() -> Result<PathBuf> {
    Ok(personal::data_folder()?.join("lessons"))
}

fn decode<T: DeserializeOwned>(path: &Path, bytes: &[u8]) -> Result<T> {
    let fault =
        |problem: String| Error::could_not_look(problem, "Restore the file").in_file(path.to_string_lossy());
    let stored: Stored<T> = serde_json::from_slice(bytes).map_err(|error| fault(error.to_string()))?;
    if stored.version > VERSION {
        Err(fault("a newer unitboard wrote this".to_owned()))
    } else {
        Ok(stored.value)
    }
}

fn bytes_of(path: &Path) -> Result<Option<Vec<u8>>> {
    match files::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        bytes => bytes.map(Some).at_path(path),
    }
}

/// `None` if there is no such file.
pub fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    bytes_of(path)?.map(|bytes| decode(path, &bytes)).transpose()
}

pub fn store(path: &Path, value: &impl Serialize) -> Result<()> {
    let json = serde_json::to_string_pretty(&Stored { version: VERSION, value }).at_path(path)?;
    files::replace(path, format!("{json}\n").as_bytes()).at_path(path)
}

/// Waits for the sole right to change the files beside `path`. It ends when the result is dropped.
pub fn lock_beside(path: &Path) -> Result<File> {
    let folder = path.with_file_name("");
    let held = fs::create_dir_all(&folder).and_then(|()| File::open(&folder)).at_path(&folder)?;
    held.lock().at_path(&folder)?;
    Ok(held)
}

/// An active task of one repository. The index only says where to look: it lets no edit through by itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Indexed {
    pub dir: PathBuf,
    pub allowed_edits: bool,
}

/// A list of [`Indexed`], the latest worked on first.
pub fn index_file(checkout: &Checkout) -> Result<PathBuf> {
    let key = sums::hex_hash(checkout.common.as_os_str().as_encoded_bytes());
    Ok(personal::data_folder()?.join(format!("gate/{}.json", &key[..24])))
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lease {
    /// Higher for each new holder. It is kept after the lease ends, so that no number is given twice.
    pub fence: u64,
    pub holder: PathBuf,
    /// Absent once it is given back.
    pub until: Option<Timestamp>,
}

/// By resource.
pub type Leases = BTreeMap<String, Lease>;

pub fn leases_file() -> Result<PathBuf> {
    Ok(personal::data_folder()?.join("claims/leases.json"))
}

/// An edit that the gate let through when it might have blocked it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Passed {
    pub at: Timestamp,
    /// Otherwise it was a warning.
    pub is_fault: bool,
    pub why: String,
}

fn passed_file() -> Result<PathBuf> {
    Ok(personal::data_folder()?.join("gate/passed.jsonl"))
}

impl Passed {
    pub fn count(&self) -> Result<()> {
        let path = passed_file()?;
        let line = serde_json::to_string(&Stored { version: VERSION, value: self }).at_path(&path)?;
        files::open_to_append(&path).and_then(|file| files::append_lines(&file, &line)).at_path(&path)
    }

    /// Oldest first. A damaged line is passed over.
    pub fn all() -> Result<Vec<Self>> {
        let path = passed_file()?;
        let bytes = bytes_of(&path)?.unwrap_or_default();
        Ok(bytes.split(|&byte| byte == b'\n').filter_map(|line| decode(&path, line).ok()).collect())
    }
}
