//! One encrypted connection: who opened it, and why it closed.

use std::convert::Infallible;

use serde::{Deserialize, Serialize};

use super::{Deadline, DeviceId, Draft, Inspect, Kind, Lifetimes, Machine, Stamp};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Tunnel {
    #[default]
    New,
    Open {
        device: DeviceId,
    },
    Closed {
        reason: String,
    },
}

#[derive(strum::IntoStaticStr)]
pub enum Command {
    Open { device: DeviceId },
    Close { reason: String },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
pub enum Event {
    TunnelOpened { device: DeviceId },
    TunnelClosed { reason: String },
}

impl Machine for Tunnel {
    const KIND: Kind = Kind::Tunnel;
    type Command = Command;
    type Event = Event;
    type Rejection = Infallible;

    /// The first reason for closing is the one that is kept.
    fn decide(tunnel: &mut Draft<Self>, command: Command) -> Result<(), Infallible> {
        match (&**tunnel, command) {
            (Self::New, Command::Open { device }) => tunnel.emit(Event::TunnelOpened { device }),
            (Self::Open { .. }, Command::Close { reason }) => tunnel.emit(Event::TunnelClosed { reason }),
            _ => {}
        }
        Ok(())
    }

    fn evolve(&mut self, event: &Event, _: Stamp) {
        *self = match event.clone() {
            Event::TunnelOpened { device } => Self::Open { device },
            Event::TunnelClosed { reason } => Self::Closed { reason },
        };
    }

    fn recovery(&self) -> Option<Command> {
        matches!(self, Self::Open { .. }).then(|| Command::Close { reason: "interrupted".into() })
    }

    fn on_restore() -> Option<Command> {
        None
    }

    fn deadline(&self, _: Lifetimes) -> Option<Deadline<Command>> {
        None
    }
}

impl Inspect for Tunnel {
    fn caption(&self) -> String {
        match self {
            Self::New => String::new(),
            Self::Open { device } => format!("{device:.12}"),
            Self::Closed { reason } => reason.clone(),
        }
    }
}
