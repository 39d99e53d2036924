//! The catalogue actor. It publishes its state, and has no other effect.

use std::sync::Arc;

use tokio::sync::watch;

use crate::{
    drivers::{
        ssh::{Link, Ssh},
        workspace::{Local, Workspace, remote},
    },
    events::{
        WorkspaceId,
        access::Grant,
        catalogue::{Catalogue, Command},
    },
    protocol::Failure,
    runtime::{Behaviour, Handle, Priority, Silent},
};

/// The published catalogue, and the way into each workspace in it.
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

    /// The link to a workspace's machine, unless that is the host.
    pub async fn link(&self, id: WorkspaceId) -> Result<Option<Arc<Link>>, Failure> {
        let is_far = self.catalogue.borrow().get(id)?.connection.is_some();
        Ok(if is_far { self.open(id).await?.link().cloned() } else { None })
    }

    /// A worktree is reached by the grants of the workspace that it came from.
    pub fn reached(&self, grant: &Grant, id: WorkspaceId) -> bool {
        self.catalogue.borrow().lineage(id).any(|id| grant.reaches(id))
    }

    /// The path of the first workspace in a line of worktrees.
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

pub struct CatalogueActor(watch::Sender<Catalogue>);

impl Behaviour for CatalogueActor {
    type Machine = Catalogue;
    type Env = watch::Sender<Catalogue>;
    type Signal = Silent;

    fn new(published: &Self::Env, _: Handle<Self>) -> Self {
        Self(published.clone())
    }

    /// A host must be able to start, with its folders, on a disk that is nearly full.
    fn priority(_: &Command) -> Priority {
        Priority::Essential
    }

    fn publish(&mut self, catalogue: &Catalogue) {
        self.0.send_replace(catalogue.clone());
    }

    fn is_live(&self) -> bool {
        true
    }
}
