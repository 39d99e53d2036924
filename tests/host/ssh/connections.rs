//! Choosing a machine, and what happens when it cannot be reached.

use std::fs;

use daymark::Controller;
use rustix::process::Signal;
use serde_json::{Value, json};

use super::{nothing_is_left, pid, reconnect, start};
use crate::{rig::*, screen::Screen};

#[tokio::test]
async fn a_controller_only_chooses_among_the_hosts_connections() {
    let mut rig = Rig::prepare("[ssh.own]\nhost = \"127.0.0.1\"");
    fs::create_dir(rig.path("home/.ssh")).unwrap();
    rig.write("home/.ssh/config", "Include more\r\nHost desk *.example\r\n");
    rig.serve();
    rig.write("home/.ssh/more", "Host=attic");
    assert_eq!(pluck(&rig.cli(&["workspace", "connections"]), "name"), ["attic", "desk", "own"]);

    let host = rig.controller().await;
    for connection in ["127.0.0.1", "-V", ""] {
        let added =
            host.call::<Value>("workspace.add", json!({"connection": connection, "path": rig.path("work")}));
        assert_says(&added.await.unwrap_err().to_string(), &["no SSH connection named"]);
    }
    let with_key = json!({"connection": "own", "path": "/", "identity_file": "key"});
    assert_eq!(host.call::<Value>("workspace.add", with_key).await.unwrap_err().code(), "bad_request");
    let phone =
        Controller::pair(&rig.field(&["pair", "--scope", "read,write"], "url"), "Phone").await.unwrap();
    assert_eq!(phone.call::<Value>("connection.list", json!({})).await.unwrap_err().code(), "forbidden");

    rig.configure("[ssh.\"a:b\"]");
    rig.fails(&["serve"], &["a:b", "cannot name an SSH connection"]);
}

#[tokio::test]
async fn a_folder_is_found_and_named_on_its_own_machine() {
    let rig = start("");
    let host = rig.controller().await;
    let folder = rig.path("home/it's été あ");
    fs::create_dir(&folder).unwrap();
    std::os::unix::fs::symlink(&folder, rig.path("home/.link")).unwrap();
    rig.write("home/file", "text");
    let browsed: Value = host.call("host.browse", json!({"connection": "far"})).await.unwrap();
    assert_eq!(
        (&browsed["path"], &browsed["folders"]),
        (&json!(rig.path("home")), &json!([".link", "it's été あ"]))
    );

    let added = rig.cli(&["workspace", "add", "far:~/.link"]).remove(0);
    assert_eq!((&added["connection"], &added["path"]), (&json!("far"), &json!(folder)));
    assert_says(&rig.text(&["workspace", "list"]), &[&rig.place("home/it's été あ")]);
    rig.fails(&["workspace", "add", "far:~/absent"], &["absent", "on far", "No such file"]);
    rig.fails(&["workspace", "add", "far:~/file"], &["on far", "Not a directory"]);
    rig.cli(&["cp", "home/file", "far:~/it's été あ/"]);
    assert_eq!(rig.read("home/it's été あ/file"), "text");

    // The same path on the host is another workspace.
    let here = folder.to_str().unwrap();
    rig.fails(&["shell", "--workspace", here, "--", "true"], &["not a workspace"]);
    rig.fails(&["cp", "home/file", &format!(":{here}/other")], &["not an absolute path in a workspace"]);
    assert_ne!(rig.field(&["workspace", "add", here], "id"), added["id"]);
    let machine =
        |workspace| rig.text(&["shell", "--workspace", workspace, "--", "sh", "-c", "echo on $MACHINE."]);
    assert_eq!([machine(here), machine("far:~/it's été あ")], ["on .\n", "on far.\n"]);
    assert_eq!(rig.field(&["workspace", "remove", "far:~/it's été あ"], "id"), added["id"]);
}

#[test]
fn the_hosts_config_and_a_jump_host_both_lead_there() {
    let mut rig = Rig::prepare_at(Location::Ssh, "");
    let remote = rig.remote();
    let key = rig.remote().path("user_key");
    // What an alias does in the user's own sessions must not get in the way.
    remote.append(
        "ssh_config",
        &format!(
            "Host behind\nHostName 127.0.0.1\nPort {0}\nIdentityFile {key:?}\nProxyJump far\n\
             RemoteCommand false\nRequestTTY force\nLocalForward {0} 127.0.0.1:{0}\nExitOnForwardFailure yes",
            remote.port
        ),
    );
    rig.configure(&format!(
        "[ssh.own]\nhost = \"127.0.0.1\"\nport = {}\nidentity_file = {key:?}",
        remote.port
    ));
    rig.launch(&["serve"]);
    rig.cli(&["workspace", "check", "own"]);
    assert_eq!(rig.remote().connections(), 1);
    rig.cli(&["workspace", "check", "behind"]);
    assert_eq!(rig.remote().connections(), 3);
}

#[tokio::test]
async fn a_connection_that_is_gone_never_falls_back_to_the_host() {
    let rig = start("");
    let work = rig.workspace().await;
    let chat = rig.chat().await;
    rig.write("work/file", "text");
    let config = rig.remote().read("ssh_config");
    rig.remote().write("ssh_config", &config.replace("Host far", "Host renamed"));
    for (method, params) in [
        ("file.read", json!({"path": "file"})),
        ("file.delete", json!({"path": "file"})),
        ("transfer.download", json!({"path": "file"})),
        ("git.status", json!({})),
        ("terminal.open", json!({"size": {"cols": 80, "rows": 24}})),
        ("chat.new", json!({"agent": "scripted"})),
    ] {
        assert_says(&work.refuses(method, params, "ssh_failed").await, &["no SSH connection named far"]);
    }
    assert_says(&string(&chat.turn("Hello").await["detail"]), &["no SSH connection named far"]);
    assert!(rig.starts().is_empty());

    rig.remote().write("ssh_config", &config);
    assert_eq!(work.call("file.read", json!({"path": "file"})).await["text"], "text");
    fs::remove_dir_all(rig.path("work")).unwrap();
    assert_says(&work.refuses("git.status", json!({}), "not_found").await, &["is gone from far"]);
}

#[test]
fn a_refused_connection_says_why_and_never_prompts() {
    let mut rig = Rig::prepare_at(Location::Ssh, "");
    let askpass = rig.path("askpass");
    write_script(&askpass, r#"touch "$0.ran""#);
    rig.env.extend([("SSH_ASKPASS", askpass.display().to_string()), ("SSH_ASKPASS_REQUIRE", "force".into())]);
    rig.launch(&["serve"]);
    let (remote, check) = (rig.remote(), ["workspace", "check", "far"]);

    let config = remote.read("ssh_config");
    remote.write("ssh_config", &format!("\u{feff}{config}"));
    rig.fails(&check, &["byte order mark"]);
    remote.write("ssh_config", &config.replace('\n', "\r\n"));

    remote.write("authorized_keys", "");
    rig.fails(&check, &["did not let the host in", "password"]);
    remote.write("authorized_keys", &remote.read("user_key.pub"));

    remote.new_key("host_key");
    rig.fails(&check, &["host key of far has changed", "ssh-keygen -R", "known_hosts:1"]);
    remote.write("known_hosts", "");
    rig.fails(&check, &["host key of far is not known"]);
    remote.write("known_hosts", &format!("[127.0.0.1]:{} {}", remote.port, remote.read("host_key.pub")));

    remote.write("rc", "echo This account is currently not available.; exit 1");
    rig.fails(&check, &["on far", "not available"]);
    remote.write("rc", "");
    rig.cli(&check);
    assert!(!rig.path("askpass.ran").exists());
}

#[tokio::test]
async fn a_dropped_link_fails_what_was_under_way_and_the_next_call_reconnects() {
    let rig = start("");
    let work = rig.workspace().await;
    crate::git::git(&rig, "work", "init");
    write_script(&rig.path("work/.git/hooks/pre-commit"), "echo $$ > ../hook; exec sleep 600");
    let terminal = work.terminal("echo $$ > ../shell; echo ready; exec sleep 600").await;
    let mut screen = Screen::attach(&work.host, &terminal, json!({"after": 0})).await;
    screen.shows("ready").await;

    let cut = async {
        let hook = pid(&rig, "hook").await;
        rig.remote().cut();
        hook
    };
    let (said, hook) =
        tokio::join!(work.refuses("git.commit", json!({"message": "Slow"}), "ssh_failed"), cut);
    assert_says(&said, &["connection to far was lost"]);
    screen.until(|screen| screen.had("ended").is_some()).await;
    assert_eq!(screen.had("ended").unwrap()["code"], 255);
    let shell = pid(&rig, "shell").await;
    eventually("what ran there has ended", || !is_alive(hook) && !is_alive(shell)).await;
    nothing_is_left(rig.remote()).await;
    assert_eq!(work.call("git.status", json!({})).await["branch"], "main");
}

#[tokio::test]
async fn an_upload_and_a_download_resume_on_a_new_link() {
    let rig = start("");
    let work = rig.workspace().await;
    let bytes: Vec<_> = std::iter::repeat_with(|| fastrand::u8(..)).take(100_001).collect();
    let transfer = crate::transfers::begin(&work, bytes.len() as u64, false).await;
    crate::transfers::finish(&work, &transfer, &bytes[..70_001], b"").await.unwrap_err();
    rig.remote().cut();
    nothing_is_left(rig.remote()).await;
    reconnect(&rig).await;
    // Only what is missing is sent, so the beginning can only come from the first try.
    let rest = [&vec![0; 70_001], &bytes[70_001..]].concat();
    crate::transfers::finish(&work, &transfer, &rest, &bytes).await.unwrap();
    assert!(fs::read(rig.path("work/target")).unwrap() == bytes);

    let version =
        first(&work.host, "transfer.download", work.with(json!({"path": "target"}))).await["version"].take();
    rig.remote().cut();
    nothing_is_left(rig.remote()).await;
    reconnect(&rig).await;
    let resume = work.with(json!({"path": "target", "offset": 70_001, "version": version}));
    let mut feed = work.host.watch::<Value>("transfer.download", resume).await.unwrap();
    let mut got = Vec::new();
    while let Some(piece) = feed.piece().await.unwrap() {
        if let daymark::Piece::Bytes(more) = piece {
            got.extend_from_slice(&more);
        }
    }
    assert!(got == bytes[70_001..]);
}

#[tokio::test]
async fn calls_share_one_connection_which_ends_with_the_host_or_with_its_use() {
    let mut rig = start("");
    let work = rig.workspace().await;
    let lists = (0..20).map(|_| work.call("file.list", json!({"path": ""})));
    futures_util::future::join_all(lists).await;
    work.call("git.status", json!({})).await;
    assert_eq!((rig.remote().connections(), rig.remote().open_connections()), (1, 1));
    rig.stop(Signal::KILL);
    nothing_is_left(rig.remote()).await;

    rig.configure("ssh_idle_seconds = 1");
    rig.serve();
    nothing_is_left(rig.remote()).await;
    rig.workspace().await.call("file.list", json!({"path": ""})).await;
}

#[tokio::test]
async fn past_the_servers_limit_on_sessions_work_goes_on() {
    let mut rig = Rig::prepare_at(Location::Ssh, "");
    rig.remote().append("sshd_config", "MaxSessions 2");
    rig.serve();
    let chat = rig.chat().await;
    assert_says(&chat.tool("browser_look", json!({})).await, &["No page is open."]);
    assert!(rig.remote().connections() > 1);
    rig.stop(Signal::KILL);
    nothing_is_left(rig.remote()).await;
}

#[tokio::test]
async fn a_terminal_runs_the_login_shell_there_and_ends_when_the_host_stops() {
    let mut rig = start("");
    let work = rig.workspace().await;
    let id = string(&work.call("terminal.open", json!({"size": {"cols": 200, "rows": 24}})).await["id"]);
    let mut screen = Screen::attach(&work.host, &id, json!({"after": 0})).await;
    screen.press("exec sh -c 'echo $$ > pid; echo $MACHINE $TERM $PWD; exec sleep 600'\r").await;
    screen.shows(&format!("far xterm-256color {}", rig.path("work").display())).await;
    let shell = pid(&rig, "work/pid").await;
    rig.stop(Signal::TERM);
    eventually("the shell has ended", || !is_alive(shell)).await;
    nothing_is_left(rig.remote()).await;
}

#[tokio::test]
async fn what_ignores_a_hang_up_survives_a_dropped_link_but_not_the_removal_of_its_workspace() {
    let rig = start("");
    let work = rig.workspace().await;
    let script =
        |name| format!("trap '' HUP; set -m; sleep 600 >/dev/null 2>&1 & echo $! > {name}; trap - HUP; wait");
    work.terminal(&script("kept")).await;
    let kept = scopeguard::guard(pid(&rig, "work/kept").await, kill);
    rig.remote().cut();
    until(&work.host, "terminal.list", json!({}), |all| all[0]["state"] == "ended").await;
    reconnect(&rig).await;

    work.terminal(&script("doomed")).await;
    let doomed = pid(&rig, "work/doomed").await;
    rig.cli(&["workspace", "remove", &rig.place("work")]);
    eventually("it has ended", || !is_alive(doomed)).await;
    assert!(is_alive(*kept));
}
