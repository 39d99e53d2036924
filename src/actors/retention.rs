//! The retention actor, which stores the tombstones of expired streams.

use super::lifecycle::{Commands, ExpiryPolicy, Lifecycle, Revocation, Shutdown};
use crate::{
    events::retention::{Command, Retention},
    runtime::{Behaviour, Handle, NoSignal, Priority},
    store::{self, Store},
};

/// This actor has no effects, because the store erases the streams that a tombstone names.
pub struct RetentionActor;

impl Behaviour for RetentionActor {
    type Machine = Retention;
    type Env = ();
    type Signal = NoSignal;

    fn new((): &(), _: Handle<Self>) -> Self {
        Self
    }

    fn priority(_: &Command) -> Priority {
        Priority::Essential
    }
}

impl Lifecycle for RetentionActor {
    const EXPIRY: ExpiryPolicy<Retention> = ExpiryPolicy::Never;
    const SHUTDOWN: Shutdown<Command> = Shutdown::Leave;

    /// Only the host writes to this stream.
    async fn on_revocation(_: &Store, _: &Revocation<'_>) -> store::Result<Commands<Self>> {
        Ok(Vec::new())
    }
}
