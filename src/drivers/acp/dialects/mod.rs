//! Agents' extensions to ACP, with one module for each agent. Messages are recognised by their shape,
//! so an agent works under any name and behind any wrapper.

pub mod claude;
pub mod codex;
pub mod gemini;
pub mod opencode;
pub mod qwen;

use serde_json::value::RawValue;

use super::schema::{Block, Update, parse_as};
use crate::events::{Time, conversation::Allowance};

/// The meaning of an extension message, independent of the agent that sent it.
pub enum Signal {
    /// The agent has started or finished working, with or without a prompt.
    Busy(bool),
    /// A background task has started or ended.
    Task {
        id: String,
        running: bool,
    },
    /// The id of the session that now holds the agent's context.
    Session(String),
    LimitResets(Option<Time>),
    Allowance(Allowance),
    /// A request to the model failed for this reason, and the agent will retry it.
    Retrying(String),
    /// The turn has failed, and the next reply is the reason.
    Fault,
    /// The agent has finished some work. Holds the reason for a failure that no response will report.
    Ended(Option<String>),
    Mode(String),
    Notice(String),
}

/// Extracts the signals from an update, which the caller still handles as usual.
pub fn signals_in(update: &Update) -> impl Iterator<Item = Signal> + use<> {
    claude::in_update(update).into_iter().chain(codex::in_update(update)).chain(qwen::in_update(update))
}

/// Returns a signal if a reply chunk is really a status message rather than part of the reply.
pub fn instead_of_reply(update: &Update, text: &str) -> Option<Signal> {
    gemini::in_reply(text).or_else(|| qwen::in_reply(update, text))
}

/// Whether an update is the model's own output, rather than a tool call's progress or a status message.
pub fn is_work(update: &Update) -> bool {
    match update.session_update.as_str() {
        "agent_message_chunk" | "agent_thought_chunk" => {
            let text = parse_as(&update.content).map(Block::into_text).unwrap_or_default();
            !text.is_empty() && instead_of_reply(update, &text).is_none()
        }
        kind => kind == "tool_call",
    }
}

/// Extracts the signals from an agent-specific method. Returns `None` if the method is unknown.
pub fn in_request(method: &str, params: &RawValue) -> Option<Vec<Signal>> {
    claude::in_request(method, params).or_else(|| qwen::in_request(method))
}
