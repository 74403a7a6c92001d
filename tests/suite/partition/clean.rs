//! Worktrees and branches: their names, and clearing them.

use unitboard::runner::workspace::{self, Workspace};

use super::two;

#[test]
fn clean_removes_only_the_runs_worktrees_and_loses_no_work() {
    let bench = two("a) put a/half; exit 1 ;; b) put b/new ;;");
    assert_eq!(bench.ok(&["clean"]), "Removed 0 worktrees.\n");
    bench.sh("git worktree add -q ../mine");
    bench.launch(&["1 of 2 scopes done"]);
    let output = bench.ok(&["clean"]);
    assert!(
        output.contains("scope-a held uncommitted work") && output.contains("Removed 1 worktree."),
        "{output}"
    );
    assert_eq!([bench.changed("scope-a"), bench.changed("result")], ["a/half", "b/new"]);
    bench.launch(&["1 of 2 scopes done"]);
    assert_eq!(bench.sh("git worktree list | wc -l"), "2");
}

#[test]
fn a_tasks_uncommitted_work_goes_on_a_branch_of_its_own() {
    let bench = two("");
    bench.write("unitboard.toml", format!("method = 'task'\nrepo = {:?}", bench.repo));
    workspace::blocking(async {
        let space = Workspace::open(&bench.dir()).await?;
        space.worktree("work", &space.freeze().await?).await
    })
    .unwrap();
    bench.write("worktrees/work/draft", "mine");
    assert!(bench.ok(&["clean"]).contains("/uncommitted-work-"));
    let saved = bench.branches().split(' ').nth(1).unwrap().to_owned();
    assert_eq!([bench.changed(&saved), bench.changed("work")], ["draft", ""]);
}

#[test]
fn a_new_run_in_an_old_ones_place_has_branches_of_its_own() {
    let bench = two("a) first_time && put a/new ;;");
    bench.launch(&[]);
    let old = bench.branch("result");
    std::fs::remove_dir_all(&bench.run).unwrap();
    let bench = bench.set_up("partition", &["--scopes", "scopes.toml"], "");
    bench.launch(&[]);
    assert_eq!(
        [bench.sh(&format!("git diff --name-only main {old}")), bench.changed("result")],
        ["a/new", ""]
    );
}
