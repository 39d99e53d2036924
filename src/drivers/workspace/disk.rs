//! Blocking file operations that the parts of a local workspace share.

use std::{
    ffi::OsStr,
    fmt,
    fs::File,
    io::{self, Read},
};

use cap_std::fs::{Dir, Metadata, MetadataExt, OpenOptions, OpenOptionsExt};
use rustix::fs::{OFlags, RenameFlags};

use crate::{
    events::{Digest, Sha256},
    store::flush,
};

/// Opens a regular file. The open is non-blocking, because opening a FIFO could otherwise hang.
pub(super) fn open_file(dir: &Dir, path: impl AsRef<std::path::Path>) -> io::Result<File> {
    let file = dir
        .open_with(path, OpenOptions::new().read(true).custom_flags(OFlags::NONBLOCK.bits() as i32))?
        .into_std();
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("it is not a regular file")) }
}

pub(super) fn rename_new(from: &Dir, old: &OsStr, to: &Dir, new: &OsStr) -> io::Result<()> {
    match rustix::fs::renameat_with(from, old, to, new, RenameFlags::NOREPLACE) {
        Err(error) if flush::is_unsupported(error) => rename_if_absent(from, old, to, new),
        renamed => Ok(renamed?),
    }
}

/// For network file systems, which lack an exclusive rename.
fn rename_if_absent(from: &Dir, old: &OsStr, to: &Dir, new: &OsStr) -> io::Result<()> {
    match to.symlink_metadata(new) {
        Ok(_) => Err(rustix::io::Errno::EXIST.into()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => from.rename(old, to, new),
        Err(error) => Err(error),
    }
}

pub(super) fn sync(dir: &Dir) -> io::Result<()> {
    flush::all(&dir.open(".")?.into_std())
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

#[test]
fn without_an_exclusive_rename_an_existing_file_is_still_kept() {
    let folder = tempfile::tempdir().unwrap();
    let dir = Dir::open_ambient_dir(folder.path(), cap_std::ambient_authority()).unwrap();
    dir.write("draft", "new").unwrap();
    dir.write("taken", "old").unwrap();
    let rename =
        |to: &str| rename_if_absent(&dir, "draft".as_ref(), &dir, to.as_ref()).map_err(|it| it.kind());
    assert_eq!([rename("taken"), rename("free")], [Err(io::ErrorKind::AlreadyExists), Ok(())]);
    assert_eq!(["taken", "free"].map(|name| dir.read_to_string(name).unwrap()), ["old", "new"]);
}
