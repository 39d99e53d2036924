//! The log and the limits, against a real PostgreSQL and a real NATS. Whole nodes are tested in
//! `tests/host/hub/cluster`.

use std::{net::Ipv4Addr, num::NonZeroU32, sync::Arc, time::Duration};

use futures_util::{FutureExt, StreamExt};
use serde_json::{Value, json};

use super::{bus::Bus, log::Postgres, node::Node, pipe::End, poller::Poller};
use crate::{
    config::hub::{ClusterConfig, HubConfig},
    drivers::net::Net,
    hub::{
        peers::{Call, Request},
        tests::start,
    },
    protocol::Code,
    store::tests::contract,
};

#[allow(dead_code, reason = "the tests of whole nodes use the rest")]
#[path = "../../../tests/host/hub/cluster/services.rs"]
mod services;

#[tokio::test]
async fn postgres_keeps_the_contract_and_a_later_format_is_refused() {
    let server = services::Service::postgres();
    let net = Net::default();
    let config =
        ClusterConfig { postgres: server.url.clone(), nats: Vec::new(), grace_seconds: Duration::ZERO };
    let (log, _) = tokio::try_join!(Postgres::open(&config, &net), Postgres::open(&config, &net)).unwrap();
    contract::check(&log).await;

    log.database.query("update daymark.format set version = 2", &[]).await.unwrap();
    assert!(format!("{:#}", Postgres::open(&config, &net).await.err().unwrap()).contains("format 2"));
}

async fn connect(nats: &services::Service) -> anyhow::Result<Bus> {
    Bus::connect(std::slice::from_ref(&nats.url), &Net::default()).await
}

#[tokio::test]
async fn a_pipe_sends_16_frames_ahead_of_its_reader() {
    let nats = services::Service::nats();
    let bus = Arc::new(connect(&nats).await.unwrap());
    let (local, remote) = tokio::try_join!(End::open(bus.clone()), End::open(bus)).unwrap();
    let near_subject = local.subject.to_string();
    let mut local = local.join(remote.subject.to_string());
    let mut remote = remote.join(near_subject);
    for frame in 0..16 {
        local.send(&frame).await.unwrap();
    }
    assert!(local.send(&16).now_or_never().is_none());
    // Wait for a frame in the other direction, so that the pipe's task has run.
    remote.send(&0).await.unwrap();
    local.receive::<u8>().await.unwrap();
    assert!(futures_util::SinkExt::flush(&mut local.drain).now_or_never().is_none());
    for frame in 0..17 {
        assert_eq!(remote.receive::<u8>().await, Ok(frame));
    }
}

#[tokio::test]
async fn a_pipe_closes_at_a_17th_unread_frame() {
    let nats = services::Service::nats();
    let bus = Arc::new(connect(&nats).await.unwrap());
    let mut other = bus.client.subscribe("other").await.unwrap();
    let end = End::open(bus.clone()).await.unwrap();
    let subject = end.subject.clone();
    let wire = end.join("other".into());
    for number in 0..17_u64 {
        let frame = [&b"f"[..], &number.to_be_bytes(), &[0; 8]].concat();
        bus.client.publish(subject.clone(), frame.into()).await.unwrap();
    }
    while other.next().await.unwrap().payload[0] != b'x' {}
    let received: Vec<_> = wire.source.collect().await;
    assert!(
        received.len() == 17 && received[16].as_ref().is_err_and(|it| it.message.contains("did not expect"))
    );
}

#[tokio::test]
async fn a_subscription_holds_1024_messages() {
    let nats = services::Service::nats();
    let Bus { client, .. } = connect(&nats).await.unwrap();
    let mut full = client.subscribe("full").await.unwrap();
    let mut after = client.subscribe("after").await.unwrap();
    for subject in ["full"; 1025].into_iter().chain(["after"]) {
        client.publish(subject, "".into()).await.unwrap();
    }
    after.next().await.unwrap();
    let held = std::iter::from_fn(|| tokio::task::unconstrained(full.next()).now_or_never()?);
    assert_eq!(held.count(), 1024);
}

#[tokio::test]
async fn nats_must_take_messages_of_256_kibibytes() {
    let mut nats = services::Service::nats();
    let config = tempfile::NamedTempFile::new().unwrap();
    for (bytes, refused) in [(256 << 10, None), ((256 << 10) - 1, Some(true))] {
        std::fs::write(&config, format!("max_payload: {bytes}\n")).unwrap();
        nats.restart(&["-c", config.path().to_str().unwrap()]);
        assert_eq!(connect(&nats).await.err().map(|it| it.to_string().contains("max_payload")), refused);
    }
}

#[test]
fn a_node_answers_4096_calls_of_the_others_at_once() {
    let postgres = services::Service::postgres();
    let nats = services::Service::nats();
    let net = Net::default();
    let config = ClusterConfig {
        postgres: postgres.url.clone(),
        nats: Vec::new(),
        grace_seconds: Duration::from_secs(600),
    };
    actix::System::new().block_on(async {
        let log = Postgres::open(&config, &net).await.unwrap();
        let node =
            Node::new(connect(&nats).await.unwrap(), Poller::begin(&config, &net, log.node).await.unwrap());
        let config =
            HubConfig { attempts_per_minute: NonZeroU32::new(1_000_000).unwrap(), ..HubConfig::default() };
        let hub = start(Arc::new(log), node.clone(), config).await;
        let call = |name: &str, params: Value| {
            let name = name.into();
            let from = Ipv4Addr::LOCALHOST.into();
            let body = params.to_string();
            node.answer(&hub, Request::Call(Call { name, from, token: None, origin: None, body }))
                .boxed_local()
        };
        let begun: Value =
            serde_json::from_str(&call("approval.begin", json!({"name": ""})).await.unwrap()).unwrap();
        let mut claims: Vec<_> =
            (0..4096).map(|_| call("approval.claim", json!({"flow": begun["flow"]}))).collect();
        assert!(claims.iter_mut().all(|claim| claim.now_or_never().is_none()));
        assert_eq!(call("hub.info", json!({})).await.unwrap_err().code, Code::Overloaded);
        claims.pop();
        call("hub.info", json!({})).await.unwrap();
    });
}
