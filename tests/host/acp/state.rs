//! The status of a conversation matches what its agent is really doing.

use super::*;
use crate::push::Service;

fn codex_status(status: &str) -> String {
    notify("session_info_update", json!({"_meta": {"codex": {"threadStatus": {"type": status}}}}))
}

#[tokio::test]
async fn output_after_a_turn_reads_as_running_outlasts_the_idle_limit_and_can_be_stopped() {
    let rig = Rig::start("agent_idle_seconds = 2");
    let chat = rig.chat().await;
    chat.send("respond\nstream 100000 100").await;
    let is_past_the_limit = |batch: &Value| batch.to_string().contains("w50 ");
    until(&chat.host, "transcript.watch", chat.with(json!({"after": 0})), is_past_the_limit).await;
    assert_eq!(chat.until(|_| true).await["state"], "running");
    chat.send("say Queued").await;
    rig.cli(&["chat", "cancel", &chat.id]);
    let stopped = chat.rest().await;
    assert_eq!((&stopped["state"], &stopped["process"]), (&json!("stopped"), &json!("ready")));
    assert_eq!(stopped["queue"][0]["reason"], "stopped");
}

#[tokio::test]
async fn unprompted_work_notifies_at_its_end() {
    let (mut service, rig) = Service::start(60).await;
    service.subscribe(&rig.controller().await, 201).await;
    let chat = rig.chat().await;
    chat.send("respond\nwait go\nsleep 600\ntool done\nsay Built").await;
    let completed = json!({"type": "ended", "outcome": "completed"});
    assert_eq!(service.next().await["news"], completed);
    rig.write("work/go", "");
    chat.until(|chat| chat["state"] == "running").await;
    chat.send("say Next").await;
    rig.write("work/done", "");
    assert_eq!(service.next().await["news"], completed);
    assert_eq!(service.next().await["news"], completed, "one for the work, and one for the message");
    chat.rest().await;
    assert_eq!(
        chat.summary().await[1..],
        ["tool: completed", "agent: Built", "user: say Next", "agent: Next"]
    );
}

#[tokio::test]
async fn a_turn_lasts_for_as_long_as_its_agent_says_that_it_works() {
    let rig = Rig::start("");
    let claude = |state: &str| {
        let message = json!({"type": "system", "subtype": "session_state_changed", "state": state});
        format!("send {}", json!({"method": "_claude/sdkMessage", "params": {"message": message}}))
    };
    let qwen_end = r#"send {"method": "_qwencode/end_turn", "params": {}}"#;
    for (begin, end) in [
        (claude("running"), claude("idle")),
        (codex_status("active"), codex_status("idle")),
        ("request _qwencode/start_turn {}".into(), qwen_end.into()),
    ] {
        let chat = rig.chat().await;
        chat.send(&format!("{begin}\nrespond\nsleep 200\nsay Late\nwait {}\n{end}", chat.id)).await;
        chat.until_record("text", "Late").await;
        assert_eq!(chat.until(|_| true).await["state"], "running");
        rig.write(&format!("work/{}", chat.id), "");
        assert_eq!(chat.rest().await["state"], "idle");
    }
}

#[tokio::test]
async fn unprompted_work_that_ignores_a_cancel_is_ended() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    chat.turn(&format!("respond\nwait go\n{}\ndeaf", codex_status("active"))).await;
    rig.write("work/go", "");
    chat.until(|chat| chat["state"] == "running").await;
    rig.cli(&["chat", "cancel", &chat.id]);
    assert_eq!(chat.rest().await["state"], "stopped");
    eventually("it has ended", || !is_alive(rig.starts()[0])).await;
}

#[tokio::test]
async fn what_is_printed_in_front_of_a_message_does_not_hide_it() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    for printed in
        ["\x1b]0;shed: waiting\x07", "\x1b]2;{\"a\":1}\x1b\\\x1b[?25l", "\x1b]0;alone\x07\n", "Loading… "]
    {
        let print = format!("print {}", json!(printed));
        assert_eq!(chat.turn(&format!("{print}\nsay Hi\n{print}")).await["state"], "idle");
        assert_eq!(chat.summary().await.pop().unwrap(), "agent: Hi");
    }
    assert!(notices(&chat).await.is_empty());
}

#[tokio::test]
async fn stop_ends_the_turns_command_and_spares_an_earlier_one() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    rig.write("work/here", "");
    chat.turn("setsid server\ntool here").await;
    chat.turn("sleep 500").await;
    chat.send("abandon command").await;
    chat.until_record("title", "sleep 600").await;
    eventually("it has started", || rig.path("work/command").exists()).await;
    rig.cli(&["chat", "cancel", &chat.id]);
    assert_eq!(chat.rest().await["process"], "ready");
    eventually("it has ended", || !is_alive(rig.read("work/command").parse().unwrap())).await;
    assert!(is_alive(rig.read("work/server").parse().unwrap()));
}

#[tokio::test]
async fn over_ssh_stop_ends_the_turns_command_with_its_agent() {
    let mut rig = Rig::prepare_at(Location::Ssh, "");
    rig.serve();
    let chat = rig.chat().await;
    chat.send("abandon command").await;
    chat.until_record("title", "sleep 600").await;
    eventually("it has started", || rig.path("work/command").exists()).await;
    rig.cli(&["chat", "cancel", &chat.id]);
    assert_eq!(chat.rest().await["state"], "stopped");
    eventually("it has ended", || !is_alive(rig.read("work/command").parse().unwrap())).await;
}

#[tokio::test]
async fn an_asynchronous_question_outlasts_its_turn() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let schema = json!({"type": "object", "properties": {"question_0": {"type": "string"}}});
    let question = json!({"mode": "form", "message": "Which?", "requestedSchema": schema, "_meta": {"codex": {"delivery": "async"}}});
    for script in [format!("later elicitation/create {question}\nsay Meanwhile"), "say Another turn".into()] {
        chat.send(&script).await;
        let ended = chat.until(|chat| chat["running"].is_null() && chat["queued"] == 0).await;
        assert_eq!(ended["state"], "asking");
    }
    chat.answer(json!({"fields": {"question_0": ["Blue"]}})).await;
    chat.until_record("text", r#"Answer: {"action":"accept","content":{"question_0":"Blue"}}"#).await;
}

#[tokio::test]
async fn a_turn_without_progress_reads_as_silent() {
    let rig = Rig::start("agent_silence_seconds = 1");
    let chat = rig.chat().await;
    chat.send("wait go\ntool never").await;
    assert_eq!(chat.until(|chat| chat["silent_since"].is_string()).await["state"], "running");
    assert_says(&rig.text(&["chat", "list"]), &["running, silent for"]);
    rig.write("work/go", "");
    assert_eq!(chat.until(|chat| chat["silent_since"].is_null()).await["state"], "running");
}

#[tokio::test]
async fn at_the_limit_the_longest_idle_agent_gives_up_its_place() {
    let rig = Rig::start("max_agents = 3");
    let mut chats = Vec::new();
    for script in ["setsid server", "say Longest idle", "say Idle", "say New"] {
        let chat = rig.chat().await;
        assert_eq!(chat.turn(script).await["state"], "idle");
        chats.push(chat);
    }
    assert_eq!(rig.starts().into_iter().map(is_alive).collect::<Vec<_>>(), [true, false, true, true]);
    chats[1].turn("recall").await;
    assert_eq!(chats[1].reply().await, r#"Earlier prompts: ["say Longest idle"]"#);
    assert_eq!(chats[2].rest().await["process"], "off");
}

#[tokio::test]
async fn an_open_asynchronous_question_does_not_silence_a_later_permission() {
    let (mut service, rig) = Service::start(60).await;
    service.subscribe(&rig.controller().await, 201).await;
    let chat = rig.chat().await;
    let schema = json!({"type": "object", "properties": {"question_0": {"type": "string"}}});
    let meta = json!({"codex": {"delivery": "async"}});
    let question = json!({"mode": "form", "message": "Which?", "requestedSchema": schema, "_meta": meta});
    chat.send(&format!("later elicitation/create {question}\nwait go\nrun echo tide")).await;
    assert_eq!(service.next().await["news"]["title"], "Which?");
    rig.write("work/go", "");
    assert_eq!(service.next().await["news"]["title"], "echo tide");
}

#[tokio::test]
async fn stop_ends_the_agent_if_its_background_task_goes_on() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let content = json!([{"type": "content", "content": text("Background agent launched")}]);
    let meta = json!({"toolName": "agent"});
    let call =
        json!({"toolCallId": "1", "title": "Look", "status": "completed", "content": content, "_meta": meta});
    chat.send(&format!("{}\nwait never", notify("tool_call", call))).await;
    chat.until_record("title", "Look").await;
    rig.cli(&["chat", "cancel", &chat.id]);
    let stopped = chat.rest().await;
    assert_eq!(stopped["state"], "stopped");
    assert_eq!(stopped["process"], "off");
}

#[tokio::test]
async fn send_now_steers_work_that_had_no_prompt() {
    let rig = Rig::start("");
    rig.write("agent/start", "steers");
    let chat = rig.chat().await;
    chat.turn(&format!("respond\nwait go\n{}\nwait never", codex_status("active"))).await;
    rig.write("work/go", "");
    chat.until(|chat| chat["state"] == "running").await;
    chat.call("chat.send", json!({"text": "Left a bit", "now": true})).await.unwrap();
    chat.until_record("text", "Left a bit").await;
    assert_says(&rig.read("agent/steers.jsonl"), &["Left a bit"]);
    assert!(notices(&chat).await.is_empty());
}
