//! A power cut and a full disk, on a loop-mounted ext4 image. They need root, so `scripts/faults` runs them.

use std::{collections::HashSet, fs, path::PathBuf, process::Command, time::Duration};

use futures_util::future::join_all;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::{crashes::Sender, rig::*};

/// How many times the power is cut. `scripts/test` asks for a short round.
fn cuts() -> u64 {
    std::env::var("DAYMARK_CUTS").map_or(100, |cuts| cuts.parse().expect("DAYMARK_CUTS is a number"))
}

/// The disk under a rig's data folder.
struct Disk(PathBuf);

impl Disk {
    /// With no journal commit of its own accord, the image changes only when something syncs.
    const MOUNT: &str = "mount -o loop,commit=3600 image data";

    fn under(rig: &Rig, mebibytes: u32) -> Self {
        let disk = Self(rig.path(""));
        disk.run(&format!("truncate -s {mebibytes}M image && mkfs.ext4 -q -m 0 -E lazy_itable_init=0 image && mkdir data && {}", Self::MOUNT));
        disk
    }

    fn run(&self, script: &str) {
        assert!(
            Command::new("sh").args(["-c", script]).current_dir(&self.0).status().unwrap().success(),
            "{script}"
        );
    }

    fn free(&self) -> u64 {
        let disk = rustix::fs::statvfs(self.0.join("data")).unwrap();
        disk.f_bavail * disk.f_frsize
    }

    /// Fills it until so many bytes are free. Each file is half of what remains, and the last is one block.
    fn leave(&self, bytes: u64) -> PathBuf {
        let mut last = PathBuf::new();
        while self.free() > bytes {
            last = self.0.join(format!("data/filling-{}", self.free()));
            self.run(&format!("fallocate -l {} {}", (self.free() - bytes).div_ceil(2), last.display()));
        }
        last
    }

    /// Keeps what has reached the device, and drops what is only in memory.
    fn cut(&self) {
        self.run(&format!(
            "cp --sparse=always image copy && umount -l data && mv copy image && {}",
            Self::MOUNT
        ));
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        self.run("umount -l --all-targets data");
    }
}

#[tokio::test]
#[ignore = "needs root: run scripts/faults"]
async fn power_cuts_lose_nothing_that_was_acknowledged() {
    let mut rig = Rig::prepare("");
    let mut random = fastrand::Rng::with_seed(3);
    let disk = Disk::under(&rig, 400);
    rig.write("data/unsynced", "lost");
    disk.cut();
    assert_eq!(rig.read("data/unsynced"), "", "a cut loses what was not synced");

    // Enough history for the log to have a pack and an index on disk.
    rig.serve();
    for _ in 0..3 {
        let old = rig.chat().await;
        old.turn("many 5000").await;
        old.call("chat.delete", json!({})).await.unwrap();
    }
    let chats = [rig.chat().await, rig.chat().await];
    let mut senders = <[Sender; 2]>::default();
    let mut deleted = HashSet::new();
    let mut seen = 0;
    for round in 0..cuts() {
        let host = rig.controller().await;
        let doomed = rig.chat().await;
        let sending = join_all(senders.iter_mut().zip(&chats).map(async |(sender, chat)| {
            for _ in 0..9 {
                sender.send(&chat.on(host.clone())).await?;
                tokio::time::sleep(Duration::from_millis(15)).await;
            }
            Ok::<_, daymark::Error>(())
        }));
        let deleting = async {
            doomed.call("chat.send", json!({"text": "x".repeat(300_000)})).await.ok()?;
            doomed.call("chat.delete", json!({})).await.ok()?;
            deleted.insert(doomed.id.clone());
            seen = host.call::<Value>("log.streams", json!({"stream": "access"})).await.ok()?["position"]
                .as_u64()?;
            Some(())
        };
        let cutting = async {
            tokio::time::sleep(Duration::from_micros(random.u64(..300_000))).await;
            rig.stop(Signal::KILL);
        };
        if round == 0 {
            // On a slow machine, every other cut may come before its deletion is acknowledged.
            tokio::join!(sending, async {
                deleting.await.unwrap();
                cutting.await;
            });
        } else {
            tokio::join!(sending, deleting, cutting);
        }
        disk.cut();
        rig.serve();
        let reached: Value =
            rig.controller().await.call("log.streams", json!({"stream": "access"})).await.unwrap();
        assert!(reached["position"].as_u64().unwrap() > seen);
    }

    rig.cli(&["log", "verify"]);
    let listed = pluck(&rig.cli(&["chat", "list"]), "id");
    assert!(!deleted.is_empty() && listed.iter().all(|id| !deleted.contains(id)));
    for (chat, sender) in chats.iter().zip(&mut senders) {
        sender.send(&chat.on(rig.controller().await)).await.unwrap();
        let accepted =
            rig.cli(&["replay", &format!("conversation/{}", chat.id), "--type", "MessageAccepted"]);
        assert!(accepted.iter().map(|it| string(&it["data"]["text"])).eq(sender.acknowledged.clone()));
    }
    let delivered = pluck(&rig.prompts(), "text");
    let said: Vec<_> = delivered.iter().filter(|text| text.starts_with("say")).collect();
    assert_eq!(said.iter().collect::<HashSet<_>>().len(), said.len(), "none reached the agent twice");
    let acknowledged: usize = senders.iter().map(|it| it.acknowledged.len()).sum();
    println!(
        "{} cuts, {acknowledged} messages and {} deletions acknowledged, none lost",
        cuts(),
        deleted.len()
    );
    rig.stop(Signal::TERM);
}

#[tokio::test]
#[ignore = "needs root: run scripts/faults"]
async fn a_full_disk_refuses_work_keeps_reading_and_recovers() {
    let mut rig = Rig::prepare("disk_reserve_mib = 16");
    let disk = Disk::under(&rig, 100);
    rig.serve();
    let chat = rig.chat().await;
    chat.turn("say Before").await;

    // First into the reserve, and then to the last block.
    for fill in [
        "fallocate -l $(($(df --output=avail -B1 data | tail -1) - 8000000)) data/much",
        "cat /dev/zero > data/rest 2>/dev/null; true",
    ] {
        disk.run(fill);
        assert_eq!(
            chat.call("chat.send", json!({"text": "say Refused"})).await.unwrap_err().code(),
            "disk_full"
        );
        assert_eq!(chat.summary().await, ["user: say Before", "agent: Before"]);
    }
    // These may use the reserve, so they go on until a write really fails.
    let invite =
        || chat.host.call::<Value>("invitation.create", json!({"grant": {"scopes": [], "workspaces": null}}));
    while invite().await.is_ok() {}

    ["data/much", "data/rest"].iter().for_each(|file| fs::remove_file(rig.path(file)).unwrap());
    while invite().await.is_err() {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    chat.turn("say After").await;
    assert_eq!(
        chat.summary().await,
        ["user: say Before", "agent: Before", "user: say After", "agent: After"]
    );
    rig.cli(&["log", "verify"]);
    rig.stop(Signal::TERM);
}

#[tokio::test]
#[ignore = "needs root: run scripts/faults"]
async fn the_reserve_and_the_room_for_an_upload_are_kept_to_the_block() {
    let mut rig = Rig::prepare("");
    let disk = Disk::under(&rig, 100);
    rig.serve();
    let host = rig.controller().await;
    // No workspace may be inside the data folder, so the same disk is mounted beside it too.
    disk.run("mkdir data/folder folder && mount --bind data/folder folder");
    let added: Value = host.call("workspace.add", json!({"path": rig.path("folder")})).await.unwrap();
    let work = Workspace { host, id: added["id"].clone() };
    let upload = |size: u64| json!({"path": "file", "size": size, "source": ""});
    work.refuses("transfer.upload", upload(disk.free() + 1), "disk_full").await;
    work.call("transfer.upload", upload(disk.free())).await;

    let block = disk.leave((64 << 20) - 1);
    work.refuses("transfer.upload", upload(1), "disk_full").await;
    fs::remove_file(block).unwrap();
    disk.run("sync -f data");
    assert_eq!(disk.free(), 64 << 20);
    work.call("transfer.upload", upload(1)).await;
    rig.stop(Signal::TERM);
}

#[tokio::test]
#[ignore = "needs root: run scripts/faults"]
async fn a_save_to_hard_links_on_a_full_disk_is_whole_or_not_made() {
    for location in [Location::Local, Location::Ssh] {
        let mut rig = Rig::prepare_at(location, "");
        let run = |script: &str| assert!(Command::new("sh").args(["-c", script]).status().unwrap().success());
        let folder = rig.path("work").display().to_string();
        run(&format!("mount -t tmpfs none {folder}"));
        let _mounted = scopeguard::guard((), |()| run(&format!("umount -l {folder}")));
        rig.serve();
        let work = rig.workspace().await;
        let old = "o".repeat(100 << 10);
        let new = "n".repeat(200 << 10);
        rig.write("work/file", &old);
        fs::hard_link(rig.path("work/file"), rig.path("work/twin")).unwrap();
        let read = work.call("file.read", json!({"path": "file"})).await;
        let save = json!({"path": "file", "text": new, "sha256": read["sha256"]});

        // The disk ends in the ignore file, the part, the copy of the old text, and the growth of the file
        // itself.
        for kibibytes in [100, 200, 350, 450] {
            run(&format!("mount -o remount,size={kibibytes}k {folder}"));
            work.refuses("file.save", save.clone(), "disk_full").await;
            crate::hard_links::assert_linked(&rig, &old);
        }
        run(&format!("mount -o remount,size=520k {folder}"));
        work.call("file.save", save).await;
        crate::hard_links::assert_linked(&rig, &new);
    }
}
