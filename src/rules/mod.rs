//! Pure decisions over the parsed files. Nothing here does IO.

pub mod compose;
pub mod decisions;
pub mod drafts;
pub mod effects;
pub mod gaps;
pub mod holds;
pub mod launch;
pub mod ledger;
pub mod questions;
pub mod release;
pub mod standing;
pub mod states;
pub mod steps;
mod subjects;
