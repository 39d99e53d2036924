//! A deleted record is served nowhere.

use std::{fs, path::Path};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::rig::*;

/// "hunter2 file" in base64.
const FILE: &str = "aHVudGVyMiBmaWxl";

/// Everything that the host will say about a conversation, by where it says it.
async fn everything(rig: &Rig, chat: &Chat) -> Vec<(String, String)> {
    let stream = format!("conversation/{}", chat.id);
    let state = chat.rest().await;
    let head = state["revision"].as_u64().unwrap();
    let mut said = vec![("chat.watch".to_owned(), state.to_string())];
    for args in [
        &["chat", "list"][..],
        &["chat", "export", &chat.id],
        &["chat", "search", "hunter"],
        &["chat", "import", "--agent", "scripted", "--workspace", "work", "--list"],
        &["--json", "replay"],
        &["--json", "replay", "--streams"],
        &["--json", "inspect", &stream],
        &["log", "export"],
    ] {
        said.push((args.join(" "), rig.text(args)));
    }
    for revision in 0..=head {
        let feed = first(&chat.host, "transcript.watch", chat.with(json!({"after": revision}))).await;
        said.push((format!("a feed from {revision}"), feed.to_string()));
        for (method, params) in [
            ("transcript.page", chat.with(json!({"revision": revision}))),
            ("log.transcript", chat.with(json!({"revision": revision}))),
            ("log.state", json!({"stream": stream, "to": revision})),
            ("log.find", json!({"stream": stream, "field": "life", "value": "Live", "from": revision})),
            ("log.diff", json!({"stream": stream, "from": revision})),
        ] {
            let answer: Value = chat.host.call(method, params).await.unwrap();
            said.push((format!("{method} at {revision}"), answer.to_string()));
        }
    }
    said
}

async fn assert_hidden(rig: &Rig, chat: &Chat) {
    let said = everything(rig, chat).await;
    let leaks = said.iter().filter(|(_, text)| text.contains("hunter2") || text.contains(FILE));
    assert_eq!(Vec::from_iter(leaks.map(|(place, _)| place)), [""; 0]);
}

async fn delete(chat: &Chat, order: u64) {
    chat.call("transcript.delete", json!({"order": order})).await.unwrap();
}

async fn attach(chat: &Chat, name: &str) -> Value {
    let file = json!({"name": name, "mime": "text/plain", "data": FILE});
    chat.call("attachment.put", file).await.unwrap()["id"].take()
}

#[tokio::test]
async fn a_file_that_a_running_agent_was_handed_by_path_goes_with_its_prompt() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    // The byte 0xff, and "hunter2 binary".
    let file =
        json!({"name": "data.bin", "mime": "application/octet-stream", "data": "/2h1bnRlcjIgYmluYXJ5"});
    let id = chat.call("attachment.put", file).await.unwrap()["id"].take();
    chat.call("chat.send", json!({"text": "say Got it", "attachments": [id]})).await.unwrap();
    chat.until_record("text", "Got it").await;
    chat.rest().await;
    assert!(rig.data_files_with("hunter2 binary").iter().any(|path| path.ends_with("data.bin")));
    delete(&chat, 1).await;
    rig.cli(&["log", "compact"]);
    assert_eq!(rig.data_files_with("hunter2 binary"), [""; 0]);
}

#[tokio::test]
async fn the_snapshots_of_a_running_agent_keep_no_deleted_text() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let call =
        json!({"sessionUpdate": "tool_call", "toolCallId": "1", "title": "hunter2", "status": "completed"});
    chat.turn(&format!("notify {call}\nsay hunter2")).await;
    assert!(rig.data_files_with("hunter2").iter().any(|path| path.contains("snapshot")));
    for order in 1..=3 {
        delete(&chat, order).await;
    }
    rig.cli(&["log", "compact"]);
    eventually("no file has the text", || rig.data_files_with("hunter2").is_empty()).await;
    chat.turn("say Still here").await;
    assert_eq!(rig.starts().len(), 1);
}

#[tokio::test]
async fn a_deletion_that_a_crash_cut_short_still_reaches_the_agents_folder() {
    let mut rig = Rig::start("");
    let chat = rig.chat().await;
    let file =
        json!({"name": "data.bin", "mime": "application/octet-stream", "data": "/2h1bnRlcjIgYmluYXJ5"});
    let id = chat.call("attachment.put", file).await.unwrap()["id"].take();
    chat.call("chat.send", json!({"text": "say hunter2", "attachments": [id]})).await.unwrap();
    chat.rest().await;
    let copies = |rig: &Rig| {
        let mut paths = rig.data_files_with("hunter2");
        paths.retain(|path| path.contains("/snapshot-") || path.ends_with("data.bin"));
        paths
    };
    let before = Vec::from_iter(copies(&rig).into_iter().map(|path| (fs::read(&path).unwrap(), path)));
    assert_eq!(before.len(), 3, "two snapshots and the attachment");
    for order in 1..=2 {
        delete(&chat, order).await;
    }

    // This puts the folder back as it was between the commits and their effects.
    rig.stop(Signal::KILL);
    for (bytes, path) in before {
        fs::create_dir_all(Path::new(&path).parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    rig.serve();
    eventually("no copy has the text", || copies(&rig).is_empty()).await;
    chat.on(rig.controller().await).turn("say Still here").await;
    assert_eq!(rig.starts().len(), 1);
}

#[tokio::test]
async fn no_kind_of_deleted_record_is_served_by_any_method_or_backup() {
    let mut rig = Rig::start("");
    let chat = rig.chat().await;
    let file = attach(&chat, "hunter2.txt").await;
    let plan = json!({"sessionUpdate": "plan", "entries": [{"content": "hunter2", "status": "pending"}]});
    let script =
        format!("think hunter2\nsay hunter2\nnotify {plan}\nrun echo hunter2\nquestion\nfail hunter2");
    chat.call("chat.send", json!({"text": script, "attachments": [file], "mentions": ["hunter2.md"]}))
        .await
        .unwrap();
    chat.answer(json!({"option": "yes"})).await;
    until(&chat.host, "ask.watch", json!({}), |asks| asks[0]["kind"] == "question").await;
    chat.answer(json!({"fields": {"colour": ["red"], "remark": ["hunter2"]}})).await;
    chat.until(|chat| chat["state"] == "failed").await;
    let records = chat.records().await;
    assert_eq!(
        pluck(&records, "kind"),
        ["user", "thought", "agent", "plan", "tool", "answer", "agent", "notice"]
    );
    // Reading first fills whatever the host remembers about this conversation.
    assert_says(&rig.text(&["log", "export"]), &["hunter2", FILE]);

    for order in 1..=records.len() as u64 {
        delete(&chat, order).await;
    }
    assert_hidden(&rig, &chat).await;
    for (method, params) in [
        ("attachment.get", json!({"attachment": file})),
        ("chat.send", json!({"text": "say Again", "attachments": [file]})),
    ] {
        assert_eq!(chat.call(method, params).await.unwrap_err().code(), "not_found");
    }

    chat.turn("say Kept").await;
    rig.stop(Signal::KILL);
    rig.serve();
    let chat = chat.on(rig.controller().await);
    assert_hidden(&rig, &chat).await;
    rig.cli(&["log", "verify"]);

    let transcript = chat.records().await;
    rig.stop(Signal::TERM);
    assert_ne!(rig.data_files_with("hunter2"), [""; 0]);
    rig.cli(&["log", "compact"]);
    assert_eq!(rig.data_files_with("hunter2"), [""; 0]);
    rig.cli(&["log", "verify"]);
    rig.serve();
    let chat = chat.on(rig.controller().await);
    assert_eq!(chat.records().await, transcript);

    let mut restored = Rig::prepare("");
    restored.write("backup", &rig.text(&["log", "export"]));
    restored.cli(&["log", "restore", "backup"]);
    restored.serve();
    restored.cli(&["log", "verify"]);
    assert_eq!(chat.on(restored.controller().await).summary().await, chat.summary().await);
    assert_eq!(restored.field(&["chat", "list"], "title"), "say Kept");
}

#[tokio::test]
async fn a_title_follows_the_first_remaining_prompt_unless_a_person_chose_it() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    rig.write("agent/start", "hang");
    let message = chat.send("think hunter2").await;
    chat.call("chat.edit", json!({"message": message, "text": "say One"})).await.unwrap();
    rig.write("agent/start", "");
    for text in ["say Two", "say Three", "say Four"] {
        chat.turn(text).await;
    }
    for (order, title) in [(2, "think hunter2"), (1, "say Two"), (3, "say Three")] {
        delete(&chat, order).await;
        assert_eq!(rig.field(&["chat", "list"], "title"), title);
    }
    assert_hidden(&rig, &chat).await;
    let log = rig.text(&["log", "export"]);
    assert!(!log.contains("say Two") && log.contains("say Three"));

    rig.cli(&["chat", "rename", &chat.id, "Mine"]);
    delete(&chat, 5).await;
    assert_eq!(rig.field(&["chat", "list"], "title"), "Mine");
}

#[tokio::test]
async fn an_agents_title_and_picture_go_with_their_records() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let title = json!({"sessionUpdate": "session_info_update", "title": "About hunter2"});
    let image = json!({"type": "image", "mimeType": "image/png", "data": FILE});
    let picture = json!({"sessionUpdate": "agent_message_chunk", "content": image});
    assert_eq!(chat.turn(&format!("notify {title}\nnotify {picture}")).await["title"], "About hunter2");
    let file = chat.records().await[1]["attachment"]["id"].take();
    delete(&chat, 1).await;
    delete(&chat, 2).await;
    assert_hidden(&rig, &chat).await;
    assert_eq!(
        chat.call("attachment.get", json!({"attachment": file})).await.unwrap_err().code(),
        "not_found"
    );
}

#[tokio::test]
async fn an_imported_prompt_leaves_the_title_too() {
    let rig = Rig::start("");
    let said = |text| json!({"sessionUpdate": "user_message_chunk", "content": {"type": "text", "text": text}, "messageId": uuid::Uuid::new_v4()});
    let reply = json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "Yes"}});
    rig.write("agent/outside.session", &format!("{}\n{reply}\n{}\n{reply}\n", said("hunter2"), said("Next")));
    let id = rig.field(&["chat", "import", "--agent", "scripted", "--workspace", "work"], "id");
    let chat = Chat { host: rig.controller().await, id };
    delete(&chat, 1).await;
    assert_eq!(rig.field(&["chat", "list"], "title"), "Next");
    assert_hidden(&rig, &chat).await;
}

#[tokio::test]
async fn an_attachment_stays_while_another_record_has_it() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let file = attach(&chat, "shared.txt").await;
    for _ in 0..2 {
        chat.call("chat.send", json!({"text": "say Seen", "attachments": [file]})).await.unwrap();
        chat.rest().await;
    }
    for (order, served) in [(1, true), (3, false)] {
        delete(&chat, order).await;
        assert_eq!(chat.call("attachment.get", json!({"attachment": file})).await.is_ok(), served);
    }
}

#[tokio::test]
async fn a_controller_learns_which_of_its_copies_hold_a_deleted_record() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let revision = chat.turn("many 2").await["revision"].as_u64().unwrap();
    let cursor = |revision: u64| json!({"conversation": chat.id, "revision": revision});
    delete(&chat, 2).await;

    let mut after = vec![cursor(revision + 1); 999];
    after.push(cursor(revision));
    let mut feed = chat.host.watch::<Value>("transcript.deletions", json!({"after": after})).await.unwrap();
    assert_eq!(feed.next().await.unwrap(), Some(cursor(revision + 1)));
    delete(&chat, 3).await;
    assert_eq!(feed.next().await.unwrap(), Some(cursor(revision + 2)));

    after.push(cursor(0));
    let mut refused =
        chat.host.watch::<Value>("transcript.deletions", json!({"after": after})).await.unwrap();
    assert_eq!(refused.next().await.unwrap_err().code(), "bad_request");
}

#[tokio::test]
async fn an_agent_cannot_bring_a_deleted_prompt_back_as_a_title() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    chat.turn("say First").await;
    chat.turn("say hunter2").await;
    delete(&chat, 3).await;
    let title = json!({"sessionUpdate": "session_info_update", "title": "About hunter2"});
    assert_eq!(chat.turn(&format!("notify {title}")).await["title"], "say First");
}
