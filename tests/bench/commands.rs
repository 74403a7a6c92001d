//! Each command of a review as a whole process, in the order of a lead's day.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use serde_json::json;

use crate::runs::{Prose, Shape};
use crate::support::Scratch;
use crate::{Column, peer, time, time_to};

const SOUGHT: &str = "snapshot.moved.lease.naïve";
/// How many agents came back from the launch that is imported, and how many gaps it found.
const RETURNED: usize = 40;
const GAPS: usize = 20;

/// The row's name and the command, which leaves the run as the next needs it. One with no name is not timed.
///
/// `{u}` is a pending unit and `{last}` its cluster.
const DAY: &[(&str, &str)] = &[
    ("ledger", "ledger"),
    ("status", "status"),
    ("status --json", "status --json"),
    ("search", "search {regex}"),
    ("coverage", "coverage"),
    ("check", "check"),
    ("batch", "batch"),
    ("batch --check", "batch --check"),
    ("brief", "brief"),
    ("prompt", "prompt U1"),
    ("pilot --read", "pilot --read U1 U2"),
    ("pilot", "pilot"),
    ("list", "list part-1 --tag T1"),
    ("launch --dry-run", "launch {last} --dry-run --tag T1"),
    ("derive --dry-run", "derive cl --dry-run"),
    ("answer", "answer B2"),
    ("hold", "hold {u}"),
    ("answer --option", "answer HELD:{u}:owner --option a"),
    ("next", "next"),
    ("release", "release {u} --by owner"),
    ("no-result", "no-result {u}"),
    ("", "answer NORESULT:{u} --option a"),
    ("next QUESTION", "next NORESULT:{u}"),
    ("stop", "stop {u}"),
    ("restore", "restore"),
    ("", "answer STOP-1 --option a --words names"),
    ("rescope", "rescope STOP-1"),
    ("add", "add own.json"),
    ("launch", "launch own --tag own"),
    ("pause", "pause"),
    ("resume", "resume"),
    ("derive", "derive cl"),
    ("transcripts --log", "transcripts wf --log"),
    ("import", "import returned.json"),
    ("gaps record", "gaps record T2 gaps.json"),
    ("gaps mark", "gaps mark T1 G-T1-1"),
    ("gaps second-read", "gaps second-read T1 read.tsv"),
    ("", "answer GAPS:T1:api --option a"),
    ("gaps derive", "gaps derive T1"),
    ("", "answer NORESULT:X-completeness-T1 --option a"),
    ("", "release X-completeness-T1 --by owner"),
    ("rerun-check", "rerun-check X-completeness-T1"),
    ("batch --rerun", "batch --rerun T1 --why brief"),
    ("", "answer RERUN:T1 --option a --ids U5"),
    ("rerun", "rerun RERUN:T1"),
    ("stop-draft", "stop-draft"),
    ("halted", "halted {last} --tag T3 --transcripts wf"),
];

/// The files that the day's commands are given, in the folder where they start.
fn give_files(shape: Shape, run: &Scratch) {
    let put = |name: &str, text: String| run.write(&format!("../{name}"), text);
    let units = (4..4 + RETURNED).filter(|&n| !shape.is_stopped(n)).map(|n| format!("U{n}"));
    let gaps = |tag: &str| {
        let gap = |n| json!({"id": format!("G-{tag}-{n}"), "topic": "api", "question": "So?", "covers_held": false});
        Vec::from_iter((1..=GAPS).map(gap))
    };
    let summaries = Vec::from_iter(units.clone().map(|unit| json!({"unit": unit, "non_benign": []})));
    let returned = json!({
        "tag": "T1", "units": summaries, "stopped": [], "no_result": [], "verifier_stopped": [],
        "verifier_no_result": [], "critic_stopped": [], "critic_no_result": ["X-completeness-T1"],
        "gaps_for_owner": gaps("T1"),
    });
    put("returned.json", returned.to_string());
    put("gaps.json", json!(gaps("T2")).to_string());
    put("read.tsv", (1..=GAPS).map(|n| format!("G-T1-{n}\tCLEAR\n")).collect());
    let own = json!([{"kind": "cl", "id": "own", "release": "1.0", "lines": [6 * shape.units() + 1]}]);
    put("own.json", own.to_string());
    let mut prose = Prose(6);
    let row = |n| format!("{n},{},{}\n", prose.words(1), prose.words(9));
    put("rows.csv", "id,team,note\n".to_owned() + &String::from_iter((0..6 * shape.units()).map(row)));
    let turn = json!({"type": "assistant", "message": {"role": "assistant", "content": Prose(4).words(300)}});
    let mut journal = String::new();
    for unit in units {
        put(&format!("wf/agent-{unit}.jsonl"), format!("{turn}\n").repeat(40));
        for kind in ["started", "result"] {
            journal += &format!("{}\n", json!({"type": kind, "agentId": unit, "label": unit}));
        }
    }
    put("wf/journal.jsonl", journal);
}

/// Everything that the day may change: all but the frozen inputs, and the reports and streams of earlier launches.
fn records(run: &Scratch) -> BTreeMap<PathBuf, Vec<u8>> {
    let is_record = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_str().unwrap();
        let is_report = entry.depth() == 1 && unitboard::rundir::report::id_of(name).is_some();
        name.contains("own") || !(is_report || ["mechanical", "transcripts"].contains(&name))
    };
    let entries = walkdir::WalkDir::new(&run.run).into_iter().filter_entry(is_record).map(Result::unwrap);
    let files = entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path);
    files.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

fn put_back(run: &Scratch, before: &BTreeMap<PathBuf, Vec<u8>>) {
    let now = records(run);
    now.keys().filter(|path| !before.contains_key(*path)).for_each(|path| fs::remove_file(path).unwrap());
    for (path, bytes) in before.iter().filter(|(path, bytes)| now.get(*path) != Some(bytes)) {
        fs::write(path, bytes).unwrap();
    }
    time(&mut std::process::Command::new("sync"));
}

pub fn each(shape: Shape, run: &Scratch) -> Column {
    let snippet = std::env::var("LEDGER_SNIPPET").unwrap_or_default();
    let peers = [
        ("the shell ledger", snippet.split(' ').collect()),
        ("`rg -c`", vec!["rg", "-c", "OPEN:", "."]),
        ("`rg -c`, in the reports alone", vec!["rg", "-c", "--max-depth", "1", "OPEN:", "."]),
        ("`rg -n`, with the regex of `search`", vec!["rg", "-nS", "--max-depth", "1", SOUGHT, "."]),
    ];
    let (pending, last) = (format!("U{}", shape.units() - 1), format!("part-{}", shape.clusters().count()));
    give_files(shape, run);
    crate::launching::with_agent(run, 16, "");
    let (before, mut column) = (records(run), Column::default());
    for _ in 0..shape.samples() {
        for (name, line) in &peers {
            column.add(name, peer(run, line).map(|mut command| time(&mut command)));
        }
        for (name, line) in DAY {
            let line = line.replace("{u}", &pending).replace("{last}", &last).replace("{regex}", SOUGHT);
            let _launcher = ["pause", "resume"].contains(name).then(|| {
                let journal = fs::File::open(run.run.join("runs/own/journal.jsonl")).unwrap();
                journal.lock().map(|()| journal).unwrap()
            });
            // The job is unfinished, so its check fails, after all of its work.
            let took =
                time_to(i32::from(line == "check"), &mut run.command(&Vec::from_iter(line.split(' '))));
            if !name.is_empty() {
                column.add(&format!("`{name}`"), Some(took));
            }
        }
        put_back(run, &before);
        fs::remove_file(run.run.join("WORK-SHA256SUMS")).unwrap();
        column.add("`record`", Some(time(&mut run.command(&["record"]))));
        put_back(run, &before);
        for (flag, file) in [("--changelog", "run/mechanical/changelog.md"), ("--rows", "rows.csv")] {
            column.add(&format!("`init {flag}`"), Some(time(&mut run.command(&["init", "new", flag, file]))));
            fs::remove_dir_all(run.home.join("new")).unwrap();
        }
    }
    column
}
