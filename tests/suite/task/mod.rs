//! The `task` method.
