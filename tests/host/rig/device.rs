//! What a device does over its tunnel.

use daymark::{Controller, Error};
use serde_json::{Value, json};

use super::{TIMEOUT, list, string};

/// A workspace, as one device sees it.
#[derive(Clone)]
pub struct Workspace {
    pub host: Controller,
    pub id: Value,
}

impl Workspace {
    pub fn with(&self, mut params: Value) -> Value {
        params["workspace"] = self.id.clone();
        params
    }

    pub async fn call(&self, method: &str, params: Value) -> Value {
        self.host.call(method, self.with(params)).await.unwrap_or_else(|error| panic!("{method}: {error}"))
    }

    /// Asserts that a call fails with this code, and returns what it says.
    pub async fn refuses(&self, method: &str, params: Value, code: &str) -> String {
        let outcome = self.host.call::<Value>(method, self.with(params.clone())).await;
        assert_eq!(outcome.as_ref().map_err(Error::code), Err(code.into()), "{method} {params}: {outcome:?}");
        outcome.unwrap_err().to_string()
    }

    /// Opens a terminal of 80 by 24 that runs a script, and returns its id.
    pub async fn terminal(&self, script: &str) -> String {
        string(
            &self
                .call(
                    "terminal.open",
                    json!({"command": ["bash", "-c", script], "size": {"cols": 80, "rows": 24}}),
                )
                .await["id"],
        )
    }
}

/// A conversation, as one device sees it.
#[derive(Clone)]
pub struct Chat {
    pub host: Controller,
    pub id: String,
}

impl Chat {
    pub async fn new(host: Controller, agent: &str) -> Self {
        let workspace = first(&host, "workspace.watch", json!({})).await[0]["id"].clone();
        let created: Value =
            host.call("chat.new", json!({"workspace": workspace, "agent": agent})).await.unwrap();
        Self { host, id: string(&created["id"]) }
    }

    pub fn on(&self, host: Controller) -> Self {
        Self { host, id: self.id.clone() }
    }

    pub fn with(&self, mut params: Value) -> Value {
        params["conversation"] = self.id.clone().into();
        params
    }

    pub async fn call(&self, method: &str, params: Value) -> Result<Value, Error> {
        self.host.call(method, self.with(params)).await
    }

    /// Returns the message's id.
    pub async fn send(&self, text: &str) -> String {
        string(&self.call("chat.send", json!({"text": text})).await.unwrap()["id"])
    }

    /// Sends a message, and waits until the conversation is idle or asks something.
    pub async fn turn(&self, text: &str) -> Value {
        self.send(text).await;
        self.rest().await
    }

    pub async fn rest(&self) -> Value {
        self.until(|chat| !["starting", "running"].contains(&chat["state"].as_str().unwrap())).await
    }

    pub async fn until(&self, wanted: impl Fn(&Value) -> bool) -> Value {
        until(&self.host, "chat.watch", self.with(json!({})), wanted).await
    }

    /// Waits for a record with this value in this field.
    pub async fn until_record(&self, field: &str, value: &str) {
        let has = |update: &Value| update["record"][field] == value;
        until(&self.host, "transcript.watch", self.with(json!({"after": 0})), |batch| {
            list(&batch["updates"]).iter().any(has)
        })
        .await;
    }

    pub async fn ask(&self) -> Value {
        until(&self.host, "ask.watch", self.with(json!({})), |asks| asks[0].is_object()).await[0].take()
    }

    pub async fn answer(&self, mut answer: Value) {
        answer["ask"] = self.ask().await["id"].take();
        self.call("ask.answer", answer).await.unwrap();
    }

    /// The last page.
    pub async fn records(&self) -> Vec<Value> {
        list(&self.call("transcript.page", json!({})).await.unwrap()["records"])
    }

    /// The last page as `kind: text`, with a notice's reason or a tool's status for text.
    pub async fn summary(&self) -> Vec<String> {
        let gist = |record: &Value| {
            ["reason", "status", "verdict", "text"]
                .iter()
                .find_map(|name| record[name].as_str().map(String::from))
        };
        self.records()
            .await
            .iter()
            .map(|record| format!("{}: {}", string(&record["kind"]), gist(record).unwrap()))
            .collect()
    }

    pub async fn reply(&self) -> String {
        string(&self.records().await.iter().rfind(|record| record["kind"] == "agent").unwrap()["text"])
    }
}

pub async fn first(host: &Controller, feed: &str, params: Value) -> Value {
    until(host, feed, params, |_| true).await
}

/// Returns the first reply of a feed that satisfies `wanted`.
pub async fn until(host: &Controller, feed: &str, params: Value, wanted: impl Fn(&Value) -> bool) -> Value {
    let mut replies = host.watch(feed, params).await.unwrap();
    let mut last = Value::Null;
    let deadline = tokio::time::Instant::now() + TIMEOUT;
    loop {
        let next = tokio::time::timeout_at(deadline, replies.next()).await;
        last = next.unwrap_or_else(|_| panic!("{feed} stayed at {last}")).unwrap().unwrap();
        if wanted(&last) {
            return last;
        }
    }
}
