//! Issues tickets, and relays a tunnel between a device's socket and a host's. A frame is read only after the
//! previous one was forwarded. This back-pressure bounds memory, and a slow end slows only its own tunnel.

#[cfg(test)]
mod tests;

use std::{convert::Infallible, net::IpAddr, sync::Arc, time::Duration};

use chrono::Utc;
use futures_util::{SinkExt, StreamExt, future::OptionFuture};
use tokio::{
    sync::oneshot,
    time::{sleep, timeout},
};
use uuid::Uuid;

use super::{
    Hub, Result,
    accounts::{Caller, LiveAccount, Member},
    hub_log,
    limits::Throttle,
    routes::ForMember,
};
use crate::{
    events::{Kind, Revision, Secret, StreamId, relay::*},
    protocol::{
        Code, Failure,
        hub::{calls::TicketCreate, *},
        link::MAX_SILENCE,
        noise::{Drain, Packet, Source, Wire, disconnected},
    },
    runtime::{Behaviour, Handle, NoSignal, Priority},
};

/// Timeout for a host to connect after it is called.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(15);
/// Timeout for a silent host, and for either end to accept a frame. The host itself times out a silent
/// device.
const TIMEOUT: Duration = MAX_SILENCE.saturating_add(Duration::from_secs(15));

/// Who ended a tunnel, and why.
struct Ending(Party, Failure);

/// Stays in memory while its tunnel is open, because a reloaded actor would treat an open tunnel as a crash.
pub struct RelayActor {
    open: bool,
}

impl Behaviour for RelayActor {
    type Machine = Relay;
    type Env = ();
    type Signal = NoSignal;

    const IDLE_TIMEOUT: Duration = Duration::ZERO;

    fn new((): &(), _: Handle<Self>) -> Self {
        Self { open: false }
    }

    fn priority(_: &Command) -> Priority {
        Priority::Essential
    }

    fn react(&mut self, event: &Event, _: Revision, _: &Relay) {
        self.open = matches!(event, Event::RelayOpened { .. });
    }

    fn publish(&mut self, relay: &Relay) {
        self.open &= matches!(relay, Relay::Open { .. });
    }

    fn is_live(&self) -> bool {
        self.open
    }
}

impl ForMember for TicketCreate {
    async fn answer(self, hub: &Hub, Member { account, session }: Member) -> Result<Ticket> {
        account.state.borrow().check_machine(self.host)?;
        if !hub.is_online(&account, self.host).await {
            return Err(close_reason(Code::MachineOffline));
        }
        let ticket = Token::new(Uuid::now_v7());
        let route = Route { account: account.id, session, host: self.host };
        match hub_log::execute(&hub.relay_of(ticket), Command::Issue { route, digest: ticket.digest() })
            .await?[..]
        {
            [Event::TicketIssued { expires, .. }] => Ok(Ticket { ticket, expires }),
            _ => Err(Code::Internal.because("No ticket was made.")),
        }
    }
}

impl Hub {
    /// Serves a device's socket until it closes.
    pub(super) async fn relay(self: Arc<Self>, ticket: Option<Token>, from: IpAddr, mut device: Wire) {
        let _counted = self.connections.token();
        let mut host = None;
        let (actor, route) = match Box::pin(self.redeem(ticket)).await {
            Ok(opened) => opened,
            Err(refusal) => return device.close(self.limits.refusal(from, refusal).code).await,
        };
        let Err(Ending(by, Failure { code, message })) = self.run_tunnel(route, &mut device, &mut host).await;
        self.metrics.count_closed(code);
        let logged = async {
            self.until_in_sync(true).await;
            actor.call_as_host(Command::Close { by, code: code.to_string(), reason: message }).await
        };
        // Each end sends the other its reason inside the tunnel, so the hub adds one only if the hub itself
        // closed the tunnel or an end broke the WebSocket's rules.
        let close_code = if by == Party::Hub || code == Code::Malformed { code } else { Code::Disconnected };
        let host = OptionFuture::from(host.map(|host: Wire| host.close(close_code)));
        let _ = Box::pin(async { tokio::join!(logged, device.close(close_code), host) }).await;
    }

    /// Hands a host's socket to the tunnel that is waiting for it.
    pub(super) async fn answer(self: Arc<Self>, ticket: Option<Secret>, from: IpAddr, host: Wire) {
        if let Some(ticket) = ticket {
            if let Ok(caller) = self.calls.take(ticket) {
                return drop(caller.send(host));
            } else if let Some(node) = self.peers.pipe(ticket).await {
                return self.bridge(host, node).await;
            }
        }
        host.close(self.limits.refusal(from, TicketInvalid.into()).code).await;
    }

    /// Forwards frames between a host's socket and the node that has the device's socket and controls the
    /// tunnel.
    async fn bridge(&self, mut host: Wire, mut node: Wire) {
        let _connection = self.connections.token();
        let _bridge = self.metrics.bridges.token();
        let code = match self.tunnels.try_acquire() {
            Ok(_permit) => tokio::select! {
                () = self.stopping.cancelled() => Code::HubStopping,
                Err(Ending(_, reason)) = self.splice(&mut node, &mut host) => reason.code,
            },
            Err(_) => Code::Overloaded,
        };
        Box::pin(async { tokio::join!(node.close(code), host.close(code)) }).await;
    }

    async fn until_in_sync(&self, wanted: bool) {
        let _ = self.in_sync.subscribe().wait_for(|in_sync| *in_sync == wanted).await;
    }

    fn relay_of(&self, ticket: Token) -> Handle<RelayActor> {
        self.relays.get(StreamId { kind: Kind::Relay, id: ticket.id })
    }

    async fn redeem(&self, ticket: Option<Token>) -> Result<(Handle<RelayActor>, Route)> {
        let ticket = ticket.ok_or(TicketInvalid)?;
        match hub_log::execute(&self.relay_of(ticket), Command::Redeem { digest: ticket.digest() }).await?[..]
        {
            [Event::RelayOpened { route }] => Ok((self.relay_of(ticket), route)),
            _ => Err(TicketInvalid.into()),
        }
    }

    /// Checks the limits, connects the host, and relays frames until the tunnel must end.
    async fn run_tunnel(
        &self,
        route: Route,
        device: &mut Wire,
        host: &mut Option<Wire>,
    ) -> Result<Infallible, Ending> {
        let account = Box::pin(self.account(route.account)).await?.filter(|it| self.is_open(it));
        let account = account.ok_or_else(|| close_reason(Code::SignedOut))?;
        let counted = account.tunnels.clone();
        let permit = self.tunnels.try_acquire();
        if permit.is_err() || Arc::strong_count(&counted) - 1 > self.config.max_account_tunnels as usize {
            return Err(close_reason(Code::Overloaded).into());
        }
        let _counted = self.metrics.tunnels.token();
        let work = async {
            let host = host.insert(Box::pin(self.call(&account, route)).await?);
            self.splice(device, host).await
        };
        tokio::select! {
            biased;
            Err(reason) = fail_when_revoked(&account, route) => Err(reason.into()),
            () = self.stopping.cancelled() => Err(close_reason(Code::HubStopping).into()),
            () = self.until_in_sync(false) => Err(hub_log::unavailable().into()),
            ending = work => ending,
        }
    }

    /// Asks the host to connect, and waits for its socket.
    async fn call(&self, account: &LiveAccount, route: Route) -> Result<Wire> {
        let offline = || close_reason(Code::MachineOffline);
        let (caller, answer) = oneshot::channel();
        let ticket = self.calls.begin(self, caller).await?;
        let _forgotten = scopeguard::guard((), |()| drop(self.calls.take(ticket)));
        self.request_connection(account, route.host, Caller { ticket, sign_in: Some(route.session) }).await?;
        timeout(ANSWER_TIMEOUT, answer).await.ok().and_then(Result::ok).ok_or_else(offline)
    }

    /// Forwards frames in both directions.
    async fn splice(&self, device: &mut Wire, host: &mut Wire) -> Result<Infallible, Ending> {
        tokio::select! {
            ending = self.pump(Party::Device, &mut device.source, &mut host.drain) => ending,
            ending = self.pump(Party::Host, &mut host.source, &mut device.drain) => ending,
        }
    }

    async fn pump(&self, from: Party, source: &mut Source, drain: &mut Drain) -> Result<Infallible, Ending> {
        let mut throttle = Throttle::new(&self.config);
        let to = if from == Party::Host { Party::Device } else { Party::Host };
        let time_limit = if from == Party::Host { TIMEOUT } else { Duration::MAX };
        loop {
            let silent = |_| Code::TimedOut.because("The host was silent for 90 seconds.");
            let frame = timeout(time_limit, source.next())
                .await
                .map_err(silent)?
                .unwrap_or_else(|| Err(disconnected()));
            let frame = frame.map_err(|reason| Ending(from, reason))?;
            throttle.admit(frame.len()).await;
            self.metrics.count_frame(frame.len());
            let stalled = |_| Code::TimedOut.because(format!("The {to} took no frame for 90 seconds."));
            if let Err(reason) =
                timeout(TIMEOUT, drain.send(Packet::Message(frame))).await.map_err(stalled)?
            {
                // Let the other direction end the tunnel, after it has forwarded that end's last frames.
                sleep(TIMEOUT).await;
                return Err(Ending(to, reason));
            }
        }
    }
}

/// Fails as soon as the tunnel's machine or sign-in is no longer valid.
async fn fail_when_revoked(account: &LiveAccount, route: Route) -> Result<Infallible> {
    let mut state = account.state.subscribe();
    loop {
        let left = {
            let state = state.borrow_and_update();
            state.check_machine(route.host)?;
            let session = state.sessions.iter().find(|session| session.id == route.session);
            session
                .and_then(|it| (it.expires - Utc::now()).to_std().ok())
                .ok_or_else(|| close_reason(Code::SignedOut))?
        };
        let _ = timeout(left, state.changed()).await;
    }
}

impl From<Failure> for Ending {
    fn from(reason: Failure) -> Self {
        Self(Party::Hub, reason)
    }
}

impl From<TicketInvalid> for Failure {
    fn from(_: TicketInvalid) -> Self {
        close_reason(Code::TicketInvalid)
    }
}
