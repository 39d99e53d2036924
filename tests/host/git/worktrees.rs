//! Creating a worktree leaves a usable one or nothing, and removing one destroys nothing unasked.

use std::fs;

use serde_json::{Value, json};

use super::{add_submodule, commit, git, hook, repository};
use crate::{locations::local_and_ssh, rig::*};

local_and_ssh! {
    creating_leaves_a_listed_worktree_or_nothing,
    submodules_are_checked_out_as_the_parent_has_them,
    removing_finds_commits_in_submodules_that_are_not_checked_out,
    removing_notices_a_turn_or_terminal_that_started_since_it_was_shown,
    a_merge_says_what_it_took,
    removing_names_ignored_files_and_keeps_a_pushed_branch,
    a_refused_removal_ends_nothing_and_no_worktree_is_stranded,
}

pub(super) async fn create(parent: &Workspace, branch: &str) -> Workspace {
    let mut created = parent.call("worktree.create", json!({"branch": branch})).await;
    assert_eq!(created["setup_failure"], Value::Null);
    Workspace { id: created["workspace"]["id"].take(), host: parent.host.clone() }
}

#[tokio::test]
async fn a_worktree_begins_from_its_base_and_a_repeat_after_a_restart_makes_no_second() {
    let (mut rig, work) = repository(Location::Local, "").await;
    git(&rig, "work", "branch release");
    git(&rig, "work", "commit --allow-empty -m later");
    let missing =
        work.refuses("worktree.create", json!({"branch": "fix", "base": "gone"}), "not_found").await;
    assert_says(&missing, &["no local branch", "gone"]);

    let id = uuid::Uuid::new_v4();
    let params = work.with(json!({"branch": "fix", "base": "release"}));
    let created: Value = work.host.change(id, "worktree.create", params.clone()).await.unwrap();
    assert_eq!(created["workspace"]["worktree"]["base"], "release");
    assert_eq!(git(&rig, "work", "rev-parse fix"), git(&rig, "work", "rev-parse release"));

    rig.stop(rustix::process::Signal::KILL);
    rig.serve();
    let repeated: Value = rig.controller().await.change(id, "worktree.create", params).await.unwrap();
    assert_eq!(repeated, created);
    assert_eq!(git(&rig, "work", "worktree list").lines().count(), 2);
}

async fn listed(work: &Workspace) -> Vec<String> {
    pluck(&list(&first(&work.host, "workspace.watch", json!({})).await), "name")
}

async fn creating_leaves_a_listed_worktree_or_nothing(location: Location) {
    let (rig, work) = repository(location, "").await;
    rig.write("work/.git/info/attributes", "file filter=broken\n");
    git(&rig, "work", "config filter.broken.clean cat");
    git(&rig, "work", "config filter.broken.smudge false");
    git(&rig, "work", "config filter.broken.required true");
    for (branch, reason) in [("try", "smudge"), ("main", "already exists"), ("main/sub", "refs/heads/main")] {
        assert_says(
            &work.refuses("worktree.create", json!({"branch": branch}), "git_failed").await,
            &[reason],
        );
        assert_eq!(git(&rig, "work", "branch"), "* main\n");
        assert_eq!(git(&rig, "work", "worktree list").lines().count(), 1);
        assert!(!rig.path("work.worktrees").exists());
    }
    rig.write("work/.git/info/attributes", "");

    create(&work, "feat-b").await;
    create(&work, "feat/b").await;
    assert_eq!(git(&rig, "work.worktrees/feat-b-2", "branch --show-current"), "feat/b\n");
    hook(&rig, "post-checkout", "echo no git-lfs here; exit 2");
    let created = work.call("worktree.create", json!({"branch": "hooked"})).await;
    assert_says(&string(&created["setup_failure"]), &["post-checkout", "no git-lfs here"]);
    assert_eq!(rig.read("work.worktrees/hooked/file"), "first\n");
    assert_eq!(listed(&work).await, ["work", "feat-b", "feat-b-2", "hooked"]);

    if location == Location::Local {
        fs::create_dir(rig.path("work.worktrees/a-b")).unwrap();
        (2..100)
            .for_each(|number| fs::create_dir(rig.path(&format!("work.worktrees/a-b-{number}"))).unwrap());
        let last = work.call("worktree.create", json!({"branch": "a-b"})).await;
        assert_eq!(last["workspace"]["name"], "a-b-100");
        assert_says(
            &work.refuses("worktree.create", json!({"branch": "a/b"}), "git_failed").await,
            &["taken"],
        );
    }
}

async fn submodules_are_checked_out_as_the_parent_has_them(location: Location) {
    let (rig, work) = repository(location, "").await;
    git(&rig, ".", "init lib");
    commit(&rig, "lib", "library\n");
    add_submodule(&rig, "lib", "inner");
    add_submodule(&rig, "work", "lib");
    git(&rig, "work", "-c protocol.file.allow=always submodule update --init --recursive");
    add_submodule(&rig, "work", "unused");
    git(&rig, "work", "submodule deinit unused");
    create(&work, "clean").await.call("worktree.remove", json!({})).await;
    assert!(!rig.path("work.worktrees").exists());

    commit(&rig, "work/lib", "unpushed\n");
    git(&rig, "work", "commit -am Unpushed");
    let tree = create(&work, "try").await;
    let read = |path: &str| rig.read(&format!("work.worktrees/try/{path}/file"));
    assert_eq!(["lib", "lib/inner", "unused"].map(read), ["unpushed\n", "library\n", ""]);
    assert_eq!(git(&rig, "work.worktrees/try", "status --short"), "");
    let origin = |folder| git(&rig, folder, "remote get-url origin");
    assert_eq!(origin("work.worktrees/try/lib"), origin("work/lib"));

    rig.write("work.worktrees/try/lib/inner/draft", "text");
    rig.write("work.worktrees/try/unused/draft", "text");
    let losses = tree.call("worktree.losses", json!({})).await;
    assert_eq!(losses["uncommitted"]["first"], json!(["unused/", "lib/inner/draft"]));
    assert_eq!(losses["unpushed"]["first"], json!(["lib"]));
    tree.refuses("worktree.remove", json!({}), "needs_confirmation").await;
    tree.call("worktree.remove", json!({"force": true})).await;
    assert_eq!(git(&rig, "work", "status --short"), "");
    assert_eq!(rig.read("work/lib/inner/file"), "library\n");
}

async fn removing_finds_commits_in_submodules_that_are_not_checked_out(location: Location) {
    let (rig, work) = repository(location, "").await;
    git(&rig, ".", "init lib");
    commit(&rig, "lib", "library\n");
    add_submodule(&rig, "lib", "inner");
    add_submodule(&rig, "work", "lib");
    git(&rig, "work", "-c protocol.file.allow=always submodule update --init --recursive");

    let clean = create(&work, "clean").await;
    git(&rig, "work.worktrees/clean", "rm lib");
    git(&rig, "work.worktrees/clean", "commit -m Removed");
    clean.call("worktree.remove", json!({})).await;

    let tree = create(&work, "try").await;
    let folder = "work.worktrees/try";
    commit(&rig, "work.worktrees/try/lib/inner", "only\n");
    git(&rig, "work.worktrees/try/lib", "commit -am Pointer");
    git(&rig, folder, "commit -am Pointer");
    let assert_refused = async || {
        let losses = tree.call("worktree.losses", json!({})).await;
        assert_eq!(losses["unpushed"]["first"], json!(["lib", "lib/inner"]));
        assert_says(&tree.refuses("worktree.remove", json!({}), "needs_confirmation").await, &["not pushed"]);
    };
    assert_refused().await;
    git(&rig, folder, "submodule deinit -f lib");
    assert!(!rig.path("work.worktrees/try/lib/file").exists());
    assert_refused().await;
    git(&rig, folder, "rm lib");
    git(&rig, folder, "commit -m Removed");
    assert!(!rig.path("work.worktrees/try/lib").exists());
    assert_refused().await;
    fs::remove_dir_all(rig.path(folder)).unwrap();
    assert_refused().await;
    tree.call("worktree.remove", json!({"force": true})).await;
}

async fn removing_notices_a_turn_or_terminal_that_started_since_it_was_shown(location: Location) {
    let (rig, work) = repository(location, "").await;
    let tree = create(&work, "try").await;
    rig.write("work.worktrees/try/draft", "text");
    let as_shown = async || {
        let losses = tree.call("worktree.losses", json!({})).await;
        json!({"force": true, "version": losses["version"]})
    };
    let shown = as_shown().await;
    tree.terminal("sleep 600").await;
    assert_says(&tree.refuses("worktree.remove", shown, "changed").await, &["terminal"]);

    let shown = as_shown().await;
    let id = string(&tree.call("chat.new", json!({"agent": "scripted"})).await["id"]);
    let chat = Chat { id, host: tree.host.clone() };
    chat.send("run true").await;
    chat.ask().await;
    assert_says(&tree.refuses("worktree.remove", shown, "changed").await, &["agent"]);
    tree.call("worktree.remove", as_shown().await).await;
}

async fn a_merge_says_what_it_took(location: Location) {
    let (rig, work) = repository(location, "").await;
    let tree = create(&work, "try").await;
    let nothing = tree.call("worktree.merge", json!({})).await;
    assert_eq!(nothing["commits"], 0);
    assert_says(&string(&nothing["output"]), &["Nothing was merged"]);

    git(&rig, "work.worktrees/try", "switch -c other");
    commit(&rig, "work.worktrees/try", "other\n");
    assert_says(&tree.refuses("worktree.merge", json!({}), "changed").await, &["on other"]);
    assert_eq!(rig.read("work/file"), "first\n");
    git(&rig, "work", "config branch.main.mergeOptions --squash");
    assert_eq!(tree.call("worktree.merge", json!({"branch": "other"})).await["commits"], 1);
    assert_eq!(git(&rig, "work", "show main:file"), "other\n");
}

async fn removing_names_ignored_files_and_keeps_a_pushed_branch(location: Location) {
    let (rig, work) = repository(location, "").await;
    git(&rig, ".", "init --bare remote");
    git(&rig, "work", &format!("remote add origin {}", rig.path("remote").display()));
    git(&rig, "work", "config status.showUntrackedFiles no");
    rig.write("work/.git/info/exclude", ".env\n*.log\n");
    let tree = create(&work, "try").await;
    commit(&rig, "work.worktrees/try", "pushed\n");
    tree.call("git.push", json!({})).await;
    rig.write("work.worktrees/try/.env", "KEY=only copy");
    assert_says(
        &tree.refuses("worktree.remove", json!({}), "needs_confirmation").await,
        &["ignored", ".env"],
    );

    let shown = tree.call("worktree.losses", json!({})).await["version"].take();
    git(&rig, "work.worktrees/try", "update-index --assume-unchanged file");
    rig.write("work.worktrees/try/file", "hidden from the status\n");
    let stale = json!({"force": true, "version": shown});
    assert_says(&tree.refuses("worktree.remove", stale, "changed").await, &["\"file\""]);
    assert_eq!(rig.read("work.worktrees/try/.env"), "KEY=only copy");

    for total in [100, 101] {
        (1..total).for_each(|number| rig.write(&format!("work.worktrees/try/{number}.log"), ""));
        let ignored = tree.call("worktree.losses", json!({})).await["ignored"].take();
        assert_eq!((list(&ignored["first"]).len(), &ignored["total"]), (100, &json!(total)));
    }
    assert_says(&tree.refuses("worktree.remove", json!({}), "needs_confirmation").await, &["and 91 more"]);
    let shown = tree.call("worktree.losses", json!({})).await["version"].take();
    let said = tree.call("worktree.remove", json!({"force": true, "version": shown})).await;
    assert_says(&string(&said["output"]), &["not merged into main"]);
    assert_eq!(git(&rig, "work", "show refs/heads/try:file"), "pushed\n");
}

async fn a_refused_removal_ends_nothing_and_no_worktree_is_stranded(location: Location) {
    let (rig, work) = repository(location, "").await;
    let tree = create(&work, "try").await;
    let child = create(&tree, "child").await;
    let force = json!({"force": true});
    assert_says(&work.refuses("workspace.remove", json!({}), "bad_request").await, &["worktrees: try"]);
    assert_says(&tree.refuses("worktree.remove", force.clone(), "bad_request").await, &["worktrees: child"]);

    child.terminal("sleep 600").await;
    git(&rig, "work", "worktree lock child");
    assert_says(&child.refuses("worktree.remove", force.clone(), "git_failed").await, &["locked"]);
    assert_eq!(first(&work.host, "terminal.list", json!({})).await[0]["state"], "running");
    git(&rig, "work", "worktree unlock child");

    // Its parent's folder is deleted outside Daymark.
    fs::remove_dir_all(rig.path("work.worktrees/try")).unwrap();
    child.call("worktree.remove", force).await;
    tree.call("worktree.remove", json!({})).await;
    assert_eq!(git(&rig, "work", "branch"), "* main\n");
    assert!(!rig.path("work.worktrees").exists());

    // Without the repository, nothing says which files are safe to delete.
    let orphan = create(&work, "orphan").await;
    fs::remove_dir_all(rig.path("work")).unwrap();
    assert_says(&string(&orphan.call("worktree.remove", json!({})).await["output"]), &["stays"]);
    assert_eq!(rig.read("work.worktrees/orphan/file"), "first\n");
    work.call("workspace.remove", json!({})).await;
}
