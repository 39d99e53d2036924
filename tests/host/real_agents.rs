//! The real opencode, Claude and Codex, against the scripted model. `tests/agents/install` installs them.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::rig::*;

/// Each takes hundreds of megabytes and seconds of processor to start.
pub static ONE_AT_A_TIME: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

/// Ends when its input closes.
pub struct Model(Child);

impl Drop for Model {
    fn drop(&mut self) {
        self.0.wait().unwrap();
    }
}

pub fn start(location: Location, agent: &str) -> (Rig, Model) {
    let node = |script: &str| {
        let mut command = Command::new("node");
        command.arg(format!("{AGENTS}/{script}")).stdin(Stdio::piped()).stdout(Stdio::piped());
        command
    };
    let mut model = Model(node("model.mjs").spawn().unwrap());
    let ready: Value = serde_json::from_str(
        &BufReader::new(model.0.stdout.take().unwrap()).lines().next().unwrap().unwrap(),
    )
    .unwrap();

    let mut rig = Rig::prepare_at(location, "");
    let setup =
        node("real.mjs").arg(agent).arg(rig.path("home")).arg(string(&ready["url"])).output().unwrap();
    assert!(
        setup.status.success(),
        "Run tests/agents/install first. {}",
        String::from_utf8_lossy(&setup.stderr)
    );
    let definition: Value = serde_json::from_slice(&setup.stdout).unwrap();
    rig.configure(
        &toml::to_string(
            &json!({"agent_start_seconds": 90, "login_shell": false, "agents": {agent: definition}}),
        )
        .unwrap(),
    );
    rig.serve();
    (rig, model)
}

async fn exercise(agent: &str, asks_questions: bool) {
    let _alone = ONE_AT_A_TIME.lock().await;
    let (mut rig, _model) = start(Location::Local, agent);
    let chat = Chat::new(rig.controller().await, agent).await;
    let state = chat.turn("say Hello there").await;
    assert_eq!(chat.story().await, ["user: say Hello there", "agent: Hello there"]);
    assert!(state["choices"]["model"].is_string() && state["choices"]["mode"].is_string());

    chat.send("run echo made | tee made").await;
    assert_eq!(chat.ask().await["detail"], "echo made | tee made");
    chat.answer(json!({"option": "allow_once"})).await;
    assert_eq!(chat.rest().await["state"], "idle");
    assert_eq!(rig.read("work/made"), "made\n");
    assert!(
        chat.story().await.contains(&"tool: completed".into()) && chat.reply().await.contains("**finished**")
    );

    chat.send(&format!("write {} denied", rig.path("work/denied").display())).await;
    let ask = chat.ask().await;
    assert!(ask["diff"] == true && string(&ask["detail"]).contains("+denied"), "{ask}");
    chat.answer(json!({"note": "say Understood"})).await;
    assert_eq!(chat.rest().await["state"], "idle");
    assert_eq!((chat.reply().await, rig.path("work/denied").exists()), ("Understood".into(), false));

    if asks_questions {
        chat.send("question").await;
        let key = string(&chat.ask().await["fields"][0]["key"]);
        chat.answer(json!({"fields": {key: ["Blue"]}})).await;
        chat.rest().await;
        assert_says(&chat.reply().await, &["The answer was", "Blue"]);
    }

    // Some ask permission for a tool of the host's, and some do not.
    chat.send(r#"tools [["browser_look", {}]]"#).await;
    while chat.rest().await["state"] == "asking" {
        chat.answer(json!({"option": "allow_once"})).await;
    }
    assert_says(&chat.reply().await, &["No page is open."]);

    let before = chat.story().await;
    rig.stop(Signal::TERM);
    rig.serve();
    let chat = chat.on(rig.controller().await);
    assert_eq!(chat.turn("recall").await["choices"], state["choices"]);
    assert_eq!(chat.story().await.split_last().unwrap().1, [before, vec!["user: recall".into()]].concat());
    assert_eq!(chat.reply().await.matches("say Hello there").count(), 1);
    assert_eq!(chat.turn("fail 429").await["state"], "rate_limited");

    rig.cli(&["chat", "import", "--agent", agent, "--workspace", "work"]);
    rig.stop(Signal::TERM);
    rig.serve();
    let chat = chat.on(rig.controller().await);
    let import = |rig: &Rig| rig.cli(&["chat", "import", "--agent", agent, "--workspace", "work"]).remove(0);
    assert_eq!(import(&rig), json!({"id": chat.id, "added": 0}), "all of it ran here");
    rig.cli(&["chat", "delete", &chat.id]);
    let adopted = Chat { id: string(&import(&rig)["id"]), ..chat };
    assert_eq!(
        adopted.story().await[..3],
        ["user: say Hello there", "agent: Hello there", "user: run echo made | tee made"]
    );
    rig.stop(Signal::TERM);
}

#[tokio::test]
async fn opencode() {
    exercise("opencode", false).await;
}

#[tokio::test]
async fn claude() {
    exercise("claude", true).await;
}

#[tokio::test]
async fn codex() {
    exercise("codex", true).await;
}

#[tokio::test]
async fn codex_over_ssh() {
    let _alone = ONE_AT_A_TIME.lock().await;
    let (rig, _model) = start(Location::Ssh, "codex");
    let chat = Chat::new(rig.controller().await, "codex").await;
    chat.send(r#"tools [["browser_look", {}]]"#).await;
    while chat.rest().await["state"] == "asking" {
        chat.answer(json!({"option": "allow_once"})).await;
    }
    assert_says(&chat.reply().await, &["No page is open."]);
}
