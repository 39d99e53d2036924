//! Send now during a turn: the turn takes the message in if its agent can steer, and otherwise gives way.

use super::*;

impl Draft<Conversation> {
    /// Makes way for the urgent message at the front of the queue.
    pub(super) fn make_way(&mut self, message: MessageId) {
        // A turn may be ending after a denial, and would take the message with it.
        let steerable = |turn: &Turn| turn.steerable && turn.stopping.is_none() && !turn.denied;
        if self.waits_for_answer() {
            self.stop_turn(Outcome::Superseded);
        } else if self.turn.as_ref().is_some_and(steerable) && !self.host_is_stopping() {
            self.emit(Event::SteeringBegan { message });
        } else if self.open_tools().next().is_none() {
            self.stop_turn(Outcome::Superseded);
        }
    }

    pub(super) fn steered(&mut self, taken: bool) {
        let offered = self.queue.iter().find(|message| Some(message.id) == self.steering);
        let event = match offered.filter(|_| taken) {
            Some(Queued { id, text, extras, .. }) => Event::TurnSteered {
                message: *id,
                order: self.next_order(),
                text: *text,
                extras: extras.clone(),
            },
            None => Event::SteeringRefused,
        };
        self.emit(event);
    }
}

impl Conversation {
    /// The turn goes on as the new message's. Its open tool calls stay writable.
    pub(super) fn apply_steered(&mut self, message: MessageId, order: Order) {
        let relayed = self.queue.iter().any(|queued| queued.id == message && queued.relayed);
        self.queue.retain(|queued| queued.id != message);
        self.steering = None;
        self.records = order;
        self.prompt = order;
        if let Some(turn) = &mut self.turn {
            turn.message = message;
            turn.relayed |= relayed;
            turn.returnable = None;
        }
    }
}
