//! The event log, and everything derived from it. `docs/log.md` describes the format.
//!
//! `log` holds the events, `projections` the disposable rows derived from them, `backup` exports and
//! restores, and `audit` only reads.

pub mod audit;
pub mod backup;
pub mod codec;
mod commit;
pub mod flush;
mod fold;
pub mod folder;
pub mod log;
mod offline;
pub mod output;
pub mod projections;
pub mod search;
mod shared;
#[cfg(test)]
pub mod tests;
mod view;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use chrono::{SubsecRound, Utc};
use tokio::sync::{broadcast, watch};
use uuid::Uuid;

use crate::{
    events::{CommandId, Revision, StreamId, Time},
    protocol::{Code, Failure, log::Progress},
};
pub use {
    backup::import::ExportFile,
    commit::{Commit, Projected, Receipt, Snapshot},
    fold::Fold,
    log::disk::{create_private, free_space, sync, write_durably},
    log::envelope::{Cause, Recorded},
    offline::Offline,
    view::View,
};
use {
    log::{disk, migrate, tail::Prepared, writer::Writer},
    projections::keys::Table,
    shared::Shared,
};

/// A commit of more bytes than this is encoded on a blocking thread, since that includes compressing it.
const LARGE_COMMIT: usize = 32 << 10;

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
    #[error("The log cannot be migrated from format 1, and is unchanged: {0}.")]
    Migration(String),
    #[error("The host's disk is nearly full, so new work is refused. Free some space, and try again.")]
    DiskFull,
    #[error("{stream} is no longer at revision {expected}.")]
    Conflict { stream: StreamId, expected: Revision },
    #[error("The log is damaged: {0}.")]
    Damaged(String),
    /// The store repairs this by itself. A caller sees it only if that failed.
    #[error("A file of the log is damaged: {0}.")]
    FileDamaged(String),
    /// The store rebuilds the index by itself. A caller sees this only if that failed.
    #[error("The log's index is damaged: {0}.")]
    IndexDamaged(String),
    /// From an append, this means that the outcome is unknown.
    #[error("The host cannot use its log: {0}.")]
    Io(String),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Everything that an actor needs from a log. Whatever a log returns would survive a power cut.
#[async_trait]
pub trait Log: Send + Sync + 'static {
    /// The time for the next commit. It has whole milliseconds, as the log does, so that a replay gives
    /// exactly the same state.
    fn now(&self) -> Time {
        Utc::now().trunc_subsecs(3)
    }

    async fn snapshot(&self, stream: StreamId) -> Result<Option<Snapshot>>;

    /// The next batch of events after revision `after`, in order. It is empty only if there are no more.
    async fn events(&self, stream: StreamId, after: Revision) -> Result<Vec<Recorded>>;

    async fn receipt(&self, stream: StreamId, command: CommandId) -> Result<Option<Receipt>>;

    /// Stores a commit atomically, provided that its stream is at the expected revision.
    async fn append(&self, commit: Commit) -> Result<()>;

    /// Whether other processes append to this log's streams too.
    fn is_shared(&self) -> bool {
        false
    }

    /// Whether another running process has a stream's work in flight.
    async fn is_held(&self, _stream: StreamId) -> Result<bool> {
        Ok(false)
    }
}

/// The log of a data folder. Dropping the last clone stops its threads and releases the folder.
#[derive(Clone)]
pub struct Store {
    shared: Arc<Shared>,
    writer: Arc<Writer>,
    /// Bytes of free disk that only essential commits may use.
    reserve: u64,
    /// The epoch when the log was opened. Controllers are told the [current one](Self::current_epoch).
    pub epoch: Uuid,
}

impl Store {
    /// Opens the log in a data folder, or creates one. Only one process at a time can have it open.
    pub fn open(data_dir: &Path, reserve: u64) -> Result<Self> {
        Self::start(Offline::open(data_dir)?, reserve)
    }

    /// Starts the threads that commit and maintain the log.
    pub fn start(log: Offline, reserve: u64) -> Result<Self> {
        let epoch = log.epoch();
        let shared = Arc::new(log.shared);
        search::open(&shared.files.log, reserve);
        Ok(Self { writer: Arc::new(Writer::start(&shared)?), shared, reserve, epoch })
    }

    /// The epoch changes when events are found to be lost, which can happen while the log is open.
    pub fn current_epoch(&self) -> Uuid {
        self.shared.state.lock().index.epoch()
    }

    pub fn exists(data_dir: &Path) -> bool {
        migrate::has_log(&log::folder(data_dir))
    }

    /// Runs `read` on a blocking thread, against a snapshot of the log. Commits do not wait for it.
    pub async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&View) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let shared = self.shared.clone();
        blocking(move || read(&shared.view())).await
    }

    /// Erases everything that has been deleted and shrinks the log, while commits go on. Returns the log's
    /// size in bytes before and after.
    pub async fn compact(&self, progress: impl FnMut(Progress) + Send + 'static) -> Result<(u64, u64)> {
        let shared = self.shared.clone();
        blocking(move || shared.compact_now(progress)).await
    }

    /// Ends background work and saves the index, so that the next start has nothing to replay.
    pub async fn close(&self) {
        let shared = self.shared.clone();
        if let Err(error) = blocking(move || shared.close()).await {
            tracing::warn!("cannot save the log's index: {error}");
        }
        let log = self.shared.files.log.clone();
        if let Err(error) = blocking(move || Ok(search::close(&log)?)).await {
            tracing::warn!("cannot seal the search index, so the next host may build it again: {error}");
        }
    }

    /// Returns a receiver that each later commit to `stream` marks as changed.
    pub fn watch(&self, stream: StreamId) -> watch::Receiver<()> {
        let mut watchers = self.shared.watchers.lock();
        watchers.retain(|_, sender| !sender.is_closed());
        watchers.entry(stream).or_insert_with(|| watch::Sender::new(())).subscribe()
    }

    /// Returns a receiver that each later commit marks as changed.
    fn watch_all(&self) -> watch::Receiver<()> {
        self.shared.grown.subscribe()
    }

    /// Returns a receiver of each stream whose listing changes from now on.
    pub fn watch_listings(&self) -> broadcast::Receiver<StreamId> {
        self.shared.listed.subscribe()
    }

    /// The position of the last commit that erased a stream.
    fn last_erasure(&self) -> u64 {
        self.shared.state.lock().last_erasure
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
        // Every command looks for its receipt first, and nearly always finds none. A hop to another thread
        // would cost more than learning that from memory.
        let is_new = {
            let index = self.shared.state().index;
            let is_absent =
                |table: Table| index.get_from_memory(table.at(stream).and(command.0).as_ref()) == Some(None);
            is_absent(Table::Receipts) && is_absent(Table::Messages)
        };
        if is_new { Ok(None) } else { self.read(move |view| view.receipt(stream, command)).await }
    }

    async fn append(&self, commit: Commit) -> Result<()> {
        if !commit.essential && disk::free_space(&self.shared.files.log)? < self.reserve {
            return Err(Error::DiskFull);
        }
        let prepared = if commit.events.iter().map(Vec::len).sum::<usize>() > LARGE_COMMIT {
            blocking(move || Prepared::new(commit)).await?
        } else {
            Prepared::new(commit)?
        };
        match prepared {
            Some(prepared) => self.writer.commit(prepared).await,
            None => Ok(()),
        }
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Error::Io(error.to_string()))?
}

impl Error {
    /// Whether the store can mend this by repairing its files or rebuilding its index.
    fn is_repairable(&self) -> bool {
        matches!(self, Self::FileDamaged(_) | Self::IndexDamaged(_))
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Io(error.to_string())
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
