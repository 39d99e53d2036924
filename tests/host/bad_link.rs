//! The tunnel on a slow link that is cut again and again.

use std::time::Instant;

use serde_json::{Value, json};

use crate::rig::*;

#[tokio::test]
async fn a_device_connects_again_after_each_kind_of_cut() {
    let rig = Rig::start("");
    let network = Network::before(&rig, Speed::FAST);
    network.pair(&rig);
    network.cut(Cut::Silence);
    let host = network.controller(&rig).await.unwrap();
    network.set_speed(Speed::TRAIN);
    let before = [network.uploaded(), network.downloaded()];
    let began = Instant::now();
    first(&host, "workspace.watch", json!({})).await;
    assert!(began.elapsed() >= Speed::TRAIN.round_trip);
    assert!(network.uploaded() > before[0] && network.downloaded() > before[1]);

    network.cut(Cut::Reset);
    assert_eq!(host.call::<Value>("host.status", json!({})).await.unwrap_err().code(), "disconnected");
    network.cut_repeatedly(1, 10..=20, None);
    eventually("it has been cut again", || network.cuts() > 3).await;
}
