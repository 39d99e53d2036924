//! Reading the log: events, states and causes, from a running host, a stopped one and a file.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use daymark::Controller;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::{rig::*, screen::Screen};

fn types(rig: &Rig, args: &[&str]) -> Vec<String> {
    pluck(&rig.cli(&[&["replay"], args].concat()), "type")
}

#[tokio::test]
async fn replay_reads_the_same_from_a_running_host_a_stopped_one_and_a_file() {
    let mut rig = Rig::start("");
    let chat = rig.chat().await;
    chat.turn("say Hello").await;
    chat.call("chat.archive", json!({"archived": true})).await.unwrap();
    let stream = format!("conversation/{}", chat.id);
    let read = |rig: &Rig, source: &[&str]| {
        let asks = [
            &[][..],
            &["--to", "3"],
            &["--to", "2", "--state"],
            &["--diff", "1..2"],
            &["--find", "status=running"],
        ];
        asks.map(|more| rig.cli(&[&["replay", &stream[..20]], more, source].concat()))
    };

    let running = read(&rig, &[]);
    let [all, three, state, diff, found] = &running;
    assert_eq!(pluck(three, "type"), ["ConversationCreated", "MessageAccepted", "AgentLaunched"]);
    assert!(all.iter().zip(1..).all(|(it, revision)| it["revision"] == revision && it["stream"] == stream));
    assert_eq!(
        (&all[1]["device"], &state[0]["state"]["title"]),
        (&json!(chat.host.device()), &json!("say Hello"))
    );
    assert_eq!(pluck(diff, "field"), ["title", "active", "queue.0", "status"]);
    assert_eq!((&diff[0]["before"], &found[0]["type"]), (&json!(""), &json!("TurnStarted")));
    assert_eq!(types(&rig, &[&stream, "--find", "process=Ready"]), ["AgentReady"]);
    rig.fails(&["replay", &stream, "--find", "status=failed"], &["At no revision"]);
    rig.fails(&["replay", &stream, "--find", "mood=good"], &["no field `mood`", "queue"]);
    rig.fails(&["replay", "conversation/z"], &["not the name of a stream"]);
    rig.fails(&["replay", "tunnel/0"], &["More than one"]);

    rig.stop(Signal::TERM);
    assert_eq!(read(&rig, &[]), running);
    rig.write("log.jsonl", &rig.text(&["log", "export"]));
    assert_eq!(read(&rig, &["--file", "log.jsonl"]), running);
    let whole = rig.cli(&["replay", "--follow"]);
    assert!(whole.iter().zip(1..).all(|(event, position)| event["position"] == position));
    assert_eq!(rig.cli(&["log", "verify"])[0]["events"], whole.len(), "reading wrote nothing");
    assert_eq!(rig.starts().len(), 1, "and ran nothing");

    let mut cut_short =
        rig.command(&["replay"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(cut_short.stdout.take());
    let ended = cut_short.wait_with_output().unwrap();
    assert_eq!((ended.status.success(), ended.stderr), (true, Vec::new()));
}

#[tokio::test]
async fn each_filter_narrows_and_follow_goes_on() {
    let rig = Rig::start("");
    let phone = Controller::pair(&string(&rig.ready["invitation"]), "Phone").await.unwrap();
    let chat = rig.chat().await;
    chat.on(phone.clone()).turn("say Hello").await;

    assert_eq!(types(&rig, &["--type", "TurnStarted,TurnEnded"]), ["TurnStarted", "TurnEnded"]);
    assert_eq!(types(&rig, &["--kind", "catalogue"]), ["WorkspaceAdded"]);
    assert_eq!(
        types(&rig, &["--device", &phone.device()[..8]]),
        ["DevicePaired", "TunnelOpened", "MessageAccepted", "AgentLaunched"]
    );
    assert_eq!(types(&rig, &["--position", "2..3"]), ["WorkspaceAdded", "InvitationMade"]);
    assert_eq!(types(&rig, &["access", "--position", "2..", "--limit", "1"]), ["InvitationMade"]);
    let ended = rig.field(&["replay", "--type", "TurnEnded"], "time");
    assert!(types(&rig, &["--since", &ended, "--until", &ended]).contains(&"TurnEnded".into()));
    assert_eq!(
        types(&rig, &["--until", "1h"]).len() + types(&rig, &["--since", "2999-01-01 14:30"]).len(),
        0
    );
    rig.fails(&["replay", "--type", "turnended"], &["No event has", "TurnEnded"]);
    rig.fails(&["replay", "--kind", "chat"], &["not a kind", "conversation"]);
    assert!(pluck(&rig.cli(&["replay", "--streams"]), "caption").contains(&"say Hello".into()));

    let mut follower = rig
        .command(&["replay", "--follow", "--type", "MessageAccepted", "--limit", "2"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_says(&lines.next().unwrap(), &["@2  MessageAccepted", "text=\"say Hello\""]);
    chat.send("say \x1b[2J\nAgain").await;
    assert_says(&lines.next().unwrap(), &["say \\u001b[2J\\nAgain"]);
    assert!(follower.wait().unwrap().success());
}

#[tokio::test]
async fn a_cause_is_followed_through_every_stream_that_it_touched() {
    let rig = Rig::start("");
    let phone = Controller::pair(&string(&rig.ready["invitation"]), "Phone").await.unwrap();
    let parent = rig.chat().await;
    rig.cli(&["chat", "delegate", &parent.id]);
    parent.turn("say Before").await;
    let message = parent.send(r#"mcp delegate_start {"task": "say From the child"}"#).await;
    parent.rest().await;
    let child = string(&rig.cli(&["replay", "--type", "ChildStarted"])[0]["data"]["child"]);
    Chat { host: parent.host.clone(), id: child.clone() }.rest().await;
    parent.turn("say After").await;

    let chain = rig.cli(&["replay", "--cause", &message]);
    let ended: Vec<_> = chain.iter().filter(|it| it["type"] == "TurnEnded").collect();
    assert!(ended.len() == 2 && ended.iter().any(|it| it["stream"] == format!("conversation/{child}")));
    let within = rig.cli(&[
        "replay",
        &format!("conversation/{child}"),
        "--cause",
        &message,
        "--from",
        "3",
        "--to",
        "3",
    ]);
    assert_eq!(pluck(&within, "type"), ["MessageAccepted"]);
    let page: Value = parent.host.call("log.streams", json!({"kind": "conversation"})).await.unwrap();
    assert_eq!(pluck(&list(&page["streams"]), "caption"), ["say Before", "say From the child"]);
    let texts = pluck(
        &chain.iter().map(|it| it["data"].clone()).filter(|it| it["text"].is_string()).collect::<Vec<_>>(),
        "text",
    );
    assert!(
        texts.contains(&"From the child".into())
            && !texts.concat().contains("Before")
            && !texts.concat().contains("After")
    );

    parent.send("tool never").await;
    parent.until_record("status", "running").await;
    parent.on(phone.clone()).send("say Queued").await;
    rig.cli(&["device", "revoke", &phone.device()]);
    let revocation = rig.field(&["replay", "--type", "DeviceRevoked"], "command");
    assert_eq!(
        types(&rig, &["--cause", &revocation]),
        ["DeviceRevoked", "MessagesBlocked", "DeviceDeparted"]
    );
}

#[tokio::test]
async fn a_stopped_hosts_log_is_served_to_one_browser_and_only_for_reading() {
    let mut rig = Rig::start("");
    let chat = rig.chat().await;
    let workspace = rig.workspace().await;
    chat.turn("say One").await;
    let then = chat.call("transcript.page", json!({})).await.unwrap();
    chat.turn("say Two").await;
    let terminal = workspace.terminal(r"printf 'Kept \e[6n words'").await;
    Screen::attach(&workspace.host, &terminal, json!({"after": 0})).await.shows("words").await;
    rig.fails(&["replay", "--web"], &["running host"]);
    rig.stop(Signal::TERM);
    assert!(
        rig.text(&["replay", &format!("terminal/{terminal}"), "--output"]).contains("Kept \0\0\0\0 words")
    );

    let viewer = rig
        .process
        .insert(rig.command(&["replay", "--web", "--json"]).stdout(Stdio::piped()).spawn().unwrap());
    let ready: Value =
        serde_json::from_str(&BufReader::new(viewer.stdout.take().unwrap()).lines().next().unwrap().unwrap())
            .unwrap();
    let link = string(&ready["invitation"]);
    let chat = chat.on(Controller::pair(&link, "First").await.unwrap());
    assert_eq!(chat.call("log.transcript", json!({"revision": then["revision"]})).await.unwrap(), then);
    assert_eq!(chat.call("chat.send", json!({"text": "Go"})).await.unwrap_err().code(), "unknown_method");
    assert_eq!(Controller::pair(&link, "Second").await.err().unwrap().code(), "not_paired");
    assert!(rig.stop(Signal::INT).success());
}

/// The log's viewer is such a host, as is a version from before commands had pipes.
#[tokio::test]
async fn a_host_that_cannot_pipe_a_command_is_reported_with_the_way_around() {
    let mut rig = Rig::start("");
    rig.stop(Signal::TERM);
    let viewer = rig.command(&["replay", "--web", "--json"]).stdout(Stdio::piped()).spawn().unwrap();
    let output = rig.process.insert(viewer).stdout.take().unwrap();
    let ready: Value =
        serde_json::from_str(&BufReader::new(output).lines().next().unwrap().unwrap()).unwrap();
    let laptop = Rig::prepare("");
    laptop.cli(&["connect", &string(&ready["invitation"]), "--name", "desk"]);
    laptop.fails(&["--host", "desk", "shell", "--", "true"], &["Upgrade the host", "--tty"]);
}
