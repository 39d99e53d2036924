//! The keepers that let local agents outlive the host.
//!
//! ```text
//! agent <-> keeper (owns its standard streams, spools its output) <-> socket <-> host
//! ```
//!
//! A keeper knows nothing of ACP. It numbers the bytes in both directions, so that a new host can continue
//! from the exact byte that the last one reached. This module tracks each keeper's folder, and ends keepers.

mod http;
mod line;
mod link;
pub mod process;
mod protocol;
mod relay;
mod snapshots;
mod spool;

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io,
    net::{Ipv4Addr, SocketAddr},
    path::{Path, PathBuf},
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use rustix::process::{Pid, WaitOptions, waitpid};
use tokio::{io::AsyncWriteExt, sync::OwnedSemaphorePermit, time::timeout};
use tokio_util::task::TaskTracker;

use crate::{
    drivers::ports::own,
    events::{ConversationId, Revision},
    store::create_private,
};
use protocol::{CLAIM, LIFELINE};
pub use {
    line::{Line, LineWriter},
    link::{Input, Link, Unreachable},
    protocol::STDERR_TAIL_BYTES,
    relay::REPEATED_HEADER,
    snapshots::{Snapshot, Snapshots},
};

/// The folder for all keepers, inside the data folder.
pub(super) const FOLDER: &str = "agents";
/// How long to wait for a keeper to exit. It gives its processes 10 seconds.
const EXIT_TIMEOUT: Duration = Duration::from_secs(15);

/// Faults that are further apart than this are unrelated.
const ATTEMPT_WINDOW: Duration = Duration::from_secs(60);

pub struct Keepers {
    root: PathBuf,
    /// The address of the host's MCP endpoint.
    tools: SocketAddr,
    claim_timeout: Duration,
    /// The folder of each keeper, by its conversation and the revision that launched it.
    folders: Mutex<BTreeMap<(ConversationId, Revision), Arc<Folder>>>,
    endings: TaskTracker,
    /// Locked for as long as this host runs, so that keepers wait even while it cannot write its log.
    _claim: File,
}

/// One keeper's folder. The keeper ends its agent when the folder's lifeline file is removed.
pub struct Folder {
    pub path: PathBuf,
    pub snapshots: Snapshots,
    tools: SocketAddr,
    claim_timeout: Duration,
    /// An earlier host started the keeper.
    inherited: bool,
    /// The last driver was lost to a panic of its actor.
    panicked: AtomicBool,
    /// A conversation has named this keeper as its own.
    claimed: AtomicBool,
    pid: OnceLock<Pid>,
    /// The port on which the keeper relays the agent's MCP calls.
    relay_port: OnceLock<own::Claim>,
    /// An inherited agent's permit under the limit on agent processes.
    slot: OnceLock<OwnedSemaphorePermit>,
    /// The latest adoption's time and offset, and how many in a row have had that offset.
    attempts: Mutex<Option<(Instant, u64, u32)>>,
}

impl Keepers {
    /// Finds the keepers that earlier hosts left running.
    pub fn open(data_dir: &Path, tools: SocketAddr, claim_timeout: Duration) -> io::Result<Arc<Self>> {
        let root = data_dir.join(FOLDER);
        create_private(&root)?;
        let claim = File::create(root.join(CLAIM))?;
        claim.lock()?;
        let keepers = Self {
            root,
            tools,
            claim_timeout,
            folders: Mutex::default(),
            endings: TaskTracker::new(),
            _claim: claim,
        };
        let parse = |name: &str| {
            let (conversation, launch) = name.split_once('.')?;
            Some((conversation.parse().ok()?, launch.parse().ok()?))
        };
        for entry in fs::read_dir(&keepers.root)? {
            if let Some((conversation, launch)) = entry?.file_name().to_str().and_then(parse) {
                keepers.register(conversation, launch, true);
            }
        }
        Ok(Arc::new(keepers))
    }

    /// Makes the folder for a new keeper.
    pub fn create(&self, conversation: ConversationId, launch: Revision) -> io::Result<Arc<Folder>> {
        let folder = self.register(conversation, launch, false);
        create_private(&folder.path)?;
        File::create(folder.path.join(LIFELINE))?;
        Ok(folder)
    }

    pub fn find(&self, conversation: ConversationId, launch: Revision) -> Option<Arc<Folder>> {
        self.folders.lock().get(&(conversation, launch)).cloned()
    }

    /// Ends every keeper of a conversation except that of `launch`.
    pub fn retain(&self, conversation: ConversationId, launch: Option<Revision>) {
        let mut folders = self.folders.lock();
        let own = (conversation, 0)..=(conversation, Revision::MAX);
        let others = folders.extract_if(own, |&(_, its), _| Some(its) != launch);
        others.for_each(|(_, folder)| self.end(folder));
        if let Some(folder) = launch.and_then(|launch| folders.get(&(conversation, launch))) {
            folder.claimed.store(true, Ordering::Relaxed);
        }
    }

    /// Records that a conversation's actor is gone, and whether it panicked.
    pub fn note_fault(&self, conversation: ConversationId, panicked: bool) {
        for (_, folder) in self.folders.lock().range((conversation, 0)..=(conversation, Revision::MAX)) {
            folder.panicked.store(panicked, Ordering::Relaxed);
        }
    }

    /// Ends the inherited keepers that recovery found no use for.
    pub fn end_unclaimed(&self) {
        let mut folders = self.folders.lock();
        let unclaimed = folders.extract_if(.., |_, it| it.inherited && !it.claimed.load(Ordering::Relaxed));
        unclaimed.for_each(|(_, folder)| self.end(folder));
    }

    /// Ends every keeper, and waits until they have exited.
    pub async fn end_all(&self) {
        let folders = std::mem::take(&mut *self.folders.lock());
        folders.into_values().for_each(|folder| self.end(folder));
        self.ended().await;
    }

    /// Waits until the keepers that were told to end have exited.
    pub async fn ended(&self) {
        self.endings.close();
        self.endings.wait().await;
    }

    fn register(&self, conversation: ConversationId, launch: Revision, inherited: bool) -> Arc<Folder> {
        let path = self.root.join(format!("{conversation}.{launch}"));
        let folder = Arc::new(Folder {
            snapshots: Snapshots::new(path.clone()),
            path,
            tools: self.tools,
            claim_timeout: self.claim_timeout,
            inherited,
            panicked: AtomicBool::new(false),
            claimed: AtomicBool::new(false),
            pid: OnceLock::new(),
            relay_port: OnceLock::new(),
            slot: OnceLock::new(),
            attempts: Mutex::default(),
        });
        self.folders.lock().insert((conversation, launch), folder.clone());
        folder
    }

    /// This needs no part of the protocol, so it also ends a keeper of another version.
    fn end(&self, folder: Arc<Folder>) {
        let _ = fs::remove_file(folder.path.join(LIFELINE));
        self.endings.spawn(async move {
            let exited = timeout(EXIT_TIMEOUT, folder.wait_for_exit()).await.is_ok();
            // A restart keeps the host's pid, so an inherited keeper may still be its child.
            if let Some(&pid) = folder.pid.get().filter(|_| exited && folder.inherited) {
                let _ = tokio::task::spawn_blocking(move || waitpid(Some(pid), WaitOptions::empty())).await;
            }
            let _ = tokio::fs::remove_dir_all(&folder.path).await;
        });
    }
}

/// Ends the agents that a crashed host left running, and returns their number. No host may be running.
pub async fn end_orphans(data_dir: &Path) -> io::Result<usize> {
    if !data_dir.join(FOLDER).exists() {
        return Ok(0);
    }
    let keepers = Keepers::open(data_dir, (Ipv4Addr::LOCALHOST, 0).into(), Duration::ZERO)?;
    let folders: Vec<_> = keepers.folders.lock().values().cloned().collect();
    let mut running = 0;
    for folder in folders {
        running += usize::from(folder.connect().await.is_ok());
    }
    keepers.end_all().await;
    Ok(running)
}

impl Folder {
    /// Counts an inherited agent against the limit on agent processes, if a slot is free.
    pub fn hold_slot(&self, take: impl FnOnce() -> Option<OwnedSemaphorePermit>) {
        if self.inherited
            && self.slot.get().is_none()
            && let Some(slot) = take()
        {
            let _ = self.slot.set(slot);
        }
    }

    pub fn last_driver_panicked(&self) -> bool {
        self.panicked.load(Ordering::Relaxed)
    }

    /// Records an attempt to continue from `offset`, and returns how many in a row have begun there.
    pub fn count_attempt(&self, offset: u64) -> u32 {
        let mut attempts = self.attempts.lock();
        let repeats = attempts.filter(|&(when, its, _)| its == offset && when.elapsed() < ATTEMPT_WINDOW);
        let count = repeats.map_or(1, |(.., count)| count + 1);
        *attempts = Some((Instant::now(), offset, count));
        count
    }

    /// A connection wakes the keeper, which then finds its lifeline gone. The connection closes as it exits.
    async fn wait_for_exit(&self) {
        if let Ok(mut socket) = self.connect().await {
            let _ = socket.shutdown().await;
            let _ = tokio::io::copy(&mut socket, &mut tokio::io::sink()).await;
        }
    }
}

#[test]
fn only_attempts_with_no_progress_add_up() {
    let data = tempfile::tempdir().unwrap();
    let keepers = Keepers::open(data.path(), ([127, 0, 0, 1], 0).into(), Duration::ZERO).unwrap();
    let folder = keepers.create(ConversationId::default(), 1).unwrap();
    assert_eq!([5, 5, 5, 6].map(|offset| folder.count_attempt(offset)), [1, 2, 3, 1]);
}
