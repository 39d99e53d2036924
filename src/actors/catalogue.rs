//! The catalogue actor. It publishes its state, and has no other effect.

use tokio::sync::watch;

use super::runtime::{Behaviour, Handle, Priority, Silent};
use crate::events::catalogue::{Catalogue, Command};

pub struct CatalogueActor(watch::Sender<Catalogue>);

impl Behaviour for CatalogueActor {
    type Machine = Catalogue;
    type Env = watch::Sender<Catalogue>;
    type Signal = Silent;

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
