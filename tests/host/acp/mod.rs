//! Agents as they really behave. The real ones run in `real`; elsewhere the scripted agent sends their bytes.

mod context;
mod errors;
mod output;
mod real;
mod state;

use serde_json::{Value, json};

use crate::rig::*;

/// Has the scripted agent give these answers, by method, instead of its own.
fn answers(rig: &Rig, answers: Value) {
    rig.write("agent/answers.json", &answers.to_string());
}

/// The step that sends an update.
fn notify(kind: &str, mut fields: Value) -> String {
    fields["sessionUpdate"] = kind.into();
    format!("notify {fields}")
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

/// Ends the agent, so that the next message must resume its session.
async fn end_agent(chat: &Chat) {
    chat.call("chat.archive", json!({"archived": true})).await.unwrap();
}

/// The text of each notice on the last page.
async fn notices(chat: &Chat) -> Vec<String> {
    let records = chat.records().await;
    records.iter().filter(|record| record["kind"] == "notice").map(|record| string(&record["text"])).collect()
}

fn import(rig: &Rig, agent: &str) -> Vec<Value> {
    rig.cli(&["chat", "import", "--agent", agent, "--workspace", "work"])
}
