//! Full-text search of transcripts, with SQLite's FTS5. `docs/search.md` describes it.
//!
//! The index is disposable. Nothing is done for it at a commit: each search first brings it up to date, from the
//! position of the log that it had reached.

mod excerpt;
mod extract;
mod file;
mod find;
mod scan;
mod tables;
#[cfg(test)]
mod tests;
mod update;
mod words;

use std::{path::Path, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::sync::watch;

use super::Store;
use crate::{
    events::ConversationId,
    protocol::{Code, Failure},
};
use file::IndexFile;
pub use {
    find::{Found, Request},
    words::Query,
};

/// How often a search starts again, after the index failed or was erased from under it.
const RETRIES: usize = 3;
/// How long a stopping host waits for a write to the index to end.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Log(#[from] super::Error),
    #[error("The host cannot use its search index: {0}.")]
    Index(String),
    #[error("The search index keeps being replaced. Try again.")]
    Replaced,
    #[error("The host is stopping. Search again once it is back.")]
    Closed,
    #[error("The host's disk has no room for its search index.")]
    DiskFull,
}

type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone)]
pub struct Search {
    store: Store,
    file: Arc<Mutex<IndexFile>>,
    /// Held while a blocking thread uses or waits for `file`, so that other callers wait without a thread.
    file_turn: Arc<tokio::sync::Mutex<()>>,
    /// Held during an update or a scan.
    updating: Arc<tokio::sync::Mutex<()>>,
    percent: watch::Sender<u8>,
}

impl Search {
    /// No file is touched until the first search.
    pub fn new(store: Store) -> Self {
        let file = IndexFile::of(&store.shared.files.log);
        Self {
            store,
            file,
            file_turn: Arc::default(),
            updating: Arc::default(),
            percent: watch::Sender::new(0),
        }
    }

    /// Searches everything that was committed before the call.
    pub async fn find(&self, request: Request) -> Result<Found> {
        let request = Arc::new(request);
        match retry(|| async { self.look_up(Some(self.update_once().await?), request.clone()).await }).await {
            Err(Error::DiskFull) => self.scan(request).await,
            outcome => outcome,
        }
    }

    /// Searches what has been indexed so far, without waiting for an update.
    pub async fn find_so_far(&self, request: Request) -> Result<Found> {
        match self.look_up(None, Arc::new(request)).await {
            Err(Error::Index(_)) => Ok(Found::default()),
            outcome => outcome,
        }
    }

    /// Indexes everything that was committed before the call, if the disk has room for that.
    pub async fn update(&self) -> Result<()> {
        match retry(|| self.update_once()).await {
            Ok(_) | Err(Error::DiskFull) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Changes to how much of the running update is done.
    pub fn watch_percent(&self) -> watch::Receiver<u8> {
        self.percent.subscribe()
    }

    async fn look_up(&self, generation: Option<u64>, request: Arc<Request>) -> Result<Found> {
        self.with_file(generation, move |file| match file.is_intact()? {
            true => file.read(|database| find::find(database, &request)),
            false => Err(Error::Index("its file was changed or removed".into())),
        })
        .await
    }

    /// Runs `work` on a blocking thread, unless the index is no longer of `generation`. It must not read the log,
    /// because a compaction may be waiting for the file while it holds the log's own locks.
    async fn with_file<T: Send + 'static>(
        &self,
        generation: Option<u64>,
        work: impl FnOnce(&mut IndexFile) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let file = self.file.clone();
        let turn = self.file_turn.clone().lock_owned().await;
        let checked = move || {
            let _turn = turn;
            let mut file = file.lock();
            if file.is_closed {
                Err(Error::Closed)
            } else if generation.is_some_and(|it| it != file.generation) {
                Err(Error::Replaced)
            } else {
                work(&mut file)
            }
        };
        tokio::task::spawn_blocking(checked).await?
    }
}

async fn retry<T, F: Future<Output = Result<T>>>(attempt: impl Fn() -> F) -> Result<T> {
    for _ in 0..RETRIES {
        match attempt().await {
            Err(Error::Index(_) | Error::Replaced) => {}
            outcome => return outcome,
        }
    }
    attempt().await
}

/// Lets searches use the index in the folder `log`. It leaves `reserve` bytes of the disk free.
pub(super) fn open(log: &Path, reserve: u64) {
    let file = IndexFile::of(log);
    let mut file = file.lock();
    file.reserve = reserve;
    file.is_closed = false;
}

/// Ends all updates and seals the index, so that the next host goes on from what is indexed.
pub(super) fn close(log: &Path) -> std::io::Result<()> {
    let file = IndexFile::of(log);
    let mut file = file.try_lock_for(CLOSE_TIMEOUT).ok_or(std::io::ErrorKind::TimedOut)?;
    file.is_closed = true;
    file.seal()
}

/// Removes every trace of these conversations' text from the index in the folder `log`, whether or not a host is
/// searching it. Call it once their deletions, or those of some of their records, are committed. The next search
/// indexes what is left of them. It blocks for as long as it takes to rewrite the index.
pub fn erase(log: &Path, conversations: &[ConversationId]) -> std::io::Result<()> {
    let file = IndexFile::of(log);
    let mut file = file.lock();
    file.generation += 1;
    if matches!(rewrite_without(&mut file, conversations), Ok(true)) { Ok(()) } else { file.discard() }
}

/// Returns false if the index is damaged, or the disk has no room to rewrite it.
fn rewrite_without(file: &mut IndexFile, conversations: &[ConversationId]) -> Result<bool> {
    if !file.is_intact()? {
        return Ok(false);
    } else if !file.read(|database| tables::may_have_tokens(database, conversations))? {
        return Ok(true);
    }
    // The file can double while FTS5 merges, and is then copied.
    if file.spare_space()? < 3 * file.size() {
        return Ok(false);
    }
    file.write(|database| {
        conversations.iter().try_for_each(|id| tables::reset(database, *id))?;
        tables::drop_deleted_tokens(database)
    })?;
    file.vacuum().map(|()| true)
}

/// Removes the index in the folder `log`. The next search builds it again.
pub fn discard(log: &Path) -> std::io::Result<()> {
    IndexFile::of(log).lock().discard()
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Index(error.to_string())
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Index(error.to_string())
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::Index(error.to_string())
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Log(error) => error.into(),
            Error::Index(_) => Code::Internal.because(error),
            Error::Replaced | Error::Closed => Code::Overloaded.because(error),
            Error::DiskFull => Code::DiskFull.because(error),
        }
    }
}
