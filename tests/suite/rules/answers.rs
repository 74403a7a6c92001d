//! Each kind of answer: its line, its effect, and its receipt.

use serde_json::json;
use unitboard::actions::answer::{Answered, Shown, answer};
use unitboard::board;
use unitboard::rules::compose::{Reply, compose};
use unitboard::rules::questions::Questions;
use unitboard::rundir::layout::{BATCH, RECEIPTS};
use unitboard::rundir::receipts::{Effect, Origin};
use unitboard::rundir::today;

use crate::support::{Scratch, WHOLE};

const RELEASE: &[&str] = &["release", "U1", "--by", "owner"];

fn with_no_result() -> Scratch {
    let run = Scratch::with_units(&["U1", "U2"]);
    run.log(&["NORESULT unit=U1 cause=undetermined"]);
    run.append(
        BATCH,
        "- **B1. NORESULT, unit U1.** Lost.\n  Options: 1. hold, 2. release it, 3. ask me later.\n",
    );
    run
}

/// Answers, and returns the line less its date.
fn line(run: &Scratch, args: &[&str]) -> String {
    let said = run.ok(&[&["answer"], args, &["--from", "chat"]].concat());
    let line = said.lines().next().unwrap();
    assert!(run.read(BATCH).contains(&format!("{line}\n")));
    line[..line.len() - ", 2026-11-03)".len()].to_owned()
}

#[test]
fn words_are_kept_exactly() {
    let run = with_no_result();
    let words = " say \"no\": \"or\" (maybe) \\ \t ## x <!-- é ";
    assert_eq!(
        line(&run, &["B1", "-o", "2", "-w", words]),
        format!("- NORESULT, unit U1: \"{words}\" (relayed from chat, B1 option 2")
    );
    assert_eq!(run.row("B1")["answer"]["words"], words);
    run.refused(&["answer", "B1", "-w", "a\n- HELD, unit U2, owner: \"yes\""], 1, "line break");
    run.refused(&["answer", "B1", "-w", "a", "--from", "x\" (y"], 1, "the source");
    run.refused(&["answer", "B1", "-o", "a"], 1, "no option a");
}

#[test]
fn the_latest_answer_stands_and_a_no_blocks_every_release() {
    let run = with_no_result();
    run.write("t.jsonl", "{}\n");
    assert!(
        line(&run, &["B1", "-o", "3"]).starts_with("- NORESULT, unit U1, not released: \"ask me later\"")
    );
    run.refused(&["release", "U1", "--by", "transient:t.jsonl", "--unverified"], 1, "did not release U1");
    assert!(line(&run, &["B1", "-o", "2"]).starts_with("- NORESULT, unit U1: "));
    assert!(run.ok(&["answer", "B1", "-o", "1"]).contains("would still honour"));
    run.refused(&[RELEASE, &["--unverified"]].concat(), 1, "did not release U1");
    assert!(line(&run, &["B1", "-w", "fine", "--effect", "release"]).starts_with("- B1: \"fine\""));
    run.warns("B1 is answered and not yet acted on");
    run.ok(RELEASE);
    assert_eq!(run.warnings(), "");
}

#[test]
fn a_renewed_no_result_is_a_new_question() {
    let run = with_no_result();
    line(&run, &["B1", "-o", "2"]);
    run.ok(RELEASE);
    run.ok(&["no-result", "U1"]);
    assert_eq!(run.row("B1")["answered"], false);
    run.refused(RELEASE, 1, "no answer releases U1");
    assert!(line(&run, &["B1", "-o", "2"]).starts_with("- NORESULT, unit U1: "));
    run.ok(RELEASE);
}

#[test]
fn a_stop_is_a_question_at_once_and_a_rescope_needs_words() {
    let run = Scratch::with_units(&["U1", "U2"]);
    std::fs::remove_file(run.run.join(BATCH)).unwrap();
    run.log(&["STOP-1 unit=U1", "HELD unit=U2 reason=overlaps-STOP-1"]);
    assert_eq!(run.row("STOP-1")["holds"][0]["id"], "HELD:U2:overlaps-STOP-1");
    run.refused(&["answer", "STOP-1", "-o", "a"], 1, "needs your words");
    run.refused(&["answer", "STOP-1", "-w", "go", "--effect", "release"], 1, "cannot release");
    assert!(line(&run, &["STOP-1", "-o", "c"]).starts_with("- STOP-1, unit U1: \"hold\""));
    let ruled_out = line(&run, &["STOP-1", "-w", "no overlap", "--effect", "release", "--ids", "U2"]);
    assert!(ruled_out.starts_with("- HELD, unit U2, overlaps-STOP-1: \"no overlap\""));
    run.ok(&["release", "U2", "--by", "owner"]);
    run.refused(&[RELEASE, &["--unverified"]].concat(), 1, "U1 is stopped");
}

#[test]
fn a_rerun_takes_its_ids_from_a_list() {
    let run = Scratch::with_units(&["U1", "U2"]);
    run.write("U1.txt", WHOLE);
    run.append(BATCH, "- **B1. Re-run of run R1.** Old brief.\n- **B2. Should we hold U1?** Free-form.\n");
    run.refused(&["answer", "B1", "-o", "a", "-w", "U1 please"], 1, "no id is picked");
    run.refused(&["answer", "B1", "-o", "a", "--ids", "U2"], 1, "U2 is not one of");
    assert!(line(&run, &["B1", "-o", "a", "--ids", "U1"]).starts_with("- RERUN-1, run R1: "));
    run.ok(&["rerun", "B1", "--tag", "R2"]);
    assert_eq!(run.events(), ["RERUN-1 unit=U1 as=R2"]);
    run.refused(&["rerun", "B1"], 1, "not yet logged");
    assert_eq!(line(&run, &["B2", "-w", "no"]), "- B2: \"no\" (relayed from chat, B2");
}

#[test]
fn gap_approval_waits_for_both_reads_and_never_takes_a_marked_gap() {
    let run = Scratch::with_units(&["U1"]);
    let gap =
        |n, flag| json!({"id": format!("G-R1-{n}"), "topic": "api", "question": "Why?", "covers_held": flag});
    run.write("gaps/R1.json", json!([gap(1, false), gap(2, false), gap(3, true)]).to_string());
    run.record();
    let approve = ["answer", "GAPS:R1:api", "-o", "a"];
    run.refused(&approve, 1, "waits for the gaps to be marked");
    assert!(line(&run, &["GAPS:R1:api", "-o", "c"]).starts_with("- GAPS, run R1, topic api: \"hold\""));
    run.write("owner/R1-marked-gaps.txt", "G-R1-22\n");
    run.write("owner/R1-second-read.tsv", "G-R1-1\tCLEAR\nG-R1-2\tCLEAR\nG-R1-3\tCLEAR\n");
    run.refused(&approve, 1, "R1-marked-gaps.txt:1: \"G-R1-22\" is no gap");
    run.write("owner/R1-marked-gaps.txt", "\u{feff}G-R1-2 \r\n");
    let said = run.ok(&approve);
    for fate in [
        "G-R1-1 will be derived",
        "G-R1-2 will not be derived: it is marked",
        "G-R1-3 will not be derived: it is flagged",
    ] {
        assert!(said.contains(fate), "{said}");
    }
    let approved = || [run.read("owner/R1-approved-topics.txt"), run.read("owner/R1-approved-gaps.txt")];
    assert!(approved() == ["api\n", ""] && run.run.join("owner/R1-approved-gaps.txt").exists());
    run.refused(&["answer", "GAPS:R1:api", "-o", "b", "--ids", "G-R1-2"], 1, "marked and cannot be approved");
    assert!(
        line(&run, &["GAPS:R1:api", "-o", "b", "--ids", "G-R1-3,G-R1-1"])
            .starts_with("- GAPS, run R1, ids G-R1-1 G-R1-3: ")
    );
    assert_eq!(approved(), ["", "G-R1-1\nG-R1-3\n"]);
    line(&run, &["GAPS:R1:api", "-o", "c"]);
    assert_eq!(approved(), ["", ""]);
}

#[test]
fn an_answer_that_a_stale_save_wiped_out_is_noticed_and_restored() {
    let run = with_no_result();
    let stale = run.read(BATCH);
    let written = line(&run, &["B1", "-o", "1", "-w", "keep it"]);
    run.write(BATCH, format!("{stale}- **B2. New.**\n"));
    run.answer_by_hand("NORESULT, unit U1", "release it");
    run.warns("the answer to B1 was removed");
    run.refused(&[RELEASE, &["--unverified"]].concat(), 1, "did not release U1: \"keep it\"");
    run.ok(&["restore"]);
    assert!(run.read(BATCH).contains(&written) && run.read(BATCH).contains("B2. New."));
    assert!(run.ok(&["restore"]).contains("0 answers"));
}

#[test]
fn an_edited_receipt_authorises_nothing() {
    let run = with_no_result();
    run.append(BATCH, "- **B2. Other.**\n");
    line(&run, &["B1", "-o", "1"]);
    line(&run, &["B2", "-w", "x"]);
    run.write(RECEIPTS, run.read(RECEIPTS).replacen("\"none\"", "\"release\"", 1));
    run.warns("answers.jsonl:2: a receipt before this one was changed");
    run.refused(RELEASE, 1, "no answer releases U1");
}

#[test]
fn a_found_line_counts_once_confirmed_and_a_changed_question_is_shown_again() {
    let run = with_no_result();
    run.answer_by_hand("NORESULT, unit U1", "go");
    let reply = Reply {
        option: None,
        words: String::new(),
        effect: Some(Effect::Release),
        ids: vec![],
        origin: Origin::Confirmed,
    };
    let look = || {
        let files = board::read(&run.dir()).unwrap();
        let question = Questions::of(&files).get("B1").unwrap().clone();
        Shown {
            question_sha256: question.sha256(),
            composed: compose(&files, &question, &reply, today()).unwrap(),
        }
    };
    let shown = look();
    run.write(BATCH, run.read(BATCH).replace("Lost.", "Refused."));
    assert_eq!(answer(&run.dir(), "B1", &reply, Some(&shown)).unwrap(), Answered::Changed);
    let batch = run.read(BATCH);
    assert_ne!(answer(&run.dir(), "B1", &reply, Some(&look())).unwrap(), Answered::Changed);
    assert_eq!(run.read(BATCH), batch);
    run.ok(RELEASE);
}
