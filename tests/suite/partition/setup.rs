//! The scopes file, overlap and the demo.

use super::{Bench, MAP, partition, scope};
use crate::support::Scratch;

#[test]
fn a_faulty_scopes_file_is_refused_at_its_line_and_makes_nothing() {
    let (bench, a) = (Bench::new(""), scope("a", "a", ""));
    let cycle = [
        scope("x", "x", "after = ['y']"),
        scope("y", "y", "after = ['z']"),
        scope("z", "z", "after = ['y']"),
    ];
    let everything: String = (0..30).map(|n| scope(&format!("s{n}"), "**", "")).collect();
    for (scopes, code, words) in [
        (cycle.concat(), 1, "s.toml:8: the scope y is in a cycle: y after z after y"),
        (scope("a", "a", "after = ['a']"), 1, "a after a"),
        (scope("a", "a", "after = ['nope']"), 1, "comes after nope, which is no scope"),
        (a.clone() + &scope("A", "b", ""), 1, "s.toml:8: the scope A has the name of an earlier scope"),
        (scope("a", "../up", ""), 1, "is not a path inside the repository"),
        (scope("V-a", "a", ""), 2, "s.toml:2: \"V-a\" would be taken for a checker"),
        (scope("a", "a", "aftr = []"), 2, "s.toml:6: unknown field `aftr`"),
        (a.replace("It is better.", " "), 1, "has an empty"),
        (String::new(), 1, "has 0 scopes"),
        (everything, 1, "over 200 pairs"),
    ] {
        bench.put("s.toml", &scopes);
        bench.refused(&["partition", "run", "--repo", "repo", "--scopes", "s.toml"], code, words);
    }
    bench.put("s.toml", &format!("\u{feff}{}", a.replace('\n', "\r\n")));
    bench.refused(&["partition", "run", "--scopes", "s.toml"], 1, "not in a git repository");
    assert!(bench.ok(&["partition", "run", "--repo", "repo/a", "--scopes", "s.toml"]).contains("no overlap"));
}

#[test]
fn overlap_over_a_file_that_does_not_exist_blocks_every_scope_until_it_is_approved() {
    let scopes = [scope("a", "a", ""), scope("md", "**/*.md", ""), scope("c", "c.txt", "")];
    let bench = partition(&scopes, "a) put a/new ;; md) put x.md ;; c) put c.txt ;;");
    let dry = bench.run(&["partition", "other", "--repo", "repo", "--scopes", "scopes.toml", "--dry-run"]);
    assert!(dry.code == 1 && dry.stdout.contains("a and md both cover files such as a/x.md"), "{dry:?}");
    assert!(!bench.home.join("other").exists());
    let unnamed = bench.run(&["partition", "--repo", "repo", "--scopes", "scopes.toml", "--dry-run"]);
    assert_eq!(unnamed.stdout, dry.stdout);

    bench.launch(&["Nothing has started"]);
    bench.answer("overlap", "b");
    bench.launch(&["the owner chose to start nothing"]);
    assert_eq!(bench.started(), "");
    bench.answer("overlap", "a");
    bench.launch(&["3 of 3 scopes done"]);
}

#[test]
fn approved_scopes_that_conflict_are_a_question_and_not_a_success() {
    let bench = partition(&[scope("x", "a", ""), scope("y", "a/old", "")], "x | y) put a/old ;;");
    bench.launch(&["x and y both cover a/old"]);
    bench.answer("overlap", "a");
    bench.launch(&["1 of 2 scopes done, 1 blocked", "conflicts with"]);
    bench.has("OWNER-QUESTIONS.md", "1 file in conflict: a/old");
    bench.commit_on_result("git checkout main a/old");
    bench.answer("conflict", "a");
    bench.launch(&["2 of 2 scopes done"]);
}

#[test]
fn a_scope_can_name_its_own_agent() {
    let bench = partition(&[scope("a", "a", "role = 'expert'")], "a) echo $UNITBOARD_ROLE $SKILL > a/new ;;");
    bench.refused(&["launch"], 1, "names a role that has no agent");
    let agent = bench.home.join("agent.sh");
    bench.append(
        "unitboard.toml",
        &format!("[roles.expert]\nkind = 'command'\ncommand = ['sh', {agent:?}]\nenv.SKILL = 'high'"),
    );
    bench.launch(&["1 of 1 scope done"]);
    assert_eq!(bench.result("a/new"), "expert high");
}

#[test]
fn the_demo_shows_a_fix_an_escalation_a_block_and_a_failure() {
    let scratch = Scratch::empty();
    let play = || scratch.ok(&["demo", "run", "--method", "partition", "--headless"]);
    play();
    let map = scratch.read(MAP);
    for words in [
        "3 of 5 scopes done, 1 blocked, 1 failed",
        "| search | done | done | CONFIRMED | 1 |",
        "## Escalations",
    ] {
        assert!(map.contains(words), "{map}");
    }
    scratch.ok(&["answer", "B1", "--option", "a", "--words", "Keep both."]);
    play();
    assert!(scratch.read(MAP).contains("4 of 5 scopes done, 1 failed"));
    scratch.ok(&["ledger", "--strict"]);
}

#[test]
fn a_launch_refuses_a_cluster_an_unknown_role_and_a_command_with_no_program() {
    let bench = super::two("");
    bench.refused(&["launch", "wave-1"], 1, "runs as one launch");
    let settings = bench.read("unitboard.toml");
    for (table, words) in
        [("reveiwer]", "no role \"reveiwer\""), ("fixer]\nkind = 'command'", "names no program")]
    {
        bench.write("unitboard.toml", format!("{settings}[roles.{table}\n"));
        bench.refused(&["launch", "--dry-run"], 1, words);
    }
}
