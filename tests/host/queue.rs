//! The lease: order, idempotence, Send now, and what blocks the queue.

use futures_util::future::join_all;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::rig::*;

#[test]
fn queued_prompts_run_in_order_with_no_one_connected() {
    let rig = Rig::start("");
    rig.write("agent/start", "hang");
    let id = rig.field(&["chat", "new", "--agent", "scripted", "--workspace", "work"], "id");
    let prompts = ["say one", "--help $(touch made)", "say three"];
    for prompt in prompts {
        assert_eq!(rig.field(&["chat", "send", &id, prompt], "state"), "queued");
    }
    assert_eq!(pluck(&rig.cli(&["chat", "queue", &id]), "text"), prompts);
    rig.write("agent/start", "");
    assert_eq!(rig.field(&["chat", "wait", &id[..8]], "state"), "idle");

    assert_eq!(pluck(&rig.prompts(), "text"), prompts);
    let shown = rig.cli(&["chat", "show", &id]);
    assert_eq!(pluck(&shown, "kind"), ["user", "agent"].repeat(3));
    assert_eq!(pluck(&rig.cli(&["chat", "show", &id, "--last", "2"]), "text"), ["say three", "three"]);
    assert!(!rig.path("work/made").exists());
}

#[tokio::test]
async fn a_message_id_is_delivered_once() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let id = Uuid::new_v4();
    let status = async || chat.call("chat.message", json!({"message": id})).await.unwrap()["state"].take();
    assert_eq!(status().await, "unknown");

    let send = || chat.host.change::<Value>(id, "chat.send", chat.with(json!({"text": "say Once"})));
    let results: Vec<_> = join_all((0..8).map(|_| send())).await.into_iter().map(Result::unwrap).collect();
    assert!(results.iter().all(|result| *result == results[0]));
    chat.rest().await;
    assert_eq!(status().await, "started");
    assert_eq!(
        rig.cli(&["chat", "send", &chat.id, "say Once", "--message-id", &id.to_string()]),
        results[..1]
    );
    rig.fails(&["chat", "send", &chat.id, "say Twice", "--message-id", &id.to_string()], &["already used"]);
    assert_eq!(chat.summary().await, ["user: say Once", "agent: Once"]);
    assert_eq!(rig.prompts().len(), 1);
}

#[tokio::test]
async fn conversations_run_side_by_side() {
    let rig = Rig::start("");
    let slow = rig.chat().await;
    let quick = rig.chat().await;
    slow.send("wait go").await;
    slow.send("say Slow").await;
    quick.turn("say Quick").await;
    rig.write("work/go", "");
    slow.rest().await;
    assert_eq!(quick.summary().await, ["user: say Quick", "agent: Quick"]);
    assert_eq!(slow.summary().await, ["user: wait go", "user: say Slow", "agent: Slow"]);
}

#[tokio::test]
async fn queued_text_can_change_until_it_starts() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let [running, edited, removed] =
        [chat.send("wait go").await, chat.send("say Draft").await, chat.send("say Never").await];
    chat.until(|chat| chat["running"] == running).await;
    rig.cli(&["chat", "edit", &chat.id, &edited, "say Final"]);
    rig.cli(&["chat", "unqueue", &chat.id, &removed]);
    rig.fails(&["chat", "unqueue", &chat.id, &running], &["already started"]);
    rig.fails(&["chat", "edit", &chat.id, &running, "Other"], &["already started"]);
    rig.write("work/go", "");
    chat.rest().await;
    assert_eq!(chat.summary().await, ["user: wait go", "user: say Final", "agent: Final"]);
    assert_eq!(chat.call("chat.message", json!({"message": removed})).await.unwrap()["state"], "removed");
}

#[tokio::test]
async fn send_now_waits_for_the_tool_and_opens_its_own_turn() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    chat.send("say Before\ntool go\nwait never").await;
    chat.send("say Later").await;
    let urgent = chat.send("say Urgent").await;
    chat.until_record("status", "running").await;
    rig.cli(&["chat", "send-now", &chat.id, &urgent]);
    let waiting = chat.until(|_| true).await;
    assert_eq!((&waiting["stopping"], &waiting["queue"][0]["urgent"]), (&json!(false), &json!(true)));

    rig.write("work/go", "");
    chat.rest().await;
    let expected = [
        "agent: Before",
        "tool: completed",
        "notice: superseded",
        "user: say Urgent",
        "agent: Urgent",
        "user: say Later",
        "agent: Later",
    ];
    assert_eq!(chat.summary().await[1..], expected);
    assert_eq!(
        chat.records().await.iter().map(|record| record["turn"].as_u64().unwrap()).collect::<Vec<_>>(),
        [1, 1, 1, 1, 5, 5, 7, 7]
    );
}

#[tokio::test]
async fn stop_and_send_closes_the_tool_call() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    chat.send("tool never").await;
    chat.until_record("status", "running").await;
    rig.cli(&["chat", "send-now", &chat.id, &chat.send("say Now").await, "--stop"]);
    chat.rest().await;
    assert_eq!(
        chat.summary().await[1..],
        ["tool: cancelled", "notice: superseded", "user: say Now", "agent: Now"]
    );
}

#[tokio::test]
async fn a_bad_ending_blocks_the_queue_until_it_is_resumed() {
    let rig = Rig::start("");
    for (ending, reason) in [
        ("fail It broke", "failed"),
        ("fail Rate limit reached", "rate_limited"),
        ("die", "failed"),
        ("wait never", "stopped"),
    ] {
        let chat = rig.chat().await;
        chat.send(&format!("wait {}\n{ending}", chat.id)).await;
        chat.send("say Blocked").await;
        chat.until(|chat| chat["state"] == "running").await;
        rig.write(&format!("work/{}", chat.id), "");
        if reason == "stopped" {
            rig.cli(&["chat", "cancel", &chat.id]);
        }
        assert_eq!(rig.field(&["chat", "wait", &chat.id], "state"), reason);
        let queue = rig.cli(&["chat", "queue", &chat.id]);
        assert_eq!(
            (pluck(&queue, "state"), pluck(&queue, "reason")),
            (vec!["blocked".into()], vec![reason.into()])
        );

        assert_eq!(chat.turn("say Ahead").await["blocked"], 1);
        rig.cli(&["chat", "resume", &chat.id]);
        chat.rest().await;
        assert_eq!(
            chat.summary().await[1..],
            [
                &format!("notice: {reason}"),
                "user: say Ahead",
                "agent: Ahead",
                "user: say Blocked",
                "agent: Blocked"
            ]
        );
    }
}

#[tokio::test]
async fn a_prompt_of_one_mebibyte_arrives_whole() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let prompt = "é\u{1}\"".repeat(1 << 18);
    chat.send("wait go").await;
    let over = rig.run(&["chat", "send", &chat.id, "-"], format!("{prompt}x").as_bytes());
    assert_says(&String::from_utf8_lossy(&over.stderr), &["1 MiB"]);
    assert!(rig.run(&["chat", "send", &chat.id, "-"], prompt.as_bytes()).status.success());
    assert!(rig.cli(&["chat", "queue", &chat.id]).last().unwrap()["text"] == prompt);
    rig.write("work/go", "");
    chat.rest().await;
    assert!(rig.prompts()[1]["text"] == prompt && rig.cli(&["chat", "show", &chat.id])[1]["text"] == prompt);
    assert!(!rig.text(&["chat", "show", &chat.id]).contains('\u{1}'), "text cannot drive the terminal");
}

#[tokio::test]
async fn attachments_and_mentions_reach_the_agent() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    rig.write("shot.png", "picture");
    rig.write("notes.txt", "café");
    std::fs::write(rig.path("data.bin"), [0, 255, 1]).unwrap();
    rig.cli(&[
        "chat",
        "send",
        &chat.id,
        "Look",
        "--attach",
        "shot.png",
        "--attach",
        "notes.txt",
        "--attach",
        "data.bin",
    ]);
    chat.rest().await;
    let blocks = rig.prompts().remove(0)["prompt"].take();
    assert_eq!(blocks[1], json!({"type": "image", "mimeType": "image/png", "data": "cGljdHVyZQ=="}));
    assert_eq!(blocks[2]["resource"]["text"], "café");
    assert_eq!(std::fs::read(string(&blocks[3]["uri"]).replace("file://", "")).unwrap(), [0, 255, 1]);
    let attachment = chat.records().await[0]["attachments"][0]["id"].take();
    assert_eq!(
        chat.call("attachment.get", json!({"attachment": attachment})).await.unwrap()["data"],
        "cGljdHVyZQ=="
    );

    rig.write("work/Read me.md", "");
    let workspace = chat.until(|_| true).await["workspace"].take();
    let found: Value =
        chat.host.call("workspace.find", json!({"workspace": workspace, "query": "read"})).await.unwrap();
    chat.call("chat.send", json!({"text": "See", "mentions": found})).await.unwrap();
    chat.rest().await;
    assert_eq!(
        rig.prompts()[1]["prompt"][1]["uri"],
        format!("file://{}/Read%20me.md", rig.path("work").display())
    );
}
