//! `daymark chat`: the subcommands, and the lookup of conversations and messages by id.

mod all_hosts;
mod asks;
mod attach;
mod fork;
mod import;
mod list;
mod queue;
mod search;
mod settings;
mod show;
mod turns;
mod undo;
mod usage;

use anyhow::Result;
use serde_json::json;

use super::{Context, context::by_prefix, new_chat::NewChat, output::Output, when};
use crate::{
    client::Controller,
    events::{ConversationId, MessageId},
    protocol::methods::*,
};
pub(super) use {
    asks::describe as describe_ask,
    queue::{describe_sent, outcome as describe_outcome, read_text},
};

/// Any ID can be shortened to a unique prefix.
#[derive(clap::Subcommand)]
pub enum Chat {
    /// Start a conversation, and print its id
    New(NewChat),
    /// Send a message. Returns once the host has accepted it
    Send(queue::Send),
    /// Wait until the conversation is idle or its agent asks something
    Wait { id: String },
    /// Print the transcript, oldest first
    Show(show::Show),
    /// List the turns, and how much each changed
    Turns { id: String },
    /// Print what a turn, or the whole conversation, changed, as a patch
    Diff(turns::Diff),
    /// Take back a turn's changes to files, and keep everything else
    Undo(undo::Undo),
    /// List the messages that have not started
    Queue { id: String },
    /// Show how much of its context and of its plan's limits the agent has used
    Usage { id: String },
    /// List the open asks, of one conversation or of all
    Asks { id: Option<String> },
    /// Answer an ask
    Answer(asks::Answer),
    /// Stop the running turn, and block what is queued
    Cancel { id: String },
    /// Send a queued message into the running turn. If the agent cannot take it, end the turn after its
    /// tool call
    SendNow {
        id: String,
        message: String,
        /// End the turn at once
        #[arg(long)]
        stop: bool,
    },
    /// Change the text or the time of a queued message
    Edit {
        id: String,
        message: String,
        /// The new text, or - for standard input
        #[arg(allow_hyphen_values = true, required_unless_present = "at")]
        text: Option<String>,
        /// The new time, as for `send --at`
        #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
        at: Option<String>,
    },
    /// Remove a message from the queue
    Unqueue { id: String, message: String },
    /// Let blocked messages run
    Resume {
        id: String,
        /// Abandon a session that the agent cannot resume, and continue in a new one with a recap
        #[arg(long)]
        afresh: bool,
        /// Continue after a usage limit: at `reset`, or at a time as for `send --at`
        #[arg(long, value_name = "TIME", allow_hyphen_values = true, conflicts_with = "afresh")]
        at: Option<String>,
    },
    /// Show the agent's settings, such as model and mode, or change one
    Set(settings::Set),
    /// List the conversations, latest first
    List {
        /// Include archived ones
        #[arg(long)]
        all: bool,
        /// List those of the local host and of every host that `connect` paired with
        #[arg(long)]
        all_hosts: bool,
    },
    /// Find words in all transcripts, newest first
    Search(search::Search),
    /// Give a conversation a title
    Rename {
        id: String,
        #[arg(allow_hyphen_values = true)]
        title: String,
    },
    /// Archive a conversation, and end its agent
    Archive {
        id: String,
        /// Unarchive it instead
        #[arg(long)]
        undo: bool,
    },
    /// Let the agent start up to 4 conversations of its own, from its next turn
    Delegate {
        id: String,
        /// Revoke that permission instead
        #[arg(long)]
        off: bool,
    },
    /// Start a conversation with the history of this one up to a turn, and print its id
    Fork(fork::Fork),
    /// Print a transcript as Markdown
    Export { id: String },
    /// Erase a conversation from the log
    Delete { id: String },
    /// Import conversations that were started in an agent's own command line
    Import(import::Import),
}

/// The connection and output that every `chat` subcommand uses.
pub struct Session<'a> {
    host: Controller,
    context: &'a Context,
    out: &'a Output,
}

impl Chat {
    pub async fn run(self, context: &Context) -> Result<()> {
        if let Self::List { all, all_hosts: true } = self {
            return all_hosts::list(context, all).await;
        }
        let chat = Session { host: context.connect().await?, context, out: &context.out };
        match self {
            Self::New(new) => {
                let id = new.create(context, &chat.host).await?;
                chat.out.item(&json!({"id": id}), id.to_string())
            }
            Self::Send(send) => send.run(&chat).await,
            Self::Wait { id } => queue::wait(&chat, chat.find(&id).await?).await,
            Self::Show(show) => show.run(&chat).await,
            Self::Turns { id } => turns::list(&chat, chat.find(&id).await?).await,
            Self::Diff(diff) => diff.run(&chat).await,
            Self::Undo(undo) => undo.run(&chat).await,
            Self::Queue { id } => queue::list(&chat, chat.find(&id).await?).await,
            Self::Usage { id } => usage::show(&chat, chat.find(&id).await?).await,
            Self::Asks { id } => asks::list(&chat, id).await,
            Self::Answer(answer) => answer.run(&chat).await,
            Self::Set(set) => set.run(&chat).await,
            Self::List { all, .. } => list::conversations(&chat, all).await,
            Self::Search(search) => search.run(&chat).await,
            Self::Export { id } => show::export(&chat, chat.find(&id).await?).await,
            Self::Fork(fork) => fork.run(&chat).await,
            Self::Import(import) => import.run(&chat).await,

            Self::SendNow { id, message, stop } => {
                let message = chat.find_message(&id, &message).await?;
                chat.change(&id, Some(message), "It runs next.", |conversation| ChatSendNow {
                    conversation,
                    message,
                    stop: Some(stop),
                })
                .await
            }
            Self::Edit { id, message, text, at } => {
                let message = chat.find_message(&id, &message).await?;
                queue::edit(&chat, chat.find(&id).await?, message, text, at).await
            }
            Self::Unqueue { id, message } => {
                let message = chat.find_message(&id, &message).await?;
                chat.change(&id, Some(message), "Removed from the queue.", |conversation| ChatUnqueue {
                    conversation,
                    message,
                })
                .await
            }
            Self::Cancel { id } => {
                chat.change(&id, None, "Whatever was running has been told to stop.", |conversation| {
                    ChatCancel { conversation }
                })
                .await
            }
            Self::Resume { id, at: Some(at), .. } => {
                let at = if at == "reset" { at } else { when::for_host(&at)? };
                let sent = chat
                    .host
                    .ask(ChatContinue { conversation: chat.find(&id).await?, at, text: None })
                    .await?;
                chat.out.item(&sent, queue::describe_sent(&sent))
            }
            Self::Resume { id, afresh: true, .. } => {
                let done = "The agent starts afresh, with a recap.";
                chat.change(&id, None, done, |conversation| ChatStartAfresh { conversation }).await
            }
            Self::Resume { id, afresh: false, .. } => {
                chat.change(&id, None, "Whatever was blocked may now run.", |conversation| ChatResume {
                    conversation,
                })
                .await
            }
            Self::Rename { id, title } => {
                chat.change(&id, None, "Renamed.", |conversation| ChatRename { conversation, title }).await
            }
            Self::Archive { id, undo } => {
                let done = if undo { "Brought back." } else { "Archived." };
                chat.change(&id, None, done, |conversation| ChatArchive { conversation, archived: !undo })
                    .await
            }
            Self::Delegate { id, off } => {
                let done =
                    if off { "Delegation is revoked." } else { "The agent may delegate from its next turn." };
                chat.change(&id, None, done, |conversation| ChatDelegate { conversation, enabled: !off })
                    .await
            }
            Self::Delete { id } => {
                let done =
                    "Deleted. Free disk space, backups and the agent's own history may still hold its text.";
                chat.change(&id, None, done, |conversation| ChatDelete { conversation }).await
            }
        }
    }
}

/// Finds a conversation by a prefix of its id, for a command other than `chat`.
pub(super) async fn find_conversation(
    context: &Context,
    host: &Controller,
    id: &str,
) -> Result<ConversationId> {
    Session { host: host.clone(), context, out: &context.out }.find(id).await
}

impl Session<'_> {
    async fn find(&self, id: &str) -> Result<ConversationId> {
        let id = id.trim_start_matches("conversation/");
        match id.parse() {
            Ok(whole) => Ok(whole),
            Err(_) => by_prefix(
                list::summaries(self).await?.iter().map(|it| it.id),
                id,
                "conversation",
                "chat list",
            ),
        }
    }

    async fn find_message(&self, id: &str, message: &str) -> Result<MessageId> {
        if let Ok(whole) = message.parse() {
            return Ok(whole);
        }
        let queue = self.host.ask(ChatWatch { conversation: self.find(id).await? }).await?.queue;
        by_prefix(queue.iter().map(|it| it.id), message, "queued message", "chat queue")
    }

    /// Calls a change that has no result, and prints the id of the affected message or conversation.
    async fn change<M: Method<Output = ()>>(
        &self,
        id: &str,
        message: Option<MessageId>,
        done: &str,
        method: impl FnOnce(ConversationId) -> M,
    ) -> Result<()> {
        let conversation = self.find(id).await?;
        self.context
            .resuming(&self.host)?
            .change::<()>(uuid::Uuid::new_v4(), M::NAME, method(conversation))
            .await?;
        self.out.item(
            &json!({"id": message.map_or(conversation.0, |message| message.0), "conversation": conversation}),
            done,
        )
    }
}
