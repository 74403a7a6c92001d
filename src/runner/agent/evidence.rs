//! What a stream has shown so far, and the outcome that follows from it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Schema;
use super::shorten::was_cut;
use crate::rundir::agent::{Outcome, Stopper, Trouble, Usage};
use crate::rundir::text;

/// The whole message of the Anthropic API's content filter.
pub const ANTHROPIC_FILTER: &str = "Output blocked by content filtering policy";
pub const LONGEST_REASON: usize = 240;

/// What the supervisor knows and the agent's own output does not. It is added to the stream as a line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "unitboard", rename_all = "kebab-case")]
pub enum Ending {
    Exited {
        code: i32,
    },
    Cancelled,
    /// The supervisor ended the agent for this reason, or found it killed.
    Ended {
        why: String,
    },
}

/// An error that ended the agent's work.
pub struct Fault {
    transient: bool,
    why: String,
    trouble: Option<Trouble>,
}

impl Fault {
    pub fn transient(why: &str, trouble: Option<Trouble>) -> Self {
        Self { transient: true, why: reason(why), trouble }
    }

    pub fn undetermined(why: &str, trouble: Option<Trouble>) -> Self {
        Self { transient: false, why: reason(why), trouble }
    }

    pub fn is_unexplained(&self) -> bool {
        !self.transient && self.trouble.is_none()
    }

    /// A request to the model that failed with this HTTP status, or with no reply at all.
    pub fn http(status: Option<u64>, why: &str) -> Self {
        match status {
            Some(429) => Self::transient(why, Some(Trouble::RateLimit)),
            None | Some(408 | 500..=599) => Self::transient(why, None),
            Some(401) => Self::undetermined(why, Some(Trouble::BadKey)),
            Some(402) => Self::transient(why, Some(Trouble::SpentQuota)),
            Some(_) => Self::undetermined(why, None),
        }
    }
}

pub struct Evidence<'a> {
    schema: &'a Schema,
    stop: Option<(Stopper, String)>,
    /// Something that may have been a stop, so the run is neither clean nor safe to repeat.
    doubt: Option<String>,
    /// The latest summary, or what is wrong with it.
    pub summary: Result<Value, String>,
    /// The stream has reached its CLI's normal end.
    pub complete: bool,
    pub fault: Option<Fault>,
    pub ending: Option<Ending>,
    pub usage: Usage,
}

impl<'a> Evidence<'a> {
    pub fn new(schema: &'a Schema) -> Self {
        Self {
            schema,
            stop: None,
            doubt: None,
            summary: Err("there is no summary".into()),
            complete: false,
            fault: None,
            ending: None,
            usage: Usage::default(),
        }
    }

    /// Records a stop. The first one stands, whatever follows it.
    pub fn stop(&mut self, by: Stopper, why: &str) {
        self.stop.get_or_insert_with(|| (by, reason(why)));
    }

    pub fn stopped(&self) -> Option<Outcome> {
        self.stop.clone().map(|(by, why)| Outcome::Stop { by, why })
    }

    pub fn doubt(&mut self, why: &str) {
        self.doubt.get_or_insert_with(|| reason(why));
    }

    pub fn end(&mut self, ending: Ending) {
        if ending == Ending::Cancelled {
            self.stop(Stopper::Reviewer, "a reviewer stopped the agent while it ran");
        }
        self.ending = Some(ending);
    }

    /// Takes a stop that `draft` declares by name, however wrong the rest of it is.
    pub fn declared_stop(&mut self, draft: &Value) {
        if let Ok(by) = Stopper::deserialize(&draft["stop"]) {
            self.stop(by, &format!("the summary's stop field is {}", draft["stop"]));
        }
    }

    /// Takes `summary` as the agent's latest word.
    pub fn offer(&mut self, mut summary: Value) {
        self.declared_stop(&summary);
        let Some(fields) = summary.as_object_mut() else {
            self.summary = Err("the summary is not a JSON object".into());
            return;
        };
        let stop = fields.insert("stop".into(), "none".into());
        self.summary = match (self.schema.fault(&summary), stop) {
            (Some(fault), _) => Err(reason(&format!("the summary breaks the schema: {fault}"))),
            (None, Some(stop)) if stop == "none" && was_cut(&summary) => {
                Err("the summary is too long".into())
            }
            (None, Some(stop)) if stop == "none" => Ok(summary),
            (None, stop) => {
                let value = stop.map_or_else(|| "missing".into(), |stop| stop.to_string());
                return self.stop(Stopper::Unnamed, &format!("the summary's stop field is {value}"));
            }
        };
    }

    /// Takes a message that should be the summary, or end with it, bare or in a code fence.
    pub fn offer_text(&mut self, message: &Value) {
        if was_cut(message) {
            return self.doubt("a message is too long to read");
        }
        let message = message.as_str().unwrap_or_default().trim();
        let last_opening = message.rfind("\n{").map(|at| &message[at..]);
        let mut candidates = [Some(message), last_opening].into_iter().flatten();
        let first_value = |text| serde_json::Deserializer::from_str(text).into_iter::<Value>().next()?.ok();
        match candidates.find_map(|text| first_value(text).filter(Value::is_object)) {
            Some(summary) => self.offer(summary),
            None => self.summary = Err("the last message is not a JSON summary".into()),
        }
    }

    /// Adds up the token counts that `counts` holds at these JSON pointers.
    pub fn add_tokens(&mut self, counts: &Value, pointers: &[&str]) {
        let found = pointers.iter().filter_map(|pointer| counts.pointer(pointer)?.as_u64());
        self.usage.tokens = found.fold(self.usage.tokens, u64::saturating_add);
    }

    /// A stop outranks a doubt, a doubt an error, and an error a summary.
    pub fn outcome(self) -> Outcome {
        if let Some(stop) = self.stopped() {
            return stop;
        }
        let undetermined = |why| Outcome::Undetermined { why, trouble: None };
        match (self.doubt, self.fault) {
            (Some(why), fault) => {
                Outcome::Undetermined { why, trouble: fault.and_then(|fault| fault.trouble) }
            }
            (None, Some(Fault { transient: true, why, trouble })) => Outcome::Transient { why, trouble },
            (None, Some(Fault { why, trouble, .. })) => Outcome::Undetermined { why, trouble },
            (None, None) if self.complete => {
                self.summary.map_or_else(undetermined, |summary| Outcome::Result { summary: summary.into() })
            }
            (None, None) => undetermined(match self.ending {
                Some(Ending::Ended { why }) => reason(&why),
                Some(Ending::Exited { code }) => {
                    format!("the agent exited with code {code} before it finished")
                }
                _ => "the stream ends before the agent finished".into(),
            }),
        }
    }
}

/// The string in `value`, or nothing.
pub fn word(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The elements of `list`, or none.
pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Outside text made fit for one log line.
pub fn reason(why: &str) -> String {
    text::one_line(text::cut(why, LONGEST_REASON))
}
