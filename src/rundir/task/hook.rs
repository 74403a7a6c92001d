//! What a harness sends its hooks, what it expects back, and the usage in its transcript.

use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::rundir::files;

/// The tools that change a file, in any harness.
const EDITS: [&str; 8] =
    ["edit", "write", "multiedit", "notebookedit", "apply_patch", "patch", "delete", "strreplace"];
const PATCH_HEADERS: [&str; 4] =
    ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];
/// How much of a transcript's end is read, and how much if that held no usage.
const TAILS: [u64; 2] = [32 << 10, 1 << 20];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Harness {
    #[default]
    Claude,
    Codex,
    Opencode,
    Cursor,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Call {
    hook_event_name: String,
    tool_name: String,
    tool_input: ToolInput,
    cwd: Option<PathBuf>,
    workspace_roots: Vec<PathBuf>,
    transcript_path: Option<PathBuf>,
    /// Set inside a subagent, whose context is not the transcript's.
    agent_id: Option<String>,
    /// From the OpenCode adapter, which has no transcript file.
    context_tokens: Option<u64>,
    /// How often Cursor has already been sent on from a stop.
    pub loop_count: u32,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct ToolInput {
    #[serde(alias = "filePath", alias = "notebook_path")]
    file_path: Option<PathBuf>,
    path: Option<PathBuf>,
    #[serde(alias = "patchText")]
    command: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    SessionStart,
    BeforeEdit,
    /// The agent's turn has ended.
    Stop,
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    Allow,
    Warn(String),
    Block(String),
    /// Text for the agent to start with.
    Tell(String),
}

impl Call {
    pub fn moment(&self) -> Moment {
        match self.hook_event_name.to_lowercase().as_str() {
            "sessionstart" => Moment::SessionStart,
            "stop" => Moment::Stop,
            "pretooluse" | "" if EDITS.contains(&&*self.tool_name.to_lowercase()) => Moment::BeforeEdit,
            _ => Moment::Other,
        }
    }

    pub fn folder(&self) -> &Path {
        let mut named = self.cwd.iter().chain(&self.workspace_roots);
        named.find(|folder| folder.is_absolute()).map_or(Path::new("."), PathBuf::as_path)
    }

    /// Every file that the edit touches.
    pub fn targets(&self) -> Vec<PathBuf> {
        let ToolInput { file_path, path, command } = &self.tool_input;
        let lines = command.iter().flat_map(|patch| patch.lines());
        let patched =
            lines.filter_map(|line| PATCH_HEADERS.iter().find_map(|header| line.trim().strip_prefix(header)));
        let named = file_path.iter().chain(path).map(PathBuf::as_path);
        named.chain(patched.map(Path::new)).map(|target| self.folder().join(target)).collect()
    }

    /// The size of the agent's context at its last request, where the harness reports it.
    pub fn context_tokens(&self) -> io::Result<Option<u64>> {
        let transcript = self.transcript_path.as_ref().filter(|_| self.agent_id.is_none());
        let (file, metadata) = match transcript.map(|path| files::open(path)) {
            None => return Ok(self.context_tokens),
            // A session's first request can come before its transcript does.
            Some(Err(error)) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Some(opened) => opened?,
        };
        for length in TAILS.map(|tail| tail.min(metadata.len())) {
            let mut tail = vec![0; length as usize];
            file.read_exact_at(&mut tail, metadata.len() - length)?;
            let mut end = tail.len();
            let starts = memchr::memrchr_iter(b'\n', &tail).map(|at| at + 1).chain([0]);
            let mut lines = starts.map(|start| &tail[start..std::mem::replace(&mut end, start)]);
            if let Some(tokens) = lines.find_map(usage) {
                return Ok(Some(tokens));
            }
        }
        Ok(None)
    }
}

/// A line of a Claude Code or Codex transcript.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Line {
    is_sidechain: bool,
    subtype: Option<String>,
    message: Counts,
    payload: Counts,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Counts {
    usage: Value,
    info: Value,
}

fn usage(line: &[u8]) -> Option<u64> {
    let line = serde_json::from_slice::<Line>(line).ok().filter(|line| !line.is_sidechain)?;
    if line.subtype.as_deref() == Some("compact_boundary") {
        return Some(0);
    }
    let parts = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"];
    let claude =
        parts.iter().filter_map(|part| line.message.usage[part].as_u64()).fold(0, u64::saturating_add);
    line.payload.info["last_token_usage"]["total_tokens"].as_u64().or((claude > 0).then_some(claude))
}

impl Reply {
    /// What to print, with exit code 0. Claude Code and Codex take an explicit "allow" as leave to skip the
    /// user's own permission prompt, so they get silence; Cursor takes silence as a fault.
    pub fn print(&self, harness: Harness, moment: Moment) -> Option<Value> {
        let specific = |event: &str, mut fields: Value| {
            fields["hookEventName"] = event.into();
            json!({"hookSpecificOutput": fields})
        };
        Some(match (harness, moment, self) {
            (Harness::Cursor, _, Self::Tell(text)) => json!({"additional_context": text}),
            (Harness::Cursor, Moment::Stop, Self::Block(why)) => json!({"followup_message": why}),
            (Harness::Cursor, Moment::Stop | Moment::SessionStart, _) => json!({}),
            (Harness::Cursor, _, Self::Allow) => json!({"permission": "allow"}),
            (Harness::Cursor, _, Self::Warn(why)) => json!({"permission": "allow", "user_message": why}),
            (Harness::Cursor, _, Self::Block(why)) => {
                json!({"permission": "deny", "user_message": why, "agent_message": why})
            }
            (_, _, Self::Allow) => return None,
            (_, _, Self::Tell(text)) => specific("SessionStart", json!({"additionalContext": text})),
            (_, Moment::Stop, Self::Block(why))
            | (_, Moment::Stop | Moment::SessionStart | Moment::Other, Self::Warn(why)) => {
                json!({"systemMessage": why})
            }
            (_, _, Self::Warn(why)) => {
                let mut reply = specific("PreToolUse", json!({"additionalContext": why}));
                reply["systemMessage"] = why.as_str().into();
                reply
            }
            (_, _, Self::Block(why)) => {
                specific("PreToolUse", json!({"permissionDecision": "deny", "permissionDecisionReason": why}))
            }
        })
    }
}
