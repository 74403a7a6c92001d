//! The `race` method.
