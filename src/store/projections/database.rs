//! sled, wrapped so that any failure in it, a panic included, is reported as a damaged index.

use std::{
    cell::Cell,
    fs::{self, File},
    panic::{self, AssertUnwindSafe},
    path::{Path, PathBuf},
    sync::{Once, OnceLock},
    time::{Duration, Instant},
};

use sled::IVec;

use super::layer::{Entry, Span};
use crate::store::{Error, Result, log::disk};

/// sled's default is 1 GiB. Decoded chunks have a cache of their own, so this one can be small.
pub const CACHE: u64 = 1 << 20;
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);
/// Exists while sled is opening. If damage makes it abort or hang, the next start does not try again.
const OPENING: &str = "opening";

pub struct Database {
    pub dir: PathBuf,
    /// A new database is created by its first write, so that a log opens on a full disk too.
    sled: OnceLock<sled::Db>,
}

impl Database {
    pub fn new(dir: PathBuf) -> Self {
        Self { dir, sled: OnceLock::new() }
    }

    pub fn open(dir: PathBuf, cache: u64) -> Result<Self> {
        let marker = dir.join(OPENING);
        File::create_new(&marker).map_err(|error| Error::IndexDamaged(error.to_string()))?;
        let sled = open_sled(&dir, cache)?;
        fs::remove_file(marker)?;
        Ok(Self { dir, sled: sled.into() })
    }

    pub fn get(&self, key: &[u8]) -> Result<Option<IVec>> {
        self.sled.get().map_or(Ok(None), |sled| guarded(|| sled.get(key)))
    }

    pub fn first(&self, span: &Span) -> Result<Option<Entry>> {
        let first = |sled: &sled::Db| sled.range(span.start.clone()..span.end.clone()).next().transpose();
        self.sled.get().map_or(Ok(None), |sled| guarded(|| first(sled)))
    }

    pub fn values(&self, prefix: &[u8]) -> Result<Vec<IVec>> {
        self.sled.get().map_or(Ok(Vec::new()), |sled| guarded(|| sled.scan_prefix(prefix).values().collect()))
    }

    #[cfg(test)]
    pub fn keys(&self) -> Vec<IVec> {
        self.sled.get().unwrap().iter().keys().map(Result::unwrap).collect()
    }

    /// Writes a batch atomically and durably. Only one thread at a time may call this.
    pub fn write(&self, batch: sled::Batch) -> Result<()> {
        let sled = match self.sled.get() {
            Some(sled) => sled,
            None => {
                // sled would also create the folders above, and so bring back a data folder that was removed.
                fs::create_dir(&self.dir)
                    .or_else(|error| if self.dir.is_dir() { Ok(()) } else { Err(error) })?;
                let created = open_sled(&self.dir, CACHE)?;
                disk::sync(&self.dir.join("conf"))?;
                self.dir.ancestors().take(2).try_for_each(disk::sync)?;
                self.sled.get_or_init(|| created)
            }
        };
        guarded(|| {
            sled.apply_batch(batch)?;
            // On Linux, sled's flush is `sync_file_range`, which does not survive a power cut.
            sled.flush()?;
            Ok(File::open(self.dir.join("db"))?.sync_data()?)
        })?;
        // sled frees old copies of pages only now and then, and an idle host would keep them.
        crossbeam_epoch::pin().flush();
        disk::crash_point();
        Ok(())
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        let _ = guarded(|| {
            drop(self.sled.take());
            Ok(())
        });
    }
}

fn open_sled(dir: &Path, cache: u64) -> Result<sled::Db> {
    // Without a flusher of its own, sled idles without waking.
    let config = sled::Config::new().path(dir).cache_capacity(cache).flush_every_ms(None);
    let began = Instant::now();
    loop {
        match guarded(|| config.open()) {
            // sled's own threads hold its lock for a moment after it was closed.
            Err(Error::IndexDamaged(why))
                if why.contains("could not acquire lock") && began.elapsed() < LOCK_TIMEOUT =>
            {
                std::thread::sleep(LOCK_TIMEOUT / 100);
            }
            opened => return opened,
        }
    }
}

/// Runs a call into sled, which panics on much of the damage that it meets. Such a panic is not printed.
fn guarded<T>(call: impl FnOnce() -> sled::Result<T>) -> Result<T> {
    thread_local!(static IN_SLED: Cell<bool> = const { Cell::new(false) });
    static QUIET_HOOK: Once = Once::new();
    if !std::thread::panicking() {
        QUIET_HOOK.call_once(|| {
            let report = panic::take_hook();
            panic::set_hook(Box::new(move |panic| {
                if !IN_SLED.get() {
                    report(panic);
                }
            }));
        });
    }
    IN_SLED.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(call));
    IN_SLED.set(false);
    match outcome {
        Ok(outcome) => outcome.map_err(|error| Error::IndexDamaged(error.to_string())),
        Err(_) => Err(Error::IndexDamaged("sled panicked".into())),
    }
}
