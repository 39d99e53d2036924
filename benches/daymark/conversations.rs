//! Opening a long conversation, and how soon an agent's output arrives.

use std::time::{Instant, SystemTime, UNIX_EPOCH};

use daymark::Feed;
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::{at_most, millis, percentile, report, rig::*};

/// What a controller does to show a conversation: its state, its asks, its last page and its live feed.
async fn show(chat: &Chat) -> f64 {
    let began = Instant::now();
    let transcript = async {
        let page = chat.call("transcript.page", json!({})).await.unwrap();
        assert_eq!(list(&page["records"]).len(), 200);
        first(&chat.host, "transcript.watch", chat.with(json!({"after": page["revision"]}))).await
    };
    tokio::join!(chat.until(|_| true), first(&chat.host, "ask.watch", chat.with(json!({}))), transcript);
    millis(began)
}

pub async fn open() {
    let mut rig = Rig::start("");
    let chats = [rig.chat().await, rig.chat().await];
    for (chat, records) in chats.iter().zip([1_000, 100_000]) {
        chat.turn(&format!("many {}", records - 1)).await;
    }
    let mut cold = [Vec::new(), Vec::new()];
    let mut warm = [Vec::new(), Vec::new()];
    for round in 0..20 {
        rig.stop(rustix::process::Signal::TERM);
        rig.serve();
        let host = rig.controller().await;
        for pass in 0..6 {
            for index in [round % 2, 1 - round % 2] {
                let samples = if pass == 0 { &mut cold } else { &mut warm };
                samples[index].push(show(&chats[index].on(host.clone())).await);
            }
        }
    }
    for (when, [short, long]) in [("after a restart", cold), ("again", warm)] {
        let short = percentile(&short, 0.5);
        let long = percentile(&long, 0.5);
        report(&format!("open 1,000 records {when} (median)"), short, "ms");
        report(&format!("open 100,000 records {when} (median)"), long, "ms");
        at_most("  ratio", long / short, "", 1.5);
    }
}

pub async fn output() {
    // Through a plain pipe this was 52 ms, and the keeper may add 5.
    at_most("agent output to 1 controller (p95)", percentile(&delays(1).await, 0.95), "ms", 57.0);
    at_most("agent output to 200 controllers (p99)", percentile(&delays(200).await, 0.99), "ms", 100.0);
}

/// The latency from the agent printing a chunk to each controller receiving it.
async fn delays(controllers: usize) -> Vec<f64> {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let mut feeds = Vec::new();
    for _ in 0..controllers {
        let watch = chat.with(json!({"after": 0}));
        feeds.push(rig.controller().await.watch::<Value>("transcript.watch", watch).await.unwrap());
    }
    chat.send("clock 1000 7").await;
    let follow = |mut feed: Feed<Value>| async move {
        let mut delays = Vec::new();
        while delays.len() < 1000 {
            let batch = feed.next().await.unwrap().unwrap();
            let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs_f64() * 1000.0;
            for update in list(&batch["updates"]).iter().filter(|update| update["record"]["kind"] != "user") {
                let text = update["text"].as_str().or(update["record"]["text"].as_str()).unwrap();
                delays.extend(text.split_whitespace().map(|sent| now - sent.parse::<f64>().unwrap()));
            }
        }
        delays
    };
    join_all(feeds.into_iter().map(follow)).await.concat()
}
