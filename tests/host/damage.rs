//! What a user sees of a damaged log. The store's own tests try many more faults.

use std::{fs, os::unix::fs::FileExt};

use daymark::Controller;
use rustix::process::Signal;
use serde_json::json;

use crate::rig::*;

/// What `doctor` says of the data folder.
fn diagnosis(rig: &Rig) -> (String, String) {
    finding(rig, "data")
}

fn finding(rig: &Rig, check: &str) -> (String, String) {
    let output = String::from_utf8(rig.run(&["--json", "doctor"], b"").stdout).unwrap();
    let mut findings = output.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let data = findings.find(|finding| finding["check"] == check).unwrap();
    (string(&data["state"]), string(&data["detail"]))
}

#[tokio::test]
async fn a_flipped_bit_in_a_pack_is_found_by_doctor_and_repaired_while_the_host_runs() {
    let mut rig = Rig::start("");
    let chat = rig.chat().await;
    chat.turn("many 100").await;
    let shown = rig.cli(&["chat", "show", &chat.id]);
    rig.cli(&["log", "compact"]);
    rig.stop(Signal::TERM);
    rig.serve();

    let pack = files(&rig.path("data/log/packs")).remove(0);
    let mut bytes = fs::read(&pack).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    // The host is running, and must never find the pack empty, as it could during `fs::write`.
    fs::File::options().write(true).open(&pack).unwrap().write_all_at(&bytes, 0).unwrap();
    let (state, detail) = diagnosis(&rig);
    assert_eq!(state, "problem");
    assert_says(&detail, &["log/packs/", "log verify"]);

    assert_says(&rig.text(&["log", "verify"]), &["sound", "repaired with nothing lost"]);
    assert_eq!(rig.cli(&["chat", "show", &chat.id]), shown);
    assert_eq!(diagnosis(&rig).0, "warning");
    assert!(files(&rig.path("data/log/damaged")).iter().any(|kept| fs::read(kept).unwrap() == bytes));
    chat.on(rig.controller().await).turn("say After").await;
}

#[tokio::test]
async fn a_log_that_has_lost_its_end_repeats_no_message_and_readmits_no_device() {
    let mut rig = Rig::start("");
    let phone = Controller::pair(&string(&rig.ready["invitation"]), "Old phone").await.unwrap();
    let sound = rig.chat().await;
    sound.turn("say Fine").await;
    let harmed = rig.chat().await;
    harmed.send("wait go").await;
    harmed.until(|chat| chat["state"] == "running").await;
    harmed.send("say Once").await;
    let journal = files(&rig.path("data/log/journal")).remove(0);
    let early = fs::read(&journal).unwrap();
    rig.write("work/go", "");
    harmed.until_record("text", "Once").await;
    harmed.rest().await;
    rig.cli(&["device", "revoke", &phone.device()]);
    rig.stop(Signal::TERM);
    fs::write(&journal, early).unwrap();

    rig.serve();
    let host = rig.controller().await;
    let harmed = harmed.on(host.clone());
    assert_eq!(rig.cli(&["device", "list"]).len(), 1);
    assert_says(&rig.text(&["chat", "show", &harmed.id]), &["was lost", "say Once"]);
    harmed.call("chat.resume", json!({})).await.unwrap();
    harmed.turn("say Again").await;
    assert_eq!(pluck(&rig.prompts(), "text").iter().filter(|text| *text == "say Once").count(), 1);
    assert_says(&rig.text(&["chat", "export", &harmed.id]), &["was lost", "Again"]);
    assert_says(&rig.text(&["chat", "show", &sound.id]), &["Fine"]);

    let name = format!("conversation/{}", harmed.id);
    let (state, detail) = diagnosis(&rig);
    assert_eq!(state, "problem");
    assert_says(&detail, &["were lost", &name]);
    rig.fails(&["log", "verify"], &["were lost", &name, "log/damaged"]);
    rig.cli(&["log", "backup", "saved"]);
    rig.cli(&["log", "verify", "--file", "saved"]);
    rig.cli(&["chat", "delete", &harmed.id]);
    rig.cli(&["log", "compact"]);
    assert_eq!(rig.data_files_with("say Once"), [""; 0]);
    fs::remove_dir_all(rig.path("data/log/damaged")).unwrap();
    rig.cli(&["log", "verify"]);
}

#[tokio::test]
async fn doctor_names_and_repairs_damage_in_a_hubs_log() {
    let Hub { mut rig, .. } = Hub::start("").await;
    rig.stop(Signal::TERM);
    rig.cli(&["--data-dir", "data/hub", "log", "compact"]);
    rig.launch(&["hub", "serve"]);
    assert_eq!(finding(&rig, "hub_log").0, "ok");

    let pack = files(&rig.path("data/hub/log/packs")).remove(0);
    let mut bytes = fs::read(&pack).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::File::options().write(true).open(&pack).unwrap().write_all_at(&bytes, 0).unwrap();
    let (state, detail) = finding(&rig, "hub_log");
    assert_eq!(state, "problem");
    assert_says(&detail, &["log/packs/", "Stop the hub"]);
    rig.stop(Signal::TERM);
    assert_eq!(finding(&rig, "hub_log").0, "warning");
}
