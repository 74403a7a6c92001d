//! One run in memory, kept up to date file by file.

pub mod feed;
mod model;
pub mod reader;
pub mod search;
pub mod source;
pub mod warnings;
pub mod watch;

pub use model::{Applied, Board, STALL, Tally, Unit};
pub use reader::{Area, Reader, Update, read, read_areas, read_for, read_into, read_with_bodies};

/// Frees a run or a board on another thread. Piece by piece, a large one takes a tenth of a command's time.
pub fn discard(large: impl Send + 'static) {
    rayon::spawn(|| drop(large));
}
