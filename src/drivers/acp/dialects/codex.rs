//! The extensions of Codex's adapter, which puts thread status, command output and errors in `_meta`.

use serde_json::{Value, value::RawValue};

use super::Signal;
use crate::drivers::acp::schema::{Block, Text, Update, lenient, parse_as};

lenient! {
    struct Meta {
        #[serde(rename = "terminal_output_delta")]
        output: Option<Delta>,
        codex: Codex,
    }

    struct Delta {
        data: Text,
    }

    struct Codex {
        thread_status: Option<Block>,
        error: Option<TurnError>,
        is_secret: bool,
        delivery: Option<String>,
    }

    struct TurnError {
        message: Text,
        additional_details: Option<Text>,
        will_retry: bool,
    }

    struct McpOutput {
        result: Option<McpResult>,
        error: Option<TurnError>,
    }

    struct McpResult {
        content: Vec<Block>,
    }
}

fn codex(meta: &Option<Box<RawValue>>) -> Codex {
    parse_as::<Meta>(meta).unwrap_or_default().codex
}

pub fn in_update(update: &Update) -> Vec<Signal> {
    if update.session_update != "session_info_update" {
        return Vec::new();
    }
    let Codex { thread_status, error, .. } = codex(&update.meta);
    match (thread_status.map(|status| status.r#type).as_deref(), error) {
        (Some("systemError"), _) => vec![Signal::Fault, Signal::Busy(false)],
        (Some(status), _) => vec![Signal::Busy(status == "active")],
        // Prefer the details, because the message only counts the attempts.
        (None, Some(error)) if error.will_retry => {
            vec![Signal::Retrying(error.additional_details.unwrap_or(error.message).0)]
        }
        (None, _) => Vec::new(),
    }
}

/// Returns the next piece of a command's output.
pub fn output_delta(update: &Update) -> Option<String> {
    Some(parse_as::<Meta>(&update.meta)?.output?.data.0)
}

/// The result of an MCP tool, which Codex gives only as raw output.
pub fn mcp_result(update: &Update) -> Vec<Block> {
    let McpOutput { result, error } = parse_as(&update.raw_output).unwrap_or_default();
    let error = error.map(|error| Block { r#type: "text".into(), text: error.message, ..Block::default() });
    result.unwrap_or_default().content.into_iter().chain(error).collect()
}

pub fn is_secret(field_meta: &Option<Box<RawValue>>) -> bool {
    codex(field_meta).is_secret
}

/// Whether Codex continues without waiting for the answer. It then starts a turn when the answer arrives.
pub fn is_asynchronous(question_meta: &Option<Box<RawValue>>) -> bool {
    codex(question_meta).delivery.is_some_and(|delivery| delivery == "async")
}

pub fn is_rate_limit(data: &Value) -> bool {
    matches!(data["codexErrorInfo"].as_str(), Some("usageLimitExceeded" | "rateLimitExceeded"))
}

pub fn means_session_missing(reason: &str) -> bool {
    reason.contains("no rollout found for thread id") || reason.contains("thread not found:")
}
