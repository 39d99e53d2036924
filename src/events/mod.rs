//! Pure state machines, one per kind of stream. Nothing here does I/O, reads a clock or draws a
//! random number, so folding a stream's events always gives the same state.
//!
//! Events are stored with bincode, which identifies fields and variants only by position. A released event
//! never changes: add a variant at the end instead, with its golden bytes.

pub mod access;
pub mod account;
pub mod catalogue;
pub mod conversation;
pub mod hold;
mod ids;
mod inspect;
mod keys;
pub(crate) mod kinds;
#[cfg(test)]
mod limit_tests;
pub mod loss;
pub mod relay;
pub mod retention;
pub mod schedule;
mod stream;
pub mod terminal;
#[cfg(test)]
pub mod testing;
pub mod transfer;
pub mod tunnel;
mod when;

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Serialize, de::DeserializeOwned};

pub use ids::*;
pub use inspect::Inspect;
pub use keys::{DeviceId, Digest, PublicKey, Secret, Sha256};
pub(crate) use kinds::with_machine;
pub use kinds::{HubKind, Kind, Owner};
pub use stream::StreamId;
pub use when::{BadTime, When};

/// An event's position in its stream. The first is 1, and 0 means "before any".
pub type Revision = u64;

pub type Time = DateTime<Utc>;

/// An event's revision and time, and whether its command came through a hub.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Stamp {
    pub revision: Revision,
    pub time: Time,
    pub relayed: bool,
}

/// A value that can be written to the log and read back.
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

    /// The command that resolves the work in flight, once the process or socket behind it is gone. The
    /// runtime sends it whenever it loads the actor.
    fn recovery(&self) -> Option<Self::Command>;

    /// The command for each stream of this kind when the log is restored from a backup. The original host may
    /// have gone on after the backup was made, so nothing that was waiting may run by itself.
    fn on_restore() -> Option<Self::Command>;

    /// The next time at which this state needs a command. The command must emit an event that moves or
    /// removes the deadline, or it is retried. `lifetimes` may change the time, but not whether there is a
    /// deadline.
    fn deadline(&self, lifetimes: Lifetimes) -> Option<Deadline<Self::Command>>;

    /// The id of the command whose work is in progress. It is recorded as the origin of the events that the
    /// host writes by itself.
    fn active_command(&self, _stream: StreamId) -> Option<CommandId> {
        None
    }

    /// Whether `event` is a tombstone, which erases every earlier event of its stream.
    fn erases(_event: &Self::Event) -> bool {
        false
    }
}

/// Whether a starting host must load a stream's actor, to recover it or to schedule its deadline.
pub fn is_unfinished(state: &impl Machine) -> bool {
    state.recovery().is_some() || state.deadline(Lifetimes::UNLIMITED).is_some()
}

/// A command that the runtime sends to an actor once the wall clock reaches `at`.
#[derive(Debug, PartialEq)]
pub struct Deadline<C> {
    pub at: Time,
    pub command: C,
}

impl<C> Deadline<C> {
    /// The deadline `delay` after `since`. A time too far away to represent never comes.
    pub fn after(since: Time, delay: Duration, command: C) -> Self {
        let at = TimeDelta::from_std(delay).ok().and_then(|delay| since.checked_add_signed(delay));
        Self { at: at.unwrap_or(Time::MAX_UTC), command }
    }
}

/// The configured durations that deadlines depend on. They are not stored, so a new setting also applies to
/// work that is already waiting.
#[derive(Clone, Copy)]
pub struct Lifetimes {
    /// How long an upload may be idle.
    pub upload: Duration,
}

impl Lifetimes {
    pub const UNLIMITED: Self = Self { upload: Duration::MAX };
}

/// The name of every event, of every kind.
pub fn event_types() -> impl Iterator<Item = &'static str> {
    let of = |&kind| with_machine!(kind, M => <<M as Machine>::Event as strum::VariantNames>::VARIANTS);
    <Kind as strum::VariantArray>::VARIANTS.iter().flat_map(of).copied()
}

/// A decision in progress. It dereferences to the state after the events emitted so far, so each rule sees
/// the result of the rule before it.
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

    /// Whether the host is shutting down, so that new work would be interrupted at once.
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

/// Returns the events that `command` leads to from `state`. `stamp` has the stream's last revision and the
/// time.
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

/// Shortens `text` to one line of at most `limit` bytes, for a title or a name.
pub fn label(text: &str, limit: usize) -> String {
    let text = text.trim();
    let cut = text.len() > limit;
    let kept = if cut { &text[..text.floor_char_boundary(limit - '…'.len_utf8())] } else { text };
    let words = kept.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ") + if cut { "…" } else { "" }
}
