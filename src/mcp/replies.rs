//! Collects the replies of a child conversation that its parent has not yet read.

use indexmap::IndexMap;
use parking_lot::Mutex;

use super::Result;
use crate::{
    api::{Answer, Call, complete_record},
    events::{
        ConversationId,
        conversation::{Conversation, FIRST_TITLE, Notice, Order},
        label,
    },
    protocol::{methods::TranscriptPage, transcript::Body},
    store::Fold,
};

/// The most bytes of replies in one result. A single longer reply keeps its end, where the conclusion is.
const MAX_RESULT: usize = 40_000;
const REMEMBERED_CHILDREN: usize = 1024;

/// For each child, the last record that its parent has collected. It is kept in memory only, because
/// forgetting it merely repeats earlier replies.
#[derive(Default)]
pub struct Collected(Mutex<IndexMap<ConversationId, Order>>);

/// What a child said in one turn.
#[derive(Default)]
struct Reply {
    /// The beginning of the prompt that this reply answers.
    prompt: String,
    text: String,
    cut: bool,
    /// Why the turn did not finish, if it did not.
    failure: Option<Notice>,
    /// The turn's last record.
    through: Order,
}

impl Collected {
    fn get(&self, child: ConversationId) -> Order {
        self.0.lock().get(&child).copied().unwrap_or(0)
    }

    fn set(&self, child: ConversationId, through: Order) {
        let mut children = self.0.lock();
        children.shift_remove(&child);
        children.insert(child, through);
        if children.len() > REMEMBERED_CHILDREN {
            children.shift_remove_index(0);
        }
    }
}

impl Reply {
    fn push(&mut self, text: &str) {
        if !self.text.is_empty() {
            self.text.push_str("\n\n");
        }
        self.text.push_str(text.trim_end());
        let excess = self.text.ceil_char_boundary(self.text.len().saturating_sub(MAX_RESULT));
        self.cut |= excess > 0;
        self.text.drain(..excess);
    }

    fn plain(&self) -> String {
        format!("{}{}", if self.cut { "(The beginning is left out.) " } else { "" }, self.text)
    }

    fn with_heading(&self) -> String {
        let prompt =
            if self.prompt.is_empty() { "an earlier message".into() } else { format!("\"{}\"", self.prompt) };
        let failure = self.failure.map(|reason| format!(", which did not finish ({reason})"));
        format!("Its reply to {prompt}{}:\n{}", failure.unwrap_or_default(), self.plain())
    }
}

/// Returns the replies that are new to the parent, oldest first. With none, it returns the last one again.
pub async fn collect(
    call: &Call,
    collected: &Collected,
    child: ConversationId,
    fold: &Fold<Conversation>,
) -> Result<String> {
    let after = collected.get(child).min(fold.state.prompt.saturating_sub(1));
    let mut replies = read(call, child, fold, after).await?;
    let more = replies.len() > 1 && size(&replies) > MAX_RESULT;
    if more {
        replies.pop();
    }
    collected.set(child, replies.last().filter(|_| more).map_or(fold.state.records, |reply| reply.through));

    if let [only] = &replies[..]
        && only.through >= fold.state.prompt
    {
        return Ok(only.plain());
    }
    let mut parts: Vec<_> = replies.iter().map(Reply::with_heading).collect();
    parts.extend(more.then(|| "There are later replies. Call again to get them.".into()));
    Ok(parts.join("\n\n"))
}

/// Reads the child's replies after the record `after`. It stops at the first reply that exceeds the size
/// limit.
async fn read(
    call: &Call,
    child: ConversationId,
    fold: &Fold<Conversation>,
    mut after: Order,
) -> Result<Vec<Reply>> {
    let mut replies = Vec::new();
    let mut current = Reply::default();
    while after < fold.state.records {
        let revision = Some(fold.revision);
        let page =
            TranscriptPage { conversation: child, before: None, after: Some(after), limit: None, revision };
        let records = page.answer(call, &()).await?.records;
        after = records.last().map_or(fold.state.records, |last| last.order);
        for mut record in records {
            match record.body {
                Body::User { .. } | Body::Deleted if record.turn == record.order => {
                    let next = Reply { prompt: label(&record.text, FIRST_TITLE), ..Reply::default() };
                    let finished = std::mem::replace(&mut current, next);
                    if !finished.text.is_empty() {
                        replies.push(finished);
                    }
                    if replies.len() > 1 && size(&replies) > MAX_RESULT {
                        return Ok(replies);
                    }
                }
                Body::Agent => {
                    complete_record(call, child, &mut record).await?;
                    current.push(&record.text);
                }
                Body::Notice {
                    reason:
                        reason @ (Notice::Stopped
                        | Notice::Superseded
                        | Notice::Failed
                        | Notice::RateLimited
                        | Notice::Interrupted),
                } => current.failure = Some(reason),
                _ => {}
            }
            current.through = record.order;
        }
    }
    if !current.text.is_empty() {
        replies.push(current);
    }
    Ok(replies)
}

fn size(replies: &[Reply]) -> usize {
    replies.iter().map(|reply| reply.prompt.len() + reply.text.len()).sum()
}
