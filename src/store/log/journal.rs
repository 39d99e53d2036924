//! The journal: each group of commits is one write, which holds the group's frames twice.

use std::{collections::BTreeMap, path::Path};

use super::{
    appender::Appender,
    frame::{self, Header, Located},
    name::Name,
    pack::SEGMENT_BYTES,
};
use crate::store::Result;

/// Zeros written ahead of small groups. A large group would use them up at once.
const PADDING: usize = 256 << 10;
const SMALL_GROUP: usize = 32 << 10;

/// The journal file that takes commits.
pub struct Journal {
    pub name: Name,
    pub file: Appender,
    /// The uncompressed bytes of its blocks.
    raw_bytes: u64,
}

/// What a journal file holds.
pub struct Contents {
    /// One copy of each frame, in order, without a torn tail.
    pub frames: Vec<Located>,
    /// The last position that the file answers for.
    pub last: u64,
    pub condition: Condition,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Condition {
    /// Whole groups up to `length`, and then only zeros.
    Clean { length: u64 },
    /// A crash cut the last write short, before it was acknowledged.
    Torn,
    /// Acknowledged bytes are damaged. `frames` lacks the frames of which neither copy is intact.
    Damaged,
}

impl Journal {
    /// Opens a clean file that has these frames in its first `length` bytes, or creates an empty one.
    pub fn open(log: &Path, name: Name, frames: &[Located], length: u64) -> Result<Self> {
        let raw_bytes = frames.iter().map(|frame| u64::from(frame.header.raw_length)).sum();
        Ok(Self { name, file: Appender::open(&name.path(log), length)?, raw_bytes })
    }

    /// The limit on the file's length bounds what a start must read when commits are many and small.
    pub fn is_full(&self) -> bool {
        self.raw_bytes >= SEGMENT_BYTES || self.file.length() >= 2 * SEGMENT_BYTES
    }

    /// Writes and syncs a group, and returns where the first copy of each frame is.
    pub fn write(&mut self, frames: &[(Header, &[u8])]) -> Result<Vec<Located>> {
        let mut bytes = Vec::new();
        let mut located = Vec::new();
        for &(header, body) in frames {
            let Located { offset, .. } = frame::write(&mut bytes, header, body, self.name.salt)?;
            located.push(Located { header, offset: self.file.length() + offset });
        }
        bytes.extend_from_within(..);
        let padding = if bytes.len() <= SMALL_GROUP { PADDING } else { 0 };
        self.file.write(bytes, padding)?;
        Ok(located)
    }

    pub fn confirm(&mut self, frames: &[Located]) {
        self.file.confirm();
        self.raw_bytes += frames.iter().map(|frame| u64::from(frame.header.raw_length)).sum::<u64>();
    }
}

/// Reads a journal file, given the last position that is known from elsewhere to have been acknowledged.
///
/// The pages of one write reach the disk in any order, so an intact frame after a bad one proves nothing. But
/// a group is written only after the one before it was synced, so only the last group can be torn.
pub fn examine(file: &[u8], name: Name, acknowledged: u64) -> Result<Contents> {
    let found = frame::scan(file, name.salt)?;
    let mut copies = BTreeMap::<u64, (Located, usize)>::new();
    for frame in &found.frames {
        copies.entry(frame.header.first_position).or_insert((*frame, 0)).1 += 1;
    }
    let (newest_first, newest_last) = found.frames.last().map_or((name.first, 0), |frame| frame.header.group);
    let acknowledged = acknowledged.max(newest_first - 1);

    let newest_events: u64 = copies.range(newest_first..).map(|(_, (frame, _))| frame.header.count).sum();
    let is_partial = newest_first + newest_events <= newest_last;
    let is_dropped = is_partial && newest_first > acknowledged;
    if is_dropped {
        copies.retain(|&position, _| position < newest_first);
    }
    let last = if is_dropped { acknowledged } else { acknowledged.max(newest_last) };

    let events: u64 = copies.values().map(|(frame, _)| frame.header.count).sum();
    let first_single = copies.values().find(|(_, count)| *count < 2).map(|(frame, _)| frame.header.group.0);
    let has_debris =
        found.has_holes || file[found.end..].chunks(ZEROS.len()).any(|it| it != &ZEROS[..it.len()]);
    let condition = if name.first + events <= last || first_single.is_some_and(|group| group <= acknowledged)
    {
        Condition::Damaged
    } else if is_dropped || first_single.is_some() || has_debris {
        Condition::Torn
    } else {
        Condition::Clean { length: found.end as u64 }
    };
    Ok(Contents { frames: copies.into_values().map(|(frame, _)| frame).collect(), last, condition })
}

static ZEROS: [u8; 4096] = [0; 4096];
