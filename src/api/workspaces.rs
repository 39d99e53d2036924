//! Handlers for the catalogue of workspaces, and for the SSH connections that workspaces can be on.
//! A controller can only choose among the host's connections by name. It cannot define one.

use std::{path::Path, sync::Arc};

use super::{
    Answer, Call, Feed, Replies, Result, bad, browser_host::WorkspaceBrowsers, failures::internal,
    terminals::list_terminals,
};
use crate::{
    actors::Registries,
    config::Config,
    drivers::{folders, workspace::remote, workspaces::Workspaces},
    events::{
        StreamId, WorkspaceId,
        catalogue::{self, Catalogue},
        conversation, terminal,
    },
    protocol::{admin::*, methods::*},
    store::{Cause, Store},
};

/// Adds and removes workspaces, worktrees included.
#[derive(Clone)]
pub struct WorkspaceService {
    pub workspaces: Workspaces,
    pub store: Store,
    pub actors: Registries,
    pub browsers: WorkspaceBrowsers,
    /// Has the set-up commands for worktrees.
    pub config: Arc<Config>,
}

impl WorkspaceService {
    /// Makes a folder on the host's machine a workspace.
    pub async fn register(
        &self,
        path: &Path,
        worktree: Option<catalogue::Worktree>,
        cause: Cause,
    ) -> Result<Workspace> {
        let path = path.to_owned();
        let path =
            tokio::task::spawn_blocking(move || folders::resolve_folder(&path)).await.map_err(internal)?;
        let path = path.map_err(|error| bad(format!("{error:#}.")))?;
        self.add_to_catalogue(None, path, worktree, cause).await
    }

    /// Makes a folder behind an SSH connection a workspace. With no connection, the folder is on the host.
    pub(super) async fn register_on(
        &self,
        connection: Option<String>,
        path: &str,
        worktree: Option<catalogue::Worktree>,
        cause: Cause,
    ) -> Result<Workspace> {
        let Some(name) = &connection else { return self.register(path.as_ref(), worktree, cause).await };
        let path = remote::resolve_folder(&*self.workspaces.ssh.link(name).await?, path).await?;
        self.add_to_catalogue(connection, path, worktree, cause).await
    }

    /// `path` must be canonical, because the workspace's id is derived from it.
    async fn add_to_catalogue(
        &self,
        connection: Option<String>,
        path: String,
        worktree: Option<catalogue::Worktree>,
        cause: Cause,
    ) -> Result<Workspace> {
        let id = Catalogue::id_of(connection.as_deref(), &path);
        let add = catalogue::Command::Add { connection, path, worktree };
        self.actors.catalogue.get(StreamId::CATALOGUE).call(add, cause).await?;
        Ok(describe(id, self.workspaces.catalogue.borrow().get(id)?))
    }

    /// Removes a workspace from the catalogue, then ends its browser, agents and terminals.
    pub(super) async fn remove(&self, workspace: WorkspaceId, cause: Cause) -> Result {
        let remove = catalogue::Command::Remove { id: workspace };
        self.actors.catalogue.get(StreamId::CATALOGUE).call(remove, cause).await?;
        self.browsers.get(workspace).erase().await;
        let live: Vec<_> = self.actors.conversations.live().iter().map(|actor| actor.stream.id).collect();
        for (id, _) in self.store.listings(|listing| listing.workspace == workspace).await? {
            if live.contains(&id.0) {
                self.actors
                    .conversations
                    .get(id)
                    .call(conversation::Command::Dismiss, cause.follow_up())
                    .await?;
            }
        }
        for found in list_terminals(&self.store).await? {
            if found.workspace == workspace {
                self.actors.terminals.get(found.id).call(terminal::Command::Close, cause.follow_up()).await?;
            }
        }
        Ok(())
    }

    /// A worktree is merged in its parent, so the parent cannot be removed while it has one.
    pub(super) fn check_no_worktrees(&self, parent: WorkspaceId) -> Result {
        let catalogue = self.workspaces.catalogue.borrow();
        catalogue.get(parent)?;
        let worktrees = catalogue.workspaces.values().filter_map(|it| it.worktree.as_ref());
        let branches: Vec<_> = worktrees.filter(|it| it.parent == parent).map(|it| &*it.branch).collect();
        if branches.is_empty() {
            return Ok(());
        }
        Err(bad(format!("This workspace still has worktrees: {}. Remove those first.", branches.join(", "))))
    }
}

pub(super) fn describe(
    id: WorkspaceId,
    catalogue::Workspace { connection, path, worktree, .. }: &catalogue::Workspace,
) -> Workspace {
    let name = path.rsplit('/').find(|name| !name.is_empty()).unwrap_or(path).into();
    let worktree = worktree.clone().map(|catalogue::Worktree { parent, branch, base }| Worktree {
        parent,
        branch,
        base,
    });
    Workspace { id, connection: connection.clone(), path: path.clone(), name, worktree }
}

impl Feed<Workspaces> for WorkspaceWatch {
    async fn feed(
        self,
        call: &Call,
        workspaces: &Workspaces,
        mut replies: Replies<'_, Vec<Workspace>>,
    ) -> Result {
        let mut catalogue = workspaces.catalogue.clone();
        let mut last = None;
        loop {
            let mut listed: Vec<_> =
                catalogue.borrow_and_update().workspaces.iter().map(|(&id, it)| describe(id, it)).collect();
            listed.retain(|workspace| call.reaches(workspace.id));
            listed.sort_by(|a, b| (&a.connection, &a.path).cmp(&(&b.connection, &b.path)));
            replies.update(&mut last, listed).await?;
            catalogue.changed().await.map_err(internal)?;
        }
    }
}

impl Answer<WorkspaceService> for WorkspaceAdd {
    async fn answer(self, call: &Call, service: &WorkspaceService) -> Result<Workspace> {
        if !self.path.starts_with(['/', '~']) {
            return Err(bad("Give the folder's whole path, beginning with / or ~."));
        }
        service.register_on(self.connection, &self.path, None, call.cause).await
    }
}

impl Answer<WorkspaceService> for WorkspaceRemove {
    async fn answer(self, call: &Call, service: &WorkspaceService) -> Result {
        service.check_no_worktrees(self.workspace)?;
        service.remove(self.workspace, call.cause).await
    }
}

impl Answer<Workspaces> for ConnectionList {
    async fn answer(self, _: &Call, workspaces: &Workspaces) -> Result<Vec<String>> {
        workspaces.ssh.connections().await
    }
}

impl Answer<Workspaces> for ConnectionCheck {
    async fn answer(self, _: &Call, workspaces: &Workspaces) -> Result {
        workspaces.ssh.check(&self.connection).await
    }
}
