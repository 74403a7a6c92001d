//! `check-result`, with no run directory.

use super::*;

/// The exit code, and the one claim with its faults.
fn check(case: &Case, result: &Value) -> (i32, Value, String) {
    case.put("result.json", result.to_string());
    let ran = case.run(&["check-result", "result.json", "--repo", "repo", "--json"]);
    let said: Value = serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran:#?}"));
    (ran.code, said["claims"][0].clone(), said["faults"].to_string())
}

fn changed(mut value: Value, changes: &Value) -> Value {
    changes.as_object().unwrap().iter().for_each(|(field, to)| value[field] = to.clone());
    value
}

#[test]
fn a_finding_stands_only_as_high_as_its_evidence() {
    let case = Case::new();
    std::os::unix::fs::symlink("../boot.log", case.repo.join("link.log")).unwrap();
    for (changes, basis, fault) in [
        (json!({}), "measured", ""),
        (json!({"evidence": "./worker/bill.py:1-3", "basis": "Inferred."}), "inferred", ""),
        (json!({"evidence": "api\\cart.py:2; worker via git grep -c half"}), "measured", ""),
        (json!({"confidence": "read 2 of 2 files in v1.2"}), "measured", ""),
        (json!({"evidence": "worker/bill.py:2-4"}), "rejected", "has 3 lines, and no lines 2-4"),
        (json!({"evidence": "worker/bill.py:0"}), "rejected", "no line 0"),
        (json!({"evidence": "api/cart.py:1, api/gone.py:1"}), "rejected", "api/gone.py does not exist"),
        (json!({"evidence": "../boot.log:1"}), "rejected", "outside"),
        (json!({"evidence": "link.log:1"}), "rejected", "outside"),
        (json!({"evidence": "api/cart.py"}), "rejected", "neither lines nor a query"),
        (json!({"evidence": "abcdef1 via git show"}), "rejected", "not a commit"),
        (json!({"evidence": null}), "rejected", "belongs in prose"),
        (json!({"claim": "Looked at the router"}), "rejected", "could be false"),
        (json!({"claim": "The module is dead code."}), "inferred", "no closure or resolver"),
        (json!({"basis": "certain"}), "inferred", "neither measured nor inferred"),
        (json!({"confidence": "high, about 90%"}), "measured", "never a figure"),
        (json!({"confidence": "high (0.9)"}), "measured", "never a figure"),
        (json!({"confidence": 0.9}), "measured", "never a figure"),
    ] {
        let (code, claim, faults) =
            check(&case, &result(&[changed(finding("It is halved.", "worker/bill.py:2"), &changes)]));
        assert_eq!(
            (code, claim["basis"].as_str()),
            (i32::from(!fault.is_empty()), Some(basis)),
            "{changes}: {faults}"
        );
        has(&faults, &[fault]);
        assert_eq!(claim["confidence"].is_null(), fault == "never a figure");
    }
}

#[test]
fn a_negative_needs_a_fired_control_and_says_no_more_than_its_reach() {
    let case = Case::new();
    let negative = json!({"target": "an import", "control": "git grep def", "control_fired": true, "reach": "no reference to depth 1"});
    let (closure, hops) = ("closure over the app", json!(["3 rounds"]));
    for (changes, basis, says, fault) in [
        (json!({}), "absent", "(no reference to depth 1)", ""),
        (json!({"control_fired": false}), "inconclusive", "", ""),
        (json!({"control": ""}), "inconclusive", "", "no control"),
        (json!({"control_fired": null}), "inconclusive", "", "whether the control fired"),
        (json!({"control": r"git grep -E '\bdef\b'"}), "inconclusive", "", "gives the control no hits"),
        (json!({"reach": null}), "absent", "(no direct reference)", "missing"),
        (json!({"reach": "no path"}), "absent", "(no direct reference)", "none of"),
        (json!({"reach": "no reference to depth 3"}), "absent", "depth 1)", "hops_walked"),
        (
            json!({"target": "an import path to the module"}),
            "absent",
            "a path may still exist",
            "reachability",
        ),
        (json!({"reach": "closure over", "hops_walked": hops}), "absent", "(no direct reference)", "none of"),
        (json!({"reach": closure}), "absent", "(no direct reference)", "hops_walked"),
        (
            json!({"reach": closure, "hops_walked": hops, "boundary": "not the worker"}),
            "absent",
            "the app; boundary: not the worker",
            "",
        ),
        (json!({"reach": "resolver: tsserver"}), "absent", "(no direct reference)", "boundary"),
        (
            json!({"reach": "resolver: tsserver", "boundary": "no registries"}),
            "absent",
            "resolver: tsserver",
            "",
        ),
    ] {
        let searched = json!([{"query": r"git grep -E '\bdef\b'", "tool": "git grep", "hits": 0}]);
        let given = changed(
            result(&[]),
            &json!({"searched": searched, "not_found": [changed(negative.clone(), &changes)]}),
        );
        let (code, claim, faults) = check(&case, &given);
        assert_eq!(
            (code, claim["basis"].as_str()),
            (i32::from(!fault.is_empty()), Some(basis)),
            "{changes}: {faults}"
        );
        has(claim["statement"].as_str().unwrap(), &[says]);
        has(&faults, &[fault]);
    }
}

#[test]
fn silence_is_a_fault() {
    let case = Case::new();
    let (_, claim, faults) =
        check(&case, &json!({"searched": [{"query": "git grep job_name", "hits": "0"}, {"tool": "rg"}]}));
    assert_eq!(claim["basis"], "inconclusive");
    has(
        &faults,
        &[
            "question",
            "findings",
            "blockers",
            "no control is recorded",
            "searched[1].query",
            "searched[1].hits",
        ],
    );
}

#[test]
fn files_are_read_as_saved_and_one_bad_file_hides_no_other() {
    let case = Case::new();
    let good = format!("{:#}", result(&[finding("It billed \x1b[2J2.", "boot.log:2")]));
    case.put("logs/boot.log", "a\nb\n");
    case.put("reply.md", format!("\u{feff}Here it is:\n```json\n{good}\n```\n").replace('\n', "\r\n"));
    case.put("bad.json", "{\n\"findings\": [\n\"words\"]}");
    let ran = case.run(&[
        "check-result",
        "bad.json",
        "reply.md",
        "--repo",
        "repo",
        "--artifacts",
        "logs",
        "--bare-name",
    ]);
    assert_eq!(ran.code, 1);
    has(&ran.stderr, &["bad.json:3: "]);
    has(&ran.stdout, &["reply.md keeps the contract", "#1 inferred: It billed ␛[2J2."]);
    assert_eq!(case.run(&["check-result", "gone.json"]).code, 2);
}
