//! What a check found.

use crate::rundir::{Error, Result};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Checked {
    /// Any of these fails the check.
    pub faults: Vec<Error>,
    /// Worth a look, and no more.
    pub notes: Vec<Error>,
}

impl Checked {
    /// The notes, or the first fault with a count of the rest.
    pub fn passed(self) -> Result<Vec<Error>> {
        let mut faults = self.faults.into_iter();
        let Some(mut first) = faults.next() else { return Ok(self.notes) };
        if faults.len() > 0 {
            first.problem += &format!(" (and {} more)", faults.len());
        }
        Err(first)
    }
}
