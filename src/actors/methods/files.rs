//! Handlers for files.

use super::{Answer, Call, Result, bad, failures::internal};
use crate::{
    drivers::{
        folders,
        workspace::{far, text},
    },
    protocol::{files::*, methods::*},
};

/// Handlers that are one call to the workspace.
macro_rules! in_workspace {
    ($($method:ident { $($field:ident),* } => |$workspace:ident| $work:expr;)*) => {$(
        impl Answer for $method {
            async fn answer(self, call: &Call) -> Result<Self::Output> {
                let $method { workspace, $($field),* } = self;
                let $workspace = call.open(workspace).await?;
                $work
            }
        }
    )*};
}
pub(super) use in_workspace;

in_workspace! {
    WorkspaceFind { query } => |it| it.find(query).await;
    FileList { path, after } => |it| it.list(&path, after).await;
    FileStat { path } => |it| it.stat(&path).await;
    FileRead { path } => |it| text::read(&*it, &path).await;
    FileSave { path, text, sha256 } => |it| Ok(Saved { sha256: text::save(&*it, &path, text, sha256).await? });
    FileCreate { path, folder } => |it| it.create(&path, folder.unwrap_or(false)).await;
    FileRename { from, to } => |it| it.rename(&from, &to).await;
    FileDelete { path, recursive } => |it| it.delete(&path, recursive.unwrap_or(false)).await;
}

impl Answer for HostBrowse {
    async fn answer(self, call: &Call) -> Result<HostFolder> {
        let path = self.path.unwrap_or("~".into());
        if let Some(name) = self.connection {
            return far::browse(&*call.host.workspaces.ssh.link(&name).await?, &path).await;
        }
        let browse = move || folders::browse(path.as_ref());
        tokio::task::spawn_blocking(browse)
            .await
            .map_err(internal)?
            .map_err(|error| bad(format!("{error:#}.")))
    }
}
