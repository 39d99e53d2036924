//! The loop that every actor runs, written once: decide, append, evolve, then effects and the reply.
//!
//! A kind of actor is a [`Behaviour`]: a state machine and its effects. Its actors live in a
//! [`Registry`], come into memory with their first message, and are reached through a [`Handle`].

mod deadlines;
mod handle;
mod inspect;
mod mailbox;
mod resident;
mod retry;
mod runner;
#[cfg(test)]
mod tests;

use std::time::Duration;

use crate::{
    events::{Machine, Named, Revision, StreamId},
    store::{self, Cause, Projected},
};
pub use {
    handle::{Handle, Registry},
    inspect::{Actors, absent},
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
    /// What all actors of the kind share.
    type Env: Send + Sync;
    /// A message that skips the log. Its variant's name is all that an inspector sees of it.
    type Signal: Named + Send;

    /// How long an actor with no live resource stays in memory after its last message.
    const LINGER: Duration = Duration::from_secs(60);

    fn new(env: &Self::Env, me: Handle<Self>) -> Self;

    fn priority(command: &Command<Self>) -> Priority;

    /// Whether its sender may still give a command, which may have waited since their call was checked.
    fn admits(&self, _command: &Command<Self>, _cause: Cause, _state: &Self::Machine) -> bool {
        true
    }

    /// Runs the effects of a durable event. `state` is as of the end of its commit.
    fn react(&mut self, _event: &Event<Self>, _revision: Revision, _state: &Self::Machine) {}

    /// Is given the state once loaded and after each commit, before the reply.
    fn publish(&mut self, _state: &Self::Machine) {}

    fn signal(&mut self, _signal: Self::Signal) {}

    /// Whether it holds something that the log could not give back.
    fn is_live(&self) -> bool {
        false
    }
}

/// The signal of a behaviour that takes none.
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
    /// Output of work under way. It has reserved room in the mailbox.
    Output,
    /// Connects, ends or takes away. It has that room, and the disk's reserve too.
    Essential,
}

/// The reply to a command.
pub struct Committed<B: Behaviour> {
    pub events: Vec<Event<B>>,
    /// The command's id was seen before, and these are the events that it wrote then.
    pub repeated: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Error<R> {
    #[error(transparent)]
    Rejected(R),
    #[error("That id was already used for something else. Use a new id.")]
    Reused,
    #[error("This device lost its access while the request waited, so nothing was done.")]
    Disowned,
    #[error("The host is shutting down, so nothing was done. Try again once it is running.")]
    Stopping,
    #[error("Too many requests are waiting for {0}. Try again in a moment.")]
    Full(StreamId),
    #[error("The host hit a bug, and the request may or may not have taken effect. Its log has the details.")]
    Crashed,
    #[error(transparent)]
    Store(#[from] store::Error),
}
