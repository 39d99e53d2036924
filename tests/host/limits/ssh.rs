//! Limits of workspaces over SSH. A script replaces a remote tool where it must stop exactly at a limit.

use std::fs;

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::{git::git, rig::*};

/// Starts a host whose SSH sessions find these scripts first on their PATH.
fn start(tools: &[(&str, &str)], rc: &str) -> Rig {
    let mut rig = Rig::prepare_at(Location::Ssh, "");
    fs::create_dir(rig.path("home/bin")).unwrap();
    for (name, script) in tools {
        write_script(&rig.path(&format!("home/bin/{name}")), script);
    }
    rig.remote().write("rc", &format!("export PATH=$HOME/bin:$PATH\n{rc}\n"));
    rig.serve();
    rig
}

/// While `home/closed` exists, whatever runs this is counted and kept waiting.
const GATE: &str = "[ ! -e ~/closed ] || echo >> ~/entered; while [ -e ~/closed ]; do sleep .05; done";

/// Makes `limit + 1` calls, and asserts that only `limit` run at once and that all succeed in the end.
async fn at_once(rig: &Rig, limit: usize, method: &str, params: impl Fn(usize) -> Value) {
    let work = rig.workspace().await;
    let entered = || rig.read("home/entered").len();
    rig.write("home/closed", "");
    let calls = join_all((0..=limit).map(|number| work.call(method, params(number))));
    let watch = async {
        eventually("they have reached the gate", || entered() >= limit).await;
        // A whole connection takes longer than the last call would need to get there.
        let mut ssh = tokio::process::Command::new("ssh");
        ssh.arg("-F").arg(rig.remote().path("ssh_config")).args(["-n", "-oBatchMode=yes", "far", "true"]);
        assert!(ssh.output().await.unwrap().status.success());
        assert_eq!(entered(), limit);
        fs::remove_file(rig.path("home/closed")).unwrap();
    };
    tokio::join!(calls, watch);
}

#[tokio::test]
async fn sessions_that_start_at_once() {
    let rig = start(&[], &format!("[ \"$SSH_ORIGINAL_COMMAND\" = true ] || {{ {GATE}; }}"));
    git(&rig, "work", "init");
    // The first program waits for the login shell, and the others would wait for it.
    rig.workspace().await.call("git.log", json!({})).await;
    at_once(&rig, 4, "git.log", |_| json!({})).await;
}

#[tokio::test]
async fn file_operations_at_once() {
    let rig = start(&[("rmdir", GATE)], "");
    (0..4).for_each(|number| fs::create_dir(rig.path(&format!("work/{number}"))).unwrap());
    at_once(&rig, 3, "file.delete", |number| json!({"path": number.to_string()})).await;
}

#[test]
fn what_a_machine_tells_of_itself() {
    let mut rig = Rig::prepare_at(Location::Ssh, "");
    rig.launch(&["serve"]);
    let usual = std::env::var("PATH").unwrap() + ":";
    let path = |bytes: usize| format!("PATH='{usual}{}'", "x".repeat(bytes - usual.len()));
    rig.remote().write("rc", &path((64 << 10) + 1));
    rig.fails(&["workspace", "check", "far"], &["PATH", "64 KiB"]);
    rig.remote().write("rc", &path(64 << 10));
    rig.cli(&["workspace", "check", "far"]);
}

#[test]
fn what_a_login_shell_prints() {
    for over in [0, 1] {
        let shell = format!(
            "PATH=/from/login:$PATH sh -c \"$4\" > ~/report$$\n\
             head -c $(({} - $(wc -c < ~/report$$))) /dev/zero; cat ~/report$$",
            (4 << 20) + over
        );
        let rig = start(&[("login-shell", &shell)], "export SHELL=$HOME/bin/login-shell");
        let path = rig.text(&["shell", "--workspace", &rig.place("work"), "--", "printenv", "PATH"]);
        assert_eq!(path.contains("/from/login"), over == 0, "{path}");
    }
}

#[tokio::test]
async fn the_answer_to_a_file_operation_and_the_room_for_an_upload() {
    let rig = start(&[("df", ". ~/df")], "");
    let work = rig.workspace().await;
    let upload = |size: u64| json!({"path": "file", "size": size, "source": ""});
    rig.write("home/df", &format!("head -c {} /dev/zero", (64 << 20) + 1));
    assert_says(&work.refuses("transfer.upload", upload(1), "too_large").await, &["far", "64 MiB"]);
    rig.write("home/df", &format!("head -c {} /dev/zero", 64 << 20));
    work.call("transfer.upload", upload(1)).await;

    rig.write("home/df", "echo Filesystem; echo /dev/disk 9000 8000 1000 89% /");
    work.refuses("transfer.upload", upload(1_024_001), "disk_full").await;
    work.call("transfer.upload", upload(1_024_000)).await;
}

#[test]
fn a_terminals_command() {
    // The line also has the PATH, so that is kept short.
    let rig = start(&[], "PATH=/usr/bin:/bin SHELL=/bin/sh; export SHELL");
    let work = rig.place("work");
    let run = |word: String| {
        let count =
            ["shell", "--tty", "--workspace", &work, "--", "sh", "-c", "printf %s \"$0\" | wc -c", &word];
        let ran = rig.run(&count, b"");
        (ran.status.code(), String::from_utf8(ran.stdout).unwrap())
    };
    let (code, said) = run("é".repeat(25 << 9));
    assert_eq!((code, said.trim()), (Some(0), "25600"));
    let (code, said) = run("é".repeat(26 << 9));
    assert_eq!(code, Some(127));
    assert_says(&said, &["Over SSH", "128 KiB"]);
}

#[tokio::test]
async fn paths_that_a_search_reads() {
    // This `sleep` disables the five-second timeout, so only the size limit applies.
    let rig = start(&[("sleep", "[ \"$1\" != 5 ] && exec /bin/sleep \"$@\"")], "");
    let work = rig.workspace().await;
    // git gives them in order, with one byte between each and the next. The best comes last.
    git(&rig, "work", "init");
    (0..4095).for_each(|number| rig.write(&format!("work/needle{number:0249}"), ""));
    rig.write("work/z-needle", "");
    for over in [0, 1] {
        let filler = format!("work/{:x<1$}", "needle", 247 + over);
        rig.write(&filler, "");
        let found = list(&work.call("workspace.find", json!({"query": "needle"})).await);
        assert_eq!((found.len(), found[0] == "z-needle"), (50, over == 0));
        fs::remove_file(rig.path(&filler)).unwrap();
    }
}
