//! Nothing that an agent says is dropped or shown raw.

use super::*;
use crate::git::git;

#[tokio::test]
async fn notices_and_changes_of_mode_are_not_replies() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let script = [
        notify("notice", json!({"severity": "warning", "title": "A hook blocked this prompt"})),
        notify(
            "notice",
            json!({"severity": "info", "title": "Model rerouted", "description": "To a small one."}),
        ),
        notify("notice", json!({"severity": "error", "title": "x".repeat(20_000)})),
        "say [MODE_UPDATE] auto".into(),
    ];
    assert_eq!(chat.turn(&script.join("\n")).await["choices"]["mode"], "auto");
    assert_eq!(chat.summary().await[1..], ["notice: warning", "notice: info", "notice: warning"]);
    assert_eq!(
        notices(&chat).await,
        ["A hook blocked this prompt", "Model rerouted\nTo a small one.", &"x".repeat(16 << 10)]
    );
}

#[tokio::test]
async fn images_are_kept_from_replies_tools_and_imports() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let image = json!({"type": "image", "mimeType": "image/png", "data": "aGk=", "uri": "/tmp/chart.png"});
    let call =
        json!({"toolCallId": "a", "status": "completed", "content": [{"type": "content", "content": image}]});
    let result = json!({"result": {"content": [text("A page"), image]}, "error": null});
    let script = [
        notify("tool_call", call.clone()),
        notify("tool_call_update", call),
        notify("tool_call", json!({"toolCallId": "b", "status": "completed", "rawOutput": result})),
        format!("image {}", 10 << 20),
        format!("image {}", (10 << 20) + 1),
    ];
    chat.turn(&script.join("\n")).await;
    let records = chat.records().await;
    assert_eq!(pluck(&records[1..], "kind"), ["tool", "file", "tool", "file", "file", "notice"]);
    assert_eq!(pluck(&records[1..4], "text"), ["", "", "A page"]);
    assert_says(&string(&records[6]["text"]), &["image.png", "10 MiB"]);
    assert_says(&rig.text(&["chat", "show", &chat.id]), &["Attached: chart.png"]);
    let file =
        chat.call("attachment.get", json!({"attachment": records[2]["attachment"]["id"]})).await.unwrap();
    assert_eq!(file["data"], "aGk=");

    rig.cli(&["chat", "delete", &chat.id]);
    let chat = Chat { id: string(&import(&rig, "scripted")[0]["id"]), ..chat };
    let attachment = chat.records().await[1]["attachment"].take();
    assert_eq!(attachment["size"], 10 << 20);
    assert_eq!(
        chat.call("attachment.get", json!({"attachment": attachment["id"]})).await.unwrap()["attachment"],
        attachment
    );
}

#[tokio::test]
async fn sixty_four_files_are_kept_from_one_tool_call() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let image = |n| json!({"type": "content", "content": {"type": "image", "data": format!("{n:04}")}});
    chat.turn(&notify("tool_call", json!({"content": (0..65).map(image).collect::<Vec<_>>()}))).await;
    assert_eq!(chat.records().await.iter().filter(|record| record["kind"] == "file").count(), 64);
}

#[tokio::test]
async fn an_agents_title_is_taken_unless_it_repeats_a_prompt_or_a_person_chose_one() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let title = |title: &str| notify("session_info_update", json!({"title": title}));
    assert_eq!(chat.turn(&title("Fix the login")).await["title"], "Fix the login");
    chat.turn("say Thanks").await;
    assert_eq!(chat.turn(&title("say Thanks")).await["title"], "Fix the login");
    rig.cli(&["chat", "rename", &chat.id, "Mine"]);
    assert_eq!(chat.turn(&title("Fix the logout")).await["title"], "Mine");
}

#[tokio::test]
async fn compactions_and_subagents_are_shown_apart_from_the_reply() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let child = |update: Value| {
        format!(
            "send {}",
            json!({"method": "session/update", "params": {"sessionId": "child", "update": update}})
        )
    };
    let message = |said, to| {
        child(json!({"sessionUpdate": "session_message", "recipientSessionId": to, "content": [text(said)]}))
    };
    let compaction = |id: &str, mut fields: Value| {
        fields["compactionId"] = id.into();
        notify("compaction_update", fields)
    };
    let script = [
        compaction("1", json!({"status": "in_progress"})),
        compaction("1", json!({"status": "completed", "summary": [text("So far")]})),
        compaction("1", json!({"status": "completed"})),
        compaction("2", json!({"status": "failed", "error": "Too long"})),
        notify(
            "subagent_update",
            json!({"sessionId": "child", "title": "Look", "state": {"state": "running"}}),
        ),
        message("Find it", "child"),
        child(json!({"sessionUpdate": "agent_message_chunk", "content": text("Found it")})),
        child(
            json!({"sessionUpdate": "config_option_update", "configOptions": [{"id": "agent", "currentValue": "a"}]}),
        ),
        message("Found it", "parent"),
        notify(
            "subagent_update",
            json!({"sessionId": "child", "state": {"state": "idle", "stopReason": "end_turn"}}),
        ),
        "say Done".into(),
    ];
    assert_eq!(chat.turn(&script.join("\n")).await["choices"], json!({"model": "small", "mode": "ask"}));
    assert_eq!(
        chat.summary().await[1..],
        ["tool: completed", "tool: failed", "tool: completed", "agent: Done"]
    );
    let records = chat.records().await;
    assert_eq!(pluck(&records[1..4], "text"), ["So far", "Too long", "Found it"]);
    assert_eq!((&records[3]["title"], &records[3]["input"]), (&json!("Subagent: Look"), &json!("Find it")));
}

#[tokio::test]
async fn only_a_request_to_leave_plan_mode_is_shown_as_a_plan() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    for (kind, is_plan) in [("switch_mode", true), ("other", false)] {
        let call = json!({"toolCallId": kind, "kind": kind, "rawInput": {"plan": "# Plan\n\n- Do it", "target": "production"}});
        let options = json!([{"optionId": "yes", "name": "Yes", "kind": "allow_once"}]);
        chat.send(&format!(
            "request session/request_permission {}",
            json!({"toolCall": call, "options": options})
        ))
        .await;
        let ask = chat.ask().await;
        assert_eq!((ask["plan"] == true, ask["detail"] == "# Plan\n\n- Do it"), (is_plan, is_plan), "{ask}");
        chat.answer(json!({"option": "yes"})).await;
        chat.rest().await;
    }
}

#[tokio::test]
async fn send_now_steers_the_turn_or_else_ends_it() {
    let rig = Rig::start("");
    rig.write("agent/start", "steers");
    let chat = rig.chat().await;
    chat.send("tool go\nsay Done").await;
    chat.until_record("status", "running").await;
    let sent = chat.call("chat.send", json!({"text": "Use blue", "now": true})).await.unwrap();
    chat.until_record("text", "Use blue").await;
    rig.write("work/go", "");
    chat.rest().await;
    assert_eq!(chat.summary().await[1..], ["tool: completed", "user: Use blue", "agent: Done"]);
    assert_eq!((rig.read("agent/steers.jsonl"), rig.prompts().len()), ("\"Use blue\"\n".into(), 1));
    assert_eq!(chat.call("chat.message", json!({"message": sent["id"]})).await.unwrap()["state"], "started");
    assert_eq!(import(&rig, "scripted")[0]["added"], 0);

    answers(&rig, json!({"_session/steering": {"result": {"outcome": "promptRequired"}}}));
    chat.send("say Busy\nwait never").await;
    chat.until_record("text", "Busy").await;
    chat.call("chat.send", json!({"text": "say Instead", "now": true})).await.unwrap();
    chat.rest().await;
    assert_eq!(chat.summary().await[6..], ["notice: superseded", "user: say Instead", "agent: Instead"]);
}

#[tokio::test]
async fn gemini_has_the_same_trust_in_a_worktree_as_in_its_parent() {
    let mut rig = Rig::prepare("");
    let args = json!([format!("{AGENTS}/scripted.mjs"), rig.path("agent")]);
    rig.configure(&format!("[agents.gemini]\ncommand = \"node\"\nargs = {args}"));
    git(&rig, "work", "init");
    git(&rig, "work", "commit --allow-empty -m First");
    std::fs::create_dir(rig.path("home/.gemini")).unwrap();
    rig.serve();
    let workspace = rig.workspace().await;
    let tree = workspace.call("worktree.create", json!({"branch": "fix"})).await["workspace"].take();
    let [above, parent, own] =
        [rig.path("home"), rig.path("work"), string(&tree["path"]).into()].map(|it| json!(it));
    for (rules, trust) in [
        (format!("{{ // Mine\n {parent}: \"TRUST_FOLDER\" }}"), "true"),
        ("{}".into(), "false"),
        (
            format!("{{ {above}: \"TRUST_PARENT\", {} : \"DO_NOT_TRUST\" }}", json!(rig.path("work/."))),
            "false",
        ),
        (format!("{{ {parent}: \"TRUST_FOLDER\", {own}: \"DO_NOT_TRUST\" }}"), "undefined"),
    ] {
        rig.write("home/.gemini/trustedFolders.json", &rules);
        let new = json!({"workspace": tree["id"], "agent": "gemini"});
        let created: Value = workspace.host.call("chat.new", new).await.unwrap();
        let chat = Chat { host: workspace.host.clone(), id: string(&created["id"]) };
        chat.turn("env GEMINI_CLI_TRUST_WORKSPACE").await;
        assert_eq!(chat.reply().await, format!("GEMINI_CLI_TRUST_WORKSPACE={trust}"), "{rules}");
    }
}
