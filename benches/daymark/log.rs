//! How fast the log takes events, and what it costs as it grows.

use std::{
    process::Command,
    time::{Duration, Instant},
};

use futures_util::{StreamExt, future::join_all, stream};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::{agent, at_least, at_most, millis, percentile, report, rig::*, start, stores::Groups};

async fn events(rig: &Rig) -> f64 {
    let page: Value = rig.controller().await.call("log.streams", json!({"kind": "access"})).await.unwrap();
    page["position"].as_f64().unwrap()
}

/// In thousands of events a second: the host's rate, sled's and SQLite's. Then the host's memory.
async fn rates(group: f64, work: impl AsyncFn(&Chat)) -> [f64; 4] {
    let mut samples = [const { Vec::new() }; 4];
    for _ in 0..3 {
        let mut rig = agent::host("");
        let chats = agent::chats(&rig, 64).await;
        let before = events(&rig).await;
        let began = Instant::now();
        join_all(chats.iter().map(|chat| work(chat))).await;
        let took = millis(began);
        let all = events(&rig).await;
        samples[3].push(rig.memory());
        rig.stop(Signal::TERM);
        let groups = Groups::of(&rig, (all / group) as usize);
        samples[0].push((all - before) / took);
        samples[1].push(all / groups.through_sled(&rig));
        samples[2].push(all / groups.through_sqlite(&rig));
    }
    samples.map(|samples| percentile(&samples, 0.5))
}

pub async fn throughput() {
    let output = rates(512.0, async |chat| drop(chat.turn("records 2000").await)).await;
    let calls = rates(64.0, async |chat| {
        for n in 0..1000 {
            chat.call("chat.rename", json!({"title": format!("Title {n}")})).await.unwrap();
        }
    })
    .await;
    for (what, [own, sled, sqlite, memory]) in [("agents' output", output), ("one call each", calls)] {
        at_least(&format!("durable events from 64 conversations, {what}"), own, "k/s", 20.0);
        report("  memory after that", memory, "MiB");
        report("the same keys through bare sled", sled, "k/s");
        at_least("  ratio", own / sled, "", 0.7);
        report("the same keys through SQLite", sqlite, "k/s");
        report("  ratio", own / sqlite, "");
    }
}

pub async fn send() {
    const SENDS: usize = 1000;
    let mut rig = agent::host("");
    let mut times = Vec::new();
    let chat = agent::chats(&rig, 1).await.remove(0);
    for _ in 0..SENDS {
        let began = Instant::now();
        chat.send("records 1").await;
        times.push(millis(began));
        chat.rest().await;
    }
    at_most("a send is acknowledged (median)", percentile(&times, 0.5), "ms", 3.0);
    report("a send is acknowledged (p99)", percentile(&times, 0.99), "ms");
    rig.stop(Signal::TERM);
    let groups = Groups::of(&rig, SENDS);
    report("a turn's keys in one commit of bare sled (mean)", groups.through_sled(&rig) / SENDS as f64, "ms");
    report("a turn's keys in one commit of SQLite (mean)", groups.through_sqlite(&rig) / SENDS as f64, "ms");
}

pub async fn size() {
    for conversations in [1_000, 10_000] {
        let mut rig = agent::host("agent_idle_seconds = 1\nmax_agents = 1000");
        let host = rig.controller().await;
        let began = Instant::now();
        let converse =
            |_| async { drop(Chat::new(host.clone(), agent::NAME).await.turn("records 47").await) };
        stream::iter(0..conversations).for_each_concurrent(16, converse).await;
        let events = events(&rig).await;
        assert!(events >= 100.0 * conversations as f64);
        report(
            &format!("writing {events} events in {conversations} conversations"),
            millis(began) / 1e3,
            "s",
        );
        report("  memory after that", rig.memory(), "MiB");
        rig.stop(Signal::KILL);
        report("  ready after a crash", start::until_it_answers(&mut rig).await, "ms");

        let mut ready = Vec::new();
        let mut memory = Vec::new();
        let mut listed = Vec::new();
        for _ in 0..5 {
            rig.stop(Signal::TERM);
            ready.push(start::until_it_answers(&mut rig).await);
            tokio::time::sleep(Duration::from_secs(1)).await;
            memory.push(rig.memory());
            let host = rig.controller().await;
            let began = Instant::now();
            until(&host, "chat.list", json!({}), |update| update["synced"] == true).await;
            listed.push(millis(began));
        }
        at_most("  ready after a stop (median)", percentile(&ready, 0.5), "ms", 500.0);
        at_most("  memory then (median)", percentile(&memory, 0.5), "MiB", 80.0);
        report("  listing every conversation (median)", percentile(&listed, 0.5), "ms");
        report("  on disk", on_disk(&rig) / 1e6, "MB");
    }
}

pub async fn disk() {
    let mut rig = agent::host("");
    let converse = |(chat, seed): (Chat, u64)| async move {
        let mut random = fastrand::Rng::with_seed(seed);
        for _ in 0..10 {
            chat.turn(&agent::prose(200, &mut random)).await;
        }
        let mut text = 0.0;
        let mut page = json!({"after": 0});
        loop {
            let records = list(&chat.call("transcript.page", page).await.unwrap()["records"]);
            let Some(last) = records.last() else { return text };
            page = json!({"after": last["order"]});
            let lengths = records.iter().flat_map(|it| [it["length"].as_f64(), it["input_length"].as_f64()]);
            text += lengths.flatten().sum::<f64>();
        }
    };
    let text: f64 =
        join_all(agent::chats(&rig, 50).await.into_iter().zip(0..).map(converse)).await.iter().sum();
    rig.stop(Signal::TERM);
    report("the text of 500 turns of coding", text / 1e6, "MB");
    report("their data folder", on_disk(&rig) / 1e6, "MB");
    at_most("  ratio", on_disk(&rig) / text, "", 5.0);
}

/// In bytes, of whole blocks.
fn on_disk(rig: &Rig) -> f64 {
    let usage = Command::new("du").arg("-sk").arg(rig.path("data")).output().unwrap().stdout;
    String::from_utf8(usage).unwrap().split_whitespace().next().unwrap().parse::<f64>().unwrap() * 1024.0
}
