//! Which folders have a running turn. Two turns overlap if one's folder is, or is inside, the other's.

use std::path::PathBuf;

use super::Checkpoints;
use crate::events::{ConversationId, WorkspaceId, conversation::Order};

pub struct Running {
    turn: Order,
    place: Place,
    /// Called the first time that another turn overlaps this one.
    on_overlap: Option<Box<dyn FnOnce() + Send>>,
}

struct Place {
    connection: Option<String>,
    path: PathBuf,
}

impl Place {
    fn overlaps(&self, other: &Self) -> bool {
        self.connection == other.connection
            && (self.path.starts_with(&other.path) || other.path.starts_with(&self.path))
    }
}

impl Checkpoints {
    /// Records that the turn which began with the record `turn` is running. Repeating this changes nothing.
    pub fn turn_runs(
        &self,
        conversation: ConversationId,
        turn: Order,
        workspace: WorkspaceId,
        on_overlap: impl FnOnce() + Send + 'static,
    ) {
        let mut running = self.running.lock();
        if running.get(&conversation).is_some_and(|known| known.turn == turn) {
            return;
        }
        running.remove(&conversation);
        let Some(place) = self.place(workspace) else { return };
        let mut new = Running { turn, place, on_overlap: Some(Box::new(on_overlap)) };
        let mut calls = Vec::new();
        for other in running.values_mut().filter(|other| other.place.overlaps(&new.place)) {
            calls.extend(other.on_overlap.take().into_iter().chain(new.on_overlap.take()));
        }
        running.insert(conversation, new);
        drop(running);
        calls.into_iter().for_each(|call| call());
    }

    pub fn no_turn_runs(&self, conversation: ConversationId) {
        self.running.lock().remove(&conversation);
    }

    pub fn has_running_turn(&self, workspace: WorkspaceId) -> bool {
        let Some(place) = self.place(workspace) else { return false };
        self.running.lock().values().any(|turn| turn.place.overlaps(&place))
    }

    fn place(&self, workspace: WorkspaceId) -> Option<Place> {
        let catalogue = self.workspaces.catalogue.borrow();
        let found = catalogue.get(workspace).ok()?;
        Some(Place { connection: found.connection.clone(), path: found.path.clone().into() })
    }
}
