//! Limits on an agent's pipes, its past sessions and its environment.

use serde_json::{Value, json};

use crate::rig::*;

/// An agent that has answered `initialize`, and goes on as a shell script says. `answer` takes an id and a result.
fn agent(name: &str, script: &str) -> String {
    let start = r#"answer() { read -r _ && echo "{\"id\": $1, \"result\": $2}"; }
        answer 1 '{"protocolVersion": 1, "agentCapabilities": {"sessionCapabilities": {"list": {}}}}'"#;
    format!("[agents.{name}]\ncommand = 'sh'\nargs = {}\n", json!(["-c", format!("{start}\n{script}")]))
}

#[tokio::test]
async fn messages_that_an_agent_has_not_read() {
    // The answer to its first request is more than a pipe holds. Once that has begun, the others queue behind it.
    let script = |requests: usize| {
        format!(
            r#"answer 2 '{{"sessionId": "session"}}'; read -r _
            printf '{{"id": "%02000000d", "method": "unknown"}}\n' 0; head -c 1 >/dev/null
            for _ in $(seq {requests}); do echo '{{"id": 0, "method": "unknown"}}'; done
            echo '{{"id": 3, "result": {{"stopReason": "end_turn"}}}}'; exec sleep 600"#
        )
    };
    let rig = Rig::start(&[agent("at", &script(256)), agent("over", &script(257))].concat());
    assert_eq!(Chat::new(rig.controller().await, "at").await.turn("Hi").await["state"], "idle");
    let ended = Chat::new(rig.controller().await, "over").await.turn("Hi").await;
    assert_says(&string(&ended["detail"]), &["stopped reading"]);
}

#[tokio::test]
async fn an_agents_errors_are_cut() {
    let dying = |bytes: usize| format!("printf 'A%0{}d' 0 >&2; exit 1", bytes - 1);
    let rig = Rig::start(&[agent("over0", &dying(600)), agent("over1", &dying(601))].concat());
    let chat = rig.chat().await;
    for over in [0, 1] {
        let died = Chat::new(chat.host.clone(), &format!("over{over}")).await.turn("Hi").await;
        assert_says(&string(&died["detail"]), &[&format!("“{}{}”", ["A", "0"][over], "0".repeat(599))]);
        let failed = string(&chat.turn(&format!("fail {}", "x".repeat(1500 + over))).await["detail"]);
        assert_says(&failed, &[&format!(": {}{}", "x".repeat(1497), ["xxx", "…"][over])]);
    }
}

#[tokio::test]
async fn sessions_to_import() {
    // The first page has `first` sessions, and each later page has one.
    let script = |first: usize| {
        let page = |ids: std::ops::Range<usize>| {
            let next = ids.end.to_string();
            let sessions: Vec<_> = ids.map(|id| json!({"sessionId": id.to_string()})).collect();
            json!({"sessions": sessions, "nextCursor": next})
        };
        let [all, second, third] = [0..first, first..first + 1, first + 1..first + 2].map(page);
        format!("answer 2 '{all}'; answer 3 '{second}'; answer 4 '{third}'")
    };
    let rig = Rig::start(&[agent("under", &script(999)), agent("at", &script(1000))].concat());
    let work = rig.workspace().await;
    for agent in ["under", "at"] {
        assert_eq!(list(&work.call("chat.sessions", json!({"agent": agent})).await).len(), 1000);
    }
    // An id that is short enough gets as far as the agent.
    for (bytes, said) in [(1024, "cannot load"), (1025, "at most 1024 bytes")] {
        let import = work.with(json!({"agent": "at", "session": "x".repeat(bytes)}));
        assert_says(&work.host.call::<Value>("chat.import", import).await.unwrap_err().to_string(), &[said]);
    }
}

#[tokio::test]
async fn what_the_login_shell_prints() {
    let report = format!("\ndaymark-environment:{}\n", json!({"TOKEN": {"Unix": b"given"}}));
    for (over, token) in [(0, "TOKEN=given"), (1, "TOKEN=undefined")] {
        let mut rig = Rig::prepare("");
        rig.write("home/output", &("x".repeat((4 << 20) + over - report.len()) + report.as_str()));
        write_script(&rig.path("shell"), "cat ~/output");
        rig.env.push(("SHELL", rig.path("shell").display().to_string()));
        rig.serve();
        let chat = rig.chat().await;
        chat.turn("env TOKEN").await;
        assert_eq!((&*chat.reply().await, rig.read("host.log").contains("over 4 MiB")), (token, over == 1));
    }
}
