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
    bus::{Bus, TIMEOUT, nodes_unreachable},
    pipe::End,
    poller::Poller,
};
use crate::{
    events::Secret,
    hub::{
        Hub, Result,
        accounts::Caller,
        metrics::Report,
        peers::{Claim, ClusterAddress, Peers, Request},
        routes::CallContext,
    },
    protocol::{Code, hub::close_reason, noise::Wire},
};

/// Timeout for a forwarded call. It allows for `approval.claim`, which waits up to 20 seconds.
const CALL_TIMEOUT: Duration = Duration::from_secs(25);
/// How many calls from other nodes may be in progress on this one.
const MAX_CALLS: usize = 4096;

pub struct Node {
    me: Weak<Self>,
    bus: Arc<Bus>,
    poller: Poller,
    hub: OnceLock<Arc<Hub>>,
    /// The thread that answers requests. A call's handler is not `Send`.
    thread: ArbiterHandle,
    calls: Semaphore,
}

impl Node {
    pub fn new(bus: Bus, poller: Poller) -> Arc<Self> {
        let bus = Arc::new(bus);
        let thread = actix::Arbiter::current();
        let calls = Semaphore::new(MAX_CALLS);
        Arc::new_cyclic(|me| Self { me: me.clone(), bus, poller, hub: OnceLock::new(), thread, calls })
    }

    async fn listen(self: Arc<Self>, address: ClusterAddress, subscribed: tokio::sync::oneshot::Sender<()>) {
        let Ok(mut inbox) = Box::pin(self.bus.client.subscribe(subject(address))).await else { return };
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
        let live_account =
            |account| hub.live_accounts.find(account).ok_or_else(|| close_reason(Code::MachineOffline));
        match request {
            Request::Call(call) => {
                let busy =
                    |_| Code::Overloaded.because("The hub has too many requests under way. Try again.");
                let _place = self.calls.try_acquire().map_err(busy)?;
                return CallContext { hub, call, forwarded: true }.answer().await;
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
                live_account(account)?.request_connection(host, Caller { ticket, sign_in })?
            }
            Request::HangUp { account, host } => drop(live_account(account)?.uplinks.lock().remove(&host)),
        }
        Ok(String::new())
    }
}

#[async_trait]
impl Peers for Node {
    fn serve(self: Arc<Self>, hub: Arc<Hub>) {
        let _ = self.hub.set(hub.clone());
        actix::spawn(async move { self.poller.run(hub).await });
    }

    /// While NATS is disconnected this returns at once, so that work which needs no other node continues. The
    /// claim then takes effect when NATS reconnects.
    async fn claim(&self, address: ClusterAddress) -> Claim {
        let (subscribed, subscribing) = tokio::sync::oneshot::channel();
        let claim = AbortOnDropHandle::new(tokio::spawn(self.me.upgrade()?.listen(address, subscribed)));
        if self.bus.is_connected() && timeout(TIMEOUT, subscribing).await.is_ok() {
            self.bus.wait_for_server().await;
        }
        Some(claim)
    }

    async fn ask(&self, address: ClusterAddress, request: Request) -> Result<Option<String>> {
        let time_limit = if let Request::Call(_) = request { CALL_TIMEOUT } else { TIMEOUT };
        let json = serde_json::to_vec(&request).map_err(|error| Code::Internal.because(error))?;
        let reply = self.bus.request(subject(address), json, time_limit).await?;
        reply
            .map(|reply| serde_json::from_slice(&reply).unwrap_or_else(|_| Err(nodes_unreachable())))
            .transpose()
    }

    async fn pipe(&self, ticket: Secret) -> Option<Wire> {
        let end = End::open(self.bus.is_connected().then(|| self.bus.clone())?).await.ok()?;
        let request = Request::Answer { ticket, pipe: end.subject.to_string() };
        Some(end.join(self.ask(ClusterAddress::secret(ticket), request).await.ok()??))
    }

    fn report(&self, to: &mut Report) {
        let in_sync = self.hub.get().is_some_and(|hub| *hub.in_sync.borrow());
        to.add("postgres_up", "Whether PostgreSQL has answered within grace_seconds.", in_sync.into());
        self.bus.report(to);
    }
}

fn subject(address: ClusterAddress) -> String {
    format!("daymark.place.{address}")
}
