//! How soon a host answers, and what it holds while idle.

use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::{at_most, millis, percentile, rig::Rig};

pub async fn until_it_answers(rig: &mut Rig) -> f64 {
    let began = Instant::now();
    rig.serve();
    rig.controller().await.call::<Value>("host.status", json!({})).await.unwrap();
    millis(began)
}

pub async fn run() {
    let mut fresh = Vec::new();
    let mut again = Vec::new();
    for _ in 0..15 {
        let mut rig = Rig::prepare("");
        fresh.push(until_it_answers(&mut rig).await);
        rig.stop(Signal::TERM);
        again.push(until_it_answers(&mut rig).await);
    }
    at_most("ready, new data folder (median)", percentile(&fresh, 0.5), "ms", 150.0);
    at_most("ready, existing data folder (median)", percentile(&again, 0.5), "ms", 150.0);

    let rig = Rig::start("");
    let chat = rig.chat().await;
    chat.turn("say Hello").await;
    tokio::time::sleep(Duration::from_secs(3)).await;
    at_most("idle memory, after a turn, one device connected", rig.memory(), "MiB", 30.0);
}
