//! Folders, git and the SSH config.

use std::fs;

use serde_json::{Value, json};

use crate::{git::git, rig::*};

/// The length of a list in a reply, and whether there is more.
fn part(reply: &Value, name: &str, more: &str) -> (usize, bool) {
    (list(&reply[name]).len(), reply[more] == true || reply[more].is_string())
}

/// Brings the files in a folder of the workspace to a number.
fn fill(rig: &Rig, folder: &str, count: usize) {
    fs::create_dir_all(rig.path(&format!("work/{folder}"))).unwrap();
    (0..count).for_each(|number| rig.write(&format!("work/{folder}/{number}"), ""));
}

#[tokio::test]
async fn folders() {
    let rig = Rig::start("");
    let work = rig.workspace().await;
    for over in [0, 1] {
        fill(&rig, "found", 50 + over);
        assert_eq!(list(&work.call("workspace.find", json!({"query": "found/"})).await).len(), 50);
    }
    for over in [0, 1] {
        fill(&rig, "paged", 500 + over);
        assert_eq!(
            part(&work.call("file.list", json!({"path": "paged"})).await, "entries", "next"),
            (500, over == 1)
        );
        (0..2000 + over).for_each(|number| fs::create_dir_all(rig.path(&format!("many/{number}"))).unwrap());
        let browsed = work.host.call("host.browse", json!({"path": rig.path("many")})).await.unwrap();
        assert_eq!(part(&browsed, "folders", "more"), (2000, over == 1));
    }
}

#[tokio::test]
async fn repositories() {
    let rig = Rig::start("worktree_setup = ['sh', '-c', 'head -c $(git branch --show-current) /dev/zero']");
    let work = rig.workspace().await;
    git(&rig, "work", "init");
    rig.write("work/file", "");
    git(&rig, "work", "add file");
    work.refuses("git.commit", json!({"message": "x".repeat((64 << 10) + 1)}), "bad_request").await;
    work.call("git.commit", json!({"message": "x".repeat(64 << 10)})).await;

    for over in [0, 1] {
        let made = work.call("worktree.create", json!({"branch": ((64 << 20) + over).to_string()})).await;
        assert_eq!(made["setup_failure"].is_string(), over == 1);
    }

    let diff = async |bytes: usize| {
        rig.write("work/file", &"x".repeat(bytes));
        let patch = work.call("git.diff", json!({"compare": {"type": "unstaged"}, "path": "file"})).await;
        (string(&patch["text"]).len(), patch["cut"] == true)
    };
    let around = diff(1).await.0 - 1;
    for over in [0, 1] {
        assert_eq!(diff((2 << 20) - around + over).await, (2 << 20, over == 1));
    }

    let head = git(&rig, "work", "rev-parse HEAD");
    for over in [0, 1] {
        // Beside the one changed file, and the three branches.
        fill(&rig, "new", 4999 + over);
        assert_eq!(part(&work.call("git.status", json!({})).await, "unstaged", "more"), (5000, over == 1));
        let branches = (0..1997 + over).map(|number| format!("{} refs/heads/b{number:04}\n", head.trim()));
        rig.write("work/.git/packed-refs", &branches.collect::<String>());
        assert_eq!(list(&work.call("git.branches", json!({})).await).len(), 2000);
    }

    for commits in [49, 1] {
        (0..commits).for_each(|_| drop(git(&rig, "work", "commit --allow-empty -m Next")));
        assert_eq!(list(&work.call("git.log", json!({})).await).len(), 50);
    }
}

#[tokio::test]
async fn ssh_aliases() {
    let rig = Rig::start("");
    let host = rig.controller().await;
    fs::create_dir_all(rig.path("home/.ssh/more")).unwrap();
    let aliases = async |config: String| {
        rig.write("home/.ssh/config", &config);
        host.call::<Vec<String>>("connection.list", json!({})).await.unwrap()
    };
    for (over, last) in [(0, "ab"), (1, "a")] {
        assert_eq!(
            aliases((0..2000 + over).map(|number| format!("Host h{number}\n")).collect()).await.len(),
            2000
        );
        assert_eq!(aliases(format!("{}\nHost ab", "#".repeat((4 << 20) - 8 + over))).await, [last]);
        (0..999 + over).for_each(|it| rig.write(&format!("home/.ssh/more/{it}"), &format!("Host h{it}")));
        assert_eq!(aliases("Include more/*".into()).await.len(), 999);
    }
}
