//! The access actor. It publishes its state, which every call is checked against.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures_util::future::try_join_all;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::{catalogue::Workspaces, conversation::ConversationActor};
use crate::{
    events::{
        DeviceId, Revision, StreamId,
        access::{Access, Command, Event, Scope},
        conversation,
    },
    runtime::{Behaviour, Handle, Priority, Registry, Silent},
    store::{Cause, Store, projections::Listing},
};

#[derive(Clone)]
pub struct Env {
    pub published: watch::Sender<Access>,
    pub store: Store,
    pub workspaces: Workspaces,
    pub conversations: Arc<Registry<ConversationActor>>,
}

pub struct AccessActor {
    env: Env,
    me: Handle<Self>,
    departures: HashMap<DeviceId, AbortOnDropHandle<()>>,
}

impl Behaviour for AccessActor {
    type Machine = Access;
    type Env = Env;
    type Signal = Silent;

    fn new(env: &Env, me: Handle<Self>) -> Self {
        Self { env: env.clone(), me, departures: HashMap::new() }
    }

    fn priority(_: &Command) -> Priority {
        Priority::Essential
    }

    /// One that is under way went by the grant before this, so it begins again.
    fn react(&mut self, event: &Event, revision: Revision, _: &Access) {
        if let Event::GrantChanged { device, .. } | Event::DeviceRevoked { device } = *event {
            self.departures
                .insert(device, departure(self.env.clone(), self.me.clone(), device, Some(revision)));
        }
    }

    /// A departure spans streams, so it is driven from the state and begins again after a crash.
    fn publish(&mut self, access: &Access) {
        self.env.published.send_replace(access.clone());
        self.departures.retain(|device, _| access.departing.contains(device));
        for &device in &access.departing {
            self.departures
                .entry(device)
                .or_insert_with(|| departure(self.env.clone(), self.me.clone(), device, None));
        }
    }

    fn is_live(&self) -> bool {
        true
    }
}

/// `since` is the revision that called for it, unless that was before a crash.
fn departure(
    env: Env,
    access: Handle<AccessActor>,
    device: DeviceId,
    since: Option<Revision>,
) -> AbortOnDropHandle<()> {
    AbortOnDropHandle::new(tokio::spawn(async move {
        let cause =
            env.store.read(move |view| since.map(|it| view.recorded(StreamId::ACCESS, it)).transpose());
        let cause = cause.await.ok().flatten().map(|it| it.cause.then()).unwrap_or_default();
        while let Err(error) = depart(&env, &access, device, cause).await {
            tracing::warn!("a revoked device's messages have yet to be blocked: {error:#}");
            tokio::time::sleep(Duration::from_secs(5)).await;
        }
    }))
}

/// Blocks the device's messages and ends its delegations, wherever it may no longer send any.
async fn depart(
    env: &Env,
    access: &Handle<AccessActor>,
    device: DeviceId,
    cause: Cause,
) -> anyhow::Result<()> {
    let grant =
        env.published.borrow().devices.get(&device).map(|known| known.grant.clone()).unwrap_or_default();
    let allowed =
        |workspace| grant.scopes.contains(&Scope::Agent) && env.workspaces.reached(&grant, workspace);
    let involved = |it: &Listing| it.queued + it.blocked > 0 || it.delegator == Some(device);
    let found = env.store.listings(|it| involved(it) && !allowed(it.workspace)).await?;
    // All are told at once, so one that is paused or stuck holds up no other.
    let disown = |(id, _)| env.conversations.get(id).call(conversation::Command::Disown { device }, cause);
    try_join_all(found.into_iter().map(disown)).await?;
    access.call(Command::ConfirmDeparture { device }, cause).await?;
    Ok(())
}
