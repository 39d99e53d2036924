//! Context is never lost silently, and history is never doubled.

use super::*;

fn internal(details: &str) -> Value {
    json!({"error": {"code": -32603, "message": "Internal error", "data": {"details": details}}})
}

/// The recap that came with the latest prompt.
fn recap(rig: &Rig) -> Option<String> {
    rig.prompts().pop().unwrap()["prompt"][1]["text"].as_str().map(String::from)
}

#[tokio::test]
async fn a_refused_resume_blocks_the_message_and_keeps_the_session() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    chat.turn("say One").await;
    rig.fails(&["chat", "resume", &chat.id, "--afresh"], &["has not failed to resume"]);
    end_agent(&chat).await;

    answers(&rig, json!({"session/resume": internal("the session store is locked, try again")}));
    let mut failed = chat.turn("recall").await;
    for _ in 0..2 {
        rig.cli(&["chat", "resume", &chat.id]);
        failed = chat.rest().await;
    }
    assert_eq!((&failed["resume_failed"], &failed["queue"][0]["state"]), (&json!(true), &json!("blocked")));
    assert_says(&rig.text(&["chat", "wait", &chat.id]), &["the session store is locked", "--afresh"]);

    answers(&rig, json!({}));
    rig.cli(&["chat", "resume", &chat.id]);
    assert_eq!(chat.rest().await["resume_failed"], false);
    assert_eq!((chat.reply().await, recap(&rig)), (r#"Earlier prompts: ["say One"]"#.into(), None));
}

#[tokio::test]
async fn starting_afresh_gives_one_recap_without_deleted_records() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    chat.turn("say Paint it blue").await;
    chat.turn("say A secret").await;
    for order in [3, 4] {
        chat.call("transcript.delete", json!({"order": order})).await.unwrap();
    }
    end_agent(&chat).await;
    answers(&rig, json!({"session/resume": internal("locked")}));
    chat.turn("/review").await;
    rig.cli(&["chat", "resume", &chat.id, "--afresh"]);
    assert_eq!(
        (chat.rest().await["state"].take(), recap(&rig)),
        (json!("idle"), None),
        "a command takes no recap"
    );

    answers(&rig, json!({}));
    end_agent(&chat).await;
    chat.turn("say Next").await;
    let given = recap(&rig).unwrap();
    assert_says(&given, &["User: say Paint it blue", "You: Paint it blue"]);
    assert!(!given.contains("secret") && !given.contains("Next"), "{given}");
    chat.turn("say Last").await;
    assert_eq!(recap(&rig), None);
    assert_eq!(chat.summary().await.iter().filter(|line| *line == "notice: context_lost").count(), 1);
    let known = json!({"id": chat.id, "added": 0});
    assert_eq!(import(&rig, "scripted"), [known.clone(), known], "both sessions are this conversation's");
}

#[tokio::test]
async fn a_long_recap_keeps_the_first_prompt_and_the_latest_turns() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    chat.turn("say The task").await;
    for turn in 0..10 {
        chat.turn(&format!("say Turn {turn}\nstream 1 0 20000")).await;
    }
    end_agent(&chat).await;
    answers(&rig, json!({"session/resume": {"error": {"code": -32002, "message": "Resource not found"}}}));
    chat.turn("say Next").await;
    let given = recap(&rig).unwrap();
    assert_says(&given, &["User: say The task", "left out", "You: Turn 9", "[…]"]);
    assert!(!given.contains("Turn 0") && (56 << 10..65 << 10).contains(&given.len()), "{}", given.len());
}

#[tokio::test]
async fn only_a_session_that_does_not_exist_is_replaced() {
    let rig = Rig::start("");
    let error = |code: i32, message: &str, data: Value| json!({"error": {"code": code, "message": message, "data": data}});
    let not_found = error(-32002, "Resource not found", json!({"sessionId": "1"}));
    let opencode = error(-32603, "Internal error: OpenCode service failure", json!({"service": "session"}));
    let writer =
        json!({"reason": "thread_active_writer", "details": "thread 1 already has an active writer"});
    let capabilities = json!({"sessionCapabilities": {"resume": {}, "list": {}}});
    let agent_info = json!({"name": "@agentclientprotocol/claude-agent-acp"});
    let claude =
        json!({"result": {"protocolVersion": 1, "agentInfo": agent_info, "agentCapabilities": capabilities}});
    let empty = json!({"result": {"sessions": []}});
    for (given, is_replaced) in [
        (json!({"session/resume": not_found}), true),
        (json!({"session/resume": internal("no rollout found for thread id 1")}), true),
        (
            json!({"session/resume": internal("Invalid session identifier \"1\".\n  Searched for sessions.")}),
            true,
        ),
        (json!({"session/resume": opencode, "session/list": empty}), true),
        (json!({"session/resume": not_found, "initialize": claude, "session/list": empty}), true),
        (json!({"session/resume": opencode}), false),
        (json!({"session/resume": not_found, "initialize": claude}), false),
        (
            json!({"session/resume": error(-32600, "Invalid request: This Codex session is in use", writer)}),
            false,
        ),
        (json!({"session/resume": internal("ENOENT: config.toml not found")}), false),
    ] {
        let chat = rig.chat().await;
        chat.turn("say One").await;
        end_agent(&chat).await;
        answers(&rig, given.clone());
        let state = chat.turn("say Two").await;
        assert_eq!(
            (state["resume_failed"] == false, recap(&rig).is_some()),
            (is_replaced, is_replaced),
            "{given}"
        );
        answers(&rig, json!({}));
    }
}

#[tokio::test]
async fn a_load_takes_the_place_of_a_missing_resume_and_its_replay_is_not_shown_again() {
    for start in ["", "late-load"] {
        let rig = Rig::start("");
        rig.write("agent/start", start);
        answers(&rig, json!({"session/resume": {"error": {"code": -32601, "message": "Method not found"}}}));
        let chat = rig.chat().await;
        chat.turn("say One").await;
        end_agent(&chat).await;
        chat.turn("recall").await;
        let recalled = r#"agent: Earlier prompts: ["say One"]"#;
        assert_eq!(chat.summary().await, ["user: say One", "agent: One", "user: recall", recalled]);
    }
}

fn write_session(rig: &Rig, name: &str, chunks: &[(&str, &str, &str)]) {
    let line = |(who, said, id): &(&str, &str, &str)| {
        let kind = format!("{who}_message_chunk");
        format!("{}\n", json!({"sessionUpdate": kind, "content": text(said), "messageId": id}))
    };
    rig.write(&format!("agent/{name}.session"), &chunks.iter().map(line).collect::<String>());
}

#[tokio::test]
async fn message_ids_are_kept_and_tell_a_reworded_turn_from_a_new_one() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let chunk = |kind, said| notify(kind, json!({"content": text(said), "messageId": "m1"}));
    chat.turn(&[chunk("agent_thought_chunk", "Hm"), chunk("agent_message_chunk", "Done")].join("\n")).await;
    assert_eq!(pluck(&chat.records().await[1..], "agent_message"), ["m1", "m1"]);

    let session = string(&rig.prompts()[0]["session"]);
    let history =
        [("user", "Reworded", "u1"), ("agent", "Done", "m1"), ("user", "More", "u2"), ("agent", "New", "m2")];
    write_session(&rig, &session, &history);
    assert_eq!(import(&rig, "scripted")[0]["added"], 2);
    assert_eq!(pluck(&chat.records().await[3..], "agent_message"), ["u2", "m2"]);
}

#[tokio::test]
async fn an_import_waits_for_an_agent_that_is_making_progress() {
    for (start, config) in [("slow-load", "agent_start_seconds = 5"), ("late-load", "")] {
        let rig = Rig::start(config);
        rig.write("agent/start", start);
        write_session(&rig, "outside", &[("user", "Go on", "u"), ("agent", "Yes", "a")].repeat(30));
        assert_eq!(import(&rig, "scripted")[0]["added"], 60);
    }
}

#[test]
fn an_import_reads_past_empty_pages_and_takes_only_this_workspaces_sessions() {
    let rig = Rig::start("");
    for name in ["here", "elsewhere"] {
        write_session(&rig, name, &[("user", name, "u")]);
    }
    let page = |sessions: Value, next: &str| json!({"result": {"sessions": sessions, "nextCursor": next}});
    let here = json!({"sessionId": "here", "cwd": rig.path("work")});
    let elsewhere = json!({"sessionId": "elsewhere", "cwd": rig.path("home")});
    answers(
        &rig,
        json!({
            "session/list": page(json!([]), "2"),
            "session/list 2": page(json!([elsewhere, here]), "3"),
            "session/list 3": page(json!([here]), "2"),
        }),
    );
    let command = ["chat", "import", "--agent", "scripted", "--workspace", "work"];
    assert_eq!(pluck(&rig.cli(&[&command[..], &["--list"]].concat()), "session"), ["here"]);
    rig.fails(&[&command[..], &["elsewhere"]].concat(), &["not found", "this workspace"]);
    assert!(rig.cli(&["chat", "list"]).is_empty());
}

#[tokio::test]
async fn an_import_takes_a_prompt_that_repeats_one_from_a_former_session() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    chat.turn("say Continue").await;
    end_agent(&chat).await;
    answers(&rig, json!({"session/resume": internal("Session not found")}));
    chat.turn("say Afresh").await;
    end_agent(&chat).await;
    answers(&rig, json!({}));

    let history = format!("agent/{}.session", string(&rig.prompts()[1]["session"]));
    let typed =
        json!({"sessionUpdate": "user_message_chunk", "content": text("say Continue"), "messageId": "typed"});
    rig.write(&history, &format!("{}{typed}\n", rig.read(&history)));
    import(&rig, "scripted");
    assert_eq!(chat.summary().await.pop().unwrap(), "user: say Continue");
}
