//! Lists the log's streams, and finds one by its name.

use std::collections::BTreeMap;

use super::replay::parse_kind;
use crate::{
    events::{Inspect, Kind, StreamId, with_machine},
    protocol::{Code, Failure, log::*, methods::LogStreams},
    store::{
        Fold, Result, Store, View,
        projections::{
            heads::StreamHead,
            keys::{self, Table},
        },
    },
};

const PAGE_STREAMS: usize = 100;

impl Store {
    /// One page of streams, the most recently written first.
    pub async fn streams(
        &self,
        LogStreams { stream, kind, before }: LogStreams,
    ) -> Result<StreamPage, Failure> {
        let position = self.read(|view| view.position()).await?;
        let kind = kind.as_deref().map(parse_kind).transpose()?;
        let (found, next) = match stream {
            Some(name) => (vec![self.existing(&name).await?], None),
            None => self.read(move |view| view.last_written(kind, before.unwrap_or(u64::MAX))).await?,
        };
        let mut streams = Vec::new();
        for stream in found {
            let bounds = move |view: &View| Ok((view.erased(stream)?, view.stream_head(stream)?));
            let (erased, Some(head)) = self.read(bounds).await? else { continue };
            let caption = with_machine!(stream.kind, M => {
                Fold::<M>::load(self, stream).await.map(|fold| fold.state.caption())
            });
            streams.push(StreamInfo {
                stream: stream.to_string(),
                kind: stream.kind.to_string(),
                first: erased + 1,
                revision: head.revision,
                position: head.position,
                time: Some(head.time),
                fault: caption.as_ref().err().map(ToString::to_string),
                caption: caption.unwrap_or_default(),
            });
        }
        Ok(StreamPage { position, streams, next })
    }

    /// Finds a stream by its name, in which a unique prefix of the id is enough.
    pub async fn existing(&self, name: &str) -> Result<StreamId, Failure> {
        let (first, last) =
            StreamId::beginning_with(name).map_err(|error| Code::BadRequest.because(error))?;
        let matching = move |view: &View| {
            let rows = view.rows(Table::Heads.at(first)..Table::Heads.at(last).end());
            rows.take(2).map(|row| keys::stream_of(&row?.0)).collect::<Result<Vec<_>>>()
        };
        match self.read(matching).await?[..] {
            [stream] => Ok(stream),
            [] => Err(Code::NotFound.because(format!(
                "The log has no stream {name:.100}, or it has expired. `daymark replay --streams` lists them."
            ))),
            _ => Err(Code::BadRequest
                .because(format!("More than one stream begins with {name}. Give more of its id."))),
        }
    }
}

impl View<'_> {
    /// A page of the streams whose last event is before a position, and the `before` of the next page.
    fn last_written(&self, kind: Option<Kind>, before: u64) -> Result<(Vec<StreamId>, Option<u64>)> {
        let mut latest = BTreeMap::new();
        let mut next = None;
        for row in
            self.scan::<StreamHead>(kind.map_or(Table::Heads.key(), |it| Table::Heads.of_kind(it)).all())
        {
            let (key, head) = row?;
            if head.position < before {
                latest.insert(head.position, keys::stream_of(&key)?);
            }
            if latest.len() > PAGE_STREAMS {
                next = next.max(latest.pop_first().map(|(position, _)| position + 1));
            }
        }
        Ok((latest.into_values().rev().collect(), next))
    }
}
