//! Reading a run, answering, and the unit log's commands.

mod answers;
mod batch_writes;
mod misreadings;
mod unlogged;
mod watching;
