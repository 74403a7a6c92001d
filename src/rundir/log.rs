//! `UNIT-LOG.txt`: one dated event a line. Every reader uses this one parser.

use std::fmt;

use foldhash::HashMap;

use super::ids::{is_safe, is_safe_char};
use super::layout::LOG;
use super::{Error, Id, Place, Reason, RerunNo, Result, StopNo, Tag, text};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    Stop(StopNo),
    Held(Reason),
    NoResult,
    Released(Release),
    Rerun(RerunNo, Tag),
    /// A word that no reader knows, such as a mistyped `STOP`.
    Unknown(String),
}

/// On whose authority an id was released.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Release {
    Owner,
    /// With the path of the transcript that shows it.
    Transient(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub line: usize,
    pub kind: Kind,
    pub id: Id,
    /// The line as written.
    pub text: String,
}

#[derive(Clone, Debug, Default)]
pub struct Log {
    pub events: Vec<Event>,
    /// Faults for which every command refuses the log. The events around them are still read.
    pub errors: Vec<Error>,
    /// Faults that change nothing here but trip the shell snippets.
    pub notes: Vec<Error>,
    by_id: HashMap<Id, Vec<usize>>,
}

impl Event {
    pub fn place(&self) -> Place {
        Place::line(LOG, self.line)
    }

    /// The value of `name=` on the line.
    pub fn field(&self, name: &str) -> Option<&str> {
        self.text.split_whitespace().find_map(|word| word.strip_prefix(name)?.strip_prefix('='))
    }

    pub fn stop(&self) -> Option<StopNo> {
        match self.kind {
            Kind::Stop(n) => Some(n),
            _ => None,
        }
    }
}

impl Log {
    /// A log that could not be read at all.
    pub fn unreadable(error: Error) -> Self {
        Self { errors: vec![error], ..Self::default() }
    }

    pub fn parse(bytes: &[u8]) -> Self {
        let text = match text::decode_lines(LOG, bytes) {
            Ok(text) => text,
            Err(error) => return Self::unreadable(error),
        };
        let mut log = Self::default();
        for (line, number) in text.lines().zip(1..) {
            log.read_line(line.trim_end_matches('\r'), number);
        }
        log.notes.extend(text::line_ending_notes(LOG, &text));
        log
    }

    fn read_line(&mut self, line: &str, number: usize) {
        let mut fault = |problem: &str, remedy: &str| {
            self.errors.push(Error::could_not_look(problem, remedy).at(Place::line(LOG, number)));
        };
        let starts: Vec<usize> =
            (0..line.len()).filter(|&at| line.get(at..).is_some_and(opens_event)).collect();
        if line.trim().is_empty() {
            fault("the line is blank", "Delete it");
        } else if starts.first() != Some(&0) {
            fault(
                "the line does not start with a date, a kind and unit=, one space apart",
                "Write it like `2026-11-03 HELD unit=U1 reason=owner`",
            );
        } else if starts.len() > 1 {
            fault("the line holds a second event", "Start a new line at the second date");
        }
        // A stop on a damaged line is still a stop, so whatever can be read of the line is kept.
        let ends = starts.iter().copied().skip(1).chain([line.len()]);
        let mut events = Vec::new();
        for (start, end) in starts.iter().copied().zip(ends) {
            let mut words = line[start..end].split_whitespace().skip(1);
            let (Some(kind), Some(unit)) = (words.next(), words.next()) else { continue };
            let named = unit.trim_prefix("unit=");
            let id = named.split(|c| !is_safe_char(c)).next().unwrap_or_default();
            if !is_safe(named) {
                fault(&format!("{named:?} is not an id"), "Follow unit= with the id and then a space");
            }
            let kind = Kind::read(kind, words.next().unwrap_or_default());
            events.push(Event { line: number, kind, id: Id::new(id), text: line[start..end].to_owned() });
        }
        for event in events {
            self.by_id.entry(event.id.clone()).or_default().push(self.events.len());
            self.events.push(event);
        }
    }

    /// The log, if every line of it can be trusted.
    pub fn sound(&self) -> Result<&Self> {
        self.errors.first().map_or(Ok(self), |error| Err(error.clone()))
    }

    /// The events of one id, oldest first.
    pub fn of(&self, id: &str) -> impl DoubleEndedIterator<Item = &Event> + Clone + use<'_> {
        self.by_id.get(id).into_iter().flatten().map(|&at| &self.events[at])
    }

    /// Every id with an event, in no order.
    pub fn ids(&self) -> impl Iterator<Item = &Id> {
        self.by_id.keys()
    }

    pub fn stops(&self) -> impl Iterator<Item = (StopNo, &Event)> {
        self.events.iter().filter_map(|event| Some((event.stop()?, event)))
    }

    /// The first stop of `id`.
    pub fn stop_of(&self, id: &str) -> Option<&Event> {
        self.of(id).find(|event| event.stop().is_some())
    }

    /// The events of `id` since its last release.
    pub fn unreleased(&self, id: &str) -> impl Iterator<Item = &Event> + use<'_> {
        self.of(id).rev().take_while(|event| !matches!(event.kind, Kind::Released(_)))
    }

    /// The latest hold of `id` that no release has lifted.
    pub fn hold_of(&self, id: &str) -> Option<&Event> {
        self.unreleased(id).find(|event| matches!(event.kind, Kind::Held(_)))
    }

    /// The latest no-result of `id` that no release has lifted.
    pub fn no_result_of(&self, id: &str) -> Option<&Event> {
        self.unreleased(id).find(|event| event.kind == Kind::NoResult)
    }
}

/// Whether `text` starts `YYYY-MM-DD KIND unit=`.
fn opens_event(text: &str) -> bool {
    let fits = |(shape, byte): (u8, u8)| if shape == b'0' { byte.is_ascii_digit() } else { shape == byte };
    let dated = text.len() > 11 && "0000-00-00 ".bytes().zip(text.bytes()).all(fits);
    dated
        && text[11..].find(char::is_whitespace).is_some_and(|n| n > 0 && text[11 + n..].starts_with(" unit="))
}

impl Kind {
    fn read(word: &str, detail: &str) -> Self {
        match word {
            "HELD" => Self::Held(Reason::new(detail.trim_prefix("reason="))),
            "NORESULT" => Self::NoResult,
            "RELEASED" => Self::Released(match detail.strip_prefix("by=transient:") {
                Some(path) => Release::Transient(path.to_owned()),
                None => Release::Owner,
            }),
            _ => match (StopNo::read(word), RerunNo::read(word), detail.strip_prefix("as=")) {
                (Some(n), ..) => Self::Stop(n),
                (_, Some(n), Some(tag)) => Self::Rerun(n, Tag::new(tag)),
                _ => Self::Unknown(word.to_owned()),
            },
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Owner => f.write_str("owner"),
            Self::Transient(path) => write!(f, "transient:{path}"),
        }
    }
}

/// What a stopped agent left on disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Written {
    Nothing,
    Partial,
    Whole,
}

/// A line about to be logged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NewEvent {
    Stop { n: StopNo, id: Id, stage: String, written: Written },
    Held { id: Id, reason: Reason },
    NoResult { id: Id },
    Released { id: Id, by: Release },
    Rerun { n: RerunNo, id: Id, tag: Tag },
}

impl NewEvent {
    /// The line, unless something in it would be read back as another line or event.
    pub fn line(&self, date: jiff::civil::Date) -> Result<String> {
        let line = match self {
            Self::Stop { n, id, stage, written } => {
                let written = format!("{written:?}").to_lowercase();
                let stage = super::ids::made_safe(stage);
                format!("{date} {n} unit={id} stage={stage} written={written} routed=owner-batch")
            }
            Self::Held { id, reason } => format!("{date} HELD unit={id} reason={reason}"),
            Self::NoResult { id } => format!("{date} NORESULT unit={id} cause=undetermined"),
            Self::Released { id, by } => format!("{date} RELEASED unit={id} by={by}"),
            Self::Rerun { n, id, tag } => format!("{date} {n} unit={id} as={tag}"),
        };
        if line.contains(char::is_control) || !Log::parse(line.as_bytes()).errors.is_empty() {
            return Err(Error::refused(
                format!("{line:?} would not read back as one event"),
                "Use a plainer name",
            ));
        }
        Ok(line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STOP: &str = "2026-11-03 STOP-1 unit=U1 stage=x";

    fn fault_lines(text: &str) -> Vec<Option<usize>> {
        Log::parse(text.as_bytes()).errors.iter().map(|error| error.place.as_ref().unwrap().line).collect()
    }

    #[test]
    fn a_glued_stop_is_refused_and_still_seen() {
        let text = format!("2026-11-03 HELD unit=U2 reason=owner{STOP}\n");
        assert_eq!(fault_lines(&text), [Some(1)]);
        assert!(Log::parse(text.as_bytes()).stop_of("U1").is_some());
    }

    #[test]
    fn damaged_lines_are_named_and_the_rest_is_read() {
        let text = format!("\n{STOP}\n2026-11-03  HELD unit=U2\n2026-11-03 STOP-2 unit=U3, x\n");
        assert_eq!(fault_lines(&text), [Some(1), Some(3), Some(4)]);
        assert_eq!(Log::parse(text.as_bytes()).stops().count(), 2);
    }

    #[test]
    fn crlf_and_a_bom_read_as_a_clean_log() {
        let log = Log::parse("\u{feff}2026-11-03 HELD unit=U1 reason=owner\r\n".as_bytes());
        assert_eq!(log.events[0].kind, Kind::Held(Reason::owner()));
        assert_eq!((log.errors.len(), log.notes.len()), (0, 1));
    }

    #[test]
    fn a_path_cannot_smuggle_an_event() {
        for path in [format!("t\n{STOP}"), format!("t {STOP}")] {
            let event = NewEvent::Released { id: Id::new("U1"), by: Release::Transient(path) };
            assert!(event.line(jiff::civil::date(2026, 11, 3)).is_err());
        }
    }
}
