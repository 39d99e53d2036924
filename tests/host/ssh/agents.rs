//! Agents on another machine.

use std::fs;

use base64::{Engine, prelude::BASE64_STANDARD};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{pid, reconnect, start};
use crate::{browser::servers, rig::*};

#[tokio::test]
async fn an_agent_works_there_with_the_hosts_tools_and_is_handed_attachments() {
    let rig = start("");
    let chat = rig.chat().await;
    chat.send("run echo $MACHINE > made").await;
    chat.answer(json!({"option": "yes"})).await;
    assert_eq!((chat.rest().await["state"].take(), rig.read("work/made")), (json!("idle"), "far\n".into()));

    assert_says(&chat.tool("browser_look", json!({})).await, &["No page is open."]);
    assert!(!string(&servers(&rig)[0]["url"]).contains(&rig.address()), "it goes through a port there");
    let file = json!({"url": format!("file://{}", rig.path("work/made").display())});
    assert_says(&chat.tool("browser_open", file).await, &["Failed", "cannot open the files on far"]);

    let data = BASE64_STANDARD.encode(b"\0\xff binary");
    let put = json!({"name": "-$(x) 'a'.bin", "mime": "application/octet-stream", "data": data});
    let attachment = chat.call("attachment.put", put).await.unwrap()["id"].take();
    chat.call("chat.send", json!({"text": "Look", "attachments": [attachment]})).await.unwrap();
    chat.rest().await;
    let uri = string(&rig.prompts().last().unwrap()["prompt"][1]["uri"]);
    let handed = url::Url::parse(&uri).unwrap().to_file_path().unwrap();
    assert!(handed.starts_with(rig.remote().path("tmp")) && handed.ends_with("-$(x) 'a'.bin"), "{uri}");
    assert_eq!(fs::read(&handed).unwrap(), b"\0\xff binary");

    let import = ["chat", "import", "--agent", "scripted", "--workspace", &rig.place("work")];
    rig.cli(&["chat", "delete", &chat.id]);
    eventually("the attachment is gone", || !handed.exists()).await;
    let adopted = Chat { id: rig.field(&import, "id"), ..chat };
    assert_eq!(adopted.summary().await[0], "user: run echo $MACHINE > made");
}

#[tokio::test]
async fn an_agent_is_found_by_the_login_shell_there_and_its_variables_are_in_no_command_line() {
    let secret = format!("{} '$(x)\n\"", uuid::Uuid::new_v4());
    let rig = start(&format!("[agents.mine]\ncommand = \"my-agent\"\nenv = {{ KEY = {secret:?} }}"));
    let work = rig.place("work");
    rig.fails(&["chat", "new", "--agent", "mine", "--workspace", &work], &["my-agent", "not found on far"]);

    fs::create_dir(rig.path("home/tools")).unwrap();
    let agent =
        format!("exec {:?} {AGENTS}/scripted.mjs {:?}", which::which("node").unwrap(), rig.path("agent"));
    write_script(&rig.path("home/tools/my-agent"), &agent);
    rig.write("home/.profile", "echo Good morning\nexport PATH=$HOME/tools:$PATH GREETING='two\nlines'\n");
    // Whichever shell the user who runs the tests has.
    rig.remote().append("rc", "export SHELL=/bin/sh");
    rig.remote().cut();
    reconnect(&rig).await;
    let has_it =
        |args: &[&str]| rig.cli(args).iter().any(|it| it["name"] == "mine" && it["available"] == true);
    assert!(has_it(&["agent", "list", "--workspace", &work]) && !has_it(&["agent", "list"]));

    let chat = Chat::new(rig.controller().await, "mine").await;
    chat.turn("env KEY\nenv GREETING").await;
    assert_eq!(chat.reply().await, format!("KEY={secret}GREETING=two\nlines"));
    let processes = std::process::Command::new("ps").args(["-A", "-ww", "-o", "args="]).output().unwrap();
    let processes = String::from_utf8_lossy(&processes.stdout);
    assert!(processes.contains(rig.path("agent").to_str().unwrap()) && !processes.contains(&secret[..36]));
}

#[tokio::test]
async fn an_agent_ends_with_all_that_it_started() {
    for way in ["archived", "stuck", "host killed"] {
        let mut rig = start("");
        let chat = rig.chat().await;
        chat.turn("daemon orphan\nsetsid detached\nhelper helper").await;
        let mut family = rig.starts();
        for name in ["work/orphan", "work/detached", "work/helper"] {
            family.push(pid(&rig, name).await);
        }
        assert!(family.iter().copied().all(is_alive));
        match way {
            "archived" => drop(rig.cli(&["chat", "archive", &chat.id])),
            "stuck" => {
                // With more unread input than a pipe holds, the remote side cannot see the end of input.
                kill_process(Pid::from_raw(family[0]).unwrap(), Signal::STOP).unwrap();
                chat.send(&"x".repeat(900_000)).await;
                chat.until(|chat| chat["state"] == "running").await;
                rig.cli(&["chat", "cancel", &chat.id]);
            }
            _ => drop(rig.stop(Signal::KILL)),
        }
        eventually(way, || !family.iter().copied().any(is_alive)).await;
    }
}

#[tokio::test]
async fn a_restart_names_and_interrupts_only_the_turn_over_ssh() {
    let rig = start("");
    let remote = rig.chat().await;
    rig.cli(&["workspace", "add", "home"]);
    let id = rig.field(&["chat", "new", "--agent", "scripted", "--workspace", "home"], "id");
    let local = Chat { id, ..remote.clone() };
    for chat in [&remote, &local] {
        chat.send("say Working\nwait never").await;
        chat.until_record("text", "Working").await;
    }
    let mut find = std::process::Command::new("pgrep");
    let found = find.args(["-P", &rig.ready["pid"].to_string(), "-f", "keep -- ssh"]).output().unwrap();
    let sessions =
        Vec::from_iter(String::from_utf8_lossy(&found.stdout).lines().map(|pid| pid.parse::<i32>().unwrap()));
    assert!(!sessions.is_empty());
    let interrupted = list(&rig.cli(&["restart"])[0]["interrupted"]);
    assert_eq!(pluck(&interrupted, "conversation"), [remote.id.as_str()]);
    let host = rig.controller().await;
    assert_eq!(remote.on(host.clone()).rest().await["state"], "interrupted");
    eventually("its agent has ended", || !is_alive(rig.starts()[0])).await;
    eventually("no keeper of ssh is left, even as a zombie", || !sessions.iter().copied().any(is_alive))
        .await;
    assert_eq!(local.on(host).until(|_| true).await["state"], "running");
}

#[tokio::test]
async fn a_dropped_link_interrupts_the_turn_but_an_agent_that_dies_fails_it() {
    let rig = start("");
    let chat = rig.chat().await;
    chat.send("say Working\nwait never").await;
    chat.until_record("text", "Working").await;
    rig.remote().cut();
    let state = chat.rest().await;
    assert_eq!(state["state"], "interrupted");
    assert_says(&string(&state["detail"]), &["connection to far was lost"]);
    eventually("the agent has ended", || !is_alive(rig.starts()[0])).await;

    chat.turn("recall").await;
    assert_says(&chat.reply().await, &["say Working"]);
    assert_says(&chat.tool("browser_look", json!({})).await, &["No page is open."]);
    let state = chat.turn("die").await;
    assert_eq!(state["state"], "failed");
    assert_says(&string(&state["detail"]), &["exited with code 3", "“out of cheese”"]);
}

#[tokio::test]
async fn an_idle_agent_is_let_go_unless_it_has_left_a_command_running() {
    let rig = start("agent_idle_seconds = 1");
    let busy = rig.chat().await;
    let idle = rig.chat().await;
    busy.turn("setsid server").await;
    idle.turn("helper helper").await;
    idle.until(|chat| chat["process"] == "off").await;
    assert_eq!(busy.rest().await["process"], "ready");
    kill(pid(&rig, "work/server").await);
    busy.until(|chat| chat["process"] == "off").await;
}

#[tokio::test]
async fn where_no_port_is_forwarded_an_agent_works_without_the_tools_and_says_so() {
    let mut rig = Rig::prepare_at(Location::Ssh, "");
    rig.remote().append("sshd_config", "AllowTcpForwarding no");
    rig.serve();
    let chat = rig.chat().await;
    chat.turn("say Hello").await;
    assert_eq!((chat.reply().await, servers(&rig).len()), ("Hello".into(), 0));
    assert_says(&json!(chat.records().await).to_string(), &["no browser", "AllowTcpForwarding"]);
}

#[tokio::test]
async fn an_agent_that_outlived_a_silent_drop_is_ended_before_the_next_one_starts() {
    let rig = start("");
    let chat = rig.chat().await;
    chat.send("say Working\nwait never").await;
    chat.until_record("text", "Working").await;
    let _silence = rig.remote().cut_silently();
    assert_eq!(chat.rest().await["state"], "interrupted");
    assert!(is_alive(rig.starts()[0]));
    chat.turn("say Again").await;
    assert_eq!((chat.reply().await, is_alive(rig.starts()[0])), ("Again".into(), false));
}
