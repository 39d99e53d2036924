//! Tracks subagents, which have their own sessions. Each run is shown as a tool call, with the task as
//! its input and the subagent's replies as its output.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{
    content,
    dialects::claude,
    schema::{Update, WorkState, parse_as},
    tools::Patch,
};
use crate::events::{conversation::*, label};

/// Past this many, the oldest subagent is forgotten.
const MAX_REMEMBERED: usize = 512;

#[derive(Default, Serialize, Deserialize)]
pub struct Subagents(IndexMap<String, Subagent>);

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Subagent {
    title: String,
    running: bool,
    /// The id of the message being streamed, once the subagent has replied in this run. It may be empty.
    message: Option<String>,
    /// The checksum of that message, to detect when the subagent also sends it whole to its parent.
    checksum: u32,
}

impl Subagents {
    /// Returns the session ids of the running subagents.
    pub fn running(&self) -> impl Iterator<Item = &String> {
        self.0.iter().filter(|(_, subagent)| subagent.running).map(|(session, _)| session)
    }

    pub fn forget_ended(&mut self) {
        self.0.retain(|_, subagent| subagent.running);
    }

    /// Handles a `subagent_update`.
    pub fn update(&mut self, update: &Update) -> Option<Patch> {
        let session = update.session_id.as_ref()?;
        let subagent = self.entry(session);
        if let Some(title) =
            update.title.as_ref().or(update.description.as_ref().filter(|_| subagent.title.is_empty()))
        {
            subagent.title = label(title, MAX_TITLE);
        }
        let WorkState { state, stop_reason, error } = parse_as(&update.state)?;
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

    /// Handles a chunk of a subagent's reply.
    pub fn chunk(&mut self, update: &Update, text: &str) -> Patch {
        let subagent = self.entry(&update.source);
        let mut added = String::new();
        let message = update.message_id.as_deref().unwrap_or_default();
        if subagent.message.as_deref() != Some(message) {
            added += subagent.separator();
            subagent.message = Some(message.into());
            subagent.checksum = 0;
        }
        let mut checksum = crc32fast::Hasher::new_with_initial(subagent.checksum);
        checksum.update(text.as_bytes());
        subagent.checksum = checksum.finalize();
        Patch { output: Some(Write::Append(added + text)), ..subagent.patch(&update.source) }
    }

    /// Handles a `session_message`. Sender and recipient both report it, and only the subagent's copy
    /// is used.
    pub fn message(&mut self, update: &Update) -> Option<Patch> {
        let subagent = self.0.get_mut(&update.source)?;
        let text = content::join(parse_as(&update.content)?)?;
        if update.recipient_session_id.as_ref() == Some(&update.source) {
            return Some(Patch { input: Some(text), ..subagent.patch(&update.source) });
        }
        let is_repeat = subagent.checksum == crc32fast::hash(text.as_bytes());
        (!is_repeat && !claude::is_launch_result(&text)).then(|| self.chunk(update, &text))
    }

    fn entry(&mut self, session: &str) -> &mut Subagent {
        if self.0.len() == MAX_REMEMBERED && !self.0.contains_key(session) {
            self.0.shift_remove_index(0);
        }
        self.0.entry(session.into()).or_default()
    }
}

/// The id of the tool call that stands for a subagent.
pub fn call_of(session: &str) -> String {
    format!("subagent:{session}")
}

impl Subagent {
    fn separator(&self) -> &'static str {
        if self.message.is_some() { "\n\n" } else { "" }
    }

    fn patch(&self, session: &str) -> Patch {
        let title =
            if self.title.is_empty() { "Subagent".into() } else { format!("Subagent: {}", self.title) };
        Patch { call: call_of(session), title, status: None, input: None, output: None }
    }
}
