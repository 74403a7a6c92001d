//! The `investigate` method, through the real program, with a shell script for its agents.

mod contract;
mod instances;
mod rounds;
mod set_up;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Ran, Scratch};

/// It notes each call, sources `<id>.sh` if there is one, and returns `<id>.json`, else `<role>.json`.
const AGENT: &str = r#"here=$(dirname "$0")
cat >/dev/null
echo "$UNITBOARD_AGENT $UNITBOARD_ACCESS $(ls | tr '\n' ' ')" >>"$here/calls"
[ -f "$here/$UNITBOARD_AGENT.sh" ] && . "$here/$UNITBOARD_AGENT.sh"
printf 'VERDICT: CONFIRMED\nEVIDENCE: none\nOPEN: none\n' >"$UNITBOARD_REPORT"
cat "$here/$UNITBOARD_AGENT.json" 2>/dev/null || cat "$here/$UNITBOARD_ROLE.json"
"#;

const TWO_SURFACES: [&str; 4] = ["--surface", "api", "--surface", "worker"];

struct Case {
    scratch: Scratch,
    repo: PathBuf,
}

impl std::ops::Deref for Case {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

fn finding(claim: &str, evidence: &str) -> Value {
    json!({"claim": claim, "evidence": evidence, "basis": "measured", "confidence": "read at the line"})
}

fn result(findings: &[Value]) -> Value {
    json!({"question": "q", "findings": findings, "searched": [], "not_found": [], "blockers": []})
}

fn reconciled(conclusions: &[(&str, &[&str])], follow_ups: &[(&str, &str)]) -> Value {
    let conclusions =
        conclusions.iter().map(|(statement, claims)| json!({"statement": statement, "claims": claims}));
    let follow_ups = follow_ups.iter().map(|(child, question)| json!({"child": child, "question": question}));
    json!({
        "answer": "The worker halves it.", "conclusions": Vec::from_iter(conclusions), "conflicts": [],
        "follow_ups": Vec::from_iter(follow_ups),
    })
}

#[track_caller]
fn has(text: &str, words: &[&str]) {
    words.iter().for_each(|words| assert!(text.contains(words), "no {words:?} in:\n{text}"));
}

#[track_caller]
fn lacks(text: &str, words: &[&str]) {
    words.iter().for_each(|words| assert!(!text.contains(words), "{words:?} is in:\n{text}"));
}

impl Case {
    /// A repository with one commit, a log beside it, and agents that find one true thing each.
    fn new() -> Self {
        let scratch = Scratch::empty();
        let case = Self { repo: scratch.home.join("repo"), scratch };
        case.put("repo/api/cart.py", "def total():\n    return 4\n");
        case.put("repo/worker/bill.py", "def bill():\n    half = total() / 2\n    return half");
        case.put("boot.log", "started\nbilled 2\n");
        case.put("agents/agent.sh", AGENT);
        case.git(&["init", "-q"]);
        case.git(&["add", "-A"]);
        case.git(&["-c", "user.name=A", "-c", "user.email=a@example.invalid", "commit", "-qm", "Start"]);
        case.says("child", result(&[finding("It is halved.", "worker/bill.py:2")]));
        case.says("runtime-1", result(&[finding("It billed 2.", "boot.log:2")]));
        case.says("reconciler", reconciled(&[], &[]));
        case.says("refuter", json!({"verdict": "CONFIRMED", "reasoning": "It holds."}));
        case.says("auditor", json!({"assessment": "All covered.", "gaps": []}));
        case
    }

    /// Writes a file under the home folder.
    fn put(&self, name: &str, text: impl AsRef<[u8]>) {
        let path = self.home.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn git(&self, args: &[&str]) -> String {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", &self.home);
        let ran = Ran::from(git.current_dir(&self.repo).args(args));
        assert_eq!(ran.code, 0, "{ran:#?}");
        ran.stdout.trim().to_owned()
    }

    /// Sets the summary of an id or a role.
    fn says(&self, who: &str, mut summary: Value) {
        summary["stop"] = "none".into();
        self.put(&format!("agents/{who}.json"), format!("{summary}\n"));
    }

    fn does(&self, id: &str, shell: &str) {
        self.put(&format!("agents/{id}.sh"), shell);
    }

    fn arguments<'a>(flags: &[&'a str]) -> Vec<&'a str> {
        [&["investigate", "run", "--repo", "repo", "-q", "Why is the bill short?"], flags].concat()
    }

    #[track_caller]
    fn set_up(&self, flags: &[&str]) -> String {
        let said = self.ok(&Self::arguments(flags));
        let agent = json!(self.home.join("agents/agent.sh"));
        let settings = format!(
            "\n[agent]\nkind = \"command\"\ncommand = [\"sh\", {agent}]\n[limits]\nbackoff_seconds = 0\n"
        );
        self.append("unitboard.toml", &settings);
        said
    }

    /// Launches, and returns the answer.
    #[track_caller]
    fn launch(&self) -> String {
        self.ok(&["launch"]);
        self.read("ANSWER.md")
    }

    fn call_log(&self) -> String {
        fs::read_to_string(self.home.join("agents/calls")).unwrap_or_default()
    }

    /// The id of every agent that has started, sorted.
    fn calls(&self) -> Vec<String> {
        let mut ids: Vec<_> =
            self.call_log().lines().map(|line| line.split(' ').next().unwrap().to_owned()).collect();
        ids.sort();
        ids
    }

    fn prompt(&self, id: &str) -> String {
        fs::read_to_string(self.run.join(format!("runs/R1/prompts/{id}.md"))).unwrap()
    }

    /// Answers the one open question with the option whose text has these words.
    #[track_caller]
    fn choose(&self, words: &str, typed: &str) {
        let run = unitboard::board::read(&self.dir()).unwrap();
        let questions = unitboard::rules::questions::Questions::of(&run);
        let question = questions.all.iter().find(|question| question.answer.is_none()).unwrap();
        let options = &question.options;
        let option = options.iter().find(|option| option.text.to_lowercase().contains(words));
        let key = &option.unwrap_or_else(|| panic!("no {words:?} in {options:#?}")).key;
        self.ok(&["answer", &question.id, "--option", key, "--words", typed, "--from", "chat"]);
        // A decision leaves no step to take.
        let _ = unitboard::actions::steps::take(&self.dir(), &question.id);
    }
}

#[test]
fn the_demo_plays_two_rounds_and_ends_with_the_owner() {
    let case = Case::new();
    case.ok(&["demo", "run", "--method", "investigate", "--headless"]);
    has(
        &case.read("ANSWER.md"),
        &["**Instance:** invoice-7731", "**Incomplete:** V-writers-r2-1", "corroborated across", "Stale: "],
    );
    assert_eq!((case.row("V-readers-2")["state"].as_str(), case.warnings().as_str()), (Some("REFUTED"), ""));
    has(&case.ok(&["ledger"]), &["reported=5", "extra=0"]);
    case.choose("release", "Run it again.");
    case.ok(&["demo", "run", "--method", "investigate", "--headless"]);
    lacks(&case.read("ANSWER.md"), &["Incomplete"]);
}
