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
use rusqlite::{Connection, ErrorCode, Transaction};
use rustix::io::Errno;

use super::{Error, Result, tables};
use crate::store::{create_private, log::disk, sync};

const DATABASE: &str = "index.sqlite";
const SEAL: &str = "seal";
const COPY: &str = "copy.sqlite";
/// The index grows only while this much disk, and its own size, is free beyond the log's reserve. One write can
/// make FTS5 merge, and so copy, most of the file.
const MARGIN: u64 = 256 << 20;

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
    /// Bytes of free disk below which the log refuses new work.
    pub reserve: u64,
    /// The spare space that a new index needs. It rises when a build runs out, so that each search does not repeat it.
    needed_to_build: u64,
    pub is_closed: bool,
}

impl IndexFile {
    pub fn of(log: &Path) -> Arc<Mutex<Self>> {
        let folder = log.join("search");
        let new = || Self {
            folder: folder.clone(),
            generation: 0,
            trusted: None,
            writes: 0,
            reserve: 0,
            needed_to_build: 0,
            is_closed: false,
        };
        FILES.lock().entry(folder.clone()).or_insert_with(|| Arc::new(Mutex::new(new()))).clone()
    }

    /// Only damage discards the index. Other errors, such as a lack of memory, may pass.
    pub fn read<T>(&mut self, read: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        let outcome = read(&self.open()?);
        match outcome.as_ref().map_err(rusqlite::Error::sqlite_error_code) {
            Err(Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)) => {
                return self.discard_on_failure(|_| Ok(outcome?));
            }
            // The next use compares the checksum, in case the cause is damage that SQLite did not recognise.
            Err(_) if self.folder.join(SEAL).exists() => self.trusted = None,
            _ => {}
        }
        Ok(outcome?)
    }

    pub fn write(&mut self, write: impl FnOnce(&Transaction) -> rusqlite::Result<()>) -> Result<()> {
        let mut database = self.open()?;
        self.discard_on_failure(|file| {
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
        if self.is_intact()? {
            return Ok(());
        }
        self.discard()?;
        if !self.has_room()? || self.spare_space()? < self.needed_to_build {
            return Err(Error::DiskFull);
        }
        self.discard_on_failure(|file| {
            create_private(&file.folder)?;
            tables::create(&file.connect()?)?;
            file.trusted = Some(file.stamp()?);
            Ok(())
        })
    }

    /// Fails only if the process is short of memory or descriptors, which says nothing about the file.
    pub fn is_intact(&mut self) -> io::Result<bool> {
        let check = || -> io::Result<_> {
            let stamp = self.stamp()?;
            let is_intact =
                self.trusted == Some(stamp) || fs::read(self.folder.join(SEAL))? == self.checksum()?;
            Ok(is_intact.then_some(stamp))
        };
        self.trusted = match check() {
            Err(error) if is_shortage(&error) => return Err(error),
            checked => checked.ok().flatten(),
        };
        Ok(self.trusted.is_some())
    }

    pub fn seal(&mut self) -> io::Result<()> {
        let seal = self.folder.join(SEAL);
        if seal.exists() || !self.is_intact()? {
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

    /// The free disk beyond the log's reserve.
    pub fn spare_space(&self) -> io::Result<u64> {
        Ok(disk::free_space(self.folder.parent().unwrap_or(&self.folder))?.saturating_sub(self.reserve))
    }

    pub fn has_room(&self) -> io::Result<bool> {
        Ok(self.spare_space()? >= self.size().max(MARGIN))
    }

    /// Gives back the space of a first build that does not fit on the disk.
    pub fn abandon_build(&mut self) -> io::Result<()> {
        self.discard()?;
        self.needed_to_build = self.spare_space()?.saturating_add(MARGIN);
        Ok(())
    }

    /// Without a journal, a failed write can leave the file in any state.
    fn discard_on_failure<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        work(self).inspect_err(|error| {
            tracing::warn!("{error} The index will be built again.");
            let _ = self.discard();
        })
    }

    fn open(&mut self) -> Result<Connection> {
        if !self.is_intact()? {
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

fn is_shortage(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::MFILE | Errno::NFILE | Errno::NOMEM))
}
