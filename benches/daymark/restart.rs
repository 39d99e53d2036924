//! How long a restart pauses running turns, and what an agent's keeper costs.

use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::{agent, at_most, millis, percentile, report, rig::*};

const TURNS: usize = 20;
const RESTARTS: usize = 9;

pub async fn run() {
    let rig = agent::host("");
    let mut chats = agent::chats(&rig, TURNS).await;
    for chat in &chats {
        chat.send("clock").await;
    }
    let mut pauses = Vec::new();
    for _ in 0..RESTARTS {
        join_all(chats.iter().map(until_fresh_output)).await;
        let began = Instant::now();
        let _ = chats[0].host.call::<Value>("host.stop", json!({"restart": true})).await;
        while chats[0].host.call::<Value>("host.status", json!({})).await.is_ok() {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        let host = loop {
            match daymark::Controller::local(&rig.path("data")).await {
                Ok(host) => break host,
                Err(_) => tokio::time::sleep(Duration::from_millis(5)).await,
            }
        };
        chats = chats.iter().map(|chat| chat.on(host.clone())).collect();
        join_all(chats.iter().map(until_fresh_output)).await;
        pauses.push(millis(began));
    }
    report("a restart pauses 20 running turns for (median)", percentile(&pauses, 0.5), "ms");
    at_most("  (worst)", percentile(&pauses, 1.0), "ms", 1000.0);
    if cfg!(target_os = "linux") {
        at_most("a keeper's own memory (largest)", percentile(&keeper_memory(&rig), 1.0), "MiB", 3.0);
    }
}

/// Waits until the conversation shows a time that its agent printed after this call began.
async fn until_fresh_output(chat: &Chat) {
    let began = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis();
    let revision = chat.call("transcript.page", json!({"limit": 1})).await.unwrap()["revision"].take();
    let is_fresh = |update: &Value| {
        let text = update["text"].as_str().or(update["record"]["text"].as_str()).unwrap_or_default();
        text.split_whitespace().any(|time| time.parse().is_ok_and(|time: u128| time > began))
    };
    let watch = chat.with(json!({"after": revision}));
    until(&chat.host, "transcript.watch", watch, |batch| list(&batch["updates"]).iter().any(is_fresh)).await;
}

/// The anonymous resident memory of each keeper, in MiB. The rest is the binary, which all of them share.
fn keeper_memory(rig: &Rig) -> Vec<f64> {
    let folder = rig.path("data/agents").display().to_string();
    let of_process = |process: std::fs::DirEntry| {
        let read = |name| std::fs::read_to_string(process.path().join(name)).ok();
        read("cmdline").filter(|arguments| arguments.contains(&folder))?;
        let status = read("status")?;
        let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?;
        Some(line.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
    };
    let sizes: Vec<_> = std::fs::read_dir("/proc").unwrap().flatten().filter_map(of_process).collect();
    assert_eq!(sizes.len(), TURNS);
    sizes
}
