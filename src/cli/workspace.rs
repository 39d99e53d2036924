//! `daymark workspace`: adds, lists and removes workspaces, and checks SSH connections.

use anyhow::Result;
use serde_json::json;

use super::{Context, address};
use crate::{drivers::folders::resolve_folder, protocol::methods::*};

#[derive(clap::Subcommand)]
pub enum Workspace {
    /// Register a folder on the host, or NAME:/path or NAME:~/path on a machine that it reaches over SSH
    Add { folder: String },
    /// List the registered folders
    List,
    /// Forget a folder, ending its agents and terminals. Its files and conversations stay
    Remove { folder: String },
    /// List the machines that the host knows how to reach over SSH
    Connections,
    /// Succeed only if the host can use this SSH connection now
    Check { connection: String },
}

impl Workspace {
    pub async fn run(self, context: &Context) -> Result<()> {
        let host = context.connect().await?;
        let out = &context.out;
        match self {
            Self::Add { folder } => {
                let (connection, path) = address::split(&folder);
                let is_here = context.remote.is_none() && connection.is_none();
                let path = if is_here { resolve_folder(path.as_ref())? } else { path.into() };
                let added = host.ask(WorkspaceAdd { path, connection: connection.map(Into::into) }).await?;
                out.item(&added, format!("{} is a workspace.", address::of(&added)))
            }
            Self::List => {
                let empty = "There is no workspace. Add one with `daymark workspace add FOLDER`.";
                out.table(&host.ask(WorkspaceWatch {}).await?, empty, ["NAME", "PATH"], |it| {
                    [it.name.clone(), address::of(it)]
                })
            }
            Self::Remove { folder } => {
                let workspace = context.workspace(&host, &folder).await?;
                host.ask(WorkspaceRemove { workspace: workspace.id }).await?;
                out.item(&workspace, format!("{} is no longer a workspace.", address::of(&workspace)))
            }
            Self::Connections => {
                let names = host.ask(ConnectionList {}).await?;
                if names.is_empty() {
                    out.text("There is no SSH connection. Add a Host to ~/.ssh/config on the host.\n")?;
                }
                names.iter().try_for_each(|name| out.item(&json!({"name": name}), name))
            }
            Self::Check { connection } => {
                host.ask(ConnectionCheck { connection: connection.clone() }).await?;
                out.item(&json!({"name": connection}), format!("The host can work on {connection}."))
            }
        }
    }
}
