//! Pure decisions over the parsed files. Nothing here does IO.

pub mod admission;
pub mod batch_check;
pub mod brief;
pub mod budget;
pub mod checked;
pub mod compose;
pub mod decisions;
pub mod derive;
pub mod drafts;
pub mod effects;
pub mod findings;
pub mod gaps;
pub mod holds;
pub mod investigate;
pub mod launch;
pub mod ledger;
pub mod partition;
pub mod pilot;
pub mod questions;
pub mod race;
pub mod release;
pub mod standing;
pub mod states;
pub mod steps;
mod subjects;
pub mod task;
pub mod words;
