//! The catalogue actor. It publishes its state, and has no other effect.

use tokio::sync::watch;

use super::lifecycle::{Commands, ExpiryPolicy, Lifecycle, Revocation, Shutdown};
use crate::{
    events::catalogue::{Catalogue, Command},
    runtime::{Behaviour, Handle, NoSignal, Priority},
    store::{self, Store},
};

pub struct CatalogueActor(watch::Sender<Catalogue>);

impl Behaviour for CatalogueActor {
    type Machine = Catalogue;
    type Env = watch::Sender<Catalogue>;
    type Signal = NoSignal;

    fn new(published: &Self::Env, _: Handle<Self>) -> Self {
        Self(published.clone())
    }

    /// A host must be able to start, with its folders, on a disk that is nearly full.
    fn priority(_: &Command) -> Priority {
        Priority::Essential
    }

    fn publish(&mut self, catalogue: &Catalogue) {
        self.0.send_replace(catalogue.clone());
    }

    fn is_live(&self) -> bool {
        true
    }
}

impl Lifecycle for CatalogueActor {
    const EXPIRY: ExpiryPolicy<Catalogue> = ExpiryPolicy::Never;
    const SHUTDOWN: Shutdown<Command> = Shutdown::Leave;

    /// Workspaces stay registered, whoever added them.
    async fn on_revocation(_: &Store, _: &Revocation<'_>) -> store::Result<Commands<Self>> {
        Ok(Vec::new())
    }
}
