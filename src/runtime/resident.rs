//! The registry's entry for an actor in memory: its mailbox, its last state, and any pause.

use std::sync::Arc;

use actix::Recipient;
use tokio::sync::oneshot;
use tokio_util::sync::DropGuard;

use super::{
    Behaviour, Command, Outcome, Priority,
    mailbox::{Disposition, Mailbox},
};
use crate::{
    events::{CommandId, DeviceId, Named, Revision},
    protocol::inspect::Handling,
    store::{Cause, Fold},
};

pub const CAPACITY: usize = 1024;
/// Extra mailbox slots, which new work and signals may not use.
pub const RESERVE: usize = 256;

pub enum Message<B: Behaviour> {
    Command(Command<B>, Cause, oneshot::Sender<Outcome<B>>),
    Signal(B::Signal),
    /// Only loads the actor, which runs its recovery.
    Load(oneshot::Sender<Outcome<B>>),
    /// Runs the command of the state's deadline, if that is still due.
    Deadline,
}

/// Tells the runner that a message may be ready.
pub struct Wake;

impl actix::Message for Wake {
    type Result = ();
}

pub struct Label {
    pub name: &'static str,
    pub sender: Option<DeviceId>,
    pub command: Option<CommandId>,
}

pub struct Resident<B: Behaviour> {
    runner: Recipient<Wake>,
    pub mailbox: Mailbox<Message<B>, Label>,
    /// The state after the last message that was handled.
    pub fold: Option<Arc<Fold<B::Machine>>>,
    pub restarts: u64,
    pub pause: Option<Pause>,
    /// The inspector that stepped the current message, and waits for its result.
    stepper: Option<oneshot::Sender<Handling>>,
}

pub struct Pause {
    /// Lets one message through.
    pub step: Option<oneshot::Sender<Handling>>,
    /// Cancels the pause's token when the pause is dropped.
    pub _ended: DropGuard,
}

impl<B: Behaviour> Resident<B> {
    pub fn new(runner: Recipient<Wake>) -> Self {
        Self { runner, mailbox: Mailbox::new(), fold: None, restarts: 0, pause: None, stepper: None }
    }

    pub fn revision(&self) -> Revision {
        self.fold.as_ref().map_or(0, |fold| fold.revision)
    }

    /// Queues a message. Returns false if the mailbox is full.
    pub fn put(&mut self, message: Message<B>) -> bool {
        let (name, cause, reserved) = match &message {
            Message::Command(command, cause, _) => {
                (command.name(), *cause, B::priority(command) != Priority::Work)
            }
            Message::Signal(signal) => (signal.name(), Cause::default(), false),
            Message::Load(_) => ("Rouse", Cause::default(), true),
            Message::Deadline => ("Deadline", Cause::default(), true),
        };
        if self.mailbox.is_idle() {
            self.wake();
        }
        let label = Label { name, sender: cause.device, command: cause.id() };
        self.mailbox.put(message, label, CAPACITY + if reserved { RESERVE } else { 0 }, self.revision())
    }

    pub fn has_deadline_message(&self) -> bool {
        self.mailbox.queue.iter().any(|(message, ..)| matches!(message, Message::Deadline))
    }

    pub fn take(&mut self) -> Option<Message<B>> {
        if let Some(pause) = &mut self.pause {
            self.stepper = Some(pause.step.take()?);
        }
        self.mailbox.take()
    }

    pub fn finish(&mut self, disposition: Disposition) {
        self.mailbox.finish(disposition, self.revision());
        if let Some((stepper, handled)) = self.stepper.take().zip(self.mailbox.recent.back()) {
            let _ = stepper.send(handled.into());
        }
    }

    pub fn wake(&self) {
        self.runner.do_send(Wake);
    }
}
