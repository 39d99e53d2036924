//! Browsing and editing files, and staying inside the workspace.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
};

use daymark::Controller;
use serde_json::{Value, json};

use crate::{locations::local_and_ssh, rig::*};

local_and_ssh! {
    a_listing_describes_each_entry_in_order_and_clears_away_old_parts,
    odd_names_are_only_names,
    a_save_keeps_the_files_manner_and_refuses_a_conflict,
    missing_folders_are_made_and_a_failure_leaves_none,
    a_version_changes_with_its_file_or_folder,
    what_is_not_small_text_is_not_offered_for_editing,
    no_path_leaves_the_workspace,
    the_hosts_own_files_are_out_of_reach_even_inside_a_workspace,
}

#[tokio::test]
async fn a_folder_of_100_000_entries_comes_in_pages() {
    let rig = Rig::start("");
    let work = rig.workspace().await;
    fs::create_dir(rig.path("work/zone")).unwrap();
    // Most entries are hard links, which are quicker to make and remove than files.
    let path = |n: u32| rig.path(&format!("work/{n:06}"));
    for file in (0..100_000).step_by(100) {
        fs::write(path(file), "").unwrap();
        (1..100).for_each(|link| fs::hard_link(path(file), path(file + link)).unwrap());
    }
    let page = async |after: &Value| work.call("file.list", json!({"path": "", "after": after})).await;
    let names = |page: &Value| pluck(&list(&page["entries"]), "name");

    let first = page(&Value::Null).await;
    assert_eq!(
        (&first["total"], &names(&first)[..2], names(&first).len()),
        (&json!(100_001), &["zone".into(), "000000".into()][..], 500)
    );
    assert_eq!(names(&page(&first["next"]).await)[0], "000499");
    let last = page(&json!("file/099899")).await;
    assert_eq!((names(&last).len(), &last["next"]), (100, &Value::Null));
}

async fn a_listing_describes_each_entry_in_order_and_clears_away_old_parts(location: Location) {
    let rig = Rig::start_at(location, "");
    let work = rig.workspace().await;
    fs::create_dir(rig.path("work/zone")).unwrap();
    (0..500).for_each(|n| rig.write(&format!("work/n{n:03}"), ""));
    rig.write("work/.dot", "four");
    for (target, link) in
        [("zone", "Door"), ("zone/../.dot", "alias"), ("nowhere", "broken"), ("circle", "circle")]
    {
        symlink(target, rig.path("work").join(link)).unwrap();
    }
    let [old, new] = [(); 2].map(|()| rig.path(&format!("work/.daymark-{}.tmp", uuid::Uuid::new_v4())));
    // Earlier versions had no staging folder.
    let bare = rig.path(&format!("work/.daymark-{}.part", uuid::Uuid::new_v4()));
    [&old, &new].iter().for_each(|folder| fs::create_dir(folder).unwrap());
    fs::File::create(new.join("new.part")).unwrap();
    for part in [&old.join("new.part"), &bare] {
        fs::File::create(part).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    }

    let first = work.call("file.list", json!({"path": ""})).await;
    let gist =
        |it: &Value| format!("{} {} {} {}", string(&it["name"]), string(&it["kind"]), it["link"], it["size"]);
    assert_eq!(
        list(&first["entries"])[..7].iter().map(gist).collect::<Vec<_>>(),
        [
            "Door folder true 0",
            "zone folder false 0",
            ".dot file false 4",
            "alias file true 4",
            "broken other true 0",
            "circle other true 0",
            "n000 file false 0"
        ]
    );
    assert_eq!(work.call("file.stat", json!({"path": "alias"})).await, first["entries"][3]);
    let last = work.call("file.list", json!({"path": "", "after": first["next"]})).await;
    assert_eq!((list(&last["entries"]).len(), &last["total"], &last["next"]), (6, &json!(506), &Value::Null));
    assert!(!old.exists() && !bare.exists() && new.exists());

    crate::git::git(&rig, "work", "init");
    rig.write("work/.gitignore", "n1*\n");
    let mut found = list(&work.call("workspace.find", json!({"query": "99"})).await);
    found.sort_by_key(string);
    assert_eq!(found, ["n099", "n299", "n399", "n499"]);
}

async fn odd_names_are_only_names(location: Location) {
    let rig = Rig::start_at(location, "");
    let work = rig.workspace().await;
    for name in ["two words", "café", "line\nbreak", "-rf", "$(touch x)", "*", "it's \\ \"あ\"", "-", "end\n"]
    {
        let inner = format!("{name}/{name}");
        let moved = format!("{name}/{name}!");
        work.call("file.create", json!({"path": name, "folder": true})).await;
        work.call("file.create", json!({"path": inner})).await;
        work.refuses("file.create", json!({"path": inner}), "exists").await;
        work.call("file.rename", json!({"from": inner, "to": moved})).await;
        work.call("file.create", json!({"path": inner})).await;
        work.refuses("file.rename", json!({"from": inner, "to": moved}), "exists").await;
        assert_eq!(
            work.call("workspace.find", json!({"query": format!("{}!", name.to_uppercase())})).await,
            json!([moved])
        );
        work.refuses("file.delete", json!({"path": name}), "needs_confirmation").await;
        work.call("file.delete", json!({"path": name, "recursive": true})).await;
    }
    assert_eq!(fs::read_dir(rig.path("work")).unwrap().count(), 0);
    work.refuses("file.delete", json!({"path": "", "recursive": true}), "bad_request").await;
}

async fn a_save_keeps_the_files_manner_and_refuses_a_conflict(location: Location) {
    let rig = Rig::start_at(location, "");
    let work = rig.workspace().await;
    rig.write("work/run.cmd", "\u{feff}one\r\ntwo");
    fs::set_permissions(rig.path("work/run.cmd"), PermissionsExt::from_mode(0o751)).unwrap();
    symlink("run.cmd", rig.path("work/link")).unwrap();

    let read = work.call("file.read", json!({"path": "link"})).await;
    assert_eq!(read["text"], "one\ntwo");
    let save = |text: &str, sha256: &Value| json!({"path": "link", "text": text, "sha256": sha256});
    let saved = work.call("file.save", save("one\nnew\ntwo", &read["sha256"])).await;
    assert_eq!(rig.read("work/run.cmd"), "\u{feff}one\r\nnew\r\ntwo");
    assert!(
        rig.path("work/link").is_symlink()
            && rig.path("work/link").metadata().unwrap().permissions().mode() & 0o777 == 0o751
    );

    work.refuses("file.save", save("stale", &read["sha256"]), "changed").await;
    let rivals = ["mine", "yours"]
        .map(|text| work.host.call::<Value>("file.save", work.with(save(text, &saved["sha256"]))));
    assert_eq!(
        futures_util::future::join_all(rivals).await.iter().filter(|outcome| outcome.is_ok()).count(),
        1
    );
    assert_eq!(fs::read_dir(rig.path("work")).unwrap().count(), 2, "no part is left");
}

async fn missing_folders_are_made_and_a_failure_leaves_none(location: Location) {
    let rig = Rig::start_at(location, "");
    let work = rig.workspace().await;
    rig.write("work/model", "\u{feff}one\r\n");
    work.call("file.create", json!({"path": "a/b/c.txt"})).await;
    work.call("file.create", json!({"path": "a/d/e", "folder": true})).await;
    work.call("file.create", json!({"path": "f/copy", "text": "two\n", "like": "model"})).await;
    work.call("file.rename", json!({"from": "a/b/c.txt", "to": "g/h/c.txt"})).await;
    assert!(rig.path("work/a/d/e").is_dir() && rig.path("work/g/h/c.txt").is_file());

    work.refuses("file.create", json!({"path": "f/copy", "text": "three"}), "exists").await;
    work.refuses("file.create", json!({"path": "model/x/y"}), "bad_request").await;
    work.refuses("file.create", json!({"path": format!("x/y/{}", "z".repeat(300))}), "bad_request").await;
    work.refuses("file.rename", json!({"from": "absent", "to": "x/y/z"}), "not_found").await;
    symlink("../home", rig.path("work/up")).unwrap();
    work.refuses("file.create", json!({"path": "up/x/y"}), "forbidden").await;
    assert!(!rig.path("work/x").exists() && !rig.path("home/x").exists());
    assert_eq!(rig.read("work/f/copy"), "\u{feff}two\r\n");
    assert_eq!(fs::read_dir(rig.path("work/f")).unwrap().count(), 1, "no part is left");
}

async fn a_version_changes_with_its_file_or_folder(location: Location) {
    let rig = Rig::start_at(location, "");
    let work = rig.workspace().await;
    let version = async |path| string(&work.call("file.stat", json!({"path": path})).await["version"]);
    rig.write("work/file", "one");
    let before = [version("file").await, version("").await];
    assert_eq!([version("file").await, version("").await], before);
    rig.write("work/other", "two");
    fs::rename(rig.path("work/other"), rig.path("work/file")).unwrap();
    assert_ne!(version("file").await, before[0]);
    // A folder has only its change time to go by, and some disks keep that coarsely.
    while version("").await == before[1] {
        rig.write(&format!("work/{}", uuid::Uuid::new_v4()), "");
    }
}

async fn what_is_not_small_text_is_not_offered_for_editing(location: Location) {
    let rig = Rig::start_at(location, "");
    let work = rig.workspace().await;
    for (bytes, kind) in [
        (b"caf\xe9".to_vec(), "binary"),
        (b"h\0i\0".to_vec(), "binary"),
        (vec![b'"'; 5 << 20], "text"),
        (vec![b'x'; (5 << 20) + 1], "large"),
    ] {
        fs::write(rig.path("work/file"), bytes).unwrap();
        assert_eq!(work.call("file.read", json!({"path": "file"})).await["kind"], kind);
    }
    assert!(std::process::Command::new("mkfifo").arg(rig.path("work/pipe")).status().unwrap().success());
    assert_says(
        &work.refuses("file.read", json!({"path": "pipe"}), "bad_request").await,
        &["not a regular file"],
    );
}

async fn assert_out_of_reach(work: &Workspace, path: &str) {
    for (method, params) in [
        ("file.read", json!({"path": path})),
        ("file.stat", json!({"path": path})),
        ("file.save", json!({"path": path, "text": "", "sha256": "0".repeat(64)})),
        ("transfer.download", json!({"path": path})),
        ("transfer.upload", json!({"path": path, "size": 1, "source": "", "overwrite": true})),
    ] {
        work.refuses(method, params, "forbidden").await;
    }
}

async fn no_path_leaves_the_workspace(location: Location) {
    let rig = Rig::start_at(location, "");
    let work = rig.workspace().await;
    let secret = rig.path("home/secret");
    rig.write("home/secret", "secret");
    rig.write("work/own", "");
    symlink("../home", rig.path("work/up")).unwrap();
    symlink(&secret, rig.path("work/direct")).unwrap();
    for path in ["../home/secret", secret.to_str().unwrap(), "up/secret", "direct"] {
        assert_out_of_reach(&work, path).await;
    }
    work.refuses("file.list", json!({"path": "up"}), "forbidden").await;
    work.refuses("file.create", json!({"path": "up/new"}), "forbidden").await;
    work.refuses("file.rename", json!({"from": "own", "to": "up/own"}), "forbidden").await;
    work.refuses("file.delete", json!({"path": "up/secret"}), "forbidden").await;
    assert_eq!(work.call("workspace.find", json!({"query": "secret"})).await, json!([]));
    assert_eq!(
        pluck(&list(&work.call("file.list", json!({"path": ""})).await["entries"]), "kind"),
        ["other", "file", "other"]
    );

    work.call("file.delete", json!({"path": "up", "recursive": true})).await;
    assert_eq!(rig.read("home/secret"), "secret");
}

async fn the_hosts_own_files_are_out_of_reach_even_inside_a_workspace(location: Location) {
    let rig = Rig::start_at(location, "");
    symlink("../data/keys", rig.path("work/keys")).unwrap();
    let all = Workspace {
        id: rig.field(&["workspace", "add", &rig.place(".")], "id").into(),
        host: rig.controller().await,
    };
    for path in ["data/keys/host.json", "config.toml", "work/keys/host.json"] {
        assert_out_of_reach(&all, path).await;
    }
    assert_eq!(
        pluck(&list(&all.call("file.list", json!({"path": ""})).await["entries"]), "name"),
        ["agent", "home", "work", "host.log"]
    );
    assert_eq!(all.call("workspace.find", json!({"query": "host.json"})).await, json!([]));
    all.refuses("file.rename", json!({"from": "data", "to": "work/data"}), "forbidden").await;
    // The usual config file is not there yet, and must not be put there either.
    all.refuses("file.delete", json!({"path": "home", "recursive": true}), "forbidden").await;
    all.refuses("file.rename", json!({"from": "work", "to": "home/.config"}), "forbidden").await;

    crate::git::git(&rig, ".", "init");
    all.call("git.stage", json!({"paths": [""]})).await;
    assert_eq!(crate::git::git(&rig, ".", "ls-files"), "home/.gitconfig\nhost.log\nwork/keys\n");
    assert_eq!(
        all.call("git.diff", json!({"compare": {"type": "unstaged"}, "path": "data/keys/host.json"})).await["text"],
        ""
    );
}

#[tokio::test]
async fn only_an_admin_browses_the_host_and_only_a_writer_changes_files() {
    let rig = Rig::start("");
    let work = rig.workspace().await;
    let browsed: Value = work.host.call("host.browse", json!({"path": rig.path("")})).await.unwrap();
    assert_eq!(browsed["folders"], json!(["agent", "data", "home", "work"]));

    let reader = Workspace {
        host: Controller::pair(&rig.field(&["pair", "--scope", "read"], "url"), "Phone").await.unwrap(),
        ..work
    };
    reader.call("file.list", json!({"path": ""})).await;
    for method in [
        "host.browse",
        "file.save",
        "file.delete",
        "transfer.upload",
        "git.commit",
        "terminal.open",
        "terminal.attach",
    ] {
        reader.refuses(method, json!({}), "forbidden").await;
    }
}
