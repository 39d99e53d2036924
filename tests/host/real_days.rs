//! A short version of a day's use with each real agent, against the scripted model.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::{real_agents::*, rig::*};

struct Day {
    rig: Rig,
    model: Model,
    agent: &'static str,
    chat: Chat,
}

impl Day {
    async fn start_signed_out(agent: &'static str) -> Self {
        let model = Model::start();
        let mut rig = Rig::prepare("");
        model.configure(&rig, agent, &["--signed-out"], json!({}));
        rig.serve();
        let chat = Chat::new(rig.controller().await, agent).await;
        Self { rig, model, agent, chat }
    }

    /// Restarts the host, this time with the agent's API key.
    async fn restart_host(&mut self, settings: Value) {
        self.rig.reset_watchdog();
        self.rig.stop(Signal::TERM);
        self.model.configure(&self.rig, self.agent, &[], settings);
        self.rig.serve();
        self.chat = self.chat.on(self.rig.controller().await);
    }

    async fn sign_in(&mut self) {
        let refused = self.chat.turn("say Good morning").await;
        assert_eq!(pluck(&list(&refused["queue"]), "reason"), ["signed_out"], "{refused}");
        let methods = self.rig.cli(&["agent", "sign-in", self.agent, "--workspace", "work", "--list"]);
        let expected: &[&str] = match self.agent {
            "claude" => &["claude-ai-login", "console-login"],
            "codex" => &["chat-gpt-device-code", "command"],
            _ => &["command"],
        };
        assert_eq!(pluck(&methods, "id"), expected);
        // opencode finds out only when it calls its model.
        if self.agent != "opencode" {
            assert_says(&self.rig.text(&["doctor"]), &["is not signed in"]);
        }

        self.restart_host(json!({})).await;
        self.rig.workspace().await.call("sign_in.end", json!({"agent": self.agent, "signed_in": true})).await;
        assert_eq!(self.chat.rest().await["state"], "idle");
        assert_eq!(self.chat.reply().await, "Good morning");
        assert!(!self.chat.summary().await.contains(&"notice: context_lost".into()));
    }

    async fn allow_and_deny(&self) {
        let Self { rig, chat, .. } = self;
        chat.send("run echo made | tee made").await;
        assert_says(&string(&chat.ask().await["detail"]), &["echo made | tee made"]);
        chat.answer(json!({"option": "allow_once"})).await;
        assert_eq!(chat.rest().await["state"], "idle");
        assert_eq!(rig.read("work/made"), "made\n");
        assert!(chat.summary().await.contains(&"tool: completed".into()));
        assert_says(&chat.reply().await, &["**finished**"]);

        chat.send(&format!("write {} denied", rig.path("work/denied").display())).await;
        let ask = chat.ask().await;
        assert!(ask["diff"] == true && string(&ask["detail"]).contains("+denied"), "{ask}");
        chat.answer(json!({"note": "say Understood"})).await;
        assert_eq!(chat.rest().await["state"], "idle");
        assert_eq!(chat.reply().await, "Understood");
        assert!(!rig.path("work/denied").exists());
    }

    async fn answer_a_question(&self) {
        self.chat.send("question").await;
        let key = string(&self.chat.ask().await["fields"][0]["key"]);
        self.chat.answer(json!({"fields": {key: ["Blue"]}})).await;
        self.chat.rest().await;
        assert_says(&self.chat.reply().await, &["The answer was", "Blue"]);
    }

    /// The host is killed while an ask is open, and restarted during a call to one of its own tools.
    async fn outlive_the_host(&mut self) {
        self.chat.send("run echo kept | tee -a kept").await;
        self.chat.ask().await;
        self.rig.stop(Signal::KILL);
        self.rig.serve();
        self.chat = self.chat.on(self.rig.controller().await);
        self.chat.answer(json!({"option": "allow_once"})).await;
        assert_eq!(self.chat.rest().await["state"], "idle");
        assert_eq!(self.rig.read("work/kept"), "kept\n");
        assert_eq!(self.chat.reply().await.matches("The command **finished**.").count(), 1);

        self.chat.send(r#"tools [["browser_ask_owner", {"task": "Sign in"}]]"#).await;
        while self.chat.ask().await["kind"] != "hand" {
            self.chat.answer(json!({"option": "allow_once"})).await;
        }
        self.rig.cli(&["restart"]);
        self.chat = self.chat.on(self.rig.controller().await);
        assert_eq!(self.chat.rest().await["state"], "idle");
        assert_says(&self.chat.reply().await, &["The host restarted during this call"]);
    }

    /// Some agents ask permission for a tool of the host's, and some do not.
    async fn use_a_host_tool(&self) {
        self.chat.send(r#"tools [["browser_look", {}]]"#).await;
        while self.chat.rest().await["state"] == "asking" {
            self.chat.answer(json!({"option": "allow_once"})).await;
        }
        assert_says(&self.chat.reply().await, &["No page is open."]);
    }

    async fn stop_a_command(&self) {
        let Self { rig, chat, .. } = self;
        rig.write("work/wait.sh", "echo $$ > wait.pid; exec sleep 600");
        chat.send("run sh wait.sh").await;
        chat.answer(json!({"option": "allow_once"})).await;
        eventually("the command runs", || rig.read("work/wait.pid").ends_with('\n')).await;
        let command = rig.read("work/wait.pid").trim().parse().unwrap();
        rig.cli(&["chat", "cancel", &chat.id]);
        assert_eq!(chat.rest().await["state"], "stopped");
        eventually("the command has ended", || !is_alive(command)).await;
    }

    /// The model answers `recall` with the prompts that it was sent as context.
    async fn assert_recalls(&self, prompt: &str) {
        let before = self.chat.summary().await;
        let choices = self.chat.rest().await["choices"].take();
        assert!(choices["model"].is_string() && choices["mode"].is_string(), "{choices}");
        assert_eq!(self.chat.turn("recall").await["choices"], choices);
        let story = self.chat.summary().await;
        assert_eq!(story[..story.len() - 1], [before, vec!["user: recall".into()]].concat());
        let recalled = self.chat.reply().await;
        assert_eq!(recalled.matches(prompt).count(), 1, "{recalled}");
    }

    async fn import_again(&self) {
        let import = || self.rig.cli(&["chat", "import", "--agent", self.agent, "--workspace", "work"]);
        assert_eq!(import(), [json!({"id": self.chat.id, "added": 0})], "all of it ran here");
        self.rig.cli(&["chat", "delete", &self.chat.id]);
        let id = string(&import()[0]["id"]);
        // The imports block this thread, so the old connection may have missed its heartbeats.
        let adopted = Chat { id, ..self.chat.on(self.rig.controller().await) };
        let story = adopted.summary().await;
        let morning = ["user: say Good morning", "agent: Good morning", "user: run echo made | tee made"];
        assert!(story.windows(3).any(|records| records == morning), "{story:?}");
    }
}

async fn day(agent: &'static str) {
    let _slot = AGENT_SLOTS.acquire().await.unwrap();
    let mut day = Day::start_signed_out(agent).await;
    day.sign_in().await;
    day.allow_and_deny().await;
    if matches!(agent, "claude" | "codex" | "qwen") {
        day.answer_a_question().await;
    }
    day.outlive_the_host().await;
    day.use_a_host_tool().await;
    day.stop_a_command().await;
    day.chat.turn("say Before the restart").await;

    day.restart_host(json!({"agent_idle_seconds": 2})).await;
    day.assert_recalls("say Before the restart").await;
    day.chat.turn("say Before the pause").await;
    day.chat.until(|chat| chat["process"] == "off").await;
    day.assert_recalls("say Before the pause").await;

    assert_eq!(day.chat.turn("limit").await["state"], "rate_limited");
    day.chat.call("chat.continue", json!({"at": "+1s", "text": "say Continued"})).await.unwrap();
    day.chat.until(|chat| chat["state"] == "idle").await;
    assert_eq!(day.chat.reply().await, "Continued");
    // Gemini cannot list its sessions.
    if agent != "gemini" {
        day.chat.until(|chat| chat["process"] == "off").await;
        day.import_again().await;
    }
    day.rig.stop(Signal::TERM);
}

#[tokio::test]
async fn opencode() {
    day("opencode").await;
}

#[tokio::test]
async fn claude() {
    day("claude").await;
}

#[tokio::test]
async fn codex() {
    day("codex").await;
}

#[tokio::test]
async fn gemini() {
    day("gemini").await;
}

#[tokio::test]
async fn qwen() {
    day("qwen").await;
}

#[tokio::test]
async fn codex_over_ssh() {
    let _slot = AGENT_SLOTS.acquire().await.unwrap();
    let (rig, model) = start(Location::Ssh, "codex");
    let chat = Chat::new(rig.controller().await, "codex").await;
    Day { rig, model, agent: "codex", chat }.use_a_host_tool().await;
}
