//! The real store, wrapped so that each operation waits until the scheduler runs it. Only one operation runs
//! at a time, so the store's threads add no randomness.

use std::{
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    time::Duration,
};

use async_trait::async_trait;
use futures_util::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::{runtime::Runtime, sync::oneshot};
use uuid::Uuid;

use crate::{
    events::{CommandId, Kind, Revision, StreamId, Time, testing::scratch},
    store::{Cause, Commit, Log, Receipt, Recorded, Result, Snapshot, Store, View},
};

/// A store is slow to open, so this many runs share one.
const RUNS_PER_STORE: u64 = 10;

/// The simulated wall clock, in milliseconds. It keeps its time through a crash.
#[derive(Clone, Default)]
pub struct Clock(Arc<AtomicI64>);

impl Clock {
    pub fn advance(&self, time: Duration) {
        self.0.fetch_add(time.as_millis() as i64, Ordering::Relaxed);
    }
}

/// The state that survives a crash.
pub struct Disk {
    pub store: Store,
    runtime: Runtime,
    runs: u64,
    pub clock: Clock,
    _dir: TempDir,
}

impl Disk {
    pub fn new() -> Self {
        let dir = scratch();
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        Self {
            store: Store::open(dir.path(), 0).unwrap(),
            runtime,
            runs: 0,
            clock: Clock::default(),
            _dir: dir,
        }
    }

    pub fn begin_run(&mut self) {
        if self.runs == RUNS_PER_STORE {
            *self = Self::new();
        }
        self.runs += 1;
        self.clock = Clock::default();
    }

    /// A stream that no other run has.
    pub fn stream(&self, kind: Kind, number: u64) -> StreamId {
        StreamId { kind, id: Uuid::from_u64_pair(self.runs, number) }
    }

    pub fn wait<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(work)
    }

    pub fn read<T: Send + 'static>(&self, read: impl FnOnce(&View) -> Result<T> + Send + 'static) -> T {
        self.wait(self.store.read(read)).unwrap()
    }
}

/// A stream's name in a trace, which is the same in every run.
pub fn name(stream: StreamId) -> String {
    format!("{}/{}", stream.kind, stream.id.as_u64_pair().1)
}

pub struct SteppedLog {
    store: Store,
    pub waiting: Mutex<Vec<Operation>>,
    pub clock: Clock,
}

pub struct Operation {
    pub stream: StreamId,
    pub purpose: Purpose,
    /// The real store operation. It is `None` once it has run.
    pub work: Option<BoxFuture<'static, ()>>,
    /// Returns the result to the caller, or an injected error in its place.
    pub release: oneshot::Sender<Result<()>>,
}

#[derive(strum::IntoStaticStr)]
pub enum Purpose {
    Snapshot,
    Events,
    Receipt,
    Append { cause: Cause, events: Vec<Vec<u8>>, essential: bool },
}

impl SteppedLog {
    pub fn new(disk: &Disk) -> Self {
        Self { store: disk.store.clone(), waiting: Mutex::default(), clock: disk.clock.clone() }
    }

    async fn step<T: Send + 'static, F: Future<Output = Result<T>> + Send + 'static>(
        &self,
        stream: StreamId,
        purpose: Purpose,
        work: impl FnOnce(Store) -> F,
    ) -> Result<T> {
        let (done, result) = oneshot::channel();
        let (release, released) = oneshot::channel();
        let work = work(self.store.clone()).map(|it| drop(done.send(it.expect("the store itself is sound"))));
        self.waiting.lock().push(Operation { stream, purpose, work: Some(work.boxed()), release });
        released.await.expect("an operation is dropped only with its host")?;
        Ok(result.await.expect("what is released has been carried out"))
    }
}

#[async_trait]
impl Log for SteppedLog {
    fn now(&self) -> Time {
        Time::from_timestamp_millis(self.clock.0.load(Ordering::Relaxed)).unwrap()
    }

    async fn snapshot(&self, stream: StreamId) -> Result<Option<Snapshot>> {
        self.step(stream, Purpose::Snapshot, |store| async move { store.snapshot(stream).await }).await
    }

    async fn events(&self, stream: StreamId, after: Revision) -> Result<Vec<Recorded>> {
        self.step(stream, Purpose::Events, |store| async move { store.events(stream, after).await }).await
    }

    async fn receipt(&self, stream: StreamId, id: CommandId) -> Result<Option<Receipt>> {
        self.step(stream, Purpose::Receipt, |store| async move { store.receipt(stream, id).await }).await
    }

    async fn append(&self, commit: Commit) -> Result<()> {
        let Commit { stream, cause, essential, .. } = commit;
        let purpose = Purpose::Append { cause, events: commit.events.clone(), essential };
        self.step(stream, purpose, |store| async move { store.append(commit).await }).await
    }
}
