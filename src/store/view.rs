//! Reads from a snapshot of the log. A read that meets damage has it repaired, and then goes on.

use std::{
    cell::{Ref, RefCell},
    collections::{HashMap, hash_map},
    ops::Range,
    sync::Arc,
};

use serde::de::DeserializeOwned;
use sled::IVec;

use super::{
    Error, Fold, Receipt, Recorded, Result, Snapshot, codec,
    commit::ERA,
    log::{
        block::Block,
        segments::{Files, Segments},
    },
    projections::{
        index::Index,
        keys::{self, Key, Table},
        layer::{Direction, Entry, Span},
    },
};
use crate::events::{CommandId, Machine, Revision, Stored, StreamId};

/// The most that one batch holds, unless a single event is larger.
pub const BATCH_EVENTS: usize = 1024;
pub const BATCH_BYTES: u64 = 1 << 20;
/// How often one read is retried, after files were replaced under it or repaired.
const RETRIES: usize = 4;

/// Everything that a reader needs. A clone is a cheap snapshot.
#[derive(Clone)]
pub struct State {
    pub segments: Segments,
    pub index: Index,
    /// As in the manifest.
    pub erased_through: u64,
    /// The position of the last commit that erased a stream, since the log was opened.
    pub last_erasure: u64,
    /// Rises whenever files are replaced, after which an older snapshot may not find its own.
    pub generation: u64,
    pub recoveries: u64,
}

/// An open log, which can repair the damage that a read meets.
pub(super) trait Repair: Sync {
    /// `seen` is the generation of the files that the read failed on.
    fn repair(&self, seen: u64, error: &Error) -> Result<()>;
    fn state(&self) -> State;
}

pub struct View<'a> {
    pub(super) files: &'a Files,
    state: RefCell<State>,
    /// The log that repairs damage. Without one, a read fails instead.
    repairer: Option<&'a dyn Repair>,
    /// The block that was read last, since reads of single events tend to go through one in order.
    last_block: RefCell<Option<Arc<Block>>>,
}

/// The index's rows in a range of keys.
pub struct Rows<'a> {
    view: &'a View<'a>,
    span: Span,
}

impl<'a> View<'a> {
    pub(super) fn repairing(files: &'a Files, repairer: &'a dyn Repair) -> Self {
        Self { repairer: Some(repairer), ..Self::of(files, repairer.state()) }
    }

    /// A view that repairs nothing, for callers that hold a lock which a repair needs.
    pub(super) fn of(files: &'a Files, state: State) -> Self {
        Self { files, state: RefCell::new(state), repairer: None, last_block: RefCell::new(None) }
    }

    pub(super) fn state(&self) -> Ref<'_, State> {
        self.state.borrow()
    }

    pub(super) fn state_mut(&mut self) -> &mut State {
        *self.last_block.get_mut() = None;
        self.state.get_mut()
    }

    pub(super) fn into_state(self) -> State {
        self.state.into_inner()
    }

    fn attempt<T>(&self, read: impl Fn(&State) -> Result<T>) -> Result<T> {
        let mut retries = 0;
        loop {
            let outcome = read(&self.state());
            match (outcome, self.repairer) {
                (Err(error), Some(repairer)) if error.is_repairable() && retries < RETRIES => {
                    self.refresh(repairer, &error)?;
                    retries += 1;
                }
                (outcome, _) => return outcome,
            }
        }
    }

    /// Segments can be swapped without changing what the view shows. A new index moves it to the present.
    fn refresh(&self, repairer: &dyn Repair, error: &Error) -> Result<()> {
        let mut state = self.state.borrow_mut();
        repairer.repair(state.generation, error)?;
        let current = repairer.state();
        if matches!(error, Error::FileDamaged(_)) && current.recoveries == state.recoveries {
            state.segments = current.segments;
            state.generation = current.generation;
        } else {
            *state = current;
        }
        Ok(())
    }
}

/// Reading events.
impl View<'_> {
    /// The position of the log's last event.
    pub fn position(&self) -> Result<u64> {
        Ok(self.state().index.position())
    }

    pub fn event<E: Stored>(&self, stream: StreamId, revision: Revision) -> Result<E> {
        self.recorded(stream, revision)?.event()
    }

    pub fn recorded(&self, stream: StreamId, revision: Revision) -> Result<Recorded> {
        let in_block = |block: &Block| block.event(revision).filter(|event| event.stream == stream);
        let mut found = self.last_block.borrow().as_deref().and_then(in_block);
        if found.is_none()
            && let Some((block, _)) = self.block_from(stream, revision)?.filter(|(_, from)| *from == revision)
        {
            found = in_block(&block);
            self.last_block.replace(Some(block));
        }
        let position = self.position()?;
        found.filter(|event| event.position <= position).ok_or_else(|| Error::missing(stream, revision))
    }

    /// The next batch of a stream's events after revision `after`, of about `bytes`.
    pub fn events(&self, stream: StreamId, after: Revision, bytes: u64) -> Result<Vec<Recorded>> {
        let mut batch = Vec::new();
        let mut size = 0;
        for recorded in self.stream_events(stream, after)?.take(BATCH_EVENTS) {
            size += recorded.as_ref().map_or(0, |it| it.payload.len() as u64);
            match recorded {
                Ok(recorded) if batch.is_empty() || size <= bytes => batch.push(recorded),
                Err(error) if batch.is_empty() => return Err(error),
                // The events before a failure are returned first, and the next batch reports it.
                _ => break,
            }
        }
        Ok(batch)
    }

    /// All of a stream's events after revision `after`. Revisions are skipped only where events were erased,
    /// or are known to have been lost.
    pub fn stream_events(
        &self,
        stream: StreamId,
        after: Revision,
    ) -> Result<impl Iterator<Item = Result<Recorded>>> {
        let head = self.head(stream)?;
        let mut last = after.max(self.erased(stream)?);
        let mut block: Option<Arc<Block>> = None;
        let mut next = move |wanted: Revision| {
            if let Some(event) = block.as_ref().and_then(|block| block.event(wanted)) {
                return Ok(event);
            }
            let missing = || Error::missing(stream, wanted);
            let (found, revision) = self.block_from(stream, wanted)?.ok_or_else(missing)?;
            if revision > wanted && self.raw(&Table::Gaps.at(stream).number(revision))?.is_none() {
                return Err(missing());
            }
            block.insert(found).event(revision).ok_or_else(missing)
        };
        Ok(std::iter::from_fn(move || {
            let event = (last < head).then(|| next(last + 1))?;
            last = event.as_ref().map_or(head, |event| event.revision);
            Some(event)
        }))
    }

    /// The next batch of the whole log's events after position `after` and up to `through`, without those of
    /// erased streams. Also returns the position that the batch reaches, even if it is empty.
    pub fn events_after(&self, after: u64, through: u64) -> Result<(Vec<Recorded>, u64)> {
        let last = through.min(self.position()?);
        if after >= last {
            return Ok((Vec::new(), after));
        }
        let (mut events, reached) =
            self.attempt(|state| state.segments.read(self.files, after, last, BATCH_EVENTS as u64))?;
        let mut erased_before = HashMap::new();
        for event in &events {
            if let hash_map::Entry::Vacant(unknown) = erased_before.entry(event.stream) {
                unknown.insert(self.erasure(event.stream)?.map_or(0, |erasure| erasure.before));
            }
        }
        events.retain(|event| event.position >= erased_before[&event.stream]);
        Ok((events, reached))
    }

    /// A stream's present state, from its snapshot and the events since.
    pub fn fold<M: Machine>(&self, stream: StreamId) -> Result<Fold<M>> {
        let mut fold = Fold::restore(stream, self.snapshot(stream, Revision::MAX)?);
        for recorded in self.stream_events(stream, fold.revision)? {
            fold.apply(&recorded?)?;
        }
        Ok(fold)
    }

    /// The block with a stream's first event at or after `revision`, and that event's revision.
    fn block_from(&self, stream: StreamId, revision: Revision) -> Result<Option<(Arc<Block>, Revision)>> {
        let table = Table::Events.at(stream);
        let split = table.clone().number(revision).end();
        let holding = self.scan::<u64>(table.clone()..split.clone()).next_back();
        for row in holding.into_iter().chain(self.scan(split..table.end())) {
            let (key, position) = row?;
            let from = revision.max(keys::last_number(&key)?);
            if let Some(block) =
                self.attempt(|state| state.segments.find(self.files, stream, from, position))?
            {
                let from = from.max(block.header.first_revision);
                return Ok(Some((block, from)));
            }
        }
        Ok(None)
    }
}

/// Reading the index.
impl View<'_> {
    /// The streams that had work in flight at their last commit.
    pub fn unfinished(&self) -> Result<Vec<StreamId>> {
        self.streams_in(Table::Unfinished)
    }

    /// A message's id is that of the change that sent it. If the log has lost that change but knows that the
    /// message left the queue, the receipt matches no content, so that a repeat is refused rather than run.
    pub(super) fn receipt(&self, stream: StreamId, command: CommandId) -> Result<Option<Receipt>> {
        let receipt: Option<Receipt> = self.get(Table::Receipts.at(stream).and(command.0))?;
        let is_lost = receipt.is_none()
            && self.raw(&Table::Messages.at(stream).and(command.0))?.is_some()
            && self.has_gap_after(stream, 0)?;
        Ok(if is_lost { Some(Receipt { digest: Default::default(), after: 0, through: 0 }) } else { receipt })
    }

    pub(super) fn streams_in(&self, table: Table) -> Result<Vec<StreamId>> {
        self.rows(table.key().all()).map(|row| keys::stream_of(&row?.0)).collect()
    }

    /// The last usable snapshot at or before a revision.
    pub(super) fn snapshot(&self, stream: StreamId, revision: Revision) -> Result<Option<Snapshot>> {
        let table = Table::Snapshots.at(stream);
        for row in self.rows(table.clone()..table.number(revision / ERA).end()).rev() {
            if let Some(found) = Snapshot::from_bytes(&row?.1).filter(|it| it.revision <= revision) {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    pub(super) fn raw(&self, key: &Key) -> Result<Option<IVec>> {
        self.attempt(|state| state.index.get(key.as_ref()))
    }

    pub(super) fn get<T: DeserializeOwned>(&self, key: Key) -> Result<Option<T>> {
        Ok(self.raw(&key)?.map(|value| codec::decode(&value)).transpose()?)
    }

    pub(super) fn rows(&self, range: Range<Key>) -> Rows<'_> {
        Rows { view: self, span: Span { start: range.start.as_ref().into(), end: range.end.as_ref().into() } }
    }

    /// As [`rows`](Self::rows), with the values decoded.
    pub(super) fn scan<T: DeserializeOwned>(
        &self,
        range: Range<Key>,
    ) -> impl DoubleEndedIterator<Item = Result<(IVec, T)>> {
        self.rows(range).map(|row| {
            let (key, value) = row?;
            Ok((key, codec::decode(&value)?))
        })
    }
}

impl Rows<'_> {
    fn step(&mut self, direction: Direction) -> Option<Result<Entry>> {
        let found = self.view.attempt(|state| state.index.seek(&self.span, direction)).transpose()?;
        let passed = found.as_ref().map_or(self.span.clone(), |(key, _)| Span::of_key(key));
        self.span.skip(passed, direction);
        Some(found)
    }
}

impl Iterator for Rows<'_> {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        self.step(Direction::Forward)
    }
}

impl DoubleEndedIterator for Rows<'_> {
    fn next_back(&mut self) -> Option<Self::Item> {
        self.step(Direction::Backward)
    }
}
