//! Makes a file's bytes durable, as far as its file system allows.
//!
//! On macOS the standard library syncs with `F_FULLFSYNC`, which network volumes refuse. They do take `fsync`.

use std::{fs::File, io};

use rustix::io::Errno;

/// Use this in place of `File::sync_all`.
pub fn all(file: &File) -> io::Result<()> {
    or_fsync(file, file.sync_all())
}

/// Use this in place of `File::sync_data`.
pub fn data(file: &File) -> io::Result<()> {
    or_fsync(file, file.sync_data())
}

/// Whether an error is one of those with which file systems refuse an operation or a flag that they lack.
pub fn is_unsupported(error: Errno) -> bool {
    [Errno::NOTSUP, Errno::OPNOTSUPP, Errno::INVAL, Errno::NOTTY, Errno::NOSYS].contains(&error)
}

/// A sync that really failed is never repeated: the second would succeed although the bytes are lost.
fn or_fsync(file: &File, synced: io::Result<()>) -> io::Result<()> {
    match synced {
        Err(error) if Errno::from_io_error(&error).is_some_and(is_unsupported) => {
            Ok(rustix::io::retry_on_intr(|| rustix::fs::fsync(file))?)
        }
        other => other,
    }
}

#[test]
fn only_a_sync_that_the_file_system_lacks_falls_back_to_fsync() {
    let file = tempfile::tempfile().unwrap();
    let outcomes =
        [Errno::NOTSUP, Errno::IO, Errno::NOSPC].map(|error| or_fsync(&file, Err(error.into())).is_ok());
    assert_eq!(outcomes, [true, false, false]);
}
