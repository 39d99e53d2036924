//! The tunnel on a slow link that is cut again and again.

use std::time::Instant;

use daymark::{Controller, Piece};
use rustix::process::{Pid, Signal, kill_process};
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

async fn connect(rig: &Rig) -> (Network, Controller) {
    let network = Network::before(rig, Speed::FAST);
    network.pair(rig);
    let host = network.controller(rig).await.unwrap();
    (network, host)
}

#[tokio::test]
async fn a_silent_tunnel_is_given_up_but_a_stalled_host_is_waited_for() {
    let rig = Rig::start("");
    let (network, host) = connect(&rig).await;
    let _watch = host.watch_silence();
    let unwatched = network.controller(&rig).await.unwrap();
    let pid = Pid::from_child(rig.process.as_ref().unwrap());
    kill_process(pid, Signal::STOP).unwrap();
    let before = network.uploaded();
    let wake = async {
        // The call and the pings are short. The upgrade request of a second connection is not.
        eventually("the controller tries a new connection", || network.uploaded() > before + 250).await;
        kill_process(pid, Signal::CONT).unwrap();
    };
    let (status, ()) = tokio::join!(host.call::<Value>("host.status", json!({})), wake);
    status.unwrap();

    network.cut(Cut::Silence);
    let lost = tokio::select! {
        biased;
        _ = unwatched.call::<Value>("host.status", json!({})) => panic!("it could not resume, and was given up"),
        lost = async {
            // The second tunnel is given up no sooner than the unwatched one would be.
            host.call::<Value>("host.status", json!({})).await.unwrap_err();
            let second = network.controller(&rig).await.unwrap();
            let _watch = second.watch_silence();
            network.cut(Cut::Silence);
            second.call::<Value>("host.status", json!({})).await.unwrap_err()
        } => lost,
    };
    assert_eq!((&*lost.code(), &*lost.to_string()), ("timed_out", "The connection to the host went silent."));
}

/// Counts bytes instead of seconds. Unpaced, a channel keeps 256 KiB in the link's buffers.
#[tokio::test]
async fn a_call_and_ctrl_c_get_ahead_of_a_flooding_terminal() {
    let rig = Rig::start("");
    let (network, host) = connect(&rig).await;
    network.set_speed(Speed::TRAIN);
    // The output is too short for the viewer to count as slow, and takes five seconds to send.
    let script = "trap 'echo STOPPED; read' INT; read; seq -f %079g 3000; while :; do sleep 0.1; done";
    let terminal = rig.workspace().await.terminal(script).await;
    let attach = json!({"terminal": terminal, "writer": uuid::Uuid::new_v4()});
    let (mut keys, mut output) = host.duplex::<Value>("terminal.attach", attach).await.unwrap();
    let mut read_until = async |wanted: &str| {
        let mut shown = String::new();
        while !shown.contains(wanted) {
            match output.piece().await.unwrap().unwrap() {
                Piece::Bytes(bytes) => shown += &String::from_utf8_lossy(&bytes),
                Piece::Reply(event) => shown += &event.to_string(),
            }
        }
    };
    read_until("screen").await;
    keys.bytes(b"\n".into()).await.unwrap();
    read_until("0000300\r").await;

    let before = network.downloaded();
    host.call::<Value>("host.status", json!({})).await.unwrap();
    let answered = network.downloaded();
    keys.bytes(vec![3]).await.unwrap();
    read_until("STOPPED").await;
    let waits = [answered - before, network.downloaded() - answered];
    assert!(waits[0] < 80_000 && waits[1] < 130_000, "{waits:?}");
}

#[tokio::test]
async fn large_messages_are_compressed_both_ways_unless_they_may_hold_a_credential() {
    let rig = Rig::start("");
    let (network, host) = connect(&rig).await;
    let workspace = Workspace { host: host.clone(), ..rig.workspace().await };
    let text = "The same line again.\n".repeat(10_000);
    workspace.call("file.create", json!({"path": "long", "text": text})).await;
    assert!(workspace.call("file.read", json!({"path": "long"})).await["text"] == text);
    assert!(network.uploaded() < 20_000 && network.downloaded() < 20_000);

    let before = network.uploaded();
    workspace.terminal(&format!(": {}", "x".repeat(30_000))).await;
    assert!(network.uploaded() > before + 30_000);

    // The limit on a request applies to its inflated size.
    workspace
        .refuses("file.create", json!({"path": "bomb", "text": "x".repeat(16 << 20)}), "too_large")
        .await;
}
