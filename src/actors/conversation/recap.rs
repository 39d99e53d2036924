//! Writes a recap of a transcript, for an agent session that replaces a lost one or continues a fork.

use crate::{
    events::{ConversationId, MessageId, conversation::Order},
    protocol::transcript::{Body, PAGE_RECORDS, TranscriptRecord},
    store::{self, Store},
};

/// The most bytes of recent records. Older records are left out, except for the first prompt.
const MAX_RECAP: usize = 64 << 10;
/// The most bytes of one record. A longer record loses its middle.
const MAX_ENTRY: usize = 8 << 10;

const PREFACE: &str = "This conversation began in another session. Here is a recap of it, as background for the \
                       message above. Do not do its work again.";

/// What goes with the prompt that is record `before`.
pub struct Due {
    pub before: Order,
    pub message: MessageId,
    pub needs_history: bool,
    /// The folder of a fork whose agent has yet to be told of it.
    pub fork_folder: Option<String>,
}

pub async fn write(store: &Store, id: ConversationId, due: Due) -> store::Result<String> {
    let mut parts = Vec::new();
    if due.needs_history {
        let history = history(store, id, due.before, due.message).await?;
        parts.extend((!history.is_empty()).then(|| format!("{PREFACE}\n\n{history}")));
    }
    parts.extend(due.fork_folder.map(|folder| {
        format!(
            "This conversation was forked from another, and your working folder is {folder:?}. If earlier messages \
             were about another copy of the project, leave that copy alone. The files may differ from what those \
             messages describe, so read a file again before you rely on it."
        )
    }));
    Ok(parts.join("\n\n"))
}

/// Returns the prompts, replies, answers and tool calls before the record `before`, oldest first. It leaves
/// out `message`, which is being sent, and is already a record if a signed-out agent refused it once.
async fn history(
    store: &Store,
    id: ConversationId,
    mut before: Order,
    message: MessageId,
) -> store::Result<String> {
    let mut entries = Vec::new();
    let mut size = 0;
    while before > 1 && size <= MAX_RECAP {
        let page = store.read(move |view| view.transcript(id).page(Some(before), None, PAGE_RECORDS, None));
        let records = page.await?.records;
        if records.is_empty() {
            break;
        }
        for record in records.iter().rev() {
            let is_being_sent = matches!(record.body, Body::User { message: its, .. } if its == message);
            let entry = entry(record).filter(|_| !is_being_sent);
            size += entry.as_ref().map_or(0, String::len);
            if size > MAX_RECAP {
                break;
            }
            entries.extend(entry);
            before = record.order;
        }
    }
    if size > MAX_RECAP {
        entries.push("[Earlier messages are left out.]".into());
        let first =
            store.read(move |view| view.transcript(id).page(Some(before), Some(0), PAGE_RECORDS, None));
        let is_prompt = |record: &&TranscriptRecord| matches!(record.body, Body::User { .. });
        entries.extend(first.await?.records.iter().find(is_prompt).and_then(entry));
    }
    entries.reverse();
    Ok(entries.join("\n\n"))
}

/// Tools' output is left out: it is long, and pages and files wrote it rather than the user or the agent.
fn entry(record: &TranscriptRecord) -> Option<String> {
    let entry = match &record.body {
        Body::User { .. } | Body::Answer { .. } => format!("User: {}\n{}", record.text, record.heading()),
        Body::Agent => format!("You: {}", record.text),
        Body::Plan { .. } => format!("Your plan:\n{}", record.heading()),
        Body::Tool { title, status, .. } => format!("Your tool call ({status}): {title}"),
        Body::Thought | Body::Notice { .. } | Body::File { .. } | Body::Deleted => return None,
    };
    let entry = entry.trim_end();
    if entry.len() <= MAX_ENTRY {
        return Some(entry.into());
    }
    let start = &entry[..entry.floor_char_boundary(MAX_ENTRY / 2)];
    let end = &entry[entry.ceil_char_boundary(entry.len() - MAX_ENTRY / 2)..];
    Some(format!("{start}\n[…]\n{end}"))
}
