//! The manual is true: its `sh` blocks run, its other commands parse, and its links lead somewhere.

use std::path::{Path, PathBuf};
use std::process::Command;

use regex::Regex;

use crate::support::{BIN, Ran, Scratch};

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = std::fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let paths = docs.chain(["README.md", "assets/skill.md"].map(|name| root.join(name)));
    paths.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn each_pages_shell_blocks_run_in_order() {
    let (block, mut ran_any) = (Regex::new(r"(?s)```sh\n(.*?)```").unwrap(), false);
    let folders = [Path::new(BIN).with_file_name("")].into_iter();
    let path = std::env::join_paths(folders.chain(std::env::split_paths(&std::env::var_os("PATH").unwrap())))
        .unwrap();
    for (page, text) in pages() {
        let lines = block.captures_iter(&text).flat_map(|found| found.get(1).unwrap().as_str().lines());
        // Building and testing are what is running this.
        let script: String =
            lines.filter(|line| !line.starts_with("cargo ")).map(|line| format!("{line}\n")).collect();
        let (scratch, mut shell) = (Scratch::empty(), Command::new("sh"));
        shell
            .args(["-ec", &script])
            .env_clear()
            .env("PATH", &path)
            .env("HOME", &scratch.home)
            .current_dir(&scratch.home);
        let ran = Ran::from(&mut shell);
        assert_eq!(ran.code, 0, "{}: {}", page.display(), ran.stderr);
        ran_any |= !ran.stdout.is_empty();
    }
    assert!(ran_any);
}

#[test]
fn each_command_and_flag_that_a_page_names_exists() {
    let (mention, scratch) =
        (Regex::new(r"(?m)(?:`|^)unitboard ((?:[a-z][a-z-]* ?){1,2})([^`\n]*)").unwrap(), Scratch::empty());
    let (flag, mut helps) = (Regex::new(r" (--[a-z][a-z-]*)").unwrap(), std::collections::HashMap::new());
    for (page, text) in pages() {
        let code = text.split("```").enumerate().flat_map(|(n, part)| match n % 2 {
            1 => vec![part],
            _ => part.split('`').skip(1).step_by(2).collect(),
        });
        for found in code.flat_map(|code| mention.captures_iter(code)) {
            let words: Vec<&str> = found[1].split_whitespace().collect();
            let help = helps.entry(words.join(" ")).or_insert_with(|| {
                let mut depths =
                    (1..=words.len()).rev().map(|depth| scratch.run(&[&["help"], &words[..depth]].concat()));
                depths.find(|ran| ran.code == 0).map(|ran| ran.stdout)
            });
            let help =
                help.as_ref().unwrap_or_else(|| panic!("{}: no command in `{}`", page.display(), &found[0]));
            let own = format!(" {}", found[2].split(" -- ").next().unwrap().split("  ").next().unwrap());
            for name in flag.captures_iter(&own) {
                assert!(help.contains(&name[1]), "{}: no {} in `{}`", page.display(), &name[1], &found[0]);
            }
        }
    }
}

#[test]
fn each_link_leads_to_a_file() {
    let link = Regex::new(r"\]\(([^)#:]+)[)#]").unwrap();
    for (page, text) in pages() {
        for found in link.captures_iter(&text) {
            assert!(page.with_file_name(&found[1]).exists(), "{}: {}", page.display(), &found[1]);
        }
    }
}

#[test]
fn imports_flow_one_way() {
    const LAYERS: [&str; 8] = ["rundir", "rules", "board", "actions", "runner", "methods", "ui", "cli"];
    for (rank, layer) in LAYERS.iter().enumerate() {
        let files = walkdir::WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(layer));
        for file in files.into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file()) {
            let text = std::fs::read_to_string(file.path()).unwrap();
            let higher = LAYERS[rank + 1..].iter().find(|higher| text.contains(&format!("crate::{higher}")));
            assert_eq!(higher, None, "{}", file.path().display());
        }
    }
}
