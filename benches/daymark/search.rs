//! Searching a log of a million events.

use std::time::Instant;

use daymark::Controller;
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use crate::{agent, at_most, millis, percentile, report, rig::*};

/// A conversation is a turn of this many records, each of three events.
const RECORDS: usize = 330;
const RECORD_BYTES: usize = 200;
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
    let events = std::env::var("DAYMARK_BENCH_EVENTS").map_or(1_000_000, |count| count.parse().unwrap());
    let conversations = usize::div_ceil(events, 3 * RECORDS);
    let mut rig = agent::host("agent_idle_seconds = 1\nmax_agents = 1000");
    let host = rig.controller().await;
    let prompt = format!("paragraphs {RECORDS}");
    let converse = |_| async { drop(Chat::new(host.clone(), agent::NAME).await.turn(&prompt).await) };
    stream::iter(0..conversations).for_each_concurrent(16, converse).await;
    Chat::new(host.clone(), "scripted").await.turn(&format!("say {SENTENCE}")).await;
    let page: Value = host.call("log.streams", json!({"kind": "access"})).await.unwrap();
    assert!(page["position"].as_u64().unwrap() >= events as u64);

    report(
        &format!("the text of {} events", page["position"]),
        (conversations * RECORDS * RECORD_BYTES) as f64 / 1e6,
        "MB",
    );
    report("the first search, which builds the index", search(&host, QUERIES[0]).await.0 / 1e3, "s");
    let folder = rig.path("data/log/search");
    eventually("the index is sealed", || folder.join("seal").exists()).await;
    report("  the index on disk", folder.join("index.sqlite").metadata().unwrap().len() as f64 / 1e6, "MB");
    report("  memory after that", rig.memory(), "MiB");
    for query in QUERIES {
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
