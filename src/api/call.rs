//! What a handler knows of the device that called, and the checks of its grant.

use std::{marker::PhantomData, sync::Arc, time::Duration};

use serde::{Serialize, de::DeserializeOwned};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio_util::task::TaskTracker;
use uuid::Uuid;

use super::{Result, browser::Presence};
use crate::{
    drivers::workspace,
    events::{
        ConversationId, DeviceId, SessionId, WorkspaceId,
        access::Grant,
        catalogue::Workspace,
        conversation::{Command, Event, Rejection},
    },
    host::Host,
    protocol::{
        Code, Failure, Reply,
        channel::{Inbound, Outbound, Received},
        hub::close_reason,
    },
    store::{self, Cause, View, projections::Listing},
};

/// Bytes of requests that one tunnel may have in hand.
const TUNNEL_BUDGET: usize = 256 << 20;
/// Of a message in a duplex. Bulk goes as bytes.
const MAX_INPUT: usize = 128 << 10;
/// How long a closing tunnel waits to answer changes, such as the one that changed its own grant.
const LAST_REPLIES: Duration = Duration::from_secs(1);

/// A device on one tunnel. Its grant holds for as long as the tunnel does.
pub struct Caller {
    pub host: Arc<Host>,
    pub device: DeviceId,
    pub grant: Grant,
    pub tunnel: Uuid,
    /// The tunnel runs through a hub.
    pub relayed: bool,
    /// The sign-in to that hub that the tunnel was opened under.
    pub sign_in: Option<SessionId>,
    pub(super) changes: TaskTracker,
    pub(super) presence: Presence,
    budget: Semaphore,
}

pub struct Call {
    pub caller: Arc<Caller>,
    pub cause: Cause,
}

pub struct Replies<'a, T>(&'a mut Outbound, PhantomData<T>);

/// What the controller of a duplex goes on to send.
pub struct Requests<'a, T>(&'a mut Inbound, PhantomData<T>);

impl Caller {
    pub fn new(host: Arc<Host>, device: DeviceId, grant: Grant, relayed: bool) -> Self {
        let (changes, presence) = Default::default();
        Self {
            host,
            device,
            grant,
            tunnel: Uuid::now_v7(),
            relayed,
            sign_in: None,
            changes,
            presence,
            budget: Semaphore::new(TUNNEL_BUDGET),
        }
    }

    /// Ends when the tunnel should close, with the reason.
    pub async fn dismissal(self: Arc<Self>) -> Failure {
        let reason = self.expiry().await;
        self.changes.close();
        let _ = tokio::time::timeout(LAST_REPLIES, self.changes.wait()).await;
        reason
    }

    /// Ends the moment that the grant no longer holds.
    pub(super) async fn expiry(&self) -> Failure {
        let mut access = self.host.access.clone();
        loop {
            access.mark_unchanged();
            if let Some(reason) = self.lapse() {
                return reason;
            }
            self.host.stopping.run_until_cancelled(access.changed()).await;
        }
    }

    /// Why the grant no longer holds, if it does not.
    fn lapse(&self) -> Option<Failure> {
        let access = self.host.access.borrow();
        Some(match access.devices.get(&self.device) {
            _ if self.relayed && access.hub.as_ref().is_some_and(|hub| hub.revoked) => {
                close_reason(Code::MachineRevoked)
            }
            _ if self.host.stopping.is_cancelled() => {
                Code::ShuttingDown.because("The host is shutting down.")
            }
            None => Code::Revoked.because("This device's access was revoked."),
            Some(device) if device.grant != self.grant => {
                Code::GrantChanged.because("This device's access was changed. Connect again.")
            }
            Some(_) => return None,
        })
    }

    pub(super) fn charge(&self, bytes: usize) -> Result<SemaphorePermit<'_>> {
        let over = |_| {
            Code::Overloaded.because("This tunnel has 256 MiB of requests in hand. Wait for some to finish.")
        };
        self.budget.try_acquire_many(bytes as u32).map_err(over)
    }

    pub(super) fn reaches(&self, workspace: WorkspaceId) -> bool {
        self.host.workspaces.reached(&self.grant, workspace)
    }

    pub(super) fn reach(&self, workspace: WorkspaceId) -> Result {
        let outside =
            "That workspace is outside this device's grant. An admin can add it with `daymark device grant`.";
        if self.reaches(workspace) { Ok(()) } else { Err(Code::Forbidden.because(outside)) }
    }
}

impl std::ops::Deref for Call {
    type Target = Caller;

    fn deref(&self) -> &Caller {
        &self.caller
    }
}

impl Call {
    /// The id of a change, which also names what the change makes.
    pub fn id(&self) -> Uuid {
        self.cause.command.map_or_else(Uuid::nil, |(id, _)| id.0)
    }

    pub fn workspace(&self, id: WorkspaceId) -> Result<Workspace> {
        self.reach(id)?;
        Ok(self.host.workspaces.catalogue.borrow().get(id)?.clone())
    }

    pub async fn open(&self, id: WorkspaceId) -> Result<Arc<dyn workspace::Workspace>> {
        self.reach(id)?;
        self.host.workspaces.open(id).await
    }

    /// Reads from a conversation that exists and that the grant reaches.
    pub async fn read<T: Send + 'static>(
        &self,
        id: ConversationId,
        read: impl FnOnce(&View, Listing) -> store::Result<T> + Send + 'static,
    ) -> Result<T> {
        let caller = self.caller.clone();
        let checked = move |view: &View| match view.listing(id)? {
            Some(listing) => caller
                .reach(listing.workspace)
                .map(|()| read(view, listing))
                .map_or_else(|refusal| Ok(Err(refusal)), |read| read.map(Ok)),
            None => Ok(Err(Rejection::NoSuchConversation.into())),
        };
        self.host.store.read(checked).await?
    }

    pub async fn listing(&self, id: ConversationId) -> Result<Listing> {
        self.read(id, |_, listing| Ok(listing)).await
    }

    /// Gives a command to a conversation that the grant reaches. Whether it exists is the actor's to say.
    pub async fn command(&self, id: ConversationId, command: Command) -> Result<Vec<Event>> {
        if self.grant.workspaces.is_some() {
            self.listing(id).await?;
        }
        let conversation = self.host.conversations.get(id);
        let events = conversation.call(command, self.cause).await?.events;
        // A revocation that came meanwhile may have looked at this queue too early.
        if !self.host.access.borrow().devices.contains_key(&self.device) {
            conversation.call_as_host(Command::Disown { device: self.device }).await?;
        }
        Ok(events)
    }
}

impl<'a, T: Serialize + Sync> Replies<'a, T> {
    pub fn on(channel: &'a mut Outbound) -> Self {
        Self(channel, PhantomData)
    }

    /// Waits for the controller to have room, so a feed reads on only as fast as it is read.
    pub async fn send(&mut self, reply: &T) -> Result {
        self.0.send(&Reply::Ok(reply)).await
    }

    pub async fn bytes(&mut self, bytes: bytes::Bytes) -> Result {
        self.0.send_bytes(bytes).await
    }

    /// Sends `reply` unless it equals the last one.
    pub async fn update(&mut self, last: &mut Option<T>, reply: T) -> Result
    where
        T: PartialEq,
    {
        if last.as_ref() == Some(&reply) { Ok(()) } else { self.send(last.insert(reply)).await }
    }
}

impl<'a, T: DeserializeOwned> Requests<'a, T> {
    pub fn on(channel: &'a mut Inbound) -> Self {
        Self(channel, PhantomData)
    }

    pub fn widen(&mut self) {
        self.0.widen();
    }

    /// As [`Inbound::tap`], for as long as the grant holds.
    pub fn tap(&mut self, call: &Call, tap: impl Fn(&[u8]) -> usize + Send + Sync + 'static) {
        let caller = call.caller.clone();
        self.0.tap(Arc::new(move |bytes| if caller.lapse().is_none() { tap(bytes) } else { 0 }));
    }

    pub async fn next(&mut self) -> Result<Option<Received<T>>> {
        let admit = |size| {
            if size > MAX_INPUT {
                Err(Code::TooLarge.because("A message in a duplex is at most 128 KiB."))
            } else {
                Ok(())
            }
        };
        let parse = |json: &[u8]| {
            serde_json::from_slice(json)
                .map_err(|error| Code::BadRequest.because(format!("A message is malformed: {error}.")))
        };
        self.0.receive(admit).await?.map(|received| received.parse(parse)).transpose()
    }
}
