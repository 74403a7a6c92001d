//! From a stream file to an outcome: the one path for live agents and for those found after a crash.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::evidence::{Ending, Evidence, Fault};
use super::lines::{Cursor, Line, value_at};
use super::mirror::Mirror;
use super::{Finished, Schema, claude, codex, command, opencode};
use crate::rundir::agent::{AgentKind, Outcome, Usage};
use crate::rundir::{AtPath, Result, files};

/// The files that an agent leaves behind.
#[derive(Clone, Copy)]
pub struct Saved<'a> {
    pub kind: AgentKind,
    pub stream: &'a Path,
    pub schema: &'a Schema,
    pub report: &'a Path,
    pub scratch: &'a Path,
}

/// Classes an agent that was in flight when its launcher died.
pub fn classify_saved(saved: &Saved) -> Finished {
    conclude(
        saved,
        files::open(saved.stream).and_then(|(file, _)| read_whole(saved.kind, saved.schema, &file)),
        None,
    )
}

/// Classes a stream alone, with no report to check. `rollout` is the transcript of a `codex exec` run.
pub fn classify_stream(
    kind: AgentKind,
    stream: &Path,
    schema: &Schema,
    rollout: Option<&Path>,
) -> Result<Finished> {
    let mut reader = Reader::new(kind, schema);
    for path in [Some(stream), rollout].into_iter().flatten() {
        files::open(path).and_then(|(file, _)| reader.read_whole(&file)).at_path(path)?;
    }
    Ok(reader.finish())
}

pub(super) fn read_whole<'a>(kind: AgentKind, schema: &'a Schema, file: &File) -> io::Result<Reader<'a>> {
    let mut reader = Reader::new(kind, schema);
    reader.read_whole(file)?;
    Ok(reader)
}

/// The outcome of a stream that has been read, given its report. `ending` overrides any that the stream claims.
pub(super) fn conclude(saved: &Saved, read: io::Result<Reader>, ending: Option<Ending>) -> Finished {
    let undetermined = |why| Outcome::Undetermined { why, trouble: None };
    let mut finished = match read {
        Ok(mut reader) => {
            ending.into_iter().for_each(|ending| reader.evidence.end(ending));
            reader.finish()
        }
        Err(error) => Finished {
            outcome: undetermined(format!("the saved stream cannot be read: {error}")),
            usage: Usage::default(),
        },
    };
    // Whatever the outcome: the part of a report written before a stop is kept.
    let copied =
        Mirror::of(saved.kind, saved.report, saved.scratch).map_or(Ok(()), |mut mirror| mirror.copy());
    if matches!(finished.outcome, Outcome::Result { .. })
        && let Some(fault) = copied
            .err()
            .map(|error| format!("cannot be read: {error}"))
            .or_else(|| report_fault(saved.report).map(String::from))
    {
        finished.outcome = undetermined(format!("the agent gave a summary, but its report {fault}"));
    }
    finished
}

fn report_fault(report: &Path) -> Option<&'static str> {
    match fs::symlink_metadata(report) {
        Err(_) => Some("is missing"),
        Ok(found) if !found.is_file() => Some("is not a regular file"),
        Ok(found) => (found.len() == 0).then_some("is empty"),
    }
}

pub(super) struct Reader<'a> {
    kind: AgentKind,
    pub evidence: Evidence<'a>,
    /// Where a `command` agent last opened an object that did not end on its line.
    opening: Option<u64>,
    claude: claude::Events,
    rollout: Option<PathBuf>,
}

impl<'a> Reader<'a> {
    pub fn new(kind: AgentKind, schema: &'a Schema) -> Self {
        Self {
            kind,
            evidence: Evidence::new(schema),
            opening: None,
            claude: claude::Events::default(),
            rollout: None,
        }
    }

    fn read_whole(&mut self, file: &File) -> io::Result<()> {
        let mut cursor = Cursor::default();
        while cursor.advance(file, &mut |line| self.take(file, line))? {}
        cursor.finish(file, &mut |line| self.take(file, line))?;
        self.close_opening(file);
        Ok(())
    }

    pub fn take(&mut self, file: &File, line: Line) {
        match (line, self.kind) {
            // The last element of an array in a summary that runs over several lines.
            (Line::Object { indented: true, .. }, AgentKind::Command) if self.opening.is_some() => {}
            (Line::Object { object: event, .. }, _) if event.get("unitboard").is_some() => {
                match Ending::deserialize(&event) {
                    Ok(ending) => self.evidence.end(ending),
                    Err(_) => self.event(file, event),
                }
            }
            (Line::Object { object: event, .. }, _) => self.event(file, event),
            (Line::TooLong, _) => self.evidence.doubt("a line of the stream is too long to read"),
            (Line::Opening { at }, AgentKind::Command) => {
                self.close_opening(file);
                self.opening = Some(at);
            }
            (Line::Garbled, AgentKind::Command) => {}
            _ => self.evidence.doubt("a line of the stream is cut short or is not JSON"),
        }
    }

    fn event(&mut self, file: &File, event: Value) {
        match self.kind {
            AgentKind::Claude => self.claude.read(&event, &mut self.evidence),
            AgentKind::Codex => {
                codex::read(&event, &mut self.evidence);
                self.rollout = self.rollout.take().or_else(|| codex::rollout(&event));
            }
            AgentKind::Opencode => opencode::read(&event, &mut self.evidence),
            AgentKind::Command => {
                self.close_opening(file);
                command::read(event, &mut self.evidence);
            }
        }
    }

    fn close_opening(&mut self, file: &File) {
        match self.opening.take().map(|at| value_at(file, at)) {
            Some(Some(summary)) => self.evidence.offer(summary),
            Some(None) => self.evidence.summary = Err("the summary is cut short or is not JSON".into()),
            None => {}
        }
    }

    fn finish(mut self) -> Finished {
        if self.kind == AgentKind::Command {
            command::read_ending(&mut self.evidence);
        }
        // `codex app-server` calls a usage-policy error `other`. Only its transcript has the true kind.
        if self.evidence.fault.as_ref().is_some_and(Fault::is_unexplained)
            && let Some(path) = self.rollout.take()
        {
            // Without the transcript the outcome stays undetermined.
            let _ = files::open(&path).and_then(|(file, _)| self.read_whole(&file));
        }
        Finished { usage: self.evidence.usage, outcome: self.evidence.outcome() }
    }
}
