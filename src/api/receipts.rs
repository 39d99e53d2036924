//! Makes changes idempotent by caching their recent results in memory. The log's receipts cover only changes
//! that wrote events. This cache also covers a git commit, a rename, or a cancel that found nothing to do,
//! but it does not survive a restart.

use std::sync::Arc;

use indexmap::IndexMap;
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

const CAPACITY: usize = 1024;

type Slot = (Digest, Arc<OnceCell<Box<RawValue>>>);

#[derive(Default)]
pub struct Receipts(Mutex<IndexMap<CommandId, Slot>>);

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
            let excess = receipts.len().saturating_sub(CAPACITY);
            receipts.drain(..excess);
            let slot = receipts.entry(id).or_insert_with(|| (digest, Arc::default()));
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
        let (_, result) = self.0.lock().entry(id).or_default().clone();
        let refuse = || async {
            // No request has this digest.
            self.0.lock().entry(id).and_modify(|(digest, _)| *digest = Digest::default());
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
    assert_eq!(run(0, "again").await, r#""again""#);
}
