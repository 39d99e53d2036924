//! `daymark agent`: lists the agents and signs them in.

use anyhow::Result;

use super::Context;
use crate::protocol::methods::AgentList;

#[derive(clap::Subcommand)]
pub enum Agent {
    /// List the agents that were found, and how to get the others
    List {
        /// Look on the machine that has this workspace, rather than on the host
        #[arg(long, value_name = "FOLDER")]
        workspace: Option<String>,
    },
    /// Run an agent's own sign-in. Messages that were waiting for it then run
    SignIn(super::sign_in::SignInArgs),
}

impl Agent {
    pub async fn run(self, context: &Context) -> Result<()> {
        let workspace = match self {
            Self::List { workspace } => workspace,
            Self::SignIn(sign_in) => return sign_in.run(context).await,
        };
        let host = context.connect().await?;
        let workspace = match workspace {
            Some(folder) => Some(context.workspace(&host, &folder).await?.id),
            None => None,
        };
        let agents = host.ask(AgentList { workspace }).await?;
        context.out.table(&agents, "", ["NAME", "STATE", "WHERE"], |agent| {
            let (state, location) = match (&agent.path, &agent.install) {
                (Some(path), _) => ("available", path.clone()),
                (None, Some(install)) => ("missing", format!("install with `{install}`")),
                (None, None) => ("missing", format!("fix [agents.{}] in the config", agent.name)),
            };
            [agent.name.clone(), state.into(), location]
        })
    }
}
