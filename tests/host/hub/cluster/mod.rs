//! Two nodes of one hub, on a real PostgreSQL and a real NATS.

mod cost;
mod lossy;
mod moving;
mod outages;
mod routing;
mod services;

use futures_util::SinkExt;
use tokio_tungstenite::tungstenite::ClientRequestBuilder;

use super::*;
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
        let (postgres, nats) = (Service::postgres(), Service::nats());
        let config = config(more, &postgres.url, &nats.url);
        Self { first: Hub::start(&config).await, second: Hub::start(&config).await, nats, postgres }
    }

    /// A host with its key, and a command line that is paired with it.
    async fn pair(&self) -> (Rig, Value, Rig) {
        let host = Rig::start("");
        let (key, laptop) = (self.first.enroll(&host).await, self.second.laptop(&host).await);
        (host, key, laptop)
    }
}

/// Tries until the way is open again.
async fn reach(laptop: &Rig) -> daymark::Controller {
    let began = std::time::Instant::now();
    loop {
        match laptop.desk().await {
            Ok(tunnel) => return tunnel,
            Err(error) => assert!(began.elapsed() < PATIENCE, "{error}"),
        }
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    }
}

/// A host as far as a hub can tell: a key, a credential and a socket.
struct Puppet {
    key: Value,
    token: String,
}

impl Puppet {
    /// It asks at one node, and is approved at the other.
    async fn enroll(asked: &Hub, approving: &Hub, number: usize) -> Self {
        let key = json!(format!("{number:064x}"));
        let begun = asked.call("approval.begin", json!({"name": "puppet", "host": key})).await;
        let answer = approving.call("approval.answer", json!({"code": begun["code"], "approve": true}));
        let (claimed, _) =
            tokio::join!(approving.call("approval.claim", json!({"flow": begun["flow"]})), answer);
        Self { key, token: string(&claimed["token"]) }
    }

    async fn uplink(&self, node: &Hub) -> Socket {
        let address = format!("ws://{}/uplink?host={}", node.rig.listen, string(&self.key));
        let request = ClientRequestBuilder::new(address.parse().unwrap());
        let request = request.with_header("authorization", format!("Bearer {}", self.token));
        let mut uplink = connect_async(request).await.unwrap().0;
        uplink.send(Message::binary(r#"{"type": "beat"}"#)).await.unwrap();
        assert!(hear(&mut uplink).await["type"] == "ready" && hear(&mut uplink).await["type"] == "beat");
        uplink
    }

    /// The device's socket and the host's.
    async fn tunnel(&self, uplink: &mut Socket, called: &Hub, answered: &Hub) -> (Socket, Socket) {
        let device = dial(called, &ticket(called, &self.key).await).await;
        (device, answer(uplink, answered).await)
    }
}

async fn hear(uplink: &mut Socket) -> Value {
    serde_json::from_slice(&uplink.next().await.unwrap().unwrap().into_data()).unwrap()
}

async fn answer(uplink: &mut Socket, node: &Hub) -> Socket {
    dial(node, &format!("answer?ticket={}", string(&hear(uplink).await["ticket"]))).await
}

/// Asserts that a frame gets from one socket to the other.
async fn pass(from: &mut Socket, to: &mut Socket) {
    from.send(Message::binary("frame")).await.unwrap();
    assert_eq!(to.next().await.unwrap().unwrap(), Message::binary("frame"));
}
