//! Exporting, verifying, rebuilding, backing up and restoring the log.

use std::{fs, os::unix::fs::PermissionsExt};

use daymark::Controller;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::rig::*;

/// A data folder of its own, restored from a file of another's. An encrypted one is opened with the file
/// `key`.
fn restored(from: &Rig, file: &str) -> (Rig, Value) {
    let rig = Rig::prepare("");
    let [file, key] = [file, "key"].map(|name| from.path(name).to_str().unwrap().to_owned());
    let report = rig.cli(&["log", "restore", &file, "--identity", &key]).remove(0);
    (rig, report)
}

#[tokio::test]
async fn a_backup_taken_under_load_restores_the_same_transcripts() {
    let rig = Rig::start("");
    let quiet = rig.chat().await;
    let doomed = rig.chat().await;
    let busy = [rig.chat().await, rig.chat().await];
    quiet.turn(&format!("say {}\nmany 300\nusage", "é🧭".repeat(3000))).await;
    doomed.turn("many 20").await;
    doomed.call("chat.delete", json!({})).await.unwrap();
    for chat in &busy {
        chat.send("stream 100000 2").await;
        chat.until_record("kind", "agent").await;
    }
    rig.cli(&["log", "backup", "saved"]);
    assert_eq!(fs::metadata(rig.path("saved")).unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(rig.cli(&["log", "verify"])[0]["faults"], json!([]), "verifying is not confused by the load");
    for chat in &busy {
        chat.call("chat.cancel", json!({})).await.unwrap();
    }
    rig.fails(&["log", "backup", "saved"], &["exists", "--overwrite"]);

    let (mut copy, report) = restored(&rig, "saved");
    assert_eq!(copy.cli(&["log", "verify"])[0]["faults"], json!([]));
    copy.serve();
    let host = copy.controller().await;
    assert_eq!(copy.field(&["status"], "epoch"), report["epoch"]);
    assert_ne!(rig.field(&["status"], "epoch"), report["epoch"]);
    assert_eq!(copy.cli(&["chat", "show", &quiet.id]), rig.cli(&["chat", "show", &quiet.id]));
    assert_eq!(copy.cli(&["chat", "list"]).len(), 3);
    for chat in busy {
        let saved = rig.cli(&["replay", "--file", "saved", &format!("conversation/{}", chat.id), "--state"]);
        let then = chat.call("transcript.page", json!({"revision": saved[0]["revision"]})).await.unwrap();
        let mut now = chat.on(host.clone()).records().await;
        assert_eq!(now.pop().unwrap()["reason"], "interrupted");
        assert_eq!(now, list(&then["records"]));
    }
}

#[tokio::test]
async fn restoring_repeats_no_work_and_readmits_no_one_unnoticed() {
    let mut rig = Rig::start("");
    let phone = Controller::pair(&string(&rig.ready["invitation"]), "Old phone").await.unwrap();
    let chat = rig.chat().await;
    let invitation = rig.field(&["pair"], "url");
    let id = uuid::Uuid::new_v4();
    rig.cli(&["chat", "delegate", &chat.id]);
    chat.turn("run true").await;
    let send = chat.with(json!({"text": "say Once"}));
    chat.host.change::<Value>(id, "chat.send", &send).await.unwrap();
    rig.cli(&["log", "backup", "saved", "--recipient", &rig.age_key("key")]);
    rig.cli(&["device", "revoke", &phone.device()]);
    let address = rig.address();
    rig.stop(Signal::TERM);
    rig.fails(&["log", "restore", "saved"], &["is not empty"]);
    assert_says(&rig.text(&["log", "backup", "keyless", "--no-key"]), &["does not hold the host's key"]);
    assert_eq!(restored(&rig, "keyless").1["host_key"], false);

    let (mut copy, report) = restored(&rig, "saved");
    assert_eq!(
        (pluck(&list(&report["devices"]), "name"), &report["blocked"]),
        (vec!["Old phone".into()], &json!(1))
    );
    assert_eq!(copy.read("data/keys/host.json"), rig.read("data/keys/host.json"));
    copy.serve();
    let chat = chat.on(copy.controller().await);
    let refused = Controller::pair(&invitation.replace(&address, &copy.address()), "Late").await;
    assert_eq!(refused.err().unwrap().code(), "invitation_invalid");
    chat.host.change::<Value>(id, "chat.send", &send).await.unwrap();
    assert_eq!(copy.field(&["chat", "queue", &chat.id], "state"), "blocked");
    let state =
        copy.cli(&["replay", &format!("conversation/{}", chat.id), "--state"]).remove(0)["state"].take();
    assert_eq!(
        [&state["delegation"], &state["asks"], &state["status"]],
        [&Value::Null, &json!([]), &json!("interrupted")]
    );
    assert_eq!(copy.starts(), [0; 0]);
}

#[tokio::test]
async fn a_file_is_read_as_people_save_it_and_refused_if_it_is_altered() {
    let rig = Rig::start("");
    rig.chat().await.turn("say Harbour").await;
    let clean = rig.text(&["log", "export"]);
    let empty = Rig::prepare("");
    let lines: Vec<_> = clean.lines().collect();
    empty.write("file", &format!("\u{feff}{}\r\n\r\n", lines.join("\r\n")));
    assert_eq!(empty.cli(&["log", "verify", "--file", "file"])[0]["events"], lines.len() - 2);

    let without = |index: usize| [&lines[..index], &lines[index + 1..]].concat().join("\n");
    for (text, words) in [
        (clean.replace("Harbour", "Harbeur"), &["checksum", "altered"][..]),
        (without(lines.len() - 1), &["cut short"]),
        (clean[..clean.len() - 300].into(), &["cut short"]),
        (without(1), &["revision 1 of access", "missing"]),
        (clean.replacen("\"daymark_log\":1", "\"daymark_log\":2", 1), &["format 2", "Upgrade"]),
        (clean.replace("TurnEnded", "TurnExploded"), &["line", "TurnExploded"]),
        ("Dear diary".into(), &["line 1", "log export"]),
        (String::new(), &["log export"]),
    ] {
        empty.write("file", &text);
        empty.fails(&["log", "restore", "file"], words);
        empty.fails(&["log", "export", "--file", "file"], words);
        assert_eq!(files(&empty.path("data")).len(), 0);
    }
    empty.write("file", &without(lines.len() - 1).replace("Harbour", "Edited!"));
    assert_says(&empty.text(&["replay", "--file", "file"]), &["Edited!"]);
}

#[tokio::test]
async fn a_redacted_export_has_no_one_in_it_and_replays_alike() {
    let rig = Rig::start("");
    let phone = Controller::pair(&string(&rig.ready["invitation"]), "Secret phone").await.unwrap();
    let chat = rig.chat().await;
    let workspace = rig.workspace().await;
    chat.turn("say Secret é\nedit secret.txt").await;
    chat.answer(json!({"option": "allow_once"})).await;
    chat.rest().await;
    chat.call("chat.archive", json!({"archived": true})).await.unwrap();
    workspace.terminal("echo secret").await;
    let file = rig.text(&["log", "export", "--redact"]);
    let folder = rig.path("work").to_string_lossy().into_owned();
    for private in ["ecret", &folder, &phone.device(), &string(&workspace.id), "say "] {
        assert!(!file.contains(private), "{private} in {file}");
    }

    rig.write("bug.jsonl", &file);
    assert_eq!(rig.cli(&["log", "verify", "--file", "bug.jsonl"])[0]["faults"], json!([]));
    let stream = format!("conversation/{}", chat.id);
    let [real, redacted] = [&[][..], &["--file", "bug.jsonl"]].map(|source| {
        let state = rig.cli(&[&["replay", &stream, "--state"], source].concat()).remove(0);
        let shape = ["status", "records", "ending", "archived"].map(|field| state["state"][field].clone());
        (pluck(&rig.cli(&[&["replay", &stream], source].concat()), "type"), shape)
    });
    assert_eq!(real, redacted);
    Rig::prepare("").fails(&["log", "restore", rig.path("bug.jsonl").to_str().unwrap()], &["redacted"]);
}
