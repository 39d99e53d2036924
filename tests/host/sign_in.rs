//! Signing an agent in from a controller.

use std::fs;

use daymark::Controller;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::{locations::local_and_ssh, rig::*, screen::Screen};

fn start(location: Location) -> Rig {
    let mut rig = Rig::prepare_at(location, "");
    let args = json!([format!("{AGENTS}/sign-in.mjs"), rig.path("account")]);
    rig.configure(&format!("[agents.locked]\ncommand = 'node'\nargs = {args}"));
    rig.serve();
    rig
}

async fn begin(workspace: &Workspace, method: &str) {
    let size = json!({"cols": 80, "rows": 24});
    workspace.call("sign_in.start", json!({"agent": "locked", "method": method, "size": size})).await;
}

async fn attempt(workspace: &Workspace, wanted: impl Fn(&Value) -> bool) -> Value {
    until(&workspace.host, "sign_in.watch", workspace.with(json!({"agent": "locked"})), wanted).await
}

async fn open_terminal(workspace: &Workspace) -> Screen {
    begin(workspace, "terminal").await;
    let running = attempt(workspace, |it| it["state"] == "running" && it["terminal"].is_string()).await;
    let mut screen = Screen::attach(&workspace.host, &string(&running["terminal"]), json!({})).await;
    screen.shows("Paste code here").await;
    screen
}

local_and_ssh!(a_refused_message_waits_for_a_sign_in_whose_terminal_stays_off_the_disk);
async fn a_refused_message_waits_for_a_sign_in_whose_terminal_stays_off_the_disk(location: Location) {
    let rig = start(location);
    let workspace = rig.workspace().await;
    let chats = [
        Chat::new(rig.controller().await, "locked").await,
        Chat::new(rig.controller().await, "locked").await,
    ];
    for chat in &chats {
        let refused = chat.turn("Hello").await;
        assert_eq!(refused["needs_sign_in"], true);
        assert_eq!(pluck(&list(&refused["queue"]), "reason"), ["signed_out"]);
        let message = chat.call("chat.message", json!({"message": refused["queue"][0]["id"]})).await.unwrap();
        assert_eq!(message["state"], "blocked");
    }
    let methods = workspace.call("sign_in.methods", json!({"agent": "locked"})).await;
    assert_eq!(pluck(&list(&methods), "id"), ["terminal", "device-code"], "none that wants a key");

    open_terminal(&workspace).await.press("wrong guess\r").await;
    let failed = attempt(&workspace, |it| it["state"] == "failed").await;
    assert_says(&string(&failed["detail"]), &["exited with code 1"]);
    assert_eq!(chats[0].rest().await["blocked"], 1);

    // A second tap, on a new tunnel, finds the same terminal.
    drop(open_terminal(&workspace).await);
    let pid = rig.read("account/login.pid");
    let workspace = rig.workspace().await;
    let mut screen = open_terminal(&workspace).await;
    assert_eq!(rig.read("account/login.pid"), pid);
    screen.press("open sesame\r").await;
    attempt(&workspace, |it| it["state"] == "done").await;
    for chat in &chats {
        assert_eq!(chat.rest().await["needs_sign_in"], false);
        assert_eq!(chat.reply().await, "You said: Hello");
    }

    assert_eq!(rig.cli(&["shell", "--list"]), [] as [Value; 0]);
    for file in files(&rig.path("data")) {
        let stored = String::from_utf8_lossy(&fs::read(&file).unwrap_or_default()).into_owned();
        for secret in ["SECRET-STATE", "open sesame", "wrong guess"] {
            assert!(!stored.contains(secret), "{secret} is in {}", file.display());
        }
    }
}

#[tokio::test]
async fn a_link_and_its_code_are_shown_until_they_are_confirmed() {
    let rig = start(Location::Local);
    let workspace = rig.workspace().await;
    let chat = Chat::new(rig.controller().await, "locked").await;
    chat.turn("Hello").await;

    rig.write("account/link", "javascript:alert(1)");
    begin(&workspace, "device-code").await;
    let failed = attempt(&workspace, |it| it["state"] == "failed").await;
    assert_says(&string(&failed["detail"]), &["not a web address"]);

    rig.write("account/link", "https://example.com/device");
    begin(&workspace, "device-code").await;
    let shown = attempt(&workspace, |it| it["link"].is_object()).await;
    let link =
        json!({"url": "https://example.com/device", "message": "Sign in and enter this code: WXYZ-1234"});
    assert_eq!(shown["link"], link);
    rig.write("account/confirmed", "");
    attempt(&workspace, |it| it["state"] == "done").await;
    chat.rest().await;
    assert_eq!(chat.reply().await, "You said: Hello");
}

#[tokio::test]
async fn a_message_whose_turn_ran_a_tool_is_not_run_again() {
    let rig = start(Location::Local);
    let chat = Chat::new(rig.controller().await, "locked").await;
    let refused = chat.turn("tool").await;
    assert_eq!(refused["needs_sign_in"], true);
    assert_eq!(refused["queue"], json!([]));

    rig.write("account/confirmed", "");
    let said = rig.text(&["agent", "sign-in", "locked", "--workspace", "work", "--method", "device-code"]);
    assert_says(&said, &["Signed in."]);
    let rested = chat.rest().await;
    assert_eq!(rested["needs_sign_in"], false);
    assert_eq!(rested["process"], "off");
}

#[tokio::test]
async fn a_sign_in_needs_the_terminal_scope_and_ends_when_cancelled_or_with_the_host() {
    let mut rig = start(Location::Local);
    let workspace = rig.workspace().await;
    let link = rig.field(&["pair", "--scope", "read,agent"], "url");
    let guest = Workspace { host: Controller::pair(&link, "Guest").await.unwrap(), ..workspace.clone() };
    guest.refuses("sign_in.methods", json!({"agent": "locked"}), "forbidden").await;

    let login = |rig: &Rig| rig.read("account/login.pid").parse().unwrap();
    open_terminal(&workspace).await;
    let pid = login(&rig);
    workspace.call("sign_in.end", json!({"agent": "locked", "signed_in": false})).await;
    eventually("the cancelled sign-in has ended", || !is_alive(pid)).await;

    open_terminal(&workspace).await;
    let pid = login(&rig);
    rig.stop(Signal::KILL);
    eventually("the sign-in has ended with its host", || !is_alive(pid)).await;
}

#[test]
fn doctor_names_an_agent_that_is_signed_out_and_a_node_that_is_too_old() {
    let mut rig = Rig::prepare("");
    rig.write("agent/start", "signed-out");
    let make = "mkdir bin && echo '#!/usr/bin/env node' > bin/qwen && \
                printf '#!/bin/sh\\necho v20.19.0\\n' > bin/node && chmod +x bin/*";
    assert!(
        std::process::Command::new("sh")
            .args(["-c", make])
            .current_dir(rig.path(""))
            .status()
            .unwrap()
            .success()
    );
    rig.configure(&format!("[agents.qwen]\nenv = {{ PATH = {:?} }}", rig.path("bin")));
    rig.serve();
    let findings = rig.cli(&["doctor"]);
    let agents = findings.iter().find(|it| it["check"] == "agents").unwrap();
    assert_eq!(agents["state"], "warning");
    let words = ["scripted is not signed in", "Qwen needs Node 22 or later, and its PATH has v20.19.0"];
    assert_says(&string(&agents["detail"]), &words);
}
