//! File operations that survive a power cut, and the lock on a data folder.

use std::{
    fs::{self, File, TryLockError},
    io::{self, ErrorKind, Write},
    os::unix::fs::{DirBuilderExt, FileExt},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use crate::store::{Error, Result, flush};

pub const LOCK: &str = "lock";
const LOCK_TIMEOUT: Duration = Duration::from_secs(1);
/// The unit in which a disk loses data.
pub const PAGE: usize = 4096;

/// Takes the data folder for this process, until the returned file is closed.
pub fn lock(data_dir: &Path) -> Result<File> {
    let lock = File::create(data_dir.join(LOCK))?;
    // A child that a killed host had just forked holds the lock for a moment.
    let began = Instant::now();
    loop {
        match lock.try_lock() {
            Ok(()) => return Ok(lock),
            Err(TryLockError::Error(error)) => return Err(error.into()),
            Err(_) if began.elapsed() >= LOCK_TIMEOUT => return Err(Error::Locked(data_dir.into())),
            Err(_) => std::thread::sleep(LOCK_TIMEOUT / 50),
        }
    }
}

/// Replaces a file atomically and durably. Only its owner can read the new file.
pub fn write_durably(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let dir = path.parent().ok_or(ErrorKind::InvalidInput)?;
    let mut file = tempfile::NamedTempFile::new_in(dir)?;
    file.write_all(bytes)?;
    flush::data(file.as_file())?;
    crash_point();
    file.persist(path)?;
    sync(dir)
}

/// Removes the temporary files that a crash in [`write_durably`] left in a folder.
pub fn remove_temporary_files(dir: &Path) -> io::Result<()> {
    let is_temporary = |path: &&PathBuf| file_name(path).starts_with(".tmp");
    list(dir)?.iter().filter(is_temporary).try_for_each(|path| remove(path))
}

/// Removes a file or a whole folder durably, if it exists.
pub fn remove(path: &Path) -> io::Result<()> {
    match if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.and_then(|()| path.parent().map_or(Ok(()), sync)),
    }
}

/// Creates a folder, and those above it, for its owner only.
pub fn create_private(dir: &Path) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(dir)
}

pub fn sync(path: &Path) -> io::Result<()> {
    flush::all(&File::open(path)?)?;
    crash_point();
    Ok(())
}

/// The entries of a folder, sorted by name. A missing folder has none.
pub fn list(dir: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = match fs::read_dir(dir) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        entries => entries?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?,
    };
    paths.sort();
    Ok(paths)
}

pub fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// Reads a file that may be damaged. A missing file is empty, and a bad sector reads as zeros.
pub fn read_tolerantly(path: &Path) -> io::Result<Vec<u8>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) if is_bad_sector(&error) => {
            let file = File::open(path)?;
            let mut bytes = vec![0; file.metadata()?.len() as usize];
            for (page, offset) in bytes.chunks_mut(PAGE).zip((0..).step_by(PAGE)) {
                let _ = file.read_exact_at(page, offset);
            }
            Ok(bytes)
        }
        other => other,
    }
}

pub fn is_bad_sector(error: &io::Error) -> bool {
    rustix::io::Errno::from_io_error(error) == Some(rustix::io::Errno::IO)
}

/// The total length of a file, or of the files under a folder. Files that vanish meanwhile count as empty.
pub fn size(path: &Path) -> u64 {
    if path.is_dir() {
        list(path).unwrap_or_default().iter().map(|entry| size(entry)).sum()
    } else {
        path.metadata().map_or(0, |file| file.len())
    }
}

/// The bytes that this user may still write to the disk that holds `path`.
pub fn free_space(path: &Path) -> io::Result<u64> {
    #[cfg(test)]
    if let Some(pretended) = FREE_SPACE.get() {
        return Ok(pretended);
    }
    let disk = rustix::fs::statvfs(path)?;
    Ok(disk.f_bavail.saturating_mul(disk.f_frsize))
}

#[cfg(test)]
thread_local! {
    pub static AT_CRASH_POINT: std::cell::Cell<Option<Box<dyn FnMut()>>> = const { std::cell::Cell::new(None) };
    pub static FREE_SPACE: std::cell::Cell<Option<u64>> = const { std::cell::Cell::new(None) };
}

/// Marks a moment at which the files have just changed. Tests copy the folder here, to try a crash.
pub fn crash_point() {
    #[cfg(test)]
    if let Some(mut hook) = AT_CRASH_POINT.take() {
        hook();
        AT_CRASH_POINT.set(Some(hook));
    }
}
