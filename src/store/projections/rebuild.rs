//! Remakes all that is derived from the events, in a log that no host has open.

use std::path::Path;

use super::{
    derive::{Derivation, GROWING},
    keys::Table,
};
use crate::{
    events::{StreamId, with_machine},
    protocol::log::{LogReport, Progress},
    store::{
        Error, Fold, Projected, Result, Snapshot, View,
        commit::{ERA, SNAPSHOT_EVERY, row},
        log::{
            blobs::Blobs,
            disk::{CACHE, Disk, READING_CACHE, Row},
            scan::Faults,
        },
        view::BATCH_BYTES,
    },
};

/// Rows that are written with one sync.
const WRITE_STEP: usize = 8192;

/// The log with no writer thread. Its methods block.
pub struct Offline {
    pub(in crate::store) disk: Disk,
    pub(in crate::store) blobs: Blobs,
    unwritten: Vec<Row>,
}

impl Offline {
    pub fn open(data_dir: &Path) -> Result<Self> {
        Self::with_cache(data_dir, CACHE)
    }

    pub fn open_to_read(data_dir: &Path) -> Result<Self> {
        Self::with_cache(data_dir, READING_CACHE)
    }

    fn with_cache(data_dir: &Path, cache: u64) -> Result<Self> {
        Self::recover(data_dir, cache).map_err(|error| match error {
            Error::Damaged(what) => Error::Damaged(format!(
                "{what}, and no position can be read. Restore a backup into a new data folder"
            )),
            other => other,
        })
    }

    /// Finishes a rebuild that was cut short.
    fn recover(data_dir: &Path, cache: u64) -> Result<Self> {
        let mut log =
            Self { disk: Disk::open(data_dir, cache)?, blobs: Blobs::open(data_dir)?, unwritten: Vec::new() };
        for stream in log.view()?.streams_in(Table::Rebuilding)? {
            match with_machine!(stream.kind, M => log.remake::<M>(stream, &mut |_| ())) {
                Err(Error::Damaged(what)) => tracing::error!("cannot finish a rebuild: {what}"),
                other => other?,
            }
        }
        log.flush().map(|()| log)
    }

    /// A stream that cannot be read is reported, and left as it is.
    pub fn rebuild(&mut self, mut progress: impl FnMut(Progress)) -> Result<LogReport> {
        let total = self.view()?.position()?;
        let mut faults = Faults::default();
        let mut done = 0;
        let mut streams = 0;
        let mut previous = None;
        while let Some(stream) = self.view()?.stream_after(previous)? {
            previous = Some(stream);
            if self.view()?.is_empty(stream)? {
                continue;
            }
            let mut advance = |events| {
                done += events;
                progress(Progress { done, total });
            };
            with_machine!(stream.kind, M => match self.fold::<M>(stream) {
                Ok(_) => streams += self.remake::<M>(stream, &mut advance).map(|()| 1)?,
                Err((position, error)) => faults.note(position, Some(stream), error)?,
            });
        }
        if let Err(lost) = crate::store::check_end(total, self.disk.witnessed()) {
            faults.note(total + 1, None, lost)?;
        }
        self.flush().map(|()| faults.report(done, streams))
    }

    pub(in crate::store) fn view(&self) -> Result<View<'_>> {
        Ok(View { db: self.disk.db()?, blobs: &self.blobs })
    }

    /// Rows reach the disk in order, and are not seen before a flush.
    pub(in crate::store) fn write(&mut self, rows: impl IntoIterator<Item = Row>) -> Result<()> {
        self.unwritten.extend(rows);
        if self.unwritten.len() >= WRITE_STEP { self.flush() } else { Ok(()) }
    }

    pub(in crate::store) fn flush(&mut self) -> Result<()> {
        if self.unwritten.is_empty() { Ok(()) } else { self.disk.write(std::mem::take(&mut self.unwritten)) }
    }

    /// From the first event. A failure comes with the position after the last good one.
    pub(in crate::store) fn fold<M: Projected>(&self, stream: StreamId) -> Result<Fold<M>, (u64, Error)> {
        let mut fold = Fold::new(stream);
        let mut position = 0;
        let mut apply = || {
            let view = self.view()?;
            for envelope in view.envelopes(stream, 0)? {
                let recorded = view.fill(envelope?)?;
                fold.apply(&recorded)?;
                position = recorded.position;
            }
            Ok(())
        };
        apply().map_err(|error| (position + 1, error)).map(|()| fold)
    }

    pub(in crate::store) fn remake<M: Projected>(
        &mut self,
        stream: StreamId,
        advance: &mut impl FnMut(u64),
    ) -> Result<()> {
        self.write([row(Table::Rebuilding.at(stream), &())?])?;
        for table in GROWING.into_iter().chain([Table::Snapshots]) {
            loop {
                let removals = self.view()?.removals(table.at(stream), WRITE_STEP)?;
                // A full step is flushed at once, so the next read begins after it.
                let last = removals.len() < WRITE_STEP;
                self.write(removals)?;
                if last {
                    break;
                }
            }
        }

        let mut derivation = Derivation::<M>::new(stream);
        let head = self.view()?.head(stream)?;
        while let batch @ [_, ..] = &self.view()?.events(stream, derivation.fold.revision, BATCH_BYTES)?[..] {
            for recorded in batch {
                self.write(derivation.step(recorded)?)?;
                if recorded.revision % ERA == ERA - 1 || (recorded.revision == head && head >= SNAPSHOT_EVERY)
                {
                    self.write(Snapshot::of(&derivation.fold)?.to_rows(stream)?)?;
                }
            }
            advance(batch.len() as u64);
        }
        self.write(derivation.standing()?.into_iter().chain([(Table::Rebuilding.at(stream), None)]))
    }
}
