//! Finding the streams that have been idle for long, and erasing those that a tombstone on `retention` names.

use futures_util::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};

use super::{disk::Row, sweep::tombstone};
use crate::{
    events::{
        Kind, Revision, StreamId, Time,
        retention::{Event, Retention},
    },
    store::{
        Error, Projected, Result, Store, View, codec,
        projections::keys::{self, Key, Table},
    },
};

/// Streams that one read looks at.
const STEP: usize = 256;

/// A stream, and the revision of its last event.
pub type Head = (StreamId, Revision);

impl Projected for Retention {}

/// What an event of `stream` expires.
pub(in crate::store) fn expired_by(stream: StreamId, event: &[u8]) -> Result<Vec<Head>> {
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
        stream::try_unfold(Some(Table::Events.key().and([kind as u8])), step).try_flatten().boxed()
    }
}

impl View<'_> {
    /// Also where to go on from.
    fn idle(&self, kind: Kind, mut from: Key, before: Time) -> Result<(Vec<Head>, Option<Key>)> {
        let mut found = Vec::new();
        let end = Table::Events.key().and([kind as u8]).end();
        for _ in 0..STEP {
            let Some(key) = self.db.range(from..end.clone()).keys().next() else { return Ok((found, None)) };
            let stream = keys::stream_of(&key?)?;
            let head = self.head(stream)?;
            let erased = self.erased(stream)?;
            if (erased == 0 || head > erased + 1)
                && self.envelope(stream, head).is_ok_and(|last| last.time < before)
            {
                found.push((stream, head));
            }
            from = Table::Events.at(stream).end();
        }
        Ok((found, Some(from)))
    }

    /// The rows with which whole streams are gone. None may have an event that its tombstone does not name.
    pub(in crate::store) fn expire(&self, streams: &[Head]) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        for &(stream, expected) in streams {
            if self.head(stream)? != expected {
                return Err(Error::Conflict { stream, expected });
            }
            rows.extend(tombstone(stream, expected)?);
            rows.extend(self.removals(Table::Snapshots.at(stream), usize::MAX)?);
        }
        Ok(rows)
    }
}
