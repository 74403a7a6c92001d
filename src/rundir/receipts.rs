//! `owner/answers.jsonl`: a chained receipt for each answer. It is evidence of tampering, not a guard against it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::layout::RECEIPTS;
use super::{Error, Id, Place, QuestionId, Reason, Result, StopNo, Tag, sums, text};

pub const VERSION: u32 = 1;

/// What a question is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Subject {
    Stop {
        n: StopNo,
        unit: Id,
    },
    NoResult {
        unit: Id,
    },
    Held {
        unit: Id,
        reason: Reason,
    },
    Rerun {
        tag: Tag,
    },
    GapTopic {
        tag: Tag,
        topic: String,
    },
    /// A run's gaps that are marked, flagged or not read as clear.
    GapsApart {
        tag: Tag,
    },
    /// Something that a launch or a method asks, such as more budget.
    Decision {
        key: String,
    },
    Other {
        id: QuestionId,
    },
}

impl Subject {
    pub fn unit(&self) -> Option<&Id> {
        match self {
            Self::Stop { unit, .. } | Self::NoResult { unit } | Self::Held { unit, .. } => Some(unit),
            _ => None,
        }
    }

    /// The run whose gaps it is about.
    pub fn gaps_tag(&self) -> Option<&Tag> {
        match self {
            Self::GapTopic { tag, .. } | Self::GapsApart { tag } => Some(tag),
            _ => None,
        }
    }
}

/// What an answer authorises. Nothing is ever inferred from the owner's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    /// Record the words and change nothing
    #[value(alias = "hold")]
    None,
    /// Let a held or no-result id run
    Release,
    /// Run stopped work under the scope in the words
    #[value(alias = "re-scope")]
    Rescope,
    /// Run the chosen reported units again
    #[value(alias = "re-run")]
    Rerun,
    /// Approve a topic's gaps
    #[value(alias = "approve")]
    ApproveTopic,
    /// Approve the chosen gaps
    ApproveIds,
    /// Treat a no-result as a stop
    #[value(alias = "stop")]
    CountAsStop,
    /// Take the chosen option of a decision
    Choose,
}

impl Effect {
    pub fn label(self) -> &'static str {
        match self {
            Self::None => "no effect",
            Self::Release => "release",
            Self::Rescope => "re-scope",
            Self::Rerun => "re-run",
            Self::ApproveTopic => "approve the topic",
            Self::ApproveIds => "approve by id",
            Self::CountAsStop => "count as a stop",
            Self::Choose => "take this option",
        }
    }

    pub fn needs_ids(self) -> bool {
        matches!(self, Self::Rerun | Self::ApproveIds)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    /// In the dashboard.
    Typed,
    /// Through the command line, from this source.
    Relayed(String),
    /// A line found in the file, whose effect the owner confirmed in the dashboard.
    Confirmed,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Typed => "typed",
            Self::Relayed(_) => "relayed",
            Self::Confirmed => "found in file, confirmed",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Receipt {
    pub version: u32,
    pub at: jiff::Timestamp,
    pub question: QuestionId,
    pub subject: Subject,
    /// Which of the subject's no-results or holds it answers, from 1.
    pub round: usize,
    /// The log line that it answers.
    pub log_line: Option<String>,
    /// The Answered line.
    pub line: String,
    pub option: Option<String>,
    pub effect: Effect,
    pub ids: Vec<Id>,
    pub origin: Origin,
    pub question_sha256: String,
    pub previous_sha256: Option<String>,
    /// Its line in the receipts file.
    #[serde(skip)]
    pub number: usize,
    /// The next receipt does not chain to it. It then authorises nothing, though its "no" still holds.
    #[serde(skip)]
    pub is_suspect: bool,
}

impl Receipt {
    pub fn place(&self) -> Place {
        Place::line(RECEIPTS, self.number)
    }

    /// The Answered line, parsed.
    pub fn answer(&self) -> Option<super::batch::AnswerLine> {
        super::batch::AnswerLine::parse(&self.line, 0).ok()
    }

    /// The owner's words.
    pub fn words(&self) -> String {
        self.answer().map_or_default(|answer| answer.words)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Receipts {
    pub all: Vec<Receipt>,
    /// Set when the file cannot be relied on at all. A recorded "no" may be in it, so nothing is released.
    pub error: Option<Error>,
    pub notes: Vec<Error>,
    /// What the next receipt chains to.
    pub last_sha256: Option<String>,
}

impl Receipts {
    pub fn unreadable(error: Error) -> Self {
        Self { error: Some(error), ..Self::default() }
    }

    pub fn parse(bytes: &[u8]) -> Self {
        let text = match text::decode(RECEIPTS, bytes) {
            Ok(text) => text,
            Err(error) => return Self::unreadable(error),
        };
        let mut receipts = Self::default();
        for (line, number) in text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
            let fault = |problem: String, remedy| {
                Error::could_not_look(problem, remedy).at(Place::line(RECEIPTS, number))
            };
            match serde_json::from_str::<Receipt>(line) {
                Ok(receipt) if receipt.version > VERSION => {
                    receipts.error =
                        Some(fault("a newer unitboard wrote this".to_owned(), "Upgrade unitboard"));
                }
                Ok(receipt) => {
                    if receipt.previous_sha256 != receipts.last_sha256 {
                        let problem = "a receipt before this one was changed or removed".to_owned();
                        receipts.notes.push(fault(problem, "Have the owner check the answers before it"));
                        receipts.all.last_mut().into_iter().for_each(|last| last.is_suspect = true);
                    }
                    receipts.all.push(Receipt { number, ..receipt });
                }
                // A receipt cut short by a crash was never confirmed to anyone, and the chain passes over it.
                Err(error) if error.is_eof() => {
                    receipts.notes.push(fault(
                        "this receipt was cut short".to_owned(),
                        "Answer again, and delete the line",
                    ));
                    continue;
                }
                Err(error) => {
                    receipts.error = Some(fault(format!("not a receipt: {error}"), "Restore the line"))
                }
            }
            receipts.last_sha256 = Some(sums::hex_hash(line));
        }
        receipts
    }

    pub fn sound(&self) -> Result<&Self> {
        self.error.clone().map_or(Ok(self), Err)
    }
}
