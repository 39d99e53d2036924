//! Uploads and downloads, through cuts and crashes.

use std::{
    fs,
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    os::unix::fs::{FileExt, PermissionsExt},
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use daymark::{Error, Piece};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{locations::local_and_ssh, rig::*, screen::Screen};

local_and_ssh! {
    cp_overwrites_only_when_asked_and_says_what_is_wrong,
    a_bad_upload_leaves_the_target_untouched,
    a_disk_that_fills_midway_fails_the_upload_until_there_is_room,
    an_abandoned_part_expires,
    git_adds_no_part_of_an_upload_or_a_download,
    an_upload_that_an_earlier_version_began_resumes,
    a_file_that_changes_during_a_download_fails_it,
    cp_keeps_a_new_files_mode_writes_through_a_link_and_shares_no_part,
}

const MIB: u64 = 1 << 20;

fn remote(rig: &Rig, name: &str) -> String {
    format!("{}{}", if rig.remote.is_some() { "" } else { ":" }, rig.place(name))
}

/// Each MiB begins with its number, so that one in the wrong place shows.
fn numbered(path: &Path, mebibytes: u64) {
    let file = fs::File::create(path).unwrap();
    file.set_len(mebibytes * MIB).unwrap();
    (0..mebibytes).for_each(|n| file.write_all_at(&n.to_be_bytes(), n * MIB).unwrap());
}

fn same(a: &Path, b: &Path) -> bool {
    std::process::Command::new("cmp").args([a, b]).status().unwrap().success()
}

fn parts(rig: &Rig, folder: &str) -> Vec<u64> {
    let parts =
        files(&rig.path(folder)).into_iter().filter(|file| file.extension().is_some_and(|it| it == "part"));
    parts.filter_map(|part| Some(part.metadata().ok()?.len())).collect()
}

/// A laptop, paired through a proxy that cuts the connection after `cut` bytes and passes none past `hold`.
struct Laptop {
    rig: Rig,
    passed: Arc<AtomicU64>,
    hold: Arc<AtomicU64>,
}

impl Laptop {
    fn pair(host: &Rig, cut: u64, hold: u64) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let local = listener.local_addr().unwrap().to_string();
        let remote = host.address();
        let laptop = Self { rig: Rig::prepare(""), passed: Arc::default(), hold: Arc::new(hold.into()) };
        let passed = laptop.passed.clone();
        let hold = laptop.hold.clone();
        let link = string(&host.ready["invitation"]).replace(&remote, &local);
        let pipe = move |mut from: TcpStream, mut to: TcpStream| {
            let passed = passed.clone();
            let hold = hold.clone();
            let mut buffer = vec![0; 64 << 10];
            std::thread::spawn(move || {
                while let Ok(read @ 1..) = from.read(&mut buffer) {
                    let before = passed.fetch_add(read as u64, Ordering::Relaxed);
                    while before > hold.load(Ordering::Relaxed) {
                        std::thread::sleep(std::time::Duration::from_millis(5));
                    }
                    if (before..before + read as u64).contains(&cut) || to.write_all(&buffer[..read]).is_err()
                    {
                        break;
                    }
                }
                [from, to].map(|socket| socket.shutdown(Shutdown::Both))
            })
        };
        std::thread::spawn(move || {
            for (client, host) in listener
                .incoming()
                .flatten()
                .filter_map(|client| Some((client, TcpStream::connect(&remote).ok()?)))
            {
                [&client, &host].iter().for_each(|socket| socket.set_nodelay(true).unwrap());
                pipe(client.try_clone().unwrap(), host.try_clone().unwrap());
                pipe(host, client);
            }
        });
        laptop.rig.cli(&["connect", &link, "--name", "desk"]);
        laptop
    }

    fn cp(&self, from: &str, to: &str) -> std::process::Child {
        self.rig
            .command(&["--host", "desk", "cp", from, to])
            .stderr(std::process::Stdio::piped())
            .spawn()
            .unwrap()
    }

    async fn until_held(&self) {
        eventually("the proxy holds", || {
            self.passed.load(Ordering::Relaxed) > self.hold.load(Ordering::Relaxed)
        })
        .await;
    }

    fn release(&self) {
        self.hold.store(u64::MAX, Ordering::Relaxed);
    }
}

#[tokio::test]
async fn a_gibibyte_resumes_across_a_cut_and_a_kill_in_little_memory() {
    let mut rig = Rig::prepare("");
    rig.listen = fixed_address();
    rig.serve();
    let idle = rig.anonymous_memory();
    let laptop = Laptop::pair(&rig, 300 * MIB, 600 * MIB);
    numbered(&laptop.rig.path("big"), 1024);
    let mut copy = laptop.cp("big", &remote(&rig, "work/"));
    let mut peak = 0f64;
    let mut killed = false;
    while copy.try_wait().unwrap().is_none() {
        peak = peak.max(rig.anonymous_memory());
        if !killed && laptop.passed.load(Ordering::Relaxed) > 600 * MIB {
            assert!(!rig.path("work/big").exists());
            rig.stop(Signal::KILL);
            rig.serve();
            laptop.release();
            killed = true;
        }
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    }
    assert!(killed && copy.wait().unwrap().success() && same(&laptop.rig.path("big"), &rig.path("work/big")));
    // Each interruption may lose the 55 MiB or so that are not yet synced. Starting over would add 300 or more.
    assert!(laptop.passed.load(Ordering::Relaxed) < 1224 * MIB, "little was sent twice");
    assert!(peak - idle < 64.0, "{peak} MiB against {idle} MiB");
    assert!(parts(&rig, "work").is_empty());
    rig.cli(&["log", "verify"]);
}

#[tokio::test]
async fn running_cp_again_resumes_and_ctrl_c_cancels() {
    // A killed upload may lose what the host has not synced, so only a large one shows that it resumed.
    for (upload, signal, mebibytes) in [
        (true, Signal::KILL, 200),
        (false, Signal::KILL, 50),
        (true, Signal::INT, 50),
        (false, Signal::INT, 50),
    ] {
        let rig = Rig::start("");
        let size = mebibytes * MIB;
        let laptop = Laptop::pair(&rig, 5 * MIB, size * 60 / 100);
        let local = laptop.rig.path("work/file");
        let on_host = rig.path("work/file");
        numbered(if upload { &local } else { &on_host }, mebibytes);
        let [here, there] = ["work/file".to_owned(), remote(&rig, "work/file")];
        let cp = || if upload { laptop.cp(&here, &there) } else { laptop.cp(&there, &here) };

        let mut first = cp();
        laptop.until_held().await;
        kill_process(Pid::from_child(&first), signal).unwrap();
        laptop.release();
        assert!(!first.wait().unwrap().success() && local.exists() != on_host.exists());
        if signal == Signal::KILL {
            assert!(cp().wait().unwrap().success() && same(&local, &on_host));
            assert!(
                laptop.passed.load(Ordering::Relaxed) < size * 150 / 100,
                "starting over would send 160%"
            );
        }
        eventually("no part is left", || {
            parts(&rig, "work").is_empty() && parts(&laptop.rig, "work").is_empty()
        })
        .await;
    }
}

#[tokio::test]
async fn cp_in_a_terminal_shows_its_progress_and_rate() {
    let rig = Rig::start("");
    numbered(&rig.path("work/chart"), 3);
    let workspace = rig.workspace().await;
    let there = remote(&rig, "work/sent");
    let cp = format!("{} --data-dir {} cp", env!("CARGO_BIN_EXE_daymark"), rig.path("data").display());
    let id = workspace.terminal(&format!("{cp} chart {there} && {cp} {there} back && echo both")).await;
    let mut screen = Screen::attach(&workspace.host, &id, json!({"after": 0})).await;
    screen.shows("both").await;
    let rate =
        |line: &str| line.strip_prefix("100%  3.0 of 3.0 MiB  ")?.strip_suffix(" MiB/s")?.parse::<f64>().ok();
    assert_eq!(screen.text().lines().filter_map(rate).count(), 2, "{}", screen.text());
}

async fn cp_overwrites_only_when_asked_and_says_what_is_wrong(location: Location) {
    let rig = Rig::start_at(location, "");
    rig.write("-a café", "new");
    rig.write("empty", "");
    rig.write("work/-a café", "old");
    rig.fails(&["cp", "./-a café", &remote(&rig, "work")], &["already exists", "--force"]);
    rig.fails(&["cp", &remote(&rig, "work/-a café"), "."], &["already exists", "--force"]);
    assert_eq!([rig.read("-a café"), rig.read("work/-a café")], ["new", "old"]);
    rig.cli(&["cp", "--force", "./-a café", &remote(&rig, "work")]);
    rig.cli(&["cp", &remote(&rig, "work/-a café"), "back"]);
    rig.cli(&["cp", "empty", &remote(&rig, "work/void")]);
    rig.cli(&["cp", &remote(&rig, "work/void"), "home"]);
    assert!(rig.read("back") == "new" && rig.path("home/void").exists());

    rig.fails(&["cp", "empty", &remote(&rig, "home/file")], &["not an absolute path in a workspace"]);
    rig.fails(&["cp", "empty", &remote(&rig, "work/no/file")], &["does not exist"]);
    rig.fails(&["cp", &remote(&rig, "work/absent"), "."], &["absent", "does not exist"]);
    rig.fails(&["cp", "home", &remote(&rig, "work")], &["not a file"]);
    rig.fails(&["cp", "empty", "other"], &["Exactly one"]);
}

pub async fn begin(work: &Workspace, size: u64, overwrite: bool) -> Value {
    let upload = work
        .call(
            "transfer.upload",
            json!({"path": "target", "size": size, "source": "test", "overwrite": overwrite}),
        )
        .await;
    json!({"transfer": upload["id"]})
}

/// Sends what is missing of `bytes`, and claims the digest of `claimed`.
pub async fn finish(work: &Workspace, transfer: &Value, bytes: &[u8], claimed: &[u8]) -> Result<(), Error> {
    let (mut sender, mut feed) = work.host.duplex::<Value>("transfer.write", transfer).await?;
    let Some(offset) = feed.next().await?.unwrap()["offset"].as_u64() else { return Ok(()) };
    sender.bytes(bytes[offset as usize..].into()).await?;
    let _ = sender.message(&json!({"type": "finish", "sha256": hex::encode(Sha256::digest(claimed))})).await;
    while feed.next().await?.unwrap()["type"] != "done" {}
    Ok(())
}

async fn a_bad_upload_leaves_the_target_untouched(location: Location) {
    let rig = Rig::start_at(location, "");
    let work = rig.workspace().await;
    let racing = begin(&work, 3, false).await;
    rig.write("work/target", "old");
    assert_eq!(finish(&work, &racing, b"new", b"new").await.unwrap_err().code(), "exists");
    for (bytes, claimed, code) in [
        (&b"new"[..], &b"other"[..], "wrong_digest"),
        (b"long", b"long", "bad_request"),
        (b"ne", b"ne", "bad_request"),
    ] {
        assert_eq!(
            finish(&work, &begin(&work, 3, true).await, bytes, claimed).await.unwrap_err().code(),
            code
        );
        assert_eq!(rig.read("work/target"), "old");
    }
    work.refuses("transfer.upload", json!({"path": "huge", "size": 1u64 << 60, "source": ""}), "disk_full")
        .await;

    // The short one is still open. Once it is done, a lost acknowledgement is answered again.
    let transfer = begin(&work, 3, true).await;
    finish(&work, &transfer, b"new", b"new").await.unwrap();
    rig.write("work/target", "edited since");
    finish(&work, &transfer, b"new", b"new").await.unwrap();
    assert!(rig.read("work/target") == "edited since" && parts(&rig, "work").is_empty());
}

async fn a_disk_that_fills_midway_fails_the_upload_until_there_is_room(location: Location) {
    // A limit on the size of the host's files stands in for the end of the disk.
    let mut rig = Rig::prepare_at(location, "");
    match &rig.remote {
        Some(remote) => remote.write("rc", "ulimit -f 32768"),
        None => rig.launcher = Some("trap '' XFSZ; ulimit -f 16384; exec \"$@\""),
    }
    rig.serve();
    numbered(&rig.path("big"), 40);
    rig.write("work/big", "old");
    let cp = ["cp", "--force", "big", &remote(&rig, "work")];
    rig.fails(&cp, &["no room", "untouched"]);
    assert_eq!(rig.read("work/big"), "old");

    rig.stop(Signal::TERM);
    rig.launcher = None;
    rig.remote.iter().for_each(|remote| remote.write("rc", ""));
    rig.serve();
    rig.cli(&cp);
    assert!(same(&rig.path("big"), &rig.path("work/big")) && parts(&rig, "work").is_empty());
}

async fn an_abandoned_part_expires(location: Location) {
    let mut rig = Rig::start_at(location, "");
    let work = rig.workspace().await;
    let transfer = begin(&work, 3, false).await;
    finish(&work, &transfer, b"ne", b"ne").await.unwrap_err();
    assert_eq!(
        (parts(&rig, "work"), work.call("file.list", json!({"path": ""})).await["total"].take()),
        (vec![2], json!(0))
    );
    rig.stop(Signal::KILL);
    rig.configure("upload_expiry_seconds = 1");
    rig.serve();
    eventually("the part is gone", || parts(&rig, "work").is_empty()).await;
    assert_says(
        &finish(&rig.workspace().await, &transfer, b"new", b"new").await.unwrap_err().to_string(),
        &["expired"],
    );
}

async fn git_adds_no_part_of_an_upload_or_a_download(location: Location) {
    let rig = Rig::start_at(location, "");
    let work = rig.workspace().await;
    let laptop = Laptop::pair(&rig, u64::MAX, MIB);
    numbered(&rig.path("work/chart"), 20);
    let upload = begin(&work, 3, false).await;
    finish(&work, &upload, b"ne", b"ne").await.unwrap_err();
    let mut download = laptop.cp(&remote(&rig, "work/chart"), "work");
    laptop.until_held().await;
    eventually("the download has its part", || parts(&laptop.rig, "work").len() == 1).await;
    fs::remove_file(rig.path("work/chart")).unwrap();

    // The repository is newer than the part, and its own rules ask for every file.
    for rig in [&rig, &laptop.rig] {
        rig.write("work/.gitignore", "!*\n");
        for line in ["init", "add -A", "clean -fd"] {
            crate::git::git(rig, "work", line);
        }
        assert_eq!(crate::git::git(rig, "work", "ls-files"), ".gitignore\n");
        assert_eq!(parts(rig, "work").len(), 1);
    }
    download.kill().unwrap();
    download.wait().unwrap();
    laptop.release();
    finish(&work, &upload, b"new", b"new").await.unwrap();
    assert_eq!(crate::git::git(&rig, "work", "status --short --ignored"), "A  .gitignore\n?? target\n");
}

#[tokio::test]
async fn git_adds_no_part_of_a_backup() {
    let rig = Rig::start("");
    crate::git::git(&rig, "work", "init");
    // A host that does not answer keeps the backup unfinished.
    kill_process(Pid::from_child(rig.process.as_ref().unwrap()), Signal::STOP).unwrap();
    let mut backup = rig.command(&["log", "backup", "work/saved"]).spawn().unwrap();
    let is_draft =
        |file: &std::path::PathBuf| file.file_name().unwrap().to_string_lossy().starts_with(".tmp");
    eventually("the backup has begun", || files(&rig.path("work")).iter().any(is_draft)).await;
    crate::git::git(&rig, "work", "add -A");
    kill_process(Pid::from_child(&backup), Signal::INT).unwrap();
    backup.wait().unwrap();
    assert_eq!(crate::git::git(&rig, "work", "status --short --ignored"), "");
}

async fn an_upload_that_an_earlier_version_began_resumes(location: Location) {
    let rig = Rig::start_at(location, "");
    let work = rig.workspace().await;
    let upload = begin(&work, 3, false).await;
    finish(&work, &upload, b"ne", b"ne").await.unwrap_err();
    let id = string(&upload["transfer"]);
    fs::remove_dir_all(rig.path(&format!("work/.daymark-{id}.tmp"))).unwrap();
    rig.write(&format!("work/.daymark-{id}.part"), "ne");
    finish(&work, &upload, b"..w", b"new").await.unwrap();
    assert_eq!((&*rig.read("work/target"), fs::read_dir(rig.path("work")).unwrap().count()), ("new", 1));
}

#[tokio::test]
async fn cp_goes_on_by_itself_when_the_ssh_connection_drops() {
    for upload in [false, true] {
        let rig = Rig::start_at(Location::Ssh, "");
        let laptop = Laptop::pair(&rig, u64::MAX, 10 * MIB);
        let local = laptop.rig.path("file");
        let on_host = rig.path("work/file");
        numbered(if upload { &local } else { &on_host }, 60);
        let there = remote(&rig, "work/file");
        let copy = if upload { laptop.cp("file", &there) } else { laptop.cp(&there, "file") };
        laptop.until_held().await;

        // The machine also turns the host away for a while.
        let keys = rig.remote().read("authorized_keys");
        let connections = rig.remote().connections();
        rig.remote().write("authorized_keys", "");
        rig.remote().cut();
        laptop.release();
        eventually("the host has tried twice", || rig.remote().connections() >= connections + 2).await;
        rig.remote().write("authorized_keys", &keys);

        let ended = copy.wait_with_output().unwrap();
        assert!(
            ended.status.success() && same(&local, &on_host),
            "{}",
            String::from_utf8_lossy(&ended.stderr)
        );
        assert!(upload || laptop.passed.load(Ordering::Relaxed) < 68 * MIB, "nothing was fetched twice");
    }
}

async fn a_file_that_changes_during_a_download_fails_it(location: Location) {
    let rig = Rig::start_at(location, "");
    let work = rig.workspace().await;
    numbered(&rig.path("work/file"), 20);
    let mut feed =
        work.host.watch::<Value>("transfer.download", work.with(json!({"path": "file"}))).await.unwrap();
    let Some(Piece::Reply(began)) = feed.piece().await.unwrap() else { panic!() };
    assert!(pluck(&rig.cli(&["inspect"]), "kind").contains(&"transfer".into()));
    fs::File::options().write(true).open(rig.path("work/file")).unwrap().write_all(b"same size").unwrap();
    assert_eq!(feed.next().await.unwrap_err().code(), "changed");
    work.refuses(
        "transfer.download",
        json!({"path": "file", "offset": 5, "version": began["version"]}),
        "changed",
    )
    .await;
}

async fn cp_keeps_a_new_files_mode_writes_through_a_link_and_shares_no_part(location: Location) {
    let rig = Rig::start_at(location, "");
    let laptop = Laptop::pair(&rig, u64::MAX, 10 * MIB);
    numbered(&rig.path("key"), 20);
    fs::set_permissions(rig.path("key"), PermissionsExt::from_mode(0o700)).unwrap();
    rig.cli(&["cp", "key", &remote(&rig, "work")]);

    let target = laptop.rig.path("key").display().to_string();
    let mut first = laptop.cp(&remote(&rig, "work/key"), &target);
    laptop.until_held().await;
    rig.fails(&["cp", &remote(&rig, "work/key"), &target], &["Another copy"]);
    laptop.release();
    assert!(first.wait().unwrap().success() && same(&rig.path("key"), target.as_ref()));
    assert_eq!(fs::metadata(&target).unwrap().permissions().mode() & 0o777, 0o700);

    rig.write("work/small", "new");
    std::os::unix::fs::symlink("key", rig.path("link")).unwrap();
    rig.cli(&["cp", "--force", &remote(&rig, "work/small"), "link"]);
    assert_eq!(rig.read("key"), "new");
}
