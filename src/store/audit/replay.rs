//! The log's events and streams, for people to read. Nothing here writes or runs an effect.

use std::collections::HashSet;

use serde::Serialize;
use serde_json::Value;
use tokio::sync::watch;

use crate::{
    events::{CommandId, Inspect, Kind, Machine, StreamId, event_types, with_machine},
    protocol::{
        Code, Failure,
        log::*,
        methods::{LogReplay, LogStreams},
    },
    store::{
        Error, Fold, Recorded, Result, Store, View,
        log::{envelope::Envelope, scan::Scan},
        projections::{
            deleted::Concealer,
            keys::{self, Table},
        },
    },
};

/// Of the events in one batch, unless a single one is larger.
const BATCH_BYTES: usize = 256 << 10;
const PAGE_STREAMS: usize = 100;
/// Positions that one read goes back through, in search of streams.
const SEARCH_STEP: usize = 4096;

pub struct Replay {
    store: Store,
    /// The one that is scanned, unless the whole log is.
    stream: Option<StreamId>,
    scan: Scan,
    sieve: Sieve,
    left: u64,
    /// Marked by each commit, for as long as the replay is to follow the log.
    grown: Option<watch::Receiver<()>>,
    caught_up: bool,
}

struct Sieve {
    filter: LogReplay,
    stream: Option<StreamId>,
    kinds: Option<Vec<Kind>>,
    /// The cause that was asked for, and each change that has followed from it so far.
    chain: Option<HashSet<CommandId>>,
}

impl Sieve {
    fn admits(&mut self, &Envelope { position, stream, revision, time, cause, .. }: &Envelope) -> bool {
        if let Some(chain) = &mut self.chain {
            if ![cause.id(), cause.origin].iter().flatten().any(|id| chain.contains(id)) {
                return false;
            }
            chain.extend(cause.id());
        }
        let LogReplay { from, to, positions, since, until, device, .. } = self.filter;
        let place = if self.stream.is_some() { revision } else { position };
        self.stream.is_none_or(|only| only == stream)
            && (from.unwrap_or(0)..=to.unwrap_or(u64::MAX)).contains(&place)
            && self.kinds.as_ref().is_none_or(|kinds| kinds.contains(&stream.kind))
            && positions.is_none_or(|(first, last)| (first..=last).contains(&position))
            && since.is_none_or(|since| time >= since)
            && until.is_none_or(|until| time <= until)
            && device.is_none_or(|device| cause.device == Some(device))
    }
}

impl Replay {
    /// It stops where the log ends now, unless it is to follow.
    pub async fn new(store: &Store, filter: LogReplay) -> Result<Self, Failure> {
        let stream = match &filter.stream {
            Some(name) => Some(store.existing(name).await?),
            None => None,
        };
        let kinds = filter.kinds.as_ref().map(|all| all.iter().map(|it| kind(it)).collect()).transpose()?;
        if let Some(unknown) =
            filter.types.iter().flatten().find(|it| !event_types().any(|known| known == *it))
        {
            let alike = |known: &&str| known.to_lowercase().contains(&unknown.to_lowercase());
            let example = event_types().find(alike).unwrap_or("TurnStarted");
            return Err(Code::BadRequest
                .because(format!("No event has the type `{unknown:.100}`. One is {example}.")));
        }
        let after = filter.from.max(filter.positions.filter(|_| stream.is_none()).map(|(first, _)| first));
        // A chain may begin before the range that is asked for, and in another stream.
        let (scanned, after) = if filter.cause.is_some() { (None, None) } else { (stream, after) };
        let mut replay = Self {
            store: store.clone(),
            stream: scanned,
            scan: Scan::new(store, scanned, after.unwrap_or(0).saturating_sub(1), 0),
            left: filter.limit.unwrap_or(u64::MAX),
            grown: (filter.follow == Some(true)).then(|| store.watch_all()),
            caught_up: false,
            sieve: Sieve { stream, kinds, chain: filter.cause.map(|id| [id].into()), filter },
        };
        replay.reach_head().await?;
        if let Err(lost) = store.is_whole() {
            replay.scan.faults.note(store.ends.0 + 1, None, lost)?;
        }
        Ok(replay)
    }

    /// A follower is given one empty batch, when it has first caught up.
    pub async fn next(&mut self) -> Result<Option<Vec<LoggedEvent>>> {
        let mut batch = Vec::new();
        let mut bytes = 0;
        let mut concealer = Concealer::default();
        while self.left > 0 {
            if !batch.is_empty() && (bytes > BATCH_BYTES || self.scan.is_drained()) {
                break;
            }
            if let Some(recorded) = self.scan.find(|envelope| self.sieve.admits(envelope)).await? {
                let recorded = concealer.conceal(&self.store, recorded).await?;
                let types = self.sieve.filter.types.as_ref();
                match describe(&recorded) {
                    Ok(event) if types.is_some_and(|types| !types.contains(&event.r#type)) => {}
                    Ok(mut event) => {
                        self.sieve.filter.cut.inspect(|&length| cut(&mut event.data, length));
                        (bytes, self.left) = (bytes + recorded.payload.len(), self.left - 1);
                        batch.push(event);
                    }
                    Err(error) => self.scan.faults.note(recorded.position, Some(recorded.stream), error)?,
                }
            } else if let Some(grown) = self.grown.as_mut().filter(|_| batch.is_empty()) {
                if !self.scan.faults.first.is_empty() {
                    break;
                } else if !std::mem::replace(&mut self.caught_up, true) {
                    return Ok(Some(batch));
                }
                let _ = grown.changed().await;
                concealer = Concealer::default();
                self.reach_head().await?;
            } else {
                break;
            }
        }
        if batch.is_empty() {
            std::mem::take(&mut self.scan.faults).report(0, 0).check().map(|()| None)
        } else {
            Ok(Some(batch))
        }
    }

    async fn reach_head(&mut self) -> Result<()> {
        let stream = self.stream;
        let LogReplay { to, positions, .. } = &self.sieve.filter;
        let to = to.filter(|_| stream == self.sieve.stream);
        let last = positions
            .filter(|_| stream.is_none())
            .map_or(u64::MAX, |(_, last)| last)
            .min(to.unwrap_or(u64::MAX));
        let head =
            self.store.read(move |view| stream.map_or_else(|| view.position(), |it| view.head(it))).await?;
        self.scan.end = head.min(last);
        self.grown.take_if(|_| head >= last);
        Ok(())
    }
}

impl LogReport {
    /// Fails with the first fault.
    pub fn check(&self) -> Result<()> {
        let Some(Fault { position, message, .. }) = self.faults.first() else { return Ok(()) };
        let more = match self.faults.len() - 1 {
            0 => String::new(),
            more => format!(". There are {more} more faults"),
        };
        Err(Error::Damaged(format!("the first bad position is {position}: {message}{more}")))
    }
}

impl Store {
    pub async fn streams(
        &self,
        LogStreams { stream, kind: only, before }: LogStreams,
    ) -> Result<StreamPage, Failure> {
        let position = self.read(|view| view.position()).await?;
        let only = only.as_deref().map(kind).transpose()?;
        let mut found = Vec::new();
        let mut next = Some(before.unwrap_or(u64::MAX));
        if let Some(name) = stream {
            (found, next) = (vec![(self.existing(&name).await?, 0)], None);
        }
        if let Some((kind, before)) = only.zip(next)
            && let Some(mut all) = self.read(move |view| view.few(kind)).await?
        {
            all.retain(|&(_, position)| position < before);
            all.sort_by_key(|&(_, position)| std::cmp::Reverse(position));
            next = all.get(PAGE_STREAMS).map(|(_, position)| position + 1);
            found.extend(all.into_iter().take(PAGE_STREAMS));
        }
        while let Some(before) = next.filter(|_| found.len() < PAGE_STREAMS) {
            let room = PAGE_STREAMS - found.len();
            let (more, rest) = self.read(move |view| view.last_written(only, before, room)).await?;
            found.extend(more);
            next = rest;
        }
        let mut streams = Vec::new();
        for (stream, position) in found {
            let bounds = move |view: &View| {
                let head = view.head(stream)?;
                Ok((view.erased(stream)? + 1, head, view.envelope(stream, head).ok()))
            };
            let (first, revision, last) = self.read(bounds).await?;
            if first > revision {
                continue;
            }
            let caption = with_machine!(stream.kind, M => Fold::<M>::load(self, stream).await.map(|it| it.state.caption()));
            streams.push(StreamInfo {
                stream: stream.to_string(),
                kind: stream.kind.to_string(),
                first,
                revision,
                position: last.as_ref().map_or(position, |last| last.position),
                time: last.map(|last| last.time),
                fault: caption.as_ref().err().map(ToString::to_string),
                caption: caption.unwrap_or_default(),
            });
        }
        Ok(StreamPage { position, streams, next })
    }

    /// A stream by its name, in which the beginning of an id will do.
    pub async fn existing(&self, name: &str) -> Result<StreamId, Failure> {
        let unknown = || {
            Code::NotFound.because(format!(
                "The log has no stream {name:.100}, or it has expired. `daymark replay --streams` lists them."
            ))
        };
        let (first, last) =
            StreamId::beginning_with(name).map_err(|error| Code::BadRequest.because(error))?;
        let ends = move |view: &View| {
            let mut keys = view.db.range(Table::Events.at(first)..Table::Events.at(last).end()).keys();
            let [first, last] =
                [keys.next(), keys.next_back()].map(|key| key.map(|key| keys::stream_of(&key?)).transpose());
            Ok((first?, last?))
        };
        match self.read(ends).await? {
            (None, _) => Err(unknown()),
            (Some(first), Some(last)) if first != last => Err(Code::BadRequest
                .because(format!("More than one stream begins with {name}. Give more of its id."))),
            (Some(stream), _) if self.read(move |view| view.is_empty(stream)).await? => Err(unknown()),
            (Some(stream), _) => Ok(stream),
        }
    }
}

impl View<'_> {
    /// Every stream of a kind, with the position of its last event, unless there are many. Going back
    /// through the log would take long to find a few.
    fn few(&self, kind: Kind) -> Result<Option<Vec<(StreamId, u64)>>> {
        let mut found = Vec::new();
        let table = Table::Events.key().and([kind as u8]);
        let mut before = table.clone().end();
        while let Some(last) = self.db.range(table.clone()..before).next_back() {
            let (key, sealed) = last?;
            let stream = keys::stream_of(&key)?;
            found.push((stream, Envelope::unseal(&sealed).map_or(0, |last| last.position)));
            if found.len() > 5 * PAGE_STREAMS {
                return Ok(None);
            }
            before = Table::Events.at(stream);
        }
        Ok(Some(found))
    }

    /// Streams, each with the position of its last event, going back from a position. Also where to go on from.
    #[expect(clippy::type_complexity)]
    fn last_written(
        &self,
        only: Option<Kind>,
        before: u64,
        room: usize,
    ) -> Result<(Vec<(StreamId, u64)>, Option<u64>)> {
        let table = Table::Positions.key();
        let mut found = Vec::new();
        let mut seen = HashSet::new();
        for (step, row) in self.scan::<(StreamId, u64)>(table.clone()..table.number(before)).rev().enumerate()
        {
            let (key, (stream, revision)) = row?;
            let position = keys::last_number(&key)?;
            if found.len() == room || step == SEARCH_STEP {
                return Ok((found, Some(position + 1)));
            }
            if only.is_none_or(|kind| kind == stream.kind)
                && seen.insert(stream)
                && self.head(stream)? == revision
            {
                found.push((stream, position));
            }
        }
        Ok((found, None))
    }
}

fn cut(value: &mut Value, length: usize) {
    match value {
        Value::String(text) => {
            if let Some((end, _)) = text.char_indices().nth(length) {
                text.replace_range(end.., "…");
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| cut(item, length)),
        Value::Object(fields) => fields.values_mut().for_each(|field| cut(field, length)),
        _ => {}
    }
}

fn kind(name: &str) -> Result<Kind, Failure> {
    let all = <Kind as strum::VariantArray>::VARIANTS
        .iter()
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(", ");
    name.parse().map_err(|_| {
        Code::BadRequest.because(format!("`{name:.100}` is not a kind of stream. They are {all}."))
    })
}

pub(in crate::store) fn describe(recorded: &Recorded) -> Result<LoggedEvent> {
    let event = with_machine!(recorded.stream.kind, M => json(&recorded.event::<<M as Machine>::Event>()?)?);
    let (r#type, data) = match event {
        Value::Object(variant) => variant.into_iter().next().unwrap_or_default(),
        unit => (unit.as_str().unwrap_or_default().into(), Value::Object(Default::default())),
    };
    let Recorded { position, stream, revision, time, cause, .. } = *recorded;
    Ok(LoggedEvent {
        position,
        stream: stream.to_string(),
        revision,
        time,
        command: cause.id(),
        origin: cause.origin,
        device: cause.device,
        relayed: cause.relayed,
        r#type,
        data,
    })
}

pub(in crate::store) fn json(value: &impl Serialize) -> Result<Value> {
    serde_json::to_value(value).map_err(|error| Error::Damaged(error.to_string()))
}
