//! The `investigate` method.
