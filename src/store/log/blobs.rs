//! Payloads too large for sled. Each is a file in its stream's folder, named by its SHA-256.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use super::{
    disk::{self, MAX_VALUE},
    envelope::{self, Payload},
};
use crate::{
    events::{Digest, StreamId},
    store::{Error, Result},
};

pub struct Blobs(PathBuf);

pub fn is_bulky(payload: &[u8]) -> bool {
    payload.len() > MAX_VALUE - envelope::MAX_OVERHEAD
}

impl Blobs {
    pub fn open(data_dir: &Path) -> Result<Self> {
        let dir = data_dir.join("log/blobs");
        fs::create_dir_all(&dir)?;
        disk::sync(&data_dir.join("log"))?;
        Ok(Self(dir))
    }

    /// A blob is durable before the event that names it is written.
    pub fn stow(&self, stream: StreamId, bytes: Vec<u8>) -> Result<Payload> {
        if !is_bulky(&bytes) {
            return Ok(Payload::Inline(bytes));
        }
        let dir = self.dir(stream);
        let digest = Digest::of(&[&bytes]);
        fs::create_dir_all(&dir)?;
        disk::write_durably(&dir.join(digest.to_string()), &bytes)?;
        disk::sync(&self.0)?;
        Ok(Payload::Blob { digest, length: bytes.len() as u64 })
    }

    pub fn fetch(&self, stream: StreamId, payload: Payload) -> Result<Vec<u8>> {
        match payload {
            Payload::Inline(bytes) => Ok(bytes),
            Payload::Blob { digest, .. } => match fs::read(self.dir(stream).join(digest.to_string())) {
                Ok(bytes) if Digest::of(&[&bytes]) == digest => Ok(bytes),
                Ok(_) => Err(Error::Damaged(format!("the blob {digest} has been altered"))),
                Err(error) => Err(Error::Damaged(format!("the blob {digest} cannot be read ({error})"))),
            },
        }
    }

    pub fn erase(&self, streams: &[StreamId]) -> Result<()> {
        for &stream in streams {
            match fs::remove_dir_all(self.dir(stream)) {
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error.into()),
                _ => {}
            }
        }
        Ok(disk::sync(&self.0)?)
    }

    /// Bytes that this user may still write to the log's disk.
    pub fn free_space(&self) -> Result<u64> {
        let disk = rustix::fs::statvfs(&self.0).map_err(std::io::Error::from)?;
        Ok(disk.f_bavail.saturating_mul(disk.f_frsize))
    }

    fn dir(&self, stream: StreamId) -> PathBuf {
        self.0.join(format!("{}-{}", stream.kind, stream.id))
    }
}
