//! sled, made to survive a power cut.

use std::{
    cell::Cell,
    fs::{self, File, TryLockError},
    io::Write,
    os::unix::fs::{DirBuilderExt, FileExt},
    panic::{self, AssertUnwindSafe},
    path::{Path, PathBuf},
    sync::Once,
    time::{Duration, Instant},
};

use uuid::Uuid;

use crate::store::{
    Error, Result, codec,
    projections::keys::{Key, Table},
};

/// The version of everything under `log/`.
pub const FORMAT: u8 = 1;
/// sled keeps a page above a quarter of a segment in a file that it never syncs. Values of 16 KiB
/// make such pages; values of this size do not.
pub const MAX_VALUE: usize = 4096;
/// sled's default is 1 GiB.
pub const CACHE: u64 = 32 << 20;
/// For reading the log through once. A page in memory takes about three times what sled counts for it.
pub const READING_CACHE: u64 = 2 << 20;
/// A collection frees up to 512 objects, and a row leaves two or three.
const ROWS_A_COLLECTION: usize = 128;

pub const LOCK: &str = "lock";
const LOCK_TIMEOUT: Duration = Duration::from_secs(1);

/// A value to write, or `None` to remove the key.
pub type Row = (Key, Option<Vec<u8>>);

pub struct Disk {
    dir: PathBuf,
    cache: u64,
    /// The database and a second handle to its file. `None` from a failed write until it is reopened.
    open: Option<(sled::Db, File)>,
    /// Holds the last position that was synced. sled takes damage near its end for a write that a crash
    /// cut short, and drops all from there on in silence.
    witness: File,
    _lock: File,
}

/// A plain file, because sled cannot be opened without changing it.
pub fn format_file(data_dir: &Path) -> PathBuf {
    data_dir.join("log/format")
}

impl Disk {
    pub fn open(data_dir: &Path, cache: u64) -> Result<Self> {
        let log = data_dir.join("log");
        create_private(&log)?;
        let lock = File::create(data_dir.join(LOCK))?;
        // A child that a killed host had just forked holds the lock for a moment.
        let began = Instant::now();
        while matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) && began.elapsed() < LOCK_TIMEOUT {
            std::thread::sleep(LOCK_TIMEOUT / 50);
        }
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Error::Locked(data_dir.into()),
            TryLockError::Error(error) => error.into(),
        })?;

        let format = format_file(data_dir);
        if !format.exists() {
            write_durably(&format, format!("{FORMAT}\n").as_bytes())?;
            sync(data_dir)?;
        }
        match fs::read_to_string(format)?.trim() {
            known if known == FORMAT.to_string() => {}
            other => return Err(Error::UnknownFormat(other.into())),
        }
        let witness =
            File::options().read(true).write(true).create(true).truncate(false).open(log.join("reached"))?;
        let mut disk = Self { dir: log.join("sled"), cache, open: None, witness, _lock: lock };
        disk.reopen()?;
        Ok(disk)
    }

    /// A write error sticks to a sled database until it is opened again.
    pub fn reopen(&mut self) -> Result<()> {
        if self.open.is_none() {
            // With no flusher of its own, sled reaches the disk only in commits, and idles without waking.
            let config = sled::Config::new().path(&self.dir).cache_capacity(self.cache).flush_every_ms(None);
            let db = recover(&config)?;
            // Opening holds the table of pages twice, and glibc would keep the memory of the first.
            #[cfg(target_env = "gnu")]
            // SAFETY: it takes no pointer, and locks each heap that it trims.
            unsafe {
                libc::malloc_trim(0)
            };
            // What recovery found may be in the page cache only, and is about to be shown.
            db.flush()?;
            for entry in fs::read_dir(&self.dir)? {
                sync(&entry?.path())?;
            }
            self.dir.ancestors().take(2).try_for_each(sync)?;
            self.open = Some((db, File::open(self.dir.join("db"))?));
        }
        Ok(())
    }

    pub fn db(&self) -> Result<&sled::Db> {
        self.open.as_ref().map(|(db, _)| db).ok_or_else(closed)
    }

    /// Writes all of `rows` or none. After an error, which of the two is unknown.
    pub fn write(&mut self, rows: Vec<Row>) -> Result<()> {
        let mut batch = sled::Batch::default();
        let count = rows.len();
        for (key, value) in rows {
            match value {
                Some(value) => batch.insert(key.as_ref(), value),
                None => batch.remove(key.as_ref()),
            }
        }
        let (db, file) = self.open.take().ok_or_else(closed)?;
        db.apply_batch(batch)?;
        // On Linux, sled's flush is `sync_file_range`, which a power cut does not respect.
        db.flush()?;
        file.sync_data()?;
        self.open = Some((db, file));
        // sled frees only so many old copies of pages for each batch, so large batches would pile them up without end.
        (0..count / ROWS_A_COLLECTION).for_each(|_| crossbeam_epoch::pin().flush());
        Ok(())
    }

    /// It is not synced, so it may fall behind but is never ahead.
    pub fn witness(&self, position: u64) {
        let _ = self.witness.write_all_at(&position.to_be_bytes(), 0);
    }

    pub fn witnessed(&self) -> u64 {
        let mut position = [0; 8];
        self.witness.read_exact_at(&mut position, 0).map_or(0, |()| u64::from_be_bytes(position))
    }

    /// Leaves the disk as a failed write does.
    #[cfg(test)]
    pub fn fail(&mut self) {
        self.open = None;
    }

    pub fn epoch(&mut self) -> Result<Uuid> {
        if let Some(epoch) = self.db()?.get(Table::Epoch.key())? {
            return Ok(codec::decode(&epoch)?);
        }
        let epoch = Uuid::new_v4();
        self.write(vec![(Table::Epoch.key(), Some(codec::encode(&epoch)?))])?;
        Ok(epoch)
    }
}

/// Opens the database. sled panics on some damage that it meets while it recovers, which is reported as damage.
fn recover(config: &sled::Config) -> Result<sled::Db> {
    thread_local!(static RECOVERING: Cell<bool> = const { Cell::new(false) });
    static QUIET_HOOK: Once = Once::new();
    QUIET_HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !RECOVERING.get() {
                report(panic);
            }
        }));
    });
    RECOVERING.set(true);
    let opened = panic::catch_unwind(AssertUnwindSafe(|| config.open()));
    RECOVERING.set(false);
    match opened {
        Err(_) | Ok(Err(sled::Error::Corruption { .. })) => {
            Err(Error::Damaged("its database does not open, so no position in it can be read".into()))
        }
        Ok(opened) => Ok(opened?),
    }
}

fn closed() -> Error {
    Error::Io("a write failed, and it has yet to be reopened".into())
}

/// Replaces a file so that it is owner-only, never seen half written, and there after a power cut.
pub fn write_durably(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let dir = path.parent().ok_or(std::io::ErrorKind::InvalidInput)?;
    let mut file = tempfile::NamedTempFile::new_in(dir)?;
    file.write_all(bytes)?;
    file.as_file().sync_data()?;
    file.persist(path)?;
    sync(dir)
}

/// Creates a folder, and those above it, for its owner only.
pub fn create_private(dir: &Path) -> std::io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(dir)
}

pub fn sync(path: &Path) -> std::io::Result<()> {
    File::open(path)?.sync_all()
}
