//! Finding ids in prose.

use crate::rundir::ids::is_safe_char;

/// Each word of `text` that could be an id, less a full stop or `.txt` after it.
pub fn ids_in(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c| !is_safe_char(c)).map(|word| word.trim_end_matches('.'));
    words.map(|word| word.trim_suffix(".txt")).filter(|word| !word.is_empty())
}
