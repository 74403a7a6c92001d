//! Damaged files and failing disks: a clear refusal, no panic, no wait, and nothing lost.

use std::fs;
use std::process::Command;
use unitboard::rundir::layout::{BATCH, LOG, RECEIPTS};

use crate::support::{BIN, Ran, Scratch};

/// Every file of the example run that is parsed.
pub const PARSED: [&str; 14] = [
    LOG,
    BATCH,
    RECEIPTS,
    "unitboard.toml",
    "MECH-SHA256SUMS",
    "WORK-SHA256SUMS",
    "specs/changelog.json",
    "gaps/R1.json",
    "owner/R1-marked-gaps.txt",
    "owner/R1-second-read.tsv",
    "owner/R1-approved-topics.txt",
    "runs/R1/journal.jsonl",
    "V-CL3.0.0-01-1.txt",
    "mechanical/changelog.md",
];

pub fn example() -> Scratch {
    let run = Scratch::empty();
    run.ok(&["demo", "run", "--headless"]);
    run.ok(&["answer", "GAPS:R1:operations", "-o", "a"]);
    run
}

#[test]
fn a_pipe_a_folder_or_a_broken_link_in_a_files_place_is_named() {
    let run = example();
    for name in PARSED {
        let (path, aside) = (run.run.join(name), run.home.join("aside"));
        fs::rename(&path, &aside).unwrap();
        for make in ["mkfifo \"$0\"", "mkdir \"$0\" && touch \"$0/x\"", "ln -s \"$0\" \"$0\""] {
            assert!(Command::new("sh").args(["-c", make]).arg(&path).status().unwrap().success());
            run.warns(name);
            fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
        }
        fs::rename(&aside, &path).unwrap();
    }
}

#[test]
fn a_file_over_the_limit_is_refused_without_being_read() {
    let run = Scratch::with_units(&["U1"]);
    fs::File::options().write(true).open(run.run.join(LOG)).unwrap().set_len(1 << 36).unwrap();
    let ran = run.run(&["ledger"]);
    assert!(
        ran.code == 2 && ran.stderr.contains("UNIT-LOG.txt: the file is over the limit of 256 MiB"),
        "{ran:?}"
    );
}

/// Runs a command that may write no file beyond so many blocks, as on a disk that fills up.
fn with_room_for(run: &Scratch, blocks: u32, args: &[&str]) -> Ran {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$@\""), "sh", BIN]).args(args);
    Ran::from(
        shell
            .current_dir(&run.home)
            .env("RUN_DIR", &run.run)
            .env("HOME", &run.home)
            .env_remove("UNITBOARD_AGENT"),
    )
}

#[test]
fn a_full_disk_leaves_no_half_line_and_loses_no_answer() {
    let run = Scratch::with_units(&["U1"]);
    run.append(BATCH, &format!("- **B1. Anything?** {}\n", "context ".repeat(1000)));
    let (batch, long) = (run.read(BATCH), "word ".repeat(400));
    assert_eq!(with_room_for(&run, 0, &["stop", "U1"]).code, 2);
    assert_eq!(with_room_for(&run, 1, &["answer", "B1", "-w", &long]).code, 2);
    assert_eq!([run.read(LOG), run.read(RECEIPTS), run.read(BATCH)], ["", "", &batch]);
    assert!(with_room_for(&run, 4, &["answer", "B1", "-w", "kept"]).stderr.contains("The answer is safe"));
    assert_eq!(run.read(BATCH), batch);
    assert!(run.ok(&["restore"]).contains("\"kept\""));
    assert_eq!(run.warnings(), "");
}

#[test]
fn a_command_that_runs_out_of_room_takes_back_what_it_did_and_works_afterwards() {
    let run = Scratch::empty();
    let fails_then_works = |args: &[&str]| {
        let before = run.files();
        let ran = with_room_for(&run, 1, args);
        assert!(ran.code == 2 && before == run.files(), "{args:?}: {ran:?}");
        run.ok(args);
    };
    // Each file that is written first fits, and the record or the log that follows does not.
    let names: Vec<String> = (1..=20).map(|n| format!("{n}.md")).collect();
    names
        .iter()
        .for_each(|name| fs::write(run.home.join(name), format!("## 1.0\n{}", "- a\n".repeat(20))).unwrap());
    fs::write(run.home.join("more.json"), r#"[{"kind":"file","id":"F","path":"2.md"}]"#).unwrap();
    run.ok(&["init", "run"]);
    run.write("unitboard.toml", "");
    fails_then_works(&["freeze"].into_iter().chain(names.iter().map(String::as_str)).collect::<Vec<_>>());
    fails_then_works(&["derive", "cl", "1.md", "--chunk", "1", "--cluster-size", "1"]);
    fails_then_works(&["add", "more.json"]);
    run.log(&[&format!("HELD unit=CL1.0-20 reason=owner note={}", "x".repeat(2000))]);
    run.write("F.txt", "VERDICT: half");
    fails_then_works(&["no-result", "F"]);
    fails_then_works(&["stop-draft", "--partial", "3.md"]);
    assert!(!run.home.join("3.md").exists() && run.read("partials/lead-STOP-1-3.md").starts_with("## 1.0"));
    run.ok(&["ledger"]);
}
