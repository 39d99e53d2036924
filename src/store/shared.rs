//! An open log, as its readers, its writer and its maintenance share it.

use std::{
    collections::HashMap,
    fs::File,
    path::Path,
    sync::atomic::AtomicBool,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::sync::{broadcast, watch};

use super::{
    Error, Result, View,
    log::{
        self, disk, migrate,
        recovery::{self, Plan},
        segments::Files,
        tail::{Prepared, Tail},
    },
    projections::deleted,
    view::{Repair, State},
};
use crate::{events::StreamId, protocol::log::Progress};

/// Changes to the list that a feed may fall behind by before it starts over.
const LIST_LAG: usize = 4096;
/// Free disk that repairing a file needs. A repair that fails half way stops all commits, so none is tried
/// with less.
const REPAIR_SPACE: u64 = 16 << 20;
/// After a failed repair, its error is repeated for this long before the next is tried.
const REPAIR_BACKOFF: Duration = Duration::from_secs(2);

/// The locks are taken in this order: `maintenance`, `tail`, `state`.
pub struct Shared {
    pub files: Files,
    /// Held by whoever replaces files: a checkpoint, sealing, compaction or a repair.
    pub maintenance: Mutex<()>,
    /// Held during a commit. It is `None` after a failed repair, until one succeeds.
    pub tail: Mutex<Option<Tail>>,
    /// Held only to take a snapshot or to publish a change, and never during I/O.
    pub state: Mutex<State>,
    /// Tells long maintenance to give up.
    pub closing: AtomicBool,
    pub watchers: Mutex<HashMap<StreamId, watch::Sender<()>>>,
    pub listed: broadcast::Sender<StreamId>,
    pub grown: watch::Sender<()>,
    pub deleted: Mutex<deleted::Cache>,
    failed_repair: Mutex<Option<(Instant, Error)>>,
    _lock: File,
}

impl Shared {
    /// `progress` is that of a migration, or of rebuilding the index.
    pub fn open(data_dir: &Path, progress: &mut dyn FnMut(Progress)) -> Result<Self> {
        let files = Files::new(log::folder(data_dir));
        disk::create_private(&files.log)?;
        let lock = disk::lock(data_dir)?;
        let recovered = migrate::open(&files, progress)?;
        Ok(Self {
            files,
            maintenance: Mutex::new(()),
            tail: Mutex::new(Some(recovered.tail)),
            state: Mutex::new(recovered.state),
            closing: AtomicBool::new(false),
            watchers: Mutex::default(),
            listed: broadcast::Sender::new(LIST_LAG),
            grown: watch::Sender::new(()),
            deleted: Mutex::default(),
            failed_repair: Mutex::new(None),
            _lock: lock,
        })
    }

    pub fn state(&self) -> State {
        self.state.lock().clone()
    }

    pub fn view(&self) -> View<'_> {
        View::repairing(&self.files, self)
    }

    /// Writes a group with one sync, and returns each commit's outcome.
    pub fn commit(&self, group: &mut [Prepared]) -> Vec<Result<()>> {
        let generation = self.state.lock().generation;
        let mut attempt = || match &mut *self.tail.lock() {
            Some(tail) => tail.commit(&self.files, &self.state, group),
            None => Err(Error::IndexDamaged("a repair has failed".into())),
        };
        // A commit meets damage only before it writes, so it is safe to try again.
        let outcomes = match attempt() {
            Err(error) if error.is_repairable() => self.repair(generation, &error).and_then(|()| attempt()),
            other => other,
        };
        outcomes.unwrap_or_else(|error| vec![Err(error); group.len()])
    }

    /// Repairs what an operation failed on. If files were replaced since it saw generation `seen`, its
    /// failure may be due to that alone, so nothing is done.
    pub fn repair(&self, seen: u64, error: &Error) -> Result<()> {
        let is_current = || self.state.lock().generation == seen;
        if is_current() {
            let _maintenance = self.maintenance.lock();
            if is_current() {
                return self.recover_from(error);
            }
        }
        Ok(())
    }

    /// The caller must hold the `maintenance` lock.
    pub fn recover_from(&self, error: &Error) -> Result<()> {
        let is_index = matches!(error, Error::IndexDamaged(_));
        if !is_index && disk::free_space(&self.files.log)? < REPAIR_SPACE {
            return Err(Error::Io(format!("a repair needs more free disk ({error})")));
        }
        let failed = self.failed_repair.lock().clone();
        if let Some((_, failure)) = failed.filter(|(when, _)| when.elapsed() < REPAIR_BACKOFF) {
            return Err(failure);
        }
        tracing::warn!("{error} Repairing it.");
        let outcome = self.recover(is_index, &mut |_| ());
        *self.failed_repair.lock() = outcome.clone().err().map(|failure| (Instant::now(), failure));
        outcome
    }

    /// Checks and repairs every file, as if the log were opened again. Commits wait meanwhile. The caller
    /// must hold the `maintenance` lock.
    pub fn recover(&self, rebuild: bool, progress: &mut dyn FnMut(Progress)) -> Result<()> {
        let mut tail = self.tail.lock();
        // Recovery would otherwise accept a failed write from the page cache.
        if let Some(tail) = tail.as_mut() {
            tail.roll_back()?;
        }
        // Recovery may replace the files that the tail has open, so the tail must not outlive a failure.
        let has_failed_before = tail.take().is_none();
        let old = self.state();
        let plan = Plan { index: Some(old.index), rebuild: rebuild || has_failed_before, thorough: true };
        let recovered = recovery::run(&self.files, plan, progress)?;
        *self.state.lock() = State {
            generation: old.generation + 1,
            recoveries: old.recoveries + 1,
            last_erasure: old.last_erasure,
            ..recovered.state
        };
        *tail = Some(recovered.tail);
        self.deleted.lock().clear();
        recovered.affected.into_iter().for_each(|stream| self.announce(stream, true));
        Ok(())
    }

    /// Tells the watchers that a stream, and perhaps its listing, has changed.
    pub fn announce(&self, stream: StreamId, is_listing_changed: bool) {
        if let Some(watchers) = self.watchers.lock().get(&stream) {
            watchers.send_replace(());
        }
        self.grown.send_replace(());
        if is_listing_changed {
            let _ = self.listed.send(stream);
        }
    }
}

impl Repair for Shared {
    fn repair(&self, seen: u64, error: &Error) -> Result<()> {
        Shared::repair(self, seen, error)
    }

    fn state(&self) -> State {
        Shared::state(self)
    }
}
