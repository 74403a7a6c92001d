//! Whole screens at several sizes. Review a change with `cargo insta review`.

use super::orchard::Orchard;
use super::terminal::{ENTER, Terminal};

/// Masks the clock and the calendar without moving anything.
fn picture(terminal: &Terminal) -> String {
    let changing = regex::Regex::new(r"\d\d:\d\d:\d\d|2\d\d\d-\d\d-\d\d|[ \d]\d[smh] ago").unwrap();
    changing.replace_all(&terminal.text(), |found: &regex::Captures| "#".repeat(found[0].len())).into_owned()
}

#[test]
fn the_dashboard_at_four_sizes() {
    let run = Orchard::new();
    for (columns, rows) in [(50, 16), (80, 24), (132, 30), (200, 34)] {
        let mut screen = run.start(&["orchard"], columns, rows);
        screen.sees("inputs ok").sees("specs ok").sees("2 usable");
        insta::assert_snapshot!(format!("dashboard-{columns}x{rows}"), picture(&screen));
    }
}

#[test]
fn a_unit_a_question_and_a_report() {
    let run = Orchard::new();
    let mut screen = run.dashboard(80, 24);
    insta::assert_snapshot!("choosing", picture(screen.press("a").sees("Choose")));
    screen.press("a").sees("Your words").press("Only the pear trees").sees("\"Only the pear trees\"");
    insta::assert_snapshot!("confirming", picture(screen.press(ENTER).sees("Record this?")));
    insta::assert_snapshot!("unit", picture(screen.press("q2gj").sees("CL2.0-02 · stopped")));
    insta::assert_snapshot!("pager", picture(screen.press(ENTER).sees("This report is not used")));
}

#[test]
fn the_help_and_a_message() {
    let run = Orchard::new();
    let mut screen = run.dashboard(80, 24);
    insta::assert_snapshot!("message", picture(screen.press("p").sees("launched no agent")));
    insta::assert_snapshot!("help", picture(screen.press("?").sees("Keys")));
    screen.press("G").sees("unaccounted    Has no report");
}
