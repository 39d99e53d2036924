//! One node of a cluster: sends requests to the other nodes over NATS, and answers theirs.

use std::{
    sync::{Arc, OnceLock, Weak},
    time::Duration,
};

use actix::ArbiterHandle;
use async_nats::Message;
use async_trait::async_trait;
use futures_util::StreamExt;
use tokio::{sync::Semaphore, time::timeout};
use tokio_util::task::AbortOnDropHandle;

use super::{
    bus::{Bus, TIMEOUT, apart},
    pipe::End,
    watch::Watch,
};
use crate::{
    events::Key,
    hub::{
        Hub, Result,
        machines::Caller,
        metrics::Report,
        peers::{Claim, Peers, Place, Request},
        routes::Visit,
    },
    protocol::{Code, hub::close_reason, noise::Wire},
};

/// Timeout for a forwarded call. It allows for `approval.claim`, which waits up to 20 seconds.
const CALL_TIME: Duration = Duration::from_secs(25);
/// How many calls from other nodes may be in progress on this one.
const MAX_CALLS: usize = 4096;

pub struct Node {
    me: Weak<Self>,
    bus: Arc<Bus>,
    watch: Watch,
    hub: OnceLock<Arc<Hub>>,
    /// The thread that answers requests. A call's handler is not `Send`.
    thread: ArbiterHandle,
    calls: Semaphore,
}

impl Node {
    pub fn new(bus: Bus, watch: Watch) -> Arc<Self> {
        let bus = Arc::new(bus);
        let thread = actix::Arbiter::current();
        let calls = Semaphore::new(MAX_CALLS);
        Arc::new_cyclic(|me| Self { me: me.clone(), bus, watch, hub: OnceLock::new(), thread, calls })
    }

    async fn listen(self: Arc<Self>, place: Place, subscribed: tokio::sync::oneshot::Sender<()>) {
        let Ok(mut inbox) = Box::pin(self.bus.client.subscribe(subject(place))).await else { return };
        drop(subscribed);
        while let Some(message) = inbox.next().await {
            let node = self.clone();
            self.thread.spawn_fn(|| drop(actix::spawn(node.reply(message))));
        }
    }

    async fn reply(self: Arc<Self>, Message { payload, reply, .. }: Message) {
        let (Some(hub), Some(asker)) = (self.hub.get(), reply) else { return };
        let outcome = match serde_json::from_slice(&payload) {
            Ok(request) => self.answer(hub, request).await,
            Err(_) => Err(Code::UnknownMethod.because("The hub's nodes run versions that do not agree.")),
        };
        if let Ok(json) = serde_json::to_vec(&outcome) {
            let _ = timeout(TIMEOUT, self.bus.client.publish(asker, json.into())).await;
        }
    }

    pub(super) async fn answer(&self, hub: &Hub, request: Request) -> Result<String> {
        let presence =
            |account| hub.presences.find(account).ok_or_else(|| close_reason(Code::MachineOffline));
        match request {
            Request::Call(call) => {
                let busy =
                    |_| Code::Overloaded.because("The hub has too many requests under way. Try again.");
                let _place = self.calls.try_acquire().map_err(busy)?;
                return Visit { hub, call, forwarded: true }.answer().await;
            }
            Request::Answer { ticket, pipe } => {
                let caller = hub.calls.take(ticket)?;
                let end = End::open(self.bus.clone()).await?;
                let own = end.subject.to_string();
                return caller
                    .send(end.join(pipe))
                    .map(|()| own)
                    .map_err(|_| close_reason(Code::TicketInvalid));
            }
            Request::Probe => {}
            Request::Ring { account, host, ticket, sign_in } => {
                presence(account)?.ring(host, Caller { ticket, sign_in })?
            }
            Request::HangUp { account, host } => drop(presence(account)?.uplinks.lock().remove(&host)),
        }
        Ok(String::new())
    }
}

#[async_trait]
impl Peers for Node {
    fn serve(self: Arc<Self>, hub: Arc<Hub>) {
        let _ = self.hub.set(hub.clone());
        actix::spawn(async move { self.watch.keep(hub).await });
    }

    /// While NATS is disconnected this returns at once, so that work which needs no other node continues. The
    /// claim then takes effect when NATS reconnects.
    async fn claim(&self, place: Place) -> Claim {
        let (subscribed, subscribing) = tokio::sync::oneshot::channel();
        let claim = AbortOnDropHandle::new(tokio::spawn(self.me.upgrade()?.listen(place, subscribed)));
        if self.bus.is_connected() && timeout(TIMEOUT, subscribing).await.is_ok() {
            self.bus.settle().await;
        }
        Some(claim)
    }

    async fn ask(&self, place: Place, request: Request) -> Result<Option<String>> {
        let patience = if let Request::Call(_) = request { CALL_TIME } else { TIMEOUT };
        let json = serde_json::to_vec(&request).map_err(|error| Code::Internal.because(error))?;
        let reply = self.bus.request(subject(place), json, patience).await?;
        reply.map(|reply| serde_json::from_slice(&reply).unwrap_or_else(|_| Err(apart()))).transpose()
    }

    async fn pipe(&self, ticket: Key) -> Option<Wire> {
        let end = End::open(self.bus.is_connected().then(|| self.bus.clone())?).await.ok()?;
        let request = Request::Answer { ticket, pipe: end.subject.to_string() };
        Some(end.join(self.ask(Place::secret(ticket), request).await.ok()??))
    }

    fn report(&self, to: &mut Report) {
        let informed = self.hub.get().is_some_and(|hub| *hub.informed.borrow());
        to.add("postgres_up", "Whether PostgreSQL has answered within grace_seconds.", informed.into());
        self.bus.report(to);
    }
}

fn subject(place: Place) -> String {
    format!("daymark.place.{place}")
}
