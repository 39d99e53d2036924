//! Messages that wait for a time, and continuing after a usage limit.

use chrono::{DateTime, TimeDelta, Utc};
use daymark::Controller;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::{push::Service, rig::*};

fn time(value: &Value) -> DateTime<Utc> {
    string(value).parse().unwrap()
}

#[tokio::test]
async fn a_timed_message_is_editable_holds_up_nothing_and_runs_once_through_a_crash() {
    let mut rig = Rig::start("");
    let chat = rig.chat().await;
    let message = uuid::Uuid::new_v4().to_string();
    let send = ["chat", "send", &chat.id, "say Draft", "--at", "+1h", "--message-id", &message];
    let sent = rig.cli(&send).remove(0);
    assert_eq!(chat.turn("fail Not this one").await["queue"][0]["at"], sent["at"]);
    assert_says(&rig.text(&["chat", "queue", &chat.id]), &["queued for 20", "say Draft"]);

    rig.stop(Signal::KILL);
    rig.serve();
    assert_eq!(rig.cli(&send)[0], sent, "a repeat keeps the first time");
    let at = time(&rig.cli(&["chat", "edit", &chat.id, &message, "say Final", "--at", "+2s"])[0]["at"]);
    rig.stop(Signal::KILL);
    rig.serve();
    let chat = chat.on(rig.controller().await);
    chat.until_record("message", &message).await;
    assert_eq!(chat.rest().await["queue"], json!([]));
    assert_eq!(pluck(&rig.prompts(), "text"), ["fail Not this one", "say Final"]);
    assert!(time(&chat.records().await.iter().find(|it| it["id"] == message).unwrap()["time"]) >= at);
}

#[tokio::test]
async fn a_time_is_read_in_the_local_zone_and_a_bad_one_names_its_cause() {
    let mut rig = Rig::start("");
    rig.env.push(("TZ", "EST5EDT,M3.2.0,M11.1.0".into()));
    let chat = rig.chat().await;
    let at = |text| time(&rig.cli(&["chat", "send", &chat.id, "Hello", "--at", text])[0]["at"]);
    assert_eq!(at("2100-07-01 07:30").to_rfc3339(), "2100-07-01T11:30:00+00:00");
    assert_eq!(at("2100-07-01T07:30:00+02:00").to_rfc3339(), "2100-07-01T05:30:00+00:00");
    let morning = at("07:30");
    assert!(
        ["11:30", "12:30"].contains(&&*morning.format("%R").to_string())
            && morning - Utc::now() < TimeDelta::hours(25)
    );
    for (text, cause) in [
        ("2020-01-01T00:00:00Z", "in the past"),
        ("-5m", "in the past"),
        ("+5", "no unit"),
        ("7:30", "morning or evening"),
        ("25:00", "not a valid time"),
        ("soon", "not a valid time"),
        ("2100-07-01", "no time of day"),
        ("2100-11-07 01:30", "happens twice"),
        ("2100-03-14 02:30", "does not exist"),
    ] {
        rig.fails(&["chat", "send", &chat.id, "Hello", "--at", text], &[cause]);
    }
    assert_eq!(rig.cli(&["chat", "queue", &chat.id]).len(), 3);
}

#[tokio::test]
async fn a_plans_limits_are_shown_and_a_person_can_continue_at_the_reset() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    rig.fails(&["chat", "resume", &chat.id, "--at", "+1h"], &["not stopped at a usage limit"]);
    chat.turn("fail Usage limit reached").await;
    rig.fails(&["chat", "resume", &chat.id, "--at", "reset"], &["did not say when", "Choose a time"]);

    let resets = 4_102_488_000_u64;
    let windows = json!({"seven_day": {"utilization": 0.416, "resetsAt": resets + 86_400}});
    let limit = json!({"status": "rejected", "resetsAt": resets, "rateLimitType": "five_hour", "unifiedWindows": windows});
    let usage =
        json!({"sessionUpdate": "usage_update", "used": 1, "size": 4, "_meta": {"_claude/rateLimit": limit}});
    let limited = chat.turn(&format!("notify {usage}\nfail You've hit your limit")).await;
    assert_eq!((&limited["continuing"], &limited["queue"]), (&json!(false), &json!([])));
    let shown = rig.text(&["chat", "usage", &chat.id]);
    assert_says(&shown, &["Context: 25%", "(five hour): 100%, resets at 2100-01-0", "(seven day): 42%"]);

    assert_eq!(rig.field(&["chat", "resume", &chat.id, "--at", "reset"], "at"), "2100-01-01T12:00:03Z");
    assert_says(&rig.text(&["chat", "list"]), &["rate_limited, continues 2100-01-0"]);
    rig.cli(&["chat", "resume", &chat.id, "--at", "+1h"]);
    assert_eq!(rig.cli(&["chat", "queue", &chat.id]).len(), 1, "a new time replaces the old");
    rig.cli(&["chat", "cancel", &chat.id]);
    assert_eq!(chat.rest().await["continuing"], false);
}

#[tokio::test]
async fn the_host_continues_by_itself_staggered_and_through_a_crash() {
    let mut rig = Rig::start("resume_after_limit = true");
    let phone = Controller::pair(&rig.field(&["pair"], "url"), "Phone").await.unwrap();
    let mut times = Vec::new();
    let chats = [rig.chat().await, Chat::new(phone.clone(), "scripted").await];
    for chat in &chats {
        chat.send("wait go\nfail Usage limit. Try again in 2 hours.").await;
        chat.send("say Behind").await;
    }
    rig.write("work/go", "");
    for chat in &chats {
        times.push(time(&chat.until(|it| it["queue"][0]["continuation"] == true).await["queue"][0]["at"]));
    }
    assert!((times[0] - times[1]).abs() >= TimeDelta::seconds(5), "{times:?}");
    rig.cli(&["device", "revoke", &phone.device()]);
    chats[1].on(rig.controller().await).until(|it| it["continuing"] == false).await;

    let planned = rig.field(&["chat", "wait", &chats[0].id], "state");
    assert_eq!(planned, "rate_limited");
    let continuation = string(&rig.cli(&["chat", "queue", &chats[0].id])[0]["id"]);
    rig.cli(&["chat", "edit", &chats[0].id, &continuation, "--at", "+2s"]);
    rig.stop(Signal::KILL);
    rig.serve();
    chats[0].on(rig.controller().await).until(|it| it["state"] == "idle" && it["queue"] == json!([])).await;
    assert_eq!(pluck(&rig.prompts()[2..], "text"), ["Continue from where you left off.", "say Behind"]);
    assert_says(
        &string(&rig.prompts()[2]["prompt"][1]["text"]),
        &["is repeated", "wait go\nfail Usage limit"],
    );
    assert_eq!(list(&rig.prompts()[3]["prompt"]).len(), 1);
}

#[tokio::test]
async fn continuing_and_giving_up_each_send_a_notification() {
    let (mut service, rig) = Service::start(60).await;
    let chat = rig.chat().await;
    chat.turn("fail Usage limit reached").await;
    service.subscribe(&chat.host, 201).await;
    chat.call("chat.continue", json!({"at": "+1s", "text": "wait go\nfail Usage limit reached"}))
        .await
        .unwrap();
    while service.next().await["news"]["type"] != "continued" {}
    rig.write("work/go", "");
    while service.next().await["news"]["type"] != "gave_up" {}
    assert_eq!(chat.summary().await.last().unwrap(), "notice: gave_up");
    assert_eq!(chat.rest().await["continuing"], false);
}

#[tokio::test]
async fn turning_the_setting_on_continues_a_conversation_that_is_already_limited() {
    let mut rig = Rig::start("");
    let chat = rig.chat().await;
    chat.turn("fail Usage limit. Try again in 2 hours.").await;
    rig.stop(Signal::TERM);
    rig.configure("resume_after_limit = true");
    rig.serve();
    chat.on(rig.controller().await).until(|it| it["queue"][0]["continuation"] == true).await;
}
