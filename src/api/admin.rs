//! Handlers for the host itself: its hub, workspaces and agents.

use std::{path::Path, sync::Arc};

use super::{Answer, Call, Feed, Replies, Result, bad, failures::internal};
use crate::{
    config::Config,
    drivers::{binary, folders},
    events::{
        StreamId, WorkspaceId,
        catalogue::{self, Catalogue},
        conversation, terminal,
    },
    host::{Host, Stop},
    protocol::{Code, admin::*, methods::*},
    store::Cause,
};

impl Host {
    /// Makes a folder a workspace.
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
        self.enter_in_catalogue(None, path, worktree, cause).await
    }

    /// `path` is the folder's one true path.
    pub(super) async fn enter_in_catalogue(
        &self,
        connection: Option<String>,
        path: String,
        worktree: Option<catalogue::Worktree>,
        cause: Cause,
    ) -> Result<Workspace> {
        let id = Catalogue::id_of(connection.as_deref(), &path);
        self.catalogue_actors
            .get(StreamId::CATALOGUE)
            .call(catalogue::Command::Add { connection, path, worktree }, cause)
            .await?;
        Ok(describe(id, self.workspaces.catalogue.borrow().get(id)?))
    }

    /// Ends the agents, the terminals and the browser of a workspace that is going.
    pub(super) async fn vacate(self: &Arc<Self>, workspace: WorkspaceId, cause: Cause) -> Result {
        self.browser(workspace).erase().await;
        let live: Vec<_> = self.conversations.live().iter().map(|actor| actor.stream.id).collect();
        for (id, _) in self.store.listings(|listing| listing.workspace == workspace).await? {
            if live.contains(&id.0) {
                self.conversations.get(id).call(conversation::Command::Dismiss, cause.then()).await?;
            }
        }
        for found in
            self.list_terminals().await?.into_iter().filter(|terminal| terminal.workspace == workspace)
        {
            self.terminals.get(found.id).call(terminal::Command::Close, cause.then()).await?;
        }
        Ok(())
    }
}

fn describe(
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

impl Answer for HostStatus {
    async fn answer(self, call: &Call) -> Result<HostInfo> {
        let Host { name, url, store, uplink, .. } = &*call.host;
        let version = env!("CARGO_PKG_VERSION").into();
        let url = url.as_str().trim_end_matches('/').into();
        Ok(HostInfo {
            pid: std::process::id(),
            url,
            name: name.borrow().clone(),
            version,
            epoch: store.epoch,
            hub: uplink.standing.borrow().clone(),
        })
    }
}

impl Answer for HostStop {
    async fn answer(self, call: &Call) -> Result {
        if self.restart == Some(true) {
            // The next host would fail on a bad config or a missing binary, and leave none running.
            let file = call.host.chosen_config.clone();
            let check = move || Config::load(file.as_deref()).and_then(|_| binary::check_installed());
            let checked = tokio::task::spawn_blocking(check).await.map_err(internal)?;
            checked.map_err(|error| bad(format!("The host goes on as it is. {error:#}")))?;
        }
        let is_idle = || call.host.turns.watch().borrow().is_empty();
        if self.if_idle == Some(true) && !call.host.conversations.begin_stopping_if(is_idle).await {
            return Err(Code::Busy.because("A turn is running, so the host goes on."));
        }
        let _ = call.host.told_to_stop.set(if self.restart == Some(true) {
            Stop::ToRestart
        } else {
            Stop::ForGood
        });
        Ok(())
    }
}

impl Feed for HostTurns {
    async fn feed(self, call: &Call, mut replies: Replies<'_, Vec<RunningTurn>>) -> Result {
        let mut turns = call.host.turns.watch();
        loop {
            let now = turns.borrow_and_update().values().cloned().collect();
            replies.send(&now).await?;
            turns.changed().await.map_err(internal)?;
        }
    }
}

impl Feed for HubWatch {
    async fn feed(self, call: &Call, mut replies: Replies<'_, Option<HubStatus>>) -> Result {
        let mut standing = call.host.uplink.standing.subscribe();
        loop {
            let now = standing.borrow_and_update().clone();
            replies.send(&now).await?;
            standing.changed().await.map_err(internal)?;
        }
    }
}

impl Answer for HubRefresh {
    async fn answer(self, call: &Call) -> Result {
        call.host.enlist().map_err(|error| internal(format!("{error:#}.")))
    }
}

impl Feed for WorkspaceWatch {
    async fn feed(self, call: &Call, mut replies: Replies<'_, Vec<Workspace>>) -> Result {
        let mut catalogue = call.host.workspaces.catalogue.clone();
        let mut last = None;
        loop {
            let all =
                catalogue.borrow_and_update().workspaces.iter().map(|(&id, it)| describe(id, it)).collect();
            let mut workspaces: Vec<Workspace> = all;
            workspaces.retain(|workspace| call.reaches(workspace.id));
            workspaces.sort_by(|a, b| (&a.connection, &a.path).cmp(&(&b.connection, &b.path)));
            replies.update(&mut last, workspaces).await?;
            catalogue.changed().await.map_err(internal)?;
        }
    }
}

impl Answer for WorkspaceAdd {
    async fn answer(self, call: &Call) -> Result<Workspace> {
        if !self.path.starts_with(['/', '~']) {
            return Err(bad("Give the folder's whole path, beginning with / or ~."));
        }
        call.host.register_on(self.connection, &self.path, None, call.cause).await
    }
}

impl Answer for WorkspaceRemove {
    async fn answer(self, call: &Call) -> Result {
        call.check_no_worktrees(self.workspace)?;
        let remove = catalogue::Command::Remove { id: self.workspace };
        call.host.catalogue_actors.get(StreamId::CATALOGUE).call(remove, call.cause).await?;
        call.host.vacate(self.workspace, call.cause).await
    }
}

impl Answer for AgentList {
    async fn answer(self, call: &Call) -> Result<Vec<Agent>> {
        let link = match self.workspace {
            Some(id) => call.reach(id).map(|()| call.host.workspaces.link(id))?.await?,
            None => None,
        };
        call.host.agents.list(link.as_ref()).await
    }
}
