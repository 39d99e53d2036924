//! Recovery at start-up.

use futures_util::{StreamExt, stream};

use crate::{
    actors::Registries,
    events::StreamId,
    store::{self, Store},
};

/// Streams that are recovered at once.
const CONCURRENCY: usize = 64;

/// Loads the actor of each unfinished stream, which runs its recovery and schedules its deadline.
/// A stream that cannot be read is left as it is, and the others go on.
pub async fn run(registries: &Registries, store: &Store) -> store::Result<()> {
    let unfinished = store.read(|view| view.unfinished()).await?;
    stream::iter(unfinished).for_each_concurrent(CONCURRENCY, |stream| recover(registries, stream)).await;
    Ok(())
}

async fn recover(registries: &Registries, stream: StreamId) {
    if let Some(actors) = registries.of_kind(stream.kind)
        && let Err(error) = actors.load(stream).await
    {
        tracing::error!("cannot recover {stream}: {error}");
    }
}
