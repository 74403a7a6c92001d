//! Agent processes and git.
