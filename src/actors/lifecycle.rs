//! The policies that each kind of actor declares for expiry, revocation and shutdown, and the generic code
//! that applies them. Recovery, restore and deadlines need no host, so `events::Machine` declares those.

use std::{
    collections::BTreeMap,
    mem::take,
    sync::{Arc, OnceLock, Weak},
};

use anyhow::Result;
use async_trait::async_trait;
use futures_util::{
    TryStreamExt,
    future::{BoxFuture, join_all, try_join_all},
};
use uuid::Uuid;

use crate::{
    events::{
        DeviceId, Kind, Machine, Revision, StreamId, Time, WorkspaceId, access::Scope, retention::MAX_NAMED,
    },
    runtime::{Actors, Behaviour, Command, Handle, Registry},
    store::{self, Cause, Fold, Store},
};

/// A kind's policies. None has a default, so a new kind must choose each one.
pub trait Lifecycle: Behaviour {
    const EXPIRY: ExpiryPolicy<Self::Machine>;
    const SHUTDOWN: Shutdown<Command<Self>>;

    /// Finds the streams that a revocation affects, and the command for each. A revocation is retried until
    /// every kind has completed it, so the commands must be idempotent.
    fn on_revocation(
        store: &Store,
        revocation: &Revocation<'_>,
    ) -> impl Future<Output = store::Result<Commands<Self>>> + Send;
}

pub type Commands<B> = Vec<(StreamId, Command<B>)>;

/// What happens to a stream that has been idle for `stream_expiry_seconds`.
pub enum ExpiryPolicy<M: Machine> {
    Never,
    /// The function decides from the stream's state and its last revision.
    WhenIdle(fn(&M, Revision) -> Expiry<M::Command>),
}

pub enum Expiry<C> {
    Keep,
    /// Erases the whole stream. This is safe only in a state that no command can change.
    Erase,
    /// Sends a command to the stream's actor.
    Send(C),
}

/// What happens to the actors in memory when the host shuts down.
pub enum Shutdown<C> {
    /// They get no command. The next start recovers whatever they leave unfinished.
    Leave,
    /// They refuse new work as soon as the shutdown begins. Unless the host is restarting, they get this
    /// command once the tunnels have closed.
    InterruptUnlessRestarting(fn() -> C),
    /// Their work survives a restart. On any other shutdown they get this command, and the host waits until
    /// they have nothing left to recover.
    EndUnlessRestarting(fn() -> C),
}

/// A loss of authority, which ends the work that was started under it.
pub enum Revocation<'a> {
    /// The hub has revoked this host.
    Hub,
    /// A device was revoked, or its grant changed.
    Device {
        device: DeviceId,
        /// Whether the device still has a scope in a workspace.
        allows: &'a (dyn Fn(Scope, WorkspaceId) -> bool + Sync),
    },
}

/// Erases streams of one kind, given the last revision of each.
type Erase<'a> = &'a (dyn Fn(BTreeMap<Uuid, Revision>) -> BoxFuture<'static, Result<()>> + Sync);

/// A registry of any kind, with the operations that apply its [`Lifecycle`].
#[async_trait]
pub trait AnyRegistry: Actors {
    fn kind(&self) -> Kind;
    async fn expire(self: Arc<Self>, store: &Store, before: Time, erase: Erase<'_>) -> Result<()>;
    async fn revoke(self: Arc<Self>, store: &Store, revocation: &Revocation<'_>, cause: Cause) -> Result<()>;
    fn refuse_new_work(&self);
    async fn interrupt(self: Arc<Self>);
    async fn end_detached_work(self: Arc<Self>, store: &Store);
}

#[async_trait]
impl<B: Lifecycle> AnyRegistry for Registry<B> {
    fn kind(&self) -> Kind {
        B::Machine::KIND
    }

    async fn expire(self: Arc<Self>, store: &Store, before: Time, erase: Erase<'_>) -> Result<()> {
        let ExpiryPolicy::WhenIdle(decide) = B::EXPIRY else { return Ok(()) };
        let mut idle = store.idle(B::Machine::KIND, before);
        let mut batch = BTreeMap::new();
        while let Some((stream, head)) = idle.try_next().await? {
            // Folding from the first event finds any damage. A damaged stream is left as it is.
            let mut fold = Fold::<B::Machine>::new(stream);
            if let Err(error) = fold.catch_up(store).await {
                tracing::error!("cannot expire {stream}: {error}");
                continue;
            }
            match decide(&fold.state, head) {
                Expiry::Keep => {}
                Expiry::Erase => {
                    batch.insert(stream.id, head);
                }
                Expiry::Send(command) => {
                    self.get(stream).call_as_host(command).await?;
                }
            }
            if batch.len() == MAX_NAMED {
                erase(take(&mut batch)).await?;
            }
        }
        if batch.is_empty() { Ok(()) } else { erase(batch).await }
    }

    async fn revoke(self: Arc<Self>, store: &Store, revocation: &Revocation<'_>, cause: Cause) -> Result<()> {
        // Every command is queued before any is awaited, so a paused or stuck actor delays no other.
        let mut replies = Vec::new();
        for (stream, command) in B::on_revocation(store, revocation).await? {
            replies.push(self.get(stream).call(command, cause));
        }
        try_join_all(replies).await?;
        Ok(())
    }

    fn refuse_new_work(&self) {
        if let Shutdown::InterruptUnlessRestarting(_) = B::SHUTDOWN {
            self.begin_stopping();
        }
    }

    async fn interrupt(self: Arc<Self>) {
        let Shutdown::InterruptUnlessRestarting(command) = B::SHUTDOWN else { return };
        let replies: Vec<_> = self.live().iter().map(|actor| actor.call_as_host(command())).collect();
        join_all(replies).await;
    }

    async fn end_detached_work(self: Arc<Self>, store: &Store) {
        let Shutdown::EndUnlessRestarting(command) = B::SHUTDOWN else { return };
        let endings: Vec<_> = self.live().into_iter().map(|actor| end(actor, command(), store)).collect();
        join_all(endings).await;
    }
}

/// Sends `command`, and waits until the actor's stream has nothing left to recover.
async fn end<B: Behaviour>(actor: Handle<B>, command: Command<B>, store: &Store) -> Result<()> {
    let mut commits = store.watch(actor.stream);
    actor.call_as_host(command).await?;
    let mut fold = Fold::<B::Machine>::load(store, actor.stream).await?;
    while fold.state.recovery().is_some() {
        commits.changed().await?;
        fold.catch_up(store).await?;
    }
    Ok(())
}

/// Applies a revocation to every kind. One kind's failure does not stop the others.
pub async fn revoke(
    registries: Vec<Arc<dyn AnyRegistry>>,
    store: &Store,
    revocation: &Revocation<'_>,
    cause: Cause,
) -> Result<()> {
    let mut steps = Vec::new();
    for registry in registries {
        steps.push(registry.revoke(store, revocation, cause));
    }
    join_all(steps).await.into_iter().collect()
}

/// Every registry, for an actor that acts on all kinds. The references are weak, because that actor's own
/// registry is among them.
#[derive(Clone, Default)]
pub struct AllKinds(Arc<OnceLock<Vec<Weak<dyn AnyRegistry>>>>);

impl AllKinds {
    pub fn fill(&self, registries: &[Arc<dyn AnyRegistry>]) {
        self.0.get_or_init(|| registries.iter().map(Arc::downgrade).collect());
    }

    /// Returns `None` once the host has been dropped.
    pub fn get(&self) -> Option<Vec<Arc<dyn AnyRegistry>>> {
        self.0.get()?.iter().map(Weak::upgrade).collect()
    }
}
