//! Checks the whole log, in short reads, so that a running host goes on meanwhile.

use std::collections::BTreeMap;

use crate::{
    events::{Revision, StreamId, with_machine},
    protocol::log::{LogReport, Progress},
    store::{
        Error, Projected, Recorded, Result, Store, View, codec,
        log::scan::Scan,
        projections::{
            derive::{Derivation, GROWING},
            keys::{Key, Table},
        },
        view::{BATCH_BYTES, BATCH_EVENTS},
    },
};

/// One stream's audit so far.
struct Audit<M> {
    derivation: Derivation<M>,
    /// Of the event in hand.
    position: u64,
    /// Rows that differ, each with the event that should have written it, unless a later one does.
    doubts: BTreeMap<Key, (u64, Revision)>,
    events: u64,
}

impl Store {
    /// Every event must be reachable by position, pass its checksum, have its blob, decode, and follow the
    /// one before it. Every stream's snapshots and projections must equal what its events give.
    pub async fn verify(&self, progress: impl Fn(Progress)) -> Result<LogReport> {
        let mut scan = Scan::whole(self).await?;
        let mut events = 0;
        while let Some(Recorded { position, .. }) = scan.next().await? {
            events += 1;
            progress(Progress { done: position, total: 2 * scan.end });
        }

        let streams = scan.streams();
        let mut done = scan.end;
        let mut previous = None;
        loop {
            let stream = match self.read(move |view| view.stream_after(previous)).await {
                Ok(Some(stream)) => stream,
                Ok(None) => break,
                Err(Error::Damaged(_)) if !scan.faults.streams.is_empty() => break,
                Err(error) => break scan.faults.note(1, None, error)?,
            };
            previous = Some(stream);
            if scan.faults.streams.contains(&stream) {
                continue;
            }
            let advance = |events| {
                done += events;
                progress(Progress { done, total: done.max(2 * scan.end) });
            };
            if let Some((position, error)) =
                with_machine!(stream.kind, M => self.audit::<M>(stream, advance).await?)
            {
                scan.faults.note(position, Some(stream), error)?;
            }
        }
        Ok(scan.faults.report(events, streams))
    }

    /// The stream's first fault, with its position.
    async fn audit<M: Projected>(
        &self,
        stream: StreamId,
        mut advance: impl FnMut(u64),
    ) -> Result<Option<(u64, Error)>> {
        // Counted first, so that the commits that come meanwhile only raise the number that it may not pass.
        let stored = match self.count_rows(stream).await {
            Ok(stored) => stored,
            Err(error) => return Ok(Some((1, error.at(stream, 1)))),
        };
        let mut audit = Audit::<M> {
            derivation: Derivation::new(stream),
            position: 0,
            doubts: BTreeMap::new(),
            events: 0,
        };
        loop {
            let finished;
            (finished, audit) = self.read(move |view| Ok((audit.proceed(view, stored), audit))).await?;
            advance(std::mem::take(&mut audit.events));
            match finished {
                Ok(false) => {}
                Ok(true) => return Ok(None),
                Err(error) => return Ok(Some((audit.position, error))),
            }
        }
    }

    async fn count_rows(&self, stream: StreamId) -> Result<usize> {
        let mut count = 0;
        for table in GROWING {
            let mut from = Some(table.at(stream));
            while let Some(start) = from {
                let step = move |view: &View| {
                    let keys = view.db.range(start..table.at(stream).end()).keys().take(BATCH_EVENTS + 1);
                    Ok(keys.collect::<Result<Vec<_>, _>>()?)
                };
                let keys = self.read(step).await?;
                (count, from) =
                    (count + keys.len().min(BATCH_EVENTS), keys.get(BATCH_EVENTS).map(|key| key[..].into()));
            }
        }
        Ok(count)
    }
}

impl<M: Projected> Audit<M> {
    /// Checks one batch of events and, if that reaches the head, all that depends on the head. True once it has.
    fn proceed(&mut self, view: &View, stored: usize) -> Result<bool> {
        let stream = self.derivation.fold.stream;
        let after = self.derivation.fold.revision;
        if view.is_empty(stream)? {
            return Ok(true);
        }
        let differs = |what, revision| {
            Error::Damaged(format!("{what} differs from the events, which `daymark log rebuild` mends"))
                .at(stream, revision)
        };
        let batch = view.events(stream, after, BATCH_BYTES)?;
        let mut snapshots =
            view.snapshots_within(stream, after + 1, batch.last().map_or(after, |it| it.revision))?;
        for recorded in &batch {
            (self.position, self.events) = (recorded.position, self.events + 1);
            for (key, value) in self.derivation.step(recorded)? {
                if view.db.get(&key)?.as_deref() == value.as_deref() {
                    self.doubts.remove(&key);
                } else if self.doubts.len() < BATCH_EVENTS {
                    self.doubts.entry(key).or_insert((recorded.position, recorded.revision));
                }
            }
            if let Some(snapshot) = snapshots.pop_if(|it| it.revision == recorded.revision)
                && snapshot.state != codec::encode(&self.derivation.fold.state)?
            {
                return Err(differs("its snapshot", recorded.revision));
            }
        }

        let revision = self.derivation.fold.revision;
        let erased = view.erased(stream)?;
        if revision < view.head(stream)? && !batch.is_empty() {
            return Ok(false);
        }
        if let Some((key, &(position, revision))) =
            self.doubts.iter().filter(|(_, at)| at.1 > erased).min_by_key(|(_, at)| *at)
        {
            self.position = position;
            let index = key.as_ref().first() == Some(&(Table::Positions as u8));
            return Err(differs(if index { "the index of positions" } else { "a projection" }, revision));
        }
        for (key, value) in self.derivation.standing()? {
            if view.db.get(&key)?.as_deref() != value.as_deref() {
                return Err(differs("its listing", revision));
            }
        }
        if view.snapshot(stream, Revision::MAX)?.is_some_and(|snapshot| snapshot.revision > revision) {
            Err(differs("its snapshot", revision))
        } else if erased == 0 && stored > self.derivation.rows {
            Err(differs("the number of projected rows", revision))
        } else {
            Ok(true)
        }
    }
}
