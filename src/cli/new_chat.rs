//! The options with which `chat new` and `run` start a conversation.

use anyhow::{Result, bail};

use super::Context;
use crate::{
    client::Controller,
    events::ConversationId,
    protocol::{git::NewWorktree, methods::*},
};

/// An agent, where it works, and its settings.
#[derive(clap::Args)]
pub struct AgentArgs {
    /// An agent from `daymark agent list`
    #[arg(long, value_name = "NAME")]
    pub agent: String,
    /// The folder to work in
    #[arg(long, value_name = "FOLDER", default_value = ".")]
    pub workspace: String,
    /// One of the agent's models [default: the one last chosen in the workspace]
    #[arg(long)]
    pub model: Option<String>,
    /// One of the agent's modes [default: the one last chosen in the workspace]
    #[arg(long)]
    pub mode: Option<String>,
}

#[derive(clap::Args)]
pub struct NewChat {
    #[command(flatten)]
    pub agent: AgentArgs,
    /// Work in a new git worktree, on a new branch of this name
    #[arg(long, value_name = "BRANCH")]
    worktree: Option<String>,
    /// The local branch that the worktree begins from [default: the current one]
    #[arg(long, value_name = "BRANCH", requires = "worktree")]
    base: Option<String>,
}

impl NewChat {
    pub async fn create(self, context: &Context, host: &Controller) -> Result<ConversationId> {
        let AgentArgs { agent, workspace, model, mode } = self.agent;
        let mut workspace = context.workspace(host, &workspace).await?.id;
        let in_worktree = self.worktree.is_some();
        if let Some(branch) = self.worktree {
            let NewWorktree { workspace: made, setup_failure } =
                host.ask(WorktreeCreate { workspace, branch, base: self.base }).await?;
            if let Some(why) = setup_failure {
                bail!(
                    "{why}\nThe worktree was made. To use it as it is, pass --workspace {} and no --worktree.",
                    made.path
                );
            }
            workspace = made.id;
        }
        let created = host.ask(ChatNew { workspace, agent, model, mode, choices: None }).await;
        // The new worktree holds no work, and its branch would be in the way of a corrected command.
        if in_worktree && created.as_ref().is_err_and(|error| !error.is_transient()) {
            let _ = host.ask(WorktreeRemove { workspace, force: Some(true), version: None }).await;
        }
        Ok(created?.id)
    }
}
