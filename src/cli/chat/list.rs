//! `daymark chat list` and `search`

use anyhow::Result;

use super::Session;
use crate::protocol::{chat::Summary, methods::*};

pub async fn summaries(chat: &Session<'_>) -> Result<Vec<Summary>> {
    let (mut feed, mut all) = (chat.host.follow(ChatList {}).await?, Vec::new());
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
    let empty = "There is no conversation. Start one with `daymark chat new --agent NAME`.";
    chat.out.table(&summaries, empty, ["ID", "AGENT", "STATE", "ACTIVE", "TITLE"], |it| {
        let active = it.active.with_timezone(&chrono::Local).format("%F %R").to_string();
        let state = if it.archived { "archived".into() } else { it.state.to_string() };
        [it.id.to_string(), it.agent.clone(), state, active, it.title.clone()]
    })
}

pub async fn search(chat: &Session<'_>, query: String) -> Result<()> {
    let (mut feed, mut hits) = (chat.host.follow(TranscriptSearch { query }).await?, Vec::new());
    while let Some(hit) = feed.next().await? {
        hits.push(hit);
    }
    chat.out.table(&hits, "Nothing was found.", ["CONVERSATION", "RECORD", "TEXT"], |hit| {
        [hit.conversation.to_string(), hit.order.to_string(), hit.excerpt.clone()]
    })
}
