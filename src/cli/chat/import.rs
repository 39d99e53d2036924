//! `daymark chat import`: imports conversations from an agent's own history.

use anyhow::Result;

use super::Session;
use crate::{
    cli::output::printable,
    protocol::{Code, methods::*},
};

#[derive(clap::Args)]
pub struct Import {
    #[arg(long, value_name = "NAME")]
    agent: String,
    #[arg(long, value_name = "FOLDER", default_value = ".")]
    workspace: String,
    /// The agent's ids for the conversations [default: all of its conversations in the workspace]
    #[arg(value_name = "SESSION")]
    sessions: Vec<String>,
    /// List the agent's conversations without importing them
    #[arg(long, conflicts_with = "sessions")]
    list: bool,
}

impl Import {
    pub async fn run(self, chat: &Session<'_>) -> Result<()> {
        let Self { agent, mut sessions, list, .. } = self;
        let workspace = chat.context.workspace(&chat.host, &self.workspace).await?.id;
        let all = sessions.is_empty();
        if all {
            let found = chat.host.ask(ChatSessions { workspace, agent: agent.clone() }).await?;
            if list || found.is_empty() {
                return chat.out.table(
                    &found,
                    "The agent has no conversation in this workspace.",
                    ["SESSION", "HERE AS", "TITLE"],
                    |it| {
                        [
                            it.session.clone(),
                            it.conversation.map_or("-".into(), |id| id.to_string()),
                            it.title.clone(),
                        ]
                    },
                );
            }
            sessions = found.into_iter().map(|found| found.session).collect();
        }

        // A session that fails to import does not stop the others. The first error is returned at the end.
        let mut outcome = Ok(());
        for session in sessions {
            match chat
                .host
                .ask(ChatImport { workspace, agent: agent.clone(), session: session.clone() })
                .await
            {
                Ok(imported) => {
                    chat.out.item(&imported, format!("{}  {} new records", imported.id, imported.added))?
                }
                Err(error) if all && error.0.code == Code::Busy => {
                    eprintln!("Skipped {}, which is in use here.", printable(&session))
                }
                Err(error) => {
                    outcome = outcome
                        .and(Err(anyhow::Error::new(error).context(format!("Cannot import {session}"))))
                }
            }
        }
        outcome
    }
}
