//! The `partition` method's formats: the scopes file, the `[job]` table and its agents' summaries.

mod name;

pub use name::Name;
use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::report::Verdict;
use super::{Error, Id, Place, Result, RunDir, config, text};

/// The frozen copy of the scopes file.
pub const SCOPES: &str = "mechanical/scopes.toml";
pub const WORK_MAP: &str = "actual-work-map.md";
pub const OVERLAPS: &str = "overlaps.md";
const MOST_SCOPES: usize = 10_000;

pub fn brief(scope: &Name) -> String {
    format!("briefs/{scope}.md")
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The most fixers for one dispatch of a scope.
    pub fixes: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self { fixes: 2 }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    /// The parent task.
    #[serde(default)]
    pub task: String,
    #[serde(default)]
    pub constraints: Vec<String>,
    /// A shell command that has to pass on the finished scopes together.
    pub check: Option<String>,
    #[serde(default, rename = "scope")]
    pub scopes: Vec<Scope>,
    #[serde(skip)]
    source: (String, String),
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scope {
    name: Spanned<Name>,
    pub goal: String,
    pub files: Vec<String>,
    /// The completion predicate.
    pub done: String,
    #[serde(default)]
    pub after: Vec<Name>,
    #[serde(default)]
    pub constraints: Vec<String>,
    /// A shell command that has to pass on this scope's change.
    pub check: Option<String>,
    /// The `[roles.NAME]` table of the agent that implements and fixes it.
    pub role: Option<String>,
}

impl Scope {
    pub fn name(&self) -> &Name {
        self.name.get_ref()
    }

    /// Its first implementer.
    pub fn id(&self) -> Id {
        Id::new(self.name().to_string())
    }
}

impl Plan {
    pub fn read(dir: &RunDir) -> Result<Self> {
        Self::parse(SCOPES, &dir.need_text(SCOPES, "Set the job up with `unitboard partition`")?)
    }

    pub fn parse(file: &str, text: &str) -> Result<Self> {
        let plan = Self { source: (file.to_owned(), text.to_owned()), ..config::parse_toml(file, text)? };
        if !(1..=MOST_SCOPES).contains(&plan.scopes.len()) {
            let problem = format!("the file has {}", text::count(plan.scopes.len(), "scope"));
            return Err(
                Error::refused(problem, format!("Give 1 to {MOST_SCOPES} [[scope]] tables")).in_file(file)
            );
        }
        if let Some(twin) = Name::first_repeat(plan.scopes.iter().map(Scope::name)) {
            return Err(plan.fault(twin, "has the name of an earlier scope", "Give each its own"));
        }
        let is_blank = |text: &String| text.trim().is_empty();
        let is_incomplete = |scope: &Scope| {
            scope.files.is_empty() || [&scope.goal, &scope.done].into_iter().chain(&scope.check).any(is_blank)
        };
        match plan.scopes.iter().position(is_incomplete) {
            Some(scope) => {
                Err(plan.fault(scope, "has an empty `goal`, `files`, `done` or `check`", "Fill it in"))
            }
            None => Ok(plan),
        }
    }

    /// A refusal placed at the scope with this index.
    pub fn fault(&self, scope: usize, problem: &str, remedy: impl Into<String>) -> Error {
        let (name, (file, text)) = (&self.scopes[scope].name, &self.source);
        let line = text[..name.span().start].matches('\n').count() + 1;
        Error::refused(format!("the scope {} {problem}", name.get_ref()), remedy).at(Place::line(file, line))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Progress {
    Done,
    Blocked,
}

/// An implementer's or a fixer's summary.
#[derive(Clone, Debug, Deserialize)]
pub struct Work {
    pub status: Progress,
    pub summary: String,
}

/// A reviewer's summary.
#[derive(Clone, Debug, Deserialize)]
pub struct Review {
    pub verdict: Verdict,
    /// What has to be fixed, and can be inside the scope.
    pub blocking: Vec<String>,
    /// What cannot be judged or fixed without knowing the other scopes.
    pub cross_scope: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Resolution {
    NoChange,
    FixInScope,
    AskOwner,
}

/// The controller's summary of an escalation.
#[derive(Clone, Debug, Deserialize)]
pub struct Ruling {
    pub resolution: Resolution,
    pub reason: String,
}
