//! The batch, the gaps, and what answers allow.

use std::process::Command;

use serde_json::json;

use super::{has, ids, import, json_of, outside, returned, small_job, specs};
use crate::support::{Ran, Scratch, WHOLE};

fn with_gaps() -> Scratch {
    let run = small_job();
    let gap = |n: u32, topic: &str, question: &str, covers_held: bool| json!({"id": format!("G-R1-{n}"), "topic": topic, "question": question, "covers_held": covers_held});
    let gaps = [
        gap(1, "api", "One?", false),
        gap(2, "api", "Two?", true),
        gap(3, "docs", "Three?", false),
        gap(4, "api", "See CL1.0-01.txt.", false),
    ];
    import(&run, &returned("R1", json!({"stopped": ["CL1.0-01"], "gaps_for_owner": gaps})));
    assert_eq!(run.ok(&["gaps", "mark", "R1"]), "Marked: G-R1-4.\n");
    outside(&run, "read.tsv", "G-R1-1\tCLEAR\r\nG-R1-2\tclear\r\n\r\nG-R1-3\tCLEAR\r\nG-R1-4\tCLEAR");
    run.ok(&["gaps", "second-read", "R1", "read.tsv"]);
    run
}

#[test]
fn gaps_are_derived_in_rounds_and_each_only_once() {
    let run = with_gaps();
    run.refused(&["gaps", "derive", "R1"], 1, "no approved gap is left");
    run.ok(&["answer", "GAPS:R1:api", "--option", "a"]);
    assert_eq!(
        json_of(&run, &["next", "--json"]),
        json!([{"question": "GAPS:R1:api", "step": "derive the gaps"}])
    );
    has(&run.ok(&["next", "GAPS:R1:api"]), &["G-R1-2 is flagged", "G-R1-4 is marked"]);
    run.ok(&["answer", "GAPS:R1:docs", "--option", "a"]);
    run.ok(&["gaps", "derive", "R1"]);
    assert_eq!([ids(&specs(&run, "gaps-R1")), ids(&specs(&run, "gaps-R1-2"))], [["G-R1-1"], ["G-R1-3"]]);
    run.refused(&["gaps", "derive", "R1"], 1, "no approved gap is left");
    has(&run.ok(&["ledger"]), &["specs=5 "]);
    has(&run.ok(&["prompt", "G-R1-3"]), &["G-R1-3 in ", "/gaps/R1.json"]);
}

#[test]
fn an_approval_with_no_receipt_needs_the_leads_word_and_never_beats_a_no() {
    let run = with_gaps();
    run.ok(&["answer", "GAPS:R1:docs", "--option", "c"]);
    run.write("owner/R1-approved-topics.txt", "api\ndocs\n");
    run.refused(&["gaps", "derive", "R1"], 1, "G-R1-1 is approved with no receipt");
    run.write("owner/R1-approved-gaps.txt", "G-R1-4\n");
    run.refused(&["gaps", "derive", "R1", "--unverified"], 1, "G-R1-4 is marked");
    run.write("owner/R1-approved-gaps.txt", "");
    run.ok(&["gaps", "derive", "R1", "--unverified"]);
    assert_eq!(ids(&specs(&run, "gaps-R1")), ["G-R1-1"]);
    assert_eq!(json_of(&run, &["list", "gaps-R1", "--json"])["specs"], json!([]));
}

#[test]
fn a_mark_survives_how_it_was_saved_and_a_mistyped_one_is_refused() {
    let run = with_gaps();
    run.ok(&["answer", "GAPS:R1:docs", "--option", "a"]);
    run.refused(&["gaps", "mark", "R1", "G-R1-9"], 1, "\"G-R1-9\" is no gap of run R1");
    run.write("owner/R1-marked-gaps.txt", "G-R1-33\n");
    run.refused(&["gaps", "derive", "R1"], 1, "R1-marked-gaps.txt:1");
    run.write("owner/R1-marked-gaps.txt", "\u{feff}G-R1-3 \r\n");
    run.refused(&["gaps", "derive", "R1"], 1, "G-R1-3 is marked");
    assert_eq!(run.ok(&["gaps", "mark", "R1", "g-r1-1"]), "Marked: G-R1-1, G-R1-3, G-R1-4.\n");
}

#[test]
fn a_second_read_names_every_gap_once_and_lapses_when_more_is_held() {
    let run = with_gaps();
    run.ok(&["answer", "GAPS:R1:docs", "--option", "a"]);
    run.ok(&["stop", "CL1.0-02"]);
    run.refused(&["gaps", "derive", "R1"], 1, "the held list has grown since this second read: CL1.0-02");
    for (text, fault) in [
        ("G-R1-1\tCLEAR\n", "G-R1-2 is not named (and 2 more)"),
        ("G-R1-1\tfine\n", "bad.tsv:1"),
        ("G-R1-1\tCLEAR\nG-R1-1\tCOVERS\n", "named twice"),
    ] {
        outside(&run, "bad.tsv", text);
        run.refused(&["gaps", "second-read", "R1", "bad.tsv"], 1, fault);
    }
    run.ok(&["gaps", "second-read", "R1", "read.tsv"]);
    run.ok(&["gaps", "derive", "R1"]);
}

#[test]
fn a_gaps_file_is_checked_and_recorded_once_wherever_it_lies() {
    let run = small_job();
    outside(&run, "g.json", r#"[{"id":"7","topic":"t","covers_held":false}]"#);
    run.refused(&["gaps", "record", "R1", "g.json"], 1, "entry 1 has the id");
    run.write("gaps/R1.json", "[ ]");
    run.refused(&["gaps", "mark", "R1"], 1, "not recorded");
    run.ok(&["gaps", "record", "R1"]);
    run.refused(&["gaps", "record", "R1"], 2, "already recorded");
    run.ok(&["ledger"]);
}

#[test]
fn an_owner_spec_carries_the_words_exactly_and_a_stop_allows_one() {
    let run = small_job();
    run.ok(&["stop", "CL1.0-01"]);
    run.refused(&["rescope", "STOP-1"], 1, "STOP-1 has no answer");
    run.ok(&["answer", "STOP-1", "--option", "c", "--words", "hold"]);
    run.refused(&["rescope", "STOP-1", "--unverified"], 1, "did not choose to re-scope");
    run.refused(&["next", "STOP-1"], 1, "leaves nothing to do");

    let words = "only\tC:\\new {{brief}} \"a\" (b) ## c ";
    run.ok(&["answer", "STOP-1", "--option", "a", "--words", words]);
    let owner = |scope: &str, unit: &str| json!([{"kind": "owner", "id": "OW-7", "unit": unit, "scope": scope, "answer": "STOP-1"}]);
    for (spec, fault) in [
        (owner("only\tC:\\new {{brief}} \"a", "CL1.0-01"), "not the owner's words"),
        (owner(words, "CL1.0-02"), "not a logged stop of CL1.0-02"),
    ] {
        outside(&run, "owner.json", spec.to_string());
        run.refused(&["add", "owner.json"], 1, fault);
    }
    run.ok(&["next", "STOP-1"]);
    assert_eq!(specs(&run, "owner-1")[0]["scope"], words);
    has(&run.ok(&["prompt", "OW-1"]), &[&format!(": {words}\n")]);
    run.refused(&["rescope", "STOP-1"], 1, "already has the owner spec OW-1");
    outside(&run, "owner.json", owner(words, "CL1.0-01").to_string());
    run.refused(&["add", "owner.json"], 1, "already has the owner spec OW-1");
    run.ok(&["ledger"]);
}

#[test]
fn a_rescope_found_in_the_file_needs_the_leads_word() {
    let run = small_job();
    run.ok(&["stop", "CL1.0-01"]);
    run.ok(&["batch"]);
    run.answer_by_hand("STOP-1, unit CL1.0-01", "names only");
    run.refused(&["next", "B1"], 1, "may say no: \"names only\"");
    run.refused(&["rescope", "B1"], 1, "may say no");
    has(&run.ok(&["rescope", "B1", "--unverified"]), &["OW-1"]);
}

#[test]
fn next_releases_logs_a_stop_and_logs_a_rerun_that_one_launch_may_use() {
    let run = small_job();
    run.write("CL1.0-03.txt", WHOLE);
    let units = json!([{"unit": "CL1.0-03", "non_benign": []}]);
    import(&run, &returned("R1", json!({"no_result": ["CL1.0-01", "CL1.0-02"], "units": units})));
    has(&run.ok(&["batch", "--rerun", "R1", "--why", "An old brief."]), &["B3. Re-run of run R1", "3 open"]);
    run.ok(&["answer", "B1", "--option", "a"]);
    run.ok(&["answer", "B2", "--option", "b"]);
    run.ok(&["answer", "B3", "--option", "a", "--ids", "CL1.0-03"]);
    run.ok(&["next", "B1", "B2", "B3"]);
    has(
        &run.events()[2..].join("\n"),
        &["RELEASED unit=CL1.0-01 by=owner", "STOP-1 unit=CL1.0-02", "RERUN-1 unit=CL1.0-03 as=R2"],
    );
    run.log(&["RERUN-1 unit=CL1.0-03 as=R3", "RERUN-2 unit=CL1.0-03 as=R4"]);
    for (tag, runs) in [("R2", &["CL1.0-01", "CL1.0-03"][..]), ("R3", &["CL1.0-01"]), ("R4", &["CL1.0-01"])] {
        assert_eq!(
            ids(json_of(&run, &["list", "cl", "--tag", tag, "--json"])["specs"].as_array().unwrap()),
            runs
        );
    }
}

#[test]
fn the_batch_check_names_each_fault() {
    let run = with_gaps();
    run.refused(&["batch", "--check"], 1, "STOP-1 has no entry");
    run.ok(&["batch"]);
    run.ok(&["batch", "--check"]);
    let batch = run.read("OWNER-QUESTIONS.md");
    for (from, to, fault) in [
        ("UNIT-LOG.txt:1", "UNIT-LOG.txt:2", "that file has 1 line"),
        ("gaps/R1.json", "gaps/R9.json", "gaps/R9.json, which does not exist"),
        ("Recommendation: (c) hold", "Recommendation: (b)", "does not recommend hold"),
        ("Three?", "Something like three?", "the question of G-R1-3 in full"),
        ("Recommendation: (c) hold.", "Recommendation: (c) hold. Depends on: B2.", "B1 comes before B2"),
        ("## Open\n", "## Open\n- **B9. Ship it?** Soon.\n", "B9 gives no evidence"),
    ] {
        run.write("OWNER-QUESTIONS.md", batch.replacen(from, to, 1));
        run.refused(&["batch", "--check"], 1, fault);
    }
    run.write("OWNER-QUESTIONS.md", format!("{batch}\n- **B9. STOP-1, unit CL1.0-01.** Again.\n"));
    run.refused(&["batch", "--check"], 1, "B9 asks what an earlier entry asks");
}

#[test]
fn a_late_stop_marks_the_gaps_that_name_its_unit_even_those_approved_by_id() {
    let run = small_job();
    let gap = |n: u32| json!({"id": format!("G-R1-{n}"), "topic": "api", "question": format!("Was CL1.0-0{n} right?"), "covers_held": false});
    super::import(&run, &super::returned("R1", json!({"gaps_for_owner": [gap(1), gap(2)]})));
    outside(&run, "read.tsv", "G-R1-1\tCLEAR\nG-R1-2\tCLEAR\n");
    run.ok(&["gaps", "mark", "R1"]);
    run.ok(&["gaps", "second-read", "R1", "read.tsv"]);
    run.ok(&["answer", "GAPS:R1:api", "-o", "b", "--ids", "G-R1-1", "G-R1-2"]);
    has(&run.ok(&["stop", "CL1.0-01"]), &["now marked: G-R1-1"]);
    run.log(&["STOP-2 unit=CL1.0-02"]);
    run.ok(&["gaps", "second-read", "R1", "read.tsv"]);
    run.refused(&["gaps", "derive", "R1"], 1, "G-R1-2 is marked");
}

#[test]
fn next_takes_several_questions_whose_gaps_one_step_derives() {
    let run = small_job();
    let gap = |n: u32| json!({"id": format!("G-R1-{n}"), "topic": format!("t{n}"), "question": "So?", "covers_held": false});
    super::import(&run, &super::returned("R1", json!({"gaps_for_owner": [gap(1), gap(2)]})));
    outside(&run, "read.tsv", "G-R1-1\tCLEAR\nG-R1-2\tCLEAR\n");
    run.ok(&["gaps", "mark", "R1"]);
    run.ok(&["gaps", "second-read", "R1", "read.tsv"]);
    run.ok(&["batch"]);
    ["B1", "B2"].iter().for_each(|question| drop(run.ok(&["answer", question, "-o", "a"])));
    run.refused(&["next", "B1", "B9"], 1, "B9");
    has(&run.ok(&["next", "B1", "B2"]), &["G-R1-1, G-R1-2"]);
}

#[test]
fn a_line_has_the_date_that_the_date_command_gives_in_each_time_zone() {
    // At any moment, one of each pair is on another day than UTC.
    let zones = ["Pacific/Kiritimati", "Pacific/Pago_Pago", "<+14>-14", "<-11>11"];
    for zone in zones.map(Some).into_iter().chain([None]) {
        let run = Scratch::with_units(&["U1"]);
        let in_zone = |command: &mut Command| {
            Ran::from(command.env_remove("TZ").envs(zone.map(|zone| ("TZ", zone)))).stdout[..10].to_owned()
        };
        let date = || in_zone(Command::new("date").arg("+%F"));
        let (before, logged, after) = (date(), in_zone(&mut run.command(&["hold", "U1"])), date());
        assert!(logged == before || logged == after, "{zone:?}: {logged}, on {before}");
    }
}
