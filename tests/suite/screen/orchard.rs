//! A small invented run with every state and every kind of question in it.

use std::fs::File;
use std::ops::Deref;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde_json::json;

use super::terminal::{Terminal, unitboard};
use crate::support::Scratch;

const LOG: &str = "\
2031-03-04 STOP-1 unit=CL2.0-02 stage=report-write written=partial routed=owner-batch
2031-03-04 NORESULT unit=CL2.0-03 cause=undetermined
2031-03-04 HELD unit=CL2.1-01 reason=owner
";

const BATCH: &str = "\
# orchard owner batch (2031-03-04)

## Answered

## Open

- **B1. STOP-1, unit CL2.0-02.** A hook stopped it halfway through the pruning notes.
  Evidence: UNIT-LOG.txt line 1, CL2.0-02.txt (partial).
  Options: (a) you name a different scope, (b) you do the work, (c) hold.
  Recommendation: (c).

- **B2. NORESULT, unit CL2.0-03.** Nothing came back.
  Evidence: UNIT-LOG.txt line 2.
  Options: (a) release it for one unchanged re-run, (b) count it as a stop, (c) hold.
  Recommendation: (c).

- **B3. HELD, unit CL2.1-01, owner.** You kept the frost alarms back.
  Evidence: UNIT-LOG.txt line 3.
  Options: (a) release it, (b) hold.
  Recommendation: (b).

- **B4. Gaps from run R1, topic water (2 gaps).**
  G-R1-1: Who calls the old sprinkler timer?
  G-R1-2: Is the rain gauge read in litres anywhere?
  Evidence: gaps/R1.json.
  Options: (a) approve the topic, (b) approve named ids, (c) hold.
  Recommendation: (c).
  Depends on: B1.

- **B5. Gaps from run R1 over stopped or held scope.**
  G-R1-3 (marked): What do the pruning notes change?
  G-R1-4 (flagged): Do ladders have a new height limit?
  Evidence: gaps/R1.json.
  Options: (a) approve by id, (b) hold.
  Recommendation: (b).

- **B6. Re-run of run R1.** The brief changed after the pilot.
  Evidence: CL2.0-01.txt.
  Options: (a) re-run the reported units you name, (b) keep the reports, (c) hold.
  Recommendation: (c).

- **B7. Which season is the upgrade for?** The plan names two.
";

pub struct Orchard(Scratch);

impl Deref for Orchard {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.0
    }
}

impl Orchard {
    pub fn new() -> Self {
        let mut orchard = Scratch::empty();
        orchard.run = orchard.home.join("orchard");
        let entries: String = (1..=14).map(|n| format!("- change {n} to the orchard\n")).collect();
        orchard.write("mechanical/changelog.md", &entries);
        for (release, units, first) in [("2.0", 4, 1), ("2.1", 3, 9)] {
            let spec = |n: u32| {
                let lines = [first + 2 * n, first + 2 * n + 1];
                json!({"kind": "cl", "id": format!("CL{release}-0{}", n + 1), "release": release, "lines": lines})
            };
            let specs = json!((0..units).map(spec).collect::<Vec<_>>());
            orchard.write(&format!("specs/cl-{release}.json"), specs.to_string());
        }
        let gap = |n: u32, topic: &str, title: &str| {
            json!({"id": format!("G-R1-{n}"), "title": title, "topic": topic, "question": format!("{title}?"),
                   "priority": 2, "covers_held": n > 2, "dropped": []})
        };
        let gaps = [
            gap(1, "water", "Timer"),
            gap(2, "water", "Gauge"),
            gap(3, "tools", "Pruning"),
            gap(4, "tools", "Ladders"),
        ];
        orchard.write("gaps/R1.json", json!(gaps).to_string());
        let files = [
            ("UNIT-LOG.txt", LOG),
            ("OWNER-QUESTIONS.md", BATCH),
            ("owner/R1-marked-gaps.txt", "G-R1-3\n"),
            ("owner/R1-second-read.tsv", "G-R1-1\tCLEAR\nG-R1-2\tCLEAR\nG-R1-3\tCOVERS\nG-R1-4\tCLEAR\n"),
            (
                "CL2.0-01.txt",
                "VERDICT: breaking. The gate code moved.\n\nEVIDENCE: changelog.md:2\n\nOPEN: none\n",
            ),
            ("CL2.0-02.txt", "VERDICT: unfinished\n\nOPEN:\nSTOPPED: policy hook\n"),
            (
                "CL2.0-04.txt",
                "VERDICT: benign. Only labels changed.\n\nEVIDENCE: changelog.md:7\n\nOPEN: none\n",
            ),
            ("CL2.1-02.txt", "VERDICT: benign so far\n"),
            (
                "V-CL2.0-01-1.txt",
                "VERDICT: CONFIRMED. The gate is called twice.\nEVIDENCE: CL2.0-01\nOPEN: none\n",
            ),
            ("V-CL2.0-01-2.txt", "VERDICT: REFUTED. Nobody reads it.\nEVIDENCE: CL2.0-01\nOPEN: none\n"),
            ("X-accuracy-R1-1.txt", "VERDICT: no corrections\nEVIDENCE: both reports\nOPEN: none\n"),
        ];
        // Distinct times, so that the activity feed has one order.
        for ((name, text), age) in files.into_iter().zip((0..files.len() as u64).rev()) {
            orchard.write(name, text);
            let written = SystemTime::now() - Duration::from_secs(age);
            File::open(orchard.run.join(name)).unwrap().set_modified(written).unwrap();
        }
        orchard.record();
        Self(orchard)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.run.join(name)
    }

    pub fn start(&self, arguments: &[&str], columns: u16, rows: u16) -> Terminal {
        Terminal::start(unitboard(&self.home).args(arguments), columns, rows)
    }

    /// The dashboard, once everything has been read.
    pub fn dashboard(&self, columns: u16, rows: u16) -> Terminal {
        let mut terminal = self.start(&["orchard"], columns, rows);
        terminal.sees("inputs ok · specs ok").sees("CONFIRMED");
        terminal
    }
}
