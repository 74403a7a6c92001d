//! The `task` method. The owner's own agent does the work; unitboard holds the state and the gates.

pub mod adapters;
pub mod claims;
mod demo;
mod desk;
pub mod gate;
pub mod guide;
pub mod hunks;
pub mod intake;
pub mod lessons;
mod panes;
pub mod proof;
mod review;
pub mod route;
pub mod skills;
pub mod steps;

pub use demo::{demo, demo_turn};
pub use desk::{Desk, Settled};
pub use review::ROLE;
pub use review::{preview, run};
