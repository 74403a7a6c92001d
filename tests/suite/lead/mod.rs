//! The lead's commands.

mod asking;
mod closing;
mod launching;
mod returns;
mod setting_up;
mod specs;

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Ran, Scratch};

/// Writes a file outside the run, where commands start.
fn outside(run: &Scratch, name: &str, text: impl AsRef<[u8]>) -> PathBuf {
    let path = run.home.join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, text).unwrap();
    path
}

/// A run over a changelog whose entries are on lines 2 to 4, one for each of `CL1.0-01` to `CL1.0-03`.
fn small_job() -> Scratch {
    let run = Scratch::empty();
    outside(&run, "CHANGELOG.md", "## 1.0\n- one\n- two\n- three\n");
    run.ok(&["init", "run", "--changelog", "CHANGELOG.md", "--chunk", "1", "--question", "Is it safe?"]);
    run
}

fn json_of(run: &Scratch, args: &[&str]) -> Value {
    serde_json::from_str(&run.run(args).stdout).unwrap()
}

fn specs(run: &Scratch, cluster: &str) -> Vec<Value> {
    serde_json::from_str(&run.read(&format!("specs/{cluster}.json"))).unwrap()
}

fn ids(specs: &[Value]) -> Vec<&str> {
    specs.iter().map(|spec| spec["id"].as_str().unwrap()).collect()
}

fn git(run: &Scratch, args: &[&str]) {
    let mut git = std::process::Command::new("git");
    git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(run.home.join("repo"));
    let ran = Ran::from(git.args(["-c", "user.name=t", "-c", "user.email=t@example.com"]).args(args));
    assert_eq!(ran.code, 0, "{ran:?}");
}

/// What a workflow returns when `fields` are all that happened.
fn returned(tag: &str, fields: Value) -> Value {
    let mut value = json!({"tag": tag, "stopped": [], "no_result": [], "verifier_stopped": [], "verifier_no_result": [],
        "critic_stopped": [], "critic_no_result": [], "gaps_for_owner": []});
    value.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    value
}

fn import(run: &Scratch, value: &Value) -> String {
    outside(run, "returned.json", value.to_string());
    run.ok(&["import", "returned.json"])
}

#[track_caller]
fn has(text: &str, words: &[&str]) {
    words.iter().for_each(|words| assert!(text.contains(words), "no {words:?} in:\n{text}"));
}
