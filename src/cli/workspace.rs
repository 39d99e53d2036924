//! `daymark workspace`

use anyhow::Result;

use super::Context;
use crate::{drivers::folders::resolve_folder, protocol::methods::*};

#[derive(clap::Subcommand)]
pub enum Workspace {
    /// Register a folder on the host
    Add { folder: String },
    /// List the registered folders
    List,
    /// Forget a folder, ending its agents and terminals. Its files and conversations stay
    Remove { folder: String },
}

impl Workspace {
    pub async fn run(self, context: &Context) -> Result<()> {
        let (host, out) = (context.connect().await?, &context.out);
        match self {
            Self::Add { folder } => {
                let path = if context.remote.is_some() { folder } else { resolve_folder(folder.as_ref())? };
                let added = host.ask(WorkspaceAdd { path }).await?;
                out.item(&added, format!("{} is a workspace.", added.path))
            }
            Self::List => {
                let empty = "There is no workspace. Add one with `daymark workspace add FOLDER`.";
                out.table(&host.ask(WorkspaceWatch {}).await?, empty, ["NAME", "PATH"], |it| {
                    [it.name.clone(), it.path.clone()]
                })
            }
            Self::Remove { folder } => {
                let workspace = context.workspace(&host, &folder).await?;
                host.ask(WorkspaceRemove { workspace: workspace.id }).await?;
                out.item(&workspace, format!("{} is no longer a workspace.", workspace.path))
            }
        }
    }
}
