//! The extensions of Claude's adapter. ACP version 1 does not report when Claude is working or which
//! session it is in, so Daymark asks the adapter to forward the SDK messages that do.

use serde_json::{Value, json, value::RawValue};

use super::Signal;
use crate::{
    drivers::acp::schema::{Update, lenient, parse_as},
    events::{Time, conversation::Allowance, label},
};

/// The most windows that are read from one report.
const MAX_WINDOWS: usize = 8;

lenient! {
    struct Meta {
        #[serde(rename = "_claude/rateLimit")]
        rate_limit: Value,
    }
}

/// The `_meta` for opening a session. Other agents ignore it.
pub fn session_meta() -> Value {
    let wanted = json!([
        {"type": "system", "subtype": "session_state_changed"},
        {"type": "system", "subtype": "api_retry"},
        // The adapter drops this event if the limit is reached before the process's first reply.
        {"type": "rate_limit_event"},
        {"type": "result"},
    ]);
    json!({"claudeCode": {"emitRawSDKMessages": wanted}})
}

pub fn in_request(method: &str, params: &RawValue) -> Option<Vec<Signal>> {
    if method != "_claude/sdkMessage" {
        return None;
    }
    let params: Value = serde_json::from_str(params.get()).unwrap_or_default();
    let message = &params["message"];
    // After `/clear`, or a plan approved with "clear context", this is no longer the id that ACP uses.
    let session = message["session_id"].as_str().map(|id| Signal::Session(id.into()));
    let signal = match message["subtype"].as_str() {
        Some("session_state_changed") => Some(Signal::Busy(message["state"] != "idle")),
        Some("api_retry") => message["error"].as_str().map(|kind| Signal::Retrying(kind.replace('_', " "))),
        // The result of a request that the model's API refused has this subtype too.
        Some("success") => {
            let is_unprompted =
                message["origin"]["kind"].as_str().is_some_and(|kind| !["human", "channel"].contains(&kind));
            let failure = message["result"].as_str().filter(|_| is_unprompted && message["is_error"] == true);
            Some(Signal::Ended(failure.map(Into::into)))
        }
        _ => None,
    };
    Some(session.into_iter().chain(signal).chain(limits(&message["rate_limit_info"])).collect())
}

pub fn in_update(update: &Update) -> Vec<Signal> {
    let meta = (update.session_update == "usage_update").then(|| parse_as::<Meta>(&update.meta)).flatten();
    meta.map(|meta| limits(&meta.rate_limit)).unwrap_or_default()
}

/// Reads a report of the plan's limits. Its top level describes the window that is closest to its limit, and
/// `unifiedWindows` may describe others. A `utilization` is a fraction.
fn limits(info: &Value) -> Vec<Signal> {
    let resets = |of: &Value| Time::from_timestamp((of["resetsAt"].as_f64()? as u32).into(), 0);
    let allowance = |(window, of): (&str, &Value)| {
        let used = of["utilization"].as_f64().or((of["status"] == "rejected").then_some(1.0))?;
        let percent = (100.0 * used.clamp(0.0, 1.0)).round() as u8;
        Some(Signal::Allowance(Allowance { window: label(window, 64), percent, resets: resets(of) }))
    };
    let windows = &info["unifiedWindows"];
    let closest =
        info["rateLimitType"].as_str().filter(|name| windows[name].is_null()).map(|name| (name, info));
    let others = windows.as_object().into_iter().flatten().map(|(name, of)| (name.as_str(), of));
    let reset = resets(info).map(|time| Signal::LimitResets((info["status"] == "rejected").then_some(time)));
    reset.into_iter().chain(others.take(MAX_WINDOWS).chain(closest).filter_map(allowance)).collect()
}

pub fn is_rate_limit(data: &Value) -> bool {
    data["errorKind"] == "rate_limit"
}

/// Whether this is Claude's adapter, which also reports a missing session if Claude exits while opening it.
pub fn may_misreport_missing_session(agent: &str) -> bool {
    agent.ends_with("claude-agent-acp")
}

/// Whether an error means that Claude's own process has exited. The adapter does not restart it.
pub fn has_lost_process(reason: &str) -> bool {
    reason.contains("process exited unexpectedly") || reason.contains("Please start a new session")
}

/// Detects the result of starting a background subagent. It is meant for the model, but arrives as a
/// message from the subagent.
pub fn is_launch_result(text: &str) -> bool {
    text.starts_with("Async agent launched")
}

/// Detects text that Claude inserts into a history as if the user had written it.
pub fn is_injected(text: &str) -> bool {
    text.starts_with("[Request interrupted by user")
}
