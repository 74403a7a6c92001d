//! What a person waits for in a 160x48 terminal.

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use memchr::memmem::find;

use crate::runs::{Prose, Shape};
use crate::support::{Scratch, WHOLE};
use crate::terminal::{self, ENTER, ESC, TAB, Terminal};
use crate::{Column, heading, median, milliseconds, peer, row};

const FRAME_END: &[u8] = b"\x1b[?2026l";

const ANSWERING: [&str; 2] = ["Record this", "Owner batch"];
/// A tour of every key but those that leave the dashboard: keys, then what the screen has to show before the next ones.
const TOUR: &[(&[&str], &str)] = &[
    (&["1", "j", "G", "g", "2", "j", "j", "k", "G", "g", "\x06", "z", "z", "J", "K", "i", "q"], "Units"),
    (&["/", "U", "1", "7", " ", "q", "u", ENTER, ESC, "f", ESC, "g", "j", ENTER], "VERDICT:"),
    (&["j", " ", "b", "d", "u", "G", "g", "]", "[", "}", "{", "w", "w", "#", "#", "F", "F"], "VERDICT:"),
    (&["/", "q", ENTER, "n", "N", "\\", "l", ENTER, ":", "2", ENTER, TAB, "q"], "Units"),
    (&["l", "h", "\x04", "\x15", "\x02", "\x1b[Z", "2", "x", "R", "P", "+", "-", "d"], "Units"),
    (&["p", ESC, "t", ESC, "H", ESC, "S", ESC, "L"], "Units"),
    (&[ESC, "s", "b", "e", "n", "i", ENTER], "Lines matching"),
    (&["j", "G", "/", "q", "u", ENTER, "q"], "Units"),
    (&["3", "j", "G", "/", "q", "u", ESC, "f", ESC, "4", "j", "G"], "Units"),
    (&["5", "j", "G", "/", "q", "u", ESC, "f", ESC, "g", "n", "a"], "Choose"),
    (&["c", "o", "k", ENTER], ANSWERING[0]),
    (&["y"], ANSWERING[1]),
    (&["w", "j", "q", "e", "j", "q", "F", "j", "G", "/", "q", "u", ENTER, "q", "c"], "Coverage"),
    (&["q", "r"], "Coverage"),
    (&["q", "?", "q", TAB], "Units"),
];

pub fn heap_mb(pid: u32) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kilobytes: f64 = status
        .lines()
        .find_map(|line| line.strip_prefix("RssAnon:"))?
        .split_whitespace()
        .next()?
        .parse()
        .ok()?;
    Some(kilobytes / 1024.0)
}

fn cpu_ms(pid: u32) -> Option<f64> {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).ok()?.flatten();
    threads
        .map(|thread| {
            Some(
                std::fs::read_to_string(thread.path().join("schedstat"))
                    .ok()?
                    .split(' ')
                    .next()?
                    .parse::<f64>()
                    .ok()?
                    / 1e6,
            )
        })
        .sum()
}

fn rest(terminal: &mut Terminal, ms: u64) {
    let end = Instant::now() + Duration::from_millis(ms);
    terminal.until("a rest", |_| Instant::now() >= end);
}

/// From starting `command` until the screen shows `text`.
fn open(command: &mut Command, text: &str) -> (Terminal, f64) {
    let began = Instant::now();
    let mut terminal = Terminal::start(command, 160, 48);
    terminal.sees(text);
    (terminal, began.elapsed().as_secs_f64() * 1000.0)
}

/// Each key of the tour, from the press to the end of its frame.
///
/// Each is sent with Ctrl-L, whose clearing marks that frame even if the key changed nothing or the run did. An
/// answer's keys go alone, or they would be taken for a paste.
fn tour(terminal: &mut Terminal) -> Vec<f64> {
    let mut times = Vec::new();
    for (keys, shown) in TOUR {
        let (repaint, mark) = if ANSWERING.contains(shown) { ("", "") } else { ("\x0c", "\x1b[2J") };
        for key in *keys {
            let from = terminal.output.len();
            let has_drawn = |terminal: &mut Terminal| {
                let fresh = &terminal.output[from..];
                find(fresh, mark.as_bytes()).is_some_and(|at| find(&fresh[at..], FRAME_END).is_some())
            };
            let took =
                milliseconds(|| _ = terminal.press(&format!("{key}{repaint}")).until("a frame", has_drawn));
            times.push(took);
            rest(terminal, 60);
        }
        terminal
            .sees(shown)
            .until("its work is done", |terminal| !terminal.text().contains("Reading the run"));
    }
    times
}

/// The slowest key by its median over three tours, and the slowest single press.
///
/// A slow key is slow on every tour, while a pause of the whole machine falls on any press.
fn slowest_key(terminal: &mut Terminal) -> [f64; 2] {
    let tours = [(); 3].map(|()| tour(terminal));
    let slowest = |what: &str, of_presses: fn(Vec<f64>) -> f64| {
        let keys = TOUR.iter().flat_map(|(keys, _)| *keys).enumerate();
        let timed = keys.map(|(n, key)| (of_presses(tours.iter().map(|times| times[n]).collect()), n, key));
        let mut timed = Vec::from_iter(timed);
        timed.sort_by(|a, b| b.0.total_cmp(&a.0));
        let named = timed.iter().take(8).map(|(ms, n, key)| format!("{key:?} (key {n}) {ms:.1}"));
        eprintln!("the slowest {what}, ms: {}", Vec::from_iter(named).join(", "));
        timed[0].0
    };
    [slowest("keys", median), slowest("presses", |presses| presses.into_iter().fold(0.0, f64::max))]
}

pub fn dashboard(shape: Shape, run: &Scratch) -> Column {
    let reported = run.status()["ledger"]["reported"].as_u64().unwrap();
    let count = |more: usize| format!("{}/{} reported", reported as usize + more, shape.units());
    let start = || open(terminal::unitboard(&run.home).arg(&run.run), &count(0));
    let first_frame = median((0..5).map(|_| start().1).collect());
    let mut terminal = start().0;
    terminal.sees("inputs ok");
    rest(&mut terminal, 2000);
    let before = cpu_ms(terminal.pid());
    rest(&mut terminal, 5000);
    let idle = before.zip(cpu_ms(terminal.pid())).map(|(before, after)| (after - before) / 50.0);
    let write = |n: usize| {
        rest(&mut terminal, 50);
        milliseconds(|| {
            run.write(&format!("U{}.txt", shape.units() - 8 - n), WHOLE);
            terminal.sees(&count(n));
        })
    };
    let write_to_screen = median((1..=7).map(write).collect());
    let (heap, quiet_key) = (heap_mb(terminal.pid()), slowest_key(&mut terminal));
    let is_done = AtomicBool::new(false);
    let busy_key = std::thread::scope(|scope| {
        scope.spawn(|| {
            for n in (0..).take_while(|_| !is_done.load(Ordering::Relaxed)) {
                run.write(&format!("U{}.txt", 1 + n % (shape.units() / 2)), WHOLE.repeat(1 + n % 3));
                std::thread::sleep(Duration::from_micros(1800));
            }
        });
        let slowest = slowest_key(&mut terminal);
        is_done.store(true, Ordering::Relaxed);
        slowest
    });
    let mut column = Column::default();
    column.add("first frame, ms", Some(first_frame));
    column.add("file written to screen, ms", Some(write_to_screen));
    column.add("idle, % of a core", idle);
    column.add("heap, MB", heap);
    column.add("slowest key, ms", Some(quiet_key[0]));
    column.add("slowest key while 500 reports a second arrive, ms", Some(busy_key[0]));
    column.add("slowest single press of either kind, ms", Some(quiet_key[1].max(busy_key[1])));
    column
}

/// What 50 writes a second would do in an hour, done as fast as the screen follows.
pub fn churn() {
    let run = Shape::Units(10_000).make();
    let mut terminal = open(terminal::unitboard(&run.home).arg(&run.run), "inputs ok").0;
    let (log, mut prose) = (run.read("UNIT-LOG.txt"), Prose(3));
    let after_minute = |minute: usize| {
        for n in (0..3000).map(|n| (minute * 3000 + n) % 9000) {
            let is_whole = n % 7 != minute % 7;
            run.write(
                &format!("U{n}.txt"),
                if is_whole { prose.report("benign", n) } else { "VERDICT:".into() },
            );
            if n % 300 == 0 {
                run.write("UNIT-LOG.txt", format!("{log}2026-11-03 HELD unit=U{n} reason=owner\n"));
                rest(terminal.press(["2", "j"][n / 300 % 2]), 20);
            }
        }
        heap_mb(terminal.pid())
    };
    let heaps: Vec<_> = (0..60).map(after_minute).collect();
    heading(&["180,000 writes to 10,000 units", "a sixth of the way", "half way", "at the end"]);
    row("heap, MB", [9, 29, 59].map(|minute| heaps[minute]));
}

pub fn pager() {
    let run = Scratch::with_units(&["U1"]);
    let block: String = (0..30).map(|n| Prose(n).report("benign", 1)).collect();
    run.write(
        "U1.txt",
        format!(
            "VERDICT: top-mark\n{}wanted-42 hit-mark\n{block}OPEN: end-mark\n",
            block.repeat(100_000_000 / block.len())
        ),
    );
    let measure = |command: &dyn Fn() -> Option<Command>| {
        let round = |_| {
            let (mut terminal, opened) = open(&mut command()?, "top-mark");
            let found = milliseconds(|| _ = terminal.press("/wanted-[0-9]+\r").sees("hit-mark"));
            let ended = milliseconds(|| _ = terminal.press("G").sees("end-mark"));
            Some([opened, found, ended, heap_mb(terminal.pid()).unwrap_or(f64::NAN)])
        };
        let rounds: Vec<_> = (0..3).map(round).collect::<Option<_>>()?;
        Some([0, 1, 2, 3].map(|n| median(rounds.iter().map(|round| round[n]).collect())))
    };
    let figures = [
        measure(&|| peer(&run, &[crate::support::BIN, "view", "U1.txt"])),
        measure(&|| peer(&run, &["less", "-f", "U1.txt"])),
    ];
    heading(&["a 100 MB report", "unitboard", "less"]);
    for (n, name) in ["open, ms", "regex search, ms", "jump to the end, ms", "heap, MB"].iter().enumerate() {
        row(name, figures.iter().map(|of_pager| of_pager.map(|figures| figures[n])));
    }
}
