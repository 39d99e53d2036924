//! Finds and reads blocks in the journal files and the packs, by stream or by position.

use std::{
    fs::File,
    io::{self, ErrorKind},
    os::unix::fs::FileExt,
    path::PathBuf,
    sync::Arc,
};

use imbl::OrdMap;

use super::{block::Block, cache::Cache, disk, frame::Located, name::Name, pack};
use crate::{
    events::{Revision, StreamId},
    store::{Error, Recorded, Result},
};

const BLOCK_CACHE: usize = 6 << 20;
const DIRECTORY_CACHE: usize = 4 << 20;
/// A read by position takes no further block once those that begin in it have this many bytes.
const READ_BYTES: u64 = 1 << 20;
/// The memory that a directory takes for each frame.
const DIRECTORY_ENTRY: usize = 256;

/// A log's folder, with caches of what was read from it.
pub struct Files {
    pub log: PathBuf,
    blocks: Cache<(Name, u64), Block>,
    directories: Cache<Name, Directory>,
}

/// The segments, by first position. Together they cover every position. A clone is cheap, and does not
/// change.
#[derive(Clone, Default)]
pub struct Segments(OrdMap<u64, Segment>);

#[derive(Clone)]
pub struct Segment {
    pub name: Name,
    /// A journal file's directory is only in memory. A pack's is read when it is needed.
    directory: Option<Arc<Directory>>,
}

/// The frames of one segment.
#[derive(Clone, Default)]
pub struct Directory {
    /// By stream, last revision and last position. The id of an expired stream can be used again, so two
    /// frames may have the same revisions.
    by_stream: OrdMap<(StreamId, Revision, u64), Arc<Located>>,
    by_last_position: OrdMap<u64, Arc<Located>>,
}

impl Directory {
    pub fn frames(&self) -> impl Iterator<Item = &Located> {
        self.by_last_position.values().map(|frame| &**frame)
    }

    fn extend(&mut self, frames: impl IntoIterator<Item = Located>) {
        for frame in frames {
            let header = frame.header;
            let frame = Arc::new(frame);
            self.by_stream
                .insert((header.stream, header.last_revision(), header.last_position), frame.clone());
            self.by_last_position.insert(header.last_position, frame);
        }
    }
}

impl Files {
    pub fn new(log: PathBuf) -> Self {
        Self { log, blocks: Cache::new(BLOCK_CACHE), directories: Cache::new(DIRECTORY_CACHE) }
    }

    pub fn directory(&self, segment: &Segment) -> Result<Arc<Directory>> {
        let name = segment.name;
        let load = || {
            let file = self.open(name)?;
            let end = pack::directory_end(&read(&file, name, 0, pack::PREFIX)?).unwrap_or(0);
            if end as u64 > file.metadata()?.len() {
                return Err(damaged(name));
            }
            let frames = pack::directory(&read(&file, name, 0, end)?).ok_or_else(|| damaged(name))?;
            // A directory is cached however large it is, since each read in its pack needs it.
            let size = ((frames.len() + 1) * DIRECTORY_ENTRY).min(DIRECTORY_CACHE);
            let mut directory = Directory::default();
            directory.extend(frames);
            Ok((directory, size))
        };
        segment.directory.clone().map_or_else(|| self.directories.get(name, load), Ok)
    }

    /// Reads a block past the cache, for work that goes through a segment once.
    pub fn read_block(&self, file: &File, name: Name, frame: &Located) -> Result<Block> {
        let body = read(file, name, frame.offset, frame.header.length as usize)?;
        if crc32fast::hash(&body) != frame.header.checksum {
            return Err(damaged(name));
        }
        Block::decode(frame.header, &body)
    }

    pub fn open(&self, name: Name) -> Result<File> {
        File::open(name.path(&self.log)).map_err(|error| classify(error, name))
    }

    fn block(&self, name: Name, frame: &Located) -> Result<Arc<Block>> {
        self.blocks.get((name, frame.offset), || {
            let block = self.read_block(&self.open(name)?, name, frame)?;
            let size = block.size();
            Ok((block, size))
        })
    }
}

impl Segments {
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Segment> {
        self.0.values()
    }

    /// Adds a segment, in place of those that it supersedes.
    pub fn insert(&mut self, name: Name) {
        let superseded: Vec<_> =
            self.0.range(name.first..=name.last.unwrap_or(name.first)).map(|(first, _)| *first).collect();
        for first in superseded {
            self.0.remove(&first);
        }
        self.0.insert(name.first, Segment { name, directory: name.last.is_none().then(Arc::default) });
    }

    /// Adds frames to the directory of a journal file.
    pub fn extend(&mut self, journal: Name, frames: impl IntoIterator<Item = Located>) {
        if let Some(directory) = self.0.get_mut(&journal.first).and_then(|it| it.directory.as_mut()) {
            Arc::make_mut(directory).extend(frames);
        }
    }

    /// Whether the journal file before the one that takes commits has yet to be sealed.
    pub fn has_closed_journal(&self) -> bool {
        self.iter().rev().nth(1).is_some_and(|segment| segment.name.last.is_none())
    }

    pub fn holding(&self, position: u64) -> Result<&Segment> {
        let found = self.0.get_prev(&position).map(|(_, segment)| segment);
        found.ok_or_else(|| Error::FileDamaged(format!("no file has position {position}")))
    }

    /// A segment's last position. `None` for the journal file that takes commits.
    pub fn last_of(&self, name: Name) -> Option<u64> {
        name.last.or_else(|| self.0.get_next(&(name.first + 1)).map(|(next, _)| next - 1))
    }

    /// The first block of a stream that ends at or after both `revision` and `position`, within the segment
    /// that holds `position`.
    pub fn find(
        &self,
        files: &Files,
        stream: StreamId,
        revision: Revision,
        position: u64,
    ) -> Result<Option<Arc<Block>>> {
        let segment = self.holding(position)?;
        let directory = files.directory(segment)?;
        let mut frames = directory.by_stream.range((stream, revision, 0)..=(stream, Revision::MAX, u64::MAX));
        let found = frames.find(|(_, frame)| frame.header.last_position >= position);
        found.map(|(_, frame)| files.block(segment.name, frame)).transpose()
    }

    /// Up to `limit` events after position `after` and up to `through`, from one segment, and the position
    /// that they reach. Deleted events are included until they are compacted away.
    pub fn read(&self, files: &Files, after: u64, through: u64, limit: u64) -> Result<(Vec<Recorded>, u64)> {
        let segment = self.holding(after + 1)?;
        let directory = files.directory(segment)?;
        let later = || directory.by_last_position.range(after + 1..).map(|(_, frame)| frame);
        let start = later().map(|frame| frame.header.first_position).min().unwrap_or(u64::MAX).max(after + 1);
        let end = self.last_of(segment.name).unwrap_or(u64::MAX).min(through);
        let mut reached = end.min(start.saturating_add(limit - 1));
        let mut frames: Vec<_> = later().filter(|frame| frame.header.first_position <= reached).collect();
        frames.sort_by_key(|frame| frame.header.first_position);
        let mut bytes = 0;
        let excess = frames.iter().position(|frame| {
            let is_full = bytes >= READ_BYTES;
            bytes += if frame.header.first_position > after { frame.header.raw_length.into() } else { 0 };
            is_full
        });
        if let Some(excess) = excess {
            reached = frames[excess].header.first_position - 1;
            frames.truncate(excess);
        }
        let mut events = Vec::new();
        for frame in frames {
            events.extend(files.block(segment.name, frame)?.between(after, reached));
        }
        events.sort_by_key(|event| event.position);
        Ok((events, reached))
    }
}

fn read(file: &File, name: Name, offset: u64, length: usize) -> Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    file.read_exact_at(&mut bytes, offset).map_err(|error| classify(error, name))?;
    Ok(bytes)
}

/// Tells damage from a passing failure, such as too many open files.
fn classify(error: io::Error, name: Name) -> Error {
    let is_damage =
        matches!(error.kind(), ErrorKind::NotFound | ErrorKind::UnexpectedEof) || disk::is_bad_sector(&error);
    if is_damage { damaged(name) } else { error.into() }
}

fn damaged(name: Name) -> Error {
    Error::FileDamaged(format!("log/{name} cannot be read"))
}
