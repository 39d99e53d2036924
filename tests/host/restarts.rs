//! A turn outlives the host, under its agent's keeper.

use std::{
    io::{BufRead, BufReader, Write},
    os::unix::{fs::PermissionsExt, net::UnixListener},
    path::PathBuf,
    process::Stdio,
    time::Duration,
};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::rig::*;

/// `DAYMARK_KILLS=200` gives the full round.
const KILLS: u32 = 12;

/// Kills the host and starts another, which listens on a new port.
async fn crash(rig: &mut Rig, chat: &mut Chat) {
    rig.stop(Signal::KILL);
    come_back(rig, chat).await;
}

async fn come_back(rig: &mut Rig, chat: &mut Chat) {
    rig.serve();
    *chat = chat.on(rig.controller().await);
}

async fn until_file(rig: &Rig, name: &str) {
    eventually(name, || rig.path(name).exists()).await;
}

/// The folders of the agents' keepers.
fn keepers(rig: &Rig) -> Vec<PathBuf> {
    let entries = rig.path("data/agents").read_dir().unwrap();
    entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect()
}

#[tokio::test]
async fn the_reply_goes_on_whole_with_its_asks_and_its_queue() {
    let mut rig = Rig::start("");
    let mut chat = rig.chat().await;
    let script = [
        "say One",
        "wait down",
        r"say \nTwo",
        "touch said",
        "run echo first",
        "wait again",
        "touch asking",
        "question",
        "tool done",
    ];
    chat.send(&script.join("\n")).await;
    chat.send("say Behind").await;
    chat.until_record("text", "One").await;

    rig.stop(Signal::KILL);
    rig.write("work/down", "");
    until_file(&rig, "work/said").await;
    come_back(&mut rig, &mut chat).await;
    let raised_while_away = chat.ask().await;

    let restarted = &rig.cli(&["restart"])[0];
    assert_eq!(restarted["interrupted"], json!([]));
    chat = chat.on(rig.controller().await);
    assert_eq!(chat.ask().await, raised_while_away);
    chat.answer(json!({"option": "allow_once"})).await;

    rig.write("work/again", "");
    until_file(&rig, "work/asking").await;
    crash(&mut rig, &mut chat).await;
    chat.answer(json!({"fields": {"colour": ["red"]}})).await;
    chat.until_record("title", "Waiting for done").await;
    crash(&mut rig, &mut chat).await;
    rig.write("work/done", "");

    assert_eq!(chat.rest().await["state"], "idle");
    let expected = [
        "agent: One\nTwo",
        "tool: completed",
        "answer: answered",
        r#"agent: Answer: {"colour":"red"}"#,
        "tool: completed",
        "user: say Behind",
        "agent: Behind",
    ];
    assert_eq!(chat.summary().await[1..], expected);
    assert_eq!((rig.prompts().len(), rig.starts().len()), (2, 1));
    rig.cli(&["log", "verify"]);

    // The agent was started by an earlier host, and still ends with this one.
    assert!(rig.stop(Signal::TERM).success());
    eventually("the agent has ended", || !is_alive(rig.starts()[0]) && keepers(&rig).is_empty()).await;
}

#[tokio::test]
async fn kills_in_a_streaming_reply_lose_and_double_no_word() {
    let kills = std::env::var("DAYMARK_KILLS").map_or(KILLS, |count| count.parse().unwrap());
    let mut rig = Rig::start("");
    let mut chat = rig.chat().await;
    let mut random = fastrand::Rng::with_seed(4);
    chat.send("chatter enough").await;
    chat.send("say Behind").await;
    let allow_all = async |chat: &Chat| {
        let mut asks = chat.host.watch::<Value>("ask.watch", chat.with(json!({}))).await.ok()?;
        while let Some(open) = asks.next().await.ok()? {
            for ask in list(&open) {
                let _ = chat.call("ask.answer", json!({"ask": ask["id"], "option": "allow_once"})).await;
            }
        }
        Some(())
    };
    chat.ask().await;
    for _ in 0..kills {
        let killing = async {
            tokio::time::sleep(Duration::from_micros(random.u64(..250_000))).await;
            rig.stop(Signal::KILL);
        };
        tokio::join!(allow_all(&chat), killing);
        if random.u8(..3) == 0 {
            // This host is killed as it starts, perhaps while it takes the agent over.
            let mut serve = rig.command(&["serve", "--listen", "127.0.0.1:0"]);
            rig.process = Some(serve.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
            tokio::time::sleep(Duration::from_micros(random.u64(..200_000))).await;
            rig.stop(Signal::KILL);
        }
        come_back(&mut rig, &mut chat).await;
        rig.reset_watchdog();
    }
    rig.write("work/enough", "");
    tokio::select! {
        _ = allow_all(&chat) => panic!("the feed of asks has ended"),
        _ = chat.until(|chat| chat["state"] == "idle") => {}
    }

    // Each round is 20 words, then a call that asks, and then prints the round's number in two updates.
    let rounds: usize = rig.read("work/enough.rounds").parse().unwrap();
    let mut expected = vec!["chatter enough".to_owned()];
    for round in 0..rounds {
        expected.push((0..20).map(|word| format!("w{round}.{word} ")).collect());
        expected.push(format!("round {round}"));
    }
    expected.extend(["say Behind".into(), "Behind".into()]);
    let records = rig.cli(&["chat", "show", &chat.id]);
    assert_eq!(pluck(&records, "text"), expected);
    assert!(records.iter().all(|record| record["kind"] != "tool" || record["status"] == "completed"));
    assert_eq!(rig.read("agent/answers"), (0..rounds).map(|id| format!("{id}\n")).collect::<String>());
    assert_eq!((rig.prompts().len(), rig.starts().len()), (2, 1));
    rig.cli(&["log", "verify"]);
    println!("{kills} kills in {rounds} rounds");
}

#[tokio::test]
async fn a_new_host_knows_the_agents_settings_subagents_and_files() {
    let mut rig = Rig::start("");
    let mut chat = rig.chat().await;
    let subagent = |state: &str| {
        let update =
            json!({"sessionUpdate": "subagent_update", "sessionId": "child", "state": {"state": state}});
        format!("notify {update}")
    };
    let file = json!({"name": "a.bin", "mime": "application/octet-stream", "data": "/w=="});
    let attachment = chat.call("attachment.put", file).await.unwrap()["id"].take();
    let text = format!("{}\nrespond\nsay Waiting\nwait go\n{}", subagent("running"), subagent("idle"));
    chat.call("chat.send", json!({"text": text, "attachments": [attachment]})).await.unwrap();
    chat.until_record("text", "Waiting").await;

    crash(&mut rig, &mut chat).await;
    rig.cli(&["chat", "set", &chat.id, "model", "large"]);
    assert_eq!(chat.until(|_| true).await["state"], "running", "the subagent keeps the turn open");
    let link: url::Url = string(&rig.prompts()[0]["prompt"][1]["uri"]).parse().unwrap();
    assert_eq!(std::fs::read(link.to_file_path().unwrap()).unwrap(), [0xff]);
    rig.write("work/go", "");
    assert_eq!(chat.rest().await["state"], "idle");
    assert_eq!(chat.summary().await[1..], ["tool: completed", "agent: Waiting"]);

    chat.send("settings\nwait never").await;
    chat.until_record("text", "Using large in ask mode").await;
    crash(&mut rig, &mut chat).await;
    rig.cli(&["chat", "cancel", &chat.id]);
    assert_eq!(chat.rest().await["state"], "stopped");
    assert_eq!(rig.starts().len(), 1);

    // A restart ends an idle agent, so that the next one gets the new config.
    rig.cli(&["restart"]);
    eventually("the idle agent has ended", || !is_alive(rig.starts()[0])).await;
}

#[tokio::test]
async fn tool_calls_wait_for_the_next_host_and_a_cut_one_gets_a_result() {
    let mut rig = Rig::start("");
    let mut chat = rig.chat().await;
    rig.cli(&["chat", "delegate", &chat.id]);
    let started = chat.tool("delegate_start", json!({"task": "wait go\nsay Done"})).await;
    let child = &started["Started child ".len()..][..36];

    let script = [
        r#"mcp browser_ask_owner {"task": "Sign in"}"#.into(),
        "wait down\ntouch calling".into(),
        format!("mcp delegate_result {}", json!({"child": child})),
    ];
    chat.send(&script.join("\n")).await;
    assert_eq!(chat.ask().await["kind"], "hand");
    crash(&mut rig, &mut chat).await;
    chat.until_record("status", "failed").await;
    assert_eq!(rig.cli(&["chat", "asks"]), Vec::<Value>::new());

    // This call begins with no host. It is then cut, and simply goes on waiting.
    rig.stop(Signal::KILL);
    rig.write("work/down", "");
    until_file(&rig, "work/calling").await;
    come_back(&mut rig, &mut chat).await;
    chat.until_record("title", "delegate_result").await;
    crash(&mut rig, &mut chat).await;
    rig.write("work/go", "");
    assert_eq!(chat.rest().await["state"], "idle");
    let story = chat.summary().await;
    let [.., cut, _, result] = &story[..] else { panic!("{story:?}") };
    assert_says(cut, &["Failed: The host restarted during this call", "Open the page again"]);
    assert_eq!(result, "agent: The child has finished.\n\nDone");

    let mut other = url::Url::parse(&string(&crate::browser::servers(&rig)[0]["url"])).unwrap();
    other.set_path("/health");
    assert_eq!(http().get(other).send().await.unwrap().status(), 404, "a keeper relays nothing else");
}

#[tokio::test]
async fn a_message_whose_agent_was_starting_runs_and_an_exit_while_away_is_reported() {
    let mut rig = Rig::start("");
    let mut chat = rig.chat().await;
    rig.write("agent/start", "hang");
    chat.send("say Begun\nwait go\nsay , and said\ndie").await;
    eventually("the agent has started", || rig.starts().len() == 1).await;
    crash(&mut rig, &mut chat).await;
    eventually("that agent has ended", || !is_alive(rig.starts()[0])).await;
    rig.write("agent/start", "");
    chat.until_record("text", "Begun").await;

    rig.stop(Signal::KILL);
    rig.write("work/go", "");
    eventually("the second agent has died", || !is_alive(rig.starts()[1])).await;
    come_back(&mut rig, &mut chat).await;
    assert_says(&string(&chat.rest().await["detail"]), &["exited with code 3", "out of cheese"]);
    assert_eq!(chat.summary().await[1..], ["agent: Begun, and said", "notice: failed"]);
}

#[tokio::test]
async fn a_keeper_of_another_version_is_ended_and_a_deletion_erases_the_rest() {
    let mut rig = Rig::start("");
    let mut chat = rig.chat().await;
    chat.send("say Working\nwait never").await;
    chat.until_record("text", "Working").await;
    let address = keepers(&rig)[0].join("address");
    let socket = PathBuf::from(std::fs::read_to_string(&address).unwrap());
    for folder in [socket.parent().unwrap(), &keepers(&rig)[0]] {
        assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o077, 0, "{folder:?}");
    }

    // A stand-in answers in the keeper's place, as one of a later version would.
    rig.stop(Signal::KILL);
    let later = UnixListener::bind(rig.path("later")).unwrap();
    std::fs::write(address, rig.path("later").to_str().unwrap()).unwrap();
    let answering = std::thread::spawn(move || {
        let (mut host, _) = later.accept().unwrap();
        BufReader::new(&host).read_line(&mut String::new()).unwrap();
        writeln!(host, "{}", json!({"version": 2, "tools_port": 1, "written": 0})).unwrap();
    });
    come_back(&mut rig, &mut chat).await;
    assert_eq!(chat.rest().await["state"], "interrupted");
    answering.join().unwrap();
    assert_says(&string(&chat.rest().await["detail"]), &["another version"]);
    eventually("the agent has ended", || !is_alive(rig.starts()[0]) && !socket.exists()).await;

    chat.send("say Again\nwait never").await;
    chat.until_record("text", "Again").await;
    crash(&mut rig, &mut chat).await;
    chat.call("chat.delete", json!({})).await.unwrap();
    eventually("nothing is left", || !is_alive(rig.starts()[1]) && keepers(&rig).is_empty()).await;
}

#[tokio::test]
async fn an_ask_that_follows_the_response_in_the_spool_stays_open() {
    let mut rig = Rig::start("");
    let mut chat = rig.chat().await;
    chat.send("say One\nwait down\nrespond\ntouch said\nrun echo late").await;
    chat.until_record("text", "One").await;
    rig.stop(Signal::KILL);
    rig.write("work/down", "");
    until_file(&rig, "work/said").await;
    come_back(&mut rig, &mut chat).await;
    assert_eq!(chat.ask().await["title"], "echo late");
    assert_eq!(rig.cli(&["replay", "--type", "TurnReopened"]).len(), 1);
    chat.answer(json!({"option": "allow_once"})).await;
    chat.until_record("status", "completed").await;
}

#[tokio::test]
async fn after_a_crash_stop_ends_the_agents_and_so_does_a_removal_that_it_cut_short() {
    let mut rig = Rig::start("");
    let mut chat = rig.chat().await;
    chat.send("say Working\nwait never").await;
    chat.until_record("text", "Working").await;
    rig.stop(Signal::KILL);
    assert_eq!(rig.cli(&["stop"]), [json!({"agents_ended": 1})]);
    assert!(!is_alive(rig.starts()[0]) && keepers(&rig).is_empty());
    rig.fails(&["stop"], &["No host is running"]);
    come_back(&mut rig, &mut chat).await;
    chat.until(|chat| chat["state"] == "interrupted").await;

    // The removal is stored, and the command that ends the agent waits in the paused actor's mailbox.
    chat.send("say Again\nwait never").await;
    chat.until_record("text", "Again").await;
    let actor = format!("conversation/{}", chat.id);
    let pauser = crate::inspect::pause(&rig, &actor);
    let work = rig.workspace().await;
    let removal = tokio::spawn(async move {
        work.host.call::<Value>("workspace.remove", work.with(json!({}))).await.is_ok()
    });
    until(&chat.host, "workspace.watch", json!({}), |all| list(all).is_empty()).await;
    rig.stop(Signal::KILL);
    assert!(!removal.await.unwrap());
    pauser.wait_with_output().unwrap();
    rig.launch(&["serve"]);
    eventually("the agent has ended", || !is_alive(rig.starts()[1])).await;
}

#[tokio::test]
async fn a_full_disk_pauses_agents_and_stop_still_works() {
    let mut rig = Rig::start("");
    let mut chat = rig.chat().await;
    let stopped = rig.chat().await;
    for (chat, script) in [(&chat, "say , and more\ntouch said"), (&stopped, "say Lost\nwait never")] {
        chat.send(&format!("say Before\nwait go\n{script}")).await;
        chat.until_record("text", "Before").await;
    }
    rig.configure("disk_reserve_mib = 4000000000");
    crash(&mut rig, &mut chat).await;
    rig.write("work/go", "");
    eventually("both are paused", || rig.read("host.log").matches("is paused").count() == 2).await;
    until_file(&rig, "work/said").await;
    rig.cli(&["chat", "cancel", &stopped.id]);
    assert_eq!(stopped.on(chat.host.clone()).rest().await["state"], "stopped");
    assert_eq!(chat.until(|_| true).await["state"], "running");
    assert_eq!(chat.reply().await, "Before");

    rig.configure("");
    crash(&mut rig, &mut chat).await;
    assert_eq!(chat.rest().await["state"], "idle");
    assert_eq!(chat.reply().await, "Before, and more");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_failed_commit_pauses_the_agent() {
    let mut rig = Rig::prepare("");
    rig.launcher = Some(r#"trap '' XFSZ; exec "$@""#);
    rig.serve();
    let chat = rig.chat().await;
    // The turn stays open. Its end would need a snapshot, and that write would fail before any commit did.
    chat.send("say Before\nwait go\nsay , and after\nwait end").await;
    chat.until_record("text", "Before").await;

    // With a file size limit of 0, each of the host's writes fails. Its keeper has a limit of its own.
    let limit = |bytes: &str| {
        let pid = rig.ready["pid"].to_string();
        let set = std::process::Command::new("prlimit")
            .args(["--pid", &pid, &format!("--fsize={bytes}:")])
            .status();
        assert!(set.unwrap().success());
    };
    limit("0");
    rig.write("work/go", "");
    let actor = json!({"actor": format!("conversation/{}", chat.id)});
    until(&chat.host, "actor.watch", actor, |it| it[0]["restarts"] != 0).await;
    limit("unlimited");
    rig.write("work/end", "");
    eventually("the turn is over", || rig.run(&["chat", "wait", &chat.id], b"").status.success()).await;
    assert_eq!(chat.summary().await[1..], ["agent: Before, and after"]);
    assert_eq!(rig.starts().len(), 1);
}
