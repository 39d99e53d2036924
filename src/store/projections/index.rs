//! The index: one ordered map with every derived row. Commits change it in memory, and a checkpoint later
//! moves their changes to disk. A clone is a cheap snapshot, so readers and commits never wait for each
//! other.

use std::{path::Path, sync::Arc};

use sled::IVec;
use uuid::Uuid;

use super::{
    chunks::{self, Chunks},
    keys::Table,
    layer::{Change, Direction, Entry, Layer, Layouts, Span},
};
use crate::store::{Result, log::disk};

/// A checkpoint is due after this many changed rows or events, which bounds the memory in use and the events
/// that a start after a crash must replay.
const CHECKPOINT_EVERY: u64 = 16_384;

#[derive(Clone)]
pub struct Index {
    recent: Layer,
    /// The layer that a checkpoint is writing, or has failed to write.
    frozen: Option<Layer>,
    chunks: Arc<Chunks>,
}

impl Index {
    pub fn new(log: &Path, epoch: Uuid) -> Self {
        Self::on(Chunks::new(log, epoch, Table::layouts()))
    }

    /// Opens the index on disk. `None` if there is none, or if it is damaged.
    pub fn open(log: &Path) -> Result<Option<Self>> {
        // Any later folder is from a rebuild that a crash cut short.
        let Some(dir) = disk::list(&log.join(chunks::FOLDER))?.into_iter().next() else { return Ok(None) };
        let opened = Chunks::open(dir).inspect_err(|error| tracing::warn!("{error} It is being rebuilt."));
        Ok(opened.ok().map(Self::on))
    }

    fn on(chunks: Chunks) -> Self {
        let recent = Layer::empty(chunks.root.position, chunks.root.layouts.clone());
        Self { recent, frozen: None, chunks: Arc::new(chunks) }
    }

    /// Removes the files of every other index of the log.
    pub fn remove_others(&self, log: &Path) -> Result<()> {
        let all = disk::list(&log.join(chunks::FOLDER))?;
        Ok(all.iter().filter(|dir| *dir != self.chunks.dir()).try_for_each(|dir| disk::remove(dir))?)
    }

    pub fn epoch(&self) -> Uuid {
        self.chunks.root.epoch
    }

    /// The last position that the rows reflect.
    pub fn position(&self) -> u64 {
        self.recent.position
    }

    pub fn layouts(&mut self) -> &mut Layouts {
        &mut self.recent.layouts
    }

    /// Whether the log's own tables have this version's layout. Without them, no event can be found.
    pub fn has_own_layouts(&self) -> bool {
        Table::OWN.iter().all(|table| self.recent.layouts.get(&(*table as u8)) == Some(&table.layout()))
    }

    /// Applies the changes that take the index to `position`.
    pub fn apply(&mut self, changes: impl IntoIterator<Item = Change>, position: u64) {
        changes.into_iter().for_each(|change| self.recent.apply(change));
        self.recent.position = position;
    }

    pub fn get(&self, key: &[u8]) -> Result<Option<IVec>> {
        self.get_from_layers(key).map_or_else(|| self.chunks.get(key), Ok)
    }

    /// As [`get`](Self::get), or `None` if that would have to read from disk.
    pub fn get_from_memory(&self, key: &[u8]) -> Option<Option<IVec>> {
        self.get_from_layers(key).or_else(|| self.chunks.get_from_memory(key))
    }

    /// `None` if no layer has changed the row.
    fn get_from_layers(&self, key: &[u8]) -> Option<Option<IVec>> {
        let in_layer =
            |layer: &Layer| layer.rows.get(key).cloned().or_else(|| layer.clearing(key).map(|_| None));
        std::iter::once(&self.recent).chain(&self.frozen).find_map(in_layer)
    }

    /// The first or the last row in a span.
    pub fn seek(&self, span: &Span, direction: Direction) -> Result<Option<Entry>> {
        let on_disk = |span: &Span| self.chunks.seek(span, direction);
        seek_through(&self.recent, span.clone(), direction, |span| match &self.frozen {
            Some(frozen) => seek_through(frozen, span.clone(), direction, on_disk),
            None => on_disk(span),
        })
    }

    /// Whether the disk has everything.
    pub fn is_saved(&self) -> bool {
        let Layer { rows, cleared, position, layouts } = &self.recent;
        let root = &self.chunks.root;
        let is_unchanged = rows.is_empty() && cleared.is_empty() && self.frozen.is_none();
        is_unchanged && *position == root.position && *layouts == root.layouts
    }

    /// The events since the last checkpoint began.
    pub fn recent_events(&self) -> u64 {
        self.position() - self.frozen.as_ref().map_or(self.chunks.root.position, |frozen| frozen.position)
    }

    /// How many checkpoints' worth of changes are only in memory. One is due when this is above zero.
    pub fn backlog(&self) -> u64 {
        let rows = (self.recent.rows.len() + self.recent.cleared.len()) as u64;
        rows.max(self.position() - self.chunks.root.position) / CHECKPOINT_EVERY
    }

    /// The first step of a checkpoint: sets the changes so far apart from later ones.
    pub fn freeze(&mut self) {
        if self.frozen.is_none() {
            let next = Layer::empty(self.recent.position, self.recent.layouts.clone());
            self.frozen = Some(std::mem::replace(&mut self.recent, next));
        }
    }

    /// The slow second step, which can run on a clone while commits go on.
    pub fn write_frozen(&self) -> Result<Arc<Chunks>> {
        self.frozen.as_ref().map_or(Ok(self.chunks.clone()), |frozen| self.chunks.merge(frozen).map(Arc::new))
    }

    /// The last step: reads from the chunks that the second step returned.
    pub fn thaw(&mut self, written: Arc<Chunks>) {
        self.chunks = written;
        self.frozen = None;
    }

    /// All three steps, for an index that is not shared yet.
    pub fn checkpoint(&mut self) -> Result<()> {
        while !self.is_saved() {
            self.freeze();
            self.thaw(self.write_frozen()?);
        }
        Ok(())
    }

    /// Moves an index that is not shared yet into a new folder that wastes no space.
    pub fn shrink(&mut self, log: &Path) -> Result<()> {
        self.chunks = Arc::new(self.chunks.copy(log)?);
        Ok(())
    }

    #[cfg(test)]
    pub fn chunks(&self) -> &Chunks {
        &self.chunks
    }
}

/// Seeks in a layer and in what is `below` it.
fn seek_through(
    layer: &Layer,
    mut span: Span,
    direction: Direction,
    below: impl Fn(&Span) -> Result<Option<Entry>>,
) -> Result<Option<Entry>> {
    while !span.is_empty() {
        let mut rest = span.clone();
        let mut lower = below(&rest)?;
        while let Some(prefix) = lower.as_ref().and_then(|(key, _)| layer.clearing(key)) {
            rest.skip(Span::of_prefix(prefix), direction);
            lower = if rest.is_empty() { None } else { below(&rest)? };
        }
        let is_nearest = |own: &IVec| lower.as_ref().is_none_or(|(key, _)| !direction.precedes(key, own));
        match layer.seek(&span, direction).filter(|(key, _)| is_nearest(key)) {
            Some((key, Some(value))) => return Ok(Some((key.clone(), value.clone()))),
            Some((key, None)) => span.skip(Span::of_key(key), direction),
            None => return Ok(lower),
        }
    }
    Ok(None)
}
