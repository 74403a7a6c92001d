//! The runner and the review method, with agents written in `sh`.

mod budget;
mod crashes;
mod demo;
mod pilot;
mod released;
mod review;
mod stops;

use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::support::Scratch;

/// Notes each start in `$HOME/started`, runs the test's own `case` arms, and otherwise ends cleanly.
const AGENT: &str = r#"
id=$UNITBOARD_AGENT prompt=$(cat) claims= gaps=
echo "$id" >> "$HOME/started"
tries=$(grep -cx -- "$id" "$HOME/started")
wait_for() { until [ -e "$HOME/$1" ]; do sleep 0.02; done; }
rows() { echo "$prompt" | sed -n "s/^$1 \([^:]*\):.*/{\"id\":\"\1\",\"reading\":\"CLEAR\"$2}/p" | paste -sd, -; }
case $id in
ARMS
esac
printf 'VERDICT: CONFIRMED\nEVIDENCE: try %s\nOPEN: none\n' "$tries" >> "$UNITBOARD_REPORT"
case $UNITBOARD_ROLE in
unit) fields="\"unit\":\"$id\",\"report_path\":\"\",\"items\":1,\"non_benign\":[$claims],\"open\":[]" ;;
verifier) fields='"unit":"","item":"","verdict":"REFUTED","reasoning":"","report_path":""' ;;
critic) fields="\"report_path\":\"\",\"corrections\":[],\"gaps\":[$gaps]" ;;
overlap) fields="\"readings\":[${readings-$(rows SPEC ',"over":""')}]" ;;
marker) fields='"marked":[]' ;;
second-read) fields="\"readings\":[$(rows GAP)]" ;;
faithfulness) fields="\"corrections\":[$corrections],\"missing\":[]" ;;
esac
echo "{$fields,\"stop\":\"${stop-none}\"}"
"#;

const BRIEF: &str = "FRAME\nA test job.\nEVIDENCE\nchangelog.md is the input.\nTOOLS\nNone.\nMETHOD\n1. Read.\n\
    CLASSIFY\napi\nOUTPUT\nVERDICT:, EVIDENCE: and OPEN:. If stopped, write STOPPED: and set the stop field.\n";

fn job(specs: Value, limits: &str, arms: &str) -> Scratch {
    let run = Scratch::with_specs(specs);
    run.write("BRIEF.md", BRIEF);
    std::fs::write(run.home.join("agent.sh"), AGENT.replace("ARMS", arms)).unwrap();
    settle(&run, limits);
    run
}

fn settle(run: &Scratch, limits: &str) {
    let command = json!(["sh", run.home.join("agent.sh")]);
    run.write(
        "unitboard.toml",
        format!("[agent]\nkind = \"command\"\ncommand = {command}\n[limits]\nbackoff_seconds = 0\n{limits}"),
    );
}

/// Issue specs `U1` to `Un`.
fn units(n: u32) -> Value {
    (1..=n).map(|n| json!({"kind": "issue", "id": format!("U{n}"), "n": n})).collect()
}

fn gap(title: &str, priority: u32, covers_held: bool) -> String {
    json!({"title": title, "topic": "api", "question": format!("{title}?"), "priority": priority, "covers_held": covers_held}).to_string()
}

/// The ids that have started, in order, that begin with `prefix`.
fn started(run: &Scratch, prefix: &str) -> Vec<String> {
    let all = std::fs::read_to_string(run.home.join("started")).unwrap_or_default();
    all.lines().filter(|id| id.starts_with(prefix)).map(str::to_owned).collect()
}

fn sorted(mut ids: Vec<String>) -> String {
    ids.sort();
    ids.join(" ")
}

fn in_background(run: &Scratch, args: &[&str]) -> Child {
    run.command(args).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

fn open_gate(run: &Scratch, name: &str) {
    std::fs::write(run.home.join(name), "").unwrap();
}

#[track_caller]
fn pauses(run: &Scratch, why: &str) {
    let ran = run.run(&["launch"]);
    assert!(ran.code == 1 && ran.stderr.starts_with("PAUSED: ") && ran.stderr.contains(why), "{ran:#?}");
}
