//! The agent's output that the host has not released yet, as a ring buffer in a file. The file has no name,
//! so it is erased when the keeper exits.

use std::{fs::File, io, os::unix::fs::FileExt, path::Path};

/// Past this many unreleased bytes, the agent blocks. It must be well over the longest line that is allowed.
const CAPACITY: u64 = 64 << 20;

pub struct Spool {
    file: File,
    /// The offset of the file's first byte, before any wrapping.
    base: u64,
    /// The offset of the oldest byte that is kept.
    pub start: u64,
    pub end: u64,
}

impl Spool {
    pub fn create(folder: &Path) -> io::Result<Self> {
        Ok(Self { file: tempfile::tempfile_in(folder)?, base: 0, start: 0, end: 0 })
    }

    /// Appends as many of `bytes` as fit, and returns that number. None fit on a full disk.
    pub fn append(&mut self, bytes: &[u8]) -> usize {
        let mut taken = 0;
        loop {
            let position = self.position(self.end);
            let room = (CAPACITY - (self.end - self.start)).min(CAPACITY - position);
            let length = (bytes.len() - taken).min(room as usize);
            let piece = &bytes[taken..taken + length];
            let Ok(written @ 1..) = self.file.write_at(piece, position) else { return taken };
            taken += written;
            self.end += written as u64;
            if taken == bytes.len() {
                return taken;
            }
        }
    }

    /// Reads some of the bytes from `offset`, which must be between `start` and `end`.
    pub fn read<'a>(&self, offset: u64, buffer: &'a mut [u8]) -> io::Result<&'a [u8]> {
        let position = self.position(offset);
        let length = buffer.len().min((self.end - offset).min(CAPACITY - position) as usize);
        self.file.read_exact_at(&mut buffer[..length], position)?;
        Ok(&buffer[..length])
    }

    /// Forgets the bytes before `offset`. The disk space is freed whenever that leaves none.
    pub fn release(&mut self, offset: u64) {
        self.start = offset.clamp(self.start, self.end);
        if self.start == self.end && self.base != self.end {
            self.base = self.end;
            let _ = self.file.set_len(0);
        }
    }

    fn position(&self, offset: u64) -> u64 {
        (offset - self.base) % CAPACITY
    }
}

#[test]
fn it_holds_64_mebibytes_and_wraps_around() {
    let folder = tempfile::tempdir().unwrap();
    let mut spool = Spool::create(folder.path()).unwrap();
    spool.end = (64 << 20) - 2;
    assert_eq!(spool.append(b"abcdef"), 2);
    assert_eq!(spool.append(b"cdef"), 0);
    spool.release(3);
    assert_eq!(spool.append(b"cdef"), 3);
    assert_eq!(spool.read(CAPACITY - 2, &mut [0; 8]).unwrap(), b"ab");
    assert_eq!(spool.read(CAPACITY, &mut [0; 8]).unwrap(), b"cde");

    spool.release(spool.end);
    assert_eq!(spool.append(b"f"), 1);
    assert_eq!(spool.read(CAPACITY + 3, &mut [0; 8]).unwrap(), b"f");
    assert_eq!(spool.file.metadata().unwrap().len(), 1);
}
