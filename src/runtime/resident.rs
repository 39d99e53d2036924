//! An actor in memory, as its registry has it: its mailbox, its last state, and any pause.

use std::sync::Arc;

use actix::Addr;
use tokio::sync::oneshot;
use tokio_util::sync::DropGuard;

use super::{
    Behaviour, Command, Outcome, Priority,
    mailbox::{Fate, Mailbox},
    runner::{Runner, Wake},
};
use crate::{
    events::{CommandId, DeviceId, Named, Revision},
    protocol::inspect::Handling,
    store::{Cause, Fold},
};

pub const CAPACITY: usize = 1024;
/// Room past the capacity, for all but new work.
pub const RESERVE: usize = 256;

pub enum Message<B: Behaviour> {
    Command(Command<B>, Cause, oneshot::Sender<Outcome<B>>),
    Signal(B::Signal),
    /// Only brings the actor into memory, which recovers it.
    Rouse(oneshot::Sender<Outcome<B>>),
    /// Runs the command of the state's deadline, if that is still due.
    Deadline,
}

pub struct Label {
    pub name: &'static str,
    pub sender: Option<DeviceId>,
    pub command: Option<CommandId>,
}

pub struct Resident<B: Behaviour> {
    runner: Addr<Runner<B>>,
    pub mailbox: Mailbox<Message<B>, Label>,
    /// As of the last message that it finished.
    pub fold: Option<Arc<Fold<B::Machine>>>,
    pub restarts: u64,
    pub pause: Option<Pause>,
    /// Waits to hear what becomes of the message in hand.
    stepper: Option<oneshot::Sender<Handling>>,
}

pub struct Pause {
    /// Lets one message through.
    pub step: Option<oneshot::Sender<Handling>>,
    /// Tells whoever began the pause that it is over.
    pub _over: DropGuard,
}

impl<B: Behaviour> Resident<B> {
    pub fn new(runner: Addr<Runner<B>>) -> Self {
        Self { runner, mailbox: Mailbox::new(), fold: None, restarts: 0, pause: None, stepper: None }
    }

    pub fn revision(&self) -> Revision {
        self.fold.as_ref().map_or(0, |fold| fold.revision)
    }

    /// False if there is no room.
    pub fn put(&mut self, message: Message<B>) -> bool {
        let (name, cause, reserved) = match &message {
            Message::Command(command, cause, _) => {
                (command.name(), *cause, B::priority(command) != Priority::Work)
            }
            Message::Signal(signal) => (signal.name(), Cause::default(), false),
            Message::Rouse(_) => ("Rouse", Cause::default(), true),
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

    pub fn finish(&mut self, fate: Fate) {
        self.mailbox.finish(fate, self.revision());
        if let Some((stepper, past)) = self.stepper.take().zip(self.mailbox.recent.back()) {
            let _ = stepper.send(past.into());
        }
    }

    pub fn wake(&self) {
        self.runner.do_send(Wake);
    }
}
