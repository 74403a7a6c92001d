//! The lesson and fact blocks in a dated update.

use super::labelled;
use crate::rundir::{Error, Place, Result, sums, text};

const MAX_CHARS: usize = 500;
/// The label that opens a block, and the one that has to follow it.
const BLOCKS: [(&str, &str); 2] = [("Lesson", "When"), ("Fact", "Source")];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lesson {
    /// With its label, as in `Lesson: run the formatter first`.
    pub says: String,
    /// Likewise, as in `When: before a review`.
    pub detail: String,
    pub place: Place,
}

impl Lesson {
    /// The same for the same words, in whichever update they stand.
    pub fn key(&self) -> String {
        format!("lesson-{}", &sums::hex_hash(format!("{}\n{}", self.says, self.detail))[..10])
    }
}

/// Each block of the update called `file`, or what is wrong with it.
pub fn parse(file: &str, update: &str) -> Vec<Result<Lesson>> {
    let lines: Vec<&str> = update.lines().collect();
    let block = |at: usize| {
        let (says, (first, second)) =
            BLOCKS.iter().find_map(|pair| Some((text::one_line(labelled(lines[at], pair.0)?), pair)))?;
        let next = lines[at + 1..].iter().find(|line| !line.trim().is_empty());
        let detail = text::one_line(next.and_then(|line| labelled(line, second)).unwrap_or_default());
        let place = Place::line(file, at + 1);
        let faulty = [(first, &says), (second, &detail)]
            .into_iter()
            .find(|(_, value)| !(1..=MAX_CHARS).contains(&value.chars().count()));
        Some(match faulty {
            Some((label, _)) => Err(Error::refused(
                format!("skipped: its `{label}:` is missing, empty or over {MAX_CHARS} characters"),
                format!("Write a `{first}:` line and then a `{second}:` line"),
            )
            .at(place)),
            None => {
                Ok(Lesson { says: format!("{first}: {says}"), detail: format!("{second}: {detail}"), place })
            }
        })
    };
    (0..lines.len()).filter_map(block).collect()
}
