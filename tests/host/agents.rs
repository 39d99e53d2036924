//! Agent processes: finding, starting, resuming and ending them, and the ways they misbehave.

use futures_util::future::join_all;
use rustix::process::Signal;
use serde_json::json;

use crate::rig::*;

fn install(rig: &Rig, folder: &str, name: &str, script: &str) {
    std::fs::create_dir_all(rig.path(folder)).unwrap();
    write_script(&rig.path(folder).join(name), script);
}

#[tokio::test]
async fn agents_are_found_in_the_usual_folders_and_by_the_login_shell() {
    let mut rig = Rig::prepare("[agents.gone]\ncommand = \"/no/such/agent\"");
    let node = which::which("node").unwrap();
    let scripted =
        format!("exec '{}' '{AGENTS}/scripted.mjs' '{}'", node.display(), rig.path("agent").display());
    install(&rig, "home/.bun/bin", "gemini", &scripted);
    install(&rig, "home/tools", "qwen", &scripted);
    rig.write("home/.profile", "echo Welcome; export PATH=$HOME/tools TOKEN=from-profile");
    rig.env.extend([("SHELL", "/bin/sh".into()), ("PATH", "/nowhere".into())]);
    rig.serve();

    let agents = rig.cli(&["agent", "list"]);
    let named = |name: &str| agents.iter().find(|agent| agent["name"] == name).unwrap();
    assert!(
        ["gemini", "qwen"].iter().all(|name| named(name)["available"] == true)
            && named("gone")["available"] == false
    );
    assert_eq!(named("codex")["install"], "npm install -g @agentclientprotocol/codex-acp");
    let chat = Chat::new(rig.controller().await, "qwen").await;
    chat.turn("env TOKEN").await;
    assert_eq!(chat.reply().await, "TOKEN=from-profile");

    rig.fails(
        &["chat", "new", "--agent", "gone", "--workspace", "work"],
        &["/no/such/agent", "[agents.gone]"],
    );
    rig.fails(&["chat", "new", "--agent", "cladue", "--workspace", "work"], &["cladue", "claude, codex"]);
}

#[tokio::test]
async fn many_devices_at_once_start_one_process() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let devices = join_all((0..10).map(async |_| chat.on(rig.controller().await))).await;
    join_all(devices.iter().map(async |device| {
        tokio::join!(device.call("chat.wake", json!({})), device.send("say Hi")).0.unwrap()
    }))
    .await;
    chat.rest().await;
    assert_eq!((rig.starts().len(), rig.prompts().len()), (1, 10));
}

#[tokio::test]
async fn an_agent_that_cannot_start_says_why_and_the_message_is_kept() {
    for (start, config, words) in [
        ("signed-out", "", ["not signed in", "Sign in"]),
        ("exit", "", ["exited with code 3", "out of cheese"]),
        ("hang", "agent_start_seconds = 3", ["did not answer within 3 seconds", "agent_start_seconds"]),
        ("garbage", "agent_start_seconds = 8", ["Welcome to something else", "not valid ACP"]),
    ] {
        let mut rig = Rig::start(config);
        let chat = rig.chat().await;
        rig.write("agent/start", start);
        let failed = chat.turn("say Kept").await;
        assert_eq!((&failed["state"], &failed["queue"][0]["state"]), (&json!("failed"), &json!("blocked")));
        assert_says(&string(&failed["detail"]), &words);
        assert_says(&rig.text(&["chat", "show", &chat.id]), &words);
        eventually("the agent has ended", || !rig.starts().into_iter().any(is_alive)).await;

        rig.stop(Signal::TERM);
        rig.write("agent/start", "");
        rig.configure("");
        rig.serve();
        rig.cli(&["chat", "resume", &chat.id]);
        rig.cli(&["chat", "wait", &chat.id]);
        assert_eq!(pluck(&rig.prompts(), "text"), ["say Kept"]);
    }
}

#[tokio::test]
async fn a_program_that_only_babbles_is_given_up_on() {
    let rig = Rig::start("[agents.babbler]\ncommand = \"yes\"");
    let failed = Chat::new(rig.controller().await, "babbler").await.turn("Hi").await;
    assert_says(&string(&failed["detail"]), &["does not speak ACP", "config"]);
}

#[tokio::test]
async fn an_agent_that_hangs_at_start_can_be_stopped_and_delays_no_other() {
    let rig = Rig::start(
        "agent_start_seconds = 600\n[agents.stuck]\ncommand = \"sh\"\nargs = [\"-c\", \"trap '' TERM; echo $$ > pid; exec sleep 600\"]",
    );
    let stuck = Chat::new(rig.controller().await, "stuck").await;
    stuck.send("Hi").await;
    assert_eq!(rig.chat().await.turn("say Fine").await["state"], "idle");
    eventually("it has started", || rig.read("work/pid").ends_with('\n')).await;
    rig.cli(&["chat", "cancel", &stuck.id]);
    assert_eq!(stuck.rest().await["queue"][0]["reason"], "stopped");
    eventually("it has ended", || !is_alive(rig.read("work/pid").trim().parse().unwrap())).await;
}

#[tokio::test]
async fn an_agent_that_ignores_a_cancel_is_ended() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    chat.send("say Busy\ndeaf").await;
    chat.until_record("text", "Busy").await;
    rig.cli(&["chat", "cancel", &chat.id]);
    assert_eq!(chat.rest().await["state"], "stopped");
    eventually("it has ended", || !is_alive(rig.starts()[0])).await;
}

#[tokio::test]
async fn garbage_and_unknown_requests_do_not_end_a_turn() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    assert_eq!(chat.turn("garbage\nunknown\nhalf").await["state"], "idle");
    let story = chat.summary().await;
    assert_eq!(story[1], "notice: garbled");
    assert!(story[2].starts_with("agent: Code -32601cut \u{fffd}"), "{story:?}");
}

#[tokio::test]
async fn an_agent_that_dies_mid_turn_keeps_its_output_and_its_context() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    assert_says(
        &string(&chat.turn("think Hm\nsay Half\ndie").await["detail"]),
        &["exited with code 3", "out of cheese"],
    );
    chat.turn("recall").await;
    let recalled = r#"agent: Earlier prompts: ["think Hm\nsay Half\ndie"]"#;
    assert_eq!(
        chat.summary().await[1..],
        ["thought: Hm", "agent: Half", "notice: failed", "user: recall", recalled]
    );
}

#[tokio::test]
async fn a_line_may_be_32_mebibytes_and_no_more() {
    let rig = Rig::start("");
    let id = uuid::Uuid::nil();
    let content = json!([{"type": "content", "content": {"type": "text", "text": ""}}]);
    let update = json!({"sessionUpdate": "tool_call_update", "toolCallId": id, "status": "completed", "content": content});
    let around =
        json!({"jsonrpc": "2.0", "method": "session/update", "params": {"sessionId": id, "update": update}});
    let chat = rig.chat().await;
    let under = (32 << 20) - around.to_string().len();
    assert_eq!(chat.turn(&format!("big {under}")).await["state"], "idle");
    assert_eq!(chat.records().await.last().unwrap()["length"], under);
    assert_says(&string(&chat.turn(&format!("big {}", under + 1)).await["detail"]), &["32 MiB"]);
    assert_eq!(chat.turn("say Fine").await["state"], "idle");
}

#[tokio::test]
async fn after_a_restart_the_context_is_resumed_or_the_transcript_says_not() {
    for (start, expected) in [("", &[][..]), ("load-only", &[]), ("no-resume", &["notice: context_lost"])] {
        let mut rig = Rig::start("");
        rig.write("agent/start", start);
        let chat = rig.chat().await;
        chat.turn("say One").await;
        rig.stop(Signal::TERM);
        rig.serve();
        let chat = chat.on(rig.controller().await);
        chat.turn("recall").await;
        let recalled = if expected.is_empty() {
            r#"agent: Earlier prompts: ["say One"]"#
        } else {
            "agent: Earlier prompts: []"
        };
        assert_eq!(
            chat.summary().await,
            [&["user: say One", "agent: One"], expected, &["user: recall", recalled]].concat()
        );
    }
}

#[tokio::test]
async fn model_and_mode_survive_a_resume_and_become_the_workspaces_default() {
    let mut rig = Rig::start("");
    let chat = rig.chat().await;
    assert_eq!(pluck(&rig.cli(&["chat", "set", &chat.id]), "value"), ["small", "ask"]);
    rig.fails(&["chat", "set", &chat.id, "model", "huge"], &["small, large"]);
    rig.cli(&["chat", "set", &chat.id, "model", "large"]);
    rig.cli(&["chat", "set", &chat.id, "mode", "auto"]);
    let state = chat.turn("plan 0\nplan 2\nusage\nsettings").await;
    assert_eq!(
        (chat.reply().await, &state["usage"]["cost"]["amount"]),
        ("Using large in auto mode".into(), &json!(0.42))
    );
    assert_eq!(
        pluck(&list(&chat.records().await[1]["steps"]), "status"),
        ["completed", "completed", "running"]
    );
    assert_eq!(
        pluck(&list(&chat.call("chat.offers", json!({})).await.unwrap()["commands"]), "name"),
        ["review", "compact"]
    );

    rig.stop(Signal::TERM);
    rig.serve();
    for chat in [chat.on(rig.controller().await), rig.chat().await] {
        chat.turn("settings").await;
        assert_eq!(chat.reply().await, "Using large in auto mode");
    }
}

#[tokio::test]
async fn an_idle_agent_ends_unless_it_has_a_background_command() {
    let rig = Rig::start("agent_idle_seconds = 1");
    let detached = rig.chat().await;
    let orphaned = rig.chat().await;
    let plain = rig.chat().await;
    detached.turn("setsid detached").await;
    orphaned.turn("daemon orphaned").await;
    // Two idle periods pass for this one, so the others have had their chance to end.
    for _ in 0..2 {
        plain.turn("say Hi").await;
        plain.until(|chat| chat["process"] == "off").await;
    }
    for (chat, name) in [(detached, "work/detached"), (orphaned, "work/orphaned")] {
        assert_eq!(chat.rest().await["process"], "ready");
        kill(rig.read(name).trim().parse().unwrap());
        assert_eq!(chat.until(|chat| chat["process"] == "off").await["state"], "idle");
    }
}

#[tokio::test]
async fn fifty_finished_conversations_leave_no_process() {
    let rig = Rig::start("agent_idle_seconds = 1");
    for _ in 0..10 {
        let states =
            join_all((0..5).map(async |_| rig.chat().await.turn("helper helpers").await["state"].take()))
                .await;
        assert_eq!(states, ["idle"; 5]);
    }
    let all: Vec<i32> =
        rig.read("work/helpers").lines().map(|pid| pid.parse().unwrap()).chain(rig.starts()).collect();
    assert_eq!(all.len(), 100);
    eventually("all have ended", || !all.iter().copied().any(is_alive)).await;
}

#[tokio::test]
async fn past_the_limit_on_processes_a_message_waits_blocked() {
    let rig = Rig::start("max_agents = 1");
    let working = rig.chat().await;
    working.send("say First\nwait never").await;
    working.until_record("text", "First").await;
    assert_says(&string(&rig.chat().await.turn("say Second").await["detail"]), &["max_agents"]);
}

#[tokio::test]
async fn a_refused_setting_is_reported_and_not_shown_as_taken() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    chat.turn("say Hi").await;
    rig.write("agent/start", "fixed");
    rig.fails(&["chat", "set", &chat.id, "mode", "auto"], &["refused"]);
    assert_eq!(
        (chat.rest().await["choices"]["mode"].take(), chat.summary().await.remove(2)),
        (json!("ask"), "notice: warning".into())
    );
}

#[tokio::test]
async fn an_agent_does_not_outlive_its_keeper() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    chat.send("keeper pid\nsay Busy\nwait never").await;
    chat.until_record("text", "Busy").await;
    kill(rig.read("work/pid").parse().unwrap());
    assert_eq!(chat.rest().await["state"], "failed");
}
