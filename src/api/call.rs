//! The device that made a call, and access to workspaces and conversations that is checked against its grant.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit, watch};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use uuid::Uuid;

use super::{Result, bad};
use crate::{
    actors::conversation::ConversationActor,
    drivers::{browser::GroupId, git::Git, spool::Spool, workspace, workspaces::Workspaces},
    events::{
        CommandId, ConversationId, DeviceId, Digest, HoldId, SessionId, WorkspaceId,
        access::{Access, Grant},
        catalogue::{Workspace, Worktree},
        conversation::{Command, Conversation, Event, Rejection},
    },
    protocol::{Code, Failure, hub::close_reason},
    runtime::Registry,
    store::{self, Cause, Fold, Store, View, projections::Listing},
};

/// The total size of the requests that one tunnel may have in progress.
const MAX_REQUEST_BYTES: usize = 256 << 20;

/// How long a closing tunnel waits for running changes to reply, such as one that changed its own grant.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);

/// The state that every call uses. Handlers reach it only through the methods of [`Call`], which check the grant.
pub struct CallContext {
    pub access: watch::Receiver<Access>,
    pub workspaces: Workspaces,
    pub store: Store,
    pub spool: Arc<Spool>,
    pub conversations: Arc<Registry<ConversationActor>>,
    pub stopping: CancellationToken,
}

/// The browser tabs that one tunnel watches, and the holds that it has.
#[derive(Default)]
pub(super) struct Presence {
    pub watches: watch::Sender<Vec<(WorkspaceId, GroupId)>>,
    pub holds: Mutex<Vec<HoldId>>,
}

/// A device on one tunnel. The grant is fixed: if it changes, the tunnel closes.
pub struct Caller {
    context: Arc<CallContext>,
    pub device: DeviceId,
    pub grant: Grant,
    pub tunnel: Uuid,
    /// The tunnel runs through a hub.
    pub relayed: bool,
    /// The tunnel runs through a proxy, so it may come from any machine.
    pub proxied: bool,
    /// The hub sign-in under which the tunnel was opened.
    pub sign_in: Option<SessionId>,
    pub(super) changes: TaskTracker,
    pub(super) presence: Presence,
    budget: Semaphore,
    /// One permit for each query that the host repeats.
    pub(super) repeats: Arc<Semaphore>,
}

pub struct Call {
    pub caller: Arc<Caller>,
    pub cause: Cause,
}

impl Caller {
    pub fn new(context: Arc<CallContext>, device: DeviceId, grant: Grant, relayed: bool) -> Self {
        Self {
            context,
            device,
            grant,
            tunnel: Uuid::now_v7(),
            relayed,
            proxied: false,
            sign_in: None,
            changes: TaskTracker::new(),
            presence: Presence::default(),
            budget: Semaphore::new(MAX_REQUEST_BYTES),
            repeats: Arc::new(Semaphore::new(super::follow::MAX_REPEATS)),
        }
    }

    /// Waits until the tunnel should close, and returns the reason.
    pub async fn closing_reason(self: Arc<Self>) -> Failure {
        let reason = self.invalidated().await;
        self.changes.close();
        let _ = tokio::time::timeout(DRAIN_TIMEOUT, self.changes.wait()).await;
        reason
    }

    /// Waits until the grant is no longer valid, and returns the reason.
    pub(super) async fn invalidated(&self) -> Failure {
        let mut access = self.context.access.clone();
        loop {
            access.mark_unchanged();
            if let Some(reason) = self.invalid_reason() {
                return reason;
            }
            self.context.stopping.run_until_cancelled(access.changed()).await;
        }
    }

    /// Returns the reason if the grant is no longer valid.
    pub(super) fn invalid_reason(&self) -> Option<Failure> {
        let access = self.context.access.borrow();
        Some(match access.devices.get(&self.device) {
            _ if self.relayed && access.hub.as_ref().is_some_and(|hub| hub.revoked) => {
                close_reason(Code::MachineRevoked)
            }
            _ if self.context.stopping.is_cancelled() => {
                Code::ShuttingDown.because("The host is shutting down.")
            }
            None => Code::Revoked.because("This device's access was revoked."),
            Some(device) if device.grant != self.grant => {
                Code::GrantChanged.because("This device's access was changed. Connect again.")
            }
            Some(_) => return None,
        })
    }

    pub(super) fn reserve_bytes(&self, bytes: usize) -> Result<SemaphorePermit<'_>> {
        let over = |_| {
            Code::Overloaded.because("This tunnel has 256 MiB of requests in hand. Wait for some to finish.")
        };
        self.budget.try_acquire_many(bytes as u32).map_err(over)
    }

    pub(super) fn spool(&self) -> &Spool {
        &self.context.spool
    }

    pub(super) fn host_is_stopping(&self) -> bool {
        self.context.conversations.is_stopping()
    }

    pub(super) fn device_name(&self) -> Option<String> {
        self.context.access.borrow().devices.get(&self.device).map(|it| it.name.clone())
    }

    /// Whether this is the host's own command line, connected without a hub or a proxy.
    pub(super) fn is_local_owner(&self) -> bool {
        self.context.access.borrow().owner == Some(self.device) && !self.relayed && !self.proxied
    }

    pub(super) fn reaches(&self, workspace: WorkspaceId) -> bool {
        self.context.workspaces.reached(&self.grant, workspace)
    }

    pub(super) fn is_within(&self, workspace: WorkspaceId, root: WorkspaceId) -> bool {
        self.context.workspaces.is_within(workspace, root)
    }

    pub(super) fn require_access(&self, workspace: WorkspaceId) -> Result {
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
    /// The id of the change. Anything that the change creates takes the same id.
    pub fn id(&self) -> Uuid {
        self.cause.command.map_or_else(Uuid::nil, |(id, _)| id.0)
    }

    /// A further change that this one makes, with an id of its own. A stream takes each id only once.
    pub(super) fn step(&self, id: Uuid) -> Self {
        let command = Some((CommandId(id), Digest::default()));
        Self { caller: self.caller.clone(), cause: Cause { command, origin: self.cause.id(), ..self.cause } }
    }

    pub(super) fn workspace(&self, id: WorkspaceId) -> Result<Workspace> {
        self.require_access(id)?;
        Ok(self.context.workspaces.catalogue.borrow().get(id)?.clone())
    }

    pub(super) async fn open(&self, id: WorkspaceId) -> Result<Arc<dyn workspace::Workspace>> {
        self.require_access(id)?;
        self.context.workspaces.open(id).await
    }

    pub(super) async fn git(&self, workspace: WorkspaceId) -> Result<Git> {
        self.open(workspace).await.map(Git::new)
    }

    pub(super) fn worktree(&self, workspace: WorkspaceId) -> Result<Worktree> {
        self.workspace(workspace)?
            .worktree
            .ok_or_else(|| bad("That workspace is not a worktree made by Daymark."))
    }

    /// Reads from a conversation that exists and that the grant reaches.
    pub(super) async fn read<T: Send + 'static>(
        &self,
        id: ConversationId,
        read: impl FnOnce(&View, Listing) -> store::Result<T> + Send + 'static,
    ) -> Result<T> {
        let caller = self.caller.clone();
        let checked = move |view: &View| match view.listing(id)? {
            Some(listing) => match caller.require_access(listing.workspace) {
                Ok(()) => read(view, listing).map(Ok),
                Err(refusal) => Ok(Err(refusal)),
            },
            None => Ok(Err(Rejection::NoSuchConversation.into())),
        };
        self.context.store.read(checked).await?
    }

    pub(super) async fn listing(&self, id: ConversationId) -> Result<Listing> {
        self.read(id, |_, listing| Ok(listing)).await
    }

    /// Loads the state of a conversation that the grant reaches.
    pub async fn conversation(&self, id: ConversationId) -> Result<Fold<Conversation>> {
        self.listing(id).await?;
        Ok(Fold::load(&self.context.store, id.into()).await?)
    }

    /// Sends a command to a conversation that the grant reaches. The actor checks that the conversation
    /// exists.
    pub async fn command(&self, id: ConversationId, command: Command) -> Result<Vec<Event>> {
        if self.grant.workspaces.is_some() {
            self.listing(id).await?;
        }
        let conversation = self.context.conversations.get(id);
        let events = conversation.call(command, self.cause).await?.events;
        // If the device was revoked meanwhile, the revocation may have checked this queue before the command
        // added to it.
        if !self.context.access.borrow().devices.contains_key(&self.device) {
            conversation.call_as_host(Command::Disown { device: self.device }).await?;
        }
        Ok(events)
    }
}
