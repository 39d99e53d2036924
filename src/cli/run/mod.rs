//! `daymark run`: runs one prompt in a new conversation, and prints the answer.

mod asks;
mod progress;

use std::{
    io::{IsTerminal, Write, stdout},
    process::ExitCode,
};

use anyhow::{Result, bail, ensure};
use serde_json::json;
use tokio::signal::unix::{Signal, SignalKind, signal};
use uuid::Uuid;

use super::{
    Context, address,
    chat::{describe_outcome, read_text},
    new_chat::NewChat,
    serve::HostArgs,
    start::ensure_host,
};
use crate::{
    client::Controller,
    drivers::folders::resolve_folder,
    events::{
        ConversationId,
        conversation::{Outcome, Status},
    },
    protocol::{chat::*, methods::*, transcript::*},
};
use progress::{Progress, report};

/// The exit code that shells give a command ended by Ctrl-C.
const INTERRUPTED: u8 = 130;

#[derive(clap::Args)]
pub struct Run {
    /// The prompt, or - for standard input
    #[arg(allow_hyphen_values = true)]
    prompt: String,
    #[command(flatten)]
    chat: NewChat,
}

/// The turn that the command waits for. It outlives each connection to the host.
struct Turn {
    conversation: ConversationId,
    message: Uuid,
    prompt: String,
    sent: bool,
    /// A signal has asked for the turn to stop.
    stopping: bool,
    progress: Progress,
}

impl Run {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let prompt = read_text(self.prompt)?;
        ensure!(!prompt.trim().is_empty(), "The prompt is empty.");
        let host = connect(context, &self.chat.agent.workspace).await?;
        let conversation = self.chat.create(context, &host).await?;
        let mut signals = Signals::new()?;
        report(&format!("Conversation {conversation}"));

        let message = Uuid::new_v4();
        let progress = Progress::new(conversation);
        let mut turn = Turn { conversation, message, prompt, sent: false, stopping: false, progress };
        let (state, answer) = loop {
            let host = host.clone();
            tokio::select! {
                ended = turn.follow(context, host) => break ended?,
                () = signals.next() => {}
            }
            if turn.stopping {
                report(&format!("The turn may still be running. See `daymark chat wait {conversation}`."));
                return Ok(INTERRUPTED.into());
            }
            report("Stopping the turn.");
            turn.stopping = true;
        };

        let completed = state.outcome == Some(Outcome::Completed);
        if context.out.json || (completed && !answer.is_empty()) {
            let result = json!({
                "conversation": conversation,
                "state": state.summary.state,
                "outcome": state.outcome,
                "detail": state.detail,
                "answer": answer,
            });
            if context.out.json || stdout().is_terminal() {
                context.out.item(&result, answer.trim_end())?;
            } else {
                // A file or a pipe gets the answer unchanged, because it may be a patch.
                writeln!(stdout(), "{}", answer.strip_suffix('\n').unwrap_or(&answer))?;
            }
        }
        if !completed {
            turn.progress.print_reply();
        }
        match state.outcome {
            _ if turn.stopping => Ok(INTERRUPTED.into()),
            Some(Outcome::Completed) => Ok(ExitCode::SUCCESS),
            Some(Outcome::Denied) => bail!("The agent gave up after a permission was denied."),
            _ if state.summary.state == Status::Idle => bail!("The prompt was removed from the queue."),
            _ => bail!("The turn did not finish. Its state is {}", describe_outcome(&state)),
        }
    }
}

/// Connects to the host. A local one is started if need be, and is given the folder as a workspace.
async fn connect(context: &Context, workspace: &str) -> Result<Controller> {
    if context.remote.is_some() {
        return context.connect().await;
    }
    let is_folder = address::split(workspace).0.is_none() && resolve_folder(workspace.as_ref()).is_ok();
    let folders = Vec::from_iter(is_folder.then(|| workspace.into()));
    Ok(ensure_host(context, &HostArgs { listen: None, lan: false, folders }).await?.0)
}

impl Turn {
    /// Waits for the end of the turn, through lost connections and restarts of the host.
    async fn follow(&mut self, context: &Context, mut host: Controller) -> Result<(ChatState, String)> {
        loop {
            match self.follow_on(&host).await {
                Ok(ended) => return Ok(ended),
                Err(error) => host = context.reconnect(error).await?,
            }
        }
    }

    async fn follow_on(&mut self, host: &Controller) -> Result<(ChatState, String)> {
        let conversation = self.conversation;
        if !self.sent {
            let text = self.prompt.clone();
            let send =
                ChatSend { conversation, text, attachments: None, mentions: None, now: None, at: None };
            host.change::<Sent>(self.message, ChatSend::NAME, send).await?;
            self.sent = true;
        }
        if self.stopping {
            host.ask(ChatCancel { conversation }).await?;
        }
        let state = tokio::select! {
            state = until_ended(host, conversation) => state?,
            Err(error) = self.progress.follow(host, false) => return Err(error),
            Err(error) = asks::serve(host, conversation) => return Err(error),
        };
        self.progress.follow(host, true).await?;
        Ok((state, read_answer(host, conversation).await?))
    }
}

/// Waits until the conversation does nothing more by itself. A continuation after a usage limit is waited for.
async fn until_ended(host: &Controller, conversation: ConversationId) -> Result<ChatState> {
    let mut feed = host.follow(ChatWatch { conversation }).await?;
    let mut announced = None;
    loop {
        let state = feed.expect().await?;
        if !state.is_working() && !state.continuing {
            return Ok(state);
        }
        let continues = state.queue.iter().find(|it| it.continuation.is_some()).and_then(|it| it.at);
        if let Some(at) = continues.filter(|_| continues != announced) {
            report(&format!("The agent has met a usage limit, and continues at {}.", super::when::show(at)));
            announced = continues;
        }
    }
}

/// The answer is the agent's last words: its final replies, back to the tool call or the prompt before them.
async fn read_answer(host: &Controller, conversation: ConversationId) -> Result<String> {
    let mut replies = Vec::new();
    let mut before = None;
    'pages: loop {
        let page = host
            .ask(TranscriptPage { conversation, before, after: None, limit: None, revision: None })
            .await?;
        let Some(first) = page.records.first() else { break };
        before = Some(first.order);
        for mut record in page.records.into_iter().rev() {
            match record.body {
                Body::Agent => {
                    while let Some(missing) = record.missing(conversation) {
                        record.fill(missing.part, host.ask(missing).await?)?;
                    }
                    replies.push(record.text);
                }
                Body::Tool { .. } if !replies.is_empty() => break 'pages,
                Body::User { .. } => break 'pages,
                _ => {}
            }
        }
    }
    replies.reverse();
    Ok(replies.join("\n\n"))
}

/// Ctrl-C, and the signal with which a script's runner cancels it.
struct Signals([Signal; 2]);

impl Signals {
    fn new() -> Result<Self> {
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}
