//! Hosts and devices that meet at a hub. Passkeys and GitHub need a browser, and are tested in `web/e2e`.

mod accounts;
mod machines;
mod tap;
mod tunnels;

use serde_json::Value;

use crate::rig::*;

/// A hub, an enrolled host with its key, and a command line that is paired with it through the hub.
async fn trio(config: &str) -> (Hub, Rig, Value, Rig) {
    let (hub, host) = (Hub::start(config).await, Rig::start(""));
    let (key, laptop) = (hub.enroll(&host).await, hub.laptop(&host).await);
    (hub, host, key, laptop)
}

async fn workspace(laptop: &Rig) -> Workspace {
    let host = laptop.desk().await.unwrap();
    Workspace { id: first(&host, "workspace.watch", serde_json::json!({})).await[0]["id"].take(), host }
}

/// The code with which a tunnel closes.
async fn closing(host: &daymark::Controller) -> String {
    let ending = async {
        let mut feed = host.watch::<Value>("workspace.watch", serde_json::json!({})).await?;
        while feed.next().await?.is_some() {}
        Ok::<_, daymark::Error>(())
    };
    ending.await.unwrap_err().code()
}
