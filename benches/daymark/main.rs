//! `cargo bench`, or `cargo bench -- NAME…` for some. Each measures the release binary on loopback,
//! and prints its figures beside their targets. `docs/performance.md` has the method.

mod agent;
mod browser;
mod bulk;
mod checkpoints;
mod conversations;
mod feeds;
mod forward;
mod hub;
mod log;
mod replay;
mod restart;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/host/rig/mod.rs"]
mod rig;
mod search;
mod sshd;
mod start;
mod stores;
mod terminals;
mod transfers;
mod ttyd;

use futures_util::{FutureExt, future::LocalBoxFuture};

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let names: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    if names == [agent::NAME] {
        return agent::run();
    }
    let all: [(&str, LocalBoxFuture<()>); _] = [
        ("start", start::run().boxed_local()),
        ("open", conversations::open().boxed_local()),
        ("output", conversations::output().boxed_local()),
        ("restart", restart::run().boxed_local()),
        ("send", log::send().boxed_local()),
        ("events", log::throughput().boxed_local()),
        ("beside", log::beside().boxed_local()),
        ("size", log::size().boxed_local()),
        ("disk", log::disk().boxed_local()),
        ("search", search::run().boxed_local()),
        ("terminal", terminals::run().boxed_local()),
        ("cp", transfers::copy().boxed_local()),
        ("forward", forward::run().boxed_local()),
        ("mixed", transfers::echo_during_upload().boxed_local()),
        ("cuts", bulk::through_cuts().boxed_local()),
        ("stage", bulk::stage().boxed_local()),
        ("checkpoints", checkpoints::run().boxed_local()),
        ("folder", bulk::folder().boxed_local()),
        ("message", bulk::largest_message().boxed_local()),
        ("feeds", feeds::run().boxed_local()),
        ("browser", browser::run().boxed_local()),
        ("relay", hub::throughput().boxed_local()),
        ("tunnels", hub::idle().boxed_local()),
        ("replay", replay::run().boxed_local()),
        ("mailbox", async { replay::record() }.boxed_local()),
    ];
    let known = all.each_ref().map(|(name, _)| *name);
    assert!(names.iter().all(|name| known.contains(&name.as_str())), "the benchmarks are {known:?}");
    for (name, benchmark) in all {
        if names.is_empty() || names.iter().any(|wanted| wanted == name) {
            println!("\n== {name}");
            benchmark.await;
        }
    }
}

/// The value that `share` of the samples are at or under.
fn percentile(samples: &[f64], share: f64) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[((sorted.len() as f64 * share).ceil() as usize).max(1) - 1]
}

fn millis(since: std::time::Instant) -> f64 {
    since.elapsed().as_secs_f64() * 1000.0
}

fn report(what: &str, value: f64, unit: &str) {
    println!("{what:<58}{value:>9.2} {unit}");
}

fn at_most(what: &str, value: f64, unit: &str, target: f64) {
    report(
        what,
        value,
        &format!("{unit:<6} at most {target}: {}", if value <= target { "met" } else { "MISSED" }),
    );
}

fn at_least(what: &str, value: f64, unit: &str, target: f64) {
    report(
        what,
        value,
        &format!("{unit:<6} at least {target}: {}", if value >= target { "met" } else { "MISSED" }),
    );
}
