//! Attends to a running agent: writes its input, and reads its stream as it grows.

use std::fs::File;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::process::ChildStdin;

use super::Request;
use super::classify::Reader;
use super::codex::{Dialogue, Reply};
use super::evidence::Ending;
use super::lines::{Cursor, Line};
use crate::rundir::Error;
use crate::rundir::agent::Outcome;

/// How often a stream is looked at for a stop.
const POLL: Duration = Duration::from_millis(20);
const LONGEST_STREAM: u64 = 1 << 30;

/// Why an agent is no longer watched.
pub enum Watched {
    Ended(Ending),
    Stopped(Outcome),
    /// Its CLI cannot run it safely, and has not been given the prompt.
    Unfit(Error),
}

/// Returns only when the agent must be ended.
pub async fn watch(
    request: &Request,
    stream: &File,
    pipe: Option<ChildStdin>,
    input: String,
    dialogue: Option<&mut Dialogue>,
) -> Watched {
    let (send, mut messages) = tokio::sync::mpsc::unbounded_channel();
    let _ = send.send(input);
    let feeding = async move {
        let mut pipe = pipe?;
        // An agent is free not to read its prompt.
        loop {
            pipe.write_all(messages.recv().await?.as_bytes()).await.ok()?;
        }
    };
    // The input closes when its last sender is dropped.
    let following = follow(request, stream, dialogue.zip(Some(send)));
    tokio::select! {
        biased;
        Some::<Watched>(never) = feeding => never,
        watched = following => watched,
    }
}

type Talk<'a> = Option<(&'a mut Dialogue, tokio::sync::mpsc::UnboundedSender<String>)>;

async fn follow(request: &Request, stream: &File, mut talk: Talk<'_>) -> Watched {
    let ended = |why: String| Watched::Ended(Ending::Ended { why });
    let mut reader = Reader::new(request.agent.kind, &request.schema);
    let mut cursor = Cursor::default();
    let mut more = false;
    loop {
        match more {
            true => tokio::task::yield_now().await,
            false => tokio::time::sleep(POLL).await,
        }
        let mut unfit = None;
        let read = cursor.advance(stream, &mut |line| {
            if let (Line::Object { object, .. }, Some((dialogue, send))) = (&line, &mut talk) {
                match dialogue.hear(object) {
                    Ok(Reply::Nothing) => {}
                    Ok(Reply::Send(message)) => _ = send.send(message),
                    Ok(Reply::Close) => talk = None,
                    Err(error) => (unfit, talk) = (Some(error), None),
                }
            }
            reader.take(stream, line);
        });
        if let Some(watched) = reader.evidence.stopped().map(Watched::Stopped).or(unfit.map(Watched::Unfit)) {
            return watched;
        }
        // Only a stop matters until the end, and hundreds of agents must not each hold a summary.
        reader.evidence.summary = Err(String::new());
        more = match read {
            Ok(_) if cursor.scanned() > LONGEST_STREAM => {
                return ended("the agent printed over 1 GiB".into());
            }
            Ok(more) => more,
            Err(error) => return ended(format!("the agent's stream cannot be read: {error}")),
        };
    }
}
