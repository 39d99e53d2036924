//! The numbers of turns, the snapshots of the workspace at both ends of each, and undos.

use super::*;

/// The digest of a snapshot's manifest, which names its git tree.
pub type SnapshotId = Digest;

/// The most undos that the agent is told of with one prompt. Older ones are left out.
const MAX_UNTOLD: usize = 20;
const RESTORED: &str = "The log was restored from a backup, or repaired after damage.";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TurnSnapshot {
    Taken(SnapshotId),
    /// It could not be taken, for this reason.
    Missing(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SnapshotSpan {
    pub before: SnapshotId,
    pub after: SnapshotId,
}

/// The counts of changed files, and of added and removed lines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Figures {
    pub files: u64,
    pub added: u64,
    pub removed: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EndSnapshot {
    pub snapshot: TurnSnapshot,
    pub figures: Figures,
    /// It was taken some time after the turn ended.
    pub late: bool,
}

/// An undo's intent, which is enough to finish it after a crash.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Undo {
    /// The change that asked for it.
    pub id: CommandId,
    /// Counts the conversation's undos, from 1.
    pub number: u64,
    /// The files that it changes, as they were and as they will be.
    pub span: SnapshotSpan,
    pub files: u64,
    /// The numbers of the first and the last turn that it concerns, and the records that show their changes.
    pub turns: (u64, u64),
    pub prompts: Vec<Order>,
    /// It brings those turns' changes back, by reversing an earlier undo.
    pub redo: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct History {
    /// The number of the latest turn, and the order of the prompt that began it.
    pub number: u64,
    pub first: Order,
    pub start: Option<TurnSnapshot>,
    /// The turn has ended without its second snapshot.
    pub end_is_due: bool,
    shared: bool,
    /// The transcript shows changes for the turn.
    shown: bool,
    pub undos: u64,
    pub undo: Option<Undo>,
    /// The notices of the undos that the agent may not know of.
    pub untold: Vec<Order>,
    /// The running turn's prompt has those notices.
    telling: bool,
}

impl SnapshotSpan {
    pub fn reversed(self) -> Self {
        Self { before: self.after, after: self.before }
    }
}

impl History {
    /// Whether a snapshot or an undo is unfinished. No turn starts meanwhile, since it would change the files.
    pub fn is_pending(&self) -> bool {
        self.end_is_due || self.undo.is_some()
    }

    /// The snapshot from the start of the latest turn.
    pub fn before(&self) -> Option<SnapshotId> {
        match self.start {
            Some(TurnSnapshot::Taken(id)) => Some(id),
            _ => None,
        }
    }

    pub(super) fn apply(&mut self, event: &Event) {
        match event {
            Event::TurnStarted { order, .. } | Event::RecordOpened { order, head: Head::User { .. } } => {
                self.number += 1;
                self.first = *order;
                self.start = None;
                self.end_is_due = false;
                self.shared = false;
                self.shown = false;
                self.telling = false;
            }
            Event::StartSnapshotTaken { snapshot } => self.start = Some(snapshot.clone()),
            Event::TurnOverlapped => self.shared = true,
            Event::TurnReopened => self.end_is_due = false,
            Event::TurnEnded { outcome, .. } => {
                self.end_is_due = self.start.is_some();
                // After any other ending, the agent may not have kept the prompt.
                if std::mem::take(&mut self.telling)
                    && matches!(outcome, Outcome::Completed | Outcome::Denied)
                {
                    self.untold.clear();
                }
            }
            Event::EndSnapshotTaken { prompt, .. } => {
                self.end_is_due = false;
                self.shown = prompt.is_some();
            }
            Event::UndoBegan { undo } => {
                self.undos = undo.number;
                self.undo = Some(undo.clone());
            }
            Event::UndoEnded { .. } => self.undo = None,
            // A notice that was copied from another conversation is about that one's files.
            Event::RecordOpened { order, head: Head::Notice(Notice::Undone) } if self.undos > 0 => {
                self.untold.push(*order);
                self.untold.drain(..self.untold.len().saturating_sub(MAX_UNTOLD));
            }
            Event::UndosMentioned => self.telling = true,
            _ => {}
        }
    }
}

impl Event {
    /// The prompt whose record shows different changes after this event, if any.
    pub fn changed_prompt(&self) -> Option<Order> {
        match *self {
            Self::EndSnapshotTaken { prompt, .. } => prompt,
            Self::TurnMarked { prompt, .. } => Some(prompt),
            _ => None,
        }
    }
}

impl Report {
    /// Whether the agent has just stopped working, so that the files are as its turn left them.
    pub fn ends_work(&self) -> bool {
        match self {
            Self::Batch { reports, .. } => reports.iter().any(Self::ends_work),
            Self::Finished { .. } | Self::Rested { .. } | Self::Exited { .. } | Self::SignedOut { .. } => {
                true
            }
            _ => false,
        }
    }
}

/// In each of these, `turn` is the order of the prompt that began the turn. A result for an earlier one is dropped.
impl Draft<Conversation> {
    pub(super) fn record_start(&mut self, turn: Order, snapshot: TurnSnapshot) {
        if self.is_running(turn) && self.history.start.is_none() {
            self.emit(Event::StartSnapshotTaken { snapshot });
        }
    }

    pub(super) fn record_overlap(&mut self, turn: Order) {
        if self.is_running(turn) && !self.history.shared {
            self.emit(Event::TurnOverlapped);
        }
    }

    pub(super) fn mention_undos(&mut self, turn: Order) {
        if self.is_running(turn) && !self.history.telling {
            self.emit(Event::UndosMentioned);
        }
    }

    pub(super) fn record_end(&mut self, turn: Order, end: EndSnapshot) {
        if !self.history.end_is_due || self.history.first != turn {
            return;
        }
        let is_missing = matches!(end.snapshot, TurnSnapshot::Missing(_));
        let is_shown = end.figures.files > 0 || is_missing || self.history.shown;
        let prompt = is_shown.then_some(self.prompt);
        self.emit(Event::EndSnapshotTaken { prompt, end, shared: self.history.shared });
    }

    /// A turn that has no first snapshot needs no second one.
    pub(super) fn skip_useless_end(&mut self) {
        if let Some(TurnSnapshot::Missing(reason)) = &self.history.start {
            let end = missing_end(reason);
            self.record_end(self.history.first, end);
        }
    }

    /// A restored log must not touch the files. Its records stay as the backup has them.
    pub(super) fn abandon_history(&mut self) {
        if self.history.end_is_due {
            let shared = self.history.shared;
            self.emit(Event::EndSnapshotTaken { prompt: None, end: missing_end(RESTORED), shared });
        }
        let text = format!("An undo may not have finished. {RESTORED}");
        self.end_undo(self.history.undos, false, &text);
    }

    pub(super) fn begin_undo(&mut self, undo: Undo) -> Result<(), Rejection> {
        if self.is_working() || self.history.is_pending() {
            return Err(Rejection::Busy);
        }
        self.emit(Event::UndoBegan { undo: Undo { number: self.history.undos + 1, ..undo } });
        Ok(())
    }

    pub(super) fn end_undo(&mut self, number: u64, applied: bool, text: &str) {
        let Some(undo) = self.history.undo.clone().filter(|undo| undo.number == number) else { return };
        self.emit(Event::UndoEnded { applied });
        for prompt in undo.prompts.into_iter().filter(|_| applied) {
            self.emit(Event::TurnMarked { prompt, undone: (!undo.redo).then_some(number) });
        }
        self.notice(if applied { Notice::Undone } else { Notice::Warning }, text);
    }

    fn is_running(&self, turn: Order) -> bool {
        self.turn.is_some() && self.history.first == turn
    }
}

fn missing_end(reason: &str) -> EndSnapshot {
    EndSnapshot { snapshot: TurnSnapshot::Missing(reason.into()), figures: Figures::default(), late: false }
}
