//! The time that checkpoints add to a turn.

use std::{fs, process::Command, time::Instant};

use serde_json::json;

use crate::{at_most, millis, percentile, report, rig::*};

pub async fn run() {
    for (files, target) in [(5_000, 200.0), (50_000, 1000.0)] {
        let (_, without) = turns(files, false).await;
        let (first, with) = turns(files, true).await;
        report(&format!("the first turn in {files} files"), first, "ms");
        at_most(&format!("added to a later turn in {files} files (median)"), with - without, "ms", target);
    }
}

/// The duration of the first turn, and the median of later ones. Each adds a file, in a repository.
async fn turns(files: usize, checkpoints: bool) -> (f64, f64) {
    let rig = Rig::start(&format!("checkpoints = {checkpoints}"));
    for file in 0..files {
        fs::create_dir_all(rig.path(&format!("work/{}", file / 20))).unwrap();
        rig.write(&format!("work/{}/{file}.txt", file / 20), &format!("line of file {file}\n").repeat(100));
    }
    rig.write("work/.gitignore", "*.o\n*.log\n/target\nnode_modules/\n");
    for args in [["init", "-q"], ["add", "."]] {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", rig.path("home"));
        assert!(git.args(args).current_dir(rig.path("work")).status().unwrap().success());
    }
    let chat = rig.chat().await;
    let mut samples = Vec::new();
    for turn in 0..21 {
        let began = Instant::now();
        chat.turn(&format!("touch {turn}/new")).await;
        samples.push(millis(began));
    }
    let turns = list(&chat.call("turn.list", json!({})).await.unwrap()["turns"]);
    assert!(turns[1..].iter().all(|turn| (turn["changes"]["files"] == 1) == checkpoints), "{turns:?}");
    (samples[0], percentile(&samples[1..], 0.5))
}
