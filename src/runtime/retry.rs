//! Steps that span several streams, and so cannot be one commit.

use std::{fmt::Display, time::Duration};

const RETRY_DELAY: Duration = Duration::from_secs(5);

/// Runs `step` until it succeeds, and logs each failure after the words `pending`.
///
/// The step must be idempotent. The caller starts it from durable state, so that it also runs again after
/// a crash.
pub async fn retry_until_done<E: Display, F: Future<Output = Result<(), E>>>(
    pending: &str,
    mut step: impl FnMut() -> F,
) {
    loop {
        match step().await {
            Ok(()) => return,
            Err(error) => tracing::warn!("{pending}: {error:#}"),
        }
        tokio::time::sleep(RETRY_DELAY).await;
    }
}
