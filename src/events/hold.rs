//! The hold on one workspace's browser: who has control, and why it was released. Their input is never
//! logged.

use serde::{Deserialize, Serialize};

use super::{
    CommandId, ConversationId, Deadline, DeviceId, Draft, HoldId, Inspect, Kind, Lifetimes, Machine,
    Revision, Stamp, StreamId,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hold {
    pub holder: Option<Holder>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Holder {
    pub id: HoldId,
    pub device: DeviceId,
    /// The device's name, which is shown to another device that tries to take the hold.
    pub name: String,
    /// The conversation whose tabs are being controlled.
    pub conversation: Option<ConversationId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reason {
    HandedBack,
    /// The watch or its tunnel ended.
    Unwatched,
    /// The same controller took it again over a new tunnel.
    Resumed,
    BrowserEnded,
    HostEnded,
}

#[derive(strum::IntoStaticStr)]
pub enum Command {
    /// `resume` names an earlier hold of the same device, whose dead tunnel the host may not have noticed
    /// yet.
    Take { holder: Holder, resume: Option<HoldId> },
    /// Releases the hold `id`, or any hold if there is no `id`.
    Release { id: Option<HoldId>, reason: Reason },
    /// Erases the past holds, unless a hold is active or the stream has grown past `through`.
    Expire { through: Revision },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
pub enum Event {
    HoldTaken { holder: Holder },
    HoldReleased { id: HoldId, reason: Reason },
    HoldsExpired { through: Revision },
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Rejection {
    #[error("{0} is driving this browser. It can be taken once they hand it back.")]
    Held(String),
}

impl Machine for Hold {
    const KIND: Kind = Kind::Hold;
    type Command = Command;
    type Event = Event;
    type Rejection = Rejection;

    fn decide(hold: &mut Draft<Self>, command: Command) -> Result<(), Rejection> {
        match (command, hold.holder.clone()) {
            (Command::Take { holder, .. }, None) => hold.emit(Event::HoldTaken { holder }),
            (Command::Take { holder, resume }, Some(had)) => {
                if (resume, holder.device) != (Some(had.id), had.device) {
                    return Err(Rejection::Held(had.name));
                }
                hold.emit(Event::HoldReleased { id: had.id, reason: Reason::Resumed });
                hold.emit(Event::HoldTaken { holder });
            }
            (Command::Release { id, reason }, Some(had)) if id.is_none_or(|id| id == had.id) => {
                hold.emit(Event::HoldReleased { id: had.id, reason });
            }
            (Command::Expire { through }, None) if through == hold.revision() => {
                hold.emit(Event::HoldsExpired { through });
            }
            (Command::Release { .. } | Command::Expire { .. }, _) => {}
        }
        Ok(())
    }

    fn evolve(&mut self, event: &Event, _: Stamp) {
        self.holder = match event {
            Event::HoldTaken { holder } => Some(holder.clone()),
            Event::HoldReleased { .. } | Event::HoldsExpired { .. } => None,
        };
    }

    fn active_command(&self, _: StreamId) -> Option<CommandId> {
        self.holder.as_ref().map(|holder| CommandId(holder.id.0))
    }

    fn recovery(&self) -> Option<Command> {
        self.holder.as_ref().map(|_| Command::Release { id: None, reason: Reason::HostEnded })
    }

    fn erases(event: &Event) -> bool {
        matches!(event, Event::HoldsExpired { .. })
    }

    fn on_restore() -> Option<Command> {
        None
    }

    fn deadline(&self, _: Lifetimes) -> Option<Deadline<Command>> {
        None
    }
}

impl Inspect for Hold {
    fn caption(&self) -> String {
        self.holder.as_ref().map(|holder| holder.name.clone()).unwrap_or_default()
    }

    fn parent(&self) -> Option<StreamId> {
        self.holder.as_ref()?.conversation.map(Into::into)
    }
}

#[cfg(test)]
mod tests {
    use uuid::Uuid;

    use super::*;
    use crate::events::{PublicKey, testing::given};

    fn id(number: u128) -> HoldId {
        HoldId(Uuid::from_u128(number))
    }

    fn holder(hold: u128, device: u8) -> Holder {
        Holder {
            id: id(hold),
            device: PublicKey([device; 32]),
            name: format!("Phone {device}"),
            conversation: None,
        }
    }

    fn take(hold: u128, device: u8, resume: Option<u128>) -> Command {
        Command::Take { holder: holder(hold, device), resume: resume.map(id) }
    }

    #[test]
    fn the_next_taker_is_told_who_has_it() {
        for next in [take(2, 2, None), take(2, 1, None), take(2, 2, Some(1))] {
            given::<Hold>([take(1, 1, None)]).when(next).then_rejected(Rejection::Held("Phone 1".into()));
        }
    }

    #[test]
    fn the_end_of_an_old_tunnel_leaves_a_resumed_hold_alone() {
        given::<Hold>([take(1, 1, None)])
            .when(take(2, 1, Some(1)))
            .then([
                Event::HoldReleased { id: id(1), reason: Reason::Resumed },
                Event::HoldTaken { holder: holder(2, 1) },
            ])
            .when(Command::Release { id: Some(id(1)), reason: Reason::Unwatched })
            .then([]);
    }

    #[test]
    fn only_holds_that_are_over_and_were_seen_to_be_expire() {
        given::<Hold>([take(1, 1, None)])
            .when(Command::Expire { through: 1 })
            .then([])
            .and(Command::Release { id: None, reason: Reason::HandedBack })
            .when(Command::Expire { through: 1 })
            .then([])
            .when(Command::Expire { through: 2 })
            .then([Event::HoldsExpired { through: 2 }]);
    }

    #[test]
    fn no_hold_outlives_the_host() {
        given::<Hold>([take(1, 1, None)])
            .restart()
            .then([Event::HoldReleased { id: id(1), reason: Reason::HostEnded }]);
    }
}
