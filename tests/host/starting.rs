//! What starting a conversation in one step needs from the host, and the list of every host's conversations.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::rig::*;

#[tokio::test]
async fn a_new_conversation_takes_its_choices_and_the_workspace_remembers_them() {
    let rig = Rig::start("");
    let work = rig.workspace().await;
    let last = async || work.call("agent.offers", json!({"agent": "scripted"})).await;
    assert_eq!(last().await, json!({"offers": {"settings": [], "commands": []}, "choices": {}}));

    let choices = json!({"model": "large", "mode": "auto"});
    let created = work.call("chat.new", json!({"agent": "scripted", "choices": choices})).await;
    let chat = Chat { host: work.host.clone(), id: string(&created["id"]) };
    chat.turn("settings").await;
    assert_eq!(chat.reply().await, "Using large in auto mode");

    // The latest conversation has offered nothing, because its agent has not started.
    rig.chat().await;
    let remembered = last().await;
    assert_eq!(remembered["choices"], choices);
    assert_eq!(remembered["offers"], chat.call("chat.offers", json!({})).await.unwrap());

    let link = rig.field(&["pair", "--scope", "read"], "url");
    let reader =
        Workspace { host: daymark::Controller::pair(&link, "Reader").await.unwrap(), id: work.id.clone() };
    reader.refuses("agent.offers", json!({"agent": "scripted"}), "forbidden").await;
}

#[tokio::test]
async fn open_offers_the_repository_that_it_runs_in_and_adds_nothing() {
    let rig = Rig::start("");
    for folder in ["tide & time/.git", "tide & time/web/src", "home/.git", "home/notes"] {
        fs::create_dir_all(rig.path(folder)).unwrap();
    }
    let link_in = |folder: &str| {
        let mut open = rig.command(&["--json", "open", "--print"]);
        let printed = open.current_dir(rig.path(folder)).output().unwrap().stdout;
        string(&serde_json::from_slice::<Value>(&printed).unwrap()["invitation"])
    };
    let offered = |link: &str| {
        url::form_urlencoded::parse(link.as_bytes())
            .find(|(name, _)| name == "folder")
            .map(|(_, path)| path.to_string())
    };
    let path = |folder: &str| rig.path(folder).canonicalize().unwrap().to_str().map(String::from);

    let link = link_in("tide & time/web/src");
    assert_eq!(offered(&link), path("tide & time"));
    let browser = daymark::Controller::pair(&link, "Browser").await.unwrap();
    assert_eq!(pluck(&list(&first(&browser, "workspace.watch", json!({})).await), "name"), ["work"]);

    rig.cli(&["workspace", "add", "tide & time/web"]);
    assert_eq!(offered(&link_in("tide & time/web/src")), path("tide & time/web"));
    assert_eq!(offered(&link_in("home/notes")), None);
}

#[tokio::test]
async fn all_hosts_are_listed_and_an_offline_one_from_its_cache_until_access_ends() {
    let laptop = Rig::start("");
    let mut desk = Rig::start("");
    let loft = Rig::start("");
    let here = laptop.chat().await.id;
    let on_desk = desk.chat().await.id;
    let on_loft = loft.chat().await.id;
    laptop.cli(&["connect", &desk.field(&["pair"], "url"), "--name", "desk"]);
    let device = laptop.field(&["connect", &loft.field(&["pair"], "url"), "--name", "loft"], "device");
    let listed = || {
        let mut rows = laptop.cli(&["chat", "list", "--all-hosts"]);
        rows.sort_by_key(|row| row["host"].as_str().map(String::from));
        Value::from_iter(rows.iter().map(|row| json!([row["host"], row["id"], row["offline"]])))
    };
    assert_eq!(listed(), json!([[null, here, false], ["desk", on_desk, false], ["loft", on_loft, false]]));

    desk.stop(Signal::KILL);
    loft.cli(&["device", "revoke", &device]);
    assert_eq!(listed(), json!([[null, here, false], ["desk", on_desk, true]]));
    assert_eq!(laptop.data_files_with(&on_loft), [""; 0]);
    assert_says(&laptop.text(&["chat", "list", "--all-hosts"]), &["(local)", "offline, was idle"]);
    laptop.fails(&["--host", "desk", "chat", "list", "--all-hosts"], &["either"]);
}
