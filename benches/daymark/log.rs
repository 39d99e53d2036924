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

/// In thousands of events a second: the host's rate and SQLite's. Then the host's memory.
async fn rates(group: f64, work: impl AsyncFn(&Chat)) -> [f64; 3] {
    let mut samples = [const { Vec::new() }; 3];
    for _ in 0..3 {
        let mut rig = agent::host("");
        let chats = agent::chats(&rig, 64).await;
        let before = events(&rig).await;
        let began = Instant::now();
        join_all(chats.iter().map(|chat| work(chat))).await;
        let took = millis(began);
        let all = events(&rig).await;
        samples[2].push(rig.memory());
        rig.stop(Signal::TERM);
        let groups = Groups::of(&rig, (all / group) as usize);
        samples[0].push((all - before) / took);
        samples[1].push(all / groups.through_sqlite(&rig));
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
    for (what, [own, sqlite, memory], target) in
        [("agents' output", output, Some(1.0)), ("one call each", calls, None)]
    {
        report(&format!("durable events from 64 conversations, {what}"), own, "k/s");
        report("  memory after that", memory, "MiB");
        report("the same events through SQLite", sqlite, "k/s");
        match target {
            Some(target) => at_least("  ratio", own / sqlite, "", target),
            None => report("  ratio", own / sqlite, ""),
        }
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
    let sqlite = groups.through_sqlite(&rig) / SENDS as f64;
    report("a turn's events in one commit of SQLite (mean)", sqlite, "ms");
    at_most("  ratio", percentile(&times, 0.5) / sqlite, "", 1.5);
}

/// Renames a conversation again and again while `work` runs. Returns the 99th percentile of that, in
/// milliseconds.
async fn commits_during(chat: &Chat, work: impl Future<Output = ()>) -> f64 {
    let mut times = Vec::new();
    let committing = async {
        loop {
            let began = Instant::now();
            chat.call("chat.rename", json!({"title": format!("Title {}", times.len())})).await.unwrap();
            times.push(millis(began));
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    };
    tokio::select! {
        () = work => {}
        () = committing => {}
    }
    percentile(&times, 0.99)
}

pub async fn beside() {
    let rig = agent::host("");
    let [probe, long] = agent::chats(&rig, 2).await.try_into().ok().unwrap();
    let usual = commits_during(&probe, tokio::time::sleep(Duration::from_secs(10))).await;
    report("a commit on an idle host (p99)", usual, "ms");

    let streaming = async {
        let revision = long.rest().await["revision"].take();
        let mut feed = long
            .host
            .watch::<Value>("transcript.watch", long.with(json!({"after": revision})))
            .await
            .unwrap();
        let following = async { while feed.next().await.unwrap().is_some() {} };
        tokio::select! {
            _ = long.turn("megabytes 50") => {}
            () = following => panic!("the feed ended"),
        }
    };
    let streamed = commits_during(&probe, streaming).await;
    report("beside a record of 50 MB that is streamed and followed", streamed, "ms");
    at_most("  ratio", streamed / usual, "", 3.0);

    // Deleting a record of the long conversation has all of its packs rewritten.
    let compacting = async {
        for order in 1..=3 {
            long.call("transcript.delete", json!({"order": order})).await.unwrap();
            until(&long.host, "log.compact", json!({}), |update| update["type"] == "done").await;
        }
    };
    let compacted = commits_during(&probe, compacting).await;
    report("beside three compactions of that", compacted, "ms");
    at_most("  ratio", compacted / usual, "", 3.0);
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
        at_most("  ready after a crash", start::until_it_answers(&mut rig).await, "ms", 300.0);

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
        at_most("  memory then (median)", percentile(&memory, 0.5), "MiB", 50.0);
        report("  listing every conversation (median)", percentile(&listed, 0.5), "ms");
        let events = on_disk(&rig, "log/journal") + on_disk(&rig, "log/packs");
        at_most("  the journal and the packs", events / 1e6, "MB", 100.0);
        report("  the index", on_disk(&rig, "log/index") / 1e6, "MB");
        let began = Instant::now();
        rig.cli(&["log", "compact"]);
        report("  compacting, which rebuilds the index", millis(began) / 1e3, "s");
        report("  the index then", on_disk(&rig, "log/index") / 1e6, "MB");
    }
}

pub async fn disk() {
    let mut rig = agent::host("");
    let converse = async |chat: Chat| {
        let mut corpus = agent::Corpus::open();
        for _ in 0..12 {
            chat.turn(&corpus.take(200)).await;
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
    let text: f64 = join_all(agent::chats(&rig, 50).await.into_iter().map(converse)).await.iter().sum();
    rig.stop(Signal::TERM);
    report("the text of 600 turns of coding", text / 1e6, "MB");
    report("their log", on_disk(&rig, "log") / 1e6, "MB");
    rig.cli(&["log", "compact"]);
    report("  after compacting", on_disk(&rig, "log") / 1e6, "MB");
    report("  of which the index", on_disk(&rig, "log/index") / 1e6, "MB");
    at_most("  ratio", on_disk(&rig, "log") / text, "", 0.6);
}

/// The size of a folder within the data folder, in bytes of whole blocks.
fn on_disk(rig: &Rig, folder: &str) -> f64 {
    let usage = Command::new("du").arg("-sk").arg(rig.path("data").join(folder)).output().unwrap().stdout;
    String::from_utf8(usage).unwrap().split_whitespace().next().unwrap().parse::<f64>().unwrap() * 1024.0
}
