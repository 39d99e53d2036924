//! The one thread that writes. Whatever queues up during one sync goes into the next.

use std::{
    collections::HashSet,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use tokio::sync::{mpsc, oneshot};

use super::{
    disk::{Disk, MAX_VALUE, Row},
    envelope::{Envelope, Payload},
    expiry::Head,
    sweep::tombstone,
};
use crate::store::{
    Cause, Commit, Error, Result, Shared, View,
    commit::{ERA, row},
    projections::keys::Table,
};

/// A group takes no further commit once it has this many events. sled copies a page for each row, and keeps
/// every copy until the batch ends. Reads wait for the batch too.
const GROUP_EVENTS: usize = 512;
const REOPEN_PAUSE: Duration = Duration::from_millis(250);

pub struct Job {
    pub commit: Commit,
    pub payloads: Vec<Payload>,
    /// The other streams that the commit is the tombstone of.
    pub expired: Vec<Head>,
    pub done: oneshot::Sender<Result<()>>,
}

impl Job {
    fn erases(&self) -> bool {
        self.commit.erases.is_some() || !self.expired.is_empty()
    }
}

pub fn start(shared: Arc<Shared>, mut jobs: mpsc::Receiver<Job>) -> Result<()> {
    let work = move || {
        let mut settled = false;
        loop {
            let first = if settled { jobs.blocking_recv() } else { None };
            let waiting = first.into_iter().chain(std::iter::from_fn(|| jobs.try_recv().ok()));
            let mut group = gather(waiting, |job| job.payloads.len());
            if group.is_empty() && jobs.is_closed() {
                return;
            }

            let mut disk = shared.disk.write();
            let outcomes = shared.commit(&mut disk, &mut group);
            let troubled = outcomes.iter().any(Result::is_err) || group.iter().any(Job::erases);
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

/// Takes one group from what waits, and no job beyond it.
fn gather<T>(mut waiting: impl Iterator<Item = T>, events_in: impl Fn(&T) -> usize) -> Vec<T> {
    let mut group = Vec::new();
    let mut events = 0;
    while events < GROUP_EVENTS
        && let Some(job) = waiting.next()
    {
        events += events_in(&job).max(1);
        group.push(job);
    }
    group
}

impl Shared {
    /// Writes a group with one sync, and gives each job its outcome.
    fn commit(&self, disk: &mut Disk, group: &mut [Job]) -> Vec<Result<()>> {
        let mut write = || {
            let view = View { db: disk.db()?, blobs: &self.blobs };
            let mut rows = Vec::new();
            let mut streams = HashSet::new();
            let mut position = view.position()?;
            let stage = |job: &mut Job| {
                let Commit { stream, expected, .. } = job.commit;
                if view.head(stream)? != expected || !streams.insert(stream) {
                    return Err(Error::Conflict { stream, expected });
                }
                let count = job.payloads.len() as u64;
                let expiry = view.expire(&job.expired)?;
                rows.extend(view.stage(&mut job.commit, std::mem::take(&mut job.payloads), position)?);
                rows.extend(expiry);
                position += count;
                Ok(())
            };
            let outcomes: Vec<_> = group.iter_mut().map(stage).collect();
            if !rows.is_empty() {
                rows.push(row(Table::Head.key(), &position)?);
                if group.iter().any(Job::erases) {
                    self.last_erasure.store(position, Ordering::Relaxed);
                }
                disk.write(rows)?;
                disk.witness(position);
            }
            Ok(outcomes)
        };
        write().unwrap_or_else(|error: Error| vec![Err(error); group.len()])
    }

    /// Reopens the disk after a failure, and sweeps one step. True when nothing is left to do.
    fn tidy(&self, disk: &mut Disk) -> Result<bool> {
        disk.reopen()?;
        let rows = View { db: disk.db()?, blobs: &self.blobs }.sweep()?;
        if rows.is_empty() { Ok(true) } else { disk.write(rows).map(|()| false) }
    }

    /// Also after a failure, since the commit may turn out to be there.
    fn announce(&self, commit: &Commit) {
        if let Some(watchers) = self.watchers.lock().get(&commit.stream) {
            watchers.send_replace(());
        }
        self.grown.send_replace(());
        if commit.listed {
            let _ = self.listed.send(commit.stream);
        }
    }
}

impl View<'_> {
    /// The rows that store a commit after `position`.
    pub(in crate::store) fn stage(
        &self,
        commit: &mut Commit,
        payloads: Vec<Payload>,
        position: u64,
    ) -> Result<Vec<Row>> {
        let Commit { stream, expected, time, cause, erases, .. } = *commit;
        let mut rows = std::mem::take(&mut commit.rows);
        for ((payload, &origin), step) in payloads.into_iter().zip(&commit.origins).zip(1..) {
            let position = position + step;
            let revision = expected + step;
            let cause = Cause { origin, ..cause };
            rows.extend(Envelope { position, stream, revision, time, cause, payload }.to_rows()?);
        }
        if let Some(snapshot) = &commit.snapshot {
            let all = Table::Snapshots.at(stream);
            let replaced = if erases.is_some() { all } else { all.number(snapshot.revision / ERA) };
            rows.extend(self.removals(replaced, usize::MAX)?);
            rows.extend(snapshot.to_rows(stream)?);
        }
        if let Some(through) = erases {
            rows.extend(tombstone(stream, through)?);
        }
        if rows.iter().any(|(_, value)| value.as_ref().is_some_and(|value| value.len() > MAX_VALUE)) {
            return Err(Error::Io(format!("a projection of {stream} is over {MAX_VALUE} bytes")));
        }
        Ok(rows)
    }
}

#[test]
fn a_group_closes_at_512_events_and_leaves_the_rest_waiting() {
    let mut waiting = [511, 1, 512, 510, 0, 600, 7].into_iter();
    let groups = [(); 4].map(|()| gather(&mut waiting, |events| *events));
    assert_eq!(groups, [&[511, 1][..], &[512], &[510, 0, 600], &[7]]);
}
