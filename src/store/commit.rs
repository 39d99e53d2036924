//! A commit: some events of one stream, and everything derived from them, to be stored atomically.

use serde::{Deserialize, Serialize};

use super::projections::keys::LAYOUT;
use super::{
    Cause, Fold, Result, codec,
    projections::keys::{self, Row, Table},
};
use crate::events::{CommandId, Digest, Inspect, Machine, Revision, Stamp, StreamId, Time, is_unfinished};

/// A stream gets a new snapshot each time its revision passes a multiple of this.
pub(super) const SNAPSHOT_EVERY: Revision = 128;
/// The last snapshot of each run of this many revisions is kept, so that a past state is quick to reach.
pub(super) const ERA: Revision = 4096;

/// A state machine whose events feed projections.
pub trait Projected: Inspect {
    /// The rows that follow from `event`, which has just been applied.
    fn project(&self, _event: &Self::Event, _stream: StreamId, _revision: Revision) -> Result<Vec<Row>> {
        Ok(Vec::new())
    }

    /// This stream's row in the list of its kind.
    fn listing(&self) -> Result<Option<Vec<u8>>> {
        Ok(None)
    }
}

/// The events that a change with an id wrote. It makes the change idempotent: a repeat returns the same
/// events.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub digest: Digest,
    pub after: Revision,
    pub through: Revision,
}

#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    pub revision: Revision,
    pub state: Vec<u8>,
}

pub struct Commit {
    pub stream: StreamId,
    pub expected: Revision,
    pub time: Time,
    pub cause: Cause,
    pub events: Vec<Vec<u8>>,
    /// Whether it may use the disk's reserve.
    pub essential: bool,
    /// Whether it leaves work in flight.
    #[cfg_attr(
        not(feature = "cluster"),
        expect(dead_code, reason = "the embedded log has it among the rows")
    )]
    pub unfinished: bool,
    /// The earlier change that each event follows from.
    pub origins: Vec<Option<CommandId>>,
    pub(super) rows: Vec<Row>,
    pub snapshot: Option<Snapshot>,
    /// Whether the stream's listing changes.
    pub(super) listed: bool,
    /// If the commit has a tombstone, the last revision that it erases.
    pub erases: Option<Revision>,
}

impl<M: Projected> Fold<M> {
    /// The commit that appends `events` here, and the fold as it will be once that is stored.
    pub fn commit(&self, events: &[M::Event], time: Time, cause: Cause) -> Result<(Commit, Self)> {
        let stream = self.stream;
        let expected = self.revision;
        let mut next = self.clone();
        let mut rows = Vec::new();
        let mut erases = None;
        let mut origins = Vec::new();
        for event in events {
            let at_work = next.state.active_command(stream).filter(|_| cause.command.is_none());
            origins.push(cause.origin.or(at_work));
            erases = erases.or(M::erases(event).then_some(next.revision));
            next.revision += 1;
            next.state.evolve(event, Stamp { revision: next.revision, time, relayed: cause.relayed });
            rows.extend(next.state.project(event, stream, next.revision)?);
        }

        if let Some((id, digest)) = cause.command {
            rows.push(row(
                Table::Receipts.at(stream).and(id.0),
                &Receipt { digest, after: expected, through: next.revision },
            )?);
        }
        let unfinished = is_unfinished(&next.state);
        if unfinished != is_unfinished(&self.state) {
            rows.push((Table::Unfinished.at(stream), unfinished.then(Vec::new)));
        }
        let listing = next.state.listing()?;
        let listed = listing != self.state.listing()?;
        if listed {
            rows.push((Table::Listings.at(stream), listing));
        }
        // After a tombstone, a new snapshot replaces the one that holds erased content.
        let snapshot = (erases.is_some() || next.revision / SNAPSHOT_EVERY > expected / SNAPSHOT_EVERY)
            .then(|| Snapshot::of(&next))
            .transpose()?;

        let events = events.iter().map(codec::encode).collect::<Result<_, _>>()?;
        Ok((
            Commit {
                stream,
                expected,
                time,
                cause,
                events,
                essential: false,
                unfinished,
                origins,
                rows,
                snapshot,
                listed,
                erases,
            },
            next,
        ))
    }
}

pub(super) fn row(key: keys::Key, value: &impl Serialize) -> Result<Row> {
    Ok((key, Some(codec::encode(value)?)))
}

impl Snapshot {
    pub(super) fn of<M: Machine>(fold: &Fold<M>) -> Result<Self> {
        Ok(Self { revision: fold.revision, state: codec::encode(&fold.state)? })
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok(codec::encode(&(LAYOUT, crc32fast::hash(&self.state), self))?)
    }

    pub(super) fn to_row(&self, stream: StreamId) -> Result<Row> {
        Ok((Table::Snapshots.at(stream).number(self.revision / ERA), Some(self.to_bytes()?)))
    }

    /// `None` for a snapshot that is damaged or has another layout. The events are then folded instead.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (layout, sum, snapshot): (u32, u32, Self) = codec::decode(bytes).ok()?;
        (layout == LAYOUT && sum == crc32fast::hash(&snapshot.state)).then_some(snapshot)
    }
}
