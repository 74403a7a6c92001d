//! One line of the `## Answered` section.

use std::fmt;

use crate::rundir::ids::is_safe;
use crate::rundir::{Id, QuestionId, Reason, RerunNo, StopNo, Tag, text};

/// What a line answers: everything before its words.
///
/// The release snippet matches the head and never reads the words, so a "no" has a head of its own.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Head {
    Stop { n: StopNo, unit: Id },
    NoResult { unit: Id, released: bool },
    Held { unit: Id, reason: Reason, released: bool },
    Rerun { n: RerunNo, tag: Tag },
    GapTopic { tag: Tag, topic: String },
    GapIds { tag: Tag, ids: Vec<Id> },
    Entry(QuestionId),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AnswerLine {
    pub line: usize,
    pub head: Head,
    pub words: String,
    /// The whole line as written.
    pub text: String,
}

const NOT_RELEASED: &str = ", not released";

/// A topic as a head gives it. An agent chose the topic, and it must not end the head early.
pub fn topic_in_head(topic: &str) -> String {
    text::one_line(topic).replace('"', "'")
}

impl Head {
    fn parse(head: &str) -> Option<Self> {
        let id = |word: &str| is_safe(word).then(|| Id::new(word));
        if let Some((tag, rest)) = head.strip_prefix("GAPS, run ").and_then(|rest| rest.split_once(", ")) {
            let tag = Tag::new(tag);
            return match rest.split_once(' ')? {
                ("topic", topic) => Some(Self::GapTopic { tag, topic: topic.to_owned() }),
                ("ids", ids) => {
                    Some(Self::GapIds { tag, ids: ids.split([' ', ',']).filter_map(id).collect() })
                }
                _ => None,
            };
        }
        let (head, released) = head.strip_suffix(NOT_RELEASED).map_or((head, true), |head| (head, false));
        if let Some((n, tag)) = head.split_once(", run ") {
            return Some(Self::Rerun { n: RerunNo::read(n)?, tag: tag.parse().ok()? });
        }
        match head.split_once(", unit ") {
            Some(("NORESULT", unit)) => Some(Self::NoResult { unit: id(unit)?, released }),
            Some(("HELD", rest)) => {
                let (unit, reason) = rest.split_once(", ")?;
                Some(Self::Held { unit: id(unit)?, reason: Reason::new(reason), released })
            }
            Some((n, unit)) if StopNo::read(n).is_some() => {
                Some(Self::Stop { n: StopNo::read(n)?, unit: id(unit)? })
            }
            // A lead may follow the number with a title: `B7, the deadline`.
            _ => Some(Self::Entry(QuestionId::new(head.split([' ', ',']).next()?.trim_end_matches('.')))),
        }
    }

    /// The whole line. `origin` is its `where`.
    pub fn line(&self, words: &str, origin: &str, date: jiff::civil::Date) -> String {
        format!("- {self}: \"{words}\" ({origin}, {date})")
    }
}

impl fmt::Display for Head {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unless = |released: &bool| if *released { "" } else { NOT_RELEASED };
        match self {
            Self::Stop { n, unit } => write!(f, "{n}, unit {unit}"),
            Self::NoResult { unit, released } => write!(f, "NORESULT, unit {unit}{}", unless(released)),
            Self::Held { unit, reason, released } => {
                write!(f, "HELD, unit {unit}, {reason}{}", unless(released))
            }
            Self::Rerun { n, tag } => write!(f, "{n}, run {tag}"),
            Self::GapTopic { tag, topic } => write!(f, "GAPS, run {tag}, topic {}", topic_in_head(topic)),
            Self::GapIds { tag, ids } => write!(f, "GAPS, run {tag}, ids {}", text::join(ids, " ")),
            Self::Entry(id) => write!(f, "{id}"),
        }
    }
}

impl AnswerLine {
    /// Reads a whole answer, or says why the line is not one.
    pub fn parse(text: &str, line: usize) -> Result<Self, &'static str> {
        let Some(body) = text.strip_prefix("- ") else {
            return Err("it does not start with `- ` in column 1");
        };
        let Some((head, rest)) = body.split_once(": \"") else {
            return Err(if body.contains('“') { "its quotes are curly" } else { "it has no quoted words" });
        };
        let rest = rest.trim_end().trim_end_matches('.');
        let words = match rest.strip_suffix(')') {
            Some(rest) => rest.rsplit_once("\" (").map(|(words, _)| words),
            None => rest.strip_suffix('"'),
        };
        let words = words.ok_or("it is cut off")?;
        if words.trim().is_empty() {
            return Err("its words are empty");
        }
        let head = Head::parse(head).ok_or("it does not name what it answers")?;
        Ok(Self { line, head, words: words.to_owned(), text: text.to_owned() })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::rundir::seeded())]

        #[test]
        fn any_words_read_back_whole(words in r#"x(: "|" \(|\\|\t|## |\)|[^\r\n])*"#, released: bool) {
            let head = Head::Held { unit: Id::new("U1"), reason: Reason::owner(), released };
            let text = head.line(&words, "typed in unitboard, B1 option a", jiff::civil::date(2026, 11, 3));
            let read = AnswerLine::parse(&text, 1).unwrap();
            prop_assert_eq!((read.head, read.words), (head, words));
        }
    }

    #[test]
    fn only_a_whole_line_is_an_answer() {
        for rest in [r#": "" (chat, 2026-11-03)"#, r#": "go ah"#, "", ": “yes” (chat, 2026-11-03)"] {
            assert!(AnswerLine::parse(&format!("- HELD, unit U1, owner{rest}"), 1).is_err(), "{rest}");
        }
    }
}
