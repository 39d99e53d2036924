//! Appends to a file durably, and takes an append back if it fails.

use std::{
    fs::File,
    io,
    os::unix::fs::{FileExt, OpenOptionsExt},
    path::Path,
};

use super::disk;
use crate::store::flush;

pub struct Appender {
    file: File,
    /// Where the confirmed bytes end.
    length: u64,
    /// The length of the file, which has zeros after the confirmed bytes.
    allocated: u64,
    /// The length of a write that was begun and not confirmed.
    unconfirmed: Option<u64>,
}

impl Appender {
    /// Opens or creates a file whose first `length` bytes are kept. They are synced, because after a crash
    /// they may be in the page cache only, and readers are about to see them.
    pub fn open(path: &Path, length: u64) -> io::Result<Self> {
        let file = File::options().write(true).create(true).truncate(false).mode(0o600).open(path)?;
        flush::all(&file)?;
        path.parent().map_or(Ok(()), disk::sync)?;
        Ok(Self { allocated: file.metadata()?.len(), file, length, unconfirmed: None })
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    /// Writes and syncs `bytes`, which count once they are [confirmed](Self::confirm). A write that makes the
    /// file longer is followed by `padding` zeros, because a sync is much quicker when the length stays.
    pub fn write(&mut self, bytes: Vec<u8>, padding: usize) -> io::Result<()> {
        self.unconfirmed = Some(bytes.len() as u64);
        let end = self.length + bytes.len() as u64;
        self.file.write_all_at(&bytes, self.length)?;
        if end > self.allocated {
            // A nearly full disk may have room for the bytes alone.
            let is_padded = self.file.write_all_at(&vec![0; padding], end).is_ok();
            self.allocated = if is_padded { end + padding as u64 } else { end };
        }
        flush::data(&self.file)?;
        disk::crash_point();
        Ok(())
    }

    pub fn confirm(&mut self) {
        self.length += self.unconfirmed.take().unwrap_or(0);
    }

    /// Removes an unconfirmed write. After a failed sync, the page cache may show bytes that the disk lacks.
    pub fn roll_back(&mut self) -> io::Result<()> {
        if self.unconfirmed.is_some() {
            self.file.set_len(self.length)?;
            flush::all(&self.file)?;
            self.allocated = self.length;
            self.unconfirmed = None;
        }
        Ok(())
    }

    /// Swaps the file, so that a test can make writes fail.
    #[cfg(test)]
    pub fn replace_file(&mut self, file: File) -> File {
        std::mem::replace(&mut self.file, file)
    }
}
