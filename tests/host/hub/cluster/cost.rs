//! The figures behind the sizing in `docs/cluster.md`.

use std::time::{Duration, Instant};

use super::*;

/// Each host has its own account, and one tunnel.
const HOSTS: usize = 1000;

/// The resident KiB and the milliseconds of CPU of each node, and of NATS.
fn usage(Cluster { first, second, nats, .. }: &Cluster) -> [[f64; 2]; 3] {
    [&first.rig.process, &second.rig.process, &nats.process].map(|process| {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", process.as_ref().unwrap().id())).unwrap();
        let field = |n: usize| stat.split(' ').nth(n - 1).unwrap().parse::<f64>().unwrap();
        [field(24) * 4.0, (field(14) + field(15)) * 10.0]
    })
}

fn report(cluster: &Cluster, last: &mut [[f64; 2]; 3], what: &str, count: usize) {
    let now = usage(cluster);
    for (index, name) in ["host's node", "device's node", "NATS"].into_iter().enumerate() {
        let [memory, time] = [0, 1].map(|it| (now[index][it] - last[index][it]) / count as f64);
        println!("{what:24}{name:16}{memory:8.1} KiB{time:8.2} ms");
    }
    *last = now;
}

async fn database_size(postgres: &Service) -> i64 {
    let (client, connection) = tokio_postgres::connect(&postgres.url, tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(connection);
    client.query_one("select pg_database_size(current_database())", &[]).await.unwrap().get(0)
}

#[tokio::test]
#[ignore = "a measurement, for Linux"]
async fn of_a_host_and_a_tunnel() {
    use rustix::process::{Resource::Nofile, Rlimit, getrlimit, setrlimit};
    setrlimit(Nofile, Rlimit { current: getrlimit(Nofile).maximum, ..getrlimit(Nofile) }).unwrap();
    let mut cluster = Cluster::start("heartbeat_seconds = 3600").await;
    let mut hosts = Vec::new();
    for n in 0..HOSTS {
        cluster.second.token = cluster.second.sign_in(&format!("{n}@example.com")).await;
        hosts.push((
            FakeHost::enroll(&cluster.second, &cluster.second, n).await,
            cluster.second.token.clone(),
        ));
    }
    // Restart the node, so that memory freed after enrolling does not hide the tunnels' cost.
    cluster.second.rig.stop(rustix::process::Signal::TERM);
    cluster.second.rig.launch(&["hub", "serve"]);
    let mut last = usage(&cluster);
    let size = database_size(&cluster.postgres).await;
    let mut uplinks = Vec::new();
    let mut tunnels = Vec::new();
    for (host, _) in &hosts {
        uplinks.push(host.uplink(&cluster.first).await);
    }
    report(&cluster, &mut last, "a host connects", HOSTS);
    for ((host, token), uplink) in hosts.iter().zip(&mut uplinks) {
        cluster.second.token = token.clone();
        let (mut device, mut remote) = host.tunnel(uplink, &cluster.second, &cluster.first).await;
        pass(&mut device, &mut remote).await;
        tunnels.push((device, remote));
    }
    report(&cluster, &mut last, "a tunnel opens", HOSTS);
    for (device, remote) in &mut tunnels {
        pass(remote, device).await;
    }
    last = usage(&cluster);
    tokio::time::sleep(Duration::from_secs(30)).await;
    report(&cluster, &mut last, "it idles for 30 s", HOSTS);

    let (device, remote) = &mut tunnels[0];
    let mut frames = futures_util::stream::repeat(Message::binary(vec![0; 1 << 15])).take(256 << 5).map(Ok);
    tokio::join!(remote.send_all(&mut frames), device.take(256 << 5).count()).0.unwrap();
    report(&cluster, &mut last, "it carries 1 MiB", 256);

    let mut slowest = Duration::ZERO;
    for ((host, token), (device, _far)) in hosts.iter().zip(tunnels.drain(..)).take(20) {
        let began = Instant::now();
        cluster.first.post(token, "machine.revoke", json!({"host": host.key})).await;
        assert_eq!(close_reason(device).await, "machine_revoked");
        slowest = slowest.max(began.elapsed());
    }
    println!("the slowest of 20 revocations closed its tunnel at the other node in {slowest:.2?}");
    eventually("all have closed", || cluster.first.audit("tunnel_closed").len() == HOSTS).await;
    println!(
        "a tunnel leaves {} bytes in PostgreSQL",
        (database_size(&cluster.postgres).await - size) / HOSTS as i64
    );
}
