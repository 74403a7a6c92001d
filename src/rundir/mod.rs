//! The formats of a run directory: parsing, printing and safe writes.

pub mod agent;
mod error;
pub mod personal;
pub mod text;

pub use error::{AtPath, Error, Failure, Place, Result};
