//! `daymark chat show` and `export`: print a transcript.

use anyhow::Result;
use serde_json::json;

use super::Session;
use crate::{
    client::{Controller, Resuming},
    events::{ConversationId, Revision, conversation::Order},
    protocol::{methods::*, transcript::*},
};

#[derive(clap::Args)]
pub struct Show {
    id: String,
    /// Print only the last N records
    #[arg(long, value_name = "N")]
    last: Option<u64>,
    /// Keep printing. With --json, a record is printed again, whole, each time it changes
    #[arg(long)]
    follow: bool,
    /// Keep printing only until no turn is running or about to start
    #[arg(long)]
    until_idle: bool,
}

struct Printer<'a> {
    chat: &'a Session<'a>,
    host: Resuming,
    conversation: ConversationId,
    /// The record that was printed last. Its text may still grow.
    latest: Option<TranscriptRecord>,
    /// The highest order printed.
    reached: Order,
}

impl Show {
    pub async fn run(self, chat: &Session<'_>) -> Result<()> {
        let conversation = chat.find(&self.id).await?;
        let host = chat.context.resuming(&chat.host)?;
        let mut printer = Printer { chat, host, conversation, latest: None, reached: 0 };
        if let Some(count) = self.last {
            printer.reached = printer.before_last(count).await?;
        }
        let after = printer.print_rest().await?;
        if self.follow || self.until_idle {
            printer.follow(after, self.until_idle).await?;
        }
        printer.latest.map_or(Ok(()), |_| chat.out.text("\n"))
    }
}

async fn wait_until_idle(host: Controller, conversation: ConversationId) -> Result<()> {
    let mut feed = host.follow(ChatWatch { conversation }).await?;
    while feed.expect().await?.is_working() {}
    Ok(())
}

impl Printer<'_> {
    /// Prints the updates after a revision, for ever or `until_idle`. A turn outlives a restart of the host, so
    /// this reconnects.
    async fn follow(&mut self, after: Revision, until_idle: bool) -> Result<()> {
        let context = self.chat.context;
        let mut cursor = Some(after);
        while let Err(error) = self.follow_on_one_tunnel(&mut cursor, until_idle).await {
            self.host = context.resuming(&context.reconnect(error).await?)?;
        }
        Ok(())
    }

    /// `cursor` is `None` while what has been printed matches no one revision. Printing then catches up by pages,
    /// from the last record.
    async fn follow_on_one_tunnel(&mut self, cursor: &mut Option<Revision>, until_idle: bool) -> Result<()> {
        let conversation = self.conversation;
        let mut idle = std::pin::pin!(wait_until_idle(self.host.controller(), conversation));
        let mut is_idle = false;
        'feeds: loop {
            let after = match *cursor {
                Some(after) => after,
                None => {
                    let reached = self.reached;
                    self.reached = reached.saturating_sub(1);
                    let caught_up = self.print_rest().await;
                    self.reached = self.reached.max(reached);
                    *cursor.insert(caught_up?)
                }
            };
            let mut feed = self.host.controller().follow(TranscriptWatch { conversation, after }).await?;
            loop {
                let event = tokio::select! {
                    event = feed.expect() => event?,
                    ended = &mut idle, if until_idle && !is_idle => {
                        ended?;
                        // A new feed reads the log after the turn's end, so it is live only once all is printed.
                        is_idle = true;
                        continue 'feeds;
                    }
                };
                *cursor = None;
                // Otherwise the host has reset the feed, because it fell too far behind.
                let TranscriptEvent::Updates { updates, revision, live, .. } = event else { break };
                for update in updates {
                    self.apply(update).await?;
                }
                *cursor = Some(revision);
                if is_idle && live {
                    return Ok(());
                }
            }
        }
    }

    async fn page(
        &self,
        before: Option<Order>,
        after: Option<Order>,
        limit: Option<usize>,
        revision: Option<Revision>,
    ) -> Result<Page> {
        Ok(self
            .host
            .ask(TranscriptPage { conversation: self.conversation, before, after, limit, revision })
            .await?)
    }

    /// Returns the order just before the last `count` records, not counting deleted ones.
    async fn before_last(&self, mut count: u64) -> Result<Order> {
        let mut before = None;
        loop {
            let page = self.page(before, None, Some(count.min(PAGE_RECORDS as u64) as usize), None).await?;
            let Some(first) = page.records.first() else {
                return Ok(before.map_or(page.last, |order| order - 1));
            };
            before = Some(first.order);
            count -= page.records.iter().filter(|record| record.body != Body::Deleted).count() as u64;
        }
    }

    /// Prints the remaining records, all as of one revision, and returns that revision.
    async fn print_rest(&mut self) -> Result<Revision> {
        let mut at = None;
        loop {
            let Page { records, revision, last, .. } = self.page(None, Some(self.reached), None, at).await?;
            at = Some(revision);
            for record in records {
                self.reached = record.order;
                if record.body != Body::Deleted {
                    self.print(record).await?;
                }
            }
            if self.reached >= last {
                return Ok(revision);
            }
        }
    }

    async fn apply(&mut self, update: Update) -> Result<()> {
        match (update, self.latest.clone()) {
            // A prompt changes only in what it says about its turn's files, which the text does not show.
            (Update::Put { record: TranscriptRecord { order, body: Body::User { .. }, .. } }, _)
                if order <= self.reached && !self.chat.out.json =>
            {
                Ok(())
            }
            (Update::Put { record }, _) => self.print(record).await,
            (Update::Append { order, revision, text, length, .. }, Some(mut record))
                if record.order == order =>
            {
                record.text += &text;
                record.revision = revision;
                record.length = length;
                self.print(record).await
            }
            (Update::Append { order, revision, .. } | Update::Delete { order, revision }, _) => {
                for record in self.page(None, Some(order - 1), Some(1), Some(revision)).await?.records {
                    self.print(record).await?;
                }
                Ok(())
            }
        }
    }

    async fn print(&mut self, mut record: TranscriptRecord) -> Result<()> {
        while let Some(missing) = record.missing(self.conversation) {
            record.fill(missing.part, self.host.ask(missing).await?)?;
        }
        let out = self.chat.out;
        let continued =
            self.latest.as_ref().filter(|latest| latest.order == record.order && latest.body == record.body);
        match continued.and_then(|latest| record.text.strip_prefix(&latest.text)) {
            _ if out.json => out.item(&record, "")?,
            Some(added) => out.text(added)?,
            None => {
                let gap = if self.latest.is_some() { "\n\n" } else { "" };
                let heading: String = record.heading().lines().map(|line| format!("{line}\n")).collect();
                out.text(&format!("{gap}── {} ──\n{heading}{}", speaker(&record.body), record.text))?;
            }
        }
        self.reached = self.reached.max(record.order);
        self.latest = Some(record);
        Ok(())
    }
}

fn speaker(body: &Body) -> String {
    match body {
        Body::User { .. } | Body::Answer { .. } => "you".into(),
        Body::Agent | Body::File { .. } => "agent".into(),
        Body::Thought => "agent, thinking".into(),
        Body::Tool { status, .. } => format!("tool, {status}"),
        Body::Plan { .. } => "plan".into(),
        Body::Notice { reason } => reason.to_string().replace('_', " "),
        Body::Deleted => "a record was deleted".into(),
    }
}

pub async fn export(chat: &Session<'_>, conversation: ConversationId) -> Result<()> {
    let print = |markdown: String| {
        chat.out.item(&json!({"markdown": markdown}), markdown.strip_suffix('\n').unwrap_or(&markdown))
    };
    chat.context
        .resuming(&chat.host)?
        .read(TranscriptExport::NAME, TranscriptExport { conversation }, print)
        .await
}
