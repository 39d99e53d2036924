//! The connection to core NATS, which stores nothing: a message reaches a node only while that node
//! subscribes.

use std::{
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use anyhow::{Context, ensure};
use async_nats::{Client, ConnectOptions, Event, RequestErrorKind, ServerAddr, connection::State};
use percent_encoding::percent_decode_str;
use tokio::{sync::watch, time::timeout};
use url::Url;

use crate::{
    drivers::net::Net,
    hub::{Result, metrics::Report},
    protocol::{Code, Failure},
};

/// Timeout for NATS to accept a message, and for a node to answer a request that needs no work.
pub const TIMEOUT: Duration = Duration::from_secs(10);
/// The client disconnects from a server that misses three pings.
const PING_EVERY: Duration = Duration::from_secs(5);
/// How many messages may be queued on one subscription. Further messages are lost.
const BACKLOG: usize = 1024;
/// The smallest `max_payload` that fits a call of 64 KiB escaped in JSON.
const MIN_PAYLOAD: usize = 256 << 10;

pub struct Bus {
    pub client: Client,
    /// Counts the times that the connection was lost.
    pub disconnects: watch::Receiver<u64>,
    /// Counts the pipes that were closed because a message was lost.
    pub gaps: AtomicU64,
}

impl Bus {
    pub async fn connect(addresses: &[String], net: &Net) -> anyhow::Result<Self> {
        const FORM: &str = "hub.cluster.nats should read like [\"tls://NAME:PASSWORD@nats.example:4222\"]";
        let (broken, disconnects) = watch::channel(0);
        let mut options = ConnectOptions::new()
            .name("daymark hub")
            .ping_interval(PING_EVERY)
            .request_timeout(None)
            .subscription_capacity(BACKLOG)
            .reconnect_delay_callback(|attempts| {
                Duration::from_millis(100 * (attempts as u64).clamp(1, 11) - 100)
            })
            .event_callback(move |event| {
                match event {
                    Event::Connected => tracing::info!("connected to NATS"),
                    Event::Disconnected => {
                        tracing::warn!(
                            "NATS is out of reach, so tunnels between nodes are closed until it is back"
                        );
                        broken.send_modify(|count| *count += 1);
                    }
                    Event::ServerError(error) => tracing::warn!("NATS says: {error}"),
                    _ => {}
                }
                std::future::ready(())
            });
        let mut servers = Vec::new();
        for address in addresses {
            let url = Url::parse(address)
                .ok()
                .filter(|url| matches!(url.scheme(), "nats" | "tls") && url.has_host());
            let mut url = url.context(FORM)?;
            let plain = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
            options = match (url.username(), url.password()) {
                ("", None) => options,
                (token, None) => options.token(plain(token)),
                (name, Some(password)) => options.user_and_password(plain(name), plain(password)),
            };
            // Remove the credentials, because the client logs the addresses that it is given.
            let _ = url.set_username("");
            let _ = url.set_password(None);
            servers.push(ServerAddr::from_url(url).context(FORM)?);
        }
        ensure!(!servers.is_empty(), FORM);
        if servers.iter().any(ServerAddr::tls_required) {
            options = options.tls_client_config((*net.tls_config(true)?).clone());
        }
        let connected = options.connect(servers).await;
        let client =
            connected.map_err(|why| anyhow::anyhow!("Cannot use the server of hub.cluster.nats: {why}"))?;
        ensure!(client.max_payload() >= MIN_PAYLOAD, "The NATS server needs a max_payload of 256KB or more.");
        Ok(Self { client, disconnects, gaps: AtomicU64::new(0) })
    }

    pub fn is_connected(&self) -> bool {
        self.client.connection_state() == State::Connected
    }

    /// Sends a request and waits for the reply. Returns `None` if the subject has no subscriber.
    pub async fn request(
        &self,
        subject: String,
        body: Vec<u8>,
        time_limit: Duration,
    ) -> Result<Option<bytes::Bytes>> {
        let mut disconnects = self.disconnects.clone();
        disconnects.mark_unchanged();
        if !self.is_connected() {
            return Err(nodes_unreachable());
        }
        tokio::select! {
            reply = timeout(time_limit, self.client.request(subject, body.into())) => match reply {
                Ok(Ok(reply)) => Ok(Some(reply.payload)),
                Ok(Err(error)) if error.kind() == RequestErrorKind::NoResponders => Ok(None),
                _ => Err(nodes_unreachable()),
            },
            _ = disconnects.changed() => Err(nodes_unreachable()),
        }
    }

    /// Waits until the server has processed everything sent so far, or is unreachable. The client's `flush`
    /// does not wait for the server, so this sends a request that has no subscriber, which the server
    /// refuses in order.
    pub async fn wait_for_server(&self) {
        let _ = self.request("daymark.nobody".into(), Vec::new(), TIMEOUT).await;
    }

    pub fn report(&self, to: &mut Report) {
        to.add("nats_up", "Whether NATS is connected.", self.is_connected().into());
        to.add(
            "nats_breaks_total",
            "Times that the connection to NATS was lost.",
            *self.disconnects.borrow(),
        );
        to.add("nats_gaps_total", "Tunnels closed because NATS lost a message.", self.gaps.load(Relaxed));
    }
}

pub fn nodes_unreachable() -> Failure {
    Code::Disconnected.because("Two nodes of the hub cannot reach each other just now.")
}
