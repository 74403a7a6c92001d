//! Claude Code, run as `claude -p`.

mod events;
mod launch;

pub use events::Events;
pub use launch::launch;
