//! The body of a frame: a table of its events' positions, times and causes, and then their payloads.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{
    envelope::{Cause, Recorded},
    frame::{Frame, Header},
};
use crate::{
    events::Time,
    store::{Error, Result, codec},
};

/// A block takes no further event once it has this many bytes or events. Reading any event decodes its block.
const BLOCK_BYTES: usize = 128 << 10;
const BLOCK_EVENTS: u64 = 4096;
/// The most positions between two events of a block, which bounds the steps of a read by position.
const MAX_STRIDE: u64 = 1 << 20;

#[derive(Default, Serialize, Deserialize)]
struct Table {
    /// Consecutive events that have the same cause share one.
    causes: Vec<Cause>,
    steps: Vec<Step>,
}

/// How an event differs from the one before it.
#[derive(Serialize, Deserialize)]
struct Step {
    positions: u64,
    milliseconds: i64,
    next_cause: bool,
    length: u32,
}

/// A decoded block.
pub struct Block {
    pub header: Header,
    causes: Vec<Cause>,
    entries: Vec<Entry>,
    bytes: Vec<u8>,
}

struct Entry {
    position: u64,
    time: Time,
    cause: u32,
    payload: Range<u32>,
}

/// Turns events into frames. It starts a new frame wherever the stream changes or a revision is skipped.
pub struct Framer {
    /// The zstd level, and the length below which a block is not worth compressing.
    level: i32,
    threshold: usize,
    frames: Vec<Frame>,
    open: Option<OpenBlock>,
}

struct OpenBlock {
    header: Header,
    milliseconds: i64,
    table: Table,
    payloads: Vec<u8>,
}

impl Block {
    pub fn decode(header: Header, body: &[u8]) -> Result<Self> {
        let invalid = || Error::Damaged("a block does not decode".into());
        let bytes = match header.compressed {
            true => zstd::bulk::decompress(body, header.raw_length as usize).map_err(|_| invalid())?,
            false => body.to_vec(),
        };
        let (Table { causes, steps }, mut start) = codec::decode_prefix(&bytes)?;
        let mut entries = Vec::with_capacity(steps.len());
        let mut position = header.first_position;
        let mut milliseconds = 0_i64;
        let mut causes_seen = 0;
        for step in steps {
            position = position.wrapping_add(step.positions);
            milliseconds = milliseconds.wrapping_add(step.milliseconds);
            causes_seen += u32::from(step.next_cause);
            let end = start + step.length as usize;
            entries.push(Entry {
                position,
                time: Time::from_timestamp_millis(milliseconds).ok_or_else(invalid)?,
                cause: causes_seen.checked_sub(1).ok_or_else(invalid)?,
                payload: start as u32..end as u32,
            });
            start = end;
        }
        let adds_up = start == bytes.len()
            && causes_seen as usize == causes.len()
            && entries.len() as u64 == header.count;
        if adds_up { Ok(Self { header, causes, entries, bytes }) } else { Err(invalid()) }
    }

    /// The memory that it takes.
    pub fn size(&self) -> usize {
        size_of::<Self>() + size_of_val(&self.causes[..]) + size_of_val(&self.entries[..]) + self.bytes.len()
    }

    /// The event at `revision`, if the block has it.
    pub fn event(&self, revision: u64) -> Option<Recorded> {
        let index = revision.checked_sub(self.header.first_revision)?;
        let Entry { position, time, cause, payload } = self.entries.get(index as usize)?;
        Some(Recorded {
            position: *position,
            stream: self.header.stream,
            revision,
            time: *time,
            cause: self.causes[*cause as usize],
            payload: self.bytes[payload.start as usize..payload.end as usize].to_vec(),
        })
    }

    pub fn events(&self) -> impl Iterator<Item = Recorded> {
        self.between(0, u64::MAX)
    }

    /// The events after one position, up to and including another.
    pub fn between(&self, after: u64, through: u64) -> impl Iterator<Item = Recorded> {
        let revision_after = |position| {
            self.header.first_revision + self.entries.partition_point(|it| it.position <= position) as u64
        };
        (revision_after(after)..revision_after(through)).filter_map(|revision| self.event(revision))
    }
}

impl Framer {
    /// A commit waits for this, so only large blocks are compressed, and quickly.
    pub fn for_journal() -> Self {
        Self { level: 1, threshold: 32 << 10, frames: Vec::new(), open: None }
    }

    pub fn for_pack() -> Self {
        Self { level: 6, threshold: 256, frames: Vec::new(), open: None }
    }

    pub fn push(&mut self, event: &Recorded) -> Result<()> {
        if self.open.as_ref().is_some_and(|open| !open.takes(event)) {
            self.close()?;
        }
        self.open.get_or_insert_with(|| OpenBlock::starting_at(event)).push(event);
        Ok(())
    }

    pub fn finish(mut self) -> Result<Vec<Frame>> {
        self.close()?;
        Ok(self.frames)
    }

    fn close(&mut self) -> Result<()> {
        let Some(OpenBlock { mut header, table, payloads, .. }) = self.open.take() else { return Ok(()) };
        let mut body = codec::encode(&table)?;
        body.extend(payloads);
        header.raw_length = body.len() as u32;
        header.compressed = body.len() >= self.threshold;
        if header.compressed {
            body = zstd::bulk::compress(&body, self.level)?;
            body.shrink_to_fit();
        }
        header.length = body.len() as u32;
        header.checksum = crc32fast::hash(&body);
        self.frames.push(Frame { header, body });
        Ok(())
    }
}

impl OpenBlock {
    fn starting_at(event: &Recorded) -> Self {
        let header = Header {
            stream: event.stream,
            first_revision: event.revision,
            count: 0,
            first_position: event.position,
            last_position: event.position,
            group: (0, 0),
            compressed: false,
            raw_length: 0,
            length: 0,
            checksum: 0,
        };
        Self { header, milliseconds: 0, table: Table::default(), payloads: Vec::new() }
    }

    fn takes(&self, event: &Recorded) -> bool {
        event.stream == self.header.stream
            && event.revision == self.header.last_revision() + 1
            && event.position - self.header.last_position <= MAX_STRIDE
            && self.header.count < BLOCK_EVENTS
            && self.payloads.len() + event.payload.len() <= BLOCK_BYTES
    }

    fn push(&mut self, event: &Recorded) {
        let milliseconds = event.time.timestamp_millis();
        let next_cause = self.table.causes.last() != Some(&event.cause);
        self.table.causes.extend(next_cause.then_some(event.cause));
        self.table.steps.push(Step {
            positions: event.position - self.header.last_position,
            milliseconds: milliseconds - self.milliseconds,
            next_cause,
            length: event.payload.len() as u32,
        });
        self.payloads.extend(&event.payload);
        self.milliseconds = milliseconds;
        self.header.last_position = event.position;
        self.header.count += 1;
    }
}
