//! `daymark agent sign-in`: runs an agent's own sign-in on the host, and shows it here.

use anyhow::{Context as _, Result, bail};

use super::{Context, shell};
use crate::protocol::{methods::*, sign_in::*};

#[derive(clap::Args)]
pub struct SignInArgs {
    /// The agent's name, as `daymark agent list` shows it
    agent: String,
    /// Sign in on the machine that has this workspace [default: the current folder]
    #[arg(long, value_name = "FOLDER")]
    workspace: Option<String>,
    /// How to sign in, if the agent has several ways [default: its first]
    #[arg(long, value_name = "ID")]
    method: Option<String>,
    /// List the agent's ways of signing in
    #[arg(long, conflicts_with = "method")]
    list: bool,
}

impl SignInArgs {
    pub async fn run(self, context: &Context) -> Result<()> {
        let Self { agent, workspace, method, list } = self;
        let host = context.connect().await?;
        let workspace = context.workspace(&host, workspace.as_deref().unwrap_or(".")).await?.id;
        let method = match method {
            Some(method) => method,
            None => {
                let methods = host.ask(SignInMethods { workspace, agent: agent.clone() }).await?;
                if list {
                    let row = |it: &SignInOption| [it.id.clone(), it.description.clone()];
                    return context.out.table(&methods, "It offers none.", ["ID", "DESCRIPTION"], row);
                }
                let none = "This agent offers no way to sign in from here. Use its own command line.";
                methods.into_iter().next().context(none)?.id
            }
        };

        host.ask(SignInStart { workspace, agent: agent.clone(), method, size: shell::size() }).await?;
        let mut feed = host.follow(SignInWatch { workspace, agent }).await?;
        let mut attached = false;
        loop {
            let progress =
                feed.expect().await?.context("The sign-in was cancelled, or took over 15 minutes.")?;
            match (&progress.terminal, progress.state, &progress.link) {
                (Some(terminal), ..) if !attached => {
                    attached = true;
                    let host = context.connect().await?;
                    shell::attach(context, host, *terminal, Some(0)).await?;
                }
                (_, SignInState::Running, Some(link)) => {
                    context.out.item(&progress, format!("{}\n{}", link.message, link.url))?;
                }
                (_, SignInState::Running, None) => {}
                (_, SignInState::Done, _) => return context.out.item(&progress, "Signed in."),
                (_, SignInState::Failed, _) => bail!(progress.detail.unwrap_or_default()),
            }
        }
    }
}
