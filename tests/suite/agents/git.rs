//! Worktrees, diffs and result branches, beside a user's checkout that must not change.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, UNIX_EPOCH};

use unitboard::runner::git::{Branch, ChangeKind, ObjectId, Picked, Repo, Worktree};

/// A repository with uncommitted work, failing hooks and settings that would upset a careless caller.
const SETUP: &str = r#"
git init -q -b main . && seq 1 40 > a.txt && echo old > old.txt && echo target > .gitignore
git add . && git -c user.name=u -c user.email=u@example.com commit -qm first
for hook in pre-commit post-checkout reference-transaction post-index-change; do
    mkdir -p .git/hooks && printf '#!/bin/sh\ntouch "%s/../hook-ran"; exit 1\n' "$PWD" > .git/hooks/$hook
done
echo staged > staged.txt && git add staged.txt && echo edit >> old.txt && echo loose > loose.txt
chmod +x .git/hooks/*
git config commit.gpgsign true && git config diff.external false && git config diff.noprefix true
git config color.ui always && git config user.useConfigOnly true
"#;

fn sh(dir: &Path, script: &str) -> String {
    let mut command = Command::new("sh");
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
    let output = command.args(["-ec", script]).current_dir(dir).output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy_owned(output.stdout)
}

struct Checkout {
    repo: Repo,
    base: ObjectId,
    trees: PathBuf,
    before: String,
    dir: tempfile::TempDir,
}

impl Checkout {
    async fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let top = dir.path().join("my 'repo' [1]");
        fs::create_dir(&top).unwrap();
        sh(&top, SETUP);
        let repo = Repo::open(&top).await.unwrap();
        let (base, trees) = (repo.head().await.unwrap(), dir.path().join("run/trees"));
        Self { before: Self::fingerprint(&top), repo, base, trees, dir }
    }

    fn fingerprint(top: &Path) -> String {
        sh(top, "cksum .git/index .git/HEAD *.txt; git rev-parse main")
    }

    async fn worktree(&self, name: &str, script: &str) -> Worktree {
        let worktree = self
            .repo
            .add_worktree(&self.trees.join(name), &Branch::new("run", name), &self.base)
            .await
            .unwrap();
        sh(worktree.path(), script);
        worktree
    }

    async fn change(&self, name: &str, script: &str) -> ObjectId {
        self.worktree(name, script).await.commit_all(name).await.unwrap()
    }

    fn assert_untouched(&self) {
        assert_eq!(Self::fingerprint(self.repo.top()), self.before);
        assert!(!self.dir.path().join("hook-ran").exists());
    }
}

#[tokio::test]
async fn a_change_is_listed_and_counted() {
    let checkout = Checkout::new().await;
    let script = r#"mv old.txt 'new "é".txt'; printf '++ a\n\n \t\n@@ b\n' >> a.txt; seq 9 > Cargo.lock
        mkdir web target; seq 9 > web/package-lock.json; seq 9 > target/built; printf '\0\n+x\n' > blob"#;
    let change = checkout.change("a", script).await;
    let changes = checkout.repo.changes(&checkout.base, &change).await.unwrap();
    let listed: Vec<_> = changes.iter().map(|change| (change.path.as_str(), change.kind)).collect();
    use ChangeKind::*;
    let expected = [
        ("Cargo.lock", Added),
        ("a.txt", Modified),
        ("blob", Added),
        ("new \"é\".txt", Added),
        ("old.txt", Deleted),
        ("web/package-lock.json", Added),
    ];
    assert_eq!(listed, expected);
    assert_eq!(checkout.repo.added_lines(&checkout.base, &change).await.unwrap(), 3);
    assert!(
        checkout
            .repo
            .diff(&checkout.base, &change)
            .await
            .unwrap()
            .contains("+++ b/a.txt\n@@ -38,3 +38,7 @@\n")
    );
    checkout.assert_untouched();
}

#[tokio::test]
async fn a_new_worktrees_index_is_refreshed_once_and_hides_no_edit() {
    let checkout = Checkout::new().await;
    let worktree = checkout.worktree("a", "echo new > old.txt").await;
    let index = sh(worktree.path(), "git rev-parse --git-path index");
    let age =
        || fs::File::open(index.trim()).unwrap().set_modified(UNIX_EPOCH + Duration::from_secs(1)).unwrap();
    for is_refreshed in [true, false] {
        age();
        let hunks = checkout.repo.hunks(&checkout.base, &worktree.state().await.unwrap()).await.unwrap();
        assert_eq!(Vec::from_iter(hunks.iter().map(|hunk| hunk.path.as_str())), ["old.txt"]);
        assert_eq!(fs::metadata(index.trim()).unwrap().mtime() > 1, is_refreshed);
    }
    assert_eq!(sh(worktree.path(), "git -c core.hooksPath=none diff --cached --name-only"), "");
    checkout.assert_untouched();
}

#[tokio::test]
async fn chosen_hunks_are_taken_back_out() {
    let checkout = Checkout::new().await;
    let script = "{ echo top; seq 1 20; echo middle; seq 21 40; echo end; } > a.txt; ln -sf a.txt old.txt; printf '\\0' > z";
    let worktree = checkout.worktree("a", script).await;
    let mut hunks = checkout.repo.hunks(&checkout.base, &worktree.state().await.unwrap()).await.unwrap();
    let paths: Vec<_> = hunks.iter().map(|hunk| hunk.path.as_str()).collect();
    assert_eq!(paths, ["a.txt", "a.txt", "a.txt", "old.txt", "old.txt", "z"]);
    assert!(hunks.remove(1).text().contains("\n+middle\n"));
    worktree.revert(&hunks).await.unwrap();
    let left = checkout.repo.hunks(&checkout.base, &worktree.state().await.unwrap()).await.unwrap();
    std::assert_matches!(&left[..], [hunk] if hunk.text().contains("\n+middle\n"));
}

#[tokio::test]
async fn changes_are_picked_once_and_a_conflict_changes_nothing() {
    let checkout = Checkout::new().await;
    let (repo, base, result) = (&checkout.repo, &checkout.base, Branch::new("run", "result"));
    let (first, second, clash) = tokio::join!(
        checkout.change("first", "echo one >> a.txt"),
        checkout.change("second", "echo two > b.txt"),
        checkout.change("clash", "echo other >> a.txt"),
    );
    repo.pick(base, &first, &result, "First").await.unwrap();
    let both = repo.pick(base, &second, &result, "Second").await.unwrap();
    assert_eq!(
        repo.pick(base, &clash, &result, "Clash").await.unwrap(),
        Picked::Conflict(vec!["a.txt".into()])
    );
    assert_eq!(repo.pick(base, &first, &result, "First").await.unwrap(), both);
    assert_eq!(both, Picked::Done(repo.tip(&result).await.unwrap().unwrap()));
    let shown = sh(
        repo.top(),
        &format!("git show {result}:a.txt {result}:b.txt | tail -n 2; git rev-list --count {result}"),
    );
    assert_eq!(shown, "one\ntwo\n3\n");
    checkout.assert_untouched();
}

#[tokio::test]
async fn a_branch_that_is_checked_out_is_not_moved_or_deleted() {
    let checkout = Checkout::new().await;
    let (repo, change) = (&checkout.repo, checkout.change("a", "echo x > x").await);
    let open = checkout.worktree("open", ":").await;
    assert!(
        repo.pick(&checkout.base, &change, open.branch(), "A")
            .await
            .unwrap_err()
            .problem
            .contains("checked out")
    );
    assert!(
        repo.set_branch(open.branch(), &change).await.is_err()
            && repo.delete_branch(open.branch()).await.is_err()
    );
    assert_eq!(open.tip().await.unwrap(), checkout.base);
}

#[tokio::test]
async fn worktrees_resume_and_clear_while_their_branches_stay() {
    let checkout = Checkout::new().await;
    let (repo, odd) = (&checkout.repo, "-a..b ~.lock");
    let change = checkout.change(odd, "echo x > x").await;
    checkout.worktree(odd, "echo draft > draft").await;
    let resumed = checkout.worktree(odd, "test -e draft").await;
    fs::remove_dir_all(resumed.path()).unwrap();
    assert_eq!(checkout.change(odd, "test -e x").await, change);

    let other = checkout.worktree("b", "mkdir target; : > target/cache; echo x > x").await;
    other.commit_all("B").await.unwrap();
    other.reset(&checkout.base).await.unwrap();
    assert_eq!(sh(other.path(), "ls"), "a.txt\nold.txt\n");

    assert_eq!(repo.remove_worktrees(&checkout.trees).await.unwrap(), 2);
    assert_eq!(sh(repo.top(), "git worktree list; ls ../run/trees").lines().count(), 1);
    repo.delete_branch(other.branch()).await.unwrap();
    assert_eq!(repo.branches("run").await.unwrap(), [(Branch::new("run", odd), change)]);
    checkout.assert_untouched();
}

#[tokio::test]
async fn a_rewritten_git_file_does_not_lead_to_the_users_checkout() {
    let checkout = Checkout::new().await;
    let worktree = checkout.worktree("a", "echo x > x").await;
    fs::write(worktree.path().join(".git"), format!("gitdir: {}/.git\n", checkout.repo.top().display()))
        .unwrap();
    assert_ne!(worktree.commit_all("A").await.unwrap(), checkout.base);
    checkout.assert_untouched();
}

#[tokio::test]
async fn the_checkouts_state_has_untracked_files_but_not_the_run() {
    let checkout = Checkout::new().await;
    let repo = &checkout.repo;
    let run = repo.top().join("run [1]");
    let before = repo.state(&run).await.unwrap();
    sh(repo.top(), "mkdir 'run [1]' target; echo log > 'run [1]/log'; echo built > target/built");
    assert_eq!(repo.state(&run).await.unwrap(), before);
    assert_ne!(repo.state(&repo.top().join("target")).await.unwrap(), before);
    let frozen = repo.freeze(&run).await.unwrap();
    assert_eq!(
        repo.files_at(&frozen).await.unwrap(),
        [".gitignore", "a.txt", "loose.txt", "old.txt", "staged.txt"]
    );
    assert_eq!(repo.files().await.unwrap(), [".gitignore", "a.txt", "old.txt", "staged.txt"]);
    assert_eq!(repo.resolve("--no-such-thing").await.unwrap(), None);
    checkout.assert_untouched();
}
