//! Twenty minutes of steady use, in rounds. `scripts/soak` runs it. It reads `/proc`, so it needs Linux.

use std::{collections::HashMap, fs, process::Command, time::Duration};

use daymark::Controller;
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::{
    expiry::{left, streams},
    rig::*,
    screen::Screen,
};

const CONVERSATIONS: usize = 50;
const TERMINALS: usize = 20;
const ROUND: Duration = Duration::from_secs(20);
const ROUNDS: usize = 60;
/// How many conversations and terminals are replaced in each round, and how many are never replaced.
const REPLACED: usize = 4;
const LASTING: usize = 4;
const VISITORS: usize = 5;
const EXPIRING: [&str; 3] = ["tunnel", "terminal", "transfer"];

/// Each figure, and by how much its mean may rise from the second quarter of the run to the last.
const FIGURES: [(&str, f64); 6] = [
    ("MiB", 1.1),
    ("descriptors", 1.02),
    ("threads", 1.25),
    ("processes", 1.02),
    ("streams", 1.25),
    ("disk MiB", f64::INFINITY),
];

#[tokio::test]
#[ignore = "takes 20 minutes: run scripts/soak"]
async fn a_host_in_steady_use_stays_the_same_size() {
    let rig = Rig::start("stream_expiry_seconds = 30");
    let work = rig.workspace().await;
    let mut chats = Vec::new();
    let mut shells = Vec::new();
    let mut samples = Vec::new();
    rig.write("cargo", &"x".repeat(100_000));
    println!("{:>8}{}", "seconds", FIGURES.map(|(name, _)| format!("{name:>13}")).concat());

    let mut pace = tokio::time::interval(ROUND);
    let began = std::time::Instant::now();
    for round in 0..ROUNDS {
        pace.tick().await;
        rig.reset_watchdog();
        while chats.len() < CONVERSATIONS {
            chats.push(Chat::new(work.host.clone(), "scripted").await);
        }
        while shells.len() < TERMINALS {
            shells.push(work.terminal("exec sh").await);
        }
        for some in chats.chunks(10) {
            join_all(some.iter().map(|chat| converse(chat, round))).await;
        }
        for (visitor, shells) in shells.chunks(TERMINALS / VISITORS).enumerate() {
            visit(&rig, &work, &chats[visitor], shells, round).await;
        }
        let remote = format!(":{}", rig.path("work/cargo").display());
        rig.cli(&["cp", "--overwrite", "cargo", &remote]);
        rig.cli(&["cp", "--overwrite", &remote, "cargo"]);

        let sample = sample(&rig, &work.host).await;
        println!("{:>8}{}", began.elapsed().as_secs(), sample.map(|it| format!("{it:>13.0}")).concat());
        samples.push(sample);

        for chat in chats.drain(LASTING..LASTING + REPLACED) {
            chat.call("chat.delete", json!({})).await.unwrap();
        }
        close(&work.host, shells.drain(LASTING..LASTING + REPLACED)).await;
    }

    close(&work.host, shells).await;
    for (kind, live) in EXPIRING.into_iter().zip([1, 0, 0]) {
        left(&work.host, kind, live).await;
    }
    println!("{} streams expired", rig.cli(&["replay", "retention", "--state"])[0]["state"]["expired"]);
    assert_eq!(rig.prompts().len(), ROUNDS * CONVERSATIONS);
    assert_eq!(rig.cli(&["log", "verify"])[0]["faults"], json!([]));
    assert_eq!(files(&rig.path("data/terminals")), [] as [std::path::PathBuf; 0]);

    let quarters: Vec<_> = samples.chunks(ROUNDS / 4).collect();
    let grown = FIGURES.iter().enumerate().filter(|&(figure, &(name, allowed))| {
        let mean = |of: &[[f64; 6]]| of.iter().map(|it| it[figure]).sum::<f64>() / of.len() as f64;
        let early = mean(quarters[1]);
        let late = mean(quarters[3]);
        println!("{name}: {early:.1} in the second quarter, {late:.1} in the last");
        late > early * allowed
    });
    assert_eq!(Vec::from_iter(grown.map(|(_, (name, _))| *name)), [""; 0], "these have grown");
}

async fn converse(chat: &Chat, round: usize) {
    assert_eq!(chat.turn(&format!("big 6000\nstream 20 5\nsay round {round}")).await["state"], "idle");
    assert!(chat.reply().await.ends_with(&format!("round {round}")));
}

/// A new device pairs, follows the list and a transcript, types in some terminals, and is revoked with all that open.
async fn visit(rig: &Rig, work: &Workspace, chat: &Chat, shells: &[String], round: usize) {
    let device = Controller::pair(&rig.field(&["pair"], "url"), "Visitor").await.unwrap();
    let mut feeds = Vec::new();
    let mut screens = Vec::new();
    for (method, params) in [("chat.list", json!({})), ("transcript.watch", chat.with(json!({"after": 0})))] {
        let mut feed = device.watch::<Value>(method, params).await.unwrap();
        feed.next().await.unwrap();
        feeds.push(feed);
    }
    for shell in shells {
        let mut screen = Screen::attach(&device, shell, json!({})).await;
        screen.press(&format!("seq 300; echo round $(({round})).\n")).await;
        screen.shows(&format!("round {round}.")).await;
        screens.push(screen);
    }
    work.host.call::<Value>("device.revoke", json!({"device": device.device()})).await.unwrap();
}

async fn close(host: &Controller, shells: impl IntoIterator<Item = String>) {
    for shell in shells {
        host.call::<Value>("terminal.close", json!({"terminal": shell})).await.unwrap();
    }
}

async fn sample(rig: &Rig, host: &Controller) -> [f64; 6] {
    let pid = rig.ready["pid"].to_string();
    let mut expiring = 0;
    for kind in EXPIRING {
        expiring += streams(host, kind).await.len();
    }
    let entries = |folder| fs::read_dir(format!("/proc/{pid}/{folder}")).unwrap().count() as f64;
    let disk: u64 = files(&rig.path("data")).iter().filter_map(|it| Some(it.metadata().ok()?.len())).sum();
    [
        rig.memory(),
        entries("fd"),
        entries("task"),
        descendants(&pid) as f64,
        expiring as f64,
        (disk >> 20) as f64,
    ]
}

/// Zombies count too.
fn descendants(pid: &str) -> usize {
    let table = Command::new("ps").args(["-A", "-o", "pid=,ppid="]).output().unwrap().stdout;
    let table = String::from_utf8(table).unwrap();
    let parents: HashMap<_, _> = table
        .lines()
        .filter_map(|line| line.trim().split_once(' '))
        .map(|(pid, parent)| (pid, parent.trim()))
        .collect();
    let descends =
        |parent| std::iter::successors(Some(parent), |it| parents.get(it).copied()).any(|it| it == pid);
    parents.values().filter(|&&parent| descends(parent)).count()
}
