//! What each agent says outside the standard, one module an agent. Messages are told apart by their
//! shape, so an agent is understood under any name and behind any wrapper.

pub mod claude;
pub mod codex;
pub mod gemini;
pub mod opencode;
pub mod qwen;

use serde_json::value::RawValue;

use super::schema::{Block, Update, shaped};
use crate::events::Time;

/// What an agent's extensions mean, in terms common to all agents.
pub enum Signal {
    /// It has begun or finished working, with or without a prompt.
    Busy(bool),
    /// A task that goes on in the background has begun or ended.
    Task {
        id: String,
        running: bool,
    },
    /// The session that holds its context now.
    Session(String),
    LimitResets(Option<Time>),
    /// A request to the model failed for this reason, and will be made again.
    Retrying(String),
    /// The turn has failed, and the next reply is the reason.
    Fault,
    /// A stretch of work has ended, with the reason if it failed and no response will say so.
    Ended(Option<String>),
    Mode(String),
    Notice(String),
}

/// The signals in an update that also has its usual meaning.
pub fn beside(update: &Update) -> impl Iterator<Item = Signal> + use<> {
    claude::in_update(update).into_iter().chain(codex::in_update(update)).chain(qwen::in_update(update))
}

/// The signal that a chunk of a reply stands for, if it is no reply at all.
pub fn instead_of_reply(update: &Update, text: &str) -> Option<Signal> {
    gemini::in_reply(text).or_else(|| qwen::in_reply(update, text))
}

/// Whether an update is the model's own output, rather than news of a call or something in the guise of a reply.
pub fn is_work(update: &Update) -> bool {
    match update.session_update.as_str() {
        "agent_message_chunk" | "agent_thought_chunk" => {
            let text = shaped(&update.content).map(Block::into_text).unwrap_or_default();
            !text.is_empty() && instead_of_reply(update, &text).is_none()
        }
        kind => kind == "tool_call",
    }
}

/// The signals in a method of an agent's own, or `None` if the method is unknown.
pub fn in_request(method: &str, params: &RawValue) -> Option<Vec<Signal>> {
    claude::in_request(method, params).or_else(|| qwen::in_request(method))
}
