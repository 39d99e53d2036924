//! Erases the streams of finished tunnels and unused tickets once they are old. Accounts never expire.

use std::{mem::take, sync::Arc, time::Duration};

use chrono::Utc;
use futures_util::TryStreamExt;
use tokio::time::sleep;

use super::HubLog;
use crate::{
    events::{Time, relay::Relay, retention::MAX_NAMED},
    store::{Error, Fold, Result},
};

/// Delay before the first round. A round reads the end of every stream, which would slow start-up.
const FIRST_DELAY: Duration = Duration::from_secs(60);
const INTERVAL: Duration = Duration::from_secs(3600);

/// Expires the streams that have been idle for `lifetime`, for as long as the hub runs.
pub async fn run(hub_log: Arc<dyn HubLog>, lifetime: Duration) {
    sleep(lifetime.min(FIRST_DELAY)).await;
    loop {
        if let Err(error) = expire(&*hub_log, Utc::now() - lifetime).await {
            tracing::error!("cannot expire streams for now: {error}");
        }
        sleep(lifetime.min(INTERVAL)).await;
    }
}

async fn expire(hub_log: &dyn HubLog, before: Time) -> Result<()> {
    let mut idle = hub_log.idle_relays(before);
    let mut batch = Vec::new();
    while let Some((stream, head)) = idle.try_next().await? {
        let mut fold = Fold::<Relay>::new(stream);
        match fold.catch_up(hub_log).await {
            Err(error @ Error::Damaged(_)) => tracing::error!("cannot expire {stream}: {error}"),
            Err(error) => return Err(error),
            Ok(()) if fold.revision == head && fold.state.is_finished(Utc::now()) => {
                batch.push((stream, head))
            }
            Ok(()) => {}
        }
        if batch.len() == MAX_NAMED {
            hub_log.erase_relays(take(&mut batch)).await?;
        }
    }
    if batch.is_empty() { Ok(()) } else { hub_log.erase_relays(batch).await }
}
