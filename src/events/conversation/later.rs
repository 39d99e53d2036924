//! Messages that wait in the queue for a time. Until then they hold up nothing, and only a revocation or a
//! restore blocks them.

use chrono::TimeDelta;

use super::*;

/// How long before a message's time its agent is started. An agent can take seconds to become ready.
const LAUNCH_AHEAD: TimeDelta = TimeDelta::seconds(30);

impl Queued {
    /// Whether the message waits only for the lease.
    pub(super) fn is_ready(&self) -> bool {
        self.blocked.is_none() && self.at.is_none()
    }
}

impl Conversation {
    /// Keeps the queue in running order: ready messages, then timed ones by their time, then blocked ones.
    pub(super) fn sort_queue(&mut self) {
        self.queue.make_contiguous().sort_by_key(|message| (message.blocked.is_some(), message.at));
    }

    /// The agent is started ahead only once, so that one that cannot start is not launched in a loop.
    pub(super) fn timed_deadline(&self) -> Option<Deadline<Command>> {
        let (id, at) =
            self.queue.iter().filter(|it| it.blocked.is_none()).find_map(|it| Some((it.id, it.at?)))?;
        Some(match at.checked_sub_signed(LAUNCH_AHEAD) {
            Some(ahead) if self.process == Process::Off && self.launched < ahead => {
                Deadline { at: ahead, command: Command::Wake }
            }
            _ => Deadline { at, command: Command::Release { id } },
        })
    }

    /// Whoever gives a blocked message a time means it to run then. A revoked device's message still needs
    /// Send now.
    pub(super) fn apply_postponed(&mut self, id: MessageId, until: Time, relayed: bool) {
        for message in self.queue.iter_mut().filter(|it| it.id == id) {
            message.at = Some(until);
            message.urgent = false;
            message.relayed |= relayed;
            message.blocked.take_if(|reason| *reason != Block::Revoked);
        }
        self.sort_queue();
    }

    pub(super) fn apply_released(&mut self, id: MessageId, time: Time) {
        self.archived = false;
        self.active = time;
        self.queue.iter_mut().filter(|it| it.id == id).for_each(|message| message.at = None);
        self.sort_queue();
    }
}

impl Draft<Conversation> {
    pub(super) fn postpone(&mut self, id: MessageId, when: When) -> Result<(), Rejection> {
        self.queued(id)?;
        self.emit(Event::MessagePostponed { id, until: when.resolve(self.now())? });
        Ok(())
    }

    /// Lets a message whose time has come join the end of the ready ones.
    pub(super) fn release(&mut self, id: MessageId) {
        self.emit(Event::MessageReleased { id });
        self.begin_continuation(id);
    }
}
