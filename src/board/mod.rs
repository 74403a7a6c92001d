//! One run in memory, kept up to date file by file.

pub mod search;
