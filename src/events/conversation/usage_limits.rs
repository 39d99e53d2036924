//! The agent's usage limits, and continuing after one. A *continuation* is a timed message that tells the
//! agent to go on, and that unblocks the messages which the limit blocked.

use chrono::TimeDelta;

use super::*;

/// The text of a continuation, unless a person gave another.
pub const CONTINUE: &str = "Continue from where you left off.";
/// The least delay before each try, whatever reset time the agent gives. After the last try, the host gives up.
const TRY_DELAYS: [TimeDelta; 3] = [TimeDelta::zero(), TimeDelta::minutes(1), TimeDelta::minutes(10)];
/// Past this many allowances, further ones are ignored.
const MAX_ALLOWANCES: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct UsageLimits {
    /// The latest report of each of the plan's limits.
    pub allowances: Vec<Allowance>,
    /// A turn has met a limit, and nobody has decided yet whether to continue.
    pub undecided: bool,
    /// How many continuations in a row have started without getting past the limit.
    pub tries: usize,
    /// The message that met the limit before its turn called any tool. An agent may not keep such a prompt, so
    /// the continuation repeats it. Any other turn clears this as it starts.
    pub refused: Option<Queued>,
    /// The device whose message started the last turn. The host continues in its name.
    sender: DeviceId,
    continuation: Option<MessageId>,
}

impl Conversation {
    /// The continuation that will run by itself, if there is one.
    pub fn continuation(&self) -> Option<&Queued> {
        let id = self.limits.continuation?;
        self.queue.iter().find(|message| message.id == id && message.blocked.is_none())
    }

    /// Whether the host has a decision to make after a limit, depending on its config.
    pub fn may_continue(&self) -> bool {
        self.limits.undecided && !self.archived && (self.limits.tries > 0 || self.limit_resets.is_some())
    }

    /// The earliest time for the host's next try, or `None` if it must give up.
    pub fn next_try(&self, now: Time) -> Option<Time> {
        Some(self.limit_resets?.max(now + *TRY_DELAYS.get(self.limits.tries)?))
    }

    /// The device that started the last turn, and whether it did so through a hub.
    pub fn last_sender(&self) -> (DeviceId, bool) {
        (self.limits.sender, self.last_turn.relayed)
    }

    /// Runs before the event's other changes, while a starting message is still in the queue.
    pub(super) fn apply_to_limits(&mut self, event: &Event) {
        match *event {
            Event::TurnStarted { message, .. } | Event::TurnSteered { message, .. } => {
                if let Some(started) = self.queue.iter().find(|queued| queued.id == message) {
                    self.limits.sender = started.by;
                }
                self.limits.undecided = false;
                if self.limits.continuation.take_if(|id| *id == message).is_some() {
                    self.limits.tries = self.limits.tries.saturating_add(1);
                } else {
                    self.limits.refused = None;
                }
            }
            Event::TurnEnded { outcome: Outcome::RateLimited, .. } => {
                self.limits.undecided = self.continuation().is_none();
                let unworked = self.turn.as_ref().and_then(|turn| turn.returnable.clone());
                self.limits.refused = unworked.map(|message| self.limits.refused.take().unwrap_or(message));
            }
            // It may be the deleted record.
            Event::RecordDeleted { .. } => self.limits.refused = None,
            Event::TurnEnded { .. } | Event::ContinuationAbandoned => {
                self.limits.undecided = false;
                self.limits.tries = 0;
            }
            Event::MessageUnqueued { id } if self.limits.continuation == Some(id) => {
                self.limits.continuation = None;
                self.limits.tries = 0;
            }
            Event::ContinuationPlanned { message, tries } => {
                self.limits.continuation = Some(message);
                self.limits.undecided = false;
                self.limits.tries = tries;
            }
            Event::ContinuationBegan => {
                let limited = self.queue.iter_mut().filter(|it| it.blocked == Some(Block::RateLimited));
                limited.for_each(|message| message.blocked = None);
                let first = self.limits.continuation;
                self.queue.make_contiguous().sort_by_key(|it| (!it.urgent, Some(it.id) != first));
                self.sort_queue();
            }
            Event::AllowanceReported { ref allowance } => {
                let known = &mut self.limits.allowances;
                match known.iter().position(|it| it.window == allowance.window) {
                    Some(place) => known[place] = allowance.clone(),
                    None => known.push(allowance.clone()),
                }
            }
            _ => {}
        }
    }
}

impl Draft<Conversation> {
    pub(super) fn report_allowance(&mut self, allowance: Allowance) {
        let known = &self.limits.allowances;
        let fits = known.len() < MAX_ALLOWANCES || known.iter().any(|it| it.window == allowance.window);
        if fits && !known.contains(&allowance) {
            self.emit(Event::AllowanceReported { allowance });
        }
    }

    /// A person asks to continue. `when` is `None` if they chose the reset time and none is known.
    pub(super) fn continue_later(
        &mut self,
        id: MessageId,
        by: DeviceId,
        text: String,
        when: Option<When>,
    ) -> Result<(), Rejection> {
        if self.status() != Status::RateLimited {
            return Err(Rejection::NotLimited);
        }
        self.plan_continuation(id, by, text, when.ok_or(Rejection::NoResetTime)?, 0)
    }

    /// The host's own decision after a limit: to try again `at` a time, or else to give up.
    pub(super) fn decide_continuation(&mut self, id: MessageId, at: Option<Time>) {
        if !self.limits.undecided {
            return;
        }
        let UsageLimits { sender, tries, .. } = self.limits;
        // The command may have waited in the mailbox until after its time.
        let when = at.map(|at| When::At(at.max(self.now() + TimeDelta::seconds(1))));
        if when.is_none_or(|when| self.plan_continuation(id, sender, CONTINUE.into(), when, tries).is_err()) {
            self.notice(Notice::GaveUp, "");
            self.abandon_continuation();
        }
    }

    pub(super) fn abandon_continuation(&mut self) {
        if self.limits.undecided {
            self.emit(Event::ContinuationAbandoned);
        }
    }

    /// Unblocks the queue behind `id`, if that message is the continuation.
    pub(super) fn begin_continuation(&mut self, id: MessageId) {
        if self.limits.continuation == Some(id) {
            self.emit(Event::ContinuationBegan);
        }
    }

    /// Removes the continuation from the queue, because the work has gone on or has been stopped without it.
    pub(super) fn drop_continuation(&mut self) {
        if let Some(id) = self.limits.continuation.filter(|&id| self.queued(id).is_ok()) {
            self.emit(Event::MessageUnqueued { id });
        }
    }

    fn plan_continuation(
        &mut self,
        id: MessageId,
        by: DeviceId,
        text: String,
        when: When,
        tries: usize,
    ) -> Result<(), Rejection> {
        let until = when.resolve(self.now())?;
        self.drop_continuation();
        self.send(id, by, text, Extras::default(), false)?;
        self.emit(Event::MessagePostponed { id, until });
        self.emit(Event::ContinuationPlanned { message: id, tries });
        Ok(())
    }
}
