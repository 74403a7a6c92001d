//! Plans, slices and briefs.

use super::*;

#[test]
fn a_split_that_cannot_work_is_refused_and_leaves_nothing() {
    let case = Case::new();
    let with_api = |flags: &[&'static str]| [&["--surface", "api"], flags].concat();
    for (flags, code, words) in [
        (with_api(&[]), 1, "this plan has 1"),
        (with_api(&["--surface", "worker", "--data-flow", "total"]), 1, "this plan has 5"),
        (with_api(&["--surface", "./api/"]), 1, "are identical"),
        (with_api(&["--surface", "../repo/api"]), 1, "are identical"),
        (with_api(&["--surface", "api/cart.py"]), 1, "overlap"),
        (with_api(&["--surface", "."]), 1, "overlap"),
        (vec!["--symbol", "api/cart.py:1:total", "--symbol", "./api/cart.py:total"], 1, "are identical"),
        (vec!["--history", "HEAD", "--history", " HEAD"], 1, "are identical"),
        (vec!["--runtime", "boot.log", "--runtime", "repo/../boot.log"], 1, "are identical"),
        (with_api(&["--band", "light"]), 1, "no children"),
        (with_api(&["--surface", "wroker"]), 1, "wroker does not exist"),
        (with_api(&["--surface", "wroker/*.py"]), 1, "wroker/*.py matches nothing"),
        (with_api(&["--symbol", "api/cart.py:2:total"]), 1, "api/cart.py:2: total is not here"),
        (with_api(&["--symbol", "api/cart.py:9"]), 1, "no such line"),
        (with_api(&["--history", "v9..HEAD"]), 1, "no commit v9"),
        (with_api(&["--runtime", "gone.log"]), 2, "gone.log"),
        (with_api(&["--runtime", "repo/worker"]), 1, "this is source"),
        (with_api(&["--runtime", "repo"]), 1, "holds the repository"),
        (with_api(&["--surface", "worker", "--description", "a PR"]), 1, "go together"),
        (with_api(&["--surface", "worker", "--index", "atlas.md"]), 1, "the index atlas.md does not exist"),
    ] {
        case.refused(&Case::arguments(&flags), code, words);
        assert!(!case.run.exists(), "{flags:?}");
    }
}

#[test]
fn from_a_subfolder_the_question_is_about_the_whole_repository() {
    let case = Case::new();
    let arguments = [&["investigate", case.run.to_str().unwrap(), "-q", "Why?"], &TWO_SURFACES[..]].concat();
    let ran = Ran::from(case.command(&arguments).current_dir(case.repo.join("api")));
    assert_eq!(ran.code, 0, "{ran:#?}");
    has(&case.read("unitboard.toml"), &["/repo\"\n"]);
}

#[test]
fn a_plan_file_gives_each_axis_its_own_brief_and_evidence() {
    let case = Case::new();
    let plan = r#"instance = "row  7 {{slice}} \"x\""
hit_budget = 30
[[slice]]
axis = "by-surface"
over = ["api", "**/bill.py"]
question = "Where does the API round?"
[[slice]]
axis = "symbol"
over = "bill"
[[slice]]
axis = "history"
over = "HEAD -- worker"
[[slice]]
axis = "runtime"
over = "../boot.log"
"#;
    case.put("plans/plan.toml", format!("\u{feff}{}", plan.replace('\n', "\r\n")));
    has(&case.set_up(&["--plan", "plans/plan.toml"]), &["4 children and a reconciler", "count as inferred"]);
    let commit = case.git(&["rev-parse", "--short", "HEAD"]);
    case.says("history-1", result(&[finding("It was so from the start.", &format!("{commit} via git log"))]));
    let peek = case.repo.join("worker/bill.py:2");
    let findings = [
        finding("It billed 2.", "boot.log via grep billed"),
        finding("It is halved.", peek.to_str().unwrap()),
    ];
    case.says("runtime-1", result(&findings));
    case.says("reconciler", reconciled(&[("It is old.", &["history-1#1", "surface-1#1"])], &[]));
    let answer = case.launch();
    has(
        &answer,
        &[
            "symbol-1#1, inferred",
            "runtime-1#1, measured",
            "runtime-1#2, rejected",
            "**corroborated across evidence classes:** It is old.",
        ],
    );
    has(&answer, &["given only mechanical/artifacts-4", "nothing enforces on a command agent"]);
    has(&case.call_log(), &["runtime-1 artifacts boot.log \n", "surface-1 report api worker \n"]);

    let brief = case.prompt("surface-1");
    has(
        &brief,
        &[
            "Question: Where does the API round?\nInstance: row  7 {{slice}} \"x\"\n",
            "Slice: api, **/bill.py\n",
            "Withheld: ",
            "30 search hits",
            "control_fired",
        ],
    );
    lacks(&brief, &["Why is the bill short", "BRIEF.md", "boot.log", "history-1", "HEAD"]);
    has(&case.prompt("runtime-1"), &["Withheld: the source code", "Instance: row  7"]);
    lacks(&case.prompt("runtime-1"), &[case.repo.to_str().unwrap()]);
    has(&case.prompt("symbol-1"), &["the bare name bill"]);
    has(&case.ok(&["ledger", "--strict"]), &["reported=4", "extra=0"]);
    assert_eq!(case.git(&["status", "--porcelain"]), "");
}

#[test]
fn the_light_band_is_one_pass_with_no_checkers() {
    let case = Case::new();
    case.set_up(&["--band", "light"]);
    has(&case.launch(), &["**One pass:**", "pass#1, measured:** It is halved."]);
    assert_eq!(case.calls(), ["pass"]);
}

#[test]
fn indexes_are_confirmed_before_any_child_starts_and_a_stale_entry_is_a_finding() {
    let case = Case::new();
    case.put(
        "repo/atlas.md",
        "total api/cart.py:1\ntotal api/old.py:3\ntotal worker/bill.py:40\nsee order.id\n",
    );
    case.put(
        "repo/tags",
        "!_TAG_X\t2\nbill\tworker/bill.py\t/^def bill(a.b):$/;\"\tf\ngone\tgone.py\t/^x$/\n",
    );
    let said = case.set_up(&["--data-flow", "total"]);
    let findings = [
        "atlas.md cites 3 places: 1 confirmed for this question's names, 2 stale",
        "Stale: atlas.md:2 cites api/old.py:3, which does not exist",
        "Stale: atlas.md:3 cites worker/bill.py:40, and that file has 3 lines",
        "tags cites 2 places",
        "Stale: tags:3 cites gone.py",
    ];
    has(&said, &findings);
    assert!(case.calls().is_empty());
    has(&case.launch(), &findings);
    assert_eq!(case.calls(), ["X-reconciler-R1-1", "derivers", "readers", "writers"]);
    has(&case.prompt("derivers"), &["stored, cached, indexed or sent"]);
    lacks(&case.prompt("derivers"), &["atlas"]);
}

#[test]
fn a_bad_template_or_a_changed_plan_starts_nothing() {
    let case = Case::new();
    case.set_up(&TWO_SURFACES);
    case.write("templates/reconciler.md", "{{inptu}}");
    case.refused(&["launch"], 1, "templates/reconciler.md:1");
    case.write("templates/reconciler.md", "{{input}}");
    case.launch();
    case.write("unitboard.toml", case.read("unitboard.toml").replace("bill short", "bill long"));
    case.refused(&["launch"], 1, "has changed since its children started");
}
