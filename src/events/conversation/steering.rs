//! Send now during a turn. The message joins the turn if the agent can be steered, and otherwise stops the
//! turn.

use super::*;

impl Draft<Conversation> {
    /// Offers the urgent message at the front of the queue to the turn, or stops the turn between tool calls.
    pub(super) fn steer_or_stop(&mut self, message: MessageId) {
        // After a denial the turn may be about to end, and the message would be lost with it.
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
    /// The turn continues under the new message. Its open tool calls stay writable.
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
