//! A walk through the log, or one stream of it, in short reads. A stream that cannot be read is noted
//! and left out from there on, and the rest go on.

use std::collections::{HashMap, HashSet, VecDeque};

use super::{
    envelope::{Envelope, Payload},
    expiry::expired_by,
};
use crate::{
    events::{Machine, Revision, StreamId, with_machine},
    protocol::log::{Fault, LogReport},
    store::{
        Error, Recorded, Result, Store, View,
        fold::check_sequence,
        projections::keys::{self, Table},
        view::BATCH_EVENTS,
    },
};

const MAX_FAULTS: usize = 100;

/// An event's position and stream, and the event unless it is damaged.
type Entry = (u64, StreamId, Result<Envelope>);

pub struct Scan {
    store: Store,
    stream: Option<StreamId>,
    /// These are revisions of the stream or, with no stream, positions.
    pub after: u64,
    pub end: u64,
    pending: VecDeque<Entry>,
    /// Kept only by a scan that checks each event, which begins at the first.
    heads: Option<HashMap<StreamId, Revision>>,
    pub faults: Faults,
}

#[derive(Default)]
pub struct Faults {
    pub streams: HashSet<StreamId>,
    pub first: Vec<Fault>,
}

impl Faults {
    /// Only damage is a fault. Any other error is passed on.
    pub fn note(&mut self, position: u64, stream: Option<StreamId>, error: Error) -> Result<()> {
        let Error::Damaged(message) = error else { return Err(error) };
        if stream.is_none_or(|stream| self.streams.insert(stream)) {
            let place = self.first.partition_point(|fault| fault.position <= position);
            self.first.insert(place, Fault { position, stream: stream.map(|it| it.to_string()), message });
            self.first.truncate(MAX_FAULTS);
        }
        Ok(())
    }

    pub fn report(self, events: u64, streams: u64) -> LogReport {
        LogReport { events, streams, faults: self.first, host_key: false }
    }
}

impl Scan {
    pub fn new(store: &Store, stream: Option<StreamId>, after: u64, end: u64) -> Self {
        let (pending, faults) = Default::default();
        Self { store: store.clone(), stream, after, end, pending, heads: None, faults }
    }

    /// The whole log as it is now, with each event checked.
    pub async fn whole(store: &Store) -> Result<Self> {
        let end = store.read(|view| view.position()).await?;
        let mut scan = Self { heads: Some(HashMap::new()), ..Self::new(store, None, 0, end) };
        if let Err(error) = store.is_whole() {
            scan.faults.note(end + 1, None, error)?;
        }
        Ok(scan)
    }

    pub fn streams(&self) -> u64 {
        self.heads.as_ref().map_or(0, |heads| heads.len() as u64)
    }

    /// Whether the next event needs another read.
    pub fn is_drained(&self) -> bool {
        self.pending.is_empty()
    }

    pub async fn next(&mut self) -> Result<Option<Recorded>> {
        self.find(|_| true).await
    }

    /// The next event that is `wanted`. The blobs of the others are not read.
    pub async fn find(&mut self, mut wanted: impl FnMut(&Envelope) -> bool) -> Result<Option<Recorded>> {
        loop {
            let Some((position, stream, envelope)) = self.pending.pop_front() else {
                if self.after >= self.end {
                    return Ok(None);
                }
                self.refill().await?;
                continue;
            };
            if self.faults.streams.contains(&stream) || envelope.as_ref().is_ok_and(|it| !wanted(it)) {
                continue;
            }
            match async { self.open(envelope?).await }.await {
                Ok(None) => {}
                Ok(found) => return Ok(found),
                Err(error) => self.faults.note(position, Some(stream), error)?,
            }
        }
    }

    async fn refill(&mut self) -> Result<()> {
        let Self { stream, after, end, .. } = *self;
        let read = move |view: &View| match stream {
            Some(stream) => view.entries_of(stream, after, end),
            None => view.entries(after, end),
        };
        match self.store.read(read).await {
            Ok((entries, reached)) => (self.pending, self.after) = (entries, reached),
            Err(error) if stream.is_some() => return Err(error),
            // Without its index, the order of what follows is unknown.
            Err(error) => self.after = self.faults.note(after + 1, None, error).map(|()| end)?,
        }
        // A deletion or an expiry has taken events that were yet to be read, so its tombstone must be read too.
        if self.heads.is_some() {
            self.end = self.end.max(self.store.last_erasure());
        }
        Ok(())
    }

    /// `None` if it has been erased since it was found.
    async fn open(&mut self, envelope: Envelope) -> Result<Option<Recorded>> {
        let Envelope { position, stream, revision, time, cause, .. } = envelope;
        let recorded = match envelope.payload {
            Payload::Inline(payload) => Recorded { position, stream, revision, time, cause, payload },
            Payload::Blob { .. } => {
                let fill = move |view: &View| {
                    let kept = view.erased(stream)? + 1..=view.head(stream)?;
                    kept.contains(&revision).then(|| view.fill(envelope)).transpose()
                };
                let Some(recorded) = self.store.read(fill).await? else {
                    self.pending.retain(|entry| entry.1 != stream);
                    self.end = self.end.max(self.heads.as_ref().map_or(0, |_| self.store.last_erasure()));
                    return Ok(None);
                };
                recorded
            }
        };
        if let Some(heads) = &mut self.heads {
            let erases = with_machine!(stream.kind, M => M::erases(&recorded.event()?));
            check_sequence(&recorded, heads.insert(stream, revision).unwrap_or(0), erases)?;
            for (expired, _) in expired_by(stream, &recorded.payload)? {
                heads.remove(&expired);
            }
        }
        Ok(Some(recorded))
    }
}

impl View<'_> {
    /// Some of the events between two positions, and the position that they reach.
    fn entries(&self, after: u64, end: u64) -> Result<(VecDeque<Entry>, u64)> {
        let table = Table::Positions.key();
        let mut entries = VecDeque::new();
        for row in self.scan(table.clone().number(after + 1)..table.number(end).end()) {
            let (key, (stream, revision)) = row?;
            let position = keys::last_number(&key)?;
            let envelope = self.envelope(stream, revision).and_then(|envelope| {
                let misled = Error::Damaged(format!("position {position} leads to it, and is not its own"));
                if envelope.position == position { Ok(envelope) } else { Err(misled.at(stream, revision)) }
            });
            if revision > self.erased(stream)? {
                entries.push_back((position, stream, envelope));
            }
            if entries.len() == BATCH_EVENTS {
                return Ok((entries, position));
            }
        }
        Ok((entries, end))
    }

    /// Some of a stream's events between two revisions, and the revision that they reach.
    fn entries_of(&self, stream: StreamId, after: Revision, end: Revision) -> Result<(VecDeque<Entry>, u64)> {
        let mut entries = VecDeque::new();
        let mut reached = after.max(self.erased(stream)?);
        for envelope in
            self.envelopes(stream, reached)?.take(BATCH_EVENTS.min(end.saturating_sub(reached) as usize))
        {
            match envelope {
                Ok(envelope) if envelope.revision == reached + 1 => {
                    entries.push_back((envelope.position, stream, Ok(envelope)))
                }
                // What came before the damage is given first.
                _ if !entries.is_empty() => break,
                Ok(_) => return Err(Error::missing(stream, reached + 1)),
                Err(error) => return Err(error),
            }
            reached += 1;
        }
        let reached = if entries.is_empty() { end } else { reached };
        Ok((entries, reached))
    }
}
