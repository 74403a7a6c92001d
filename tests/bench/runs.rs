//! Synthetic runs to time, most of the way through their jobs.

use std::fmt::Write;

use serde_json::json;

use crate::support::Scratch;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Units(usize),
    /// 10,000 units, all but 50 in one cluster, 2,000 questions, a report with a 50 MB line, and 20,000 frozen files.
    Odd,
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

    fn words(&mut self, n: usize) -> String {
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

impl Shape {
    pub const ALL: [Self; 4] = [Self::Units(300), Self::Units(10_000), Self::Units(100_000), Self::Odd];
    pub const NAMES: [&str; 4] = ["300", "10,000", "100,000", "odd shape"];

    pub fn units(self) -> usize {
        if let Self::Units(n) = self { n } else { 10_000 }
    }

    /// `U<n>`: the last twentieth are pending, and one in 200 (in the odd shape, one in 5) is stopped.
    pub fn make(self) -> Scratch {
        let (run, mut prose, units) = (Scratch::empty(), Prose(1), self.units());
        let (cluster, stop_every) =
            if self == Self::Odd { (units - 50, 5) } else { ((units / 6).min(250), 200) };
        let (mut source, mut stops) = (String::new(), Vec::new());
        for first in (0..units).step_by(cluster) {
            let mut specs = Vec::new();
            for n in first..units.min(first + cluster) {
                let line = 6 * n + 1;
                specs.push(json!({"kind": "cl", "id": format!("U{n}"), "release": "1.0", "lines": Vec::from_iter(line..line + 6)}));
                (0..6).for_each(|_| writeln!(source, "- {}", prose.words(11)).unwrap());
                if n >= units - units / 20 {
                    continue;
                } else if n % stop_every == 3 {
                    stops.push(format!(
                        "STOP-{} unit=U{n} stage=unit written=nothing routed=owner-batch",
                        stops.len() + 1
                    ));
                    continue;
                }
                run.write(&format!("U{n}.txt"), prose.report("benign", line));
                if n % 2 == 0 {
                    run.write(
                        &format!("V-U{n}-1.txt"),
                        prose.report(["CONFIRMED", "REFUTED"][n % 4 / 2], line),
                    );
                }
                if n % 15 == 0 {
                    run.write(
                        &format!("X-accuracy-R{}-{}.txt", first / cluster + 1, n / 15),
                        prose.report("sound", line),
                    );
                }
            }
            run.write(&format!("specs/part-{}.json", first / cluster + 1), json!(specs).to_string());
        }
        if self == Self::Odd {
            (0..20_000)
                .for_each(|n| run.write(&format!("mechanical/items/{}/{n}.md", n / 500), prose.words(100)));
            run.write(
                "U0.txt",
                format!("VERDICT: benign {}\nEVIDENCE: none\nOPEN: none\n", prose.words(1000).repeat(7000)),
            );
        }
        run.write("mechanical/changelog.md", source);
        run.write("BRIEF.md", BRIEF);
        run.write("UNIT-LOG.txt", "");
        run.log(&stops.iter().map(String::as_str).collect::<Vec<_>>());
        run.record();
        run.ok(&["batch"]);
        run
    }
}
