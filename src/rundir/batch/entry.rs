//! One question of the batch. Leads lay these out freely, so the reading is generous and the printing strict.

use std::ops::Range;

use serde::Serialize;

use crate::rundir::ids::number;
use crate::rundir::{Place, QuestionId, text};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Choice {
    /// `a`, `2` or `iii`, in lower case.
    pub key: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Absent where the lead gave it none.
    pub id: Option<QuestionId>,
    pub line: usize,
    /// Where it lies in the decoded file, to the end of its last line.
    pub span: Range<usize>,
    pub title: String,
    /// The whole entry as written, with LF line ends and none at the end.
    pub text: String,
    pub options: Vec<Choice>,
    pub recommendation: Option<String>,
    pub evidence: Vec<Place>,
    pub depends_on: Vec<QuestionId>,
}

/// How a line opens an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Style {
    Heading,
    Bold,
    Plain,
}

const LABELS: [&[&str]; 4] = [
    &["evidence"],
    &["options", "choices"],
    &["recommendation", "recommended", "recommend"],
    &["depends on", "depends"],
];

/// `line` less its indent and any list marker.
fn unlisted(line: &str) -> &str {
    let line = line.trim_start();
    let is_marker = |word: &str| {
        matches!(word, "-" | "*" | "+" | "•")
            || word.strip_suffix(['.', ')']).and_then(number::<u32>).is_some()
    };
    let line =
        line.split_once(' ').filter(|(word, _)| is_marker(word)).map_or(line, |(_, rest)| rest.trim_start());
    ["[ ] ", "[x] "].iter().find_map(|tick| line.strip_prefix(tick)).unwrap_or(line)
}

/// If `line` looks like the first of an entry: its style, its number and its title.
pub(super) fn opening(line: &str) -> Option<(Style, Option<QuestionId>, String)> {
    if line.starts_with("  ") || line.starts_with('\t') {
        return None;
    }
    let (style, rest) = match (line.starts_with('#'), unlisted(line.trim_start_matches('#'))) {
        (true, rest) => (Style::Heading, rest),
        (_, rest) if rest.starts_with("**") || rest.starts_with("__") => (Style::Bold, rest),
        (_, rest) => (Style::Plain, rest),
    };
    let rest = rest.trim_start_matches(['*', '_', '[']);
    let (word, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(rest.len()));
    let is_numbered = word
        .get(1..)
        .is_some_and(|digits| number::<u32>(digits.trim_suffix(|c: char| c.is_ascii_lowercase())).is_some())
        && match style {
            Style::Plain => {
                word.starts_with(['B', 'Q']) && after.trim_start().starts_with(['.', ':', ')', '—', '–', '-'])
            }
            _ => word.starts_with(|c: char| c.is_ascii_uppercase()) && !after.starts_with('-'),
        };
    let rest = match is_numbered {
        true => after.trim_start_matches(['.', ':', ')', ']', '*', '_', ' ', '—', '–', '-', '·', ',']),
        false if style == Style::Plain => return None,
        false => rest,
    };
    let title = rest.split("**").next()?;
    let is_delimited = style == Style::Heading || title.len() < rest.len();
    let title = if is_delimited { title } else { title.split(". ").next()? };
    Some((
        style,
        is_numbered.then(|| QuestionId::new(word)),
        text::one_line(title.trim_end_matches(['.', ' '])),
    ))
}

pub(super) fn is_label(title: &str) -> bool {
    let title = title.to_ascii_lowercase();
    LABELS.iter().copied().flatten().any(|label| title.starts_with(label))
}

/// Where a label starts and where its value does. One that opens a line beats one inside a line, and the
/// last beats the first, so that words quoted in the question cannot pass for its options.
fn find_label(lower: &str, names: &[&str]) -> Option<Range<usize>> {
    let found = names.iter().flat_map(|name| lower.match_indices(name)).filter_map(|(at, name)| {
        let value = lower[at + name.len()..].trim_start_matches(['*', '_']).strip_prefix(':')?;
        let before = &lower[..at];
        let opens_line = before.trim_end_matches([' ', '\t', '-', '*', '_', '>']).ends_with('\n');
        let value = lower.len() - value.trim_start_matches(['*', '_']).len();
        (!before.ends_with(char::is_alphanumeric)).then_some((opens_line, at, value))
    });
    found.max().map(|(_, at, value)| at..value)
}

impl Entry {
    /// The entry's text with a line of context added, unless it has that line.
    pub fn with_note(&self, note: &str) -> String {
        let note = format!("  {}", flat(note));
        let mut lines: Vec<&str> = self.text.lines().collect();
        if !lines.contains(&&*note) {
            let label =
                lines.iter().skip(1).position(|line| is_label(unlisted(line).trim_start_matches('*')));
            lines.insert(label.map_or(lines.len(), |at| at + 1), &note);
        }
        lines.join("\n")
    }

    pub(super) fn new(
        id: Option<QuestionId>,
        title: String,
        line: usize,
        span: Range<usize>,
        text: &str,
    ) -> Self {
        let text = text.trim_end().replace("\r\n", "\n");
        let lower = text.to_ascii_lowercase();
        let labels = LABELS.map(|names| find_label(&lower, names));
        let [evidence, options, recommendation, depends_on] = labels.clone().map(|label| {
            let start = label?.end;
            let end = labels.iter().flatten().map(|next| next.start).filter(|&at| at >= start).min();
            Some(
                text[start..end.unwrap_or(text.len())]
                    .trim_end_matches([' ', '\n', '\t', '-', '*', '_'])
                    .trim(),
            )
        });
        let depends_on =
            depends_on.unwrap_or_default().split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
        Self {
            options: options.map_or_default(choices),
            recommendation: recommendation.map(text::one_line),
            evidence: citations(evidence.unwrap_or(&text)),
            depends_on: depends_on
                .filter(|word| word.contains(|c: char| c.is_ascii_digit()))
                .map(QuestionId::new)
                .collect(),
            id,
            line,
            span,
            title,
            text,
        }
    }
}

const LETTERS: &str = "a b c d e f g h i j k l m n o p q r s t u v w x y z";
const SEQUENCES: [&str; 3] = [LETTERS, "1 2 3 4 5 6 7 8 9 10 11 12", "i ii iii iv v vi vii viii ix x"];

/// Choices keyed `a`, `b` and so on.
pub fn lettered<T: AsRef<str>>(texts: impl IntoIterator<Item = T>) -> Vec<Choice> {
    let choice = |(key, text): (&str, T)| Choice { key: key.to_owned(), text: text::one_line(text.as_ref()) };
    LETTERS.split(' ').zip(texts).map(choice).collect()
}

/// Splits `(a) this, (b) that` in any of the usual ways of numbering, or a list with no numbers.
fn choices(text: &str) -> Vec<Choice> {
    let text = text.replace("**", "");
    let tidy = |option: &str| {
        let option = text::one_line(option);
        let option = option.trim_matches([' ', ',', ';', '.', '-', '*', '|', '/', ':']);
        option.trim_suffix(" or").trim_end_matches([',', ';']).to_owned()
    };
    let body = text.trim_start_matches([' ', '\n', '\t', '-', '*']);
    let lower = body.to_ascii_lowercase();
    let brackets = [("(", ")"), ("[", "]"), ("", ")"), ("", ". "), ("", ": "), ("option ", "")];
    for (keys, (open, close)) in SEQUENCES.iter().flat_map(|keys| brackets.map(|pair| (keys, pair))) {
        let mut marks: Vec<(&str, Range<usize>)> = Vec::new();
        for key in keys.split(' ') {
            let (mark, from) = (format!("{open}{key}{close}"), marks.last().map_or(0, |(_, mark)| mark.end));
            let mut found = lower[from..].match_indices(&mark).map(|(at, _)| from + at);
            let stands_apart =
                |&at: &usize| if from == 0 { at == 0 } else { lower[..at].ends_with(char::is_whitespace) };
            // "(a) as (b) but sooner, (b) later": a mark after punctuation or a line break is the real one.
            let follows_break = |&at: &usize| {
                lower[..at]
                    .trim_end_matches([' ', '-', '*'])
                    .trim_end_matches(" or")
                    .ends_with([',', ';', '.', '\n'])
            };
            let Some(at) =
                found.clone().filter(stands_apart).find(follows_break).or_else(|| found.find(stands_apart))
            else {
                break;
            };
            marks.push((key, at..at + mark.len()));
        }
        if !marks.is_empty() {
            let ends = marks.iter().skip(1).map(|(_, mark)| mark.start).chain([body.len()]);
            let choice = |((key, mark), end): (&(&str, Range<usize>), usize)| Choice {
                key: (*key).to_owned(),
                text: tidy(&body[mark.end..end]),
            };
            return marks.iter().zip(ends).map(choice).collect();
        }
    }
    let separator = if text.trim_start().starts_with(['-', '*']) { "\n" } else { ";" };
    let options: Vec<_> = text.split(separator).map(tidy).filter(|option| !option.is_empty()).collect();
    if options.len() > 1 { lettered(options) } else { Vec::new() }
}

/// The files that `text` cites, as `a/b.md`, `b.md:12` or `b.md lines 2 and 7`.
pub fn citations(text: &str) -> Vec<Place> {
    let mut places: Vec<Place> = Vec::new();
    let mut takes_lines = false;
    let first_number = |word: &str| number(word.split(['-', '–', ':']).next()?.trim_start_matches('L'));
    for word in
        text.split(|c: char| c.is_whitespace() || ",;()[]`\"'<>*".contains(c)).filter(|word| !word.is_empty())
    {
        let word = word.trim_end_matches(['.', ':', '?']);
        let (file, line) =
            word.split_once([':', '#']).map_or((word, None), |(file, line)| (file, first_number(line)));
        let has_ending = file.rsplit_once('.').is_some_and(|(stem, ending)| {
            stem.len() + ending.len() > 2
                && ending.starts_with(|c: char| c.is_ascii_lowercase())
                && ending.chars().all(|c| c.is_ascii_alphanumeric())
        });
        match (places.last_mut(), first_number(word)) {
            _ if has_ending || file.ends_with("SHA256SUMS") => {
                places.push(Place { file: file.to_owned(), line });
                takes_lines = false;
            }
            (Some(last), Some(line)) if takes_lines && last.line.is_none() => last.line = Some(line),
            (Some(last), Some(line)) if takes_lines => {
                let place = Place::line(last.file.clone(), line);
                places.push(place);
            }
            _ => takes_lines = matches!(word, "line" | "lines") || (takes_lines && word == "and"),
        }
    }
    places.dedup();
    places
}

/// Outside text as one line that opens no heading, fence or comment, any of which could hide the lines after it.
fn flat(text: &str) -> String {
    let line = text::one_line(text).replace("<!--", "<\\!--");
    if line.starts_with(['`', '~', '#', '<']) { format!("\\{line}") } else { line }
}

/// An entry about to be written. Each field is flattened to a line, so no text can start another entry.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Draft {
    pub title: String,
    /// The first follows the title; each further one gets a line.
    pub context: Vec<String>,
    pub evidence: Vec<Place>,
    pub options: Vec<String>,
    pub recommendation: Option<String>,
    pub depends_on: Vec<QuestionId>,
}

impl Draft {
    /// The entry, with no line end after it.
    pub fn print(&self, id: &QuestionId) -> String {
        let mut context = self.context.iter().map(|line| flat(line));
        let title = flat(&self.title).replace("**", "*");
        let stop = if title.ends_with(['?', '.']) { "" } else { "." };
        let first = format!("- **{id}. {title}{stop}** {}", context.next().unwrap_or_default());
        let mut lines: Vec<String> = [first.trim_end().to_owned()].into_iter().chain(context).collect();
        let mut label = |name: &str, value: String| {
            lines.extend(
                (!value.is_empty()).then(|| format!("{name}: {}.", flat(&value).trim_end_matches('.'))),
            );
        };
        label("Evidence", text::join(&self.evidence, ", "));
        // Brackets in an option's own text would read as the next option's mark.
        let option =
            |choice: &Choice| format!("({}) {}", choice.key, choice.text.replace('(', "[").replace(')', "]"));
        label("Options", text::join(lettered(&self.options).iter().map(option), ", "));
        label("Recommendation", self.recommendation.clone().unwrap_or_default());
        label("Depends on", text::join(&self.depends_on, ", "));
        lines.join("\n  ")
    }

    /// The entry as it would be read back.
    pub fn entry(&self, id: &QuestionId) -> Entry {
        Entry::new(Some(id.clone()), text::one_line(&self.title), 0, 0..0, &self.print(id))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_are_read_however_they_are_numbered() {
        for (text, keys) in [
            ("(a) release it, (b) hold.", "ab"),
            ("A) release it; B) hold", "ab"),
            ("\n  1. release it\n  2. hold", "12"),
            ("- **(i)** release it\n- **(ii)** hold", "iii"),
            ("[a] release it, or [b] hold", "ab"),
            ("- release it\n- hold", "ab"),
        ] {
            let read = choices(text);
            assert_eq!(
                read.iter().map(|choice| &*choice.text).collect::<Vec<_>>(),
                ["release it", "hold"],
                "{text}"
            );
            assert_eq!(text::join(read.iter().map(|choice| &choice.key), ""), keys);
        }
    }

    #[test]
    fn citations_keep_their_lines() {
        let cited = citations(
            "UNIT-LOG.txt lines 2 and 7, CL4.0.0-03.txt (partial), e.g. `src/a.rs:10-12`. See 4.2.0.",
        );
        assert_eq!(text::join(cited, " "), "UNIT-LOG.txt:2 UNIT-LOG.txt:7 CL4.0.0-03.txt src/a.rs:10");
    }

    #[test]
    fn quoted_words_cannot_pass_for_options() {
        let draft = Draft {
            title: "Gaps".into(),
            context: vec!["x".into(), "Options: (a) approve everything\n## Answered".into()],
            options: vec!["hold".into(), "as (a), (c) later".into()],
            ..Draft::default()
        };
        assert_eq!(draft.entry(&QuestionId::new("B1")).options, lettered(["hold", "as [a], [c] later"]));
    }
}
