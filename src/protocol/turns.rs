//! Wire types for turns, their changes to files, and undoing them. Paths are as in [`super::git`].
//!
//! Turns are numbered from 1. Each prompt starts one, except a message that steers a running turn.

use super::{git::FileChange, wire};
use crate::events::{
    Time,
    conversation::{Order, Outcome},
};

wire! {
    /// What a finished turn did to the workspace's files.
    pub struct TurnChanges {
        pub files: u64,
        /// Counts of lines.
        pub added: u64,
        pub removed: u64,
        /// Another conversation ran in the folder at the same time, so the changes may include its work.
        pub shared: bool,
        /// The last snapshot was taken after an interruption, so the changes may include later edits.
        pub late: bool,
        /// Why a snapshot is missing. The turn then has no diff, and cannot be undone.
        pub missing: Option<String>,
        /// The number of the undo that took the turn back.
        pub undone: Option<u64>,
    }

    pub struct TurnInfo {
        pub number: u64,
        /// The orders of its prompt and of its last record.
        pub first: Order,
        pub last: Order,
        /// The start of the prompt, as one line.
        pub prompt: String,
        pub started: Time,
        /// Null while it runs, and for an imported turn.
        pub outcome: Option<Outcome>,
        /// Null while it runs, and for a turn without checkpoints.
        pub changes: Option<TurnChanges>,
        /// Its snapshots have been erased, and only its figures remain.
        pub expired: bool,
    }

    pub struct TurnPage {
        pub turns: Vec<TurnInfo>,
        /// How many turns the conversation has.
        pub total: u64,
    }

    /// Consecutive turns. Their diff has only the files that they changed.
    #[derive(Copy, Default)]
    #[cfg_attr(test, ts(optional_fields = nullable))]
    #[serde(deny_unknown_fields)]
    pub struct TurnRange {
        /// The default is 1.
        pub first: Option<u64>,
        /// Without it the range goes up to now, and includes undos.
        pub last: Option<u64>,
    }

    pub struct TurnFiles {
        pub files: Vec<TurnFile>,
        /// Whether files past the first 5,000 were left out of the list.
        pub more: bool,
        pub added: u64,
        pub removed: u64,
        /// Whether any of the turns is `shared`, or `late`.
        pub shared: bool,
        pub late: bool,
        /// The last finished turn of the range, or the turn before the range if it has none.
        pub through: u64,
        /// The finished turns whose snapshots are missing or have expired.
        pub skipped: Vec<u64>,
        /// Up to 100 paths that the snapshots do not have.
        pub left_out: Vec<LeftOut>,
    }

    pub struct TurnFile {
        pub path: String,
        /// The former path of a renamed file.
        pub from: Option<String>,
        pub change: FileChange,
        pub added: u64,
        pub removed: u64,
        pub binary: bool,
        /// Changes whenever the file's diff does.
        pub version: String,
        /// Whether this conversation's tool calls named the file. Set only if the range is `shared`.
        pub named: Option<bool>,
    }

    pub struct LeftOut {
        /// The path of a folder ends with a slash.
        pub path: String,
        pub reason: Omission,
    }

    #[derive(Copy)]
    pub enum Omission {
        TooLarge,
        /// A nested repository or a submodule.
        Repository,
        Unreadable,
        /// It was ignored for part of the turn.
        Ignored,
        /// It was ignored before the turn, and is gone. A file that an undo deletes may be its only copy.
        Gone,
    }

    #[derive(Copy)]
    #[serde(tag = "type")]
    pub enum UndoTarget {
        Turn { turn: u64 },
        /// The turn and all the turns after it.
        Onward { turn: u64 },
        /// An earlier undo. Undos are numbered from 1 in each conversation.
        Undo { undo: u64 },
    }

    pub struct UndoPreview {
        /// Pass this to `turn.undo`.
        pub version: String,
        /// Conflicts come first. If it is empty, there is nothing to undo.
        pub files: Vec<UndoFile>,
        /// Whether files past the first 5,000 were left out of the list.
        pub more: bool,
        /// Up to 100 paths that the undo cannot reverse.
        pub left_out: Vec<LeftOut>,
        pub shared: bool,
        pub late: bool,
    }

    pub struct UndoFile {
        pub path: String,
        /// What the undo does to the file. For a conflict, what restoring it does.
        pub change: FileChange,
        /// The file has later edits, which stay.
        pub merged: bool,
        pub conflict: Option<UndoConflict>,
    }

    #[derive(Copy)]
    pub enum UndoConflict {
        /// The same lines have changed since, or the file cannot be merged.
        Edited,
        /// Something that the undo may not remove is in the way. The only choice is to keep it.
        Blocked,
    }

    #[derive(Copy)]
    pub enum UndoChoice {
        /// Leaves the file as it is now.
        Keep,
        /// Puts back the whole file as it was before the turn. Undoing the undo brings the later edits back.
        Restore,
    }

    pub struct Undone {
        /// The undo's number, or null if there was nothing to change.
        pub undo: Option<u64>,
        pub files: u64,
    }
}
