//! The tombstones of expired streams, which are all that remains of those streams.

use std::{collections::BTreeMap, convert::Infallible};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Deadline, Draft, Inspect, Kind, Lifetimes, Machine, Revision, Stamp};

/// The most streams that one tombstone names.
pub const MAX_NAMED: usize = 128;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Retention {
    /// How many streams have expired.
    pub expired: u64,
}

#[derive(strum::IntoStaticStr)]
pub enum Command {
    Expire { kind: Kind, through: BTreeMap<Uuid, Revision> },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
pub enum Event {
    /// `through` maps the id of each expired stream to its last revision.
    StreamsExpired { kind: Kind, through: BTreeMap<Uuid, Revision> },
}

impl Machine for Retention {
    const KIND: Kind = Kind::Retention;
    type Command = Command;
    type Event = Event;
    type Rejection = Infallible;

    fn decide(retention: &mut Draft<Self>, command: Command) -> Result<(), Infallible> {
        let Command::Expire { kind, through } = command;
        retention.emit(Event::StreamsExpired { kind, through });
        Ok(())
    }

    fn evolve(&mut self, Event::StreamsExpired { through, .. }: &Event, _: Stamp) {
        self.expired += through.len() as u64;
    }

    fn recovery(&self) -> Option<Command> {
        None
    }

    fn on_restore() -> Option<Command> {
        None
    }

    fn deadline(&self, _: Lifetimes) -> Option<Deadline<Command>> {
        None
    }
}

impl Inspect for Retention {}
