//! Searching transcripts: pages, workspaces, grants and deletions. Matching is tested in `src/store/search`.

use daymark::Controller;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::{git::git, rig::*};

async fn search(host: &Controller, params: Value) -> Result<Vec<Value>, daymark::Error> {
    let mut feed = host.watch::<Value>("transcript.search", params).await?;
    let mut hits = Vec::new();
    while let Some(hit) = feed.next().await? {
        hits.push(hit);
    }
    Ok(hits)
}

#[tokio::test]
async fn pages_follow_each_other_while_records_are_added_and_across_a_restart() {
    let mut rig = Rig::start("");
    let chat = rig.chat().await;
    chat.turn("many 130").await;
    assert!(!rig.path("data/log/search").exists());

    let page = rig.cli(&["chat", "search", "record"]);
    let last = &page[99];
    assert_eq!((page.len(), &page[0]["excerpt"]), (100, &json!("Record 130")));
    assert_eq!((&last["total"], &last["remaining"]), (&json!(130), &json!(30)));
    let cursor = last["cursor"].to_string();
    assert_says(
        &rig.text(&["chat", "search", "record"]),
        &["Showing 100 of 130.", &format!("--before {cursor}")],
    );

    chat.turn("many 2").await;
    assert_eq!(search(&chat.host, json!({"query": "record", "limit": 1000})).await.unwrap().len(), 132);
    for limit in ["0", "1001"] {
        rig.fails(&["chat", "search", "record", "--limit", limit], &["1 to 1000 hits"]);
    }

    rig.stop(Signal::TERM);
    rig.serve();
    let kept = search(&rig.controller().await, json!({"query": "record", "partial": true})).await.unwrap();
    assert_eq!(kept[0]["total"], 132);
    let rest = rig.cli(&["chat", "search", "record", "--before", &cursor]);
    assert_eq!(
        (rest.len(), &rest[0]["excerpt"], &rest[29]["remaining"]),
        (30, &json!("Record 30"), &json!(0))
    );
}

#[tokio::test]
async fn hits_and_their_count_keep_to_the_workspace_and_the_grant_and_leave_out_what_is_deleted() {
    let rig = Rig::start("");
    let private = rig.chat().await;
    private.turn("say Walrus in private").await;
    std::fs::create_dir(rig.path("shared")).unwrap();
    rig.cli(&["workspace", "add", "shared"]);
    let shared = rig.field(&["chat", "new", "--agent", "scripted", "--workspace", "shared"], "id");
    rig.cli(&["chat", "send", &shared, "say Walrus shared"]);
    rig.cli(&["chat", "wait", &shared]);
    let totals = |hits: &[Value]| hits.iter().map(|hit| hit["total"].as_u64().unwrap()).collect::<Vec<_>>();
    assert_eq!(totals(&rig.cli(&["chat", "search", "walrus"])), [4; 4]);

    let narrowed = rig.cli(&["chat", "search", "walrus", "--workspace", "shared"]);
    assert_eq!((pluck(&narrowed, "conversation"), totals(&narrowed)), (vec![shared.clone(); 2], vec![2; 2]));
    let guest =
        Controller::pair(&rig.field(&["pair", "--workspace", "shared"], "url"), "Guest").await.unwrap();
    assert_eq!(search(&guest, json!({"query": "walrus"})).await.unwrap(), narrowed);
    let outside = json!({"query": "walrus", "workspace": private.rest().await["workspace"]});
    assert_eq!(search(&guest, outside).await.unwrap_err().code(), "forbidden");

    rig.cli(&["chat", "delete", &shared]);
    private.call("transcript.delete", json!({"order": 1})).await.unwrap();
    let left = rig.cli(&["chat", "search", "walrus"]);
    assert_eq!((pluck(&left, "excerpt"), totals(&left)), (vec!["Walrus in private".to_owned()], vec![1]));
}

#[tokio::test]
async fn compacting_erases_from_the_index_whether_or_not_the_host_runs() {
    let mut rig = Rig::start("");
    // The index stores a run of one character in a form that can be seen in its file.
    let [first, second, kept] = ["あああ", "秘秘秘", "ააა"];
    let mut chats = Vec::new();
    for word in [first, second, kept] {
        let chat = rig.chat().await;
        chat.turn(&format!("say {word}")).await;
        chats.push(chat);
    }
    assert_eq!(rig.cli(&["chat", "search", first]).len(), 2);
    let folder = rig.path("data/log/search");
    let traces = || {
        let bytes: Vec<u8> = files(&folder).iter().flat_map(|file| std::fs::read(file).unwrap()).collect();
        ["あ", "秘", "ა"].map(|trace| String::from_utf8_lossy(&bytes).contains(trace))
    };
    assert_eq!(traces(), [true; 3]);

    rig.cli(&["chat", "delete", &chats[0].id]);
    rig.cli(&["log", "compact"]);
    assert_eq!(traces(), [false, true, true]);

    for order in [1, 2] {
        chats[1].call("transcript.delete", json!({"order": order})).await.unwrap();
    }
    rig.stop(Signal::TERM);
    rig.cli(&["log", "compact"]);
    assert_eq!(traces(), [false, false, true]);

    rig.cli(&["log", "rebuild"]);
    assert!(!folder.exists());
    rig.serve();
    assert_eq!([first, second, kept].map(|word| rig.cli(&["chat", "search", word]).len()), [0, 0, 2]);
}

#[tokio::test]
async fn the_first_build_reports_its_progress() {
    let rig = Rig::start("");
    // The index is written after each MiB of text, which is during the second of these conversations.
    for _ in 0..3 {
        rig.chat().await.turn("big 600000").await;
    }
    let host = rig.controller().await;
    for expected in [vec![33], vec![]] {
        let mut feed = host.watch::<u8>("transcript.index", json!({})).await.unwrap();
        let mut percents = Vec::new();
        while let Some(percent) = feed.next().await.unwrap() {
            percents.push(percent);
        }
        assert_eq!(percents, expected);
    }
    assert_eq!(search(&host, json!({"query": "big output", "partial": true})).await.unwrap().len(), 3);
}

#[tokio::test]
async fn a_workspace_includes_its_worktrees_with_or_without_room_for_the_index() {
    let mut rig = Rig::start("");
    git(&rig, "work", "init");
    git(&rig, "work", "commit --allow-empty -m First");
    rig.chat().await.turn("say Walrus").await;
    let created = rig.workspace().await.call("worktree.create", json!({"branch": "fix"})).await;
    let tree = string(&created["workspace"]["path"]);
    let chat = rig.field(&["chat", "new", "--agent", "scripted", "--workspace", &tree], "id");
    rig.cli(&["chat", "send", &chat, "say Walrus"]);
    rig.cli(&["chat", "wait", &chat]);
    let hits =
        |rig: &Rig| ["work", &tree].map(|it| rig.cli(&["chat", "search", "walrus", "--workspace", it]));
    let indexed = hits(&rig);
    assert_eq!(indexed.each_ref().map(Vec::len), [4, 2]);

    rig.stop(Signal::TERM);
    std::fs::remove_dir_all(rig.path("data/log/search")).unwrap();
    rig.configure("disk_reserve_mib = 4000000000");
    rig.serve();
    assert_eq!(hits(&rig), indexed);
    assert!(!rig.path("data/log/search").exists());
}
