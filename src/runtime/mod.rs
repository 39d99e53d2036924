//! The loop that every actor runs: decide, append, evolve, then run effects and reply.
//!
//! A kind of actor is a [`Behaviour`]: a state machine and its effects. Its actors live in a [`Registry`],
//! are loaded by their first message, and are reached through a [`Handle`].

#[cfg(test)]
mod deadline_tests;
mod inspect;
mod mailbox;
mod registry;
mod resident;
mod retry;
#[cfg(test)]
mod tests;

use std::time::Duration;

use crate::{
    events::{Machine, Named, Revision, StreamId},
    store::{self, Cause, Projected},
};
pub use {
    inspect::{Actors, no_such_actor},
    registry::{Handle, Registry},
    retry::retry_until_done,
};

pub type Command<B> = <<B as Behaviour>::Machine as Machine>::Command;
pub type Event<B> = <<B as Behaviour>::Machine as Machine>::Event;
pub type Rejection<B> = <<B as Behaviour>::Machine as Machine>::Rejection;
pub type Outcome<B> = Result<Committed<B>, Error<Rejection<B>>>;

/// The effects of one kind of actor, and the live resources that they act on. No method may block:
/// work is started here, and its outcome comes back as a command.
pub trait Behaviour: Send + Sized + Unpin + 'static {
    type Machine: Projected + Unpin;
    /// The services that all actors of the kind share.
    type Env: Send + Sync;
    /// A message that is not logged. The inspector sees only its variant's name.
    type Signal: Named + Send;

    /// How long an actor with no live resource stays in memory after its last message.
    const IDLE_TIMEOUT: Duration = Duration::from_secs(60);

    fn new(env: &Self::Env, me: Handle<Self>) -> Self;

    fn priority(command: &Command<Self>) -> Priority;

    /// Checks the sender's access again, because the command may have waited since its call was authorized.
    fn is_authorized(&self, _command: &Command<Self>, _cause: Cause, _state: &Self::Machine) -> bool {
        true
    }

    /// Runs the effects of a durable event. `state` is as of the end of its commit.
    fn react(&mut self, _event: &Event<Self>, _revision: Revision, _state: &Self::Machine) {}

    /// Receives the state after loading and after each commit, before the reply is sent.
    fn publish(&mut self, _state: &Self::Machine) {}

    fn signal(&mut self, _signal: Self::Signal) {}

    /// Ends what would otherwise outlive an actor that cannot be rebuilt, since no command can reach it.
    fn abandon(_env: &Self::Env, _stream: StreamId) {}

    /// Whether the actor holds a resource that the log cannot restore, such as a process. If so, it stays in
    /// memory.
    fn is_live(&self) -> bool {
        false
    }
}

/// The signal type of a behaviour that has no signals.
pub enum NoSignal {}

impl From<&NoSignal> for &'static str {
    fn from(silent: &NoSignal) -> Self {
        match *silent {}
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Priority {
    /// New work, which a full mailbox, a nearly full disk or a stopping host refuses.
    Work,
    /// Output of work in progress. It may use the mailbox's reserve.
    Output,
    /// A command that connects, ends or removes something. It may use the mailbox's reserve and the disk's.
    Essential,
}

/// The reply to a command.
pub struct Committed<B: Behaviour> {
    pub events: Vec<Event<B>>,
    /// True if the command's id was seen before. `events` are then those of the first time.
    pub repeated: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Error<R> {
    #[error(transparent)]
    Rejected(R),
    #[error("That id was already used for something else. Use a new id.")]
    Reused,
    #[error("This device lost its access while the request waited, so nothing was done.")]
    AccessLost,
    #[error("The host is shutting down, so nothing was done. Try again once it is running.")]
    Stopping,
    #[error("Too many requests are waiting for {0}. Try again in a moment.")]
    Full(StreamId),
    #[error("The host hit a bug, and the request may or may not have taken effect. Its log has the details.")]
    Crashed,
    #[error(transparent)]
    Store(#[from] store::Error),
}
