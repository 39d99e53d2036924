//! The workspaces: folders in which agents may be started.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Draft, Kind, Machine, Stamp, WorkspaceId, conversation::Choices};

const MAX_WORKSPACES: usize = 1000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Catalogue {
    pub workspaces: BTreeMap<WorkspaceId, Workspace>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Workspace {
    pub path: String,
    /// By agent, the model and mode last chosen here. New conversations start with them.
    pub choices: BTreeMap<String, Choices>,
}

#[derive(strum::AsRefStr)]
pub enum Command {
    Add { path: String },
    Remove { id: WorkspaceId },
    Remember { id: WorkspaceId, agent: String, setting: String, value: String },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(strum::VariantNames))]
pub enum Event {
    WorkspaceAdded { id: WorkspaceId, path: String },
    WorkspaceRemoved { id: WorkspaceId },
    ChoiceRemembered { id: WorkspaceId, agent: String, setting: String, value: String },
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Rejection {
    #[error("That workspace is not registered on this host. Add it with `daymark workspace add FOLDER`.")]
    NoSuchWorkspace,
    #[error("This host already has {MAX_WORKSPACES} workspaces. Remove one first.")]
    TooManyWorkspaces,
}

impl Catalogue {
    /// The id follows from the path, so a folder that is added again gets its conversations back.
    pub fn id_of(path: &str) -> WorkspaceId {
        WorkspaceId(uuid::Uuid::new_v5(&uuid::Uuid::NAMESPACE_URL, format!("file://{path}").as_bytes()))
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
            Command::Add { path } if catalogue.get(Self::id_of(&path)).is_ok() => {}
            Command::Add { .. } if catalogue.workspaces.len() >= MAX_WORKSPACES => {
                return Err(Rejection::TooManyWorkspaces);
            }
            Command::Add { path } => catalogue.emit(Event::WorkspaceAdded { id: Self::id_of(&path), path }),
            Command::Remove { id } => {
                catalogue.get(id)?;
                catalogue.emit(Event::WorkspaceRemoved { id });
            }
            Command::Remember { id, .. } if catalogue.get(id).is_err() => {}
            Command::Remember { id, agent, setting, value } => {
                catalogue.emit(Event::ChoiceRemembered { id, agent, setting, value });
            }
        }
        Ok(())
    }

    fn evolve(&mut self, event: &Event, _: Stamp) {
        match event.clone() {
            Event::WorkspaceAdded { id, path } => {
                self.workspaces.insert(id, Workspace { path, choices: BTreeMap::new() });
            }
            Event::WorkspaceRemoved { id } => {
                self.workspaces.remove(&id);
            }
            Event::ChoiceRemembered { id, agent, setting, value } => {
                if let Some(workspace) = self.workspaces.get_mut(&id) {
                    workspace.choices.entry(agent).or_default().insert(setting, value);
                }
            }
        }
    }
}
