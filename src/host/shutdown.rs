//! The steps of shutting down. Each kind of actor declares what happens to it.

use std::time::Duration;

use futures_util::future::join;
use tokio::time::timeout;

use super::{Host, Stop};

/// Timeout for each shutdown step. The next start recovers anything unfinished.
const STEP_TIMEOUT: Duration = Duration::from_secs(3);

impl Host {
    /// Closes the tunnels, records each running turn as interrupted, and ends the agents and browsers.
    pub async fn stop(&self, stop: Stop) {
        // Closing the tunnels resumes every paused actor, and its queued commands must not start a turn.
        self.actors.refuse_new_work();
        self.admission.context.stopping.cancel();
        self.admission.connections.close();
        let _ = timeout(STEP_TIMEOUT, self.admission.connections.wait()).await;
        let _ = timeout(STEP_TIMEOUT, self.actors.interrupt()).await;
        if stop == Stop::ForGood {
            let _ = timeout(STEP_TIMEOUT, self.actors.end_detached_work(&self.store)).await;
        }
        let _ = timeout(STEP_TIMEOUT, join(self.agents.drained(), self.browsers.stop())).await;
    }
}
