//! The live actors: looking into one, pausing it, and comparing it with the log.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Stdio},
};

use daymark::Controller;
use serde_json::{Value, json};

use crate::{browser, rig::*};

pub fn pause(rig: &Rig, actor: &str) -> Child {
    let mut pause = rig.command(&["inspect", actor, "--pause"]).stdout(Stdio::piped()).spawn().unwrap();
    assert_says(
        &BufReader::new(pause.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap(),
        &["is paused"],
    );
    pause
}

#[tokio::test]
async fn a_stalled_actor_shows_its_queue_and_a_step_gives_an_event() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let actor = format!("conversation/{}", chat.id);
    rig.fails(&["inspect", &actor, "--step"], &["is not paused"]);
    let mut pauser = pause(&rig, &actor);
    rig.fails(&["inspect", &actor, "--pause"], &["paused already"]);
    let mut calls = Vec::new();
    for (depth, (method, params)) in (1..).zip([
        ("chat.rename", json!({"title": "A private title"})),
        ("chat.rename", json!({"title": " "})),
        ("chat.archive", json!({"archived": true})),
    ]) {
        let caller = chat.clone();
        calls.push(tokio::spawn(async move { caller.call(method, params).await.is_ok() }));
        until(&chat.host, "actor.watch", json!({"actor": actor}), |it| it[0]["depth"] == depth).await;
    }

    let seen = rig.cli(&["inspect", &actor[..20]]).remove(0);
    assert_eq!(pluck(&list(&seen["queued"]), "type"), ["Rename", "Rename", "Archive"]);
    assert_eq!((&seen["paused"], &seen["queued"][0]["sender"]), (&json!(true), &json!(chat.host.device())));
    let text = rig.text(&["inspect", &actor]);
    assert!(text.contains("15 bytes") && !text.contains("private"), "{text}");

    let stepped = rig.cli(&["inspect", &actor, "--step"]).remove(0);
    let event = rig.cli(&["replay", "--cause", &string(&stepped["command"])]).remove(0);
    assert_eq!((&stepped["events"][0], &stepped["revision"]), (&event["type"], &event["revision"]));
    assert_eq!(event["data"]["title"], "A private title");
    assert_says(&rig.text(&["inspect", &actor, "--step"]), &["rejected: The text is empty"]);
    assert_eq!(rig.cli(&["inspect", &actor])[0]["depth"], 1);

    pauser.kill().and_then(|()| pauser.wait()).unwrap();
    assert_eq!(futures_util::future::try_join_all(calls).await.unwrap(), [true, false, true]);
    let seen = rig.cli(&["inspect", &actor]).remove(0);
    assert_eq!(
        [&seen["paused"], &seen["high_water"], &seen["rejected"]],
        [&json!(false), &json!(3), &json!(1)]
    );

    let pauser = pause(&rig, &actor);
    rig.cli(&["inspect", &actor, "--resume"]);
    assert!(pauser.wait_with_output().unwrap().status.success());
}

#[tokio::test]
async fn the_first_twenty_queued_messages_are_printed() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let actor = format!("conversation/{}", chat.id);
    let mut pauser = pause(&rig, &actor);
    for (calls, depth) in [(20, 20), (1, 21)] {
        for caller in vec![chat.clone(); calls] {
            tokio::spawn(async move { caller.call("chat.rename", json!({"title": "Title"})).await });
        }
        until(&chat.host, "actor.watch", json!({"actor": actor}), |it| it[0]["depth"] == depth).await;
        let text = rig.text(&["inspect", &actor]);
        assert_eq!((text.matches("Rename").count(), text.contains("and 1 more")), (20, depth == 21));
    }
    pauser.kill().and_then(|()| pauser.wait()).unwrap();
}

#[tokio::test]
async fn the_inspector_needs_admin_and_cannot_pause_what_it_needs() {
    let rig = Rig::start("");
    let host = rig.controller().await;
    let actors = list(&host.call("actor.list", json!({})).await.unwrap());
    let needed: Vec<_> = actors.iter().filter(|it| it["pausable"] == false).cloned().collect();
    assert_eq!(pluck(&needed, "kind"), ["access", "tunnel"]);
    for actor in pluck(&needed, "actor") {
        assert_eq!(
            host.call::<Value>("actor.pause", json!({"actor": actor})).await.unwrap_err().code(),
            "forbidden"
        );
    }
    let reader = Controller::pair(&rig.field(&["pair", "--scope", "read"], "url"), "Reader").await.unwrap();
    for method in ["actor.list", "log.replay", "log.streams", "log.export"] {
        assert_eq!(reader.call::<Value>(method, json!({})).await.unwrap_err().code(), "forbidden");
    }

    let mut watcher = rig.command(&["inspect", "--watch"]).stdout(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(watcher.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(
        lines.filter(|line| line.starts_with("tunnel/") && line.ends_with("Reader")).take(2).count(),
        2
    );
    assert!(watcher.wait().unwrap().success());
}

#[tokio::test]
async fn every_kind_of_actor_has_the_state_that_its_events_give() {
    let (rig, chat, _site, _) = browser::start("", &[("/", "Harbour")]).await;
    let watcher = Watcher::of(&rig, &chat).await;
    let workspace = rig.workspace().await;
    let _holder = watcher.take().await.unwrap();
    chat.turn("many 300\nplan 1\nusage").await;
    chat.turn("run true").await;
    chat.send("say Queued").await;
    workspace.terminal("exec sleep 600").await;
    workspace.terminal("seq 1000; exit 3").await;
    until(&chat.host, "terminal.list", json!({}), |all| list(all).iter().any(|it| it["state"] == "ended"))
        .await;
    rig.write("cargo", &"x".repeat(100_000));
    rig.cli(&["cp", "cargo", &format!(":{}", rig.path("work/cargo").display())]);

    let mut kinds = std::collections::BTreeSet::new();
    for actor in list(&chat.host.call("actor.list", json!({})).await.unwrap()) {
        // The tunnel of a command that has just ended may have gone since.
        let Ok(live) = chat.host.call::<Value>("actor.list", json!({"actor": actor["actor"]})).await else {
            continue;
        };
        let Some(revision) = live[0]["revision"].as_u64() else { continue };
        for how in [&[][..], &["--fresh"]] {
            let replay =
                ["replay", actor["actor"].as_str().unwrap(), "--state", "--to", &revision.to_string()]
                    .map(String::from);
            let args: Vec<_> = replay.iter().map(String::as_str).chain(how.iter().copied()).collect();
            assert_eq!(rig.cli(&args)[0]["state"], live[0]["state"], "{actor}");
        }
        kinds.insert(string(&actor["kind"]));
    }
    assert_eq!(
        Vec::from_iter(kinds),
        ["access", "catalogue", "conversation", "hold", "terminal", "transfer", "tunnel"]
    );
    assert_eq!(rig.cli(&["log", "verify"])[0]["faults"], json!([]));
}

#[tokio::test]
async fn a_message_that_waited_in_a_mailbox_does_not_run_once_its_device_is_revoked() {
    let rig = Rig::start("");
    let phone = Controller::pair(&string(&rig.ready["invitation"]), "Phone").await.unwrap();
    let chat = rig.chat().await;
    let actor = format!("conversation/{}", chat.id);
    let sender = chat.on(phone.clone());
    let pauser = pause(&rig, &actor);
    tokio::spawn(async move { sender.call("chat.send", json!({"text": "say Too late"})).await });
    until(&chat.host, "actor.watch", json!({"actor": actor}), |it| it[0]["depth"] == 1).await;
    rig.cli(&["device", "revoke", &phone.device()]);

    assert_says(&rig.text(&["inspect", &actor, "--step"]), &["rejected", "lost its access"]);
    rig.cli(&["inspect", &actor, "--resume"]);
    pauser.wait_with_output().unwrap();
    assert_eq!(pluck(&rig.cli(&["replay", &actor]), "type"), ["ConversationCreated"]);
}

#[tokio::test]
async fn a_restart_spends_no_message_that_waits_behind_a_pause() {
    let rig = Rig::start("");
    let idle = rig.chat().await;
    idle.turn("say Ready").await;
    let busy = rig.chat().await;
    busy.send("say Working\nwait go").await;
    busy.until_record("text", "Working").await;
    busy.send("say Queued").await;

    let actors = [&idle, &busy].map(|chat| format!("conversation/{}", chat.id));
    let pausers = actors.each_ref().map(|actor| pause(&rig, actor));
    let id = uuid::Uuid::new_v4();
    let send = move |chat: Chat| async move {
        chat.host.change::<Value>(id, "chat.send", chat.with(json!({"text": "say Sent"}))).await
    };
    let unanswered = tokio::spawn(send(idle.clone()));
    // The end of the running turn now waits in one mailbox, and the new message in the other.
    rig.write("work/go", "");
    for actor in &actors {
        until(&idle.host, "actor.watch", json!({"actor": actor}), |it| it[0]["depth"] != 0).await;
    }
    rig.cli(&["restart"]);
    pausers.into_iter().for_each(|pauser| drop(pauser.wait_with_output()));
    assert_eq!(unanswered.await.unwrap().unwrap_err().code(), "shutting_down");

    let host = rig.controller().await;
    let [idle, busy] = [idle, busy].map(|chat| chat.on(host.clone()));
    send(idle.clone()).await.unwrap();

    for (chat, reply) in [(idle, "Sent"), (busy, "Queued")] {
        assert_eq!(chat.rest().await["state"], "idle");
        assert_eq!(chat.reply().await, reply);
    }
    assert_eq!(rig.prompts().len(), 4);
}
