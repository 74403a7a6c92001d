//! Synthetic runs to time, most of the way through their jobs.

use std::fmt::Write;
use std::ops::Range;

use serde_json::{Value, json};
use unitboard::rundir::journal::parse_lines;

use crate::support::Scratch;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// As a lead who starts the agents leaves it, with no journal.
    Units(usize),
    /// 10,000 units, all but 50 in one cluster, 2,000 questions, a report with a 50 MB line, and 20,000 frozen files.
    Odd,
    /// As `launch --all` leaves it: a launch for each 100 units, with its journal, streams and gaps.
    Launched(usize),
}

pub const BRIEF: &str = "FRAME\nA synthetic job.\nEVIDENCE\nchangelog.md\nTOOLS\nNone.\nMETHOD\n1. Read.\nCLASSIFY\napi\n\
    OUTPUT\nVERDICT:, EVIDENCE: and OPEN:. If stopped, write STOPPED: and set the stop field.\n";

/// Words that vary, and are the same on every run.
pub struct Prose(pub u64);

impl Prose {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }

    pub fn words(&mut self, n: usize) -> String {
        const WORDS: [&str; 12] = [
            "queue", "lease", "shard", "naïve", "cursor", "路径", "replica", "batch", "moved", "limit",
            "client", "snapshot",
        ];
        (0..n).map(|_| WORDS[self.below(WORDS.len())]).collect::<Vec<_>>().join(" ")
    }

    pub fn report(&mut self, verdict: &str, line: usize) -> String {
        let mut text = format!("VERDICT: {verdict}. {}\n", self.words(12));
        for line in line..line + 6 {
            let length = 30 + self.below(90);
            writeln!(text, "\nEVIDENCE: mechanical/changelog.md:{line}\n  {}", self.words(length)).unwrap();
        }
        text + "\nOPEN: none\n"
    }
}

/// The agents of one cluster, as they finish.
struct Launch<'a> {
    run: &'a Scratch,
    tag: String,
    /// Absent where no journal is kept.
    journal: Option<Vec<Value>>,
    at: jiff::Timestamp,
}

impl Launch<'_> {
    /// `start` has what the agent was given, and `summary` what it gave back.
    fn ran(&mut self, id: &str, report: String, mut start: Value, mut summary: Value) {
        self.run.write(&format!("{id}.txt"), report);
        let Some(journal) = &mut self.journal else { return };
        self.at += jiff::SignedDuration::from_secs(1);
        let usage = json!({"dollars": 0.25, "tokens": 40_000});
        let common = json!({"event": "started", "id": id, "at": self.at, "agent": "claude", "attempt": 1, "estimate": usage});
        start.as_object_mut().unwrap().extend(common.as_object().unwrap().clone());
        (summary["report_path"], summary["stop"]) = (json!(format!("{id}.txt")), json!("none"));
        self.run.write(&format!("runs/{}/transcripts/{id}.1.jsonl", self.tag), format!("{summary}\n"));
        let outcome = json!({"class": "result", "summary": summary});
        journal.push(start);
        journal.push(json!({"event": "ended", "id": id, "at": self.at, "outcome": outcome, "usage": usage}));
    }

    fn unit(&mut self, n: usize, prose: &mut Prose) {
        let (id, line) = (format!("U{n}"), 6 * n + 1);
        let claim = (n.is_multiple_of(2))
            .then(|| format!("1 | {} | api | high | changelog.md:{line}", prose.words(12)));
        let summary = json!({"unit": id, "items": 6, "non_benign": claim.as_slice(), "open": []});
        self.ran(&id, prose.report("benign", line), json!({"role": "unit"}), summary);
        if let Some(claim) = claim {
            let verdict = ["CONFIRMED", "REFUTED"][n % 4 / 2];
            let start = json!({"role": "verifier", "claim": claim, "reads": [id]});
            let summary = json!({"unit": id, "item": "1", "verdict": verdict, "reasoning": prose.words(30)});
            self.ran(&format!("V-{id}-1"), prose.report(verdict, line), start, summary);
        }
    }

    fn critic(&mut self, id: String, units: &[usize], prose: &mut Prose) {
        let start = json!({"role": "critic", "reads": Vec::from_iter(units.iter().map(|n| format!("U{n}")))});
        self.ran(&id, prose.report("sound", 1), start, json!({"corrections": [], "gaps": []}));
    }

    fn finish(mut self, cluster: &str, began: jiff::Timestamp, done: &[usize], prose: &mut Prose) {
        if self.journal.is_none() || done.is_empty() {
            return;
        }
        let tag = self.tag.clone();
        self.critic(format!("X-completeness-{tag}"), done, prose);
        let records = self.journal.unwrap();
        let ids = Vec::from_iter(records.iter().step_by(2).map(|record| &record["id"]));
        let opening = [
            json!({"event": "launched", "version": 1, "at": began, "method": "review", "clusters": [cluster]}),
            json!({"event": "queued", "ids": ids}),
        ];
        let closing = [json!({"event": "finished", "at": self.at})];
        // In the order of fields that the program writes, since `json!` sorts them.
        let line =
            |record: &Value| parse_lines(format!("{record}\n").as_bytes()).remove(0).unwrap().line() + "\n";
        let lines: String = opening.iter().chain(&records).chain(&closing).map(line).collect();
        self.run.write(&format!("runs/{tag}/journal.jsonl"), lines);
        let gap = json!({"id": format!("G-{tag}-1"), "topic": "api", "question": prose.words(20), "covers_held": false});
        self.run.write(&format!("gaps/{tag}.json"), json!([gap]).to_string());
        self.run.write(&format!("owner/{tag}-marked-gaps.txt"), "");
        self.run.write(&format!("owner/{tag}-second-read.tsv"), format!("G-{tag}-1\tCLEAR\n"));
    }
}

impl Shape {
    pub const ALL: [(&str, Self); 6] = [
        ("300", Self::Units(300)),
        ("10,000", Self::Units(10_000)),
        ("100,000", Self::Units(100_000)),
        ("odd", Self::Odd),
        ("10,000-launched", Self::Launched(10_000)),
        ("100,000-launched", Self::Launched(100_000)),
    ];

    pub fn units(self) -> usize {
        if let Self::Units(n) | Self::Launched(n) = self { n } else { 10_000 }
    }

    pub fn samples(self) -> usize {
        if self.units() > 10_000 { 3 } else { 7 }
    }

    /// The numbers of each cluster's units.
    pub fn clusters(self) -> impl Iterator<Item = Range<usize>> {
        let size = match self {
            Self::Units(n) => (n / 6).min(250),
            Self::Odd => self.units() - 50,
            Self::Launched(_) => 100,
        };
        (0..self.units()).step_by(size).map(move |first| first..self.units().min(first + size))
    }

    /// The last twentieth are pending, or in the odd shape the small cluster.
    fn has_run(self, n: usize) -> bool {
        n < self.units() - if self == Self::Odd { 50 } else { self.units() / 20 }
    }

    pub fn is_stopped(self, n: usize) -> bool {
        self.has_run(n) && n % if self == Self::Odd { 5 } else { 200 } == 3
    }

    /// Its units are `U<n>`, of six entries each. The changelog's last twelve entries have no unit.
    pub fn make(self) -> Scratch {
        let (run, mut prose, units) = (Scratch::empty(), Prose(1), self.units());
        for (cluster, k) in self.clusters().zip(1..) {
            let spec = |n| json!({"kind": "cl", "id": format!("U{n}"), "release": "1.0", "lines": Vec::from_iter(6 * n + 1..6 * n + 7)});
            run.write(
                &format!("specs/part-{k}.json"),
                Value::from_iter(cluster.clone().map(spec)).to_string(),
            );
            let began = jiff::Timestamp::from_second(1_700_000_000 + 1000 * k).unwrap();
            let journal = matches!(self, Self::Launched(_)).then(Vec::new);
            let mut launch = Launch { run: &run, tag: format!("R{k}"), journal, at: began };
            let done = Vec::from_iter(cluster.filter(|&n| self.has_run(n) && !self.is_stopped(n)));
            done.iter().for_each(|&n| launch.unit(n, &mut prose));
            for (group, n) in done.chunks(15).zip(1..) {
                launch.critic(format!("X-accuracy-R{k}-{n}"), group, &mut prose);
            }
            launch.finish(&format!("part-{k}"), began, &done, &mut prose);
        }
        if self == Self::Odd {
            (0..20_000)
                .for_each(|n| run.write(&format!("mechanical/items/{}/{n}.md", n / 500), prose.words(100)));
            run.write(
                "U0.txt",
                format!("VERDICT: benign {}\nEVIDENCE: none\nOPEN: none\n", prose.words(1000).repeat(7000)),
            );
        }
        let source: String = (0..6 * units + 12).map(|_| format!("- {}\n", prose.words(11))).collect();
        run.write("mechanical/changelog.md", source);
        run.write("BRIEF.md", BRIEF);
        run.write("UNIT-LOG.txt", "");
        for (n, stop) in (0..units).filter(|&n| self.is_stopped(n)).zip(1..) {
            run.log(&[&format!("STOP-{stop} unit=U{n} stage=unit written=nothing routed=owner-batch")]);
        }
        run.record();
        run.ok(&["batch"]);
        run
    }
}
