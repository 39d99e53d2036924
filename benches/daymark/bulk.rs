//! Large things: their bytes through a bad link, staging many changes, paging a large folder, and the host's
//! memory for the largest message.

use std::{fs, process::Command, time::Instant};

use base64::prelude::*;
use daymark::{Controller, Resuming};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{at_most, millis, percentile, report, rig::*};

fn noise(size: usize, seed: u64) -> Vec<u8> {
    let mut bytes = vec![0; size];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

pub async fn through_cuts() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let work = rig.workspace().await;
    let network = Network::before(&rig, Speed::TRAIN);
    network.pair(&rig);
    let data = rig.path("data");
    let connect = move || {
        let data = data.clone();
        async move { Controller::named(&data, "train").await }
    };
    let host = Resuming::new(connect().await.unwrap(), TIMEOUT, connect);
    network.cut_repeatedly(1, 10_000..=20_000, None);
    let mut before = (0, 0, Instant::now());
    let mut measure = |what: &str, size: usize| {
        let now = (network.uploaded() + network.downloaded(), network.cuts(), Instant::now());
        report(&format!("{what}, through {} cuts", now.1 - before.1), millis(before.2) / 1000.0, "s");
        at_most(
            "  bytes in both directions, over its size",
            (now.0 - before.0) as f64 / size as f64,
            "",
            1.3,
        );
        before = now;
        rig.reset_watchdog();
    };

    let photo = noise(1_500_000, 1);
    let attachment = Uuid::new_v4();
    host.attach(attachment, &chat.id, "photo.jpg", "image/jpeg", &photo).await.unwrap();
    let message = chat.with(json!({"text": "say Seen", "attachments": [attachment]}));
    host.change::<Value>(Uuid::new_v4(), "chat.send", message).await.unwrap();
    measure("send a photo of 1.5 MB", photo.len());
    host.query::<Value>("attachment.get", chat.with(json!({"attachment": attachment}))).await.unwrap();
    measure("fetch that photo", photo.len());

    let text = BASE64_STANDARD.encode(noise(900_000, 2)).replace('A', "\n");
    rig.write("work/large", &text);
    let read: Value = host.query("file.read", work.with(json!({"path": "large"}))).await.unwrap();
    measure("open a text file of 1.2 MB", text.len());
    let save = work.with(json!({"path": "large", "text": format!("{text}."), "sha256": read["sha256"]}));
    host.change::<Value>(Uuid::new_v4(), "file.save", save).await.unwrap();
    measure("save that file", text.len());
}

pub async fn stage() {
    for (files, changes) in [(5_000, 500), (50_000, 5_000)] {
        let rig = Rig::start("");
        let work = rig.workspace().await;
        let git = |args: &[&str]| {
            let began = Instant::now();
            let mut git = Command::new("git");
            git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", rig.path("home"));
            assert!(git.args(args).current_dir(rig.path("work")).output().unwrap().status.success());
            millis(began)
        };
        let write = |step: usize, text: &str| {
            for file in (0..files).step_by(step) {
                fs::create_dir_all(rig.path(&format!("work/{}", file / 100))).unwrap();
                rig.write(&format!("work/{}/{file}", file / 100), &format!("{file} {text}\n"));
            }
        };
        let call = async |method: &str| {
            let began = Instant::now();
            work.call(method, json!({"paths": [""]})).await;
            millis(began)
        };
        rig.write("home/.gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n[gc]\nauto = 0\n");
        write(1, "first");
        git(&["init"]);
        git(&["add", "."]);
        git(&["commit", "-m", "First"]);

        let mut times = <[Vec<f64>; 4]>::default();
        for round in 0..5 {
            // Each is given new content, so that neither finds its objects already stored.
            write(files / changes, &format!("for git, round {round}"));
            times[0].push(git(&["add", "--all"]));
            git(&["reset", "--quiet"]);
            write(files / changes, &format!("for Daymark, round {round}"));
            times[1].push(call("git.stage").await);
            times[2].push(call("git.unstage").await);
            times[3].push(call("git.discard").await);
            rig.reset_watchdog();
        }
        let [add, stage, unstage, discard] = times.map(|times| percentile(&times, 0.5));
        for (what, time) in [("git add", add), ("unstage", unstage), ("discard", discard), ("stage", stage)] {
            report(&format!("{what}, {changes} changes in {files} files (median)"), time, "ms");
        }
        at_most("  ratio to git add", stage / add, "", 2.0);
    }
}

pub async fn folder() {
    let mut times = Vec::new();
    for entries in [10_000, 100_000] {
        let rig = Rig::start("");
        let work = rig.workspace().await;
        (0..entries).for_each(|name| rig.write(&format!("work/{name}"), ""));
        let began = Instant::now();
        let mut page = work.call("file.list", json!({"path": ""})).await;
        while !page["next"].is_null() {
            page = work.call("file.list", json!({"path": "", "after": page["next"]})).await;
        }
        times.push(millis(began));
        report(&format!("page through {entries} entries"), millis(began), "ms");
    }
    report("  ratio", times[1] / times[0], "");
}

pub async fn largest_message() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let mut send = ["chat", "send", &chat.id, "say Seen"].map(String::from).to_vec();
    for index in 0..16 {
        let name = format!("{index}.png");
        fs::write(rig.path(&name), noise(10 << 20, index)).unwrap();
        send.extend(["--attach".into(), name]);
    }
    rig.cli(&Vec::from_iter(send.iter().map(String::as_str)));
    chat.rest().await;
    assert_eq!(chat.reply().await, "Seen");
    assert!(rig.path("agent/prompts.jsonl").metadata().unwrap().len() > (160 << 20) / 3 * 4);
    let status = fs::read_to_string(format!("/proc/{}/status", rig.ready["pid"])).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    let peak = peak.trim_end_matches("kB").trim().parse::<f64>().unwrap() / 1024.0;
    at_most("the host's peak memory for 16 images of 10 MiB", peak, "MiB", 250.0);
}
