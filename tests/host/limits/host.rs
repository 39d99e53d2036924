//! Limits on connections, calls, terminals and uploads.

use daymark::Controller;
use futures_util::{
    FutureExt,
    future::{join_all, select_all},
};
use rustix::process::Signal;
use serde_json::{Value, json, value::RawValue};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};
use uuid::Uuid;

use super::padded;
use crate::rig::*;

fn raw(object: Value, bytes: usize) -> Box<RawValue> {
    RawValue::from_string(padded(object, bytes)).unwrap()
}

#[tokio::test]
async fn requests_and_calls() {
    let rig = Rig::start("");
    let work = rig.workspace().await;
    let host = rig.controller().await;
    let around = json!({"method": "host.status", "id": Uuid::nil(), "params": {}}).to_string().len() - 2;
    let status = |bytes| work.host.call::<Value>("host.status", raw(json!({}), bytes - around));
    status(16 << 20).await.unwrap();
    assert_eq!(status((16 << 20) + 1).await.unwrap_err().code(), "too_large");

    let mut feeds = Vec::new();
    for _ in 0..256 {
        feeds.push(host.watch::<Value>("hub.watch", json!({})).await.unwrap());
    }
    assert!(join_all(feeds.iter_mut().map(|feed| feed.next())).await.iter().all(Result::is_ok));
    assert_eq!(host.call::<Value>("host.status", json!({})).await.unwrap_err().code(), "overloaded");

    // An address that is short enough gets as far as the list of push services.
    for (bytes, code) in [(4096, "forbidden"), (4097, "bad_request")] {
        for field in ["endpoint", "page"] {
            let address = "http://127.0.0.1/";
            let mut params = json!({"endpoint": address, "page": address, "p256dh": "", "auth": ""});
            params[field] = format!("{address:x<bytes$}").into();
            assert_eq!(work.host.call::<Value>("push.subscribe", params).await.unwrap_err().code(), code);
        }
    }
}

#[tokio::test]
async fn handshakes() {
    let rig = Rig::start("");
    let address = rig.address();
    let mut silent = Vec::new();
    let upgrade = format!(
        "GET /tunnel HTTP/1.1\r\nHost: {address}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\
         Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
    );
    for _ in 0..257 {
        let mut socket = TcpStream::connect(&address).await.unwrap();
        socket.write_all(upgrade.as_bytes()).await.unwrap();
        socket.read_u8().await.unwrap();
        silent.push(async move { socket.read_to_end(&mut Vec::new()).await }.boxed());
    }
    let (_, _, waiting) = select_all(silent).await;
    assert!(Controller::local(&rig.path("data")).await.is_err());
    assert!(select_all(waiting).now_or_never().is_none(), "only one is refused");
}

#[tokio::test]
async fn terminals() {
    let mut rig = Rig::start("");
    let work = rig.workspace().await;
    let mut ended = Vec::new();
    let listed = async |ids: &[String], state: &str| {
        let shown =
            |all: &Value| pluck(&list(all), "id") == ids && list(all).iter().all(|it| it["state"] == state);
        until(&work.host, "terminal.list", json!({}), shown).await;
    };
    for _ in 0..17 {
        ended.push(work.terminal("true").await);
        listed(&ended[ended.len().saturating_sub(16)..], "ended").await;
    }

    let cat = work.with(json!({"command": ["cat"], "size": {"cols": 80, "rows": 24}}));
    let opened = join_all((0..65).map(|_| work.host.call::<Value>("terminal.open", &cat))).await;
    let refusals: Vec<_> = opened.iter().filter_map(|it| Some(it.as_ref().err()?.code())).collect();
    assert_eq!(refusals, ["overloaded"]);
    let running: Vec<_> = opened.iter().flatten().map(|it| &it["id"]).collect();

    let attach = |writer| json!({"terminal": running[0], "writer": Uuid::from_u128(writer)});
    for writer in 0..257 {
        first(&work.host, "terminal.attach", attach(writer)).await;
    }
    for (writer, typed) in [(1, json!(0)), (0, Value::Null)] {
        assert_eq!(first(&work.host, "terminal.attach", attach(writer)).await["typed"], typed);
    }

    let (mut input, mut events) = work.host.duplex::<Value>("terminal.attach", attach(0)).await.unwrap();
    let resize = |bytes| raw(json!({"type": "resize", "size": {"cols": 99, "rows": 9}}), bytes);
    input.message(&resize(128 << 10)).await.unwrap();
    while events.next().await.unwrap().unwrap()["size"]["cols"] != 99 {}
    let _ = input.message(&resize((128 << 10) + 1)).await;
    let refusal = loop {
        if let Err(error) = events.next().await.map(Option::unwrap) {
            break error;
        }
    };
    assert_eq!(refusal.code(), "too_large");
    rig.stop(Signal::TERM);
}

#[tokio::test]
async fn unfinished_uploads() {
    let rig = Rig::start("");
    let work = rig.workspace().await;
    let upload = |number: usize| json!({"path": number.to_string(), "size": 1, "source": ""});
    let twice = join_all([0; 2].map(|number| work.call("transfer.upload", upload(number)))).await;
    assert_eq!(twice[0]["id"], twice[1]["id"]);
    let mut refusals = Vec::new();
    for first in (1..1001).step_by(100) {
        let begin = |number| work.host.call::<Value>("transfer.upload", work.with(upload(number)));
        let begun = join_all((first..first + 100).map(begin)).await;
        refusals.extend(begun.iter().filter_map(|it| Some(it.as_ref().err()?.code())));
    }
    assert_eq!(refusals, ["overloaded"]);
}
