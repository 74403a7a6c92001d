//! The batch under a lead who takes no lock, and under `kill -9`.

use std::io::Write;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};

use unitboard::rundir::layout::{BATCH, RECEIPTS};

use crate::support::Scratch;

fn with_question() -> Scratch {
    let run = Scratch::with_units(&["U1"]);
    run.append(BATCH, "- **B1. Anything?**\n");
    run
}

#[track_caller]
fn assert_each_once(run: &Scratch, lines: impl Iterator<Item = String>) {
    let batch = run.read(BATCH);
    let mut seen = std::collections::HashMap::<_, usize>::new();
    batch.lines().for_each(|line| *seen.entry(line.split(" (").next().unwrap()).or_default() += 1);
    lines.for_each(|line| assert_eq!(seen.get(&*line), Some(&1), "{line}"));
}

#[test]
fn two_hundred_answers_beside_an_appending_lead_lose_nothing() {
    let (run, is_done) = (with_question(), AtomicBool::new(false));
    let appended = std::thread::scope(|scope| {
        let lead = scope.spawn(|| {
            let append = |n: &usize| {
                run.append(BATCH, &format!("  note {n}\n"));
                std::thread::sleep(std::time::Duration::from_millis(2));
            };
            (0..).take_while(|_| !is_done.load(Ordering::Relaxed)).inspect(append).count()
        });
        let owners = [0, 100].map(|from| {
            let run = &run;
            scope.spawn(move || {
                (from..from + 100).all(|n| run.run(&["answer", "B1", "-w", &format!("word {n}")]).code == 0)
            })
        });
        let answered = owners.map(|owner| owner.join().unwrap());
        is_done.store(true, Ordering::Relaxed);
        assert_eq!(answered, [true; 2]);
        lead.join().unwrap()
    });
    assert!(run.ok(&["restore"]).contains("0 answers"));
    assert_each_once(
        &run,
        (0..200).map(|n| format!("- B1: \"word {n}\"")).chain((0..appended).map(|n| format!("  note {n}"))),
    );
    assert_eq!(run.warnings(), "");
}

#[test]
fn text_written_through_a_descriptor_on_the_old_file_is_merged() {
    let run = with_question();
    let mut lead = std::fs::File::options().append(true).open(run.run.join(BATCH)).unwrap();
    (0..12).for_each(|n| drop(run.ok(&["answer", "B1", "-w", &format!("word {n}")])));
    lead.write_all(b"- **B2. Late.**\n- **B3. Half").unwrap();
    run.warns("text was appended to this replaced copy");
    run.ok(&["restore"]);
    lead.write_all(b" a line.**\n").unwrap();
    run.ok(&["answer", "B2", "-w", "seen"]);
    assert!(run.read(BATCH).ends_with("- **B2. Late.**\n- **B3. Half a line.**\n"));
}

#[test]
fn kill_9_at_any_moment_leaves_each_answer_whole_or_absent() {
    let run = with_question();
    let began = std::time::Instant::now();
    run.ok(&["answer", "B1", "-w", "word 0"]);
    let span = began.elapsed();
    let mut confirmed = vec![0];
    for n in 1..=60 {
        let mut owner =
            run.command(&["answer", "B1", "-w", &format!("word {n}")]).stdout(Stdio::null()).spawn().unwrap();
        // Not a wait for anything: it spreads the kills over the life of the command.
        std::thread::sleep(span * n / 45);
        run.append(BATCH, &format!("  note {n}\n"));
        owner.kill().unwrap();
        confirmed.extend(owner.wait().unwrap().success().then_some(n));
    }
    assert_each_once(&run, confirmed.iter().map(|n| format!("- B1: \"word {n}\"")));
    run.ok(&["restore"]);
    let receipted = (0..=60).filter(|n| run.read(RECEIPTS).contains(&format!("word {n}\\\"")));
    assert_each_once(
        &run,
        receipted.map(|n| format!("- B1: \"word {n}\"")).chain((1..=60).map(|n| format!("  note {n}"))),
    );
    assert_eq!(run.warnings(), "");
}
