//! Compaction: removes deleted events and text from every file of the log, one pack at a time.
//!
//! A deletion leaves a row in the index's `Erasures` table, which goes only when all the steps are done. Each
//! step can be repeated, so a compaction that a crash cuts short simply runs again.

use std::collections::{HashMap, hash_map::Entry};

use super::{damage, disk, manifest::Manifest, name::Name, pack::SEGMENT_BYTES, segments::Segment};
use crate::{
    events::{ConversationId, Kind, StreamId, conversation::Deleted},
    protocol::log::Progress,
    store::{
        Error, Recorded, Result, View, codec,
        projections::{chunks, heads::Erasure, index::Index, keys::Table, layer::Change, rebuild::Indexer},
        search,
        shared::Shared,
        view::State,
    },
};

/// Only packs under this size are merged, and at most this many at once.
const SMALL_PACK: u64 = 1 << 20;
const MAX_MERGED: usize = 64;
/// A new index catches up while commits go on, until it is this few events behind. They wait for the rest.
const FINAL_LAG: u64 = 64;
/// Free disk that must remain beside a second index.
const SPARE: u64 = 16 << 20;
/// Rows of finished erasures that are removed in one step, during which commits wait.
const STEP: usize = 256;

impl Shared {
    /// Compacts even if nothing was deleted, and returns the log's size in bytes before and after.
    pub fn compact_now(&self, mut progress: impl FnMut(Progress)) -> Result<(u64, u64)> {
        let before = disk::size(&self.files.log);
        self.maintain(|shared| shared.compact(true, &mut progress))?;
        Ok((before, disk::size(&self.files.log)))
    }

    /// The caller must hold the `maintenance` lock.
    pub fn compact(&self, shrink_index: bool, progress: &mut dyn FnMut(Progress)) -> Result<()> {
        let log = &self.files.log;
        let mut view = View::of(&self.files, self.close_journal()?);
        let through = view.position()?;
        self.seal()?;

        let mut deletions = Vec::new();
        let mut conversations = Vec::new();
        for row in view.erasures() {
            let (stream, erasure) = row?;
            if stream.kind == Kind::Conversation {
                deletions.push((erasure.from, erasure.position));
                conversations.push(ConversationId(stream.id));
            }
        }
        damage::erase(log, &deletions)?;
        self.erase_from_packs(&mut view, progress)?;
        drop(view);
        self.merge_small_packs()?;
        self.check_for_leftovers(through)?;

        // sled keeps old values, titles among them, in the parts of its file that it has not reused.
        if !deletions.is_empty() || shrink_index {
            let replaced = self.replace_index(progress);
            self.state().index.remove_others(log)?;
            replaced?;
        }
        if !deletions.is_empty() {
            self.keep_up()?;
            search::erase(log, &conversations)?;
        }
        self.finish_erasures(through)
    }

    /// Starts a new journal file, and returns the state as of that moment.
    fn close_journal(&self) -> Result<State> {
        let mut tail = self.tail.lock();
        tail.as_mut()
            .ok_or_else(|| Error::IndexDamaged("a repair has failed".into()))?
            .rotate(&self.files, &self.state)?;
        Ok(self.state())
    }

    /// Goes from the newest pack to the oldest. A copy of a deleted text, such as a title, is found by
    /// comparing it with the earlier original, so the original must go last.
    fn erase_from_packs(&self, view: &mut View, progress: &mut dyn FnMut(Progress)) -> Result<()> {
        let through = view.position()?;
        let mut hidden = HashMap::new();
        for pack in self.state().segments.iter().rev() {
            let Some(last) = pack.name.last.filter(|&last| last <= through) else { continue };
            progress(Progress { done: through - last, total: 2 * through });
            view.state_mut().segments = self.state().segments;
            let erasures = view.erasures_in(pack)?;
            if !erasures.is_empty() {
                let edit = |event: Recorded| match erasures.get(&event.stream) {
                    Some(erasure) => view.erase(event, erasure, &mut hidden),
                    None => Ok(Some(event)),
                };
                self.repack(std::slice::from_ref(pack), last, edit)?;
            }
            self.keep_up()?;
        }
        Ok(())
    }

    /// Each compaction and each torn write closes a journal file early, which leaves a small pack.
    fn merge_small_packs(&self) -> Result<()> {
        let mut groups: Vec<Vec<Segment>> = Vec::new();
        let mut room = 0;
        for pack in self.state().segments.iter() {
            let is_small =
                pack.name.last.is_some() && disk::size(&pack.name.path(&self.files.log)) < SMALL_PACK;
            let bytes = match is_small {
                true => self.files.directory(pack)?.frames().map(|it| u64::from(it.header.raw_length)).sum(),
                false => SEGMENT_BYTES,
            };
            match groups.last_mut().filter(|group| bytes < room && group.len() < MAX_MERGED) {
                Some(group) => group.push(pack.clone()),
                None => {
                    groups.push(vec![pack.clone()]);
                    room = SEGMENT_BYTES;
                }
            }
            room = room.saturating_sub(bytes);
        }
        for group in groups {
            if let [_, .., Segment { name: Name { last: Some(last), .. }, .. }] = group[..] {
                self.repack(&group, last, |event| Ok(Some(event)))?;
                self.keep_up()?;
            }
        }
        Ok(())
    }

    /// Fails if a superseded segment could not be removed earlier. The repair that follows removes it.
    fn check_for_leftovers(&self, through: u64) -> Result<()> {
        let segments = self.state().segments;
        for name in Name::list(&self.files.log)?.into_iter().filter(|name| name.first <= through) {
            if segments.holding(name.first)?.name != name {
                return Err(Error::FileDamaged(format!("log/{name} is left over")));
            }
        }
        Ok(())
    }

    /// Derives a new index from the packs, in a folder of its own, and switches to it.
    fn replace_index(&self, progress: &mut dyn FnMut(Progress)) -> Result<()> {
        let log = &self.files.log;
        let size = disk::size(&log.join(chunks::FOLDER));
        let has_room = || disk::free_space(log).map(|free| free >= size + SPARE);
        if !has_room()? {
            return Err(Error::DiskFull);
        }
        let old = self.state();
        let index = Index::new(log, old.index.epoch());
        let mut view = View::of(&self.files, State { index, ..old });
        let mut indexer = Indexer::default();
        let mut step = |view: &mut View| {
            let current = self.state();
            let total = current.index.position();
            view.state_mut().segments = current.segments;
            indexer.step(view, total)?;
            // The indexer keeps its rows in memory when the disk fills up.
            if view.state().index.backlog() > 0 {
                return Err(Error::DiskFull);
            }
            let done = view.position()?;
            progress(Progress { done: total + done, total: 2 * total });
            Ok::<_, Error>(total - done)
        };
        while step(&mut view)? > 0 {
            self.keep_up()?;
        }
        view.state_mut().index.checkpoint()?;
        if has_room()? {
            view.state_mut().index.shrink(log)?;
        }
        while self.state().index.position() - view.position()? > FINAL_LAG {
            step(&mut view)?;
        }

        let _tail = self.tail.lock();
        while step(&mut view)? > 0 {}
        let mut state = self.state.lock();
        std::mem::swap(&mut state.index, &mut view.state_mut().index);
        state.generation += 1;
        Ok(())
    }

    /// Records that everything deleted up to a position is erased.
    fn finish_erasures(&self, through: u64) -> Result<()> {
        let log = &self.files.log;
        let manifest = Manifest::read_copies(log)?.into_iter().flatten().next();
        let manifest = manifest.ok_or_else(|| Error::FileDamaged("the manifest cannot be read".into()))?;
        Manifest { erased_through: through, ..manifest }.save(log)?;
        self.state.lock().erased_through = through;
        loop {
            // A commit could otherwise change a row between its reading and its removal.
            let tail = self.tail.lock();
            let view = View::of(&self.files, self.state());
            let finished =
                view.erasures().filter(|row| !row.as_ref().is_ok_and(|(_, it)| it.position > through));
            let removal = |(stream, _)| Change::Row((Table::Erasures.at(stream), None));
            let removals = finished.take(STEP).map(|row| row.map(removal)).collect::<Result<Vec<_>>>()?;
            if removals.is_empty() {
                drop(tail);
                return self.checkpoint();
            }
            self.state.lock().index.apply(removals, view.position()?);
        }
    }
}

impl View<'_> {
    /// The erasures that concern events in a pack.
    fn erasures_in(&self, pack: &Segment) -> Result<HashMap<StreamId, Erasure>> {
        let mut erasures = HashMap::new();
        for header in self.files.directory(pack)?.frames().map(|frame| frame.header) {
            if let Some(erasure) = self.erasure(header.stream)?
                && header.first_position < if erasure.has_records { erasure.position } else { erasure.before }
            {
                erasures.insert(header.stream, erasure);
            }
        }
        Ok(erasures)
    }

    /// What is left of an event. `hidden` caches what each conversation's deleted records hide.
    fn erase(
        &self,
        mut event: Recorded,
        erasure: &Erasure,
        hidden: &mut HashMap<StreamId, Deleted>,
    ) -> Result<Option<Recorded>> {
        if event.position < erasure.before {
            return Ok(None);
        }
        if erasure.has_records {
            let deleted = match hidden.entry(event.stream) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => unknown.insert(self.deleted(event.stream)?),
            };
            if deleted.affects(event.revision)
                && let Ok(mut decoded) = event.event()
            {
                deleted.erase_in_event(&mut decoded, event.revision);
                event.payload = codec::encode(&decoded)?;
            }
        }
        Ok(Some(event))
    }
}
