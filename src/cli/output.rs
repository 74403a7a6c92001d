//! Everything that commands print goes through here, so outside text stays inert and a closed pipe is quiet.

use std::fmt::Display;
use std::io::{self, BufWriter, StdoutLock, Write};
use std::process::ExitCode;

use serde::Serialize;

use crate::rundir::{AtPath, Error, Result, text};

/// Prints a line to standard output.
pub fn say(line: impl Display) -> Result<()> {
    put(format!("{}\n", text::inert(&line.to_string())).as_bytes())
}

/// Prints a line to standard error.
pub fn note(line: impl Display) {
    // With standard error gone there is nowhere left to report to.
    let _ = writeln!(io::stderr(), "{}", text::inert(&line.to_string()));
}

pub fn warn(warning: impl Display) {
    note(format_args!("warning: {warning}"));
}

pub fn json(value: &impl Serialize) -> Result<()> {
    print(|out| {
        serde_json::to_writer(&mut *out, value).map_err(io::Error::from).and_then(|()| out.write_all(b"\n"))
    })
}

/// Prints bytes of our own making, unchanged.
pub fn put(bytes: &[u8]) -> Result<()> {
    print(|out| out.write_all(bytes))
}

fn print(write: impl FnOnce(&mut BufWriter<StdoutLock>) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.at_path("standard output"),
    }
}

pub fn refuse(error: &Error) -> ExitCode {
    note(format_args!("REFUSED: {error}"));
    ExitCode::from(error.failure as u8)
}
