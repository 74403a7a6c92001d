//! The checks of the brief and of the batch, with the files that they need looked up.

use std::io::Read;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use crate::rules::checked::Checked;
use crate::rules::questions::Questions;
use crate::rules::{batch_check, brief};
use crate::rundir::layout::{BRIEF, MECHANICAL};
use crate::rundir::{Result, Run, RunDir, files, text};

pub fn brief(dir: &RunDir, run: &Run) -> Result<Checked> {
    let text = dir.need_text(BRIEF, "Write the brief that every agent reads first")?;
    let text = text::decode_lines(BRIEF, text.as_bytes())?;
    let entries = std::fs::read_dir(dir.join(MECHANICAL)).into_iter().flatten().flatten();
    let mut inputs: Vec<String> =
        entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    inputs.sort();
    Ok(brief::check(&text, &run.work, &inputs))
}

/// A cited file may be in the run, under `mechanical/` or in the repository.
pub fn batch(dir: &RunDir, run: &Run, questions: &Questions) -> Checked {
    let folders: Vec<PathBuf> =
        [dir.root().to_owned(), dir.join(MECHANICAL)].into_iter().chain(run.config.repo.clone()).collect();
    let mut counted: HashMap<String, Option<usize>> = HashMap::default();
    batch_check::check(run, questions, |name| {
        let count = || folders.iter().find_map(|folder| count_lines(&folder.join(name)).ok());
        *counted.entry(name.to_owned()).or_insert_with(count)
    })
}

pub(super) fn count_lines(path: &Path) -> std::io::Result<usize> {
    let (mut file, mut buffer) = (files::open(path)?.0, vec![0; 32 << 10]);
    let (mut ended, mut is_open) = (0, false);
    loop {
        let n = file.read(&mut buffer)?;
        if n == 0 {
            return Ok(ended + usize::from(is_open));
        }
        ended += memchr::memchr_iter(b'\n', &buffer[..n]).count();
        is_open = buffer[n - 1] != b'\n';
    }
}
