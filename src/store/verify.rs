//! Checks the whole log, in short reads, so that a running host goes on meanwhile.

use super::{
    Error, Fold, Log, Recorded, Result, Store, View, codec, keys::Table, replay::with_machine,
    view::BATCH_BYTES,
};
use crate::{
    events::{Machine, Revision, StreamId},
    protocol::admin::Verified,
};

impl Store {
    /// Every event must be reachable by position, pass its checksum, have its blob and decode.
    /// Every stream must have gapless revisions, and a snapshot that equals its fold.
    pub async fn verify(&self) -> Result<Verified> {
        let mut verified = Verified { events: 0, streams: 0 };
        let (mut after, end) = (0, self.read(|view| view.position()).await?);
        while after < end {
            let batch = self.read(move |view| view.events_by_position(after)).await?;
            let last = batch
                .last()
                .ok_or_else(|| Error::Damaged(format!("it ends at position {after}, not {end}")))?;
            after = last.position;
            verified.events += batch.len() as u64;
        }

        let mut previous = None;
        while let Some(stream) = self.read(move |view| view.stream_after(previous)).await? {
            with_machine!(stream.kind, M => self.verify_stream::<M>(stream).await?);
            verified.streams += 1;
            previous = Some(stream);
        }
        Ok(verified)
    }

    async fn verify_stream<M: Machine>(&self, stream: StreamId) -> Result<()> {
        let mut fold = Fold::<M>::new(stream);
        let (snapshot, head) =
            (self.snapshot(stream).await?, self.read(move |view| view.head(stream)).await?);
        if let Some(snapshot) = snapshot {
            fold.advance(self, snapshot.revision).await?;
            let erased_meanwhile = self.read(move |view| view.erased(stream)).await? >= snapshot.revision;
            if !erased_meanwhile && codec::encode(&fold.state)? != snapshot.state {
                return Err(Error::Damaged("the snapshot differs from the events".into())
                    .at(stream, snapshot.revision));
            }
        }
        fold.advance(self, head).await?;

        let mut after = 0;
        while after < head {
            after = self.read(move |view| view.check_positions(stream, after)).await?;
        }
        Ok(())
    }
}

impl View<'_> {
    /// Checks that a batch of events can be found by position, and returns the last one's revision.
    fn check_positions(&self, stream: StreamId, after: Revision) -> Result<Revision> {
        let events = self.events(stream, after, BATCH_BYTES)?;
        for &Recorded { position, revision, .. } in &events {
            if self.get(Table::Positions.key().number(position))? != Some((stream, revision)) {
                return Err(
                    Error::Damaged(format!("position {position} does not lead to it")).at(stream, revision)
                );
            }
        }
        Ok(events.last().map_or(Revision::MAX, |last| last.revision))
    }
}
