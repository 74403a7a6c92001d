//! The frozen lines that a spec points at.

use std::io::{BufRead, BufReader, Read};

use crate::rundir::layout::MECHANICAL;
use crate::rundir::specs::{Pointers, Spec};
use crate::rundir::{AtPath, Error, Result, Run, RunDir, files, text};

/// How much of a whole file, and of any one line, is shown.
const WHOLE_FILE_LINES: u32 = 12;
const LINE_BYTES: u64 = 2000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excerpt {
    /// Relative to the run directory.
    pub file: String,
    pub lines: Vec<(u32, String)>,
}

/// The file that a spec points at, and its lines. No lines means the whole file.
pub fn pointed_at(dir: &RunDir, run: &Run, spec: &Spec) -> Result<Option<(String, Vec<u32>)>> {
    let unknown = || {
        Error::could_not_look(
            "the files do not say which input these lines are in",
            "Set source in unitboard.toml",
        )
    };
    Ok(Some(match &spec.pointers {
        Pointers::Cl { lines, .. } => (run.config.source(dir).ok_or_else(unknown)?, lines.clone()),
        Pointers::Rows { file, rows, .. } => (format!("{MECHANICAL}/{file}"), rows.clone()),
        Pointers::File { path } => (format!("{MECHANICAL}/{path}"), Vec::new()),
        Pointers::Issue { n } => (format!("{MECHANICAL}/issue-{n}.json"), Vec::new()),
        _ => return Ok(None),
    }))
}

/// Reads those lines, or the opening of a whole file. A pointer that leads out of the run is refused.
pub fn excerpt(dir: &RunDir, file: String, mut wanted: Vec<u32>) -> Result<Excerpt> {
    let path = dir.join(&file).canonicalize().at_path(&file)?;
    if !path.starts_with(dir.root()) {
        return Err(Error::refused("this leads out of the run directory", "Freeze a copy").in_file(file));
    }
    if wanted.is_empty() {
        wanted.extend(1..=WHOLE_FILE_LINES);
    }
    wanted.sort_unstable();
    wanted.dedup();
    let mut reader = BufReader::with_capacity(128 << 10, files::open(&path).at_path(&file)?.0);
    let (mut next, mut lines) = (1, Vec::new());
    for number in wanted.into_iter().filter(|&number| number > 0) {
        skip_lines(&mut reader, (number - next) as usize).at_path(&file)?;
        let mut line = Vec::new();
        if reader.by_ref().take(LINE_BYTES).read_until(b'\n', &mut line).at_path(&file)? == 0 {
            break;
        }
        next = if line.ends_with(b"\n") { number.saturating_add(1) } else { number };
        lines.push((number, String::from_utf8_lossy(text::without_bom(line.trim_ascii_end())).into_owned()));
    }
    Ok(Excerpt { file, lines })
}

fn skip_lines(reader: &mut impl BufRead, mut lines: usize) -> std::io::Result<()> {
    while lines > 0 {
        let chunk = reader.fill_buf()?;
        let ends = memchr::memchr_iter(b'\n', chunk).count();
        let taken = if ends < lines {
            chunk.len()
        } else {
            memchr::memchr_iter(b'\n', chunk).nth(lines - 1).map_or(0, |at| at + 1)
        };
        if taken == 0 {
            break;
        }
        lines = lines.saturating_sub(ends);
        reader.consume(taken);
    }
    Ok(())
}
