//! Finished streams go, and all else stays.

use daymark::Controller;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::{rig::*, screen::Screen};

const SOON: &str = "stream_expiry_seconds = 1";

/// The names of the log's streams of a kind.
pub async fn streams(host: &Controller, kind: &str) -> Vec<String> {
    let mut names = Vec::new();
    let mut before = Value::Null;
    loop {
        let mut page: Value =
            host.call("log.streams", json!({"kind": kind, "before": before})).await.unwrap();
        names.extend(pluck(&list(&page["streams"]), "stream"));
        before = page["next"].take();
        if before.is_null() {
            return names;
        }
    }
}

/// Waits until so many streams of a kind are left.
pub async fn left(host: &Controller, kind: &str, count: usize) {
    let mut tombstones =
        host.watch::<Value>("log.replay", json!({"kinds": ["retention"], "follow": true})).await.unwrap();
    while streams(host, kind).await.len() != count {
        let next = tokio::time::timeout(2 * TIMEOUT, tombstones.next()).await;
        next.unwrap_or_else(|_| panic!("the {kind} streams never came to {count}")).unwrap();
    }
}

#[tokio::test]
async fn what_is_over_expires_and_the_log_is_as_good_as_before() {
    let mut rig = Rig::start(SOON);
    let work = rig.workspace().await;
    let host = &work.host;
    let chat = Chat::new(work.host.clone(), "scripted").await;
    chat.turn("say Kept").await;
    let running = work.terminal("exec cat").await;
    let unsent = work.call("transfer.upload", json!({"path": "unsent", "size": 9, "source": ""})).await;
    let ended = work.terminal(&format!("echo Bye # {}", "x".repeat(5000))).await;
    rig.write("cargo", "cargo");
    let remote = format!(":{}", rig.path("work/cargo").display());
    rig.cli(&["cp", "cargo", &remote]);
    rig.cli(&["cp", &remote, "back"]);

    for kind in ["tunnel", "terminal", "transfer"] {
        left(host, kind, 1).await;
    }
    assert_eq!(streams(host, "transfer").await, [format!("transfer/{}", string(&unsent["id"]))]);
    assert!(!rig.path("data/terminals").join(&ended).exists());
    let mut screen = Screen::attach(host, &running, json!({})).await;
    screen.press("Still here").await;
    screen.shows("Still here").await;
    rig.fails(&["replay", &format!("terminal/{ended}")], &["expired"]);
    let tombstones = rig.cli(&["replay", "retention"]);
    assert!(
        tombstones
            .iter()
            .any(|it| it["data"]["kind"] == "Terminal" && it["data"]["through"][&ended].is_u64())
    );

    assert_eq!(rig.cli(&["log", "verify"])[0]["faults"], json!([]));
    rig.cli(&["log", "backup", "saved"]);
    rig.write("redacted", &rig.text(&["log", "export", "--redact"]));
    assert_eq!(rig.cli(&["replay", "--file", "redacted", "retention"])[0], tombstones[0]);
    let story = chat.summary().await;
    rig.stop(Signal::TERM);
    assert_eq!(rig.cli(&["log", "rebuild"])[0]["faults"], json!([]));

    let mut copy = Rig::prepare("");
    copy.cli(&["log", "restore", rig.path("saved").to_str().unwrap()]);
    for rig in [&mut rig, &mut copy] {
        assert_eq!(rig.cli(&["log", "verify"])[0]["faults"], json!([]));
        assert_eq!(rig.cli(&["replay", "retention"])[..tombstones.len()], tombstones);
        rig.serve();
        assert_eq!(chat.on(rig.controller().await).summary().await, story);
    }
}

#[tokio::test]
async fn a_browser_can_be_taken_again_once_its_holds_have_expired() {
    let rig = Rig::start(&format!("{SOON}\n{BROWSER}ask_first_visit = false"));
    let site = Site::serve(&[("/", "Harbour")]);
    let chat = rig.chat().await;
    chat.tool("browser_open", json!({"url": site.url("/")})).await;
    let watcher = Watcher::of(&rig, &chat).await;
    for through in [2, 5] {
        watcher.take().await.unwrap();
        watcher.work.call("browser.release", json!({})).await;
        let expired = |batch: &Value| list(batch).iter().any(|it| it["data"]["through"] == through);
        until(&chat.host, "log.replay", json!({"types": ["HoldsExpired"], "follow": true}), expired).await;
        assert_eq!(pluck(&rig.cli(&["replay", "--kind", "hold"]), "type"), ["HoldsExpired"]);
    }
    watcher.take().await.unwrap();
    rig.cli(&["log", "backup", "saved"]);
    assert_eq!(rig.cli(&["log", "verify"])[0]["faults"], json!([]));
    let saved = rig.cli(&["replay", "--file", "saved", "--kind", "hold"]);
    assert_eq!(pluck(&saved, "type"), ["HoldsExpired", "HoldTaken"]);
}
