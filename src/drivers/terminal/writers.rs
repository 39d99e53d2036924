//! Counts the bytes that each controller has typed at a terminal, so that it resends exactly the rest after
//! a reconnect. The counts are also kept in a file for the next host. The keys are never stored.
//!
//! The file is not synced, since a terminal does not outlive its machine.

use std::{
    fs::{self, File},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use indexmap::IndexMap;
use uuid::Uuid;

/// The file's name, inside a terminal's folder.
const FILE: &str = "writers";
/// Past this many, the writer that attached longest ago is forgotten.
const MAX_WRITERS: usize = 256;
/// Bytes of a slot: a writer's id, its count, `from_start`, and whether a write was under way.
/// Slot 0 is the header, whose first byte is `complete`. No slot crosses a page, so none is half written.
const SLOT: usize = 32;

pub struct Writers {
    all: IndexMap<Uuid, Writer>,
    /// Every writer that has ever typed here is in `all`.
    complete: bool,
    file: Option<File>,
    path: PathBuf,
}

#[derive(Clone, Copy)]
struct Writer {
    slot: usize,
    /// The number of the writer's latest attachment to this host. Only that attachment may type.
    attachment: u64,
    typed: u64,
    /// No earlier count for this writer was lost, so even a count of 0 is reliable.
    from_start: bool,
}

impl Writers {
    /// Loads the counts. `new` is true if the terminal has just been started.
    pub fn open(dir: &Path, new: bool) -> Self {
        let path = dir.join(FILE);
        let stored = fs::read(&path).unwrap_or_default();
        let slots = stored.chunks_exact(SLOT).enumerate().skip(1).take(MAX_WRITERS);
        let all = slots.filter_map(|(slot, bytes)| Writer::decode(slot, bytes)).collect();
        let file = File::options().write(true).create(true).truncate(false).open(&path).ok();
        let mut writers = Self { all, complete: new || stored.first() == Some(&1), file, path };
        writers.store_header();
        writers
    }

    /// Returns the number of the new attachment, and how much this writer has typed if that is known.
    pub fn attach(&mut self, id: Uuid) -> (u64, Option<u64>) {
        let known = self.all.shift_remove(&id);
        let writer = match known {
            Some(writer) => Writer { attachment: writer.attachment + 1, ..writer },
            None => Writer { from_start: self.complete, slot: self.free_slot(), attachment: 0, typed: 0 },
        };
        self.all.insert(id, writer);
        self.store(id, writer, false);
        (writer.attachment, known.filter(|it| it.typed > 0 || it.from_start).map(|it| it.typed))
    }

    /// A writer's total, unless it has attached again since.
    pub fn typed(&self, id: Uuid, attachment: u64) -> Option<u64> {
        self.all.get(&id).filter(|writer| writer.attachment == attachment).map(|writer| writer.typed)
    }

    /// Runs `write`, and adds the bytes that it took to a writer's count. If the host is killed between the
    /// two, the next host finds the count marked as unknown, so that no key is typed twice.
    pub fn count(&mut self, id: Uuid, write: impl FnOnce() -> usize) -> usize {
        let Some(mut writer) = self.all.get(&id).copied() else { return 0 };
        self.store(id, writer, true);
        let taken = write();
        writer.typed += taken as u64;
        self.store(id, writer, false);
        self.all.insert(id, writer);
        taken
    }

    fn free_slot(&mut self) -> usize {
        if self.all.len() < MAX_WRITERS {
            return self.all.len() + 1;
        }
        self.complete = false;
        self.store_header();
        self.all.shift_remove_index(0).map_or(1, |(_, oldest)| oldest.slot)
    }

    fn store_header(&mut self) {
        self.write(0, &[u8::from(self.complete)]);
    }

    fn store(&mut self, id: Uuid, writer: Writer, writing: bool) {
        let mut bytes = [0; SLOT];
        bytes[..16].copy_from_slice(id.as_bytes());
        bytes[16..24].copy_from_slice(&writer.typed.to_be_bytes());
        bytes[24] = writer.from_start.into();
        bytes[25] = writing.into();
        self.write(writer.slot, &bytes);
    }

    /// Writes a slot. On failure the file is removed, since a stale count would make keys be typed twice.
    fn write(&mut self, slot: usize, bytes: &[u8]) {
        if self.file.as_ref().is_none_or(|file| file.write_all_at(bytes, (slot * SLOT) as u64).is_err()) {
            self.file = None;
            let _ = fs::remove_file(&self.path);
        }
    }
}

impl Writer {
    fn decode(slot: usize, bytes: &[u8]) -> Option<(Uuid, Self)> {
        let (id, rest) = bytes.split_first_chunk::<16>()?;
        let (typed, flags) = rest.split_first_chunk::<8>()?;
        let certain = flags.get(1) == Some(&0);
        let typed = if certain { u64::from_be_bytes(*typed) } else { 0 };
        let from_start = certain && flags.first() == Some(&1);
        Some((Uuid::from_bytes(*id), Self { slot, attachment: 0, typed, from_start }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ID: Uuid = Uuid::from_u128(1000);

    #[test]
    fn the_next_host_knows_each_count_unless_a_write_was_under_way() {
        let dir = tempfile::tempdir().unwrap();
        let mut first = Writers::open(dir.path(), true);
        assert_eq!(first.attach(ID).1, None);
        let mut second = Writers::open(dir.path(), false);
        assert_eq!(second.attach(ID).1, Some(0));
        second.count(ID, || 5);
        assert_eq!(Writers::open(dir.path(), false).attach(ID).1, Some(5));

        let crashed = tempfile::tempdir().unwrap();
        second.count(ID, || fs::copy(dir.path().join(FILE), crashed.path().join(FILE)).map(|_| 1).unwrap());
        let mut third = Writers::open(crashed.path(), false);
        assert_eq!([third.attach(ID).1, third.attach(ID).1], [None, None]);
        third.count(ID, || 2);
        assert_eq!(third.attach(ID).1, Some(2));
    }

    #[test]
    fn the_last_256_writers_are_remembered() {
        for (others, expected) in [(255, Some(5)), (256, None)] {
            let dir = tempfile::tempdir().unwrap();
            let mut writers = Writers::open(dir.path(), true);
            writers.attach(ID);
            writers.count(ID, || 5);
            for other in 0..others {
                writers.attach(Uuid::from_u128(other));
            }
            let mut next = Writers::open(dir.path(), false);
            assert_eq!([next.attach(ID).1, next.attach(ID).1], [expected; 2]);
        }
    }
}
