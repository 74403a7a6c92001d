//! Worktrees, commits and diffs.
