//! One run of the `git` program.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use super::ObjectId;
use crate::rundir::{Error, Result, text};

const SETTINGS: [&str; 8] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.safecrlf=false",
    "core.splitIndex=false",
    "core.quotePath=false",
    "diff.suppressBlankEmpty=false",
    "submodule.recurse=false",
    "worktree.useRelativePaths=false",
];
/// Set when unitboard itself runs from a git hook or alias. They would point git at the user's own index.
const INHERITED: [&str; 8] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_DIFF_OPTS",
    "GIT_LITERAL_PATHSPECS",
];
const VARIABLES: [(&str, &str); 7] = [
    ("LC_ALL", "C"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_AUTHOR_NAME", "unitboard"),
    ("GIT_AUTHOR_EMAIL", "unitboard@localhost"),
    ("GIT_COMMITTER_NAME", "unitboard"),
    ("GIT_COMMITTER_EMAIL", "unitboard@localhost"),
];
const MOST_OUTPUT: u64 = 256 << 20;

pub struct Git {
    command: Command,
    dir: PathBuf,
    input: Vec<u8>,
}

impl Git {
    pub fn new<const N: usize>(dir: &Path, arguments: [&str; N]) -> Self {
        let mut command = Command::new("git");
        INHERITED.iter().for_each(|name| _ = command.env_remove(name));
        command.envs(VARIABLES).args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        // In a group of its own, so that Ctrl-C lets it finish and leave no lock file.
        command.arg("-C").arg(dir).args(arguments).process_group(0);
        Self { command, dir: dir.to_owned(), input: Vec::new() }
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn env(mut self, name: &str, value: &Path) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    /// Whether the exit code was 0 or 1, and the output. Any other code is an error.
    pub async fn test(self) -> Result<(bool, Vec<u8>)> {
        self.run(1).await.map(|output| (output.status.success(), output.stdout))
    }

    pub async fn bytes(self) -> Result<Vec<u8>> {
        self.run(0).await.map(|output| output.stdout)
    }

    pub async fn done(self) -> Result<()> {
        self.run(0).await.map(drop)
    }

    pub async fn id(self) -> Result<ObjectId> {
        id(&self.bytes().await?)
    }

    pub async fn path(self) -> Result<PathBuf> {
        Ok(path(&self.bytes().await?).to_owned())
    }

    async fn run(mut self, highest_code: i32) -> Result<Output> {
        let failed = |problem: String, remedy| {
            Error::could_not_look(problem, remedy).in_file(self.dir.display().to_string())
        };
        let not_run = |error| failed(format!("git could not be run: {error}"), "Install git 2.38 or later");
        let mut child = self
            .command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(not_run)?;
        let (input, output, mut stdout) = (child.stdin.take(), child.stdout.take(), Vec::new());
        // If git stops reading, its exit code says why.
        let write = async { input?.write_all(&self.input).await.ok() };
        let read = async { output?.take(MOST_OUTPUT).read_to_end(&mut stdout).await.ok() };
        let (_, length, ended) = tokio::join!(write, read, child.wait_with_output());
        let ended = ended.map_err(not_run)?;
        if length.is_none_or(|length| length as u64 == MOST_OUTPUT) {
            return Err(failed("git's output is over 256 MiB".into(), "Have git ignore generated files"));
        }
        if ended.status.code().is_some_and(|code| code <= highest_code) {
            return Ok(Output { stdout, ..ended });
        }
        let said = text::one_line(text::cut(&String::from_utf8_lossy(&ended.stderr), 400));
        let remedy = if ended.status.code() == Some(129) {
            "Install git 2.38 or later"
        } else {
            "Put that right and try again"
        };
        Err(failed(format!("git failed: {said}"), remedy))
    }
}

pub fn id(line: &[u8]) -> Result<ObjectId> {
    String::from_utf8_lossy(line.trim_ascii()).into_owned().try_into()
}

pub fn path(line: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(line.trim_suffix(b"\n")))
}

/// The fields of `-z` output.
pub fn fields(output: &[u8]) -> impl Iterator<Item = String> {
    output
        .split(|&byte| byte == 0)
        .filter(|field| !field.is_empty())
        .map(|field| String::from_utf8_lossy(field).into_owned())
}
