//! Subagents, which have sessions of their own. Each run of one is shown as a tool call: its task is the
//! input, and what it says is the output.

use indexmap::IndexMap;

use super::{
    content,
    dialects::claude,
    schema::{Update, WorkState, shaped},
    tools::Patch,
};
use crate::events::{conversation::*, label};

/// Past this many, the oldest subagent is forgotten.
const REMEMBERED: usize = 512;

#[derive(Default)]
pub struct Subagents(IndexMap<String, Subagent>);

#[derive(Default)]
struct Subagent {
    title: String,
    running: bool,
    /// The id of the message that it is streaming, once it has said something in this run.
    message: Option<Option<String>>,
    /// The checksum of that message. A subagent may also send it whole to its parent.
    said: crc32fast::Hasher,
}

impl Subagents {
    /// The sessions of those at work.
    pub fn running(&self) -> impl Iterator<Item = &String> {
        self.0.iter().filter(|(_, subagent)| subagent.running).map(|(session, _)| session)
    }

    /// Takes a `subagent_update`.
    pub fn update(&mut self, update: &Update) -> Option<Patch> {
        let session = update.session_id.as_ref()?;
        let subagent = self.entry(session);
        if let Some(title) =
            update.title.as_ref().or(update.description.as_ref().filter(|_| subagent.title.is_empty()))
        {
            subagent.title = label(title, MAX_TITLE);
        }
        let WorkState { state, stop_reason, error } = shaped(&update.state)?;
        let status = match (state.as_str(), stop_reason.as_deref()) {
            ("running" | "requires_action", _) => ToolStatus::Running,
            (_, Some("cancelled")) => ToolStatus::Cancelled,
            (_, Some("error" | "refusal")) => ToolStatus::Failed,
            _ => ToolStatus::Completed,
        };
        if subagent.running == status.is_open() {
            return None;
        }
        subagent.running = status.is_open();
        let output = error.map(|error| Write::Append(format!("{}{}", subagent.separator(), error.reason())));
        subagent.message.take_if(|_| status.is_open());
        Some(Patch { status: Some(status), output, ..subagent.patch(session) })
    }

    /// Takes a chunk of a subagent's reply.
    pub fn chunk(&mut self, update: &Update, text: &str) -> Patch {
        let subagent = self.entry(&update.source);
        let mut added = String::new();
        if subagent.message.as_ref() != Some(&update.message_id) {
            added += subagent.separator();
            subagent.message = Some(update.message_id.clone());
            subagent.said.reset();
        }
        subagent.said.update(text.as_bytes());
        Patch { output: Some(Write::Append(added + text)), ..subagent.patch(&update.source) }
    }

    /// Takes a `session_message`. Both sides report one, and only the subagent's copy is used.
    pub fn message(&mut self, update: &Update) -> Option<Patch> {
        let subagent = self.0.get_mut(&update.source)?;
        let text = content::join(shaped(&update.content)?)?;
        if update.recipient_session_id.as_ref() == Some(&update.source) {
            return Some(Patch { input: Some(text), ..subagent.patch(&update.source) });
        }
        let is_repeat = subagent.said.clone().finalize() == crc32fast::hash(text.as_bytes());
        (!is_repeat && !claude::is_launch_receipt(&text)).then(|| self.chunk(update, &text))
    }

    fn entry(&mut self, session: &str) -> &mut Subagent {
        if self.0.len() == REMEMBERED && !self.0.contains_key(session) {
            self.0.shift_remove_index(0);
        }
        self.0.entry(session.into()).or_default()
    }
}

impl Subagent {
    fn separator(&self) -> &'static str {
        if self.message.is_some() { "\n\n" } else { "" }
    }

    fn patch(&self, session: &str) -> Patch {
        let title =
            if self.title.is_empty() { "Subagent".into() } else { format!("Subagent: {}", self.title) };
        Patch { call: format!("subagent:{session}"), title, status: None, input: None, output: None }
    }
}
