//! Checks the whole log in batches, while a running host goes on.

use std::collections::{BTreeMap, btree_map::Entry};

use crate::{
    events::{Revision, StreamId, with_machine},
    protocol::log::{LogReport, Progress},
    store::{
        Error, Projected, Recorded, Result, Snapshot, Store, View, blocking, codec,
        commit::ERA,
        log::{damage, scan::Scan},
        projections::{
            derive::{Derivation, GROWING},
            keys::{Key, Table},
        },
        view::{BATCH_BYTES, BATCH_EVENTS},
    },
};

/// Compares one stream's rows in the index with what its events give.
struct Audit<M> {
    derivation: Derivation<M>,
    /// The position of the event that is being checked.
    position: u64,
    /// Rows that differ, each with the position and revision of the event that should have written it. A
    /// later event may still write the stored value.
    mismatches: BTreeMap<Key, (u64, Revision)>,
    /// The rows that the stream had in the growing tables at the start. Commits since then only add to what
    /// its events give, so this must not be more.
    stored_rows: usize,
    /// The events checked since progress was last reported.
    events: u64,
}

impl Store {
    /// Every file must pass its checksums, or is repaired. Every event must decode and follow the one before
    /// it. Every stream's snapshots and projections must equal what its events give.
    pub async fn verify(&self, progress: impl Fn(Progress)) -> Result<LogReport> {
        self.check_files().await?;
        let mut scan = Scan::whole(self).await?;
        let mut events = 0;
        while let Some(Recorded { position, .. }) = scan.next().await? {
            events += 1;
            progress(Progress { done: position, total: 2 * scan.end });
        }

        let streams = scan.streams();
        let mut done = scan.end;
        let mut previous = None;
        while let Some(stream) = self.read(move |view| view.stream_after(previous)).await? {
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
                scan.faults.add(position, Some(stream), error)?;
            }
        }
        scan.faults.report_with_incidents(&self.shared.files.log, events, streams)
    }

    /// Checks every file of events against its checksums, and repairs the damaged ones.
    pub async fn check_files(&self) -> Result<()> {
        let shared = self.shared.clone();
        blocking(move || {
            shared.maintain(|shared| match damage::find(&shared.files.log)?.first() {
                Some(file) => Err(Error::FileDamaged(format!("{file} fails its checks"))),
                None => Ok(()),
            })
        })
        .await
    }

    /// Returns the stream's first fault, with its position.
    async fn audit<M: Projected>(
        &self,
        stream: StreamId,
        mut advance: impl FnMut(u64),
    ) -> Result<Option<(u64, Error)>> {
        let count =
            move |view: &View| Ok(GROWING.iter().map(|it| view.rows(it.at(stream).all()).count()).sum());
        let mut audit = Audit::<M> {
            derivation: Derivation::new(stream),
            position: 0,
            mismatches: BTreeMap::new(),
            stored_rows: self.read(count).await?,
            events: 0,
        };
        loop {
            let finished;
            (finished, audit) = self.read(move |view| Ok((audit.proceed(view), audit))).await?;
            advance(std::mem::take(&mut audit.events));
            match finished {
                Ok(false) => {}
                Ok(true) => return Ok(None),
                Err(error) => return Ok(Some((audit.position, error))),
            }
        }
    }
}

impl<M: Projected> Audit<M> {
    /// Checks one batch of events and, if that reaches the head, the rows that depend on the head. Returns
    /// whether the audit is finished.
    fn proceed(&mut self, view: &View) -> Result<bool> {
        let stream = self.derivation.fold.stream;
        let head = view.head(stream)?;
        // Compaction rewrites a deleted record's events before it replaces their rows, so the two may differ
        // now.
        let is_being_erased = view.erasure(stream)?.is_some_and(|erasure| erasure.has_records);
        if head == 0 || is_being_erased {
            return Ok(true);
        }
        let differs = |what, revision| {
            Error::Damaged(format!("{what} differs from the events, which `daymark log rebuild` mends"))
                .at(stream, revision)
        };
        let batch = view.events(stream, self.derivation.fold.revision, BATCH_BYTES)?;
        let mut snapshots = BTreeMap::new();
        for recorded in &batch {
            self.position = recorded.position;
            self.events += 1;
            for (key, value) in self.derivation.step(recorded)? {
                if view.raw(&key)?.as_deref() == value.as_deref() {
                    self.mismatches.remove(&key);
                } else if self.mismatches.len() < BATCH_EVENTS {
                    self.mismatches.entry(key).or_insert((recorded.position, recorded.revision));
                }
            }
            let era = recorded.revision / ERA;
            if let Entry::Vacant(unread) = snapshots.entry(era) {
                let stored = view.raw(&Table::Snapshots.at(stream).number(era))?;
                unread.insert(stored.and_then(|bytes| Snapshot::from_bytes(&bytes)));
            }
            if let Some(snapshot) = snapshots[&era].as_ref().filter(|it| it.revision == recorded.revision)
                && snapshot.state != codec::encode(&self.derivation.fold.state)?
            {
                return Err(differs("its snapshot", recorded.revision));
            }
        }

        let revision = self.derivation.fold.revision;
        let erased = view.erased(stream)?;
        if revision < head && !batch.is_empty() {
            return Ok(false);
        }
        if let Some(&(position, revision)) = self.mismatches.values().filter(|(_, at)| *at > erased).min() {
            self.position = position;
            return Err(differs("a projection", revision));
        }
        for (key, value) in self.derivation.standing()? {
            if view.raw(&key)?.as_deref() != value.as_deref() {
                return Err(differs("its listing", revision));
            }
        }
        if view.snapshot(stream, Revision::MAX)?.is_some_and(|snapshot| snapshot.revision > revision) {
            Err(differs("its snapshot", revision))
        } else if erased == 0 && self.stored_rows > self.derivation.rows {
            Err(differs("the number of projected rows", revision))
        } else {
            Ok(true)
        }
    }
}
