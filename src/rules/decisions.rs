//! Questions that a launch or a method puts to the owner, and what the owner decided.

use crate::rundir::batch::Draft;
use crate::rundir::receipts::{Effect, Receipt, Receipts, Subject};
use crate::rundir::{Place, QuestionId, sums};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decision {
    /// A safe name, the same each time this is asked.
    pub key: String,
    /// Any change to it, its options included, makes it a new question that needs a new answer.
    pub draft: Draft,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decided<'a> {
    /// The index into the draft's options.
    pub option: usize,
    pub receipt: &'a Receipt,
}

/// Whether only an answer typed in the dashboard counts. An agent can run a command, and so could relay its own yes.
pub fn is_typed_only(subject: &Subject) -> bool {
    matches!(subject, Subject::Decision { key } if key.starts_with("checkpoint-") || key.starts_with("lesson-"))
}

/// What the title of the entry filed under `key` opens with.
pub fn opening(key: &str) -> String {
    format!("Decision {key}: ")
}

impl Decision {
    pub fn new(
        key: impl Into<String>,
        title: impl Into<String>,
        context: Vec<String>,
        evidence: Vec<Place>,
        options: &[&str],
    ) -> Self {
        let options = options.iter().map(|&option| option.to_owned()).collect();
        Self {
            key: key.into(),
            draft: Draft { title: title.into(), context, evidence, options, ..Draft::default() },
        }
    }

    /// The same, with whole files as its evidence.
    pub fn on_files(
        key: String,
        title: String,
        context: Vec<String>,
        files: Vec<String>,
        options: &[&str],
    ) -> Self {
        Self::new(key, title, context, files.into_iter().map(Place::file).collect(), options)
    }

    pub fn subject(&self) -> Subject {
        Subject::Decision { key: self.key.clone() }
    }

    /// The entry as the batch holds it under `id`.
    pub fn print(&self, id: &QuestionId) -> String {
        Draft { title: opening(&self.key) + &self.draft.title, ..self.draft.clone() }.print(id)
    }

    /// The owner's choice, if the latest receipt answers exactly this question. A line in the file decides nothing.
    pub fn decided<'a>(&self, receipts: &'a Receipts) -> Option<Decided<'a>> {
        let subject = self.subject();
        let receipt = receipts.sound().ok()?.all.iter().rfind(|receipt| receipt.subject == subject)?;
        let is_as_asked = receipt.question_sha256 == sums::hex_hash(self.print(&receipt.question));
        let keys = crate::rundir::batch::entry::lettered(&self.draft.options);
        let option = keys.iter().position(|choice| Some(&choice.key) == receipt.option.as_ref())?;
        (is_as_asked && receipt.effect == Effect::Choose && !receipt.is_suspect)
            .then_some(Decided { option, receipt })
    }
}
