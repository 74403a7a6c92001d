//! `unitboard gate` alone. A harness starts it before every edit, and a small program loads sooner.

use std::process::ExitCode;

fn main() -> ExitCode {
    unitboard::cli::hook()
}
