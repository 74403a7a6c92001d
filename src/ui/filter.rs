//! What is typed to narrow a list.

use regex::{Regex, RegexBuilder};

/// Give each thread a clone, or they wait on each other for room to search in.
#[derive(Clone)]
pub struct Filter(Vec<Regex>);

impl Filter {
    pub fn new(typed: &str) -> Self {
        let word = |word| RegexBuilder::new(&regex::escape(word)).case_insensitive(true).build().ok();
        Self(typed.split_whitespace().filter_map(word).collect())
    }

    /// Whether each word is, in any case, in one of a row's `parts`. They are made only as far as they are needed.
    pub fn passes<'a, P: IntoIterator<Item = &'a str>>(&self, parts: impl Fn() -> P) -> bool {
        self.0.iter().all(|word| parts().into_iter().any(|part| word.is_match(part)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_word_is_plain_text_in_any_part_and_case() {
        let passes = |typed| Filter::new(typed).passes(|| ["CL1.2", "Größe"]);
        assert_eq!(["", " GRÖ  cl1. ", "1.2 x", "C.1"].map(passes), [true, true, false, false]);
    }
}
