//! Notices within seconds that a tunnel has gone silent.
//!
//! Silence alone does not tell a dead tunnel from a slow network or a busy host. So the watchdog tries a new
//! connection, and gives up on the tunnel only if the new one is answered first.

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

use crate::protocol::{
    Code,
    link::{Link, PING_EVERY},
};

const TICK: Duration = Duration::from_secs(1);
/// For this long after a call or a reply, more is likely to be due, so every silent tick leads to a ping.
const ACTIVE_FOR: Duration = Duration::from_secs(30);
const FIRST_PROBE_TIMEOUT: Duration = Duration::from_secs(4);
const LONGEST_PROBE_TIMEOUT: Duration = Duration::from_secs(16);

/// Runs until the link closes. `probe` returns whether the host answers on a new connection.
pub async fn run<F: Future<Output = bool>>(link: &Link, probe: impl Fn() -> F) {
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
        if last_active.elapsed() > ACTIVE_FOR && last_heard.elapsed() < PING_EVERY + 2 * TICK {
            continue;
        }
        let stays_silent = async |wait: Duration| {
            sleep(wait).await;
            link.traffic().heard == now.heard
        };
        link.ping();
        if !stays_silent(TICK.max(3 * link.round_trip())).await {
            continue;
        }
        if timeout(probe_timeout, probe()).await == Ok(true) && stays_silent(TICK / 2).await {
            return link.close(Code::TimedOut.because("The connection to the host went silent."));
        }
        probe_timeout = LONGEST_PROBE_TIMEOUT.min(2 * probe_timeout);
    }
}
