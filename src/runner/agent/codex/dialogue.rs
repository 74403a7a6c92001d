//! Our side of the JSON-RPC exchange with `codex app-server`: four requests to set up, then one turn.
//!
//! Replies land in the saved stream, so `config/read`, whose reply holds the user's keys, is never asked.

use serde_json::{Value, json};

use crate::rundir::{Error, Result};
use crate::runner::agent::evidence::{items, reason, word};

/// The name of our permission profile, and of our copy of the built-in provider.
pub const OURS: &str = "unitboard";
pub const TURN: &str = "turn/start";
/// Repeated in the completed item, or of no use to a reader of the stream.
const UNWANTED: [&str; 6] = [
    "item/agentMessage/delta",
    "item/commandExecution/outputDelta",
    "item/fileChange/outputDelta",
    "item/reasoning/summaryTextDelta",
    "item/reasoning/textDelta",
    "turn/diff/updated",
];

pub enum Reply {
    Nothing,
    Send(String),
    /// Close the server's input, which ends it.
    Close,
}

pub struct Dialogue {
    thread: Value,
    /// Taken when it is sent.
    turn: Option<Value>,
    key_in_environment: bool,
}

impl Dialogue {
    pub fn new(thread: Value, turn: Value, key_in_environment: bool) -> Self {
        Self { thread, turn: Some(turn), key_in_environment }
    }

    pub fn greeting() -> String {
        let client = json!({"name": OURS, "version": env!("CARGO_PKG_VERSION")});
        let capabilities = json!({"experimentalApi": true, "optOutNotificationMethods": UNWANTED});
        call("initialize", &json!({"clientInfo": client, "capabilities": capabilities}))
    }

    pub fn sent_prompt(&self) -> bool {
        self.turn.is_none()
    }

    /// What to do about one message from the server. An error comes only before the prompt is sent.
    pub fn hear(&mut self, message: &Value) -> Result<Reply> {
        let (id, result) = (&message["id"], &message["result"]);
        if let Some(method) = message["method"].as_str() {
            let refusal = json!({"id": id, "error": {"code": -32601, "message": "nobody is here to answer"}});
            return Ok(match method {
                _ if !id.is_null() => Reply::Send(format!("{refusal}\n")),
                "turn/completed" => Reply::Close,
                _ => Reply::Nothing,
            });
        }
        if let Some(error) = message.get("error") {
            let problem = format!("Codex refused {}: {}", word(id), reason(word(&error["message"])));
            let remedy = "Correct its config. It must be version 0.177 or later, with a provider whose retries can be set";
            return if self.sent_prompt() { Ok(Reply::Close) } else { Err(Error::refused(problem, remedy)) };
        }
        Ok(Reply::Send(match word(id) {
            "initialize" => {
                format!(
                    "{}\n{}",
                    json!({"method": "initialized"}),
                    call("hooks/list", &json!({"cwds": [self.thread["cwd"]]}))
                )
            }
            "hooks/list" => {
                refuse_skipped_hooks(result)?;
                call("modelProvider/list", &json!({}))
            }
            "modelProvider/list" => {
                self.forbid_retries(result);
                call("thread/start", &self.thread)
            }
            "thread/start" => {
                if result["activePermissionProfile"]["id"] != OURS {
                    return Err(Error::refused(
                        "Codex did not take the write scope",
                        "Use version 0.177 or later",
                    ));
                }
                let Some(mut turn) = self.turn.take() else { return Ok(Reply::Nothing) };
                turn["threadId"] = result["thread"]["id"].clone();
                call(TURN, &turn)
            }
            _ => return Ok(Reply::Nothing),
        }))
    }

    /// Codex resends a filtered request unless the provider has no retries. The built-in provider cannot be
    /// changed, so it is replaced by an equal one.
    fn forbid_retries(&mut self, providers: &Value) {
        let mut id = word(&providers["defaultProviderId"]);
        if id == "openai" {
            let built_in = items(&providers["data"]).find(|provider| provider["id"] == id);
            let mut copy = json!({
                "name": "OpenAI",
                "wire_api": "responses",
                "requires_openai_auth": !self.key_in_environment,
                "env_http_headers": {"OpenAI-Organization": "OPENAI_ORGANIZATION", "OpenAI-Project": "OPENAI_PROJECT"},
            });
            if let Some(address) = built_in.and_then(|provider| provider["baseUrl"].as_str()) {
                copy["base_url"] = address.into();
            }
            if self.key_in_environment {
                copy["env_key"] = "CODEX_API_KEY".into();
            }
            id = OURS;
            self.thread["config"]["model_providers"][id] = copy;
        }
        self.thread["modelProvider"] = id.into();
        let config = &mut self.thread["config"];
        for limit in ["request_max_retries", "stream_max_retries"] {
            // A dotted key keeps a provider defined on the command line, but cannot name an id with a dot.
            match id == OURS || id.contains('.') {
                true => config["model_providers"][id][limit] = 0.into(),
                false => config[format!("model_providers.{id}.{limit}")] = 0.into(),
            }
        }
    }
}

/// Each request's id is its method, so a saved stream explains itself.
fn call(method: &str, parameters: &Value) -> String {
    format!("{}\n", json!({"id": method, "method": method, "params": parameters}))
}

/// Codex skips, with no word, a hook that the user has not yet trusted or has since edited.
fn refuse_skipped_hooks(listing: &Value) -> Result<()> {
    let mut hooks = items(&listing["data"]).flat_map(|entry| items(&entry["hooks"]));
    let skipped = |hook: &&Value| {
        hook["source"] == "user"
            && hook["enabled"] == true
            && matches!(word(&hook["trustStatus"]), "untrusted" | "modified")
    };
    let Some(hook) = hooks.find(skipped) else { return Ok(()) };
    let problem =
        format!("Codex would skip your {} hook, because you have not trusted it", word(&hook["eventName"]));
    let remedy = format!(
        "Trust or disable it with /hooks in Codex, or set trusted_hash = {} under [hooks.state.{}] in its config.toml",
        hook["currentHash"], hook["key"]
    );
    Err(Error::refused(problem, remedy).in_file(word(&hook["sourcePath"])))
}
