//! Polls PostgreSQL for accounts that other nodes have changed, and for nodes that have died.
//! It does not use NATS, so a message that NATS loses cannot hide a revocation.

use std::{sync::Arc, time::Duration};

use futures_util::{StreamExt, stream};
use tokio::{
    sync::Notify,
    time::{Instant, sleep, sleep_until, timeout},
};
use uuid::Uuid;

use super::database::Database;
use crate::{
    config::hub::ClusterConfig,
    drivers::net::Net,
    events::{AccountId, StreamId},
    hub::Hub,
    runtime,
    store::{Error, Result},
};

const POLL_EVERY: Duration = Duration::from_millis(500);
const RENEW_EVERY: Duration = Duration::from_secs(2);
const RECOVER_EVERY: Duration = Duration::from_secs(60);
/// A silent node counts as dead this long after it would have closed its own tunnels.
const MARGIN: Duration = Duration::from_secs(5);
/// How many accounts are reloaded concurrently.
const MAX_REFRESHES: usize = 64;

/// The cursor is a PostgreSQL snapshot, because transactions do not commit in the order of their ids.
/// The upper bound excludes transaction ids from another server, which restored rows can carry.
const CHANGES: &str = "
    select pg_current_snapshot()::text, array(
        select stream from daymark.streams
        where stream like 'account/%'
            and written >= pg_snapshot_xmin($1::text::pg_snapshot)
            and written < pg_snapshot_xmax(pg_current_snapshot())
            and not pg_visible_in_snapshot(written, $1::text::pg_snapshot))";
const RENEW: &str = "
    insert into daymark.nodes values ($1, now() + make_interval(secs => $2))
    on conflict (node) do update set until = excluded.until";
const EXPIRE: &str = "delete from daymark.nodes where until < now() and node <> $1 returning node";

pub struct Poller {
    /// A separate pool, so that a burst of calls cannot delay the polling.
    database: Database,
    node: Uuid,
    grace: Duration,
    /// The initial cursor, taken before any account was read.
    start: String,
}

impl Poller {
    pub async fn begin(config: &ClusterConfig, net: &Net, node: Uuid) -> anyhow::Result<Self> {
        let database = Database::new(&config.postgres, net, 2)?;
        let start = database.client().await?.query_one("select pg_current_snapshot()::text", &[]).await?;
        let watch = Self { database, node, grace: config.grace_seconds, start: start.try_get(0)? };
        watch.renew().await?;
        Ok(watch)
    }

    pub async fn run(&self, hub: Arc<Hub>) {
        let ended = Notify::new();
        let renewing = async {
            loop {
                sleep(RENEW_EVERY).await;
                // Errors are ignored here, because `follow` reports them.
                if let Ok(true) = self.renew().await {
                    ended.notify_one();
                }
            }
        };
        // Recovery also runs periodically, in case the node that noticed a dead one died before recovering
        // it.
        let recovering = async {
            loop {
                let _ = timeout(RECOVER_EVERY, ended.notified()).await;
                let _ = hub.recover().await;
            }
        };
        tokio::join!(self.follow(&hub), renewing, recovering);
    }

    /// Renews this node's lease and removes expired ones. Returns true if another node has died.
    async fn renew(&self) -> Result<bool> {
        self.database.query(RENEW, &[&self.node, &(self.grace + MARGIN).as_secs_f64()]).await?;
        Ok(!self.database.query(EXPIRE, &[&self.node]).await?.is_empty())
    }

    async fn follow(&self, hub: &Hub) {
        let mut cursor = self.start.clone();
        let mut last = Instant::now();
        let mut failing = false;
        loop {
            let round = async {
                loop {
                    sleep(POLL_EVERY).await;
                    match self.refresh(hub, &cursor).await {
                        Ok(next) => break next,
                        Err(error) if !std::mem::replace(&mut failing, true) => tracing::warn!("{error}"),
                        Err(_) => {}
                    }
                }
            };
            let lapse = async {
                sleep_until(last + self.grace).await;
                tracing::error!("PostgreSQL is out of reach, so tunnels are closed until it is back");
                hub.in_sync.send_replace(false);
                std::future::pending().await
            };
            cursor = tokio::select! { biased; next = round => next, never = lapse => never };
            last = Instant::now();
            hub.in_sync.send_if_modified(|in_sync| !std::mem::replace(in_sync, true));
            if std::mem::take(&mut failing) {
                tracing::info!("PostgreSQL is back");
            }
        }
    }

    /// Reloads each account that has changed and is in use on this node. Returns the next cursor.
    async fn refresh(&self, hub: &Hub, cursor: &str) -> anyhow::Result<String> {
        let rows = self.database.query(CHANGES, &[&cursor]).await?;
        let [row] = &rows[..] else { anyhow::bail!("PostgreSQL gave no snapshot") };
        let changed =
            row.try_get::<_, Vec<&str>>(1)?.into_iter().filter_map(|it| it.parse::<StreamId>().ok());
        let in_use: Vec<_> =
            changed.filter(|it| hub.live_accounts.find(AccountId(it.id)).is_some()).collect();
        let reads = stream::iter(in_use).map(|account| hub.accounts.get(account).load());
        let mut reads = reads.buffer_unordered(MAX_REFRESHES);
        while let Some(read) = reads.next().await {
            // One account's failure must not block the others. If its mailbox is full, each queued message
            // reloads it.
            if let Err(runtime::Error::Store(error @ Error::Io(_))) = read {
                return Err(error.into());
            }
        }
        Ok(row.try_get(0)?)
    }
}
