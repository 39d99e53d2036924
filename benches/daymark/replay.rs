//! Folding a long log, reaching a past state, and what a mailbox's record costs.

#[allow(dead_code, reason = "the host uses the rest")]
#[path = "../../src/runtime/mailbox.rs"]
mod mailbox;

use std::{collections::VecDeque, hint::black_box, time::Instant};

use serde_json::{Value, json};

use crate::{at_least, at_most, millis, percentile, report, rig::*};

pub async fn run() {
    let mut rig = Rig::start("");
    let chat = rig.chat().await;
    for _ in 0..5 {
        chat.turn("many 100000").await;
    }
    rig.stop(rustix::process::Signal::TERM);
    let stream = format!("conversation/{}", chat.id);
    let events = rig.cli(&["replay", &stream, "--state"])[0]["revision"].as_u64().unwrap();
    assert!(events >= 1_000_000);

    rig.launcher = Some(r#"exec /usr/bin/time --format %M --output peak "$@""#);
    let began = Instant::now();
    rig.cli(&["replay", &stream, "--state", "--fresh"]);
    at_least(
        "replay folds a million events, the whole command",
        events as f64 / millis(began),
        "k/s",
        1000.0,
    );
    at_most("  its peak memory", rig.read("peak").trim().parse::<f64>().unwrap() / 1024.0, "MiB", 150.0);
    rig.launcher = None;

    rig.serve();
    let host = rig.controller().await;
    let mut random = fastrand::Rng::with_seed(1);
    let mut times = Vec::new();
    for _ in 0..300 {
        let to = random.u64(1..=events);
        let began = Instant::now();
        let state: Value = host.call("log.state", json!({"stream": stream, "to": to})).await.unwrap();
        times.push(millis(began));
        assert_eq!(state["revision"], to);
    }
    report("the state at a random revision of a million (median)", percentile(&times, 0.5), "ms");
    at_most("the state at a random revision of a million (worst)", percentile(&times, 1.0), "ms", 50.0);
    let began = Instant::now();
    rig.cli(&["log", "verify"]);
    report("log verify, host running", events as f64 / millis(began), "k/s");
}

pub fn record() {
    const MESSAGES: u64 = 5_000_000;
    let mut plain = VecDeque::new();
    let mut recorded = mailbox::Mailbox::new();
    let each = |pass: &mut dyn FnMut(u64)| {
        let began = Instant::now();
        (0..MESSAGES).for_each(pass);
        millis(began) * 1e6 / MESSAGES as f64
    };
    let without = each(&mut |message| {
        plain.push_back(black_box(message));
        black_box(plain.pop_front());
    });
    let with = each(&mut |message| {
        // As large as the host's label: a name, a device and a change's id.
        recorded.put(
            black_box(message),
            black_box(("Send", Some([0u8; 32]), Some([0u8; 16]))),
            1024,
            message,
        );
        black_box(recorded.take());
        recorded.finish(mailbox::Disposition::Done(black_box(vec!["MessageAccepted"])), message);
    });
    at_most("what the mailbox's record adds to a message", with - without, "ns", 1000.0);
}
