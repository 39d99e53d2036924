//! The index's rows on disk. sled holds them in sorted, compressed chunks, which take a fraction of the space
//! and the writes that single rows would.
//!
//! Nothing that sled returns is trusted. The root has a digest of the list of chunks, and that list has each
//! chunk's checksum, so a value that is wrong, stale or missing is noticed.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    path::{Path, PathBuf},
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_bytes::{ByteBuf, Bytes};
use sled::IVec;
use uuid::Uuid;

use super::{
    database::Database,
    layer::{Direction, Entry, Layer, Layouts, Span},
};
use crate::store::{
    Error, Result, codec,
    log::{cache::Cache, disk},
};

pub const FOLDER: &str = "index";
/// The uncompressed size above which a chunk is split. With larger ones, sled would move its pages into side
/// files that it never syncs.
const CHUNK_BYTES: usize = 12 << 10;
const CACHE: usize = 4 << 20;
/// A failed write makes sled unusable, so none is tried with less free disk than this.
const MIN_FREE: u64 = 8 << 20;

/// How many chunks a copy holds in memory at a time.
const COPY_BATCH: usize = 1024;

const ROOT: &[u8] = b"r";
/// Each of these is followed by the id of a chunk.
const LISTED: u8 = b'l';
const CHUNK: u8 = b'c';

/// One version of the rows on disk. It does not change: a checkpoint makes the next.
pub struct Chunks {
    pub root: Root,
    /// In the order of their keys.
    listed: Vec<Listed>,
    storage: Arc<Storage>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Root {
    pub epoch: Uuid,
    /// The rows reflect every event up to this position.
    pub position: u64,
    pub layouts: Layouts,
    next_id: u64,
    digest: u32,
    /// Replaced chunks that readers were still using. They are removed later.
    retired: Vec<u64>,
}

#[derive(Clone)]
struct Listed {
    first_key: IVec,
    id: u64,
    checksum: u32,
    raw_length: u32,
}

struct Storage {
    database: Database,
    cache: Cache<(u64, u32), Vec<Entry>>,
    /// Earlier versions, oldest first, each with the chunks that the next one replaced.
    retired: Mutex<VecDeque<(Weak<Chunks>, Vec<u64>)>>,
}

impl Chunks {
    /// An empty index, in a new folder of its own.
    pub fn new(log: &Path, epoch: Uuid, layouts: Layouts) -> Self {
        let database = Database::new(log.join(FOLDER).join(Uuid::now_v7().simple().to_string()));
        let root = Root { epoch, position: 0, layouts, next_id: 0, digest: digest(&[]), retired: Vec::new() };
        Self::with(database, root, Vec::new())
    }

    pub fn open(dir: PathBuf) -> Result<Self> {
        let database = Database::open(dir)?;
        let root: Root =
            database.get(ROOT)?.and_then(|it| codec::decode_checked(&it)).ok_or_else(|| bad("its root"))?;
        let decoded = database.values(&[LISTED])?.iter().map(|it| Listed::decode(it)).collect::<Option<_>>();
        let mut listed: Vec<Listed> = decoded.ok_or_else(|| bad("its list of chunks"))?;
        listed.sort_by(|a, b| a.first_key.cmp(&b.first_key));
        if digest(&listed) != root.digest {
            return Err(bad("its list of chunks"));
        }
        database.finish_opening()?;
        Ok(Self::with(database, root, listed))
    }

    fn with(database: Database, root: Root, listed: Vec<Listed>) -> Self {
        let retired = Mutex::new([(Weak::new(), root.retired.clone())].into());
        Self { root, listed, storage: Arc::new(Storage { database, cache: Cache::new(CACHE), retired }) }
    }

    pub fn dir(&self) -> &Path {
        &self.storage.database.dir
    }

    pub fn get(&self, key: &[u8]) -> Result<Option<IVec>> {
        Ok(value_in(&self.rows(self.place(key))?, key))
    }

    /// As [`get`](Self::get), or `None` if that would have to read from disk.
    pub fn get_from_memory(&self, key: &[u8]) -> Option<Option<IVec>> {
        let Some(listed) = self.listed.get(self.place(key)) else { return Some(None) };
        Some(value_in(&self.storage.cache.get_if_cached(&(listed.id, listed.checksum))?, key))
    }

    /// The first or the last row in a span.
    pub fn seek(&self, span: &Span, direction: Direction) -> Result<Option<Entry>> {
        let mut places = self.place(&span.start)..=self.place(&span.end);
        while let Some(place) = direction.next(&mut places) {
            let rows = self.rows(place)?;
            let [start, end] =
                [&span.start, &span.end].map(|bound| rows.partition_point(|(key, _)| key < bound));
            if let Some(found) = direction.next(&mut (start..end)) {
                return Ok(Some(rows[found].clone()));
            }
        }
        Ok(None)
    }

    /// Writes the chunks that a layer changes, and returns the next version.
    pub fn merge(self: &Arc<Self>, layer: &Layer) -> Result<Self> {
        if disk::free_space(self.dir().parent().unwrap_or(self.dir()))? < MIN_FREE {
            return Err(Error::DiskFull);
        }
        let mut touched: BTreeSet<usize> = layer.rows.keys().map(|key| self.place(key)).collect();
        for Span { start, end } in layer.cleared.iter().map(|prefix| Span::of_prefix(prefix)) {
            touched.extend(self.place(&start)..=self.place(&end));
        }

        let mut root = Root { position: layer.position, layouts: layer.layouts.clone(), ..self.root.clone() };
        let mut batch = sled::Batch::default();
        let mut listed = Vec::new();
        let mut replaced = Vec::new();
        for place in 0..self.listed.len().max(1) {
            let old = self.listed.get(place);
            if !touched.contains(&place) {
                listed.extend(old.cloned());
                continue;
            }
            if let Some(old) = old {
                batch.remove(key(LISTED, old.id));
                replaced.push(old.id);
            }
            for rows in split(&self.merged_rows(place, layer)?) {
                listed.push(write_chunk(&mut batch, root.next_id, rows)?);
                root.next_id += 1;
            }
        }

        let mut retired = self.storage.retired.lock();
        let unused = retired.iter().take_while(|(version, _)| version.strong_count() == 0).count();
        retired.iter().take(unused).flat_map(|(_, ids)| ids).for_each(|&id| batch.remove(key(CHUNK, id)));
        root.retired =
            retired.iter().skip(unused).flat_map(|(_, ids)| ids).chain(&replaced).copied().collect();
        root.digest = digest(&listed);
        batch.insert(ROOT, codec::encode_checked(&root)?);
        self.storage.database.write((self.root.next_id..root.next_id).map(|id| key(CHUNK, id)), batch)?;
        retired.drain(..unused);
        retired.push_back((Arc::downgrade(self), replaced));
        Ok(Self { root, listed, storage: self.storage.clone() })
    }

    /// Copies this version into a new folder, without the space that replaced chunks have left in sled's file.
    pub fn copy(&self, log: &Path) -> Result<Self> {
        let mut copy = Self::new(log, self.root.epoch, self.root.layouts.clone());
        let database = &copy.storage.database;
        for part in self.listed.chunks(COPY_BATCH) {
            let first = copy.listed.len() as u64;
            let mut batch = sled::Batch::default();
            for (old, id) in part.iter().zip(first..) {
                let listed = Listed { id, ..old.clone() };
                batch.insert(key(LISTED, id), listed.encode()?);
                batch.insert(key(CHUNK, id), self.stored(old)?);
                copy.listed.push(listed);
            }
            database.write((first..copy.listed.len() as u64).map(|id| key(CHUNK, id)), batch)?;
        }
        copy.root.position = self.root.position;
        copy.root.next_id = copy.listed.len() as u64;
        copy.root.digest = digest(&copy.listed);
        let mut batch = sled::Batch::default();
        batch.insert(ROOT, codec::encode_checked(&copy.root)?);
        database.write(std::iter::empty(), batch)?;
        Ok(copy)
    }

    /// The rows of one chunk, with a layer's changes to its range of keys.
    fn merged_rows(&self, place: usize, layer: &Layer) -> Result<Vec<Entry>> {
        let start = if place == 0 { IVec::default() } else { self.listed[place].first_key.clone() };
        let end = self.listed.get(place + 1).map(|next| &next.first_key);
        let old = self.rows(place)?;
        let mut rows: BTreeMap<_, _> =
            old.iter().filter(|(key, _)| layer.clearing(key).is_none()).cloned().collect();
        for (key, value) in layer.rows.range(start..).take_while(|(key, _)| end.is_none_or(|end| *key < end))
        {
            match value {
                Some(value) => rows.insert(key.clone(), value.clone()),
                None => rows.remove(key),
            };
        }
        Ok(rows.into_iter().collect())
    }

    /// Which chunk a key belongs in. The first one also takes the keys before its own.
    fn place(&self, key: &[u8]) -> usize {
        self.listed.partition_point(|chunk| chunk.first_key[..] <= *key).saturating_sub(1)
    }

    fn rows(&self, place: usize) -> Result<Arc<Vec<Entry>>> {
        let Some(listed) = self.listed.get(place) else { return Ok(Arc::default()) };
        self.storage.cache.get((listed.id, listed.checksum), || {
            let stored = self.stored(listed)?;
            let raw =
                zstd::bulk::decompress(&stored, listed.raw_length as usize).map_err(|_| bad("a chunk"))?;
            let rows: Vec<(ByteBuf, ByteBuf)> = codec::decode(&raw).map_err(|_| bad("a chunk"))?;
            let size = raw.len() + rows.len() * (size_of::<Entry>() + 32);
            Ok((rows.iter().map(|(key, value)| (key[..].into(), value[..].into())).collect(), size))
        })
    }

    fn stored(&self, listed: &Listed) -> Result<IVec> {
        let stored = self.storage.database.get(&key(CHUNK, listed.id))?;
        stored.filter(|it| crc32fast::hash(it) == listed.checksum).ok_or_else(|| bad("a chunk"))
    }

    #[cfg(test)]
    pub fn database(&self) -> &Database {
        &self.storage.database
    }
}

impl Listed {
    fn encode(&self) -> Result<Vec<u8>> {
        Ok(codec::encode_checked(&(Bytes::new(&self.first_key), self.id, self.checksum, self.raw_length))?)
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let (first_key, id, checksum, raw_length): (ByteBuf, _, _, _) = codec::decode_checked(bytes)?;
        Some(Self { first_key: first_key[..].into(), id, checksum, raw_length })
    }
}

fn value_in(rows: &[Entry], key: &[u8]) -> Option<IVec> {
    rows.binary_search_by(|(other, _)| other[..].cmp(key)).ok().map(|found| rows[found].1.clone())
}

/// Splits rows into chunks of about equal size, so that none is left tiny.
fn split(mut rows: &[Entry]) -> Vec<&[Entry]> {
    let size = |(key, value): &Entry| key.len() + value.len();
    let total: usize = rows.iter().map(size).sum();
    let target = total / total.div_ceil(CHUNK_BYTES).max(1);
    let mut chunks = Vec::new();
    while !rows.is_empty() {
        let mut taken = 0;
        let last = rows.iter().position(|row| {
            taken += size(row);
            taken >= target
        });
        let (chunk, rest) = rows.split_at(last.map_or(rows.len(), |last| last + 1));
        chunks.push(chunk);
        rows = rest;
    }
    chunks
}

fn write_chunk(batch: &mut sled::Batch, id: u64, rows: &[Entry]) -> Result<Listed> {
    let pairs: Vec<_> = rows.iter().map(|(key, value)| (Bytes::new(key), Bytes::new(value))).collect();
    let raw = codec::encode(&pairs)?;
    let stored = zstd::bulk::compress(&raw, 1)?;
    let checksum = crc32fast::hash(&stored);
    let listed = Listed { first_key: rows[0].0.clone(), id, checksum, raw_length: raw.len() as u32 };
    batch.insert(key(LISTED, id), listed.encode()?);
    batch.insert(key(CHUNK, id), stored);
    Ok(listed)
}

fn digest(listed: &[Listed]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    for chunk in listed {
        hasher.update(&chunk.id.to_be_bytes());
        hasher.update(&chunk.checksum.to_be_bytes());
    }
    hasher.finalize()
}

fn key(prefix: u8, id: u64) -> Vec<u8> {
    [&[prefix][..], &id.to_be_bytes()].concat()
}

fn bad(what: &str) -> Error {
    Error::IndexDamaged(format!("{what} is missing or fails its checksum"))
}
