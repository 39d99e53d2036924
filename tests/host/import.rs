//! Adopting conversations from an agent's own history.

use std::io::Write;

use serde_json::json;

use crate::rig::*;

/// Adds to a session as the agent's own command line would.
fn add_history(rig: &Rig, updates: &[(&str, &str)]) {
    let mut file =
        std::fs::File::options().create(true).append(true).open(rig.path("agent/outside.session")).unwrap();
    for (who, text) in updates {
        let update = json!({"sessionUpdate": format!("{who}_message_chunk"), "content": {"type": "text", "text": text}, "messageId": uuid::Uuid::new_v4()});
        writeln!(file, "{update}").unwrap();
    }
}

#[tokio::test]
async fn importing_again_merges_and_overwrites_nothing() {
    let rig = Rig::start("");
    let import = || rig.cli(&["chat", "import", "--agent", "scripted", "--workspace", "work"]).remove(0);
    add_history(&rig, &[("user", "Go on"), ("agent", "First"), ("user", "Go on"), ("agent", "Second")]);
    let imported = import();
    assert_eq!(imported["added"], 4);
    let chat = Chat { host: rig.controller().await, id: string(&imported["id"]) };

    rig.cli(&["chat", "rename", &chat.id, "Mine"]);
    chat.call("transcript.delete", json!({"order": 2})).await.unwrap();
    add_history(&rig, &[("agent", "Second, continued")]);
    assert_eq!(import(), json!({"id": chat.id, "added": 1}));
    chat.turn("recall").await;
    add_history(&rig, &[("user", "Go on"), ("agent", "Third")]);
    assert_eq!((import()["added"].take(), import()["added"].take()), (json!(2), json!(0)));

    let recalled = r#"agent: Earlier prompts: ["Go on","Go on"]"#;
    let expected = [
        "user: Go on",
        "deleted: ",
        "user: Go on",
        "agent: Second",
        "agent: Second, continued",
        "user: recall",
        recalled,
        "user: Go on",
        "agent: Third",
    ];
    assert_eq!(chat.summary().await, expected);
    assert_eq!(rig.field(&["chat", "list"], "title"), "Mine");
}

#[test]
fn an_unknown_session_makes_no_conversation() {
    let rig = Rig::start("");
    rig.fails(
        &["chat", "import", "--agent", "scripted", "--workspace", "work", "absent"],
        &["absent", "not found"],
    );
    assert!(rig.cli(&["chat", "list"]).is_empty());
}

#[tokio::test]
async fn a_prompt_used_in_both_places_is_not_doubled_and_nothing_new_ends_no_agent() {
    let rig = Rig::start("");
    let import = || rig.cli(&["chat", "import", "--agent", "scripted", "--workspace", "work"]).remove(0);
    add_history(&rig, &[("user", "big 5"), ("agent", "Outside")]);
    let chat = Chat { host: rig.controller().await, id: string(&import()["id"]) };
    chat.turn("big 5").await;
    assert_eq!(import()["added"], 0);
    assert_eq!(chat.rest().await["process"], "ready");
}
