//! One agent at a time: its process, its stream and its worktree.

mod adapters;
mod bench;
mod command;
mod git;
mod processes;
mod streams;
