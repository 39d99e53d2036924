//! Reading a file on another machine.

use std::{io, sync::Arc};

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;

use super::paths::{Confined, Facts};
use crate::{
    drivers::workspace::{Result, Source, changed},
    protocol::{Code, files::FileKind},
};

const BLOCK: u64 = 64 << 10;
/// Each round trip brings at least this much, so that a distant machine is not slow.
const READ_AHEAD: u64 = 4 << 20;

pub struct Opened {
    confined: Arc<Confined>,
    path: String,
    facts: Facts,
    /// What the last round trip brought, and its offset.
    ahead: Mutex<(u64, Bytes)>,
}

impl Opened {
    pub async fn open(confined: Arc<Confined>, path: &str) -> Result<Self> {
        let (facts, _) = confined.resolve(path).await?;
        if facts.kind() != FileKind::File {
            return Err(confined.explain(path, io::Error::other("it is not a regular file")));
        }
        Ok(Self { confined, path: path.into(), facts, ahead: Mutex::default() })
    }

    /// Whole blocks that hold the bytes from `offset` to `end`, and the offset of the first.
    async fn fetch(&self, offset: u64, end: u64) -> Result<(u64, Bytes)> {
        let first = offset / BLOCK;
        let count = end.max(offset + READ_AHEAD).div_ceil(BLOCK) - first;
        let [size, skip, count] = [BLOCK, first, count].map(|number| number.to_string());
        let read =
            self.confined.ask(&self.path, &["read_blocks", &self.facts.path, &size, &skip, &count]).await;
        let mut bytes =
            read.map_err(|it| if it.code == Code::NotFound { changed(&self.path) } else { it })?;
        let after = bytes.split_off(memchr::memrchr(0, &bytes).unwrap_or(0));
        if Facts::parse(after.get(1..).unwrap_or_default()).first() == Some(&self.facts) {
            Ok((first * BLOCK, bytes.into()))
        } else {
            Err(changed(&self.path))
        }
    }
}

#[async_trait]
impl Source for Opened {
    fn size(&self) -> u64 {
        self.facts.size
    }

    fn mode(&self) -> u32 {
        self.facts.mode & 0o777
    }

    fn version(&self) -> String {
        self.facts.version()
    }

    async fn read(self: Arc<Self>, offset: u64, length: usize) -> Result<Vec<u8>> {
        let offset = offset.min(self.size());
        let end = self.size().min(offset + length as u64);
        let wanted = |(start, bytes): &(u64, Bytes)| {
            let from = offset.checked_sub(*start)?;
            let to = end - start;
            Some(bytes.get(usize::try_from(from).ok()?..usize::try_from(to).ok()?)?.to_vec())
        };
        // The read that finds the end always asks, so that a change made by then is seen.
        let known = wanted(&self.ahead.lock()).filter(|bytes| !bytes.is_empty());
        if let Some(bytes) = known {
            return Ok(bytes);
        }
        let fetched = self.fetch(offset, end).await?;
        let bytes = wanted(&fetched).ok_or_else(|| changed(&self.path));
        *self.ahead.lock() = fetched;
        bytes
    }
}
