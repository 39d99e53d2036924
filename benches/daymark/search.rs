//! Searching a log of a million events.

use std::time::Instant;

use daymark::Controller;
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::{agent, at_most, millis, percentile, report, rig::*};

/// A conversation is a turn of this many records.
const RECORDS: usize = 330;
const RECORD_BYTES: usize = 200;
/// How many conversations are written at once.
const ROUND: usize = 16;
const SENTENCE: &str = "Set the **retry budget** to five and call `flushQueue()` on the Café.";
const QUERIES: [&str; 9] = [
    "retry budget to five",
    "five retry",
    "call flushQueue()",
    "CAFÉ",
    "nowheretobefound",
    "connection timeout",
    "the",
    "fn",
    "e",
];

pub async fn run() {
    let wanted: u64 = std::env::var("DAYMARK_BENCH_EVENTS").map_or(1_000_000, |count| count.parse().unwrap());
    let mut rig = agent::host("agent_idle_seconds = 1\nmax_agents = 1000");
    let host = rig.controller().await;
    let prompt = format!("paragraphs {RECORDS}");
    let mut conversations = 0;
    while events(&host).await < wanted {
        join_all((0..ROUND).map(|_| converse(&host, &prompt))).await;
        conversations += ROUND;
        rig.reset_watchdog();
    }
    Chat::new(host.clone(), "scripted").await.turn(&format!("say {SENTENCE}")).await;

    let text = (conversations * RECORDS * RECORD_BYTES) as f64;
    report(&format!("the text of {} events", events(&host).await), text / 1e6, "MB");
    report("the first search, which builds the index", search(&host, QUERIES[0]).await.0 / 1e3, "s");
    let folder = rig.path("data/log/search");
    eventually("the index is sealed", || folder.join("seal").exists()).await;
    let index = folder.join("index.sqlite").metadata().unwrap().len() as f64;
    report("  the index on disk", index / 1e6, "MB");
    report("  the index against the text", index / text, "times");
    report("  memory after that", rig.memory(), "MiB");
    for query in QUERIES {
        rig.reset_watchdog();
        let mut times = Vec::new();
        let mut total = 0;
        for _ in 0..9 {
            let took;
            (took, total) = search(&host, query).await;
            times.push(took);
        }
        assert_eq!(total == 0, query == "nowheretobefound");
        at_most(&format!("{query:?}, in {total} records (median)"), percentile(&times, 0.5), "ms", 100.0);
    }

    rig.stop(rustix::process::Signal::TERM);
    rig.serve();
    let host = rig.controller().await;
    report("the first search after a restart", search(&host, QUERIES[0]).await.0, "ms");
    Chat::new(host.clone(), "scripted").await.turn(&format!("say {SENTENCE}")).await;
    at_most("a search after another turn", search(&host, QUERIES[0]).await.0, "ms", 100.0);
}

async fn converse(host: &Controller, prompt: &str) {
    Chat::new(host.clone(), agent::NAME).await.turn(prompt).await;
}

async fn events(host: &Controller) -> u64 {
    let page: Value = host.call("log.streams", json!({"kind": "access"})).await.unwrap();
    page["position"].as_u64().unwrap()
}

/// The milliseconds until the first page's last hit, and the number of matches.
async fn search(host: &Controller, query: &str) -> (f64, u64) {
    let began = Instant::now();
    let mut hits = host.watch::<Value>("transcript.search", json!({"query": query})).await.unwrap();
    let mut total = 0;
    while let Some(hit) = hits.next().await.unwrap() {
        total = hit["total"].as_u64().unwrap();
    }
    (millis(began), total)
}
