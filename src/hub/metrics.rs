//! This process's metrics, in Prometheus's text format. They name no account or host.

use std::{
    collections::BTreeMap,
    net::IpAddr,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use parking_lot::Mutex;
use tokio_util::task::TaskTracker;

use super::{Hub, Result};
use crate::{events::Digest, protocol::Code};

#[derive(Default)]
pub struct Metrics {
    // Each open connection holds a token of its tracker.
    pub uplinks: TaskTracker,
    pub tunnels: TaskTracker,
    pub bridges: TaskTracker,
    frames: AtomicU64,
    bytes: AtomicU64,
    closed: Tally,
    calls: Tally,
}

/// A count for each value of a label that has few values.
type Tally = Mutex<BTreeMap<String, u64>>;

#[derive(Default)]
pub struct Report(String);

impl Metrics {
    pub fn count_frame(&self, bytes: usize) {
        self.frames.fetch_add(1, Relaxed);
        self.bytes.fetch_add(bytes as u64, Relaxed);
    }

    pub fn count_closed(&self, code: Code) {
        *self.closed.lock().entry(code.to_string()).or_default() += 1;
    }

    pub fn count_call(&self, status: u16) {
        *self.calls.lock().entry(status.to_string()).or_default() += 1;
    }
}

impl Report {
    pub fn add(&mut self, name: &str, help: &str, value: u64) {
        self.write_header(name, help);
        self.0 += &format!("daymark_hub_{name} {value}\n");
    }

    fn add_tally(&mut self, name: &str, help: &str, label: &str, tally: &Tally) {
        self.write_header(name, help);
        for (key, value) in &*tally.lock() {
            self.0 += &format!("daymark_hub_{name}{{{label}=\"{key}\"}} {value}\n");
        }
    }

    fn write_header(&mut self, name: &str, help: &str) {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        self.0 += &format!("# HELP daymark_hub_{name} {help}\n# TYPE daymark_hub_{name} {kind}\n");
    }
}

impl Hub {
    pub(super) fn scrape(&self, bearer: Option<&str>, from: IpAddr) -> Result<String> {
        let off =
            || Code::NotFound.because("This hub serves no metrics. Set hub.metrics_token in its config.");
        // Compare digests, so that the timing reveals nothing about the token.
        let digest = |token: &str| Digest::of(&[token.as_bytes()]);
        if Some(digest(self.config.metrics_token.as_ref().ok_or_else(off)?)) != bearer.map(digest) {
            let wrong = Code::Forbidden.because("Metrics need hub.metrics_token as a bearer token.");
            return Err(self.limits.refusal(from, wrong));
        }
        let Metrics { uplinks, tunnels, bridges, frames, bytes, closed, calls } = &self.metrics;
        let mut report = Report::default();
        report.add("uplinks", "Hosts that are connected.", uplinks.len() as u64);
        report.add("tunnels", "Open tunnels whose device is connected here.", tunnels.len() as u64);
        report.add("bridges", "Open tunnels whose host alone is connected here.", bridges.len() as u64);
        report.add("frames_total", "Frames passed on.", frames.load(Relaxed));
        report.add("bytes_total", "Bytes in those frames.", bytes.load(Relaxed));
        report.add_tally("tunnels_closed_total", "Tunnels that have closed.", "code", closed);
        report.add_tally("calls_total", "Calls answered.", "status", calls);
        self.peers.report(&mut report);
        Ok(report.0)
    }
}
