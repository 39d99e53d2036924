//! Merging, pulling and switching overwrite no file of which git has no copy.

use std::fs;

use serde_json::json;

use super::{commit, git, repository, worktrees::create};
use crate::{locations::local_and_ssh, rig::*};

local_and_ssh! {
    a_merge_and_a_switch_overwrite_no_ignored_file,
    a_merge_minds_only_the_paths_that_it_writes,
    a_pull_overwrites_no_ignored_file,
    a_pull_follows_the_users_settings,
}

fn put(rig: &Rig, path: &str, text: &str) {
    fs::create_dir_all(rig.path(path).parent().unwrap()).unwrap();
    rig.write(path, text);
}

/// Commits files, even ignored ones. Each holds its own path.
fn add(rig: &Rig, folder: &str, paths: &[&str]) {
    for path in paths {
        put(rig, &format!("{folder}/{path}"), path);
        git(rig, folder, &format!("add --force {path}"));
    }
    git(rig, folder, "commit -m Added");
}

/// Gives `work` an upstream, and clones that as `other`.
fn share(rig: &Rig) {
    git(rig, ".", "init --bare remote");
    git(rig, "work", &format!("remote add origin {}", rig.path("remote").display()));
    git(rig, "work", "push --set-upstream origin main");
    git(rig, ".", "clone remote other");
}

async fn a_merge_and_a_switch_overwrite_no_ignored_file(location: Location) {
    let (rig, work) = repository(location, "").await;
    rig.write("work/.git/info/exclude", ".env\ncache\nout\n");
    let tree = create(&work, "try").await;
    add(&rig, "work.worktrees/try", &[".env", "cache/deep/entry", "out"]);
    commit(&rig, "work", "diverged\n");
    git(&rig, "work", "branch copy try");

    // One is at an added path, one where a folder must go, and one in a folder where a file must go.
    let own = [".env", "cache", "out/report"];
    own.iter().for_each(|path| put(&rig, &format!("work/{path}"), "only copy"));
    assert_says(&tree.refuses("worktree.merge", json!({}), "git_failed").await, &own);
    work.refuses("git.switch", json!({"branch": "copy"}), "git_failed").await;
    for path in own {
        assert_eq!(rig.read(&format!("work/{path}")), "only copy");
        fs::remove_file(rig.path(&format!("work/{path}"))).unwrap();
    }
    tree.call("worktree.merge", json!({})).await;
    assert_eq!(rig.read("work/out"), "out");
}

async fn a_merge_minds_only_the_paths_that_it_writes(location: Location) {
    let (rig, work) = repository(location, "").await;
    rig.write("work/.git/info/exclude", ".env\n");
    add(&rig, "work", &[".env", "old/code", "becomes-folder"]);
    let tree = create(&work, "try").await;
    git(&rig, "work.worktrees/try", "rm becomes-folder");
    add(&rig, "work.worktrees/try", &["old/.env", "becomes-folder/entry"]);
    git(&rig, "work", "config merge.directoryRenames true");
    git(&rig, "work", "rm --cached .env");
    git(&rig, "work", "mv old new");
    git(&rig, "work", "commit -m Moved");

    rig.write("work/new/.env", "only copy");
    assert_says(&tree.refuses("worktree.merge", json!({}), "git_failed").await, &["copy: \"new/.env\"."]);
    fs::remove_file(rig.path("work/new/.env")).unwrap();
    tree.call("worktree.merge", json!({})).await;
    assert_eq!([rig.read("work/.env"), rig.read("work/new/.env")], [".env", "old/.env"]);
}

async fn a_pull_overwrites_no_ignored_file(location: Location) {
    let (rig, work) = repository(location, "").await;
    add(&rig, "work", &["inner/code"]);
    share(&rig);
    rig.write("work/.git/info/exclude", ".env\n*.key\n");
    rig.write("work/.env", "only copy");
    add(&rig, "other", &[".env"]);
    git(&rig, "other", "push");
    let assert_refused = async |workspace: &Workspace, path: &str| {
        assert_says(&workspace.refuses("git.pull", json!({}), "git_failed").await, &["overwrite", path]);
        assert_eq!(rig.read(&format!("work/{path}")), "only copy");
    };
    assert_refused(&work, ".env").await;
    commit(&rig, "work", "diverged\n");
    let id = rig.field(&["workspace", "add", &rig.place("work/inner")], "id").into();
    assert_refused(&Workspace { id, host: work.host.clone() }, ".env").await;
    git(&rig, "work", "config pull.rebase true");
    assert_refused(&work, ".env").await;
    fs::remove_file(rig.path("work/.env")).unwrap();

    // A rebase would write this file for one commit, and delete it for the next. A merge leaves it alone.
    add(&rig, "work", &["own.key"]);
    git(&rig, "work", "rm --cached own.key");
    git(&rig, "work", "commit -m Untracked");
    rig.write("work/own.key", "only copy");
    assert_refused(&work, "own.key").await;
    git(&rig, "work", "config branch.main.rebase no");
    work.call("git.pull", json!({})).await;
    assert_eq!([rig.read("work/.env"), rig.read("work/own.key")], [".env", "only copy"]);
}

async fn a_pull_follows_the_users_settings(location: Location) {
    let (rig, work) = repository(location, "").await;
    assert_says(&work.refuses("git.pull", json!({}), "git_failed").await, &["no upstream"]);
    share(&rig);
    commit(&rig, "other", "draft\n");
    git(&rig, "other", "push");
    work.call("git.pull", json!({})).await;

    // The upstream rewrites the commit that was pulled, so a rebase must not replay that one.
    add(&rig, "work", &["own"]);
    git(&rig, "other", "reset --hard HEAD^");
    commit(&rig, "other", "final\n");
    git(&rig, "other", "push --force");
    git(&rig, "work", "config pull.rebase yes");
    git(&rig, "work", "config pull.ff only");
    assert_says(&work.refuses("git.pull", json!({}), "git_failed").await, &["fast-forward"]);
    git(&rig, "work", "config --unset pull.ff");
    work.call("git.pull", json!({})).await;
    assert_eq!(git(&rig, "work", "log --format=%s"), "Added\nfinal\nfirst\n");

    git(&rig, "remote", "update-ref -d refs/heads/main");
    assert_says(&work.refuses("git.pull", json!({}), "git_failed").await, &["no upstream"]);
}
