//! One tunnel through a hub: its ticket, its opening, and who closed it. Frames are never logged.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::{
    AccountId, Deadline, Digest, Draft, Inspect, Kind, Lifetimes, Machine, PublicKey, SessionId, Stamp, Time,
};

const TICKET_LIFE: TimeDelta = TimeDelta::seconds(60);

/// The session that may use a ticket, and the host that the ticket leads to.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Route {
    pub account: AccountId,
    pub session: SessionId,
    pub host: PublicKey,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
#[cfg_attr(test, derive(ts_rs::TS, strum::VariantArray))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Party {
    Device,
    Host,
    Hub,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Relay {
    #[default]
    New,
    Issued {
        route: Route,
        digest: Digest,
        expires: Time,
    },
    Open {
        route: Route,
    },
    Closed,
}

#[derive(Clone, strum::IntoStaticStr)]
pub enum Command {
    Issue { route: Route, digest: Digest },
    Redeem { digest: Digest },
    Close { by: Party, code: String, reason: String },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
pub enum Event {
    TicketIssued { route: Route, digest: Digest, expires: Time },
    RelayOpened { route: Route },
    RelayClosed { route: Route, by: Party, code: String, reason: String },
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("The hub's ticket is unknown, used or expired.")]
pub struct TicketInvalid;

impl Relay {
    /// Whether no command can change it any more.
    pub fn is_finished(&self, now: Time) -> bool {
        match self {
            Self::Issued { expires, .. } => *expires <= now,
            Self::Closed => true,
            Self::New | Self::Open { .. } => false,
        }
    }
}

impl Machine for Relay {
    const KIND: Kind = Kind::Relay;
    type Command = Command;
    type Event = Event;
    type Rejection = TicketInvalid;

    fn decide(relay: &mut Draft<Self>, command: Command) -> Result<(), TicketInvalid> {
        let event = match (&**relay, command) {
            (Self::New, Command::Issue { route, digest }) => {
                Event::TicketIssued { route, digest, expires: relay.now() + TICKET_LIFE }
            }
            (&Self::Issued { route, digest, expires }, Command::Redeem { digest: shown })
                if shown == digest && relay.now() < expires =>
            {
                Event::RelayOpened { route }
            }
            (&Self::Open { route }, Command::Close { by, code, reason }) => {
                Event::RelayClosed { route, by, code, reason }
            }
            (_, Command::Close { .. }) => return Ok(()),
            _ => return Err(TicketInvalid),
        };
        relay.emit(event);
        Ok(())
    }

    fn evolve(&mut self, event: &Event, _: Stamp) {
        *self = match *event {
            Event::TicketIssued { route, digest, expires } => Self::Issued { route, digest, expires },
            Event::RelayOpened { route } => Self::Open { route },
            Event::RelayClosed { .. } => Self::Closed,
        };
    }

    fn recovery(&self) -> Option<Command> {
        matches!(self, Self::Open { .. }).then(|| Command::Close {
            by: Party::Hub,
            code: "interrupted".into(),
            reason: "The hub ended without closing it.".into(),
        })
    }

    fn on_restore() -> Option<Command> {
        None
    }

    /// A ticket's expiry is checked when it is redeemed.
    fn deadline(&self, _: Lifetimes) -> Option<Deadline<Command>> {
        None
    }
}

impl Inspect for Relay {}

#[test]
fn a_ticket_works_once_for_a_minute_and_a_restart_does_not_renew_it() {
    let route =
        Route { account: AccountId::default(), session: SessionId::default(), host: PublicKey([1; 32]) };
    let issued = || super::testing::given::<Relay>([Command::Issue { route, digest: Digest([2; 32]) }]);
    let redeem = |digest| Command::Redeem { digest: Digest([digest; 32]) };
    issued().when(redeem(3)).then_rejected(TicketInvalid);
    issued().after(TICKET_LIFE).when(redeem(2)).then_rejected(TicketInvalid);
    let expires = Time::default() + TICKET_LIFE;
    let ticket = Relay::Issued { route, digest: Digest([2; 32]), expires };
    assert!(!ticket.is_finished(expires - TimeDelta::milliseconds(1)) && ticket.is_finished(expires));
    let open = issued().after(TICKET_LIFE - TimeDelta::milliseconds(1)).and(redeem(2));
    open.when(redeem(2)).then_rejected(TicketInvalid).restart().when(redeem(2)).then_rejected(TicketInvalid);
}
