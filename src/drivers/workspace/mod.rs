//! The interface to a local or remote workspace: its files, and running programs such as git, shells and
//! agents in it. Paths are relative, and cannot lead outside the workspace.

mod confine;
mod disk;
mod finder;
mod listing;
mod local;
mod paging;
mod parents;
mod program;
pub mod remote;
pub mod staging;
pub mod text;

use std::{
    ffi::OsString,
    io::{self, ErrorKind},
    sync::Arc,
};

use async_trait::async_trait;
use uuid::Uuid;

use crate::{
    drivers::ssh::Link,
    events::Digest,
    protocol::{Code, Failure, files::*},
};
pub use {
    local::Local,
    parents::with_parents,
    program::{Finished, Program},
};

pub type Result<T = ()> = std::result::Result<T, Failure>;

#[async_trait]
pub trait Workspace: Send + Sync {
    /// The absolute path on the machine that has the files.
    fn root(&self) -> &str;

    /// The SSH link to that machine, or `None` on the host.
    fn link(&self) -> Option<&Arc<Link>>;

    /// Whether a path is, or is inside, something that controllers may not reach.
    fn hides(&self, path: &str) -> bool;

    /// Prepares to run `argv` in the workspace. An empty `argv` means the login shell.
    async fn program(&self, argv: Vec<OsString>) -> Result<Program>;

    async fn list(&self, path: &str, after: Option<String>) -> Result<FolderPage>;
    async fn stat(&self, path: &str) -> Result<FileEntry>;
    async fn find(&self, query: String) -> Result<Vec<String>>;
    async fn open(&self, path: &str) -> Result<Arc<dyn Source>>;
    async fn create(&self, path: &str, folder: bool) -> Result;
    async fn rename(&self, from: &str, to: &str) -> Result;
    async fn delete(&self, path: &str, recursive: bool) -> Result;

    /// Fails unless a file of this size could be put at `path` now.
    async fn check_target(&self, path: &str, size: u64, overwrite: bool) -> Result;
    /// Writes bytes to a part. A write at offset 0 creates it.
    async fn write_part(&self, part: &Part, offset: u64, bytes: bytes::Bytes) -> Result;
    /// Makes what has been written durable.
    async fn sync_part(&self, part: &Part) -> Result;
    async fn digest_part(&self, part: &Part) -> Result<Digest>;
    async fn digest(&self, path: &str) -> Result<Digest>;
    /// Durably replaces the target with the part. The target keeps its mode and its hard links.
    async fn place_part(&self, part: &Part, over: Replacing) -> Result;
    /// Removes a part. If placing it was interrupted while updating hard links, that is finished first.
    async fn remove_part(&self, part: &Part) -> Result;
}

/// A file opened for reading.
#[async_trait]
pub trait Source: Send + Sync {
    fn size(&self) -> u64;
    /// The permission bits.
    fn mode(&self) -> u32;
    fn version(&self) -> String;
    /// Reads up to `length` bytes. Fails with `changed` if the file has changed since it was opened.
    async fn read(self: Arc<Self>, offset: u64, length: usize) -> Result<Vec<u8>>;
}

/// A partly written file, kept in a [staging] folder beside its target.
#[derive(Clone)]
pub struct Part {
    pub target: String,
    pub id: Uuid,
    /// The permission bits for a new file. A file that is replaced keeps its own.
    pub mode: Option<u32>,
}

/// Which existing file a part may replace.
#[derive(Clone, Copy)]
pub enum Replacing {
    Nothing,
    Anything,
    /// The file with this SHA-256.
    Only(Digest),
}

/// Whether a path is, or is inside, the staging folder of a part.
fn is_staged(path: &str) -> bool {
    path.split('/').any(|name| staging::id_of(name).is_some())
}

/// Normalises `path` by removing empty and `.` components. Fails if it could lead outside the workspace.
pub fn relative(path: &str) -> Result<String> {
    let parts: Vec<_> = path.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    if path.len() > 4096 || path.contains('\0') {
        Err(Code::BadRequest.because("A path is at most 4,096 bytes, with no NUL in it."))
    } else if path.starts_with('/') || parts.contains(&"..") {
        Err(outside(path))
    } else {
        Ok(parts.join("/"))
    }
}

fn outside(path: &str) -> Failure {
    Code::Forbidden.because(format!("{path:?} leads outside the workspace."))
}

pub fn changed(path: &str) -> Failure {
    Code::Changed.because(format!("{path:?} has changed since it was read."))
}

/// Converts an I/O error to a failure for the user. `machine` names the machine that has the file.
fn io_failure(machine: &str, path: &str, error: io::Error) -> Failure {
    match error.kind() {
        _ if error.get_ref().is_some_and(|inner| inner.is::<Failure>()) => error.downcast().unwrap_or_else(|error| Code::Internal.because(error)),
        // cap-std reports an escape from the folder this way, with no OS error code.
        ErrorKind::PermissionDenied if error.raw_os_error().is_none() => outside(path),
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => Code::Forbidden.because(format!("Daymark may not do that to {path:?} on {machine}: {error}.")),
        ErrorKind::NotFound => Code::NotFound.because(format!("{path:?}, or a folder above it, does not exist.")),
        ErrorKind::AlreadyExists => Code::Exists.because(format!("{path:?} already exists, and is untouched.")),
        ErrorKind::DirectoryNotEmpty => Code::NeedsConfirmation.because(format!("The folder {path:?} is not empty.")),
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => {
            Code::DiskFull.because(format!("The disk of {machine} has no room for {path:?}, which is untouched. Free some space, and try again."))
        }
        _ => Code::BadRequest.because(format!("Cannot use {path:?}: {error}.")),
    }
}
