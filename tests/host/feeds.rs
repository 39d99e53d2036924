//! Feeds send what has changed after a cursor.

use daymark::Controller;
use futures_util::future::join_all;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::rig::*;

async fn list_after(host: &Controller, earlier: &Value) -> Value {
    first(host, "chat.list", json!({"after": earlier["cursor"]})).await
}

fn gist(update: &Value) -> Value {
    let [put, removed] = ["put", "removed"].map(|rows| list(&update[rows]).len());
    json!([update["reset"], put, removed, update["synced"]])
}

#[tokio::test]
async fn the_list_resumes_from_its_cursor() {
    let mut rig = Rig::start("");
    let host = rig.controller().await;
    let chats = join_all((0..60).map(|_| Chat::new(host.clone(), "scripted"))).await;
    let screen = list_after(&host, &json!({"cursor": "nonsense"})).await;
    assert_eq!(gist(&screen), json!([true, 50, 0, false]));

    let [renamed, deleted] =
        [0, 1].map(|row| chats.iter().find(|it| screen["put"][row]["id"] == it.id).unwrap());
    renamed.call("chat.rename", json!({"title": "Renamed"})).await.unwrap();
    deleted.call("chat.delete", json!({})).await.unwrap();
    let changes = list_after(&host, &screen).await;
    assert_eq!(gist(&changes), json!([false, 1, 1, false]));
    assert_eq!(
        (&changes["put"][0]["title"], &changes["removed"][0]),
        (&json!("Renamed"), &json!(deleted.id))
    );
    let rest =
        until(&host, "chat.list", json!({"after": changes["cursor"]}), |it| it["synced"] == true).await;
    assert_eq!(gist(&rest), json!([false, 10, 0, true]));

    rig.stop(Signal::TERM);
    rig.serve();
    let host = rig.controller().await;
    assert_eq!(gist(&list_after(&host, &rest).await), json!([false, 0, 0, true]));
    // The new process has no deletion marker for what happened before it.
    assert_eq!(list_after(&host, &screen).await["reset"], true);
}

#[tokio::test]
async fn a_list_cursor_reveals_nothing_outside_the_grant() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let everything = first(&chat.host, "chat.list", json!({})).await;
    std::fs::create_dir(rig.path("other")).unwrap();
    let other = rig.field(&["workspace", "add", "other"], "id");
    let guest = Controller::pair(&rig.field(&["pair", "--workspace", &other], "url"), "guest").await.unwrap();
    let narrowed = list_after(&guest, &everything).await;
    assert_eq!(gist(&narrowed), json!([true, 0, 0, true]));
    chat.call("chat.delete", json!({})).await.unwrap();
    assert_eq!(
        list_after(&guest, &narrowed).await,
        json!({"reset": false, "put": [], "removed": [], "synced": true, "cursor": narrowed["cursor"]})
    );
}

#[tokio::test]
async fn a_viewer_pays_the_same_for_each_queued_message_even_across_a_cut() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    chat.send("say Begun\nwait never").await;
    chat.until_record("text", "Begun").await;
    let network = Network::before(&rig, Speed::FAST);
    network.pair(&rig);
    let viewer = network.controller(&rig).await.unwrap();
    let mut feed = viewer.watch::<Value>("chat.watch", chat.with(json!({}))).await.unwrap();
    let mut costs = Vec::new();
    for count in 1..=60 {
        let before = network.downloaded();
        chat.send(&uuid::Uuid::new_v4().to_string()).await;
        while feed.next().await.unwrap().unwrap()["queued"] != count {}
        costs.push(network.downloaded() - before);
    }
    assert!(costs[50..].iter().sum::<u64>() < 5000, "{costs:?}");

    network.cut(Cut::Silence);
    chat.call("chat.unqueue", json!({"message": chat.until(|_| true).await["queue"][0]["id"]}))
        .await
        .unwrap();
    let viewer = network.controller(&rig).await.unwrap();
    let before = network.downloaded();
    let mut feed = viewer.watch_again("chat.watch", chat.with(json!({})), feed).await.unwrap();
    assert_eq!(feed.next().await.unwrap().unwrap(), chat.until(|_| true).await);
    assert!(network.downloaded() - before < 600);
}

#[tokio::test]
async fn a_repeated_query_replies_only_when_its_result_changes() {
    let rig = Rig::start("");
    let workspace = rig.workspace().await;
    let stat = workspace.with(json!({"path": "late"}));
    let mut results = workspace.host.poll::<Value>("file.stat", &stat, 1).await.unwrap();
    assert_eq!(results.next().await.unwrap_err().code(), "not_found");
    // Two more runs of this one take long enough for the first to have run again.
    let mut clock =
        workspace.host.poll::<Value>("file.list", workspace.with(json!({"path": ""})), 1).await.unwrap();
    clock.next().await.unwrap();
    for name in ["work/one", "work/two"] {
        rig.write(name, "");
        clock.next().await.unwrap();
    }
    workspace.call("file.create", json!({"path": "late", "text": "four"})).await;
    assert_eq!(results.next().await.unwrap().unwrap()["size"], 4);

    for (method, params, seconds) in [
        ("file.stat", &stat, 0),
        ("file.read", &stat, 1),
        ("chat.list", &json!({}), 1),
        ("terminal.attach", &json!({"terminal": workspace.id, "writer": workspace.id}), 1),
    ] {
        let mut refused = workspace.host.poll::<Value>(method, params, seconds).await.unwrap();
        assert_eq!(refused.next().await.unwrap_err().code(), "bad_request", "{method}");
    }

    let mut more = Vec::new();
    for count in 3..=17 {
        let mut repeated = workspace.host.poll::<Value>("file.stat", &stat, 60).await.unwrap();
        assert_eq!(
            repeated.next().await.err().map(|it| it.code()),
            (count > 16).then(|| "overloaded".into())
        );
        more.push(repeated);
    }
}
