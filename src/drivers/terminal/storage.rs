//! Where a terminal's output is kept: on disk, or only in memory for a private terminal.

use std::{io, ops::Range, path::Path, sync::Arc};

use parking_lot::Mutex;

use crate::store::output::{self, SEGMENT, Segments};

#[derive(Clone)]
pub enum Storage {
    Disk(Segments),
    Memory(Arc<Mutex<Buffer>>),
}

#[derive(Default)]
pub struct Buffer {
    /// The cursor of the first byte.
    start: u64,
    bytes: Vec<u8>,
}

pub enum Appender {
    Disk(output::Appender),
    Memory(Arc<Mutex<Buffer>>),
}

impl Storage {
    /// The folder, if the output is on disk.
    pub fn folder(&self) -> Option<&Path> {
        match self {
            Self::Disk(segments) => Some(&segments.0),
            Self::Memory(_) => None,
        }
    }

    /// The cursors of what is kept.
    pub fn kept(&self) -> Range<u64> {
        match self {
            Self::Disk(segments) => segments.kept(),
            Self::Memory(buffer) => buffer.lock().kept(),
        }
    }

    /// Appends the beginning of `range`, up to the end of its first segment, to `bytes`.
    pub fn read_onto(&self, range: Range<u64>, bytes: &mut Vec<u8>) -> io::Result<()> {
        let buffer = match self {
            Self::Disk(segments) => return segments.read_onto(range, bytes),
            Self::Memory(buffer) => buffer.lock(),
        };
        let end = range.end.min((range.start / SEGMENT + 1) * SEGMENT);
        if range.start < buffer.start || end > buffer.kept().end {
            return Err(io::ErrorKind::NotFound.into());
        }
        bytes.extend(&buffer.bytes[(range.start - buffer.start) as usize..(end - buffer.start) as usize]);
        Ok(())
    }

    /// Removes the oldest segment, which begins at `cursor`.
    pub fn remove(&self, cursor: u64) {
        match self {
            Self::Disk(segments) => segments.remove(cursor),
            Self::Memory(buffer) => {
                let mut buffer = buffer.lock();
                buffer.bytes.drain(..SEGMENT as usize);
                buffer.start = cursor + SEGMENT;
            }
        }
    }

    pub fn appender(&self) -> Appender {
        match self {
            Self::Disk(segments) => Appender::Disk(segments.appender()),
            Self::Memory(buffer) => Appender::Memory(buffer.clone()),
        }
    }
}

impl Buffer {
    fn kept(&self) -> Range<u64> {
        self.start..self.start + self.bytes.len() as u64
    }
}

impl Appender {
    pub fn write(&mut self, cursor: u64, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::Disk(appender) => appender.write(cursor, bytes),
            Self::Memory(buffer) => io::Write::write_all(&mut buffer.lock().bytes, bytes),
        }
    }
}
