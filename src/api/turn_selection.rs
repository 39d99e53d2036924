//! The part of a conversation that a range of turns covers.

use crate::{
    events::{Revision, WorkspaceId, conversation::*},
    protocol::{Failure, turns::TurnChanges},
    store::projections::turns::TurnEntry,
};

pub(super) struct Selection {
    pub workspace: WorkspaceId,
    /// The turns that have both their snapshots.
    pub turns: Vec<TurnEntry>,
    /// Those turns and the undos since the first of them, oldest first.
    pub steps: Vec<Step>,
    /// The other turns, with the reason for each.
    pub skipped: Vec<(TurnEntry, Failure)>,
}

/// A change to the files, by a turn or else by an `undo`.
pub(super) struct Step {
    pub revision: Revision,
    pub span: SnapshotSpan,
    pub undo: Option<Undo>,
}

impl Selection {
    pub fn any(&self, flag: impl Fn(&TurnChanges) -> bool) -> bool {
        self.turns.iter().filter_map(|turn| turn.changes.as_ref()).any(flag)
    }

    pub fn spans(&self) -> Vec<SnapshotSpan> {
        self.steps.iter().map(|step| step.span).collect()
    }

    /// The spans whose reversal takes back the turns from number `first` on. An undo that concerns an earlier
    /// turn stays, and so does all that it has already taken back.
    pub fn spans_to_undo(&self, first: u64) -> Vec<SnapshotSpan> {
        let stays = |step: &Step| step.undo.as_ref().is_some_and(|undo| undo.turns.0 < first);
        let is_in_force = |undo: &Undo| self.any(|changes| changes.undone == Some(undo.number));
        let taken_back =
            self.steps.iter().rposition(|step| stays(step) && step.undo.as_ref().is_some_and(is_in_force));
        self.steps[taken_back.unwrap_or(0)..]
            .iter()
            .filter(|step| !stays(step))
            .map(|step| step.span)
            .collect()
    }
}
