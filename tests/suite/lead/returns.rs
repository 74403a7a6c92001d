//! What comes back from agents that unitboard did not launch. The transcripts are made up.

use serde_json::{Value, json};

use super::{has, import, json_of, outside, returned, small_job};
use crate::support::{Scratch, WHOLE};

fn turn(role: &str, fields: Value) -> String {
    let mut turn =
        json!({"type": role, "message": {"role": role, "content": "stop_reason: refusal, rate_limit"}});
    turn.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    format!("{turn}\n")
}

fn reply() -> String {
    turn("assistant", json!({}))
}

fn refusal() -> String {
    turn("assistant", json!({"message": {"role": "assistant", "stop_reason": "refusal"}}))
}

fn api_error(kind: &str) -> String {
    turn("assistant", json!({"isApiErrorMessage": true, "error": kind}))
}

/// A workflow's folder, from each agent's label, its transcript and whether it returned.
fn workflow(run: &Scratch, agents: &[(&str, String, bool)]) {
    let mut journal = String::new();
    for (n, (label, transcript, has_returned)) in agents.iter().enumerate() {
        outside(run, &format!("wf/agent-a{n}.jsonl"), transcript);
        journal += &format!("{}\n", json!({"type": "started", "agentId": format!("a{n}"), "label": label}));
        journal.extend(
            has_returned.then(|| format!("{}\n", json!({"type": "result", "agentId": format!("a{n}")}))),
        );
    }
    outside(run, "wf/journal.jsonl", journal);
}

#[test]
fn a_transcript_is_classed_by_structure_and_only_a_transient_one_releases() {
    let denial = |kind: &str| turn("user", json!({"toolDenialKind": kind}));
    for (transcript, class, is_vouchable) in [
        (refusal() + &reply() + &api_error("rate_limit"), "stop", false),
        (
            turn(
                "assistant",
                json!({"isApiErrorMessage": true, "error": "server_error", "refusedMessageId": "m"}),
            ),
            "stop",
            false,
        ),
        (api_error("rate_limit") + &turn("user", json!({"refusedMessageId": "m"})), "unconfirmed", false),
        (reply() + &denial("interrupted"), "unconfirmed", false),
        (api_error("server_error") + &api_error("invalid_request"), "undetermined", true),
        (api_error("rate_limit") + &denial("new-kind"), "undetermined", true),
        (turn("user", json!({})), "undetermined", true),
        (reply() + &denial("permission-rule") + &api_error("rate_limit"), "transient", true),
        (
            reply()
                + "{cut\n"
                + &refusal().replace("\"type\":\"assistant\"", "\"type\":\"api-request-blob\""),
            "clean",
            true,
        ),
        (String::new(), "unreadable", true),
    ] {
        let run = Scratch::with_units(&["U1"]);
        run.log(&["NORESULT unit=U1"]);
        run.write("t.jsonl", &transcript);
        let read = ["transcripts", "run/t.jsonl", "--id", "U1", "--json"];
        assert_eq!(json_of(&run, &read)[0]["class"], class, "{transcript}");
        let code =
            [0, 0, 2].into_iter().zip(["transient", "clean", "unreadable"]).find(|(_, name)| *name == class);
        assert_eq!(run.run(&read).code, code.map_or(1, |(code, _)| code), "{transcript}");
        let release = ["release", "U1", "--by", "transient:t.jsonl", "--unverified"];
        if class == "transient" {
            run.ok(&release[..4]);
            continue;
        }
        run.refused(&release[..4], 1, "this transcript");
        assert_eq!(run.run(&release).code == 0, is_vouchable, "{transcript}");
    }
}

#[test]
fn a_workflows_stops_are_logged_once_under_the_ids_of_their_files() {
    let run = Scratch::with_units(&["U1", "web-2", "U3"]);
    run.write("U1.txt", WHOLE);
    let labels = ["U1", "verify web-2#3", "critic R2-r1-1", "completeness R1", "verify V-U3-1 (rerun)"];
    let mut agents = labels.map(|label| (label, refusal() + &reply(), true)).to_vec();
    agents.extend([("U3", reply(), false), ("web-2", api_error("rate_limit"), false)]);
    workflow(&run, &agents);
    run.refused(&["transcripts", "wf"], 1, "did not end cleanly");
    has(&run.run(&["transcripts", "wf", "--log"]).stderr, &["U3: undetermined, it has not returned"]);
    has(&run.ok(&["transcripts", "wf", "--log"]), &["logged 0 stops"]);
    let events = run.events();
    assert_eq!(events[0], "STOP-1 unit=U1 stage=after-run written=whole routed=owner-batch");
    let stopped: Vec<&str> =
        events[1..].iter().map(|event| event.split([' ', '=']).nth(2).unwrap()).collect();
    assert_eq!(stopped, ["V-web-2-3", "X-accuracy-R2-r1-1", "X-completeness-R1", "V-U3-1"]);

    run.ok(&["no-result", "U3"]);
    run.refused(&["release", "U3", "--by", "transient:../wf/agent-a6.jsonl"], 1, "the transcript of web-2");
    std::fs::remove_file(run.home.join("wf/agent-a0.jsonl")).unwrap();
    run.refused(&["transcripts", "wf"], 2, "agent-a0.jsonl");
    run.refused(&["transcripts", "run"], 2, "journal.jsonl");
}

#[test]
fn an_import_logs_what_failed_and_gives_each_verdict_to_its_own_claim() {
    let run = small_job();
    for id in ["CL1.0-01", "V-CL1.0-01-3", "X-accuracy-R1-1"] {
        run.write(&format!("{id}.txt"), WHOLE);
    }
    run.write("CL1.0-02.txt", "VERDICT: half");
    run.write("CL1.0-03.txt", "VERDICT: x\nOPEN:\nSTOPPED: policy hook\n");
    let unit = json!({"unit": "CL1.0-01", "non_benign": ["a", "b", "3 | x | y | RISK | high | c.md:2"], "verdicts": [{"verdict": "REFUTED"}]});
    let value = returned(
        "R1",
        json!({
            "units": [unit, {"unit": "CL1.0-03", "non_benign": []}], "no_result": ["CL1.0-02"],
            "verifier_stopped": ["V-CL1.0-01-1"], "verifier_no_result": ["V-CL1.0-01-2"], "critic_no_result": ["X-completeness-R1"],
            "critics": [{"report": "/x/X-accuracy-R1-1.txt"}], "rerun_prompts": {"V-CL1.0-01-2": "Refute b.\n"},
        }),
    );
    for (from, to, fault) in [
        ("\"critic_stopped\"", "\"renamed\"", "missing field `critic_stopped`"),
        ("[\"CL1.0-02\"]", "[\"U9\"]", "U9 is in no spec"),
        ("\"R1\"", "\"../R1\"", "not a safe name"),
    ] {
        outside(&run, "bad.json", value.to_string().replace(from, to));
        run.refused(&["import", "bad.json"], 1, fault);
    }
    import(&run, &json!({"status": "completed", "result": value}));
    run.refused(&["import", "returned.json"], 1, "accounted for already");
    let states = ["CL1.0-02", "CL1.0-03", "V-CL1.0-01-1", "V-CL1.0-01-2", "V-CL1.0-01-3"]
        .map(|id| run.row(id)["state"].clone());
    assert_eq!(states, ["no-result", "stopped", "stopped", "no-result", "REFUTED"]);
    assert_eq!(run.read("partials/CL1.0-02.txt"), "VERDICT: half");
    let finding = &json_of(&run, &["coverage", "--json"])["findings"][2];
    assert_eq!([&finding["severity"], &finding["verdict"]], ["high", "REFUTED"]);

    run.write("t.jsonl", api_error("server_error"));
    run.refused(
        &["release", "X-completeness-R1", "--by", "transient:t.jsonl"],
        1,
        "reads CL1.0-03, which is stopped",
    );
    run.ok(&["release", "V-CL1.0-01-2", "--by", "transient:t.jsonl"]);
    assert_eq!(run.ok(&["prompt", "V-CL1.0-01-2"]), "Refute b.\n");
    run.write("V-CL1.0-01-2.txt", WHOLE);
    import(&run, &returned("R1b", json!({"rerun": "V-CL1.0-01-2", "verdicts": [{"verdict": "PARTLY"}]})));
    assert_eq!(run.row("V-CL1.0-01-2")["state"], "PARTLY");
}

#[test]
fn a_halted_launch_leaves_a_no_result_for_all_that_did_not_finish() {
    let run = Scratch::with_units(&["whole", "half", "none", "refused", "held"]);
    run.ok(&["hold", "held"]);
    run.write("whole.txt", WHOLE);
    run.write("half.txt", "VERDICT: half");
    run.write("V-whole-1.txt", "VERDICT: CONFIRMED\n");
    workflow(
        &run,
        &[
            ("refused", refusal(), false),
            ("verify whole#1", reply(), true),
            ("verify whole#2", reply(), false),
        ],
    );
    run.ok(&["halted", "a", "--tag", "R1", "--transcripts", "wf"]);
    let events = run.events();
    let logged: Vec<String> = events[1..]
        .iter()
        .map(|event| event.split(' ').take(2).collect::<String>().replace("unit=", " "))
        .collect();
    let lost = ["half", "none", "V-whole-2", "X-accuracy-R1-1", "X-completeness-R1"]
        .map(|id| format!("NORESULT {id}"));
    assert_eq!((&*logged[0], &logged[1..]), ("STOP-1 refused", &lost[..]));
    has(&run.ok(&["coverage"]), &["no saved summary", "is not listed: whole."]);
    run.refused(&["list", "a", "--tag", "R1"], 1, "has been used");
}
