//! Replays the log's events for people to read, filtered and as JSON. Nothing here writes or runs an effect.

use std::collections::HashSet;

use serde::Serialize;
use serde_json::Value;
use tokio::sync::watch;

use crate::{
    events::{CommandId, Kind, Machine, StreamId, event_types, with_machine},
    protocol::{Code, Failure, log::*, methods::LogReplay},
    store::{Error, Recorded, Result, Store, log::scan::Scan, projections::deleted::Concealer},
};

/// The bytes of events in one batch, unless a single event is larger.
const BATCH_BYTES: usize = 256 << 10;

pub struct Replay {
    store: Store,
    /// The stream that is scanned. `None` for the whole log.
    stream: Option<StreamId>,
    scan: Scan,
    filter: Filter,
    left: u64,
    /// Signals each commit, while the replay follows the log.
    grown: Option<watch::Receiver<()>>,
    caught_up: bool,
}

struct Filter {
    params: LogReplay,
    stream: Option<StreamId>,
    kinds: Option<Vec<Kind>>,
    /// The cause that was asked for, and each change that has followed from it so far.
    chain: Option<HashSet<CommandId>>,
}

impl Filter {
    fn matches(&mut self, &Recorded { position, stream, revision, time, cause, .. }: &Recorded) -> bool {
        if let Some(chain) = &mut self.chain {
            if ![cause.id(), cause.origin].iter().flatten().any(|id| chain.contains(id)) {
                return false;
            }
            chain.extend(cause.id());
        }
        let LogReplay { from, to, positions, since, until, device, .. } = self.params;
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
    /// The replay stops where the log ends now, unless the filter asks to follow it.
    pub async fn new(store: &Store, filter: LogReplay) -> Result<Self, Failure> {
        let stream = match &filter.stream {
            Some(name) => Some(store.existing(name).await?),
            None => None,
        };
        let kinds =
            filter.kinds.as_ref().map(|all| all.iter().map(|it| parse_kind(it)).collect()).transpose()?;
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
            filter: Filter { stream, kinds, chain: filter.cause.map(|id| [id].into()), params: filter },
        };
        replay.reach_head().await?;
        Ok(replay)
    }

    /// The next batch. A replay that follows the log returns one empty batch when it first catches up.
    pub async fn next(&mut self) -> Result<Option<Vec<LoggedEvent>>> {
        let mut batch = Vec::new();
        let mut bytes = 0;
        let mut concealer = Concealer::default();
        while self.left > 0 {
            if !batch.is_empty() && (bytes > BATCH_BYTES || self.scan.is_drained()) {
                break;
            }
            if let Some(recorded) = self.scan.find(|event| self.filter.matches(event)).await? {
                let recorded = concealer.conceal(&self.store, recorded).await?;
                let types = self.filter.params.types.as_ref();
                match describe(&recorded) {
                    Ok(event) if types.is_some_and(|types| !types.contains(&event.r#type)) => {}
                    Ok(mut event) => {
                        self.filter.params.cut.inspect(|&length| cut(&mut event.data, length));
                        bytes += recorded.payload.len();
                        self.left -= 1;
                        batch.push(event);
                    }
                    Err(error) => self.scan.faults.add(recorded.position, Some(recorded.stream), error)?,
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
        let LogReplay { to, positions, .. } = &self.filter.params;
        let to = to.filter(|_| stream == self.filter.stream);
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

/// Shortens every text in a value to `length` characters.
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

pub(super) fn parse_kind(name: &str) -> Result<Kind, Failure> {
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
