//! Watching: the screen follows the files, and the user's place is left alone.

use std::fs;

use super::orchard::Orchard;
use super::terminal::{ENTER, ESC};
use crate::support::WHOLE;

#[test]
fn a_report_is_seen_from_its_first_line_to_its_last_with_events_or_polling() {
    for arguments in [&["orchard"][..], &["orchard", "--poll"]] {
        let run = Orchard::new();
        let mut screen = run.start(arguments, 140, 30);
        screen.sees("4/7 reported · 2 usable").sees("CL2.1-03 pending").sees("inputs ok");
        run.append("CL2.1-03.txt", "VERDICT: so far\n");
        screen.sees("5/7 reported · 2 usable").sees("CL2.1-03 writing");
        run.append("CL2.1-03.txt", "OPEN: none\n");
        screen.sees("5/7 reported · 3 usable").sees("CL2.1-03 reported");
        assert_eq!(screen.text().contains("polling"), arguments.len() == 2);
    }
}

#[test]
fn a_new_question_rings_and_counts_but_takes_no_focus() {
    let run = Orchard::new();
    let mut screen = run.dashboard(140, 30);
    screen
        .press("G")
        .sees("B4 · waiting")
        .until("the title", |screen| screen.window().title == "(7) orchard - unitboard");
    assert_eq!(screen.window().bells, 0);
    run.append("UNIT-LOG.txt", "2031-03-05 STOP-2 unit=CL2.1-02 stage=report-write written=partial\n");
    screen.sees("8 need you").until("the title", |screen| screen.window().title.starts_with("(8)"));
    assert_eq!(screen.window().bells, 1);
    screen.sees("B4 · waiting");
}

#[test]
fn the_selection_stays_on_its_row_as_rows_arrive_above_it() {
    let run = Orchard::new();
    let mut screen = run.dashboard(140, 30);
    screen.press("4").sees("X-accuracy-R1-1 · done");
    run.append("X-accuracy-R0-1.txt", WHOLE);
    screen.sees("X-accuracy-R0-1").sees("X-accuracy-R1-1 · done");
}

#[test]
fn a_units_detail_joins_its_spec_source_log_and_question() {
    let run = Orchard::new();
    let mut screen = run.dashboard(160, 44);
    screen.press("2gj").sees("stopped, by UNIT-LOG.txt:1").sees("open B1").sees("lines [3,4]");
    screen.sees("4 - change 4 to the orchard").sees("STOPPED: policy hook");
    screen.press("1G").sees("Units · cl-2.1").loses("✓ CL2.0-04").loses("● V-CL2.0-01-1");
}

#[test]
fn rows_are_filtered_by_text_and_by_state() {
    let run = Orchard::new();
    let mut screen = run.dashboard(140, 30);
    screen.press("2/LABELS\r").loses("CL2.0-01 reported").sees("CL2.0-04 reported");
    screen.press(ESC).sees("CL2.0-01 reported");
    screen.press("f").sees("only held").sees("CL2.1-01 held").loses("CL2.0-04 reported");
    screen.press("z").loses("Owner batch").press(ESC).press(ESC).sees("Owner batch");
}

#[test]
fn the_mouse_selects_and_then_opens() {
    let run = Orchard::new();
    let mut screen = run.dashboard(140, 30);
    screen.click("CL2.0-04").sees("CL2.0-04 · reported").click("CL2.0-04 reported").sees("lines 1-5");
}

#[test]
fn damage_is_named_and_the_rest_still_shows() {
    let run = Orchard::new();
    let mut screen = run.dashboard(140, 30);
    run.append("UNIT-LOG.txt", "not an event\n");
    run.append("mechanical/changelog.md", "one more\n");
    screen.sees("log damaged").sees("inputs CHANGED").sees("CL2.0-01 reported");
    screen.press("w").sees("UNIT-LOG.txt:4").sees("mechanical/changelog.md");
    screen.press(ENTER).sees("4 ▎not an event");
}

#[test]
fn a_directory_that_goes_and_comes_back_is_followed() {
    let run = Orchard::new();
    let mut screen = run.start(&["orchard", "--poll"], 140, 30);
    screen.sees("inputs ok");
    let away = run.home.join("away");
    fs::rename(run.home.join("orchard"), &away).unwrap();
    screen.sees("the directory is missing");
    fs::rename(&away, run.home.join("orchard")).unwrap();
    screen.loses("missing").sees("4/7 reported");
}

#[test]
fn the_feed_lists_what_has_just_happened() {
    let run = Orchard::new();
    let mut screen = run.dashboard(80, 24);
    screen.press("e").sees("HELD unit=CL2.1-01");
    run.append("CL2.1-03.txt", WHOLE);
    screen.sees("CL2.1-03 reported: benign");
}

#[test]
fn with_no_run_named_the_known_ones_are_offered() {
    let run = Orchard::new();
    let mut none = run.start(&[], 200, 24);
    assert_eq!(none.exit().code(), Some(2));
    none.sees("unitboard demo");
    let _first = run.dashboard(80, 24);
    let is_known = || {
        run.start(&[], 200, 24)
            .until("a screen", |screen| screen.text().contains(" run"))
            .text()
            .contains("Open")
    };
    crate::support::wait_until("the run to be known", is_known);
    run.start(&[], 80, 24).sees("Open a run · 1").press(ENTER).sees("4/7 reported");
}

#[test]
fn looking_changes_nothing_in_the_run() {
    let run = Orchard::new();
    let listing = || {
        let entries = walkdir::WalkDir::new(run.path("")).sort_by_file_name().into_iter().map(Result::unwrap);
        entries
            .map(|entry| (entry.path().to_owned(), entry.metadata().unwrap().modified().unwrap()))
            .collect::<Vec<_>>()
    };
    let before = listing();
    let mut screen = run.dashboard(80, 24);
    screen
        .press("aawords")
        .sees("\"words\"")
        .press(ESC)
        .press("q2g")
        .press(ENTER)
        .sees("lines 1-5")
        .press("qc");
    assert!(screen.sees("─ Coverage ─").press("qq").exit().success());
    assert_eq!(listing(), before);
}

#[test]
fn a_change_that_raises_no_event_is_found_by_the_sweep() {
    let run = Orchard::new();
    let other_name = run.home.join("unwatched");
    fs::hard_link(run.path("CL2.1-02.txt"), &other_name).unwrap();
    let mut screen = run.dashboard(140, 30);
    fs::write(other_name, WHOLE).unwrap();
    screen.sees("CL2.1-02 reported");
}

#[test]
fn nothing_is_drawn_unless_something_shown_has_changed() {
    let run = Orchard::new();
    // Its age is the only thing on screen that would change by itself.
    fs::remove_file(run.path("CL2.1-02.txt")).unwrap();
    let mut screen = run.dashboard(80, 24);
    let before = screen.sees("2 usable").output.len();
    run.status();
    run.write("notes.md", "not shown");
    screen.press("kk?").sees("Keys");
    assert_eq!(memchr::memmem::find_iter(&screen.output[before..], b"\x1b[?2026h").count(), 1);
}

#[test]
fn a_second_cluster_is_not_hidden_by_the_first() {
    let run = Orchard::new();
    let second = run.read("specs/cl-2.1.json");
    fs::remove_file(run.path("specs/cl-2.1.json")).unwrap();
    let mut screen = run.start(&["orchard"], 140, 30);
    screen.sees("3/4 reported").press("1j").sees("╭─ cl-2.0");
    run.write("specs/cl-2.1.json", second);
    screen.sees("CL2.1-03 pending").sees("CL2.0-04 reported");
}

#[test]
fn a_finding_with_no_saved_claim_is_not_given_its_units_words() {
    let run = Orchard::new();
    let mut screen = run.dashboard(100, 24);
    let findings = screen.press("F").sees("REFUTED    A claim of CL2.0-01: Nobody reads it").text();
    assert!(!findings.contains("The gate code moved"));
    run.write("V-CL2.0-01-9.txt", "VERDICT: PARTLY. It came later\nOPEN: none\n");
    screen.sees("A claim of CL2.0-01: It came later");
}

#[test]
fn the_feed_dates_what_is_not_of_today() {
    let run = Orchard::new();
    let long_ago = std::time::UNIX_EPOCH + std::time::Duration::from_hours(45 * 24);
    fs::File::open(run.path("CL2.0-04.txt")).unwrap().set_modified(long_ago).unwrap();
    run.dashboard(80, 24).press("e").sees("Feb 15    CL2.0-04 reported");
}

#[test]
fn findings_that_were_never_on_screen_are_reached_filtered_and_followed() {
    let run = Orchard::new();
    let verify = |n: usize, verdict: &str| {
        let report = format!("VERDICT: {verdict}. about-{n}-end\nEVIDENCE: body-{n}-end\nOPEN: none\n");
        run.write(&format!("V-CL2.1-01-{n}.txt"), report);
    };
    (10..200).for_each(|n| verify(n, "REFUTED"));
    let mut screen = run.dashboard(140, 30);
    screen.press("F").sees("about-10-end").press("G").sees("about-199-end");
    screen.press("/about-120-").sees("about-120-end").press(ENTER).sees("Findings · 1 ");
    screen.press(ESC).sees("about-121-end");
    verify(120, "CONFIRMED");
    screen.loses("about-121-end").press(ENTER).sees("body-120-end");
}
