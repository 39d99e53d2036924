//! Finds the streams that have been idle for long, and reads which of them an event on `retention` erases.

use futures_util::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};

use crate::{
    events::{
        Kind, Revision, StreamId, Time,
        retention::{Event, Retention},
    },
    store::{
        Projected, Result, Store, View, codec,
        projections::{
            heads::StreamHead,
            keys::{self, Key, Table},
        },
    },
};

/// Streams that one read looks at.
const STEP: usize = 256;

/// A stream, and the revision of its last event.
pub type Head = (StreamId, Revision);

impl Projected for Retention {}

/// The streams that an event of `stream` expires.
pub fn expired_by(stream: StreamId, event: &[u8]) -> Result<Vec<Head>> {
    if stream != StreamId::RETENTION {
        return Ok(Vec::new());
    }
    let Event::StreamsExpired { kind, through } = codec::decode(event)?;
    Ok(through.into_iter().map(|(id, revision)| (StreamId { kind, id }, revision)).collect())
}

impl Store {
    /// The streams of a kind whose last event was before a time, and is no tombstone.
    pub fn idle(&self, kind: Kind, before: Time) -> BoxStream<'_, Result<Head>> {
        let step = move |from: Option<Key>| async move {
            let Some(from) = from else { return Result::<_>::Ok(None) };
            let (found, next) = self.read(move |view| view.idle(kind, from, before)).await?;
            Ok(Some((stream::iter(Vec::from_iter(found.into_iter().map(Ok))), next)))
        };
        stream::try_unfold(Some(Table::Heads.of_kind(kind)), step).try_flatten().boxed()
    }
}

impl View<'_> {
    /// One step of [`Store::idle`], and the key at which the next begins.
    fn idle(&self, kind: Kind, from: Key, before: Time) -> Result<(Vec<Head>, Option<Key>)> {
        let mut found = Vec::new();
        let mut next = None;
        for row in self.scan::<StreamHead>(from..Table::Heads.of_kind(kind).end()).take(STEP) {
            let (key, head) = row?;
            let stream = keys::stream_of(&key)?;
            if head.time < before {
                let erased = self.erased(stream)?;
                found.extend((erased == 0 || head.revision > erased + 1).then_some((stream, head.revision)));
            }
            next = Some(Table::Heads.at(stream).end());
        }
        Ok((found, next))
    }
}
