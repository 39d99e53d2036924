//! Blocking file operations that the parts of a local workspace share.

use std::{
    ffi::OsStr,
    fmt,
    fs::File,
    io::{self, Read},
};

use cap_std::fs::{Dir, Metadata, MetadataExt, OpenOptions, OpenOptionsExt};
use rustix::fs::{OFlags, RenameFlags};

use crate::events::{Digest, Sha256};

/// Opens a regular file. The open is non-blocking, because opening a FIFO could otherwise hang.
pub(super) fn open_file(dir: &Dir, path: impl AsRef<std::path::Path>) -> io::Result<File> {
    let file = dir
        .open_with(path, OpenOptions::new().read(true).custom_flags(OFlags::NONBLOCK.bits() as i32))?
        .into_std();
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("it is not a regular file")) }
}

pub(super) fn rename_new(from: &Dir, old: &OsStr, to: &Dir, new: &OsStr) -> io::Result<()> {
    match rustix::fs::renameat_with(from, old, to, new, RenameFlags::NOREPLACE) {
        // Some network file systems lack the flag.
        Err(rustix::io::Errno::INVAL) if to.symlink_metadata(new).is_err() => from.rename(old, to, new),
        renamed => Ok(renamed?),
    }
}

pub(super) fn sync(dir: &Dir) -> io::Result<()> {
    dir.open(".")?.sync_all()
}

pub(super) fn digest(mut file: File) -> io::Result<Digest> {
    let mut hash = Sha256::default();
    let mut buffer = vec![0; 256 << 10];
    while let read @ 1.. = file.read(&mut buffer)? {
        hash.update(&buffer[..read]);
    }
    Ok(hash.finish())
}

/// Identifies a state of a file. The change time moves on any write, and on replacement or removal.
#[derive(PartialEq)]
pub(super) struct Version {
    inode: u64,
    pub size: u64,
    pub mode: u32,
    changed: (i64, i64),
}

impl Version {
    pub fn of(file: &File) -> io::Result<Self> {
        Ok(Self::from(&Metadata::from_file(file)?))
    }
}

impl From<&Metadata> for Version {
    fn from(it: &Metadata) -> Self {
        Self {
            inode: it.ino(),
            size: it.len(),
            mode: it.mode() & 0o777,
            changed: (it.ctime(), it.ctime_nsec()),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, to: &mut fmt::Formatter) -> fmt::Result {
        let Self { inode, size, changed: (seconds, nanos), .. } = self;
        write!(to, "{inode:x}-{size:x}-{seconds:x}-{nanos:x}")
    }
}
