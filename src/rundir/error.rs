//! The one error type: what is wrong, where, and what to do next.

use std::fmt;
use std::io;
use std::path::Path;

use serde::Serialize;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A file, relative to the run directory where it is inside one, and a 1-based line.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Place {
    pub file: String,
    pub line: Option<usize>,
}

impl Place {
    pub fn file(file: impl Into<String>) -> Self {
        Self { file: file.into(), line: None }
    }

    pub fn line(file: impl Into<String>, line: usize) -> Self {
        Self { file: file.into(), line: Some(line) }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}", self.file),
            None => f.write_str(&self.file),
        }
    }
}

/// Why a command did nothing. The value is its exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// The files were read, and they forbid it.
    Refused = 1,
    /// The files could not be read, so nothing is known.
    CouldNotLook = 2,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub failure: Failure,
    pub place: Option<Place>,
    pub problem: String,
    pub remedy: String,
}

impl Error {
    pub fn refused(problem: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { failure: Failure::Refused, place: None, problem: problem.into(), remedy: remedy.into() }
    }

    pub fn could_not_look(problem: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { failure: Failure::CouldNotLook, ..Self::refused(problem, remedy) }
    }

    #[must_use]
    pub fn at(self, place: Place) -> Self {
        Self { place: Some(place), ..self }
    }

    #[must_use]
    pub fn in_file(self, file: impl Into<String>) -> Self {
        self.at(Place::file(file))
    }

    /// A failure of the operating system on `path`.
    pub fn io(path: impl AsRef<Path>, error: &io::Error) -> Self {
        use io::ErrorKind::*;
        let remedy = match error.kind() {
            NotFound => "Check the path, or restore the file",
            PermissionDenied | ReadOnlyFilesystem => "Check its permissions and those of its folder",
            StorageFull | QuotaExceeded => "Free some space and try again",
            _ => "Repair it and try again",
        };
        Self::could_not_look(error.to_string(), remedy).in_file(path.as_ref().display().to_string())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(f, "{place}: ")?;
        }
        write!(f, "{}. {}.", self.problem.trim_end_matches('.'), self.remedy.trim_end_matches('.'))
    }
}

impl std::error::Error for Error {}

/// Names the path on which an IO call failed: `fs::read(&path).at_path(&path)?`.
pub trait AtPath<T> {
    fn at_path(self, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Into<io::Error>> AtPath<T> for Result<T, E> {
    fn at_path(self, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|error| Error::io(path, &error.into()))
    }
}
