//! Replacing a file that has other names. `faults` does it on a full disk.

use std::{fs, os::unix::fs::MetadataExt};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::{locations::local_and_ssh, rig::*};

local_and_ssh! {
    a_save_and_a_copy_reach_every_name,
    a_save_that_is_killed_is_finished_by_the_next_host,
    a_half_written_file_is_repaired_but_a_later_edit_stays,
}

fn link(rig: &Rig, text: &str) {
    rig.write("work/file", text);
    fs::hard_link(rig.path("work/file"), rig.path("work/twin")).unwrap();
}

fn is_tidy(rig: &Rig) -> bool {
    fs::read_dir(rig.path("work")).unwrap().count() == 2
}

#[track_caller]
pub fn assert_linked(rig: &Rig, text: &str) {
    let [file, twin] = ["work/file", "work/twin"].map(|name| rig.path(name).metadata().unwrap());
    assert_eq!((file.ino(), file.nlink()), (twin.ino(), 2));
    assert!(rig.read("work/twin") == text && is_tidy(rig));
}

async fn save_of(work: &Workspace, text: &str) -> Value {
    let read = work.call("file.read", json!({"path": "file"})).await;
    work.with(json!({"path": "file", "text": text, "sha256": read["sha256"]}))
}

async fn a_save_and_a_copy_reach_every_name(location: Location) {
    let rig = Rig::start_at(location, "");
    let work = rig.workspace().await;
    link(&rig, "one");
    for text in ["one and two", "2", ""] {
        work.call("file.save", save_of(&work, text).await).await;
        assert_linked(&rig, text);
    }
    let there = format!("{}{}", if location == Location::Ssh { "" } else { ":" }, rig.place("work/file"));
    rig.write("near", "uploaded");
    rig.cli(&["cp", "--force", "near", &there]);
    assert_linked(&rig, "uploaded");

    rig.write("work/file", "downloaded");
    fs::hard_link(rig.path("near"), rig.path("near twin")).unwrap();
    rig.cli(&["cp", "--force", &there, "near"]);
    assert_eq!(rig.read("near twin"), "downloaded");
}

#[tokio::test]
async fn a_repeated_download_does_not_resume_from_a_target_that_was_edited() {
    let mut rig = Rig::start("");
    let source = format!(":{}", rig.place("work/source"));
    let copy = ["cp", "--force", &source, "near/file"];
    rig.write("work/source", "the new text");
    fs::create_dir(rig.path("near")).unwrap();
    // A copy that may write no byte leaves its staging folder, whose name the repeated copy will look for.
    rig.launcher = Some(r#"ulimit -c 0 -f 0; exec "$@""#);
    assert!(!rig.run(&copy, b"").status.success());
    rig.launcher = None;
    let staging = fs::read_dir(rig.path("near")).unwrap().next().unwrap().unwrap().path();
    fs::remove_dir_all(&staging).unwrap();

    for has_linked in [true, false] {
        rig.write("near/file", "the old text");
        fs::hard_link(rig.path("near/file"), rig.path("near/twin")).unwrap();
        fs::create_dir(&staging).unwrap();

        // What a kill leaves while the other name is written, or just after recovery has given that name up.
        fs::write(staging.join("old"), "the old text").unwrap();
        fs::write(staging.join("new.part"), "the new text").unwrap();
        if has_linked {
            fs::hard_link(rig.path("near/twin"), staging.join("linked")).unwrap();
        }
        fs::remove_file(rig.path("near/file")).unwrap();
        fs::hard_link(staging.join("new.part"), rig.path("near/file")).unwrap();
        rig.write("near/file", "an edit");

        // A copy that is still running keeps its folder.
        let running = fs::File::open(staging.join("new.part")).unwrap();
        running.lock().unwrap();
        rig.fails(&copy, &["Another copy"]);
        running.unlock().unwrap();

        rig.cli(&copy);
        assert_eq!(rig.read("near/file"), "the new text");
        assert_eq!(rig.read("near/twin"), if has_linked { "the new text" } else { "the old text" });
        assert!(!staging.exists());
        fs::remove_file(rig.path("near/twin")).unwrap();
    }
}

async fn a_save_that_is_killed_is_finished_by_the_next_host(location: Location) {
    let mut rig = Rig::start_at(location, "");
    let work = rig.workspace().await;
    let old = "o".repeat(2 << 20);
    let new = "n".repeat(3 << 20);
    link(&rig, &old);
    let save = save_of(&work, &new).await;
    let saving = tokio::spawn(async move { work.host.call::<Value>("file.save", save).await.is_ok() });
    // The name has the new text before the other names do.
    eventually("the name has moved", || rig.path("work/file").metadata().unwrap().len() != 2 << 20).await;
    rig.stop(Signal::KILL);
    saving.abort();
    assert!(rig.read("work/file") == new);

    rig.serve();
    eventually("the part is gone", || is_tidy(&rig)).await;
    assert_linked(&rig, &new);
}

async fn a_half_written_file_is_repaired_but_a_later_edit_stays(location: Location) {
    const OLD: &str = "the old text, which is longer than one line of od";
    const NEW: &str = "THE NEW TEXT, WHICH IS SHORTER";
    let mut rig = Rig::start_at(location, "");
    let workspace = rig.workspace().await.id;
    // What a power cut leaves: a page in the middle of the other name can be written before the first.
    let torn = "the old TEXT, WHICH is longer than one line of od";
    for (left, is_repaired) in [(torn, true), (OLD, true), (&*format!("{OLD}!"), false), ("the old", false)] {
        rig.stop(Signal::KILL);
        let id = uuid::Uuid::new_v4();
        let staged = |name| format!("work/.daymark-{id}.tmp/{name}");
        fs::create_dir(rig.path(&staged(""))).unwrap();
        for (name, text) in [("old", OLD), ("new.part", NEW), ("linked", left)] {
            rig.write(&staged(name), text);
        }
        for (name, link) in [("new.part", "work/file"), ("linked", "work/twin")] {
            let _ = fs::remove_file(rig.path(link));
            fs::hard_link(rig.path(&staged(name)), rig.path(link)).unwrap();
        }
        fs::create_dir_all(rig.path("data/saves")).unwrap();
        let record = json!({"id": id, "workspace": workspace, "path": "file"});
        rig.write(&format!("data/saves/{id}.json"), &record.to_string());

        rig.serve();
        eventually("the part is gone", || is_tidy(&rig)).await;
        if is_repaired {
            assert_linked(&rig, NEW);
        } else {
            assert_eq!([rig.read("work/file"), rig.read("work/twin")], [NEW, left]);
        }
    }
}
