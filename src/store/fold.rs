//! The state of a stream, from folding its events. No effect runs here.

use super::{Error, Log, Result, codec};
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

    /// The stream's present state, from its snapshot and the events since.
    pub async fn load(log: &dyn Log, stream: StreamId) -> Result<Self> {
        let snapshot = log.snapshot(stream).await?;
        let restored = snapshot.and_then(|it| {
            Some(Self { stream, state: codec::decode(&it.state).ok()?, revision: it.revision })
        });
        let mut fold = restored.unwrap_or_else(|| Self::new(stream));
        fold.advance(log, Revision::MAX).await?;
        Ok(fold)
    }

    /// Applies the events up to revision `to`, or as many as there are.
    pub async fn advance(&mut self, log: &dyn Log, to: Revision) -> Result<()> {
        while self.revision < to {
            let before = self.revision;
            for recorded in log.events(self.stream, before).await?.iter().take_while(|it| it.revision <= to) {
                let event = recorded.event()?;
                if recorded.revision != self.revision + 1 && !M::erases(&event) {
                    return Err(
                        Error::Damaged("the event is missing".into()).at(self.stream, self.revision + 1)
                    );
                }
                self.state.evolve(&event, recorded.stamp());
                self.revision = recorded.revision;
            }
            if self.revision == before {
                break;
            }
        }
        Ok(())
    }
}
