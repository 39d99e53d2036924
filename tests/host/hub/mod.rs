//! Hosts and devices that meet at a hub. Passkeys and GitHub need a browser, and are tested in `web/e2e`.

mod accounts;
#[cfg(feature = "cluster")]
mod cluster;
mod expiry;
mod fake_host;
mod limit_tests;
mod machines;
mod metrics;
mod tap;
mod tunnels;

use futures_util::StreamExt;
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async, tungstenite::Message};

use crate::rig::*;

/// A hub, an enrolled host with its key, and a command line that is paired with it through the hub.
async fn trio(config: &str) -> (Hub, Rig, Value, Rig) {
    let hub = Hub::start(config).await;
    let host = Rig::start("");
    let key = hub.enroll(&host).await;
    let laptop = hub.laptop(&host).await;
    (hub, host, key, laptop)
}

async fn workspace(laptop: &Rig) -> Workspace {
    let host = laptop.desk().await.unwrap();
    Workspace { id: first(&host, "workspace.watch", json!({})).await[0]["id"].take(), host }
}

/// The code with which a tunnel closes.
async fn closing(host: &daymark::Controller) -> String {
    let ending = async {
        let mut feed = host.watch::<Value>("workspace.watch", json!({})).await?;
        while feed.next().await?.is_some() {}
        Ok::<_, daymark::Error>(())
    };
    ending.await.unwrap_err().code()
}

/// Waits for the record of a tunnel's end, which the hub writes while it closes the sockets.
async fn until_logged_closed(hub: &Hub, wanted: impl Fn(&Value) -> bool) {
    eventually("the tunnel is logged as closed", || hub.audit("tunnel_closed").iter().any(&wanted)).await;
}

type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

async fn dial(hub: &Hub, route: &str) -> Socket {
    connect_async(format!("ws://{}/{route}", hub.rig.listen)).await.unwrap().0
}

async fn ticket(hub: &Hub, host: &Value) -> String {
    format!("tunnel?ticket={}", string(&hub.call("ticket.create", json!({"host": host})).await["ticket"]))
}

async fn close_reason(mut socket: Socket) -> String {
    loop {
        if let Message::Close(frame) = socket.next().await.unwrap().unwrap() {
            return frame.unwrap().reason.to_string();
        }
    }
}
