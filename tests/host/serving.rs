//! Starting, stopping, HTTP, and how the host handles malformed input.

use std::{
    io::{Read, Write},
    net::{TcpListener, TcpStream},
    os::unix::fs::PermissionsExt,
};

use futures_util::{SinkExt, StreamExt};
use rustix::process::Signal;
use serde_json::json;
use tokio_tungstenite::tungstenite::Message;

use crate::rig::*;

fn get(rig: &Rig, path: &str, headers: &str) -> String {
    let mut socket = TcpStream::connect(rig.address()).unwrap();
    let mut response = String::new();
    write!(socket, "GET {path} HTTP/1.1\r\n{headers}\r\nConnection: close\r\n\r\n").unwrap();
    socket.read_to_string(&mut response).unwrap();
    response
}

#[tokio::test]
async fn a_signal_stops_the_host_cleanly_and_the_turn_reads_interrupted() {
    for signal in [Signal::INT, Signal::TERM] {
        let mut rig = Rig::start("");
        assert_eq!(rig.cli(&["status"])[0]["pid"], rig.ready["pid"]);
        let chat = rig.chat().await;
        chat.send("say Working\nwait never").await;
        chat.until_record("text", "Working").await;

        assert!(rig.stop(signal).success());
        assert!(!rig.path("data/host.json").exists() && !is_alive(rig.starts()[0]));
        assert_eq!(chat.call("host.status", json!({})).await.unwrap_err().code(), "shutting_down");
        rig.fails(&["status"], &["No host is running", "daymark start"]);
        let state = rig.cli(&["replay", &format!("conversation/{}", chat.id), "--state"]);
        assert_eq!(state[0]["state"]["ending"][0], "interrupted");
    }
}

#[test]
fn a_host_that_cannot_start_says_why() {
    let mut rig = Rig::start("");
    rig.fails(&["serve", "--listen", "127.0.0.1:0"], &["data folder", "in use", "--data-dir"]);
    rig.cli(&["status"]);
    rig.stop(Signal::KILL);
    rig.fails(&["status"], &["No host is running"]);

    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    rig.fails(&["serve", "--listen", &address], &[&address, "already in use", "--listen"]);
    rig.fails(&["serve", "nowhere"], &["nowhere", "No such file"]);
    rig.fails(&["serve", "--config", "absent.toml"], &["absent.toml"]);
    rig.configure("lisen = \"127.0.0.1:1\"");
    rig.fails(&["serve"], &["config.toml", "line 2", "`lisen`", "`listen`"]);
    rig.configure("[agents.empty]");
    rig.fails(&["serve", "--listen", "127.0.0.1:0"], &["[agents.empty]", "command"]);
}

#[test]
fn the_data_folder_is_private() {
    let rig = Rig::start("");
    for name in ["data", "data/log", "data/keys", "data/host.json", "data/keys/host.json"] {
        assert_eq!(rig.path(name).metadata().unwrap().permissions().mode() & 0o077, 0, "{name}");
    }
}

#[test]
fn other_origins_and_rebound_names_get_nothing() {
    let rig = Rig::start("public_url = \"https://desk.example/daymark\"");
    let own = format!("Host: {}", rig.address());
    assert_says(&get(&rig, "/", &own), &["200 OK", "content-security-policy", "<!doctype html>"]);
    assert_says(
        &get(&rig, "/daymark/health", "Host: desk.example\r\nOrigin: https://desk.example"),
        &["200 OK", "ok"],
    );
    assert_says(&get(&rig, "/../config.toml", &own), &["404"]);
    for path in ["/", "/health", "/tunnel"] {
        assert_says(&get(&rig, path, "Host: rebound.example"), &["403", "public_url"]);
        assert_says(&get(&rig, path, &format!("{own}\r\nOrigin: http://other.example")), &["403", "origin"]);
    }
}

#[test]
fn an_invitation_has_a_qr_code_only_when_a_phone_could_use_it() {
    let near = Rig::start("").text(&["pair"]);
    assert!(!near.contains('█'));
    assert_says(&near, &["http://127.0.0.1:", "#pair=", "--lan", "public_url", "whole account"]);
    assert_says(
        &Rig::start("public_url = \"https://desk.example\"").text(&["pair"]),
        &["https://desk.example/#pair=", "█"],
    );
}

#[tokio::test]
async fn nonsense_on_the_socket_is_refused_and_leaves_no_trace() {
    let rig = Rig::start("");
    let before = rig.cli(&["replay"]).len();
    for nonsense in [
        Message::binary(vec![7; 96]),
        Message::binary(vec![7; 70_000]),
        Message::text("{}"),
        Message::binary(vec![]),
    ] {
        let (mut socket, _) =
            tokio_tungstenite::connect_async(format!("ws://{}/tunnel", rig.address())).await.unwrap();
        // The host may hang up on an oversized frame before all of it has been sent.
        let _ = socket.send(nonsense).await;
        let answers = tokio::time::timeout(TIMEOUT, socket.collect::<Vec<_>>()).await.unwrap();
        assert!(answers.iter().flatten().all(|answer| answer.is_empty() || answer.is_close()));
    }
    let since = rig.cli(&["replay"]).split_off(before);
    assert_eq!(
        pluck(&since, "type").iter().filter(|kind| *kind == "TunnelOpened").count(),
        1,
        "only the replay's own"
    );
}

#[tokio::test]
async fn a_bad_call_fails_by_itself() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    for (method, params, code, word) in [
        ("chat.sned", json!({}), "unknown_method", "chat.sned"),
        ("chat.send", json!({"txet": "Hi"}), "bad_request", "txet"),
        ("chat.send", json!({"text": 7}), "bad_request", "string"),
        ("chat.send", json!({"text": " \n"}), "bad_request", "empty"),
        ("chat.send", json!({"text": "x".repeat((1 << 20) + 1)}), "too_large", "1 MiB"),
        ("chat.send", json!({"text": "x".repeat(17 << 20)}), "too_large", "16 MiB"),
    ] {
        let error = chat.call(method, params).await.unwrap_err();
        assert_eq!(error.code(), code);
        assert_says(&error.to_string(), &[word]);
    }
    assert_eq!(chat.turn("say Still here").await["state"], "idle");
    rig.fails(&["chat", "send", "00000000-0000-4000-8000-000000000000", "Hi"], &["No such conversation"]);
}

#[tokio::test]
async fn a_nearly_full_disk_refuses_work_but_not_reading_or_deleting() {
    let mut rig = Rig::start("");
    let chat = rig.chat().await;
    chat.turn("say Before").await;
    rig.stop(Signal::TERM);
    rig.configure("disk_reserve_mib = 4000000000");
    rig.serve();
    rig.fails(&["chat", "send", &chat.id, "More"], &["disk is nearly full"]);
    assert_eq!(pluck(&rig.cli(&["chat", "show", &chat.id]), "text"), ["say Before", "Before"]);
    rig.cli(&["chat", "delete", &chat.id]);
}

#[tokio::test]
async fn status_adds_nothing_to_the_log() {
    let rig = Rig::start("");
    let host = rig.controller().await;
    let before = crate::expiry::streams(&host, "tunnel").await;
    let status = rig.cli(&["status"]).remove(0);
    assert_eq!(status, host.call::<serde_json::Value>("host.status", serde_json::json!({})).await.unwrap());
    assert_eq!(crate::expiry::streams(&host, "tunnel").await, before);
}
