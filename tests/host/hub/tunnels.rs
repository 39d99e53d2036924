//! What goes through a hub, and what a hub cannot do to it.

use futures_util::{SinkExt, StreamExt};
use rustix::process::Signal;
use serde_json::json;
use tokio_tungstenite::tungstenite::Message;

use super::{tap::*, *};
use crate::screen::Screen;

async fn tapped() -> (std::sync::Arc<Tap>, Hub, Rig, Rig) {
    let mut hub = Hub::start("").await;
    let host = Rig::start("");
    let tap;
    (tap, hub.url) = Tap::before(hub.rig.listen.clone());
    hub.enroll(&host).await;
    let laptop = hub.laptop(&host).await;
    (tap, hub, host, laptop)
}

#[tokio::test]
async fn the_hub_sees_no_plaintext_and_keeps_no_frame() {
    const WORD: &str = "marram-Qx7vZk29";
    let (tap, hub, host, laptop) = tapped().await;
    let work = workspace(&laptop).await;
    let chat = Chat::new(work.host.clone(), "scripted").await;
    chat.turn(&format!("say {WORD}")).await;
    assert_eq!(chat.reply().await, WORD);
    let mut screen = Screen::attach(&work.host, &work.terminal("cat").await, json!({})).await;
    screen.press(WORD).await;
    screen.shows(WORD).await;
    laptop.write("file", &WORD.repeat(200_000));
    laptop.cli(&["--host", "desk", "cp", "file", &format!(":{}", host.path("work/file").display())]);
    assert!(host.read("work/file") == laptop.read("file"));

    until_logged_closed(&hub, |it| it["by"] == "device").await;
    let seen = tap.seen.lock().unwrap();
    let stored = files(&hub.rig.path("data"));
    assert!(seen.len() > 2 * 3_000_000, "the file passes on both sockets");
    for word in [WORD, "chat.send", "workspace", "command line", &work.host.device()] {
        assert_eq!(memchr::memmem::find(&seen, word.as_bytes()), None, "{word}");
    }
    let frame = &seen[seen.len() / 2..][..32];
    assert!(stored.iter().all(|file| memchr::memmem::find(&std::fs::read(file).unwrap(), frame).is_none()));
}

#[tokio::test]
async fn an_altered_repeated_or_dropped_frame_closes_the_tunnel_and_runs_nothing_twice() {
    let (tap, hub, host, laptop) = tapped().await;
    let meddlers: [Tamper; 3] = [
        |frame| vec![frame.into_data().iter().map(|byte| byte ^ 1).collect::<Vec<_>>().into()],
        |frame| vec![frame; 2],
        |_| Vec::new(),
    ];
    let chat = host.chat().await;
    for (tamper, to_host) in meddlers.into_iter().flat_map(|it| [(it, true), (it, false)]) {
        let tunnel = laptop.desk().await.unwrap();
        let id = uuid::Uuid::new_v4();
        let message = chat.with(json!({"text": "say Once"}));
        *tap.tamper.lock().unwrap() = Some((to_host, tamper));
        let _ = tunnel.change::<Value>(id, "chat.send", &message).await;
        assert_eq!(closing(&tunnel).await, "malformed");
        laptop.desk().await.unwrap().change::<Value>(id, "chat.send", &message).await.unwrap();
    }
    chat.rest().await;
    assert_eq!(host.prompts().len(), 6);
    until_logged_closed(&hub, |it| it["by"] == "host" && it["code"] == "malformed").await;

    let tunnel = laptop.desk().await.unwrap();
    let claim = |_| {
        vec![Message::Close(Some(tokio_tungstenite::tungstenite::protocol::CloseFrame {
            code: 4000.into(),
            reason: "revoked".into(),
        }))]
    };
    *tap.tamper.lock().unwrap() = Some((false, claim));
    assert_eq!(closing(&tunnel).await, "disconnected", "a hub cannot speak for the host");
}

#[tokio::test]
async fn a_ticket_works_once_and_gets_its_bearer_nothing_from_the_host() {
    let (hub, host, key, _) = trio("max_account_tunnels = 1").await;
    eventually("the pairing's tunnel has closed", || hub.audit("tunnel_closed").len() == 1).await;
    let route = ticket(&hub, &key).await;
    let forged = format!("{}{}", &route[..route.len() - 64], "0".repeat(64));
    let unknown = [
        ("tunnel", "ticket_invalid"),
        (&forged, "ticket_invalid"),
        ("answer?ticket=00", "ticket_invalid"),
        ("uplink", "machine_unknown"),
    ];
    for (route, reason) in unknown {
        assert_eq!(close_reason(dial(&hub, route).await).await, reason);
    }
    let mut own = dial(&hub, &route).await;
    eventually("it is open", || hub.audit("tunnel_opened").len() == 2).await;
    assert_eq!(close_reason(dial(&hub, &route).await).await, "ticket_invalid");
    assert_eq!(close_reason(dial(&hub, &ticket(&hub, &key).await).await).await, "overloaded");
    own.send(vec![7; 96].into()).await.unwrap();
    assert_eq!(own.next().await.unwrap().unwrap().len(), 0);
    assert_eq!(close_reason(own).await, "disconnected");

    let mut oversized = dial(&hub, &ticket(&hub, &key).await).await;
    oversized.send(vec![7; 65_536].into()).await.unwrap();
    assert_eq!(close_reason(oversized).await, "malformed");
    let opened = |event: &&Value| event["type"] == "TunnelOpened" && event["relayed"] == true;
    assert_eq!(host.cli(&["replay"]).iter().filter(opened).count(), 1);
}

#[tokio::test]
async fn killing_the_hub_mid_turn_and_mid_copy_loses_nothing() {
    let (mut hub, host, _, laptop) = trio("tunnel_kib_per_second = 2048").await;
    let chat = Chat::new(laptop.desk().await.unwrap(), "scripted").await;
    chat.send("say Before\nwait go\nsay After").await;
    chat.until_record("text", "Before").await;
    laptop.write("file", &"0123456789".repeat(900_000));
    let target = format!(":{}", host.path("work/file").display());
    let mut copying = laptop.command(&["--host", "desk", "cp", "file", &target]).spawn().unwrap();
    let stored = || host.cli(&["replay"]).iter().any(|event| event["type"] == "ChunkStored");
    eventually("a part has arrived", stored).await;

    hub.rig.stop(Signal::KILL);
    assert_eq!(closing(&chat.host).await, "disconnected");
    host.until_hub("offline").await;
    host.write("work/go", "");
    hub.rig.launch(&["hub", "serve"]);
    host.until_hub("online").await;
    assert!(copying.wait().unwrap().success() && host.read("work/file") == laptop.read("file"));
    let chat = chat.on(laptop.desk().await.unwrap());
    assert!(
        chat.rest().await["state"] == "idle"
            && chat.reply().await == "BeforeAfter"
            && host.prompts().len() == 1
    );
    until_logged_closed(&hub, |it| it["by"] == "hub" && it["code"] == "interrupted").await;

    hub.rig.stop(Signal::TERM);
    assert_eq!(closing(&chat.host).await, "hub_stopping");
}

#[tokio::test]
async fn bulk_goes_both_ways_at_once_beside_a_device_that_has_stopped_reading() {
    let (_hub, host, _, laptop) = trio("").await;
    std::fs::File::create(host.path("work/large")).unwrap().set_len(1 << 30).unwrap();
    let source = format!(":{}", host.path("work/large").display());
    let mut stalled = laptop.command(&["--host", "desk", "cp", &source, "large"]).spawn().unwrap();
    eventually("it has begun", || {
        files(&laptop.path("")).iter().any(|it| it.extension().is_some_and(|it| it == "part"))
    })
    .await;
    rustix::process::kill_process(rustix::process::Pid::from_child(&stalled), Signal::STOP).unwrap();

    let work = workspace(&laptop).await;
    let both_ways = async |name: usize| {
        let begun = work
            .call("transfer.upload", json!({"path": name.to_string(), "size": 1 << 30, "source": ""}))
            .await;
        let (mut up, _progress) =
            work.host.duplex::<Value>("transfer.write", json!({"transfer": begun["id"]})).await.unwrap();
        let mut down =
            work.host.watch::<Value>("transfer.download", work.with(json!({"path": "large"}))).await.unwrap();
        let downloading = async {
            for _ in 0..64 {
                down.piece().await.unwrap().unwrap();
            }
        };
        tokio::join!(up.bytes(vec![1; 4 << 20]), downloading).0.unwrap();
    };
    futures_util::future::join_all((0..16).map(both_ways)).await;
    stalled.kill().and(stalled.wait()).unwrap();
}
