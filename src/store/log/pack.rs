//! Packs: immutable files of compressed frames, sorted by stream. A directory of the frames comes first, and
//! parity last.

use std::path::{Path, PathBuf};

use super::{
    block::Framer,
    disk,
    frame::{self, Frame, Located},
    name::Name,
    parity,
};
use crate::store::{Recorded, Result, codec};

/// The uncompressed bytes at which a journal file is full, and up to which packs are merged. A read by
/// position may need all the blocks of a segment at once, so they should fit in the cache of blocks.
pub const SEGMENT_BYTES: u64 = 4 << 20;
/// The directory's length precedes it, in this many bytes.
pub const PREFIX: usize = 4;

pub fn write(log: &Path, name: Name, frames: Vec<Frame>) -> Result<()> {
    let mut bytes = Vec::new();
    let mut directory = Vec::new();
    for Frame { header, body } in frames {
        directory.push(frame::write(&mut bytes, header, &body, name.salt)?);
    }
    let directory = codec::encode_checked(&directory)?;
    bytes.splice(..0, (directory.len() as u32).to_be_bytes().into_iter().chain(directory));
    parity::protect(&mut bytes);
    Ok(disk::write_durably(&name.path(log), &bytes)?)
}

/// Writes a pack of events that are in any order.
pub fn write_events(log: &Path, name: Name, mut events: Vec<Recorded>) -> Result<()> {
    events.sort_by_key(|event| (event.stream, event.position));
    let mut framer = Framer::for_pack();
    events.into_iter().try_for_each(|event| framer.push(&event))?;
    write(log, name, framer.finish()?)
}

/// Where the directory ends, given the first bytes of a pack.
pub fn directory_end(start: &[u8]) -> Option<usize> {
    Some(PREFIX + u32::from_be_bytes(*start.first_chunk()?) as usize)
}

/// The frames that a pack lists, given at least the bytes of its directory. `None` if those are damaged.
pub fn directory(start: &[u8]) -> Option<Vec<Located>> {
    let end = directory_end(start)?;
    let mut frames: Vec<Located> = codec::decode_checked(start.get(PREFIX..end)?)?;
    frames.iter_mut().for_each(|frame| frame.offset += end as u64);
    Some(frames)
}

/// Fills a log that has no segments with packs, from events in the order of their positions.
pub struct Loader {
    log: PathBuf,
    first: u64,
    events: Vec<Recorded>,
    bytes: u64,
}

impl Loader {
    pub fn new(log: &Path) -> Self {
        Self { log: log.into(), first: 1, events: Vec::new(), bytes: 0 }
    }

    pub fn push(&mut self, event: Recorded) -> Result<()> {
        let position = event.position;
        // The allowance for each event bounds the memory that many small ones take.
        self.bytes += event.payload.len() as u64 + 32;
        self.events.push(event);
        if self.bytes >= SEGMENT_BYTES { self.flush(position) } else { Ok(()) }
    }

    /// Writes what is pending as a pack that ends at position `last`.
    pub fn flush(&mut self, last: u64) -> Result<()> {
        if last >= self.first {
            write_events(&self.log, Name::new_pack(self.first, last, 0), std::mem::take(&mut self.events))?;
            self.first = last + 1;
            self.bytes = 0;
        }
        Ok(())
    }
}
