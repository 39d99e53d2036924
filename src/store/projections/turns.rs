//! A conversation's turns and undos, with their snapshots.

use serde::{Deserialize, Serialize};

use super::keys::{self, Row, Table};
use crate::{
    events::{ConversationId, Revision, StreamId, conversation::*},
    protocol::{Code, Failure, turns::TurnChanges},
    store::{Result, View, commit::row},
};

/// What one event says about the turn that a prompt belongs to.
#[derive(Serialize, Deserialize)]
enum Fact {
    Prompt {
        number: u64,
    },
    Started(TurnSnapshot),
    Reopened,
    Ended(Outcome),
    Snapshotted {
        end: EndSnapshot,
        shared: bool,
        shown: bool,
    },
    Marked {
        undone: Option<u64>,
    },
    /// The event has the undo, which can be long.
    UndoBegan,
    UndoEnded {
        applied: bool,
    },
}

#[derive(Default)]
pub struct TurnLog {
    /// Oldest first.
    pub turns: Vec<TurnEntry>,
    pub undos: Vec<UndoEntry>,
}

#[derive(Clone, Default)]
pub struct TurnEntry {
    pub number: u64,
    /// The orders of its prompt and of its last record.
    pub first: Order,
    pub last: Order,
    pub outcome: Option<Outcome>,
    pub is_running: bool,
    pub changes: Option<TurnChanges>,
    /// The record that shows the changes, if one does.
    pub shown_on: Option<Order>,
    pub before: Option<SnapshotId>,
    pub after: Option<SnapshotId>,
    /// The revisions of its prompt and of its last snapshot.
    pub began: Revision,
    pub ended: Revision,
}

pub struct UndoEntry {
    pub undo: Undo,
    pub revision: Revision,
    /// `None` until it has ended.
    pub applied: Option<bool>,
}

/// What a prompt's record says about its turn.
#[derive(Default)]
pub(super) struct PromptFacts {
    pub number: Option<u64>,
    pub changes: Option<TurnChanges>,
    /// When `changes` last changed.
    pub revision: Revision,
}

/// The row for an event that has just been applied to `state`.
pub(super) fn project(
    state: &Conversation,
    event: &Event,
    stream: StreamId,
    revision: Revision,
) -> Result<Option<Row>> {
    let fact = match event {
        Event::TurnStarted { .. }
        | Event::TurnSteered { .. }
        | Event::RecordOpened { head: Head::User { .. }, .. } => {
            Fact::Prompt { number: state.history.number }
        }
        Event::StartSnapshotTaken { snapshot } => Fact::Started(snapshot.clone()),
        Event::TurnReopened => Fact::Reopened,
        Event::TurnEnded { outcome, .. } => Fact::Ended(*outcome),
        Event::EndSnapshotTaken { prompt, end, shared } => {
            Fact::Snapshotted { end: end.clone(), shared: *shared, shown: prompt.is_some() }
        }
        Event::TurnMarked { undone, .. } => Fact::Marked { undone: *undone },
        Event::UndoBegan { .. } => Fact::UndoBegan,
        Event::UndoEnded { applied } => Fact::UndoEnded { applied: *applied },
        _ => return Ok(None),
    };
    let prompt = event.changed_prompt().unwrap_or(state.prompt);
    row(Table::Turns.at(stream).number(prompt).number(revision), &fact).map(Some)
}

fn changes(end: EndSnapshot, shared: bool) -> TurnChanges {
    let Figures { files, added, removed } = end.figures;
    let missing = match end.snapshot {
        TurnSnapshot::Taken(_) => None,
        TurnSnapshot::Missing(reason) => Some(reason),
    };
    TurnChanges { files, added, removed, shared, late: end.late, missing, undone: None }
}

fn id_of(snapshot: &TurnSnapshot) -> Option<SnapshotId> {
    match snapshot {
        TurnSnapshot::Taken(id) => Some(*id),
        TurnSnapshot::Missing(_) => None,
    }
}

impl View<'_> {
    pub fn turns(&self, id: ConversationId) -> Result<TurnLog> {
        let mut log = TurnLog::default();
        for row in self.scan::<Fact>(Table::Turns.at(id.into()).all()) {
            let (key, fact) = row?;
            let order = keys::first_number(&key)?;
            let revision = keys::last_number(&key)?;
            match (fact, log.turns.last_mut()) {
                (Fact::Prompt { number }, Some(turn)) if turn.number == number => {}
                (Fact::Prompt { number }, previous) => {
                    if let Some(previous) = previous {
                        previous.last = order.saturating_sub(1);
                        previous.is_running = false;
                    }
                    log.turns.push(TurnEntry {
                        number,
                        first: order,
                        began: revision,
                        ..TurnEntry::default()
                    });
                }
                (Fact::UndoBegan, _) => {
                    if let Event::UndoBegan { undo } = self.event(id.into(), revision)? {
                        log.undos.push(UndoEntry { undo, revision, applied: None });
                    }
                }
                (Fact::UndoEnded { applied }, _) => {
                    log.undos.last_mut().into_iter().for_each(|undo| undo.applied = Some(applied));
                }
                (fact, Some(turn)) => turn.learn(fact, order, revision),
                (_, None) => {}
            }
        }
        if let Some(turn) = log.turns.last_mut() {
            let state = self.fold::<Conversation>(id.into())?.state;
            turn.last = state.records;
            turn.is_running = state.turn.is_some() || state.history.end_is_due;
        }
        Ok(log)
    }

    pub(super) fn prompt_facts(&self, id: ConversationId, order: Order, at: Revision) -> Result<PromptFacts> {
        let mut facts = PromptFacts::default();
        let prompt = Table::Turns.at(id.into()).number(order);
        for row in self.scan::<Fact>(prompt.clone()..prompt.number(at).end()) {
            let (key, fact) = row?;
            match fact {
                Fact::Prompt { number } => {
                    facts.number = Some(number);
                    continue;
                }
                Fact::Snapshotted { end, shared, shown: true } => facts.changes = Some(changes(end, shared)),
                Fact::Marked { undone } => facts.changes.iter_mut().for_each(|it| it.undone = undone),
                _ => continue,
            }
            facts.revision = keys::last_number(&key)?;
        }
        Ok(facts)
    }
}

impl TurnEntry {
    /// Its two snapshots, if it has finished and both were taken.
    pub fn span(&self) -> Option<SnapshotSpan> {
        Some(SnapshotSpan { before: self.before?, after: self.after? })
    }

    fn learn(&mut self, fact: Fact, order: Order, revision: Revision) {
        match fact {
            Fact::Started(snapshot) => self.before = id_of(&snapshot),
            Fact::Reopened => {
                self.outcome = None;
                self.changes = None;
                self.after = None;
            }
            Fact::Ended(outcome) => self.outcome = Some(outcome),
            Fact::Snapshotted { end, shared, shown } => {
                self.after = id_of(&end.snapshot);
                self.changes = Some(changes(end, shared));
                self.shown_on = shown.then_some(order);
                self.ended = revision;
            }
            Fact::Marked { undone } => self.changes.iter_mut().for_each(|it| it.undone = undone),
            Fact::Prompt { .. } | Fact::UndoBegan | Fact::UndoEnded { .. } => {}
        }
    }
}

impl TurnLog {
    pub fn total(&self) -> u64 {
        self.turns.last().map_or(0, |turn| turn.number)
    }

    pub fn get(&self, number: u64) -> Result<&TurnEntry, Failure> {
        self.turns.iter().find(|turn| turn.number == number).ok_or_else(|| {
            Code::NotFound.because(match self.total() {
                0 => "This conversation has no turns yet.".into(),
                total => format!("This conversation has no turn {number}. Its turns are 1 to {total}."),
            })
        })
    }
}
