//! The name of a scope or a phase.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::rundir::{Id, ids};

const LONGEST: usize = 60;

/// It has no dot, so the ids made by adding dotted endings to it cannot be another name's.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(String);

impl Name {
    /// The index of the first name that repeats an earlier one. Case is ignored, as some file systems do.
    pub fn first_repeat<'a>(names: impl IntoIterator<Item = &'a Self>) -> Option<usize> {
        let mut seen = foldhash::HashSet::default();
        names.into_iter().position(|name| !seen.insert(name.0.to_ascii_lowercase()))
    }
}

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        if !ids::is_safe(&name) || name.contains('.') || name.starts_with('-') || name.len() > LONGEST {
            Err(format!(
                "{name:?} is not a name of 1 to {LONGEST} letters, digits, underscores and inner hyphens"
            ))
        } else if Id::new(name.to_ascii_uppercase()).is_reserved() {
            Err(format!("{name:?} would be taken for a checker or for the log"))
        } else {
            Ok(Self(name))
        }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
