//! The formats of a run directory: parsing, printing and safe writes.

pub mod agent;
pub mod batch;
pub mod changelog;
pub mod config;
pub mod copy;
mod error;
pub mod files;
pub mod gaps;
pub mod ids;
pub mod investigate;
pub mod journal;
pub mod layout;
pub mod log;
pub mod markdown;
pub mod partition;
pub mod personal;
pub mod race;
pub mod receipts;
pub mod report;
mod run;
pub mod specs;
pub mod summary;
pub mod sums;
pub mod table;
pub mod task;
pub mod template;
pub mod text;
pub mod transcript;
pub mod workflow;

pub use error::{AtPath, Error, Failure, Place, Result};
pub use ids::{Class, Id, QuestionId, Reason, RerunNo, StopNo, Tag};
pub use layout::{Lock, RunDir};
pub use run::Run;

/// The local date, as `date +%F` gives it.
pub fn today() -> jiff::civil::Date {
    use jiff::tz::{TimeZone, TimeZoneDatabase};
    // Opening the database lists every zone, which takes over a millisecond. Only a name in `TZ` needs it.
    let zone = TimeZoneDatabase::none().try_system().unwrap_or_else(|_| TimeZone::system());
    jiff::Timestamp::now().to_zoned_datetime(zone).date()
}

/// Settings that make a property test repeatable.
#[cfg(test)]
pub(crate) fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
