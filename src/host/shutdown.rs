//! The steps of shutting down. Each kind of actor declares what happens to it.

use std::time::Duration;

use futures_util::future::join;
use tokio::time::timeout;

use super::{Host, Stop};

/// Timeout for each shutdown step. The next start recovers anything unfinished.
const STEP_TIMEOUT: Duration = Duration::from_secs(6);

/// How long the tunnels get to close. It is short because it depends on the network.
const TUNNEL_TIMEOUT: Duration = Duration::from_secs(3);

/// A browser gets several seconds to save its cookies. Its uploads and form text are removed only after that.
const BROWSER_TIMEOUT: Duration = Duration::from_secs(15);

/// How long a restart waits to record that idle agents end. One that is late is taken over like any other.
const EVICTION_TIMEOUT: Duration = Duration::from_secs(8);
/// How long it then waits for them to exit, which they also do without a host.
const EXIT_TIMEOUT: Duration = Duration::from_secs(1);

impl Host {
    /// Closes the tunnels and ends the browsers. Unless the host is restarting, it also records each running
    /// turn as interrupted, and ends the agents and terminals.
    pub async fn stop(&self, stop: Stop) {
        // Closing the tunnels resumes every paused actor, and its queued commands must not start a turn.
        self.actors.refuse_new_work();
        if stop == Stop::ToRestart {
            // The next host starts these again when they are needed, with its own config and environment.
            let _ = timeout(EVICTION_TIMEOUT, self.agents.end_idle()).await;
            let _ = timeout(EXIT_TIMEOUT, self.keepers.ended()).await;
        }
        self.admission.context.stopping.cancel();
        self.admission.connections.close();
        let _ = timeout(TUNNEL_TIMEOUT, self.admission.connections.wait()).await;
        if stop == Stop::ToRestart {
            let _ = timeout(BROWSER_TIMEOUT, self.browsers.stop()).await;
            return;
        }
        let _ = timeout(STEP_TIMEOUT, self.actors.interrupt()).await;
        // The interrupted turns get their last snapshots now, before anyone edits the files.
        let finishing = &self.admission.services.turns.checkpoints.finishing;
        finishing.close();
        let _ = timeout(STEP_TIMEOUT, finishing.wait()).await;
        let _ = timeout(STEP_TIMEOUT, self.actors.end_detached_work(&self.store)).await;
        let agents = timeout(STEP_TIMEOUT, join(self.keepers.end_all(), self.agents.drained()));
        let _ = join(agents, timeout(BROWSER_TIMEOUT, self.browsers.stop())).await;
    }
}
