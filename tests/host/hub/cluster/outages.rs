//! Lost messages and killed servers.

use rustix::process::{Pid, Signal, kill_process};

use super::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Victim {
    DevicesNode,
    HostsNode,
    Nats,
    Postgres,
}

#[tokio::test]
async fn killing_a_node_then_nats_then_postgres_mid_turn_and_mid_upload_loses_and_doubles_nothing() {
    use Victim::*;
    let mut cluster = Cluster::start("tunnel_kib_per_second = 2048").await;
    let (host, _, laptop) = cluster.pair().await;
    laptop.write("file", &(0..1_000_000).map(|n| format!("{n:09}\n")).collect::<String>());
    let stored = || host.cli(&["replay"]).iter().filter(|event| event["type"] == "ChunkStored").count();

    for (round, victim) in [DevicesNode, HostsNode, Nats, Postgres].into_iter().enumerate() {
        let chat = Chat::new(reach(&laptop).await, "scripted").await;
        let copy = format!("work/{victim:?}");
        chat.send(&format!("say Before\nwait go{round}\nsay After")).await;
        chat.until_record("text", "Before").await;
        let target = format!(":{}", host.path(&copy).display());
        let before = stored();
        let mut copying = laptop.command(&["--host", "desk", "cp", "file", &target]).spawn().unwrap();
        eventually("a part has arrived", || stored() > before).await;

        println!("{victim:?} is killed with the upload under way: {}", !host.path(&copy).exists());
        match victim {
            DevicesNode => drop(cluster.second.rig.stop(Signal::KILL)),
            HostsNode => drop(cluster.first.rig.stop(Signal::KILL)),
            Nats => cluster.nats.kill(),
            Postgres => {
                // Tunnels survive the outage for a while. Suspend the upload, so that it cannot finish in that time.
                kill_process(Pid::from_child(&copying), Signal::STOP).unwrap();
                cluster.postgres.kill();
            }
        }
        assert_eq!(closing(&chat.host).await, "disconnected", "{victim:?}");
        host.write(&format!("work/go{round}"), "");
        match victim {
            DevicesNode => cluster.second.rig.launch(&["hub", "serve"]),
            HostsNode => cluster.first.rig.launch(&["hub", "serve"]),
            Nats => cluster.nats.launch(),
            Postgres => {
                kill_process(Pid::from_child(&copying), Signal::CONT).unwrap();
                let node = &cluster.second;
                assert_eq!(node.post(&node.token, "machine.list", json!({})).await.0, 503);
                assert_eq!(node.metric("postgres_up").await, 0);
                cluster.postgres.launch();
            }
        }

        assert!(copying.wait().unwrap().success() && host.read(&copy) == laptop.read("file"), "{victim:?}");
        let chat = chat.on(reach(&laptop).await);
        assert_eq!(chat.rest().await["state"], "idle");
        assert_eq!((chat.reply().await.as_str(), host.prompts().len()), ("BeforeAfter", round + 1));
    }

    let tunnels = |kind| {
        let mut ids = pluck(&cluster.first.audit(kind), "tunnel");
        (ids.sort(), ids).1
    };
    eventually("each tunnel is logged as closed, once", || {
        tunnels("tunnel_opened") == tunnels("tunnel_closed")
    })
    .await;
    assert!(cluster.first.audit("tunnel_closed").iter().any(|it| it["code"] == "interrupted"));
    for node in [&cluster.first, &cluster.second] {
        assert!(!node.rig.read("host.log").contains(services::PASSWORD));
    }
}

#[tokio::test]
async fn a_lost_message_closes_its_tunnel_and_nothing_after_it_is_passed_on() {
    let postgres = Service::postgres();
    let nats = Service::nats();
    let lossy = nats.url.replace(&format!(":{}", nats.port), &format!(":{}", lossy::before(nats.port)));
    let first = Hub::start(&config("", &postgres.url, &lossy)).await;
    let second = Hub::start(&config("", &postgres.url, &nats.url)).await;
    let host = FakeHost::enroll(&first, &second, 1).await;
    let mut uplink = host.uplink(&first).await;
    let (mut bystander, mut its_host) = host.tunnel(&mut uplink, &second, &first).await;

    // If no frame follows the lost one, the next heartbeat reveals the gap.
    for frames in [&[lossy::DROPPED, b"next"][..], &[lossy::DROPPED]] {
        let (mut device, mut remote) = host.tunnel(&mut uplink, &second, &first).await;
        pass(&mut remote, &mut device).await;
        for &frame in frames {
            remote.send(Message::binary(frame)).await.unwrap();
        }
        assert!(device.next().await.unwrap().unwrap().is_close());
        assert_eq!(close_reason(remote).await, "disconnected");
    }
    assert_eq!(second.metric("nats_gaps_total").await, 2);
    pass(&mut its_host, &mut bystander).await;
}

#[tokio::test]
async fn finished_tunnels_expire_from_the_database() {
    let mut cluster = Cluster::start("").await;
    let (host, _, laptop) = cluster.pair().await;
    expiry::check(&mut cluster.first, &host, &laptop).await;
}
