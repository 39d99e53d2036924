//! Large requests and replies resume after a lost connection, and attachments wait outside the log.

use std::fs;

use base64::prelude::*;
use daymark::{Controller, Resuming};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::rig::*;

fn noise(size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    fastrand::Rng::with_seed(size as u64).fill(&mut bytes);
    bytes
}

fn spooled(bytes: &[u8]) -> Value {
    json!({"sha256": hex::encode(Sha256::digest(bytes)), "size": bytes.len()})
}

fn spool(rig: &Rig) -> usize {
    files(&rig.path("data/spool")).len()
}

/// Pairs through a network that is reset after every 300 kB, so that nothing larger arrives unless it resumes.
fn cutting(rig: &Rig) -> Network {
    let network = Network::before(rig, Speed { bytes_per_second: 2e6, ..Speed::FAST });
    network.pair(rig);
    network.reset_every(300_000);
    network
}

#[tokio::test]
async fn a_file_is_read_and_saved_through_cuts() {
    let rig = Rig::start("");
    let network = cutting(&rig);
    let data = rig.path("data");
    let connect = move || {
        let data = data.clone();
        async move { Controller::named(&data, "train").await }
    };
    let host = Resuming::new(connect().await.unwrap(), TIMEOUT, connect);
    let work = rig.workspace().await;
    let text = BASE64_STANDARD.encode(noise(900_000)).replace('A', "\"é\n");
    rig.write("work/large", &text);

    let read: Value = host.query("file.read", work.with(json!({"path": "large"}))).await.unwrap();
    assert!(read["text"] == text && network.cuts() >= 2);
    let edited = format!("first\n{text}");
    let save = work.with(json!({"path": "large", "text": edited, "sha256": read["sha256"]}));
    host.change::<Value>(Uuid::new_v4(), "file.save", save).await.unwrap();
    assert!(rig.read("work/large") == edited && network.cuts() >= 4);
    assert_eq!(spool(&rig), 0, "a request that has been used should leave no file");
}

#[tokio::test]
async fn the_command_line_sends_shows_and_exports_through_cuts() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let network = cutting(&rig);
    let photo = noise(700_000);
    fs::write(rig.path("photo.jpg"), &photo).unwrap();
    let text = BASE64_STANDARD.encode(noise(600_000));
    let send = ["--host", "train", "chat", "send", &chat.id, "-", "--attach", "photo.jpg"];
    let sent = rig.run(&send, text.as_bytes());
    assert!(sent.status.success() && network.cuts() >= 2, "{}", String::from_utf8_lossy(&sent.stderr));
    chat.rest().await;
    let [prompt] = &rig.prompts()[..] else { panic!("the message should arrive once") };
    assert!(prompt["text"] == text && prompt["prompt"][1]["data"] == BASE64_STANDARD.encode(photo));

    for command in ["show", "export"] {
        let cuts = network.cuts();
        let direct = rig.text(&["chat", command, &chat.id]);
        assert!(rig.text(&["--host", "train", "chat", command, &chat.id]) == direct && network.cuts() > cuts);
    }
    // An export ends with the digest of its lines, which verifying checks.
    let cuts = network.cuts();
    rig.write("export.jsonl", &rig.text(&["--host", "train", "log", "export"]));
    rig.cli(&["log", "verify", "--file", "export.jsonl"]);
    assert!(network.cuts() >= cuts + 2);
}

#[tokio::test]
async fn the_spool_resumes_after_a_restart_and_checks_what_it_is_given() {
    let mut rig = Rig::start("");
    let chat = rig.chat().await;
    let bytes = noise(1000);
    let id = Uuid::new_v4();
    let put = chat.with(json!({"name": "file", "mime": "text/plain", "spooled": spooled(&bytes)}));
    let write = json!({"spooled": spooled(&bytes)});
    let refusal = chat.host.change::<Value>(id, "attachment.put", &put).await.unwrap_err();
    assert_eq!(refusal.code(), "not_spooled");
    for (sent, code) in [(vec![0; 1000], "wrong_digest"), (vec![0; 1001], "bad_request")] {
        let (mut sender, mut events) = chat.host.duplex::<Value>("spool.write", &write).await.unwrap();
        assert_eq!(events.next().await.unwrap().unwrap()["offset"], 0);
        sender.bytes(sent).await.unwrap();
        let refusal = loop {
            if let Err(refusal) = events.next().await.map(Option::unwrap) {
                break refusal;
            }
        };
        assert_eq!(refusal.code(), code);
    }
    let (mut sender, _events) = chat.host.duplex::<Value>("spool.write", &write).await.unwrap();
    sender.bytes(bytes[..400].into()).await.unwrap();
    let part = || files(&rig.path("data/spool")).pop().map(|part| part.metadata().unwrap().len());
    eventually("the host has the first bytes", || part() == Some(400)).await;

    rig.stop(rustix::process::Signal::KILL);
    rig.serve();
    let chat = chat.on(rig.controller().await);
    // A silent writer gives way to the next.
    let (_silent, mut earlier) = chat.host.duplex::<Value>("spool.write", &write).await.unwrap();
    earlier.next().await.unwrap();
    let (mut sender, mut events) = chat.host.duplex::<Value>("spool.write", &write).await.unwrap();
    assert_eq!(events.next().await.unwrap().unwrap()["offset"], 400);
    assert_eq!(earlier.next().await.unwrap_err().code(), "cancelled");
    sender.bytes(bytes[400..].into()).await.unwrap();
    while events.next().await.unwrap().unwrap()["type"] != "done" {}
    for _ in 0..2 {
        chat.host.change::<Value>(id, "attachment.put", &put).await.unwrap();
    }
    let stored = chat.call("attachment.get", json!({"attachment": id})).await.unwrap();
    assert_eq!(stored["data"], BASE64_STANDARD.encode(bytes));

    let reader = Controller::pair(&rig.field(&["pair", "--scope", "read"], "url"), "reader").await.unwrap();
    let over = json!({"spooled": {"sha256": "0".repeat(64), "size": (16 << 20) + 1}});
    for (host, params, code) in [(&reader, &write, "forbidden"), (&chat.host, &over, "too_large")] {
        assert_eq!(host.call::<Value>("spool.write", params).await.unwrap_err().code(), code);
    }
}

#[tokio::test]
async fn an_attachment_reaches_the_log_only_with_a_message_that_is_accepted() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let is_logged = || rig.text(&["log", "export"]).contains("AttachmentAdded");
    rig.write("file", "text");
    let attach = ["--attach", "file"].repeat(17);
    rig.fails(&[&["chat", "send", &chat.id, "Look"], &attach[..]].concat(), &["at most 16"]);
    let over =
        json!({"name": "a", "mime": "a", "spooled": {"sha256": "0".repeat(64), "size": (10 << 20) + 1}});
    assert_eq!(chat.call("attachment.put", over).await.unwrap_err().code(), "too_large");
    assert_eq!(spool(&rig), 0);

    let mut ids = Vec::new();
    for _ in 0..17 {
        let file = json!({"name": "file", "mime": "text/plain", "data": "dGV4dA=="});
        ids.push(chat.call("attachment.put", file).await.unwrap()["id"].take());
    }
    for refused in [
        json!({"text": "Look", "attachments": ids}),
        json!({"text": "Look", "attachments": ids[..1], "mentions": ["../outside"]}),
        json!({"text": "Look", "attachments": [ids[0], Uuid::new_v4()]}),
    ] {
        chat.call("chat.send", refused).await.unwrap_err();
    }
    assert!(!is_logged());

    chat.call("chat.send", json!({"text": "Look", "attachments": ids[..15]})).await.unwrap();
    assert!(is_logged() && spool(&rig) == 4);
    chat.call("attachment.discard", json!({"attachment": ids[15]})).await.unwrap();
    assert_eq!(spool(&rig), 2);
    // An id can be stored again once it is gone, but a sent one takes no other bytes.
    let put = async |id: &Value, data: &str| {
        let file = chat.with(json!({"name": "file", "mime": "text/plain", "data": data}));
        chat.host.change::<Value>(string(id).parse().unwrap(), "attachment.put", file).await
    };
    put(&ids[15], "dGV4dA==").await.unwrap();
    put(&ids[0], "dGV4dA==").await.unwrap();
    assert_eq!(put(&ids[0], "VEVYVA==").await.unwrap_err().code(), "conflict");
    assert_eq!(spool(&rig), 4);
    chat.rest().await;
    chat.call("chat.delete", json!({})).await.unwrap();
    assert_eq!(spool(&rig), 0);
}

#[tokio::test]
async fn an_attachment_and_its_message_are_one_commit() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let file = json!({"name": "file", "mime": "text/plain", "data": "dGV4dA=="});
    let id = chat.call("attachment.put", file).await.unwrap()["id"].take();
    let actor = json!({"actor": format!("conversation/{}", chat.id)});
    let mut pause = chat.host.watch::<Value>("actor.pause", &actor).await.unwrap();
    pause.next().await.unwrap();
    let step = async {
        until(&chat.host, "actor.watch", actor.clone(), |it| it[0]["depth"] == 1).await;
        let handled: Value = chat.host.call("actor.step", &actor).await.unwrap();
        assert_says(&handled["events"].to_string(), &["AttachmentAdded", "MessageAccepted"]);
    };
    let send = chat.call("chat.send", json!({"text": "say Seen", "attachments": [id]}));
    tokio::join!(send, step).0.unwrap();
}

#[tokio::test]
async fn an_attachment_that_is_never_sent_expires() {
    let mut rig = Rig::start("");
    let chat = rig.chat().await;
    let id = Uuid::new_v4();
    let file = chat.with(json!({"name": "file", "mime": "text/plain", "data": "dGV4dA=="}));
    chat.host.change::<Value>(id, "attachment.put", &file).await.unwrap();
    // A lifetime this short could end while the attachment is still being written.
    rig.stop(rustix::process::Signal::TERM);
    rig.configure("upload_expiry_seconds = 1");
    rig.serve();
    let chat = chat.on(rig.controller().await);
    eventually("the attachment has expired", || spool(&rig) == 0).await;
    let send = chat.call("chat.send", json!({"text": "Look", "attachments": [id]})).await;
    assert_eq!(send.unwrap_err().code(), "not_found");
}

#[tokio::test]
async fn a_withdrawn_message_never_runs_unless_it_had_started() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let withdraw =
        async |message: &str| chat.call("chat.withdraw", json!({"message": message})).await.unwrap();
    let late = Uuid::new_v4();
    assert_eq!(withdraw(&late.to_string()).await, "unknown");
    let arrival = chat.host.change::<Value>(late, "chat.send", chat.with(json!({"text": "Late"}))).await;
    assert_eq!(arrival.unwrap_err().code(), "conflict");

    let started = chat.send("sleep 600000").await;
    chat.until(|chat| chat["running"] == started).await;
    let queued = chat.send("Queued").await;
    assert_eq!([withdraw(&queued).await, withdraw(&started).await], ["removed", "started"]);
    assert_eq!(chat.until(|_| true).await["queued"], 0);
}

#[tokio::test]
async fn a_prompt_that_is_too_long_for_memory_reaches_the_agent_whole() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let images = [noise(3_200_000), noise(3_200_001)];
    fs::write(rig.path("0.png"), &images[0]).unwrap();
    fs::write(rig.path("1.png"), &images[1]).unwrap();
    rig.cli(&["chat", "send", &chat.id, "say Seen", "--attach", "0.png", "--attach", "1.png"]);
    chat.rest().await;
    let blocks = list(&rig.prompts()[0]["prompt"]);
    assert!(pluck(&blocks[1..], "data") == images.map(|image| BASE64_STANDARD.encode(image)));
    chat.turn("say Next").await;
    assert_eq!(chat.reply().await, "Next");
}
