//! `cargo bench`, or `cargo bench -- NAME…` for some. Each measures the release binary on loopback,
//! and prints its figures beside their targets. `docs/performance.md` has the method.

mod browser;
mod conversations;
mod hub;
mod replay;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/host/rig/mod.rs"]
mod rig;
mod sshd;
mod start;
mod terminals;
mod transfers;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let names: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let wanted = |name: &str| names.is_empty() || names.iter().any(|wanted| wanted == name);
    if wanted("start") {
        start::run().await;
    }
    if wanted("open") {
        conversations::open().await;
    }
    if wanted("output") {
        conversations::output().await;
    }
    if wanted("terminal") {
        terminals::run().await;
    }
    if wanted("cp") {
        transfers::copy().await;
    }
    if wanted("browser") {
        browser::run().await;
    }
    if wanted("relay") {
        hub::throughput().await;
    }
    if wanted("tunnels") {
        hub::idle().await;
    }
    if wanted("replay") {
        replay::run().await;
    }
    if wanted("mailbox") {
        replay::record();
    }
    if wanted("mixed") {
        transfers::echo_during_upload().await;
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
