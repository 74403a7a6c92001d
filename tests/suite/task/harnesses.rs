//! Adapters and skills, under a temporary home.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use super::bench::{Bench, has};
use crate::support::{BIN, Ran};

#[test]
fn an_adapter_is_installed_only_when_asked_once_and_beside_the_users_settings() {
    let bench = Bench::without_task();
    let own = "\u{feff}{\n    \"zebra\": 1.50,\n    \"hooks\": {\"PreToolUse\": [{\"hooks\": [{\"command\": \"mine\"}]}]}\n}\n";
    let (file, target) = (bench.home.join(".claude/settings.json"), bench.home.join("dotfiles.json"));
    fs::write(&target, own).unwrap();
    fs::create_dir(bench.home.join(".claude")).unwrap();
    symlink(&target, &file).unwrap();
    let printed: Value = serde_json::from_str(&bench.task(&["adapter", "claude"])).unwrap();
    assert_eq!(fs::read_to_string(&file).unwrap(), own);
    has(bench.task(&["adapter", "claude", "--install", "--warn"]), "Installed");
    has(bench.task(&["adapter", "claude", "--install"]), "Installed");
    has(bench.task(&["adapter", "claude", "--install"]), "Already");
    let text = fs::read_to_string(&target).unwrap();
    assert!(file.is_symlink() && text.starts_with(own.strip_suffix("]}\n}\n").unwrap()), "{text}");
    let merged: Value = serde_json::from_str(&text[3..]).unwrap();
    assert_eq!(
        merged["hooks"]["PreToolUse"].as_array().unwrap()[1..],
        [printed["hooks"]["PreToolUse"][0].clone()]
    );
}

#[test]
fn the_hook_runs_the_small_program_if_it_is_there_and_replaces_a_hook_that_does_not() {
    let bench = Bench::without_task();
    let alone = bench.home.join("unitboard");
    fs::hard_link(BIN, &alone).or_else(|_| fs::copy(BIN, &alone).map(drop)).unwrap();
    fs::write(bench.home.join("call"), bench.write_call(bench.repo.join("a")).to_string()).unwrap();
    let shell = |line: &str| {
        let mut shell = Command::new("sh");
        shell.args(["-c", line]).env_clear().env("HOME", &bench.home).current_dir(&bench.home);
        Ran::from(&mut shell)
    };
    let small = Path::new(env!("CARGO_BIN_EXE_unitboard-hook"));
    for (installer, program) in [(&*alone, &*alone), (Path::new(BIN), small)] {
        assert_eq!(shell(&format!("'{}' task adapter claude --install", installer.display())).code, 0);
        let settings = fs::read(bench.home.join(".claude/settings.json")).unwrap();
        let hooks = &serde_json::from_slice::<Value>(&settings).unwrap()["hooks"]["PreToolUse"];
        assert_eq!(hooks.as_array().unwrap().len(), 1);
        let command = hooks[0]["hooks"][0]["command"].as_str().unwrap();
        assert_eq!(Path::new(&shlex::split(command).unwrap()[0]), program.canonicalize().unwrap());
        has(shell(&format!("{command} < call")).stdout, r#""deny""#);
    }
    assert_eq!(Ran::from(&mut Command::new(small)).code, 1, "code 2 would block an edit");
}

#[test]
fn each_adapter_has_its_place_and_a_file_that_cannot_be_merged_is_left() {
    let bench = Bench::without_task();
    for (harness, name) in [
        ("codex", ".codex/hooks.json"),
        ("cursor", ".cursor/hooks.json"),
        ("opencode", ".config/opencode/plugins/unitboard.js"),
    ] {
        let (install, file) = (["adapter", harness, "--install"], bench.home.join(name));
        bench.task(&install);
        assert_eq!(fs::read_to_string(&file).unwrap(), bench.task(&install[..2]));
        fs::write(&file, "// mine\n{}").unwrap();
        assert_eq!(
            (bench.try_task(&install).code, fs::read_to_string(&file).unwrap()),
            (1, "// mine\n{}".to_owned())
        );
    }
    bench.task(&["adapter", "claude", "--install", "--project", "."]);
    assert!(bench.repo.join(".claude/settings.json").exists() && !bench.home.join(".claude").exists());
}

#[test]
fn skills_are_linked_only_as_locked_and_never_over_the_users_own() {
    let bench = Bench::without_task();
    let (skill, taken) = (bench.home.join("skills/tidy"), bench.home.join(".cursor/skills/tidy"));
    for folder in [&skill, &taken] {
        fs::create_dir_all(folder).unwrap();
    }
    fs::write(skill.join("SKILL.md"), "Tidy up.").unwrap();
    let skills = |action: &str| bench.try_task(&["skills", action, "--from", "../skills"]);
    has(skills("link").stderr, "not in the lock");
    skills("lock");
    has(skills("link").stderr, "something else is here");
    fs::remove_dir(taken).unwrap();
    assert_eq!(skills("check").stderr.matches("not a link").count(), 4);
    has(skills("link").stdout, "Made 4 links");
    assert_eq!(fs::read_to_string(bench.home.join(".agents/skills/tidy/SKILL.md")).unwrap(), "Tidy up.");
    assert_eq!(skills("check").code, 0);
    fs::write(skill.join("extra.sh"), "new").unwrap();
    let drifted = skills("check");
    assert!(drifted.code == 1 && drifted.stderr.contains("has changed"), "{drifted:?}");
}
