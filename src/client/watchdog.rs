//! Notices within seconds that a tunnel has gone silent.
//!
//! Silence alone does not tell a dead tunnel from a slow network or a busy host. So the watchdog tries a new
//! connection, and gives up on the tunnel only if the new one is answered first. Even then the tunnel might have
//! recovered, so the watchdog acts only for a caller that can reconnect and carry on.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, sleep, timeout};

use crate::protocol::{
    Code,
    link::{Link, PING_EVERY},
};

const TICK: Duration = Duration::from_secs(1);
/// For this long after a call or a reply, more is likely to be due, so every silent tick leads to a ping.
const ACTIVE_FOR: Duration = Duration::from_secs(30);
/// A round trip that was measured across a stall says little about the next.
const LONGEST_ROUND_TRIP: Duration = Duration::from_secs(2);
const FIRST_PROBE_TIMEOUT: Duration = Duration::from_secs(4);
const LONGEST_PROBE_TIMEOUT: Duration = Duration::from_secs(16);

/// While this lives, its tunnel is closed within seconds of going silent. See [`super::Controller::watch_silence`].
#[must_use]
#[derive(Clone, Default)]
pub struct SilenceWatch(Arc<()>);

impl SilenceWatch {
    /// The tunnel and the watchdog hold one each.
    fn is_wanted(&self) -> bool {
        Arc::strong_count(&self.0) > 2
    }
}

/// Runs until the link closes. `probe` returns whether the host answers on a new connection.
pub async fn run<F: Future<Output = bool>>(link: &Link, watch: &SilenceWatch, probe: impl Fn() -> F) {
    let mut seen = link.traffic();
    let mut last_heard = Instant::now();
    let mut last_active = Instant::now();
    let mut probe_timeout = FIRST_PROBE_TIMEOUT;
    while timeout(TICK, link.closed()).await.is_err() {
        let now = link.traffic();
        let before = std::mem::replace(&mut seen, now);
        if now.data != before.data {
            last_active = Instant::now();
        }
        if now.heard != before.heard {
            last_heard = Instant::now();
            probe_timeout = FIRST_PROBE_TIMEOUT;
            continue;
        }
        let is_idle = last_active.elapsed() > ACTIVE_FOR && last_heard.elapsed() < PING_EVERY + 2 * TICK;
        if is_idle || !watch.is_wanted() {
            continue;
        }
        let stays_silent = async |wait: Duration| {
            sleep(wait).await;
            link.traffic().heard == now.heard
        };
        link.ping();
        if !stays_silent(TICK.max(3 * link.round_trip().min(LONGEST_ROUND_TRIP))).await {
            continue;
        }
        if timeout(probe_timeout, probe()).await == Ok(true) && stays_silent(TICK).await && watch.is_wanted()
        {
            return link.close(Code::TimedOut.because("The connection to the host went silent."));
        }
        probe_timeout = LONGEST_PROBE_TIMEOUT.min(2 * probe_timeout);
    }
}
