//! Walks through the whole log, or one stream of it, in batches. A stream with an event that does not decode
//! is reported as a fault and skipped from there on, and the other streams go on.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    path::Path,
};

use super::{damage, expiry::expired_by};
use crate::{
    events::{Revision, StreamId},
    protocol::log::{Fault, LogReport},
    store::{Error, Recorded, Result, Store, View, view::BATCH_BYTES},
};

const MAX_FAULTS: usize = 100;

pub struct Scan {
    store: Store,
    stream: Option<StreamId>,
    /// These are revisions of the stream or, with no stream, positions.
    pub after: u64,
    pub end: u64,
    pending: VecDeque<Recorded>,
    /// Each stream's last revision so far. Only a [whole](Self::whole) scan keeps them.
    heads: Option<HashMap<StreamId, Revision>>,
    /// In a whole scan, how many revisions were lost to damage just before the event that was returned last.
    pub lost: u64,
    pub faults: Faults,
}

#[derive(Default)]
pub struct Faults {
    pub streams: HashSet<StreamId>,
    /// The first fault of each of those streams, by position.
    pub first: Vec<Fault>,
}

impl Faults {
    /// Records damage as a fault, and returns any other error.
    pub fn add(&mut self, position: u64, stream: Option<StreamId>, error: Error) -> Result<()> {
        let Error::Damaged(message) = error else { return Err(error) };
        if stream.is_none_or(|stream| self.streams.insert(stream)) {
            let place = self.first.partition_point(|fault| fault.position <= position);
            self.first.insert(place, Fault { position, stream: stream.map(|it| it.to_string()), message });
            self.first.truncate(MAX_FAULTS);
        }
        Ok(())
    }

    pub fn report(self, events: u64, streams: u64) -> LogReport {
        LogReport { events, streams, faults: self.first, ..LogReport::default() }
    }

    /// A report that also has the incidents on record: losses as faults, and repairs.
    pub fn report_with_incidents(mut self, log: &Path, events: u64, streams: u64) -> Result<LogReport> {
        let mut repaired = Vec::new();
        for damage::Incident { lost_from, message } in damage::incidents(log)? {
            match lost_from {
                Some(first) => {
                    self.add(first, None, Error::Damaged(format!("{message}. {}", damage::DISMISS)))?
                }
                None => repaired.push(message),
            }
        }
        repaired.truncate(MAX_FAULTS);
        Ok(LogReport { repaired, ..self.report(events, streams) })
    }
}

impl Scan {
    pub fn new(store: &Store, stream: Option<StreamId>, after: u64, end: u64) -> Self {
        Self {
            store: store.clone(),
            stream,
            after,
            end,
            pending: VecDeque::new(),
            heads: None,
            lost: 0,
            faults: Faults::default(),
        }
    }

    /// Scans the whole log as it is now, and checks that each event decodes and follows the one before it.
    pub async fn whole(store: &Store) -> Result<Self> {
        let end = store.read(|view| view.position()).await?;
        Ok(Self { heads: Some(HashMap::new()), ..Self::new(store, None, 0, end) })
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

    /// The next event that is `wanted`.
    pub async fn find(&mut self, mut wanted: impl FnMut(&Recorded) -> bool) -> Result<Option<Recorded>> {
        loop {
            let Some(recorded) = self.pending.pop_front() else {
                if self.after >= self.end {
                    return Ok(None);
                }
                self.refill().await?;
                continue;
            };
            if !self.faults.streams.contains(&recorded.stream) && wanted(&recorded) {
                match self.check(&recorded) {
                    Ok(()) => return Ok(Some(recorded)),
                    Err(error) => self.faults.add(recorded.position, Some(recorded.stream), error)?,
                }
            }
        }
    }

    async fn refill(&mut self) -> Result<()> {
        let Self { stream, after, end, .. } = *self;
        let read = move |view: &View| match stream {
            Some(stream) => {
                let mut events = view.events(stream, after, BATCH_BYTES)?;
                events.retain(|event| event.revision <= end);
                let reached = events.last().map_or(end, |last| last.revision);
                Ok((events, reached))
            }
            None if after >= view.position()? => Ok((Vec::new(), end)),
            None => view.events_after(after, end),
        };
        let (events, reached) = self.store.read(read).await?;
        self.pending = events.into();
        self.after = reached;
        // A deletion or an expiry has taken events that were yet to be read, so its tombstone must be read
        // too.
        if self.heads.is_some() {
            self.end = self.end.max(self.store.last_erasure());
        }
        Ok(())
    }

    fn check(&mut self, recorded: &Recorded) -> Result<()> {
        let Some(heads) = &mut self.heads else { return Ok(()) };
        let is_tombstone = recorded.is_tombstone()?;
        let last = heads.insert(recorded.stream, recorded.revision).unwrap_or(0);
        recorded.check_follows(last)?;
        self.lost = if is_tombstone { 0 } else { recorded.revision - last - 1 };
        for (expired, _) in expired_by(recorded.stream, &recorded.payload)? {
            heads.remove(&expired);
        }
        Ok(())
    }
}
