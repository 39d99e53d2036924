//! The index's SQLite file: opening it, noticing damage, and replacing it.
//!
//! SQLite has no checksums, so a damaged file could give wrong results without an error. The file is therefore
//! sealed after it is written, by a second file that has its CRC-32. A file that this process did not write last is
//! used only if it matches its seal. That also covers a crash in the middle of a write, so SQLite runs without a
//! journal and without syncs, which would slow the log's own.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, BufRead, BufReader, ErrorKind},
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use parking_lot::Mutex;
use rusqlite::{Connection, Transaction};

use super::{Error, Result, tables};
use crate::store::{create_private, log::disk, sync};

const DATABASE: &str = "index.sqlite";
const SEAL: &str = "seal";
const COPY: &str = "copy.sqlite";

/// Searches and the log's compaction reach an index separately, and must share its lock.
static FILES: Mutex<BTreeMap<PathBuf, Arc<Mutex<IndexFile>>>> = Mutex::new(BTreeMap::new());

/// Holds no connection between uses, and so no memory.
pub struct IndexFile {
    folder: PathBuf,
    /// Rises when anything is erased or discarded. Text that was read from the log before that must not be written.
    pub generation: u64,
    /// The file's modification time and size when it was last known to be intact.
    trusted: Option<(SystemTime, u64)>,
    /// How many transactions this process has written.
    pub writes: u64,
}

impl IndexFile {
    pub fn of(log: &Path) -> Arc<Mutex<Self>> {
        let folder = log.join("search");
        let new = || Self { folder: folder.clone(), generation: 0, trusted: None, writes: 0 };
        FILES.lock().entry(folder.clone()).or_insert_with(|| Arc::new(Mutex::new(new()))).clone()
    }

    pub fn read<T>(&mut self, read: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        self.discard_on_failure(|file| Ok(read(&file.open()?)?))
    }

    pub fn write(&mut self, write: impl FnOnce(&Transaction) -> rusqlite::Result<()>) -> Result<()> {
        self.discard_on_failure(|file| {
            let mut database = file.open()?;
            file.unseal()?;
            let transaction = database.transaction()?;
            write(&transaction)?;
            transaction.commit()?;
            file.trusted = Some(file.stamp()?);
            Ok(())
        })
    }

    /// Starts an empty index, unless there is an intact one.
    pub fn ensure_intact(&mut self) -> Result<()> {
        if self.is_intact() {
            return Ok(());
        }
        self.discard_on_failure(|file| {
            file.discard()?;
            create_private(&file.folder)?;
            tables::create(&file.connect()?)?;
            file.trusted = Some(file.stamp()?);
            Ok(())
        })
    }

    pub fn is_intact(&mut self) -> bool {
        let Ok(stamp) = self.stamp() else { return false };
        let matches_seal = || Some(fs::read(self.folder.join(SEAL)).ok()? == self.checksum().ok()?);
        let is_intact = self.trusted == Some(stamp) || matches_seal() == Some(true);
        self.trusted = is_intact.then_some(stamp);
        is_intact
    }

    pub fn seal(&mut self) -> io::Result<()> {
        let seal = self.folder.join(SEAL);
        if !self.is_intact() || seal.exists() {
            return Ok(());
        }
        fs::write(seal, self.checksum()?)
    }

    /// Replaces the file by a copy of its rows, which has nothing of the rows that were deleted.
    pub fn vacuum(&mut self) -> Result<()> {
        let copy = self.folder.join(COPY);
        let name = copy.as_os_str().as_encoded_bytes();
        self.open()?.execute("vacuum into cast(?1 as text)", [name])?;
        self.unseal()?;
        fs::rename(copy, self.folder.join(DATABASE))?;
        self.trusted = Some(self.stamp()?);
        self.seal()?;
        Ok(sync(&self.folder)?)
    }

    pub fn discard(&mut self) -> io::Result<()> {
        self.generation += 1;
        self.trusted = None;
        match fs::remove_dir_all(&self.folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            // Damage may have left a file in the folder's place.
            Err(error) if error.kind() == ErrorKind::NotADirectory => fs::remove_file(&self.folder),
            removed => removed.and_then(|()| self.folder.parent().map_or(Ok(()), sync)),
        }
    }

    pub fn size(&self) -> u64 {
        self.trusted.map_or(0, |(_, size)| size)
    }

    pub fn free_space(&self) -> io::Result<u64> {
        disk::free_space(self.folder.parent().unwrap_or(&self.folder))
    }

    /// Without a journal, a failed write can leave the file in any state.
    fn discard_on_failure<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        work(self).inspect_err(|error| {
            tracing::warn!("{error} The index will be built again.");
            let _ = self.discard();
        })
    }

    fn open(&mut self) -> Result<Connection> {
        if !self.is_intact() {
            return Err(Error::Index("its file was changed or removed".into()));
        }
        self.connect()
    }

    fn connect(&self) -> Result<Connection> {
        let database = Connection::open(self.folder.join(DATABASE))?;
        database.execute_batch(
            "pragma journal_mode = off; pragma synchronous = off; pragma temp_store = memory",
        )?;
        Ok(database)
    }

    fn unseal(&mut self) -> io::Result<()> {
        self.writes += 1;
        match fs::remove_file(self.folder.join(SEAL)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed,
        }
    }

    fn stamp(&self) -> io::Result<(SystemTime, u64)> {
        let metadata = fs::metadata(self.folder.join(DATABASE))?;
        Ok((metadata.modified()?, metadata.len()))
    }

    fn checksum(&self) -> io::Result<[u8; 4]> {
        let mut file = BufReader::with_capacity(256 << 10, File::open(self.folder.join(DATABASE))?);
        let mut hasher = crc32fast::Hasher::new();
        loop {
            let bytes = file.fill_buf()?;
            let length = bytes.len();
            if length == 0 {
                return Ok(hasher.finalize().to_be_bytes());
            }
            hasher.update(bytes);
            file.consume(length);
        }
    }
}
