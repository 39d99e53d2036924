//! `daymark chat send`, `wait` and `queue`: send messages and follow their delivery.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use serde_json::json;
use uuid::Uuid;

use super::{Session, attach};
use crate::{
    cli::when,
    client::Controller,
    events::{
        ConversationId, MessageId,
        conversation::{MAX_PROMPT, Status},
        label,
    },
    protocol::{Code, chat::*, methods::*},
};

#[derive(clap::Args)]
pub struct Send {
    id: String,
    /// The message, or - for standard input
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// Make retries safe: a message that is sent again with the same id is delivered only once
    #[arg(long, value_name = "UUID")]
    message_id: Option<Uuid>,
    /// Attach a file or an image (may be repeated)
    #[arg(long, value_name = "FILE")]
    attach: Vec<PathBuf>,
    /// Jump the queue, as `send-now` does
    #[arg(long)]
    now: bool,
    /// Keep it in the queue until a time: a delay (+6s, +1h30m), the next 07:30, a local '2030-01-31 07:30', or RFC 3339
    #[arg(long, value_name = "TIME", allow_hyphen_values = true, conflicts_with = "now")]
    at: Option<String>,
}

impl Send {
    pub async fn run(self, chat: &Session<'_>) -> Result<()> {
        let conversation = chat.find(&self.id).await?;
        let at = self.at.as_deref().map(when::for_host).transpose()?;
        let text = read_text(self.text)?;
        let id = self.message_id.unwrap_or_else(Uuid::new_v4);
        let host = chat.context.resuming(&chat.host)?;
        let attachments = attach::upload(&host, conversation, id, &self.attach).await?;

        let send =
            ChatSend { conversation, text, attachments, mentions: None, now: self.now.then_some(true), at };
        let sent: Sent = host.change(id, ChatSend::NAME, send).await.map_err(|error| match error.0.code {
            Code::Disconnected | Code::TimedOut | Code::OutcomeUnknown => {
                anyhow!("{error} The message may have been accepted: to be sure of one copy, send it again with --message-id {id}.")
            }
            _ => error.into(),
        })?;
        chat.out.item(&sent, describe_sent(&sent))
    }
}

pub fn describe_sent(sent: &Sent) -> String {
    let time = sent.at.map(|at| format!(" for {}", when::show(at))).unwrap_or_default();
    format!("Message {} is {}{time}.", sent.id, sent.state)
}

/// The time changes first, so that the message cannot start between the two changes.
pub async fn edit(
    chat: &Session<'_>,
    conversation: ConversationId,
    message: MessageId,
    text: Option<String>,
    at: Option<String>,
) -> Result<()> {
    let text = text.map(read_text).transpose()?;
    let mut result = json!({"id": message, "conversation": conversation});
    let mut done = "Edited.".to_owned();
    if let Some(at) = at {
        let sent = chat.host.ask(ChatPostpone { conversation, message, at: when::for_host(&at)? }).await?;
        result["at"] = json!(sent.at);
        done = describe_sent(&sent);
    }
    if let Some(text) = text {
        chat.host.ask(ChatEdit { conversation, message, text, mentions: None }).await?;
    }
    chat.out.item(&result, done)
}

pub fn read_text(argument: String) -> Result<String> {
    if argument != "-" {
        return Ok(argument);
    }
    let bytes =
        attach::read_up_to(std::io::stdin(), MAX_PROMPT).context("Cannot send standard input as a prompt")?;
    let text = String::from_utf8(bytes)
        .context("Standard input is not UTF-8 text. Convert it, or send it with --attach")?;
    Ok(text.trim_start_matches('\u{feff}').into())
}

pub async fn wait(chat: &Session<'_>, conversation: ConversationId) -> Result<()> {
    let until_rested = async |host: &Controller| {
        let mut feed = host.follow(ChatWatch { conversation }).await?;
        loop {
            let state = feed.expect().await?;
            if !state.summary.state.is_busy() {
                return anyhow::Ok(state);
            }
        }
    };
    let mut host = chat.host.clone();
    loop {
        match until_rested(&host).await {
            Ok(state) => return chat.out.item(&state, outcome(&state)),
            // A turn outlives a restart of the host.
            Err(error) => host = chat.context.reconnect(error).await?,
        }
    }
}

/// Describes how the turn ended, and what the user can do about it.
pub fn outcome(state: &ChatState) -> String {
    let mut text = state.summary.state.to_string();
    if let Some(detail) = &state.detail {
        text += &format!(": {detail}");
    }
    if let Some(resets) = state.limit_resets {
        text += &format!("\nThe limit resets at {}.", resets.with_timezone(&chrono::Local).format("%F %R"));
    }
    if state.continuing {
        text += "\nThe host will continue by itself.";
    } else if state.summary.state == Status::RateLimited {
        let at = if state.limit_resets.is_some() { "reset" } else { "TIME" };
        text += &format!("\nTo continue later, run `daymark chat resume {} --at {at}`.", state.summary.id);
    }
    if state.resume_failed {
        let id = state.summary.id;
        text += &format!(
            "\nTry again with `daymark chat resume {id}`, or add --afresh to go on with only a recap."
        );
    }
    text
}

pub async fn list(chat: &Session<'_>, conversation: ConversationId) -> Result<()> {
    let mut queue = chat.host.ask(ChatWatch { conversation }).await?.queue;
    for queued in queue.iter_mut().filter(|queued| queued.cut && chat.out.json) {
        if let Some(whole) = chat.host.ask(ChatMessage { conversation, message: queued.id }).await?.text {
            queued.text = whole;
            queued.cut = false;
        }
    }
    chat.out.table(&queue, "Nothing is queued.", ["ID", "STATE", "TEXT"], |it| {
        let state = it.reason.map_or(it.state.to_string(), |reason| format!("{} ({reason})", it.state));
        let time = it.at.map(|at| format!(" for {}", when::show(at))).unwrap_or_default();
        [it.id.to_string(), format!("{state}{time}"), label(&it.text, 80)]
    })
}
