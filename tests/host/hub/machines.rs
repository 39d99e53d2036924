//! Enrolling, disabling and revoking a host, and asking it for access.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::*;
use crate::screen::Screen;

async fn until_listed(hub: &Hub, online: bool) {
    while hub.call("machine.list", json!({})).await[0]["online"] != online {
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
    }
}

#[tokio::test]
async fn a_host_enrolls_while_stopped_and_is_online_only_while_it_is_heard() {
    let hub = Hub::start("heartbeat_seconds = 1\npublic_url = 'https://hub.example/daymark'").await;
    let mut host = Rig::prepare("");
    let refused = host.begin(&["enroll", &hub.url]);
    hub.call("approval.answer", json!({"code": refused.said["code"], "approve": false})).await;
    assert_says(&refused.finish().await.unwrap_err(), &["refused"]);

    let enrolling = host.begin(&["enroll", &hub.url]);
    let code = json!({"code": string(&enrolling.said["code"]).to_lowercase()});
    assert_eq!(string(&enrolling.said["fingerprint"]).split(' ').count(), 12);
    let shown = hub.call("approval.show", code.clone()).await;
    hub.approve(&enrolling).await;
    assert_eq!(enrolling.finish().await.unwrap()["host"], shown["host"]);
    assert_eq!(hub.refusal(&hub.token, "approval.show", code).await, "wrong_code");
    assert_eq!(
        hub.refusal(&hub.token, "ticket.create", json!({"host": shown["host"]})).await,
        "machine_offline"
    );

    let bare_prefix = http().get(format!("{}/daymark", hub.url)).send().await.unwrap();
    assert!(bare_prefix.status() == 200 && bare_prefix.url().path() == "/daymark/");

    host.serve();
    assert_eq!(host.until_hub("online").await["url"], "https://hub.example/daymark/");
    assert!(host.field(&["pair"], "url").starts_with("https://hub.example/daymark/#pair="));
    assert!(host.field(&["pair", "--direct"], "url").contains(&host.address()));
    until_listed(&hub, true).await;
    for (signal, online) in [(Signal::STOP, false), (Signal::CONT, true)] {
        kill_process(Pid::from_child(host.process.as_ref().unwrap()), signal).unwrap();
        until_listed(&hub, online).await;
    }

    let other = hub.sign_in("second@example.com").await;
    assert_eq!(hub.post(&other, "machine.list", json!({})).await.1, json!([]));
    for name in ["ticket.create", "machine.revoke"] {
        assert_eq!(hub.refusal(&other, name, json!({"host": shown["host"]})).await, "machine_unknown");
    }
    host.cli(&["enroll", "--leave"]);
    until_listed(&hub, false).await;
    assert_eq!(host.cli(&["status"])[0]["hub"], Value::Null);
    hub.rig.fails(&["enroll", &string(&host.ready["url"])], &["not a Daymark hub"]);
}

#[tokio::test]
async fn a_disabled_host_works_locally_and_comes_back_by_itself() {
    let (hub, host, key, laptop) = trio("").await;
    let tunnel = laptop.desk().await.unwrap();
    hub.call("machine.enable", json!({"host": key, "enabled": false})).await;
    assert_eq!(closing(&tunnel).await, "machine_disabled");
    assert_eq!(laptop.desk().await.err().unwrap().code(), "machine_disabled");
    host.until_hub("disabled").await;
    assert_eq!(host.chat().await.turn("say Here").await["state"], "idle");

    let pid = Pid::from_child(host.process.as_ref().unwrap());
    kill_process(pid, Signal::STOP).unwrap();
    hub.call("machine.enable", json!({"host": key, "enabled": true})).await;
    let listed = hub.call("machine.list", json!({})).await[0].take();
    assert!(listed["enabled"] == true && listed["online"] == false);
    kill_process(pid, Signal::CONT).unwrap();
    host.until_hub("online").await;
    laptop.desk().await.unwrap();
    until_logged_closed(&hub, |it| it["by"] == "hub" && it["code"] == "machine_disabled").await;
}

#[tokio::test]
async fn revoking_ends_only_the_work_that_came_through_the_hub() {
    let (hub, mut host, key, laptop) = trio("").await;
    let remote = workspace(&laptop).await;
    let near = host.workspace().await;
    let theirs = Chat::new(remote.host.clone(), "scripted").await;
    let mine = host.chat().await;
    let their_shell = remote.terminal("sleep 600").await;
    let my_shell = near.terminal("read; echo still here; sleep 600").await;
    theirs.call("chat.delegate", json!({"enabled": true})).await.unwrap();
    for chat in [&theirs, &mine] {
        chat.send("wait go").await;
        chat.until(|it| it["state"] == "running").await;
        chat.on(remote.host.clone()).send("say From afar").await;
        chat.on(near.host.clone()).send("say From here").await;
    }

    hub.call("machine.revoke", json!({"host": key})).await;
    assert_eq!(closing(&remote.host).await, "machine_revoked");
    assert_says(&string(&host.until_hub("revoked").await["detail"]), &["daymark enroll"]);
    let theirs = theirs.on(near.host.clone());
    let rested = theirs.rest().await;
    assert!(rested["blocked"] == 1 && rested["delegation"] == false, "{rested}");
    assert_eq!(
        theirs.summary().await,
        [
            "user: wait go",
            "notice: hub_revoked",
            "notice: stopped",
            "user: say From here",
            "agent: From here"
        ]
    );
    host.write("work/go", "");
    assert_eq!(mine.rest().await["blocked"], 1);
    assert!(mine.reply().await == "From here" && !mine.summary().await.contains(&"notice: stopped".into()));
    Screen::attach(&near.host, &their_shell, json!({})).await.until(|it| it.had("ended").is_some()).await;
    let mut screen = Screen::attach(&near.host, &my_shell, json!({})).await;
    screen.press("\r").await;
    screen.shows("still here").await;

    host.stop(Signal::TERM);
    host.serve();
    host.until_hub("revoked").await;
    assert!(host.field(&["pair"], "url").contains(&host.address()));
    assert_eq!(
        hub.refusal(&hub.token, "machine.enable", json!({"host": key, "enabled": true})).await,
        "machine_revoked"
    );
    hub.enroll(&host).await;
    laptop.desk().await.unwrap();
}

#[tokio::test]
async fn a_sign_in_grants_nothing_until_the_owner_has_compared_words() {
    let hub = Hub::start("").await;
    let mut host = Rig::start("");
    let former = hub.enroll(&host).await;
    let request = async |laptop: &Rig| {
        let mut connecting = laptop.begin(&["connect", &hub.url, "--name", "desk"]);
        hub.approve(&connecting).await;
        connecting.read_on();
        connecting
    };
    let laptop = Rig::prepare("");
    let stranger = Rig::prepare("");
    let unwanted = request(&stranger).await;
    assert_eq!(stranger.desk().await.err().unwrap().code(), "not_paired");
    host.cli(&["device", "deny"]);
    assert_says(&unwanted.finish().await.unwrap_err(), &["refused this device"]);
    assert!(
        !json!(host.cli(&["replay"])).to_string().contains("\"relayed\":true"),
        "a stranger gets no stream"
    );

    let connecting = request(&laptop).await;
    let words = string(&connecting.said["fingerprint"]);
    assert_eq!(host.field(&["device", "requests"], "fingerprint"), words);
    host.fails(&["device", "approve"], &["--fingerprint"]);
    host.fails(&["device", "approve", "--fingerprint", "other words"], &["not approved"]);
    host.cli(&["device", "approve", "--scope", "read", "--fingerprint", &words.to_uppercase()]);
    connecting.finish().await.unwrap();
    laptop.cli(&["--host", "desk", "chat", "list"]);
    laptop.fails(&["--host", "desk", "device", "list"], &["`admin` scope"]);

    let tunnel = laptop.desk().await.unwrap();
    host.stop(Signal::TERM);
    assert_eq!(closing(&tunnel).await, "shutting_down");
    std::fs::remove_file(host.path("data/keys/host.json")).unwrap();
    host.serve();
    assert_says(
        &string(&host.until_hub("offline").await["detail"]),
        &["does not know this host", "daymark enroll"],
    );
    hub.enroll(&host).await;
    let link = host.field(&["pair"], "url");
    laptop.fails(&["connect", &link, "--name", "desk"], &["a host with another key"]);
    hub.call("machine.revoke", json!({"host": former})).await;
    laptop.fails(&["--host", "desk", "status"], &["ANOTHER KEY"]);
}

#[tokio::test]
async fn two_machines_may_share_a_name() {
    let (hub, mut host, _, laptop) = trio("").await;
    assert_eq!(laptop.field(&["--host", "desk", "status"], "name"), "desk");
    let twin = Rig::start("");
    let key = string(&hub.enroll(&twin).await);
    host.stop(Signal::TERM);
    until_listed(&hub, false).await;
    laptop.fails(&["--host", "desk", "status"], &["not connected to the hub", "another machine named desk"]);

    let mut connecting = laptop.begin(&["connect", &hub.url, "--name", "twin", "--machine", &key[..8]]);
    hub.approve(&connecting).await;
    connecting.read_on();
    assert_eq!(connecting.said["fingerprint"], twin.field(&["device", "requests"], "fingerprint"));
}

#[tokio::test]
async fn a_link_does_not_stay_in_the_arguments_of_a_command_that_waits() {
    let hub = Hub::start("").await;
    let host = Rig::start("");
    let laptop = Rig::prepare("");
    hub.enroll(&host).await;
    let secret = host.field(&["pair"], "url").split_once("#pair=").unwrap().1.to_owned();
    let connecting = laptop.begin(&["connect", &format!("{}/#pair={secret}", hub.url), "--name", "desk"]);
    let arguments = connecting.arguments();
    assert!(arguments.contains("connect --name desk") && !arguments.contains(&secret), "{arguments}");
    hub.approve(&connecting).await;
    connecting.finish().await.unwrap();
}

#[tokio::test]
async fn a_revocation_is_not_missed_by_a_host_that_was_away_and_enrolled_again() {
    let (hub, mut host, key, laptop) = trio("").await;
    let shell = workspace(&laptop).await.terminal("echo ready; sleep 600").await;
    Screen::attach(&host.controller().await, &shell, json!({})).await.shows("ready").await;
    host.stop(Signal::KILL);
    hub.call("machine.revoke", json!({"host": key})).await;
    hub.enroll(&host).await;
    host.serve();
    Screen::attach(&host.controller().await, &shell, json!({}))
        .await
        .until(|it| it.had("ended").is_some())
        .await;
}
