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
    Json,
}

impl Syntax {
    pub fn of(path: &Path) -> Self {
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("diff" | "patch") => Self::Diff,
            Some("md") => Self::Markdown,
            Some("json" | "jsonl") => Self::Json,
            _ => Self::Report,
        }
    }

    /// A regex for the lines that start a section.
    pub fn sections(self) -> &'static str {
        match self {
            Self::Report => r"^\x{feff}?([#*_`][#*_` ]*)?(V(?i:erdict)|E(?i:vidence)|O(?i:pen))[*_` ]*(:|$)",
            Self::Markdown => "^#+ ",
            Self::Diff => "^(diff |@@)",
            Self::Json => r"^ {0,2}\{",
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
            Self::Markdown if starts(&["|"]) => {
                line.match_indices('|').map(|(at, _)| (at..at + 1, theme.border)).collect()
            }
            Self::Markdown => bold_marks(line, theme),
            Self::Json => json_marks(line, theme),
            Self::Diff => Marks::new(),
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

fn bold_marks(line: &str, theme: &Theme) -> Marks {
    let stars: Vec<_> = line.match_indices("**").map(|(at, _)| at).collect();
    let marks = |&[open, close]: &[usize; 2]| {
        let (open, close) = (open..open + 2, close..close + 2);
        [(open.end..close.start, BOLD), (open, theme.border), (close, theme.border)]
    };
    stars.as_chunks().0.iter().flat_map(marks).collect()
}

/// Names recede, so that a transcript can be read by its values.
fn json_marks(line: &str, theme: &Theme) -> Marks {
    let name = |(end, _): (usize, _)| Some((line[..end].rfind('"')?..end + 2, theme.faint));
    line.match_indices("\":").filter_map(name).collect()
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
