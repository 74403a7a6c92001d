//! What may start, the pilot, the repository, and a stop of the lead's own work.

use serde_json::json;

use super::{git, has, ids, import, json_of, outside, returned, small_job};
use crate::support::{Scratch, WHOLE};

#[test]
fn the_launch_list_leaves_out_what_is_held_overlapping_or_done() {
    let spec = |id, line: u32| json!({"kind": "cl", "id": id, "release": "1.0", "lines": [line]});
    let run = Scratch::with_specs(json!([
        spec("A", 2),
        spec("B", 2),
        spec("C", 3),
        spec("D", 4),
        spec("X-ray", 1)
    ]));
    run.write("C.txt", WHOLE);
    has(&run.run(&["list", "a"]).stderr, &["listed to run again: C"]);
    run.log(&["STOP-1 unit=A"]);
    let ran = run.run(&["list", "specs/a.json"]);
    let lines: Vec<&str> = ran.stdout.lines().collect();
    assert_eq!(lines[..2], [r#"held=["A","B","X-ray"]"#, r#"not relaunched, reported already: ["C"]"#]);
    assert_eq!(ids(&serde_json::from_str::<Vec<_>>(lines[2]).unwrap()), ["D"]);
    has(&ran.stderr, &["B shares cl:2 with the stopped A"]);
    assert_eq!(
        json_of(&run, &["list", "a", "--json", "--prompts"])["prompts"],
        json!({"D": run.ok(&["prompt", "D"])})
    );
}

#[test]
fn the_launch_list_refuses_a_gaps_file_a_used_tag_changed_inputs_and_an_unknown_kind() {
    let run = small_job();
    import(&run, &returned("R1", json!({})));
    run.refused(&["list", "gaps/R1.json"], 1, "there is no cluster");
    run.refused(&["list", "cl", "--tag", "R1"], 1, "the tag R1 has been used");
    run.append("mechanical/CHANGELOG.md", "- four\n");
    run.refused(&["list", "cl"], 1, "changed since the freeze");
    let run = Scratch::with_specs(json!([{"kind": "raw", "id": "A"}]));
    run.refused(&["list", "a"], 1, "A is of the kind \"raw\"");
    run.refused(&["prompt", "A"], 1, "no template for the kind \"raw\"");
}

#[test]
fn a_printed_prompt_is_the_one_that_a_launch_sends() {
    let run = Scratch::empty();
    run.ok(&["demo", "run", "--headless"]);
    let saved = std::fs::read_dir(run.run.join("runs/R1/prompts")).unwrap();
    let names: Vec<String> = saved.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    for prefix in ["CL", "V-"] {
        let name = names.iter().find(|name| name.starts_with(prefix)).unwrap();
        assert_eq!(
            run.ok(&["prompt", name.strip_suffix(".md").unwrap()]),
            run.read(&format!("runs/R1/prompts/{name}"))
        );
    }
}

#[test]
fn the_pilot_passes_once_it_has_run_and_two_reports_are_read_as_they_are() {
    let run = small_job();
    run.refused(&["pilot"], 1, "the pilot has not run CL1.0-01");
    run.refused(&["pilot", "--read", "CL1.0-01"], 1, "has no whole report");
    run.write("CL1.0-01.txt", WHOLE);
    run.write("CL1.0-02.txt", WHOLE);
    run.write("CL1.0-03.txt", "VERDICT: x\nOPEN:\nSTOPPED: reviewer\n");
    run.refused(&["pilot"], 1, "CL1.0-03.txt:3: it says STOPPED");
    run.ok(&["stop", "CL1.0-03"]);
    has(&run.ok(&["pilot", "--read", "CL1.0-01"]), &["does not pass yet"]);
    run.refused(&["pilot"], 1, "--read CL1.0-02`");
    run.ok(&["pilot", "--read", "CL1.0-02"]);
    run.ok(&["pilot"]);
    run.write("V-CL1.0-01-1.txt", "Looking.\n");
    run.refused(&["pilot"], 1, "have not finished: V-CL1.0-01-1");
    run.write("V-CL1.0-01-1.txt", "VERDICT: REFUTED\n");
    run.append("CL1.0-01.txt", "More.\n");
    run.refused(&["pilot"], 1, "needs 2 reports read, and has 1");
}

#[test]
fn a_commit_a_new_file_and_a_further_edit_are_each_seen_and_can_be_accepted() {
    let run = Scratch::empty();
    outside(&run, "repo/a.md", "- one\n");
    git(&run, &["init", "-q"]);
    git(&run, &["add", "."]);
    git(&run, &["commit", "-qm", "one"]);
    outside(&run, "repo/a.md", "- edited\n");
    run.ok(&["init", "run", "--repo", "repo", "--changelog", "a.md"]);
    let index = std::fs::read(run.home.join("repo/.git/index")).unwrap();
    has(&run.ok(&["repo"]), &["Recorded"]);
    has(&run.ok(&["repo", "--after", "R1"]), &["unchanged"]);
    assert!(std::fs::read(run.home.join("repo/.git/index")).unwrap() == index);
    run.refused(&["repo", "--accept", "mine"], 1, "does not differ");

    outside(&run, "repo/a.md", "- edited again\n");
    run.refused(&["repo"], 1, "uncommitted edits have changed");
    outside(&run, "repo/new", "");
    run.refused(&["repo"], 1, "status has changed: ?? new");
    git(&run, &["commit", "-qm", "two", "--allow-empty"]);
    run.refused(&["repo"], 1, "HEAD has moved");
    let head = run.read("repo/head-before.txt");
    run.ok(&["repo", "--accept", "I did it"]);
    run.ok(&["repo"]);
    assert_eq!(run.read("repo/earlier-1/head-before.txt"), head);
    has(&run.ok(&["coverage"]), &["HEAD has moved", "\"I did it\""]);
}

#[test]
fn a_stop_of_the_leads_drafting_moves_the_partial_and_holds_what_is_named() {
    let run = small_job();
    let draft = outside(&run, "repo/notes.md", "half a sen");
    run.refused(&["stop-draft", "--partial", "repo/notes.md", "--hold", "U9"], 1, "U9 is in no spec");
    run.refused(&["stop-draft", "--partial", "run/UNIT-LOG.txt"], 1, "the run's own records");
    run.ok(&["stop-draft", "--partial", "repo/notes.md", "--hold", "CL1.0-02"]);
    run.ok(&["stop-draft"]);
    assert_eq!((draft.exists(), &*run.read("partials/lead-STOP-1-notes.md")), (false, "half a sen"));
    let events = [
        "STOP-1 unit=lead stage=drafting written=partial",
        "HELD unit=CL1.0-02 reason=owner",
        "STOP-2 unit=lead stage=drafting written=nothing",
    ];
    has(&run.events().join("\n"), &events);
    has(
        &run.read("OWNER-QUESTIONS.md"),
        &["B1. STOP-1, unit lead", "partials/lead-STOP-1-notes.md", "B2. STOP-2"],
    );
    has(&run.ok(&["ledger"]), &["stopped=0 held=1"]);
}

#[test]
fn the_launch_list_names_a_stop_that_its_specs_cannot_be_compared_with() {
    let run = Scratch::with_specs(
        json!([{"kind": "cl", "id": "A", "lines": [2]}, {"kind": "issue", "id": "B", "n": 1}]),
    );
    run.ok(&["stop", "A"]);
    has(&run.run(&["list", "a"]).stderr, &["compare some of these specs with STOP-1 (A)"]);
}
