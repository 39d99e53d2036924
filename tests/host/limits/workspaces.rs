//! Limits on folders, git and the SSH config.

use std::fs;

use serde_json::{Value, json};

use crate::{git::git, locations::local_and_ssh, rig::*};

local_and_ssh! { saves_paths_and_links }

/// The length of a list in a reply, and whether there is more.
fn part(reply: &Value, name: &str, more: &str) -> (usize, bool) {
    (list(&reply[name]).len(), reply[more] == true || reply[more].is_string())
}

/// Creates files in a folder of the workspace until it has `count`.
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
        let found = list(&work.call("workspace.find", json!({"query": "found/"})).await);
        assert_eq!((found.len(), string(&found[9]).len()), (50, "found/9".len()));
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
        let files = work.call("git.files", json!({"compare": {"type": "unstaged"}})).await;
        assert_eq!(part(&files, "files", "more"), (5000, over == 1));
    }
    // Among branches of the same age, the last by name is left out of the list. It can still be used.
    assert!(!pluck(&list(&work.call("git.branches", json!({})).await), "name").contains(&"main".into()));
    for branch in ["b0000", "main"] {
        work.call("git.switch", json!({"branch": branch})).await;
    }

    for (commits, older) in [(49, 0), (1, 1)] {
        (0..commits).for_each(|_| drop(git(&rig, "work", "commit --allow-empty -m Next")));
        assert_eq!(list(&work.call("git.log", json!({})).await).len(), 50);
        assert_eq!(list(&work.call("git.log", json!({"skip": 50})).await).len(), older);
    }
}

#[tokio::test]
async fn names_and_what_git_prints() {
    let rig = Rig::start("worktree_setup = ['sh', '-c', 'cat ~/said; cat ~/said >&2; false']");
    let work = rig.workspace().await;
    git(&rig, "work", "init");
    let commit = |author: usize, subject: usize| {
        rig.write("message", &"x".repeat(subject));
        let who = format!("--author={}<a@b.test>", "x".repeat(author));
        git(&rig, "work", &format!("commit --quiet --allow-empty --file=../message {who}"));
    };
    for (over, end) in [(0, "xxx"), (1, "…")] {
        commit(200 + over, 500 + over);
        let last = work.call("git.log", json!({})).await[0].take();
        assert_eq!([&last["author"], &last["subject"]], [&("x".repeat(197) + end), &("x".repeat(497) + end)]);

        rig.write("home/said", &format!("{:x<1$}", "^", (8 << 10) + over));
        let made = work.call("worktree.create", json!({"branch": format!("{over:0200}")})).await;
        let said = string(&made["setup_failure"]);
        assert_eq!((said.matches('^').count(), said.matches('x').count()), (2 - 2 * over, 16_382 + 2 * over));
    }
    let long = json!({"branch": "x".repeat(201)});
    assert_says(&work.refuses("worktree.create", long, "bad_request").await, &["up to 200"]);

    // Beside its subject, a commit is an id, a time, an author and four separators.
    let subject = (64 << 20) - git(&rig, "work", "log -1 --format=%H%at").trim().len() - 1 - 4;
    git(&rig, "work", "config core.compression 0");
    git(&rig, "work", "config core.logAllRefUpdates false");
    git(&rig, "work", "checkout --orphan wordy");
    commit(1, subject);
    assert_eq!(list(&work.call("git.log", json!({})).await).len(), 1);
    git(&rig, "work", "checkout --orphan wordier");
    commit(2, subject);
    assert_says(&work.refuses("git.log", json!({}), "git_failed").await, &["over 64 MiB"]);
}

async fn saves_paths_and_links(location: Location) {
    let rig = Rig::start_at(location, "");
    let work = rig.workspace().await;
    rig.write("work/0", "");
    let sha256 = work.call("file.read", json!({"path": "0"})).await["sha256"].take();
    let save = |bytes| json!({"path": "0", "text": "x".repeat(bytes), "sha256": sha256});
    assert_says(&work.refuses("file.save", save((5 << 20) + 1), "too_large").await, &["5 MiB"]);
    work.call("file.save", save(5 << 20)).await;
    assert_eq!(rig.read("work/0").len(), 5 << 20);

    let padded = |bytes| json!({"path": format!("{:/>bytes$}", "0").replacen('/', ".", 1)});
    work.call("file.stat", padded(4096)).await;
    assert_says(&work.refuses("file.stat", padded(4097), "bad_request").await, &["4,096 bytes"]);

    for link in 1..=41 {
        std::os::unix::fs::symlink((link - 1).to_string(), rig.path(&format!("work/{link}"))).unwrap();
    }
    assert_eq!(work.call("file.stat", json!({"path": "40"})).await["size"], 5 << 20);
    assert_says(&work.refuses("file.stat", json!({"path": "41"}), "bad_request").await, &["links"]);
}

#[tokio::test]
async fn the_longest_command_runs_in_a_terminal() {
    let rig = Rig::start("");
    let work = rig.workspace().await;
    work.terminal(&(" ".repeat((128 << 10) - ["bash", "-c", "exit 7"].concat().len()) + "exit 7")).await;
    let ended = until(&work.host, "terminal.list", json!({}), |all| all[0]["state"] == "ended").await;
    assert_eq!(ended[0]["code"], 7);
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
