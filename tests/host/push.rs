//! Notifications, as a push service on loopback gets and decrypts them.

use std::{process::Stdio, time::Instant};

use daymark::Controller;
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, BufReader, Lines},
    process::{Child, ChildStdout, Command},
};

use crate::rig::*;

pub struct Service {
    pub subscription: Value,
    lines: Lines<BufReader<ChildStdout>>,
    _process: Child,
}

impl Service {
    pub async fn listen() -> Self {
        let mut node = Command::new("node");
        node.arg(format!("{AGENTS}/../host/push-service.mjs")).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = node.spawn().unwrap();
        let lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let mut service = Self { subscription: Value::Null, lines, _process: process };
        service.subscription = service.next().await;
        service
    }

    pub async fn start(quiet_seconds: u32) -> (Self, Rig) {
        let service = Self::listen().await;
        let rig = Rig::start(&format!(
            "push_services = [{}]\npush_quiet_seconds = {quiet_seconds}",
            service.subscription["origin"]
        ));
        (service, rig)
    }

    pub async fn next(&mut self) -> Value {
        let line = tokio::time::timeout(TIMEOUT, self.lines.next_line()).await;
        serde_json::from_str(&line.unwrap().unwrap().unwrap()).unwrap()
    }

    /// The service will answer with `status`.
    fn params(&self, status: u16) -> Value {
        let Self { subscription: it, .. } = self;
        let endpoint = format!("{}/{status}", string(&it["origin"]));
        json!({"endpoint": endpoint, "p256dh": it["p256dh"], "auth": it["auth"], "page": "https://desk.example/"})
    }

    pub async fn subscribe(&self, device: &Controller, status: u16) {
        device.call::<Value>("push.subscribe", self.params(status)).await.unwrap();
    }
}

#[tokio::test]
async fn an_ask_and_a_finished_turn_each_send_one_notification_to_those_who_may_read_them() {
    let (mut service, mut rig) = Service::start(60).await;
    service.subscribe(&rig.controller().await, 201).await;
    rig.cli(&["workspace", "add", "home"]);
    for options in [&["--workspace", "home"][..], &[]] {
        let device =
            Controller::pair(&rig.field(&[&["pair"], options].concat(), "url"), "Phone").await.unwrap();
        service.subscribe(&device, 202).await;
        if options.is_empty() {
            rig.cli(&["device", "revoke", &device.device()]);
        }
    }
    rig.stop(Signal::KILL);
    rig.serve();

    let id = rig.field(&["chat", "new", "--agent", "scripted", "--workspace", "work"], "id");
    let chat = Chat { host: rig.controller().await, id };
    chat.send("run echo tide").await;
    let asked = service.next().await;
    assert!(asked["conversation"] == chat.id && asked["title"] == "run echo tide", "{asked}");
    assert_eq!(asked["news"], json!({"type": "asked", "title": "echo tide"}));
    let vapid = &asked["vapid"];
    let status = chat.host.call::<Value>("push.status", json!({})).await.unwrap();
    assert!(vapid["signer"] == status["key"] && vapid["aud"] == service.subscription["origin"], "{vapid}");
    assert!(asked["headers"]["content-encoding"] == "aes128gcm" && asked["headers"]["ttl"].is_string());

    chat.answer(json!({"option": "allow_once"})).await;
    assert_eq!(service.next().await["news"], json!({"type": "ended", "outcome": "completed"}));
    chat.host.call::<Value>("push.test", json!({})).await.unwrap();
    assert_eq!(service.next().await["news"]["type"], "test");
    assert!(!json!(rig.cli(&["replay"])).to_string().contains(&string(&service.subscription["auth"])));
}

#[tokio::test]
async fn a_conversation_is_quiet_while_it_is_in_use() {
    let (mut service, rig) = Service::start(600).await;
    let chat = rig.chat().await;
    let phone = rig.controller().await;
    service.subscribe(&phone, 201).await;
    chat.turn("say Away").await;
    assert_eq!(service.next().await["news"]["type"], "ended");

    chat.call("push.attend", json!({})).await.unwrap();
    chat.turn("say Present").await;
    chat.turn("run echo tide").await;
    phone.call::<Value>("push.test", json!({})).await.unwrap();
    assert_eq!(service.next().await["news"]["type"], "test");

    chat.host.call::<Value>("push.attend", json!({})).await.unwrap();
    chat.answer(json!({"option": "allow_once"})).await;
    assert_eq!(service.next().await["news"]["type"], "ended");
}

#[tokio::test]
async fn an_ask_in_a_conversation_in_use_is_announced_once_it_has_waited() {
    let (mut service, rig) = Service::start(2).await;
    let chat = rig.chat().await;
    service.subscribe(&chat.host, 201).await;
    chat.turn("say Away").await;
    assert_eq!(service.next().await["news"]["type"], "ended");

    let attended = Instant::now();
    chat.call("push.attend", json!({})).await.unwrap();
    chat.send("run echo tide").await;
    assert_eq!(service.next().await["news"]["type"], "asked");
    assert!(attended.elapsed().as_secs() >= 2);
}

#[tokio::test]
async fn an_ask_that_was_held_back_is_announced_by_the_next_host() {
    let (mut service, mut rig) = Service::start(600).await;
    let chat = rig.chat().await;
    service.subscribe(&rig.controller().await, 201).await;
    chat.call("push.attend", json!({})).await.unwrap();
    chat.turn("run echo tide").await;
    rig.stop(Signal::KILL);
    rig.serve();
    assert_eq!(service.next().await["news"], json!({"type": "asked", "title": "echo tide"}));
}

#[tokio::test]
async fn only_known_services_are_sent_to_and_an_ended_subscription_is_dropped() {
    let (service, rig) = Service::start(60).await;
    let host = rig.controller().await;
    for (field, value, code) in [
        ("endpoint", format!("http://{}/health", rig.address()), "forbidden"),
        ("endpoint", "https://fcm.googleapis.com.invalid/x".into(), "forbidden"),
        ("p256dh", "AAAA".into(), "bad_request"),
        ("auth", "AAAA".into(), "bad_request"),
    ] {
        let mut params = service.params(201);
        params[field] = value.into();
        assert_eq!(host.call::<Value>("push.subscribe", params).await.unwrap_err().code(), code);
    }
    for (status, kept) in [(500, true), (404, false), (410, false)] {
        service.subscribe(&host, status).await;
        assert_says(
            &host.call::<Value>("push.test", json!({})).await.unwrap_err().to_string(),
            &[&status.to_string()],
        );
        assert_eq!(host.call::<Value>("push.status", json!({})).await.unwrap()["endpoint"].is_string(), kept);
    }
}

#[tokio::test]
async fn a_notification_is_not_retried_after_a_newer_one() {
    let (mut service, rig) = Service::start(60).await;
    let chat = rig.chat().await;
    service.subscribe(&chat.host, 503).await;
    chat.turn("say First").await;
    assert_eq!(service.next().await["news"]["type"], "ended");
    chat.send("run echo tide").await;
    while service.next().await["news"]["type"] != "asked" {}
    assert_eq!(service.next().await["news"]["type"], "asked");
}

#[tokio::test]
async fn notifications_end_with_the_sign_in_that_they_were_turned_on_under() {
    let (mut service, mut rig) = Service::start(60).await;
    let hub = Hub::start("").await;
    let key = hub.enroll(&rig).await;
    for status in [200, 201, 202] {
        service.subscribe(&hub.laptop(&rig).await.desk().await.unwrap(), status).await;
    }
    let sign_ins = list(&hub.call("account.show", json!({})).await["sessions"]);
    let subscribed = |rig: &Rig, status| rig.read("data/keys/push.json").contains(&format!("/{status}\""));
    hub.call("session.end", json!({"session": sign_ins[1]["id"]})).await;
    eventually("the host has heard", || !subscribed(&rig, 200)).await;
    rig.stop(Signal::TERM);
    hub.call("session.end", json!({"session": sign_ins[2]["id"]})).await;
    rig.serve();
    rig.until_hub("online").await;
    assert!(!subscribed(&rig, 201));
    rig.chat().await.turn("say Hello").await;
    let sent = service.next().await;
    assert!(sent["path"] == "/202" && sent["host_name"] == "desk", "{sent}");

    // A disabled host would not learn of the next sign-out, so it notifies only its direct devices.
    hub.call("machine.enable", json!({"host": key, "enabled": false})).await;
    rig.until_hub("disabled").await;
    let chat = rig.chat().await;
    service.subscribe(&chat.host, 204).await;
    for _ in 0..2 {
        chat.turn("say Hello").await;
        assert_eq!(service.next().await["path"], "/204");
    }
    assert!(subscribed(&rig, 202));
}
