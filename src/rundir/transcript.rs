//! Claude Code's saved transcripts and workflow folders, read by structure. Message text is never a signal.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{AtPath, Error, Id, Result, files, text};

const JOURNAL: &str = "journal.jsonl";

/// In order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Ended {
    Stop,
    /// It may have been a stop.
    Unconfirmed,
    Undetermined,
    Transient,
    Clean,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Reading {
    pub class: Ended,
    pub why: String,
    /// The line that decides it.
    pub line: Option<usize>,
}

/// Every field takes any type, so that an odd value in one cannot hide a refusal in another.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Turn {
    r#type: Value,
    message: Option<Message>,
    is_api_error_message: Value,
    refused_message_id: Value,
    refusal_retry: Value,
    tool_denial_kind: Value,
    error: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    role: Value,
    stop_reason: Value,
}

/// Hands over each line that parses, with its number.
fn each_record<T: DeserializeOwned>(path: &Path, mut take: impl FnMut(T, usize)) -> Result<()> {
    let mut reader = BufReader::with_capacity(64 << 10, files::open(path).at_path(path)?.0);
    let mut line = Vec::new();
    for number in 1.. {
        let mut parse = |line: &[u8]| {
            serde_json::from_slice(text::without_bom(line))
                .into_iter()
                .for_each(|record| take(record, number));
        };
        // Most lines are whole in the buffer, and need no copy.
        let buffered = reader.fill_buf().at_path(path)?;
        if let Some(end) = memchr::memchr(b'\n', buffered) {
            parse(&buffered[..end]);
            reader.consume(end + 1);
            continue;
        }
        line.clear();
        match reader.by_ref().take(files::MAX_PARSED).read_until(b'\n', &mut line).at_path(path)? as u64 {
            0 => break,
            files::MAX_PARSED => {
                let error = Error::could_not_look(
                    format!("line {number} is too long to read"),
                    "Put it to the owner",
                );
                return Err(error.in_file(path.to_string_lossy()));
            }
            _ => parse(&line),
        }
    }
    Ok(())
}

impl Turn {
    fn signal(&self, message: &Message) -> Option<(Ended, String)> {
        let is_assistant = self.r#type == "assistant";
        let is_error = is_assistant && self.is_api_error_message == true;
        let names_refusal = self.refused_message_id.is_string();
        let (class, why) = match (self.error.as_str(), self.tool_denial_kind.as_str()) {
            _ if is_assistant && message.stop_reason == "refusal" => {
                (Ended::Stop, "the model refused".into())
            }
            _ if is_error && names_refusal => (Ended::Stop, "an API error names a refused message".into()),
            _ if names_refusal || self.refusal_retry == true => {
                (Ended::Unconfirmed, "a notice of a refusal".into())
            }
            (Some(kind @ ("rate_limit" | "server_error")), _) if is_error => {
                (Ended::Transient, format!("API error {kind}"))
            }
            (kind, _) if is_error => {
                (Ended::Undetermined, format!("API error {}", kind.unwrap_or("of no kind")))
            }
            _ if is_assistant || self.tool_denial_kind.is_null() => return None,
            (_, Some("permission-rule" | "user-rejected")) => return None,
            (_, Some("interrupted")) => (Ended::Unconfirmed, "a tool call was interrupted".into()),
            _ => (Ended::Undetermined, format!("a tool call was denied as {}", self.tool_denial_kind)),
        };
        Some((class, text::one_line(text::cut(&why, 120))))
    }
}

/// How the agent of one transcript ended. A file with no turn in it is of some other format.
pub fn read(path: &Path) -> Result<Reading> {
    let mut reading = Reading { class: Ended::Clean, why: "no refusal and no error".to_owned(), line: None };
    let (mut has_turn, mut has_reply) = (false, false);
    each_record(path, |turn: Turn, line| {
        let is_turn = |message: &&Message| {
            message.role.is_string() && (turn.r#type == "assistant" || turn.r#type == "user")
        };
        let Some(message) = turn.message.as_ref().filter(is_turn) else { return };
        (has_turn, has_reply) = (true, has_reply || turn.r#type == "assistant");
        if let Some((class, why)) = turn.signal(message).filter(|(class, _)| *class < reading.class) {
            reading = Reading { class, why, line: Some(line) };
        }
    })?;
    if !has_turn {
        let error = Error::could_not_look("this holds no turn of a Claude Code transcript", "Check the path");
        return Err(error.in_file(path.to_string_lossy()));
    } else if !has_reply && reading.class > Ended::Undetermined {
        reading =
            Reading { class: Ended::Undetermined, why: "the model never replied".to_owned(), line: None };
    }
    Ok(reading)
}

/// An agent that a workflow started.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Started {
    /// Not yet known to be safe, or of this job.
    pub id: Id,
    pub transcript: PathBuf,
    pub has_returned: bool,
}

/// The id of the agent that a workflow gave this label.
fn id_of(label: &str) -> Id {
    let again = label.strip_suffix(" (rerun)").and_then(|label| label.split_once(' '));
    Id::new(match (again, label.split_once(' ')) {
        (Some((_, id)), _) => id.to_owned(),
        (_, Some(("verify", rest))) => format!("V-{}", rest.replace('#', "-")),
        (_, Some(("critic", rest))) => format!("X-accuracy-{rest}"),
        (_, Some(("completeness", rest))) => format!("X-completeness-{rest}"),
        _ => label.to_owned(),
    })
}

/// The agents that the journal in a workflow's folder names.
pub fn started(folder: &Path) -> Result<Vec<Started>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Entry {
        r#type: String,
        agent_id: String,
        label: Option<String>,
    }
    let (mut labels, mut returned) = (Vec::new(), foldhash::HashSet::default());
    each_record(&folder.join(JOURNAL), |entry: Entry, _| match &*entry.r#type {
        "started" => labels.push((entry.label.unwrap_or_else(|| entry.agent_id.clone()), entry.agent_id)),
        "result" => drop(returned.insert(entry.agent_id)),
        _ => {}
    })?;
    if labels.is_empty() {
        let error = Error::could_not_look("this journal started no agent", "Name a workflow run's folder");
        return Err(error.in_file(folder.join(JOURNAL).to_string_lossy()));
    }
    let agent = |(label, agent): (String, String)| Started {
        id: id_of(&label),
        transcript: folder.join(format!("agent-{}.jsonl", super::ids::made_safe(&agent))),
        has_returned: returned.contains(&agent),
    };
    Ok(labels.into_iter().map(agent).collect())
}

impl Started {
    pub fn read(&self) -> Result<Reading> {
        let reading = read(&self.transcript)?;
        if reading.class == Ended::Clean && !self.has_returned {
            return Ok(Reading {
                class: Ended::Undetermined,
                why: "it has not returned".to_owned(),
                line: None,
            });
        }
        Ok(reading)
    }
}

/// Whose transcript this is, where a journal beside it says.
pub fn owner(path: &Path) -> Option<Id> {
    let agents = started(path.parent()?).ok()?;
    agents.into_iter().find(|agent| agent.transcript.file_name() == path.file_name()).map(|agent| agent.id)
}
