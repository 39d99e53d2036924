//! How far the user has read, on any device.

use super::*;

/// A longer conversation that no device has opened was run from a shell. It opens at its end.
const MAX_UNOPENED: Order = 200;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Seen {
    /// The user has seen or written every record up to this one.
    through: Order,
    was_opened: bool,
}

impl Conversation {
    pub fn first_unread(&self) -> Option<Order> {
        let Seen { through, was_opened } = self.seen;
        (through < self.records && (was_opened || self.records <= MAX_UNOPENED)).then(|| through + 1)
    }

    pub(super) fn apply_to_seen(&mut self, event: &Event) {
        let is_reply =
            |order| self.writable.last().is_some_and(|it| (it.order, &it.head) == (order, &Head::Agent));
        match *event {
            Event::ConversationSeen => self.seen = Seen { through: self.records, was_opened: true },
            Event::RecordsSeen { through } => self.seen = Seen { through, was_opened: true },
            Event::TurnStarted { order, .. } | Event::TurnSteered { order, .. }
                if self.seen.through == self.records =>
            {
                self.seen.through = order
            }
            // An imported history was read where it was written.
            Event::RecordOpened { order, ref head }
                if self.tally.turn == 0 && !matches!(head, Head::Notice(_)) =>
            {
                self.seen.through = order
            }
            // A reply that has grown since it was seen is unread again.
            Event::TextWritten { order, offset: 1.., .. } if self.tally.turn > 0 && is_reply(order) => {
                self.seen.through = self.seen.through.min(order.saturating_sub(1))
            }
            _ => {}
        }
    }
}

impl Draft<Conversation> {
    /// Marks the records up to `through` as read, or all of them.
    pub(super) fn see(&mut self, through: Option<Order>) {
        let is_first_look = through.is_some() && !self.seen.was_opened;
        match through.filter(|through| *through < self.records) {
            Some(through) if through > self.seen.through => self.emit(Event::RecordsSeen { through }),
            None if is_first_look || self.unread || self.seen.through < self.records => {
                self.emit(Event::ConversationSeen)
            }
            _ => {}
        }
    }
}
