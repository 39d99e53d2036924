//! `daymark agent`

use anyhow::Result;

use super::Context;
use crate::protocol::methods::AgentList;

#[derive(clap::Subcommand)]
pub enum Agent {
    /// List the agents that were found, and how to get the others
    List,
}

impl Agent {
    pub async fn run(self, context: &Context) -> Result<()> {
        let agents = context.connect().await?.ask(AgentList {}).await?;
        context.out.table(&agents, "", ["NAME", "STATE", "WHERE"], |agent| {
            let (state, place) = match (&agent.path, &agent.install) {
                (Some(path), _) => ("available", path.clone()),
                (None, Some(install)) => ("missing", format!("install with `{install}`")),
                (None, None) => ("missing", format!("fix [agents.{}] in the config", agent.name)),
            };
            [agent.name.clone(), state.into(), place]
        })
    }
}
