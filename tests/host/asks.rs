//! Permissions and questions.

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::rig::*;

#[tokio::test]
async fn every_option_of_an_earlier_ask_resumes_the_agent() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    for (option, runs) in [("yes", true), ("always", true), ("no", false), ("allow_once", true)] {
        assert_eq!(chat.turn(&format!("run touch {option}")).await["state"], "asking");
        let ask = rig.cli(&["chat", "asks"]).remove(0);
        assert_eq!(
            (string(&ask["detail"]), pluck(&list(&ask["options"]), "id").join(" ")),
            (format!("touch {option}"), "yes always no".into())
        );
        rig.fails(&["chat", "answer", &chat.id, &string(&ask["id"]), "maybe"], &["yes, always, no"]);
        rig.cli(&["chat", "answer", &chat.id, &string(&ask["id"]), option]);
        assert_eq!(chat.rest().await["state"], "idle");
        assert_eq!(rig.path("work").join(option).exists(), runs);
    }
}

#[tokio::test]
async fn the_first_answer_wins_on_every_device() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    chat.send("run echo once >> count").await;
    let answer = json!({"ask": chat.ask().await["id"], "option": "yes"});
    let devices = join_all((0..4).map(async |_| chat.on(rig.controller().await))).await;
    let outcomes = join_all(devices.iter().map(|device| device.call("ask.answer", answer.clone()))).await;
    assert_eq!(
        outcomes.iter().filter_map(|it| it.as_ref().err().map(|error| error.code())).collect::<Vec<_>>(),
        ["ask_closed"; 3]
    );
    chat.rest().await;
    assert_eq!(rig.read("work/count"), "once\n");
}

#[tokio::test]
async fn a_note_or_an_edit_follows_a_rejection_and_blocks_nothing() {
    let rig = Rig::start("");
    for (flag, told) in [
        ("--note", "touch better"),
        ("--edit", "I rejected that. Run this edited version instead:\n\n```\ntouch better\n```"),
    ] {
        let chat = rig.chat().await;
        chat.send("run touch original").await;
        chat.send("say Queued").await;
        rig.cli(&["chat", "answer", &chat.id, &string(&chat.ask().await["id"]), flag, "touch better"]);
        assert_eq!(chat.rest().await["state"], "idle");
        assert!(pluck(&rig.prompts(), "text").ends_with(&[
            "run touch original".into(),
            told.into(),
            "say Queued".into()
        ]));
        assert!(!rig.path("work/original").exists());
    }
}

#[tokio::test]
async fn a_permission_shows_the_whole_diff_or_command() {
    let rig = Rig::start("");
    let edit = rig.chat().await;
    let long = rig.chat().await;
    edit.send("edit notes.txt").await;
    let ask = edit.ask().await;
    assert!(
        ask["diff"] == true && string(&ask["detail"]).ends_with("@@ -1,3 +1,3 @@\n one\n-two\n+2\n three\n")
    );

    let command = format!("echo {}; touch at-the-very-end", "x".repeat(50_000));
    long.send(&format!("run {command}")).await;
    assert_eq!(long.ask().await["cut"], true);
    let inbox = rig.cli(&["chat", "asks"]);
    assert!(pluck(&inbox, "conversation") == [edit.id, long.id] && inbox[1]["detail"] == command);
}

#[tokio::test]
async fn a_question_is_a_form() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    chat.send("question").await;
    let ask = chat.ask().await;
    assert_eq!(pluck(&list(&ask["fields"]), "kind"), ["one_of", "any_of", "integer", "boolean", "text"]);
    let answer = ["chat", "answer", &chat.id, &string(&ask["id"])];
    rig.fails(&[&answer[..], &["--field", "colour=green"]].concat(), &["colour", "red, blue"]);
    let fields = ["colour=Blue", "extras=dots", "extras=stripes", "coats=2", "glossy=true", "remark=a=b"]
        .map(|field| ["--field", field]);
    rig.cli(&[&answer[..], fields.as_flattened()].concat());
    chat.rest().await;
    let got: Value = serde_json::from_str(chat.reply().await.trim_start_matches("Answer: ")).unwrap();
    assert_eq!(
        got,
        json!({"colour": "blue", "extras": ["dots", "stripes"], "coats": 2, "glossy": true, "remark": "a=b"})
    );

    chat.send("question").await;
    chat.answer(json!({"option": "decline"})).await;
    chat.rest().await;
    assert_eq!(chat.reply().await, "Answer: \"decline\"");
}

#[tokio::test]
async fn an_ask_is_cancelled_when_its_turn_or_agent_goes() {
    let rig = Rig::start("");
    for (way, state) in [("stop", "stopped"), ("send now", "idle"), ("crash", "failed")] {
        let chat = rig.chat().await;
        chat.send("run touch never").await;
        let ask = chat.ask().await["id"].take();
        let mut inbox = rig.controller().await.watch::<Vec<Value>>("ask.watch", json!({})).await.unwrap();
        assert_eq!(inbox.next().await.unwrap().unwrap().len(), 1);
        match way {
            "stop" => drop(rig.cli(&["chat", "cancel", &chat.id])),
            "send now" => drop(rig.cli(&["chat", "send", &chat.id, "say Instead", "--now"])),
            _ => kill(*rig.starts().last().unwrap()),
        }
        assert_eq!(inbox.next().await.unwrap(), Some(Vec::new()));
        assert_eq!(chat.rest().await["state"], state);
        assert_eq!(
            chat.call("ask.answer", json!({"ask": ask, "option": "yes"})).await.unwrap_err().code(),
            "ask_closed"
        );
    }
    assert!(!rig.path("work/never").exists());
}
