//! An event as it is stored: a checksum, the format version, and the envelope with its payload.

use serde::{Deserialize, Serialize};

use super::disk::{FORMAT, Row};
use crate::{
    events::{CommandId, DeviceId, Digest, Revision, Stamp, Stored, StreamId, Time},
    store::{Error, Result, codec, commit::row, projections::keys::Table},
};

/// More than an envelope ever adds to its payload.
pub const MAX_OVERHEAD: usize = 208;

/// Why an event was written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cause {
    pub device: Option<DeviceId>,
    /// The change's id, and the digest of its content.
    pub command: Option<(CommandId, Digest)>,
    /// The earlier change that it follows from.
    pub origin: Option<CommandId>,
    /// It came through a hub.
    pub relayed: bool,
}

impl Cause {
    pub fn id(&self) -> Option<CommandId> {
        self.command.map(|(id, _)| id)
    }

    /// The cause of what the host goes on to do by itself because of this.
    pub fn then(&self) -> Self {
        Self { origin: self.id().or(self.origin), ..Self::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Envelope<P = Payload> {
    /// The event's place in the whole log. The first is 1, and none is ever used again.
    pub position: u64,
    pub stream: StreamId,
    pub revision: Revision,
    #[serde(with = "chrono::serde::ts_milliseconds")]
    pub time: Time,
    pub cause: Cause,
    pub payload: P,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Payload {
    Inline(#[serde(with = "serde_bytes")] Vec<u8>),
    Blob { digest: Digest, length: u64 },
}

/// An envelope with the bytes of its event in hand.
pub type Recorded = Envelope<Vec<u8>>;

impl Envelope {
    pub fn seal(&self) -> Result<Vec<u8>> {
        let body = codec::encode(&(FORMAT, self))?;
        Ok([&crc32fast::hash(&body).to_be_bytes()[..], &body].concat())
    }

    pub(in crate::store) fn to_rows(&self) -> Result<[Row; 2]> {
        let Self { position, stream, revision, .. } = *self;
        let index = row(Table::Positions.key().number(position), &(stream, revision))?;
        Ok([(Table::Events.at(stream).number(revision), Some(self.seal()?)), index])
    }

    pub fn unseal(bytes: &[u8]) -> Result<Self> {
        match bytes.split_first_chunk() {
            Some((sum, body)) if *sum == crc32fast::hash(body).to_be_bytes() => match body {
                [FORMAT, envelope @ ..] => Ok(codec::decode(envelope)?),
                _ => Err(Error::Damaged("its format is unknown".into())),
            },
            _ => Err(Error::Damaged("its checksum is wrong".into())),
        }
    }

    pub fn size(&self) -> u64 {
        match &self.payload {
            Payload::Inline(bytes) => bytes.len() as u64,
            Payload::Blob { length, .. } => *length,
        }
    }
}

impl Recorded {
    pub fn event<E: Stored>(&self) -> Result<E> {
        codec::decode(&self.payload).map_err(|error| Error::from(error).at(self.stream, self.revision))
    }

    pub fn stamp(&self) -> Stamp {
        Stamp { revision: self.revision, time: self.time, relayed: self.cause.relayed }
    }
}

impl Error {
    pub(in crate::store) fn missing(stream: StreamId, revision: Revision) -> Self {
        Self::Damaged("the event is missing".into()).at(stream, revision)
    }

    /// Says where the damage is.
    pub(in crate::store) fn at(self, stream: StreamId, revision: Revision) -> Self {
        match self {
            Self::Damaged(what) => Self::Damaged(format!("at revision {revision} of {stream}, {what}")),
            other => other,
        }
    }
}
