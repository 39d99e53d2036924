//! The access actor. It publishes its state, which every call is checked against, and it ends the work of a
//! device that has lost access.

use std::collections::HashMap;

use anyhow::Context;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::{
    Services,
    lifecycle::{self, AllKinds, Commands, ExpiryPolicy, Lifecycle, Revocation, Shutdown},
};
use crate::{
    drivers::workspaces::Workspaces,
    events::{
        DeviceId, Revision, StreamId, WorkspaceId,
        access::{Access, Command, Event, Scope},
    },
    runtime::{Behaviour, Handle, NoSignal, Priority, retry_until_done},
    store::{self, Cause, Store},
};

#[derive(Clone)]
pub struct Env {
    published: watch::Sender<Access>,
    store: Store,
    workspaces: Workspaces,
    all_kinds: AllKinds,
}

impl Env {
    pub(super) fn new(services: &Services, all_kinds: AllKinds) -> Self {
        Self {
            published: services.access.clone(),
            store: services.store.clone(),
            workspaces: services.workspaces.clone(),
            all_kinds,
        }
    }
}

pub struct AccessActor {
    env: Env,
    me: Handle<Self>,
    /// The task that is ending the work of each device in `Access::departing`.
    departures: HashMap<DeviceId, AbortOnDropHandle<()>>,
}

impl Behaviour for AccessActor {
    type Machine = Access;
    type Env = Env;
    type Signal = NoSignal;

    fn new(env: &Env, me: Handle<Self>) -> Self {
        Self { env: env.clone(), me, departures: HashMap::new() }
    }

    fn priority(_: &Command) -> Priority {
        Priority::Essential
    }

    /// A departure that is already running has read the previous grant, so a new one replaces it.
    fn react(&mut self, event: &Event, revision: Revision, _: &Access) {
        if let Event::GrantChanged { device, .. } | Event::DeviceRevoked { device } = *event {
            let departure = spawn_departure(self.env.clone(), self.me.clone(), device, Some(revision));
            self.departures.insert(device, departure);
        }
    }

    /// A departure spans streams, so it is started from the state, and starts again after a crash.
    fn publish(&mut self, access: &Access) {
        self.env.published.send_replace(access.clone());
        self.departures.retain(|device, _| access.departing.contains(device));
        for &device in &access.departing {
            self.departures
                .entry(device)
                .or_insert_with(|| spawn_departure(self.env.clone(), self.me.clone(), device, None));
        }
    }

    fn is_live(&self) -> bool {
        true
    }
}

impl Lifecycle for AccessActor {
    const EXPIRY: ExpiryPolicy<Access> = ExpiryPolicy::Never;
    const SHUTDOWN: Shutdown<Command> = Shutdown::Leave;

    /// A revocation begins as an event of this stream, so there is nothing more to do here.
    async fn on_revocation(_: &Store, _: &Revocation<'_>) -> store::Result<Commands<Self>> {
        Ok(Vec::new())
    }
}

/// `caused_by` is the revision of the event that caused the departure. It is unknown after a crash.
fn spawn_departure(
    env: Env,
    access: Handle<AccessActor>,
    device: DeviceId,
    caused_by: Option<Revision>,
) -> AbortOnDropHandle<()> {
    AbortOnDropHandle::new(tokio::spawn(async move {
        let event =
            env.store.read(move |view| caused_by.map(|it| view.recorded(StreamId::ACCESS, it)).transpose());
        let cause = event.await.ok().flatten().map(|it| it.cause.follow_up()).unwrap_or_default();
        let pending = "a revoked device's messages have yet to be blocked";
        retry_until_done(pending, || depart(&env, &access, device, cause)).await;
    }))
}

/// Ends the device's work wherever its grant no longer allows it, and then records that this is done.
async fn depart(
    env: &Env,
    access: &Handle<AccessActor>,
    device: DeviceId,
    cause: Cause,
) -> anyhow::Result<()> {
    let grant =
        env.published.borrow().devices.get(&device).map(|known| known.grant.clone()).unwrap_or_default();
    let allows = |scope: Scope, workspace: WorkspaceId| {
        grant.scopes.contains(&scope) && env.workspaces.reached(&grant, workspace)
    };
    let registries = env.all_kinds.get().context("the host has stopped")?;
    lifecycle::revoke(registries, &env.store, &Revocation::Device { device, allows: &allows }, cause).await?;
    access.call(Command::ConfirmDeparture { device }, cause).await?;
    Ok(())
}
