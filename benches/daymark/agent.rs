//! Makes this program an ACP agent. The tests' agent is too slow to start 10,000 times or to keep a host busy.

use std::{
    io::{BufWriter, StdoutLock, Write},
    time::Duration,
};

use serde_json::{Value, json};

use crate::rig::*;

/// The argument that makes this program an agent, and the agent's name.
pub const NAME: &str = "brisk";

/// Starts a host that is configured with this agent.
pub fn host(config: &str) -> Rig {
    let program = std::env::current_exe().unwrap();
    Rig::start(&format!("{config}\n[agents.{NAME}]\ncommand = {program:?}\nargs = [{NAME:?}]"))
}

pub async fn chats(rig: &Rig, count: usize) -> Vec<Chat> {
    let mut chats = Vec::new();
    for _ in 0..count {
        chats.push(Chat::new(rig.controller().await, NAME).await);
        chats.last().unwrap().turn("records 1").await;
    }
    chats
}

/// Words, which no store could compress away.
pub fn prose(bytes: usize, random: &mut fastrand::Rng) -> String {
    (0..bytes).map(|_| if random.u8(..6) == 0 { ' ' } else { random.lowercase() }).collect()
}

struct Agent {
    out: BufWriter<StdoutLock<'static>>,
    random: fastrand::Rng,
}

pub fn run() {
    let mut agent =
        Agent { out: BufWriter::new(std::io::stdout().lock()), random: fastrand::Rng::with_seed(1) };
    for line in std::io::stdin().lines() {
        let Value::Object(call) = serde_json::from_str(&line.unwrap()).unwrap() else { continue };
        let result = match call["method"].as_str().unwrap() {
            "initialize" => json!({"protocolVersion": 1}),
            "session/new" => json!({"sessionId": NAME}),
            "session/prompt" => {
                let prompt = list(&call["params"]["prompt"]).last().map(|it| string(&it["text"])).unwrap();
                match prompt.strip_prefix("records ") {
                    Some(count) => agent.records(count.parse().unwrap()),
                    None => agent.work(),
                }
                json!({"stopReason": "end_turn"})
            }
            _ => continue,
        };
        agent.write(json!({"jsonrpc": "2.0", "id": call["id"], "result": result}));
        agent.out.flush().unwrap();
    }
}

impl Agent {
    /// Emits `count` records as fast as the host takes them.
    fn records(&mut self, count: usize) {
        for _ in 0..count {
            let text = prose(80, &mut self.random);
            let id = self.random.u64(..).to_string();
            self.update("agent_message_chunk", json!({"content": block(&text), "messageId": id}));
        }
    }

    /// A turn of coding: a thought, tool calls from a line to a long file, and a reply.
    fn work(&mut self) {
        self.stream("agent_thought_chunk", 400);
        for bytes in [100, 400, 1_000, 2_500, 6_000, 14_000] {
            let id = self.random.u64(..).to_string();
            let input = prose(120, &mut self.random);
            let input = json!({"command": input});
            self.update("tool_call", json!({"toolCallId": id, "title": "Run", "rawInput": input}));
            self.pause(100);
            let content = json!([{"type": "content", "content": block(&prose(bytes, &mut self.random))}]);
            self.update(
                "tool_call_update",
                json!({"toolCallId": id, "status": "completed", "content": content}),
            );
        }
        self.stream("agent_message_chunk", 1_000);
    }

    /// Streams text at about 75 tokens a second.
    fn stream(&mut self, kind: &str, bytes: usize) {
        for _ in 0..bytes / 20 {
            let text = prose(20, &mut self.random);
            self.update(kind, json!({"content": block(&text)}));
            self.pause(66);
        }
    }

    fn pause(&mut self, millis: u64) {
        self.out.flush().unwrap();
        std::thread::sleep(Duration::from_millis(millis));
    }

    fn update(&mut self, kind: &str, mut update: Value) {
        update["sessionUpdate"] = kind.into();
        let params = json!({"sessionId": NAME, "update": update});
        self.write(json!({"jsonrpc": "2.0", "method": "session/update", "params": params}));
    }

    fn write(&mut self, message: Value) {
        writeln!(self.out, "{message}").unwrap();
    }
}

fn block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}
