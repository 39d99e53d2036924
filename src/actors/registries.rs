//! Builds [`Registries`] from the table of actors, and runs the operations that concern every kind.

use std::sync::Arc;

use anyhow::Result;
use futures_util::{FutureExt, future::join_all};
use tokio::sync::watch;

use super::{
    Registries,
    conversation::{continuations::Continuations, observer::Observer, tokens::McpTokens, turns::Turns},
    lifecycle::{self, Revocation},
    schedule::ScheduleHostSlot,
};
use crate::{
    drivers::{
        agent_keeper::Keepers, agents::Agents, browser::Browsers, checkpoints::Checkpoints,
        terminal::Terminals, workspaces::Workspaces,
    },
    events::{Kind, Lifetimes, Owner, StreamId, Time, access::Access, catalogue::Catalogue, retention},
    protocol::{Code, Failure},
    runtime::Actors,
    store::{Cause, Store},
};

/// Everything that the host provides to its actors. Each kind takes the part that it needs.
pub struct Services {
    pub store: Store,
    pub lifetimes: Lifetimes,
    /// The access actor publishes its state here.
    pub access: watch::Sender<Access>,
    /// The catalogue actor publishes its state here.
    pub catalogue: watch::Sender<Catalogue>,
    pub workspaces: Workspaces,
    pub agents: Arc<Agents>,
    pub keepers: Arc<Keepers>,
    pub browsers: Arc<Browsers>,
    pub terminals: Arc<Terminals>,
    pub tokens: Arc<McpTokens>,
    pub turns: Turns,
    pub observer: Arc<dyn Observer>,
    pub continuations: Arc<Continuations>,
    pub checkpoints: Arc<Checkpoints>,
    pub schedule_host: ScheduleHostSlot,
}

macro_rules! define {
    (|$services:ident, $all_kinds:ident| $($field:ident: $behaviour:ty = $env:expr,)*) => {
        /// The registry of each kind of actor on a host.
        #[derive(Clone)]
        pub struct Registries {
            $(pub $field: std::sync::Arc<$crate::runtime::Registry<$behaviour>>,)*
        }

        impl Registries {
            /// The actors will run on the current actix arbiter.
            pub fn new($services: &Services) -> Self {
                let log = std::sync::Arc::new($services.store.clone());
                let lifetimes = $services.lifetimes;
                let $all_kinds = lifecycle::AllKinds::default();
                $(let $field = $crate::runtime::Registry::with_lifetimes(log.clone(), $env, lifetimes);)*
                let registries = Self { $($field,)* };
                $all_kinds.fill(&registries.all());
                registries
            }

            fn all(&self) -> Vec<std::sync::Arc<dyn lifecycle::AnyRegistry>> {
                vec![$(self.$field.clone(),)*]
            }
        }

        const _: () = registries::assert_complete(&[
            $(<<$behaviour as $crate::runtime::Behaviour>::Machine as $crate::events::Machine>::KIND,)*
        ]);
    };
}
pub(super) use define;

/// Fails the build unless `listed` has each of the host's kinds once, and none of the hub's.
pub(super) const fn assert_complete(listed: &[Kind]) {
    let mut kinds = <Kind as strum::VariantArray>::VARIANTS;
    while let [kind, rest @ ..] = kinds {
        let expected = if matches!(kind.owner(), Owner::Host | Owner::Both) { 1 } else { 0 };
        assert!(count(listed, *kind) == expected, "each host kind needs one line in src/actors/mod.rs");
        kinds = rest;
    }
}

const fn count(kinds: &[Kind], wanted: Kind) -> usize {
    match kinds {
        [] => 0,
        [kind, rest @ ..] => (*kind as u8 == wanted as u8) as usize + count(rest, wanted),
    }
}

impl Registries {
    /// The actors of a kind, or `None` for a kind that only a hub has.
    pub fn of_kind(&self, kind: Kind) -> Option<Arc<dyn Actors>> {
        let registry = self.all().into_iter().find(|registry| registry.kind() == kind)?;
        Some(registry)
    }

    /// Applies each kind's expiry policy to its streams that have been idle since `before`.
    /// A failure is logged, and does not stop the other kinds.
    pub async fn expire(&self, store: &Store, before: Time) {
        let retention = self.retention.get(StreamId::RETENTION);
        for registry in self.all() {
            let kind = registry.kind();
            let erase = |through| {
                let stored = retention.call_as_host(retention::Command::Expire { kind, through });
                stored.map(|outcome| anyhow::Ok(outcome.map(drop)?)).boxed()
            };
            if let Err(error) = registry.expire(store, before, &erase).await {
                tracing::error!("cannot expire streams for now: {error}");
            }
        }
    }

    /// Ends the work that was started through a hub, which has revoked this host.
    pub async fn end_relayed_work(&self, store: &Store) -> Result<(), Failure> {
        let revoked = lifecycle::revoke(self.all(), store, &Revocation::Hub, Cause::default()).await;
        revoked.map_err(|error| Code::Internal.because(error))
    }

    /// The first step of a shutdown: the kinds that it will interrupt refuse new work.
    pub fn refuse_new_work(&self) {
        self.all().iter().for_each(|registry| registry.refuse_new_work());
    }

    /// Interrupts the work in progress, when the host stops for good.
    pub async fn interrupt(&self) {
        join_all(self.all().into_iter().map(|registry| registry.interrupt())).await;
    }

    /// Ends the work that would survive a restart, and waits until it has ended.
    pub async fn end_detached_work(&self, store: &Store) {
        join_all(self.all().into_iter().map(|registry| registry.end_detached_work(store))).await;
    }
}
