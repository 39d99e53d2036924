//! `daymark chat search`: finds records in all transcripts.

use anyhow::Result;

use super::Session;
use crate::{
    cli::progress::Meter,
    protocol::{log::Progress, methods::*},
};

#[derive(clap::Args)]
pub struct Search {
    /// Words or parts of words, in any order. Case and accents make no difference
    #[arg(allow_hyphen_values = true)]
    query: String,
    /// Search only this workspace and its worktrees
    #[arg(long, value_name = "FOLDER")]
    workspace: Option<String>,
    /// The most records to print, up to 1000 [default: 100]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Print the next page, which begins after the record with this cursor
    #[arg(long, value_name = "CURSOR")]
    before: Option<u64>,
}

impl Search {
    pub async fn run(self, chat: &Session<'_>) -> Result<()> {
        let Self { query, workspace, limit, before } = self;
        let workspace = match workspace {
            Some(folder) => Some(chat.context.workspace(&chat.host, &folder).await?.id),
            None => None,
        };
        update_index(chat).await?;
        let mut feed =
            chat.host.follow(TranscriptSearch { query, workspace, limit, before, partial: None }).await?;
        let mut hits = Vec::new();
        while let Some(hit) = feed.next().await? {
            hits.push(hit);
        }
        chat.out.table(&hits, "Nothing was found.", ["CONVERSATION", "RECORD", "TEXT"], |hit| {
            [hit.conversation.to_string(), hit.order.to_string(), hit.excerpt.clone()]
        })?;
        let Some(last) = hits.last() else { return Ok(()) };
        let mut summary = format!("\nShowing {} of {}.", hits.len(), last.total);
        if last.remaining > 0 {
            summary += &format!(" For older ones, add `--before {}`.", last.cursor);
        }
        chat.out.text(&format!("{summary}\n"))
    }
}

/// The search would wait for the index too, but without showing progress.
async fn update_index(chat: &Session<'_>) -> Result<()> {
    let mut meter = Meter::new("Indexing");
    let mut feed = chat.host.follow(TranscriptIndex {}).await?;
    while let Some(percent) = feed.next().await? {
        meter.show(Progress { done: percent.into(), total: 100 });
    }
    Ok(())
}
