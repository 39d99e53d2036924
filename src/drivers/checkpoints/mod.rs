//! Checkpoints: snapshots of a workspace's files at both ends of each turn, their diffs, and undoing them.
//!
//! Each workspace has one `store`, a git directory that all its conversations share, so a file is read again
//! only when it changes. The host's `shelf` says which snapshots each conversation keeps.

mod apply;
mod disk;
mod erase;
mod manifest;
mod plan;
mod running;
mod saved;
mod scan;
mod shelf;
mod store;

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::{
    sync::{Notify, OwnedMutexGuard, RwLock},
    time::timeout,
};
use tokio_util::task::TaskTracker;

use super::{workspace::Result, workspaces::Workspaces};
use crate::{
    config::Config,
    events::{ConversationId, WorkspaceId, conversation::*},
    protocol::Code,
};
pub use {
    manifest::Entry,
    plan::Plan,
    saved::{Difference, Saved, combine},
    store::{Change, Changes},
};
use {running::Running, scan::Depth, shelf::Shelf, store::Store};

/// The longest that a turn waits for a snapshot. A first one that takes longer goes on, for later turns.
const TURN_WAIT: Duration = Duration::from_secs(15);
/// The longest that a turn waits in a folder where snapshots have failed slowly. A failure is a slow one if
/// it took longer than this to find the folder past a limit.
const SHORT_WAIT: Duration = Duration::from_secs(1);
/// After a slow failure, no snapshot is tried for this many times its duration.
const BACK_OFF: u32 = 10;

pub struct Checkpoints {
    pub enabled: bool,
    root: PathBuf,
    lifetime: Duration,
    /// The bytes of the host's disk that must stay free.
    reserve: u64,
    workspaces: Workspaces,
    folders: Mutex<HashMap<WorkspaceId, Arc<tokio::sync::Mutex<scan::State>>>>,
    readers: Mutex<HashMap<WorkspaceId, Arc<RwLock<()>>>>,
    slow: Mutex<HashMap<WorkspaceId, SlowFailure>>,
    running: Mutex<HashMap<ConversationId, Running>>,
    /// Conversations that were deleted in this run. A snapshot that was already on its way must not be kept.
    deleted: Mutex<HashSet<ConversationId>>,
    /// Asks for a check of the stores' sizes.
    grown: Notify,
    /// The work that a stopping host waits for.
    pub finishing: TaskTracker,
}

#[derive(Clone)]
struct SlowFailure {
    reason: String,
    retry_at: Instant,
}

/// A workspace whose store is locked for one conversation. No other snapshot, undo or erasure runs meanwhile.
pub struct Folder {
    state: OwnedMutexGuard<scan::State>,
    saved: Saved,
    reserve: u64,
}

impl Checkpoints {
    pub fn new(data_dir: &Path, config: &Config, workspaces: Workspaces) -> Arc<Self> {
        Arc::new(Self {
            enabled: config.checkpoints,
            root: data_dir.join("checkpoints"),
            lifetime: config.checkpoint_expiry_seconds,
            reserve: u64::from(config.disk_reserve_mib) << 20,
            workspaces,
            folders: Mutex::default(),
            readers: Mutex::default(),
            slow: Mutex::default(),
            running: Mutex::default(),
            deleted: Mutex::default(),
            grown: Notify::new(),
            finishing: TaskTracker::new(),
        })
    }

    /// Begins this host's first snapshot of a workspace, so that the slow part is over when an agent is ready.
    pub fn warm_up(self: &Arc<Self>, workspace: WorkspaceId, conversation: ConversationId) {
        if self.enabled && !self.folders.lock().contains_key(&workspace) {
            tokio::spawn(self.clone().take(workspace, conversation, Depth::Thorough));
        }
    }

    pub async fn snapshot_start(
        self: &Arc<Self>,
        workspace: WorkspaceId,
        conversation: ConversationId,
    ) -> TurnSnapshot {
        let is_doubtful = self.is_untried_home(workspace).await;
        let wait = match self.slow.lock().get(&workspace) {
            Some(slow) if Instant::now() < slow.retry_at => {
                return TurnSnapshot::Missing(slow.reason.clone());
            }
            Some(_) => SHORT_WAIT,
            None if is_doubtful => SHORT_WAIT,
            None => TURN_WAIT,
        };
        match within(wait, self.clone().take(workspace, conversation, Depth::Thorough)).await {
            Ok(id) => TurnSnapshot::Taken(id),
            Err(failure) => TurnSnapshot::Missing(failure.message),
        }
    }

    /// Takes the snapshot that ends a turn, and counts its changes since `before`.
    pub async fn snapshot_end(
        self: &Arc<Self>,
        workspace: WorkspaceId,
        conversation: ConversationId,
        before: SnapshotId,
    ) -> (TurnSnapshot, Figures) {
        let checkpoints = self.clone();
        let work = async move {
            let after = checkpoints.clone().take(workspace, conversation, Depth::Quick).await?;
            if after == before {
                return Ok((after, Figures::default()));
            }
            let saved = checkpoints.open(workspace, conversation).await?;
            let changes = combine(saved.compare(&[SnapshotSpan { before, after }]).await?).changes;
            Ok((after, saved::figures(&saved.files(&changes).await?)))
        };
        match within(TURN_WAIT, work).await {
            Ok((after, figures)) => (TurnSnapshot::Taken(after), figures),
            Err(failure) => (TurnSnapshot::Missing(failure.message), Figures::default()),
        }
    }

    async fn take(
        self: Arc<Self>,
        workspace: WorkspaceId,
        conversation: ConversationId,
        depth: Depth,
    ) -> Result<SnapshotId> {
        let asked = Instant::now();
        let mut folder = self.lock(workspace, conversation).await?;
        // The snapshot that this one waited for may have just failed.
        let slow = self.slow.lock().get(&workspace).cloned();
        if let Some(slow) = slow.filter(|slow| depth == Depth::Thorough && Instant::now() < slow.retry_at) {
            return Err(Code::TimedOut.because(slow.reason));
        }
        let began = Instant::now();
        let taken = folder.snapshot_for_turn(depth, asked).await;
        match &taken {
            Err(failure)
                if began.elapsed() > SHORT_WAIT
                    && matches!(failure.code, Code::TimedOut | Code::TooLarge) =>
            {
                let retry_at = Instant::now() + began.elapsed() * BACK_OFF;
                self.slow.lock().insert(workspace, SlowFailure { reason: failure.message.clone(), retry_at });
            }
            _ => drop(self.slow.lock().remove(&workspace)),
        }
        if folder.state.grown > erase::CHECK_AFTER {
            self.grown.notify_one();
        }
        let manifest = taken?;
        folder.saved.shelf.with(move |shelf| shelf.keep(conversation, &manifest)).await
    }

    /// Waits for the workspace's earlier snapshots and undos.
    pub async fn lock(&self, workspace: WorkspaceId, conversation: ConversationId) -> Result<Folder> {
        let state = self.lock_state(workspace).await;
        if self.deleted.lock().contains(&conversation) {
            return Err(Code::NotFound.because(Rejection::NoSuchConversation));
        }
        let files = self.workspaces.open(workspace).await?;
        let shelf = self.shelf(workspace);
        let path = match files.link().cloned() {
            Some(link) => {
                let reserve = move |shelf: &Shelf| shelf.reserve_remote_store(link.name().into(), &link.home);
                shelf.with(reserve).await?.path.into()
            }
            None => shelf.local_store(),
        };
        let saved = Saved { store: Store::new(files, path), shelf, conversation, _reading: None };
        Ok(Folder { state, saved, reserve: self.reserve })
    }

    /// Opens a conversation's snapshots for reading. This works even after the workspace has been removed.
    pub async fn open(&self, workspace: WorkspaceId, conversation: ConversationId) -> Result<Saved> {
        let shelf = self.shelf(workspace);
        let reading = self.readers(workspace).read_owned().await;
        Ok(Saved { store: self.open_store(&shelf).await?, shelf, conversation, _reading: Some(reading) })
    }

    /// Whether neither snapshot has expired.
    pub async fn is_kept(
        &self,
        workspace: WorkspaceId,
        conversation: ConversationId,
        span: SnapshotSpan,
    ) -> bool {
        let has_both = move |shelf: &Shelf| {
            Ok(shelf.has(conversation, span.before) && shelf.has(conversation, span.after))
        };
        self.shelf(workspace).with(has_both).await.unwrap_or(false)
    }

    async fn open_store(&self, shelf: &Shelf) -> Result<Store> {
        let remote = shelf.with(Shelf::remote_store).await?;
        let connection = remote.as_ref().map(|remote| remote.connection.as_str());
        let machine = self.workspaces.open_folder(connection, "/").await?;
        Ok(Store::new(machine, remote.map_or(shelf.local_store(), |remote| remote.path.into())))
    }

    async fn lock_state(&self, workspace: WorkspaceId) -> OwnedMutexGuard<scan::State> {
        let state = self.folders.lock().entry(workspace).or_default().clone();
        state.lock_owned().await
    }

    fn readers(&self, workspace: WorkspaceId) -> Arc<RwLock<()>> {
        self.readers.lock().entry(workspace).or_default().clone()
    }

    /// Whether a workspace has the host's home folder, and no snapshot yet. It is probably past the limits.
    async fn is_untried_home(&self, workspace: WorkspaceId) -> bool {
        let is_home = self.workspaces.catalogue.borrow().get(workspace).is_ok_and(|found| {
            found.connection.is_none() && dirs::home_dir().is_some_and(|home| home.starts_with(&found.path))
        });
        is_home && self.shelf(workspace).with(Shelf::kept).await.is_ok_and(|kept| kept.is_empty())
    }

    fn shelf(&self, workspace: WorkspaceId) -> Shelf {
        Shelf(self.root.join(workspace.to_string()))
    }
}

impl Folder {
    pub fn saved(&self) -> &Saved {
        &self.saved
    }
}

/// Waits for `work` for a limited time. It goes on after that, so that the index stays usable.
async fn within<T: Send + 'static>(
    wait: Duration,
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    match timeout(wait, tokio::spawn(work)).await {
        Ok(done) => done.map_err(|_| Code::Internal.because("The host hit a bug."))?,
        Err(_) => Err(Code::TimedOut.because("The snapshot took too long, so the turn went on without it.")),
    }
}
