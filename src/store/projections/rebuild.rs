//! Derives the index from the events: the part that a crash kept off the disk, all of it, or only the
//! projections whose layout has changed.

use std::collections::{HashMap, HashSet, hash_map::Entry};

use strum::VariantArray;

use super::{
    derive::Derivation,
    heads::Run,
    keys::{Row, Table},
    layer::Change,
};
use crate::{
    events::{Revision, StreamId, with_machine},
    protocol::log::Progress,
    store::{
        Error, Projected, Recorded, Result, Snapshot, View,
        commit::SNAPSHOT_EVERY,
        log::expiry::expired_by,
        view::{BATCH_BYTES, BATCH_EVENTS},
    },
};

/// States that are kept between batches. Beyond this, those of idle streams are loaded again when needed.
const MAX_STATES: usize = 2048;

/// Follows the log by position, and applies what each event derives to a view's own index.
#[derive(Default)]
pub struct Indexer {
    streams: HashMap<StreamId, Box<dyn Derive>>,
}

/// A [`Derivation`] of any kind of stream.
trait Derive {
    fn step(&mut self, event: &Recorded) -> Result<Vec<Row>>;

    /// The rows that follow from the state as a whole, with a snapshot if one is due.
    fn finish_batch(&mut self) -> Result<Vec<Row>>;
}

struct Deriving<M> {
    /// `None` after an event that does not decode. The stream's projections then stay as they were.
    derivation: Option<Derivation<M>>,
    /// The revision at the end of the last batch.
    finished: Revision,
    /// The rows of the last state, if an event has failed to decode during this batch.
    last_rows: Vec<Row>,
}

impl Indexer {
    /// Indexes one batch of the events after the view's position, up to position `through`.
    pub fn step(&mut self, view: &mut View, through: u64) -> Result<()> {
        let after = view.position()?;
        if after >= through {
            return Ok(());
        }
        let (events, reached) =
            view.state().segments.read(view.files, after, through, BATCH_EVENTS as u64)?;
        let is_tombstone = |event: &Recorded| event.is_tombstone().unwrap_or(false);
        let continues = |a: &Recorded, b: &Recorded| {
            a.stream == b.stream && b.revision == a.revision + 1 && !is_tombstone(b)
        };
        let mut touched = HashSet::new();
        for events in events.chunk_by(continues) {
            let first = &events[0];
            let starts_afresh = is_tombstone(first) || first.revision <= view.head(first.stream)?;
            if starts_afresh {
                self.streams.insert(first.stream, start(first.stream));
            }
            let stream = match self.streams.entry(first.stream) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => unknown.insert(resume(view, first.stream)?),
            };
            touched.insert(first.stream);
            let run = Run::of(events, is_tombstone(first));
            let mut changes = run.map_or(Ok(Vec::new()), |run| view.index_run(&run))?;
            for event in events {
                changes.extend(stream.step(event)?.into_iter().map(Change::Row));
            }
            for event in events {
                for (expired, _) in expired_by(event.stream, &event.payload).unwrap_or_default() {
                    changes.extend(view.index_expiry(expired, event.position)?);
                    self.streams.remove(&expired);
                }
            }
            view.state_mut().index.apply(changes, events[events.len() - 1].position);
        }

        let mut rows = Vec::new();
        for stream in &touched {
            rows.extend(self.streams.get_mut(stream).map_or(Ok(Vec::new()), |it| it.finish_batch())?);
        }
        if self.streams.len() > MAX_STATES {
            self.streams.retain(|stream, _| touched.contains(stream));
        }
        view.state_mut().index.apply(rows.into_iter().map(Change::Row), reached);
        checkpoint_if_due(view)
    }
}

/// Derives again each projection whose layout is not this version's, and leaves the others as they are.
pub fn stale_projections(view: &mut View, progress: &mut dyn FnMut(Progress)) -> Result<()> {
    let position = view.position()?;
    let index = &mut view.state_mut().index;
    let current = Table::layouts();
    // A projection has no layout on disk while it is incomplete, so a crash only makes this start over.
    index.layouts().retain(|table, layout| current.get(table) == Some(layout));
    let stale: Vec<_> =
        Table::VARIANTS.iter().filter(|it| !index.layouts().contains_key(&(**it as u8))).collect();
    if stale.is_empty() {
        return Ok(());
    }
    index.apply(stale.iter().map(|table| Change::Clear(table.key())), position);

    let mut done = 0;
    let mut previous = None;
    while let Some(stream) = view.stream_after(previous)? {
        previous = Some(stream);
        let mut deriving = start(stream);
        let mut revision = 0;
        while let batch @ [.., last] = &view.events(stream, revision, BATCH_BYTES)?[..] {
            let mut rows = Vec::new();
            for event in batch {
                rows.extend(deriving.step(event)?);
            }
            rows.extend(deriving.finish_batch()?);
            rows.retain(|(key, _)| stale.iter().any(|table| key.is_in(**table)));
            view.state_mut().index.apply(rows.into_iter().map(Change::Row), position);
            checkpoint_if_due(view)?;
            revision = last.revision;
            done += batch.len() as u64;
            progress(Progress { done, total: position });
        }
    }
    *view.state_mut().index.layouts() = current;
    Ok(())
}

/// On a full disk the rows stay in memory, so that the log can still be read and conversations deleted.
fn checkpoint_if_due(view: &mut View) -> Result<()> {
    let index = &mut view.state_mut().index;
    match if index.backlog() > 0 { index.checkpoint() } else { Ok(()) } {
        Err(Error::DiskFull) => Ok(()),
        other => other,
    }
}

fn start(stream: StreamId) -> Box<dyn Derive> {
    with_machine!(stream.kind, M => Deriving::boxed(Some(Derivation::<M>::new(stream))))
}

/// Goes on from a stream's head in the view.
fn resume(view: &View, stream: StreamId) -> Result<Box<dyn Derive>> {
    with_machine!(stream.kind, M => match Derivation::<M>::resume(view, stream) {
        Err(Error::Damaged(_)) => Ok(Deriving::<M>::boxed(None)),
        resumed => Ok(Deriving::boxed(Some(resumed?))),
    })
}

impl<M: Projected> Deriving<M> {
    fn boxed(derivation: Option<Derivation<M>>) -> Box<dyn Derive> {
        let finished = derivation.as_ref().map_or(0, |it| it.fold.revision);
        Box::new(Self { derivation, finished, last_rows: Vec::new() })
    }
}

impl<M: Projected> Derive for Deriving<M> {
    fn step(&mut self, event: &Recorded) -> Result<Vec<Row>> {
        match self.derivation.as_mut().map_or(Ok(Vec::new()), |derivation| derivation.step(event)) {
            Err(Error::Damaged(what)) => {
                tracing::error!("a stream cannot be read: {what}");
                self.last_rows = self.finish_batch()?;
                self.derivation = None;
                Ok(Vec::new())
            }
            other => other,
        }
    }

    fn finish_batch(&mut self) -> Result<Vec<Row>> {
        let Some(derivation) = &self.derivation else { return Ok(std::mem::take(&mut self.last_rows)) };
        let fold = &derivation.fold;
        let mut rows = Vec::from(derivation.standing()?);
        if fold.revision / SNAPSHOT_EVERY > self.finished / SNAPSHOT_EVERY {
            rows.push(Snapshot::of(fold)?.to_row(fold.stream)?);
        }
        self.finished = fold.revision;
        Ok(rows)
    }
}
