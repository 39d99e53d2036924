//! Handlers for SSH connections. A controller chooses among the host's by name, and can do no more.

use super::{Answer, Call, Result};
use crate::{
    drivers::workspace::remote,
    events::catalogue::Worktree,
    host::Host,
    protocol::{admin::Workspace, methods::*},
    store::Cause,
};

impl Host {
    /// Makes a folder a workspace: one behind a connection, or with none one on the host.
    pub(super) async fn register_on(
        &self,
        connection: Option<String>,
        path: &str,
        worktree: Option<Worktree>,
        cause: Cause,
    ) -> Result<Workspace> {
        let Some(name) = &connection else { return self.register(path.as_ref(), worktree, cause).await };
        let path = remote::resolve_folder(&*self.workspaces.ssh.link(name).await?, path).await?;
        self.enter_in_catalogue(connection, path, worktree, cause).await
    }
}

impl Answer for ConnectionList {
    async fn answer(self, call: &Call) -> Result<Vec<String>> {
        call.host.workspaces.ssh.connections().await
    }
}

impl Answer for ConnectionCheck {
    async fn answer(self, call: &Call) -> Result {
        call.host.workspaces.ssh.check(&self.connection).await
    }
}
