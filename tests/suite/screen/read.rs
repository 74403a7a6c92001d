//! Reading: the pager, alone and from the dashboard, and search across reports.

use std::fs;

use super::orchard::Orchard;
use super::terminal::{ENTER, ESC, TAB, Terminal, unitboard};

fn view(text: impl AsRef<[u8]>) -> (Orchard, Terminal) {
    let run = Orchard::new();
    fs::write(run.path("CL2.1-03.txt"), text).unwrap();
    let mut pager = run.start(&["view", "orchard/CL2.1-03.txt"], 60, 12);
    pager.sees("CL2.1-03.txt");
    (run, pager)
}

fn numbered(lines: usize) -> String {
    (1..=lines).map(|n| format!("row {n}.\n")).collect()
}

#[test]
fn a_long_file_is_searched_both_ways_and_scrolled_past_sixteen_bits() {
    let (_run, mut pager) = view(numbered(200_000));
    pager.press("/w 1?70000\\.\r").sees("row 70000.").press("n").sees("row 170000.");
    pager.press("n").sees("No match below").press("N").sees("row 70000.");
    pager.press("G").sees("row 200000.").sees("end");
    pager.press("99999g").sees("row 99999.").sees("lines 99997-");
    pager.press("/(\r").sees("not a regex");
    assert!(pager.press("q").exit().success() && pager.is_restored());
}

#[test]
fn one_huge_line_has_a_start_a_middle_and_an_end() {
    let half = "word ".repeat(400_000);
    let (_run, mut pager) = view(format!("alpha {half}middle {half}omega"));
    pager.sees("alpha").press("/middle\r").loses("alpha").sees("▎middle ").press("G").sees("omega");
    pager.press("bbg").sees("alpha");
}

#[test]
fn sections_are_jumped_to_and_the_place_survives_a_resize() {
    let filler = format!("{}\n", "many words ".repeat(20)).repeat(30);
    let (_run, mut pager) = view(format!("VERDICT: a\n{filler}**EVIDENCE:** b\n{filler}OPEN: c\n{filler}"));
    pager.press("]]").sees("▎**EVIDENCE:** b").resize(120, 12);
    pager.sees("many words ".repeat(10).trim_end()).sees("▎**EVIDENCE:** b");
    pager.press("]").sees("▎OPEN: c");
    pager.press("[").sees("▎**EVIDENCE:** b");
}

#[test]
fn escape_sequences_in_a_report_are_shown_and_not_obeyed() {
    let (_run, mut pager) = view(b"a\x1b]0;owned\x07b\x1b[2Jc\xffd\tE\r\n");
    pager.sees("a␛]0;owned␇b␛[2Jc");
    assert!(!pager.window().title.contains("owned"));
    assert!(!pager.text().contains('␍'));
}

#[test]
fn a_growing_file_is_followed_only_from_its_end() {
    let (run, mut pager) = view(numbered(50));
    pager.press("F").sees("following");
    run.append("CL2.1-03.txt", "fresh\n");
    pager.sees("fresh").press("g").sees("Partial").sees("row 1.").sees("15%");
    run.append("CL2.1-03.txt", &numbered(50));
    pager.loses("15%").sees("row 1.");
}

#[test]
fn a_file_may_be_cut_replaced_or_deleted_while_open() {
    let (run, mut pager) = view(numbered(5000));
    pager.press("4000g").sees("row 4000.");
    fs::write(run.path("CL2.1-03.txt"), "short\n").unwrap();
    pager.sees("short");
    fs::write(run.path("new"), "other\n").unwrap();
    fs::rename(run.path("new"), run.path("CL2.1-03.txt")).unwrap();
    pager.sees("other");
    fs::remove_file(run.path("CL2.1-03.txt")).unwrap();
    pager.sees("as last seen").sees("other");
}

#[test]
fn a_pipe_and_utf16_are_refused_by_name() {
    let run = Orchard::new();
    assert!(std::process::Command::new("mkfifo").arg(run.path("pipe")).status().unwrap().success());
    fs::write(run.path("wide"), b"\xff\xfea\0").unwrap();
    for (file, cause) in [("orchard/pipe", "not a regular file"), ("orchard/wide", "UTF-16")] {
        let mut pager = run.start(&["view", file], 200, 10);
        assert_eq!(pager.exit().code(), Some(2));
        pager.sees(cause);
    }
}

#[test]
fn a_citation_opens_at_its_line_with_a_way_back() {
    let (_run, mut pager) = view("see changelog.md:12-13 and CL2.0-01\n");
    // The banner moves the text down a row, and so has to be there before a click is aimed.
    pager
        .sees("Partial")
        .sees("links")
        .press(TAB)
        .press(ENTER)
        .sees("12 ▎- change 12")
        .sees("13 ▎- change 13")
        .sees("14  - change 14");
    pager.press(ESC).sees("see changelog").click("CL2.0-01").sees("The gate code moved");
}

#[test]
fn stopped_and_unfinished_reports_carry_a_banner() {
    let run = Orchard::new();
    run.start(&["view", "orchard/CL2.0-02.txt"], 80, 10).sees("Stopped (STOP-1, UNIT-LOG.txt:1)");
    run.start(&["view", "orchard/CL2.1-02.txt"], 80, 10).sees("Partial");
}

#[test]
fn a_cluster_is_read_end_to_end_and_a_mark_lapses_when_its_report_changes() {
    let run = Orchard::new();
    let mut screen = run.dashboard(120, 30);
    screen.press("2g").press(ENTER).sees("on to CL2.0-02").press(" ").sees("Stopped (STOP-1");
    screen.press(" ").sees("on to CL2.1-02").press("q").sees("Owner batch");
    assert!(screen.press("q").exit().success());

    let mut screen = run.dashboard(120, 30);
    let is_read = |screen: &mut Terminal| {
        screen.text().lines().any(|row| row.contains("CL2.0-04") && row.contains(" read "))
    };
    screen.until("the mark", is_read);
    run.append("CL2.0-04.txt", "more\n");
    screen.until("the mark to lapse", |screen| !is_read(screen));
}

#[test]
fn every_report_is_searched_from_the_dashboard_and_from_a_script() {
    let run = Orchard::new();
    let mut screen = run.dashboard(100, 24);
    screen.press("sthe gate\r").sees("CL2.0-01.txt:1").sees("V-CL2.0-01-1.txt:1");
    screen.press("j").press(ENTER).sees("1 ▎VERDICT: CONFIRMED");

    let search = |pattern| unitboard(&run.home).args(["-C", "orchard", "search", pattern]).output().unwrap();
    assert_eq!(search("labels").stdout, b"CL2.0-04.txt:1:VERDICT: benign. Only labels changed.\n");
    assert_eq!(search("no such words").status.code(), Some(1));
}

#[test]
fn following_keeps_the_horizontal_position() {
    let wide = |end: &str| format!("margin{}{end}\n", " ".repeat(40));
    let (run, mut pager) = view(wide("old"));
    pager.sees("margin").press("lF").sees("following").loses("margin");
    run.append("CL2.1-03.txt", &wide("fresh"));
    assert!(!pager.sees("fresh").text().contains("margin"));
}
