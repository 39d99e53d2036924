//! `daymark chat fork`: makes a conversation with the history of another, up to one of its turns.

use anyhow::Result;
use uuid::Uuid;

use super::{Session, read_text};
use crate::{
    cli::output::printable,
    events::conversation::ForkContext,
    protocol::{chat::Forked, methods::*},
};

#[derive(clap::Args)]
pub struct Fork {
    id: String,
    /// The last turn to keep, as `chat turns` numbers it [default: the latest]
    #[arg(long, value_name = "N")]
    turn: Option<u64>,
    /// Leave that turn out too, to try it another way
    #[arg(long)]
    before: bool,
    /// Go on with another agent
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Work in a new git worktree on a branch of this name, with the files as they were then
    #[arg(long, value_name = "BRANCH")]
    worktree: Option<String>,
    /// Send this as the fork's first message, or - for standard input
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    send: Option<String>,
    /// Make retries safe: the fork gets this id, and is made only once
    #[arg(long, value_name = "UUID", requires = "turn")]
    fork_id: Option<Uuid>,
}

impl Fork {
    pub async fn run(self, chat: &Session<'_>) -> Result<()> {
        let conversation = chat.find(&self.id).await?;
        let turn = match self.turn {
            Some(turn) => turn,
            None => {
                chat.host
                    .ask(TurnList { conversation, after: None, order: None, limit: Some(1) })
                    .await?
                    .total
            }
        };
        let fork = ChatFork {
            conversation,
            turn,
            before: Some(self.before),
            agent: self.agent,
            worktree: self.worktree,
            text: self.send.map(read_text).transpose()?,
            attachments: None,
            mentions: None,
        };
        let id = self.fork_id.unwrap_or_else(Uuid::new_v4);
        let forked: Forked = match chat.context.resuming(&chat.host)?.change(id, ChatFork::NAME, fork).await {
            Err(error) if error.is_transient() => {
                anyhow::bail!(
                    "{error} To finish the fork, repeat the command with `--turn {turn} --fork-id {id}`."
                )
            }
            forked => forked?,
        };
        if !chat.out.json {
            match forked.context {
                ForkContext::Native => {
                    eprintln!("The agent forked its own session, so it has the full context.")
                }
                ForkContext::Recap => {
                    eprintln!("The agent starts a new session, and gets a recap of the turns.")
                }
                ForkContext::Empty => {}
            }
            forked.warnings.iter().for_each(|warning| eprintln!("{}", printable(warning)));
        }
        chat.out.item(&forked, forked.id.to_string())
    }
}
