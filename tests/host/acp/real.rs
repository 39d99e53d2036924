//! What is particular to each real agent, provoked through the scripted model.

use super::*;
use crate::{
    git::git,
    real_agents::{AGENT_SLOTS, start},
};

/// Sends a message, and allows whatever it asks.
async fn allowing(chat: &Chat, message: &str) -> Value {
    chat.send(message).await;
    loop {
        match chat.rest().await {
            state if state["state"] == "asking" => chat.answer(json!({"option": "allow_once"})).await,
            state => return state,
        }
    }
}

/// Starts a command that runs until the file exists, and gives its pid.
async fn run_until(rig: &Rig, chat: &Chat, file: &str) -> i32 {
    rig.write("work/wait.sh", "echo $$ > $1.pid; until [ -e $1 ]; do sleep 0.1; done");
    chat.send(&format!("run sh wait.sh {file}")).await;
    chat.answer(json!({"option": "allow_once"})).await;
    let pid = || rig.read(&format!("work/{file}.pid"));
    eventually("the command runs", || pid().ends_with('\n')).await;
    pid().trim().parse().unwrap()
}

async fn steer(rig: &Rig, chat: &Chat) {
    run_until(rig, chat, "steered").await;
    chat.call("chat.send", json!({"text": "say Steered", "now": true})).await.unwrap();
    chat.until_record("text", "say Steered").await;
    rig.write("work/steered", "");
    chat.until_record("kind", "agent").await;
    assert_eq!(chat.rest().await["state"], "idle");
    let story = chat.summary().await;
    assert!(
        story.contains(&"agent: Steered".into()) && !story.contains(&"notice: superseded".into()),
        "{story:?}"
    );
}

async fn tool_named(chat: &Chat, title: &str) -> Value {
    let records = chat.records().await;
    records.iter().rfind(|record| record["title"] == title).unwrap_or_else(|| panic!("{records:?}")).clone()
}

fn init_repository(rig: &Rig) {
    git(rig, "work", "init");
    git(rig, "work", "commit --allow-empty -m First");
}

/// Has the agent fork its first turn into a worktree. The model must see that turn's `prompts` and no later ones.
async fn fork_first_turn(rig: &Rig, chat: &Chat, prompts: &[&str]) {
    let forked = rig.cli(&["chat", "fork", &chat.id, "--turn", "1", "--worktree", "again"]).remove(0);
    assert_eq!(forked["context"], "native", "{}", rig.read("host.log"));
    let fork = Chat { host: chat.host.clone(), id: string(&forked["id"]) };
    assert_eq!(fork.turn("recall").await["state"], "idle");
    assert_eq!(fork.reply().await, format!("Earlier prompts: {}", json!(prompts)));
    allowing(&fork, "run touch here").await;
    assert!(rig.path("work.worktrees/again/here").exists() && !rig.path("work/here").exists());
    end_agent(&fork).await;
}

/// Deletes the agent's own history. The next message must go on in a new session.
async fn lose_history(rig: &Rig, chat: &Chat, folder: &str) {
    end_agent(chat).await;
    eventually("its history is gone", || std::fs::remove_dir_all(rig.path(folder)).is_ok()).await;
    assert_eq!(chat.turn("say Afresh").await["state"], "idle");
    assert!(chat.summary().await.contains(&"notice: context_lost".into()));
    assert_eq!(chat.reply().await, "Afresh");
}

#[tokio::test]
async fn claude_works_after_its_turn_and_through_subagents() {
    let _slot = AGENT_SLOTS.acquire().await.unwrap();
    let (rig, _model) = start(Location::Local, "claude");
    let chat = Chat::new(rig.controller().await, "claude").await;
    steer(&rig, &chat).await;

    let in_background =
        |file: &str| json!({"command": format!("sh wait.sh {file}"), "run_in_background": true});
    assert_eq!(allowing(&chat, &format!("call Bash {}", in_background("built"))).await["state"], "idle");
    let before = chat.rest().await["active"].take();
    rig.write("work/built", "");
    chat.until(|chat| chat["active"] != before && chat["state"] == "idle").await;
    assert!(chat.summary().await.ends_with(&["agent: Called Bash.".into(), "agent: Called Bash.".into()]));

    let task = |prompt| json!({"description": "Look", "prompt": prompt, "subagent_type": "general-purpose"});
    allowing(&chat, &format!("call Agent {}", task("say Found it"))).await;
    let subagent = tool_named(&chat, "Subagent: Look").await;
    assert_eq!(
        ["input", "text", "status"].map(|it| string(&subagent[it])),
        ["say Found it", "Found it", "completed"]
    );
    chat.send(&format!("call Agent {}", task("run sh wait.sh never"))).await;
    chat.answer(json!({"option": "allow_once"})).await;
    eventually("its command runs", || rig.read("work/never.pid").ends_with('\n')).await;
    let records = chat.records().await;
    let command = records.iter().find(|it| it["input"] == "sh wait.sh never").unwrap();
    let parent = records.iter().find(|it| it["order"] == command["parent"]).unwrap();
    assert_eq!(parent["title"], "Subagent: Look");
    rig.cli(&["chat", "cancel", &chat.id]);
    eventually("it has ended", || !is_alive(rig.read("work/never.pid").trim().parse().unwrap())).await;
    chat.rest().await;

    chat.turn("/compact").await;
    assert_eq!(tool_named(&chat, "Compact the context").await["status"], "completed");
    allowing(&chat, &format!("call Bash {}", in_background("tested"))).await;
    let limited = chat.turn("fail 429").await;
    assert_eq!(limited["state"], "rate_limited");
    // The follow-up to the command meets the same limit.
    rig.write("work/tested", "");
    let again = chat.until(|chat| chat["active"] != limited["active"] && chat["running"].is_null()).await;
    assert_eq!(again["state"], "rate_limited");
    assert!(chat.summary().await.ends_with(&["notice: rate_limited".into(), "notice: rate_limited".into()]));
    assert_eq!(rig.text(&["chat", "show", &chat.id]).matches("Rate limit reached").count(), 2);
    lose_history(&rig, &chat, "home/.claude/projects").await;
}

#[tokio::test]
async fn claude_is_resumed_and_forked_after_a_plan_that_cleared_its_context() {
    let _slot = AGENT_SLOTS.acquire().await.unwrap();
    let (rig, _model) = start(Location::Local, "claude");
    init_repository(&rig);
    let chat = Chat::new(rig.controller().await, "claude").await;
    chat.turn("say Before").await;
    rig.cli(&["chat", "set", &chat.id, "mode", "plan"]);
    allowing(&chat, "propose # Paint it blue").await;
    chat.send("call ExitPlanMode {}").await;
    let ask = chat.ask().await;
    assert_eq!((&ask["plan"], &ask["detail"]), (&json!(true), &json!("# Paint it blue\n")));
    let clear =
        list(&ask["options"]).into_iter().find(|it| string(&it["name"]).contains("clear context")).unwrap();
    chat.answer(json!({"option": clear["id"]})).await;
    chat.rest().await;
    chat.turn("say After").await;
    assert!(chat.summary().await.contains(&"notice: context_cleared".into()));

    end_agent(&chat).await;
    chat.turn("recall").await;
    let recalled = chat.reply().await;
    assert!(recalled.contains("say After") && !recalled.contains("say Before"), "{recalled}");
    let known = json!({"id": chat.id, "added": 0});
    assert_eq!(import(&rig, "claude"), [known.clone(), known]);
    rig.cli(&["chat", "set", &chat.id, "mode", "default"]);
    fork_first_turn(&rig, &chat, &["say Before"]).await;
}

#[tokio::test]
async fn codex_is_steered_stopped_forked_and_kept_waiting_by_another_writer() {
    let _slot = AGENT_SLOTS.acquire().await.unwrap();
    let (rig, _model) = start(Location::Local, "codex");
    init_repository(&rig);
    let chat = Chat::new(rig.controller().await, "codex").await;
    steer(&rig, &chat).await;

    let command = run_until(&rig, &chat, "never").await;
    rig.cli(&["chat", "cancel", &chat.id]);
    assert_eq!(chat.rest().await["process"], "ready");
    eventually("its command has ended", || !is_alive(command)).await;
    chat.turn("/compact").await;
    assert_eq!(tool_named(&chat, "Compact the context").await["status"], "completed");
    assert_eq!(chat.turn("fail 400").await["detail"], "Codex reported an error: Scripted failure.");
    fork_first_turn(&rig, &chat, &["run sh wait.sh steered", "say Steered"]).await;

    // A second host stands for a terminal that has the same thread open.
    end_agent(&chat).await;
    let mut other = Rig::prepare("");
    other.write("config.toml", &rig.read("config.toml"));
    other.launch(&["serve", rig.path("work").to_str().unwrap()]);
    let imported =
        other.cli(&["chat", "import", "--agent", "codex", "--workspace", rig.path("work").to_str().unwrap()]);
    let writer = Chat { host: other.controller().await, id: string(&imported[0]["id"]) };
    assert_eq!(writer.turn("say Elsewhere").await["state"], "idle");
    let refused = chat.turn("recall").await;
    assert_eq!(refused["resume_failed"], true);
    assert_says(&string(&refused["detail"]), &["in use by another Codex client"]);
    other.stop(rustix::process::Signal::TERM);
    rig.cli(&["chat", "resume", &chat.id]);
    chat.rest().await;
    assert_says(&chat.reply().await, &["say Elsewhere"]);
}

#[tokio::test]
async fn codex_asks_without_waiting_and_has_subagents() {
    let _slot = AGENT_SLOTS.acquire().await.unwrap();
    let (rig, _model) = start(Location::Local, "codex");
    let chat = Chat::new(rig.controller().await, "codex").await;
    rig.cli(&["chat", "set", &chat.id, "model", "gpt-6.2-sol"]);
    let questions = json!({"questions": [{"title": "Which colour?", "options": ["Red", "Blue"]}]});
    chat.send(&format!("call request_user_input_async {questions}")).await;
    let ended = chat.until(|chat| chat["running"].is_null() && chat["queued"] == 0).await;
    assert_eq!(ended["state"], "asking");
    chat.answer(json!({"fields": {"question_0": ["Blue"]}})).await;
    chat.until(|chat| chat["active"] != ended["active"] && chat["state"] == "idle").await;
    let called = "agent: Called request_user_input_async.".to_owned();
    assert!(chat.summary().await.ends_with(&["answer: answered".into(), called]));

    let task = json!({"task_name": "look", "message": "Look around", "fork_turns": "none"});
    assert_eq!(chat.turn(&format!("call collaboration.spawn_agent {task}")).await["state"], "idle");
    let subagent = tool_named(&chat, "Subagent: Look").await;
    assert_eq!(
        (&subagent["status"], &subagent["text"]),
        (&json!("completed"), &json!("Hello from the scripted model."))
    );
    end_agent(&chat).await;
    assert_eq!(import(&rig, "codex"), [json!({"id": chat.id, "added": 0})]);
}

#[tokio::test]
async fn gemini_has_its_tools_in_a_worktree_of_a_trusted_folder() {
    let _slot = AGENT_SLOTS.acquire().await.unwrap();
    let (mut rig, _model) = start(Location::Local, "gemini");
    rig.stop(rustix::process::Signal::TERM);
    rig.write("config.toml", &rig.read("config.toml").replace("GEMINI_CLI_TRUST_WORKSPACE", "UNUSED"));
    rig.write(
        "home/.gemini/trustedFolders.json",
        &json!({rig.path("work").to_str().unwrap(): "TRUST_FOLDER"}).to_string(),
    );
    init_repository(&rig);
    rig.serve();
    let tree = string(
        &rig.workspace().await.call("worktree.create", json!({"branch": "fix"})).await["workspace"]["path"],
    );
    let id = rig.field(&["chat", "new", "--agent", "gemini", "--workspace", &tree], "id");
    let chat = Chat { host: rig.controller().await, id };
    allowing(&chat, r#"tools [["browser_look", {}]]"#).await;
    assert_says(&chat.reply().await, &["No page is open."]);

    let before = chat.summary().await;
    rig.cli(&["chat", "set", &chat.id, "mode", "autoEdit"]);
    assert_eq!(
        (chat.rest().await["choices"]["mode"].take(), chat.summary().await),
        (json!("autoEdit"), before)
    );
    rig.fails(&["chat", "import", "--agent", "gemini", "--workspace", &tree], &["Gemini cannot list"]);
    lose_history(&rig, &chat, "home/.gemini/tmp").await;
}

#[tokio::test]
async fn qwen_gets_answers_and_follows_up_on_a_background_subagent() {
    let _slot = AGENT_SLOTS.acquire().await.unwrap();
    let (rig, _model) = start(Location::Local, "qwen");
    let chat = Chat::new(rig.controller().await, "qwen").await;
    chat.send("question").await;
    let ask = chat.ask().await;
    assert_eq!((&ask["kind"], &ask["title"]), (&json!("question"), &json!("Which colour?")));
    chat.answer(json!({"fields": {"question_0": ["Blue"], "question_0_other": ["navy"]}})).await;
    chat.rest().await;
    assert_says(&chat.reply().await, &["**Colour**: Blue, navy"]);

    let task = json!({"description": "Look", "prompt": "say Found it", "subagent_type": "general-purpose"});
    allowing(&chat, &format!("call agent {task}")).await;
    chat.until_record("reason", "info").await;
    assert_eq!(chat.rest().await["state"], "idle");
    assert_eq!(import(&rig, "qwen"), [json!({"id": chat.id, "added": 0})]);
}

#[tokio::test]
async fn opencode_starts_afresh_when_its_history_is_gone() {
    let _slot = AGENT_SLOTS.acquire().await.unwrap();
    let (rig, _model) = start(Location::Local, "opencode");
    let chat = Chat::new(rig.controller().await, "opencode").await;
    chat.turn("say Before").await;
    lose_history(&rig, &chat, "home/.local/share/opencode").await;
}
