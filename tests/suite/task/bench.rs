//! A repository with a task in it, the agent's commands, and the owner's typed answers.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use unitboard::actions::answer::answer;
use unitboard::rules::compose::Reply;
use unitboard::rundir::RunDir;
use unitboard::rundir::receipts::Origin;

use crate::support::{Ran, Scratch};

pub const PLAN: &str = "Approved by the owner.\n\n| Id | Criterion | Class | Scenario | Visible | Command |\n|-|-|-|-|-|-|\n\
    | C1 | It greets | test | read the file | no | `grep hello a.md` |\n";

/// A reviewer that does what the file named after its id, in the run's `script/`, says.
const REVIEWER: &str = r#"
echo "$UNITBOARD_AGENT" >> "$UNITBOARD_RUN_DIR/script/started"
findings=
[ ! -e "$UNITBOARD_RUN_DIR/script/$UNITBOARD_AGENT" ] || . "$UNITBOARD_RUN_DIR/script/$UNITBOARD_AGENT"
printf 'VERDICT: read\nEVIDENCE: a.md:1\nOPEN: none\n' > "$UNITBOARD_REPORT"
echo "{\"findings\":[$findings],\"stop\":\"none\"}"
"#;

/// `run` is the task `t`.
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

/// Answers as the dashboard does.
pub fn type_answer(dir: &Path, question: &str, option: &str, words: &str) {
    let (option, words) = (Some(option.to_owned()), words.to_owned());
    let reply = Reply { option, words, effect: None, ids: Vec::new(), origin: Origin::Typed };
    answer(&RunDir::open(dir).unwrap(), question, &reply, None).unwrap();
}

impl Bench {
    pub fn without_task() -> Self {
        let scratch = Scratch::empty();
        let bench = Self { repo: scratch.home.join("repo"), scratch };
        fs::create_dir(&bench.repo).unwrap();
        fs::write(bench.repo.join("a.md"), "one\n").unwrap();
        fs::write(bench.repo.join("b.md"), "two\n").unwrap();
        for arguments in
            ["init -q", "add -A", "-c user.name=T -c user.email=t@example.invalid commit -qm start"]
        {
            bench.git(arguments);
        }
        bench
    }

    pub fn new(profile: &str, risk: &str) -> Self {
        let mut bench = Self::without_task();
        bench.scratch.run = bench.start("t", profile, risk, &[]);
        let command = toml::Value::from(vec!["sh", "-c", REVIEWER]);
        bench.append("unitboard.toml", &format!("[agent]\nkind = \"command\"\ncommand = {command}\n"));
        bench.write("script/started", "");
        bench
    }

    /// A quick fix whose contract is accepted.
    pub fn at_implement(risk: &str, plan: &str) -> Self {
        let bench = Self::new("quick-fix", risk);
        bench.task(&["done", "plan", "-m", plan]);
        bench.owner("a", "");
        bench.task(&["next"]);
        bench
    }

    /// The same, with its change made and audited.
    pub fn audited(risk: &str, plan: &str) -> Self {
        let bench = Self::at_implement(risk, plan);
        bench.edit("a.md", "hello\n");
        bench.task(&["class", "required", "a.md"]);
        bench.task(&["done", "implement", "-m", "greets"]);
        bench.task(&["done", "review", "-m", "audited"]);
        bench
    }

    /// Returns its folder.
    pub fn start(&self, id: &str, profile: &str, risk: &str, more: &[&str]) -> PathBuf {
        let flags = [
            "new",
            id,
            "--title",
            "Greet",
            "--profile",
            profile,
            "--risk",
            risk,
            "--authority",
            "Say hello.",
        ];
        self.task(&[&flags, more].concat());
        self.json(&["next", id])["dir"].as_str().unwrap().into()
    }

    pub fn git(&self, arguments: &str) -> String {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
        let ran = Ran::from(git.args(arguments.split(' ')).current_dir(&self.repo));
        assert_eq!(ran.code, 0, "{ran:?}");
        ran.stdout
    }

    /// The program as an agent would start it: in the repository, with no run named.
    pub fn in_repo(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(arguments);
        command.env_remove("RUN_DIR").current_dir(&self.repo);
        command
    }

    pub fn try_task(&self, arguments: &[&str]) -> Ran {
        Ran::from(&mut self.in_repo(&[&["task"], arguments].concat()))
    }

    #[track_caller]
    pub fn task(&self, arguments: &[&str]) -> String {
        let ran = self.try_task(arguments);
        assert_eq!(ran.code, 0, "{arguments:?}: {ran:#?}");
        ran.stdout
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.task(&[arguments, &["--json"]].concat())).unwrap()
    }

    /// Asserts that a step on `t` is refused with these words, and writes nothing.
    #[track_caller]
    pub fn denied(&self, arguments: &[&str], words: &str) {
        self.refused(&[&["task"], arguments].concat(), 1, words);
    }

    pub fn stage(&self) -> Value {
        self.json(&["next", "t"])["stage"].clone()
    }

    /// Answers the question that `t` waits on, and returns its number.
    #[track_caller]
    pub fn owner(&self, option: &str, words: &str) -> String {
        let question = self.json(&["next", "t"])["question"].as_str().unwrap().to_owned();
        type_answer(&self.run, &question, option, words);
        question
    }

    pub fn edit(&self, name: &str, text: &str) {
        self.write(&format!("worktrees/task/{name}"), text);
    }

    /// What the gate prints for this input. Its exit code is always 0.
    #[track_caller]
    pub fn hook(&self, flags: &[&str], input: impl ToString) -> Value {
        let mut command = self.in_repo(&[&["gate"], flags].concat());
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        // With a bad argument it ends before it reads.
        let _ = child.stdin.take().unwrap().write_all(input.to_string().as_bytes());
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(0));
        if output.stdout.is_empty() { Value::Null } else { serde_json::from_slice(&output.stdout).unwrap() }
    }

    pub fn write_call(&self, path: impl AsRef<Path>) -> Value {
        json!({"hook_event_name": "PreToolUse", "tool_name": "Write", "cwd": self.repo, "tool_input": {"file_path": path.as_ref()}})
    }

    /// Whether the gate blocks an edit. It must not be at fault.
    #[track_caller]
    pub fn blocks(&self, path: impl AsRef<Path>) -> bool {
        let reply = self.hook(&[], self.write_call(path));
        assert!(reply.is_null() || is_denial(&reply), "{reply}");
        !reply.is_null()
    }
}

pub fn is_denial(reply: &Value) -> bool {
    reply["hookSpecificOutput"]["permissionDecision"] == "deny"
}

#[track_caller]
pub fn has(text: impl ToString, words: &str) {
    assert!(text.to_string().contains(words), "no {words:?} in:\n{}", text.to_string());
}
