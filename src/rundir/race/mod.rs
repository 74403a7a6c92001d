//! The `race` method's formats: the plan of phases, the `[job]` table and the scorer's summary.

use serde::{Deserialize, Serialize};

use super::partition::Name;
use super::report::Verdict;
use super::{Error, Id, Place, Result, RunDir, config, text};

/// The frozen copy of the plan.
pub const PLAN: &str = "mechanical/plan.toml";
pub const RECORD: &str = "race-record.md";
pub const ROUND_CAP: usize = 3;
const MOST_PHASES: usize = 99;

const CODE_HINTS: [&str; 3] = [
    "Take the most obvious, direct approach.",
    "Write the least new code: reuse the standard library and what the repository already has.",
    "Question the shape of the problem: change the data or the interface so that less logic is needed.",
];
const TEXT_HINTS: [&str; 3] = [
    "Give the most direct answer, taking the acceptance items in order.",
    "Start from what the repository already has, and assume as little as you can.",
    "Start from what could go wrong, and work back from there.",
];

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Shell commands.
    pub build: Option<String>,
    pub test: Option<String>,
    /// Files that an attempt may not change, such as the tests that judge it.
    pub protect: Vec<String>,
    pub rounds: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self { build: None, test: None, protect: Vec::new(), rounds: ROUND_CAP }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    #[serde(default, rename = "phase")]
    pub phases: Vec<Phase>,
}

/// Where in a plan each phase starts.
#[derive(Deserialize)]
struct Tables {
    phase: Vec<toml::Spanned<toml::Table>>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Phase {
    pub name: Name,
    pub objective: String,
    #[serde(default)]
    pub accept: Vec<String>,
    /// The one document that it writes. Giving it makes this a text phase, with no build or test.
    pub document: Option<String>,
    #[serde(default)]
    pub hints: Vec<String>,
    /// In place of the job's.
    pub build: Option<String>,
    pub test: Option<String>,
}

impl Phase {
    pub fn is_text(&self) -> bool {
        self.document.is_some()
    }

    /// Its own hints, then the standard ones for the places that are left.
    pub fn hints(&self) -> [&str; 3] {
        let standard = if self.is_text() { TEXT_HINTS } else { CODE_HINTS };
        std::array::from_fn(|n| self.hints.get(n).map_or(standard[n], String::as_str))
    }

    pub fn attempt(&self, round: usize, n: usize) -> Id {
        Id::new(format!("{}.r{round}a{n}", self.name))
    }

    /// The commands that judge an attempt, in order, each with its name.
    pub fn commands<'a>(&'a self, job: &'a Settings) -> Vec<(&'static str, &'a str)> {
        let both = [
            ("build", self.build.as_ref().or(job.build.as_ref())),
            ("test", self.test.as_ref().or(job.test.as_ref())),
        ];
        both.into_iter()
            .filter(|_| !self.is_text())
            .filter_map(|(name, command)| Some((name, command?.as_str())))
            .collect()
    }

    fn fault(&self, job: &Settings) -> Option<(&'static str, &'static str)> {
        let [a, b, c] = self.hints().map(|hint| text::one_line(hint).trim_end_matches('.').to_lowercase());
        let commands = self.commands(job);
        let mut texts =
            [&self.objective].into_iter().chain(&self.accept).chain(&self.hints).map(String::as_str);
        let is_plain = |path: &String| path.split('/').all(|name| !matches!(name, "" | "." | ".." | ".git"));
        Some(
            if texts.any(|text| text.trim().is_empty())
                || commands.iter().any(|(_, command)| command.trim().is_empty())
            {
                ("has an empty objective, acceptance item, hint or command", "Fill it in")
            } else if self.hints.len() > 3 || a == b || b == c || a == c {
                ("has a hint twice, or over 3 hints", "Give each attempt a hint of its own")
            } else if !self.document.iter().all(is_plain) {
                (
                    "has a document that is not a file inside the repository",
                    "Give a path such as docs/design.md",
                )
            } else if self.is_text()
                && (self.accept.is_empty() || self.build.is_some() || self.test.is_some())
            {
                (
                    "writes a document, which is scored by acceptance items alone",
                    "Give it `accept`, and no build or test",
                )
            } else if !self.is_text() && !commands.iter().any(|(name, _)| *name == "test") {
                (
                    "has no test command, so no attempt could be shown correct",
                    "Give --test, or `test` in the phase",
                )
            } else {
                return None;
            },
        )
    }
}

impl Plan {
    pub fn read(dir: &RunDir, job: &Settings) -> Result<Self> {
        Self::parse(PLAN, &dir.need_text(PLAN, "Set the job up with `unitboard race`")?, job)
    }

    pub fn parse(file: &str, text: &str, job: &Settings) -> Result<Self> {
        let plan: Self = config::parse_toml(file, text)?;
        let refuse = |phase: usize, problem: &str, remedy: &str| {
            let tables: Tables = config::parse_toml(file, text)?;
            let line = text[..tables.phase[phase].span().start].matches('\n').count() + 1;
            let problem = format!("the phase {} {problem}", plan.phases[phase].name);
            Err(Error::refused(problem, remedy).at(Place::line(file, line)))
        };
        if !(1..=ROUND_CAP).contains(&job.rounds) {
            return Err(Error::refused(
                format!("`rounds` is {}", job.rounds),
                format!("Give 1 to {ROUND_CAP}"),
            ));
        } else if !(1..=MOST_PHASES).contains(&plan.phases.len()) {
            let problem = format!("the plan has {}", text::count(plan.phases.len(), "phase"));
            return Err(
                Error::refused(problem, format!("Give 1 to {MOST_PHASES} [[phase]] tables")).in_file(file)
            );
        } else if let Some(twin) = Name::first_repeat(plan.phases.iter().map(|phase| &phase.name)) {
            return refuse(twin, "has the name of an earlier phase", "Give each its own");
        }
        match plan.phases.iter().enumerate().find_map(|(n, phase)| Some((n, phase.fault(job)?))) {
            Some((n, (problem, remedy))) => refuse(n, problem, remedy),
            None => Ok(plan),
        }
    }
}

/// A scorer's summary.
#[derive(Clone, Debug, Deserialize)]
pub struct Scoring {
    pub verdict: Verdict,
    pub blockers: Vec<String>,
    /// The acceptance items that are met, counted from 1.
    pub met: Vec<f64>,
    pub assumptions: Vec<String>,
}
