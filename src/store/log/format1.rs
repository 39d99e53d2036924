//! Reads a log of format 1, in which sled held the events, and large payloads were files beside it.

use std::{fs, path::PathBuf};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use uuid::Uuid;

use super::envelope::{Envelope, Recorded};
use crate::{
    events::{Digest, Revision, StreamId},
    store::{
        Error, Result, codec,
        projections::{
            database::Database,
            keys::{self, Table},
            layer::{Entry, Span},
        },
    },
};

/// The old log's files, within the log's folder.
pub const SLED: &str = "sled";
pub const BLOBS: &str = "blobs";
pub const REACHED: &str = "reached";

/// The keys that only format 1 has. Its `Events` and `Erased` tables are keyed as today's are.
const EPOCH: &[u8] = b"E";
const HEAD: &[u8] = b"H";
const POSITIONS: &[u8] = b"p";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Payload {
    Inline(#[serde(with = "serde_bytes")] Vec<u8>),
    /// A file in its stream's folder, named by its SHA-256.
    Blob {
        digest: Digest,
        length: u64,
    },
}

pub struct OldLog {
    database: Database,
    blobs: PathBuf,
}

impl Envelope<Payload> {
    /// An event was stored as a CRC-32, the byte 1, and its envelope.
    pub fn unseal(bytes: &[u8]) -> Result<Self> {
        match codec::decode_checked::<(u8, Self)>(bytes) {
            Some((1, envelope)) => Ok(envelope),
            _ => Err(Error::Damaged("its checksum is wrong".into())),
        }
    }

    #[cfg(test)]
    pub fn seal(&self) -> Result<Vec<u8>> {
        Ok(codec::encode_checked(&(1_u8, self))?)
    }
}

impl OldLog {
    /// sled changes a database that it opens, so `sled` should be a copy.
    pub fn open(sled: PathBuf, blobs: PathBuf) -> Result<Self> {
        Ok(Self { database: Database::open_original(sled)?, blobs })
    }

    pub fn epoch(&self) -> Result<Option<Uuid>> {
        self.get(EPOCH)
    }

    /// The last position that was given out.
    pub fn position(&self) -> Result<u64> {
        Ok(self.get(HEAD)?.unwrap_or(0))
    }

    /// The first position after `after` that has an event, with that event's stream and revision.
    pub fn place_after(&self, after: u64) -> Result<Option<(u64, StreamId, Revision)>> {
        let start = [POSITIONS, &(after + 1).to_be_bytes()].concat().into();
        let Some((key, value)) = self.database.first(&Span { start, ..Span::of_prefix(POSITIONS) })? else {
            return Ok(None);
        };
        let (stream, revision) = codec::decode(&value)?;
        Ok(Some((keys::last_number(&key)?, stream, revision)))
    }

    /// The stream and revision of the event that follows `previous` in the table of events.
    pub fn key_after(&self, previous: Option<(StreamId, Revision)>) -> Result<Option<(StreamId, Revision)>> {
        let mut span = Span::of_prefix(Table::Events.key().as_ref());
        if let Some((stream, revision)) = previous {
            span.start = Table::Events.at(stream).number(revision).end().as_ref().into();
        }
        let parse = |(key, _): Entry| Ok((keys::stream_of(&key)?, keys::last_number(&key)?));
        self.database.first(&span)?.map(parse).transpose()
    }

    /// `None` if the event was erased, and had yet to be removed.
    pub fn event(&self, stream: StreamId, revision: Revision) -> Result<Option<Recorded>> {
        if revision <= self.get(Table::Erased.at(stream).as_ref())?.unwrap_or(0) {
            return Ok(None);
        }
        let sealed = self.database.get(Table::Events.at(stream).number(revision).as_ref())?;
        let envelope = Envelope::unseal(&sealed.ok_or_else(|| Error::missing(stream, revision))?)?;
        if (envelope.stream, envelope.revision) != (stream, revision) {
            return Err(Error::missing(stream, revision));
        }
        let Envelope { position, time, cause, payload, .. } = envelope;
        let payload = match payload {
            Payload::Inline(bytes) => bytes,
            Payload::Blob { digest, .. } => self.blob(stream, digest)?,
        };
        Ok(Some(Recorded { position, stream, revision, time, cause, payload }))
    }

    fn blob(&self, stream: StreamId, digest: Digest) -> Result<Vec<u8>> {
        let path = self.blobs.join(format!("{}-{}/{digest}", stream.kind, stream.id));
        let bytes = if path.exists() { fs::read(path)? } else { Vec::new() };
        let altered = || Error::Damaged(format!("the blob {digest} is missing or altered"));
        (Digest::of(&[&bytes]) == digest).then_some(bytes).ok_or_else(altered)
    }

    fn get<T: DeserializeOwned>(&self, key: &[u8]) -> Result<Option<T>> {
        Ok(self.database.get(key)?.map(|value| codec::decode(&value)).transpose()?)
    }
}
