//! `OWNER-QUESTIONS.md`: its entries, its answers, and where a new one of each goes.

pub mod entry;
pub mod line;
pub mod replace;

use std::sync::Arc;

pub use entry::{Choice, Draft, Entry};
pub use line::{AnswerLine, Head};

use super::layout::BATCH;
use super::{Error, Place, QuestionId, Result, ids, text};
use entry::Style;

const ANSWERED: &str = "## Answered";

#[derive(Clone, Debug, Default)]
pub struct Batch {
    pub exists: bool,
    pub entries: Vec<Arc<Entry>>,
    /// Whole, live answer lines, in file order.
    pub answers: Vec<AnswerLine>,
    /// Set when the file could not be read at all.
    pub error: Option<Error>,
    /// Lines that look like answers and are not counted, and other near misses.
    pub notes: Vec<Error>,
    /// The end of the last answer line, or of the heading of an empty section.
    answers_end: Option<usize>,
    first_section: Option<usize>,
    ends_in_answered: bool,
}

/// Markdown that hides the lines inside it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Hidden {
    Fence(char),
    Comment,
}

impl Hidden {
    fn opened_by(line: &str) -> Option<Self> {
        let line = line.trim_start();
        match line.get(..3) {
            Some("```") if !line.trim_start_matches('`').contains('`') => Some(Self::Fence('`')),
            Some("~~~") => Some(Self::Fence('~')),
            _ => (line.starts_with("<!--") && !line.contains("-->")).then_some(Self::Comment),
        }
    }

    fn is_closed_by(self, line: &str) -> bool {
        match self {
            Self::Fence(_) => Self::opened_by(line) == Some(self),
            Self::Comment => line.contains("-->"),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Preamble,
    Answered,
    /// Under a `# ` heading that follows the answers, where the snippet would go on reading.
    AfterAnswered,
    Open,
    Other,
}

struct Started {
    style: Style,
    id: Option<QuestionId>,
    title: String,
    line: usize,
    start: usize,
}

struct Parser<'a> {
    text: &'a str,
    batch: Batch,
    part: Part,
    hidden: Option<(Hidden, usize)>,
    entry: Option<Started>,
}

impl Batch {
    pub fn unreadable(error: Error) -> Self {
        Self { exists: true, error: Some(error), ..Self::default() }
    }

    pub fn parse(bytes: &[u8]) -> Self {
        let text = match text::decode_lines(BATCH, bytes) {
            Ok(text) => text,
            Err(error) => return Self::unreadable(error),
        };
        let batch = Self { exists: true, ..Self::default() };
        let mut parser = Parser { text: &text, batch, part: Part::Preamble, hidden: None, entry: None };
        let mut start = 0;
        for (line, number) in text.split_inclusive('\n').zip(1..) {
            parser.line(line.trim_end_matches(['\n', '\r']), number, start, start + line.len());
            start += line.len();
        }
        parser.end_entry(text.len());
        if let Some((_, line)) = parser.hidden {
            parser.note(
                line,
                "this fence or comment is never closed, so it hides the rest".to_owned(),
                "Close it",
            );
        }
        let mut batch = parser.batch;
        batch.ends_in_answered = parser.part == Part::Answered;
        batch.notes.extend(
            text::line_ending_notes(BATCH, &text).into_iter().filter(|note| note.problem.contains("CRLF")),
        );
        if bytes.starts_with(text::BOM) && text.starts_with(ANSWERED) {
            let note = Error::refused(
                "a byte order mark hides this heading from the shell snippets",
                "Save without it",
            );
            batch.notes.push(note.at(Place::line(BATCH, 1)));
        }
        batch
    }

    pub fn sound(&self) -> Result<&Self> {
        self.error.clone().map_or(Ok(self), Err)
    }

    /// The number after every `B<k>` that an entry or an answer has used.
    pub fn next_number(&self) -> u32 {
        let answered = self.answers.iter().filter_map(|answer| match &answer.head {
            Head::Entry(id) => Some(id),
            _ => None,
        });
        let used = self.entries.iter().filter_map(|entry| entry.id.as_ref()).chain(answered);
        used.filter_map(|id| ids::number::<u32>(id.strip_prefix('B')?))
            .max()
            .map_or(1, |last| last.saturating_add(1))
    }
}

impl Parser<'_> {
    fn note(&mut self, line: usize, problem: String, remedy: &str) {
        self.batch.notes.push(Error::refused(problem, remedy).at(Place::line(BATCH, line)));
    }

    fn skip_answer(&mut self, line: usize, why: &str) {
        let remedy = "Write it on one line under `## Answered`, as - SUBJECT: \"words\" (where, date)";
        self.note(line, format!("this line is not counted as an answer: {why}"), remedy);
    }

    fn end_entry(&mut self, end: usize) {
        if let Some(Started { id, title, line, start, .. }) = self.entry.take() {
            let text = self.text[start..end].trim_end().trim_end_matches("\n---").trim_end();
            self.batch.entries.push(Arc::new(Entry::new(id, title, line, start..start + text.len(), text)));
        }
    }

    fn line(&mut self, line: &str, number: usize, start: usize, end: usize) {
        let answer = AnswerLine::parse(line, number);
        if let Some((hidden, _)) = self.hidden {
            self.hidden = self.hidden.filter(|_| !hidden.is_closed_by(line));
            if answer.is_ok() && self.part == Part::Answered {
                self.skip_answer(number, "it is inside a code fence or a comment");
            }
            return;
        }
        self.hidden = Hidden::opened_by(line).map(|hidden| (hidden, number));
        if self.hidden.is_some() || line.trim().is_empty() {
            return;
        }
        if line.starts_with("## ") || line.starts_with("# ") {
            self.heading(line, start, end);
        }
        if line.starts_with('#')
            && line != ANSWERED
            && line.trim_matches(['#', ' ', '\t', ':']).eq_ignore_ascii_case("answered")
        {
            self.note(
                number,
                format!("{line:?} does not start the answers"),
                "Change it to exactly `## Answered`",
            );
        }
        match answer {
            Ok(answer) if self.part == Part::Answered => {
                self.end_entry(start);
                self.batch.answers.push(answer);
                self.batch.answers_end = Some(end);
            }
            Ok(answer) if !matches!(answer.head, Head::Entry(_)) => {
                self.skip_answer(number, "it is outside the `## Answered` section");
            }
            answer => {
                let opens = self.open_entry(line, number, start);
                let is_prose = line.starts_with(['#', '(', '_', '<']) || line.trim() == "---";
                if let (Part::Answered, false, false, None, Err(why)) =
                    (self.part, opens, is_prose, &self.entry, answer)
                {
                    self.skip_answer(number, why);
                }
            }
        }
    }

    fn heading(&mut self, line: &str, start: usize, end: usize) {
        self.end_entry(start);
        if line.starts_with("# ") {
            if self.part == Part::Answered {
                self.part = Part::AfterAnswered;
            }
            return;
        }
        self.batch.first_section.get_or_insert(start);
        let name = line.to_ascii_lowercase();
        self.part = if line == ANSWERED {
            self.batch.answers_end = Some(end);
            Part::Answered
        } else if name.contains("open") || name.contains("question") || name.contains("pending") {
            Part::Open
        } else {
            Part::Other
        };
    }

    fn open_entry(&mut self, line: &str, number: usize, start: usize) -> bool {
        let Some((style, id, title)) = entry::opening(line) else { return false };
        let under_heading = self.entry.as_ref().is_some_and(|entry| entry.style == Style::Heading);
        let is_numbered_like_last = |id: &QuestionId| {
            self.entry.as_ref().and_then(|entry| entry.id.as_ref()).is_none_or(|last| last[..1] == id[..1])
        };
        let opens = match (&id, style) {
            (Some(_), Style::Plain) => self.part != Part::Answered && !under_heading,
            (Some(id), Style::Bold) => is_numbered_like_last(id) || id.starts_with(['B', 'Q']),
            (Some(id), Style::Heading) => is_numbered_like_last(id) && !line.starts_with("# "),
            (None, Style::Bold) => {
                self.part == Part::Open
                    && !under_heading
                    && !line.starts_with("**")
                    && !entry::is_label(&title)
            }
            (None, _) => false,
        };
        if opens || (style == Style::Heading && !entry::is_label(&title)) {
            self.end_entry(start);
        }
        if opens {
            self.entry = Some(Started { style, id, title, line: number, start });
        }
        opens
    }
}

/// The byte of `bytes` at which the line starts that starts at `offset` in their decoded text.
fn raw_offset(bytes: &[u8], offset: usize) -> usize {
    let body = text::without_bom(bytes);
    let (mut raw, mut decoded) = (bytes.len() - body.len(), 0);
    for chunk in body.utf8_chunks() {
        if offset <= decoded + chunk.valid().len() {
            return raw + offset - decoded;
        }
        raw += chunk.valid().len() + chunk.invalid().len();
        decoded += chunk.valid().len() + '\u{fffd}'.len_utf8();
    }
    bytes.len()
}

/// `bytes` with whole lines put in at the start of a line, or at the end.
fn inserted(bytes: &[u8], at: usize, lines: &str) -> Vec<u8> {
    let (before, after) = bytes.split_at(at);
    let opening = if text::without_bom(before).last().is_none_or(|&byte| byte == b'\n') { "" } else { "\n" };
    [before, opening.as_bytes(), lines.as_bytes(), after].concat()
}

/// The file with `lines` added to its answers, and every other byte as it was.
pub fn with_answers(bytes: &[u8], lines: &[&str]) -> Result<Vec<u8>> {
    let batch = Batch::parse(bytes);
    let text = lines.join("\n");
    let new = match (batch.sound()?.answers_end, batch.first_section) {
        (Some(end), _) => inserted(bytes, raw_offset(bytes, end), &format!("{text}\n")),
        (None, Some(start)) => inserted(bytes, raw_offset(bytes, start), &format!("{ANSWERED}\n{text}\n\n")),
        (None, None) => inserted(bytes, bytes.len(), &format!("\n{ANSWERED}\n{text}\n")),
    };
    if Batch::parse(&new).answers.len() != batch.answers.len() + lines.len() {
        let hidden = batch.notes.into_iter().next_back();
        return Err(hidden.unwrap_or_else(|| {
            Error::refused("the answer would not read back", "Reword it").in_file(BATCH)
        }));
    }
    Ok(new)
}

/// The file with printed entries added at its end, outside the answers.
pub fn with_entries(bytes: &[u8], entries: &[String]) -> Result<Vec<u8>> {
    let batch = Batch::parse(bytes);
    let heading = if batch.sound()?.ends_in_answered { "\n## Open\n" } else { "" };
    let entries: String = entries.iter().map(|entry| format!("\n{entry}\n")).collect();
    Ok(inserted(bytes, bytes.len(), &format!("{heading}{entries}")))
}

/// The file with one of its entries replaced by a printed one.
pub fn with_entry_replaced(bytes: &[u8], old: &Entry, new: &str) -> Vec<u8> {
    [&bytes[..raw_offset(bytes, old.span.start)], new.as_bytes(), &bytes[raw_offset(bytes, old.span.end)..]]
        .concat()
}

/// A batch with nothing in it yet.
pub fn empty(run_name: &str, date: jiff::civil::Date) -> String {
    format!(
        "# {} owner batch ({date})\n\nNothing listed here runs until you answer. Paths are relative to the run directory.\n\n\
         {ANSWERED}\n\n## Open\n",
        text::one_line(run_name)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    const YES: &str = r#"- NORESULT, unit U1: "yes" (chat, 2026-11-03)"#;

    #[test]
    fn entries_are_found_in_the_layouts_that_leads_use() {
        for text in [
            "## Open\n- **B1. Ship it?** Context.\n  Options: (a) yes, (b) no. Recommendation: (b). Depends on: B0.\n",
            "## Open\n### B1 — Ship it?\n\n- **Options:**\n  1. yes\n  2. no\n- **Recommendation:** (b).\n- **Depends on:** B0\n",
            "1. **B1:** Ship it?\r\n   Options: a) yes b) no\r\n   Recommended: (b).\r\n   Depends on: B0\r\n",
            "B1. Ship it?\nOPTIONS: (a) yes (b) no\nRECOMMENDATION: (b).\nDEPENDS ON: B0\n\n---\n",
        ] {
            let batch = Batch::parse(text.as_bytes());
            let [entry] = &batch.entries[..] else { panic!("{text}: {:?}", batch.entries) };
            assert_eq!((entry.id.as_deref(), &*entry.title), (Some("B1"), "Ship it?"), "{text}");
            assert_eq!(text::join(entry.options.iter().map(|choice| &choice.text), "|"), "yes|no", "{text}");
            assert_eq!(
                (entry.recommendation.as_deref(), &*entry.depends_on[0]),
                (Some("(b)."), "B0"),
                "{text}"
            );
        }
    }

    #[test]
    fn an_answer_that_is_not_live_is_named_and_not_counted() {
        for (before, line) in [
            ("## Answered\n```\n", 3),
            ("## Answered\n<!--\n", 3),
            ("## Answered\n# Later\n", 3),
            ("## Answered \n", 1),
            ("## answered\n", 1),
            ("### Answered\n", 1),
            ("## Answered\n ", 2),
        ] {
            let batch = Batch::parse(format!("{before}{YES}\n").as_bytes());
            assert!(batch.answers.is_empty(), "{before}");
            assert_eq!(batch.notes[0].place, Some(Place::line(BATCH, line)), "{before}");
        }
    }

    #[test]
    fn crlf_and_a_bom_keep_their_answers_and_warn() {
        let batch = Batch::parse(format!("\u{feff}## Answered\r\n{YES}\r\n").as_bytes());
        assert_eq!((batch.answers.len(), batch.notes.len()), (1, 2));
    }

    #[test]
    fn an_answer_changes_no_other_byte() {
        let (before, after): (&[u8], &[u8]) =
            (b"\xef\xbb\xbf# caf\xe9\r\n## Answered\r\n", b"\r\n## Open\r\n\xff");
        let new = with_answers(&[before, after].concat(), &[YES]).unwrap();
        assert_eq!(new, [before, YES.as_bytes(), b"\n", after].concat());
    }

    #[test]
    fn the_section_is_made_ahead_of_the_open_questions() {
        let new = with_answers(b"# T\n\n## Open\n", &[YES]).unwrap();
        assert_eq!(String::from_utf8(new).unwrap(), format!("# T\n\n## Answered\n{YES}\n\n## Open\n"));
    }
}
