//! Errors and limits carry their reason.

use chrono::{DateTime, TimeDelta, Utc};

use super::*;

fn fail(message: &str, data: Value) -> String {
    format!("error {}", json!({"code": -32603, "message": message, "data": data}))
}

#[tokio::test]
async fn an_errors_reason_is_found_and_shown_once() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let internal = |data| fail("Internal error", data);
    let limit = "You've reached the end of this week's allowance.";
    let codex = json!({"message": limit, "codexErrorInfo": "usageLimitExceeded"});
    let claude = fail(&format!("Internal error: {limit}"), json!({"errorKind": "rate_limit"}));
    for (script, state, reason) in [
        (internal(json!("out of cheese")), "failed", "out of cheese"),
        (internal(json!({"message": "out of cheese"})), "failed", "out of cheese"),
        (internal(json!({"details": "Disk quota exceeded"})), "failed", "Disk quota exceeded"),
        (internal(Value::Null), "failed", "Internal error"),
        (fail("Internal error: no model", json!({"details": "no model"})), "failed", "no model"),
        (fail("Bad request", json!({"details": "no model"})), "failed", "Bad request: no model"),
        (
            fail(r#"{"error":{"message":"No such model.","code":400}}"#, Value::Null),
            "failed",
            "No such model.",
        ),
        (internal(json!({"message": "usage limit until noon"})), "rate_limited", "usage limit until noon"),
        (internal(json!({"details": "429 Slow down"})), "rate_limited", "429 Slow down"),
        (format!("error {}", json!({"code": 429, "message": "Later"})), "rate_limited", "Later"),
        (internal(codex), "rate_limited", limit),
        (format!("say {limit}\nsleep 100\n{claude}"), "rate_limited", limit),
    ] {
        let ended = chat.turn(&script).await;
        let detail = format!("scripted reported an error: {reason}");
        assert_eq!((&ended["state"], &ended["detail"]), (&json!(state), &json!(detail)));
        let records = chat.records().await;
        assert_eq!(pluck(&records[records.len() - 2..], "text"), [script, detail]);
    }
}

#[tokio::test]
async fn a_limits_reset_time_is_kept_and_shown() {
    let mut rig = Rig::start("");
    let chat = rig.chat().await;
    let usage = |status: &str| {
        let limit = json!({"status": status, "resetsAt": 4_102_488_000_u64});
        notify("usage_update", json!({"used": 1, "size": 2, "_meta": {"_claude/rateLimit": limit}}))
    };
    let limited = fail("Internal error: You've hit your limit", json!({"errorKind": "rate_limit"}));
    chat.turn(&format!("{}\n{limited}", usage("rejected"))).await;
    rig.stop(rustix::process::Signal::TERM);
    rig.serve();
    let chat = chat.on(rig.controller().await);
    assert_eq!(chat.rest().await["limit_resets"], "2100-01-01T12:00:00Z");
    assert_says(&rig.text(&["chat", "wait", &chat.id]), &["rate_limited", "resets at 2100-01-0"]);
    assert_says(&rig.text(&["chat", "list"]), &["rate_limited, resets 2100-01-0"]);
    assert_eq!(
        chat.turn(&format!("{}\n{limited}", usage("allowed_warning"))).await["limit_resets"],
        Value::Null
    );

    for words in ["Your quota will reset after 2h5m0s.", "Usage limit. Try again in 2 hours 5 minutes."] {
        let before = Utc::now();
        let resets: DateTime<Utc> =
            string(&chat.turn(&format!("fail {words}")).await["limit_resets"]).parse().unwrap();
        assert!((before..Utc::now()).contains(&(resets - TimeDelta::minutes(125))), "{words}: {resets}");
    }
}

#[tokio::test]
async fn an_agent_that_says_it_retries_is_quoted_once() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let retry = |attempt: u8| {
        let error = json!({"message": format!("Reconnecting... {attempt}/5"), "additionalDetails": "stream closed", "willRetry": true});
        notify("session_info_update", json!({"_meta": {"codex": {"error": error}}}))
    };
    assert_eq!(chat.turn(&format!("{}\n{}\nsay Done", retry(1), retry(2))).await["state"], "idle");
    assert_eq!(
        notices(&chat).await,
        ["A request to the model failed, and is being tried again: stream closed"]
    );
}

#[tokio::test]
async fn an_agent_that_has_lost_its_session_is_started_again() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    for reason in ["The Claude Agent process exited unexpectedly.", "Session not found"] {
        let failed = chat.turn(&format!("fail {reason}")).await;
        assert_eq!(failed["state"], "failed");
        assert_eq!(failed["process"], "off");
    }
    chat.turn("recall").await;
    assert_says(&chat.reply().await, &["exited unexpectedly", "Session not found"]);
}

#[tokio::test]
async fn a_key_that_lacks_a_permission_is_not_signed_out() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let failed = chat.turn("fail Your API key does not have permission to use the specified resource.").await;
    assert_eq!(failed["needs_sign_in"], false);
    assert_eq!(failed["process"], "ready");
}
