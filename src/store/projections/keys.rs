//! The keys of the one sled tree: a table byte, usually a stream, then big-endian numbers or an id.
//! One tree, because only within a tree is a batch atomic.

use uuid::Uuid;

use crate::{
    events::{Kind, StreamId},
    store::{Error, Result},
};

#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Table {
    Epoch = b'E',
    /// The last position given out.
    Head = b'H',
    /// Stream, revision: the envelope.
    Events = b'e',
    /// Position: the stream and revision.
    Positions = b'p',
    /// Stream: the last revision that its tombstone erased. An expired stream has it only until it is swept.
    Erased = b'x',
    /// Stream: present until what its tombstone erased has been swept away.
    Sweeping = b'z',
    /// Stream: present while what is derived from it is being remade.
    Rebuilding = b'b',

    // The rest can be rebuilt from the events.
    /// Stream, command id: a `Receipt`.
    Receipts = b'r',
    /// Stream, era, index: a part of its last snapshot in that era.
    Snapshots = b's',
    /// Stream: present while it has work in flight.
    Unfinished = b'u',
    /// Stream: its row in a list.
    Listings = b'l',
    /// Stream, order, revision: a `Piece` of a record.
    Pieces = b't',
    /// Stream, message id: whether a message that left the queue was started.
    Messages = b'm',
    /// Stream, attachment id: the attachment and the revision that holds it.
    Attachments = b'a',
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(Vec<u8>);

const STREAM_END: usize = 1 + 1 + 16;

impl Table {
    pub fn key(self) -> Key {
        Key(vec![self as u8])
    }

    pub fn at(self, stream: StreamId) -> Key {
        self.key().and([stream.kind as u8]).and(stream.id)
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

    /// Sorts after every key that begins with this one.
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
