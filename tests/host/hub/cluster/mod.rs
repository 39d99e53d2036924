//! Two nodes of one hub, on a real PostgreSQL and a real NATS.

mod cost;
mod lossy;
mod moving;
mod outages;
mod routing;
mod services;

use futures_util::SinkExt;

use super::{fake_host::*, *};
use services::Service;

/// Hosts are given to the first node and devices to the second. Both are signed in to one account.
struct Cluster {
    first: Hub,
    second: Hub,
    nats: Service,
    postgres: Service,
}

fn config(more: &str, postgres: &str, nats: &str) -> String {
    let common = "public_url = 'https://hub.example'\nattempts_per_minute = 1000000";
    format!("{METRICS}\n{common}\n{more}\n[hub.cluster]\npostgres = '{postgres}'\nnats = ['{nats}']")
}

impl Cluster {
    async fn start(more: &str) -> Self {
        let postgres = Service::postgres();
        let nats = Service::nats();
        let config = config(more, &postgres.url, &nats.url);
        Self { first: Hub::start(&config).await, second: Hub::start(&config).await, nats, postgres }
    }

    /// A host with its key, and a command line that is paired with it.
    async fn pair(&self) -> (Rig, Value, Rig) {
        let host = Rig::start("");
        let key = self.first.enroll(&host).await;
        let laptop = self.second.laptop(&host).await;
        (host, key, laptop)
    }
}

/// Retries until the host can be reached again.
async fn reach(laptop: &Rig) -> daymark::Controller {
    let began = std::time::Instant::now();
    loop {
        match laptop.desk().await {
            Ok(tunnel) => return tunnel,
            Err(error) => assert!(began.elapsed() < TIMEOUT, "{error}"),
        }
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    }
}

/// Asserts that a frame gets from one socket to the other.
async fn pass(from: &mut Socket, to: &mut Socket) {
    from.send(Message::binary("frame")).await.unwrap();
    assert_eq!(to.next().await.unwrap().unwrap(), Message::binary("frame"));
}
