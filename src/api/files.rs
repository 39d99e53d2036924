//! Handlers for files.

use super::{Answer, Call, Result, bad, failures::internal, saves::Saves};
use crate::{
    drivers::{
        folders,
        workspace::{relative, remote, text, with_parents},
        workspaces::Workspaces,
    },
    protocol::{files::*, methods::*},
};

/// Defines handlers that open the workspace and make one call to it.
macro_rules! in_workspace {
    ($($method:ident { $($field:ident),* } => |$workspace:ident| $work:expr;)*) => {$(
        impl Answer for $method {
            async fn answer(self, call: &Call, (): &()) -> Result<Self::Output> {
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
    FileRename { from, to } => |it| with_parents(&*it, &to, || it.rename(&from, &to)).await;
    FileDelete { path, recursive } => |it| it.delete(&path, recursive.unwrap_or(false)).await;
}

impl Answer<Saves> for FileSave {
    async fn answer(self, call: &Call, saves: &Saves) -> Result<Saved> {
        let workspace = call.open(self.workspace).await?;
        let save = |part| text::save(&*workspace, part, self.text, self.sha256);
        Ok(Saved { sha256: saves.run(self.workspace, &relative(&self.path)?, save).await? })
    }
}

impl Answer<Saves> for FileCreate {
    async fn answer(self, call: &Call, saves: &Saves) -> Result {
        let workspace = &*call.open(self.workspace).await?;
        let path = &relative(&self.path)?;
        let folder = self.folder.unwrap_or(false);
        match &self.text {
            None => with_parents(workspace, path, || workspace.create(path, folder)).await,
            Some(_) if folder => Err(bad("A folder cannot have text.")),
            Some(text) => {
                let create = |part| text::create(workspace, part, text.clone(), self.like.as_deref());
                with_parents(workspace, path, || saves.run(self.workspace, path, create)).await
            }
        }
    }
}

impl Answer<Workspaces> for HostBrowse {
    async fn answer(self, _: &Call, workspaces: &Workspaces) -> Result<HostFolder> {
        let path = self.path.unwrap_or("~".into());
        if let Some(name) = self.connection {
            return remote::browse(&*workspaces.ssh.link(&name).await?, &path).await;
        }
        let browse = move || folders::browse(path.as_ref());
        tokio::task::spawn_blocking(browse)
            .await
            .map_err(internal)?
            .map_err(|error| bad(format!("{error:#}.")))
    }
}
