//! What a journal adds to the dashboard, and steering a launch from it.

use serde_json::json;
use unitboard::actions::batch;
use unitboard::rules::decisions::Decision;
use unitboard::rundir::batch::Draft;
use unitboard::rundir::{Tag, journal};

use super::orchard::Orchard;
use super::terminal::{ENTER, Terminal};
use crate::support::{Scratch, wait_until};

/// The demo's run, played until it needs the owner.
fn played() -> Scratch {
    let run = Scratch::empty();
    run.ok(&["demo", run.run.to_str().unwrap(), "--headless"]);
    run
}

fn dashboard(run: &Scratch) -> Terminal {
    let mut screen = Terminal::start(&mut run.command(&[]), 140, 36);
    screen.sees("scripted demo").sees("inputs ok · specs ok");
    screen
}

#[test]
fn findings_prompts_transcripts_and_coverage_are_a_key_away() {
    let run = played();
    let mut screen = dashboard(&run);
    let findings = screen.press("F").sees("Findings").text();
    assert!(findings.find("high CONFIRMED").unwrap() < findings.find("high REFUTED").unwrap());
    screen.press("q2gp").sees("runs/R1/prompts/").press("qt").sees("runs/R1/transcripts/");
    assert!(!screen.press("qc").sees("─ Coverage ─").sees("specs=15").text().contains("**"));
}

#[test]
fn a_launch_is_previewed_paused_and_resumed_and_outlives_the_screen() {
    let run = played();
    let mut config: toml::Table = run.read("unitboard.toml").parse().unwrap();
    let gate = r#"until [ -e "$HOME/go" ] || [ ! -d "$HOME" ]; do sleep 0.02; done; exec "$@""#;
    let command = config["agent"]["command"].as_array_mut().unwrap();
    command.splice(..0, ["sh", "-c", gate, "sh"].map(toml::Value::from));
    run.write("unitboard.toml", config.to_string());

    let mut screen = dashboard(&run);
    screen.press("/HELD,\raa").sees("Your words").press(ENTER).sees("Record this?").press("y");
    screen.sees("x release CL3.0.0-04").press("x").sees("· 0 held ·");
    screen.press("1gjL").sees("Launch this?").sees("Estimated cost").press("y").sees("▸ R3 · 1 running");
    screen.press("2/running\r").sees("running, by runs/R3/journal.jsonl");
    screen.press("P").sees("R3 paused").press("P").loses("R3 paused");
    screen.hang_up().exit();

    std::fs::write(run.home.join("go"), "").unwrap();
    wait_until("the launch to end", || !journal::is_live(&run.dir(), &Tag::new("R3")));
    assert_eq!(run.row("CL3.0.0-04")["state"], "reported");
}

#[test]
fn a_methods_note_is_shown_and_its_diff_opens_in_colour() {
    let run = Orchard::new();
    let note =
        json!({"headline": "green, 12 lines", "lines": ["all tests pass"], "files": ["runs/R1/a.diff"]});
    run.write("runs/R1/a.diff", "@@ -1 +1 @@\n-old gate\n+new gate\n");
    run.write(
        "runs/R1/journal.jsonl",
        format!("{}\n", json!({"event": "note", "id": "CL2.0-01", "note": note})),
    );
    let mut screen = run.dashboard(140, 30);
    screen.sees("reported  green, 12 lines").press("2g").sees("all tests pass").press("d").sees("+new gate");
    let colour = |row| screen.screen().cell(row, 1).unwrap().fgcolor();
    let row = screen.text().lines().position(|line| line.contains("-old gate")).unwrap() as u16;
    assert!(colour(row) != colour(row + 1) && colour(row) != vt100::Color::Default);
}

#[test]
fn a_failed_or_blocked_scope_stands_out_though_its_report_is_whole() {
    let run = Scratch::empty();
    run.ok(&["demo", "run", "--method", "partition", "--headless"]);
    let screen = dashboard(&run);
    let colour = |words: &str| {
        let text = screen.text();
        let (row, line) = (0..).zip(text.lines()).find(|(_, line)| line.contains(words)).unwrap();
        let column = line[..line.find(words).unwrap() + words.len()].chars().count() - 2;
        screen.screen().cell(row, column as u16).unwrap().fgcolor()
    };
    let [done, blocked, failed] = ["  done after", "  blocked:", "  failed:"].map(colour);
    assert!(done != blocked && blocked != failed && failed != done);
}

#[test]
fn lessons_take_one_key_each() {
    let run = Orchard::new();
    let lessons = ["prune late", "water early"].map(|title| {
        let options = vec!["accept".to_owned(), "reject".to_owned()];
        Decision {
            key: format!("lesson-{}", &title[..5]),
            draft: Draft { title: title.into(), options, ..Draft::default() },
        }
    });
    for lesson in &lessons {
        batch::ask(&run.dir().lock().unwrap(), lesson).unwrap();
    }
    let mut screen = run.dashboard(140, 30);
    screen
        .press("/lesson-\rg")
        .sees("╭─ B8 · open")
        .press("+")
        .sees("╭─ B9 · open")
        .press("-")
        .sees("7 need you");
    let receipts = unitboard::board::read(&run.dir()).unwrap().receipts;
    assert_eq!(lessons.map(|lesson| lesson.decided(&receipts).unwrap().option), [0, 1]);
}

#[test]
fn the_picker_puts_an_active_task_first_with_its_stage() {
    let run = Orchard::new();
    run.ok(&["demo", "chore", "--method", "task", "--headless"]);
    let _known = run.dashboard(80, 24);
    let picker = || run.start(&[], 120, 24).sees("Open a run").text();
    wait_until("both to be known", || picker().contains("Open a run · 2"));
    let listed = picker();
    assert!(
        listed.find("at frame: ").unwrap() < listed.find("7 open questions · review").unwrap(),
        "{listed}"
    );
}

#[test]
fn each_methods_result_is_one_key_away() {
    for (method, page) in
        [("investigate", "ANSWER.md"), ("partition", "actual-work-map.md"), ("race", "race-record.md")]
    {
        let run = Scratch::empty();
        run.ok(&["demo", run.run.to_str().unwrap(), "--method", method, "--headless"]);
        dashboard(&run).sees("r result").press("r").sees(&format!("── {page} ─"));
    }
}

#[test]
fn once_a_cluster_is_done_the_launch_key_offers_the_next() {
    let run = played();
    let spec = json!([{"kind": "cl", "id": "CL9-01", "release": "9", "lines": [1]}]);
    run.write("specs/later.json", spec.to_string());
    run.record();
    dashboard(&run).press("2g").sees("L launch").press("L").sees("cluster later: 1 unit");
}
