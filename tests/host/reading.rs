//! What the host gives a controller to summarise a turn, a row of the list and an absence.

use daymark::Controller;
use serde_json::{Value, json};

use crate::rig::*;

const LONG_AGO: &str = "2000-01-01T00:00:00Z";

fn in_session(session: &str, update: Value) -> String {
    format!(
        "send {}",
        json!({"method": "session/update", "params": {"sessionId": session, "update": update}})
    )
}

fn call(id: &str, status: &str) -> Value {
    json!({"sessionUpdate": "tool_call", "toolCallId": id, "title": id, "status": status})
}

fn edit(path: &str, status: &str) -> String {
    let mut call = call(path, status);
    call["content"] = json!([{"type": "diff", "path": path, "oldText": "a\n", "newText": "b\n"}]);
    format!("notify {call}")
}

#[tokio::test]
async fn a_turn_has_a_plan_nested_calls_and_an_ending() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let subagent = |id: &str, state: &str| json!({"sessionUpdate": "subagent_update", "sessionId": id, "state": {"state": state}});
    let mut qwens = call("qwen's", "completed");
    qwens["_meta"] = json!({"parentToolCallId": "own"});
    let script = [
        "plan 1".into(),
        format!("notify {}", subagent("child", "running")),
        format!("notify {}", call("own", "in_progress")),
        in_session("child", call("child's", "completed")),
        in_session("child", subagent("grandchild", "running")),
        in_session("grandchild", call("grandchild's", "completed")),
        format!("notify {qwens}"),
        in_session("child", subagent("grandchild", "idle")),
        format!("notify {}", subagent("child", "idle")),
        "usage\nwait go".into(),
    ];
    chat.send(&script.join("\n")).await;
    let running = chat.until(|it| !it["usage"].is_null()).await;
    assert_eq!(running["plan"][1], json!({"text": "Fix the bug", "status": "running"}));
    assert_eq!(running["preview"], json!({"kind": "tool", "text": "own"}));
    let during = chat.call("transcript.page", json!({})).await.unwrap();
    let parents =
        Vec::from_iter(list(&during["records"]).iter().map(|it| it["parent"].as_u64().unwrap_or(0)));
    assert_eq!(parents, [0, 0, 0, 0, 3, 3, 6, 4]);

    rig.write("work/go", "");
    let after = chat.with(json!({"after": during["revision"]}));
    let ended = until(&chat.host, "transcript.watch", after, |it| !it["endings"].is_null()).await;
    let ending = &ended["endings"][0];
    assert_eq!(
        json!([ending["turn"], ending["after"], ending["outcome"], ending["cost"]["amount"]]),
        json!([1, 8, "completed", 0.42])
    );
    assert!(ending["milliseconds"].is_u64() && chat.rest().await["plan"].is_null());
    for (params, endings) in [
        (json!({}), &ended["endings"]),
        (json!({"before": 8}), &Value::Null),
        (json!({"revision": during["revision"]}), &Value::Null),
    ] {
        assert_eq!(&chat.call("transcript.page", params).await.unwrap()["endings"], endings);
    }
}

#[tokio::test]
async fn a_streaming_reply_changes_its_row_a_few_times_and_leaves_it_when_deleted() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let mut feed = chat.host.watch::<Value>("chat.list", json!({})).await.unwrap();
    chat.send("stream 120 5").await;
    let mut previews = Vec::new();
    loop {
        let row = feed.next().await.unwrap().unwrap()["put"][0].take();
        previews.push(row["preview"]["text"].clone());
        if row["unread"] == true {
            break;
        }
    }
    // The first list, the message, the turn's start, the first unread record, the reply's start and the end.
    assert!(previews.len() <= 6, "{previews:?}");
    assert!(string(previews.last().unwrap()).starts_with("w1 w2 "));
    chat.call("transcript.delete", json!({"order": 2})).await.unwrap();
    assert_eq!(feed.next().await.unwrap().unwrap()["put"][0].get("preview"), None);
}

#[tokio::test]
async fn the_digest_has_the_unread_turns_that_the_grant_covers() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let digest = async |host: &Controller, since: Value| {
        host.call::<Value>("chat.digest", json!({"since": since})).await.unwrap()
    };
    chat.turn("say Read").await;
    chat.call("chat.see", json!({})).await.unwrap();
    assert_eq!(digest(&chat.host, LONG_AGO.into()).await, json!([]));

    let edits = [edit("/a", "completed"), edit("/b", "failed"), edit("/c", "completed")];
    let edited = chat.turn(&edits.join("\n")).await;
    assert_eq!(edited["first_unread"], 4);
    let failed = chat.turn("fail Broken").await;
    let news = digest(&chat.host, LONG_AGO.into()).await;
    assert_eq!(
        json!([news[0]["conversation"], news[0]["count"], news[0]["first_turn"]]),
        json!([chat.id, 2, 3])
    );
    assert_eq!(pluck(&list(&news[0]["turns"]), "outcome"), ["completed", "failed"]);
    assert_eq!(news[0]["turns"][1]["prompt"], "fail Broken");
    assert_eq!(chat.call("chat.first_unread", json!({})).await.unwrap(), 4);
    assert_eq!(digest(&chat.host, failed["active"].clone()).await, json!([]));
    chat.call("transcript.delete", json!({"order": 6})).await.unwrap();
    let range = json!({"after": 0, "through": u32::MAX});
    assert_eq!(
        chat.call("transcript.edits", range.clone()).await.unwrap(),
        json!([{"path": "/a", "order": 4}])
    );

    chat.call("chat.see", json!({"through": 6})).await.unwrap();
    assert_eq!(digest(&chat.host, LONG_AGO.into()).await[0]["count"], 1);
    for _ in 0..20 {
        chat.send("say More").await;
    }
    chat.rest().await;
    let many = digest(&chat.host, LONG_AGO.into()).await;
    assert_eq!((&many[0]["count"], list(&many[0]["turns"]).len()), (&json!(21), 20));

    std::fs::create_dir(rig.path("other")).unwrap();
    let other = rig.field(&["workspace", "add", "other"], "id");
    let guest = Controller::pair(&rig.field(&["pair", "--workspace", &other], "url"), "guest").await.unwrap();
    assert_eq!(digest(&guest, LONG_AGO.into()).await, json!([]));
    assert_eq!(chat.on(guest).call("transcript.edits", range).await.unwrap_err().code(), "forbidden");
    let blind = Controller::pair(&rig.field(&["pair", "--scope", "terminal"], "url"), "blind").await.unwrap();
    let refused = blind.call::<Value>("chat.digest", json!({"since": LONG_AGO})).await;
    assert_eq!(refused.unwrap_err().code(), "forbidden");
}
