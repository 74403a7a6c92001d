//! Codex, run as `codex app-server`, the one interface that reports a hook's block.

mod dialogue;
mod events;
mod launch;

pub use dialogue::{Dialogue, Reply};
pub use events::{read, rollout};
pub use launch::launch;
