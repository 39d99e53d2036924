//! A terminal's output on disk: numbered segments, of which only the last few are kept. They are not
//! synced, since output may be shown before it is durable.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom},
    ops::Range,
    os::unix::fs::FileExt,
    path::PathBuf,
};

/// The byte at a cursor is in the segment numbered `cursor / SEGMENT`.
pub const SEGMENT: u64 = 1 << 20;

#[derive(Clone)]
pub struct Segments(pub PathBuf);

/// Writes at the head, keeping its segment open.
pub struct Appender {
    segments: Segments,
    open: Option<(u64, File)>,
}

impl Segments {
    /// The range of cursors that is on disk.
    pub fn kept(&self) -> Range<u64> {
        let entries = fs::read_dir(&self.0).into_iter().flatten().flatten();
        let numbers: Vec<u64> =
            entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
        let (Some(first), Some(&last)) = (numbers.iter().min(), numbers.iter().max()) else { return 0..0 };
        first * SEGMENT..last * SEGMENT + self.path(last).metadata().map_or(0, |file| file.len())
    }

    /// The beginning of `range`, up to the end of its first segment.
    pub fn read(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.read_onto(range, &mut bytes).map(|()| bytes)
    }

    /// As `read`, but appends to `bytes`. After an error, `bytes` has whatever could be read.
    pub fn read_onto(&self, range: Range<u64>, bytes: &mut Vec<u8>) -> io::Result<()> {
        let mut file = File::open(self.path(range.start / SEGMENT))?;
        let offset = range.start % SEGMENT;
        let length = (range.end - range.start).min(SEGMENT - offset);
        file.seek(SeekFrom::Start(offset))?;
        bytes.reserve(length as usize);
        let read = file.take(length).read_to_end(bytes)?;
        if read as u64 == length { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }

    /// Removes the segment that begins at `cursor`.
    pub fn remove(&self, cursor: u64) {
        let _ = fs::remove_file(self.path(cursor / SEGMENT));
    }

    pub fn appender(&self) -> Appender {
        Appender { segments: self.clone(), open: None }
    }

    fn path(&self, number: u64) -> PathBuf {
        self.0.join(number.to_string())
    }
}

impl Appender {
    pub fn write(&mut self, mut cursor: u64, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let number = cursor / SEGMENT;
            let offset = cursor % SEGMENT;
            let file = match self.open.take().filter(|(open, _)| *open == number) {
                Some((_, file)) => file,
                None => File::options()
                    .write(true)
                    .create(true)
                    .truncate(false)
                    .open(self.segments.path(number))?,
            };
            let (piece, rest) = bytes.split_at(bytes.len().min((SEGMENT - offset) as usize));
            file.write_all_at(piece, offset)?;
            self.open = Some((number, file));
            cursor += piece.len() as u64;
            bytes = rest;
        }
        Ok(())
    }
}
