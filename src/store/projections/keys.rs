//! The tables of the index. A key is its table's byte, a stream, and then big-endian numbers or an id.

use std::{collections::BTreeMap, ops::Range};

use strum::VariantArray;
use uuid::Uuid;

use crate::{
    events::{Kind, StreamId},
    store::{Error, Result},
};

/// Raise this when any state changes shape. Snapshots of another layout are ignored, and rebuilt.
pub(in crate::store) const LAYOUT: u32 = 4;

/// Each comment gives the rest of the key, and then the value.
#[derive(Clone, Copy, PartialEq, VariantArray)]
#[repr(u8)]
pub enum Table {
    // The log's own tables, which `heads` maintains.
    /// Stream: its `StreamHead`.
    Heads = b'h',
    /// Stream, revision: the position of the stream's first event in a segment.
    Events = b'e',
    /// Stream, revision: the `Gap` just before that revision.
    Gaps = b'g',
    /// Stream: the last revision that its tombstone erased.
    Erased = b'x',
    /// Stream: the `Erasure` that compaction has yet to carry out.
    Erasures = b'z',

    // The projections.
    /// Stream, command id: a `Receipt`.
    Receipts = b'r',
    /// Stream, era: its last snapshot in that era.
    Snapshots = b's',
    /// Stream: an empty row while it has work in flight.
    Unfinished = b'u',
    /// Stream: its row in a list.
    Listings = b'l',
    /// Stream, order, revision: a `Piece` of a record.
    Pieces = b't',
    /// Stream, order, part, revision: the offset and length of text that was appended to a record.
    Appends = b'w',
    /// Stream, the order of a turn's last record, revision: a `TurnEnding`.
    Endings = b'd',
    /// Stream, message id: whether a message that left the queue was started.
    Messages = b'm',
    /// Stream, attachment id: the attachment and the revision that holds it.
    Attachments = b'a',
    /// Stream, a prompt's order, revision: a fact about that prompt's turn.
    Turns = b'c',
}

/// A value to write, or `None` to remove the key.
pub type Row = (Key, Option<Vec<u8>>);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(Vec<u8>);

/// The length of a key's table and stream.
pub const STREAM_END: usize = 1 + 1 + 16;

impl Table {
    pub const OWN: [Self; 5] = [Self::Heads, Self::Events, Self::Gaps, Self::Erased, Self::Erasures];

    /// Raise a table's layout when its keys, its values or the way they are derived change. The next start
    /// then rebuilds that table alone. A new table is built in the same way.
    pub fn layout(self) -> u32 {
        match self {
            Self::Snapshots => LAYOUT,
            Self::Heads | Self::Events | Self::Gaps | Self::Erased | Self::Erasures => 1,
            Self::Receipts => 1,
            Self::Unfinished => 1,
            Self::Listings => 2,
            Self::Pieces | Self::Appends => 1,
            Self::Endings => 1,
            Self::Messages => 1,
            Self::Attachments => 1,
            Self::Turns => 1,
        }
    }

    /// The layout of every table, by its byte.
    pub fn layouts() -> BTreeMap<u8, u32> {
        Self::VARIANTS.iter().map(|&table| (table as u8, table.layout())).collect()
    }

    pub fn key(self) -> Key {
        Key(vec![self as u8])
    }

    pub fn of_kind(self, kind: Kind) -> Key {
        self.key().and([kind as u8])
    }

    pub fn at(self, stream: StreamId) -> Key {
        self.of_kind(stream.kind).and(stream.id)
    }
}

impl Key {
    pub fn and(mut self, bytes: impl AsRef<[u8]>) -> Self {
        self.0.extend_from_slice(bytes.as_ref());
        self
    }

    pub fn number(self, number: u64) -> Self {
        self.and(number.to_be_bytes())
    }

    pub fn is_in(&self, table: Table) -> bool {
        self.0.first() == Some(&(table as u8))
    }

    /// The range of the keys that begin with this one.
    pub fn all(self) -> Range<Self> {
        self.clone()..self.end()
    }

    /// A key that sorts after every key that begins with this one.
    pub fn end(self) -> Self {
        self.and([0xff; 64])
    }
}

impl AsRef<[u8]> for Key {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

pub fn stream_of(key: &[u8]) -> Result<StreamId> {
    let stream = || {
        Some(StreamId {
            kind: Kind::from_repr(*key.get(1)?)?,
            id: Uuid::from_slice(key.get(2..STREAM_END)?).ok()?,
        })
    };
    stream().ok_or_else(|| bad(key))
}

/// The number that a key ends with.
pub fn last_number(key: &[u8]) -> Result<u64> {
    key.last_chunk().map(|bytes| u64::from_be_bytes(*bytes)).ok_or_else(|| bad(key))
}

/// The number that follows a key's stream.
pub fn first_number(key: &[u8]) -> Result<u64> {
    last_number(key.get(..STREAM_END + 8).ok_or_else(|| bad(key))?)
}

fn bad(key: &[u8]) -> Error {
    Error::Damaged(format!("the key {} makes no sense", hex::encode(key)))
}

impl From<&[u8]> for Key {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.into())
    }
}
