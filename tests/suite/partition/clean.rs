//! Worktrees and branches: their names, what they hold, and clearing them.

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
fn a_result_is_taken_as_the_launch_says_and_untracked_secrets_stay_out_of_git() {
    for (pending, command) in
        [("true", "git merge"), ("echo mine > b/old; echo new > 'c d'", "git cherry-pick")]
    {
        let bench = two("a) put a/new ;;");
        bench.sh(&format!("{pending}; echo made-up-secret > .env; git init -q inner"));
        let output = bench.ok(&["launch"]);
        assert!(
            output.contains("repositories: .env, inner/") && output.contains("done b: it changed nothing"),
            "{output}"
        );
        assert_eq!(
            bench.sh("git cat-file --batch-all-objects --batch | grep -ac made-up-secret || true"),
            "0"
        );
        let before = bench.sh("git status --porcelain");
        bench.sh(&output[output.find(command).unwrap()..]);
        assert_eq!(bench.sh("git status --porcelain"), before);
        assert_eq!(bench.sh("git diff --name-only HEAD^ HEAD"), "a/new");
    }
}

#[test]
fn a_saved_diff_hides_a_credential_file_and_shows_the_rest() {
    let bench = two("a) echo made-up-secret > a/k.pem; put a/z; put a/b ;;");
    bench.launch(&["2 of 2 scopes done"]);
    let diff = bench.read("runs/diffs/a.diff");
    assert!(diff.contains("a/k.pem\nNot shown") && !diff.contains("made-up"), "{diff}");
    assert_eq!(diff.matches("+a 1\n").count(), 2);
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

#[test]
fn a_run_that_is_moved_keeps_its_worktrees() {
    let mut bench = two("a) put a/half; exit 1 ;;");
    bench.launch(&["1 of 2 scopes done"]);
    let moved = bench.home.join("moved here");
    std::fs::rename(&bench.run, &moved).unwrap();
    bench.scratch.run = moved;
    assert!(bench.ok(&["clean"]).contains("Removed 1 worktree."));
    assert_eq!([bench.changed("scope-a"), bench.sh("git worktree list | wc -l")], ["a/half", "1"]);
}
