//! A layer: changes to the index that are only in memory so far.

use std::collections::BTreeMap;

use imbl::{OrdMap, OrdSet};
use sled::IVec;

use super::keys::{Key, Row, STREAM_END};

/// A key and its value.
pub type Entry = (IVec, IVec);
/// The layout version of each table, by its first byte.
pub type Layouts = BTreeMap<u8, u32>;

pub enum Change {
    Row(Row),
    /// Removes all the rows of a table, or all of one stream's rows in it, in constant time.
    Clear(Key),
}

/// A clone is cheap, and shares its rows with the original.
#[derive(Clone)]
pub struct Layer {
    /// `None` hides a row of the layers below.
    pub rows: OrdMap<IVec, Option<IVec>>,
    /// Prefixes under which all rows of the layers below are hidden.
    pub cleared: OrdSet<IVec>,
    /// This layer and those below it reflect every event up to this position.
    pub position: u64,
    pub layouts: Layouts,
}

/// The keys from `start` up to, but not including, `end`.
#[derive(Clone)]
pub struct Span {
    pub start: IVec,
    pub end: IVec,
}

#[derive(Clone, Copy)]
pub enum Direction {
    Forward,
    Backward,
}

impl Layer {
    pub fn empty(position: u64, layouts: Layouts) -> Self {
        Self { rows: OrdMap::new(), cleared: OrdSet::new(), position, layouts }
    }

    pub fn apply(&mut self, change: Change) {
        match change {
            Change::Row((key, value)) => drop(self.rows.insert(key.as_ref().into(), value.map(IVec::from))),
            Change::Clear(prefix) => {
                let Span { start, end } = Span::of_prefix(prefix.as_ref());
                let own: Vec<_> = self.rows.range(start.clone()..end).map(|(key, _)| key.clone()).collect();
                for key in own {
                    self.rows.remove(&key);
                }
                self.cleared.insert(start);
            }
        }
    }

    /// The cleared prefix that `key` is under, if there is one.
    pub fn clearing<'a>(&self, key: &'a [u8]) -> Option<&'a [u8]> {
        [1, STREAM_END]
            .into_iter()
            .filter_map(|length| key.get(..length))
            .find(|it| self.cleared.contains(*it))
    }

    /// The first or the last of this layer's own rows in a span.
    pub fn seek(&self, span: &Span, direction: Direction) -> Option<(&IVec, &Option<IVec>)> {
        let found = match direction {
            Direction::Forward => self.rows.get_next(&span.start),
            Direction::Backward => self.rows.range(..span.end.clone()).next_back(),
        };
        found.filter(|(key, _)| (&span.start..&span.end).contains(key))
    }
}

impl Span {
    pub fn of_prefix(prefix: &[u8]) -> Self {
        Self { start: prefix.into(), end: Key::from(prefix).end().as_ref().into() }
    }

    pub fn of_key(key: &[u8]) -> Self {
        Self { start: key.into(), end: [key, &[0]].concat().into() }
    }

    pub fn is_empty(&self) -> bool {
        self.start >= self.end
    }

    /// Shortens the span so that it goes on beyond `passed`.
    pub fn skip(&mut self, passed: Self, direction: Direction) {
        match direction {
            Direction::Forward => self.start = passed.end,
            Direction::Backward => self.end = passed.start,
        }
    }
}

impl Direction {
    pub fn next<I: DoubleEndedIterator>(self, items: &mut I) -> Option<I::Item> {
        match self {
            Self::Forward => items.next(),
            Self::Backward => items.next_back(),
        }
    }

    /// Whether a walk in this direction reaches `a` before `b`.
    pub fn precedes(self, a: &IVec, b: &IVec) -> bool {
        match self {
            Self::Forward => a < b,
            Self::Backward => a > b,
        }
    }
}
