//! Seeded splices into the input of each parser of ours. `PROPTEST_CASES=100000 cargo test fuzz` runs many more.

use std::fs;
use std::time::{Duration, SystemTime};

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};
use unitboard::actions::coverage;
use unitboard::board::{Board, source};
use unitboard::rules::compose::{Reply, compose};
use unitboard::rules::launch::Bars;
use unitboard::rules::partition::pattern::{Pattern, covers};
use unitboard::rules::release::Vouched;
use unitboard::rundir::batch::{self, Batch};
use unitboard::rundir::investigate::evidence;
use unitboard::rundir::journal::{self, Journal, Journals};
use unitboard::rundir::layout::BATCH;
use unitboard::rundir::receipts::Origin;
use unitboard::rundir::task::settings::{self, Hook};
use unitboard::rundir::task::{Brief, contract, lessons};
use unitboard::rundir::{Tag, changelog, table, template, text, today};

use crate::harm::{PARSED, example};

/// What means something to some parser, between bars.
const PIECES: &str = "|\n|\r\n|\r| |\t|\"|'|\\|**|*|?|#|## Answered\n|## 1.2\n|```\n|<!--|-->|- |(a) |: \"|\" (|é|設|İ|\u{feff}|\
    \u{a0}|\0|\x1b[2J|0|99999999999999999999|4294967295|-1|null|[|]|[!|{|}|{{|}}|,|;|:|-|/|../|STOP-|unit=|Options:|\
    Depends on: B1 B4|V-|B1. | via |Lesson: |\"hooks\": ";

#[derive(Clone, Debug)]
struct Splices(Vec<(Index, usize, &'static str)>);

impl Splices {
    fn apply(&self, whole: &[u8]) -> Vec<u8> {
        let mut bytes = whole.to_vec();
        for (at, cut, piece) in &self.0 {
            let at = at.index(bytes.len() + 1);
            bytes.splice(at..bytes.len().min(at + cut.saturating_sub(8)), piece.bytes());
        }
        bytes
    }
}

fn each_case(samples: &[&'static str], case: impl Fn(&str, Splices)) {
    let cases = std::env::var("PROPTEST_CASES").map_or(300, |cases| cases.parse().unwrap());
    let config =
        Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let pieces = select(PIECES.split('|').chain(["|"]).collect::<Vec<_>>());
    let splices = prop::collection::vec((any::<Index>(), 0..24usize, pieces), 1..6).prop_map(Splices);
    let run = |(sample, splices)| {
        case(sample, splices);
        Ok(())
    };
    TestRunner::new(config).run(&(select(samples.to_vec()), splices), run).unwrap();
}

fn each_text(samples: &[&'static str], case: impl Fn(&str)) {
    each_case(samples, |sample, splices| case(&String::from_utf8_lossy(&splices.apply(sample.as_bytes()))));
}

#[test]
fn mangled_files_panic_nothing_and_an_answer_still_reads_back() {
    let run = example();
    each_case(&PARSED, |name, splices| {
        let whole = fs::read(run.run.join(name)).unwrap();
        run.write(name, splices.apply(&whole));
        let board = Board::load(&run.dir()).unwrap();
        board.warnings(SystemTime::now(), Duration::ZERO);
        coverage::statement(&board);
        let _ = Bars::of(&board.run, &board.questions, Vouched::No);
        let specs = board.run.work.specs();
        let pointed = specs.filter_map(|spec| source::pointed_at(&board.dir, &board.run, spec).ok()?);
        pointed.for_each(|(file, lines)| drop(source::excerpt(&board.dir, file, lines)));
        let batch = fs::read(run.run.join(BATCH)).unwrap();
        run.write(name, whole);
        assert!(board.run.work.get("RW-ops-1").is_some());
        for question in &board.questions.all {
            let option = question.options.first().map(|option| option.key.clone());
            let reply =
                Reply { option, words: "my words".into(), effect: None, ids: vec![], origin: Origin::Typed };
            let Ok(composed) = compose(&board.run, question, &reply, today()) else { continue };
            let Ok(new) = batch::with_answers(&batch, &[&composed.line]) else { continue };
            let answers = Batch::parse(&new).answers;
            assert!(answers.iter().any(|answer| answer.text == composed.line && answer.words == "my words"));
        }
    });
}

#[test]
fn a_journals_outline_gives_the_answers_of_the_whole() {
    const JOURNAL: &str = r#"{"event":"launched","version":1,"at":"2026-01-01T00:00:00Z","method":"review","clusters":["a"]}
{"event":"queued","ids":["U1","U2"]}
{"event":"started","id":"U1","at":"2026-01-01T00:00:01Z","role":"unit","agent":"claude","attempt":1,"estimate":{"tokens":1}}
{"event":"started","id":"U2","at":"2026-01-01T00:00:01Z","role":"unit","agent":"claude","attempt":1,"estimate":{"tokens":1}}
{"event":"not-started","id":"U2"}
{"event":"ended","id":"U1","at":"2026-01-01T00:00:02Z","outcome":{"class":"result","summary":{"non_benign":["c"]}},"usage":{"dollars":1.5,"tokens":1}}
{"event":"started","id":"V-U1-1","at":"2026-01-01T00:00:03Z","role":"verifier","agent":"claude","attempt":1,"estimate":{"tokens":1}}
{"event":"ended","id":"X-\u0061","at":"2026-01-01T00:00:04Z","outcome":{"class":"transient","why":"busy"},"usage":{"tokens":2}}
{"id":"X-b","event":"ended","at":"2026-01-01T00:00:05Z","outcome":{"class":"transient","why":"busy"},"usage":{"tokens":2}}
{"event":"launched","version":9,"at":"2026-01-01T00:00:06Z","method":"review","clusters":["b"]}
{"event":"finished","at":"2026-01-01T00:00:07Z"}
"#;
    let tag = Tag::new("R1");
    let whole = |bytes: &[u8]| Journal::of(&tag, journal::parse_lines(bytes));
    let sound = whole(JOURNAL.as_bytes());
    assert_eq!((sound.agents.attempts.len(), sound.agents.errors.len()), (4, 1));
    each_case(&[JOURNAL], |sample, splices| {
        let bytes = splices.apply(sample.as_bytes());
        let (whole, mut journals) = (whole(&bytes), Journals::default());
        journals.extend(vec![(tag.clone(), Journal::skim(&tag, bytes))]);
        for (id, attempt) in &whole.agents.attempts {
            assert_eq!(Vec::from_iter(journals.attempts(id)), [(&tag, attempt)]);
        }
        let outline = |of: &Journal| (of.launched, of.finished, of.clusters.clone(), of.queued.clone());
        assert_eq!((outline(&journals[&tag]), &*journals[&tag].agents), (outline(&whole), &*whole.agents));
    });
}

#[test]
fn a_changelogs_bullet_is_an_entry_or_is_named() {
    each_text(&[include_str!("../../assets/demo/review/inputs/changelog.md")], |text| {
        let log = changelog::parse(text);
        let entries: Vec<u32> = log.entries.iter().map(|entry| entry.line).collect();
        assert!(entries.is_sorted_by(|a, b| a < b));
        for (line, number) in text.lines().zip(1..) {
            let is_bullet = line.strip_prefix("- ").is_some_and(|rest| rest.starts_with(char::is_alphabetic));
            let lists = [&entries, &log.in_code, &log.markup];
            assert!(!is_bullet || lists.iter().any(|lines| lines.contains(&number)), "{line}");
        }
    });
}

#[test]
fn a_tables_rows_are_in_order_and_inside_the_file() {
    let quoted = "Title\n\nname;team\n\"a;\nb\";web\nc;ops\n";
    each_text(&[include_str!("../../assets/demo/review/inputs/usage.tsv"), quoted], |text| {
        let Ok(table) = table::parse("t", text) else { return };
        let rows: Vec<_> = [&table.header].into_iter().chain(&table.rows).map(|row| &row.lines).collect();
        assert!(rows.is_sorted_by(|a, b| a.end() < b.start()), "{rows:?}");
        assert!(
            rows.iter().all(|row| !row.is_empty() && *row.end() as usize <= text.lines().count()),
            "{rows:?}"
        );
    });
}

#[test]
fn a_tasks_files_are_read_or_refused_by_name() {
    let samples = [
        include_str!("../../assets/demo/task/BRIEF.md"),
        include_str!("../../assets/demo/task/agent/plan.md"),
        include_str!("../../assets/demo/task/agent/handoff.md"),
    ];
    each_text(&samples, |text| {
        let errors = [Brief::parse(text).err(), contract::parse(text).err()].into_iter().flatten();
        for error in errors.chain(lessons::parse("update.md", text).into_iter().filter_map(Result::err)) {
            assert!(error.place.is_some(), "{error}");
        }
    });
}

#[test]
fn a_hook_joins_any_settings_and_takes_nothing_out() {
    let samples =
        [r#"{"model": "a", "hooks": {"Stop": [{"command": "b"}], "Start": []}, "env": {"k": "}"}}"#, "{ }"];
    each_text(&samples, |text| {
        let hooks = [Hook { event: "Start", entry: json!({"command": "unitboard gate"}) }];
        let Ok(merged) = settings::with_hooks("s", text, &[], &hooks, "unitboard gate") else { return };
        let mut rest = merged.chars();
        assert!(text.chars().filter(|c| !c.is_whitespace()).all(|c| rest.any(|kept| kept == c)), "{merged}");
        let merged: Value = serde_json::from_str(&merged).unwrap();
        assert_eq!(merged["hooks"]["Start"].as_array().unwrap().last(), Some(&hooks[0].entry));
    });
}

#[test]
fn patterns_that_meet_share_the_example_that_is_given() {
    let wide = Pattern::of_entry("src/**/*.rs", &[]).unwrap();
    each_text(&["src/[a-c]*/{x,y}.rs", "**/m?/*.rs", "src/a"], |entry| {
        let Ok(patterns) = Pattern::of_entry(entry, &[]) else { return };
        for pattern in patterns.iter().filter(|pattern| pattern.meets(&wide[0])) {
            let example = pattern.example(&wide[0]);
            assert!(covers(&patterns, &example) && covers(&wide, &example), "{example}");
        }
    });
}

#[test]
fn citations_templates_and_lines_take_any_text() {
    each_text(&["a.rs:3-9; src/b.rs:12, boot.log via grep ready", "Read {{unit}}, then {{unit}}."], |text| {
        assert!(evidence::citations(text).iter().all(|citation| text.contains(citation.name())));
        let filled = template::fill("t", "<{{unit}}>", &[("unit", text)]);
        assert_eq!(filled.unwrap(), format!("<{text}>"));
        assert!(template::fill("t", text, &[("unit", "U")]).err().is_none_or(|error| error.place.is_some()));
        assert!(!text::one_line(text).contains(char::is_control));
    });
}
