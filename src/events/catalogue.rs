//! The workspaces: folders in which agents may be started.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Deadline, Draft, Inspect, Kind, Lifetimes, Machine, Stamp, WorkspaceId, conversation::Choices};

const MAX_WORKSPACES: usize = 1000;
const MAX_SITES: usize = 1000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Catalogue {
    pub workspaces: BTreeMap<WorkspaceId, Workspace>,
    /// The parent of every worktree. Removed worktrees stay, so that a grant still covers their
    /// conversations.
    parents: BTreeMap<WorkspaceId, WorkspaceId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Workspace {
    /// The name of the workspace's SSH connection, or `None` if it is on the host.
    pub connection: Option<String>,
    pub path: String,
    /// The model and mode last chosen here, for each agent. New conversations start with them.
    pub choices: BTreeMap<String, Choices>,
    pub worktree: Option<Worktree>,
    /// The sites that the owner has allowed agents to visit.
    pub sites: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Worktree {
    pub parent: WorkspaceId,
    pub branch: String,
    pub base: String,
}

#[derive(strum::IntoStaticStr)]
pub enum Command {
    Add { connection: Option<String>, path: String, worktree: Option<Worktree> },
    Remove { id: WorkspaceId },
    Remember { id: WorkspaceId, agent: String, setting: String, value: String },
    AllowSite { id: WorkspaceId, site: String },
    ForgetSite { id: WorkspaceId, site: String },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
pub enum Event {
    WorkspaceAdded { id: WorkspaceId, connection: Option<String>, path: String, worktree: Option<Worktree> },
    WorkspaceRemoved { id: WorkspaceId },
    ChoiceRemembered { id: WorkspaceId, agent: String, setting: String, value: String },
    SiteAllowed { id: WorkspaceId, site: String },
    SiteForgotten { id: WorkspaceId, site: String },
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Rejection {
    #[error("That workspace is not registered on this host. Add it with `daymark workspace add FOLDER`.")]
    NoSuchWorkspace,
    #[error("This host already has {MAX_WORKSPACES} workspaces. Remove one first.")]
    TooManyWorkspaces,
}

impl Catalogue {
    /// The id is derived from the location, so a folder that is added again gets its conversations back.
    pub fn id_of(connection: Option<&str>, path: &str) -> WorkspaceId {
        let url = connection.map_or_else(|| format!("file://{path}"), |name| format!("ssh://{name}{path}"));
        WorkspaceId(uuid::Uuid::new_v5(&uuid::Uuid::NAMESPACE_URL, url.as_bytes()))
    }

    /// Yields a workspace, then the workspace that it is a worktree of, and so on.
    pub fn lineage(&self, id: WorkspaceId) -> impl Iterator<Item = WorkspaceId> {
        std::iter::successors(Some(id), |id| self.parents.get(id).copied()).take(self.parents.len() + 1)
    }

    pub fn get(&self, id: WorkspaceId) -> Result<&Workspace, Rejection> {
        self.workspaces.get(&id).ok_or(Rejection::NoSuchWorkspace)
    }
}

impl Machine for Catalogue {
    const KIND: Kind = Kind::Catalogue;
    type Command = Command;
    type Event = Event;
    type Rejection = Rejection;

    fn decide(catalogue: &mut Draft<Self>, command: Command) -> Result<(), Rejection> {
        match command {
            Command::Add { connection, path, worktree: None }
                if catalogue.get(Self::id_of(connection.as_deref(), &path)).is_ok() => {}
            Command::Add { .. } if catalogue.workspaces.len() >= MAX_WORKSPACES => {
                return Err(Rejection::TooManyWorkspaces);
            }
            Command::Add { connection, path, worktree } => {
                let id = Self::id_of(connection.as_deref(), &path);
                catalogue.emit(Event::WorkspaceAdded { id, connection, path, worktree })
            }
            Command::Remove { id } => {
                catalogue.get(id)?;
                catalogue.emit(Event::WorkspaceRemoved { id });
            }
            Command::Remember { id, .. } if catalogue.get(id).is_err() => {}
            Command::Remember { id, agent, setting, value } => {
                catalogue.emit(Event::ChoiceRemembered { id, agent, setting, value });
            }
            // Past the limit, the owner is asked each time.
            Command::AllowSite { id, .. } if catalogue.get(id)?.sites.len() >= MAX_SITES => {}
            Command::AllowSite { id, site } => catalogue.emit(Event::SiteAllowed { id, site }),
            Command::ForgetSite { id, site } if !catalogue.get(id)?.sites.contains(&site) => {}
            Command::ForgetSite { id, site } => catalogue.emit(Event::SiteForgotten { id, site }),
        }
        Ok(())
    }

    fn evolve(&mut self, event: &Event, _: Stamp) {
        match event.clone() {
            Event::WorkspaceAdded { id, connection, path, worktree } => {
                let parent = worktree.as_ref().map(|worktree| worktree.parent);
                let (choices, sites) = parent
                    .and_then(|parent| self.workspaces.get(&parent))
                    .map(|it| (it.choices.clone(), it.sites.clone()))
                    .unwrap_or_default();
                self.parents.remove(&id);
                self.parents.extend(parent.map(|parent| (id, parent)));
                self.workspaces.insert(id, Workspace { connection, path, choices, worktree, sites });
            }
            Event::WorkspaceRemoved { id } => {
                self.workspaces.remove(&id);
            }
            Event::ChoiceRemembered { id, agent, setting, value } => {
                if let Some(workspace) = self.workspaces.get_mut(&id) {
                    workspace.choices.entry(agent).or_default().insert(setting, value);
                }
            }
            Event::SiteAllowed { id, site } => {
                self.workspaces.entry(id).and_modify(|it| _ = it.sites.insert(site));
            }
            Event::SiteForgotten { id, site } => {
                self.workspaces.entry(id).and_modify(|it| _ = it.sites.remove(&site));
            }
        }
    }

    fn recovery(&self) -> Option<Command> {
        None
    }

    fn on_restore() -> Option<Command> {
        None
    }

    fn deadline(&self, _: Lifetimes) -> Option<Deadline<Command>> {
        None
    }
}

impl Inspect for Catalogue {}
