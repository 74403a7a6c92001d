//! From nothing to a recorded job.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{git, has, ids, outside, small_job, specs};
use crate::support::{Ran, Scratch};

#[test]
fn one_command_takes_a_changelog_to_a_recorded_job() {
    let run = Scratch::empty();
    let text = "# Log\nAbout it.\n\n## [2.0] - 2024-01-01\nDrops X.\n\n- a\n  - b\n## 1.0\n* c\n## 2.0\n+ d\n\n[2.0]: https://example.com\n";
    outside(&run, "NEWS", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    let said = run.ok(&["init", "run", "--changelog", "NEWS", "--chunk", "2", "--agent", "codex"]);
    has(&said, &["entries=5 covered=5 skipped=0 doubled=0", "introduction: line 2", "comments: line 14"]);
    let specs = specs(&run, "cl");
    assert_eq!(ids(&specs), ["CL2.0-01", "CL2.0-02", "CL1.0-01", "CL2.0-03"]);
    assert_eq!(specs[0]["lines"], json!([5, 7]));
    has(&run.ok(&["ledger"]), &["specs=4 reported=0"]);
    run.refused(&["brief"], 1, "BRIEF.md:6: this blank is not filled in");
    has(
        &run.ok(&["prompt", "CL2.0-01"]),
        &["lines 5, 7 of ", "/mechanical/NEWS (release 2.0)", "/runs/R1/scratch/CL2.0-01/"],
    );
    run.refused(&["init", "run"], 1, "this is a run already");
}

#[test]
fn a_larger_job_starts_with_a_small_cluster_and_since_keeps_line_numbers() {
    let run = Scratch::empty();
    outside(&run, "c.md", (1..=20).rev().map(|n| format!("## 0.{n}.0\n- x\n")).collect::<String>());
    let init = ["init", "run", "--changelog", "c.md", "--cluster-size", "5", "--since"];
    run.refused(&[&init[..], &["9.9"]].concat(), 1, "there is no release 9.9");
    has(&run.ok(&[&init[..], &["v0.8.0"]].concat()), &["c.md from line 25", "cl-1 (4), cl-2 (5), cl-3 (3)"]);
    assert_eq!(specs(&run, "cl-3")[2]["lines"], json!([24]));
    outside(&run, "up.md", "## 0.9.0\n- x\n## 0.10.0\n- y\n");
    run.refused(
        &["init", "up", "--changelog", "up.md", "--since", "0.9.0"],
        1,
        "0.10.0 is listed below 0.9.0",
    );
}

#[test]
fn a_tree_is_frozen_less_what_git_ignores_and_never_inside_itself() {
    let run = Scratch::empty();
    for name in ["src/a/b.rs", "src/a_b.rs", "src/A_b.rs.md", "src/gen/x.rs", "src/secret.rs", "README.md"] {
        outside(&run, &format!("repo/{name}"), name);
    }
    outside(&run, "repo/.gitignore", "secret.rs\n");
    std::os::unix::fs::symlink("a_b.rs", run.home.join("repo/src/link.rs")).unwrap();
    git(&run, &["init", "-q"]);
    std::os::unix::fs::symlink("repo", run.home.join("alias")).unwrap();
    for inside in ["repo/out/run", "alias/run", "new/../repo/run"] {
        run.refused(&["init", inside, "--repo", "repo/src"], 1, "the repository under review");
    }
    run.refused(
        &["init", "deep/run", "--repo", "repo", "--files", "src", "*.go"],
        1,
        "\"*.go\" matches no file",
    );
    assert!(["deep", "new", "repo/out"].iter().all(|name| !run.home.join(name).exists()));

    let mut init = run.command(&["init", "../run", "--files", "*", "!src/gen/**", "!README.md"]);
    has(
        &Ran::from(init.current_dir(run.home.join("repo"))).stdout,
        &["files=4 covered=4", "regular files: src/link.rs"],
    );
    assert_eq!(
        ids(&specs(&run, "files")),
        ["IT-.gitignore", "IT-src_A_b.rs", "IT-src_a_b.rs-2", "IT-src_a_b.rs-3"]
    );
    assert_eq!(run.read("mechanical/items/src/a/b.rs"), "src/a/b.rs");
    run.ok(&["ledger"]);
}

#[test]
fn rows_are_grouped_by_a_column_and_an_unknown_one_leaves_no_run() {
    let run = Scratch::empty();
    outside(&run, "t.csv", "Inventory;;\r\nid;kind;Team\r\n1;x;web ui\r\n2;x;Ops\r\n;;\r\n3;y;web/ui\r\n");
    run.refused(&["init", "run", "--rows", "t.csv", "--group-by", "owner"], 1, "one of: id, kind, Team");
    assert!(!run.run.exists());
    has(
        &run.ok(&["init", "run", "--rows", "t.csv", "--group-by", "team"]),
        &["rows=3 covered=3", "above the header: line 1", r#"spelled alike: ["web ui", "web/ui"]"#],
    );
    let specs = specs(&run, "rows");
    assert_eq!(ids(&specs), ["RW-Ops-1", "RW-web_ui-1", "RW-web_ui-2"]);
    assert_eq!(specs[2]["rows"], json!([6]));
}

#[test]
fn a_file_that_is_not_lines_of_text_is_refused_by_its_cause() {
    for (bytes, code, cause) in [
        (&b"\xff\xfea\0"[..], 2, "UTF-16"),
        (b"PK\x03\x04\0", 1, "not a text file"),
        (b"a,b\r1,2\r", 2, "CR alone"),
    ] {
        let run = Scratch::empty();
        outside(&run, "t", bytes);
        run.refused(&["init", "run", "--rows", "t"], code, cause);
    }
}

#[test]
fn issues_come_from_every_page_and_a_failure_of_gh_freezes_nothing() {
    let run = Scratch::empty();
    run.ok(&["init", "run"]);
    outside(&run, "notes.md", "x");
    let pages = r#"[{"number":12,"title":"a","body":null},{"number":3,"title":"pr","pull_request":{}}]
        [{"number":1,"title":"b","body":"text","labels":[{"name":"to do"}]}]"#;
    outside(&run, "pages", pages);
    let gh = outside(
        &run,
        "bin/gh",
        "#!/bin/sh\necho \"$@\" > asked\ncat pages\n[ -e works ] || { echo 'HTTP 502' >&2; exit 1; }\n",
    );
    std::fs::set_permissions(gh, PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", run.home.join("bin").display(), std::env::var("PATH").unwrap());
    let freeze = || Ran::from(run.command(&["freeze", "notes.md", "--issues", "to do"]).env("PATH", &path));

    let (before, failed) = (run.files(), freeze());
    assert!(failed.code == 2 && failed.stderr.contains("HTTP 502") && run.files() == before, "{failed:?}");
    outside(&run, "works", "");
    has(&freeze().stdout, &["Froze 4 files"]);
    has(&std::fs::read_to_string(run.home.join("asked")).unwrap(), &["--paginate", "labels=to do"]);
    has(&run.ok(&["derive", "issue"]), &["issues=2 covered=2"]);
    assert_eq!(ids(&specs(&run, "issues")), ["IS1", "IS12"]);
    has(&run.read("BRIEF.md"), &["issue-<n>.json", "notes.md"]);
    run.refused(&["freeze", "notes.md"], 1, "already frozen");
}

#[test]
fn the_record_is_in_byte_order_and_matches_the_copies() {
    let run = Scratch::empty();
    run.ok(&["init", "run"]);
    run.refused(&["freeze"], 1, "nothing to freeze");
    let large: Vec<u8> = (0..3_000_001u32).map(|n| (n % 251) as u8).collect();
    outside(&run, "a/large", &large);
    outside(&run, "a-b", "");
    outside(&run, "other/a-b", "");
    run.write("mechanical/by\\hand", "x");
    run.refused(&["freeze", "a-b", "other/a-b"], 1, "two inputs have this name");
    run.refused(&["freeze", "a", "gone"], 2, "gone");
    run.ok(&["freeze", "a", "a-b"]);
    let record = run.read("MECH-SHA256SUMS");
    assert_eq!(
        Vec::from_iter(record.lines().map(|line| line.split_once("  ").unwrap().1)),
        ["./a-b", "./a/large", "./by\\\\hand"]
    );
    assert!(std::fs::read(run.run.join("mechanical/a/large")).unwrap() == large);
    run.ok(&["derive", "file", "a/*"]);
    run.ok(&["ledger"]);
}

#[test]
fn the_brief_and_the_templates_are_checked() {
    let run = small_job();
    assert_eq!(run.run(&["brief"]).stderr, "");
    let brief = run.read("BRIEF.md");
    run.write("BRIEF.md", format!("{brief}Go easy on CL1.0-02.\n"));
    has(&run.run(&["brief"]).stderr, &["warning: ", "names the unit CL1.0-02"]);
    for (from, to, fault) in [
        ("\nEVIDENCE\n", "\n", "EVIDENCE section is missing"),
        ("OPEN:", "OFFEN:", "never told to write OPEN:"),
    ] {
        run.write("BRIEF.md", brief.replace(from, to));
        run.refused(&["brief"], 1, fault);
    }
    run.write("BRIEF.md", brief);
    run.write("templates/cl.md", "Read\n{{line}}");
    run.refused(&["brief"], 1, "templates/cl.md:2: there is no placeholder {{line}}");
    run.refused(&["prompt", "CL1.0-01"], 1, "templates/cl.md:2");
}

#[test]
fn a_file_that_git_tracks_is_frozen_whatever_an_ignore_file_says() {
    let run = Scratch::empty();
    for (name, text) in
        [("gen/a.rs", ""), ("gen/b.rs", ""), ("c.rs", ""), (".gitignore", "gen"), (".ignore", "c.rs")]
    {
        outside(&run, &format!("repo/{name}"), text);
    }
    super::git(&run, &["init", "-q"]);
    super::git(&run, &["add", "-f", "gen/a.rs"]);
    run.ok(&["init", "run", "--repo", "repo", "--files", "*.rs"]);
    assert_eq!(ids(&specs(&run, "files")), ["IT-c.rs", "IT-gen_a.rs"]);
}
