//! The periodic search for idle streams. Each kind of actor declares what then happens to them.

use std::{sync::Arc, time::Duration};

use chrono::Utc;
use tokio::time::sleep;

use crate::{actors::Registries, drivers::checkpoints::Checkpoints, store::Store};

/// Delay before the first search. A search reads the end of every stream, which would slow start-up.
const FIRST_DELAY: Duration = Duration::from_secs(60);
const INTERVAL: Duration = Duration::from_secs(3600);

/// Expires the streams that have been idle for `lifetime`, for as long as the host runs.
pub async fn run(registries: Registries, store: Store, lifetime: Duration) {
    sleep(lifetime.min(FIRST_DELAY)).await;
    loop {
        registries.expire(&store, Utc::now() - lifetime).await;
        sleep(lifetime.min(INTERVAL)).await;
    }
}

/// Erases the checkpoints that have expired or whose conversation is gone, for as long as the host runs.
pub async fn checkpoints(checkpoints: Arc<Checkpoints>, store: Store) {
    let is_deleted = move |id| {
        let store = store.clone();
        async move { matches!(store.read(move |view| view.listing(id)).await, Ok(None)) }
    };
    checkpoints.keep_sweeping(is_deleted).await
}
