//! The state of a stream, from folding its events. No effect runs here.

use super::{Log, Recorded, Result, Snapshot, codec};
use crate::events::{Machine, Revision, StreamId};

#[derive(Clone)]
pub struct Fold<M> {
    pub stream: StreamId,
    pub state: M,
    pub revision: Revision,
}

impl<M: Machine> Fold<M> {
    pub fn new(stream: StreamId) -> Self {
        debug_assert_eq!(stream.kind, M::KIND);
        Self { stream, state: M::default(), revision: 0 }
    }

    /// Starts from a snapshot, or from the beginning if there is none that can be read.
    pub fn restore(stream: StreamId, snapshot: Option<Snapshot>) -> Self {
        let restore = |it: Snapshot| {
            Some(Self { stream, state: codec::decode(&it.state).ok()?, revision: it.revision })
        };
        snapshot.and_then(restore).unwrap_or_else(|| Self::new(stream))
    }

    /// The stream's present state, from its snapshot and the events since.
    pub async fn load(log: &dyn Log, stream: StreamId) -> Result<Self> {
        let mut fold = Self::restore(stream, log.snapshot(stream).await?);
        fold.catch_up(log).await?;
        Ok(fold)
    }

    /// Applies all the events after its revision.
    pub async fn catch_up(&mut self, log: &dyn Log) -> Result<()> {
        while let batch @ [_, ..] = &log.events(self.stream, self.revision).await?[..] {
            for recorded in batch {
                self.apply(recorded)?;
            }
        }
        Ok(())
    }

    pub fn apply(&mut self, recorded: &Recorded) -> Result<M::Event> {
        let event = recorded.event()?;
        recorded.check_follows(self.revision)?;
        self.state.evolve(&event, recorded.stamp());
        self.revision = recorded.revision;
        Ok(event)
    }
}
