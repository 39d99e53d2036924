//! The log for people to read: events and states as JSON. Nothing here writes or runs an effect.

use futures_util::{Stream, stream::try_unfold};
use serde::Serialize;
use serde_json::Value;

use super::{Error, Fold, Log, Recorded, Result, Store};
use crate::{
    events::{Machine, Revision, StreamId},
    protocol::{
        Code, Failure,
        admin::{LoggedEvent, StreamState},
    },
};

/// Evaluates `$body` with `$machine` standing for the state machine of `$kind`.
macro_rules! with_machine {
    ($kind:expr, $machine:ident => $body:expr) => {
        with_machine!($kind, $machine => $body;
            access::Access, account::Account, catalogue::Catalogue, conversation::Conversation, hold::Hold,
            relay::Relay, terminal::Terminal, transfer::Transfer, tunnel::Tunnel)
    };
    ($kind:expr, $machine:ident => $body:expr; $($module:ident::$name:ident),*) => {
        match $kind {
            $($crate::events::Kind::$name => {
                type $machine = $crate::events::$module::$name;
                $body
            })*
        }
    };
}
pub(super) use with_machine;

impl Store {
    /// One stream's events up to revision `to`, or all events up to position `to`, in batches.
    /// It stops where the log ended when it began.
    pub async fn replay(
        &self,
        stream: Option<&str>,
        to: Option<u64>,
    ) -> Result<impl Stream<Item = Result<Vec<LoggedEvent>>> + use<>, Failure> {
        let stream = match stream {
            Some(name) => Some(self.existing(name).await?),
            None => None,
        };
        let head =
            self.read(move |view| stream.map_or_else(|| view.position(), |stream| view.head(stream))).await?;
        let end = head.min(to.unwrap_or(u64::MAX));
        let place = move |event: &Recorded| if stream.is_some() { event.revision } else { event.position };
        Ok(try_unfold((self.clone(), 0), move |(store, after)| async move {
            let mut batch = match stream {
                Some(stream) => store.events(stream, after).await?,
                None => store.read(move |view| view.events_by_position(after)).await?,
            };
            batch.retain(|event| place(event) <= end);
            let Some(last) = batch.last().map(place) else { return Ok(None) };
            Ok(Some((batch.iter().map(describe).collect::<Result<_>>()?, (store, last))))
        }))
    }

    /// The state that a stream's events give, up to revision `to`.
    pub async fn state(&self, stream: &str, to: Option<Revision>) -> Result<StreamState, Failure> {
        let stream = self.existing(stream).await?;
        with_machine!(stream.kind, M => {
            let mut fold = Fold::<M>::new(stream);
            fold.advance(self, to.unwrap_or(Revision::MAX)).await?;
            Ok(StreamState { stream: stream.to_string(), revision: fold.revision, state: json(&fold.state)? })
        })
    }

    async fn existing(&self, name: &str) -> Result<StreamId, Failure> {
        let stream: StreamId = name.parse().map_err(|error| Code::BadRequest.because(error))?;
        match self.read(move |view| view.head(stream)).await? {
            0 => Err(Code::NotFound
                .because(format!("The log has no stream {stream}. `daymark replay` shows all."))),
            _ => Ok(stream),
        }
    }
}

fn describe(recorded: &Recorded) -> Result<LoggedEvent> {
    let event = with_machine!(recorded.stream.kind, M => json(&recorded.event::<<M as Machine>::Event>()?)?);
    let (r#type, data) = match event {
        Value::Object(variant) => variant.into_iter().next().unwrap_or_default(),
        unit => (unit.as_str().unwrap_or_default().into(), Value::Object(Default::default())),
    };
    let Recorded { position, stream, revision, time, cause, .. } = *recorded;
    let command = cause.command.map(|(id, _)| id);
    Ok(LoggedEvent {
        position,
        stream: stream.to_string(),
        revision,
        time,
        command,
        device: cause.device,
        relayed: cause.relayed,
        r#type,
        data,
    })
}

fn json(value: &impl Serialize) -> Result<Value> {
    serde_json::to_value(value).map_err(|error| Error::Damaged(error.to_string()))
}
