//! Interprets an agent's errors: the reason, and whether it is a sign-out, a rate limit or a lost session.

use chrono::TimeDelta;
use serde_json::Value;

use super::{
    dialects::{claude, codex, gemini},
    schema::{RpcError, parse_as},
};
use crate::events::label;

/// The most bytes of an agent's error that are quoted to the user.
pub const MAX_REASON: usize = 1500;
pub const AUTH_REQUIRED: i64 = -32000;
pub const METHOD_NOT_FOUND: i64 = -32601;
const RESOURCE_NOT_FOUND: i64 = -32002;
/// Gemini and Qwen pass on the HTTP status as the code.
const TOO_MANY_REQUESTS: i64 = 429;

/// The agent cannot work until someone signs it in. The text says how.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SignedOut(pub String);

impl RpcError {
    pub fn details(&self) -> Value {
        parse_as(&self.data).unwrap_or_default()
    }

    /// Combines the message with the details in `data`. "Internal error" is kept only if there is no more.
    pub fn reason(&self) -> String {
        let data = self.details();
        let message = self.message.strip_prefix("Internal error");
        let message = message.filter(|rest| rest.is_empty() || rest.starts_with(':'));
        let message = message.map_or(&*self.message, |rest| rest.trim_start_matches(':'));
        let added = [&data, &data["message"], &data["details"], &data["error"]].map(Value::as_str);
        let mut reason = provider_message(message);
        for part in added.into_iter().flatten().map(provider_message) {
            if part.contains(&reason) {
                reason = part;
            } else if !reason.contains(&part) {
                let separator = if reason.ends_with(['.', '!', '?']) { " " } else { ": " };
                reason = format!("{reason}{separator}{part}");
            }
        }
        label(if reason.is_empty() { &self.message } else { &reason }, MAX_REASON)
    }

    /// Whether the agent needs a sign-in. opencode, Gemini and Qwen only forward their provider's message,
    /// so this matches its wording. A key that merely lacks a permission counts as signed in.
    pub fn needs_sign_in(&self) -> bool {
        let reason = self.reason().to_lowercase();
        let mentions_auth =
            ["api key", "unauthorized", "authenticat"].iter().any(|sign| reason.contains(sign));
        let is_denied = ["permission", "forbidden"].iter().any(|sign| reason.contains(sign));
        self.code == AUTH_REQUIRED || (mentions_auth && !is_denied && !self.is_rate_limit())
    }

    pub fn is_rate_limit(&self) -> bool {
        let data = self.details();
        self.code == TOO_MANY_REQUESTS
            || claude::is_rate_limit(&data)
            || codex::is_rate_limit(&data)
            || mentions_rate_limit(&self.reason())
    }

    /// Whether the agent says that the session does not exist, rather than that it cannot open it now.
    pub fn means_session_missing(&self, session: &str) -> bool {
        let reason = self.reason();
        let words = reason.replace(session, "").to_lowercase();
        let words = words.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
        let words = words.collect::<Vec<_>>().join(" ");
        let signs = ["session not found", "session does not exist", "no such session", "unknown session"];
        self.code == RESOURCE_NOT_FOUND
            || signs.iter().any(|sign| words.contains(sign))
            || codex::means_session_missing(&reason)
            || gemini::means_session_missing(&reason)
    }
}

/// Extracts the message from a provider's JSON response, which agents often forward whole.
pub fn provider_message(text: &str) -> String {
    let body: Value = serde_json::from_str(text).unwrap_or_default();
    let message =
        [&body["error"]["message"], &body[0]["error"]["message"], &body["message"], &body["detail"]];
    message.into_iter().find_map(Value::as_str).unwrap_or(text).trim().into()
}

/// Detects a rate limit from the provider's wording, because ACP has no error code for it.
pub fn mentions_rate_limit(text: &str) -> bool {
    let text = text.to_lowercase().replace(['_', '-'], " ").replace("disk quota", "");
    let signs = [
        "rate limit",
        "usage limit",
        "too many requests",
        "quota",
        "hit your limit",
        "resource exhausted",
        "exhausted your capacity",
        "(429)",
        "status 429",
        "status: 429",
    ];
    text.starts_with("429 ") || signs.iter().any(|sign| text.contains(sign))
}

/// Parses the delay from text such as "try again in 2 hours 5 minutes" or "quota will reset after 3h2m1s".
pub fn resets_in(text: &str) -> Option<TimeDelta> {
    let text = text.to_lowercase();
    let leads = ["try again in ", "retry in ", "retry after ", "reset after ", "reset in ", "resets in "];
    let mut rest = leads.iter().find_map(|lead| Some(text.split_once(lead)?.1))?;
    let mut seconds = 0.0;
    loop {
        let (number, after) =
            rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(rest.len()));
        let after = after.trim_start();
        let (unit, after) =
            after.split_at(after.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(after.len()));
        let scale = match unit {
            "d" | "day" | "days" => 86_400.0,
            "h" | "hour" | "hours" => 3600.0,
            "m" | "min" | "minute" | "minutes" => 60.0,
            "s" | "sec" | "second" | "seconds" => 1.0,
            _ => break,
        };
        seconds += number.parse::<f64>().ok()? * scale;
        rest = after.trim_start_matches([' ', ',']).trim_start_matches("and ");
    }
    Some(TimeDelta::seconds((seconds.ceil() as u32).into())).filter(|wait| !wait.is_zero())
}
