//! The one thread that writes. Whatever queues up during one sync goes into the next.

use std::{collections::HashSet, sync::Arc, time::Duration};

use tokio::sync::{mpsc, oneshot};

use super::{
    Commit, Error, Receipt, Result, Shared, View,
    commit::row,
    disk::{Disk, MAX_VALUE, Row},
    envelope::{Envelope, Payload},
    keys::{self, Table},
};
use crate::events::StreamId;

const MAX_GROUP: usize = 512;
/// Keys of one table that a sweep removes between two groups.
const SWEEP_STEP: usize = 2048;
const REOPEN_PAUSE: Duration = Duration::from_millis(250);

pub struct Job {
    pub commit: Commit,
    pub payloads: Vec<Payload>,
    pub done: oneshot::Sender<Result<()>>,
}

pub fn start(shared: Arc<Shared>, mut jobs: mpsc::Receiver<Job>) -> Result<()> {
    let work = move || {
        let mut settled = false;
        loop {
            let first = if settled { jobs.blocking_recv() } else { None };
            let waiting = std::iter::from_fn(|| jobs.try_recv().ok());
            let mut group: Vec<_> = first.into_iter().chain(waiting).take(MAX_GROUP).collect();
            if group.is_empty() && jobs.is_closed() {
                return;
            }

            let mut disk = shared.disk.write();
            let outcomes = shared.commit(&mut disk, &mut group);
            let troubled =
                outcomes.iter().any(Result::is_err) || group.iter().any(|job| job.commit.erases.is_some());
            let tidied = if settled && !troubled { Ok(true) } else { shared.tidy(&mut disk) };
            parking_lot::RwLockWriteGuard::unlock_fair(disk);

            for (job, outcome) in group.into_iter().zip(outcomes) {
                shared.announce(&job.commit);
                let _ = job.done.send(outcome);
            }
            settled = tidied.unwrap_or_else(|error| {
                tracing::error!("{error}");
                std::thread::sleep(REOPEN_PAUSE);
                false
            });
        }
    };
    std::thread::Builder::new().name("log writer".into()).spawn(work)?;
    Ok(())
}

impl Shared {
    /// Writes a group with one sync, and gives each job its outcome.
    fn commit(&self, disk: &mut Disk, group: &mut [Job]) -> Vec<Result<()>> {
        let mut write = || {
            let view = View { db: disk.db()?, blobs: &self.blobs };
            let (mut rows, mut streams, mut position) = (Vec::new(), HashSet::new(), view.position()?);
            let stage = |job: &mut Job| {
                let Commit { stream, expected, .. } = job.commit;
                if view.head(stream)? != expected || !streams.insert(stream) {
                    return Err(Error::Conflict { stream, expected });
                }
                let count = job.payloads.len() as u64;
                rows.extend(view.stage(job, position)?);
                position += count;
                Ok(())
            };
            let outcomes: Vec<_> = group.iter_mut().map(stage).collect();
            if !rows.is_empty() {
                rows.push(row(Table::Head.key(), &position)?);
                disk.write(rows)?;
            }
            Ok(outcomes)
        };
        write().unwrap_or_else(|error: Error| vec![Err(error); group.len()])
    }

    /// Reopens the disk after a failure, and sweeps one step. True when nothing is left to do.
    fn tidy(&self, disk: &mut Disk) -> Result<bool> {
        disk.reopen()?;
        let view = View { db: disk.db()?, blobs: &self.blobs };
        let Some(&stream) = view.streams_in(Table::Sweeping)?.first() else { return Ok(true) };
        self.blobs.erase(stream)?;
        let mut rows = view.erasable(stream)?;
        if rows.is_empty() {
            rows.push((Table::Sweeping.at(stream), None));
        }
        disk.write(rows).map(|()| false)
    }

    /// Also after a failure, since the commit may turn out to be there.
    fn announce(&self, commit: &Commit) {
        if let Some(watchers) = self.watchers.lock().get(&commit.stream) {
            watchers.send_replace(());
        }
        if commit.listed {
            let _ = self.listed.send(commit.stream);
        }
    }
}

impl View<'_> {
    /// The rows that store a job's events after `position`.
    fn stage(&self, job: &mut Job, position: u64) -> Result<Vec<Row>> {
        let Commit { stream, expected, time, cause, .. } = job.commit;
        let mut rows = std::mem::take(&mut job.commit.rows);
        for (payload, step) in job.payloads.drain(..).zip(1..) {
            let (position, revision) = (position + step, expected + step);
            let sealed = Envelope { position, stream, revision, time, cause, payload }.seal()?;
            rows.push((Table::Events.at(stream).number(revision), Some(sealed)));
            rows.push(row(Table::Positions.key().number(position), &(stream, revision))?);
        }
        if let Some(snapshot) = &job.commit.snapshot {
            rows.extend(self.removals(Table::Snapshots.at(stream), usize::MAX)?);
            rows.extend(snapshot.to_rows(stream)?);
        }
        // From here on readers skip the erased events. Removing them can take many steps.
        if let Some(through) = job.commit.erases {
            rows.extend([row(Table::Erased.at(stream), &through)?, row(Table::Sweeping.at(stream), &())?]);
        }
        if rows.iter().any(|(_, value)| value.as_ref().is_some_and(|value| value.len() > MAX_VALUE)) {
            return Err(Error::Io(format!("a projection of {stream} is over {MAX_VALUE} bytes")));
        }
        Ok(rows)
    }

    /// The next removals that a stream's tombstone calls for.
    fn erasable(&self, stream: StreamId) -> Result<Vec<Row>> {
        let (through, events, receipts) =
            (self.erased(stream)?, Table::Events.at(stream), Table::Receipts.at(stream));
        let mut rows = Vec::new();
        for entry in self.db.range(events.clone()..=events.clone().number(through)).take(SWEEP_STEP) {
            let (key, sealed) = entry?;
            rows.push((events.clone().number(keys::last_number(&key)?), None));
            // Damage must not stop a deletion. A position left behind is skipped as erased.
            rows.extend(
                Envelope::unseal(&sealed).map(|it| (Table::Positions.key().number(it.position), None)),
            );
        }
        for entry in self.scan::<Receipt>(receipts.clone()..receipts.end()).take(SWEEP_STEP) {
            let (key, receipt) = entry?;
            rows.extend((receipt.through <= through).then(|| (key.as_ref().into(), None)));
        }
        for table in [Table::Pieces, Table::Messages, Table::Attachments] {
            rows.extend(self.removals(table.at(stream), SWEEP_STEP)?);
        }
        Ok(rows)
    }

    fn removals(&self, prefix: keys::Key, limit: usize) -> Result<Vec<Row>> {
        self.db.scan_prefix(prefix).keys().take(limit).map(|key| Ok((key?.as_ref().into(), None))).collect()
    }
}
