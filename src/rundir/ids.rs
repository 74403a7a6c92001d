//! The names in a run: units and checkers, launches, stops, holds and questions.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

use compact_str::{CompactString, format_compact};
use serde::{Deserialize, Serialize};

use super::{Error, Result};

/// A name has to fit in a file name, with room for the prefixes and endings put around it.
const MAX_NAME: usize = 200;

pub fn is_safe_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-')
}

/// Whether `name` can be read back from the unit log and used as a file name.
pub fn is_safe(name: &str) -> bool {
    (1..=MAX_NAME).contains(&name.len()) && name.chars().all(is_safe_char) && !matches!(name, "." | "..")
}

/// `name` with each unsafe character turned into `_`.
pub fn made_safe(name: &str) -> String {
    name.chars().map(|c| if is_safe_char(c) { c } else { '_' }).collect()
}

macro_rules! name {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(CompactString);

        impl $name {
            /// Takes `name` as it stands. A name that comes from a user is parsed instead.
            pub fn new(name: impl AsRef<str>) -> Self {
                Self(name.as_ref().into())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(name: &str) -> Result<Self> {
                if is_safe(name) {
                    return Ok(Self::new(name));
                }
                Err(Error::refused(
                    format!("{name:?} is not a safe name"),
                    format!("Use 1 to {MAX_NAME} letters, digits, dots, underscores and hyphens"),
                ))
            }
        }
    };
}

name! {
    /// A unit, verifier, critic or gap. An agent's report is its id with `.txt`.
    Id
}
name! {
    /// One launch.
    Tag
}
name! {
    /// Why an id is held, as its `HELD` line gives it.
    Reason
}
name! {
    /// An entry's number, such as `B3`, or the name of a question that has no entry, such as `NORESULT:U1`.
    QuestionId
}

/// What an id's prefix makes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Unit,
    Verifier,
    Critic,
}

impl Id {
    pub fn verifier(unit: &Id, n: usize) -> Self {
        Self(format_compact!("V-{unit}-{n}"))
    }

    /// `X-<sort>-<tag>`, and `-<n>` where a run has several of that sort.
    pub fn critic(sort: &str, tag: &Tag, n: Option<usize>) -> Self {
        Self(n.map_or_else(|| format_compact!("X-{sort}-{tag}"), |n| format_compact!("X-{sort}-{tag}-{n}")))
    }

    pub fn class(&self) -> Class {
        match self.as_bytes() {
            [b'V', b'-', ..] => Class::Verifier,
            [b'X', b'-', ..] => Class::Critic,
            _ => Class::Unit,
        }
    }

    /// Whether a spec with this id would have a checker's file, or the log, for its report.
    pub fn is_reserved(&self) -> bool {
        self.class() != Class::Unit || self.as_str() == "UNIT-LOG"
    }

    /// The unit and the 1-based claim of a `V-<unit>-<n>`.
    pub fn verifies(&self) -> Option<(&str, usize)> {
        let (unit, n) = self.strip_prefix("V-")?.rsplit_once('-')?;
        Some((unit, number(n)?))
    }

    /// The launch that an accuracy or completeness critic belongs to.
    pub fn critic_tag(&self) -> Option<&str> {
        let grouped = || Some(self.strip_prefix("X-accuracy-")?.rsplit_once('-')?.0);
        self.strip_prefix("X-completeness-").or_else(grouped)
    }

    /// What it is the same file as, on a file system that ignores case.
    pub fn in_lower_case(&self) -> Self {
        Self(self.0.to_ascii_lowercase())
    }

    pub fn report_name(&self) -> String {
        [self, ".txt"].concat()
    }
}

impl Reason {
    pub fn owner() -> Self {
        Self::new("owner")
    }

    pub fn overlap(stop: StopNo) -> Self {
        Self(format_compact!("overlaps-{stop}"))
    }

    /// The stop that an overlap hold cites.
    pub fn stop(&self) -> Option<StopNo> {
        StopNo::read(self.strip_prefix("overlaps-")?)
    }
}

/// Digits and nothing else, which `str::parse` alone does not insist on.
pub fn number<T: FromStr>(digits: &str) -> Option<T> {
    digits.bytes().all(|b| b.is_ascii_digit()).then(|| digits.parse().ok())?
}

macro_rules! numbered {
    ($name:ident, $prefix:literal) => {
        #[doc = concat!("The number in `", $prefix, "<n>`.")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub u64);

        impl $name {
            pub fn read(word: &str) -> Option<Self> {
                number(word.strip_prefix($prefix)?).map(Self)
            }

            /// The first number after all of `used`.
            pub fn after(used: impl Iterator<Item = Self>) -> Self {
                Self(used.max().map_or(1, |last| last.0.saturating_add(1)))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, concat!($prefix, "{}"), self.0)
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(word: &str) -> Result<Self> {
                Self::read(&word.to_ascii_uppercase()).or_else(|| number(word).map(Self)).ok_or_else(|| {
                    Error::refused(format!("{word:?} is not a number"), concat!("Write it as ", $prefix, "1"))
                })
            }
        }
    };
}

numbered!(StopNo, "STOP-");
numbered!(RerunNo, "RERUN-");

/// Orders names as people count: `R2` before `R10`.
pub fn natural(a: &str, b: &str) -> std::cmp::Ordering {
    fn runs(name: &str) -> impl Iterator<Item = (usize, &[u8])> {
        let same = |a: &u8, b: &u8| a.is_ascii_digit() == b.is_ascii_digit();
        name.as_bytes().chunk_by(same).map(|run| (if run[0].is_ascii_digit() { run.len() } else { 0 }, run))
    }
    runs(a).cmp(runs(b))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_verifier_names_its_whole_unit() {
        assert_eq!(Id::new("V-web-2-10").verifies(), Some(("web-2", 10)));
        assert_eq!(Id::new("V-web").verifies(), None);
        assert_eq!(Id::new("X-accuracy-R2-r1-3").critic_tag(), Some("R2-r1"));
    }

    #[test]
    fn names_that_leave_the_directory_are_refused() {
        for name in ["", "..", "a/b", "a b", "é"] {
            assert!(name.parse::<Id>().is_err(), "{name}");
        }
    }

    #[test]
    fn numbers_sort_by_value() {
        let mut names = ["cl-1.10.0", "cl-1.9.0", "cl"];
        names.sort_by(|a, b| natural(a, b));
        assert_eq!(names, ["cl", "cl-1.9.0", "cl-1.10.0"]);
    }
}
