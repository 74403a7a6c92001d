//! A task's files. The owner's own agent does the work, and these say how far it has come.

pub mod brief;
pub mod checkout;
pub mod contract;
pub mod history;
pub mod hook;
pub mod lessons;
pub mod settings;
pub mod shared;
mod stage;

pub use brief::Brief;
pub use history::Event;
pub use stage::{Profile, Risk, Stage};

use super::layout::{BRIEF, LOG, RECEIPTS};
use super::log::Log;
use super::receipts::Receipts;
use super::{Error, Result, RunDir, sums, text};

pub const UPDATES: &str = "updates";
/// The name of a task's one worktree, and of its branch.
pub const WORKTREE: &str = "task";
/// The longest artifact or update.
pub const MAX_TEXT: usize = 256 << 10;

/// The word by which a value is typed and shown.
pub fn word(value: &impl clap::ValueEnum) -> String {
    value.to_possible_value().map_or_default(|value| value.get_name().to_owned())
}

/// A word without Markdown's marks for emphasis and code.
fn unmarked(word: &str) -> &str {
    word.trim_matches(|c: char| c.is_whitespace() || "`*".contains(c))
}

/// What follows `label:` on a line, which may be a list item and may have the label in bold.
fn labelled<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    let (name, value) = line.split_once(':')?;
    let is_bold = name.contains("**") && !name.ends_with("**");
    let is_ours = unmarked(name.trim_start().trim_start_matches('-')).eq_ignore_ascii_case(label);
    is_ours.then(|| value.strip_prefix("**").filter(|_| is_bold).unwrap_or(value).trim())
}

/// Reads such a word, in either case.
fn parse_word<T: clap::ValueEnum>(what: &str, typed: &str) -> Result<T> {
    T::from_str(unmarked(typed), true).map_err(|_| {
        let words = text::join(T::value_variants().iter().map(word), ", ");
        Error::refused(format!("{typed:?} is not a {what}"), format!("Use one of: {words}"))
    })
}

/// A file that the owner answers for, as it is now.
#[derive(Clone, Debug)]
pub struct Document {
    pub text: String,
    pub sha256: String,
}

impl Document {
    pub fn new(text: String) -> Self {
        Self { sha256: sums::hex_hash(&text), text }
    }
}

/// All that the rules need to say where a task stands.
#[derive(Clone, Debug)]
pub struct Task {
    pub dir: RunDir,
    pub brief: Brief,
    pub problem: Option<Document>,
    pub contract: Option<Document>,
    pub history: Vec<Event>,
    pub receipts: Receipts,
    pub log: Log,
}

impl Task {
    /// Six small files and no listing, because the gate does this before every edit.
    pub fn read(dir: &RunDir) -> Result<Self> {
        let document = |stage: Stage| Ok(dir.read_text(&stage.artifact())?.map(Document::new));
        let task = Self {
            dir: dir.clone(),
            brief: Brief::parse(&dir.need_text(BRIEF, "Restore it")?)?,
            problem: document(Stage::Frame)?,
            contract: document(Stage::Plan)?,
            history: history::read(dir)?,
            receipts: Receipts::parse(&dir.read(RECEIPTS)?.unwrap_or_default()),
            log: Log::parse(&dir.read(LOG)?.unwrap_or_default()),
        };
        task.receipts.sound()?;
        task.log.sound()?;
        Ok(task)
    }

    pub fn id(&self) -> String {
        self.dir.name()
    }

    /// Empty for a task that has no contract.
    pub fn contract_sha256(&self) -> &str {
        self.contract.as_ref().map_or("", |contract| &contract.sha256)
    }

    /// The commit that the change is measured from.
    pub fn base(&self) -> Option<&str> {
        self.history.iter().find_map(|event| match event {
            Event::Began { base } => Some(base.as_str()),
            _ => None,
        })
    }

    /// The code as it was when a command last looked.
    pub fn seen(&self) -> Option<&history::Seen> {
        self.history.iter().rev().find_map(|event| match event {
            Event::Seen(seen) => Some(seen),
            _ => None,
        })
    }

    pub fn tree(&self) -> Option<&str> {
        self.seen().map(|seen| seen.tree.as_str())
    }

    /// Oldest first.
    pub fn proofs(&self) -> impl DoubleEndedIterator<Item = &history::Proof> {
        self.history.iter().filter_map(|event| match event {
            Event::Proved(proof) => Some(proof),
            _ => None,
        })
    }
}
