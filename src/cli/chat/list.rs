//! `daymark chat list`: lists conversations.

use std::collections::HashMap;

use anyhow::Result;

use super::Session;
use crate::{
    events::conversation::Status,
    protocol::{
        chat::{ChatState, Summary},
        methods::*,
    },
};

pub async fn summaries(chat: &Session<'_>) -> Result<Vec<Summary>> {
    let mut feed = chat.host.follow(ChatList { after: None }).await?;
    let mut all = Vec::new();
    loop {
        let update = feed.expect().await?;
        all.extend(update.put);
        if update.synced {
            return Ok(all);
        }
    }
}

pub async fn conversations(chat: &Session<'_>, all: bool) -> Result<()> {
    let mut summaries = summaries(chat).await?;
    summaries.retain(|summary| all || !summary.archived);
    let mut remarks = HashMap::new();
    for it in summaries
        .iter()
        .filter(|it| !chat.out.json && matches!(it.state, Status::Running | Status::RateLimited))
    {
        // The conversation may have been deleted since it was listed.
        if let Ok(state) = chat.host.ask(ChatWatch { conversation: it.id }).await {
            remarks.extend(remark(&state).map(|remark| (it.id, remark)));
        }
    }
    let empty = "There is no conversation. Start one with `daymark chat new --agent NAME`.";
    chat.out.table(&summaries, empty, ["ID", "AGENT", "STATE", "ACTIVE", "TITLE"], |it| {
        let active = it.active.with_timezone(&chrono::Local).format("%F %R").to_string();
        let state = match remarks.get(&it.id) {
            _ if it.archived => "archived".into(),
            Some(remark) => format!("{}, {remark}", it.state),
            None => it.state.to_string(),
        };
        [it.id.to_string(), it.agent.clone(), state, active, it.title.clone()]
    })
}

fn remark(state: &ChatState) -> Option<String> {
    if let Some(at) = state.queue.iter().find(|it| it.continuation.is_some()).and_then(|it| it.at) {
        return Some(format!("continues {}", at.with_timezone(&chrono::Local).format("%F %R")));
    }
    if let Some(resets) = state.limit_resets {
        return Some(format!("resets {}", resets.with_timezone(&chrono::Local).format("%F %R")));
    }
    Some(match (chrono::Utc::now() - state.silent_since?).num_minutes() {
        ..2 => "silent for 1 minute".into(),
        minutes => format!("silent for {minutes} minutes"),
    })
}
