//! Reads of one durable state of the log.

use std::ops::Range;

use serde::de::DeserializeOwned;

use super::{
    Error, Recorded, Result, Snapshot, codec,
    commit::ERA,
    log::{blobs::Blobs, envelope::Envelope},
    projections::keys::{self, Key, Table},
};
use crate::events::{Revision, Stored, StreamId};

/// The most that one read returns, unless a single event is larger.
pub const BATCH_EVENTS: usize = 1024;
pub const BATCH_BYTES: u64 = 1 << 20;

pub struct View<'a> {
    pub(super) db: &'a sled::Db,
    pub(super) blobs: &'a Blobs,
}

impl View<'_> {
    /// The revision of a stream's last event. An expired stream keeps it until it is swept, and so takes no commit.
    pub fn head(&self, stream: StreamId) -> Result<Revision> {
        let last = self.db.scan_prefix(Table::Events.at(stream)).keys().next_back().transpose()?;
        last.map_or_else(|| self.erased(stream), |key| keys::last_number(&key))
    }

    /// Whether a stream has expired, or never was.
    pub(super) fn is_empty(&self, stream: StreamId) -> Result<bool> {
        Ok(self.head(stream)? == self.erased(stream)?)
    }

    /// The position of the log's last event.
    pub fn position(&self) -> Result<u64> {
        Ok(self.get(Table::Head.key())?.unwrap_or(0))
    }

    pub fn event<E: Stored>(&self, stream: StreamId, revision: Revision) -> Result<E> {
        self.recorded(stream, revision)?.event()
    }

    pub fn recorded(&self, stream: StreamId, revision: Revision) -> Result<Recorded> {
        self.fill(self.envelope(stream, revision)?)
    }

    /// Events after revision `after`, up to about `bytes` of them.
    pub fn events(&self, stream: StreamId, after: Revision, bytes: u64) -> Result<Vec<Recorded>> {
        self.batch(self.envelopes(stream, after)?, bytes)
    }

    /// All of a stream after revision `after`, less what is erased.
    pub(super) fn envelopes(
        &self,
        stream: StreamId,
        after: Revision,
    ) -> Result<impl Iterator<Item = Result<Envelope>> + use<>> {
        let table = Table::Events.at(stream);
        let first = after.max(self.erased(stream)?).saturating_add(1);
        Ok(self.db.range(table.clone().number(first)..table.end()).map(move |entry| {
            let (key, sealed) = entry?;
            open(stream, keys::last_number(&key)?, &sealed)
        }))
    }

    /// The streams that had work in flight at their last commit.
    pub fn unfinished(&self) -> Result<Vec<StreamId>> {
        self.streams_in(Table::Unfinished)
    }

    /// The first stream with events that sorts after `previous`.
    pub(super) fn stream_after(&self, previous: Option<StreamId>) -> Result<Option<StreamId>> {
        let start = previous.map_or(Table::Events.key(), |stream| Table::Events.at(stream).end());
        let first = self.db.range(start..Table::Events.key().end()).keys().next().transpose()?;
        first.map(|key| keys::stream_of(&key)).transpose()
    }

    pub(super) fn streams_in(&self, table: Table) -> Result<Vec<StreamId>> {
        self.db.scan_prefix(table.key()).keys().map(|key| keys::stream_of(&key?)).collect()
    }

    /// The last snapshot at or before a revision.
    pub(super) fn snapshot(&self, stream: StreamId, revision: Revision) -> Result<Option<Snapshot>> {
        let table = Table::Snapshots.at(stream);
        let mut before = table.clone().number(revision / ERA).end();
        while let Some(key) = self.db.range(table.clone()..before).keys().next_back() {
            let era = keys::first_number(&key?)?;
            if let Some(found) = self.snapshot_of(stream, era)?.filter(|it| it.revision <= revision) {
                return Ok(Some(found));
            }
            before = table.clone().number(era);
        }
        Ok(None)
    }

    /// Those from revision `first` to `last`, the latest first. The two are at most a batch apart.
    pub(super) fn snapshots_within(
        &self,
        stream: StreamId,
        first: Revision,
        last: Revision,
    ) -> Result<Vec<Snapshot>> {
        let eras = first.max(last.saturating_sub(BATCH_EVENTS as u64)) / ERA..=last / ERA;
        let found: Vec<_> = eras.rev().map(|era| self.snapshot_of(stream, era)).collect::<Result<_>>()?;
        Ok(found.into_iter().flatten().filter(|it| (first..=last).contains(&it.revision)).collect())
    }

    fn snapshot_of(&self, stream: StreamId, era: u64) -> Result<Option<Snapshot>> {
        let parts = self.db.scan_prefix(Table::Snapshots.at(stream).number(era)).values();
        Ok(Snapshot::from_bytes(&parts.collect::<Result<Vec<_>, _>>()?.concat()))
    }

    pub(super) fn erased(&self, stream: StreamId) -> Result<Revision> {
        Ok(self.get(Table::Erased.at(stream))?.unwrap_or(0))
    }

    pub(super) fn get<T: DeserializeOwned>(&self, key: Key) -> Result<Option<T>> {
        Ok(self.db.get(key)?.map(|value| codec::decode(&value)).transpose()?)
    }

    pub(super) fn scan<T: DeserializeOwned>(
        &self,
        range: Range<Key>,
    ) -> impl DoubleEndedIterator<Item = Result<(sled::IVec, T)>> + use<T> {
        self.db.range(range).map(|entry| {
            let (key, value) = entry?;
            Ok((key, codec::decode(&value)?))
        })
    }

    pub(super) fn envelope(&self, stream: StreamId, revision: Revision) -> Result<Envelope> {
        let sealed = self.db.get(Table::Events.at(stream).number(revision));
        let sealed = sealed.map_err(|error| Error::from(error).at(stream, revision))?;
        open(stream, revision, &sealed.ok_or_else(|| Error::missing(stream, revision))?)
    }

    fn batch(&self, envelopes: impl Iterator<Item = Result<Envelope>>, bytes: u64) -> Result<Vec<Recorded>> {
        let mut batch = Vec::new();
        for recorded in self.bounded(envelopes, bytes) {
            match recorded {
                Ok(recorded) => batch.push(recorded),
                // What comes before the damage can still be read.
                Err(_) if !batch.is_empty() => break,
                Err(error) => return Err(error),
            }
        }
        Ok(batch)
    }

    /// As many of these as one read may take, each filled only when it is asked for.
    pub(super) fn bounded(
        &self,
        envelopes: impl Iterator<Item = Result<Envelope>>,
        bytes: u64,
    ) -> impl Iterator<Item = Result<Recorded>> {
        let mut size = 0;
        envelopes.take(BATCH_EVENTS).enumerate().map_while(move |(index, envelope)| {
            size += envelope.as_ref().map_or(0, Envelope::size);
            (size <= bytes || index == 0).then(|| self.fill(envelope?))
        })
    }

    pub(super) fn fill(
        &self,
        Envelope { position, stream, revision, time, cause, payload }: Envelope,
    ) -> Result<Recorded> {
        let payload = self.blobs.fetch(stream, payload).map_err(|error| error.at(stream, revision))?;
        Ok(Recorded { position, stream, revision, time, cause, payload })
    }
}

fn open(stream: StreamId, revision: Revision, sealed: &[u8]) -> Result<Envelope> {
    match Envelope::unseal(sealed) {
        Ok(envelope) if (envelope.stream, envelope.revision) == (stream, revision) => Ok(envelope),
        Ok(_) => Err(Error::Damaged("another event stands in its place".into()).at(stream, revision)),
        Err(error) => Err(error.at(stream, revision)),
    }
}
