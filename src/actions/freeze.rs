//! Freezing the inputs: copying them into `mechanical/` and writing their checksums, all or nothing.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;

use crate::rundir::copy::copy;
use crate::rundir::layout::{MECH_SUMS, MECHANICAL};
use crate::rundir::sums::{self, Hash, Record};
use crate::rundir::{AtPath, Error, Lock, Result, RunDir};

/// Copies wait here until every one is made.
const STAGING: &str = ".freezing";

/// A file to freeze. `name` is its path under `mechanical/`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    Copy { name: PathBuf, from: PathBuf },
    Bytes { name: PathBuf, bytes: Vec<u8> },
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Frozen {
    /// Every frozen file, by its path under `mechanical/`, in byte order.
    pub names: Vec<PathBuf>,
    pub bytes: u64,
}

impl Input {
    pub fn name(&self) -> &Path {
        let (Self::Copy { name, .. } | Self::Bytes { name, .. }) = self;
        name
    }

    fn size(&self) -> Result<u64> {
        match self {
            Self::Copy { from, .. } => Ok(fs::metadata(from).at_path(from)?.len()),
            Self::Bytes { bytes, .. } => Ok(bytes.len() as u64),
        }
    }
}

pub(super) fn refuse_frozen(dir: &RunDir) -> Result<()> {
    if !dir.join(MECH_SUMS).exists() {
        return Ok(());
    }
    Err(Error::refused("this run is already frozen", "Other inputs make another job").in_file(MECH_SUMS))
}

/// Freezes `inputs`, which may be none, with whatever is in `mechanical/` already.
///
/// `progress` is told the bytes done and the bytes in all.
pub fn freeze(lock: &Lock, inputs: &[Input], progress: &(dyn Fn(u64, u64) + Sync)) -> Result<Frozen> {
    refuse_frozen(lock)?;
    let tops = top_names(lock, inputs)?;
    let present = Record::Inputs.files(lock)?.0;
    let sizes = present.par_iter().map(|name| Ok(fs::metadata(lock.join(name)).at_path(name)?.len()));
    let bytes = sizes.chain(inputs.par_iter().map(Input::size)).sum::<Result<u64>>()?;
    let done = AtomicU64::new(0);
    let advance = |n: u64| progress(done.fetch_add(n, Ordering::Relaxed) + n, bytes);

    // One left by a freeze that was cut short is of no use.
    let _ = fs::remove_dir_all(lock.join(STAGING));
    let staging = tempfile::Builder::new().prefix(STAGING).rand_bytes(0).tempdir_in(lock.root());
    let staging = staging.at_path(STAGING)?;
    for folder in inputs.iter().filter_map(|input| input.name().parent()).collect::<BTreeSet<_>>() {
        fs::create_dir_all(staging.path().join(folder)).at_path(folder)?;
    }
    let stage = |buffers: &mut [Vec<u8>; 2], input: &Input| {
        let to = staging.path().join(input.name());
        let hash = match input {
            Input::Copy { from, .. } => copy(from, &to, buffers, &advance).map_err(|error| {
                let is_full = matches!(error.kind(), StorageFull | QuotaExceeded | FileTooLarge);
                Error::io(if is_full { Path::new(MECHANICAL) } else { from }, &error)
            })?,
            Input::Bytes { name, bytes } => {
                fs::write(&to, bytes).at_path(name)?;
                advance(bytes.len() as u64);
                sums::hash(bytes)
            }
        };
        Ok((input.name().to_owned(), hash))
    };
    let hash_in_place = |buffer: &mut Vec<u8>, name: &PathBuf| {
        let hash = sums::hash_file(&lock.join(name), buffer).at_path(name)?;
        advance(fs::metadata(lock.join(name)).at_path(name)?.len());
        Ok((name.trim_prefix(MECHANICAL).to_owned(), hash))
    };
    let staged = inputs.par_iter().map_init(Default::default, stage);
    let mut hashes: Vec<(PathBuf, Hash)> =
        staged.chain(present.par_iter().map_init(Vec::new, hash_in_place)).collect::<Result<_>>()?;
    hashes.sort_unstable_by(|(a, _), (b, _)| a.as_os_str().cmp(b.as_os_str()));

    let folder = lock.join(MECHANICAL);
    fs::create_dir_all(&folder).at_path(MECHANICAL)?;
    let lines = hashes.iter().flat_map(|(name, hash)| sums::line(hash, &Path::new(".").join(name)));
    let move_in = |top: &&Path| fs::rename(staging.path().join(top), folder.join(top)).at_path(MECHANICAL);
    tops.iter()
        .try_for_each(move_in)
        .and_then(|()| lock.write(MECH_SUMS, lines.collect::<Vec<u8>>()))
        .inspect_err(|_| {
            tops.iter().for_each(|top| drop(fs::rename(folder.join(top), staging.path().join(top))));
        })?;
    Ok(Frozen { names: hashes.into_iter().map(|(name, _)| name).collect(), bytes })
}

/// The entries that `inputs` add to `mechanical/`, if each has a name of its own that stays inside it.
fn top_names<'a>(dir: &RunDir, inputs: &'a [Input]) -> Result<BTreeSet<&'a Path>> {
    let refuse = |name: &Path, problem: &str| {
        Error::refused(problem, "Rename one of them")
            .in_file(Path::new(MECHANICAL).join(name).to_string_lossy())
    };
    let (mut names, mut tops) = (foldhash::HashSet::default(), BTreeSet::new());
    for name in inputs.iter().map(Input::name) {
        let is_inside = name.components().all(|part| matches!(part, Component::Normal(_)));
        let Some(top) = name.iter().next().map(Path::new).filter(|_| is_inside) else {
            return Err(refuse(name, "this name leads out of the folder"));
        };
        if !names.insert(name) {
            return Err(refuse(name, "two inputs have this name"));
        } else if tops.insert(top) && dir.join(MECHANICAL).join(top).symlink_metadata().is_ok() {
            return Err(refuse(top, "an input of this name is here already"));
        }
    }
    Ok(tops)
}
