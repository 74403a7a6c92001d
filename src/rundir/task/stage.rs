//! The fixed names of a task's stages, profiles and risk tiers.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::word;
use crate::rundir::Id;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Intake,
    Understand,
    Discover,
    Frame,
    Plan,
    Implement,
    Style,
    Review,
    Verify,
    Handoff,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Profile {
    QuickFix,
    Bug,
    Feature,
    Investigation,
    ReviewOnly,
    Incident,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ValueEnum)]
#[value(rename_all = "verbatim")]
pub enum Risk {
    R0,
    R1,
    R2,
    R3,
    R4,
}

impl Stage {
    pub fn all() -> impl Iterator<Item = Self> {
        Self::value_variants().iter().copied()
    }

    pub fn id(self) -> Id {
        Id::new(word(&self))
    }

    /// Where the agent's own text for it is kept, byte for byte.
    pub fn artifact(self) -> String {
        match self {
            Self::Intake => crate::rundir::layout::BRIEF.to_owned(),
            Self::Frame => "PROBLEM.md".to_owned(),
            Self::Plan => "CONTRACT.md".to_owned(),
            _ => format!("artifacts/{self}.md"),
        }
    }
}

impl std::fmt::Display for Stage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&word(self))
    }
}

impl Profile {
    pub fn runs(self, stage: Stage) -> bool {
        use Stage::*;
        let skipped: &[Stage] = match self {
            Self::Feature => &[],
            Self::Bug => &[Discover],
            Self::Incident => &[Discover, Style],
            Self::QuickFix => &[Understand, Discover, Frame, Style],
            Self::Investigation => &[Plan, Implement, Style, Review, Verify],
            Self::ReviewOnly => &[Discover, Frame, Plan, Implement, Style, Verify],
        };
        !skipped.contains(&stage)
    }

    pub fn changes_code(self) -> bool {
        self.runs(Stage::Implement)
    }
}
