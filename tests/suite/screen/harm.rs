//! The screen when the run directory is pulled from under it, shared, or not what it should be.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::process::Command;

use super::answer::{answers, open, record};
use super::orchard::Orchard;
use super::terminal::{ENTER, ESC, Terminal, isolated};
use crate::support::BIN;

fn succeeds(command: &mut Command) {
    assert!(command.status().unwrap().success(), "{command:?}");
}

#[test]
fn an_answer_being_typed_outlasts_its_directory_being_deleted_and_made_again() {
    let run = Orchard::new();
    let copy = run.home.join("copy");
    succeeds(Command::new("cp").arg("-R").args([&run.run, &copy]));
    let mut screen = run.dashboard(100, 30);
    open(&mut screen, "B7").press("Spring").sees("\"Spring\"");
    fs::remove_dir_all(&run.run).unwrap();
    assert!(!screen.sees("the directory is missing").text().contains("reported"), "counts are made up");
    fs::rename(&copy, &run.run).unwrap();
    record(screen.sees("4/7 reported").sees("\"Spring\""));
    assert_eq!(answers(&run).len(), 1);
}

#[test]
fn of_two_dashboards_answering_at_once_the_second_is_shown_the_firsts_answer() {
    let run = Orchard::new();
    let mut screens = ["a", "b"].map(|option| {
        let mut screen = run.dashboard(120, 30);
        open(&mut screen, "B3").press(option).sees("Your words").press(ENTER).sees("Record this?");
        screen
    });
    // Both writes wait for this lock, so neither dashboard can have seen the other's.
    let lock = run.dir().lock().unwrap();
    screens.iter_mut().for_each(|screen| _ = screen.press("y").sees("Recording"));
    drop(lock);
    let ends = screens.map(|mut screen| screen.loses("Recording").text());
    assert_eq!(answers(&run).len(), 1);
    assert!(ends.iter().any(|end| end.contains("answered elsewhere")), "{ends:#?}");
}

#[test]
fn a_directory_that_may_not_be_written_to_is_refused_before_any_words_are_typed() {
    let run = Orchard::new();
    let program = run.home.join("unitboard");
    succeeds(Command::new("cp").arg(BIN).arg(&program));
    succeeds(Command::new("chmod").args(["-R", "a+rX"]).arg(&run.home));
    let set_mode = |mode| fs::set_permissions(&run.run, fs::Permissions::from_mode(mode)).unwrap();
    let mut command = isolated(program.to_str().unwrap(), &run.home);
    if rustix::process::geteuid().is_root() {
        command.uid(65534);
    }
    set_mode(0o555);
    let mut screen = Terminal::start(command.arg("orchard"), 140, 30);
    screen.sees("read-only · inputs ok").press("a").sees("you may not write to the run directory");
    set_mode(0o777);
    screen.press("a").sees("Choose");
}

#[test]
fn a_pipe_or_a_link_out_of_the_run_in_a_reports_place_is_named_and_not_shown() {
    let run = Orchard::new();
    let (report, outside) = (run.path("CL2.0-01.txt"), run.home.join("outside"));
    fs::write(&outside, "private\n").unwrap();
    let mut screen = run.dashboard(200, 40);
    screen.press("2g").press(ENTER).sees("lines 1-5");
    fs::remove_file(&report).unwrap();
    symlink(&outside, &report).unwrap();
    screen.sees("Partial").sees("as last seen").sees("The gate code moved");
    screen.press("q").sees("CL2.0-01.txt: this leads out of the run");
    assert!(!String::from_utf8_lossy(&screen.output).contains("private"));
    fs::remove_file(&report).unwrap();
    succeeds(Command::new("mkfifo").arg(&report));
    screen.sees("CL2.0-01.txt: this is not a regular file").press(ESC).sees("CL2.0-04 reported");
}

#[test]
fn escape_sequences_in_names_reach_neither_the_screen_nor_its_title() {
    let run = Orchard::new();
    run.write("a\x1b[2Jb.txt", "text\n");
    let name = "run\x07\x1b]0;owned\x07";
    fs::rename(&run.run, run.home.join(name)).unwrap();
    let mut screen = run.start(&[name], 140, 30);
    screen.sees("run␇␛]0;owned␇").press("w").sees("a␛[2Jb.txt");
    assert!(screen.window().title.starts_with("(7) run"));
    assert_eq!(screen.window().bells, 0);
}
