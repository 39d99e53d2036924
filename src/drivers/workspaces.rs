//! Opens a workspace by its id, on the host or behind an SSH connection.

use std::sync::Arc;

use tokio::sync::watch;

use super::{
    ssh::{Link, Ssh},
    workspace::{Local, Workspace, remote},
};
use crate::{
    events::{WorkspaceId, access::Grant, catalogue::Catalogue},
    protocol::Failure,
};

/// The published catalogue, and the drivers that open its workspaces.
#[derive(Clone)]
pub struct Workspaces {
    pub catalogue: watch::Receiver<Catalogue>,
    pub local: Local,
    pub ssh: Arc<Ssh>,
}

impl Workspaces {
    pub async fn open(&self, id: WorkspaceId) -> Result<Arc<dyn Workspace>, Failure> {
        let (connection, path) =
            self.catalogue.borrow().get(id).map(|it| (it.connection.clone(), it.path.clone()))?;
        self.open_folder(connection.as_deref(), &path).await
    }

    /// Opens a folder that need not be in the catalogue.
    pub async fn open_folder(
        &self,
        connection: Option<&str>,
        path: &str,
    ) -> Result<Arc<dyn Workspace>, Failure> {
        match connection {
            Some(name) => remote::open(&self.ssh, name, path, &self.local).await,
            None => self.local.open(path).await,
        }
    }

    /// The SSH link to a workspace's machine, or `None` if the workspace is on the host.
    pub async fn link(&self, id: WorkspaceId) -> Result<Option<Arc<Link>>, Failure> {
        let is_remote = self.catalogue.borrow().get(id)?.connection.is_some();
        Ok(if is_remote { self.open(id).await?.link().cloned() } else { None })
    }

    /// Whether a grant covers a workspace. A grant for a workspace also covers its worktrees.
    pub fn reached(&self, grant: &Grant, id: WorkspaceId) -> bool {
        self.catalogue.borrow().lineage(id).any(|id| grant.reaches(id))
    }

    /// Whether a workspace is `root` or one of its worktrees.
    pub fn is_within(&self, id: WorkspaceId, root: WorkspaceId) -> bool {
        self.catalogue.borrow().lineage(id).any(|id| id == root)
    }

    /// The path of the workspace that a worktree was first made from, or of the workspace itself.
    pub fn origin(&self, id: WorkspaceId) -> String {
        let catalogue = self.catalogue.borrow();
        catalogue
            .lineage(id)
            .filter_map(|id| catalogue.get(id).ok())
            .last()
            .map(|origin| origin.path.clone())
            .unwrap_or_default()
    }
}
