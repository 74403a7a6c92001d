//! A description becomes an instance only when exactly one thing fits it, or when the owner says which.

use crate::rules::decisions::Decision;
use crate::rundir::batch::Draft;
use crate::rundir::{Error, Place, Result, text};

/// With the two options that follow them, as many as there are letters.
const MOST_CANDIDATES: usize = 24;

/// The distinct lines that the command printed.
pub fn candidates<'a>(description: &str, output: &'a str) -> Result<Vec<&'a str>> {
    let mut found = Vec::new();
    for line in output.lines().map(str::trim).filter(|line| !line.is_empty()) {
        if !found.contains(&line) {
            found.push(line);
        }
        if found.len() > MOST_CANDIDATES {
            return Err(Error::refused(
                format!("more than {MOST_CANDIDATES} things match \"{description}\""),
                "Narrow `candidates` in unitboard.toml, and launch again",
            ));
        }
    }
    Ok(found)
}

/// The question of which was meant. `listed_in` is the command's output.
pub fn decision(description: &str, candidates: &[&str], listed_in: &str) -> Decision {
    let n = candidates.len();
    let each = candidates.iter().map(|line| format!("investigate {}", text::cut(line, 200)));
    let draft = Draft {
        title: format!("Which one is \"{description}\"?"),
        context: vec![format!(
            "{n} things match, and no search can settle which you meant. Nothing runs until you choose."
        )],
        evidence: vec![Place::line(listed_in, 1)],
        options: each
            .chain([format!("cover each of the {n}, at {n} times the cost"), "none of these".to_owned()])
            .collect(),
        ..Draft::default()
    };
    Decision { key: "instance".to_owned(), draft }
}

/// The indexes of the candidates that an option of [`decision`] covers.
pub fn chosen(option: usize, candidates: usize) -> std::ops::Range<usize> {
    match option.cmp(&candidates) {
        std::cmp::Ordering::Less => option..option + 1,
        std::cmp::Ordering::Equal => 0..candidates,
        std::cmp::Ordering::Greater => 0..0,
    }
}
