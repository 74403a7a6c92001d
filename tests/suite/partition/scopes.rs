//! Scopes on their way from an implementer to the result branch.

use super::{MAP, partition, scope, two};
use crate::support::wait_until;

const BOTH: &str = "a) put a/new ;; b) put b/new ;;";

#[test]
fn scopes_run_in_order_and_land_without_touching_the_checkout() {
    let scopes = [
        "check = 'test -f c/new && test -f d/new'\nconstraints = ['No new crates.']\n".to_owned(),
        scope("a", "a", "check = 'test -f a/new'"),
        scope("b", "b", ""),
        scope("c", "c/", "after = ['a', 'b']"),
        scope("d", "d/**", "after = ['a']"),
    ];
    let bench = partition(
        &scopes,
        &format!("{BOTH} c | d) seen=$(echo */new mine); put $id/new; ls $seen > $id/new ;;"),
    );
    bench.sh("echo staged > a/old; git add a/old; echo untracked > mine");
    let checkout = || bench.sh("git status --porcelain --branch; git rev-parse HEAD; git diff HEAD");
    let before = checkout();
    bench.launch(&[
        "4 scopes in 2 waves",
        "with your uncommitted work",
        "4 of 4 scopes done",
        "check passed",
    ]);
    assert_eq!(checkout(), before);
    assert_eq!(bench.changed("result"), "a/new b/new c/new d/new");
    assert_eq!([bench.result("c/new"), bench.result("d/new")], ["a/new\nb/new\nmine", "a/new\nmine"]);
    bench.has("briefs/c.md", "- No new crates.");
    bench.has("runs/diffs/c.diff", "+++ b/c/new");
    assert!(bench.prompt("c").contains("briefs/c.md") && !bench.prompt("c").contains("Improve c."));
    assert_eq!(bench.sh("git worktree list | wc -l"), "1");

    let (started, tip) = (bench.started(), || bench.sh(&format!("git rev-parse {}", bench.branch("result"))));
    let landed = tip();
    bench.launch(&["4 of 4 scopes done"]);
    assert_eq!((bench.started(), tip()), (started, landed));
    bench.ok(&["ledger", "--strict"]);
}

#[test]
fn a_fixer_and_a_fresh_reviewer_follow_a_finding_or_a_failed_check() {
    let scopes = [scope("a", "a", ""), scope("b", "b", "check = 'test -f b/fixed'")];
    let cases = format!(
        r#"{BOTH} V-a-1) blocking='"off by one"'; put a/litter ;; a.fix1) put a/fixed ;; b.fix1) put b/fixed ;;"#
    );
    let bench = partition(&scopes, &cases);
    bench.launch(&["2 of 2 scopes done"]);
    assert_eq!(bench.changed("result"), "a/fixed a/new b/fixed b/new");
    assert!(
        bench.prompt("a.fix1").contains("- off by one")
            && bench.prompt("b.fix1").contains("the check exited 1")
    );
    bench.has(
        MAP,
        "| a | done | done | CONFIRMED | 1 |  | briefs/a.md, a.txt, V-a-1.txt, a.fix1.txt, V-a.fix1-1.txt |",
    );
}

#[test]
fn fixing_is_bounded_and_a_bare_refutation_blocks() {
    let bench = two(&format!("{BOTH} V-a*) verdict=REFUTED ;;"));
    bench.launch(&["blocked a: after 2 fixers this still blocks: the verdict is REFUTED"]);
    assert_eq!(bench.started(), "V-a-1 V-a.fix1-1 V-a.fix2-1 V-b-1 a a.fix1 a.fix2 b");
    assert_eq!(bench.changed("result"), "b/new");
}

#[test]
fn any_kind_of_change_outside_a_scope_fails_it() {
    let names = ["adds", "renames", "modes", "deletes", "commits", "links", "fixer"];
    let cases = "adds) put elsewhere ;; renames) mkdir renames; mv a/old renames/ ;; modes) chmod +x a/old ;;
        deletes) rm a/old ;; links) rm a/old; ln -s ../b/old a/old ;;
        commits) put a/old; git -c user.name=a -c user.email=a@b.invalid commit -qam hidden ;;
        V-fixer-1) verdict=REFUTED ;; fixer.fix1) put a/old ;;";
    let bench = partition(&names.map(|name| scope(name, &format!("{name}/"), "")), cases);
    bench.launch(&["0 of 7 scopes done, 7 failed", "modes changed 1 file outside the scope: a/old"]);
    assert_eq!(bench.changed("result"), "");
}

#[test]
fn a_blocked_scope_holds_only_what_builds_on_it_and_is_dispatched_once_more() {
    let scopes = [
        scope("a", "a", ""),
        scope("b", "b", ""),
        scope("c", "c/", "after = ['a']"),
        scope("d", "d/", "after = ['b']"),
    ];
    let bench = partition(
        &scopes,
        "a) put a/partial; status=blocked ;; a.again) ls a > $HOME/seen; status=blocked ;;",
    );
    let mut launcher = bench.launch_until(&["--wait"], "started");
    wait_until("the others are done", || bench.read(MAP).contains("2 of 4 scopes done, 1 blocked"));
    bench.answer("a is blocked", "a");
    assert_eq!(launcher.wait().unwrap().code(), Some(1));
    bench.launch(&["blocked a: its one re-dispatch is used up", "blocked c: it builds on a"]);
    assert_eq!(bench.started(), "V-b-1 V-d-1 a a.again b d");
    assert_eq!(bench.sh("cat ../seen"), "old");
    assert!(bench.prompt("a.again").contains("my own words"));
    bench.has(MAP, "| a | blocked | BLOCKED |");
}

#[test]
fn a_cross_scope_finding_is_resolved_before_the_scope_is_done() {
    let cases = r#"V-?-1) verdict=PARTLY cross='"the | caller"' ;; X-*-a) resolution=ask-owner ;; X-*-b) resolution=fix-in-scope ;;"#;
    let bench = two(&format!("{BOTH} {cases}"));
    bench.launch(&["1 of 2 scopes done, 1 blocked"]);
    bench.has(MAP, "a: V-a-1 raised: the \\| caller Not resolved.");
    assert!(bench.prompt("b.fix1").contains("my reason"));
    bench.answer("escalation-a", "b");
    bench.launch(&["2 of 2 scopes done"]);
    bench.has(MAP, "The owner ruled no change: my own words");
    assert!(!bench.started().contains("a.fix1"));
}

#[test]
fn a_crash_gets_one_fresh_dispatch_with_nothing_carried_over() {
    let bench = two(
        "a) if first_time; then put a/half; put out/half; exit 75; fi; test -e out || put a/new ;; b) exit 75 ;;",
    );
    bench.launch(&["blocked b: b had no result"]);
    bench.launch(&["1 of 2 scopes done"]);
    assert_eq!((&*bench.started(), &*bench.changed("result")), ("V-a-1 a a b b", "a/new"));
}

#[test]
fn a_stop_is_never_dispatched_again() {
    let bench = two("a) put a/new; exit 80 ;; b) put b/new ;; V-b-1) exit 81 ;;");
    for _ in 0..2 {
        bench.launch(&["blocked a: a is stopped", "blocked b: V-b-1 is stopped"]);
    }
    assert_eq!((&*bench.started(), &*bench.changed("result")), ("V-b-1 a b", ""));
}

#[test]
fn work_that_is_stopped_after_it_landed_is_left_off_a_new_result_branch() {
    let scopes = [scope("a", "a", ""), scope("b", "b", ""), scope("c", "c", "after = ['a']")];
    let bench = partition(&scopes, &format!("{BOTH} c) put c ;;"));
    bench.launch(&["3 of 3 scopes done"]);
    bench.ok(&["stop", "a"]);
    bench.launch(&["1 of 3 scopes done", "/result-2."]);
    assert_eq!(bench.changed("result-2"), "b/new");
}

#[test]
fn a_failing_job_check_is_a_question() {
    let bench = partition(&["check = 'test -f mended'\n".to_owned(), scope("a", "a", "")], BOTH);
    bench.launch(&["NOT A SUCCESS"]);
    bench.commit_on_result("touch mended");
    bench.answer("check-1", "a");
    bench.launch(&["check passed"]);
}

#[test]
fn a_killed_launch_resumes_and_runs_nothing_twice_unasked() {
    let bench = two("a) put a/new ;; b) if first_time; then put b/half; wait_for never; fi; put b/new ;;");
    let mut launcher = bench.launch_until(&[], "once-b");
    wait_until("a is done", || bench.read(MAP).contains("1 of 2 scopes done"));
    bench.refused(&["clean"], 1, "launch R1 is running");
    launcher.kill().unwrap();
    launcher.wait().unwrap();
    bench.launch(&["blocked b: b had no result"]);
    bench.ok(&["clean"]);
    bench.answer("unit b", "a");
    bench.ok(&["release", "b", "--by", "owner"]);
    bench.launch(&["2 of 2 scopes done"]);
    assert_eq!((&*bench.started(), &*bench.changed("result")), ("V-a-1 V-b-1 a b b", "a/new b/new"));
}

#[test]
fn a_worktree_that_cannot_be_committed_blocks_only_its_scope() {
    let bench = two("a) put a/new; git init -q a/inner ;; b) put b/new ;;");
    bench.launch(&["1 of 2 scopes done", "the work of a could not be committed"]);
    bench.sh("rm -rf ../run/worktrees/scope-a/a/inner");
    bench.launch(&["2 of 2 scopes done"]);
}

#[test]
fn a_deleted_result_branch_is_not_made_again_empty() {
    let bench = two(BOTH);
    bench.launch(&[]);
    bench.sh(&format!("git branch -qD {}", bench.branch("result")));
    let ran = bench.run(&["launch"]);
    assert!(ran.code == 1 && ran.stderr.contains("/result has been deleted"), "{ran:?}");
}
