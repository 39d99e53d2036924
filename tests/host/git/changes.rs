//! Staging, discarding and committing take only what was shown, and report what happened.

use std::{ffi::OsStr, fs, os::unix::ffi::OsStrExt};

use serde_json::{Value, json};

use super::{add_submodule, commit, diff, gist, git, hook, repository};
use crate::{locations::local_and_ssh, rig::*};

local_and_ssh! {
    a_discard_and_a_commit_take_only_what_was_shown,
    a_path_that_is_no_longer_listed_or_never_was_is_refused,
    thousands_of_changes_take_one_git_and_concurrent_changes_take_turns,
    conflict_markers_need_confirming,
    submodules_and_nested_repositories_are_handled_or_refused,
    intended_files_and_names_that_are_not_utf8,
    the_users_settings_and_a_hooks_colours_do_not_show,
}

async fn unstaged(work: &Workspace) -> Vec<Value> {
    list(&work.call("git.status", json!({})).await["unstaged"])
}

async fn a_discard_and_a_commit_take_only_what_was_shown(location: Location) {
    let (rig, work) = repository(location, "").await;
    rig.write("work/file", "shown\n");
    rig.write("work/new", "shown\n");
    let patch = work.call("git.diff", json!({"compare": {"type": "unstaged"}, "path": "file"})).await;
    let listed = unstaged(&work).await;
    assert_eq!(patch["version"], listed[0]["version"]);
    let both = json!({"paths": [""], "versions": {"file": patch["version"], "new": listed[1]["version"]}});
    rig.write("work/file", "later\n");
    assert_says(&work.refuses("git.discard", both, "changed").await, &["\"file\""]);
    let only_new = json!({"new": listed[1]["version"]});
    work.refuses("git.discard", json!({"paths": [""], "versions": only_new}), "changed").await;
    assert_eq!([rig.read("work/file"), rig.read("work/new")], ["later\n", "shown\n"]);
    work.call("git.discard", json!({"paths": ["new"], "versions": only_new})).await;
    assert_eq!(git(&rig, "work", "status --short"), " M file\n");

    // The listed deletion must not take along a folder that has since been given the file's name.
    fs::remove_file(rig.path("work/file")).unwrap();
    fs::create_dir(rig.path("work/file")).unwrap();
    rig.write("work/file/unlisted", "secret\n");
    work.call("git.stage", json!({"paths": ["file"]})).await;
    assert_eq!(git(&rig, "work", "ls-files"), "");
    git(&rig, "work", "add file/unlisted");
    let shown = json!({"message": "Delete", "paths": ["file"]});
    assert_says(&work.refuses("git.commit", shown.clone(), "changed").await, &["file/unlisted"]);
    work.call("git.unstage", json!({"paths": ["file/unlisted"]})).await;
    work.call("git.commit", shown).await;
    assert_eq!(git(&rig, "work", "show --format= --name-status"), "D\tfile\n");
}

async fn a_path_that_is_no_longer_listed_or_never_was_is_refused(location: Location) {
    let (rig, work) = repository(location, "").await;
    rig.write("work/.git/info/exclude", ".env\n");
    ["file", "new", ".env"].iter().for_each(|name| rig.write(&format!("work/{name}"), "shown\n"));
    let listed = unstaged(&work).await;
    let versions = json!({"file": listed[0]["version"], "new": listed[1]["version"]});
    for meanwhile in ["add file", "commit -m Second"] {
        git(&rig, "work", meanwhile);
        for paths in [json!(["file"]), json!(["file", "new"]), json!([""])] {
            let discard = json!({"paths": paths, "versions": versions});
            assert_says(&work.refuses("git.discard", discard, "changed").await, &["\"file\""]);
        }
    }
    assert_eq!([rig.read("work/file"), rig.read("work/new")], ["shown\n", "shown\n"]);
    work.call("git.discard", json!({"paths": ["new"], "versions": versions})).await;

    rig.write("work/new", "again\n");
    for path in [".env", "misspelt", "file"] {
        assert_says(&work.refuses("git.stage", json!({"paths": ["new", path]}), "not_found").await, &[path]);
    }
    assert_eq!(git(&rig, "work", "status --short"), "?? new\n");
    // Staging what is staged already is no error.
    for path in ["./new", "new", ""] {
        work.call("git.stage", json!({"paths": [path]})).await;
    }
    assert_eq!(git(&rig, "work", "status --short"), "A  new\n");
}

async fn conflict_markers_need_confirming(location: Location) {
    let (rig, work) = repository(location, "").await;
    git(&rig, "work", "switch -c other");
    commit(&rig, "work", "theirs\n");
    git(&rig, "work", "switch main");
    commit(&rig, "work", "ours\n");
    git(&rig, "work", "merge other");
    let asked = work.refuses("git.stage", json!({"paths": [""]}), "needs_confirmation").await;
    assert_says(&asked, &["conflict markers", "\"file\""]);
    assert_eq!(git(&rig, "work", "status --short"), "UU file\n");
    work.call("git.stage", json!({"paths": ["file"], "allow_markers": true})).await;
    let asked = work.refuses("git.commit", json!({"message": "Merge"}), "needs_confirmation").await;
    assert_says(&asked, &["conflict markers", "\"file\""]);
    work.call("git.commit", json!({"message": "Merge", "allow_markers": true})).await;

    // Markers that are committed already, a heading's underline, and removing markers are no reason to ask.
    for text in [rig.read("work/file") + "Heading\n=======\n", "resolved\n".into()] {
        rig.write("work/file", &text);
        work.call("git.stage", json!({"paths": ["file"]})).await;
        work.call("git.commit", json!({"message": "Next"})).await;
    }
}

async fn submodules_and_nested_repositories_are_handled_or_refused(location: Location) {
    let (rig, work) = repository(location, "").await;
    add_submodule(&rig, "work", "lib");
    let lib = json!({"paths": ["lib"]});
    commit(&rig, "work/lib", "moved\n");
    assert_eq!(unstaged(&work).await[0]["nested"], "moved");
    work.call("git.stage", lib.clone()).await;
    assert_eq!(git(&rig, "work", "status --short"), "M  lib\n");
    work.call("git.unstage", lib.clone()).await;
    work.call("git.discard", lib.clone()).await;
    assert_eq!(
        [rig.read("work/lib/file"), git(&rig, "work/lib", "show main:file")],
        ["library\n", "moved\n"]
    );

    fs::remove_dir_all(rig.path("work/lib")).unwrap();
    work.call("git.discard", lib.clone()).await;
    assert_eq!(rig.read("work/lib/file"), "library\n");

    rig.write("work/lib/file", "edited\n");
    git(&rig, "work", "clone ../lib clone");
    rig.write("work/file", "edited\n");
    for method in ["git.stage", "git.discard"] {
        for (path, reason) in [
            ("lib", "changes of its own"),
            ("clone", "repository of its own"),
            ("lib/file", "as a workspace"),
        ] {
            assert_says(
                &work.refuses(method, json!({"paths": ["file", path]}), "git_failed").await,
                &[reason],
            );
        }
    }
    work.refuses("git.discard", json!({"paths": [""]}), "git_failed").await;
    work.call("git.stage", json!({"paths": [""]})).await;
    assert_eq!(git(&rig, "work", "status --short"), "M  file\n m lib\n?? clone/\n");
    work.refuses("git.stage", json!({"paths": [""]}), "git_failed").await;

    git(&rig, "work/lib", "commit -am Detached");
    assert_says(&work.refuses("git.discard", lib, "git_failed").await, &["no branch has"]);
    git(&rig, "work", "add -N clone");
    work.refuses("git.discard", json!({"paths": ["clone"]}), "git_failed").await;
    assert_eq!([rig.read("work/lib/file"), rig.read("work/clone/file")], ["edited\n", "library\n"]);
}

async fn intended_files_and_names_that_are_not_utf8(location: Location) {
    let (rig, work) = repository(location, "").await;
    fs::rename(rig.path("work/file"), rig.path("work/renamed")).unwrap();
    ["intended", "deleted", "staged"].iter().for_each(|name| rig.write(&format!("work/{name}"), name));
    git(&rig, "work", "add -N renamed intended deleted staged");
    fs::remove_file(rig.path("work/deleted")).unwrap();
    work.call("git.stage", json!({"paths": ["staged"]})).await;
    work.call("git.discard", json!({"paths": ["renamed", "intended", "deleted"]})).await;
    assert_eq!(git(&rig, "work", "status --short"), "A  staged\n");
    git(&rig, "work", "commit -m Staged");

    // A Mac's disk takes only names that are UTF-8.
    let names: &[&[u8]] = if cfg!(target_os = "linux") {
        &[b"caf\xe8 '$x", b"caf\xe9 '$x", "caf\u{fffd}E9 '$x".as_bytes()]
    } else {
        &["caf\u{fffd}E9 '$x".as_bytes()]
    };
    for name in names {
        let place = rig.path("work").join(OsStr::from_bytes(name));
        fs::write(&place, "first\n").unwrap();
        let path = string(&unstaged(&work).await[0]["path"]);
        assert!(diff(&work, json!({"type": "unstaged"}), &path).await.ends_with("+first\n"));
        work.call("git.stage", json!({"paths": [path]})).await;
        work.call("git.commit", json!({"message": "Name", "paths": [path]})).await;

        fs::write(&place, "second\n").unwrap();
        let stale = json!({"paths": [path], "versions": {&path: unstaged(&work).await[0]["version"]}});
        fs::write(&place, "a third\n").unwrap();
        work.refuses("git.discard", stale, "changed").await;
        work.call("git.discard", json!({"paths": [path]})).await;
        assert_eq!(fs::read_to_string(place).unwrap(), "first\n");
    }
}

async fn the_users_settings_and_a_hooks_colours_do_not_show(location: Location) {
    let (rig, work) = repository(location, "").await;
    add_submodule(&rig, "work", "lib");
    rig.write("work/file", "one\n\ntwo\n");
    git(&rig, "work", "commit -am Café");
    rig.write("work/file", "one\n\nthree\n");
    commit(&rig, "work/lib", "moved\n");
    let read = async || {
        let log = list(&work.call("git.log", json!({})).await);
        let first = json!({"type": "commit", "commit": log[2]["id"]});
        let unstaged = json!({"type": "unstaged"});
        let patches = [
            diff(&work, unstaged.clone(), "file").await,
            diff(&work, unstaged, "lib").await,
            diff(&work, first, "file").await,
        ];
        (log, patches)
    };
    let before = read().await;
    assert!(before.1.iter().all(|patch| patch.contains("\n@@ ")));
    for setting in [
        "diff.suppressBlankEmpty true",
        "diff.noprefix true",
        "diff.submodule log",
        "color.diff always",
        "color.status always",
        "status.displayCommentPrefix true",
        "log.showRoot false",
        "i18n.logOutputEncoding UTF-16",
    ] {
        git(&rig, "work", &format!("config {setting}"));
    }
    assert_eq!(read().await, before);

    hook(&rig, "pre-commit", r"printf '10%%\r\033[2K\033[1;31mlint\033[0m\tfailed\r\n'; exit 1");
    work.call("git.stage", json!({"paths": [""]})).await;
    let said = work.refuses("git.commit", json!({"message": "Lint"}), "git_failed").await;
    assert!(said.ends_with("git commit failed: lint    failed"), "{said:?}");

    git(&rig, "work", "config --unset i18n.logOutputEncoding");
    git(&rig, "work", "commit --no-verify -m Third");
    git(&rig, "work", "rebase --exec false HEAD^");
    let status = work.call("git.status", json!({})).await;
    assert_eq!((&status["operation"], gist(&status["staged"])), (&json!("rebase"), vec![]));
}

async fn thousands_of_changes_take_one_git_and_concurrent_changes_take_turns(location: Location) {
    let (rig, work) = repository(location, "").await;
    let name = |index: usize| format!("work/many/a long name, so that the paths overfill a pipe {index}");
    fs::create_dir(rig.path("work/many")).unwrap();
    (0..1400).for_each(|index| rig.write(&name(index), "old\n"));
    git(&rig, "work", "add .");
    git(&rig, "work", "commit -m many");
    (0..100).for_each(|index| fs::remove_file(rig.path(&name(index))).unwrap());
    (100..1500).for_each(|index| rig.write(&name(index), "new\n"));
    let unstaged = git(&rig, "work", "status --short --no-renames");

    hook(&rig, "post-index-change", "echo >>.git/writes");
    work.call("git.stage", json!({"paths": [""]})).await;
    assert_eq!(rig.read("work/.git/writes"), "\n", "the index should be written once");
    assert_eq!(git(&rig, "work", "diff --cached --name-only --no-renames").lines().count(), 1500);
    rig.write("work/file", "changed\n");
    let unstage = work.call("git.unstage", json!({"paths": ["many"]}));
    tokio::join!(unstage, work.call("git.stage", json!({"paths": ["file"]})));
    assert_eq!(git(&rig, "work", "status --short --no-renames"), format!("M  file\n{unstaged}"));
    work.call("git.discard", json!({"paths": [""]})).await;
    assert_eq!(git(&rig, "work", "status --short"), "M  file\n");

    // A link has taken the place of a folder.
    fs::remove_dir_all(rig.path("work/many")).unwrap();
    std::os::unix::fs::symlink(".", rig.path("work/many")).unwrap();
    work.call("git.stage", json!({"paths": [""]})).await;
    assert_eq!(git(&rig, "work", "ls-files"), "file\nmany\n");

    rig.write("work/.git/index.lock", "");
    assert_says(&work.refuses("git.unstage", json!({"paths": [""]}), "git_failed").await, &["Another git"]);
}
