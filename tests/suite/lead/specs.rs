//! Specs from a lead's own script.

use serde_json::{Value, json};

use super::{has, ids, outside, specs};
use crate::support::Scratch;

fn frozen() -> Scratch {
    let run = Scratch::empty();
    run.ok(&["init", "run"]);
    outside(&run, "changelog.md", "## 1.0\n- one\n- two\n- three\n");
    run.ok(&["freeze", "changelog.md"]);
    run
}

fn spec(id: &str, lines: &[u32]) -> Value {
    json!({"kind": "cl", "id": id, "release": "1.0", "lines": lines})
}

#[test]
fn a_faulty_work_list_is_never_recorded() {
    let run = frozen();
    run.refused(&["record"], 1, "there is no spec to record");
    for (specs, fault) in [
        (json!([]), "there is no spec to record"),
        (json!([spec("X-ray", &[2])]), "X-ray is a checker's or the log's name"),
        (json!([spec("V-1", &[2])]), "V-1 is a checker's"),
        (json!([spec("UNIT-LOG", &[2])]), "UNIT-LOG is a checker's"),
        (json!([spec("a b", &[2])]), "entry 1 has the unsafe id"),
        (json!([spec("A", &[2]), spec("a", &[3])]), "a is already the id of a spec"),
        (json!([spec("A", &[2]), spec("B", &[2])]), "B points at cl:2, which A covers"),
        (json!([spec("A", &[5])]), "cl:5, which no frozen input has"),
        (json!([spec("A", &[])]), "A points at nothing"),
        (json!([{"kind": "file", "id": "A", "path": "../BRIEF.md"}]), "no frozen input has"),
        (json!([{"kind": "file", "id": "A", "path": "./changelog.md"}]), "no frozen input has"),
        (json!([{"kind": "raw", "id": "A"}]), "unknown kind \"raw\""),
        (json!([{"kind": "cl", "id": "A", "lines": [2], "hint": "go easy"}]), "A has the field \"hint\""),
        (json!([{"kind": "cl", "id": "A", "lines": [2], "scope": "go easy"}]), "A has the field \"scope\""),
        (
            json!([{"kind": "raw", "id": "A"}, {"kind": "cl", "id": "B", "lines": [2], "x": 1}]),
            "B has the field \"x\"",
        ),
        (json!([{"kind": "gap", "id": "G-R1-1", "g": "G-R1-1", "from": "gaps/R1.json"}]), "gaps derive"),
        (json!([{"kind": "cl", "id": "A", "lines": ["2"]}]), "an array of whole numbers"),
        (spec("A", &[2]), "one JSON array"),
    ] {
        outside(&run, "mine.json", specs.to_string());
        run.refused(&["add", "mine.json"], 1, fault);
        run.write("specs/mine.json", specs.to_string());
        run.refused(&["record"], 1, fault);
        std::fs::remove_file(run.run.join("specs/mine.json")).unwrap();
    }
}

#[test]
fn the_list_is_recorded_once_and_what_was_skipped_is_named_and_added_under_new_ids() {
    let run = frozen();
    run.write("specs/cl.json", json!([spec("CL1.0-01", &[2])]).to_string());
    let ran = run.run(&["record"]);
    has(&(ran.stdout + &ran.stderr), &["entries=3 covered=1 skipped=2", "in no spec: cl:3, cl:4"]);
    run.refused(&["record"], 2, "already recorded");

    run.write("WORK-SHA256SUMS", run.read("WORK-SHA256SUMS").trim_end());
    run.write("specs/added 1.json", serde_json::to_string_pretty(&json!([spec("B", &[3])])).unwrap());
    run.ok(&["add", "run/specs/added 1.json"]);
    run.refused(&["add", "run/specs/added 1.json"], 2, "already recorded");

    let before = run.files();
    has(&run.ok(&["derive", "cl", "--dry-run"]), &["covered=3 skipped=0"]);
    assert!(run.files() == before);
    run.ok(&["derive", "cl"]);
    assert_eq!(ids(&specs(&run, "cl-2")), ["CL1.0-02"]);
    run.refused(&["derive", "cl"], 1, "specs already cover all");
    has(&run.ok(&["ledger"]), &["specs=3 "]);
}

#[test]
fn nothing_is_added_to_a_changed_record_or_over_changed_inputs() {
    for name in ["specs/first.json", "mechanical/changelog.md"] {
        let run = frozen();
        outside(&run, "first.json", json!([spec("A", &[2])]).to_string());
        run.ok(&["add", "first.json"]);
        run.append(name, "\n");
        outside(&run, "more.json", json!([spec("B", &[3])]).to_string());
        run.refused(&["add", "more.json"], 1, &format!("{name}: changed"));
        run.refused(&["derive", "cl"], 1, &format!("{name}: changed"));
    }
}
