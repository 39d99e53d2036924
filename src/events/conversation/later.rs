//! Messages that wait in the queue for a time. Until then they hold up nothing, and only a revocation or a
//! restore blocks them. At their time, a usage limit can too.

use chrono::TimeDelta;

use super::*;

/// How long before a message's time its agent is started. An agent can take seconds to become ready.
const LAUNCH_AHEAD: TimeDelta = TimeDelta::seconds(30);
/// The least time between two such launches, in case the agent is ended while it waits.
const RELAUNCH_DELAY: TimeDelta = TimeDelta::seconds(2);
/// A continuation that is later than this was missed, along with any others, while the host was down or asleep.
const OVERDUE: TimeDelta = TimeDelta::seconds(30);
/// Missed continuations are spread over this many seconds.
const SPREAD_SECONDS: u128 = 60;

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

    /// An agent that fails to start ahead is not launched again before the message's time.
    pub(super) fn timed_deadline(&self) -> Option<Deadline<Command>> {
        let (id, at) =
            self.queue.iter().filter(|it| it.blocked.is_none()).find_map(|it| Some((it.id, it.at?)))?;
        let ahead = at.checked_sub_signed(LAUNCH_AHEAD).unwrap_or(at);
        let has_failed = self.launch_failed && self.launched >= ahead;
        let wake = self.launched.checked_add_signed(RELAUNCH_DELAY).map_or(at, |again| again.max(ahead));
        Some(if self.process == Process::Off && !has_failed && wake < at {
            Deadline { at: wake, command: Command::Wake }
        } else {
            Deadline { at, command: Command::Release { id } }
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
        let now = self.now();
        if self.continuation().is_some_and(|it| it.id == id && it.at.is_some_and(|at| now - at > OVERDUE)) {
            // A message's id ends in random bits.
            let delay = TimeDelta::seconds(1 + (id.0.as_u128() % SPREAD_SECONDS) as i64);
            return self.emit(Event::MessagePostponed { id, until: now + delay });
        }
        // The agent would refuse the message, and a continuation repeats only the last one that was refused.
        let is_limited = self.status() == Status::RateLimited
            && self.continuation().map_or(self.limit_resets.is_some_and(|at| at > now), |it| it.id != id);
        self.emit(Event::MessageReleased { id });
        if is_limited {
            self.block(Block::RateLimited, |message| message.id == id);
        }
        self.begin_continuation(id);
    }
}
