//! A repository, and a job on it whose agents are a shell script.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use regex::Regex;

use crate::support::{Ran, Scratch, wait_until};

pub struct Bench {
    pub scratch: Scratch,
    pub repo: PathBuf,
}

impl std::ops::Deref for Bench {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

impl Bench {
    /// `cases` are the arms of a shell `case` on the agent's id: see `agent.sh`.
    pub fn new(cases: &str) -> Self {
        let scratch = Scratch::empty();
        let bench = Self { repo: scratch.home.join("repo"), scratch };
        bench.put("agent.sh", include_str!("agent.sh"));
        bench.put("cases.sh", cases);
        for (name, text) in [("a/old", "a\n"), ("b/old", "b\n"), (".gitignore", "out/\n")] {
            bench.put(&format!("repo/{name}"), text);
        }
        bench.sh("git init -q -b main && git add -A && git commit -qm start");
        bench
    }

    /// Writes a file under the home folder.
    pub fn put(&self, name: &str, text: &str) {
        let path = self.home.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// Runs a set-up command, and gives the run the scripted agent and these `[limits]`.
    pub fn set_up(self, method: &str, arguments: &[&str], limits: &str) -> Self {
        self.ok(&[&[method, "run", "--repo", "repo"], arguments].concat());
        let agent = self.home.join("agent.sh");
        let settings = format!(
            "\n[agent]\nkind = 'command'\ncommand = ['sh', {agent:?}]\n[limits]\nbackoff_seconds = 0\n{limits}\n"
        );
        self.append("unitboard.toml", &settings);
        self
    }

    /// The trimmed output of a script that has to succeed in the repository.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let mut sh = Command::new("sh");
        sh.args(["-ec", script]).current_dir(&self.repo).env_clear().env("HOME", &self.home);
        sh.env("PATH", std::env::var_os("PATH").unwrap());
        for who in ["AUTHOR", "COMMITTER"] {
            sh.env(format!("GIT_{who}_NAME"), "Test").env(format!("GIT_{who}_EMAIL"), "test@example.invalid");
        }
        let ran = Ran::from(&mut sh);
        assert_eq!(ran.code, 0, "{script}: {ran:#?}");
        ran.stdout.trim().to_owned()
    }

    /// Launches, and asserts that the output has each of `words`, that the exit code agrees, and that no report lacks a spec.
    #[track_caller]
    pub fn launch(&self, words: &[&str]) {
        let Ran { code, stdout: output, stderr } = self.run(&["launch"]);
        let is_short =
            Regex::new("NOT DONE|NOT A SUCCESS|Nothing has started|[1-9] (blocked|failed|pending)");
        assert_eq!(code, i32::from(is_short.unwrap().is_match(&output)), "{output}{stderr}");
        words.iter().for_each(|words| assert!(output.contains(words), "no {words:?} in:\n{output}"));
        assert!(self.run(&["ledger"]).stdout.ends_with("extra=0 held_ran=0\n"));
    }

    /// Starts a launch, and returns once `marker` exists in the home folder.
    pub fn launch_until(&self, arguments: &[&str], marker: &str) -> Child {
        let launcher = self
            .command(&[&["launch"], arguments].concat())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        wait_until(marker, || self.home.join(marker).exists());
        launcher
    }

    /// Answers the latest question whose entry has `words`.
    #[track_caller]
    pub fn answer(&self, words: &str, option: &str) {
        let batch = self.read("OWNER-QUESTIONS.md");
        let line = batch.lines().rfind(|line| line.starts_with("- **B") && line.contains(words));
        let id = line.unwrap_or_else(|| panic!("no {words:?} in:\n{batch}"))[4..].split('.').next().unwrap();
        self.ok(&["answer", id, "--option", option, "--words", "my own words"]);
    }

    /// The agents that have started, sorted.
    pub fn started(&self) -> String {
        let started = fs::read_to_string(self.home.join("started")).unwrap_or_default();
        let mut ids: Vec<_> = started.lines().collect();
        ids.sort_unstable();
        ids.join(" ")
    }

    pub fn prompt(&self, id: &str) -> String {
        self.read(&format!("runs/R1/prompts/{id}.md"))
    }

    /// The full name of one of the run's branches.
    pub fn branch(&self, name: &str) -> String {
        let record: serde_json::Value = serde_json::from_str(&self.read("runs/workspace.json")).unwrap();
        format!("unitboard/{}/{name}", record["branches"].as_str().unwrap())
    }

    /// The last parts of the run's branches.
    pub fn branches(&self) -> String {
        self.sh(&format!(
            "echo $(git for-each-ref --format='%(refname:strip=4)' refs/heads/{})",
            self.branch("")
        ))
    }

    /// The files that a branch changes.
    pub fn changed(&self, name: &str) -> String {
        self.sh(&format!("echo $(git diff --name-only {} {})", self.branch("base"), self.branch(name)))
    }

    pub fn result(&self, file: &str) -> String {
        self.sh(&format!("git show {}:{file}", self.branch("result")))
    }

    /// Commits on the result branch, as its owner might.
    pub fn commit_on_result(&self, script: &str) {
        let result = self.branch("result");
        self.sh(&format!(
            "git switch -q {result}; {script}; git add -A; git commit -qm mine; git switch -q main"
        ));
    }

    #[track_caller]
    pub fn has(&self, file: &str, words: &str) {
        assert!(self.read(file).contains(words), "no {words:?} in {file}:\n{}", self.read(file));
    }
}
