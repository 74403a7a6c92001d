//! The terminal is given back however the program ends, and the user's settings are honoured.

use std::fs;

use rustix::process::Signal;
use unitboard::rundir::RunDir;
use unitboard::ui::{self, Start};

use super::orchard::Orchard;
use super::terminal::{Terminal, isolated, unitboard};
use crate::support::{BIN, wait_until};

#[test]
fn every_ending_restores_the_terminal() {
    let run = Orchard::new();
    for signal in [None, Some(Signal::TERM), Some(Signal::HUP), Some(Signal::INT)] {
        let mut screen = run.dashboard(80, 24);
        assert!(!screen.is_restored());
        match signal {
            Some(signal) => screen.signal(signal),
            None => screen.press("\x03"),
        };
        assert!(screen.exit().success() && screen.is_restored(), "{signal:?}");
    }
}

#[test]
fn a_closed_terminal_ends_the_program_even_without_a_signal() {
    let run = Orchard::new();
    // The hang-up signal goes to the shell, which ignores it and passes nothing on.
    let script = "trap '' HUP; \"$0\" orchard; echo $? > ended";
    let mut shell = isolated("sh", &run.home);
    let mut screen = Terminal::start(shell.args(["-c", script, BIN]), 80, 24);
    screen.sees("reported").hang_up().exit();
    assert_eq!(fs::read_to_string(run.home.join("ended")).unwrap(), "0\n");
}

#[test]
fn ctrl_z_gives_the_shell_a_sound_terminal_and_fg_repaints() {
    let run = Orchard::new();
    let script = "\"$0\" orchard; echo in the shell; read line; fg";
    let mut shell = isolated("sh", &run.home);
    let mut screen = Terminal::start(shell.args(["-mc", script, BIN]), 80, 24);
    screen.sees("Owner batch").press("\x1a").sees("in the shell");
    assert!(screen.is_restored());
    screen.press("\r").sees("Owner batch").press("?").sees("Zoom the pane");
}

#[test]
fn ctrl_l_repaints_everything() {
    let run = Orchard::new();
    let mut screen = run.dashboard(80, 24);
    let before = screen.output.len();
    screen.press("\x0c").until("a whole frame", |screen| {
        let since = String::from_utf8_lossy(&screen.output[before..]);
        since.contains("\x1b[2J") && since.contains("Clusters")
    });
}

#[test]
fn no_color_leaves_only_the_terminals_own_colours() {
    let run = Orchard::new();
    let coloured = |value: &str| {
        let mut terminal =
            Terminal::start(unitboard(&run.home).arg("orchard").env("NO_COLOR", value), 80, 24);
        let screen = terminal.sees("CONFIRMED").screen();
        let mut cells = (0..24).flat_map(|row| (0..80).filter_map(move |column| screen.cell(row, column)));
        assert!(cells.clone().any(vt100::Cell::inverse), "the selection is not shown");
        assert!(cells.clone().all(|cell| cell.bgcolor() == vt100::Color::Default));
        cells.any(|cell| cell.fgcolor() != vt100::Color::Default)
    };
    assert!(coloured("") && !coloured("1"));
}

#[test]
fn a_changed_key_works_and_is_the_one_hinted() {
    let run = Orchard::new();
    let file = unitboard(&run.home).args(["keys", "--path"]).output().unwrap().stdout;
    let file = std::path::PathBuf::from(String::from_utf8(file).unwrap().trim_end());
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, "[keys]\nhelp = \"f2\"\n").unwrap();
    run.dashboard(80, 24).sees("f2 help").press("\x1bOQ").sees("Zoom the pane");
}

#[test]
fn the_key_reference_is_the_key_table() {
    let home = tempfile::tempdir().unwrap();
    let table = String::from_utf8(unitboard(home.path()).arg("keys").output().unwrap().stdout).unwrap();
    assert!(table.contains("`zoom`"));
    assert!(
        include_str!("../../../docs/keys.md").ends_with(&table),
        "end docs/keys.md with `unitboard keys`"
    );
}

#[test]
fn without_a_terminal_the_dashboard_refuses_and_says_what_to_use() {
    let run = Orchard::new();
    let output = unitboard(&run.home).arg("orchard").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("unitboard status"));
}

/// Runs itself on a terminal, where it opens the dashboard beside a thread that panics when told to.
#[test]
fn a_panic_on_any_thread_restores_the_terminal_and_is_readable() {
    if std::env::var_os("PLAY_A_PANIC").is_some() {
        std::thread::spawn(|| {
            wait_until("the word to panic", || fs::exists("now").unwrap());
            panic!("on purpose");
        });
        return ui::open(Start::Run(RunDir::open("orchard").unwrap()), ui::Options::default()).unwrap();
    }
    let run = Orchard::new();
    let mut suite = isolated(std::env::current_exe().unwrap().to_str().unwrap(), &run.home);
    suite.env("PLAY_A_PANIC", "1").args(["--nocapture", "modes::a_panic_on_any_thread"]);
    let mut screen = Terminal::start(&mut suite, 80, 24);
    screen.sees("Owner batch");
    fs::write(run.home.join("now"), "").unwrap();
    assert_eq!(screen.exit().code(), Some(101));
    assert!(screen.sees("on purpose").is_restored());
}
