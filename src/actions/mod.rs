//! Each change to a run: lock, re-read, ask the rules, write.
