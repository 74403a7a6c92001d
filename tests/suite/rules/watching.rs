//! The board follows the disk, and agrees with a fresh read of it.

use std::fs;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use proptest::prelude::prop;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};
use tokio::sync::mpsc::Receiver;
use unitboard::board::watch::{Mode, watch};
use unitboard::board::{Area, Board, Update};
use unitboard::rules::findings;
use unitboard::rules::states::UnitState;
use unitboard::rundir::layout::{BATCH, LOG};
use unitboard::rundir::sums::Verdict;

use crate::support::{Scratch, WHOLE, wait_until};

struct Watched(Board, Receiver<Vec<Update>>);

impl Watched {
    fn new(run: &Scratch, mode: Mode) -> Self {
        let (board, reader) = Board::open(&run.dir());
        let mut watched = Self(board, watch(reader, mode));
        watched.until("it watches", |board| {
            board.mode == Some(mode) && board.inputs.verdict == Verdict::Matches
        });
        watched
    }

    #[track_caller]
    fn until(&mut self, what: &str, holds: impl Fn(&Board) -> bool) {
        wait_until(what, || {
            while let Ok(updates) = self.1.try_recv() {
                self.0.apply(updates, SystemTime::now());
            }
            holds(&self.0)
        });
    }
}

#[test]
fn changes_arrive_by_event_and_by_poll() {
    for mode in [Mode::Events, Mode::Polling] {
        let run = Scratch::with_units(&["U1", "U2"]);
        let mut watched = Watched::new(&run, mode);
        run.write("U1.txt", "VERDICT: x\n");
        watched.until("U1 is writing", |board| board.units[0].state == UnitState::Writing);
        run.write("saved.tmp", WHOLE);
        fs::rename(run.run.join("saved.tmp"), run.run.join("U1.txt")).unwrap();
        watched.until("the renamed save is seen", |board| board.total.usable == 1);
        for name in ["V-U1-2.txt", "V-U1-1.txt", "stray.txt", "X-completeness-R1.txt"] {
            run.write(name, WHOLE);
        }
        run.write("mechanical/changelog.md", "edited");
        run.log(&["STOP-1 unit=U2"]);
        run.append(BATCH, "- **B1. New?**\n");
        let fresh = Board::load(&run.dir()).unwrap();
        let facts = |board: &Board| {
            let warnings = board.warnings(SystemTime::now(), Duration::ZERO);
            (board.total, board.verifiers.clone(), board.critics.clone(), board.questions.clone(), warnings)
        };
        watched.until("it agrees with a fresh read", |board| facts(board) == facts(&fresh));
    }
}

#[test]
fn a_directory_that_is_deleted_and_made_again_is_followed() {
    let run = Scratch::with_units(&["U1"]);
    let (mut watched, files) = (Watched::new(&run, Mode::Events), run.files());
    fs::remove_dir_all(&run.run).unwrap();
    watched.until("it is missing", |board| board.unlisted.is_some() && board.units.is_empty());
    files.iter().for_each(|(path, bytes)| run.write(path.to_str().unwrap(), bytes));
    watched.until("it is back", |board| {
        board.unlisted.is_none() && board.units.len() == 1 && board.mode == Some(Mode::Events)
    });
    run.write("U1.txt", WHOLE);
    watched.until("U1 has reported", |board| board.total.usable == 1);
}

#[test]
fn an_idle_run_is_not_read_again_and_an_unfinished_log_line_is_held_back() {
    let run = Scratch::with_units(&["U1", "U10"]);
    let (mut board, mut reader) = Board::open(&run.dir());
    board.apply(reader.go_live(), SystemTime::now());
    assert!(reader.refresh(&Area::ALL).is_empty());
    let log = fs::File::options().append(true).open(run.run.join(LOG)).unwrap();
    run.append(LOG, "2026-11-03 STOP-1 unit=U1");
    let mut stops_when_written = |when| {
        log.set_modified(when).unwrap();
        board.apply(reader.refresh(&[Area::Log]), SystemTime::now());
        board.total.ledger.stopped
    };
    assert_eq!(stops_when_written(SystemTime::now() + Duration::from_secs(600)), 0);
    assert_eq!(stops_when_written(SystemTime::UNIX_EPOCH), 1);
}

#[test]
fn the_feed_never_quotes_the_verifier_of_a_stopped_unit() {
    let run = Scratch::with_units(&["U1", "U2"]);
    run.log(&["STOP-1 unit=U1 stage=unit written=nothing routed=owner-batch"]);
    run.write("V-U1-1.txt", "VERDICT: CONFIRMED\nOPEN: none\n");
    run.write("V-U2-1.txt", "VERDICT: REFUTED\nOPEN: none\n");
    let (mut board, mut reader) = Board::open(&run.dir());
    board.apply(reader.go_live(), SystemTime::now());
    let feed: String = board.feed.items().iter().map(|item| item.text.as_str()).collect();
    assert!(feed.contains("REFUTED") && feed.contains("V-U1-1") && !feed.contains("CONFIRMED"), "{feed}");
}

#[test]
fn the_first_look_raises_no_warning_that_a_journal_would_explain() {
    let run = Scratch::with_units(&["U1"]);
    let ended = r#"{"event":"ended","id":"X-judge","at":"2026-01-01T00:00:00Z","usage":{"tokens":0},"#;
    run.write(
        "runs/R1/journal.jsonl",
        format!(r#"{ended}"outcome":{{"class":"result","summary":{{}}}}}}"#) + "\n",
    );
    run.write("X-judge.txt", WHOLE);
    run.write("stray.txt", WHOLE);
    let (mut board, mut reader) = Board::open(&run.dir());
    let warned = |board: &Board| {
        Vec::from_iter(
            board.warnings(SystemTime::now(), Duration::ZERO).into_iter().map(|found| found.problem),
        )
    };
    assert_eq!((warned(&board).len(), board.total.ledger.extra), (0, 1));
    board.apply(reader.go_live(), SystemTime::now());
    assert_eq!(warned(&board), ["this report belongs to no spec"]);
}

#[test]
fn the_findings_follow_a_unit_that_runs_again() {
    let run = Scratch::with_units(&["U1", "U2", "V-U2-1"]);
    let (journal, usage) = ("runs/R1/journal.jsonl", r#"{"tokens":0}"#);
    let ended = |id: &str, hour: u8, claims: &str| {
        let outcome = format!(r#"{{"class":"result","summary":{{"non_benign":{claims}}}}}"#);
        let at = format!("2026-01-01T0{hour}:00:00Z");
        format!(r#"{{"event":"ended","id":"{id}","at":"{at}","usage":{usage},"outcome":{outcome}}}"#) + "\n"
    };
    run.write(journal, ended("U1", 1, r#"["a","b"]"#) + &ended("U2", 1, r#"["c"]"#));
    let (mut board, mut reader) = Board::open(&run.dir());
    board.apply(reader.go_live(), SystemTime::now());
    let mut claims_after = |records: &str| {
        run.append(journal, records);
        board.apply(reader.refresh(&[Area::Journals]), SystemTime::now());
        assert_eq!(board.verifiers, Board::load(&run.dir()).unwrap().verifiers);
        String::from_iter(
            findings::of(&board.run, &board.verifiers).iter().map(|f| f.claim.as_deref().unwrap_or("?")),
        )
    };
    assert_eq!(claims_after(""), "abc", "a spec that takes a verifier's name hides no claim");
    let started =
        r#"{"event":"started","id":"U1","at":"2026-01-01T02:00:00Z","agent":"claude","role":"unit""#;
    assert_eq!(claims_after(&format!("{started},\"attempt\":2,\"estimate\":{usage}}}\n")), "c");
    assert_eq!(claims_after(&ended("U1", 3, r#"["d"]"#)), "dc");
}

#[test]
fn what_the_rows_say_follows_any_order_of_changes() {
    let spec = |id: &str, line: u32| json!({"kind": "cl", "id": id, "release": "1", "lines": [line]});
    let ids = ["U1", "U2", "U3", "V-U1-1", "V-U1-2", "V-U2-1", "V-U3-1", "U9", "V-U9-1"];
    let config =
        Config { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let changes = prop::collection::vec((select(ids.to_vec()), 0..10u8), 25);
    let case = |changes: Vec<(&str, u8)>| {
        let run = Scratch::with_specs(json!([spec("U1", 1), spec("U2", 1), spec("U3", 2)]));
        run.write("runs/R1/journal.jsonl", "");
        run.write("V-U1-01.txt", WHOLE);
        let (mut board, mut reader) = Board::open(&run.dir());
        (board.inputs.verdict, board.work_record.verdict) = (Verdict::Matches, Verdict::Matches);
        board.apply(reader.go_live(), SystemTime::now());
        for ((id, change), n) in changes.into_iter().zip(10..) {
            let (report, at) = (format!("{id}.txt"), format!("2026-01-01T00:00:{n}Z"));
            let journal = |record: Value| run.append("runs/R1/journal.jsonl", &format!("{record}\n"));
            let claims = vec![
                format!("1 | claim {n} | api | high | a:1");
                if id.starts_with('U') { n % 3 } else { 0 }
            ];
            let outcome = json!({"class": "result", "summary": {"non_benign": claims, "verdict": "PARTLY"}});
            match change {
                0..3 => run.write(&report, format!("VERDICT: CONFIRMED {}\nOPEN: none\n", "x".repeat(n))),
                3 => run.write(&report, "VERDICT: half\n"),
                4 => drop(fs::remove_file(run.run.join(report))),
                5 => run.log(&[&format!("STOP-{n} unit={id}")]),
                6 => journal(json!({"event": "note", "id": id, "note": {"headline": at}})),
                7 => journal(json!({"event": "not-started", "id": id})),
                _ => journal(
                    json!({"event": "ended", "id": id, "at": at, "usage": {"tokens": 0}, "outcome": outcome}),
                ),
            }
            board.apply(reader.refresh(&Area::ALL), SystemTime::now());
            let rows = |board: &Board| {
                let verifiers = (0..board.verifiers.len()).map(|at| board.verifier(at).clone());
                ([0, 1, 2].map(|unit| board.unit_headline(unit).to_owned()), Vec::from_iter(verifiers))
            };
            let fresh = Board::load(&run.dir()).unwrap();
            assert_eq!((&board.verifiers, rows(&board)), (&fresh.verifiers, rows(&fresh)));
            let kept = Vec::from_iter(board.findings().into_iter().map(Arc::unwrap_or_clone));
            assert_eq!(kept, findings::of(&fresh.run, &fresh.verifiers));
            let warnings = |board: &Board| board.warnings(SystemTime::now(), Duration::ZERO);
            assert_eq!((&board.units, warnings(&board)), (&fresh.units, warnings(&fresh)));
        }
        Ok(())
    };
    TestRunner::new(config).run(&changes, case).unwrap();
}
