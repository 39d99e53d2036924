//! Prints a turn's progress on standard error: its tool calls, its notices, and what the agent says between them.

use std::io::{Write, stderr};

use anyhow::Result;
use tokio::sync::Mutex;

use crate::{
    cli::output::printable,
    client::Controller,
    events::{
        ConversationId, Revision,
        conversation::{Notice, Order, ToolStatus},
        label,
    },
    protocol::{methods::*, transcript::*},
};

/// The most bytes that are printed of one reply or tool call.
const MAX_LINE: usize = 2000;

/// Held while the terminal waits for an answer, so that no progress is printed into the line being typed.
pub static ASKING: Mutex<()> = Mutex::const_new(());

/// Prints a line of progress. A closed standard error does not end the run.
pub fn report(line: &str) {
    let _ = writeln!(stderr(), "{}", printable(line));
}

pub struct Progress {
    conversation: ConversationId,
    cursor: Revision,
    /// The highest order that has been seen.
    reached: Order,
    /// The latest reply. It is printed once a tool call shows that it was not the answer.
    reply: Option<(Order, String)>,
}

impl Progress {
    pub fn new(conversation: ConversationId) -> Self {
        Self { conversation, cursor: 0, reached: 0, reply: None }
    }

    /// Prints updates as they come. With `until_live`, it returns once it has caught up. It is cancel-safe.
    pub async fn follow(&mut self, host: &Controller, until_live: bool) -> Result<()> {
        let conversation = self.conversation;
        loop {
            let mut feed = host.follow(TranscriptWatch { conversation, after: self.cursor }).await?;
            while let TranscriptEvent::Updates { revision, updates, live, .. } = feed.expect().await? {
                let _not_asking = ASKING.lock().await;
                updates.into_iter().for_each(|update| self.apply(update));
                self.cursor = revision;
                if live && until_live {
                    return Ok(());
                }
            }
            // The feed fell too far behind. Progress that is so old is skipped.
            let last =
                TranscriptPage { conversation, before: None, after: None, limit: Some(1), revision: None };
            self.cursor = host.ask(last).await?.revision;
        }
    }

    pub fn print_reply(&mut self) {
        if let Some((_, text)) = self.reply.take() {
            report(&label(&text, MAX_LINE));
        }
    }

    fn apply(&mut self, update: Update) {
        match update {
            Update::Put { record } => self.put(record),
            Update::Append { order, text, .. } => {
                if let Some((_, reply)) =
                    self.reply.as_mut().filter(|it| it.0 == order && it.1.len() <= MAX_LINE)
                {
                    *reply += &text;
                }
            }
            Update::Delete { .. } => {}
        }
    }

    fn put(&mut self, TranscriptRecord { order, text, body, .. }: TranscriptRecord) {
        let is_new = order > self.reached;
        self.reached = self.reached.max(order);
        // A reply can become a notice.
        self.reply.take_if(|(reply, _)| *reply == order);
        match body {
            Body::Agent => self.reply = Some((order, text)),
            Body::Tool { title, status, .. } if is_new || status == ToolStatus::Failed => {
                self.print_reply();
                let failed = if status == ToolStatus::Failed { " (failed)" } else { "" };
                report(&format!("> {}{failed}", label(&title, MAX_LINE)));
            }
            // The command's own last line gives the reason for a failure.
            Body::Notice { reason } if is_new && reason != Notice::Failed => report(&label(&text, MAX_LINE)),
            _ => {}
        }
    }
}
