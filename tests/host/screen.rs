//! A controller's view of a terminal, drawn in an emulator as a person would see it.

use daymark::{Controller, Feed, Piece, Sender};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::rig::*;

pub struct Screen {
    sender: Sender,
    feed: Feed<Value>,
    pub emulator: avt::Terminal,
    /// Every byte and screen that came.
    pub raw: Vec<u8>,
    pub cursor: u64,
    pub events: Vec<Value>,
}

impl Screen {
    /// `params` may hold `after`, `size` and `writer`.
    pub async fn attach(host: &Controller, terminal: &str, mut params: Value) -> Self {
        params["terminal"] = terminal.into();
        params["writer"] = params.get("writer").cloned().unwrap_or(json!(Uuid::new_v4()));
        let (sender, mut feed) = host.duplex("terminal.attach", &params).await.unwrap();
        let events = vec![feed.next().await.unwrap().unwrap()];
        let cursor = params["after"].as_u64().unwrap_or(0);
        Self { sender, feed, emulator: avt::Terminal::new(80, 24).unwrap(), raw: Vec::new(), cursor, events }
    }

    pub async fn press(&mut self, keys: &str) {
        self.sender.bytes(keys.into()).await.unwrap();
    }

    pub async fn resize(&mut self, cols: u16, rows: u16) {
        self.sender.message(&json!({"type": "resize", "size": {"cols": cols, "rows": rows}})).await.unwrap();
    }

    /// Takes one piece without drawing it.
    pub async fn take(&mut self) {
        let piece = tokio::time::timeout(TIMEOUT, self.feed.piece())
            .await
            .unwrap_or_else(|_| panic!("stuck at\n{}", self.text()));
        match piece.unwrap().unwrap_or_else(|| panic!("ended at\n{}", self.text())) {
            Piece::Bytes(bytes) => {
                self.cursor += bytes.len() as u64;
                self.raw.extend(bytes);
            }
            Piece::Reply(event) => {
                if let Some((cols, rows)) = event["size"]["cols"].as_u64().zip(event["size"]["rows"].as_u64())
                {
                    self.emulator.resize(cols as usize, rows as usize);
                }
                self.raw.extend(event["screen"].as_str().unwrap_or_default().bytes());
                self.cursor = event["cursor"].as_u64().unwrap_or(self.cursor);
                self.events.push(event);
            }
        }
    }

    pub async fn until(&mut self, wanted: impl Fn(&Self) -> bool) {
        while !wanted(self) {
            let drawn = self.raw.len();
            self.take().await;
            self.emulator.feed(&*String::from_utf8_lossy(&self.raw[drawn..]));
        }
    }

    pub async fn shows(&mut self, text: &str) {
        self.until(|screen| screen.text().contains(text)).await;
    }

    pub fn had(&self, kind: &str) -> Option<&Value> {
        self.events.iter().rfind(|event| event["type"] == kind)
    }

    pub fn text(&self) -> String {
        self.emulator.screen().visible_rows().map(|row| format!("{}\n", row.text().trim_end())).collect()
    }
}
