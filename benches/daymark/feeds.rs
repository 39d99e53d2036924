//! What feeds cost the Rust controller on the bad link. `web/e2e/bench` measures the web client.

use std::time::Instant;

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use crate::{at_most, millis, report, rig::*};

const CONVERSATIONS: usize = 2000;

pub async fn run() {
    let rig = Rig::start("");
    let host = rig.controller().await;
    let create = async |number| {
        let chat = Chat::new(host.clone(), "scripted").await;
        let title = format!("Look into report {number}, about {:x}", fastrand::u64(..));
        chat.call("chat.rename", json!({"title": title})).await.unwrap();
    };
    stream::iter(0..CONVERSATIONS).for_each_concurrent(32, create).await;
    let network = Network::before(&rig, Speed::TRAIN);
    network.pair(&rig);
    list_and_reconnect(&rig, &network).await;
    let [short, long] = [queue(&rig, &network, 100).await, queue(&rig, &network, 1000).await];
    report("a viewer's bytes for a queue of 100", short / 1e3, "kB");
    report("a viewer's bytes for a queue of 1,000", long / 1e3, "kB");
    at_most("  ratio", long / short, "", 11.0);
}

async fn list_and_reconnect(rig: &Rig, network: &Network) {
    let carried = || (network.uploaded() + network.downloaded()) as f64 / 1e3;
    let before = carried();
    let began = Instant::now();
    let host = network.controller(rig).await.unwrap();
    let mut feed = host.watch::<Value>("chat.list", json!({})).await.unwrap();
    let mut update = feed.next().await.unwrap().unwrap();
    report("from connecting to the list's first screen", millis(began) / 1e3, "s");
    while update["synced"] != true {
        update = feed.next().await.unwrap().unwrap();
    }
    report("  to the whole list", millis(began) / 1e3, "s");
    report("  its bytes", carried() - before, "kB");

    network.cut(Cut::Reset);
    let before = carried();
    let host = network.controller(rig).await.unwrap();
    assert_eq!(first(&host, "chat.list", json!({"after": update["cursor"]})).await["reset"], false);
    at_most("a reconnect with nothing new", carried() - before, "kB", 5.0);
}

/// The viewer sees every length of the queue. The link is fast here, or it would see only some.
async fn queue(rig: &Rig, network: &Network, messages: usize) -> f64 {
    rig.reset_watchdog();
    network.set_speed(Speed::FAST);
    let chat = rig.chat().await;
    chat.send("wait never").await;
    let viewer = network.controller(rig).await.unwrap();
    let before = network.downloaded();
    let mut feed = viewer.watch::<Value>("chat.watch", chat.with(json!({}))).await.unwrap();
    for count in 1..=messages {
        chat.send(&format!("Then look at report {count}")).await;
        while feed.next().await.unwrap().unwrap()["queued"] != count {}
    }
    (network.downloaded() - before) as f64
}
