//! What happens to messages while their agent is signed out.

use super::*;

impl Draft<Conversation> {
    /// Blocks the queue. If the agent refused the turn before running any tool, its message returns to the
    /// queue.
    pub(super) fn signed_out(&mut self, detail: &str) {
        self.emit(Event::AgentSignedOut);
        let waiting: Vec<_> = self.queue.iter().filter(|it| it.blocked.is_none()).map(|it| it.id).collect();
        self.end_agent_and_work(Outcome::Failed, detail);
        self.block(Block::SignedOut, |message| waiting.contains(&message.id));
    }

    pub(super) fn signed_in(&mut self) {
        if self.needs_sign_in || self.queue.iter().any(|message| message.blocked == Some(Block::SignedOut)) {
            self.emit(Event::AgentSignedIn);
        }
    }
}

impl Conversation {
    pub(super) fn apply_signed_out(&mut self) {
        self.needs_sign_in = true;
        let refused = self.turn.as_mut().filter(|turn| turn.stopping.is_none());
        if let Some(message) = refused.and_then(|turn| turn.returnable.take()) {
            self.queue.push_front(message);
        }
    }

    /// Messages that are blocked for another reason stay blocked.
    pub(super) fn apply_signed_in(&mut self) {
        if std::mem::take(&mut self.needs_sign_in) {
            self.ending = None;
        }
        let waiting = self.queue.iter_mut().filter(|message| message.blocked == Some(Block::SignedOut));
        waiting.for_each(|message| message.blocked = None);
        self.sort_queue();
    }
}
