//! `daymark chat usage`: shows how much of its context and of its plan's limits an agent has used.

use anyhow::Result;
use chrono::Utc;
use serde_json::json;

use super::Session;
use crate::{
    cli::when,
    events::{ConversationId, conversation::*},
    protocol::{chat::ChatState, methods::ChatWatch},
};

pub async fn show(chat: &Session<'_>, conversation: ConversationId) -> Result<()> {
    let ChatState { usage, allowances, limit_resets, .. } = chat.host.ask(ChatWatch { conversation }).await?;
    let mut lines = Vec::new();
    if let Some(Usage { used, size, cost }) = &usage {
        let percent = used.saturating_mul(100).checked_div(*size);
        lines.extend(percent.map(|percent| format!("Context: {percent}% ({used} of {size} tokens)")));
        lines.extend(cost.as_ref().map(|cost| format!("Cost: {:.2} {}", cost.amount, cost.currency)));
    }
    lines.extend(allowances.iter().map(|Allowance { window, percent, resets }| {
        let name = window.replace('_', " ");
        match *resets {
            Some(time) if time <= Utc::now() => format!("Limit ({name}): reset at {}", when::show(time)),
            Some(time) => format!("Limit ({name}): {percent}%, resets at {}", when::show(time)),
            None => format!("Limit ({name}): {percent}%"),
        }
    }));
    lines.extend(
        limit_resets.map(|time| format!("The agent is at a limit that resets at {}.", when::show(time))),
    );
    if lines.is_empty() {
        lines.push("The agent has reported no usage.".into());
    }
    let value =
        json!({"id": conversation, "usage": usage, "allowances": allowances, "limit_resets": limit_resets});
    chat.out.item(&value, lines.join("\n"))
}
