//! Limits on an agent's output, and on how much of it is shown.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::rig::*;

fn several(count: usize, one: impl Fn(String) -> Value) -> Vec<Value> {
    (0..count).map(|number| one(number.to_string())).collect()
}

#[tokio::test]
async fn plans_settings_and_commands_are_cut() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    for (over, step) in [(0, "x".repeat(300)), (1, "x".repeat(297) + "…")] {
        let entries = several(100 + over, |_| json!({"content": "x".repeat(300 + over)}));
        let commands = several(1000 + over, |name| json!({"name": name}));
        let mut settings = several(16 + over, |id| json!({"id": id, "currentValue": "0"}));
        settings[0]["options"] = several(2000 + over, |value| json!({"value": value})).into();
        let updates = [
            json!({"sessionUpdate": "plan", "entries": entries}),
            json!({"sessionUpdate": "available_commands_update", "availableCommands": commands}),
            json!({"sessionUpdate": "config_option_update", "configOptions": settings}),
        ];
        chat.turn(&updates.map(|update| format!("notify {update}")).join("\n")).await;

        let steps = list(&chat.records().await.iter().rfind(|it| it["kind"] == "plan").unwrap()["steps"]);
        assert_eq!(pluck(&steps, "text"), vec![step; 100]);
        let offers = chat.call("chat.offers", json!({})).await.unwrap();
        let offered = [&offers["commands"], &offers["settings"], &offers["settings"][0]["choices"]];
        assert_eq!(offered.map(|it| list(it).len()), [1000, 16, 2000]);
    }
}

#[tokio::test]
async fn asks_and_previews() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let permission = |command: usize, option: usize| {
        let call = json!({"toolCallId": uuid::Uuid::new_v4(), "title": "Run", "kind": "execute", "rawInput": {"command": "x".repeat(command)}});
        let options = json!([{"optionId": "x".repeat(option), "name": "Allow", "kind": "allow_once"}]);
        format!("request session/request_permission {}", json!({"toolCall": call, "options": options}))
    };
    let mut around = 0;
    for over in [0, 1] {
        chat.turn(&permission((16 << 10) + over, 0)).await;
        let ask = chat.ask().await;
        assert_eq!((string(&ask["detail"]).len(), &ask["cut"]), (16 << 10, &json!(over == 1)));
        let held = ["id", "kind", "title", "diff", "options", "fields"].map(|name| (name, &ask[name]));
        around = Value::from_iter(held.map(|(name, value)| (name, value.clone()))).to_string().len();

        let message = chat.send(&"x".repeat(1000 + over)).await;
        let queued = &chat.rest().await["queue"][0];
        assert_eq!((string(&queued["text"]).len(), &queued["cut"]), (1000, &json!(over == 1)));
        chat.call("chat.unqueue", json!({"message": message})).await.unwrap();
        chat.answer(json!({"option": "allow_once"})).await;
        chat.until(|chat| chat["state"] == "idle").await;
    }
    assert_eq!(chat.turn(&permission(1, (64 << 10) - around + 1)).await["state"], "idle");
    assert_eq!(chat.turn(&permission(1, (64 << 10) - around)).await["state"], "asking");
}

#[tokio::test]
async fn a_question_and_the_inspectors_memory() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    for (over, title) in [(0, "x".repeat(2000)), (1, "x".repeat(1997) + "…")] {
        let question = json!({"message": "x".repeat(2000 + over), "requestedSchema": {"properties": {}}});
        chat.turn(&format!("request elicitation/create {question}")).await;
        assert_eq!(chat.ask().await["title"], title);
        chat.answer(json!({"option": "decline"})).await;
        chat.until(|chat| chat["state"] == "idle").await;
    }

    let quiet = rig.chat().await;
    for (renames, oldest) in [(31, "Create"), (1, "Rename")] {
        for _ in 0..renames {
            quiet.call("chat.rename", json!({"title": "Title"})).await.unwrap();
        }
        let recent = list(&rig.cli(&["inspect", &format!("conversation/{}", quiet.id)])[0]["recent"]);
        assert_eq!((recent.len(), &recent[0]["type"]), (32, &json!(oldest)));
    }
}

#[tokio::test]
async fn an_agents_name_and_its_session_id() {
    // It gives every request the same result.
    let script = "require('readline').createInterface(process.stdin).on('line', (line) => console.log(JSON.stringify({\
        jsonrpc: '2.0', id: JSON.parse(line).id, \
        result: {protocolVersion: 1, sessionId: 'x'.repeat(process.argv[1]), stopReason: 'end_turn'}})))";
    let agent = |name: &str, id: &str| {
        format!("[agents.{name}]\ncommand = 'node'\nargs = {}\n", json!(["-e", script, id]))
    };
    let longest = "x".repeat(64);
    let rig = Rig::start(&[agent(&longest, "1024"), agent("over", "1025")].concat());
    assert_eq!(Chat::new(rig.controller().await, &longest).await.turn("Hi").await["state"], "idle");
    let failed = Chat::new(rig.controller().await, "over").await.turn("Hi").await;
    assert_says(&string(&failed["detail"]), &["no usable session id"]);
    Rig::prepare(&agent(&"x".repeat(65), "1")).fails(&["serve", "--listen", "127.0.0.1:0"], &["64 bytes"]);
}

#[tokio::test]
async fn searches_slices_attachments_and_garbage() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    for (records, query) in [(100, 500), (1, 501)] {
        chat.turn(&format!("many {records}")).await;
        let mut hits =
            chat.host.watch::<Value>("transcript.search", json!({"query": "Record"})).await.unwrap();
        let mut found = 0;
        while hits.next().await.unwrap().is_some() {
            found += 1;
        }
        let mut long =
            chat.host.watch::<Value>("transcript.search", json!({"query": "x".repeat(query)})).await.unwrap();
        assert_eq!((found, long.next().await.is_ok()), (100, query == 500));
    }

    for (over, block) in [(0, "resource"), (1, "resource_link")] {
        let file = json!({"name": "file", "mime": "text/plain", "data": BASE64_STANDARD.encode("x".repeat((256 << 10) + over))});
        let attachment = chat.call("attachment.put", file).await.unwrap()["id"].take();
        chat.call(
            "chat.send",
            json!({"text": format!("big {}", (512 << 10) + over), "attachments": [attachment]}),
        )
        .await
        .unwrap();
        let revision = chat.rest().await["revision"].take();
        assert_eq!(rig.prompts().last().unwrap()["prompt"][1]["type"], block);

        let order = chat.records().await.last().unwrap()["order"].clone();
        let slice = json!({"order": order, "revision": revision, "part": "text", "offset": 0});
        let slice = chat.call("transcript.text", slice).await.unwrap();
        assert_eq!((string(&slice["text"]).len(), &slice["length"]), (512 << 10, &json!((512 << 10) + over)));
    }

    assert_eq!(chat.turn("babble 99").await["state"], "idle");
    assert_says(&string(&chat.turn("babble 100").await["detail"]), &["does not speak ACP"]);
}
