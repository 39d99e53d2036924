//! Tracks file saves in progress. Each has a record in the data folder, so that the next host can clean up
//! after a crash: it removes the temporary file (the part), and finishes writing a file that has hard links.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use tokio::{task::spawn_blocking, time::timeout};
use uuid::Uuid;

use crate::{
    drivers::{workspace::Part, workspaces::Workspaces},
    events::WorkspaceId,
    protocol::{Code, Failure},
    store::{create_private, flush, sync},
};

/// How long start-up waits for the clean-up, which may need a machine that is unreachable.
const START_TIMEOUT: Duration = Duration::from_secs(3);
/// The shortest and longest back-off between clean-up attempts. It doubles after each failure.
const BACKOFF: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(3600)];

#[derive(Clone)]
pub struct Saves {
    folder: PathBuf,
    workspaces: Workspaces,
}

#[derive(Clone, Serialize, Deserialize)]
struct Record {
    id: Uuid,
    workspace: WorkspaceId,
    path: String,
}

impl Record {
    fn part(&self) -> Part {
        Part { target: self.path.clone(), id: self.id, mode: None }
    }
}

impl Saves {
    pub fn new(data_dir: &Path, workspaces: Workspaces) -> Self {
        Self { folder: data_dir.join("saves"), workspaces }
    }

    /// Runs `save` with a new part for `path`, and removes the part if the save fails.
    pub async fn run<T, F: Future<Output = Result<T, Failure>>>(
        &self,
        workspace: WorkspaceId,
        path: &str,
        save: impl FnOnce(Part) -> F,
    ) -> Result<T, Failure> {
        let record = Record { id: Uuid::new_v4(), workspace, path: path.into() };
        let saves = self.clone();
        let stored = record.clone();
        // A full data disk must not stop a save to another disk. An unrecorded part still expires eventually.
        if let Ok(Err(error)) = spawn_blocking(move || saves.store(&stored)).await {
            tracing::warn!("cannot record a save in {}: {error}", self.folder.display());
        }
        let outcome = save(record.part()).await;
        if outcome.is_ok() {
            self.forget(&record).await;
        } else if !self.clean_up(&record).await {
            tokio::spawn(self.clone().keep_cleaning_up(record));
        }
        outcome
    }

    /// Cleans up after the saves that the last host left unfinished.
    pub async fn recover(&self) {
        let saves = self.clone();
        let records = spawn_blocking(move || saves.load()).await.unwrap_or_default();
        let tasks = records.into_iter().map(|record| tokio::spawn(self.clone().keep_cleaning_up(record)));
        let _ = timeout(START_TIMEOUT, join_all(tasks)).await;
    }

    async fn keep_cleaning_up(self, record: Record) {
        let [mut pause, longest] = BACKOFF;
        while !self.clean_up(&record).await {
            tokio::time::sleep(pause).await;
            pause = longest.min(2 * pause);
        }
    }

    /// Returns false if it should be retried: the machine is unreachable, or the hard links cannot be written
    /// yet.
    async fn clean_up(&self, record: &Record) -> bool {
        let removed = match self.workspaces.open(record.workspace).await {
            Ok(workspace) => workspace.remove_part(&record.part()).await,
            Err(failure) => Err(failure),
        };
        if removed.is_err_and(|failure| matches!(failure.code, Code::SshFailed | Code::Internal)) {
            return false;
        }
        self.forget(record).await;
        true
    }

    fn file(&self, record: &Record) -> PathBuf {
        self.folder.join(format!("{}.json", record.id))
    }

    fn store(&self, record: &Record) -> io::Result<()> {
        create_private(&self.folder)?;
        let mut file = File::create(self.file(record))?;
        file.write_all(&serde_json::to_vec(record)?)?;
        flush::data(&file)?;
        sync(&self.folder)
    }

    fn load(&self) -> Vec<Record> {
        let mut records = Vec::new();
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            match fs::read(entry.path()).map(|bytes| serde_json::from_slice(&bytes)) {
                Ok(Ok(record)) => records.push(record),
                // The crash came while the record was written, so before the save began.
                Ok(Err(_)) => drop(fs::remove_file(entry.path())),
                Err(error) => tracing::warn!("cannot read {}: {error}", entry.path().display()),
            }
        }
        records
    }

    async fn forget(&self, record: &Record) {
        let _ = tokio::fs::remove_file(self.file(record)).await;
    }
}
