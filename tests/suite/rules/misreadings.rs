//! Inputs that the procedure's shell snippets get wrong.

use std::process::Stdio;

use serde_json::json;
use unitboard::rundir::layout::{BATCH, LOG};

use crate::support::{Scratch, WHOLE};

const RELEASE: &[&str] = &["release", "U1", "--by", "owner", "--unverified"];

fn held_and_answered() -> Scratch {
    let run = Scratch::with_units(&["U1", "U10", "U1-1"]);
    run.log(&["HELD unit=U1 reason=owner"]);
    run.answer_by_hand("HELD, unit U1, owner", "go");
    run
}

#[test]
fn a_log_with_no_final_newline_gets_one_before_the_next_event() {
    let run = Scratch::with_units(&["U1", "U2"]);
    run.write(LOG, "2026-11-03 HELD unit=U2 reason=owner");
    run.warns("UNIT-LOG.txt:1: no final newline");
    run.ok(&["stop", "U1"]);
    assert!(run.ok(&["ledger"]).contains("stopped=1 held=1"));
}

#[test]
fn a_damaged_log_line_is_refused_by_number_and_the_rest_still_shows() {
    for line in
        ["", "2026-11-03 NORESULT unit=U10 cause=x2026-11-03 STOP-1 unit=U1", "2026-11-03 STOP-1 unit=U1, x"]
    {
        let run = held_and_answered();
        run.append(LOG, &format!("{line}\n2026-11-03 HELD unit=U1-1 reason=owner\n"));
        run.refused(&["ledger"], 2, "UNIT-LOG.txt:2");
        run.refused(RELEASE, 2, "UNIT-LOG.txt:2");
        assert_eq!(run.row("U1-1")["state"], "held");
    }
}

#[test]
fn crlf_and_a_bom_read_the_same_and_warn() {
    let run = held_and_answered();
    let ledger = run.ok(&["ledger"]);
    run.write("specs/b.json", "\u{feff}[]");
    run.write("specs/a.json", format!("\u{feff}{}", run.read("specs/a.json")));
    run.record();
    for name in [LOG, BATCH, "MECH-SHA256SUMS", "WORK-SHA256SUMS"] {
        run.write(name, format!("\u{feff}{}", run.read(name).replace('\n', "\r\n")));
        run.warns(&format!("{name}:1: CRLF"));
    }
    assert_eq!(run.ok(&["ledger"]), ledger);
    run.ok(RELEASE);
}

#[test]
fn utf16_is_refused_by_name() {
    for name in [LOG, "specs/a.json"] {
        let run = held_and_answered();
        run.write(name, b"\xff\xfe[\0]\0");
        run.record();
        run.refused(&["ledger"], 2, &format!("{name}: the file is UTF-16"));
    }
}

#[test]
fn a_near_miss_of_the_heading_is_named_in_the_refusal() {
    let run = held_and_answered();
    run.write(BATCH, run.read(BATCH).replace("## Answered", "## Answered "));
    run.refused(RELEASE, 1, "OWNER-QUESTIONS.md:3: \"## Answered \" does not start the answers");
}

#[test]
fn only_a_whole_live_line_releases() {
    for (from, to) in
        [("\"go\"", "\"\""), ("go\" (chat, 2026-11-03)", "g"), ("\"go\"", "“go”"), ("- HELD", "```\n- HELD")]
    {
        let run = held_and_answered();
        run.write(BATCH, run.read(BATCH).replace(from, to));
        run.refused(RELEASE, 1, "no answer releases U1");
        run.warns("not counted as an answer");
    }
}

#[test]
fn a_line_that_may_say_no_is_shown_and_not_acted_on() {
    let run = Scratch::with_units(&["U1"]);
    run.log(&["NORESULT unit=U1 cause=undetermined"]);
    run.answer_by_hand("NORESULT, unit U1", "Don't re-run it");
    run.refused(&RELEASE[..4], 1, "may say no: \"Don't re-run it\"");
    assert_eq!(run.row("NORESULT:U1")["answer"]["origin"], "found in file");
}

#[test]
fn each_release_needs_its_own_answer() {
    for (event, head) in
        [("HELD unit=U1 reason=owner", "HELD, unit U1, owner"), ("NORESULT unit=U1", "NORESULT, unit U1")]
    {
        let run = Scratch::with_units(&["U1"]);
        run.log(&[event]);
        run.answer_by_hand(head, "go");
        run.answer_by_hand(head, "go");
        run.ok(RELEASE);
        run.log(&[event]);
        run.refused(RELEASE, 1, "no answer releases U1");
        run.answer_by_hand(head, "go again");
        run.ok(RELEASE);
    }
}

#[test]
fn records_are_compared_as_sets_and_changes_are_named() {
    let run = Scratch::with_units(&["U1"]);
    for name in ["issue-1.json", "issue-12.json", "a b", "a\\b", "a\nb"] {
        run.write(&format!("mechanical/{name}"), name);
    }
    run.write("specs/with space.json", "[]");
    run.record();
    run.write(
        "MECH-SHA256SUMS",
        run.read("MECH-SHA256SUMS").lines().rev().map(|line| format!("{line}\n")).collect::<String>(),
    );
    std::os::unix::fs::symlink("changelog.md", run.run.join("mechanical/link")).unwrap();
    run.ok(&["ledger"]);
    run.warns("mechanical/link: a link is not hashed");
    run.write("mechanical/a b", "edited");
    run.write("mechanical/new", "");
    std::fs::remove_file(run.run.join("mechanical/issue-1.json")).unwrap();
    run.refused(
        &["ledger"],
        1,
        "a b: changed since the freeze, with 2 more: mechanical/issue-1.json removed, mechanical/new added",
    );
}

#[test]
fn ids_are_matched_whole() {
    let run = Scratch::with_units(&["U1", "U10", "web-2"]);
    run.log(&[
        "STOP-1 unit=U10",
        "STOP-2 unit=web-2",
        "NORESULT unit=V-web-2",
        "RELEASED unit=V-web-2 by=owner",
    ]);
    assert_eq!(run.row("U1")["state"], "pending");
    run.refused(&["rerun-check", "V-web-2"], 1, "V-web-2 is in no spec");
}

#[test]
fn a_spec_with_a_checkers_name_is_held_and_the_numbers_stand() {
    let run = Scratch::with_units(&["X-ray", "UNIT-LOG", "U1"]);
    run.write("X-ray.txt", WHOLE);
    run.log(&["HELD unit=U1 reason=owner"]);
    assert!(run.ok(&["ledger"]).starts_with("specs=3 reported=2 stopped=0 held=1"));
    assert_eq!(run.row("X-ray")["state"], "held");
    run.warns("X-ray is a checker's or the log's name");
}

#[test]
fn a_bad_spec_file_is_refused_by_name_and_the_others_show() {
    for text in [r#"[{"id":"a b"}]"#, "[{}]", r#"{"id":"A"}"#, ""] {
        let run = Scratch::with_units(&["U1"]);
        run.write("specs/bad.json", text);
        run.record();
        run.refused(&["ledger"], 1, "specs/bad.json");
        assert_eq!(run.row("U1")["state"], "pending");
    }
}

#[test]
fn a_mistyped_kind_or_id_bars_the_release() {
    for event in ["STOP unit=U1", "stop-2 unit=U1", "HOLD unit=U1", "STOP-1 unit=u1"] {
        let run = held_and_answered();
        run.log(&[event]);
        run.warns("UNIT-LOG.txt:2:");
        run.refused(RELEASE, 1, "UNIT-LOG.txt:2: this line may be a mistyped stop");
    }
    held_and_answered().refused(&["stop", "u1"], 1, "u1 is in no spec");
}

#[test]
fn stop_numbers_are_allocated_and_must_exist() {
    let run = Scratch::with_units(&["U1", "U2", "U3", "U4"]);
    run.log(&["STOP-4 unit=U1", "STOP-4 unit=U2", "HELD unit=U3 reason=overlaps-STOP-9"]);
    run.warns("UNIT-LOG.txt:2: STOP-4 is already the stop of U1");
    run.warns("UNIT-LOG.txt:3: overlaps-STOP-9 cites no logged stop");
    run.refused(&["hold", "U4", "--under", "STOP-9"], 1, "not a logged stop");
    assert!(run.ok(&["stop", "U4"]).contains("STOP-5 unit=U4 stage=before-report written=nothing"));
}

#[test]
fn forty_racing_releases_land_once() {
    let run = Scratch::with_units(&["U1"]);
    run.log(&["NORESULT unit=U1"]);
    run.write("t.jsonl", "{}\n");
    let args = ["release", "U1", "--by", "transient:t.jsonl", "--unverified"];
    let spawn = |_| run.command(&args).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let racers: Vec<_> = (0..40).map(spawn).collect();
    let landed = racers
        .into_iter()
        .filter_map(|mut racer| racer.wait().ok())
        .filter(|status| status.success())
        .count();
    assert_eq!((landed, run.events().len()), (1, 2));
}

#[test]
fn an_unclean_ledger_keeps_its_line_and_fails_only_when_strict() {
    let run = Scratch::with_units(&["U1"]);
    run.write("U1.txt", WHOLE);
    run.write("ledger/extra.txt", "left by an earlier ledger\n");
    run.ok(&["ledger", "--strict"]);
    run.write("stray.txt", WHOLE);
    run.log(&["HELD unit=U1 reason=owner"]);
    assert!(run.ok(&["ledger"]).ends_with("extra=1 held_ran=1\n"));
    run.refused(&["ledger", "--strict"], 1, "belongs to no spec");
    run.warns("stray.txt: this report belongs to no spec");
    run.warns("U1 is held and has a report");
    Scratch::with_units(&[]).refused(&["ledger", "--strict"], 1, "the work list is empty");
}

#[test]
fn doubtful_reports_count_and_warn() {
    let run = Scratch::with_units(&["blank", "half", "folder", "said", "pipe"]);
    run.write("blank.txt", " \n");
    run.write("half.txt", "VERDICT: benign\n");
    run.write("folder.txt/inside", "x");
    run.write("said.txt", "VERDICT: x\nOPEN:\nSTOPPED: reviewer\n");
    run.write("X-notes.txt", "notes");
    assert!(std::process::Command::new("mkfifo").arg(run.run.join("pipe.txt")).status().unwrap().success());
    assert!(run.ok(&["ledger"]).starts_with("specs=5 reported=5 stopped=0 held=0 unaccounted=0 extra=0"));
    assert_eq!(run.status()["usable"], 0);
    for file in ["blank.txt:", "half.txt:", "folder.txt:", "said.txt:3:", "X-notes.txt:", "pipe.txt:"] {
        run.warns(file);
    }
}

#[test]
fn a_no_result_is_logged_once_and_never_on_a_stopped_unit() {
    let run = Scratch::with_units(&["U1", "U2"]);
    run.write("partials/U1.txt", "older");
    run.write("U1.txt", "VERDICT: half");
    run.write("U2.txt", "VERDICT: half");
    run.ok(&["no-result", "U1"]);
    assert_eq!(
        [run.read("U1.txt"), run.read("partials/U1.txt"), run.read("partials/U1.txt.~1~")],
        ["", "VERDICT: half", "older"]
    );
    run.refused(&["no-result", "U1"], 1, "already logged");
    run.ok(&["stop", "U2"]);
    run.refused(&["no-result", "U2"], 1, "U2 is stopped");
}

#[test]
fn a_critic_that_reads_a_stopped_unit_does_not_run_again() {
    let run = Scratch::with_units(&["U1"]);
    run.log(&[
        "NORESULT unit=X-completeness-R1",
        "RELEASED unit=X-completeness-R1 by=transient:t",
        "STOP-1 unit=U1 stage=after-run",
    ]);
    assert!(
        run.run(&["rerun-check", "X-completeness-R1"])
            .stderr
            .contains("warning: UNIT-LOG.txt:3: U1 was stopped after its run")
    );
    let started = json!({"event": "started", "id": "X-completeness-R1", "at": "2026-11-03T00:00:00Z", "role": "critic",
        "agent": "command", "attempt": 1, "estimate": {"tokens": 0}, "reads": ["U1"]});
    run.write("runs/R1/journal.jsonl", format!("{started}\n"));
    run.refused(&["rerun-check", "X-completeness-R1"], 1, "reads U1, which is stopped");
}

#[test]
fn a_stop_holds_what_overlaps_it_and_lists_what_has_reported() {
    let spec = |id, lines: &[u32]| json!({"kind": "cl", "id": id, "release": "1.0", "lines": lines});
    let run =
        Scratch::with_specs(json!([spec("A", &[2, 3]), spec("B", &[3]), spec("C", &[2]), spec("D", &[4])]));
    for name in ["A.txt", "C.txt", "V-A-1.txt"] {
        run.write(name, WHOLE);
    }
    let said = run.ok(&["stop", "A"]);
    assert_eq!(
        run.events(),
        [
            "STOP-1 unit=A stage=after-run written=whole routed=owner-batch",
            "HELD unit=B reason=overlaps-STOP-1"
        ]
    );
    assert!(said.contains("not to be used: C\n") && said.contains("Read it as clean: V-A-1\n"), "{said}");
    assert_eq!(run.row("V-A-1")["state"], "stopped");
    run.warns("STOP-1 has no entry");
}

#[test]
fn an_agent_that_unitboard_launched_may_not_write() {
    let run = held_and_answered();
    for args in [RELEASE, &["answer", "HELD:U1:owner", "--option", "a"], &["stop", "U1"]] {
        let ran = crate::support::Ran::from(run.command(args).env("UNITBOARD_AGENT", "U10"));
        assert!(ran.code == 1 && ran.stderr.contains("may not change a run"), "{ran:?}");
    }
}

#[test]
fn lines_that_end_in_cr_alone_are_named_and_never_read_as_one() {
    for (name, command) in [
        ("OWNER-QUESTIONS.md", "batch"),
        ("UNIT-LOG.txt", "ledger"),
        ("BRIEF.md", "brief"),
        ("WORK-SHA256SUMS", "ledger"),
    ] {
        let run = Scratch::with_units(&["U1", "U2"]);
        run.log(&["HELD unit=U1 reason=owner", "HELD unit=U2 reason=owner"]);
        run.write("specs/b.json", "[]");
        run.record();
        run.write(name, run.read(name).replace('\n', "\r"));
        run.refused(&[command], 2, &format!("{name}: its lines end in CR alone"));
    }
    let run = Scratch::with_units(&["U1"]);
    run.write("U1.txt", WHOLE.replace('\n', "\r"));
    run.warns("U1.txt: counted as reported, but its lines end in CR alone");
}
