//! An event with its place in the log, its time and its cause.

use serde::{Deserialize, Serialize};
use strum::VariantNames;

use crate::{
    events::{
        CommandId, DeviceId, Digest, Kind, Machine, Revision, Stamp, Stored, StreamId, Time, with_machine,
    },
    store::{Error, Result, codec},
};

/// Why an event was written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cause {
    pub device: Option<DeviceId>,
    /// The change's id, and the digest of its content.
    pub command: Option<(CommandId, Digest)>,
    /// The earlier change that led to this one.
    pub origin: Option<CommandId>,
    /// Whether the change came through a hub.
    pub relayed: bool,
}

impl Cause {
    pub fn id(&self) -> Option<CommandId> {
        self.command.map(|(id, _)| id)
    }

    /// The cause for work that the host does by itself as a result of this change.
    pub fn follow_up(&self) -> Self {
        Self { origin: self.id().or(self.origin), ..Self::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Envelope<P> {
    /// The event's place in the whole log. The first is 1, and none is ever used again.
    pub position: u64,
    pub stream: StreamId,
    pub revision: Revision,
    #[serde(with = "chrono::serde::ts_milliseconds")]
    pub time: Time,
    pub cause: Cause,
    pub payload: P,
}

/// An envelope with the encoded event as its payload.
pub type Recorded = Envelope<Vec<u8>>;

impl Recorded {
    pub fn event<E: Stored>(&self) -> Result<E> {
        codec::decode(&self.payload).map_err(|error| Error::from(error).at(self.stream, self.revision))
    }

    /// The name of the event's variant, without decoding it. It is empty for an unknown variant.
    pub fn name(&self) -> &'static str {
        let names = with_machine!(self.stream.kind, M => <M as Machine>::Event::VARIANTS);
        codec::variant(&self.payload).and_then(|index| names.get(index).copied()).unwrap_or_default()
    }

    pub fn stamp(&self) -> Stamp {
        Stamp { revision: self.revision, time: self.time, relayed: self.cause.relayed }
    }

    pub fn deletes_record(&self) -> bool {
        self.stream.kind == Kind::Conversation && self.name() == "RecordDeleted"
    }

    /// Fails unless the event comes after revision `last`. The log itself checks that none in between is
    /// missing.
    pub fn check_follows(&self, last: Revision) -> Result<()> {
        let misplaced =
            || Error::Damaged(format!("it comes after revision {last}")).at(self.stream, self.revision);
        if self.revision > last { Ok(()) } else { Err(misplaced()) }
    }

    /// Whether the event erases all earlier events of its stream.
    pub fn is_tombstone(&self) -> Result<bool> {
        Ok(with_machine!(self.stream.kind, M => M::erases(&self.event()?)))
    }
}

impl Error {
    pub(in crate::store) fn missing(stream: StreamId, revision: Revision) -> Self {
        Self::Damaged("the event is missing".into()).at(stream, revision)
    }

    /// Adds where the damage is to the message.
    pub(in crate::store) fn at(self, stream: StreamId, revision: Revision) -> Self {
        match self {
            Self::Damaged(what) => Self::Damaged(format!("at revision {revision} of {stream}, {what}")),
            other => other,
        }
    }
}
