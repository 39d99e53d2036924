//! `daymark cp` beside scp, and typing during an upload.

use std::{
    process::Command,
    time::{Duration, Instant},
};

use daymark::Piece;
use serde_json::{Value, json};

use crate::{at_least, at_most, millis, percentile, report, rig::*, sshd::Sshd};

pub const SIZE: usize = 256 << 20;

pub fn rate<const N: usize>(commands: [Command; N]) -> f64 {
    let began = Instant::now();
    for mut command in commands {
        assert!(command.status().unwrap().success());
    }
    SIZE as f64 / millis(began) / 1000.0
}

pub fn sync(files: &[&str]) -> Command {
    let mut command = Command::new("sync");
    command.args(files);
    command
}

pub async fn copy() {
    let rig = Rig::start("");
    let mut bytes = vec![0; SIZE];
    let sshd = Sshd::start(&rig).await;
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    let [source, target] = ["work/source", "work/target"].map(|name| rig.path(name).display().to_string());
    std::fs::write(&source, &bytes).unwrap();

    for (direction, [from, to]) in [("upload", ["", ":"]), ("download", [":", ""])] {
        let mut own = Vec::new();
        let mut scp = Vec::new();
        let check_and_clear = || {
            assert!(std::fs::read(&target).unwrap() == bytes);
            std::fs::remove_file(&target).unwrap();
            rate([sync(&[])]);
        };
        rate([sync(&[])]);
        for _ in 0..5 {
            let from = format!("{from}{source}");
            let to = format!("{to}{target}");
            own.push(rate([rig.command(&["cp", &from, &to])]));
            check_and_clear();
            scp.push(rate([
                sshd.client("scp", &["-q", &from.replacen(':', "peer:", 1), &to.replacen(':', "peer:", 1)]),
                sync(&[&target]),
            ]));
            check_and_clear();
        }
        let own = percentile(&own, 0.5);
        let scp = percentile(&scp, 0.5);
        report(&format!("cp of 256 MiB, {direction} (median)"), own, "MB/s");
        report(&format!("scp and sync, {direction} (median)"), scp, "MB/s");
        at_least("  ratio", own / scp, "", 1.5);
    }
}

pub async fn echo_during_upload() {
    let rig = Rig::start("");
    let work = rig.workspace().await;
    let attach = json!({"terminal": work.terminal("stty raw -echo; printf '>'; cat").await, "after": 0, "writer": uuid::Uuid::new_v4()});
    let (mut keys, mut screen) = work.host.duplex::<Value>("terminal.attach", attach).await.unwrap();
    let mut echo = async || while let Piece::Reply(_) = screen.piece().await.unwrap().unwrap() {};
    echo().await;

    let upload =
        work.call("transfer.upload", json!({"path": "target", "size": 4u64 << 30, "source": "bench"})).await;
    let (mut sender, mut progress) =
        work.host.duplex::<Value>("transfer.write", json!({"transfer": upload["id"]})).await.unwrap();
    let mut delays = Vec::new();
    let mut sent = 0;
    let began = Instant::now();
    let uploading = async {
        while sent < 4 << 30 {
            sender.bytes(vec![7; 1 << 20]).await.unwrap();
            sent += 1usize << 20;
        }
    };
    let typing = async {
        while delays.len() < 1000 {
            tokio::time::sleep(Duration::from_millis(2)).await;
            let began = Instant::now();
            keys.bytes(b"k".into()).await.unwrap();
            echo().await;
            delays.push(millis(began));
        }
    };
    tokio::select! { () = uploading => {}, () = typing => {}, () = async { while progress.next().await.unwrap().is_some() {} } => {} }
    report("upload beside typing", sent as f64 / millis(began) / 1000.0, "MB/s");
    at_most("key echo during that upload, same tunnel (p99)", percentile(&delays, 0.99), "ms", 20.0);
    rig.cli(&["stop"]);
}
