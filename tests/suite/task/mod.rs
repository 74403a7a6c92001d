//! The `task` method, through the real program on real repositories.

mod authority;
mod bench;
mod gate;
mod harnesses;
mod ladder;
mod proofs;
mod reviews;
mod sharing;
