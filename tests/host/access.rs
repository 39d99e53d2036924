//! Pairing, scopes and revocation.

use daymark::Controller;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::rig::*;

async fn pair(rig: &Rig, options: &[&str]) -> Controller {
    Controller::pair(&rig.field(&[&["pair"], options].concat(), "url"), "Phone").await.unwrap()
}

#[tokio::test]
async fn a_command_line_pairs_once_by_a_link() {
    let rig = Rig::start("");
    let laptop = Rig::prepare("");
    let other = Rig::prepare("");
    let link = string(&rig.ready["invitation"]);
    let device = laptop.field(&["connect", &link, "--name", "desk"], "device");
    assert_eq!(laptop.cli(&["--host", "desk", "status"])[0]["pid"], rig.ready["pid"]);
    assert_eq!(laptop.field(&["connect", &link, "--name", "desk"], "device"), device);

    other.fails(&["connect", &link, "--name", "desk"], &["already been used", "daymark pair"]);
    other.fails(&["connect", &link[..link.len() - 5], "--name", "desk"], &["not a whole invitation"]);
    other.fails(&["--host", "desk", "status"], &["No host is paired", "daymark connect"]);

    rig.cli(&["device", "revoke", &device[..12]]);
    laptop.fails(&["--host", "desk", "status"], &["revoked", "daymark pair"]);
}

#[tokio::test]
async fn an_invitation_can_be_withdrawn_and_its_secret_is_never_stored() {
    let mut rig = Rig::prepare("");
    rig.env.push(("DAYMARK_LOG", "daymark=trace".into()));
    rig.serve();
    let invitation = rig.cli(&["pair"]).remove(0);
    let link = string(&invitation["url"]);
    let id = string(&invitation["id"]);
    assert!(pluck(&rig.cli(&["pair", "--list"]), "id").contains(&id));
    rig.cli(&["pair", "--revoke", &id]);
    assert_eq!(Controller::pair(&link, "Thief").await.err().unwrap().code(), "invitation_invalid");

    rig.stop(Signal::TERM);
    let code = link.split_once("#pair=").unwrap().1;
    let secret =
        base64::Engine::decode(&base64::prelude::BASE64_URL_SAFE_NO_PAD, code).unwrap().split_off(32);
    for file in files(&rig.path("")) {
        let bytes = std::fs::read(&file).unwrap();
        for form in [&secret[..], hex::encode(&secret).as_bytes(), code.as_bytes()] {
            assert!(!bytes.windows(form.len()).any(|window| window == form), "{file:?}");
        }
    }
}

#[tokio::test]
async fn a_missing_scope_is_named() {
    let rig = Rig::start("");
    let reader = rig.chat().await.on(pair(&rig, &["--scope", "read"]).await);
    assert_eq!(reader.records().await, Vec::<Value>::new());
    for (method, scope) in [
        ("chat.send", "`agent`"),
        ("ask.answer", "`agent`"),
        ("log.replay", "`admin`"),
        ("invitation.create", "`admin`"),
    ] {
        let error = reader.call(method, json!({})).await.unwrap_err();
        assert_eq!(error.code(), "forbidden");
        assert_says(&error.to_string(), &[scope, "daymark device grant"]);
    }
}

#[tokio::test]
async fn a_grant_for_one_workspace_shows_nothing_of_another() {
    let rig = Rig::start("");
    let private = rig.chat().await;
    private.turn("run echo private").await;
    std::fs::create_dir(rig.path("shared café")).unwrap();
    let path = rig.field(&["workspace", "add", "shared café"], "path");
    let guest = private.on(pair(&rig, &["--workspace", "shared café"]).await);

    assert_eq!(pluck(&list(&first(&guest.host, "workspace.watch", json!({})).await), "path"), [path]);
    assert_eq!(first(&guest.host, "chat.list", json!({})).await["put"], json!([]));
    assert_eq!(first(&guest.host, "ask.watch", json!({})).await, json!([]));
    let mut hits = guest.host.watch::<Value>("transcript.search", json!({"query": "private"})).await.unwrap();
    assert_eq!(hits.next().await.unwrap(), None);
    for (method, params) in [
        ("chat.watch", json!({})),
        ("chat.send", json!({"text": "Hi"})),
        ("chat.delete", json!({})),
        ("transcript.page", json!({})),
        ("transcript.watch", json!({"after": 0})),
        ("transcript.export", json!({})),
        ("ask.watch", json!({})),
        ("ask.answer", json!({"ask": private.ask().await["id"], "option": "yes"})),
        ("log.replay", json!({})),
    ] {
        assert_eq!(guest.call(method, params).await.unwrap_err().code(), "forbidden", "{method}");
    }
}

#[tokio::test]
async fn a_grant_can_be_changed_after_one_of_its_workspaces_is_removed() {
    let rig = Rig::start("");
    rig.cli(&["workspace", "add", "home"]);
    let phone = pair(&rig, &["--workspace", "work", "--workspace", "home"]).await.device();
    let other = pair(&rig, &["--workspace", "work"]).await.device();
    rig.cli(&["workspace", "remove", "home"]);
    let changed = rig.cli(&["device", "grant", &phone, "--scope", "read"]).remove(0);
    assert!(changed["scopes"] == json!(["read"]) && list(&changed["workspaces"]).len() == 2, "{changed}");

    let grant = json!({"scopes": ["read"], "workspaces": changed["workspaces"]});
    let owner = rig.controller().await;
    let refusal = owner.call::<Value>("device.grant", json!({"device": other, "grant": grant})).await;
    assert_says(&refusal.unwrap_err().to_string(), &["not registered"]);
}

#[test]
fn a_link_widens_a_paired_command_line_or_says_why_not() {
    let rig = Rig::start("");
    let laptop = Rig::prepare("");
    rig.cli(&["workspace", "add", "home"]);
    let link = |scope, folder| rig.field(&["pair", "--scope", scope, "--workspace", folder], "url");
    let reached = || pluck(&laptop.cli(&["--host", "desk", "workspace", "list"]), "name");
    let home = link("read", "home");
    for link in [&link("read", "work"), &home] {
        assert!(laptop.run(&["connect", "--name", "desk"], format!("{link}\n").as_bytes()).status.success());
    }
    assert_eq!(reached().len(), 2);

    let other = link("read,agent", "work");
    laptop.fails(&["connect", &other, "--name", "desk"], &["keeps its grant (read)", "--replace-grant"]);
    laptop.cli(&["connect", &other, "--name", "desk", "--replace-grant"]);
    assert_eq!(reached(), ["work"]);
    laptop.fails(&["connect", &home, "--name", "desk"], &["keeps its grant", "daymark pair"]);
    laptop.fails(&["connect", "--name", "desk"], &["standard input"]);
}

#[tokio::test]
async fn a_reduction_ends_open_feeds_at_once() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let phone = pair(&rig, &[]).await;
    let mut feed = phone.watch::<Value>("transcript.watch", chat.with(json!({"after": 0}))).await.unwrap();
    feed.next().await.unwrap();
    assert_eq!(
        rig.cli(&["device", "grant", &phone.device(), "--scope", "write"])[0]["scopes"],
        json!(["write"])
    );
    chat.turn("say Secret").await;
    assert_eq!(feed.next().await.unwrap_err().code(), "grant_changed");
}

#[tokio::test]
async fn revoking_blocks_a_devices_messages_and_voids_its_invitations() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let phone = chat.on(pair(&rig, &[]).await);
    chat.send("wait go").await;
    phone.send("say From the phone").await;
    chat.send("say From the desk").await;
    let invitation: Value =
        phone.host.call("invitation.create", json!({"grant": {"scopes": ["admin"]}})).await.unwrap();

    rig.cli(&["device", "revoke", &phone.host.device()]);
    rig.write("work/go", "");
    assert_eq!(pluck(&list(&chat.rest().await["queue"]), "reason"), ["revoked"]);
    assert_eq!(pluck(&rig.prompts(), "text"), ["wait go", "say From the desk"]);
    assert_eq!(phone.call("chat.cancel", json!({})).await.unwrap_err().code(), "revoked");
    assert!(Controller::pair(&string(&invitation["url"]), "Again").await.is_err());
}

#[tokio::test]
async fn a_device_is_online_while_it_has_a_tunnel() {
    let rig = Rig::start("");
    let owner = rig.controller().await;
    let phone = pair(&rig, &[]).await;
    let _twin = pair(&rig, &[]).await;
    let rows = rig.cli(&["device", "list"]);
    assert_eq!(pluck(&rows[1..], "name"), ["Phone", "Phone"]);
    assert!(rows.iter().all(|row| row["online"] == true));
    let id = phone.device();
    drop(phone);
    let offline = |device: &Value| device["id"] == id && device["online"] == false;
    until(&owner, "device.watch", json!({}), |all| list(&all["devices"]).iter().any(offline)).await;
    rig.fails(&["device", "revoke", &owner.device()], &["own command line"]);
}

#[tokio::test]
async fn a_removed_workspace_starts_no_agent_until_it_is_back() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    rig.cli(&["workspace", "remove", "work"]);
    assert_eq!(rig.cli(&["workspace", "list"]), Vec::<Value>::new());
    assert_says(&string(&chat.turn("say Hi").await["detail"]), &["workspace add"]);
    rig.fails(&["workspace", "add", "config.toml"], &["must be a folder"]);
    rig.cli(&["workspace", "add", "work/"]);
    rig.cli(&["chat", "resume", &chat.id]);
    assert_eq!(chat.rest().await["state"], "idle");
}

#[tokio::test]
async fn losing_the_agent_scope_blocks_queued_messages_too() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let phone = pair(&rig, &[]).await;
    chat.send("wait go").await;
    chat.on(phone.clone()).send("say From the phone").await;
    rig.cli(&["device", "grant", &phone.device(), "--scope", "read,agent"]);
    assert_eq!(chat.until(|_| true).await["blocked"], 0);
    rig.cli(&["device", "grant", &phone.device(), "--scope", "read"]);
    assert_eq!(chat.until(|_| true).await["blocked"], 1);
}
