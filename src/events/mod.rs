//! Pure state machines, one per kind of stream. Nothing here does I/O, reads a clock or draws a
//! random number, so folding a stream's events always gives the same state.
//!
//! Events are stored with bincode, which knows fields and variants only by their place. A released
//! event never changes: add a variant at the end instead, with its golden bytes.

pub mod access;
pub mod account;
pub mod catalogue;
pub mod conversation;
pub mod hold;
mod ids;
mod inspect;
#[cfg(test)]
mod limit_tests;
pub mod relay;
pub mod retention;
mod stream;
pub mod terminal;
#[cfg(test)]
pub mod testing;
pub mod transfer;
pub mod tunnel;

use chrono::{DateTime, Utc};
use serde::{Serialize, de::DeserializeOwned};

pub use ids::*;
pub use inspect::Inspect;
pub use stream::{Kind, StreamId};

/// An event's place in its stream. The first is 1, and 0 means "before any".
pub type Revision = u64;

pub type Time = DateTime<Utc>;

/// Where in its stream an event stands, when it happened, and whether it was asked for through a hub.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Stamp {
    pub revision: Revision,
    pub time: Time,
    pub relayed: bool,
}

/// What can be written to the log and read back.
pub trait Stored: Serialize + DeserializeOwned + Clone + PartialEq + Send + Sync + 'static {}

impl<T: Serialize + DeserializeOwned + Clone + PartialEq + Send + Sync + 'static> Stored for T {}

/// An enum that can say which variant it is.
pub trait Named {
    fn name(&self) -> &'static str;
}

impl<T> Named for T
where
    for<'a> &'a T: Into<&'static str>,
{
    fn name(&self) -> &'static str {
        self.into()
    }
}

/// The state of one stream, and the rules that change it.
pub trait Machine: Stored + Default {
    const KIND: Kind;

    /// A request, which may be refused.
    type Command: Named + Send + 'static;
    /// A fact, which always applies.
    type Event: Stored + Named + strum::VariantNames;
    type Rejection: std::error::Error + Send + Sync + 'static;

    /// Emits into `draft` the events that `command` leads to.
    fn decide(draft: &mut Draft<Self>, command: Self::Command) -> Result<(), Self::Rejection>;

    fn evolve(&mut self, event: &Self::Event, stamp: Stamp);

    /// The command that settles what is in flight, once the process or socket behind it is gone.
    /// A stream that has one is *unfinished*.
    fn recovery(&self) -> Option<Self::Command> {
        None
    }

    /// The change whose work is under way. What the host does here by itself follows from it.
    fn at_work(&self, _stream: StreamId) -> Option<CommandId> {
        None
    }

    /// Whether `event` is a tombstone, which erases all that came before it.
    fn erases(_event: &Self::Event) -> bool {
        false
    }
}

/// Evaluates `$body` with `$machine` standing for the state machine of `$kind`.
macro_rules! with_machine {
    ($kind:expr, $machine:ident => $body:expr) => {
        with_machine!($kind, $machine => $body;
            access::Access, account::Account, catalogue::Catalogue, conversation::Conversation, hold::Hold,
            relay::Relay, retention::Retention, terminal::Terminal, transfer::Transfer, tunnel::Tunnel)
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
pub(crate) use with_machine;

/// The name of every event, of every kind.
pub fn event_types() -> impl Iterator<Item = &'static str> {
    let of = |&kind| with_machine!(kind, M => <<M as Machine>::Event as strum::VariantNames>::VARIANTS);
    <Kind as strum::VariantArray>::VARIANTS.iter().flat_map(of).copied()
}

/// A decision in the making. It reads as the state that its events so far would give, so each rule
/// sees what the rule before it did.
pub struct Draft<M: Machine> {
    state: M,
    stamp: Stamp,
    events: Vec<M::Event>,
    host_is_stopping: bool,
}

impl<M: Machine> Draft<M> {
    pub fn emit(&mut self, event: M::Event) {
        self.stamp.revision += 1;
        self.state.evolve(&event, self.stamp);
        self.events.push(event);
    }

    pub fn now(&self) -> Time {
        self.stamp.time
    }

    /// Work that began now would be interrupted at once.
    pub fn host_is_stopping(&self) -> bool {
        self.host_is_stopping
    }

    /// The revision of the last event, emitted ones included.
    pub fn revision(&self) -> Revision {
        self.stamp.revision
    }

    fn decide(mut self, command: M::Command) -> Result<Vec<M::Event>, M::Rejection> {
        M::decide(&mut self, command)?;
        Ok(self.events)
    }
}

impl<M: Machine> std::ops::Deref for Draft<M> {
    type Target = M;

    fn deref(&self) -> &M {
        &self.state
    }
}

/// The events that `command` leads to from `state`, given the stream's head and the time in `stamp`.
pub fn decide<M: Machine>(
    state: &M,
    command: M::Command,
    stamp: Stamp,
) -> Result<Vec<M::Event>, M::Rejection> {
    Draft { state: state.clone(), stamp, events: Vec::new(), host_is_stopping: false }.decide(command)
}

/// As [`decide`], on a host that has begun to stop.
pub fn decide_while_stopping<M: Machine>(
    state: &M,
    command: M::Command,
    stamp: Stamp,
) -> Result<Vec<M::Event>, M::Rejection> {
    Draft { state: state.clone(), stamp, events: Vec::new(), host_is_stopping: true }.decide(command)
}

/// `text` on one line of at most `limit` bytes, for titles and names.
pub fn label(text: &str, limit: usize) -> String {
    let text = text.trim();
    let cut = text.len() > limit;
    let kept = if cut { &text[..text.floor_char_boundary(limit - '…'.len_utf8())] } else { text };
    let words = kept.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ") + if cut { "…" } else { "" }
}
