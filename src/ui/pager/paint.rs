//! What stands out in each kind of text.

use std::path::Path;

use crate::rundir::report::{Section, Verdict};
use crate::ui::cells::Marks;
use crate::ui::theme::{BOLD, Theme};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Report,
    Markdown,
    Diff,
}

impl Syntax {
    pub fn of(path: &Path) -> Self {
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("diff" | "patch") => Self::Diff,
            Some("md") => Self::Markdown,
            _ => Self::Report,
        }
    }

    /// A regex for the lines that start a section.
    pub fn sections(self) -> &'static str {
        match self {
            Self::Report => r"^\x{feff}?([#*_`][#*_` ]*)?(V(?i:erdict)|E(?i:vidence)|O(?i:pen))[*_` ]*(:|$)",
            Self::Markdown => "^#+ ",
            Self::Diff => "^(diff |@@)",
        }
    }

    pub fn marks(self, line: &str, theme: &Theme) -> Marks {
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| line.starts_with(prefix));
        let whole = |style| vec![(0..line.len(), style)];
        match self {
            Self::Diff if starts(&["diff ", "+++ ", "--- "]) => whole(BOLD),
            Self::Diff if starts(&["@@"]) => whole(theme.accent),
            Self::Diff if starts(&["+"]) => whole(theme.good),
            Self::Diff if starts(&["-"]) => whole(theme.bad),
            Self::Markdown if starts(&["# ", "## ", "### "]) => whole(theme.heading()),
            Self::Diff | Self::Markdown => Marks::new(),
            Self::Report => report_marks(line, theme),
        }
    }
}

/// Markdown of our own making, less the stars and backslashes that only a renderer needs.
pub fn without_markup(markdown: &str) -> String {
    let mut characters = markdown.chars();
    let mut plain = String::with_capacity(markdown.len());
    while let Some(c) = characters.next() {
        plain.extend(if c == '\\' { characters.next() } else { Some(c).filter(|&c| c != '*') });
    }
    plain
}

fn report_marks(line: &str, theme: &Theme) -> Marks {
    let mut marks = Marks::new();
    if let Some((_, rest)) = Section::opening(line.trim_start_matches('\u{feff}').as_bytes()) {
        marks.push((0..line.len() - rest.len(), theme.heading()));
    }
    marks.extend(line.find("STOPPED:").map(|at| (at..line.len(), theme.bad.patch(BOLD))));
    for verdict in [Verdict::Confirmed, Verdict::Partly, Verdict::Refuted].map(Verdict::word) {
        marks.extend(line.match_indices(verdict).map(|(at, _)| (at..at + verdict.len(), BOLD)));
    }
    marks
}
