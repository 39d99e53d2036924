//! The hub: accounts, their machines, and a relay between the two that sees only ciphertext.
//! It runs on the same store and runtime as a host, with a stream for each account and each tunnel.

mod accounts;
mod approvals;
pub mod audit;
mod backup;
#[cfg_attr(not(feature = "cluster"), path = "cluster/absent.rs")]
pub mod cluster;
pub mod expiry;
mod hub_log;
mod limits;
mod machines;
mod metrics;
mod own_account;
mod peers;
mod pending;
mod relay;
mod routes;
mod sign_in;
#[cfg(test)]
mod tests;

use std::{sync::Arc, time::Duration};

use futures_util::{FutureExt, StreamExt, stream};
use tokio::sync::{Semaphore, oneshot, watch};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use url::Url;

use crate::{
    config::hub::HubConfig,
    drivers::net::Net,
    events::{Digest, HubKind, Owner, StreamId},
    protocol::{Failure, noise::Wire},
    runtime::Registry,
};
use {
    accounts::{AccountActor, LiveAccounts},
    approvals::Approvals,
    backup::CurrentExport,
    limits::Limits,
    metrics::Metrics,
    pending::Pending,
    relay::RelayActor,
    sign_in::{Email, Github, Passkeys},
};

pub use {
    hub_log::HubLog,
    peers::{Peers, SingleNode},
};

const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(3);
/// How often unused accounts and rate-limit entries are dropped from memory.
const PRUNE_EVERY: Duration = Duration::from_secs(60);

type Result<T = (), E = Failure> = std::result::Result<T, E>;

pub struct Hub {
    config: HubConfig,
    /// The hub's address for browsers.
    url: Url,
    /// The digest of the token in the hub's data folder, which authorizes `shell` calls.
    shell: Digest,
    hub_log: Arc<dyn HubLog>,
    peers: Arc<dyn Peers>,
    /// False while this node has lost the cluster's database, and so could be missing a revocation.
    in_sync: watch::Sender<bool>,
    accounts: Arc<Registry<AccountActor>>,
    relays: Arc<Registry<RelayActor>>,
    live_accounts: Arc<LiveAccounts>,

    passkeys: Passkeys,
    github: Github,
    email: Email,
    approvals: Approvals,
    /// The tunnels that are waiting for their host to connect.
    calls: Pending<oneshot::Sender<Wire>>,
    export: CurrentExport,

    limits: Limits,
    metrics: Metrics,
    tunnels: Semaphore,
    connections: TaskTracker,
    stopping: CancellationToken,
}

impl Hub {
    /// Must run in an actix system.
    pub async fn start(
        hub_log: Arc<dyn HubLog>,
        peers: Arc<dyn Peers>,
        config: HubConfig,
        net: Net,
        url: Url,
        shell: Digest,
    ) -> anyhow::Result<Arc<Self>> {
        let live_accounts = Arc::<LiveAccounts>::default();
        let hub = Arc::new(Self {
            accounts: Registry::new(hub_log.clone(), live_accounts.clone()),
            relays: Registry::new(hub_log.clone(), ()),
            live_accounts,
            passkeys: Passkeys::new(&url),
            github: Github::new(net),
            email: Email::new(config.email.as_ref(), &url)?,
            approvals: Approvals::default(),
            calls: Pending::default(),
            export: CurrentExport::default(),
            in_sync: watch::Sender::new(true),
            limits: Limits::new(&config),
            metrics: Metrics::default(),
            tunnels: Semaphore::new(config.max_tunnels as usize),
            connections: TaskTracker::new(),
            stopping: CancellationToken::new(),
            config,
            url,
            shell,
            hub_log,
            peers,
        });
        hub.recover().await?;
        hub.peers.clone().serve(hub.clone());
        tokio::spawn(hub.clone().prune());
        Ok(hub)
    }

    /// Closes every tunnel and uplink with the reason `hub_stopping`.
    pub async fn stop(&self) {
        self.stopping.cancel();
        self.connections.close();
        let _ = tokio::time::timeout(SHUTDOWN_TIMEOUT, self.connections.wait()).await;
    }

    /// Records as closed the tunnels that a dead process left open.
    async fn recover(&self) -> crate::store::Result<()> {
        let abandoned = stream::iter(self.hub_log.abandoned().await?);
        let load = |stream: StreamId| match stream.kind.owner() {
            Owner::Hub(HubKind::Account) => self.accounts.get(stream).load().map(drop).boxed(),
            Owner::Hub(HubKind::Relay) => self.relays.get(stream).load().map(drop).boxed(),
            Owner::Host | Owner::Both => async {}.boxed(),
        };
        abandoned.map(load).buffer_unordered(256).count().await;
        Ok(())
    }

    async fn prune(self: Arc<Self>) {
        loop {
            tokio::time::sleep(PRUNE_EVERY).await;
            self.live_accounts.prune();
            self.limits.prune();
        }
    }
}
