//! The one thread that commits. Whatever queues up during one sync goes into the next (group commit).

use std::{
    sync::{Arc, atomic::Ordering, mpsc::SyncSender},
    thread::{self, JoinHandle},
};

use tokio::sync::{mpsc, oneshot};

use super::{maintenance, pack::SEGMENT_BYTES, tail::Prepared};
use crate::store::{Error, Result, shared::Shared};

/// Commits that may wait for the writer. Each actor has at most one, and waits for room.
const BACKLOG: usize = 4096;
/// A group takes no further commit once it has this many events.
const GROUP_EVENTS: u64 = 4096;
/// A large commit counts as one event for each this many bytes, so that a group is no larger than a segment.
const BYTES_AN_EVENT: u64 = SEGMENT_BYTES / GROUP_EVENTS;
/// Back-pressure: commits wait for a checkpoint once this many are overdue.
const MAX_OVERDUE_CHECKPOINTS: u64 = 16;

type Job = (Prepared, oneshot::Sender<Result<()>>);

/// Owns the writer's thread and the maintenance thread, and joins both when it is dropped.
pub struct Writer {
    shared: Arc<Shared>,
    jobs: Option<mpsc::Sender<Job>>,
    threads: Vec<JoinHandle<()>>,
}

impl Writer {
    pub fn start(shared: &Arc<Shared>) -> Result<Self> {
        let (jobs, queue) = mpsc::channel(BACKLOG);
        let (wake, woken) = std::sync::mpsc::sync_channel(1);
        let [for_writing, for_maintenance] = [shared.clone(), shared.clone()];
        let threads = vec![
            thread::Builder::new()
                .name("log writer".into())
                .spawn(move || run(&for_writing, queue, &wake))?,
            thread::Builder::new()
                .name("log maintenance".into())
                .spawn(move || maintenance::run(&for_maintenance, &woken))?,
        ];
        Ok(Self { shared: shared.clone(), jobs: Some(jobs), threads })
    }

    pub async fn commit(&self, prepared: Prepared) -> Result<()> {
        let (done, outcome) = oneshot::channel();
        if let Some(jobs) = &self.jobs {
            let _ = jobs.send((prepared, done)).await;
        }
        outcome.await.unwrap_or_else(|_| Err(Error::Io("its writer has stopped".into())))
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.shared.closing.store(true, Ordering::Relaxed);
        self.jobs = None;
        for thread in self.threads.drain(..) {
            let _ = thread.join();
        }
    }
}

fn run(shared: &Shared, mut queue: mpsc::Receiver<Job>, wake: &SyncSender<()>) {
    while let Some(first) = queue.blocking_recv() {
        let waiting = std::iter::once(first).chain(std::iter::from_fn(|| queue.try_recv().ok()));
        let weight = |(prepared, _): &Job| prepared.events().max(prepared.bytes() / BYTES_AN_EVENT);
        let (mut group, replies): (Vec<_>, Vec<_>) = gather(waiting, weight).into_iter().unzip();

        let outcomes = shared.commit(&mut group);
        for ((prepared, reply), outcome) in group.iter().zip(replies).zip(outcomes) {
            shared.announce(prepared.commit.stream, prepared.commit.listed);
            let _ = reply.send(outcome);
        }

        let state = shared.state();
        let overdue = state.index.backlog();
        let is_first_change = state.index.recent_events() <= group.iter().map(Prepared::events).sum();
        if is_first_change || overdue > 0 || state.segments.has_closed_journal() {
            let _ = wake.try_send(());
        }
        drop(state);
        if overdue >= MAX_OVERDUE_CHECKPOINTS {
            // The maintenance thread reports a failure.
            let _ = shared.maintain(Shared::checkpoint);
        }
    }
}

/// Takes one group from the waiting jobs, and no job beyond it.
fn gather<T>(mut waiting: impl Iterator<Item = T>, weight: impl Fn(&T) -> u64) -> Vec<T> {
    let mut group = Vec::new();
    let mut events = 0;
    while events < GROUP_EVENTS
        && let Some(job) = waiting.next()
    {
        events += weight(&job);
        group.push(job);
    }
    group
}

#[test]
fn a_group_closes_at_4096_events_and_leaves_the_rest_waiting() {
    let mut waiting = [4095, 1, 4096, 4094, 1, 5000, 7].into_iter();
    let groups = [(); 4].map(|()| gather(&mut waiting, |events| *events));
    assert_eq!(groups, [&[4095, 1][..], &[4096], &[4094, 1, 5000], &[7]]);
}
