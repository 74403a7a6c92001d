//! A scratch run directory, and the built program to run on it.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use unitboard::rundir::sums::{self, Record};
use unitboard::rundir::{RunDir, layout};

pub const BIN: &str = env!("CARGO_BIN_EXE_unitboard");
pub const WHOLE: &str = "VERDICT: benign\nEVIDENCE: none\nOPEN: none\n";

/// A temporary home, with a run directory in it.
pub struct Scratch {
    _temp: tempfile::TempDir,
    pub home: PathBuf,
    pub run: PathBuf,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<&mut Command> for Ran {
    fn from(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Scratch {
    /// The run directory is not made.
    pub fn empty() -> Self {
        let temp = tempfile::tempdir().unwrap();
        let home = temp.path().canonicalize().unwrap();
        Self { _temp: temp, run: home.join("run"), home }
    }

    /// A recorded run of one cluster, `a`, with an issue spec for each id.
    pub fn with_units(ids: &[&str]) -> Self {
        let specs = ids.iter().zip(1..).map(|(id, n): (_, u32)| json!({"kind": "issue", "id": id, "n": n}));
        Self::with_specs(specs.collect())
    }

    pub fn with_specs(specs: Value) -> Self {
        let scratch = Self::empty();
        scratch.write("mechanical/changelog.md", "## 1.0\n- one\n- two\n- three\n");
        scratch.write("specs/a.json", specs.to_string());
        scratch.write("BRIEF.md", "FRAME\nA test.\n");
        scratch.write(layout::LOG, "");
        scratch.write(layout::BATCH, "# Batch\n\n## Answered\n\n## Open\n");
        scratch.record();
        scratch
    }

    pub fn dir(&self) -> RunDir {
        RunDir::open(&self.run).unwrap()
    }

    /// Writes both checksum records afresh.
    pub fn record(&self) {
        fs::create_dir_all(self.run.join("gaps")).unwrap();
        for record in [Record::Inputs, Record::Work] {
            let mut names = record.files(&self.dir()).unwrap().0;
            names.sort();
            let line = |name: &PathBuf| {
                let listed =
                    name.strip_prefix("mechanical").map_or(name.clone(), |rest| Path::new(".").join(rest));
                sums::line(&sums::hash(fs::read(self.run.join(name)).unwrap()), &listed)
            };
            self.write(record.file(), names.iter().flat_map(line).collect::<Vec<u8>>());
        }
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.run.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub fn append(&self, name: &str, text: &str) {
        let mut file = fs::File::options().append(true).create(true).open(self.run.join(name)).unwrap();
        file.write_all(text.as_bytes()).unwrap();
    }

    /// Empty if there is no such file.
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.run.join(name)).unwrap_or_default()
    }

    /// Appends events to the log, each after a date.
    pub fn log(&self, events: &[&str]) {
        events.iter().for_each(|event| self.append(layout::LOG, &format!("2026-11-03 {event}\n")));
    }

    /// The log's lines less their dates.
    pub fn events(&self) -> Vec<String> {
        self.read(layout::LOG).lines().map(|line| line[11..].to_owned()).collect()
    }

    /// Adds a line to the answers by hand, as a lead would.
    pub fn answer_by_hand(&self, head: &str, words: &str) {
        let line = format!("- {head}: \"{words}\" (chat, 2026-11-03)\n\n## Open");
        self.write(layout::BATCH, self.read(layout::BATCH).replacen("\n## Open", &line, 1));
    }

    /// The program in a clean environment, started in the home folder and pointed at the run.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(BIN);
        command.args(args).current_dir(&self.home).env_clear();
        command
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", &self.home)
            .env("RUN_DIR", &self.run);
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        Ran::from(&mut self.command(args))
    }

    /// The output of a command that has to succeed.
    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> String {
        let ran = self.run(args);
        assert_eq!(ran.code, 0, "{args:?}: {ran:#?}");
        ran.stdout
    }

    /// Asserts that a command is refused with this code and these words, and writes nothing.
    #[track_caller]
    pub fn refused(&self, args: &[&str], code: i32, words: &str) {
        let before = self.files();
        let ran = self.run(args);
        assert!(
            ran.code == code && ran.stderr.contains("REFUSED: ") && ran.stderr.contains(words),
            "{args:?}: {ran:#?}"
        );
        assert!(before == self.files(), "{args:?} was refused, and wrote");
    }

    /// Every regular file of the run, with its bytes.
    pub fn files(&self) -> Vec<(PathBuf, Vec<u8>)> {
        let entries = walkdir::WalkDir::new(&self.run).sort_by_file_name().into_iter().flatten();
        let files = entries.filter(|entry| entry.file_type().is_file());
        files.map(|entry| (entry.path().to_owned(), fs::read(entry.path()).unwrap())).collect()
    }

    #[track_caller]
    pub fn status(&self) -> Value {
        serde_json::from_str(&self.ok(&["status", "--json"])).unwrap()
    }

    /// The row for `id` in `status`: a unit, a checker or a question.
    #[track_caller]
    pub fn row(&self, id: &str) -> Value {
        let status = self.status();
        let mut rows = ["units", "verifiers", "critics", "questions"]
            .into_iter()
            .flat_map(|list| status[list].as_array().unwrap());
        rows.find(|row| row["id"] == id).unwrap_or_else(|| panic!("no {id} in {status:#}")).clone()
    }

    /// Every warning, one a line, as `file:line: problem`.
    pub fn warnings(&self) -> String {
        let line = |w: &Value| {
            format!(
                "{}:{}: {}\n",
                w["file"].as_str().unwrap_or(""),
                w["line"],
                w["problem"].as_str().unwrap()
            )
        };
        self.status()["warnings"]
            .as_array()
            .unwrap()
            .iter()
            .map(line)
            .collect::<String>()
            .replace(":null:", ":")
    }

    #[track_caller]
    pub fn warns(&self, words: &str) {
        let warnings = self.warnings();
        assert!(warnings.contains(words), "no warning has {words:?}:\n{warnings}");
    }
}

/// Waits until `condition` holds.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}
