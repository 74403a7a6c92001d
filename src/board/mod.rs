//! One run in memory, kept up to date file by file.

pub mod feed;
mod journals;
mod model;
mod once;
pub mod reader;
mod rows;
pub mod search;
pub mod source;
pub mod warnings;
pub mod watch;

pub use journals::Depth;
pub use model::{Applied, Board, STALL, Tally, Unit};
pub use once::{read, read_areas, read_for, read_into, read_reports, read_to, read_with_bodies};
pub use reader::{Area, Reader, Update};
pub use rows::headline;

/// Frees a run or a board on another thread. Piece by piece, a large one takes a tenth of a command's time.
pub fn discard(large: impl Send + 'static) {
    rayon::spawn(|| drop(large));
}
