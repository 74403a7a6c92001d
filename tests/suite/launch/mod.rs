//! The runner and the review method.
