//! Tests a whole host at the limits in `docs/limits.md`, and one past them. The connections are in memory, so
//! thousands of them use no file descriptors.

use std::{sync::Arc, time::Duration};

use futures_util::{FutureExt, future::join_all};
use serde_json::{Value, json, value::RawValue};
use tokio::time::{Instant, pause};
use url::Url;

use super::{
    Host, Setup,
    admission::{GrantedAccess, Via},
};
use crate::{
    actors::conversation::observer::Observer,
    config::Config,
    events::{
        ConversationId, DeviceId, StreamId,
        access::{self, Grant},
        conversation::{Conversation, Event, Outcome},
        testing::scratch,
    },
    protocol::{
        Code, Failure, Hello,
        link::{
            Link,
            channel::{Channel, Received},
        },
        noise::{Keypair, Secure, Wire},
    },
    store::Store,
};

/// Starts a host, and runs `test` with it and with its owner's keys.
pub fn with_host(test: impl AsyncFnOnce(Arc<Host>, Keypair)) {
    let dir = scratch();
    let [keys, owner] = [(); 2].map(|()| Keypair::generate().unwrap());
    let mut config = Config::default();
    config.login_shell = false;
    config.keep_awake = false;
    config.ssh_config = Some("/dev/null".into());
    config.agents.insert("shell".into(), toml::from_str("command = '/bin/sh'").unwrap());
    let url: Url = "http://127.0.0.1/".parse().unwrap();
    let data_dir = dir.path().join("data");
    actix::System::new().block_on(async {
        let setup = Setup {
            store: Store::open(&data_dir, 0).unwrap(),
            config,
            keys,
            owner: owner.public,
            local: url.clone(),
            url,
            listen: ([127, 0, 0, 1], 80).into(),
            data_dir,
            config_files: Vec::new(),
            chosen_config: None,
        };
        test(Host::start(setup).await.unwrap(), owner).await;
    });
}

/// Connects as a device. Returns the device's end of the connection and the host's first message.
async fn connect(host: &Arc<Host>, keys: &Keypair, relayed: bool) -> Result<(Secure, Value), Failure> {
    let (device_end, host_end) = Wire::pair();
    actix::spawn(host.admission.clone().serve(host_end, Via { relayed, ..Via::DIRECT }));
    let mut secure = device_end.initiate(keys, host.admission.keys.public).await?;
    secure.greet(&Hello { request: Some(true), ..Hello::default() }).await?;
    secure.greeting().await.map(|greeting| (secure, greeting))
}

/// Returns a function that makes both ends of a new connection. All of them reuse one handshake, for speed.
async fn connections(host: &Host, keys: &Keypair) -> impl Fn() -> (Secure, Secure) + use<> {
    let (device_end, host_end) = Wire::pair();
    let ends = tokio::try_join!(
        device_end.initiate(keys, host.admission.keys.public),
        host_end.respond(&host.admission.keys)
    )
    .unwrap();
    move || {
        let (device_end, host_end) = Wire::pair();
        (ends.0.over(device_end), ends.1.over(host_end))
    }
}

async fn approve(host: &Host, device: DeviceId) {
    let approve = access::Command::Approve { device, name: String::new(), grant: Grant::everything() };
    host.actors.access.get(StreamId::ACCESS).call_as_host(approve).await.unwrap();
}

#[test]
fn a_host_admits_2048_tunnels() {
    with_host(async |host, owner| {
        let connection = connections(&host, &owner).await;
        let stranger = Keypair::generate().unwrap();
        let open = |_| {
            let (mut device_end, host_end) = connection();
            let host = host.clone();
            actix::spawn(async move {
                host.admission
                    .open(
                        host_end,
                        GrantedAccess { grant: Grant::everything(), ..GrantedAccess::default() },
                        Via::DIRECT,
                    )
                    .await
            });
            async move { (device_end.greeting::<Value>().await.unwrap(), device_end) }
        };
        let _open = join_all((0..2047).map(open)).await;
        let (mut waiting, _) = connect(&host, &stranger, false).await.unwrap();
        let last = connect(&host, &owner, false).await.unwrap();
        assert!(connect(&host, &owner, false).await.err().unwrap().message.contains("2048 tunnels"));

        // There was room when this device began to wait, but there is none now.
        approve(&host, stranger.public).await;
        let mut answer = waiting.greeting::<Value>().await;
        while answer.as_ref().is_ok_and(|it| it["waiting"].is_string()) {
            answer = waiting.greeting().await;
        }
        assert_eq!(answer.map_err(|refusal| refusal.code), Err(Code::Overloaded));

        drop(last);
        host.admission
            .online
            .subscribe()
            .wait_for(|online| online.values().sum::<usize>() == 2047)
            .await
            .unwrap();
        connect(&host, &stranger, false).await.unwrap();
    });
}

#[test]
fn handshakes_through_a_hub_or_a_proxy_leave_room_for_direct_ones() {
    fill_handshakes(Via { relayed: true, ..Via::DIRECT });
    fill_handshakes(Via { proxied: true, ..Via::DIRECT });
}

fn fill_handshakes(via: Via) {
    with_host(async |host, owner| {
        let silent = || {
            let (device_end, host_end) = Wire::pair();
            let mut serving = host.admission.clone().serve(host_end, via).boxed_local();
            (&mut serving).now_or_never().is_none().then_some((serving, device_end))
        };
        let mut waiting: Vec<_> = std::iter::from_fn(silent).take(257).collect();
        assert_eq!(waiting.len(), 256);
        connect(&host, &owner, false).await.unwrap();

        waiting.pop();
        pause();
        let began = Instant::now();
        let (serving, _near) = silent().unwrap();
        serving.await;
        assert_eq!(began.elapsed().as_secs(), 20);
    });
}

#[test]
fn at_most_128_connections_wait_for_access() {
    with_host(async |host, _| {
        let connection = connections(&host, &Keypair::generate().unwrap()).await;
        let host = &*host;
        pause();
        let mut ends: Vec<_> = (0..129).map(|_| connection()).collect();
        let began = Instant::now();
        let waits = ends.iter_mut().map(|(_, host_end)| {
            host.admission.await_approval(host_end, "Phone").map(|it| it.unwrap_err().code)
        });
        let codes = join_all(waits).await;
        assert_eq!(codes.iter().filter(|&&code| code == Code::Expired).count(), 128);
        assert!(codes.contains(&Code::Overloaded) && began.elapsed().as_secs() == 600);
        assert!(
            host.admission
                .requests
                .pending(&access::Access::default(), host.admission.keys.public)
                .is_empty()
        );
    });
}

#[test]
fn a_tunnel_has_at_most_256_mib_of_requests() {
    with_host(async |host, owner| {
        let (link, work) = Link::new(connect(&host, &owner, false).await.unwrap().0, drop);
        actix::spawn(work);
        let request = |bytes: usize| {
            let start = r#"{"method":"hub.watch","params":{},"padding":""#;
            RawValue::from_string([start, &"x".repeat(bytes - start.len() - 2), r#""}"#].concat()).unwrap()
        };
        // A feed's request counts for as long as the feed is open.
        let watch = async |request: &RawValue| -> (Value, Channel) {
            let mut feed = link.open().unwrap();
            feed.outbound.send(&request).await.unwrap();
            let Ok(Some(Received::Message(reply))) = feed.inbound.receive(|_| Ok(())).await else { panic!() };
            (serde_json::from_slice::<Value>(&reply).unwrap()["error"]["code"].clone(), feed)
        };
        let large = request((2 << 20) - 1);
        let mut feeds = Vec::new();
        for _ in 0..128 {
            feeds.push(watch(&large).await);
        }
        assert!(feeds.iter().all(|(refusal, _)| refusal.is_null()));
        assert_eq!(
            [watch(&request(129)).await.0, watch(&request(128)).await.0],
            [json!("overloaded"), json!(null)]
        );
    });
}

#[test]
fn at_most_4096_notifications_are_pending() {
    with_host(async |host, _| {
        let notifier = &host.admission.notifier;
        let ended = Event::TurnEnded { outcome: Outcome::Completed, detail: String::new() };
        // Each pending notification holds a reference to the notifier, and none can finish until this thread
        // awaits. The reference count therefore tells how many were accepted.
        let taken = |count| {
            let before = Arc::strong_count(notifier);
            (0..count).for_each(|_| {
                notifier.clone().observe(
                    ConversationId::default(),
                    &ended,
                    &Conversation::default(),
                    &mut None,
                )
            });
            Arc::strong_count(notifier) - before
        };
        assert_eq!([4096, 1].map(taken), [4096, 0]);
        drop(notifier.pending.acquire_many(4096).await);
        assert_eq!(taken(1), 1);
    });
}

#[test]
fn at_most_128_agents_run() {
    with_host(async |host, _| {
        let dir = scratch();
        let mut launches = Vec::new();
        let workspace =
            host.admission.context.workspaces.local.open(dir.path().to_str().unwrap()).await.unwrap();
        for _ in 0..128 {
            launches.push(host.agents.launch("shell", &*workspace).await.unwrap());
        }
        pause();
        assert!(
            host.agents.launch("shell", &*workspace).await.err().unwrap().to_string().contains("128 agents")
        );
        assert_eq!(launches.pop().unwrap().start_timeout, Duration::from_secs(30));
        host.agents.launch("shell", &*workspace).await.unwrap();
    });
}
