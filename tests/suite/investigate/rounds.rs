//! Checkers, later rounds, and agents that do not come back.

use std::process::Stdio;

use super::*;
use crate::support::wait_until;

fn with_bands(band: &str) -> Case {
    let case = Case::new();
    case.set_up(&[&TWO_SURFACES, &["--band", band][..]].concat());
    case
}

#[test]
fn checkers_get_separate_inputs_and_agreement_is_weighed_in_code() {
    let case = Case::new();
    case.set_up(&[&TWO_SURFACES, &["--runtime", "boot.log", "--band", "deep"][..]].concat());
    let mut first = result(&[
        finding("It is halved.", "worker/bill.py:2"),
        finding("Tax is <b>added</b>.\n# Done", "api/cart.py:2"),
    ]);
    first["searched"] = json!([{"query": "git grep -n half", "tool": "git grep", "hits": 2}]);
    first["blockers"] = json!(["No manifests here."]);
    case.says("surface-1", first);
    case.says("V-surface-1-2", json!({"verdict": "REFUTED", "reasoning": "There is no tax."}));
    let conclusions: [(&str, &[&str]); 4] = [
        ("Twice read.", &["surface-1#1", "surface-2#1"]),
        ("Seen running.", &["surface-2#1", "runtime-1#1"]),
        ("Taxed.", &["surface-1#2"]),
        ("Made up.", &["surface-2#9"]),
    ];
    case.says("reconciler", reconciled(&conclusions, &[]));
    let answer = case.launch();
    let (top, rest) = answer.split_once("**Answer:**").unwrap();
    has(top, &["**Caution, refuted:** Taxed.", "**Caution, rests on no admitted claim:** Made up."]);
    has(
        rest,
        &[
            "counted more than once:** Twice read.",
            "evidence classes:** Seen running.",
            "What each could see",
            "No manifests here.",
        ],
    );
    lacks(rest, &["\n# Done", " <b>"]);

    let (claims, searches) =
        (case.read("runs/R1/inputs/X-reconciler-R1-1.json"), case.read("runs/R1/inputs/X-auditor-R1-1.json"));
    has(&claims, &["It is halved.", "It billed 2."]);
    lacks(&claims, &["git grep -n half", "REFUTED", "All covered"]);
    has(&searches, &["git grep -n half", "No manifests here."]);
    lacks(&searches, &["It is halved.", "The worker halves it."]);
    has(&case.prompt("V-surface-1-1"), &["It is halved.", "worker/bill.py:2"]);
    lacks(&case.prompt("V-surface-1-1"), &["Tax", "git grep -n half", "inputs/"]);
    has(&case.call_log(), &["V-runtime-1-1 artifacts boot.log \n"]);
    let run = unitboard::board::read(&case.dir()).unwrap();
    has(
        &run.note("surface-1").unwrap().lines.join("\n"),
        &["#1 measured: It is halved.", "REFUTED. There is no tax.", "Blockers"],
    );

    let calls = case.calls();
    assert_eq!((case.launch(), case.calls()), (answer, calls));
    has(&case.ok(&["ledger", "--strict"]), &["extra=0"]);
}

#[test]
fn a_shared_log_or_a_peek_is_not_corroboration() {
    let case = Case::new();
    case.put("repo/boot.log", "started\nbilled 2\n");
    case.set_up(&[&TWO_SURFACES, &["--runtime", "repo/boot.log"][..]].concat());
    case.says("surface-1", result(&[finding("It billed 2.", "boot.log:2")]));
    case.does(
        "surface-2",
        r#"echo "read $UNITBOARD_RUN_DIR/runtime-1.txt"; echo '{"permission_denials":[{}]}'"#,
    );
    case.says(
        "reconciler",
        reconciled(&[("A.", &["surface-1#1", "runtime-1#1"]), ("B.", &["surface-2#1", "runtime-1#1"])], &[]),
    );
    let answer = case.launch();
    has(
        &answer,
        &[
            "not corroboration:** A.",
            "met the other's output:** B.",
            "the transcript shows a denied tool call",
        ],
    );
    lacks(&answer, &["corroborated"]);
}

#[test]
fn the_band_caps_the_rounds_and_a_repeated_question_is_not_asked() {
    for (band, rounds) in [("normal", 2), ("deep", 3)] {
        let case = with_bands(band);
        for n in 1..=3 {
            let wanted =
                [("surface-1", &*format!("And {n}?")), ("surface-2", "Again?"), ("nobody", "Elsewhere?")];
            case.says(&format!("X-reconciler-R1-{n}"), reconciled(&[], &wanted));
        }
        has(
            &case.launch(),
            &[
                &format!("{rounds} of at most {rounds}"),
                &format!("not followed up:** And {rounds}?"),
                "Elsewhere?",
            ],
        );
        let later: Vec<_> =
            case.calls().into_iter().filter(|id| id.starts_with("surface") && id.contains("-r")).collect();
        let expected: &[&str] = if rounds == 2 {
            &["surface-1-r2", "surface-2-r2"]
        } else {
            &["surface-1-r2", "surface-1-r3", "surface-2-r2"]
        };
        assert_eq!(later, expected);
        lacks(&case.prompt("surface-1-r2"), &["It is halved."]);
    }
}

#[test]
fn a_stop_ends_the_rounds_until_the_owner_rescopes_it() {
    let case = with_bands("normal");
    case.does("surface-1", "exit 81");
    case.says(
        "reconciler",
        reconciled(&[], &[("surface-1", "Try again?"), ("surface-2", "Cover the API too?")]),
    );
    has(&case.launch(), &["**Incomplete:** surface-1 (stopped)"]);
    case.launch();
    assert_eq!(case.calls(), ["X-reconciler-R1-1", "surface-1", "surface-2"]);
    lacks(&case.read("runs/R1/inputs/X-reconciler-R1-1.json"), &["surface-1"]);
    case.choose("scope", "Only list the API's files.");
    has(&case.launch(), &["Child OW-1", "surface-1 (stopped)"]);
    has(&case.prompt("OW-1"), &["Question: Only list the API's files.\n"]);
    assert_eq!(case.calls(), ["OW-1", "X-reconciler-R1-1", "X-reconciler-R1-2", "surface-1", "surface-2"]);
}

#[test]
fn a_stop_in_a_later_round_takes_its_whole_slice_out_of_the_answer() {
    let case = with_bands("normal");
    case.says("reconciler", reconciled(&[], &[("surface-1", "Deeper?")]));
    case.does("surface-1-r2", "exit 80");
    let answer = case.launch();
    has(&answer, &["**Incomplete:** surface-1 (", "**Not used:** surface-1-r2"]);
    lacks(&answer, &["surface-1#1"]);
    assert_eq!(case.launch(), answer);
}

#[test]
fn a_no_result_waits_for_the_owner_and_a_stopped_reconciler_is_not_replaced() {
    let case = with_bands("normal");
    case.does("surface-1", "exit 3");
    case.does("X-reconciler-R1-1", "exit 81");
    has(&case.launch(), &["surface-1 (no-result)", "X-reconciler-R1-1 (stopped)", "**No answer:**"]);
    case.does("surface-1", "");
    case.launch();
    assert_eq!(case.calls().len(), 3);
    case.choose("release", "Run it again.");
    has(&case.launch(), &["surface-1#1, measured", "no other may take its place"]);
    assert_eq!(case.calls(), ["X-reconciler-R1-1", "surface-1", "surface-1", "surface-2"]);
}

#[test]
fn a_transient_fault_runs_once_more_and_a_stopped_refuter_refutes_nothing() {
    let case = with_bands("deep");
    case.does("surface-1", r#"rm "$here/surface-1.sh"; exit 75"#);
    case.does("V-surface-2-1", "exit 80");
    let answer = case.launch();
    has(&answer, &["surface-1#1, measured", "unverified: stopped"]);
    lacks(&answer, &["REFUTED"]);
}

#[test]
fn a_killed_launch_resumes_without_repeating_finished_children() {
    let case = with_bands("normal");
    case.does("X-reconciler-R1-1", "exec sleep 600");
    let mut launcher = case.command(&["launch"]).stdout(Stdio::null()).spawn().unwrap();
    wait_until("the reconciler starts", || case.calls().len() == 3);
    launcher.kill().unwrap();
    launcher.wait().unwrap();
    // What a child cited was checked when it came in, and stays so.
    case.put("repo/worker/bill.py", "");
    has(&case.launch(), &["X-reconciler-R1-1 (no-result)"]);
    case.does("X-reconciler-R1-1", "");
    case.choose("release", "It was only killed.");
    has(&case.launch(), &["**Answer:**", "surface-2#1, measured"]);
    assert_eq!(case.calls(), ["X-reconciler-R1-1", "X-reconciler-R1-1", "surface-1", "surface-2"]);
}

#[test]
fn a_history_child_that_searches_the_source_corroborates_nothing() {
    let case = Case::new();
    case.set_up(&["--surface", "api", "--history", "HEAD"]);
    let negative = |control| json!({"target": "tax", "control": control, "control_fired": true, "reach": "no reference to depth 1"});
    let mut said = result(&[]);
    said["not_found"] = json!([negative("git grep total"), negative("git log -S total")]);
    case.says("child", said);
    let conclusions: [(&str, &[&str]); 2] =
        [("Now.", &["surface-1#1", "history-1#1"]), ("Ever.", &["surface-1#1", "history-1#2"])];
    case.says("reconciler", reconciled(&conclusions, &[]));
    has(&case.launch(), &["not corroboration:** Now.", "across evidence classes:** Ever."]);
}
