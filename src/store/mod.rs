//! The event log on sled, and what is derived from it. `docs/log.md` describes the format.

pub mod audit;
pub mod backup;
pub mod codec;
mod commit;
mod fold;
pub mod folder;
pub mod log;
pub mod output;
pub mod projections;
#[cfg(test)]
pub mod tests;
mod view;

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use async_trait::async_trait;
use chrono::{SubsecRound, Utc};
use parking_lot::{Mutex, RwLock};
use tokio::sync::{broadcast, mpsc, oneshot, watch};
use uuid::Uuid;

use crate::{
    events::{CommandId, Revision, StreamId, Time},
    protocol::{Code, Failure},
};
pub use {
    backup::import::ExportFile,
    commit::{Commit, Projected, Receipt, Snapshot},
    fold::Fold,
    log::disk::{create_private, sync, write_durably},
    log::envelope::{Cause, Recorded},
    view::View,
};
use {
    log::{blobs, disk, expiry, writer},
    projections::{deleted, keys, rebuild},
};

/// Commits that may wait for the writer. Each actor has at most one, and waits for room.
const BACKLOG: usize = 4096;
/// Changes to the list that a feed may fall behind by before it starts over.
const LIST_LAG: usize = 4096;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "The data folder {0} is in use by another Daymark process. Stop that one, or pass another --data-dir."
    )]
    Locked(PathBuf),
    #[error(
        "The log has format {0}, which this version of Daymark cannot read. It is unchanged; upgrade Daymark."
    )]
    UnknownFormat(String),
    #[error("The host's disk is nearly full, so new work is refused. Free some space, and try again.")]
    DiskFull,
    #[error("{stream} is no longer at revision {expected}.")]
    Conflict { stream: StreamId, expected: Revision },
    #[error("The log is damaged: {0}.")]
    Damaged(String),
    /// From an append, this means that the outcome is unknown.
    #[error("The host cannot use its log: {0}.")]
    Io(String),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// All that an actor needs of a log. Whatever it returns would survive a power cut.
#[async_trait]
pub trait Log: Send + Sync + 'static {
    /// The time for the next commit. The log keeps milliseconds, and a replay must give the very same state.
    fn now(&self) -> Time {
        Utc::now().trunc_subsecs(3)
    }

    async fn snapshot(&self, stream: StreamId) -> Result<Option<Snapshot>>;

    /// Some of the events after revision `after`, in order. None only if there are no more.
    async fn events(&self, stream: StreamId, after: Revision) -> Result<Vec<Recorded>>;

    async fn receipt(&self, stream: StreamId, command: CommandId) -> Result<Option<Receipt>>;

    /// Stores all of a commit or none of it, provided that its stream is at the expected revision.
    async fn append(&self, commit: Commit) -> Result<()>;

    /// Whether other processes append to its streams too.
    fn is_shared(&self) -> bool {
        false
    }

    /// Whether one of those, still running, has a stream's work in flight.
    async fn is_held(&self, _stream: StreamId) -> Result<bool> {
        Ok(false)
    }
}

#[derive(Clone)]
pub struct Store {
    shared: Arc<Shared>,
    writer: mpsc::Sender<writer::Job>,
    pub epoch: Uuid,
    /// Where it ended when it was opened, and where it should have.
    ends: (u64, u64),
}

struct Shared {
    /// sled shows a batch before it is synced, so the writer holds this from applying to syncing.
    disk: RwLock<disk::Disk>,
    blobs: blobs::Blobs,
    /// Bytes of free disk that only essential commits may use.
    reserve: u64,
    watchers: Mutex<HashMap<StreamId, watch::Sender<()>>>,
    listed: broadcast::Sender<StreamId>,
    grown: watch::Sender<()>,
    /// The position that the last group with a tombstone reached.
    last_erasure: AtomicU64,
    deleted: Mutex<deleted::Cache>,
}

impl Store {
    /// Opens the log in a data folder, or starts one. Only one process at a time can.
    pub fn open(data_dir: &Path, reserve: u64) -> Result<Self> {
        Self::start(rebuild::Offline::open(data_dir)?, reserve)
    }

    pub fn start(mut log: rebuild::Offline, reserve: u64) -> Result<Self> {
        let epoch = log.disk.epoch()?;
        let ends = (log.view()?.position()?, log.disk.witnessed());
        let rebuild::Offline { disk, blobs, .. } = log;
        let shared = Arc::new(Shared {
            blobs,
            grown: watch::Sender::new(()),
            last_erasure: AtomicU64::new(0),
            deleted: Mutex::default(),
            disk: RwLock::new(disk),
            reserve,
            watchers: Mutex::default(),
            listed: broadcast::Sender::new(LIST_LAG),
        });
        let (writer, jobs) = mpsc::channel(BACKLOG);
        writer::start(shared.clone(), jobs)?;
        Ok(Self { shared, writer, epoch, ends })
    }

    /// Fails if events that were acknowledged are gone. To carry on from what is left would repeat work.
    pub fn is_whole(&self) -> Result<()> {
        check_end(self.ends.0, self.ends.1)
    }

    fn last_erasure(&self) -> u64 {
        self.shared.last_erasure.load(Ordering::Relaxed)
    }

    pub fn exists(data_dir: &Path) -> bool {
        disk::format_file(data_dir).exists()
    }

    /// Runs `read` against one durable state of the log. Commits wait for it, so it must be short.
    pub async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&View) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let shared = self.shared.clone();
        blocking(move || read(&View { db: shared.disk.read().db()?, blobs: &shared.blobs })).await
    }

    /// Is marked changed by each commit to `stream` from now on.
    pub fn watch(&self, stream: StreamId) -> watch::Receiver<()> {
        let mut watchers = self.shared.watchers.lock();
        watchers.retain(|_, sender| !sender.is_closed());
        watchers.entry(stream).or_insert_with(|| watch::Sender::new(())).subscribe()
    }

    /// Is marked changed by each commit from now on.
    fn watch_all(&self) -> watch::Receiver<()> {
        self.shared.grown.subscribe()
    }

    /// Names each stream whose listing changes from now on.
    pub fn watch_listings(&self) -> broadcast::Receiver<StreamId> {
        self.shared.listed.subscribe()
    }
}

#[async_trait]
impl Log for Store {
    async fn snapshot(&self, stream: StreamId) -> Result<Option<Snapshot>> {
        self.read(move |view| view.snapshot(stream, Revision::MAX)).await
    }

    async fn events(&self, stream: StreamId, after: Revision) -> Result<Vec<Recorded>> {
        self.read(move |view| view.events(stream, after, view::BATCH_BYTES)).await
    }

    async fn receipt(&self, stream: StreamId, command: CommandId) -> Result<Option<Receipt>> {
        self.read(move |view| view.get(keys::Table::Receipts.at(stream).and(command.0))).await
    }

    async fn append(&self, mut commit: Commit) -> Result<()> {
        let shared = self.shared.clone();
        let stream = commit.stream;
        let events = std::mem::take(&mut commit.events);
        if !commit.essential && shared.blobs.free_space()? < shared.reserve {
            return Err(Error::DiskFull);
        }
        let mut expired = Vec::new();
        for event in &events {
            expired.extend(expiry::expired_by(stream, event)?);
        }
        let bulky = events.iter().any(|event| blobs::is_bulky(event));
        let stow = move || events.into_iter().map(|event| shared.blobs.stow(stream, event)).collect();
        let payloads = if bulky { blocking(stow).await? } else { stow()? };

        let (done, outcome) = oneshot::channel();
        let _ = self.writer.send(writer::Job { commit, payloads, expired, done }).await;
        outcome.await.unwrap_or_else(|_| Err(Error::Io("its writer has stopped".into())))
    }
}

fn check_end(found: u64, reached: u64) -> Result<()> {
    let remedy = "Restore a backup into a new data folder; `daymark log backup` can save what is left";
    let lost = format!("it ends at position {found}, but had reached {reached}. {remedy}");
    if found < reached { Err(Error::Damaged(lost)) } else { Ok(()) }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Error::Io(error.to_string()))?
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Io(error.to_string())
    }
}

impl From<sled::Error> for Error {
    fn from(error: sled::Error) -> Self {
        match error {
            sled::Error::Corruption { .. } => {
                Self::Damaged("a page of its database fails its checksum".into())
            }
            other => Self::Io(other.to_string()),
        }
    }
}

impl From<codec::CodecError> for Error {
    fn from(error: codec::CodecError) -> Self {
        Self::Damaged(error.to_string())
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::DiskFull => Code::DiskFull.because(error),
            Error::Io(_) | Error::Conflict { .. } => Code::OutcomeUnknown.because(error),
            _ => Code::Internal.because(error),
        }
    }
}
