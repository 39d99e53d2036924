//! sled, wrapped so that any failure in it, a panic included, is reported as a damaged index.

use std::{
    cell::Cell,
    fs::{self, File},
    io::ErrorKind,
    panic::{self, AssertUnwindSafe},
    path::{Path, PathBuf},
    sync::{Once, OnceLock},
    time::{Duration, Instant},
};

use sled::IVec;

use super::layer::{Entry, Span};
use crate::store::{Error, Result, flush, log::disk};

/// sled's default is 1 GiB. Decoded chunks have a cache of their own, so this one can be small.
const CACHE: u64 = 1 << 20;
/// A log of format 1 is read row by row.
const ORIGINAL_CACHE: u64 = 16 << 20;
const LOCK_TIMEOUT: Duration = Duration::from_secs(10);
const LOCK_RETRY_DELAY: Duration = Duration::from_millis(20);
/// Exists during the opening and the first reads. If damage makes it abort or hang, the next start does not
/// try again.
const OPENING: &str = "opening";

pub struct Database {
    pub dir: PathBuf,
    /// A new database is created by its first write, so that a log opens on a full disk too.
    sled: OnceLock<sled::Db>,
    /// Whether it is a log of format 1, where a failure of the system must not be taken for lost events.
    is_original: bool,
}

impl Database {
    pub fn new(dir: PathBuf) -> Self {
        Self { dir, sled: OnceLock::new(), is_original: false }
    }

    /// Opens an index. Call [`finish_opening`](Self::finish_opening) after the first reads.
    pub fn open(dir: PathBuf) -> Result<Self> {
        File::create_new(dir.join(OPENING)).map_err(|error| Error::IndexDamaged(error.to_string()))?;
        let sled = open_sled(&dir, CACHE).map_err(as_damage)?;
        Ok(Self { dir, sled: sled.into(), is_original: false })
    }

    pub fn finish_opening(&self) -> Result<()> {
        Ok(fs::remove_file(self.dir.join(OPENING))?)
    }

    /// Opens the database of a log of format 1.
    pub fn open_original(dir: PathBuf) -> Result<Self> {
        let sled = open_sled(&dir, ORIGINAL_CACHE)?;
        Ok(Self { dir, sled: sled.into(), is_original: true })
    }

    pub fn get(&self, key: &[u8]) -> Result<Option<IVec>> {
        self.read(|sled| sled.get(key))
    }

    pub fn first(&self, span: &Span) -> Result<Option<Entry>> {
        self.read(|sled| sled.range(span.start.clone()..span.end.clone()).next().transpose())
    }

    pub fn values(&self, prefix: &[u8]) -> Result<Vec<IVec>> {
        self.read(|sled| sled.scan_prefix(prefix).values().collect::<sled::Result<Vec<IVec>>>())
    }

    fn read<T: Default>(&self, read: impl FnOnce(&sled::Db) -> sled::Result<T>) -> Result<T> {
        let Some(sled) = self.sled.get() else { return Ok(T::default()) };
        guarded(|| read(sled)).map_err(|error| if self.is_original { error } else { as_damage(error) })
    }

    #[cfg(test)]
    pub fn keys(&self) -> Vec<IVec> {
        self.sled.get().unwrap().iter().keys().map(Result::unwrap).collect()
    }

    /// Writes a batch atomically and durably. Only one thread at a time may call this.
    ///
    /// `new_keys` are the batch's unused keys that get large values, in ascending order. They are first given
    /// empty values, because sled rewrites every value of a page that it splits, which tripled the file.
    pub fn write(&self, new_keys: impl Iterator<Item = Vec<u8>>, batch: sled::Batch) -> Result<()> {
        let sled = match self.sled.get() {
            Some(sled) => sled,
            None => {
                // sled would also create the folders above, and so bring back a data folder that was removed.
                fs::create_dir(&self.dir)
                    .or_else(|error| if self.dir.is_dir() { Ok(()) } else { Err(error) })?;
                let created = open_sled(&self.dir, CACHE).map_err(as_damage)?;
                disk::sync(&self.dir.join("conf"))?;
                self.dir.ancestors().take(2).try_for_each(disk::sync)?;
                self.sled.get_or_init(|| created)
            }
        };
        guarded(|| {
            for key in new_keys {
                sled.insert(key, IVec::default())?;
            }
            sled.apply_batch(batch)?;
            // On Linux, sled's flush is `sync_file_range`, which does not survive a power cut.
            sled.flush()?;
            Ok(flush::data(&File::open(self.dir.join("db"))?)?)
        })
        .map_err(as_damage)?;
        // sled frees old pages and reuses their space only after a few collections, which an idle host never
        // runs.
        (0..4).for_each(|_| crossbeam_epoch::pin().flush());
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
                std::thread::sleep(LOCK_RETRY_DELAY);
            }
            opened => return opened,
        }
    }
}

/// An I/O error sticks to an open sled, so an index that has met one must be replaced too.
fn as_damage(error: Error) -> Error {
    if let Error::Io(what) = error { Error::IndexDamaged(what) } else { error }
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
        Ok(Err(sled::Error::Io(error)))
            if error.raw_os_error().is_some() && error.kind() != ErrorKind::NotFound =>
        {
            Err(error.into())
        }
        Ok(outcome) => outcome.map_err(|error| Error::IndexDamaged(error.to_string())),
        Err(_) => Err(Error::IndexDamaged("sled panicked".into())),
    }
}
