//! The coverage statement and the whole job's check.

use serde_json::json;

use super::{has, import, json_of, returned, small_job};
use crate::support::{Scratch, WHOLE};

fn finished() -> Scratch {
    let run = small_job();
    for id in ["CL1.0-01", "CL1.0-02", "CL1.0-03", "V-CL1.0-01-1", "X-accuracy-R1-1", "X-completeness-R1"] {
        run.write(&format!("{id}.txt"), WHOLE);
    }
    let claim = "breaks <b>all</b>\n## Held\x1b[2J";
    let units = json!([{"unit": "CL1.0-01", "non_benign": [claim], "verdicts": [{"verdict": "CONFIRMED"}]},
        {"unit": "CL1.0-02", "non_benign": []}, {"unit": "CL1.0-03", "non_benign": []}]);
    import(&run, &returned("R1", json!({"units": units, "critics": [{"report": "X-accuracy-R1-1.txt"}]})));
    run
}

#[test]
fn a_late_stop_reaches_the_statement_and_claims_stay_text() {
    let run = finished();
    run.ok(&["coverage"]);
    has(
        &run.read("COVERAGE.md"),
        &[
            "Every unit is covered",
            &run.ok(&["ledger"]),
            "confirmed (1)\n\n- CL1.0-01: breaks \\<b>all\\</b> ## Held␛",
        ],
    );
    run.ok(&["stop", "CL1.0-01"]);
    let words = [
        "Coverage is partial",
        "2 of 3 units",
        "whole report counts as reported, and is not used",
        "Not covered: CHANGELOG.md line 2.",
        "Read it as clean: V-CL1.0-01-1, X-accuracy-R1-1",
        "## Findings confirmed\n\nNone.",
        "left unverified (1)",
    ];
    has(&run.ok(&["coverage"]), &words);
    run.append("mechanical/CHANGELOG.md", "x");
    run.refused(&["coverage"], 1, "changed since the freeze");
}

#[test]
fn no_coverage_is_claimed_for_unrun_or_absent_units_or_over_a_stop() {
    has(
        &small_job().ok(&["coverage"]),
        &["Coverage cannot be claimed", "CL1.0-03: no report, and no logged cause"],
    );
    has(
        &Scratch::with_units(&[]).ok(&["coverage"]),
        &["Coverage cannot be claimed", "the work list is empty"],
    );
    let run = Scratch::with_specs(
        json!([{"kind": "issue", "id": "A", "n": 1}, {"kind": "issue", "id": "B", "n": 1}]),
    );
    run.write("B.txt", WHOLE);
    run.ok(&["stop", "A"]);
    has(&run.ok(&["coverage"]), &["0 of 2 units", "over the same pointers, and not used: B"]);
}

#[test]
fn check_says_what_it_cannot_tell() {
    let said = finished().ok(&["check"]);
    has(
        &said,
        &[
            "ok   the ledger is clean",
            "?    the repository is unchanged",
            "?    transcripts were read",
            "no file can show",
        ],
    );
}

#[test]
fn each_item_of_the_check_fails_for_its_own_fault() {
    let on_record = |run: &Scratch, name: &str, text: String| {
        run.write(name, text);
        run.record();
    };
    type Damage<'a> = &'a dyn Fn(&Scratch);
    let faults: [(&str, Damage); 10] = [
        ("specs are", &|run| {
            on_record(run, "specs/cl.json", run.read("specs/cl.json").replacen("{", "{\"hint\":1,", 1))
        }),
        ("each source item", &|run| {
            on_record(run, "mechanical/CHANGELOG.md", run.read("mechanical/CHANGELOG.md") + "- four\n")
        }),
        ("the brief", &|run| run.write("templates/cl.md", "{{nothing}}")),
        ("each claim", &|run| run.write("V-CL1.0-01-1.txt", "")),
        ("the pilot", &|run| run.log(&["RERUN-1 unit=CL1.0-01 as=R2"])),
        ("the repository", &|run| {
            run.write("repo/head-before.txt", "a\n");
            run.write("repo/head-after-R1.txt", "b\n");
        }),
        ("every stop", &|run| run.append("CL1.0-02.txt", "STOPPED: reviewer\n")),
        ("transcripts", &|run| {
            run.log(&["HELD unit=CL1.0-02 reason=owner", "RELEASED unit=CL1.0-02 by=owner"])
        }),
        ("the owner's batch", &|run| run.log(&["NORESULT unit=X-accuracy-R1-2"])),
        ("the ledger", &|run| run.write("CL1.0-02.txt", "VERDICT: half")),
    ];
    for (name, spoil) in faults {
        let run = finished();
        spoil(&run);
        run.refused(&["check"], 1, "1 of 10 checks failed");
        let items = json_of(&run, &["check", "--json"]);
        let failed = items.as_array().unwrap().iter().find(|item| item["standing"] == "failed").unwrap();
        assert!(failed["name"].as_str().unwrap().starts_with(name), "{name}: {failed}");
    }
}

#[test]
fn the_skill_cites_only_commands_and_flags_that_exist() {
    let run = Scratch::empty();
    let skill = run.ok(&["skill"]);
    let mut cited = 0;
    for line in skill.lines().filter_map(|line| line.strip_prefix("unitboard ")) {
        let words: Vec<&str> = line.split("  ").next().unwrap().split(' ').collect();
        let help = run.ok(&[&words[..if words[0] == "gaps" { 2 } else { 1 }], &["--help"]].concat());
        has(&help, &Vec::from_iter(words.into_iter().filter(|word| word.starts_with("--"))));
        cited += 1;
    }
    assert!(cited > 10);
}

#[test]
fn the_statement_has_what_the_critics_corrected_and_missed_and_what_units_left_open() {
    let run = small_job();
    ["CL1.0-01", "CL1.0-02", "X-accuracy-R1-1"].iter().for_each(|id| run.write(&format!("{id}.txt"), WHOLE));
    let units = json!([{"unit": "CL1.0-01", "non_benign": [], "open": ["None.", "who calls it"]}]);
    let critics = json!([{"report": "X-accuracy-R1-1.txt", "corrections": ["line 2 is *not* benign"]}]);
    import(&run, &returned("R1", json!({"units": units, "critics": critics})));
    let words = [
        "critics (1)\n\n- line 2 is \\*not\\* benign (X-accuracy-R1-1)",
        "could not determine (1)\n\n- CL1.0-01: who calls it",
        "having read these reports: CL1.0-02.",
    ];
    has(&run.ok(&["coverage"]), &words);
    run.ok(&["stop", "X-accuracy-R1-1"]);
    let statement = run.ok(&["coverage"]);
    assert!(!statement.contains("Corrections") && statement.contains("these reports: CL1.0-01, CL1.0-02."));
}

#[test]
fn a_report_written_after_its_stop_fails_the_check() {
    let run = small_job();
    run.ok(&["stop", "CL1.0-01"]);
    run.write("CL1.0-01.txt", WHOLE);
    has(&run.run(&["check"]).stdout, &["FAIL every stop", "UNIT-LOG.txt:1: CL1.0-01 had written nothing"]);
}
