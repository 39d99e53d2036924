//! Checks the whole log, in short reads, so that a running host goes on meanwhile.

use super::{Error, Fold, Log, Result, Store, codec, replay::with_machine};
use crate::{
    events::{Machine, StreamId},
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
        fold.advance(self, head).await
    }
}
