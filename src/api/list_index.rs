//! The rows of the conversation list, and a journal of their latest changes, shared by all list feeds.
//!
//! A cursor is the digest of the rows that a controller has: the sum of their hashes. To find what the
//! controller lacks, the index undoes changes, newest first, until the digest matches. A cursor therefore
//! depends on no position in the log. It survives a restart if the list is the same, and stops matching
//! when the device's grant covers other conversations.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap, HashSet, VecDeque},
    fmt,
    num::Wrapping,
    sync::Arc,
};

use crate::{
    events::{ConversationId, Digest, WorkspaceId},
    protocol::chat::Summary,
};

/// A cursor from before this many changes gets the whole list again.
const MAX_JOURNAL: usize = 10_000;
/// The changes after a cursor go in one reply. If more rows than this have changed, the whole list is sent.
const MAX_CHANGED: usize = 1000;

type Sum = Wrapping<u128>;
/// A row's place in the list, which has the greatest first.
type Place = (i64, ConversationId);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cursor {
    digest: Sum,
    /// The last row sent, while the rest of the list is still to come.
    through: Option<Place>,
}

#[derive(Default)]
pub struct ListIndex {
    rows: HashMap<ConversationId, (Arc<Summary>, Sum)>,
    digests: HashMap<WorkspaceId, Sum>,
    journal: VecDeque<Change>,
}

/// A change to a row. It holds no text, so nothing of a deleted conversation stays but its id.
struct Change {
    id: ConversationId,
    workspace: WorkspaceId,
    before: Option<Sum>,
    after: Option<Sum>,
}

/// What a controller lacks.
pub struct Missing {
    /// `None` if it must start again.
    pub changes: Option<Changes>,
    /// The rows that it has never been sent, in order.
    pub rest: Vec<Arc<Summary>>,
    /// Its cursor once it has the changes.
    pub cursor: Cursor,
}

#[derive(Default)]
pub struct Changes {
    pub put: Vec<Summary>,
    pub removed: Vec<ConversationId>,
}

fn place(row: &Summary) -> Place {
    (row.active.timestamp_millis(), row.id)
}

fn hash(row: &Summary) -> Sum {
    let digest = Digest::of(&[&serde_json::to_vec(row).unwrap_or_default()]);
    Wrapping(u128::from_le_bytes(std::array::from_fn(|index| digest.0[index])))
}

impl ListIndex {
    pub fn new(rows: impl IntoIterator<Item = Summary>) -> Self {
        let mut index = Self::default();
        index.replace(rows);
        index.journal = VecDeque::new();
        index
    }

    /// Makes these the only rows.
    pub fn replace(&mut self, rows: impl IntoIterator<Item = Summary>) {
        let mut gone: HashSet<_> = self.rows.keys().copied().collect();
        for row in rows {
            gone.remove(&row.id);
            self.set(row.id, Some(row));
        }
        gone.into_iter().for_each(|id| self.set(id, None));
    }

    pub fn set(&mut self, id: ConversationId, row: Option<Summary>) {
        let new = row.map(|row| (hash(&row), row)).map(|(hash, row)| (Arc::new(row), hash));
        let old = match new.clone() {
            Some(new) => self.rows.insert(id, new),
            None => self.rows.remove(&id),
        };
        // A conversation never moves to another workspace.
        let Some(workspace) = new.as_ref().or(old.as_ref()).map(|(row, _)| row.workspace) else { return };
        let [before, after] = [old, new].map(|row| row.map(|(_, hash)| hash));
        if before != after {
            *self.digests.entry(workspace).or_default() +=
                after.unwrap_or_default() - before.unwrap_or_default();
            if self.journal.len() == MAX_JOURNAL {
                self.journal.pop_front();
            }
            self.journal.push_back(Change { id, workspace, before, after });
        }
    }

    pub fn missing(&self, cursor: Option<Cursor>, reaches: impl Fn(WorkspaceId) -> bool) -> Missing {
        let visible: HashSet<_> = self.digests.keys().copied().filter(|&it| reaches(it)).collect();
        let digest = visible.iter().map(|workspace| self.digests[workspace]).sum();
        let changes = cursor.and_then(|cursor| self.changes(cursor.digest, digest, &visible));
        let through = cursor.filter(|_| changes.is_some()).and_then(|cursor| cursor.through);
        let mut rest = Vec::new();
        if changes.is_none() || through.is_some() {
            let unsent = |row: &Summary| through.is_none_or(|through| place(row) < through);
            let rows = self.rows.values().map(|(row, _)| row);
            rest.extend(rows.filter(|row| visible.contains(&row.workspace) && unsent(row)).cloned());
            rest.sort_by_key(|row| Reverse(place(row)));
        }
        let cursor = Cursor { digest, through: through.filter(|_| !rest.is_empty()) };
        Missing { changes, rest, cursor }
    }

    fn changes(&self, from: Sum, mut digest: Sum, visible: &HashSet<WorkspaceId>) -> Option<Changes> {
        let mut journal = self.journal.iter().rev().filter(|change| visible.contains(&change.workspace));
        let mut held = BTreeMap::new();
        while digest != from {
            let change = journal.next()?;
            digest += change.before.unwrap_or_default() - change.after.unwrap_or_default();
            held.insert(change.id, change.before);
        }
        let mut changes = Changes::default();
        for (id, before) in held {
            match self.rows.get(&id) {
                Some((row, hash)) if before != Some(*hash) => changes.put.push(Summary::clone(row)),
                None if before.is_some() => changes.removed.push(id),
                _ => {}
            }
        }
        (changes.put.len() + changes.removed.len() <= MAX_CHANGED).then_some(changes)
    }
}

impl Cursor {
    /// The cursor after `last`, or after the whole list.
    pub fn through(self, last: Option<&Summary>) -> Self {
        Self { through: last.map(place), ..self }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let mut parts = text.split('.');
        let digest = Wrapping(u128::from_str_radix(parts.next()?, 16).ok()?);
        let through = match parts.next() {
            Some(active) => Some((active.parse().ok()?, parts.next()?.parse().ok()?)),
            None => None,
        };
        Some(Self { digest, through })
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:x}", self.digest)?;
        self.through.map_or(Ok(()), |(active, id)| write!(f, ".{active}.{id}"))
    }
}

#[cfg(test)]
mod tests {
    use uuid::Uuid;

    use super::*;
    use crate::events::{
        Time,
        conversation::{Conversation, Life},
    };

    fn row(number: u128, active: i64) -> Summary {
        let mut conversation = Conversation::default();
        conversation.life = Life::Live;
        conversation.workspace = WorkspaceId(Uuid::from_u128(number % 2));
        conversation.active = Time::from_timestamp_millis(active).unwrap();
        let listing = crate::store::projections::Listing::of(&conversation).unwrap();
        crate::api::lists::summary(ConversationId(Uuid::from_u128(number)), listing)
    }

    #[test]
    fn a_controller_converges_through_cuts_changes_and_restarts() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut index = ListIndex::new((0..60).map(|number| row(number, 0)));
        let mut held = BTreeMap::new();
        let mut cursor = None;
        let mut everything = false;
        let mut compared = 0;
        for _ in 0..2000 {
            for _ in 0..random.usize(..3) {
                let changed = row(random.u128(..60), random.i64(0..3));
                index.set(changed.id, (random.u8(..4) > 0).then_some(changed));
            }
            match random.u8(..50) {
                0 => everything = !everything,
                1 => index.journal.clear(),
                _ => {}
            }
            let reaches = |workspace: WorkspaceId| everything || workspace.0.is_nil();
            let Missing { changes, rest, cursor: next } = index.missing(cursor, reaches);
            if changes.is_none() {
                held.clear();
            }
            let Changes { put, removed } = changes.unwrap_or_default();
            let arrived = &rest[..rest.len().min(random.usize(1..10))];
            held.retain(|id, _| !removed.contains(id));
            held.extend(put.iter().chain(arrived.iter().map(|row| &**row)).map(|row| (row.id, row.clone())));
            let last = arrived.last().filter(|_| arrived.len() < rest.len());
            cursor = Cursor::parse(&next.through(last.map(|row| &**row)).to_string());
            if last.is_none() {
                let rows = index.rows.values().filter(|(row, _)| reaches(row.workspace));
                assert_eq!(held, rows.map(|(row, _)| (row.id, Summary::clone(row))).collect());
                compared += 1;
            }
        }
        assert!(compared > 1000);
    }

    #[test]
    fn a_cursor_lasts_for_10_000_changes_to_1000_rows() {
        for (changes, rows, resumed) in [(10_000, 1000, true), (10_001, 1, false), (1001, 1001, false)] {
            let mut index = ListIndex::new([row(0, -1)]);
            let cursor = index.missing(None, |_| true).cursor;
            for change in 0..changes {
                let changed = row(change % rows, change as i64);
                index.set(changed.id, Some(changed));
            }
            assert_eq!(index.missing(Some(cursor), |_| true).changes.is_some(), resumed);
        }
    }
}
