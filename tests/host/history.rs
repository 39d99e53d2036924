//! Transcripts: pages, live updates, deletion, search, export, and the list.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use serde_json::{Value, json};

use crate::rig::*;

#[tokio::test]
async fn pages_are_bounded_and_a_large_record_comes_cut() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    chat.turn("big 700000\nmany 450").await;
    let mut before = Value::Null;
    let mut sizes = Vec::new();
    while before != 1 {
        let page = chat.call("transcript.page", json!({"before": before, "limit": 1000})).await.unwrap();
        assert!(json!({"ok": page}).to_string().len() <= 96 << 10);
        sizes.push(list(&page["records"]).len());
        before = page["records"][0]["order"].clone();
    }
    assert_eq!(sizes, [200, 200, 50, 1, 1]);
    let shown = rig.cli(&["chat", "show", &chat.id]);
    assert!(shown.len() == 452 && shown[1]["text"] == "x".repeat(700_000));
}

#[tokio::test]
async fn a_long_reply_costs_its_length_on_the_wire_and_in_the_log() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let mut feed =
        chat.host.watch::<Value>("transcript.watch", chat.with(json!({"after": 0}))).await.unwrap();
    chat.send("stream 1000 1 300\ngrow 300\nthink Done").await;
    let mut cursor = json!(0);
    let mut wire = String::new();
    let mut appends = 0;
    while !wire.contains("\"thought\"") {
        let batch = feed.next().await.unwrap().unwrap();
        assert_eq!(batch["after"], std::mem::replace(&mut cursor, batch["revision"].clone()));
        appends += list(&batch["updates"]).iter().filter(|update| update["type"] == "append").count();
        wire += &batch.to_string();
    }
    let shown = rig.cli(&["chat", "show", &chat.id]);
    assert_eq!((string(&shown[1]["text"]).len(), string(&shown[2]["text"]).len()), (300_000, 30_000));

    let log = rig.cli(&["replay", &format!("conversation/{}", chat.id)]);
    let written: usize = log
        .iter()
        .filter(|event| event["type"] == "TextWritten")
        .map(|event| string(&event["data"]["text"]).len())
        .sum();
    assert!((330_000..330_100).contains(&written), "{written} bytes of text in the log");
    assert!(appends > 0 && wire.len() < 2 * written, "{} bytes on the wire", wire.len());
    assert!(log.len() < 1300, "chunks are coalesced");
}

#[tokio::test]
async fn a_cursor_beyond_the_head_or_far_behind_it_is_reset() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let head = chat.turn("many 5100").await["revision"].as_u64().unwrap();
    for (after, expected) in
        [(head + 1, "reset"), (head - 10_001, "reset"), (head - 10_000, "updates"), (head, "updates")]
    {
        assert_eq!(
            first(&chat.host, "transcript.watch", chat.with(json!({"after": after}))).await["type"],
            expected
        );
    }
}

#[tokio::test]
async fn a_deleted_record_leaves_a_newer_marker() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let after = chat.turn("say Regret").await["revision"].take();
    chat.call("transcript.delete", json!({"order": 2})).await.unwrap();
    let update =
        first(&chat.host, "transcript.watch", chat.with(json!({"after": after}))).await["updates"][0].take();
    assert_eq!(update, json!({"type": "delete", "order": 2, "revision": after.as_u64().unwrap() + 1}));
    let marker = chat.records().await.remove(1);
    assert_eq!(
        (&marker["kind"], &marker["revision"], &marker["text"]),
        (&json!("deleted"), &update["revision"], &json!(""))
    );
    assert_eq!(rig.field(&["chat", "show", &chat.id, "--last", "1"], "kind"), "user");
}

#[tokio::test]
async fn deleting_a_conversation_erases_it_and_ends_its_agent() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    chat.turn(&format!("run echo secret {}", "x".repeat(9000))).await;
    let mut list = chat.host.watch::<Value>("chat.list", json!({})).await.unwrap();
    list.next().await.unwrap();
    rig.cli(&["chat", "delete", &chat.id]);

    assert_eq!(list.next().await.unwrap().unwrap()["removed"], json!([chat.id]));
    rig.fails(&["chat", "show", &chat.id], &["No such conversation"]);
    assert_eq!(rig.field(&["replay", &format!("conversation/{}", chat.id)], "type"), "ConversationDeleted");
    assert!(!json!(rig.cli(&["replay"])).to_string().contains("secret"));
    assert_ne!(rig.data_files_with("echo secret"), [""; 0]);
    rig.cli(&["log", "compact"]);
    assert_eq!(rig.data_files_with("echo secret"), [""; 0]);
    rig.cli(&["log", "verify"]);
    eventually("its agent has ended", || !is_alive(rig.starts()[0])).await;
}

#[tokio::test]
async fn the_list_is_live() {
    let rig = Rig::start("");
    let mut feed = rig.controller().await.watch::<Value>("chat.list", json!({})).await.unwrap();
    let mut shows = async |field: &str, value: Value| {
        while feed.next().await.unwrap().unwrap()["put"][0][field] != value {}
    };
    let chat = rig.chat().await;
    chat.send("run  true").await;
    shows("state", json!("asking")).await;
    assert_eq!(rig.field(&["chat", "list"], "title"), "run true");
    chat.answer(json!({"option": "yes"})).await;
    shows("unread", json!(true)).await;
    chat.call("chat.see", json!({})).await.unwrap();
    shows("unread", json!(false)).await;
    rig.cli(&["chat", "rename", &chat.id, "-A title"]);
    shows("title", json!("-A title")).await;
    rig.cli(&["chat", "archive", &chat.id]);
    shows("archived", json!(true)).await;
    assert_eq!((rig.cli(&["chat", "list"]).len(), rig.cli(&["chat", "list", "--all"]).len()), (0, 1));
}

#[tokio::test]
async fn search_and_export_read_whole_records() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let other = rig.chat().await;
    chat.turn("stream 500 0 300\nsay Café (needle)\nrun echo '```'").await;
    chat.answer(json!({"option": "yes"})).await;
    chat.rest().await;
    other.turn("say Nothing here").await;

    let hits = rig.cli(&["chat", "search", "CAFÉ (NEEDLE"]);
    assert_eq!(pluck(&hits, "conversation"), [chat.id.clone(), chat.id.clone()]);
    assert!(string(&hits[0]["excerpt"]).ends_with("w500 Café (needle)"));
    assert_eq!(
        rig.text(&["chat", "export", &other.id]),
        "# say Nothing here\n\n## You\n\nsay Nothing here\n\n## scripted\n\nNothing here\n"
    );
    assert!(
        rig.text(&["chat", "export", &chat.id])
            .ends_with("(needle)\n\n**Tool call, completed**\n\n````\necho '```'\n````\n\n````\n```\n````\n")
    );
}

#[tokio::test]
async fn an_export_closes_a_code_block_that_a_reply_left_open() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    chat.turn("say ````rust\\nfn main() {").await;
    chat.turn("say Next").await;
    assert_says(&rig.text(&["chat", "export", &chat.id]), &["\n````rust\nfn main() {\n````\n\n## You\n"]);
}

#[tokio::test]
async fn follow_prints_a_reply_as_it_grows() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    chat.send("say One\nwait go\nsay Two").await;
    let mut follower = rig
        .command(&["--json", "chat", "show", &chat.id, "--follow"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let lines = BufReader::new(follower.stdout.take().unwrap()).lines();
    let mut texts = lines.map(|line| string(&serde_json::from_str::<Value>(&line.unwrap()).unwrap()["text"]));
    assert_eq!(texts.nth(1).unwrap(), "One");
    rig.write("work/go", "");
    assert_eq!(texts.next().unwrap(), "OneTwo");
    follower.kill().unwrap();
    follower.wait().unwrap();
}

#[tokio::test]
async fn an_enormous_record_costs_little_memory_at_start_up_and_to_catch_up_on() {
    let memory_after = async |bytes: u32| {
        // After a restart the index is on disk, so both hosts have sled open.
        let mut rig = Rig::start("");
        rig.stop(rustix::process::Signal::TERM);
        rig.serve();
        let chat = rig.chat().await;
        chat.send(&format!("big {bytes}\nsay Done\nwait go")).await;
        chat.until_record("text", "Done").await;
        rig.stop(rustix::process::Signal::KILL);
        rig.serve();
        let chat = chat.on(rig.controller().await);
        rig.write("work/go", "");
        chat.rest().await;
        chat.records().await;
        rig.anonymous_memory()
    };
    let small = memory_after(30).await;
    let enormous = memory_after(30_000_000).await;
    // One copy of the record is 28.6 MiB. The search index may be at work on it, a piece at a time.
    assert!(enormous - small < 25.0, "{enormous} MiB against {small} MiB");
}
