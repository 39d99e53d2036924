//! Makes this program an ACP agent. The tests' agent is too slow to start 10,000 times or to keep a host
//! busy.

use std::{
    fs::{self, File},
    io::{BufWriter, StdoutLock, Write},
    os::unix::fs::FileExt,
    path::Path,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use serde_json::{Value, json};

use crate::rig::*;

/// The argument that makes this program an agent, and the agent's name.
pub const NAME: &str = "brisk";
const CORPUS: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/corpus.txt");

/// Starts a host that is configured with this agent.
pub fn host(config: &str) -> Rig {
    Corpus::write();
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

/// Real prose and source code: this project's own. A reader starts at a random place, and goes on from there.
pub struct Corpus {
    file: File,
    length: u64,
    offset: u64,
}

impl Corpus {
    /// Joins the files into one, so that each of thousands of agents can start at once.
    fn write() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR"));
        let mut paths = ["docs", "src", "web/src"].map(|folder| files(&root.join(folder))).concat();
        paths.sort();
        fastrand::Rng::with_seed(1).shuffle(&mut paths);
        let mut text: String = paths.iter().filter_map(|path| fs::read_to_string(path).ok()).collect();
        text.retain(|character| character.is_ascii());
        fs::write(CORPUS, text).unwrap();
    }

    pub fn open() -> Self {
        let file = File::open(CORPUS).unwrap();
        let length = file.metadata().unwrap().len();
        Self { file, length, offset: fastrand::u64(..length) }
    }

    pub fn take(&mut self, bytes: usize) -> String {
        if self.offset + bytes as u64 > self.length {
            self.offset = 0;
        }
        let mut text = vec![0; bytes];
        self.file.read_exact_at(&mut text, self.offset).unwrap();
        self.offset += bytes as u64;
        String::from_utf8(text).unwrap()
    }
}

struct Agent {
    out: BufWriter<StdoutLock<'static>>,
    corpus: Corpus,
}

pub fn run() {
    let mut agent = Agent { out: BufWriter::new(std::io::stdout().lock()), corpus: Corpus::open() };
    for line in std::io::stdin().lines() {
        let Value::Object(call) = serde_json::from_str(&line.unwrap()).unwrap() else { continue };
        let result = match call["method"].as_str().unwrap() {
            "initialize" => json!({"protocolVersion": 1}),
            "session/new" => json!({"sessionId": NAME}),
            "session/prompt" => {
                let prompt = list(&call["params"]["prompt"]).last().map(|it| string(&it["text"])).unwrap();
                match prompt.split_once(' ').map(|(word, count)| (word, count.parse())) {
                    Some(("records", Ok(count))) => agent.records(count, 80),
                    Some(("paragraphs", Ok(count))) => agent.records(count, 200),
                    Some(("megabytes", Ok(count))) => agent.long_reply(count),
                    None if prompt == "clock" => agent.clock(),
                    _ => agent.work(),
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
    fn records(&mut self, count: usize, bytes: usize) {
        for _ in 0..count {
            let text = self.corpus.take(bytes);
            let id = fastrand::u64(..).to_string();
            self.update("agent_message_chunk", json!({"content": block(&text), "messageId": id}));
        }
    }

    /// Streams one reply in small pieces, at up to 4 MB a second.
    fn long_reply(&mut self, megabytes: usize) {
        for _ in 0..megabytes * 250 {
            for _ in 0..4 {
                let text = self.corpus.take(1000);
                self.update("agent_message_chunk", json!({"content": block(&text)}));
            }
            self.pause(1);
        }
    }

    /// Prints the time every 20 ms, until the agent is ended.
    fn clock(&mut self) -> ! {
        loop {
            let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis();
            self.update("agent_message_chunk", json!({"content": block(&format!("{now} "))}));
            self.pause(20);
        }
    }

    /// A turn of coding: a thought, tool calls from a line to a long file, and a reply.
    fn work(&mut self) {
        self.stream("agent_thought_chunk", 400);
        for bytes in [100, 400, 1_000, 2_500, 6_000, 14_000] {
            let id = fastrand::u64(..).to_string();
            let input = self.corpus.take(120);
            let input = json!({"command": input});
            self.update("tool_call", json!({"toolCallId": id, "title": "Run", "rawInput": input}));
            self.pause(100);
            let content = json!([{"type": "content", "content": block(&self.corpus.take(bytes))}]);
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
            let text = self.corpus.take(20);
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
