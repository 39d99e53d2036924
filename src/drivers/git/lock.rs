//! Lets one change at a time run in a checkout. Git itself fails at once if its index is locked.

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{Arc, LazyLock, Weak},
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use super::{Git, Result, git_failure};
use crate::protocol::Code;

/// How long a change waits for a git that something else has started, such as an agent.
const FOREIGN_LOCK_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a change waits for earlier ones. Any later, it would act on files that its user has not seen.
const TURN_TIMEOUT: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// An SSH connection's name, or `None` for the host, and a git folder on that machine. Workspaces inside one
/// checkout share a git folder. Each worktree has its own, with its own index.
type GitFolder = (Option<String>, PathBuf);

static LOCKS: LazyLock<Mutex<HashMap<GitFolder, Weak<tokio::sync::Mutex<()>>>>> =
    LazyLock::new(Mutex::default);

fn lock_of(folder: GitFolder) -> Arc<tokio::sync::Mutex<()>> {
    let mut locks = LOCKS.lock();
    locks.retain(|_, lock| lock.strong_count() > 0);
    let known = locks.entry(folder).or_default();
    let lock = known.upgrade().unwrap_or_default();
    *known = Arc::downgrade(&lock);
    lock
}

impl Git {
    /// Waits for the checkout's earlier changes. Later ones wait until the returned value is dropped.
    pub async fn lock(self) -> Result<Self> {
        let folder = match self.git_folder().await {
            // There is no repository to lock, which the change itself explains better.
            Err(failure) if failure.code == Code::GitFailed => return Ok(self),
            found => found?,
        };
        let index_lock = folder.join("index.lock");
        let machine = self.workspace.link().map(|link| link.name().to_owned());
        let busy = |_| {
            git_failure(
                "An earlier change to this repository, such as a pull or a commit, is still running, so \
                 nothing was changed. Try again when it has finished.",
            )
        };
        let turn = lock_of((machine, folder)).lock_owned();
        let guard = tokio::time::timeout(TURN_TIMEOUT, turn).await.map_err(busy)?;

        let began = Instant::now();
        while self.exists(&index_lock).await? {
            if began.elapsed() > FOREIGN_LOCK_TIMEOUT {
                return Err(git_failure(format!(
                    "Another git is working in this repository, so nothing was changed. Try again when it \
                     has finished. If none is running, delete {}.",
                    index_lock.display()
                )));
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
        Ok(Self { _lock: Some(guard), ..self })
    }
}
