//! A hub's throughput beside a direct tunnel's, and its memory for idle tunnels.

use futures_util::{StreamExt, stream};

use crate::{at_least, at_most, percentile, report, rig::*, transfers::*};

const TUNNELS: usize = 5000;
/// One host accepts at most 2,048 tunnels, so they are spread over several.
const HOSTS: usize = 3;

pub async fn throughput() {
    let hub = Hub::start("").await;
    let host = Rig::start("");
    let mut bytes = vec![0; SIZE];
    hub.enroll(&host).await;
    let laptop = hub.laptop(&host).await;
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    let [source, target] = ["work/source", "work/target"].map(|name| host.path(name).display().to_string());
    std::fs::write(&source, &bytes).unwrap();

    for (direction, [from, to]) in [("upload", ["", ":"]), ("download", [":", ""])] {
        let mut rates = [Vec::new(), Vec::new()];
        let from = format!("{from}{source}");
        let to = format!("{to}{target}");
        for _ in 0..5 {
            let commands =
                [laptop.command(&["--host", "desk", "cp", &from, &to]), host.command(&["cp", &from, &to])];
            for (command, rates) in commands.into_iter().zip(&mut rates) {
                rate([sync(&[])]);
                rates.push(rate([command]));
                assert!(std::fs::read(&target).unwrap() == bytes);
                std::fs::remove_file(&target).unwrap();
            }
        }
        let [relayed, direct] = rates.map(|rates| percentile(&rates, 0.5));
        report(&format!("cp of 256 MiB through a hub, {direction} (median)"), relayed, "MB/s");
        report(&format!("the same directly, {direction} (median)"), direct, "MB/s");
        at_least("  ratio", relayed / direct, "", 0.6);
    }
}

pub async fn idle() {
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile);
    rustix::process::setrlimit(
        rustix::process::Resource::Nofile,
        rustix::process::Rlimit { current: limit.maximum, ..limit },
    )
    .unwrap();
    let hub = Hub::start("attempts_per_minute = 100000\nmax_account_tunnels = 10000").await;
    let mut pairs = Vec::new();
    for host in [(); HOSTS].map(|()| Rig::start("")) {
        hub.enroll(&host).await;
        pairs.push((hub.laptop(&host).await, host));
    }
    report("a hub with no tunnel", hub.rig.memory(), "MiB");
    let opening = stream::iter(0..TUNNELS).map(async |n| pairs[n % HOSTS].0.desk().await.unwrap());
    let tunnels: Vec<_> = opening.buffer_unordered(32).collect().await;
    // Long enough for every tunnel to have sent a ping.
    tokio::time::sleep(std::time::Duration::from_secs(30)).await;
    at_most("a hub with 5,000 idle tunnels", hub.rig.memory(), "MiB", 300.0);
    for tunnel in tunnels {
        tunnel.call::<serde_json::Value>("host.status", serde_json::json!({})).await.unwrap();
    }
}
