//! Makes changes idempotent by caching their recent results in memory. The log's receipts cover only changes
//! that wrote events. This cache also covers a git commit, a rename, or a cancel that found nothing to do,
//! but it does not survive a restart.

use std::{num::NonZeroUsize, sync::Arc};

use lru::LruCache;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::value::RawValue;
use tokio::sync::OnceCell;

use super::{Result, failures::internal};
use crate::{
    events::{CommandId, Digest},
    protocol::Failure,
    runtime::Error,
};

const CAPACITY: NonZeroUsize = NonZeroUsize::new(1024).unwrap();

type Slot = (Digest, Arc<OnceCell<Box<RawValue>>>);

pub struct Receipts(Mutex<LruCache<CommandId, Slot>>);

impl Default for Receipts {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(CAPACITY)))
    }
}

impl Receipts {
    /// Runs `change` unless its id already has a result. A repeat that arrives while it runs waits for that
    /// result.
    pub async fn once<T: Serialize>(
        &self,
        (id, digest): (CommandId, Digest),
        change: impl Future<Output = Result<T>>,
    ) -> Result<Box<RawValue>> {
        let (known, result) = {
            let mut receipts = self.0.lock();
            let slot = receipts.get_or_insert_mut(id, || (digest, Arc::default()));
            // The id of a change that failed may be used again for different content.
            if !slot.1.initialized() && Arc::strong_count(&slot.1) == 1 {
                slot.0 = digest;
            }
            slot.clone()
        };
        if known != digest {
            return Err(Error::<Failure>::Reused.into());
        }
        result
            .get_or_try_init(|| async { serde_json::value::to_raw_value(&change.await?).map_err(internal) })
            .await
            .cloned()
    }

    /// Waits for the change with this id if it is running. Unless it succeeded, the id is refused from then on.
    pub async fn retire(&self, id: CommandId) {
        let (_, result) = self.0.lock().get_or_insert(id, Slot::default).clone();
        let refuse = || async {
            // No request has this digest.
            if let Some((digest, _)) = self.0.lock().peek_mut(&id) {
                *digest = Digest::default();
            }
            RawValue::NULL.to_owned()
        };
        result.get_or_init(refuse).await;
    }
}

#[tokio::test]
async fn the_last_1024_are_remembered() {
    let receipts = Receipts::default();
    let run = async |id, result: &str| {
        let change = (CommandId(uuid::Uuid::from_u128(id)), Digest::default());
        receipts.once(change, async { Ok(result) }).await.unwrap().get().to_owned()
    };
    for id in 0..1024 {
        run(id, "first").await;
    }
    assert_eq!(run(0, "again").await, r#""first""#);
    run(1024, "first").await;
    assert_eq!(run(1, "again").await, r#""again""#);
}
