//! One line of an agent's input. A prompt with its images can be over 200 MiB, so a long line is kept in an
//! unnamed file, and only a piece of it is ever in memory.

use std::{
    fs::File,
    io::{self, Seek, Write},
    ops::Range,
    os::unix::fs::FileExt,
    path::Path,
    sync::Arc,
};

use bytes::Bytes;
use tempfile::{SpooledData, SpooledTempFile};
use tokio::{
    io::{AsyncWrite, AsyncWriteExt},
    task::spawn_blocking,
};

/// A longer line goes to a file. This is above the longest prompt that has no attachment.
const MAX_IN_MEMORY: usize = 8 << 20;
const PIECE: u64 = 1 << 20;

#[derive(Clone, Debug)]
pub enum Line {
    InMemory(Bytes),
    OnDisk(Arc<File>, Range<u64>),
}

/// A line that is being written. Writing may block.
pub struct LineWriter(SpooledTempFile);

impl LineWriter {
    pub fn new_in(folder: &Path) -> Self {
        Self(tempfile::spooled_tempfile_in(MAX_IN_MEMORY, folder))
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(bytes)
    }

    pub fn finish(mut self) -> io::Result<Line> {
        let size = self.0.stream_position()?;
        Ok(match self.0.into_inner() {
            SpooledData::InMemory(bytes) => Line::InMemory(bytes.into_inner().into()),
            SpooledData::OnDisk(file) => Line::OnDisk(Arc::new(file), 0..size),
        })
    }
}

impl Line {
    pub fn size(&self) -> u64 {
        match self {
            Self::InMemory(bytes) => bytes.len() as u64,
            Self::OnDisk(_, range) => range.end - range.start,
        }
    }

    /// The rest of the line after `count` bytes, which must be at most its size.
    pub fn after(&self, count: u64) -> Self {
        match self {
            Self::InMemory(bytes) => Self::InMemory(bytes.slice(count as usize..)),
            Self::OnDisk(file, range) => Self::OnDisk(file.clone(), range.start + count..range.end),
        }
    }

    /// Removes and returns the next piece, or `None` at the end. This may block.
    pub fn take_piece(&mut self) -> io::Result<Option<Bytes>> {
        let piece = match self {
            Self::InMemory(bytes) => std::mem::take(bytes),
            Self::OnDisk(file, range) => {
                let mut piece = vec![0; PIECE.min(range.end - range.start) as usize];
                file.read_exact_at(&mut piece, range.start)?;
                range.start += piece.len() as u64;
                piece.into()
            }
        };
        Ok(Some(piece).filter(|piece| !piece.is_empty()))
    }

    pub async fn write_to(self, input: &mut (impl AsyncWrite + Unpin)) -> io::Result<()> {
        if let Self::InMemory(bytes) = &self {
            return input.write_all(bytes).await;
        }
        let mut line = self;
        loop {
            let (piece, rest) = spawn_blocking(move || (line.take_piece(), line)).await?;
            line = rest;
            let Some(piece) = piece? else { return Ok(()) };
            input.write_all(&piece).await?;
        }
    }
}

impl From<String> for Line {
    fn from(text: String) -> Self {
        Self::InMemory(text.into())
    }
}

#[cfg(test)]
impl PartialEq for Line {
    fn eq(&self, other: &Self) -> bool {
        let bytes =
            |mut line: Self| Vec::from_iter(std::iter::from_fn(|| line.take_piece().unwrap())).concat();
        bytes(self.clone()) == bytes(other.clone())
    }
}

#[tokio::test]
async fn a_long_line_is_on_disk_and_continues_from_any_byte() {
    let folder = tempfile::tempdir().unwrap();
    let text = "0123456789".repeat(900_000);
    let mut writer = LineWriter::new_in(folder.path());
    writer.write(text.as_bytes()).unwrap();
    let line = writer.finish().unwrap();
    assert!(matches!(line, Line::OnDisk(..)) && line.size() == 9_000_000);
    let mut written = Vec::new();
    line.after(7).write_to(&mut written).await.unwrap();
    assert!(written == text.as_bytes()[7..]);
}
