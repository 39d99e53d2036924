//! Reads a file on a remote machine, with read-ahead.

use std::{io, sync::Arc};

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;

use super::paths::{Confined, FileStat};
use crate::{
    drivers::workspace::{Result, Source, changed},
    protocol::{Code, files::FileKind},
};

const BLOCK: u64 = 64 << 10;
/// The least that one round trip fetches, to keep throughput up on a high-latency link.
const READ_AHEAD: u64 = 4 << 20;

pub struct OpenFile {
    confined: Arc<Confined>,
    path: String,
    stat: FileStat,
    /// The offset and the bytes of the last fetch.
    read_ahead: Mutex<(u64, Bytes)>,
}

impl OpenFile {
    pub async fn open(confined: Arc<Confined>, path: &str) -> Result<Self> {
        let (stat, _) = confined.resolve(path).await?;
        if stat.kind() != FileKind::File {
            return Err(confined.io_failure(path, io::Error::other("it is not a regular file")));
        }
        Ok(Self { confined, path: path.into(), stat, read_ahead: Mutex::default() })
    }

    /// Fetches the whole blocks that cover `offset..end`. Returns the first block's offset and the bytes.
    async fn fetch(&self, offset: u64, end: u64) -> Result<(u64, Bytes)> {
        let first = offset / BLOCK;
        let count = end.max(offset + READ_AHEAD).div_ceil(BLOCK) - first;
        let [size, skip, count] = [BLOCK, first, count].map(|number| number.to_string());
        let read =
            self.confined.run_one(&self.path, &["read_blocks", &self.stat.path, &size, &skip, &count]).await;
        let mut bytes =
            read.map_err(|it| if it.code == Code::NotFound { changed(&self.path) } else { it })?;
        let after = bytes.split_off(memchr::memrchr(0, &bytes).unwrap_or(0));
        if FileStat::parse(after.get(1..).unwrap_or_default()).first() == Some(&self.stat) {
            Ok((first * BLOCK, bytes.into()))
        } else {
            Err(changed(&self.path))
        }
    }
}

#[async_trait]
impl Source for OpenFile {
    fn size(&self) -> u64 {
        self.stat.size
    }

    fn mode(&self) -> u32 {
        self.stat.mode & 0o777
    }

    fn version(&self) -> String {
        self.stat.version()
    }

    async fn read(self: Arc<Self>, offset: u64, length: usize) -> Result<Vec<u8>> {
        let offset = offset.min(self.size());
        let end = self.size().min(offset + length as u64);
        let wanted = |(start, bytes): &(u64, Bytes)| {
            let from = offset.checked_sub(*start)?;
            let to = end - start;
            Some(bytes.get(usize::try_from(from).ok()?..usize::try_from(to).ok()?)?.to_vec())
        };
        // A read at the end of the file always fetches, so that it detects any change made by then.
        let known = wanted(&self.read_ahead.lock()).filter(|bytes| !bytes.is_empty());
        if let Some(bytes) = known {
            return Ok(bytes);
        }
        let fetched = self.fetch(offset, end).await?;
        let bytes = wanted(&fetched).ok_or_else(|| changed(&self.path));
        *self.read_ahead.lock() = fetched;
        bytes
    }
}
