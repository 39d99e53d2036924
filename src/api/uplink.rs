//! The handlers' side of the host's connection to its hub. `host::uplink` is the other side.

use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::task::TaskTracker;
use url::Url;

use super::{Result, failures::internal};
use crate::protocol::admin::HubStatus;

/// Asks the uplink to read the enrollment again. The uplink sends the outcome back on it.
pub type ReloadRequest = oneshot::Sender<anyhow::Result<()>>;

#[derive(Clone)]
pub struct UplinkHandle {
    /// `None` while the host is not enrolled.
    pub status: watch::Receiver<Option<HubStatus>>,
    /// Tracks the running changes that came through the hub, so that a revocation can wait for them.
    pub changes: TaskTracker,
    pub reloads: mpsc::Sender<ReloadRequest>,
}

impl UplinkHandle {
    /// The hub's public address, which invitations point at when the host has one.
    pub(super) fn url(&self) -> Option<Url> {
        self.status.borrow().as_ref()?.url.as_ref()?.parse().ok()
    }

    pub(super) async fn reload(&self) -> Result {
        let (request, outcome) = oneshot::channel();
        self.reloads.send(request).await.map_err(internal)?;
        outcome.await.map_err(internal)?.map_err(|error| internal(format!("{error:#}.")))
    }
}
