//! Answering: each kind of question, the owner's exact words, and what happens when things change meanwhile.

use std::fs;

use rustix::process::Signal;

use super::orchard::Orchard;
use super::terminal::{ENTER, ESC, TAB, Terminal};

const BATCH: &str = "OWNER-QUESTIONS.md";

pub fn open<'a>(screen: &'a mut Terminal, question: &str) -> &'a mut Terminal {
    screen
        .press(&format!("5{ESC}/{question}\r"))
        .sees(&format!("╭─ {question} · "))
        .press("a")
        .loses("Owner batch")
}

pub fn record(screen: &mut Terminal) -> &mut Terminal {
    screen.sees("Your words").press(ENTER).sees("Record this?").press("y").sees("Recorded.")
}

/// The Answered lines, less their dates.
pub fn answers(run: &Orchard) -> Vec<String> {
    let batch = run.read(BATCH);
    let section = batch.split("## ").find(|section| section.starts_with("Answered")).unwrap();
    section
        .lines()
        .filter_map(|line| Some(line.strip_prefix("- ")?.rsplit_once(", ")?.0.to_owned()))
        .collect()
}

#[test]
fn every_kind_of_question_is_answered() {
    let run = Orchard::new();
    let mut screen = run.dashboard(100, 30);
    open(&mut screen, "B1").press("a").sees("a re-scope needs your words").press(" Pears \"only\" \\ ");
    record(screen.sees("Effect: re-scope"));
    record(open(&mut screen, "B2").press("a"));
    record(open(&mut screen, "B3").press("bNot yet").sees("\"Not yet\""));
    record(open(&mut screen, "B4").press("a").sees("G-R1-2 will be derived"));
    open(&mut screen, "B5").press("a").sees("[ ] G-R1-4");
    assert!(!screen.text().contains("[ ] G-R1-3"), "a marked gap is on offer");
    record(screen.press(ENTER).sees("no id is picked").press(" ").sees("[x] G-R1-4").press(ENTER));
    record(open(&mut screen, "B6").press("aj ").sees("[x] CL2.0-04").press(ENTER));
    record(open(&mut screen, "B7").press("Spring").sees("\"Spring\""));
    assert_eq!(
        answers(&run),
        [
            r#"STOP-1, unit CL2.0-02: " Pears "only" \ " (typed in unitboard, B1 option a"#,
            r#"NORESULT, unit CL2.0-03: "release it for one unchanged re-run" (chosen in unitboard, B2 option a"#,
            r#"HELD, unit CL2.1-01, owner, not released: "Not yet" (typed in unitboard, B3 option b"#,
            r#"GAPS, run R1, topic water: "approve the topic" (chosen in unitboard, B4 option a"#,
            r#"GAPS, run R1, ids G-R1-4: "approve by id" (chosen in unitboard, B5 option a"#,
            r#"RERUN-1, run R1: "re-run the reported units you name" (chosen in unitboard, B6 option a"#,
            r#"B7: "Spring" (typed in unitboard, B7"#,
        ]
    );
    assert_eq!(run.read("owner/R1-approved-gaps.txt"), "G-R1-4\n");
    screen.loses("need");
}

#[test]
fn nothing_is_preselected_and_the_effect_can_be_changed() {
    let run = Orchard::new();
    let mut screen = run.dashboard(100, 30);
    open(&mut screen, "B3").press("\r\ry1").sees("3 ▎2031-03-04 HELD").press("q").sees("Choose");
    screen.press("a").sees("Effect: release").press(TAB).sees("Effect: no effect");
    record(&mut screen);
    assert!(answers(&run)[0].contains("not released"));
}

#[test]
fn a_paste_never_submits_whether_or_not_it_is_bracketed() {
    let run = Orchard::new();
    let mut screen = run.dashboard(100, 30);
    open(&mut screen, "B7").paste("one\r\ny\rtwo\n").sees("\"one y two \"");
    screen.press("three\ry\nfour\ty").sees("three y four");
    assert!(answers(&run).is_empty());
    record(&mut screen);
    assert_eq!(answers(&run), ["B7: \"one y two three y four\ty\" (typed in unitboard, B7"]);
}

#[test]
fn a_long_paste_that_is_not_bracketed_arrives_whole_and_submits_nothing() {
    let run = Orchard::new();
    let mut screen = run.dashboard(160, 60);
    // The terminal is read 1,024 bytes at a time, so the first read ends in the line break.
    let line = format!("{}\r", "y".repeat(1023));
    open(&mut screen, "B7").press(&format!("{line}omega")).sees("omega");
    assert!(answers(&run).is_empty());
    record(&mut screen);
    let said = line.replace('\r', " ");
    assert_eq!(answers(&run), [format!("B7: \"{said}omega\" (typed in unitboard, B7")]);
}

#[test]
fn a_draft_outlives_a_signal_and_goes_once_it_is_recorded() {
    let run = Orchard::new();
    for (signal, typed, expected) in
        [(Signal::TERM, "half", "\"half\""), (Signal::KILL, " done", "\"half done\"")]
    {
        let mut screen = run.dashboard(100, 30);
        open(&mut screen, "B7").press(typed).sees(expected).signal(signal).exit();
    }
    let mut screen = run.dashboard(100, 30);
    record(open(screen.sees("draft"), "B7").sees("\"half done\"")).loses("draft");
}

#[test]
fn a_question_that_changes_is_shown_again_and_the_words_are_kept() {
    let run = Orchard::new();
    let mut screen = run.dashboard(100, 30);
    open(&mut screen, "B3").press("afine").sees("\"fine\"");
    fs::write(
        run.path(BATCH),
        run.read(BATCH).replace("(a) release it, (b) hold", "(a) hold, (b) release it"),
    )
    .unwrap();
    // The save empties the file first, which is a change too.
    screen.sees("(a) hold, (b) release it");
    screen.sees("The question has changed").press(" by me").sees("fine by me").press(ENTER).sees("Choose");
    record(screen.press("b").sees("Effect: release"));
    assert_eq!(
        answers(&run),
        [r#"HELD, unit CL2.1-01, owner: "fine by me" (typed in unitboard, B3 option b"#]
    );
}

#[test]
fn an_answer_wiped_by_a_stale_save_is_restored_with_one_key() {
    let run = Orchard::new();
    let (stale, mut screen) = (run.read(BATCH), run.dashboard(100, 30));
    record(open(&mut screen, "B3").press("b"));
    fs::write(run.path(BATCH), stale).unwrap();
    screen.sees("This line is gone").press("R").sees("Restored 1 answer");
    assert_eq!(answers(&run).len(), 1);
}

#[test]
fn a_line_found_in_the_file_releases_nothing_until_its_effect_is_confirmed() {
    let run = Orchard::new();
    let found = "## Answered\n- HELD, unit CL2.1-01, owner: \"go ahead\" (chat, 2031-03-05)\n";
    fs::write(run.path(BATCH), run.read(BATCH).replace("## Answered\n", found)).unwrap();
    let mut screen = run.dashboard(100, 30);
    screen
        .press("/B3.\r")
        .sees("found in file")
        .press("x")
        .sees("What does the line in the file do?")
        .sees("go ahead");
    screen.press("b").sees("Record this?").press("y").sees("x release CL2.1-01");
    assert!(!run.read("UNIT-LOG.txt").contains("RELEASED"));
    screen.press("x").sees("· 0 held ·");
    assert!(run.read("UNIT-LOG.txt").contains("RELEASED unit=CL2.1-01 by=owner"));
    assert_eq!(answers(&run).len(), 1);
}

#[test]
fn a_unit_is_held_or_stopped_only_after_a_yes() {
    let run = Orchard::new();
    let mut screen = run.dashboard(100, 30);
    screen.press("2GH").sees("Hold CL2.1-03?").press(ESC).loses("Hold CL2.1-03?").sees("· 1 held ·");
    screen.press("H").sees("Hold CL2.1-03?").press("y").sees("· 2 held ·");
    screen.press("kS").sees("Stop CL2.1-02?").press("y").sees(" 2 stopped ·");
    assert!(run.read("UNIT-LOG.txt").contains("STOP-2 unit=CL2.1-02"));
}

#[test]
fn a_read_only_dashboard_refuses_every_change() {
    let run = Orchard::new();
    let mut screen = run.start(&["orchard", "--read-only"], 100, 30);
    for key in ["a", "x", "R", "H", "S", "L", "P", "+"] {
        screen
            .sees("inputs ok")
            .press(key)
            .sees("this dashboard is read-only")
            .press("2")
            .loses("this dashboard is");
    }
}

#[test]
fn a_paste_that_ends_in_the_confirming_key_confirms_nothing() {
    let run = Orchard::new();
    run.answer_by_hand("HELD, unit CL2.1-01, owner", "no");
    let mut screen = run.dashboard(100, 30);
    screen.press("/B3.\r").sees("found in file").press("x").sees("What does the line in the file do?");
    screen.press("by").sees("Record this?").press(ESC).sees("What does the line in the file do?");
    assert_eq!(run.read("owner/answers.jsonl"), "");
}

#[test]
fn a_long_answer_is_shown_whole_and_stays_with_its_question_when_that_is_renumbered() {
    let run = Orchard::new();
    let mut screen = run.dashboard(80, 30);
    let words = format!("first {}last", "and so on ".repeat(40));
    open(&mut screen, "B3").press("b").sees("Your words").paste(&words).sees("last\"").sees("\"first");
    run.write(BATCH, run.read(BATCH).replace("**B3.", "**B9.").replace("**B2.", "**B3."));
    screen.sees("╭─ B9 ").press(ENTER).sees("Choose");
    record(screen.press("b")).press(ESC).press("z").sees("\"first and so on…\" · typed");
    assert!(answers(&run)[0].starts_with(&format!("HELD, unit CL2.1-01, owner, not released: \"{words}\"")));
}
