//! The `partition` method.
