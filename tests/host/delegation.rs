//! An agent that starts children.

use daymark::Controller;
use serde_json::{Value, json};

use crate::{
    browser::{servers, tools},
    rig::*,
};

async fn child(parent: &Chat, input: Value) -> Chat {
    let said = parent.tool("delegate_start", input).await;
    let id = said.strip_prefix("Started child ").unwrap_or_else(|| panic!("{said}"))[..36].into();
    Chat { host: parent.host.clone(), id }
}

#[tokio::test]
async fn a_child_is_an_ordinary_conversation_that_cannot_delegate() {
    let rig = Rig::start("");
    let parent = rig.chat().await;
    assert_says(&parent.tool("delegate_start", json!({"task": "x"})).await, &["There is no tool"]);
    rig.cli(&["chat", "delegate", &parent.id]);
    let first = child(&parent, json!({"task": "run echo made"})).await;
    first.answer(json!({"option": "allow_once"})).await;
    assert_eq!(first.rest().await["parent"], parent.id);
    assert_eq!(servers(&rig).len(), 1);
    assert!(first.call("chat.delegate", json!({"enabled": true})).await.is_err());

    parent.tool("delegate_send", json!({"child": first.id, "text": "say All done"})).await;
    let result = parent.tool("delegate_result", json!({"child": first.id})).await;
    assert_eq!(result, "The child has finished.\n\nAll done");
    assert_says(&parent.tool("delegate_send", json!({"child": first.id, "text": "/mode"})).await, &["slash"]);
    let stranger = json!({"child": rig.chat().await.id, "text": "x"});
    assert_says(&parent.tool("delegate_send", stranger).await, &["Failed: You have no such child"]);

    for _ in 0..3 {
        child(&parent, json!({"task": "say More"})).await;
    }
    assert_says(&parent.tool("delegate_start", json!({"task": "x"})).await, &["Failed:", "4"]);
    first.call("chat.delete", json!({})).await.unwrap();
    child(&parent, json!({"task": "say In its place"})).await;
}

#[tokio::test]
async fn a_result_has_every_reply_once_and_names_what_is_blocked() {
    let rig = Rig::start("");
    let parent = rig.chat().await;
    rig.cli(&["chat", "delegate", &parent.id]);
    let child = child(&parent, json!({"task": "say One"})).await;
    let send =
        async |text: &str| parent.tool("delegate_send", json!({"child": child.id, "text": text})).await;
    let result = async || parent.tool("delegate_result", json!({"child": child.id})).await;

    send("say Two").await;
    assert_eq!(
        result().await,
        "The child has finished.\n\nIts reply to \"say One\":\nOne\n\nIts reply to \"say Two\":\nTwo"
    );
    assert_eq!(result().await, "The child has finished.\n\nTwo");

    // Together these are too long for one result.
    send("stream 1 0 30000").await;
    send("stream 2 0 15000").await;
    let first = result().await;
    assert!(first.ends_with("xw1\n\nThere are later replies. Call again to get them."), "{first:.200}");
    let second = result().await;
    assert!(second.ends_with("xw2") && !second.contains("Its reply"), "{second:.200}");

    send("say Half\nwait never").await;
    child.until_record("text", "Half").await;
    send("say Blocked").await;
    child.call("chat.cancel", json!({})).await.unwrap();
    send("say Later").await;
    assert_says(
        &result().await,
        &[
            "The child has not finished. 1 message is blocked in its queue (stopped)",
            "did not finish (stopped):\nHalf",
            ":\nLater",
        ],
    );
}

#[tokio::test]
async fn a_child_can_work_in_a_worktree() {
    let rig = Rig::start("");
    let script = "git init -q && git -c user.name=a -c user.email=a@b.test commit -q --allow-empty -m first";
    assert!(
        std::process::Command::new("sh")
            .args(["-c", script])
            .current_dir(rig.path("work"))
            .status()
            .unwrap()
            .success()
    );
    let parent = rig.chat().await;
    rig.cli(&["chat", "delegate", &parent.id]);
    let child = child(&parent, json!({"task": "say Here", "worktree": "side"})).await;
    assert_ne!(child.rest().await["workspace"], parent.rest().await["workspace"]);
    assert_eq!(child.reply().await, "Here");
}

#[tokio::test]
async fn disabling_it_or_revoking_its_device_ends_the_credential() {
    let rig = Rig::start("");
    let parent = rig.chat().await;
    let phone = parent.on(Controller::pair(&rig.field(&["pair"], "url"), "Phone").await.unwrap());
    for end in [["chat", "delegate", "--off", &parent.id], ["device", "revoke", "--", &phone.host.device()]] {
        phone.call("chat.delegate", json!({"enabled": true})).await.unwrap();
        parent.turn("Hello").await;
        let [browser, team] = &servers(&rig)[..] else { panic!("there should be two servers") };
        assert_eq!(tools(team).await.unwrap(), ["delegate_start", "delegate_send", "delegate_result"]);
        rig.cli(&end);
        assert_eq!(tools(team).await, Err(403));
        assert!(tools(browser).await.is_ok());
    }
}
